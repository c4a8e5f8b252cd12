//! When an open file reaches the workspace: as it is closed, or as the run ends.

use turnbox_gate::Error;

use super::content::too_large;
use super::journals::apply_log;
use super::{Descriptor, Fault, File, Filesystem, OpenFile, Result, ask};
use crate::workspace::{Content, Precondition};

impl Fault {
    /// For a failure that the guest is not there to hear of.
    pub(super) fn into_fatal(self) -> Self {
        Self::Fatal(self.into_error())
    }

    pub fn into_error(self) -> Error {
        match self {
            Self::Refused(error) | Self::Fatal(error) => error,
            Self::Plain(kind) => {
                turnbox_gate::error!(Unavailable, "A file cannot be saved: {kind}.")
            }
        }
    }
}

impl OpenFile {
    fn is_unsaved(&self) -> bool {
        let is_changed = self.file.lock().is_changed;
        is_changed || self.log().is_some()
    }
}

impl Filesystem<'_> {
    /// In WASI this cannot wait or fail, so the file is saved before whatever comes next.
    pub fn close(&mut self, descriptor: &Descriptor) {
        if let Descriptor::File { file, writes, .. } = descriptor
            && let Some((_, open)) = self.open_file(file)
        {
            let count = if *writes { &mut open.writers } else { &mut open.readers };
            *count = count.saturating_sub(1);
            file.lock().is_closed = open.writers == 0;
            self.state().has_closed = true;
        }
    }

    /// Saves each file that has lost its last writer. One that cannot be saved is given up.
    pub async fn save_closed(&mut self) -> Result<()> {
        while self.state().has_closed {
            let is_due =
                |open: &OpenFile| open.writers == 0 && (open.readers == 0 || open.is_unsaved());
            let Some((real, open)) = self.state().open.iter().find(|(_, open)| is_due(open)) else {
                self.state().has_closed = false;
                break;
            };
            let (real, file, is_last) = (real.clone(), open.file.clone(), open.readers == 0);
            let saved = self.save(&real, is_last).await;
            if is_last || saved.is_err() {
                self.state().open.remove(&real);
            }
            if is_last && !matches!(saved, Err(Fault::Fatal(_))) {
                self.close_stream(&file).await?;
            }
            saved?;
        }
        Ok(())
    }

    /// Writes the open file at `real`, if it has changed. `is_last` if nobody will read it again.
    pub(super) async fn save(&mut self, real: &str, is_last: bool) -> Result<()> {
        let Some(open) = self.state().open.get(real) else { return Ok(()) };
        if !open.is_unsaved() {
            return Ok(());
        }
        if open.is_unfinished() {
            return Err(Fault::Refused(open.unfinished()));
        }
        let (file, path) = (open.file.clone(), open.path.clone());
        let expect = if open.is_exclusive { Precondition::Absent } else { Precondition::Any };
        // A database has taken back the statement that was too much for it.
        let (log, is_database) = (open.log(), open.is_database());
        let (mode, is_rewritten, is_cut, limit) = {
            let content = file.lock();
            (
                content.mode,
                content.is_rewritten(),
                content.is_cut,
                content.max_bytes.unwrap_or_default(),
            )
        };
        if is_cut && !is_database {
            return Err(too_large(limit));
        }
        if is_rewritten {
            self.load(&file).await?;
            let mut bytes =
                if is_last { file.lock().unload()? } else { file.lock().bytes().to_vec() };
            if let Some(log) = &log {
                apply_log(&mut bytes, log.lock().bytes(), limit).ok_or_else(|| too_large(limit))?;
            }
            ask!(self, Save { path: path.clone(), content: Content::Bytes(bytes), expect, mode })?;
        } else {
            let content = Content::Bytes(file.lock().unload()?);
            ask!(self, SaveMore { path: path.clone(), content })?;
        }
        log.iter().chain([&file]).for_each(|saved| saved.lock().is_changed = false);
        if !is_last {
            let on_disk = ask!(self, LookUp { path, follows: true })?.stat;
            if let Some(open) = self.state().open.get_mut(real) {
                (open.on_disk, open.is_exclusive) = (on_disk, false);
            }
        }
        Ok(())
    }

    pub(super) async fn close_stream(&mut self, file: &File) -> Result<()> {
        let Some(stream) = file.lock().unloaded.stream.take() else { return Ok(()) };
        ask!(self, CloseLarge { stream })
    }

    pub fn is_idle(&mut self) -> bool {
        self.state().open.is_empty()
    }

    /// Saves what the guest has left open. It tries each, and gives the first failure.
    pub async fn save_all(&mut self) -> Result<()> {
        let mut result = Ok(());
        while let Some(real) = self.state().open.keys().next().cloned() {
            match self.save(&real, true).await {
                fatal @ Err(Fault::Fatal(_)) => return fatal,
                saved => result = result.and(saved),
            }
            self.state().open.remove(&real);
        }
        result
    }

    /// The paths of the files whose changes are lost if the run ends here.
    pub fn unsaved(&mut self) -> Vec<String> {
        let open = self.state().open.values();
        let changed = open.filter(|open| open.is_unsaved());
        changed.map(|open| open.path.clone()).collect()
    }
}
