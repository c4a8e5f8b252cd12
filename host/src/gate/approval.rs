//! Asking a person: to approve a call that the grant leaves to them, or to answer a question.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use crate::error::Error;
use crate::os;

/// Decides the direct calls that [`Access::Approval`](crate::Access::Approval) leaves to a person.
///
/// ```
/// use turnbox::{ApprovalRequest, Approver, Decision, Host};
///
/// struct OnlyTests;
///
/// impl Approver for OnlyTests {
///     async fn approve(&self, request: ApprovalRequest) -> Decision {
///         if request.input["command"] == "cargo test" { Decision::Once } else { Decision::No }
///     }
/// }
///
/// let host = Host::builder().approver(OnlyTests).build()?;
/// # Ok::<(), turnbox::Error>(())
/// ```
pub trait Approver: Send + Sync + 'static {
    /// Answers one request. A panic is a no, and so is no answer within
    /// [`Limits::approval_timeout`](crate::Limits::approval_timeout), when the future is dropped.
    fn approve(&self, request: ApprovalRequest) -> impl Future<Output = Decision> + Send;

    /// Answers the tool `clarify`, within the same time. By default there is no answer.
    fn clarify(&self, _question: Clarification) -> impl Future<Output = Option<String>> + Send {
        async { None }
    }
}

/// What an agent asks with `clarify`. A model wrote it, so show any control characters as escapes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Clarification {
    /// Whose turn it is.
    pub agent: String,
    /// The question.
    pub question: String,
}

/// A call that is waiting for approval. Its input has been checked, and has passed the safety guards.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ApprovalRequest {
    /// Whose turn it is.
    pub agent: String,
    /// The tool or the Action.
    pub tool: String,
    /// Its input. A model wrote this, so show any control characters in it as escapes.
    pub input: Value,
    /// The turn's folder.
    pub workspace: Option<PathBuf>,
    /// The [name](crate::Sandbox::name) of the turn's sandbox.
    pub sandbox: String,
}

/// An [`Approver`]'s answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decision {
    /// Allow this call.
    Once,
    /// Allow it, and from now on exactly this call by this agent, in this workspace and sandbox.
    /// That is kept in the state folder.
    Always,
    /// Refuse it.
    No,
}

/// An [`Approver`] of any type.
#[derive(Clone)]
pub(crate) struct AnyApprover(Arc<dyn Erased>);

trait Erased: Send + Sync {
    fn approve(&self, request: ApprovalRequest) -> BoxFuture<'_, Decision>;
    fn clarify(&self, question: Clarification) -> BoxFuture<'_, Option<String>>;
}

impl<A: Approver> Erased for A {
    fn approve(&self, request: ApprovalRequest) -> BoxFuture<'_, Decision> {
        async move { Approver::approve(self, request).await }.boxed()
    }

    fn clarify(&self, question: Clarification) -> BoxFuture<'_, Option<String>> {
        async move { Approver::clarify(self, question).await }.boxed()
    }
}

impl AnyApprover {
    pub fn new(approver: impl Approver) -> Self {
        Self(Arc::new(approver))
    }
}

impl fmt::Debug for AnyApprover {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Approver")
    }
}

/// Where the approvals that hold for always are kept.
pub(crate) trait Remembered: Send + Sync {
    fn has(&self, approved: &Value) -> bool;
    fn add(&self, approved: &Value) -> Result<(), Error>;
}

pub(crate) struct Asker {
    pub approver: Option<AnyApprover>,
    pub remembered: Box<dyn Remembered>,
    pub patience: Duration,
}

impl Asker {
    /// Whoever came with the call, or else the host's own.
    fn person<'a>(&'a self, present: Option<&'a AnyApprover>) -> Option<&'a dyn Erased> {
        present.or(self.approver.as_ref()).map(|approver| &*approver.0)
    }

    /// The error says why there is no answer.
    pub(super) async fn clarify(
        &self,
        present: Option<&AnyApprover>,
        question: Clarification,
    ) -> Result<String, &'static str> {
        let person = self.person(present).ok_or("There is nobody to ask")?;
        let answer = AssertUnwindSafe(person.clarify(question)).catch_unwind();
        match tokio::time::timeout(self.patience, answer).await {
            Ok(answer) => answer.ok().flatten().ok_or("The person gave no answer"),
            Err(_) => Err("No answer came in time"),
        }
    }

    /// The error says why the answer is no. `is_command` says that the call is one of the shell's.
    pub(super) async fn ask(
        &self,
        present: Option<&AnyApprover>,
        request: ApprovalRequest,
        is_command: bool,
    ) -> Result<(), &'static str> {
        let exactly = exactly(&request, is_command);
        if self.remembered.has(&exactly) {
            return Ok(());
        }
        let person = self
            .person(present)
            .ok_or("it needs a person's approval, and there is nobody to ask")?;
        let answer = AssertUnwindSafe(person.approve(request)).catch_unwind();
        match tokio::time::timeout(self.patience, answer).await {
            Ok(Ok(Decision::Once)) => Ok(()),
            Ok(Ok(Decision::Always)) => {
                if let Err(error) = self.remembered.add(&exactly) {
                    tracing::warn!("this approval holds only once. {}", error.message);
                }
                Ok(())
            }
            Ok(Ok(Decision::No) | Err(_)) => Err("the person who was asked said no"),
            Err(_) => Err("it needs a person's approval, and no answer came in time"),
        }
    }
}

/// What "always" covers. How long a command may take is no part of what it is.
fn exactly(
    ApprovalRequest { agent, tool, input, workspace, sandbox }: &ApprovalRequest,
    is_command: bool,
) -> Value {
    let mut input = input.clone();
    if let Some(fields) = input.as_object_mut().filter(|_| is_command) {
        fields.retain(|name, value| {
            !value.is_null() && !matches!(&**name, "timeout_sec" | "block_budget_sec")
        });
    }
    input.sort_all_objects();
    let workspace = workspace.as_ref().map(|path| os::name_to_text(path.as_os_str()));
    json!({ "agent": agent, "workspace": workspace, "sandbox": sandbox, "tool": tool, "input": input })
}
