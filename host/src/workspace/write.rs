//! Staging a change. Every path that any writing tool touches passes through [`Writer::stage`].

use std::io::Read;

use super::draft::{Draft, Source};
use super::files::Reads;
use super::read::{Content, MAX_PATHS, check_json};
use super::resolve::{Anchor, LastLink, Resolved, outside, own_files};
use super::text::{self, Encoding};
use super::tree::Kind;
use super::view::{Deadline, View};
use super::{Workspace, path};
use crate::error::{Result, fail};
use crate::gate::{Permit, Route, WriteFiles};
use crate::store::{ChangeId, Entry, Hash, State};
use crate::sync::lock;
use crate::text::{clipped, size};

/// What must hold of a file for a write to go ahead.
#[derive(Clone, Debug)]
pub(crate) enum Precondition {
    Any,
    Absent,
    Revision(String),
}

/// A path that a caller named, and the SHA-256 of the file now there.
#[derive(Debug)]
pub(crate) struct Touched {
    pub path: String,
    pub revision: Option<Hash>,
}

/// The workspace, to a call that the gate has let change it.
pub(crate) struct Writer<'a> {
    pub(super) workspace: &'a Workspace,
    permit: &'a Permit<WriteFiles>,
    pub(super) draft: Draft,
    reads: Option<&'a Reads>,
    deadline: Deadline,
    /// Where the root's `.git`, its settings and its hooks really are; found on first need.
    git_targets: Option<Vec<String>>,
    may_touch_git: bool,
    pub(super) undoes: Option<ChangeId>,
    pub(super) max_bytes_in_memory: usize,
}

impl<'a> Writer<'a> {
    pub(super) fn new(
        workspace: &'a Workspace,
        permit: &'a Permit<WriteFiles>,
        draft: Draft,
        reads: Option<&'a Reads>,
    ) -> Self {
        let deadline = Deadline::of_a_call();
        Self {
            workspace,
            permit,
            draft,
            reads,
            deadline,
            git_targets: None,
            may_touch_git: false,
            undoes: None,
            max_bytes_in_memory: workspace.limits.memory_bytes.max(workspace.limits.call_bytes),
        }
    }

