//! Files that a guest finds under `/tmp` when it starts, as a plugin in Python finds its own.

use std::collections::BTreeMap;
use std::time::SystemTime;

use serde_bytes::ByteBuf;

use super::look::identity;
use super::scratch::Entry;
use super::{Filesystem, Result};
use crate::workspace::Kind;
use crate::workspace::path::{ancestors, join};

/// By their paths from one folder.
pub type Tree = BTreeMap<String, ByteBuf>;

impl Filesystem<'_> {
    /// Makes the folder `/tmp/{name}`. Its files have one fixed time, so that what is cached by that stays valid.
    pub fn give(&mut self, name: &str, files: &Tree) -> Result<()> {
        for (path, bytes) in files {
            let path = join(name, path);
            for folder in ancestors(&path) {
                if self.state().scratch.get(folder).is_err() {
                    self.give_one(folder, Kind::Folder, &[])?;
                }
            }
            self.give_one(&path, Kind::File, bytes)?;
        }
        Ok(())
    }

    fn give_one(&mut self, path: &str, kind: Kind, bytes: &[u8]) -> Result<()> {
        let file = self.new_file(identity(path), SystemTime::UNIX_EPOCH)?;
        file.lock().load(bytes.to_vec())?;
        self.state().scratch.create(path, Entry { kind, file })
    }

    /// The files under `/tmp/{name}` as they are now.
    pub fn given(&mut self, name: &str) -> Tree {
        let files = self.state().scratch.inside(name).filter(|(_, it)| it.kind == Kind::File);
        files.map(|(path, it)| (path.to_owned(), it.file.lock().bytes().to_vec().into())).collect()
    }
}
