//! Reading kept content back, a part at a time.

use std::io::{self, Cursor, Read};

use super::Store;

struct Blob<'a> {
    store: &'a Store,
    workspace: &'a str,
    sha256: &'a str,
    next_part: i64,
    part: Cursor<Vec<u8>>,
}

impl Store {
    /// Content that is no longer kept reads as empty, so check the hash of what comes.
    pub fn blob<'a>(&'a self, workspace: &'a str, sha256: &'a str) -> impl Read + 'a {
        Blob { store: self, workspace, sha256, next_part: 0, part: Cursor::default() }
    }
}

impl Read for Blob<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.part.position() == self.part.get_ref().len() as u64 {
            let part = self
                .store
                .journal(self.workspace, |journal| journal.blob_part(self.sha256, self.next_part));
            self.part = Cursor::new(part.map_err(io::Error::other)?.unwrap_or_default());
            self.next_part += 1;
        }
        self.part.read(buffer)
    }
}
