//! Asking the gate what it would say to a call, which is not made.

use std::sync::{Arc, OnceLock};

use serde::Serialize;
use serde_json::json;
use turnbox_core::dispatch::{Actions, Caller};
use turnbox_core::workspace::Files;
use turnbox_gate::{
    AnyApprover, ApprovalRequest, Approver, Attempt, Decision, ErrorCode, Gate, Result, Stance,
    fail, need,
};

use super::Turn;
use crate::actions::Handler;

/// A kind of rule.
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub(crate) enum Kind {
    /// a path
    Read,
    /// a path
    Write,
    /// a shell command
    Command,
    /// a URL, with a method before it if that is not GET
    Http,
    /// an id, and then its input: JSON, or FIELD=VALUE for each field
    Action,
}

#[derive(Serialize)]
pub(crate) struct Finding {
    pub decision: Stance,
    pub reason: String,
}

/// Notes why it was asked, and answers nothing.
struct Witness(Arc<OnceLock<String>>);

impl Approver for Witness {
    async fn approve(&self, request: ApprovalRequest) -> Decision {
        self.0.get_or_init(|| request.reason);
        Decision::Dismissed
    }
}

impl Turn {
    pub(crate) async fn check(&self, kind: Kind, target: &str, is_guests: bool) -> Result<Finding> {
        let [asked, allowed] = [(); 2].map(|()| Arc::new(OnceLock::new()));
        let gate = self.gate.for_checking(
            is_guests,
            AnyApprover::new(Witness(asked.clone())),
            allowed.clone(),
        );
        let (decision, reason) = match (self.meet(gate, kind, target, is_guests).await, asked.get())
        {
            (_, Some(reason)) => (Stance::Ask, reason.clone()),
            (Ok(()), _) => {
                let by_table = || {
                    format!(
                        "No rule is against it, and the turn has {} access.",
                        self.grant().level()
                    )
                };
                (Stance::Allow, allowed.get().cloned().unwrap_or_else(by_table))
            }
            (Err(refusal), _) => {
                use ErrorCode::{Blocked, OutsideWorkspace, PermissionDenied};
                if !matches!(refusal.code, PermissionDenied | Blocked | OutsideWorkspace) {
                    return Err(refusal);
                }
                (Stance::Deny, refusal.message)
            }
        };
        Ok(Finding { decision, reason })
    }

    async fn meet(&self, mut gate: Gate, kind: Kind, target: &str, is_guests: bool) -> Result<()> {
        let (scope, path) = (self.scope.clone(), target.to_owned());
        let files = scope.files().map(|files| files.scratch());
        let (caller, tool, input) = match (kind, is_guests) {
            (Kind::Read, _) => {
                let permit = gate.permit(need::ReadFiles, Attempt::new("read", target))?;
                return Files::required(files.as_ref())?
                    .read(permit, move |it| it.probe(&path))
                    .await;
            }
            (Kind::Write, _) => {
                let permit = gate.permit(need::WriteFiles, Attempt::new("write", target))?;
                return scope.probe_write(permit, Files::required(files.as_ref())?, path).await;
            }
            (Kind::Action, _) => return self.meet_for_action(gate, target, is_guests).await,
            (Kind::Command, true) => (Caller::Method, "code.run", json!({ "command": target })),
            (Kind::Command, false) => (Caller::Direct, "shell_exec", json!({ "command": target })),
            (Kind::Http, _) => {
                let (method, url) = target.split_once(' ').unwrap_or(("GET", target));
                let url =
                    if url.contains("://") { url.to_owned() } else { format!("https://{url}") };
                match (is_guests, method.eq_ignore_ascii_case("GET")) {
                    (false, true) => (Caller::Direct, "web_fetch", json!({ "url": url })),
                    _ => (Caller::Method, "fetch", json!({ "url": url, "method": method })),
                }
            }
        };
        scope.prepare(&mut gate, caller, tool, &input.to_string())?.start.wait().await.map(drop)
    }

    async fn meet_for_action(&self, mut gate: Gate, target: &str, is_action: bool) -> Result<()> {
        let (name, fields) = target.split_once(' ').unwrap_or((target, ""));
        let pairs = fields
            .split_whitespace()
            .map(|field| field.split_once('=').map(|(name, value)| (name.into(), value.into())));
        let input = match pairs.collect::<Option<serde_json::Map<_, _>>>() {
            _ if fields.trim_start().starts_with('{') => fields.to_owned(),
            Some(fields) => json!(fields).to_string(),
            None => fail!(
                BadRequest,
                "Give the Action's id, and then its input as JSON, or as FIELD=VALUE for each field."
            ),
        };
        let catalogue = &self.scope.catalogue;
        let (id, aliases, probe) = match catalogue.mounted(name) {
            Some((id, effect)) => (id, &[][..], Handler::probe(need::RunAction(effect))),
            None => catalogue
                .get(name)
                .map(|it| (it.id.to_string(), it.aliases, it.handler.probe.clone()))?,
        };
        let attempt = Attempt { is_action, ..Attempt::new(id.clone(), "") };
        probe(&mut gate, attempt, (&id, aliases), &input)?.wait().await.map(drop)
    }
}
