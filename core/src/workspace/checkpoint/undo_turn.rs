//! Reverses what one turn did, by its tools and its commands, and nothing that anyone else did.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::SystemTime;

use turnbox_gate::need::Rollback;
use turnbox_gate::{Permit, Result, fail, hint};

use super::effects::{Effects, effects};
use super::rollback::{Preview, is_uncaptured};
use super::uncaptured::ChangeTimes;
use crate::store::{ChangeId, Entry, Header, Shadow, Span, State, Trigger};
use crate::workspace::commit::summarise;
use crate::workspace::draft::Source;
use crate::workspace::files::origin;
use crate::workspace::read::timestamp;
use crate::workspace::write::Writer;
use crate::workspace::{Workspace, path};

/// One turn's steps.
#[derive(Default)]
pub(super) struct Steps<'a> {
    /// How many came before these.
    start: u32,
    changes: BTreeMap<u32, ChangeId>,
    spans: Vec<&'a Span>,
    latest: Option<SystemTime>,
}

/// What is left as it is.
#[derive(Default)]
pub(super) struct Left {
    pub changed_since: BTreeSet<String>,
    pub uncaptured: BTreeSet<String>,
    /// Whether someone had already put a file back.
    was_undone: bool,
}

/// The turns that have not been undone, latest first.
fn turns<'a>(history: &'a [Header], spans: &'a [Span]) -> Vec<(&'a str, Steps<'a>)> {
    let (mut turns, mut taken_back) = (HashMap::<&str, Steps<'_>>::new(), BTreeSet::new());
    for Header { id, time, origin, .. } in history {
        if origin.step.is_none() && !taken_back.contains(id) {
            taken_back.extend(origin.undoes);
        }
        if let Some(step) = &origin.step {
            let steps = turns.entry(&step.turn).or_default();
            steps.changes.insert(step.number, *id);
            steps.latest = steps.latest.max(Some(*time));
        }
    }
    for span in spans {
        let steps = turns.entry(&span.turn).or_default();
        steps.spans.push(span);
        steps.latest = steps.latest.max(span.ended.or(Some(span.began)));
    }
    let mut turns = Vec::from_iter(turns);
    // The operator may have undone all of one, change by change.
    turns.retain(|(_, steps)| {
        !steps.spans.is_empty() || steps.changes.values().any(|id| !taken_back.contains(id))
    });
    turns.sort_by_key(|(_, steps)| {
        std::cmp::Reverse((steps.latest, steps.changes.values().last().copied()))
    });
    turns
}

