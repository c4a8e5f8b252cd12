//! Output as a terminal would have left it: no colour codes, and of a line that was drawn again and
//! again, the last state.

use std::sync::LazyLock;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;

/// A line is held until it ends, or has grown to this.
const MAX_HELD_BYTES: usize = 16 << 10;
const BACKSPACE: u8 = 8;

/// ECMA-48's control sequences and commands to the terminal, and the choice of a character set.
static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\)|[()][0-9A-B]|[78=>M])";
    let of_bytes = syntax::Config::new().unicode(false).utf8(false);
    Regex::builder().syntax(of_bytes).build(pattern).expect("the pattern is valid")
});

#[derive(Default)]
pub(super) struct Screen {
    line: Vec<u8>,
    /// Whether text has been drawn over.
    pub has_redrawn: bool,
}

impl Screen {
    /// Gives `show` the lines that `bytes` complete.
    pub fn print(&mut self, bytes: &[u8], mut show: impl FnMut(&[u8])) {
        let (lines, rest) = bytes.split_at(memchr::memrchr(b'\n', bytes).map_or(0, |at| at + 1));
        let (first, others) = lines.split_at(memchr::memchr(b'\n', lines).map_or(0, |at| at + 1));
        if !first.is_empty() {
            self.line.extend(first);
            show(&self.flush());
        }
        if memchr::memchr3(0x1b, b'\r', BACKSPACE, others).is_none() {
            show(others);
        } else {
            others
                .split_inclusive(|&byte| byte == b'\n')
                .for_each(|line| show(&self.settled(line)));
        }
        self.line.extend(rest);
        if self.line.len() > MAX_HELD_BYTES {
            // The last frame may stop inside an escape sequence, so it stays as it is.
            let last = memchr::memrchr(b'\r', &self.line).unwrap_or(0);
            let frame = self.line.split_off(last);
            self.line = [self.flush(), frame].concat();
        }
        if self.line.len() > MAX_HELD_BYTES {
            show(&self.flush());
        }
    }

    /// The line that has not ended yet.
    pub fn flush(&mut self) -> Vec<u8> {
        let line = std::mem::take(&mut self.line);
        self.settled(&line)
    }

    fn settled(&mut self, line: &[u8]) -> Vec<u8> {
        let (mut plain, mut done) = (Vec::new(), 0);
        for found in line.contains(&0x1b).then(|| ESCAPES.find_iter(line)).into_iter().flatten() {
            plain.extend(&line[done..found.start()]);
            // Moving the cursor to the first column is a carriage return by another name.
            let returns = matches!(&line[found.range()], b"\x1b[G" | b"\x1b[0G" | b"\x1b[1G");
            plain.extend(returns.then_some(b'\r'));
            done = found.end();
        }
        plain.extend(&line[done..]);
        let end = plain.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |at| at + 1);
        let start = memchr::memrchr(b'\r', &plain[..end]).map_or(0, |at| at + 1);
        self.has_redrawn |= !plain[..start].trim_ascii().is_empty();
        let last = plain.split_off(start);
        match str::from_utf8(&last).ok().filter(|_| last.contains(&BACKSPACE)) {
            Some(text) => {
                self.has_redrawn = true;
                backspaced(text).into()
            }
            None => last,
        }
    }
}

fn backspaced(line: &str) -> String {
    let mut shown = String::new();
    for character in line.chars() {
        if character == char::from(BACKSPACE) {
            shown.pop();
        } else {
            shown.push(character);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(printed: &str, size: usize) -> String {
        let (mut screen, mut all) = (Screen::default(), Vec::new());
        printed.as_bytes().chunks(size).for_each(|read| screen.print(read, |it| all.extend(it)));
        String::from_utf8([all, screen.flush()].concat()).unwrap()
    }

    #[test]
    fn what_a_terminal_would_show_is_kept_however_it_is_split() {
        let frames: String = (0..9000).map(|done| format!("\x1b[2K\r{done} done")).collect();
        for (printed, expected) in [
            ("\x1b[1;31mfailed\x1b(B\x1b[m\nok", "failed\nok"),
            ("a\n 0%\r50%\r100%\r\nb\r\n", "a\n100%\r\nb\r\n"),
            ("\x1b]8;;http://a\x1b\\link\x1b]8;;\x07 é\0\t\n", "link é\0\t\n"),
            ("|\x1b[1G\x1b[0Kadded\n", "added\n"),
            ("at 10%\x08\x08\x0820%\nN\x08N\n", "at 20%\nN\n"),
            (&frames, "8999 done"),
        ] {
            [1, 3, 4096, 1 << 20]
                .into_iter()
                .for_each(|size| assert_eq!(shown(printed, size), expected));
        }
    }
}
