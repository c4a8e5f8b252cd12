//! A file's bytes on their way to the searcher.

use std::io::{self, Read};

use encoding_rs::Encoding;

use super::FileKind;

/// Notices bytes that are not UTF-8, and shortens each run of NULs. A log that was truncated under
/// its writer starts with a hole, which would be a line too long to hold.
pub(super) struct Screened<R> {
    source: R,
    /// Whether the bytes are to be taken as UTF-8. Otherwise they pass untouched.
    is_plain: bool,
    /// The start of a character that the last read ended in.
    torn: Vec<u8>,
    has_nul: bool,
    pub is_valid: bool,
    /// Whether it stopped early, at what is plainly no text.
    pub has_turned_binary: bool,
}

impl<R> Screened<R> {
    pub fn new(source: R, is_plain: bool) -> Self {
        Self {
            source,
            is_plain,
            torn: Vec::new(),
            has_nul: false,
            is_valid: true,
            has_turned_binary: false,
        }
    }

    fn check(&mut self, mut bytes: &[u8]) {
        let is_cut_short =
            |bytes: &[u8]| str::from_utf8(bytes).is_err_and(|error| error.error_len().is_none());
        while let ([next, rest @ ..], true) = (bytes, is_cut_short(&self.torn)) {
            self.torn.push(*next);
            bytes = rest;
        }
        if !is_cut_short(&self.torn) {
            let rest = &bytes[Encoding::utf8_valid_up_to(bytes)..];
            self.is_valid =
                str::from_utf8(&self.torn).is_ok() && (rest.is_empty() || is_cut_short(rest));
            rest[..rest.len().min(3)].clone_into(&mut self.torn);
        }
    }
}

impl<R: Read> Read for Screened<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = if self.has_turned_binary { 0 } else { self.source.read(buffer)? };
        if !self.is_plain {
            return Ok(length);
        }
        if self.is_valid {
            self.check(&buffer[..length]);
            self.is_valid &= length > 0 || self.torn.is_empty();
        }
        let (bytes, has_nul) = (&buffer[..length], memchr::memchr(0, &buffer[..length]).is_some());
        self.has_nul |= has_nul;
        let is_endless = || length > 4096 && !has_nul && !bytes.contains(&b'\n');
        if self.has_nul && !self.is_valid && (is_endless() || FileKind::of(bytes) != FileKind::Text)
        {
            self.has_turned_binary = true;
            return Ok(0);
        }
        if !has_nul {
            return Ok(length);
        }
        let mut kept = buffer[..length].to_vec();
        kept.dedup_by(|byte, before| *byte == 0 && *before == 0);
        buffer[..kept.len()].copy_from_slice(&kept);
        Ok(kept.len())
    }
}

/// Drops carriage returns, so that a `\n` in a pattern is any line's end.
pub(super) struct WithoutReturns<R>(pub R);

impl<R: Read> Read for WithoutReturns<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (length, mut kept) = (self.0.read(buffer)?, 0);
            for at in 0..length {
                buffer[kept] = buffer[at];
                kept += usize::from(buffer[at] != b'\r');
            }
            if kept > 0 || length == 0 {
                return Ok(kept);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn validity_does_not_depend_on_where_reads_end(text in "[aé😀]{0,8}", lost in 0..40_usize, size in 1..6_usize) {
            let mut bytes = text.into_bytes();
            if lost < bytes.len() {
                bytes.remove(lost);
            }
            let mut screened = Screened::new(&bytes[..], true);
            while screened.read(&mut vec![0; size]).unwrap() > 0 {}
            prop_assert_eq!(screened.is_valid, str::from_utf8(&bytes).is_ok());
        }
    }
}
