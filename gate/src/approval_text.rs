//! A request for approval, as a person is shown it.

use std::fmt;

use unicode_width::UnicodeWidthChar;

use crate::{ApprovalRequest, ScriptLine, size};

/// Of a diff.
const MAX_SHOWN_BYTES: usize = 64 << 10;

/// What is asked for, a field to a line, with nothing hidden. A long diff is cut, unless it is formatted with `{:#}`.
impl fmt::Display for ApprovalRequest {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { agent, tool, input, workspace, sandbox, reason, line, diff, .. } = self;
        let place =
            workspace.as_ref().map(|path| format!(" in {}", visible(&path.to_string_lossy())));
        let (agent, place) = (visible(agent), place.unwrap_or_default());
        writeln!(
            out,
            "The agent `{agent}` asks to use {tool}{place} (commands' sandbox: {sandbox})."
        )?;
        writeln!(out, "{}", visible(reason))?;
        if let Some(ScriptLine { number, text }) = line {
            writeln!(out, "Line {number} of its script: {}", visible(text))?;
        }
        let whole = serde_json::Map::from_iter([("input".to_owned(), input.clone())]);
        let mut fields =
            input.as_object().unwrap_or(&whole).iter().filter(|(_, value)| !value.is_null());
        fields.try_for_each(|(name, value)| {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            writeln!(out, "  {}: {}", visible(name), visible(&value))
        })?;
        let diff = diff.as_deref().unwrap_or_default();
        let (shown, rest) = diff.split_at(diff.floor_char_boundary(if out.alternate() {
            usize::MAX
        } else {
            MAX_SHOWN_BYTES
        }));
        shown.split_terminator('\n').try_for_each(|line| writeln!(out, "  | {}", visible(line)))?;
        if rest.is_empty() {
            Ok(())
        } else {
            writeln!(out, "({} more are not shown)", size(rest.len()))
        }
    }
}

impl ApprovalRequest {
    /// Its [rules](Self::rules), for a prompt that offers them. None if it has none.
    pub fn offer(&self) -> Option<String> {
        let rules: Vec<_> = self.rules.iter().map(|rule| visible(&rule.to_string())).collect();
        (!rules.is_empty()).then(|| rules.join(" and "))
    }
}

/// On one line, with an escape for whatever could hide text, move it, or pass for a space.
fn visible(text: &str) -> String {
    let is_plain = |c: char| {
        c == ' '
            || (!c.is_control() && !c.is_whitespace() && c.width().is_some_and(|width| width > 0))
    };
    text.chars()
        .map(|c| if is_plain(c) { c.to_string() } else { format!("‹{}›", c.escape_default()) })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_in_a_command_is_hidden() {
        let shown = visible("é \\n\n\r\x1b[2K\u{9b}\u{202e}\u{200b}\u{a0}");
        assert_eq!(shown, r"é \n‹\n›‹\r›‹\u{1b}›[2K‹\u{9b}›‹\u{202e}›‹\u{200b}›‹\u{a0}›");
    }
}
