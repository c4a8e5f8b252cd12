//! From an Action's input to work that the gate has allowed. Every Action goes this one way.

use std::borrow::Cow;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::{FutureExt, TryFutureExt};
use turnbox_core::dispatch::{Start, Work};
use turnbox_core::workspace::Files;
use turnbox_gate::need::{Need, RunAction};
use turnbox_gate::{
    Attempt, Checked, Effect, ErrorCode, Gate, Limits, Operation, Result, Ruling, Target, error,
    fail, size,
};

use super::Scope;

/// One call of an Action.
pub(super) struct Request<'a> {
    pub scope: Arc<Scope>,
    pub gate: &'a mut Gate,
    /// Its target is the Action's id, if the name is an SDK method's.
    pub attempt: Attempt<'a>,
    /// The Action's id, and its aliases.
    pub names: (&'a str, &'a [&'a str]),
    /// An error if it is too large to look at.
    pub input: Result<&'a str>,
}

type Prepare = dyn Fn(Request<'_>) -> Result<Ruling<Start>> + Send + Sync;

/// Meets the gate with any input, by the Action's names, and starts nothing.
type Probe =
    dyn Fn(&mut Gate, Attempt<'_>, (&str, &[&str]), &str) -> Result<Ruling<Start>> + Send + Sync;

/// Checks an embedder's input, and gives the work.
pub(super) type Custom = Arc<dyn Fn(&str) -> Result<Work> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Handler {
    pub operation: Operation,
    /// The kind of rule that covers it, if any does.
    pub kind_of_rule: Option<&'static str>,
    /// Whether it works on the workspace, and so must end before its caller's next call begins.
    pub(super) is_in_order: bool,
    pub(super) prepare: Arc<Prepare>,
    pub probe: Arc<Probe>,
}

impl Handler {
    /// `parse` gives what the call is aimed at, and the rest of its input. `run` has that target only
    /// once the gate has checked it, and any person has approved it.
    pub fn new<N: Need, T: Target, X: Send + 'static>(
        need: N,
        parse: impl Fn(&Scope, &str) -> Result<(T, X)> + Send + Sync + 'static,
        run: impl Fn(Arc<Scope>, Checked<N, T>, Option<Files>, X) -> Work
        + Clone
        + Send
        + Sync
        + 'static,
    ) -> Self {
        let (operation, kind_of_rule, probe) =
            (need.operation(), need.kind_of_rule(), Self::probe(need.clone()));
        let prepare = move |Request { scope, gate, attempt, names, input }: Request<'_>| {
            let parsed = input.and_then(|input| Ok((parse(&scope, input)?, input)));
            let target = parsed.as_ref().ok().map(|((target, _), _)| target);
            let label = match target.map(T::label).filter(|label| !label.is_empty()) {
                Some(label) if attempt.is_action => {
                    Cow::Owned(format!("{} {label}", attempt.target))
                }
                label => label.map_or(attempt.target.into(), Cow::Owned),
            };
            let attempt = Attempt { target: &label, ..attempt };
            // A guard's refusal holds in every mode, and so comes first.
            if let Some(blocked) =
                target.and_then(T::objection).filter(|it| it.code == ErrorCode::Blocked)
            {
                return Err(gate.block(&need, attempt, blocked.clone()));
            }
            let admitted = gate.admit(need.clone(), attempt)?;
            let ((target, rest), input) = match parsed {
                Ok(parsed) => parsed,
                Err(fault) => return Err(admitted.refuse(fault)),
            };
            let (ruling, run) = (admitted.check_tool(Some(names), target, input)?, run.clone());
            Ok(ruling.defer(move |checked, files| run(scope, checked, files, rest)))
        };
        Self { operation, kind_of_rule, is_in_order: false, prepare: Arc::new(prepare), probe }
    }

    pub fn probe(need: impl Need) -> Arc<Probe> {
        Arc::new(move |gate, attempt, names, input| {
            let ruling = gate.admit(need.clone(), attempt)?.check_tool(Some(names), (), input)?;
            Ok(ruling.defer(|_, _| std::future::pending().boxed()))
        })
    }

    /// For an embedder's Action. One that changes something may change the workspace.
    pub(super) fn custom(effect: Effect, begin: Custom) -> Self {
        let parse =
            move |scope: &Scope, input: &str| Ok(((), contained(begin(input)?, &scope.limits)));
        Self::new(RunAction(effect), parse, move |_, checked, files, work| {
            match files.filter(|_| !matches!(effect, Effect::Read | Effect::Web)) {
                Some(files) => {
                    files.begin_command(checked.permit()).and_then(|it| it.during(work)).boxed()
                }
                None => work,
            }
        })
    }
}

/// Turns a panic, a hang or an outsize answer in the embedder's code into the Action's failure.
fn contained(work: Work, &Limits { action_timeout, call_bytes, .. }: &Limits) -> Work {
    let contained = async move {
        let Ok(ended) =
            tokio::time::timeout(action_timeout, AssertUnwindSafe(work).catch_unwind()).await
        else {
            let time = humantime::format_duration(action_timeout);
            fail!(
                Timeout,
                "The Action gave no answer in {time}, and was stopped. Check whether it took effect before trying again."
            );
        };
        let output = ended.map_err(|panic| {
            let formatted = panic.downcast_ref::<String>().map(String::as_str);
            let text = formatted.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
            error!(Internal, "The Action panicked: {text}. Report this to its author.")
        })??;
        if output.len() > call_bytes {
            fail!(
                TooLarge,
                "The Action's output is {}, and a call can carry {}. Ask for less.",
                size(output.len()),
                size(call_bytes)
            );
        }
        Ok(output)
    };
    contained.boxed()
}
