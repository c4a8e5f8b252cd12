//! Restores a checkpoint, as one change in the journal.

use std::collections::BTreeSet;

use turnbox_gate::need::Rollback;
use turnbox_gate::{Permit, Result, clipped, fail, hint};

use crate::os;
use crate::store::{ChangeId, ChangeKind, Checkpoint, Object, Shadow, State, Tree, Trigger};
use crate::workspace::draft::Source;
use crate::workspace::files::origin;
use crate::workspace::resolve::LastLink;
use crate::workspace::tree::Kind;
use crate::workspace::write::Writer;
use crate::workspace::{Undoable, Workspace, path};

/// What to go back to.
#[derive(Clone, Debug)]
pub enum Goal {
    /// A checkpoint, for the whole workspace or one path in it.
    Checkpoint { id: String, path: Option<String> },
    /// Without what the latest turn that changed something did.
    BeforeLastTurn {
        /// Whether a file that has changed since is left as it is, and is no conflict.
        keeps_changed: bool,
    },
    /// Without one change in the journal, or one run's.
    BeforeChange(Undoable),
}

/// What a rollback does, or would do.
#[derive(Debug, Default)]
pub struct Preview {
    /// The checkpoint that it goes back to, or that of the turn which it undoes.
    pub checkpoint: Option<String>,
    /// When that was, in RFC 3339.
    pub time: String,
    /// The checkpoint of the workspace as it was just before.
    pub saved_as: Option<String>,
    pub changes: Vec<(String, ChangeKind)>,
    /// The paths that it cannot restore, each with the change in the journal that could.
    pub left_alone: Vec<(String, Option<ChangeId>)>,
    pub change_id: Option<ChangeId>,
}

/// The difference between now and a snapshot.
#[derive(Default)]
struct Steps {
    remove: Vec<String>,
    write: Vec<(String, Object, ChangeKind)>,
    make_folders: Vec<String>,
    /// Folders that the snapshot did not have. Each goes only if nothing is left in it.
    remove_folders: Vec<String>,
}

pub(super) fn is_uncaptured(tree: &Tree, path: &str) -> bool {
    path::ancestors(path).chain([path]).any(|outer| tree.extras.uncaptured.contains(outer))
}

pub(super) fn folders(tree: &Tree) -> BTreeSet<&str> {
    let leaves =
        tree.objects.keys().chain(&tree.extras.uncaptured).chain(&tree.extras.empty_folders);
    let empty = tree.extras.empty_folders.iter().map(String::as_str);
    // They are in order, so most are in the folder of the one before.
    let mut last = None;
    let firsts =
        leaves.filter(move |leaf| last.replace(path::split(leaf).0) != Some(path::split(leaf).0));
    firsts.flat_map(|leaf| path::ancestors(leaf)).chain(empty).collect()
}

impl Steps {
    /// Only what `now` has captured is ever removed, and nothing that `then` left out is touched.
    fn between(now: &Tree, then: &Tree, within: &str) -> Self {
        let is_wanted =
            |path: &str| path::under(path, within).is_some() && !is_uncaptured(then, path);
        let is_new = |path: &&String| is_wanted(path) && !then.objects.contains_key(*path);
        let wanted = then.objects.iter().filter(|(path, _)| is_wanted(path));
        let different = wanted.filter(|(path, object)| now.objects.get(*path) != Some(object));
        let kind = |path| {
            if now.objects.contains_key(path) || now.extras.uncaptured.contains(path) {
                ChangeKind::Modified
            } else {
                ChangeKind::Created
            }
        };
        let (folders_now, folders_then) = (folders(now), folders(then));
        let owned = |path: &&str| (*path).to_owned();
        let is_missing = |folder: &&String| {
            is_wanted(folder)
                && !folders_now.contains(folder.as_str())
                && !is_uncaptured(now, folder)
        };
        Self {
            remove: now.objects.keys().filter(is_new).cloned().collect(),
            write: different
                .map(|(path, object)| (path.clone(), object.clone(), kind(path)))
                .collect(),
            make_folders: then.extras.empty_folders.iter().filter(is_missing).cloned().collect(),
            remove_folders: folders_now
                .difference(&folders_then)
                .filter(|folder| is_wanted(folder))
                .map(owned)
                .collect(),
        }
    }

    fn changes(&self, now: &Tree) -> Vec<(String, ChangeKind)> {
        let emptied =
            self.remove_folders.iter().filter(|folder| now.extras.empty_folders.contains(*folder));
        let removed =
            self.remove.iter().chain(emptied).map(|path| (path.clone(), ChangeKind::Deleted));
        let made = self.make_folders.iter().map(|path| (path.clone(), ChangeKind::Created));
        let written = self.write.iter().map(|(path, _, kind)| (path.clone(), *kind));
        let mut changes: Vec<_> = removed.chain(made).chain(written).collect();
        changes.sort_by(|a, b| a.0.cmp(&b.0));
        changes
    }
}

impl Workspace {
    /// Without `is_confirmed`, only says what it would do.
    pub fn go_back(
        &self,
        permit: &Permit<Rollback>,
        goal: &Goal,
        is_confirmed: bool,
    ) -> Result<Preview> {
        match goal {
            Goal::Checkpoint { id, path } => {
                self.roll_back_to(permit, id, path.as_deref(), is_confirmed)
            }
            Goal::BeforeLastTurn { keeps_changed } => {
                self.undo_turn(permit, *keeps_changed, is_confirmed)
            }
            Goal::BeforeChange(id) => self.undo_change(permit, id),
        }
    }