impl Workspace {
    /// Reverses the latest turn that changed something; or without `is_confirmed`, says what that
    /// would do. No script or command may be at work.
    pub(super) fn undo_turn(
        &self,
        permit: &Permit<Rollback>,
        keeps_changed: bool,
        is_confirmed: bool,
    ) -> Result<Preview> {
        let lock = self.lock()?;
        let _alone = self.store().alone(&self.real_path, &lock)?;
        let mut shadow = self.shadow()?;
        shadow.repair()?;
        let history = self.journal.history(None, u32::MAX)?;
        let spans = shadow.spans().to_vec();
        let mut times = ChangeTimes::new(&self.tree, self.limits().search_timeout);
        for (turn, steps) in turns(&history, &spans) {
            let steps = Steps { start: shadow.steps_undone(turn), ..steps };
            let checkpoint =
                shadow.checkpoints().iter().find(|it| it.turn.as_deref() == Some(turn));
            let way_back = match checkpoint.filter(|it| it.snapshot.is_some()).map(|it| it.id()) {
                Some(id) => {
                    hint!("`turnbox rollback {id} [PATH]`", "Rolling back to {id}")
                        + " restores files as they were before the turn"
                }
                None => {
                    hint!("`turnbox history`", "workspace_history")
                        + " lists single changes that can be undone"
                }
            };
            if let Some(why) = steps.gap(steps.last()) {
                fail!(Unavailable, "The latest turn cannot be undone: {why}. {way_back}.");
            }
            let (mut writer, mut left) = (Writer::restoring(self, permit), Left::default());
            writer.reverse_turn(Some(&shadow), &steps, &history, &mut times, &mut left)?;
            if !keeps_changed && !left.changed_since.is_empty() {
                let paths: Vec<_> = left.changed_since.into_iter().take(20).collect();
                fail!(
                    Conflict,
                    "{} changed after the turn did, so nothing was undone.{}",
                    paths.join(", "),
                    hint!(
                        " `turnbox undo --keep-changed` undoes the rest, and {way_back}.",
                        " Roll back to a checkpoint, or undo single changes."
                    )
                );
            }
            let left_alone: Vec<_> =
                left.changed_since.into_iter().chain(left.uncaptured).collect();
            if writer.draft.len() == 0 && left_alone.is_empty() && !left.was_undone {
                continue;
            }
            let changes = summarise(&writer.draft.entries(), None).into_iter();
            let mut preview = Preview {
                checkpoint: checkpoint.map(|it| it.id()),
                time: timestamp(steps.latest.unwrap_or(SystemTime::UNIX_EPOCH)),
                saved_as: None,
                changes: changes.map(|change| (change.path, change.kind)).collect(),
                left_alone: left_alone.into_iter().map(|path| (path, None)).collect(),
                change_id: None,
            };
            if is_confirmed {
                // The journal can take the undo back, so it goes ahead without a checkpoint too.
                let saved = self.record(&mut shadow, Trigger::Rollback, &origin(permit));
                preview.saved_as = saved.ok().and(shadow.checkpoints().last()).map(|it| it.id());
                preview.change_id = writer.commit(&lock, &origin(permit))?;
                self.journal.mark_undone(turn)?;
                shadow.mark_undone(turn, steps.last())?;
            }
            return Ok(preview);
        }
        fail!(
            NotFound,
            "There is no turn left to undo.{}",
            hint!(
                " `turnbox checkpoints` and `turnbox history` list what can be restored.",
                " Checkpoints and the history show what can be restored."
            )
        )
    }

    /// The paths that other turns' tools changed during a span.
    fn changed_by_others(&self, span: &Span, history: &[Header]) -> Result<BTreeSet<String>> {
        let is_others = |header: &&Header| {
            header.origin.step.as_ref().is_none_or(|step| step.turn != span.turn)
                && header.time + std::time::Duration::from_millis(1) > span.began
                && Some(header.time) < span.ended
        };
        let mut paths = BTreeSet::new();
        for header in history.iter().filter(is_others) {
            let entries = self.journal.entries(header.id)?;
            paths.extend(entries.into_iter().map(|entry| entry.path));
        }
        Ok(paths)
    }
}

impl<'a> Steps<'a> {
    /// Those of a turn that is going on, after its first `start`.
    pub fn since(turn: &str, start: u32, history: &[Header], spans: &'a [Span]) -> Self {
        let change = |Header { id, origin, .. }: &Header| {
            origin
                .step
                .as_ref()
                .filter(|it| it.turn == turn && it.number > start)
                .map(|it| (it.number, *id))
        };
        let spans = spans.iter().filter(|span| span.turn == turn && span.step > Some(start));
        Self {
            start,
            changes: history.iter().filter_map(change).collect(),
            spans: spans.collect(),
            latest: None,
        }
    }

    fn last(&self) -> u32 {
        let of_spans = self.spans.iter().filter_map(|span| span.step);
        of_spans.chain(self.changes.keys().copied()).max().unwrap_or(self.start)
    }

