//! When an open file reaches the workspace: as it is closed, as another call names it, or as the run ends.

use turnbox_gate::Error;

use super::{Descriptor, Fault, File, Filesystem, Result, ask};
use crate::dispatch::Call;
use crate::workspace::path::split;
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

impl Filesystem<'_> {
    /// In WASI this cannot wait or fail, so the file is saved before whatever comes next.
    pub fn close(&mut self, descriptor: &Descriptor) {
        if let Descriptor::File { file, writes, .. } = descriptor
            && let Some((_, open)) = self.open_file(file)
        {
            let count = if *writes { &mut open.writers } else { &mut open.readers };
            *count = count.saturating_sub(1);
            self.state().has_closed = true;
        }
    }

    /// Saves each file that has lost its last writer. One that cannot be saved is given up.
    pub async fn save_closed(&mut self) -> Result<()> {
        while self.state().has_closed {
            let is_due = |open: &super::OpenFile| {
                open.writers == 0 && (open.readers == 0 || open.file.lock().is_changed)
            };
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
        if open.is_unfinished() {
            return Err(Fault::Refused(open.unfinished()));
        }
        let (file, path) = (open.file.clone(), open.path.clone());
        let expect = if open.is_exclusive { Precondition::Absent } else { Precondition::Any };
        let (is_changed, mode, is_fetched) = {
            let content = file.lock();
            (content.is_changed, content.mode, content.is_fetched)
        };
        if !is_changed {
            return Ok(());
        }
        if is_fetched || mode.is_some() {
            self.load(&file).await?;
            let bytes = if is_last { file.lock().unload()? } else { file.lock().bytes().to_vec() };
            ask!(self, Save { path: path.clone(), content: Content::Bytes(bytes), expect, mode })?;
        } else {
            let content = Content::Bytes(file.lock().unload()?);
            ask!(self, SaveMore { path: path.clone(), content })?;
        }
        file.lock().is_changed = false;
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

    /// Before one of the guest's other calls, which must see any open file that it names.
    pub async fn prepare_for(&mut self, call: &Call) -> Result<()> {
        self.save_closed().await.map_err(Fault::into_fatal)?;
        let is_named = |real: &&String| call.texts().any(|text| has_word(text, split(real).1));
        let named: Vec<_> = self.state().open.keys().filter(is_named).cloned().collect();
        for real in named {
            self.save(&real, false).await?;
        }
        let kind = call.kind();
        for open in self.state().open.values_mut() {
            open.is_in_doubt |= kind.is_write || kind.starts_work;
        }
        Ok(())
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
        let changed = open.filter(|open| open.file.lock().is_changed || open.is_unfinished());
        changed.map(|open| open.path.clone()).collect()
    }
}

/// Whether `name` stands in `text`, and not as part of a longer one.
fn has_word(text: &str, name: &str) -> bool {
    let continues = |next: Option<char>| next.is_some_and(|it| it.is_alphanumeric() || it == '_');
    text.match_indices(name).any(|(at, _)| {
        !continues(text[..at].chars().next_back())
            && !continues(text[at + name.len()..].chars().next())
    })
}
