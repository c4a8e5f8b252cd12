//! What the journal records. The JSON form of [`State`] is part of the stored format.

use std::io::{self, Read};
use std::str::FromStr;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use turnbox_gate::{Error, clipped, error};

use crate::store::ChangeKind;

/// A SHA-256, in lower-case hexadecimal.
pub type Hash = String;

pub fn hash(bytes: &[u8]) -> Hash {
    hex::encode(Sha256::digest(bytes))
}

/// Hashes what is read through it.
pub struct Hashing<R> {
    inner: R,
    hasher: Sha256,
}

impl<R: Read> Hashing<R> {
    pub fn new(inner: R) -> Self {
        Self { inner, hasher: Sha256::new() }
    }

    /// Reads whatever is left, and gives the hash of the whole.
    pub fn finish(mut self) -> io::Result<Hash> {
        io::copy(&mut self.inner, &mut self.hasher)?;
        Ok(hex::encode(self.hasher.finalize()))
    }
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        Ok(count)
    }
}

/// What is at a path. A mode of none is whatever the system gives a new one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum State {
    Absent,
    File { sha256: Hash, size: u64, mode: Option<u32> },
    Link { target: String },
    Folder { mode: Option<u32> },
}

impl State {
    pub fn of_file(content: &[u8], mode: Option<u32>) -> Self {
        Self::File { sha256: hash(content), size: content.len() as u64, mode }
    }

    pub fn sha256(&self) -> Option<&Hash> {
        match self {
            Self::File { sha256, .. } => Some(sha256),
            _ => None,
        }
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::File { size, .. } => *size,
            _ => 0,
        }
    }

    pub fn mode(&self) -> Option<u32> {
        match self {
            Self::File { mode, .. } | Self::Folder { mode } => *mode,
            Self::Absent | Self::Link { .. } => None,
        }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Self::Folder { .. })
    }

    /// Whether the two are the same apart from their modes.
    pub fn has_content_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::File { .. }, Self::File { .. }) => self.sha256() == other.sha256(),
            (Self::Folder { .. }, Self::Folder { .. }) => true,
            _ => self == other,
        }
    }
}

/// What a change did to one path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub path: String,
    pub before: State,
    pub after: State,
}

impl Entry {
    pub fn kind(&self) -> ChangeKind {
        match (&self.before, &self.after) {
            (State::Absent, _) => ChangeKind::Created,
            (_, State::Absent) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        }
    }

    /// Whether a folder takes the place of something else, or the reverse, which no single step
    /// of the file system can do.
    pub fn swaps_kind(&self) -> bool {
        self.kind() == ChangeKind::Modified && self.before.is_folder() != self.after.is_folder()
    }
}

/// Where a change came from.
#[derive(Clone, Debug)]
pub struct Origin {
    pub agent: String,
    /// The tool or the SDK method.
    pub source: String,
    pub undoes: Option<ChangeId>,
    /// None if no undo of a turn is to reverse it.
    pub step: Option<Step>,
    /// None unless a script made it.
    pub run: Option<RunStep>,
}

/// One of the changes that a run of a script made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunStep {
    /// `r` and 16 hexadecimal digits.
    pub run_id: String,
    /// From 1, with no gaps.
    pub number: u32,
}

impl RunStep {
    pub fn new_id() -> String {
        format!("r{}", crate::os::unique_id())
    }

    /// `run_id` is for a run that has one before its first change.
    pub fn after(latest: Option<Self>, run_id: Option<&str>) -> Self {
        match latest {
            Some(Self { run_id, number }) => Self { run_id, number: number + 1 },
            None => Self { run_id: run_id.map_or_else(Self::new_id, Into::into), number: 1 },
        }
    }
}

/// One of the things that a turn did to its workspace: a change, or a [span](super::Span) of commands.
#[derive(Clone, Debug)]
pub struct Step {
    pub turn: String,
    /// From 1, with no gaps, so that one which has been forgotten is missed.
    pub number: u32,
}

/// A change, without its entries.
#[derive(Clone, Debug)]
pub struct Header {
    pub id: ChangeId,
    pub token: String,
    pub time: SystemTime,
    pub origin: Origin,
}

/// The name of a change, such as `c12`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, derive_more::Display)]
#[display("c{_0}")]
pub struct ChangeId(pub i64);

impl FromStr for ChangeId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        text.strip_prefix('c').and_then(|number| number.parse().ok()).map(Self).ok_or_else(|| {
            let text = clipped(text, 80);
            error!(NotFound, "There is no change `{text}`. `workspace_history` lists the ids, which look like `c12`.")
        })
    }
}
