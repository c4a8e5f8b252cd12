//! Finding paths by pattern.

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};

use super::path;
use super::read::Reader;
use super::tree::Kind;
use super::walk::Walk;
use crate::error::{Error, ErrorCode, Result, fail};
use crate::text::{clipped, size};

const MAX_GLOB_BYTES: usize = 64 << 10;
const MAX_BRACES: usize = 64;

fn compile(pattern: &str) -> Result<Glob> {
    if pattern.matches('{').count() > MAX_BRACES {
        fail!(TooLarge, "A glob may have {MAX_BRACES} groups in braces. Use a simpler one.");
    }
    let mut builder = GlobBuilder::new(pattern);
    builder.literal_separator(true).backslash_escape(true).empty_alternates(true);
    builder.build().map_err(|problem| invalid(&problem))
}

fn invalid(problem: &globset::Error) -> Error {
    ErrorCode::BadRequest.because(format!(
        "{}. A glob has *, **, ?, [abc] and {{a,b}}; put a backslash before one that is literal.",
        clipped(&problem.to_string(), 300)
    ))
}

fn compile_all(patterns: impl Iterator<Item = String>) -> Result<GlobSet> {
    let (mut set, mut total) = (GlobSetBuilder::new(), 0);
    for pattern in patterns {
        total += pattern.len() + 1;
        if total > MAX_GLOB_BYTES {
            fail!(
                TooLarge,
                "The globs of one call may come to {}. Use fewer.",
                size(MAX_GLOB_BYTES)
            );
        }
        set.add(compile(&pattern)?);
    }
    set.build().map_err(|problem| invalid(&problem))
}

/// Globs that pick files out of a walk. As in `.gitignore`, one with no slash holds at any depth,
/// and one that matches a folder covers all that is in it.
pub(super) struct Filter(GlobSet);

impl Filter {
    pub fn new<'p>(patterns: impl IntoIterator<Item = &'p str>) -> Result<Self> {
        let forms = patterns.into_iter().flat_map(|pattern| {
            let tidy = path::parts(pattern).collect::<Vec<_>>().join("/");
            let is_anchored = pattern.trim_end_matches('/').contains('/');
            let own = if is_anchored { tidy } else { format!("**/{tidy}") };
            // `src/*` means the files of that folder, and not those further in.
            let inside = (!own.ends_with('*')).then(|| format!("{own}/**"));
            [Some(own), inside].into_iter().flatten()
        });
        compile_all(forms).map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A glob may be written from the folder that was searched, or from the workspace's root.
    pub fn matches(&self, from_start: &str, from_root: &str) -> bool {
        self.0.is_match(from_start) || (from_root != from_start && self.0.is_match(from_root))
    }
}

impl Reader<'_> {
    pub fn glob(
        &self,
        pattern: &str,
        cwd: Option<&str>,
        exclude: &[String],
    ) -> Result<Vec<String>> {
        if pattern.is_empty() || pattern.starts_with('!') {
            fail!(
                BadRequest,
                "A glob cannot be empty or start with `!`. Match with `**/*`, and leave out with `exclude`."
            );
        }
        let cwd = self.locate(cwd.unwrap_or_default())?;
        cwd.view.existing(&cwd.real)?;
        let wanted = if pattern.ends_with('/') { Kind::Folder } else { Kind::File };

        // The folders before the first wildcard are gone to, and not looked for.
        let pattern = pattern.trim_end_matches('/');
        let wildcard = pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len());
        let (fixed, rest) = pattern.split_at(pattern[..wildcard].rfind('/').map_or(0, |at| at + 1));
        let start = self.locate(&if fixed.starts_with('/') {
            fixed.to_owned()
        } else {
            path::join(&cwd.spelled, fixed)
        })?;

        let matcher = compile_all([rest.to_owned()].into_iter())?;
        let exclude = Filter::new(exclude.iter().map(String::as_str))?;
        let is_excluded = |relative: &str| {
            let path = path::join(&start.spelled, relative);
            exclude.matches(path::under(&path, &cwd.spelled).unwrap_or(&path), &path)
        };
        let depth = if rest.contains("**") { usize::MAX } else { rest.matches('/').count() };
        let enters = |folder: &str| folder.matches('/').count() < depth && !is_excluded(folder);

        let naming = [rest];
        let mut walk = Walk::new(&start, &naming, enters, self.search_deadline())?;
        let (mut paths, mut total) = (Vec::new(), 0);
        for (relative, kind) in &mut walk {
            if !matcher.is_match(&relative) || is_excluded(&relative) {
                continue;
            }
            let kind = if kind == Kind::Link {
                start.stat_through(&relative)?.map(|to| to.kind)
            } else {
                Some(kind)
            };
            if kind == Some(wanted) {
                paths.push(start.show(&relative));
                total += start.spelled.len() + relative.len() + size_of::<String>();
            }
            if total > self.call_bytes() {
                fail!(
                    TooLarge,
                    "The matching paths come to over {}. Narrow the pattern.",
                    size(self.call_bytes())
                );
            }
        }
        walk.gaps.require_none()?;
        paths.sort();
        Ok(paths)
    }
}