    /// Why they are not all that the turn did up to its step `last`, if so.
    pub fn gap(&self, last: u32) -> Option<&'static str> {
        if self.spans.iter().any(|span| span.ended.is_none()) {
            Some(
                "it was killed during a command, so that command's changes cannot be told from later ones",
            )
        } else if self.spans.iter().any(|span| span.before.and(span.after).is_none()) {
            Some("a snapshot around one of its commands was skipped, or has been damaged")
        } else {
            (last as usize != self.start as usize + self.spans.len() + self.changes.len())
                .then_some("some of its changes are too old to be kept")
        }
    }
}

impl Writer<'_> {
    /// Stages the reverse of each step, latest first.
    pub(super) fn reverse_turn(
        &mut self,
        shadow: Option<&Shadow<'_>>,
        steps: &Steps<'_>,
        history: &[Header],
        times: &mut ChangeTimes<'_>,
        left: &mut Left,
    ) -> Result<()> {
        let mut changes = steps.changes.clone();
        for (span, shadow) in steps.spans.iter().rev().zip(shadow.into_iter().cycle()) {
            self.reverse_changes(changes.split_off(&span.step.unwrap_or(0)), |_| true, left)?;
            let [before, after] =
                shadow.trees([span.before, span.after].map(|end| end.unwrap_or(0)))?;
            let others = self.workspace.changed_by_others(span, history)?;
            let limit = self.workspace.limits().journal_bytes;
            let Effects { mut entries, contents, uncaptured } =
                effects(shadow, &before, &after, limit)?;
            entries.retain(|entry| !others.contains(&entry.path));
            self.reverse_what_can_be(entries, &contents, left)?;
            left.uncaptured.extend(uncaptured.into_iter().filter(|path| !others.contains(path)));
            let is_own =
                |folder: &&String| !others.iter().any(|other| path::under(other, folder).is_some());
            let folders = before.extras.uncaptured.iter().filter(is_own);
            left.uncaptured
                .extend(folders.filter(|folder| times.was_changed(folder, span)).cloned());
            // The snapshots have covered the turn's own writes meanwhile, where they could.
            let is_uncovered =
                |path: &str| is_uncaptured(&before, path) || is_uncaptured(&after, path);
            self.reverse_changes(changes.split_off(&(span.steps_before + 1)), is_uncovered, left)?;
        }
        self.reverse_changes(changes, |_| true, left)?;
        left.uncaptured.retain(|path| self.draft.get(path).is_none());
        Ok(())
    }

    fn reverse_changes(
        &mut self,
        changes: BTreeMap<u32, ChangeId>,
        is_wanted: impl Fn(&str) -> bool,
        left: &mut Left,
    ) -> Result<()> {
        for id in changes.into_values().rev() {
            let mut entries = self.workspace.journal.entries(id)?;
            entries.retain(|entry| is_wanted(&entry.path));
            self.reverse_what_can_be(entries, &HashMap::new(), left)?;
        }
        Ok(())
    }

    fn reverse_what_can_be(
        &mut self,
        entries: Vec<Entry>,
        contents: &HashMap<String, Source>,
        left: &mut Left,
    ) -> Result<()> {
        let (mut found, mut moved_away) = (Vec::new(), BTreeSet::new());
        for entry in entries {
            let now = self.state(&entry.path)?;
            if now.has_content_of(&entry.after) && !left.changed_since.contains(&entry.path) {
                found.push((entry, now));
                continue;
            }
            if now.has_content_of(&entry.before) {
                left.was_undone = true;
            } else {
                left.changed_since.insert(entry.path);
            }
            moved_away.extend(entry.after.sha256().filter(|_| entry.before.is_absent()).cloned());
        }
        // A move stays whole: the journal does not keep what was only moved.
        let is_stuck = |(entry, _): &mut (Entry, State)| {
            entry.after.is_absent()
                && entry
                    .before
                    .sha256()
                    .is_some_and(|it| moved_away.contains(it) && !contents.contains_key(it))
        };
        left.changed_since.extend(found.extract_if(.., is_stuck).map(|(entry, _)| entry.path));
        self.reverse(&found, contents)
    }
}
