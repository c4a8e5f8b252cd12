//! The history of a workspace, and reversing one change of it, or those of one run.

use std::collections::HashMap;
use std::io::Read;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Serialize;
use turnbox_gate::{Error, Result, clipped, fail};

use super::Workspace;
use super::commit::summarise;
use super::draft::Source;
use super::read::{Reader, timestamp};
use super::write::Writer;
use crate::store::{ChangeId, ChangeKind, Entry, Hash, Header, State, hash};

/// How many of a change's paths the history shows.
const MAX_SHOWN: usize = 50;

/// A change in the journal.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Recorded {
    pub change_id: String,
    /// When it was made, in RFC 3339.
    pub time: String,
    pub agent: String,
    /// The tool or the SDK method that made it.
    pub source: String,
    /// The change that this one reversed.
    pub undoes: Option<String>,
    /// The run of a script that made it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run_id: Option<String>,
    /// Its first 50 paths.
    pub files: Vec<FileChange>,
    pub file_count: usize,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct FileChange {
    pub path: String,
    pub kind: ChangeKind,
}

/// What an undo reverses.
#[derive(Clone, Debug, derive_more::Display)]
pub enum Undoable {
    Change(ChangeId),
    /// All the changes of a script's run, by its id.
    Run(String),
}

impl FromStr for Undoable {
    type Err = Error;

    fn from_str(id: &str) -> Result<Self> {
        if id.starts_with('r') {
            Ok(Self::Run(id.to_owned()))
        } else {
            id.parse().map(Self::Change)
        }
    }
}

impl Reader<'_> {
    /// Up to `limit` changes from before `before`, newest first.
    pub fn history(&self, before: Option<ChangeId>, limit: u32) -> Result<Vec<Recorded>> {
        let journal = &self.workspace.journal;
        let recorded = |Header { id, time, origin, .. }| {
            let mut changes = summarise(&journal.entries(id)?, None);
            changes.retain(|change| !self.view.hides(&change.path));
            Ok(Recorded {
                change_id: id.to_string(),
                time: timestamp(time),
                agent: origin.agent,
                source: origin.source,
                undoes: origin.undoes.map(|id| id.to_string()),
                run_id: origin.run.map(|step| step.run_id),
                file_count: changes.len(),
                files: changes
                    .into_iter()
                    .take(MAX_SHOWN)
                    .map(|change| FileChange { path: change.path, kind: change.kind })
                    .collect(),
            })
        };
        journal.history(before, limit)?.into_iter().map(recorded).collect()
    }
}

impl Workspace {
    /// All of them, newest first.
    pub(super) fn changes_of(&self, what: &Undoable) -> Result<Vec<Header>> {
        let journal = &self.journal;
        let (headers, kind) = match what {
            Undoable::Change(id) => {
                (journal.history(Some(ChangeId(id.0.saturating_add(1))), 1)?, "change")
            }
            Undoable::Run(run_id) => (journal.changes_of_run(run_id)?, "run"),
        };
        // The journal forgets the oldest first, and part of a run is never undone.
        let is_whole = headers.last().is_some_and(|first| match what {
            Undoable::Change(id) => first.id == *id,
            Undoable::Run(_) => first.origin.run.as_ref().is_some_and(|step| step.number == 1),
        });
        if !is_whole {
            fail!(
                NotFound,
                "This workspace has no {kind} {}, or it is too old to be kept. `workspace_history` lists those that can be undone.",
                clipped(&what.to_string(), 80)
            );
        }
        Ok(headers)
    }

    /// A file's content, if the journal still has it.
    pub(super) fn kept(&self, sha256: &Hash) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        self.journal.content(sha256).read_to_end(&mut bytes).ok()?;
        (hash(&bytes) == *sha256).then_some(bytes)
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
    /// Stages the exact reverse as one change, unless any of its files has changed since, and it
    /// `merges` none or cannot merge that one. Staging
    /// applies every rule on paths afresh, under the grant of whoever is undoing.
    pub fn undo(&mut self, what: &Undoable, merges: bool) -> Result<()> {
        let journal = &self.workspace.journal;
        let mut headers = self.workspace.changes_of(what)?;
        for &Header { id, .. } in &headers {
            let mut found = Vec::new();
            for entry in journal.entries(id)? {
                match self.state(&entry.path)? {
                    now if now.has_content_of(&entry.after) => found.push((entry, now)),
                    now if merges => self.merge_out(id, &entry, now)?,
                    _ => fail!(
                        Conflict,
                        "{} has changed since change {id}, so nothing was undone. Undo the later changes first, or have workspace_undo `merge` them.",
                        entry.path
                    ),
                }
            }
            self.reverse(&found, &HashMap::new())?;
        }
        self.undoes = headers.pop().filter(|_| headers.is_empty()).map(|only| only.id);
        Ok(())
    }

    /// Stages the reverse of each entry, given what is at its path now. What a file held is in
    /// `contents`, at the path that it was moved to, or in the journal.
    pub(super) fn reverse(
        &mut self,
        found: &[(Entry, State)],
        contents: &HashMap<Hash, Source>,
    ) -> Result<()> {
        self.is_restoring = true;
        let on_disk = content_on_disk(found.iter().map(|(entry, now)| (entry, now)));
        let source = |sha256| match (contents.get(sha256), on_disk.get(sha256)) {
            (Some(given), _) => given.clone(),
            (_, Some(Source::Disk(path))) => self.view().source(path),
            _ => Source::Kept,
        };
        let sources: Vec<_> =
            found.iter().map(|(entry, _)| entry.before.sha256().map(source)).collect();

        // Folders are emptied from the inside, and then filled from the outside.
        for (entry, now) in
            found.iter().rev().filter(|(entry, _)| entry.before.is_absent() || entry.swaps_kind())
        {
            let path = &entry.path;
            if !now.is_folder() || self.view().is_empty(path)? {
                self.stage(path, now.clone(), State::Absent, None)?;
            } else if entry.swaps_kind() {
                fail!(
                    Conflict,
                    "The folder {path} has new things in it, so nothing was undone. Move them out first."
                );
            }
        }
        for ((entry, now), source) in
            found.iter().zip(sources).filter(|((entry, _), _)| !entry.before.is_absent())
        {
            self.make_parents(&entry.path)?;
            let current = if entry.swaps_kind() { State::Absent } else { now.clone() };
            self.stage(&entry.path, current, restored(entry, now), source)?;
        }
        Ok(())
    }
}

/// What was there before. A mode that the change left alone, or that someone has set since, stays as it is now.
fn restored(Entry { before, after, .. }: &Entry, now: &State) -> State {
    let was_set_since = after.mode().is_some() && after.mode() != now.mode();
    match before {
        State::File { sha256, size, mode }
            if after.sha256().is_some() && (*mode == after.mode() || was_set_since) =>
        {
            State::File { sha256: sha256.clone(), size: *size, mode: now.mode() }
        }
        _ => before.clone(),
    }
}