    /// As `workspace_undo`, and protected files are restored too.
    fn undo_change(&self, permit: &Permit<Rollback>, id: &Undoable) -> Result<Preview> {
        let lock = self.lock()?;
        let mut writer = Writer::restoring(self, permit);
        writer.undo(id, false)?;
        // It is the operator's, and no step of a turn.
        let origin = writer.origin();
        Ok(Preview { change_id: writer.commit(&lock, &origin)?, ..Preview::default() })
    }

    /// Snapshots the workspace, and then restores it. No script or command may be at work.
    fn roll_back_to(
        &self,
        permit: &Permit<Rollback>,
        id: &str,
        path: Option<&str>,
        is_confirmed: bool,
    ) -> Result<Preview> {
        let lock = self.lock()?;
        let _alone = self.store().alone(&self.real_path, &lock)?;
        let mut shadow = self.shadow()?;
        shadow.repair()?;
        let Some(to) = shadow.checkpoints().iter().find(|it| it.id() == id).cloned() else {
            fail!(
                NotFound,
                "This workspace has no checkpoint `{}`. {} lists them.",
                clipped(id, 80),
                hint!("`turnbox checkpoints`", "`Host::checkpoints`")
            );
        };
        let Some(snapshot) = to.snapshot else {
            fail!(
                Unavailable,
                "Checkpoint {id} has no snapshot. {} {} lists single changes that can be undone.",
                to.skipped.unwrap_or_default(),
                hint!("`turnbox history`", "workspace_history")
            );
        };
        let origin = origin(permit);
        let mut writer = Writer::restoring(self, permit);
        let within = writer.resolve(path.unwrap_or_default(), LastLink::Keep)?.real;

        let now = self.record(&mut shadow, Trigger::Rollback, &origin)?;
        let (now, then) = (shadow.tree(now.number)?, shadow.tree(snapshot)?);
        let is_known = |tree: &Tree| {
            tree.objects.contains_key(&within) || folders(tree).contains(within.as_str())
        };
        if !within.is_empty() && !is_known(&now) && !is_known(&then) {
            fail!(
                NotFound,
                "Neither {id} nor the workspace now has {within} among its captured files. Check the path."
            );
        }
        let left_alone = self.changed_since(&to, |path| {
            path::under(path, &within).is_some()
                && !then.objects.contains_key(path)
                && (is_uncaptured(&then, path) || is_uncaptured(&now, path))
        })?;
        let steps = Steps::between(&now, &then, &within);
        let mut preview = Preview {
            checkpoint: Some(to.id()),
            time: to.time,
            saved_as: shadow.checkpoints().last().map(Checkpoint::id),
            changes: steps.changes(&now),
            left_alone,
            change_id: None,
        };
        if is_confirmed {
            writer.restore(&shadow, &then, steps)?;
            preview.change_id = writer.commit(&lock, &origin)?;
        }
        Ok(preview)
    }

    /// The first few paths that `is_wanted` picks among the journal's changes since a checkpoint.
    fn changed_since(
        &self,
        checkpoint: &Checkpoint,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<(String, Option<ChangeId>)>> {
        const MOST: usize = 20;
        let since = humantime::parse_rfc3339(&checkpoint.time).unwrap_or(std::time::UNIX_EPOCH);
        let journal = &self.journal;
        let mut found = Vec::new();
        for header in
            journal.history(None, 1000)?.into_iter().take_while(|header| header.time >= since)
        {
            let entries = journal.entries(header.id)?.into_iter();
            let files = entries.filter(|entry| !entry.after.is_folder() && is_wanted(&entry.path));
            found.extend(files.map(|entry| (entry.path, Some(header.id))).take(MOST - found.len()));
        }
        Ok(found)
    }
}

impl Writer<'_> {
    /// Staging applies every rule on paths afresh, and follows no link.
    fn restore(&mut self, shadow: &Shadow<'_>, then: &Tree, steps: Steps) -> Result<()> {
        for path in &steps.remove {
            self.stage(path, self.state(path)?, State::Absent, None)?;
        }
        for folder in steps.remove_folders.iter().rev() {
            self.remove_if_empty(folder)?;
        }
        let paths = steps.write.iter().map(|(path, ..)| path).chain(&steps.make_folders);
        let parents = paths.flat_map(|path| path::ancestors(path));
        let needed: BTreeSet<_> =
            parents.chain(steps.make_folders.iter().map(String::as_str)).collect();
        for (folder, mode) in
            needed.into_iter().filter_map(|folder| Some((folder, *then.extras.modes.get(folder)?)))
        {
            self.make_parents(folder)?;
            if self.view().kind(folder)?.is_none() {
                self.stage(folder, State::Absent, State::Folder { mode: Some(mode) }, None)?;
            }
        }
        let objects: Vec<_> = steps.write.iter().map(|(_, object, _)| object).collect();
        let contents = shadow.contents(&objects, self.workspace.limits().journal_bytes)?;
        for ((path, Object { mode, .. }, _), content) in steps.write.iter().zip(contents) {
            self.make_parents(path)?;
            let current = self.state(path)?;
            if current.is_folder() {
                fail!(
                    Conflict,
                    "{path} is now a folder with things in it that no checkpoint has. Move it, and roll back again."
                );
            }
            let (after, source) = match mode {
                Some(_) => (State::of_file(&content, *mode), Some(Source::Memory(content.into()))),
                None => (State::Link { target: os::bytes_to_text(&content) }, None),
            };
            self.stage(path, current, after, source)?;
        }
        for folder in &steps.make_folders {
            self.make_parents(folder)?;
            if self.view().kind(folder)?.is_none_or(|kind| kind != Kind::Folder) {
                self.stage(folder, self.state(folder)?, State::Folder { mode: None }, None)?;
            }
        }
        Ok(())
    }
}
