//! Staging a change. Every path that any writing tool touches passes through [`Writer::stage`].

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnbox_gate::need::Rollback;
use turnbox_gate::{
    Authorised, Permit, Protection, Result, Review, Route, Ruling, clipped, fail, hint, protected,
    size,
};

use super::draft::{Draft, Source};
use super::guard::Guarded;
use super::read::MAX_PATHS;
use super::reads::Reads;
use super::resolve::{Anchor, LastLink, Resolved, outside, own_files};
use super::tree::Kind;
use super::view::{Deadline, View};
use super::{Workspace, path};
use crate::store::{ChangeId, Entry, Hash, Origin, State, WriteLock};

/// What must hold of a file for a write to go ahead.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Precondition {
    Any,
    Absent,
    Revision(String),
}

/// A path that a caller named, and the SHA-256 of the file now there.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Touched {
    pub path: String,
    pub revision: Option<Hash>,
}

/// The workspace, to a call that the gate has let change it.
pub struct Writer<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) review: Review,
    pub(super) draft: Draft,
    pub(super) reads: Option<&'a Reads>,
    deadline: Deadline,
    pub(super) guarded: HashMap<String, Guarded>,
    /// Whether it puts back what was there before, which a read-only file does not stop.
    pub(super) is_restoring: bool,
    pub(super) undoes: Option<ChangeId>,
    max_bytes_in_memory: usize,
    /// Each edit goes through its whole file.
    pub(super) bytes_edited: u64,
}

impl<'a> Writer<'a> {
    pub(super) fn new(
        workspace: &'a Workspace,
        review: Review,
        draft: Draft,
        reads: Option<&'a Reads>,
    ) -> Self {
        let deadline = Deadline::of_a_call();
        workspace.tree.forget_listings();
        Self {
            workspace,
            review,
            draft,
            reads,
            deadline,
            guarded: HashMap::new(),
            is_restoring: false,
            undoes: None,
            bytes_edited: 0,
            max_bytes_in_memory: workspace.limits().memory_bytes.max(workspace.limits().call_bytes),
        }
    }

    /// The operator asked for it, so it may be as large as the journal can take back.
    pub(super) fn restoring(workspace: &'a Workspace, permit: &Permit<Rollback>) -> Self {
        Self {
            is_restoring: true,
            max_bytes_in_memory: workspace.limits().journal_bytes.try_into().unwrap_or(usize::MAX),
            ..Self::new(workspace, permit.review(), Draft::default(), None)
        }
    }

    pub(super) fn origin(&self) -> Origin {
        Origin { undoes: self.undoes, ..super::files::origin(self.review.permit()) }
    }

    /// Ends the planning. `value` is what came of it.
    pub(super) fn authorise<T>(self, value: Result<T>) -> Ruling<Result<(T, Authorised<Draft>)>> {
        let diff = |draft: &Draft| self.workspace.diff_for_a_person(draft);
        self.review.authorise(value.map(|value| (value, self.draft)), diff)
    }

    /// For the operator's rollback, which nobody is asked about.
    pub(super) fn commit(self, lock: &WriteLock, origin: &Origin) -> Result<Option<ChangeId>> {
        match (self.workspace, self.authorise(Ok(()))) {
            (workspace, Ruling::Allowed(planned)) => workspace.commit(lock, &planned?.1, origin),
            (_, Ruling::Ask(_)) => fail!(PermissionDenied, "The rollback needs an approval."),
        }
    }

