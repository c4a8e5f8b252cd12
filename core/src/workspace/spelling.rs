//! Disks that take several spellings for one name, as those of macOS and Windows do.
//!
//! A change is planned on the names that the disk really has. Otherwise `a.txt` and `A.txt` would
//! pass for two files, and removing one after writing the other would lose both.

use std::collections::{HashMap, HashSet};

use parking_lot::Mutex;
use turnbox_gate::Result;
use unicode_normalization::UnicodeNormalization;

use super::path;
use super::tree::Tree;
use crate::store::Entry;
use crate::text::other_unicode_forms;

/// The folders that have been listed since the workspace last changed.
#[derive(Default)]
pub(super) struct Listings(Mutex<HashMap<String, Names>>);

struct Names {
    exact: HashSet<String>,
    by_key: HashMap<String, String>,
}

/// What all the spellings of a path share.
fn key(path: &str) -> String {
    path::folded(&path.nfc().collect::<String>())
}

/// A few that a lenient disk would take for `path`.
fn other_spellings(path: &str) -> impl Iterator<Item = String> {
    let (folder, name) = path::split(path);
    let cases = |text: &str| [text.to_uppercase(), text.to_lowercase()];
    let recased = cases(name).map(|name| path::join(folder, &name)).into_iter().chain(cases(path));
    let recased = recased.filter(move |other| other != path).take(1);
    recased.chain(other_unicode_forms(path))
}

/// Whether a change removes a path and makes another that may be the same one.
pub(super) fn respells<'e>(entries: impl Iterator<Item = &'e Entry> + Clone) -> bool {
    let coming = entries.clone().filter(|entry| entry.before.is_absent());
    let coming: HashSet<_> = coming.map(|entry| key(&entry.path)).collect();
    let mut going = entries.filter(|entry| entry.after.is_absent());
    !coming.is_empty() && going.any(|entry| coming.contains(&key(&entry.path)))
}

impl Tree {
    /// How the disk spells `path`, if something is there under another spelling.
    pub fn respelled(&self, path: &str) -> Result<Option<String>> {
        let exists = |path: &str| self.stat(path).is_ok_and(|stat| stat.is_some());
        if !other_spellings(path).any(|other| exists(&other)) || !exists(path) {
            return Ok(None);
        }
        let (mut listings, mut stored) = (self.listings.0.lock(), String::new());
        for name in path::parts(path) {
            if !listings.contains_key(&stored) {
                let names = self.children(&stored)?.into_iter().map(|(name, _)| name);
                let exact: HashSet<_> = names.collect();
                let by_key = exact.iter().map(|name| (key(name), name.clone())).collect();
                listings.insert(stored.clone(), Names { exact, by_key });
            }
            let Names { exact, by_key } = &listings[&stored];
            let found = exact.get(name).or_else(|| by_key.get(&key(name)));
            stored = path::join(&stored, found.map_or(name, String::as_str));
        }
        Ok((stored != path).then_some(stored))
    }

    /// Whether any spelling of `path` is there now. The system may remember one that has just gone.
    pub fn is_taken(&self, path: &str) -> Result<bool> {
        let (folder, name) = path::split(path);
        let is_it = |(other, _): &(String, _)| key(other) == key(name);
        Ok(self.stat(path)?.is_some() && self.children(folder)?.iter().any(is_it))
    }

    pub fn forget_listings(&self) {
        self.listings.0.lock().clear();
    }
}
