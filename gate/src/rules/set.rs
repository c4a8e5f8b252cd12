//! A grant's rules, and what they say of each thing that a call aims at.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::allowing::Allowing;
use super::index::Index;
use super::path::{self, ANY_NAME, PathPattern};
use super::{Aim, CommandLine, HttpRequest, PathUse, Pattern, Rule, command};
use crate::protected::has_git_part;

/// The system's folders without which no command starts. A project's rule on such a name means its own.
const NEEDED_TO_RUN: [&str; 6] = ["", "bin", "lib", "lib64", "sbin", "usr"];

/// What a rule says of what it matches. The later beats the earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, derive_more::Display)]
#[display(rename_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Stance {
    /// It goes ahead.
    Allow,
    /// A person is asked.
    Ask,
    /// It is refused.
    Deny,
}

/// A rule that asks or denies.
pub(crate) type Restriction<'a> = (Stance, &'a Rule);

/// A turn's rules. Their JSON is a stored format.
#[derive(Clone, Default, derive_more::Debug, Serialize, Deserialize)]
pub struct Rules {
    deny: Vec<Rule>,
    ask: Vec<Rule>,
    /// Its own grant's, and that of each turn that led to it. All must agree.
    pub(super) allow: Vec<Allowance>,
    /// For a turn that another started: [what each grant of nothing has](Self::openings).
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) opened: Vec<Vec<Rule>>,
    /// The workspace's absolute path, with a slash after it.
    #[serde(skip)]
    workspace: String,
    /// Rules on paths again, for where their links lead.
    #[serde(skip)]
    linked: Vec<(Stance, Rule)>,
    /// Whether it is known that no rule which starts at the system's root denies or asks inside the workspace.
    #[serde(skip)]
    are_apart: bool,
    #[serde(skip)]
    #[debug(skip)]
    indexes: OnceLock<[Index<Entry>; 5]>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Allowance {
    /// Whether that grant has full access, and so needs no rule.
    pub is_full: bool,
    rules: Vec<Rule>,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub stance: Stance,
    /// If it allows, for which of the allowances.
    pub grant: usize,
    pub rule: Rule,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Group {
    Paths,
    SystemPaths,
    Commands,
    Requests,
    Actions,
}

impl Pattern {
    fn group_and_hint(&self) -> (Group, String) {
        match self {
            Self::Path(_, it) if it.is_on_system => (Group::SystemPaths, it.hint()),
            Self::Path(_, it) => (Group::Paths, it.hint()),
            Self::Command(it) => (Group::Commands, it.hint()),
            Self::Http(it) => (Group::Requests, it.hint()),
            Self::Action(it) => (Group::Actions, it.hint()),
        }
    }
}

/// What is under `folder`, which ends with a slash, in any letter case.
fn under<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    path.strip_prefix(folder).filter(|_| !folder.is_empty()).or_else(|| {
        let (last, _) = path.match_indices('/').nth(folder.matches('/').count().checked_sub(1)?)?;
        let (start, rest) = path.split_at(last + 1);
        (path::any_spelling(start) == path::any_spelling(folder)).then_some(rest)
    })
}

/// Where git keeps the content and the names of all files.
fn is_gits_copy(path: &str) -> bool {
    let is_store =
        |part: &str| ["objects", "index", "lfs"].iter().any(|it| part.eq_ignore_ascii_case(it));
    let may_be =
        !path.is_ascii() || path.as_bytes().windows(3).any(|it| it.eq_ignore_ascii_case(b"git"));
    may_be && {
        let starts = path.match_indices('/').map(|(at, _)| path.split_at(at));
        starts
            .filter(|(_, rest)| rest.split('/').any(is_store))
            .any(|(start, _)| has_git_part(start))
    }
}

impl Rules {
    pub(crate) fn add(&mut self, stance: Stance, rule: Rule) {
        self.are_apart = false;
        self.indexes = OnceLock::new();
        if stance != Stance::Deny {
            self.opened.iter_mut().for_each(|rules| rules.push(rule.clone()));
        }
        match stance {
            Stance::Deny => self.deny.push(rule),
            Stance::Ask => self.ask.push(rule),
            Stance::Allow => {
                self.allow.resize_with(self.allow.len().max(1), Allowance::default);
                self.allow.iter_mut().for_each(|it| it.rules.push(rule.clone()));
            }
        }
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.deny.is_empty() && !self.can_lift()
    }

