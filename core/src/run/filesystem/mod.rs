//! A guest's file system: the workspace at `/workspace`, and scratch memory at `/tmp`.
//!
//! It lies above the dispatch. An open file is held here, and reaches the workspace as one write when
//! it is closed. So the gate, the journal, staging and a record see only whole calls, as they do of
//! the SDK, and a run that follows its record builds the same open files again.

mod access;
mod arrange;
mod content;
mod given;
mod journals;
mod look;
mod open;
mod other_calls;
mod place;
mod save;
mod scratch;
#[cfg(feature = "wasi")]
pub mod wasi;

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::time::{Duration, SystemTime};

use turnbox_gate::Error;

pub use self::content::File;
pub use self::given::Tree;
pub use self::open::{Descriptor, OpenOptions};
use self::scratch::Scratch;
use super::Run;
use crate::dispatch::{Answer, Call};
use crate::workspace::Stat;

/// Why an operation failed.
#[derive(Debug, thiserror::Error)]
#[error("{self:?}")]
pub enum Fault {
    /// As it would on any disk. `NotConnected` stands for a descriptor that was not opened for it.
    Plain(ErrorKind),
    /// The host refused it, or could not do it.
    Refused(Error),
    /// The run is over.
    Fatal(Error),
}

impl From<ErrorKind> for Fault {
    fn from(kind: ErrorKind) -> Self {
        Self::Plain(kind)
    }
}

type Result<T> = std::result::Result<T, Fault>;

/// What lasts from one operation to the next.
#[derive(Default)]
pub(super) struct State {
    /// The workspace's files that are open, by their real paths.
    open: BTreeMap<String, OpenFile>,
    /// Whether one has lost a descriptor since they were last looked through.
    has_closed: bool,
    scratch: Scratch,
    /// The workspace's own absolute paths, once one has been needed.
    locations: Option<Vec<String>>,
    /// Whether a refusal to look at a path ends the run.
    is_strict: bool,
    /// Whether `/` is the workspace, and there is nothing else.
    is_root_the_workspace: bool,
    /// Why the latest operation was refused.
    refusal: Option<Error>,
    /// The identity and the permissions of what was last looked at.
    details: (u64, u32),
}

struct OpenFile {
    file: File,
    /// As the guest spelled it, which is what the gate is shown.
    path: String,
    /// What was on the disk when it was opened or last saved.
    on_disk: Option<Stat>,
    /// Whether it is to be saved only if nothing has come there meanwhile.
    is_exclusive: bool,
    readers: u32,
    writers: u32,
    /// Whether another call of the run may have changed the disk since.
    is_in_doubt: bool,
    /// Whether it was opened to be both read and written, as a database is.
    is_updated: bool,
    /// Whether it began as SQLite's files do.
    was_database: bool,
    /// SQLite's journals of it, by the endings of their names. They never reach the disk.
    journals: BTreeMap<&'static str, File>,
}

/// The operations, on one run.
pub struct Filesystem<'a>(pub &'a mut Run);

/// Makes a call, and gives its answer's value.
macro_rules! ask {
    ($filesystem:expr, $call:ident { $($fields:tt)* }) => {
        match $filesystem.call($crate::dispatch::Call::$call { $($fields)* }).await {
            Ok($crate::dispatch::Answer::$call(value)) => Ok(value),
            Ok(_) => Err($crate::run::filesystem::Fault::Fatal(turnbox_gate::error!(
                Internal,
                "A call had another's answer. Please report this."
            ))),
            Err(fault) => Err(fault),
        }
    };
}
use ask;

impl Filesystem<'_> {
    fn state(&mut self) -> &mut State {
        &mut self.0.files
    }

    async fn call(&mut self, call: Call) -> Result<Answer> {
        let is_strict =
            self.state().is_strict && matches!(call, Call::LookUp { .. } | Call::Entries { .. });
        let answer = self.0.dispatch(call).await.map_err(Fault::Fatal)?;
        if let Some(refusal) = answer
            .as_ref()
            .err()
            .filter(|it| is_strict && it.code == turnbox_gate::ErrorCode::PermissionDenied)
        {
            return Err(Fault::Fatal(refusal.clone()));
        }
        answer.map_err(|error| Fault::Refused(place::as_the_guest_spelled(error)))
    }

    async fn now(&mut self) -> Result<SystemTime> {
        Ok(SystemTime::UNIX_EPOCH + Duration::from_micros(ask!(self, Now {})?))
    }

    /// For a guest that may read nothing. `os.path.exists` would report a refusal as a missing file, so
    /// a refused look ends the run.
    pub fn stop_at_a_look(&mut self) {
        self.state().is_strict = true;
    }

    /// For a guest that does not know of `/workspace`. WASI's C library starts at `/`, so the host cannot
    /// tell such a guest's relative paths from its absolute ones.
    pub fn make_root_the_workspace(&mut self) {
        self.state().is_root_the_workspace = true;
    }

    /// Keeps the reason for a guest that can ask for more than an error number.
    pub fn note_refusal(&mut self, refusal: Option<Error>) {
        if let Some(&Error { code, ref message, .. }) = refusal.as_ref() {
            self.0.issue(code);
            // WASI gives a plugin only a number, which a test of whether a file exists takes for a no.
            if self.0.kind == super::Kind::Plugin
                && code == turnbox_gate::ErrorCode::PermissionDenied
            {
                self.0.warn(message);
            }
            // Programs pass over a file that cannot be opened.
            if code == turnbox_gate::ErrorCode::BudgetExceeded {
                self.0.warn("Files were refused because the run had used all its calls, so what it did is incomplete.");
            }
        }
        self.state().refusal = refusal;
    }

    pub fn take_refusal(&mut self) -> Option<Error> {
        self.state().refusal.take()
    }

    /// The identity and the permissions of what was last looked at.
    pub fn details(&mut self) -> (u64, u32) {
        self.state().details
    }
}
