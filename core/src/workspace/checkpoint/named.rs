//! Checkpoints that an agent names, and goes back to within its turn.
//!
//! One is only the number of the turn's latest step. Going back reverses the steps after it, so what
//! anyone else did meanwhile stays.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use schemars::JsonSchema;
use serde::Serialize;
use turnbox_gate::{Result, clipped, fail};

use super::uncaptured::ChangeTimes;
use super::undo_turn::{Left, Steps};
use crate::text::did_you_mean;
use crate::workspace::commit::summarise;
use crate::workspace::undo::FileChange;
use crate::workspace::{Workspace, Writer};

const MAX_NAMES: usize = 100;
const MAX_NAME_CHARACTERS: usize = 80;
const MAX_LISTED: usize = 200;

#[derive(Serialize, JsonSchema)]
pub struct WentBack {
    /// What going back did to each path, for the first 200.
    files: Vec<FileChange>,
    /// How many it changed in all.
    file_count: usize,
    /// What was not put back: what commands changed outside checkpoints, and with `keep_changed` what others have changed.
    left_alone: Vec<String>,
}

pub(super) fn check_not_undone(name: &str, steps: u32, steps_undone: u32) -> Result<()> {
    if (1..=steps_undone).contains(&steps) {
        fail!(
            Conflict,
            "The operator has undone this turn to before `{name}`, so that checkpoint is gone. Go on from the files as they are."
        );
    }
    Ok(())
}

impl Workspace {
    /// A name that is taken is moved. This blocks.
    pub fn name_checkpoint(self: &Arc<Self>, name: &str) -> Result<()> {
        if !(1..=MAX_NAME_CHARACTERS).contains(&name.trim().chars().count()) {
            fail!(BadRequest, "`name` must have 1 to {MAX_NAME_CHARACTERS} characters.");
        }
        self.split_span()?;
        let (_lock, mut named) = (self.lock()?, self.checkpoints.named.lock());
        if named.len() >= MAX_NAMES && !named.contains_key(name.trim()) {
            fail!(
                TooLarge,
                "A turn can name {MAX_NAMES} checkpoints. Use one of those names again."
            );
        }
        named.insert(name.trim().to_owned(), self.checkpoints.steps.load(Ordering::Relaxed));
        Ok(())
    }

    /// How many steps the turn had made at that checkpoint.
    pub(super) fn steps_at(&self, name: &str) -> Option<u32> {
        self.checkpoints.named.lock().get(name.trim()).copied()
    }
}

impl Writer<'_> {
    /// Stages the reverse of what this turn has done since. [`Workspace::split_span`] comes first.
    pub fn go_back_to(&mut self, name: &str, keeps_changed: bool) -> Result<WentBack> {
        let workspace = self.workspace;
        let (Some(turn), Some(start)) = (&workspace.checkpoints.turn, workspace.steps_at(name))
        else {
            let advice =
                did_you_mean(name, workspace.checkpoints.named.lock().keys().map(String::as_str));
            fail!(
                NotFound,
                "This turn has named no checkpoint `{}`.{advice} A name ends with its turn; workspace_undo reverses a change of any turn.",
                clipped(name, 80)
            );
        };
        let shadow = (!workspace.is_in_memory()).then(|| workspace.shadow()).transpose()?;
        let (undone, spans) =
            shadow.as_ref().map(|it| (it.steps_undone(turn), it.spans())).unwrap_or_default();
        check_not_undone(name, start, undone)?;
        let history = workspace.journal.history(None, u32::MAX)?;
        let steps = Steps::since(turn, start.max(undone), &history, spans);
        if let Some(why) = steps.gap(workspace.checkpoints.steps.load(Ordering::Relaxed)) {
            fail!(
                Unavailable,
                "This turn cannot go back that far: {why}. workspace_undo reverses single changes."
            );
        }
        let (mut times, mut left) =
            (ChangeTimes::new(&workspace.tree, workspace.limits().search_timeout), Left::default());
        self.reverse_turn(shadow.as_ref(), &steps, &history, &mut times, &mut left)?;
        if !keeps_changed && !left.changed_since.is_empty() {
            let paths: Vec<_> = left.changed_since.into_iter().take(20).collect();
            fail!(
                Conflict,
                "{} changed after this turn last did, so nothing was put back. `keep_changed: true` puts back the rest.",
                paths.join(", ")
            );
        }
        let changes = summarise(&self.draft.entries(), None);
        let left_alone = left.changed_since.into_iter().chain(left.uncaptured);
        Ok(WentBack {
            file_count: changes.len(),
            files: changes
                .into_iter()
                .take(MAX_LISTED)
                .map(|it| FileChange { path: it.path, kind: it.kind })
                .collect(),
            left_alone: left_alone.filter(|path| !workspace.hides(path)).take(MAX_LISTED).collect(),
        })
    }
}