    /// Whether any could let a call go ahead that the access table refuses.
    pub(crate) fn can_lift(&self) -> bool {
        !self.ask.is_empty() || !self.allow.is_empty()
    }

    /// Whether any may lead to a command being started.
    pub(crate) fn can_start_commands(&self) -> bool {
        self.index(Group::Commands).any(|it| it.stance != Stance::Deny)
    }

    /// Those of one stance. An allowing one is left out unless every grant has it or needs none.
    pub fn listed(&self, stance: Stance) -> Vec<&Rule> {
        match stance {
            Stance::Deny => self.deny.iter().collect(),
            Stance::Ask => self.ask.iter().collect(),
            Stance::Allow => {
                let least = self.allow.iter().min_by_key(|it| it.is_full);
                let others: Vec<_> =
                    self.allow.iter().filter(|it| Some(*it) != least && !it.is_full).collect();
                let all = least.into_iter().flat_map(|it| &it.rules);
                all.filter(|rule| others.iter().all(|it| it.rules.contains(rule))).collect()
            }
        }
    }

    /// What two grants deny or ask, and what both allow. Each comes with whether its access is
    /// full, and whether it starts from nothing.
    pub(crate) fn of_both(both: [(&Self, bool, bool); 2]) -> Self {
        fn extend<T: PartialEq + Clone>(all: &mut Vec<T>, more: &[T]) {
            let new: Vec<_> = more.iter().filter(|it| !all.contains(it)).cloned().collect();
            all.extend(new);
        }
        let (mut joined, has_allowances) =
            (Self::default(), both.iter().any(|(it, ..)| !it.allow.is_empty()));
        for (own @ Self { deny, ask, allow, .. }, is_full, needs_rules) in both {
            if needs_rules {
                extend(&mut joined.opened, &own.openings());
            }
            let mut allow = allow.clone();
            allow.resize_with(allow.len().max(has_allowances.into()), Allowance::default);
            allow.iter_mut().for_each(|it| it.is_full |= is_full);
            extend(&mut joined.deny, deny);
            extend(&mut joined.ask, ask);
            extend(&mut joined.allow, &allow);
        }
        joined
    }

    fn restricted_paths(&self) -> impl Iterator<Item = (Stance, &Rule, PathUse, &PathPattern)> {
        let own = [(Stance::Deny, &self.deny), (Stance::Ask, &self.ask)];
        let own = own
            .into_iter()
            .flat_map(|(stance, rules)| rules.iter().map(move |rule| (stance, rule)));
        own.chain(self.linked.iter().map(|(stance, rule)| (*stance, rule))).filter_map(
            |(stance, rule)| {
                let Pattern::Path(used, pattern) = &*rule.pattern else { return None };
                Some((stance, rule, *used, pattern))
            },
        )
    }

    /// For a turn in `workspace`. `real` follows the links in an absolute path, if that exists.
    /// A rule that denies or asks then holds for where its own path leads, too.
    pub fn in_workspace(&self, workspace: &str, real: impl Fn(&str) -> Option<String>) -> Self {
        let with_slash = format!("{}/", workspace.trim_end_matches('/'));
        let own = Self {
            linked: Vec::new(),
            indexes: OnceLock::new(),
            workspace: with_slash,
            ..self.clone()
        };
        let mut linked = Vec::new();
        for (stance, rule, used, pattern) in own.restricted_paths() {
            let (start, _) = pattern.split();
            let meant =
                format!("{}{start}", if pattern.is_on_system { "/" } else { &own.workspace });
            let through_links = real(&meant).filter(|real| real != meant.trim_end_matches('/'));
            // As in `.gitignore` it starts at the workspace, and whoever wrote it may have meant the system.
            let is_in_doubt = pattern.starts_with_a_slash()
                && !pattern.is_on_system
                && !NEEDED_TO_RUN.contains(&start.trim_end_matches('/'))
                && real(&meant).is_none();
            let on_system = is_in_doubt.then(|| real(&format!("/{start}"))).flatten();
            let moved =
                through_links.into_iter().chain(on_system).map(|folder| pattern.moved_to(&folder));
            for moved in moved.filter(|it| {
                pattern.is_on_system || !it.may_match(&(own.workspace.clone() + ANY_NAME))
            }) {
                linked.push((
                    stance,
                    Rule { text: rule.text.clone(), pattern: Pattern::Path(used, moved).into() },
                ));
            }
        }
        let (own, top) =
            (Self { linked, ..own }, path::any_spelling(workspace.trim_end_matches('/')));
        let is_apart = |pattern: &PathPattern| {
            let start = path::any_spelling(format!("/{}", pattern.split().0).trim_end_matches('/'));
            !pattern.is_on_system || !(top.starts_with(&start) || start.starts_with(&top))
        };
        let are_apart = own.restricted_paths().all(|(.., pattern)| is_apart(pattern));
        Self { are_apart, ..own }
    }

