//! From a name and an input to work that the gate has allowed.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::{FutureExt, TryFutureExt};

use super::action::parse;
use super::{Catalogue, Handler, Receipts, Reply};
use crate::error::{ErrorCode, Result, fail, size};
use crate::gate::{Attempt, Authority, Effect, Gate, Inquire, Permit, Route, RunCode};
use crate::limits::Limits;
use crate::script::Script;
use crate::workspace::{Files, Workspace};

/// What a turn lends to each of its runs.
#[derive(Clone)]
pub(crate) struct Scope {
    pub authority: Arc<Authority>,
    pub workspace: Option<Arc<Workspace>>,
    pub catalogue: Arc<Catalogue>,
    pub receipts: Arc<Receipts>,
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
                let permit = gate.admit_action(*effect, attempt)?;
                let runs_a_command = matches!(effect, Effect::Command | Effect::Server);
                let checkpoint = runs_a_command
                    .then(required_files)
                    .transpose()?
                    .map(|files| files.before_command(&permit));
                let work = contained(begin(permit, input()?)?, limits);
                Prepared::Concurrent(match checkpoint {
                    Some(checkpoint) => checkpoint.and_then(|()| work).boxed(),
                    None => work,
                })
            }
            Handler::Plugin(requested, begin) => {
                let gate = gate.admit_plugin(requested, limits.max_calls, attempt)?;
                // The caller's receipts may hold what the plugin has no right to read.
                let scope = Self { receipts: Arc::default(), ..self.clone() };
                let call = PluginCall { scope, gate, files: files.cloned() };
                Prepared::Concurrent(begin(call, input()?)?)
            }
        };
        Ok((action.id.clone(), prepared))
    }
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
