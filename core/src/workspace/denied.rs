//! What a turn's rules deny, for those that cannot ask the gate about each path: sandboxes, and the host's own messages.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use turnbox_gate::{ANY_NAME, Grant, Limits, PathUse, Result, fail};

use super::tree::{Kind, Tree};
use super::view::Deadline;
use super::{Workspace, path, skip};
use crate::os;

/// Each is a mount, which costs every command time.
const MAX_MASKS: usize = 1000;

/// An existing path that commands are kept from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mask {
    /// Absolute. In this order, a folder comes before what is in it.
    pub path: String,
    pub kind: MaskKind,
    pub is_folder: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MaskKind {
    /// A folder that must keep its name, since a rule knows something in it by that.
    Pinned,
    ReadOnly,
    Hidden,
}

impl Workspace {
    /// Ties `grant`'s rules to this folder, and to where their paths lead in it. `limits` are the turn's.
    pub fn bind(mut self, grant: &mut Grant, limits: &Arc<Limits>) -> Self {
        self.limits = limits.clone();
        if !grant.rules.is_empty() {
            let real = |path: &str| {
                let path = (!self.is_in_memory()).then(|| PathBuf::from(&os::name_from_text(path)));
                os::canonical(path?).ok().map(os::rooted)
            };
            grant.rules = Arc::new(grant.rules.in_workspace(&os::rooted(&self.real_path), real));
            self.rules = Some(grant.rules.clone());
        }
        self
    }

    fn denies(&self, used: PathUse, path: &str) -> bool {
        self.rules.as_ref().is_some_and(|rules| rules.denies(used, path))
    }

    /// Whether a message must not name this path.
    pub(super) fn hides(&self, path: &str) -> bool {
        self.denies(PathUse::Read, path)
    }

    /// What is denied as the disk is now. Folders that a search skips are looked in only where a rule names them.
    pub fn masks(&self) -> Result<Vec<Mask>> {
        let places = self.rules.iter().flat_map(|rules| rules.denied_places());
        let (mut masks, deadline) =
            (BTreeSet::new(), Deadline::after(self.limits().search_timeout));
        let root = os::rooted(&self.real_path);
        for place in places.collect::<BTreeSet<_>>() {
            let (tree, start, top) = match place.strip_prefix('/') {
                Some(start) => (self.system()?, start, ""),
                None => (&self.tree, &*place, root.trim_end_matches('/')),
            };
            let Ok(Some(stat)) = tree.stat(start) else { continue };
            let mut ahead = vec![(start.to_owned(), stat.kind, None)];
            while let Some((next, kind, above)) = ahead.pop() {
                if deadline.check().is_err() || masks.len() > MAX_MASKS {
                    fail!(
                        Unavailable,
                        "The sandbox cannot hide what the rules deny: it is over {MAX_MASKS} paths, or takes too long to find. The operator can deny whole folders instead."
                    );
                }
                let found =
                    self.mask_of(format!("{top}/{next}"), kind).filter(|it| Some(it.kind) > above);
                let own = found.as_ref().map(|it| it.kind).or(above);
                if kind == Kind::Folder && own != Some(MaskKind::Hidden) {
                    ahead.extend(
                        inside(tree, &next).into_iter().map(|(path, kind)| (path, kind, own)),
                    );
                }
                masks.extend(found.into_iter().flat_map(|mask| self.with_pins(mask, &root)));
            }
        }
        let is_needless = |mask: &Mask| {
            let covers = |it: &Mask| {
                it.kind >= mask.kind.max(MaskKind::ReadOnly)
                    && path::under(&mask.path, &it.path).is_some()
            };
            masks.iter().any(|other| other != mask && covers(other))
        };
        Ok(masks.iter().filter(|mask| !is_needless(mask)).cloned().collect())
    }

    fn mask_of(&self, path: String, kind: Kind) -> Option<Mask> {
        let (is_folder, path) = (kind == Kind::Folder, path.trim_end_matches('/').to_owned());
        // Commands need git's own copies, to run git at all.
        if kind == Kind::Link || is_in_gits_store(&path) {
            return None;
        }
        let is_denied = |used| {
            self.denies(used, &path)
                || (is_folder && self.denies(used, &format!("{path}/{ANY_NAME}")))
        };
        let kinds = [(PathUse::Read, MaskKind::Hidden), (PathUse::Write, MaskKind::ReadOnly)];
        let (_, kind) = kinds.into_iter().find(|&(used, _)| is_denied(used))?;
        Some(Mask { path, kind, is_folder })
    }

    /// A mask moves with a folder above it, and the next command would find the file under a name that no rule has.
    fn with_pins(&self, mask: Mask, root: &str) -> Vec<Mask> {
        let used = if mask.kind == MaskKind::Hidden { PathUse::Read } else { PathUse::Write };
        let is_denied_anywhere =
            self.denies(used, &path::join(ANY_NAME, path::split(&mask.path).1));
        let inside = mask.path.strip_prefix(root).and_then(|rest| rest.strip_prefix('/'));
        let above = inside.filter(|_| !is_denied_anywhere).into_iter().flat_map(path::ancestors);
        let pin = |folder| Mask {
            path: format!("{root}/{folder}"),
            kind: MaskKind::Pinned,
            is_folder: true,
        };
        above.map(pin).chain([mask.clone()]).collect()
    }
}

fn is_in_gits_store(path: &str) -> bool {
    path.contains("/.git/")
        && path::parts(path).any(|part| matches!(part, "objects" | "index" | "lfs"))
}

/// What is in a folder, without the folders that tools fill.
fn inside(tree: &Tree, folder: &str) -> Vec<(String, Kind)> {
    let children = tree.children(folder).unwrap_or_default();
    let is_made = |name: &str| {
        let has = |marker: &str| {
            tree.stat(&path::join(&path::join(folder, name), marker)).is_ok_and(|it| it.is_some())
        };
        skip::is_skipped_folder(name, has)
    };
    let wanted =
        children.into_iter().filter(|(name, kind)| *kind != Kind::Folder || !is_made(name));
    wanted.map(|(name, kind)| (path::join(folder, &name), kind)).collect()
}
