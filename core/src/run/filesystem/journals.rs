//! SQLite's journals, which stay in memory: their database reaches the disk whole, or not at all.

use std::io::ErrorKind;

use turnbox_gate::{Error, error};

use super::content::Content;
use super::look::identity;
use super::{Fault, File, Filesystem, OpenFile, OpenOptions, Result, ask};
use crate::workspace::Stat;

const ROLLBACK: &str = "-journal";
const LOG: &str = "-wal";
const INDEX: &str = "-shm";

pub(super) const MARK: &[u8] = b"SQLite format 3\0";

impl OpenFile {
    /// One that this run has written to, and that has something in it.
    fn own_journal(&self, ending: &str) -> Option<&File> {
        // A rollback journal that is kept between transactions has its start zeroed.
        let is_in_use = |content: &Content| content.bytes().first().is_some_and(|it| *it != 0);
        self.journals.get(ending).filter(|file| {
            let content = file.lock();
            content.is_changed && is_in_use(&content)
        })
    }

    /// Whether it is a database that has part of a transaction in it.
    pub(super) fn is_unfinished(&self) -> bool {
        self.own_journal(ROLLBACK).is_some()
    }

    /// Its write-ahead log, if that has been written to since the database was saved.
    pub(super) fn log(&self) -> Option<File> {
        self.own_journal(LOG).cloned()
    }

    pub(super) fn is_database(&self) -> bool {
        let content = self.file.lock();
        // A new one gets its first journal before its first page.
        let is_new = self.is_updated && content.length() == 0;
        self.was_database
            || is_new
            || !self.journals.is_empty()
            || content.bytes().starts_with(MARK)
    }

    pub(super) fn unfinished(&self) -> Error {
        let path = &self.path;
        error!(
            Conflict,
            "{path} is a database that is in the middle of a transaction, so it was not saved. Commit first."
        )
    }
}

impl Filesystem<'_> {
    /// The open database that `real` is a journal of, and the journal's ending.
    pub(super) fn database_of(&mut self, real: &str) -> Option<(&mut OpenFile, &'static str)> {
        let (database, ending) = [ROLLBACK, LOG, INDEX]
            .into_iter()
            .find_map(|ending| Some((real.strip_suffix(ending)?, ending)))?;
        let database = self.state().open.get_mut(database)?;
        database.is_database().then_some((database, ending))
    }

    /// One that another program has left starts as a copy of that, so that its commits are seen.
    pub(super) async fn open_journal(
        &mut self,
        path: String,
        real: &str,
        on_disk: Option<Stat>,
        options: OpenOptions,
    ) -> Result<File> {
        if let Some(file) = self.held(real) {
            return Ok(file);
        }
        if on_disk.is_none() && !options.creates {
            return Err(ErrorKind::NotFound.into());
        }
        let now = self.now().await?;
        let file = self.new_file(identity(real), now)?;
        if on_disk.is_some_and(|it| it.size > 0) && !real.ends_with(INDEX) {
            let bytes = ask!(self, Open { path })?.into_vec();
            file.lock().load(bytes)?;
        }
        if let Some((database, ending)) = self.database_of(real) {
            database.journals.insert(ending, file.clone());
        }
        Ok(file)
    }

    /// Refuses to change a database that a program has open, which would lose what that writes next.
    pub(super) async fn check_unused(&mut self, real: &str) -> Result<()> {
        for ending in [ROLLBACK, LOG] {
            let path = format!("{real}{ending}");
            let found = match ask!(self, LookUp { path: path.clone(), follows: false }) {
                Err(Fault::Refused(_)) => None,
                looked => looked?.stat,
            };
            if found.is_some_and(|it| ending == LOG || it.size > 0) {
                return Err(Fault::Refused(error!(
                    Busy,
                    "{real} can only be read, since {path} shows that a program has it open or did not close it. Close that program, or change a copy."
                )));
            }
        }
        Ok(())
    }
}

/// Puts the commits of a write-ahead log in their database, as section 4 of SQLite's file format has them.
/// Only a connection that writes can do that itself, and it may not be the last to close.
pub(super) fn apply_log(database: &mut Vec<u8>, log: &[u8], max_bytes: usize) -> Option<()> {
    const HEADER_BYTES: usize = 32;
    const FRAME_HEADER_BYTES: usize = 24;
    let number = |bytes: &[u8], at: usize| {
        Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
    };
    let (header, frames) = log.split_at_checked(HEADER_BYTES)?;
    let page_bytes = number(header, 8).filter(|bytes| *bytes <= 1 << 16)?;
    // Frames with other salts are left from before the log was started again.
    let frames = frames.chunks_exact(FRAME_HEADER_BYTES + page_bytes);
    let frames: Vec<_> = frames.take_while(|frame| frame[8..16] == header[16..24]).collect();
    // Only the frame that ends a commit has the database's size.
    let Some(last) = frames.iter().rposition(|frame| number(frame, 4) != Some(0)) else {
        return Some(());
    };
    let size = number(frames[last], 4)?.checked_mul(page_bytes).filter(|it| *it <= max_bytes)?;
    database.resize(size, 0);
    for frame in &frames[..=last] {
        let start = number(frame, 0)?.checked_sub(1)?.checked_mul(page_bytes)?;
        if let Some(page) = database.get_mut(start..start.checked_add(page_bytes)?) {
            page.copy_from_slice(&frame[FRAME_HEADER_BYTES..]);
        }
    }
    Some(())
}