    pub(super) fn view(&self) -> View<'_> {
        View { tree: &self.workspace.tree, draft: &self.draft, deadline: self.deadline }
    }

    pub(super) fn resolve(&self, given: &str, last_link: LastLink) -> Result<Resolved> {
        match self.workspace.tree.anchor(given) {
            Anchor::System(_) if self.permit.route() != Route::Sdk => Err(outside(given, false)),
            Anchor::System(rest) | Anchor::Tree(rest) => self.view().resolve(&rest, last_link),
        }
    }

    /// Resolves a path that is to be changed. The grant is checked before anything about the file.
    pub(super) fn target(&mut self, given: &str, last_link: LastLink) -> Result<Resolved> {
        self.check_git(given)?;
        let target = self.resolve(given, last_link)?;
        self.check_git(&target.real)?;
        Ok(target)
    }

    fn check_git(&mut self, path: &str) -> Result<()> {
        if self.may_touch_git {
            return Ok(());
        }
        if self.git_targets.is_none() {
            let real = |link| Some(self.view().resolve(link, LastLink::Follow).ok()?.real);
            let targets = [".git", ".git/config", ".git/hooks"].into_iter().filter_map(real);
            self.git_targets = Some(targets.filter(|real| !real.is_empty()).collect());
        }
        let is_in_target =
            |git: &String| path::under(&path::folded(path), &path::folded(git)).is_some();
        let own_part = match self.workspace.tree.anchor(path) {
            Anchor::System(rest) | Anchor::Tree(rest) => rest,
        };
        if path::has_git_part(&own_part) || self.git_targets.iter().flatten().any(is_in_target) {
            self.permit.extend_to_git(path)?;
            self.may_touch_git = true;
        }
        Ok(())
    }

    /// What is at `real` now. A file too large for the journal is refused before it is read.
    pub(super) fn state(&self, real: &str) -> Result<State> {
        let view = self.view();
        if view.draft.get(real).is_some() {
            return view.state(real);
        }
        self.check_room(view.stat(real)?.map_or(0, |stat| stat.size))?;
        let state = view.state(real)?;
        if let (Some(reads), Some(sha256)) = (self.reads, state.sha256()) {
            lock(reads).entry(real.to_owned()).or_insert_with(|| sha256.clone());
        }
        Ok(state)
    }

    pub(super) fn check_room(&self, more_bytes: u64) -> Result<()> {
        let limit = self.workspace.limits.journal_bytes;
        if self.draft.bytes_replaced().saturating_add(more_bytes) > limit {
            fail!(
                TooLarge,
                "One change can replace, move or remove {} of files, so that it can be undone. Do it in parts, or raise `limits.journal_size`.",
                size(limit)
            );
        }
        Ok(())
    }

    /// Stages `after` at `real`, where the caller has just found `current`.
    pub(super) fn stage(
        &mut self,
        real: &str,
        current: State,
        after: State,
        source: Option<Source>,
    ) -> Result<()> {
        if real.is_empty() {
            fail!(
                BadRequest,
                "The workspace itself cannot be replaced, moved or removed. Name a path inside it."
            );
        }
        self.check_git(real)?;
        let reserved = &self.workspace.tree.reserved;
        if reserved.covers(real) || (!after.is_folder() && reserved.leads_through(real)) {
            return Err(own_files(real));
        }
        if super::apply::is_temporary(path::split(real).1) && !after.is_absent() {
            fail!(
                BadRequest,
                "{real} has the name of one of turnbox's temporary files. Choose another."
            );
        }
        let before = self.draft.get(real).map_or(current, |staged| staged.entry.before.clone());
        self.draft.set(Entry { path: real.to_owned(), before, after }, source);
        self.check_memory(self.draft.bytes_in_memory())
    }

    pub(super) fn check_memory(&self, new_bytes: usize) -> Result<()> {
        if self.draft.len() > MAX_PATHS || new_bytes > self.max_bytes_in_memory {
            let limit = size(self.max_bytes_in_memory);
            fail!(
                TooLarge,
                "One change can hold {MAX_PATHS} paths and {limit} of new content. Do it in parts."
            );
        }
        Ok(())
    }

    /// Stages the folders that `real` needs.
    pub(super) fn make_parents(&mut self, real: &str) -> Result<()> {
        if self.view().kind(path::split(real).0)? == Some(Kind::Folder) {
            return Ok(());
        }
        for folder in path::ancestors(real) {
            match self.view().kind(folder)? {
                Some(Kind::Folder) => {}
                None => self.stage(folder, State::Absent, State::Folder { mode: None }, None)?,
                Some(_) => fail!(
                    AlreadyExists,
                    "{folder} is a file, so {real} cannot be inside it. Move it, or use another path."
                ),
            }
        }
        Ok(())
    }

    /// Resolves a file that is to be written, and gives what is there now.
    pub(super) fn writable(
        &mut self,
        given: &str,
        expect: &Precondition,
    ) -> Result<(Resolved, State)> {
        let target = self.target(given, LastLink::Follow)?;
        let current = self.state(&target.real)?;
        if current.is_folder() || given.ends_with('/') {
            let code = if matches!(expect, Precondition::Absent) && current.is_folder() {
                crate::ErrorCode::AlreadyExists
            } else {
                crate::ErrorCode::BadRequest
            };
            return Err(code.because(format!(
                "{} is a folder. Name a file in it.",
                self.workspace.tree.show(&target.spelled)
            )));
        }
        self.check(&target.spelled, &current, expect)?;
        Ok((target, current))
    }

    pub(super) fn check(&self, path: &str, current: &State, expect: &Precondition) -> Result<()> {
        let is_sdk = self.permit.route() == Route::Sdk;
        match (expect, current) {
            (Precondition::Any, _) | (Precondition::Absent, State::Absent) => Ok(()),
            (Precondition::Absent, _) if is_sdk => fail!(
                AlreadyExists,
                "{path} already exists. To replace it, leave out `createOnly`."
            ),
            (Precondition::Absent, _) => fail!(
                AlreadyExists,
                "{path} already exists. To replace it, read it and pass its `sha256` as `expected_sha256`."
            ),
            (Precondition::Revision(expected), State::File { sha256, .. })
                if expected.eq_ignore_ascii_case(sha256) =>
            {
                Ok(())
            }
            (Precondition::Revision(_), State::Absent) => fail!(
                Conflict,
                "{path} does not exist, though a SHA-256 was expected of it. To create it, pass none."
            ),
            // The current hash is withheld, so that the caller cannot retry without looking.
            (Precondition::Revision(expected), _) => fail!(
                Conflict,
                "{path} has changed: its SHA-256 is not {}. Read it again, and redo the change on what is there now.",
                clipped(expected, 64)
            ),
        }
    }

    /// Stages these bytes as the file at `target`, which keeps its mode.
    pub(super) fn put(
        &mut self,
        target: Resolved,
        current: State,
        bytes: Vec<u8>,
    ) -> Result<Touched> {
        let mode = current.mode();
        self.put_with_mode(target, current, bytes, mode)
    }

    pub(super) fn put_with_mode(
        &mut self,
        target: Resolved,
        current: State,
        bytes: Vec<u8>,
        mode: Option<u32>,
    ) -> Result<Touched> {
        self.make_parents(&target.real)?;
        let after = State::of_file(&bytes, mode);
        let revision = after.sha256().cloned();
        self.stage(&target.real, current, after, Some(Source::Memory(bytes.into())))?;
        Ok(Touched { path: target.spelled, revision })
    }

    /// Bytes are written as they are. Text takes the encoding and mark of the file it replaces.
    /// A path that cannot be looked at is left for the write to refuse.
    pub fn is_taken(&mut self, given: &str) -> bool {
        let state = self.target(given, LastLink::Keep).and_then(|target| self.state(&target.real));
        state.is_ok_and(|state| state != State::Absent)
    }

    pub fn write(
        &mut self,
        given: &str,
        content: Content,
        expect: &Precondition,
    ) -> Result<Touched> {
        let (target, current) = self.writable(given, expect)?;
        let bytes = match content {
            Content::Bytes(bytes) => bytes,
            Content::Text(text) => self.style(&target.real, &current)?.0.encode_marked(&text),
        };
        self.put(target, current, bytes)
    }

    /// As [`Self::write`], and lines also end as most of the replaced file's do. This is for text
    /// that a model typed or a program generated, which never has the file's carriage returns.
    pub fn write_lines(
        &mut self,
        given: &str,
        text: &str,
        expect: &Precondition,
    ) -> Result<Touched> {
        let (target, current) = self.writable(given, expect)?;
        let (encoding, has_crlf) = self.style(&target.real, &current)?;
        let bytes = if has_crlf && !text.contains('\r') {
            encoding.encode_marked(&text::with_crlf(text))
        } else {
            encoding.encode_marked(text)
        };
        self.put(target, current, bytes)
    }

    pub fn write_json(
        &mut self,
        given: &str,
        json: &str,
        expect: &Precondition,
    ) -> Result<Touched> {
        check_json(&format!("The value for {given}"), json)?;
        self.write_lines(given, json, expect)
    }

    /// The encoding of the file at `real`, and whether its lines end in CRLF, by how it starts.
    fn style(&self, real: &str, current: &State) -> Result<(Encoding, bool)> {
        let mut start = Vec::new();
        if current.size() > 0 {
            let read = self.view().open(real)?.take(64 << 10).read_to_end(&mut start);
            read.map_err(|cause| self.workspace.tree.error(real, &cause))?;
        }
        let encoding = Encoding::of(&start);
        let text = encoding.codec().decode_without_bom_handling(&start).0;
        Ok(if text.contains('\0') {
            (Encoding::Utf8, false)
        } else {
            (encoding, text::prefers_crlf(&text))
        })
    }
}
