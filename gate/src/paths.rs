//! The second step for files: each resolved path that a call looks at or reads.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use derive_more::Deref;
use serde_json::{Map, Value};

use crate::audit::MAX_PATHS;
use crate::gate::CallContext;
use crate::judgement::Judgement;
use crate::need::ReadFiles;
use crate::rules::Restriction;
use crate::ruling::Subject;
use crate::table::Verdict;
use crate::{
    Aim, Error, Grant, Operation, PathUse, Permit, Question, Result, Stance, clipped, protected,
};

/// Why a path needs more than reading or writing the workspace does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Protection {
    /// It holds secrets.
    Secret,
    /// A client, an editor or a shell obeys it unasked, so writing it is running a command.
    Obeyed,
    /// It is part of a `.git`.
    Git,
}

impl Protection {
    pub(crate) fn operation(self) -> Operation {
        match self {
            Self::Secret => Operation::UseSecret,
            Self::Obeyed => Operation::WriteObeyed,
            Self::Git => Operation::WriteGit,
        }
    }
}

/// The paths of one call that a person is to be asked about, or has been.
#[derive(Default)]
pub(crate) struct PathQuestions(Mutex<Asked>);

#[derive(Default)]
struct Asked {
    open: Vec<OpenPath>,
    /// None while it is open.
    answers: HashMap<(PathUse, String), Option<Result<()>>>,
}

pub(crate) struct OpenPath {
    pub operation: Operation,
    pub used: PathUse,
    pub path: String,
    pub reason: String,
}

impl PathQuestions {
    fn lock(&self) -> MutexGuard<'_, Asked> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives the answer, or else keeps the question.
    fn answer(&self, question: OpenPath) -> Option<Result<()>> {
        let Asked { open, answers } = &mut *self.lock();
        let key = (question.used, question.path.clone());
        let keep = || {
            open.push(question);
            None
        };
        answers.entry(key).or_insert_with(keep).clone()
    }

    pub fn take_open(&self) -> Vec<OpenPath> {
        std::mem::take(&mut self.lock().open)
    }
}

impl Subject {
    pub fn of_paths(tool: &str, paths: &[OpenPath]) -> Self {
        let mut input = Map::new();
        for used in [PathUse::Read, PathUse::Write] {
            let own: Vec<_> =
                paths.iter().filter(|it| it.used == used).map(|it| &*it.path).collect();
            input.extend((!own.is_empty()).then(|| (used.to_string(), Value::from(own))));
        }
        Self {
            targets: paths
                .iter()
                .take(MAX_PATHS)
                .map(|it| (it.operation, it.path.clone()))
                .collect(),
            aims: paths.iter().map(|it| Aim::Path(it.used, it.path.clone())).collect(),
            tool: tool.to_owned(),
            input: input.into(),
            reason: paths.first().map(|it| it.reason.clone()).unwrap_or_default(),
            ..Self::default()
        }
    }
}

/// The gate, as one call meets it for the paths of one tree.
#[derive(Clone, Copy)]
pub struct Screen<'a> {
    pub(crate) call: &'a CallContext,
    /// The tree's absolute path, if it is not the workspace.
    pub(crate) root: Option<&'a str>,
    /// Whether the call goes on past a question, since its result is held back until the answer.
    pub(crate) is_planning: bool,
}

impl<'a> Screen<'a> {
    /// As rules take it.
    pub(crate) fn aimed(self, path: &str) -> std::borrow::Cow<'_, str> {
        self.root
            .map_or(path.into(), |root| format!("{}/{path}", root.trim_end_matches('/')).into())
    }

    pub(crate) fn restriction(self, used: PathUse, path: &str) -> Option<Restriction<'a>> {
        self.call.rules()?.path_restriction(used, &self.aimed(path))
    }

    /// Whether any path could be hidden.
    pub fn has_rules(self) -> bool {
        self.call.rules().is_some()
    }

    /// Whether a rule keeps this resolved path out of sight.
    pub fn hides(self, real: &str) -> bool {
        self.check_visible(real).is_err()
    }

    /// Refuses a hidden path, whether or not it exists. The error does not name it.
    pub fn check_visible(self, real: &str) -> Result<()> {
        self.reading_restriction(real).map(drop)
    }

    fn reading_restriction(self, path: &str) -> Result<Option<Restriction<'a>>> {
        match self.restriction(PathUse::Read, path) {
            Some((Stance::Deny, rule)) => Err(self.call.denial(rule)),
            other => Ok(other),
        }
    }

    /// Checks a path that has no links in it. A long search stops here once its turn has ended.
    pub fn check_path(self, real: String, spelled: String) -> Result<CheckedPath<'a>> {
        if self.call.authority.has_ended() {
            self.call.verdict(Operation::ReadFiles)?;
        }
        let mut asking = self.reading_restriction(&real)?;
        if !spelled.is_empty() && spelled != real {
            asking = self.reading_restriction(&spelled)?.or(asking);
        }
        Ok(CheckedPath { real, spelled, asking, screen: self })
    }

    /// Judges one use of a path, and records any decision that its call's own record does not show.
    pub(crate) fn require(
        self,
        (operation, used): (Operation, PathUse),
        path: &str,
        restriction: Option<Restriction<'a>>,
    ) -> Result<()> {
        let (call, aimed) = (self.call, self.aimed(path));
        let is_plain = matches!(operation, Operation::ReadFiles | Operation::WriteFiles);
        let Grant { only_reads_files, rules, .. } = &call.authority.grant;
        if *only_reads_files
            && operation == Operation::WriteFiles
            && !rules.opens(&Aim::Path(used, aimed.to_string()))
        {
            let refusal =
                call.refusal("this turn can change only the files that its `write` rules name");
            return call.audit_path(operation, &aimed, Err(refusal));
        }
        if is_plain && restriction.is_none() {
            return Ok(());
        }
        let allowance = || {
            let allows = |used| call.rules()?.allowing(&[]).of_path(used, &aimed);
            // A change reads what it replaces.
            allows(used).or_else(|| {
                allows(PathUse::Write)
                    .filter(|_| self.is_planning && operation == Operation::UseSecret)
            })
        };
        let verdict = if is_plain { Ok(Verdict::Allow) } else { call.verdict(operation) };
        let is_protected = matches!(operation, Operation::UseSecret | Operation::WriteObeyed);
        let protected = if is_protected {
            format!("{} is protected. ", clipped(&aimed, 300))
        } else {
            String::new()
        };
        let decision = match verdict.and_then(|verdict| call.judge(verdict, restriction, allowance))
        {
            Ok(Judgement::Allowed) => call.audit_path(operation, &aimed, Ok(())),
            Ok(Judgement::Asked(_)) if call.bounds.is_approved && !is_plain => {
                call.audit_path(operation, &aimed, Ok(()))
            }
            Err(refusal) => call.audit_path(operation, &aimed, Err(refusal)),
            Ok(Judgement::Asked(why)) => {
                let question = OpenPath {
                    operation,
                    used,
                    path: aimed.to_string(),
                    reason: protected.clone() + &why,
                };
                match call.paths.as_ref().and_then(|paths| paths.questions.answer(question)) {
                    Some(answer) => answer,
                    None if self.is_planning => Ok(()),
                    None => Err(call.refusal("it needs a person's approval")),
                }
            }
        };
        decision.map_err(|refusal| Error { message: protected + &refusal.message, ..refusal })
    }
}

