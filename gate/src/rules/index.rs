//! Finding the few rules that could match, by text that each needs, so that many cost no more than one.

use aho_corasick::{AhoCorasick, AhoCorasickKind};

#[derive(Clone)]
pub(super) struct Index<T> {
    /// Those that have a hint, in the order of the finder's patterns, and then the rest.
    items: Vec<T>,
    finder: Option<AhoCorasick>,
}

impl<T> Index<T> {
    pub fn new(mut hinted: Vec<(String, T)>) -> Self {
        hinted.sort_by_key(|(hint, _)| hint.is_empty());
        let hints = hinted.iter().map(|(hint, _)| hint).filter(|hint| !hint.is_empty());
        let mut builder = AhoCorasick::builder();
        builder.ascii_case_insensitive(true).prefilter(false).kind(Some(AhoCorasickKind::DFA));
        let finder = hints.clone().next().and_then(|_| builder.build(hints).ok());
        Self { items: hinted.into_iter().map(|(_, item)| item).collect(), finder }
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn any(&self, is_wanted: impl FnMut(&T) -> bool) -> bool {
        self.items.iter().any(is_wanted)
    }

    /// Visits those whose hints are in `text`, or with no text all of them.
    pub fn for_candidates<'a>(&'a self, text: Option<&str>, mut visit: impl FnMut(&'a T)) {
        let mut searched = 0;
        if let Some((finder, text)) = self.finder.as_ref().zip(text) {
            finder
                .find_overlapping_iter(text)
                .for_each(|found| visit(&self.items[found.pattern()]));
            searched = finder.patterns_len();
        }
        self.items[searched..].iter().for_each(visit);
    }
}
