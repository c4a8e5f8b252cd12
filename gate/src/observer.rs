//! Whoever keeps a record of one run or direct call: told of each decision, and given the questions that nobody can answer now.

use std::any::Any;
use std::sync::Arc;

use async_trait::async_trait;

use crate::{ApprovalRequest, Error, Operation, Permit, Result, ScriptLine};

/// One of the gate's decisions.
pub struct Decided<'a> {
    /// Of the script's call that it belongs to, from 1. It is 0 for a direct call, and for a run's own.
    pub number: u32,
    /// The tool or the SDK method.
    pub call: &'a str,
    /// What was judged.
    pub operation: Operation,
    /// As the audit record has it.
    pub target: &'a str,
    /// Where the script is, if it has said.
    pub line: Option<&'a ScriptLine>,
    /// None if it was allowed.
    pub refusal: Option<&'a Error>,
}

/// `number` is as in [`Decided`]. `exactly` is a request without what does not tell one call from another.
#[async_trait]
pub trait Observer: Any + Send + Sync {
    /// The id that its run keeps through every pause.
    fn run_id(&self) -> &str;
    /// It must not block.
    fn decided(&self, decided: Decided<'_>);
    /// A call has been given the content of a secret file.
    fn note_secret(&self);
    /// What a person has already said to a question that was kept. The error says why that is no.
    async fn answer(&self, number: u32, exactly: &ApprovalRequest) -> Option<Result<(), String>>;
    /// Keeps a question for later, and gives the error that says so. None if the turn keeps none.
    async fn keep(
        &self,
        number: u32,
        request: &ApprovalRequest,
        exactly: &ApprovalRequest,
    ) -> Option<Error>;
}

#[derive(Clone, derive_more::Debug)]
pub(crate) struct Observed {
    #[debug(skip)]
    pub observer: Arc<dyn Observer>,
    pub number: u32,
    /// Whether further calls go under the same number.
    pub is_fixed: bool,
    /// False inside a plugin or a command, which cannot be stopped and taken up again.
    pub may_pause: bool,
    pub denial: Option<Arc<Denial>>,
}

/// The operator's no to the call that a run paused at. It holds even where the turn that resumes would not ask.
#[derive(Debug)]
pub struct Denial {
    /// As in [`Decided`].
    pub number: u32,
    /// The tool or the SDK method, which tells apart the calls with the number 0.
    pub call: String,
    /// Why it is refused.
    pub why: String,
}

impl Observed {
    pub fn by(observer: Arc<dyn Observer>) -> Self {
        Self { observer, number: 0, is_fixed: false, may_pause: true, denial: None }
    }

    /// Why the call that it follows is refused, if that has been denied.
    pub fn denied(&self, call: &str) -> Option<&str> {
        let is_it = |it: &&Denial| it.number == self.number && (it.number > 0 || it.call == call);
        self.denial.as_deref().filter(is_it).map(|it| &*it.why)
    }
}

impl<N> Permit<N> {
    /// Whoever follows its call.
    pub fn observer(&self) -> Option<&Arc<dyn Observer>> {
        self.call.bounds.observed.as_ref().map(|it| &it.observer)
    }

    /// Says that the call's result has the content of a secret file.
    pub fn note_secret(&self) {
        self.observer().inspect(|observer| observer.note_secret());
    }
}

impl Permit<crate::need::RunCode> {
    /// For a script that goes on from an earlier record. It asks under the name that it had then.
    pub fn going_on(
        mut self,
        name: &'static str,
        observer: Arc<dyn Observer>,
        denial: Option<Denial>,
    ) -> Self {
        self.call.name = name.into();
        self.call.bounds.observed =
            Some(Observed { denial: denial.map(Arc::new), ..Observed::by(observer) });
        self
    }
}