/// A resolved path that a call may look at. What is in the file has [one more check](Self::check_content).
#[derive(Clone, Deref)]
pub struct CheckedPath<'a> {
    #[deref(forward)]
    real: String,
    /// As the caller gave it, before links were followed.
    spelled: String,
    /// The rule that asks before it is read.
    asking: Option<Restriction<'a>>,
    screen: Screen<'a>,
}

impl CheckedPath<'_> {
    /// The name under which it holds secrets, given how its content starts.
    fn secret_name(&self, start: &[u8]) -> Option<&str> {
        if protected::has_secret_name(&self.real)
            || protected::has_secret_content(&self.real, start)
        {
            return Some(&self.real);
        }
        (self.spelled != self.real && protected::has_secret_name(&self.spelled))
            .then_some(&self.spelled)
    }

    /// Whether a rule asks before it is read.
    pub fn is_asked_about(&self) -> bool {
        self.asking.is_some()
    }

    /// Whether it is a secret that no rule opens.
    pub fn is_closed_secret(&self, start: &[u8]) -> bool {
        let Screen { call, .. } = self.screen;
        let is_open = |name| {
            call.rules().is_some_and(|it| {
                it.allowing(&[]).of_path(PathUse::Read, &self.screen.aimed(name)).is_some()
            })
        };
        self.secret_name(start).is_some_and(|name| !is_open(name))
    }

    /// Refuses content that the call may not read, or not until [a person has been asked](Permit::ask_about_paths).
    pub fn check_content(&self, start: &[u8]) -> Result<()> {
        match self.secret_name(start) {
            Some(name) => {
                self.screen.require((Operation::UseSecret, PathUse::Read), name, self.asking)
            }
            None => {
                self.screen.require((Operation::ReadFiles, PathUse::Read), &self.real, self.asking)
            }
        }
    }
}

impl Permit<ReadFiles> {
    /// For the workspace's paths.
    pub fn screen(&self) -> Screen<'_> {
        Screen { call: &self.call, root: None, is_planning: false }
    }

    /// For paths from the system's root, if the call may read outside the workspace.
    pub fn screen_outside(&self, given: &str) -> Result<Screen<'_>> {
        let (call, operation) = (&self.call, Operation::ReadOutside);
        call.audit(operation, given, call.verdict(operation).map(drop))?;
        Ok(Screen { root: Some("/"), ..self.screen() })
    }

    /// Whether every secret may be read with nobody asked.
    pub fn covers_secrets(&self) -> bool {
        self.call.verdict(Operation::UseSecret) == Ok(Verdict::Allow)
    }

    /// Whether a read has met files that need a person's approval.
    pub fn has_questions(&self) -> bool {
        self.call.paths.as_ref().is_some_and(|paths| !paths.questions.lock().open.is_empty())
    }

    /// Asks about all of those at once. The read is then made again, and meets the answer.
    pub async fn ask_about_paths(&self) {
        let Some(questions) = self.call.paths.as_ref().map(|paths| &paths.questions) else {
            return;
        };
        let paths = questions.take_open();
        let subject = Subject::of_paths(&self.call.name, &paths);
        let answer = Question { call: self.call.clone(), subject, value: () }.ask().await;
        let answered = paths.into_iter().map(|it| ((it.used, it.path), Some(answer.clone())));
        questions.lock().answers.extend(answered);
    }
}
