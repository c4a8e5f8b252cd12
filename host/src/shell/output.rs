//! A command's output on its way to the caller: redacted, and cut to a bounded size.

use std::borrow::Cow;
use std::collections::VecDeque;

use turnbox_core::workspace::FileKind;

use super::capability::TOKEN_PREFIX;
use super::screen::Screen;

pub(crate) const NOT_UTF_8: &str = "A command's output is not all UTF-8, and \u{fffd} stands for what is not. \
    Pipe it through `iconv -f ENCODING -t utf-8`, or into a file.";
const REDRAWN: &str =
    "Text that a carriage return or a backspace drew over is left out. The spool has all.";
const WIDE: &str = "The output seems to be UTF-16. Pipe it through `iconv -f utf-16 -t utf-8`.";

/// Replaces the digits of any token, whichever command it belongs to.
///
/// The prefix is let through and only what follows is taken out, so nothing has to be held back in
/// case the next read completes a token.
#[derive(Default)]
pub(super) struct Redactor {
    /// How much of the prefix the stream has just shown; one more once the digits have begun.
    matched: usize,
}

impl Redactor {
    pub fn clean<'b>(&mut self, bytes: &'b [u8]) -> Cow<'b, [u8]> {
        let prefix = TOKEN_PREFIX.as_bytes();
        if self.matched == 0 && memchr::memmem::find(bytes, prefix).is_none() {
            self.matched =
                (1..prefix.len()).find(|&length| bytes.ends_with(&prefix[..length])).unwrap_or(0);
            return bytes.into();
        }
        let mut clean = Vec::with_capacity(bytes.len());
        for &byte in bytes {
            if self.matched >= prefix.len() && byte.is_ascii_hexdigit() {
                if self.matched == prefix.len() {
                    clean.extend(b"[redacted]");
                    self.matched += 1;
                }
                continue;
            }
            clean.push(byte);
            // The prefix's first letter is nowhere else in it, and is no digit.
            let goes_on = prefix.get(self.matched) == Some(&byte);
            self.matched = if goes_on { self.matched + 1 } else { usize::from(byte == prefix[0]) };
        }
        clean.into()
    }
}

/// The start and the end of what a stream has printed since it was last read.
pub(crate) struct Unread {
    /// The size of each of the two.
    room: usize,
    start: Vec<u8>,
    left_out: u64,
    end: VecDeque<u8>,
    /// None where the output is data, and must stay as it is.
    screen: Option<Screen>,
}

pub(crate) struct Taken {
    pub text: String,
    pub is_cut: bool,
    /// How else it differs from what was printed.
    pub note: Option<&'static str>,
}

impl Unread {
    pub fn new(room: usize) -> Self {
        Self { room, start: Vec::new(), left_out: 0, end: VecDeque::new(), screen: None }
    }

    /// Keeps only what a terminal would show.
    pub fn for_reading(room: usize) -> Self {
        Self { screen: Some(Screen::default()), ..Self::new(room) }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let Some(mut screen) = self.screen.take() else { return self.keep(bytes) };
        screen.print(bytes, |shown| self.keep(shown));
        self.screen = Some(screen);
    }

    fn keep(&mut self, bytes: &[u8]) {
        let (first, rest) =
            bytes.split_at(bytes.len().min(self.room.saturating_sub(self.start.len())));
        self.start.extend(first);
        let kept = &rest[rest.len().saturating_sub(self.room)..];
        let displaced = (self.end.len() + kept.len()).saturating_sub(self.room);
        self.end.drain(..displaced);
        self.end.extend(kept);
        self.left_out += (displaced + rest.len() - kept.len()) as u64;
    }

    /// With `has_more`, half a character waits.
    pub fn take(&mut self, has_more: bool) -> Taken {
        let unended = self.screen.as_mut().map(Screen::flush).unwrap_or_default();
        self.keep(&unended);
        let Self { start: mut bytes, left_out, end, screen, .. } =
            std::mem::replace(self, Self::new(self.room));
        self.screen = screen.as_ref().map(|_| Screen::default());
        let mut end = end.into_iter().peekable();
        if left_out > 0 {
            let (length, whole) = (bytes.len(), whole_characters(&bytes));
            let torn = std::iter::from_fn(|| end.next_if(|&byte| is_continuation(byte))).count();
            bytes.truncate(whole);
            let left_out = left_out + (length - whole + torn) as u64;
            bytes.extend(format!("\n[… {left_out} bytes left out …]\n").bytes());
        }
        bytes.extend(end);
        if has_more {
            self.start = bytes.split_off(whole_characters(&bytes));
        }
        let text = String::from_utf8_lossy(&bytes);
        let note = match text {
            _ if bytes.len() > 3 && matches!(FileKind::of(&bytes), FileKind::WideText(_)) => {
                Some(WIDE)
            }
            Cow::Owned(_) => Some(NOT_UTF_8),
            Cow::Borrowed(_) => screen.filter(|screen| screen.has_redrawn).map(|_| REDRAWN),
        };
        Taken { text: text.into_owned(), is_cut: left_out > 0, note }
    }
}

fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

/// The length of `bytes` without a character that is cut short at their end.
pub(crate) fn whole_characters(bytes: &[u8]) -> usize {
    let last =
        (bytes.len().saturating_sub(3)..bytes.len()).rfind(|&at| !is_continuation(bytes[at]));
    let is_cut =
        |at: &usize| str::from_utf8(&bytes[*at..]).is_err_and(|error| error.error_len().is_none());
    last.filter(is_cut).unwrap_or(bytes.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_token_is_redacted_however_it_is_split(around in "[tbxcap_ é]{0,12}", digits in "[0-9a-f]{48}", size in 1..70_usize) {
            let printed = format!("{around} t{TOKEN_PREFIX}{digits}{TOKEN_PREFIX}{digits} {around}");
            let mut redactor = Redactor::default();
            let clean: Vec<_> = printed.as_bytes().chunks(size).flat_map(|read| redactor.clean(read).into_owned()).collect();
            let expected = printed.replace(&digits, "[redacted]");
            prop_assert_eq!(String::from_utf8(clean).unwrap(), expected);
        }

        #[test]
        fn reading_as_it_comes_loses_and_tears_nothing(text in "[aé😀\n]{0,40}", size in 1..9_usize) {
            let (mut unread, mut read) = (Unread::new(8), String::new());
            for bytes in text.as_bytes().chunks(size) {
                unread.push(bytes);
                read += &unread.take(true).text;
            }
            prop_assert_eq!(read, text);
        }

        #[test]
        fn a_flood_keeps_its_start_and_end_and_counts_the_rest(text in "[aé😀]{20,80}", size in 1..30_usize) {
            let mut unread = Unread::new(8);
            text.as_bytes().chunks(size).for_each(|bytes| unread.push(bytes));
            let Taken { text: shown, is_cut, .. } = unread.take(false);
            let [start, mark, end] = shown.split('\n').collect::<Vec<_>>()[..] else { panic!("{shown}") };
            prop_assert!(is_cut && text.starts_with(start) && text.ends_with(end));
            prop_assert_eq!(mark, format!("[… {} bytes left out …]", text.len() - start.len() - end.len()));
        }
    }
}