    /// Where to look for the paths that are denied: each is under one of these. Empty stands for the workspace.
    pub fn denied_places(&self) -> Vec<String> {
        let denied = self.restricted_paths().filter(|(stance, ..)| *stance == Stance::Deny);
        let place = |pattern: &PathPattern| match pattern.split().0 {
            start if pattern.is_on_system => format!("/{start}"),
            _ if pattern.is_floating() => String::new(),
            start => start,
        };
        denied.map(|(.., pattern)| place(pattern)).collect()
    }

    pub(super) fn index(&self, group: Group) -> &Index<Entry> {
        let indexes = self.indexes.get_or_init(|| {
            let own = [(Stance::Deny, 0, &self.deny), (Stance::Ask, 0, &self.ask)].into_iter();
            let allowed =
                self.allow.iter().enumerate().map(|(grant, it)| (Stance::Allow, grant, &it.rules));
            let own = own
                .chain(allowed)
                .flat_map(|(stance, grant, all)| all.iter().map(move |rule| (stance, grant, rule)));
            let mut groups: [Vec<_>; 5] = Default::default();
            for (stance, grant, rule) in
                own.chain(self.linked.iter().map(|(stance, rule)| (*stance, 0, rule)))
            {
                let (group, hint) = rule.pattern.group_and_hint();
                groups[group as usize].push((hint, Entry { stance, grant, rule: rule.clone() }));
            }
            groups.map(Index::new)
        });
        &indexes[group as usize]
    }

