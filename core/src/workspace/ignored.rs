//! The folders that `.gitignore` files name, for a walk that goes down from one place.

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::path;
use super::read::Place;

pub(super) const FILE: &str = ".gitignore";
const MAX_BYTES: usize = 1 << 20;

pub(super) fn parse(bytes: &[u8]) -> Option<Gitignore> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let mut rules = GitignoreBuilder::new("");
    // As git does, pass over a line that is no pattern. Deep braces would exhaust the stack.
    for line in text.lines().filter(|line| line.matches('{').count() <= 64) {
        let _ = rules.add_line(None, line);
    }
    rules.build().ok()
}

/// The file of each folder that the walk is in, outermost first. Paths are resolved ones.
#[derive(Default)]
pub(super) struct Ignored(Vec<(String, Gitignore)>);

impl Ignored {
    /// None if `start` is itself ignored, since whoever names it wants what is inside.
    pub fn above(start: &Place<'_>) -> Option<Self> {
        let mut ignored = Self::default();
        if !start.view.tree.is_system && !start.real.is_empty() {
            ignored.enter(start, "");
            for folder in path::ancestors(&start.real).chain([&*start.real]) {
                if ignored.has(folder) {
                    return None;
                }
                ignored.enter(start, folder);
            }
        } else {
            ignored.enter(start, &start.real);
        }
        Some(ignored)
    }

    /// A file that cannot be read with nobody asked names nothing.
    pub fn enter(&mut self, Place { view, screen, .. }: &Place<'_>, folder: &str) {
        let checked = screen.check_path(path::join(folder, FILE), String::new()).ok();
        let is_there = |it: &str| view.stat(it).is_ok_and(|stat| stat.is_some());
        let readable = checked.filter(|it| !it.is_asked_about() && is_there(it));
        let Some(bytes) = readable.and_then(|it| view.read(&it, MAX_BYTES).ok()) else { return };
        self.0.extend(parse(&bytes).map(|rules| (folder.to_owned(), rules)));
    }

    pub fn has(&mut self, folder: &str) -> bool {
        self.0.retain(|(above, _)| path::under(folder, above).is_some());
        let mut verdicts =
            self.0.iter().rev().filter_map(|(above, rules)| {
                Some(rules.matched(path::under(folder, above)?, true))
            });
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}
