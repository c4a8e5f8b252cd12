//! turnbox's own files, which no file tool touches even where a workspace contains them.

use std::path::{Component, Path, PathBuf};

use turnbox_gate::{Result, fail};

use super::path;
use crate::os;
use crate::store::Folders;

/// Where turnbox's own files are, by absolute path. They need not exist.
#[derive(Debug)]
pub struct OwnFiles {
    /// Folders that are ours unless the workspace is inside one.
    pub roots: Vec<PathBuf>,
    /// Files and folders that are always ours.
    pub contents: Vec<PathBuf>,
}

impl OwnFiles {
    pub fn of(folders: &Folders) -> Self {
        Self { roots: folders.roots().map(PathBuf::from).into(), contents: folders.contents() }
    }

    pub fn real_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.roots.iter().chain(&self.contents).map(|path| real_path(path))
    }
}

/// The paths of [`OwnFiles`] within one tree, folded.
#[derive(Debug, Default)]
pub(super) struct Reserved {
    places: Vec<String>,
    /// Links on the way to them, which would lead elsewhere if replaced.
    links: Vec<String>,
}

impl Reserved {
    /// `root` is the tree's real path.
    pub fn within(root: &Path, own: &OwnFiles) -> Result<Self> {
        let top = os::rooted(root);
        let inside = |place: &Path| {
            let place = os::rooted(place);
            Some(path::folded(path::under(place.trim_matches('/'), top.trim_matches('/'))?))
        };
        let mut reserved = Self::default();
        reserved.places.extend(os::NEVER_REACHED.iter().filter_map(|it| inside(it.as_ref())));
        let roots = own.roots.iter().map(|root| (root, true));
        for (given, may_hold_workspace) in roots.chain(own.contents.iter().map(|c| (c, false))) {
            let mut links = Vec::new();
            let place = os::as_stored(trace(given, &mut links));
            if !root.starts_with(&place) {
                reserved.places.extend(inside(&place));
            } else if !may_hold_workspace {
                let (root, place) = (root.display(), place.display());
                fail!(
                    BadRequest,
                    "The workspace {root} is inside turnbox's own {place}. Choose another."
                );
            }
            reserved.links.extend(links.iter().filter_map(|link| inside(link)));
        }
        Ok(reserved)
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// Whether `path` is one of ours, or inside one.
    pub fn covers(&self, path: &str) -> bool {
        let path = path::folded(path);
        self.places.iter().any(|place| path::under(&path, place).is_some())
    }

    /// Whether the way to one of ours goes through `path`.
    pub fn leads_through(&self, path: &str) -> bool {
        let path = path::folded(path);
        self.places.iter().chain(&self.links).any(|place| path::under(place, &path).is_some())
    }
}

/// Where an absolute path leads, whether or not it exists.
pub fn real_path(given: &Path) -> PathBuf {
    os::as_stored(trace(given, &mut Vec::new()))
}

/// The same, noting each link on the way.
fn trace(given: &Path, links: &mut Vec<PathBuf>) -> PathBuf {
    let mut real = PathBuf::new();
    for component in given.components() {
        if component == Component::ParentDir {
            real.pop();
            continue;
        }
        real.push(component);
        if let (Ok(target), true) = (real.read_link(), links.len() < super::resolve::MAX_LINKS) {
            real.pop();
            links.push(os::as_stored(real.clone()).join(component));
            real = trace(&real.join(target), links);
        }
    }
    real
}
