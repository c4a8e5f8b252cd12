//! The second step for a change: every path of its plan.

use std::cell::RefCell;
use std::collections::HashSet;

use derive_more::Deref;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::audit::CallPaths;
use crate::need::{Rollback, WriteFiles};
use crate::ruling::Subject;
use crate::{
    CheckedPath, Error, ErrorCode, Operation, PathUse, Permit, Protection, Question, Result,
    Ruling, Screen, Stance, clipped, protected,
};

/// A change that has been worked out, and has not reached the disk.
pub trait PlannedChange {
    /// The resolved path of everything that it would create, replace or remove, apart from the
    /// folders that it makes only to hold others of those.
    fn paths(&self) -> impl Iterator<Item = &str>;
}

/// A change that the gate has allowed, which cannot be added to.
#[derive(Deref)]
pub struct Authorised<C>(C);

impl<C> Authorised<C> {
    /// Gives the change back, for staging. Committing it takes another review.
    pub fn into_inner(self) -> C {
        self.0
    }
}

/// The gate's view of one change, while it is being planned. It never waits: each question is kept
/// for [`Self::authorise`].
pub struct Review {
    permit: Permit<WriteFiles>,
    outside: Option<Outside>,
    /// Those whose content the plan has taken.
    secrets: RefCell<HashSet<String>>,
}

/// A change to a folder other than the workspace.
struct Outside {
    folder: String,
    /// What the person is shown.
    input: Value,
}

impl Review {
    /// The permit of its call.
    pub fn permit(&self) -> &Permit<WriteFiles> {
        &self.permit
    }

    /// For what the plan looks at.
    pub fn screen(&self) -> Screen<'_> {
        let root = self.outside.as_ref().map(|outside| &*outside.folder);
        Screen { call: &self.permit.call, root, is_planning: true }
    }

    /// Lets the plan read a file that it is to change.
    pub fn for_reading(&self, real: &str) -> Result<CheckedPath<'_>> {
        self.screen().check_path(real.to_owned(), String::new())
    }

    fn require(&self, operation: Operation, used: PathUse, path: &str) -> Result<()> {
        // What a rule asks about a staged write is asked when that is committed, with the whole diff.
        let can_wait = self.permit.call.bounds.is_staged && operation == Operation::WriteFiles;
        let restriction = self
            .screen()
            .restriction(used, path)
            .filter(|(stance, _)| !can_wait || *stance == Stance::Deny);
        self.screen().require((operation, used), path, restriction)
    }

    /// Checks a path that is to change by its name, so that a refusal can come before anything is told of the file.
    pub fn check_path(&self, path: &str) -> Result<()> {
        self.screen().check_visible(path)?;
        let own =
            if self.outside.is_some() { Operation::WriteOutside } else { Operation::WriteFiles };
        self.require(own, PathUse::Write, path).map_err(|refusal| Error {
            message: format!("{} cannot be changed. {}", clipped(path, 300), refusal.message),
            ..refusal
        })?;
        if protected::has_git_part(path) {
            self.check_protected(path, Protection::Git)?;
        }
        if protected::is_obeyed(path) {
            self.check_protected(path, Protection::Obeyed)?;
        }
        Ok(())
    }

    /// Checks a path that is to change, and that the disk shows to be protected.
    pub fn check_protected(&self, path: &str, protection: Protection) -> Result<()> {
        self.require(protection.operation(), PathUse::Write, path)
    }

    /// Checks a file whose content the change takes, whether or not it goes on to change it.
    pub fn check_source(&self, path: &str, is_secret: bool) -> Result<()> {
        self.secrets.borrow_mut().extend(is_secret.then(|| path.to_owned()));
        let operation = if is_secret { Operation::UseSecret } else { Operation::ReadFiles };
        self.require(operation, PathUse::Read, path)
    }

    /// Checks a link that is to be made or removed, since it chooses what the paths through it mean.
    pub fn check_link(&self, path: &str) -> Result<()> {
        let (screen, aimed) = (self.screen(), self.screen().aimed(path));
        let restriction = self.permit.call.rules().and_then(|rules| rules.link_restriction(&aimed));
        screen.require((Operation::WriteFiles, PathUse::Write), path, restriction)
    }

    /// Checks every path of the plan. A failure to plan may quote a file, so it waits for the person
    /// too. They are shown the `diff`, unless that would show a file that may not yet be read.
    pub fn authorise<T, C: PlannedChange>(
        self,
        planned: Result<(T, C)>,
        diff: impl FnOnce(&C) -> String,
    ) -> Ruling<Result<(T, Authorised<C>)>> {
        let check = |path: &str| {
            self.check_path(path)?;
            let was_secret = self.secrets.borrow().contains(path);
            if was_secret { self.check_protected(path, Protection::Secret) } else { Ok(()) }
        };
        let value = planned.and_then(|(value, change)| {
            change.paths().try_for_each(check)?;
            Ok((value, Authorised(change)))
        });
        let call = self.permit.call;
        let paths =
            call.paths.as_ref().map(|paths| paths.questions.take_open()).unwrap_or_default();
        // A refusal shows nothing, and no answer would change it.
        if paths.is_empty()
            || value.as_ref().is_err_and(|it| it.code == ErrorCode::PermissionDenied)
        {
            return Ruling::Allowed(value);
        }
        let mut subject = Subject::of_paths(&call.name, &paths);
        match (self.outside, &value) {
            (Some(Outside { input, .. }), _) => subject.input = input,
            (None, Ok((_, change))) => {
                let diff = diff(change);
                subject.change_hash = Some(hex::encode(Sha256::digest(&diff)));
                subject.diff = paths.iter().all(|it| it.used == PathUse::Write).then_some(diff);
            }
            (None, _) => {}
        }
        Ruling::Ask(Box::new(Question { call, subject, value }))
    }
}

impl Permit<WriteFiles> {
    /// Begins to plan a change.
    pub fn review(mut self) -> Review {
        self.call.paths.get_or_insert_with(|| CallPaths::starting_with(""));
        Review { permit: self, outside: None, secrets: RefCell::default() }
    }

    /// Begins to plan a change in `folder`, outside the workspace. A person is asked about `input`
    /// once it is planned. `objection` is a reason to refuse it that no approval overrides.
    pub fn review_outside(
        self,
        folder: String,
        input: Value,
        objection: Option<Error>,
    ) -> Result<Review> {
        let (call, operation) = (&self.call, Operation::WriteOutside);
        if let Some(refusal) = objection.or_else(|| call.verdict(operation).err()) {
            call.audit(operation, input["path"].as_str().unwrap_or_default(), Err(refusal))?;
        }
        Ok(Review { outside: Some(Outside { folder, input }), ..self.review() })
    }
}

impl Permit<Rollback> {
    /// The operator's rollback restores protected files too, and whatever a rule keeps from the agent.
    pub fn review(&self) -> Review {
        let mut call = self.call.clone();
        call.bounds.is_restoring = true;
        Permit { call, need: WriteFiles }.review()
    }
}
