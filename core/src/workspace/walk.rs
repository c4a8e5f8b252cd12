//! Everything under a folder, in the order of its paths. No link is followed.

use std::collections::BTreeMap;

use turnbox_gate::Result;

use super::gaps::Gaps;
use super::ignored::{self, Ignored};
use super::read::Place;
use super::tree::Kind;
use super::view::Deadline;
use super::{path, skip};

pub(super) struct Walk<'a, F> {
    start: &'a Place<'a>,
    /// Globs whose literal parts are folders not to skip.
    naming: &'a [&'a str],
    /// Whether to look inside a folder, given its path from the start.
    enters: F,
    deadline: Deadline,
    /// Paths from the start that are still to be given; the next is last.
    ahead: Vec<(String, Kind)>,
    /// None if `.gitignore` has no say.
    ignored: Option<Ignored>,
    /// The last ignored folder that a glob named, in which nothing more is ignored.
    wanted_whole: Option<String>,
    pub gaps: Gaps,
}

impl<'a, F: Fn(&str) -> bool> Walk<'a, F> {
    pub fn new(
        start: &'a Place<'a>,
        naming: &'a [&'a str],
        enters: F,
        deadline: Deadline,
    ) -> Result<Self> {
        let mut walk = Self {
            start,
            naming,
            enters,
            deadline,
            ahead: Vec::new(),
            ignored: None,
            wanted_whole: None,
            gaps: Gaps::default(),
        };
        walk.queue("", start.view.children(&start.real)?);
        Ok(walk)
    }

    /// Has it skip the folders that `.gitignore` names too.
    pub fn without_ignored(self, skips: bool) -> Self {
        Self { ignored: skips.then(|| Ignored::above(self.start)).flatten(), ..self }
    }

    fn queue(&mut self, folder: &str, children: BTreeMap<String, Kind>) {
        let first = self.ahead.len();
        self.ahead
            .extend(children.into_iter().map(|(name, kind)| (path::join(folder, &name), kind)));
        // A folder sorts as the paths inside it do, with a slash after its name.
        let slash = |kind: Kind| (kind == Kind::Folder).then_some(b'/');
        self.ahead[first..].sort_by(|(a, a_kind), (b, b_kind)| {
            let (a, b) = (&a[folder.len()..], &b[folder.len()..]);
            b.bytes().chain(slash(*b_kind)).cmp(a.bytes().chain(slash(*a_kind)))
        });
    }

    /// Queues what is inside `folder`. False if the folder is to be skipped.
    fn enter(&mut self, folder: &str) -> bool {
        let name = path::split(folder).1;
        let mut parts = self.naming.iter().flat_map(|glob| glob.split(['/', '{', ',', '}']));
        let is_named = parts.any(|part| part == name);
        let real = path::join(&self.start.real, folder);
        let mut ignored = self.ignored.as_mut().filter(|_| {
            self.wanted_whole.as_ref().is_none_or(|it| path::under(folder, it).is_none())
        });
        let is_ignored = ignored.as_mut().is_some_and(|it| it.has(&real));
        if is_ignored && is_named {
            self.wanted_whole = Some(folder.to_owned());
        }
        if !is_named && (is_ignored || skip::by_name(name)) {
            return false;
        }
        if (self.enters)(folder) {
            match self.start.view.children(&real) {
                Ok(children)
                    if !is_named
                        && skip::by_content(name, |child| children.contains_key(child)) =>
                {
                    return false;
                }
                Ok(children) => {
                    if let Some(ignored) = ignored.filter(|_| children.contains_key(ignored::FILE))
                    {
                        ignored.enter(self.start, &real);
                    }
                    self.queue(folder, children);
                }
                Err(error) => self.gaps.unreadable.push((folder.to_owned(), error)),
            }
        }
        true
    }
}

impl<F: Fn(&str) -> bool> Iterator for Walk<'_, F> {
    type Item = (String, Kind);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (relative, kind) = self.ahead.pop()?;
            if self.deadline.check().is_err() {
                self.gaps.is_out_of_time = true;
                self.ahead.clear();
            } else if kind != Kind::Folder || self.enter(&relative) {
                return Some((relative, kind));
            } else {
                self.gaps.skipped.push(relative);
            }
        }
    }
}
