//! Restores a checkpoint, as one change in the journal.

use std::collections::BTreeSet;

use crate::error::{Result, fail};
use crate::gate::{Permit, Rollback};
use crate::os;
use crate::outcome::ChangeKind;
use crate::store::{ChangeId, Checkpoint, Object, Occasion, Shadow, State, Tree};
use crate::text::clipped;
use crate::workspace::draft::{Draft, Source};
use crate::workspace::files::origin;
use crate::workspace::resolve::LastLink;
use crate::workspace::tree::Kind;
use crate::workspace::write::Writer;
use crate::workspace::{Workspace, path};

/// What to go back to.
#[derive(Clone, Debug)]
pub(crate) enum Goal {
    /// A checkpoint, for the whole workspace or one path in it.
    Checkpoint { id: String, path: Option<String> },
    /// Before the latest turn that changed something and has not been undone.
    BeforeLastTurn,
}

/// What a rollback does, or would do.
#[derive(Debug)]
pub(crate) struct Preview {
    pub to: Checkpoint,
    /// The checkpoint of the workspace as it was just before.
    pub saved_as: String,
    pub changes: Vec<(String, ChangeKind)>,
    /// Changes made by turnbox since then to paths that checkpoints leave out, and which so remain.
    pub left_alone: Vec<(String, ChangeId)>,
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

fn is_uncaptured(tree: &Tree, path: &str) -> bool {
    path::ancestors(path).chain([path]).any(|outer| tree.extras.uncaptured.contains(outer))
}

fn folders(tree: &Tree) -> BTreeSet<&str> {
    let leaves =
        tree.objects.keys().chain(&tree.extras.uncaptured).chain(&tree.extras.empty_folders);
    leaves
        .flat_map(|leaf| path::ancestors(leaf))
        .chain(tree.extras.empty_folders.iter().map(String::as_str))
        .collect()
}

impl Steps {
    /// Only what `now` has captured is ever removed, and nothing that `then` left out is touched.
    fn between(now: &Tree, then: &Tree, within: &str) -> Self {
        let is_wanted =
            |path: &str| path::under(path, within).is_some() && !is_uncaptured(then, path);
        let is_new = |path: &&String| is_wanted(path) && !then.objects.contains_key(*path);
        let different = then
            .objects
            .iter()
            .filter(|(path, object)| is_wanted(path) && now.objects.get(*path) != Some(object));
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
    /// Snapshots the workspace, and then restores it; or without `is_confirmed`, says what that
    /// would do. No other turn may be running.
    pub fn roll_back_to(
        &self,
        permit: &Permit<Rollback>,
        goal: &Goal,
        is_confirmed: bool,
    ) -> Result<Preview> {
        let _alone = self.presence.alone()?;
        let lock = self.lock()?;
        let mut shadow = self.store.shadow(&self.real_path)?;
        let candidates = candidates(shadow.checkpoints(), goal)?;
        let origin = origin(permit);
        let may_write = permit.to_write();
        let mut writer = Writer::new(self, &may_write, Draft::default(), None);
        // The operator asked for it, so it may be as large as the journal can take back.
        writer.max_bytes_in_memory = self.limits.journal_bytes.try_into().unwrap_or(usize::MAX);
        let within = match goal {
            Goal::Checkpoint { path: Some(path), .. } => writer.resolve(path, LastLink::Keep)?.real,
            _ => String::new(),
        };

        let now = self.record(&mut shadow, Occasion::Rollback, &origin)?;
        let (now, saved_as) = (
            shadow.tree(now)?,
            shadow.checkpoints().last().map(Checkpoint::id).unwrap_or_default(),
        );
        for to in candidates {
            let Some(snapshot) = to.snapshot else {
                fail!(
                    Unavailable,
                    "Checkpoint {} was skipped. {} `turnbox history` lists single changes that can be undone.",
                    to.id(),
                    to.skipped.unwrap_or_default()
                );
            };
            let then = shadow.tree(snapshot)?;
            let steps = Steps::between(&now, &then, &within);
            let changes = steps.changes(&now);
            if changes.is_empty()
                && to.occasion == Occasion::Command
                && matches!(goal, Goal::BeforeLastTurn)
            {
                continue;
            }
            let is_known = |tree: &Tree| {
                tree.objects.contains_key(&within) || folders(tree).contains(within.as_str())
            };
            if !within.is_empty() && !is_known(&now) && !is_known(&then) {
                fail!(
                    NotFound,
                    "Neither {} nor the workspace now has {within} among its captured files. Check the path.",
                    to.id()
                );
            }
            let left_alone = self.changed_since(&to, |path| {
                path::under(path, &within).is_some()
                    && !then.objects.contains_key(path)
                    && (is_uncaptured(&then, path) || is_uncaptured(&now, path))
            })?;
            let mut change_id = None;
            if is_confirmed {
                writer.restore(&shadow, &then, steps)?;
                change_id = self.commit(&lock, &writer.draft, &origin)?;
                if matches!(goal, Goal::BeforeLastTurn) {
                    shadow.mark_undone_from(to.number)?;
                }
            }
            return Ok(Preview { to, saved_as, changes, left_alone, change_id });
        }
        fail!(
            NotFound,
            "No turn that has a checkpoint has changed anything. `turnbox history` lists single changes."
        )
    }

    /// The first few paths that `is_wanted` picks among the journal's changes since a checkpoint.
    fn changed_since(
        &self,
        checkpoint: &Checkpoint,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<(String, ChangeId)>> {
        const MOST: usize = 20;
        let since = humantime::parse_rfc3339(&checkpoint.time).unwrap_or(std::time::UNIX_EPOCH);
        self.journal(|journal| {
            let mut found = Vec::new();
            for header in
                journal.history(None, 1000)?.into_iter().take_while(|header| header.time >= since)
            {
                let files = journal
                    .entries(header.id)?
                    .into_iter()
                    .filter(|entry| !entry.after.is_folder() && is_wanted(&entry.path));
                found.extend(files.map(|entry| (entry.path, header.id)).take(MOST - found.len()));
            }
            Ok(found)
        })
    }
}

/// The checkpoints that a goal could mean, likeliest first.
fn candidates(all: &[Checkpoint], goal: &Goal) -> Result<Vec<Checkpoint>> {
    let is_meant = |checkpoint: &&Checkpoint| match goal {
        Goal::Checkpoint { id, .. } => checkpoint.id() == *id,
        Goal::BeforeLastTurn => checkpoint.occasion != Occasion::Rollback && !checkpoint.is_undone,
    };
    let found: Vec<_> = all.iter().rev().filter(is_meant).cloned().collect();
    match goal {
        _ if !found.is_empty() => Ok(found),
        Goal::Checkpoint { id, .. } => fail!(
            NotFound,
            "This workspace has no checkpoint `{}`. `turnbox checkpoints` lists them.",
            clipped(id, 80)
        ),
        Goal::BeforeLastTurn => fail!(
            NotFound,
            "There is no turn left to undo. `turnbox checkpoints` and `turnbox history` list what can be restored."
        ),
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
        let parents = steps
            .write
            .iter()
            .map(|(path, ..)| path)
            .chain(&steps.make_folders)
            .flat_map(|path| path::ancestors(path));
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
        let contents = shadow.contents(&objects, self.workspace.limits.journal_bytes)?;
        for ((path, Object { mode, .. }, _), content) in steps.write.iter().zip(contents) {
            self.make_parents(path)?;
            let current = self.state(path)?;
            if current.is_folder() {
                fail!(
                    Conflict,
                    "{path} is now a folder with things in it that no checkpoint has. Move it, and roll back again."
                );
            }
            match mode {
                Some(_) => self.stage(
                    path,
                    current,
                    State::of_file(&content, *mode),
                    Some(Source::Memory(content.into())),
                )?,
                None => self.stage(
                    path,
                    current,
                    State::Link { target: os::bytes_to_text(&content) },
                    None,
                )?,
            }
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
