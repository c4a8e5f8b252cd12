//! What a run knows of its files, as plain data that outlasts a pause.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde::{Deserialize, Serialize};
use turnbox_gate::need::ReadFiles;
use turnbox_gate::{Permit, Result, fail};

use super::copies::Copies;
use super::tree::Stat;
use super::view::View;
use super::{Edits, Files};
use crate::store::{Change, Hash, RunStep};

#[derive(Serialize, Deserialize)]
pub(crate) struct Remembered {
    seen: BTreeMap<String, Option<Hash>>,
    glimpsed: BTreeMap<String, Stat>,
    /// Those of both that were still as the run had read them. Its own commands may have changed the others.
    current: Vec<String>,
    copies: Copies,
    changes: Vec<Change>,
    run_step: Option<RunStep>,
    bytes_replaced: u64,
    warnings: Vec<String>,
}

impl Remembered {
    fn is_current(&self, disk: View<'_>, path: &str) -> bool {
        let has_content =
            |hash: &Option<Hash>| disk.state(path).is_ok_and(|now| now.sha256() == hash.as_ref());
        let has_stat = |stat: &Stat| disk.tree.stat(path) == Ok(Some(*stat));
        self.seen.get(path).is_none_or(has_content) && self.glimpsed.get(path).is_none_or(has_stat)
    }

    fn paths(&self) -> impl Iterator<Item = &String> {
        self.seen.keys().chain(self.glimpsed.keys())
    }
}

impl Files {
    pub(crate) fn copies(&self) -> Copies {
        self.shared.reads.copies.lock().clone()
    }

    pub(crate) fn set_copies(&self, copies: Copies) {
        *self.shared.reads.copies.lock() = copies;
    }

    /// A handle for staged files, on which `edits` have been planned.
    pub(crate) fn holding(self, edits: Option<Edits>) -> Self {
        if let Some((plan, edits)) = self.plan.as_ref().zip(edits) {
            Arc::make_mut(&mut plan.lock()).add(edits);
        }
        self
    }

    /// With `looks`, each file that has been read is read again. Without, all are taken to be as they were read.
    pub(crate) async fn remember(&self, looks: bool) -> Result<Remembered> {
        let shared = &self.shared;
        let mut remembered = Remembered {
            seen: shared.reads.seen.lock().clone(),
            glimpsed: shared.reads.glimpsed.lock().clone(),
            current: Vec::new(),
            copies: self.copies(),
            changes: shared.changes.lock().clone(),
            run_step: self.run_step(),
            bytes_replaced: shared.bytes_replaced.load(Ordering::Relaxed),
            warnings: shared.warnings.lock().clone(),
        };
        if !looks {
            remembered.current = remembered.paths().cloned().collect();
            return Ok(remembered);
        }
        self.unblock(move |files| {
            let disk = View::of(&files.workspace().tree);
            remembered.current = remembered
                .paths()
                .filter(|path| remembered.is_current(disk, path))
                .cloned()
                .collect();
            Ok(remembered)
        })
        .await
    }

    pub(crate) async fn recall(
        &self,
        permit: Permit<ReadFiles>,
        remembered: Remembered,
    ) -> Result<()> {
        self.unblock(move |files| {
            let (disk, shared) = (View::of(&files.workspace().tree), &files.shared);
            remembered.paths().try_for_each(|path| permit.screen().check_visible(path))?;
            if let Some(path) = remembered.current.iter().find(|path| !remembered.is_current(disk, path)) {
                fail!(Conflict, "{path} has changed since the run read it. Put that back, or run the script afresh");
            }
            let Remembered { seen, glimpsed, copies, changes, run_step, bytes_replaced, warnings, .. } = remembered;
            (*shared.reads.seen.lock(), *shared.reads.glimpsed.lock()) = (seen, glimpsed);
            (*shared.changes.lock(), *shared.warnings.lock()) = (changes, warnings);
            files.set_copies(copies);
            shared.bytes_replaced.store(bytes_replaced, Ordering::Relaxed);
            shared.run.iter().zip(run_step).for_each(|(latest, step)| *latest.lock() = Some(step));
            Ok(())
        })
        .await
    }
}
