//! Printing. Results go to standard output, and everything else to standard error.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use clap::builder::styling::{AnsiColor, Style};
use futures_util::FutureExt;
use serde::Serialize;
use turnbox_core::text::byte_at;
use turnbox_gate::{ErrorCode, error};

use super::Exit;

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
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(error!(Unavailable, "The result cannot be written: {cause}.").into())
        }
        _ => Ok(()),
    }
}

pub fn json(value: &impl Serialize, is_compact: bool) -> Exit {
    let text =
        if is_compact { serde_json::to_string(value) } else { serde_json::to_string_pretty(value) };
    result(&text.map_err(|cause| ErrorCode::Internal.because(cause.to_string()))?)
}

/// Prints a result as `--json` asks.
pub fn either(wants_json: bool, value: &impl Serialize, text: &str) -> Exit {
    if wants_json { json(value, true) } else { result(text) }
}

/// Rows in aligned columns. With none, it is `otherwise`.
pub fn table<const N: usize>(rows: impl Iterator<Item = [String; N]>, otherwise: &str) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    if table.is_empty() { otherwise.to_owned() } else { table.trim_fmt() }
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

/// Says what is going on while `work` lasts; on a terminal, with a spinner.
pub async fn with_progress<T>(what: &str, work: impl Future<Output = T>) -> T {
    if !io::stderr().is_terminal() {
        note(what);
        return work.await;
    }
    let message = harmless(what, true).into_owned();
    let spinner = indicatif::ProgressBar::new_spinner().with_message(message);
    spinner.enable_steady_tick(Duration::from_millis(100));
    work.inspect(|_| spinner.finish_and_clear()).await
}

pub fn error(text: &str) {
    labelled("error: ", AnsiColor::Red.on_default().bold(), text);
}

fn labelled(label: &str, style: Style, text: &str) {
    let mut err = io::stderr().lock();
    let has_colour = anstream::AutoStream::choice(&err) != anstream::ColorChoice::Never;
    let style = if has_colour { style } else { Style::new() };
    let line = format!("{style}{label}{style:#}{}\n", harmless(text, err.is_terminal()));
    // With standard error closed there is nobody left to tell.
    let _ = err.write_all(line.as_bytes());
}

/// The line of `source` that a failure is on, with a caret under its column.
pub fn excerpt(name: &str, source: &str, line: u32, column: u32) -> Option<String> {
    let lines = source.replace("\r\n", "\n");
    let text = lines.split(['\n', '\r']).nth(line.checked_sub(1)? as usize)?;
    let at = byte_at(text, column.saturating_sub(1) as usize);
    let snippet = Snippet::source(text).path(name).line_start(line as usize);
    let marked = snippet.annotation(AnnotationKind::Primary.span(at..at));
    let report = [Group::with_level(Level::ERROR).element(marked)];
    Some(Renderer::plain().term_width(125).render(&report))
}
