//! The history of a workspace, and reversing one change of it.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::commit::summarise;
use super::draft::Source;
use super::read::{Reader, timestamp};
use super::write::Writer;
use crate::error::{Result, fail};
use crate::outcome::ChangeKind;
use crate::store::{ChangeId, Entry, Hash, Header, State};

/// How many of a change's paths the history shows.
const MAX_SHOWN: usize = 50;

/// A change in the journal.
#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Recorded {
    pub change_id: String,
    /// When it was made, in RFC 3339.
    pub time: String,
    pub agent: String,
    /// The tool or the SDK method that made it.
    pub source: String,
    /// The change that this one reversed.
    pub undoes: Option<String>,
    /// Its first 50 paths.
    pub files: Vec<FileChange>,
    pub file_count: usize,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct FileChange {
    pub path: String,
    pub kind: ChangeKind,
}

impl Reader<'_> {
    /// Up to `limit` changes from before `before`, newest first.
    pub fn history(&self, before: Option<ChangeId>, limit: u32) -> Result<Vec<Recorded>> {
        self.workspace.journal(|journal| {
            let recorded = |Header { id, time, origin, .. }| {
                let changes = summarise(&journal.entries(id)?, None);
                Ok(Recorded {
                    change_id: id.to_string(),
                    time: timestamp(time),
                    agent: origin.agent,
                    source: origin.source,
                    undoes: origin.undoes.map(|id| id.to_string()),
                    file_count: changes.len(),
                    files: changes
                        .into_iter()
                        .take(MAX_SHOWN)
                        .map(|change| FileChange { path: change.path, kind: change.kind })
                        .collect(),
                })
            };
            journal.history(before, limit)?.into_iter().map(recorded).collect()
        })
    }
}

/// Where the disk has each content, among the files that a change created.
pub(super) fn content_on_disk<'e>(
    found: impl Iterator<Item = (&'e Entry, &'e State)>,
) -> HashMap<&'e Hash, Source> {
    let created = found.filter(|(entry, _)| entry.before.is_absent());
    created
        .filter_map(|(entry, now)| Some((now.sha256()?, Source::Disk(entry.path.clone()))))
        .collect()
}

impl Writer<'_> {
    /// Stages the exact reverse of a change, unless any of its files has changed since. Staging
    /// applies every rule on paths afresh, under the grant of whoever is undoing.
    pub fn undo(&mut self, id: ChangeId) -> Result<()> {
        let entries = self
            .workspace
            .journal(|journal| journal.find(id)?.map(|_| journal.entries(id)).transpose())?;
        let Some(entries) = entries else {
            fail!(
                NotFound,
                "This workspace has no change {id}, or it is too old to be kept. `workspace_history` lists those that can be undone."
            );
        };
        let now =
            entries.iter().map(|entry| self.unchanged(id, entry)).collect::<Result<Vec<_>>>()?;
        let on_disk = content_on_disk(entries.iter().zip(&now));
        let source = |sha256| match on_disk.get(sha256) {
            Some(Source::Disk(path)) => self.view().source(path),
            _ => Source::Kept,
        };
        let sources: Vec<_> =
            entries.iter().map(|entry| entry.before.sha256().map(source)).collect();

        // Folders are emptied from the inside, and then filled from the outside.
        for (entry, now) in entries
            .iter()
            .zip(&now)
            .rev()
            .filter(|(entry, _)| entry.before.is_absent() || entry.swaps_kind())
        {
            let path = &entry.path;
            if !now.is_folder() || self.view().is_empty(path)? {
                self.stage(path, now.clone(), State::Absent, None)?;
            } else if entry.swaps_kind() {
                fail!(
                    Conflict,
                    "The folder {path} has new things in it since change {id}, so nothing was undone. Move them out first."
                );
            }
        }
        for ((entry, now), source) in entries
            .iter()
            .zip(&now)
            .zip(sources)
            .filter(|((entry, _), _)| !entry.before.is_absent())
        {
            self.make_parents(&entry.path)?;
            self.stage(&entry.path, now.clone(), restored(entry, now), source)?;
        }
        self.undoes = Some(id);
        Ok(())
    }

    /// What is at the entry's path, which must be what the change left.
    fn unchanged(&self, id: ChangeId, Entry { path, after, .. }: &Entry) -> Result<State> {
        let now = self.state(path)?;
        if !now.has_content_of(after) {
            fail!(
                Conflict,
                "{path} has changed since change {id}, so nothing was undone. Undo the later changes first, or edit the file."
            );
        }
        Ok(now)
    }
}

/// What was there before. A mode that the change left alone stays as it is now.
fn restored(Entry { before, after, .. }: &Entry, now: &State) -> State {
    match before {
        State::File { sha256, size, mode } if after.sha256().is_some() && *mode == after.mode() => {
            State::File { sha256: sha256.clone(), size: *size, mode: now.mode() }
        }
        _ => before.clone(),
    }
}
