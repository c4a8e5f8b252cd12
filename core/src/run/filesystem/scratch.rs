//! `/tmp`: files and folders that are the run's alone, and end with it.

use std::collections::BTreeMap;
use std::io::ErrorKind;

use super::{File, Result};
use crate::workspace::path::{join, split, under};
use crate::workspace::{Kind, Stat};

/// So that the names alone cannot take much memory.
const MAX_PATH_BYTES: usize = 1024;

/// A folder is an empty file that is marked as one, and so has a time and permissions too.
#[derive(Clone)]
pub(super) struct Entry {
    pub kind: Kind,
    pub file: File,
}

impl Entry {
    pub fn stat(&self) -> Stat {
        Stat { kind: self.kind, ..self.file.lock().stat() }
    }
}

#[derive(Default)]
pub(super) struct Scratch {
    /// By their paths. The root has none.
    entries: BTreeMap<String, Entry>,
    /// Nor have the folders that hold a workspace which is under the real `/tmp`.
    pub above_workspace: Vec<String>,
}

impl Scratch {
    pub fn get(&self, path: &str) -> Result<&Entry> {
        self.check_folder(split(path).0)?;
        Ok(self.entries.get(path).ok_or(ErrorKind::NotFound)?)
    }

    pub fn check_folder(&self, path: &str) -> Result<()> {
        match self.entries.get(path).map(|entry| entry.kind) {
            _ if path.is_empty() || self.above_workspace.iter().any(|it| it == path) => Ok(()),
            Some(Kind::Folder) => Ok(()),
            Some(_) => Err(ErrorKind::NotADirectory.into()),
            None => self.check_folder(split(path).0).and(Err(ErrorKind::NotFound.into())),
        }
    }

    pub fn inside<'a>(
        &'a self,
        folder: &str,
    ) -> impl Iterator<Item = (&'a str, &'a Entry)> + use<'a> {
        let start = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let from = self.entries.range(start.clone()..);
        from.map_while(move |(path, entry)| Some((path.strip_prefix(&start)?, entry)))
    }

    pub fn list(&self, folder: &str) -> Result<Vec<(String, Kind)>> {
        self.check_folder(folder)?;
        let children = self.inside(folder).filter(|(name, _)| !name.contains('/'));
        Ok(children.map(|(name, entry)| (name.to_owned(), entry.kind)).collect())
    }

    pub fn create(&mut self, path: &str, entry: Entry) -> Result<()> {
        self.check_folder(split(path).0)?;
        check_length(path)?;
        if path.is_empty() || self.entries.contains_key(path) {
            return Err(ErrorKind::AlreadyExists.into());
        }
        self.entries.insert(path.to_owned(), entry);
        Ok(())
    }

    /// `kind` is what the caller takes it for.
    pub fn remove(&mut self, path: &str, kind: Kind) -> Result<()> {
        super::arrange::check_kind(self.get(path)?.kind, kind)?;
        if self.inside(path).next().is_some() {
            return Err(ErrorKind::DirectoryNotEmpty.into());
        }
        self.entries.remove(path);
        Ok(())
    }

    pub fn rename(&mut self, from: &str, to: &str) -> Result<()> {
        let kind = self.get(from)?.kind;
        self.check_folder(split(to).0)?;
        match under(to, from) {
            Some("") => return Ok(()),
            Some(_) => return Err(ErrorKind::InvalidInput.into()),
            None if to.is_empty() => return Err(ErrorKind::DirectoryNotEmpty.into()),
            None => {}
        }
        let rests: Vec<_> = self.inside(from).map(|(rest, _)| rest.to_owned()).collect();
        let rests = || rests.iter().map(String::as_str).chain([""]);
        rests().try_for_each(|rest| check_length(&join(to, rest)))?;
        if self.entries.contains_key(to) {
            self.remove(to, kind)?;
        }
        for rest in rests() {
            let entry = self.entries.remove(&join(from, rest));
            self.entries.extend(entry.map(|entry| (join(to, rest), entry)));
        }
        Ok(())
    }
}

fn check_length(path: &str) -> Result<()> {
    if path.len() > MAX_PATH_BYTES { Err(ErrorKind::InvalidFilename.into()) } else { Ok(()) }
}
