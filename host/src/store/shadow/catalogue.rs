//! The list of a workspace's checkpoints. Its JSON is a stored format.

use std::io::ErrorKind;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Shadow;
use crate::error::{ErrorCode, Result};
use crate::store::{refuse_newer, unusable};

pub(super) const FILE: &str = "turnbox-checkpoints.json";
const FORMAT: u32 = 1;

/// Why a checkpoint was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Occasion {
    /// A turn was about to change files.
    Write,
    /// A turn was about to run a command or an Action, which may have changed nothing.
    Command,
    Rollback,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    pub number: u64,
    /// In RFC 3339.
    pub time: String,
    pub agent: String,
    pub occasion: Occasion,
    /// The call that it was taken before.
    pub source: String,
    /// The number in the name of its ref, which checkpoints of an unchanged tree share. None if it
    /// was skipped.
    pub snapshot: Option<u64>,
    /// Why it was skipped.
    pub skipped: Option<String>,
    /// Whether `turnbox undo` has gone back past it.
    pub is_undone: bool,
}

impl Checkpoint {
    pub fn id(&self) -> String {
        format!("k{}", self.number)
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Catalogue {
    format: u32,
    /// For whoever looks at the folder.
    workspace: String,
    /// Oldest first.
    pub checkpoints: Vec<Checkpoint>,
}

impl Catalogue {
    pub fn load(repository: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let path = repository.join(FILE);
        let json = match std::fs::read(&path) {
            Err(cause)
                if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(Self::default());
            }
            read => read.map_err(|cause| unusable(&path, &cause))?,
        };
        let damaged = |cause| {
            let (path, repository) = (path.display(), repository.display());
            ErrorCode::Unavailable.because(format!(
                "{path} is damaged: {cause}. Remove {repository} to start new checkpoints."
            ))
        };
        refuse_newer(
            &path,
            serde_json::from_slice::<Versioned>(&json).map_err(damaged)?.format,
            FORMAT,
        )?;
        serde_json::from_slice(&json).map_err(damaged)
    }
}

impl Shadow<'_> {
    /// Oldest first.
    pub fn checkpoints(&self) -> &[Checkpoint] {
        &self.catalogue.checkpoints
    }

    pub fn next_number(&self) -> u64 {
        self.checkpoints().last().map_or(1, |last| last.number + 1)
    }

    /// Adds a checkpoint, and forgets the oldest if there are too many.
    pub fn add(&mut self, checkpoint: Checkpoint) -> Result<()> {
        let is_new_snapshot = checkpoint.snapshot == Some(checkpoint.number);
        self.catalogue.checkpoints.push(checkpoint);
        self.forget_beyond_count();
        self.save()?;
        if is_new_snapshot && let Err(error) = self.keep_within_size() {
            tracing::warn!("old checkpoints could not be removed: {}", error.message);
        }
        Ok(())
    }

    pub fn mark_undone_from(&mut self, number: u64) -> Result<()> {
        self.catalogue
            .checkpoints
            .iter_mut()
            .for_each(|later| later.is_undone |= later.number >= number);
        self.save()
    }

    pub(super) fn save(&mut self) -> Result<()> {
        (self.catalogue.format, self.catalogue.workspace) =
            (FORMAT, self.workspace.display().to_string());
        self.replace(FILE, &serde_json::to_vec(&self.catalogue).expect("a catalogue is plain data"))
    }
}
