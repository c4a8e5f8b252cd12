//! Finding lines, with ripgrep's matcher and searcher.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use cap_std::fs::Dir;
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Encoding, Searcher, SearcherBuilder};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnbox_gate::protected::SAMPLE_BYTES;
use turnbox_gate::{CheckedPath, Result, clipped, error, fail, size};

use super::gaps::{Gaps, Omission};
use super::glob::Filter;
use super::glob_syntax::members;
use super::read::{Place, Reader};
use super::search_lines::Lines;
use super::search_source::{Screened, WithoutReturns};
use super::tree::{Kind, open_unwaited};
use super::view::{Deadline, Timed};
use super::walk::Walk;
use super::{FileKind, Label, path};
use crate::os;
use crate::text::other_unicode_forms;

const MAX_PATTERN_BYTES: usize = 64 << 10;
/// Files are searched this many at a time, while the next lot is being found.
const BATCH_FILES: usize = 1024;

#[derive(Debug)]
pub struct Query {
    pub pattern: String,
    pub path: String,
    /// Globs, of which a file must match one. One that starts with `!` leaves files out.
    pub include: Vec<String>,
    pub is_regex: bool,
    pub is_case_sensitive: bool,
    pub encoding: Label,
}

/// What a page of results has, beyond single lines from anywhere.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extent {
    /// How many lines before and after each match.
    pub context: usize,
    pub is_files_only: bool,
    /// Whether a match may go on past the end of a line.
    pub is_multiline: bool,
    /// Whether the folders that `.gitignore` names are passed over.
    pub skips_ignored: bool,
}

/// A matching line.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Hit {
    pub path: String,
    /// From 1.
    pub line: u64,
    /// The lines before it, as many as `context` asks for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub before: Vec<String>,
    /// The line; of a long one, the part around the match.
    pub text: String,
    /// Those after it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
}

/// Some of a search's results.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Page {
    pub matches: Vec<Hit>,
    /// With `files_only`, these in place of the matches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<Vec<String>>,
    /// What was not searched. To search one of these folders or links, pass it as `path`.
    pub skipped: Vec<String>,
    /// Whether time ran out or something could not be read, so that a missing match proves nothing.
    pub partial: bool,
    /// The `offset` of the next page, if there is one.
    pub next_offset: Option<usize>,
    /// Why files were skipped, and what would search them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

impl Reader<'_> {
    pub(super) fn search_deadline(&self) -> Deadline {
        Deadline::after(self.workspace.limits().search_timeout)
    }

    /// Every matching line, or an error.
    pub fn search_all(&self, query: &Query) -> Result<Vec<Hit>> {
        let start = self.locate(&query.path)?;
        let search = Search::new(&start, query, Extent::default(), None, self)?;
        let (hits, gaps) = search.run(query)?;
        self.note_secrets(&hits);
        if search.is_over_budget() {
            fail!(
                TooLarge,
                "The matching lines come to over {}. Narrow the query, `path` or `include`.",
                size(self.call_bytes())
            );
        }
        self.warn(gaps.warning(&start));
        gaps.require_none().map(|()| hits)
    }

    fn note_secrets(&self, hits: &[Hit]) {
        if self.permit.observer().is_some()
            && hits.iter().any(|hit| turnbox_gate::protected::has_secret_name(&hit.path))
        {
            self.permit.note_secret();
        }
    }

    pub fn search_page(&self, query: &Query, extent: Extent, range: Range<usize>) -> Result<Page> {
        let start = self.locate(&query.path)?;
        // One more than is shown tells whether there is another page.
        let search = Search::new(&start, query, extent, Some(range.end + 1), self)?;
        let (hits, gaps) = search.run(query)?;
        self.note_secrets(&hits);
        let next_offset = (hits.len() > range.end).then_some(range.end);
        let mut shown = hits.into_iter().take(range.end).skip(range.start);
        Ok(Page {
            next_offset,
            files: extent.is_files_only.then(|| shown.by_ref().map(|hit| hit.path).collect()),
            matches: shown.collect(),
            partial: gaps.is_out_of_time || !gaps.unreadable.is_empty(),
            warning: gaps.warning(&start),
            skipped: gaps.into_paths(&start),
        })
    }
}

