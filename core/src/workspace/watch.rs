//! Noticing changes by polling sizes and times.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnbox_gate::{Result, fail};

use super::read::Reader;
use super::tree::{Kind, Stat};
use super::walk::Walk;

const MAX_WATCHED: usize = 10_000;

type Snapshot = BTreeMap<String, Stat>;

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Event {
    #[serde(rename = "type")]
    #[schemars(extend("enum" = ["initial", "created", "modified", "deleted"]))]
    pub kind: String,
    pub path: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Watcher {
    path: String,
    seen: Snapshot,
    has_polled: bool,
}

impl Reader<'_> {
    pub fn watch(&self, given: &str) -> Result<Watcher> {
        Ok(Watcher { path: given.to_owned(), seen: self.snapshot(given)?, has_polled: false })
    }

    pub fn poll(&self, watcher: &mut Watcher) -> Result<Vec<Event>> {
        let event = |kind: &str, path: &String| Event { kind: kind.to_owned(), path: path.clone() };
        if !std::mem::replace(&mut watcher.has_polled, true) {
            return Ok(watcher.seen.keys().map(|path| event("initial", path)).collect());
        }
        let before = std::mem::replace(&mut watcher.seen, self.snapshot(&watcher.path)?);
        let now = &watcher.seen;
        let gone = before.keys().filter(|path| !now.contains_key(*path));
        let different = now.iter().filter_map(|(path, stat)| match before.get(path) {
            None => Some(event("created", path)),
            Some(old) => (old != stat).then(|| event("modified", path)),
        });
        Ok(gone.map(|path| event("deleted", path)).chain(different).collect())
    }

    /// The file at `given`, or the files under it.
    fn snapshot(&self, given: &str) -> Result<Snapshot> {
        let start = self.locate(given)?;
        match start.view.stat(&start.real)? {
            Some(Stat { kind: Kind::Folder, .. }) => {}
            file => return Ok(file.map(|stat| (start.shown(), stat)).into_iter().collect()),
        }
        let mut snapshot = Snapshot::new();
        let mut walk = Walk::new(&start, &[], |_: &str| true, self.search_deadline())?;
        for (relative, _) in walk.by_ref().filter(|(_, kind)| *kind != Kind::Folder) {
            if snapshot.len() == MAX_WATCHED {
                fail!(TooLarge, "{given} has over {MAX_WATCHED} files. Watch a folder further in.");
            }
            snapshot
                .extend(start.stat_through(&relative)?.map(|stat| (start.show(&relative), stat)));
        }
        walk.gaps.require_none().map(|()| snapshot)
    }
}
