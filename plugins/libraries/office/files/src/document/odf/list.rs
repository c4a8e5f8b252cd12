//! OpenDocument lists, and the numbers of their items and of headings.

use super::Odf;
use crate::Result;
use crate::document::label::numeral;
use crate::document::markdown::Role;
use crate::tree::Node;

pub(super) const LEVELS: usize = 10;
const MAX_AFFIX_CHARACTERS: usize = 50;

/// A list with all its levels, or the numbering of headings.
#[derive(Clone, Copy, Default)]
pub(super) struct List<'a> {
    pub(super) style: Option<&'a Node>,
    pub(super) counts: [Option<u32>; LEVELS],
}

impl List<'_> {
    /// Counts an item at a depth from 0, and gives its label. A bullet's is empty.
    pub(super) fn count(&mut self, depth: usize, item: &Node) -> String {
        let level = |depth: usize| {
            self.style?.children().iter().find(|level| level.number("level") == Some(depth + 1))
        };
        let start = |depth| level(depth).and_then(|it| it.number("start-value")).unwrap_or(1);
        let next = self.counts[depth].map_or(start(depth), |last| last.saturating_add(1));
        self.counts[depth..].fill(None);
        self.counts[depth] = Some(item.number("start-value").unwrap_or(next));

        let format = |depth| level(depth)?.attribute("num-format").filter(|it| !it.is_empty());
        let Some(own) = level(depth).filter(|_| format(depth).is_some()) else {
            return String::new();
        };
        let first = (depth + 1).saturating_sub(own.number("display-levels").unwrap_or(1));
        let number = |at: usize| Some(numeral(self.counts[at].unwrap_or(start(at)), format(at)?));
        let numbers = (first..=depth).filter_map(number).collect::<Vec<_>>().join(".");
        let [prefix, suffix] =
            ["num-prefix", "num-suffix"].map(|it| own.attribute(it).unwrap_or(""));
        format!("{prefix:.MAX_AFFIX_CHARACTERS$}{numbers}{suffix:.MAX_AFFIX_CHARACTERS$}")
            .trim()
            .to_owned()
    }
}

impl Odf<'_, '_> {
    pub(super) fn list(&mut self, list: &Node) -> Result<()> {
        let (name, outer) = (list.attribute("style-name"), self.list.style);
        let style = name.and_then(|name| self.styles.get(&(name, true)).copied());
        self.list.style = style.or(outer.filter(|_| self.depth > 0));
        if self.depth == 0 {
            let continues = list.flag("continue-numbering") == Some(true);
            let earlier = list.attribute("continue-list").or(name.filter(|_| continues));
            self.list.counts =
                earlier.and_then(|it| self.ended.get(it).copied()).unwrap_or_default();
        }
        let depth = self.depth.min(LEVELS - 1);
        self.depth += 1;
        for item in list.children().iter().filter(|item| item.exists()) {
            // An item that only wraps a deeper list has no number of its own.
            let first = item.children().iter().find(|it| matches!(it.name(), "p" | "h" | "list"));
            if item.name() == "list-item" && first.is_some_and(|first| first.name() != "list") {
                self.role = Role::Item(depth, self.list.count(depth, item));
            } else if item.name() == "list-item" && self.list.counts[depth].is_none() {
                self.list.count(depth, item);
            }
            self.blocks(item.children())?;
        }
        self.depth -= 1;
        self.list.style = outer;
        if self.depth == 0 {
            for key in
                [name, list.attribute("id"), list.attribute("continue-list")].into_iter().flatten()
            {
                self.out.room.take(key.len() + 3 * size_of::<(String, List<'_>)>())?;
                self.ended.insert(key.to_owned(), self.list.counts);
            }
        }
        Ok(())
    }
}