struct Search<'a> {
    start: &'a Place<'a>,
    matcher: RegexMatcher,
    encoding: Option<Encoding>,
    extent: Extent,
    /// Whether the query is the same bytes in any encoding that extends ASCII.
    is_ascii_literal: bool,
    /// For a page, how many hits are wanted. Their lines are then cut to excerpts.
    wanted: Option<usize>,
    max_bytes: usize,
    bytes: AtomicUsize,
    deadline: Deadline,
    may_read_secrets: bool,
}

/// What one thread keeps from file to file.
struct Worker {
    searcher: Searcher,
    /// Its own copy, so that threads do not contend for the regex's scratch space.
    matcher: RegexMatcher,
    folder: Option<(String, Dir)>,
    /// The start of the file that is being searched.
    sample: Vec<u8>,
    /// How many hits it has found. Its files are in order, so later ones may not be needed.
    found: usize,
}

impl<'a> Search<'a> {
    fn new(
        start: &'a Place<'a>,
        query: &Query,
        extent: Extent,
        wanted: Option<usize>,
        reader: &Reader<'a>,
    ) -> Result<Self> {
        let (max_bytes, deadline) = (reader.call_bytes(), reader.search_deadline());
        let Query { pattern, is_regex, is_case_sensitive, .. } = query;
        if pattern.is_empty() || pattern.len() > MAX_PATTERN_BYTES {
            fail!(BadRequest, "A search is for 1 to {MAX_PATTERN_BYTES} bytes of text. Give that.");
        }
        if !extent.is_multiline && pattern.contains(['\n', '\r']) {
            fail!(
                BadRequest,
                "A search looks within single lines. Give part of one line, or set a search tool's `multiline`."
            );
        }
        let pattern = &pattern.replace('\r', "");
        let mut spellings = vec![pattern.clone()];
        if !is_regex {
            spellings.extend(other_unicode_forms(pattern));
        }
        let matcher = RegexMatcherBuilder::new()
            .fixed_strings(!is_regex)
            .case_insensitive(!is_case_sensitive)
            .multi_line(true)
            .crlf(true)
            .line_terminator((!extent.is_multiline).then_some(b'\n'))
            .size_limit(16 << 20)
            .dfa_size_limit(16 << 20)
            .build_many(&spellings)
            .map_err(|problem| {
                error!(BadRequest, "{}\nThe syntax is Rust's regex, which has no look-around or back-references, and a `\\n` needs a search tool's `multiline`. Mend the pattern, or search for literal text.",
                    clipped(&problem.to_string(), 600))
            })?;
        let codec = query.encoding.codec()?.filter(|&codec| codec != encoding_rs::UTF_8);
        Ok(Self {
            start,
            matcher,
            encoding: codec.and_then(|codec| Encoding::new(codec.name()).ok()),
            extent,
            is_ascii_literal: !is_regex && pattern.is_ascii(),
            wanted,
            max_bytes,
            bytes: AtomicUsize::new(0),
            deadline,
            may_read_secrets: reader.permit.covers_secrets(),
        })
    }

    fn is_over_budget(&self) -> bool {
        self.wanted.is_none() && self.bytes.load(Ordering::Relaxed) > self.max_bytes
    }

