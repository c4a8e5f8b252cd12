//! Printing. Results go to standard output, and everything else to standard error.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;

use super::Exit;
use crate::error::ErrorCode;

/// What a script or a file says must not be able to drive the terminal.
fn harmless(text: &str, is_terminal: bool) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    if !is_terminal || !text.contains(is_unsafe) {
        return text.into();
    }
    let shown = |c: char| if is_unsafe(c) { c.escape_default().to_string() } else { c.to_string() };
    text.replace("\r\n", "\n").chars().map(shown).collect()
}

/// Prints a result, ending it with a line break if it has none.
pub fn result(text: &str) -> Exit {
    let mut out = io::stdout().lock();
    let text = harmless(text, out.is_terminal());
    let ending = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    match write!(out, "{text}{ending}").and_then(|()| out.flush()) {
        // A reader such as `head` has seen all that it wants.
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(ErrorCode::Unavailable
            .because(format!("The result cannot be written: {cause}."))
            .into()),
        _ => Ok(()),
    }
}

pub fn json(value: &impl Serialize, is_compact: bool) -> Exit {
    let text =
        if is_compact { serde_json::to_string(value) } else { serde_json::to_string_pretty(value) };
    result(&text.map_err(|cause| ErrorCode::Internal.because(cause.to_string()))?)
}

/// Rows in aligned columns. With none, it is `otherwise`.
pub fn table<const N: usize>(rows: impl Iterator<Item = [String; N]>, otherwise: &str) -> String {
    let rows: Vec<_> = rows.collect();
    if rows.is_empty() {
        return otherwise.to_owned();
    }
    let widths: [_; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect::<String>()
    };
    rows.iter().map(|row| line(row).trim_end().to_owned() + "\n").collect()
}

pub fn note(text: &str) {
    labelled("", Style::new(), text);
}

/// Asks the operator. No answer is a no.
pub fn confirm(question: &str) -> bool {
    let _ = write!(io::stderr(), "{question} [y/N] ");
    let mut answer = String::new();
    if io::stdin().read_line(&mut answer).is_err() || !io::stdin().is_terminal() {
        note("");
    }
    ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}

/// Says what is going on while `work` lasts; on a terminal, with a spinner and the time so far.
pub async fn with_progress<T>(what: &str, work: impl Future<Output = T>) -> T {
    if !io::stderr().is_terminal() {
        note(what);
        return work.await;
    }
    let started = Instant::now();
    let spin = async {
        for frame in ['|', '/', '-', '\\'].into_iter().cycle() {
            let seconds = started.elapsed().as_secs();
            let _ = write!(io::stderr(), "\r{frame} {} {seconds} s", harmless(what, true));
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        std::future::pending().await
    };
    let value = tokio::select! {
        value = work => value,
        never = spin => never,
    };
    let _ = write!(io::stderr(), "\r\x1b[K");
    value
}

pub fn error(text: &str) {
    labelled("error: ", AnsiColor::Red.on_default().bold(), text);
}

fn labelled(label: &str, style: Style, text: &str) {
    let mut err = io::stderr().lock();
    let has_colour =
        err.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let style = if has_colour { style } else { Style::new() };
    let line = format!("{style}{label}{style:#}{}\n", harmless(text, err.is_terminal()));
    // With standard error closed there is nobody left to tell.
    let _ = err.write_all(line.as_bytes());
}

/// The line of `source` that a failure is on, with a caret under its column.
pub fn excerpt(name: &str, source: &str, line: u32, column: u32) -> Option<String> {
    const WIDTH: usize = 100;
    let lines = source.replace("\r\n", "\n");
    let text = lines.split(['\n', '\r']).nth(line.checked_sub(1)? as usize)?;
    let at = column.saturating_sub(1) as usize;
    // A minified line is shown around the place.
    let start = if at < WIDTH { 0 } else { at - WIDTH / 2 };
    let shown: String = text.chars().skip(start).take(WIDTH + WIDTH / 4).collect();
    let space = |c: char| {
        if c == '\t' {
            "\t".to_owned()
        } else {
            " ".repeat(unicode_width::UnicodeWidthChar::width(c).unwrap_or(0))
        }
    };
    let indent: String = shown.chars().take(at - start).map(space).collect();
    let gutter = " ".repeat(line.to_string().len());
    Some(format!(
        "{gutter}--> {name}:{line}:{column}\n{gutter} |\n{line} | {shown}\n{gutter} | {indent}^"
    ))
}