    fn strictest(
        &self,
        group: Group,
        text: Option<&str>,
        may_match: impl Fn(Stance, &Pattern) -> bool,
    ) -> Option<Restriction<'_>> {
        let mut found = None::<Restriction<'_>>;
        self.index(group).for_candidates(text, |Entry { stance, rule, .. }| {
            if *stance > found.map_or(Stance::Allow, |(so_far, _)| so_far)
                && may_match(*stance, &rule.pattern)
            {
                found = Some((*stance, rule));
            }
        });
        found
    }

    /// A path from the workspace's root if it is in there, and from the system's if any rule starts there.
    pub(super) fn both_ways<'p>(&self, path: &'p str) -> (Option<&'p str>, Option<String>) {
        let is_absolute = path.starts_with('/');
        let absolute =
            || if is_absolute { path.to_owned() } else { format!("{}{path}", self.workspace) };
        let is_the_root = || path == self.workspace.trim_end_matches('/');
        let inside = if is_absolute {
            under(path, &self.workspace).or_else(|| is_the_root().then_some(""))
        } else {
            Some(path)
        };
        (inside, (!self.index(Group::SystemPaths).is_empty()).then(absolute))
    }

    /// What may not be read may not be changed either.
    pub(crate) fn path_restriction(&self, used: PathUse, path: &str) -> Option<Restriction<'_>> {
        let is_only_inside = self.are_apart && !path.starts_with('/');
        let (inside, absolute) =
            if is_only_inside { (Some(path), None) } else { self.both_ways(path) };
        let search = |group, path: &str, is_from_its_root: bool| {
            self.strictest(group, Some(&path::searchable(path)), |stance, pattern| {
                matches!(pattern, Pattern::Path(own, pattern)
                    if (*own == used || (*own == PathUse::Read && stance == Stance::Deny))
                        && (is_from_its_root || pattern.is_floating())
                        && pattern.may_match(path))
            })
        };
        let own = search(Group::Paths, inside.unwrap_or(path), inside.is_some());
        let on_system = absolute.and_then(|path| search(Group::SystemPaths, &path, true));
        let copied =
            is_gits_copy(path).then(|| self.restricted_paths().find(|it| it.2 == PathUse::Read));
        let copied = copied.flatten().map(|(stance, rule, ..)| (stance, rule));
        [copied, on_system, own].into_iter().flatten().max_by_key(|(stance, _)| *stance)
    }

    /// Whether a rule denies this use of a resolved path, which is [as an aim has it](Aim::Path).
    pub fn denies(&self, used: PathUse, path: &str) -> bool {
        !self.deny.is_empty()
            && self.path_restriction(used, path).is_some_and(|(stance, _)| stance == Stance::Deny)
    }

    /// A rule on something inside `path`, whose meaning a link there would choose.
    pub(crate) fn link_restriction(&self, path: &str) -> Option<Restriction<'_>> {
        let (inside, absolute) = self.both_ways(path);
        let is_below = |pattern: &PathPattern| {
            let (start, rest) = pattern.split();
            let (above, own) = match pattern.is_on_system {
                true => (absolute.as_deref(), format!("/{start}/{rest}")),
                false => (inside, format!("{start}/{rest}")),
            };
            above.is_some_and(|above| under(&own, &format!("{above}/")).is_some())
        };
        self.restricted_paths()
            .find(|(.., it)| is_below(it))
            .map(|(stance, rule, ..)| (stance, rule))
    }

    /// Whether a rule denies it, or asks about it.
    pub fn restricts(&self, aim: &Aim) -> bool {
        self.restriction(aim).is_some()
    }

    /// Whether rules allow it, and none is against it.
    pub fn allows(&self, aim: &Aim) -> bool {
        !self.restricts(aim) && self.allowing(&[]).of(aim).is_some()
    }

    /// Those that allow, with `more` as if every grant had them.
    pub(crate) fn allowing<'a>(&'a self, more: &'a [Rule]) -> Allowing<'a> {
        Allowing { rules: self, more }
    }

    pub(crate) fn restriction(&self, aim: &Aim) -> Option<Restriction<'_>> {
        let strictest = |all: &mut dyn Iterator<Item = Option<_>>| {
            all.flatten().max_by_key(|it: &Restriction<'_>| it.0)
        };
        match aim {
            Aim::Path(used, path) => self.path_restriction(*used, path),
            Aim::Command(CommandLine { possible, files, .. }) => {
                let of_words = possible.iter().map(|words| {
                    let may_match =
                        |_, it: &Pattern| matches!(it, Pattern::Command(it) if it.may_match(words));
                    self.strictest(Group::Commands, command::searchable(words), may_match)
                });
                strictest(
                    &mut of_words.chain(
                        files.iter().map(|file| self.path_restriction(file.used, &file.path)),
                    ),
                )
            }
            Aim::Http(request) => self.strictest(
                Group::Requests,
                Some(&request.host),
                |_, it| matches!(it, Pattern::Http(it) if it.may_match(request)),
            ),
            Aim::Action(call) => strictest(&mut call.names.iter().map(|name| {
                self.strictest(
                    Group::Actions,
                    Some(name),
                    |_, it| matches!(it, Pattern::Action(it) if it.may_match(call)),
                )
            })),
        }
    }

    /// Whether a rule that allows the request, or asks about it, spells out its host. Only then may that be private.
    pub fn names_host_of(&self, request: &HttpRequest) -> bool {
        let names = |it: &Pattern| matches!(it, Pattern::Http(it) if it.is_for_one_host() && it.matches(request));
        let host = Some(&*request.host);
        self.can_lift()
            && (self.allowing(&[]).agreed(&[(Group::Requests, host)], false, names).is_some()
                || self.strictest(Group::Requests, host, |_, it| names(it)).is_some())
    }
}
