//! What differs between two snapshots.

use std::collections::{BTreeSet, HashMap};

use turnbox_gate::Result;

use super::rollback::{folders, is_uncaptured};
use crate::os;
use crate::store::{Entry, Shadow, State, Tree};
use crate::workspace::draft::Source;
use crate::workspace::{path, skip};

/// What a span of commands changed.
#[derive(Default)]
pub(super) struct Effects {
    pub entries: Vec<Entry>,
    /// What the files held before, by SHA-256.
    pub contents: HashMap<String, Source>,
    /// Changed, but not captured at both ends.
    pub uncaptured: Vec<String>,
}

/// The paths of the objects that differ, found in one pass over both.
fn differing<'t>(before: &'t Tree, after: &'t Tree) -> impl Iterator<Item = &'t String> {
    let (mut old, mut new) = (before.objects.iter().peekable(), after.objects.iter().peekable());
    std::iter::from_fn(move || {
        while old.peek().is_some() && old.peek() == new.peek() {
            (_, _) = (old.next(), new.next());
        }
        let is_old_first =
            new.peek().is_none_or(|new| old.peek().is_some_and(|old| old.0 <= new.0));
        if is_old_first { old.next() } else { new.next() }.map(|(path, _)| path)
    })
}

/// Compares the snapshots at a span's two ends.
pub(super) fn effects(
    shadow: &Shadow<'_>,
    before: &Tree,
    after: &Tree,
    limit: u64,
) -> Result<Effects> {
    let (trees, mut effects) = ([before, after], Effects::default());
    let folders = trees.map(folders);
    let uncaptured = trees.iter().flat_map(|tree| &tree.extras.uncaptured);
    let files = differing(before, after).chain(uncaptured);
    let paths: BTreeSet<&str> =
        files.map(String::as_str).chain(folders.iter().flatten().copied()).collect();
    let summary = |end: usize, path: &str| {
        let Tree { objects, extras } = trees[end];
        let folder = folders[end].contains(path).then(|| *extras.modes.get(path).unwrap_or(&0o755));
        (objects.get(path), folder, extras.uncaptured.contains(path), extras.too_large.get(path))
    };
    let changed = paths.into_iter().filter(|path| summary(0, path) != summary(1, path));
    let (uncaptured, changed): (Vec<_>, Vec<_>) =
        changed.partition(|path| trees.iter().any(|tree| is_uncaptured(tree, path)));
    // A new cache, as any run of the tests may leave, is not worth a word.
    let is_worth_naming = |path: &&str| {
        let is_outermost = trees.iter().any(|tree| tree.extras.uncaptured.contains(*path));
        is_outermost && (is_uncaptured(before, path) || !skip::by_name(path::split(path).1))
    };
    effects.uncaptured = uncaptured.into_iter().filter(is_worth_naming).map(Into::into).collect();

    let mut states = [0, 1].map(|_| Vec::new());
    for end in [0, 1] {
        let objects: Vec<_> = changed.iter().filter_map(|path| summary(end, path).0).collect();
        let mut contents = shadow.contents(&objects, limit)?.into_iter();
        for path in &changed {
            states[end].push(match summary(end, path) {
                (Some(object), ..) => {
                    let content = contents.next().unwrap_or_default();
                    let state = match object.mode {
                        Some(_) => State::of_file(&content, object.mode),
                        None => State::Link { target: os::bytes_to_text(&content) },
                    };
                    let kept = state.sha256().filter(|_| end == 0);
                    effects
                        .contents
                        .extend(kept.map(|it| (it.clone(), Source::Memory(content.into()))));
                    state
                }
                (None, mode @ Some(_), ..) => State::Folder { mode },
                (None, None, ..) => State::Absent,
            });
        }
    }
    let [before, after] = states;
    let entry = |(path, (before, after))| Entry { path: String::from(path), before, after };
    effects.entries = changed.into_iter().zip(before.into_iter().zip(after)).map(entry).collect();
    Ok(effects)
}
