//! Which paragraphs of a docx file are headings or list items, and their numbers.

use std::collections::{HashMap, HashSet};

use crate::document::label::numeral;
use crate::document::markdown::Role;
use crate::tree::Node;

const LEVELS: usize = 9;
/// Styles may be based on each other in a ring.
const MAX_ANCESTORS: usize = 20;
const MAX_LABEL_CHARACTERS: usize = 100;

pub(super) struct Numbering<'a> {
    styles: HashMap<&'a str, &'a Node>,
    lists: HashMap<&'a str, &'a Node>,
    definitions: HashMap<&'a str, &'a Node>,
    /// Lists with one definition count on from each other.
    counts: HashMap<&'a str, [Option<u32>; LEVELS]>,
    /// A list that overrides a level's start does so at its first item only.
    started: HashSet<(&'a str, usize)>,
}

pub(super) fn value<'a>(parent: &'a Node, child: &str) -> Option<&'a str> {
    parent.get(child).attribute("val")
}

/// A switch that is there is on, unless it says otherwise.
pub(super) fn switch(parent: &Node, child: &str) -> Option<bool> {
    parent.all(child).next().map(|switch| switch.flag("val") != Some(false))
}

impl<'a> Numbering<'a> {
    pub(super) fn new(styles: &'a Node, numbering: &'a Node) -> Self {
        let index = |root: &'a Node, name, id| {
            root.all(name).filter_map(|node| Some((node.attribute(id)?, node))).collect()
        };
        Self {
            styles: index(styles, "style", "styleId"),
            lists: index(numbering, "num", "numId"),
            definitions: index(numbering, "abstractNum", "abstractNumId"),
            counts: HashMap::new(),
            started: HashSet::new(),
        }
    }

    /// A paragraph's properties, then those of its style and of each style that it is based on.
    pub(super) fn inherited<'b>(&self, own: &'b Node) -> Vec<&'b Node>
    where
        'a: 'b,
    {
        let style = |id: Option<&str>| self.styles.get(id?).copied();
        let styles =
            std::iter::successors(style(value(own, "pStyle")), |it| style(value(it, "basedOn")));
        std::iter::once(own).chain(styles.take(MAX_ANCESTORS).map(|it| it.get("pPr"))).collect()
    }

    /// Counts the paragraph, if it is numbered.
    pub(super) fn role(&mut self, inherited: &[&Node]) -> Role {
        let style = value(inherited[0], "pStyle").unwrap_or_default();
        // A built-in style's name is English in every language, though its id is not.
        let name = self.styles.get(style).and_then(|it| value(it, "name")).unwrap_or(style);
        let name = name.to_ascii_lowercase().replace(' ', "");
        let named = match name.as_str() {
            "title" => Some(1),
            name => name.strip_prefix("heading").and_then(|level| level.parse().ok()),
        };
        let outline = inherited.iter().find_map(|it| it.get("outlineLvl").number::<u32>("val"));
        let heading = outline.map_or(named, |level| (level < 9).then(|| level + 1));
        match (heading, self.count(inherited, style)) {
            (Some(level), item) => Role::Heading(level, item.unwrap_or_default().1),
            // Word's styles such as List Bullet 2 are lists of their own, which only look nested.
            (None, Some((0, number))) if name.starts_with("list") => {
                let level = name.trim_start_matches(char::is_alphabetic).parse().unwrap_or(1);
                Role::Item(level.clamp(1, LEVELS) - 1, number)
            }
            (None, Some((level, number))) => Role::Item(level, number),
            (None, None) => Role::Plain,
        }
    }

    fn count(&mut self, inherited: &[&Node], style: &str) -> Option<(usize, String)> {
        let property = |name| inherited.iter().find_map(|it| value(it.get("numPr"), name));
        let id = property("numId").filter(|id| *id != "0")?;
        let depth = property("ilvl").and_then(|depth| depth.parse().ok());
        let Some((id, list, (key, definition))) = (self.lists.get_key_value(id))
            .and_then(|(id, list)| Some((*id, *list, self.definition(list)?)))
        else {
            return Some((depth.unwrap_or(0).min(LEVELS - 1), String::new()));
        };
        let linked = || definition.all("lvl").position(|it| value(it, "pStyle") == Some(style));
        let depth = depth.or_else(linked).unwrap_or(0).min(LEVELS - 1);

        let at = |parent: &'a Node, name, depth| {
            parent.all(name).find(|it| it.number("ilvl") == Some(depth))
        };
        let level = |depth| {
            let own = at(list, "lvlOverride", depth).and_then(|it| it.all("lvl").next());
            own.or(at(definition, "lvl", depth)).unwrap_or(definition)
        };
        let restart = |depth| at(list, "lvlOverride", depth)?.get("startOverride").number("val");
        let start = |depth| restart(depth).or(level(depth).get("start").number("val")).unwrap_or(0);

        let counts = self.counts.entry(key).or_default();
        if restart(depth).is_some() && self.started.insert((id, depth)) {
            counts[depth] = None;
        }
        for (other, count) in counts.iter_mut().enumerate() {
            if other == depth {
                *count = Some(count.map_or(start(depth), |last| last.saturating_add(1)));
            } else if other < depth {
                count.get_or_insert_with(|| start(other));
            } else if count.is_some()
                && level(other).get("lvlRestart").number("val").is_none_or(|it: usize| depth < it)
            {
                *count = None;
            }
        }

        let shown = level(depth);
        let pattern = value(shown, "lvlText").filter(|_| value(shown, "numFmt") != Some("bullet"));
        let mut label: String = pattern.unwrap_or("").chars().take(MAX_LABEL_CHARACTERS).collect();
        for (other, count) in counts.iter().enumerate().take(depth + 1) {
            let style = match value(level(other), "numFmt") {
                _ if switch(shown, "isLgl") == Some(true) => Some("1"),
                Some("none") => None,
                Some("lowerLetter") => Some("a"),
                Some("upperLetter") => Some("A"),
                Some("lowerRoman") => Some("i"),
                Some("upperRoman") => Some("I"),
                Some("decimalZero") => Some("01"),
                _ => Some("1"),
            };
            let number = count.zip(style).map(|(count, style)| numeral(count, style));
            label = label.replace(&format!("%{}", other + 1), &number.unwrap_or_default());
        }
        let is_unmarked = label.is_empty() && value(shown, "numFmt") == Some("none");
        (!is_unmarked).then_some((depth, label))
    }

    /// A definition may only name a list style, whose own list has the levels.
    fn definition(&self, list: &Node) -> Option<(&'a str, &'a Node)> {
        let direct = |list: &Node| {
            let (id, definition) = self.definitions.get_key_value(value(list, "abstractNumId")?)?;
            Some((*id, *definition))
        };
        let own = direct(list)?;
        let linked = || {
            let style = self.styles.get(value(own.1, "numStyleLink")?)?;
            direct(self.lists.get(value(style.get("pPr").get("numPr"), "numId")?)?)
        };
        linked().or(Some(own))
    }
}
