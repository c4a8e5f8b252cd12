//! Settles a change that was interrupted, leaving it whole or absent.

use schemars::JsonSchema;
use serde::Serialize;
use turnbox_gate::need::Rollback;
use turnbox_gate::{ErrorCode, Permit, Result, fail, hint};

use super::draft::{Draft, Source, Staged};
use super::read::Reader;
use super::view::View;
use super::write::Writer;
use super::{Workspace, path};
use crate::store::{ChangeId, Entry, Header, Origin, State, WriteLock};

/// Whether an interrupted change is holding writes up.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Status {
    /// Whether writes can go ahead.
    pub state: Condition,
    /// What happened, and what to do if anything.
    pub detail: String,
}

#[derive(Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    Clean,
    Recovered,
    Blocked,
}

/// The operator's way out of a change that cannot be settled automatically.
#[derive(Clone, Copy, Debug)]
pub enum Resolution {
    /// Accept the files as they are.
    Keep,
    /// Put back what was there before it, as a change that can itself be undone.
    Restore,
}

/// How far a change got with one path, going by what is there now.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    NotMade,
    Made,
    /// Between removing one kind of thing and putting the other in its place.
    Midway,
    /// Someone else has changed it since.
    Foreign,
}

fn progress(entry: &Entry, now: &State) -> Progress {
    let only_mode_changes = entry.before.has_content_of(&entry.after);
    let holds = |state: &State| {
        now.has_content_of(state) && (!only_mode_changes || now.mode() == state.mode())
    };
    match (holds(&entry.before), holds(&entry.after)) {
        (true, _) => Progress::NotMade,
        (_, true) => Progress::Made,
        _ if entry.swaps_kind() && now.is_absent() => Progress::Midway,
        _ => Progress::Foreign,
    }
}

impl Workspace {
    /// For readers, which go on whatever the result.
    pub(super) fn settle_if_interrupted(&self) {
        if self.may_be_unsettled() {
            let _ = self.lock();
        }
    }

    /// Whoever holds the lock knows that a pending change's process has gone.
    pub(super) fn settle(&self, lock: &WriteLock) -> Result<()> {
        let mut was_interrupted = false;
        while let Some(header) = self.journal.pending()? {
            let detail = self.recover(&header)?;
            self.journal.note_recovery(&detail)?;
            was_interrupted = true;
        }
        if was_interrupted || self.may_be_unsettled() {
            lock.mark_settled(true)?;
        }
        Ok(())
    }

    fn recover(&self, Header { id, token, origin, .. }: &Header) -> Result<String> {
        let entries = self.journal.entries(*id)?;
        self.remove_temporaries(&entries, token)?;
        let disk = View::of(&self.tree);
        let found = entries.iter().map(|entry| Ok(progress(entry, &disk.state(&entry.path)?)));
        let found = found.collect::<Result<Vec<_>>>()?;
        let change = format!("Change {id} ({}) was interrupted", origin.source);

        // One file is replaced in one step, so it was whole or absent before anyone else wrote it.
        let is_one_file = entries.iter().filter(|entry| !entry.after.is_folder()).count() == 1;
        let is_done =
            |&step: &Progress| step == Progress::Made || (step == Progress::Foreign && is_one_file);
        if found.iter().all(is_done) {
            self.sync_folders(entries.iter())?;
            self.journal.complete(*id)?;
            return Ok(format!("{change} with nothing left to do, and has been kept."));
        }
        let foreign = entries.iter().zip(found).filter(|(_, step)| *step == Progress::Foreign);
        let named = |(entry, _): (&Entry, _)| match self.hides(&entry.path) {
            true => "a denied file".to_owned(),
            false => entry.path.clone(),
        };
        let foreign: Vec<_> = foreign.map(named).take(10).collect();
        let obstacle = if foreign.is_empty() {
            match self.roll_back(*id, &entries, token) {
                Ok(()) => return Ok(format!("{change}, and has been rolled back.")),
                Err(error) => format!("rolling it back failed ({})", error.message),
            }
        } else {
            format!("something else has since changed {}", foreign.join(", "))
        };
        fail!(
            RecoveryRequired,
            "{change}, and {obstacle}. Reads go on, but nothing is written until the operator {}.",
            hint!(
                "runs `turnbox recover --keep` to accept the files as they are, or `turnbox recover --restore` to put back what was there before",
                "has recovered the workspace"
            )
        )
    }