    fn run(&self, query: &Query) -> Result<(Vec<Hit>, Gaps)> {
        let (mut hits, mut gaps) = (Vec::new(), Gaps::default());
        let Place { view, real, spelled, .. } = self.start;
        if view.existing(real)?.kind != Kind::Folder {
            view.file(real)?;
            self.gather(self.search_batch(vec![String::new()]), &mut hits, &mut gaps);
            return Ok((hits, gaps));
        }

        let globs = query.include.iter().flat_map(|glob| signed_members(glob));
        let (without, naming): (Vec<_>, Vec<_>) = globs.partition(|glob| glob.starts_with('!'));
        let include = Filter::new(naming.clone())?;
        let exclude = Filter::new(without.iter().map(|glob| &glob[1..]))?;
        let is_in = |filter: &Filter, relative: &str| {
            !filter.is_empty() && filter.matches(relative, &path::join(spelled, relative))
        };
        let is_wanted =
            |file: &str| (include.is_empty() || is_in(&include, file)) && !is_in(&exclude, file);

        let mut walk =
            Walk::new(self.start, &naming, |folder: &str| !is_in(&exclude, folder), self.deadline)?
                .without_ignored(self.extent.skips_ignored);
        let (mut links, leads_to) = (Vec::new(), |link: &str| self.start.kind_through(link));
        let mut next_batch = || -> Vec<String> {
            let files = walk.by_ref().filter(|(path, kind)| {
                let is_missed = *kind == Kind::Link
                    && !is_in(&exclude, path)
                    && (is_wanted(path) || leads_to(path) != Some(Kind::File));
                links.extend(is_missed.then(|| (path.clone(), Omission::Link)));
                *kind == Kind::File && is_wanted(path)
            });
            files.map(|(file, _)| file).take(BATCH_FILES).collect()
        };
        let mut batch = next_batch();
        while !batch.is_empty()
            && !self.is_over_budget()
            && self.wanted.is_none_or(|wanted| hits.len() < wanted)
        {
            let found;
            (batch, found) = rayon::join(&mut next_batch, || self.search_batch(batch));
            self.gather(found, &mut hits, &mut gaps);
        }
        gaps.is_out_of_time |= walk.gaps.is_out_of_time;
        gaps.unreadable.extend(walk.gaps.unreadable);
        gaps.omitted.extend(links);
        gaps.skipped = walk.gaps.skipped;
        Ok((hits, gaps))
    }

    /// Stops at the first file that ran out of time, so that what is given has no holes.
    fn gather(&self, files: Vec<Searched>, hits: &mut Vec<Hit>, gaps: &mut Gaps) {
        for Searched { relative, found, outcome } in files {
            if gaps.is_out_of_time {
                return;
            }
            hits.extend(found);
            match outcome {
                Ok(Some(why)) => gaps.omitted.push((relative, why)),
                Err(cause) if cause.kind() == io::ErrorKind::TimedOut => gaps.is_out_of_time = true,
                Err(cause) if !super::tree::is_missing(&cause) => {
                    let real = path::join(&self.start.real, &relative);
                    let error = self.start.view.tree.error(&real, &cause);
                    gaps.unreadable.push((relative, error));
                }
                _ => {}
            }
        }
    }

    fn search_batch(&self, files: Vec<String>) -> Vec<Searched> {
        let worker = || {
            let mut builder = SearcherBuilder::new();
            builder.encoding(self.encoding.clone()).heap_limit(Some(self.max_bytes.max(1 << 20)));
            let Extent { context, is_multiline, .. } = self.extent;
            builder.before_context(context).after_context(context).multi_line(is_multiline);
            let (matcher, sample) =
                (self.matcher.clone(), Vec::with_capacity(SAMPLE_BYTES as usize));
            Worker { searcher: builder.build(), matcher, folder: None, sample, found: 0 }
        };
        let search = |worker: &mut Worker, relative: String| {
            let mut found = Vec::new();
            let outcome = self.search_file(worker, &relative, &mut found);
            Searched { relative, found, outcome }
        };
        files.into_par_iter().with_min_len(BATCH_FILES / 16).map_init(worker, search).collect()
    }

