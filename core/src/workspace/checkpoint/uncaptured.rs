//! When the folders that snapshots leave out were changed, so that an undo can name them.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use turnbox_gate::protected;

use crate::os;
use crate::store::Span;
use crate::workspace::path;
use crate::workspace::tree::Tree;
use crate::workspace::view::Deadline;

/// How far a file system's clock can be behind the system's.
const TICK: Duration = Duration::from_millis(4);

pub(super) struct ChangeTimes<'a> {
    tree: &'a Tree,
    deadline: Deadline,
    by_folder: HashMap<String, Vec<SystemTime>>,
}

impl<'a> ChangeTimes<'a> {
    pub fn new(tree: &'a Tree, time_limit: Duration) -> Self {
        Self { tree, deadline: Deadline::after(time_limit), by_folder: HashMap::new() }
    }

    /// git and any run of the tests change their own folders, which is not worth a word.
    pub fn was_changed(&mut self, folder: &str, Span { began, ended, .. }: &Span) -> bool {
        if protected::has_git_part(folder) || path::split(folder).1.contains("cache") {
            return false;
        }
        if !self.by_folder.contains_key(folder) {
            self.by_folder.insert(folder.to_owned(), self.times_under(folder));
        }
        self.by_folder[folder].iter().any(|&time| time + TICK >= *began && Some(time) <= *ended)
    }

    fn times_under(&self, top: &str) -> Vec<SystemTime> {
        let (mut times, mut ahead) = (Vec::new(), vec![top.to_owned()]);
        while let Some(folder) = ahead.pop().filter(|_| self.deadline.check().is_ok()) {
            let Ok(opened) = self.tree.folder(&folder) else { continue };
            times.extend(opened.dir_metadata().map(|own| os::file_stamp(&own).1));
            for entry in opened.entries().into_iter().flatten().flatten() {
                match entry.metadata() {
                    Ok(inner) if inner.is_dir() => {
                        ahead.push(path::join(&folder, &os::name_to_text(entry.file_name())))
                    }
                    file => times.extend(file.map(|file| os::file_stamp(&file).1)),
                }
            }
        }
        times
    }
}
