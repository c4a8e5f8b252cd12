//! Finding paths by pattern.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::ops::Range;

use globset::{GlobSet, GlobSetBuilder};
use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use schemars::JsonSchema;
use serde::Serialize;
use turnbox_gate::{Result, fail, size};

use super::gaps::{Gaps, Omission};
use super::glob_syntax::{compile, invalid, readings};
use super::read::{Place, Reader};
use super::resolve::LastLink;
use super::tree::Kind;
use super::view::Deadline;
use super::walk::Walk;
use super::{path, skip};
use crate::os;

const MAX_GLOB_BYTES: usize = 64 << 10;

struct Globs {
    plain: GlobSet,
    /// Those with a `?`, which globset takes for one byte and not for one character.
    wide: Option<Regex>,
}

impl Globs {
    fn new(patterns: impl IntoIterator<Item = String>) -> Result<Self> {
        let (mut plain, mut wide) = (GlobSetBuilder::new(), Vec::new());
        for pattern in patterns {
            let glob = compile(&pattern)?;
            if pattern.contains('?') {
                let between_stars = glob.regex().split("[^/]*");
                let each = between_stars.map(|part| part.replace("[^/]", "(?u:[^/])"));
                wide.push(each.collect::<Vec<_>>().join("[^/]*"));
            } else {
                plain.add(glob);
            }
        }
        let of_bytes = syntax::Config::new().utf8(false).dot_matches_new_line(true);
        let wide = (!wide.is_empty()).then(|| {
            Regex::builder().syntax(of_bytes).build_many(&wide).map_err(|problem| invalid(&problem))
        });
        Ok(Self {
            plain: plain.build().map_err(|problem| invalid(&problem))?,
            wide: wide.transpose()?,
        })
    }

    fn is_match(&self, path: &str) -> bool {
        self.plain.is_match(path) || self.wide.as_ref().is_some_and(|wide| wide.is_match(path))
    }
}

fn check_size<'p>(patterns: impl IntoIterator<Item = &'p str>) -> Result<()> {
    if patterns.into_iter().map(|pattern| pattern.len() + 1).sum::<usize>() > MAX_GLOB_BYTES {
        fail!(TooLarge, "The globs of one call may come to {}. Use fewer.", size(MAX_GLOB_BYTES));
    }
    Ok(())
}

/// Globs that pick files out of a walk. As in `.gitignore`, one with no slash holds at any depth,
/// and one that matches a folder covers all that is in it.
pub(super) struct Filter(Globs);

impl Filter {
    pub fn new<'p>(patterns: impl IntoIterator<Item = &'p str> + Clone) -> Result<Self> {
        check_size(patterns.clone())?;
        let patterns = patterns.into_iter().map(readings).collect::<Result<Vec<_>>>()?;
        let forms = patterns.iter().flatten().flat_map(|pattern| {
            let tidy = path::parts(pattern).collect::<Vec<_>>().join("/");
            let is_anchored = pattern.trim_end_matches('/').contains('/');
            let own = if is_anchored { tidy } else { format!("**/{tidy}") };
            // `src/*` means the files of that folder, and not those further in.
            let inside = (!own.ends_with('*')).then(|| format!("{own}/**"));
            [Some(own), inside].into_iter().flatten()
        });
        Globs::new(forms).map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.plain.is_empty() && self.0.wide.is_none()
    }

    /// A glob may be written from the folder that was searched, or from the workspace's root.
    pub fn matches(&self, from_start: &str, from_root: &str) -> bool {
        self.0.is_match(from_start) || (from_root != from_start && self.0.is_match(from_root))
    }
}

/// Some of a glob's results.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Paths {
    /// In order.
    pub paths: Vec<String>,
    /// The folders and links that were not looked in. To look in one, pass it as `path`.
    pub skipped: Vec<String>,
    /// The `offset` of the next page, if there is one.
    pub next_offset: Option<usize>,
}

