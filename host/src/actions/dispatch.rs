//! From a name and an input to work that the gate has allowed.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::{FutureExt, TryFutureExt};

use super::{Catalogue, Handler, Receipts, Reply, ScopedCall, ShellCall, parse};
use crate::agents::Conduct;
use crate::document::Documents;
use crate::error::{ErrorCode, Result, fail};
use crate::gate::{
    Act, Admission, Attempt, Authority, Effect, Gate, Inquire, Operation, Permit, Route, RunCode,
};
use crate::limits::Limits;
use crate::script::Script;
use crate::shell::Shell;
use crate::text::size;
use crate::workspace::{Files, Workspace};

/// What a turn lends to each of its runs.
#[derive(Clone)]
pub(crate) struct Scope {
    pub authority: Arc<Authority>,
    pub workspace: Option<Arc<Workspace>>,
    pub catalogue: Arc<Catalogue>,
    pub receipts: Arc<Receipts>,
    pub shell: Arc<Shell>,
    pub conduct: Arc<Conduct>,
    pub documents: Arc<Documents>,
    pub limits: Arc<Limits>,
}

/// Whoever is calling an Action.
pub(crate) struct Caller<'a> {
    pub gate: &'a mut Gate,
    pub files: Option<&'a Files>,
    /// The SDK method, if the caller is a guest.
    pub method: Option<&'static str>,
}

/// What a plugin has of its caller's.
pub(crate) struct PluginCall {
    pub scope: Scope,
    pub gate: Gate,
    /// Shared with the caller, so that what a plugin writes is staged and reported with the rest.
    pub files: Option<Files>,
}

/// A call that has been allowed, with input that has been checked. None of it has run.
pub(crate) enum Prepared {
    Script(Permit<RunCode>, Script),
    /// Work on the workspace, which must happen in the order it was asked for.
    InOrder(Reply),
    /// Work that may overlap with other work.
    Concurrent(Reply),
}

impl Scope {
    /// Costs the caller one call, whatever comes of it. Gives the Action's own id too.
    pub fn prepare(
        &self,
        caller: Caller<'_>,
        name: &str,
        input: &str,
    ) -> Result<(Arc<str>, Prepared)> {
        let (Caller { gate, files, method }, limits) = (caller, &*self.limits);
        let attempt = |id| match method {
            // Any other method is the SDK's own, which a tool only carries out.
            Some(method) if !method.starts_with("actions.") => {
                Attempt { route: Route::Sdk, name: method.into(), target: id }
            }
            Some(method) => Attempt { route: Route::Action, name: method.into(), target: id },
            None => Attempt { route: Route::Direct, name: id.to_owned().into(), target: "" },
        };
        let action = match self.catalogue.get(name) {
            Ok(action) => action,
            Err(unknown) if method.is_some() => {
                return gate.admit::<Inquire>(attempt(name)).and(Err(unknown));
            }
            Err(unknown) => return Err(unknown),
        };
        let attempt = attempt(&action.id);
        let limit = limits.call_bytes;
        let input = || {
            if input.len() > limit {
                fail!(
                    TooLarge,
                    "The input is {}, and a call can carry {}. Send less.",
                    size(input.len()),
                    size(limit)
                );
            }
            Ok(input)
        };
        let required_files = || Files::required(files).cloned();
        let prepared = match &action.handler {
            Handler::Script => Prepared::Script(gate.admit(attempt)?, parse(input()?)?),
            Handler::Read(begin) => {
                let permit = gate.admit(attempt)?;
                Prepared::InOrder(begin((required_files()?, permit), input()?)?)
            }
            Handler::Write(begin) => {
                let permit = gate.admit(attempt)?;
                Prepared::InOrder(begin((required_files()?, permit), input()?)?)
            }
            Handler::Custom(effect, begin) => {
                let admission = gate.admit_or_ask(Operation::Act(*effect), attempt)?;
                let work = contained(begin((), input()?)?, limits);
                let files =
                    files.filter(|_| !matches!(effect, Effect::Read | Effect::Web)).cloned();
                once_allowed(admission, (input()?, false), move |permit| match files {
                    Some(files) => files.before_command(&permit).and_then(|()| work).boxed(),
                    None => work,
                })?
            }
            Handler::Plugin(requested, plan) => {
                let admission = gate.admit_or_ask(action.operation(), attempt)?;
                let (later, requested) = (plan(input()?)?, requested.clone());
                let (scope, files) = (self.for_plugin(), files.cloned());
                once_allowed(admission, (input()?, false), move |permit| {
                    let gate = permit.gate(Some(requested), scope.limits.max_calls);
                    later(PluginCall { scope, gate, files })
                })?
            }
            Handler::Shell(operation, plan) => {
                // A guard's refusal holds in every mode, and so comes first.
                let later = match input().and_then(|input| plan(&self.shell, input)) {
                    Err(error) if error.code == ErrorCode::Blocked => {
                        return Err(gate.block(*operation, attempt, error));
                    }
                    planned => planned,
                };
                let admission = gate.admit_or_ask(*operation, attempt)?;
                let (later, shell, files) = (later?, self.shell.clone(), required_files()?);
                let conduct = self.conduct.clone();
                once_allowed(admission, (input()?, true), |permit| {
                    later(ShellCall { shell, conduct, permit, files })
                })?
            }
            Handler::Scoped(operation, plan) => {
                let admission = gate.admit_or_ask(*operation, attempt)?;
                let (later, scope, files) = (plan(input()?)?, self.clone(), files.cloned());
                once_allowed(admission, (input()?, false), |permit| {
                    later(ScopedCall { scope, permit, files })
                })?
            }
        };
        Ok((action.id.clone(), prepared))
    }

    /// The caller's receipts may hold what a plugin has no right to read.
    pub fn for_plugin(&self) -> Self {
        Self { receipts: Arc::default(), ..self.clone() }
    }
}

/// Gives `work` its permit: at once, or when a person has approved `input`.
fn once_allowed(
    admission: Admission<Act>,
    (input, is_command): (&str, bool),
    work: impl FnOnce(Permit<Act>) -> Reply + Send + 'static,
) -> Result<Prepared> {
    Ok(Prepared::Concurrent(match admission {
        Admission::Granted(permit) => work(permit),
        Admission::Unanswered(question) => {
            question.ask(parse(input)?, is_command).and_then(work).boxed()
        }
    }))
}

/// Turns a panic, a hang or an outsize answer in the embedder's code into the Action's failure.
fn contained(work: Reply, &Limits { action_timeout, call_bytes, .. }: &Limits) -> Reply {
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
            let text = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref::<&str>().copied());
            ErrorCode::Internal.because(format!(
                "The Action panicked: {}. Report this to its author.",
                text.unwrap_or("no message")
            ))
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
