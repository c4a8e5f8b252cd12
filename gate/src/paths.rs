//! The second step for files: each resolved path of a read, and the whole plan of a change.

use std::cell::RefCell;

use derive_more::Deref;
use serde_json::{Value, json};

use crate::gate::CallContext;
use crate::need::{ReadFiles, Rollback, WriteFiles};
use crate::rules::Verdict;
use crate::ruling::Subject;
use crate::{Error, Operation, Permit, Question, Result, Ruling, clipped, protected};

/// Why a path needs more than reading or writing the workspace does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Protection {
    /// It holds secrets.
    Secret,
    /// A client, an editor or a shell obeys it unasked, so writing it is running a command.
    Obeyed,
    /// It is part of a `.git`.
    Git,
    /// It is read at an absolute path outside the workspace.
    Outside,
}

impl Protection {
    fn operation(self) -> Operation {
        match self {
            Self::Secret => Operation::UseSecret,
            Self::Obeyed => Operation::WriteObeyed,
            Self::Git => Operation::WriteGit,
            Self::Outside => Operation::ReadOutside,
        }
    }

    /// Records the verdict, unless a person has yet to give it.
    fn judge(self, call: &CallContext, path: &str) -> Result<Verdict> {
        let verdict = call.verdict(self.operation());
        if verdict != Ok(Verdict::Ask) {
            call.audit(self.operation(), path, verdict.clone().map(drop)).map_err(
                |mut refusal| {
                    if matches!(self, Self::Secret | Self::Obeyed) {
                        refusal
                            .message
                            .insert_str(0, &format!("{} is protected. ", clipped(path, 300)));
                    }
                    refusal
                },
            )?;
        }
        verdict
    }

    fn require(self, call: &CallContext, path: &str) -> Result<()> {
        match self.judge(call, path)? {
            Verdict::Allow => Ok(()),
            Verdict::Ask => Err(call.refusal("it needs a person's approval")),
        }
    }
}

/// A resolved path that a call may look at. What is in the file has [one more check](Self::check_content).
#[derive(Clone, Deref)]
pub struct CheckedPath<'a> {
    #[deref(forward)]
    real: String,
    /// As the caller gave it, before links were followed.
    spelled: String,
    /// None if the call has been allowed secrets already.
    call: Option<&'a CallContext>,
}

impl CheckedPath<'_> {
    /// Whether the file, whose content starts so, holds secrets.
    pub fn is_secret(&self, start: &[u8]) -> bool {
        [&self.real, &self.spelled].into_iter().any(|it| protected::has_secret_name(it))
            || protected::has_secret_content(&self.real, start)
    }

    /// Refuses a secret that the call may not read. `show` spells a path for the message.
    pub fn check_content(&self, start: &[u8], show: impl FnOnce(&str) -> String) -> Result<()> {
        let call = self.call.filter(|_| self.is_secret(start));
        call.map_or(Ok(()), |call| Protection::Secret.require(call, &show(&self.spelled)))
    }
}

impl Permit<ReadFiles> {
    /// Checks a path that has no links in it. A long search stops here once its turn has ended.
    pub fn check_path(&self, real: String, spelled: String) -> Result<CheckedPath<'_>> {
        if self.call.authority.has_ended() {
            self.call.verdict(Operation::ReadFiles)?;
        }
        Ok(CheckedPath { real, spelled, call: Some(&self.call) })
    }

    /// Checks a path again, now that it is known to be protected.
    pub fn check_protected(&self, path: &str, protection: Protection) -> Result<()> {
        protection.require(&self.call, path)
    }

    /// Whether [`Self::check_protected`] would pass, for a search that skips what it may not read.
    pub fn covers(&self, protection: Protection) -> bool {
        self.call.verdict(protection.operation()) == Ok(Verdict::Allow)
    }
}

/// A change that has been worked out, and has not reached the disk.
pub trait PlannedChange {
    /// The resolved path of everything that it would create, replace or remove.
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

/// The gate's view of one change, while it is being planned. It never waits.
pub struct Review {
    permit: Permit<WriteFiles>,
    allowed: RefCell<Vec<Protection>>,
    question: RefCell<Option<Subject>>,
}

impl Review {
    /// The permit of its call.
    pub fn permit(&self) -> &Permit<WriteFiles> {
        &self.permit
    }

    /// Lets the plan read a file that it is to change.
    pub fn for_reading(&self, real: &str) -> CheckedPath<'_> {
        let call = Some(&self.permit.call)
            .filter(|_| !self.allowed.borrow().contains(&Protection::Secret));
        CheckedPath { real: real.to_owned(), spelled: real.to_owned(), call }
    }

    /// Checks a path by its name, so that a refusal can come before anything is told of the file.
    pub fn check_path(&self, path: &str) -> Result<()> {
        if protected::has_git_part(path) {
            self.check_protected(path, Protection::Git)?;
        }
        if protected::is_obeyed(path) {
            self.check_protected(path, Protection::Obeyed)?;
        }
        Ok(())
    }

    /// Checks a path that the disk shows to be protected. A question is kept for [`Self::authorise`].
    pub fn check_protected(&self, path: &str, protection: Protection) -> Result<()> {
        if self.allowed.borrow().contains(&protection) {
            return Ok(());
        }
        match protection.judge(&self.permit.call, path)? {
            Verdict::Allow => self.allowed.borrow_mut().push(protection),
            Verdict::Ask => {
                self.question.borrow_mut().get_or_insert_with(|| Subject {
                    operation: protection.operation(),
                    target: path.to_owned(),
                    input: json!({ "path": path }),
                    is_command: false,
                });
            }
        }
        Ok(())
    }

    /// Checks every path of the plan. A failure to plan may quote a file, so it waits for the person too.
    pub fn authorise<T, C: PlannedChange>(
        self,
        planned: Result<(T, C)>,
    ) -> Ruling<Result<(T, Authorised<C>)>> {
        let value = planned.and_then(|(value, change)| {
            for path in change.paths() {
                self.check_path(path)?;
            }
            Ok((value, Authorised(change)))
        });
        let call = self.permit.call;
        match self.question.into_inner() {
            Some(subject) => Ruling::Ask(Box::new(Question { call, subject, value })),
            None => Ruling::Allowed(value),
        }
    }
}

impl Permit<WriteFiles> {
    /// Begins to plan a change.
    pub fn review(self) -> Review {
        Review { permit: self, allowed: RefCell::default(), question: RefCell::default() }
    }

    /// Begins to plan a change outside the workspace. A person is asked about `input` once it is
    /// planned. `objection` is a reason to refuse it that no approval overrides.
    pub fn review_outside(self, input: Value, objection: Option<Error>) -> Result<Review> {
        let (call, operation) = (&self.call, Operation::WriteOutside);
        let target = input["path"].as_str().unwrap_or_default().to_owned();
        if let Some(refusal) = objection.or_else(|| call.verdict(operation).err()) {
            call.audit(operation, &target, Err(refusal))?;
        }
        let question = Some(Subject { operation, target, input, is_command: false }).into();
        Ok(Review { question, ..self.review() })
    }
}

impl Permit<Rollback> {
    /// A rollback restores protected files too. The other rules on paths hold as for any change.
    pub fn review(&self) -> Review {
        let mut call = self.call.clone();
        call.bounds.is_restoring = true;
        Permit { call, need: WriteFiles }.review()
    }
}