    fn search_file(
        &self,
        worker: &mut Worker,
        relative: &str,
        hits: &mut Vec<Hit>,
    ) -> io::Result<Option<Omission>> {
        let wants_more = |found: usize| {
            self.wanted.is_none_or(|wanted| found < wanted) && !self.is_over_budget()
        };
        if !wants_more(worker.found) {
            return Ok(None);
        }
        let Place { view, screen, real, spelled } = self.start;
        let spelled = if relative.is_empty() { spelled.clone() } else { String::new() };
        let real =
            screen.check_path(path::join(real, relative), spelled).map_err(io::Error::other)?;
        let is_own = view.draft.get(&real).is_some();
        if real.is_asked_about() && !is_own {
            return Ok(Some(Omission::Asked));
        }
        let mut rest = self.open(worker, &real)?.take(SAMPLE_BYTES);
        let Worker { searcher, matcher, found, sample, .. } = worker;
        sample.clear();
        rest.read_to_end(sample)?;
        if !self.may_read_secrets && !is_own && real.is_closed_secret(sample) {
            return Ok(Some(Omission::Secret));
        }
        match FileKind::of(sample) {
            FileKind::Text => {}
            FileKind::WideText(_) | FileKind::Binary(None) if self.encoding.is_some() => {}
            FileKind::WideText(_) => return Ok(Some(Omission::OtherEncoding)),
            FileKind::Pdf | FileKind::Document(_) => return Ok(Some(Omission::Document)),
            FileKind::Binary(_) => {
                let is_wanted = relative.is_empty() || matcher.is_match(sample) == Ok(true);
                return Ok(is_wanted.then_some(Omission::Binary));
            }
        }
        rest.set_limit(if rest.limit() == 0 { u64::MAX } else { 0 });
        let sink = Lines::new(matcher, self.wanted.is_some(), self.extent.context, hits, |hit| {
            hit.path = self.start.show(relative);
            self.bytes
                .fetch_add(size_of::<Hit>() + hit.path.len() + hit.text.len(), Ordering::Relaxed);
            *found += 1;
            wants_more(*found) && !self.extent.is_files_only
        });
        let marked = encoding_rs::Encoding::for_bom(sample).map(|(codec, _)| codec);
        let is_plain = marked.map_or(self.encoding.is_none(), |codec| codec == encoding_rs::UTF_8);
        let mut source = Screened::new(Timed(sample.chain(rest), self.deadline), is_plain);
        match is_plain && self.extent.is_multiline {
            true => searcher.search_reader(&*matcher, WithoutReturns(&mut source), sink)?,
            false => searcher.search_reader(&*matcher, &mut source, sink)?,
        }
        Ok(match source.is_valid {
            true => None,
            false if source.has_turned_binary => Some(Omission::Binary),
            false if !self.is_ascii_literal => Some(Omission::OtherEncoding),
            false => {
                hits.iter().any(|hit| hit.text.contains('\u{fffd}')).then_some(Omission::Garbled)
            }
        })
    }

    fn open(&self, worker: &mut Worker, real: &CheckedPath<'_>) -> io::Result<Box<dyn Read>> {
        let view = &self.start.view;
        if view.draft.get(real).is_some() {
            return Ok(Box::new(view.open(real).map_err(io::Error::other)?));
        }
        if view.tree.memory().is_some() {
            return Ok(view.tree.read(real).map_err(io::Error::other)?);
        }
        let (parent, name) = path::split(real);
        let folder = match &mut worker.folder {
            Some((open, folder)) if open == parent => folder,
            other => &mut other.insert((parent.to_owned(), view.tree.folder(parent)?)).1,
        };
        Ok(Box::new(open_unwaited(folder, &os::name_from_text(name))?))
    }
}

/// A list with a `!` in it is taken apart, since that holds only for its own member.
fn signed_members(glob: &str) -> Vec<&str> {
    match members(glob).split_first() {
        Some((_, each)) if each.iter().any(|member| member.starts_with('!')) => each.to_vec(),
        _ => vec![glob],
    }
}

struct Searched {
    relative: String,
    found: Vec<Hit>,
    outcome: io::Result<Option<Omission>>,
}
