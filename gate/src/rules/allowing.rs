//! Which rule allows something.

use super::set::{Allowance, Group};
use super::{
    Aim, CommandLine, NamedFile, PathUse, Pattern, Rule, Rules, SimpleCommand, Stance, command,
    path,
};
use crate::protected::has_git_part;

#[derive(Clone, Copy)]
pub(crate) struct Allowing<'a> {
    pub(super) rules: &'a Rules,
    /// A few that are not worth an index: remembered ones, or ones that are being tried.
    pub(super) more: &'a [Rule],
}

impl<'a> Allowing<'a> {
    /// A rule that allows it, if every grant has one. `spares_full` excuses those with full access.
    pub(super) fn agreed(
        self,
        searches: &[(Group, Option<&str>)],
        spares_full: bool,
        matches: impl Fn(&Pattern) -> bool,
    ) -> Option<&'a Rule> {
        if let Some(rule) = self.more.iter().find(|rule| matches(&rule.pattern)) {
            return Some(rule);
        }
        let mut found = Vec::new();
        for &(group, text) in searches {
            self.rules.index(group).for_candidates(text, |entry| {
                found.extend(
                    (entry.stance == Stance::Allow && matches(&entry.rule.pattern))
                        .then_some(entry),
                );
            });
        }
        let agrees = |(grant, own): (usize, &Allowance)| {
            (spares_full && own.is_full) || found.iter().any(|it| it.grant == grant)
        };
        found
            .first()
            .filter(|_| self.rules.allow.iter().enumerate().all(agrees))
            .map(|entry| &entry.rule)
    }

    pub fn of_path(self, used: PathUse, path: &str) -> Option<&'a Rule> {
        let (inside, absolute) = self.rules.both_ways(path);
        let texts =
            [inside, absolute.as_deref()].map(|it| path::searchable(it.unwrap_or_default()));
        let searches = [(Group::Paths, Some(&*texts[0])), (Group::SystemPaths, Some(&*texts[1]))];
        self.agreed(&searches, true, |pattern| {
            let Pattern::Path(own, pattern) = pattern else { return false };
            let path = if pattern.is_on_system { absolute.as_deref() } else { inside };
            *own == used && path.is_some_and(|path| pattern.matches(path))
        })
    }

    pub fn of_command(self, simple: &SimpleCommand) -> Option<&'a Rule> {
        let text = command::searchable(&simple.words[simple.decisive.start..]);
        self.agreed(
            &[(Group::Commands, text)],
            true,
            |it| matches!(it, Pattern::Command(it) if it.is_any() || it.matches(simple)),
        )
    }

    /// A rule that allows it. Of a command that needs several, the first.
    pub fn of(self, aim: &Aim) -> Option<&'a Rule> {
        match aim {
            Aim::Path(used, path) => self.of_path(*used, path),
            Aim::Command(CommandLine { certain, files, .. }) => {
                let is_open = |NamedFile { path, used, is_secret }: &NamedFile| match used {
                    PathUse::Read => !is_secret || self.of_path(*used, path).is_some(),
                    PathUse::Write => !has_git_part(path) && self.of_path(*used, path).is_some(),
                };
                let by_parts = || {
                    let each = certain.as_ref()?.iter().map(|simple| self.of_command(simple));
                    each.collect::<Option<Vec<_>>>()?
                        .first()
                        .copied()
                        .filter(|_| files.iter().all(is_open))
                };
                let is_any = |it: &Pattern| matches!(it, Pattern::Command(it) if it.is_any());
                self.agreed(&[(Group::Commands, Some(""))], true, is_any).or_else(by_parts)
            }
            Aim::Http(request) => self.agreed(
                &[(Group::Requests, Some(&request.host))],
                true,
                |it| matches!(it, Pattern::Http(it) if it.matches(request)),
            ),
            Aim::Action(call) => {
                let searches: Vec<_> =
                    call.names.iter().map(|name| (Group::Actions, Some(&**name))).collect();
                self.agreed(
                    &searches,
                    true,
                    |it| matches!(it, Pattern::Action(it) if it.matches(call)),
                )
            }
        }
    }
}