    /// Reverses as much of a pending change as was made, and forgets it.
    pub(super) fn roll_back(&self, id: ChangeId, entries: &[Entry], token: &str) -> Result<()> {
        self.remove_temporaries(entries, token)?;
        self.tree.forget_listings();
        let is_ours = |entry: &Entry, now: &State| {
            matches!(progress(entry, now), Progress::Made | Progress::Midway)
        };
        self.apply(&self.reversal(entries, is_ours)?, token)?;
        self.journal.discard(id)
    }

    /// A draft that puts back what was there before each of the entries that `wanted` picks.
    fn reversal(
        &self,
        entries: &[Entry],
        wanted: impl Fn(&Entry, &State) -> bool,
    ) -> Result<Draft> {
        let disk = View::of(&self.tree);
        let now =
            entries.iter().map(|entry| disk.state(&entry.path)).collect::<Result<Vec<_>>>()?;
        let on_disk = super::undo::content_on_disk(entries.iter().zip(&now));
        let mut draft = Draft::default();
        for (entry, now) in entries.iter().zip(&now).rev().filter(|(entry, now)| wanted(entry, now))
        {
            let view = View { draft: &draft, ..disk };
            let holds_other_work =
                now.is_folder() && entry.before.is_absent() && !view.is_empty(&entry.path)?;
            if !holds_other_work {
                let source_of = |sha256| on_disk.get(sha256).cloned().unwrap_or(Source::Kept);
                let source = entry.before.sha256().map(source_of);
                let (before, after) = (now.clone(), entry.before.clone());
                draft.set(Entry { path: entry.path.clone(), before, after }, source);
            }
        }
        // Whoever changed the files may have removed their folders too.
        let restored: Vec<_> =
            draft.entries().into_iter().filter(|entry| !entry.after.is_absent()).collect();
        for folder in restored.iter().flat_map(|entry| path::ancestors(&entry.path)) {
            if (View { draft: &draft, ..disk }).stat(folder)?.is_none() {
                draft.set(
                    Entry {
                        path: folder.to_owned(),
                        before: State::Absent,
                        after: State::Folder { mode: None },
                    },
                    None,
                );
            }
        }
        Ok(draft)
    }

    pub fn status(&self) -> Result<Status> {
        let (state, detail) = match self.lock() {
            Err(error) if error.code == ErrorCode::RecoveryRequired => {
                (Condition::Blocked, error.message)
            }
            Err(error) => return Err(error),
            Ok(_) => match self.journal.recovery()? {
                Some(detail) => (Condition::Recovered, detail),
                None => (Condition::Clean, "No change has been interrupted.".to_owned()),
            },
        };
        Ok(Status { state, detail })
    }

    /// Settles a blocked change as the operator chooses. No tool reaches this.
    pub fn resolution(&self, permit: &Permit<Rollback>, resolution: Resolution) -> Result<Status> {
        let lock = self.store().lock(&self.real_path)?;
        if self.settle(&lock).is_err()
            && let Some(Header { id, origin, .. }) = self.journal.pending()?
        {
            let detail = match resolution {
                Resolution::Keep => {
                    self.journal.complete(id)?;
                    format!(
                        "Change {id} was interrupted, and the operator kept the files as they were."
                    )
                }
                Resolution::Restore => {
                    let draft = self.reversal(&self.journal.entries(id)?, |_, _| true)?;
                    let mut writer = Writer::restoring(self, permit);
                    for Staged { entry, source, .. } in draft.iter().cloned() {
                        writer.stage(&entry.path, entry.before, entry.after, source)?;
                    }
                    let restoring = writer.commit(
                        &lock,
                        &Origin { source: "recover".to_owned(), step: None, run: None, ..origin },
                    )?;
                    self.journal.discard(id)?;
                    let by = restoring.map(|id| format!(", by change {id}")).unwrap_or_default();
                    format!(
                        "Change {id} was interrupted, and the operator restored what was there before{by}."
                    )
                }
            };
            self.journal.note_recovery(&detail)?;
        }
        drop(lock);
        self.status()
    }
}

impl Reader<'_> {
    pub fn recovery_status(&self) -> Result<Status> {
        self.workspace.status()
    }
}
