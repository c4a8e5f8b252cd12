//! What the second step gives: a checked value, or a question that a person must answer first.

use scopeguard::{ScopeGuard, guard};
use serde_json::Value;

use crate::gate::CallContext;
use crate::{ApprovalRequest, Operation, Result};

/// A `T` that may be used now, or once a person has approved it.
#[must_use]
pub enum Ruling<T> {
    /// Nobody need be asked.
    Allowed(T),
    /// The holder must release any lock, and then [ask](Question::ask).
    Ask(Box<Question<T>>),
}

impl<T> Ruling<T> {
    /// Asks if it must.
    pub async fn wait(self) -> Result<T> {
        match self {
            Self::Allowed(value) => Ok(value),
            Self::Ask(question) => question.ask().await,
        }
    }
}

/// A `T` that is held back until a person approves its call.
pub struct Question<T> {
    pub(crate) call: CallContext,
    pub(crate) subject: Subject,
    pub(crate) value: T,
}

/// What a person is asked about.
#[derive(Clone)]
pub(crate) struct Subject {
    pub operation: Operation,
    pub target: String,
    pub input: Value,
    pub is_command: bool,
}

impl<T> Question<T> {
    /// Asks, and records the answer. Dropping the future records a refusal.
    pub async fn ask(self) -> Result<T> {
        let Self { call, subject: Subject { operation, target, input, is_command }, value } = self;
        let unanswered = guard((), |()| {
            call.record(operation, &target, Some(&call.refusal("nobody answered")));
        });
        let grant = &call.authority.grant;
        let request = ApprovalRequest {
            agent: grant.agent_name().to_owned(),
            tool: call.name.to_string(),
            input,
            workspace: grant.workspace.clone(),
            sandbox: grant.sandbox.name().to_owned(),
        };
        let next = match operation == Operation::WriteOutside {
            true => "Write inside the workspace",
            false => "Do without it, or ask the operator for `--access full`",
        };
        let decision = (call.authority.approvals)
            .ask(call.bounds.approver.as_ref(), request, is_command)
            .await
            .map_err(|why| call.refusal(&format!("{why}. {next}")))
            // The turn may have ended meanwhile.
            .and_then(|()| call.verdict(operation).map(drop));
        ScopeGuard::into_inner(unanswered);
        call.audit(operation, &target, decision).map(|()| value)
    }
}
