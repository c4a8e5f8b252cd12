//! SQLite's journals, which stay in memory: their database reaches the disk whole, or not at all.

use std::io::ErrorKind;

use turnbox_gate::{Error, error};

use super::look::identity;
use super::{Fault, File, Filesystem, OpenFile, OpenOptions, Result, ask};
use crate::workspace::Stat;

const ROLLBACK: &str = "-journal";
const LOG: &str = "-wal";
const INDEX: &str = "-shm";

impl OpenFile {
    /// Whether it is a database in the middle of a transaction, or whose commits are yet in its log.
    pub(super) fn is_unfinished(&self) -> bool {
        // A rollback journal that is kept between transactions has its start zeroed.
        let is_in_use = |file: &File| file.lock().bytes().first().is_some_and(|first| *first != 0);
        let is_own = |file: &&File| file.lock().is_changed;
        [ROLLBACK, LOG].iter().filter_map(|it| self.journals.get(it)).filter(is_own).any(is_in_use)
    }

    pub(super) fn unfinished(&self) -> Error {
        let path = &self.path;
        error!(
            Conflict,
            "{path} is a database that has unfinished work. Close its connection first."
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
        let is_sqlite = |start: &[u8]| start.starts_with(b"SQLite format 3\0");
        // A new one gets its first journal before its first page.
        let is_database = database.is_updated || {
            let content = database.file.lock();
            content.unloaded.stream.is_some() || is_sqlite(content.bytes())
        };
        is_database.then_some((database, ending))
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
