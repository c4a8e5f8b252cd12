//! What the last snapshot saw of each file. This is a cache: one that is lost or not understood
//! only costs time.

use std::collections::HashMap;

use super::scan::Seen;

const FORMAT: u8 = 2;

#[derive(Clone, Copy)]
pub(super) enum Known {
    /// git's hash of it.
    Content([u8; 20]),
    /// As `Content`, of a file that may have changed again and kept its stamp.
    Unsure([u8; 20]),
    /// It was left out, under this limit.
    Over(u64),
}

pub(super) struct Stats<'b> {
    /// Of all that the snapshot holds besides files.
    pub digest: u64,
    files: HashMap<&'b [u8], (u64, Known)>,
}

impl<'b> Stats<'b> {
    pub fn parse(bytes: &'b [u8]) -> Option<Self> {
        let (digest, mut rest) = bytes.strip_prefix(&[FORMAT])?.split_first_chunk()?;
        let mut files = HashMap::with_capacity(rest.len() / 48);
        while let Some(stamp) = rest.split_off(..8) {
            let known = match rest.split_off_first()? {
                b'c' => Known::Content(*rest.split_off(..20)?.first_chunk()?),
                b'u' => Known::Unsure(*rest.split_off(..20)?.first_chunk()?),
                _ => Known::Over(u64::from_le_bytes(*rest.split_off(..8)?.first_chunk()?)),
            };
            let (_, path) = rest.split_off(..=memchr::memchr(0, rest)?)?.split_last()?;
            files.insert(path, (u64::from_le_bytes(*stamp.first_chunk()?), known));
        }
        Some(Self { digest: u64::from_le_bytes(*digest), files })
    }

    pub fn encode<'f>(digest: u64, files: impl Iterator<Item = (&'f Seen, Known)>) -> Vec<u8> {
        let mut bytes = [&[FORMAT][..], &digest.to_le_bytes()].concat();
        for (Seen { path, stamp, .. }, known) in files {
            let (tag, value): (_, &[u8]) = match &known {
                Known::Content(hash) => (b"c", hash),
                Known::Unsure(hash) => (b"u", hash),
                Known::Over(limit) => (b"o", &limit.to_le_bytes()),
            };
            for part in [&stamp.to_le_bytes()[..], tag, value, path.as_bytes(), b"\0"] {
                bytes.extend(part);
            }
        }
        bytes
    }

    pub fn len(&self) -> usize {
        self.files.len()
    }

    /// None if the file is new, or its stamp has changed.
    pub fn of(&self, file: &Seen) -> Option<Known> {
        let (stamp, known) = self.files.get(file.path.as_bytes())?;
        (*stamp == file.stamp).then_some(*known)
    }
}
