//! From an Action's input to work that the gate has allowed. Every Action goes this one way.

use std::any::TypeId;
use std::borrow::Cow;
use std::sync::Arc;

use futures_util::FutureExt;
use turnbox_core::dispatch::{Start, Work};
use turnbox_core::workspace::Files;
use turnbox_gate::need::Need;
use turnbox_gate::{Attempt, Checked, ErrorCode, Gate, Operation, Result, Ruling, Target};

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

#[derive(Clone)]
pub(crate) struct Handler {
    pub operation: Operation,
    /// The kind of rule that covers it, if any does.
    pub kind_of_rule: Option<&'static str>,
    /// Whether a call has a command or a URL for that to match.
    pub(super) is_aimed: bool,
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
                Err(fault) => return Err(admitted.refuse(names, fault)),
            };
            let (ruling, run) = (admitted.check_tool(Some(names), target, input)?, run.clone());
            Ok(ruling.defer(move |checked, files| run(scope, checked, files, rest)))
        };
        let (is_aimed, prepare) = (TypeId::of::<T>() != TypeId::of::<()>(), Arc::new(prepare));
        Self { operation, kind_of_rule, is_aimed, is_in_order: false, prepare, probe }
    }

    pub fn probe(need: impl Need) -> Arc<Probe> {
        Arc::new(move |gate, attempt, names, input| {
            let ruling = gate.admit(need.clone(), attempt)?.check_tool(Some(names), (), input)?;
            Ok(ruling.defer(|_, _| std::future::pending().boxed()))
        })
    }
}