    pub(super) fn view(&self) -> View<'_> {
        let Self { workspace, draft, deadline, review, .. } = self;
        let tree = &workspace.tree;
        View { tree, draft, deadline: *deadline, is_exact: true, screen: None }
            .behind(review.screen())
    }

    pub(super) fn resolve(&self, given: &str, last_link: LastLink) -> Result<Resolved> {
        let resolved = match self.workspace.tree.anchor(given) {
            Anchor::System(_) if self.review.permit().route() != Route::Sdk => {
                Err(outside(given, false))
            }
            Anchor::System(rest) | Anchor::Tree(rest) => self.view().resolve(&rest, last_link),
        };
        let resolved = self.review.permit().record_path(given, resolved)?;
        let Resolved { real, spelled } = &resolved;
        self.review.screen().check_visible(spelled)?;
        let is_linked_secret = real != spelled && protected::has_secret_name(spelled);
        if is_linked_secret && self.view().kind(real)? == Some(Kind::File) {
            self.review.check_source(spelled, true)?;
        }
        Ok(resolved)
    }

    /// Resolves a path that is to be changed. The grant is checked before anything about the file.
    pub(super) fn target(&mut self, given: &str, last_link: LastLink) -> Result<Resolved> {
        self.check_path(given)?;
        let target = self.resolve(given, last_link)?;
        if target.real != target.spelled && protected::has_secret_name(&target.spelled) {
            self.review.check_protected(&target.spelled, Protection::Secret)?;
        }
        self.check_path(&target.real).map(|()| target)
    }

    /// As [`Self::target`], for a path that may be new.
    pub(super) fn destination(&mut self, given: &str, last_link: LastLink) -> Result<Resolved> {
        let target = self.target(given, last_link)?;
        self.review.permit().record_path(given, self.check_new_path(given, &target.real))?;
        Ok(target)
    }

    /// What is at `real` now. A secret, or a file too large for the journal, is refused before it
    /// is read.
    pub(super) fn state(&self, real: &str) -> Result<State> {
        let view = self.view();
        if view.draft.get(real).is_some() {
            return view.state(real);
        }
        self.review.screen().check_visible(real)?;
        let stat = view.stat(real)?;
        if stat.is_some_and(|stat| stat.kind != Kind::Folder) {
            self.review.check_source(real, view.is_secret(real)?)?;
        }
        self.check_room(stat.map_or(0, |stat| stat.size))?;
        let state = view.state(real)?;
        self.reads.inspect(|reads| reads.note_if_staged(real, &state));
        Ok(state)
    }

    pub(super) fn read(&self, real: &str) -> Result<Vec<u8>> {
        self.view().read(&self.review.for_reading(real)?, self.workspace.limits().call_bytes)
    }

    pub(super) fn note_edit(&self, real: &str) {
        self.reads.inspect(|reads| reads.copies.lock().note_edit(real));
    }

    pub(super) fn check_room(&self, more_bytes: u64) -> Result<()> {
        let limit = self.workspace.limits().journal_bytes;
        if self.draft.bytes_replaced().saturating_add(more_bytes) > limit {
            fail!(
                TooLarge,
                "One change can replace, move or remove {} of files, so that it can be undone. Do it in parts, or raise {}.",
                size(limit),
                hint!("`limits.journal_size`", "the journal's limit")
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
        self.check_link_targets(real)?;
        let reserved = &self.workspace.tree.reserved;
        if reserved.covers(real) || (!after.is_folder() && reserved.leads_through(real)) {
            return self.review.permit().record_path(real, Err(own_files(real)));
        }
        if super::apply::is_temporary(path::split(real).1) && !after.is_absent() {
            fail!(
                BadRequest,
                "{real} has the name of one of turnbox's temporary files. Choose another."
            );
        }
        self.check_replacement(real, &current, &after)?;
        let before = self.draft.get(real).map_or(current, |staged| staged.entry.before.clone());
        self.reads.map_or(Ok(()), |reads| reads.check_write(self.view(), real, &before))?;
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
        let target = self.destination(given, LastLink::Follow)?;
        let current = self.state(&target.real)?;
        if current.is_folder() || given.ends_with('/') {
            let code = if matches!(expect, Precondition::Absent) && current.is_folder() {
                turnbox_gate::ErrorCode::AlreadyExists
            } else {
                turnbox_gate::ErrorCode::BadRequest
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
        let is_sdk = self.review.permit().route() == Route::Sdk;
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

    /// A path that cannot be looked at is left for the write to refuse.
    pub fn is_taken(&mut self, given: &str) -> bool {
        let target = self.target(given, LastLink::Keep);
        target.and_then(|target| self.view().stat(&target.real)).is_ok_and(|stat| stat.is_some())
    }

    /// Creates a file that has these permissions, or else the usual ones.
    pub fn create(&mut self, given: &str, bytes: Vec<u8>, mode: Option<u32>) -> Result<Touched> {
        let (target, current) = self.writable(given, &Precondition::Absent)?;
        self.put_with_mode(target, current, bytes, mode)
    }
}
