//! The list of a workspace's checkpoints. Its JSON is a stored format.

use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use turnbox_gate::{Result, error};

use super::Shadow;
use crate::store::read_versioned;

pub(super) const FILE: &str = "turnbox-checkpoints.json";
const FORMAT: u32 = 2;

/// Why a checkpoint was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    /// A turn was about to change files.
    Write,
    /// A turn was about to run a command or an Action, which may have changed nothing.
    Command,
    Rollback,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    pub number: u64,
    /// In RFC 3339.
    pub time: String,
    pub agent: String,
    #[serde(rename = "occasion")]
    pub trigger: Trigger,
    /// The call that it was taken before.
    pub source: String,
    /// The number in the name of its ref, which checkpoints of an unchanged tree share. None if it
    /// was skipped.
    pub snapshot: Option<u64>,
    /// Why it was skipped.
    pub skipped: Option<String>,
    /// Whether `turnbox undo` has gone back past it.
    pub is_undone: bool,
    /// The turn that it was taken for. Format 1 does not say.
    pub turn: Option<String>,
}

/// A time during which a turn had commands running. What changed meanwhile is their doing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Span {
    pub turn: String,
    /// How many steps the turn had made by then.
    pub steps_before: u32,
    /// Its own number among the turn's steps. None until it has ended.
    pub step: Option<u32>,
    pub began: SystemTime,
    pub ended: Option<SystemTime>,
    /// The snapshots from its two ends. None where one could not be taken, or has been lost.
    pub before: Option<u64>,
    pub after: Option<u64>,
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
    /// Those in which something changed, and those that have not ended. Oldest first.
    #[serde(default)]
    pub spans: Vec<Span>,
    /// The latest turns that were undone, each with its last step by then, since it may go on.
    #[serde(default)]
    pub undone: Vec<(String, u32)>,
    /// The snapshot that the next is compared with.
    pub latest_snapshot: Option<u64>,
}

impl Catalogue {
    pub fn load(repository: &Path) -> Result<Self> {
        let path = repository.join(FILE);
        read_versioned(&path, FORMAT)?.unwrap_or(Ok(Self::default())).map_err(|cause| {
            let (path, repository) = (path.display(), repository.display());
            error!(
                Unavailable,
                "{path} is damaged: {cause}. Remove {repository} to start new checkpoints."
            )
        })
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

    pub fn spans(&self) -> &[Span] {
        &self.catalogue.spans
    }

    /// How many of a turn's first steps have been undone.
    pub fn steps_undone(&self, turn: &str) -> u32 {
        self.catalogue.undone.iter().rfind(|it| it.0 == turn).map_or(0, |it| it.1)
    }

    pub fn mark_undone(&mut self, turn: &str, last_step: u32) -> Result<()> {
        self.catalogue.undone.push((turn.to_owned(), last_step));
        self.update(None, |checkpoints, spans| {
            spans.retain(|span| span.turn != turn);
            let own = checkpoints.iter_mut().filter(|it| it.turn.as_deref() == Some(turn));
            own.for_each(|checkpoint| checkpoint.is_undone = true);
        })
    }

    pub fn next_snapshot(&self) -> u64 {
        self.next_number().max(self.catalogue.latest_snapshot.map_or(1, |latest| latest + 1))
    }

    /// The snapshots that something still needs.
    pub(super) fn snapshots(&self) -> impl Iterator<Item = u64> {
        let Catalogue { checkpoints, spans, latest_snapshot, .. } = &self.catalogue;
        let of_spans = spans.iter().flat_map(|span| [span.before, span.after]);
        let of_checkpoints = checkpoints.iter().map(|kept| kept.snapshot);
        of_checkpoints.chain(of_spans).chain([*latest_snapshot]).flatten()
    }

    /// Changes the lists, after `snapshot` has been taken. The oldest go if there is too much.
    pub fn update(
        &mut self,
        snapshot: Option<u64>,
        change: impl FnOnce(&mut Vec<Checkpoint>, &mut Vec<Span>),
    ) -> Result<()> {
        let Catalogue { checkpoints, spans, latest_snapshot, .. } = &mut self.catalogue;
        change(checkpoints, spans);
        let is_new_snapshot = snapshot > *latest_snapshot;
        *latest_snapshot = snapshot.max(*latest_snapshot);
        self.forget_beyond_count();
        self.save()?;
        if is_new_snapshot && let Err(error) = self.keep_within_size() {
            tracing::warn!("old checkpoints could not be removed: {}", error.message);
        }
        Ok(())
    }

    pub(super) fn save(&mut self) -> Result<()> {
        (self.catalogue.format, self.catalogue.workspace) =
            (FORMAT, self.workspace.display().to_string());
        self.replace(FILE, &serde_json::to_vec(&self.catalogue).expect("a catalogue is plain data"))
    }
}