impl Reader<'_> {
    pub fn glob(
        &self,
        pattern: &str,
        cwd: Option<&str>,
        exclude: &[String],
    ) -> Result<Vec<String>> {
        Ok(self.find_all(pattern, cwd, exclude, false)?.0)
    }

    pub fn glob_page(
        &self,
        pattern: &str,
        cwd: Option<&str>,
        skips_ignored: bool,
        range: Range<usize>,
    ) -> Result<Paths> {
        let (all, skipped) = self.find_all(pattern, cwd, &[], skips_ignored)?;
        let next_offset = (all.len() > range.end).then_some(range.end);
        Ok(Paths {
            paths: all.into_iter().take(range.end).skip(range.start).collect(),
            skipped,
            next_offset,
        })
    }

    /// Gives what was skipped too.
    fn find_all(
        &self,
        pattern: &str,
        cwd: Option<&str>,
        exclude: &[String],
        skips_ignored: bool,
    ) -> Result<(Vec<String>, Vec<String>)> {
        if pattern.is_empty() || pattern.starts_with('!') {
            fail!(
                BadRequest,
                "A glob cannot be empty or start with `!`. Match with `**/*`, and leave out with the `exclude` of fs.glob."
            );
        }
        let cwd = self.locate(cwd.unwrap_or_default())?;
        cwd.view.existing(&cwd.real)?;
        check_size([pattern])?;
        let exclude = Filter::new(exclude.iter().map(String::as_str))?;
        let deadline = self.search_deadline();
        let mut found = Found { skips_ignored, ..Found::default() };
        for reading in readings(pattern)? {
            self.find(&reading, &cwd, &exclude, deadline, &mut found)?;
        }
        let mut paths: Vec<_> = found.paths.into_values().collect();
        paths.sort();
        Ok((paths, found.skipped.into_iter().collect()))
    }

    fn find(
        &self,
        pattern: &str,
        cwd: &Place<'_>,
        exclude: &Filter,
        deadline: Deadline,
        found: &mut Found,
    ) -> Result<()> {
        let wanted = if pattern.ends_with('/') { Kind::Folder } else { Kind::File };

        // The folders before the first wildcard are gone to, and not looked for.
        let pattern = pattern.trim_end_matches('/');
        let wildcard = pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len());
        let (fixed, rest) = pattern.split_at(pattern[..wildcard].rfind('/').map_or(0, |at| at + 1));
        let start = self.locate(&if os::under_root(fixed).is_some() {
            fixed.to_owned()
        } else {
            path::join(&cwd.spelled, fixed)
        })?;

        let matcher = Globs::new([rest.to_owned()])?;
        let is_excluded = |relative: &str| {
            let path = path::join(&start.spelled, relative);
            exclude.matches(path::under(&path, &cwd.spelled).unwrap_or(&path), &path)
        };
        let depth = if rest.contains("**") { usize::MAX } else { rest.matches('/').count() };
        let enters = |folder: &str| folder.matches('/').count() < depth && !is_excluded(folder);

        let naming = [rest];
        let mut walk =
            Walk::new(&start, &naming, enters, deadline)?.without_ignored(found.skips_ignored);
        let mut links = Vec::new();
        for (relative, kind) in &mut walk {
            if kind == Kind::Link && enters(&relative) && may_hide_files(&start, &relative, rest) {
                links.push((relative.clone(), Omission::Link));
            }
            if !matcher.is_match(&relative) || is_excluded(&relative) {
                continue;
            }
            let kind = if kind == Kind::Link {
                start.stat_through(&relative)?.map(|to| to.kind)
            } else {
                Some(kind)
            };
            if kind == Some(wanted) {
                let real = path::join(&start.real, &relative);
                found.paths.entry(real).or_insert_with(|| start.show(&relative));
                found.bytes += start.spelled.len() + relative.len() + size_of::<String>();
            }
            if found.bytes > self.call_bytes() {
                fail!(
                    TooLarge,
                    "The matching paths come to over {}. Narrow the pattern.",
                    size(self.call_bytes())
                );
            }
        }
        walk.gaps.omitted = links;
        self.warn(walk.gaps.warning(&start));
        let (mut skipped, omitted) = (take(&mut walk.gaps.skipped), take(&mut walk.gaps.omitted));
        skipped.retain(|folder| enters(folder) || matcher.is_match(folder));
        found.skipped.extend(Gaps { skipped, omitted, ..Gaps::default() }.into_paths(&start));
        walk.gaps.require_none()
    }
}

/// False for a link to a file, or to a folder that `pattern` goes through under its own name.
fn may_hide_files(start: &Place<'_>, link: &str, pattern: &str) -> bool {
    let Ok(target) = start.view.resolve(&path::join(&start.real, link), LastLink::Follow) else {
        return true;
    };
    let is_walked = path::under(&target.real, &start.real).is_some_and(|inside| {
        pattern.starts_with("**/") && !path::parts(inside).any(skip::by_name)
    });
    !is_walked && start.kind_through(link) == Some(Kind::Folder)
}

#[derive(Default)]
struct Found {
    /// By where each really is, since two readings can spell one folder in two ways.
    paths: BTreeMap<String, String>,
    bytes: usize,
    skips_ignored: bool,
    skipped: BTreeSet<String>,
}
