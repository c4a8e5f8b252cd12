//! Asking a person: to approve a call that the grant leaves to them, or to answer a question.

use std::borrow::Cow;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::FutureExt;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::gate::Bounds;
use crate::observer::Observed;
use crate::{Error, Rule, clipped};

const MAX_REASON_BYTES: usize = 2000;

/// Decides the calls that [`Access::Approval`](crate::Access::Approval) or [a rule](crate::Grant::ask) leaves to a person.
///
/// ```
/// use turnbox_gate::{ApprovalRequest, Approver, Decision};
///
/// struct OnlyTests;
///
/// impl Approver for OnlyTests {
///     async fn approve(&self, request: ApprovalRequest) -> Decision {
///         if request.input["command"] == "cargo test" { Decision::Once } else { Decision::No }
///     }
/// }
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
    /// The tenant that the turn belongs to, if any.
    pub tenant: Option<String>,
    /// Whose turn it is.
    pub agent: String,
    /// The question.
    pub question: String,
}

/// A call that is waiting for approval. Its input has been checked, and has passed the safety guards.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ApprovalRequest {
    /// The tenant that the turn belongs to, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    /// Whose turn it is.
    pub agent: String,
    /// That turn's id.
    #[serde(default)]
    pub turn_id: String,
    /// The call's id, which an Action is then given too, even if its script pauses first.
    #[serde(default)]
    pub call_id: String,
    /// The tool or the Action.
    pub tool: String,
    /// Its input; or for files, the paths that it would `read` and `write`. A model wrote this, so
    /// show any control characters in it as escapes.
    pub input: Value,
    /// The turn's folder.
    #[serde(skip)]
    pub workspace: Option<PathBuf>,
    /// The [name](crate::Sandbox::name) of the turn's sandbox.
    pub sandbox: String,
    /// Why it is asked, as a sentence.
    pub reason: String,
    /// The line that makes the call, if a script does.
    pub line: Option<ScriptLine>,
    /// What a write would change, unless that would show a protected secret.
    pub diff: Option<String>,
    /// The SHA-256 of that diff, whether or not it is shown. An answer that is kept covers no other change.
    pub change_hash: Option<String>,
    /// What [`Decision::Rule`] would remember. Empty if no rule could allow the call.
    pub rules: Vec<Rule>,
}

/// A line of a script.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ScriptLine {
    /// From 1.
    pub number: u32,
    /// What stands there, up to 200 bytes.
    pub text: String,
}

impl ScriptLine {
    #[doc(hidden)]
    pub fn new(number: u32, text: &str) -> Self {
        Self { number, text: clipped(text.trim(), 200).into_owned() }
    }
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
    /// Allow it, and from now on whatever [its rules](ApprovalRequest::rules) match, likewise.
    Rule,
    /// Refuse it.
    No,
    /// Refuse it, and tell the agent why, in up to 2,000 bytes.
    NoBecause(String),
    /// Refuse it, since the question was closed or could not be shown. Nobody has said no.
    Dismissed,
}

/// An [`Approver`] of any type.
#[derive(Clone, derive_more::Debug)]
pub struct AnyApprover(#[debug(skip)] Arc<dyn Erased>);

#[async_trait]
trait Erased: Send + Sync {
    async fn approve(&self, request: ApprovalRequest) -> Decision;
    async fn clarify(&self, question: Clarification) -> Option<String>;
}

#[async_trait]
impl<A: Approver> Erased for A {
    async fn approve(&self, request: ApprovalRequest) -> Decision {
        Approver::approve(self, request).await
    }

    async fn clarify(&self, question: Clarification) -> Option<String> {
        Approver::clarify(self, question).await
    }
}

impl AnyApprover {
    /// Erases its type.
    pub fn new(approver: impl Approver) -> Self {
        Self(Arc::new(approver))
    }
}

/// Where the approvals that hold for always are kept.
#[async_trait]
pub trait Remembered: Send + Sync {
    /// Whether exactly this has been approved.
    async fn has(&self, request: &ApprovalRequest) -> bool;
    /// Keeps an approval.
    async fn add(&self, request: &ApprovalRequest) -> Result<(), Error>;
    /// The rules that have been approved for its agent, workspace and sandbox.
    async fn rules(&self, request: &ApprovalRequest) -> Vec<Rule>;
    /// Keeps its rules.
    async fn add_rules(&self, request: &ApprovalRequest) -> Result<(), Error>;
}

pub(crate) enum Consent {
    Given,
    Remembered,
    /// With why.
    Refused(Cow<'static, str>),
    /// Nobody has said yes or no. With why not.
    Unanswered(&'static str),
    /// The question has been kept, or could not be.
    Kept(Error),
}

/// Who a turn asks. The default is nobody.
#[derive(Clone, Default)]
pub struct Approvals {
    /// Its own approver, or else its host's.
    pub approver: Option<AnyApprover>,
    /// Without this, an approval holds only once.
    pub remembered: Option<Arc<dyn Remembered>>,
}

impl Approvals {
    /// Whoever came with the call, or else the turn's.
    fn person<'a>(&'a self, given: Option<&'a AnyApprover>) -> Option<&'a dyn Erased> {
        given.or(self.approver.as_ref()).map(|approver| &*approver.0)
    }

    /// The error says why there is no answer.
    pub(crate) async fn clarify(
        &self,
        given: Option<&AnyApprover>,
        question: Clarification,
        time_limit: Duration,
    ) -> Result<String, &'static str> {
        let person = self.person(given).ok_or("There is nobody to ask")?;
        let answer = AssertUnwindSafe(person.clarify(question)).catch_unwind();
        match tokio::time::timeout(time_limit, answer).await {
            Ok(answer) => answer.ok().flatten().ok_or("The person gave no answer"),
            Err(_) => Err("No answer came in time"),
        }
    }

    pub(crate) async fn remembered_rules(&self, request: &ApprovalRequest) -> Vec<Rule> {
        let Some(remembered) = &self.remembered else { return Vec::new() };
        remembered.rules(request).await
    }

    /// `is_command` says that the call is one of the shell's.
    pub(crate) async fn ask(
        &self,
        bounds: &Bounds,
        request: ApprovalRequest,
        is_command: bool,
        time_limit: Duration,
    ) -> Consent {
        let exactly = exactly(&request, is_command);
        let observed = bounds.observed.as_ref().filter(|it| it.may_pause);
        if let Some(Observed { observer, number, .. }) = observed
            && let Some(answer) = observer.answer(*number, &exactly).await
        {
            return answer.map_or_else(|why| Consent::Refused(why.into()), |()| Consent::Given);
        }
        if let Some(remembered) = &self.remembered
            && remembered.has(&exactly).await
        {
            return Consent::Remembered;
        }
        let unanswered =
            match self.ask_person(bounds.approver.as_ref(), &request, &exactly, time_limit).await {
                Ok(consent) => return consent,
                Err(why) => why,
            };
        if let Some(Observed { observer, number, .. }) = observed
            && let Some(kept) = observer.keep(*number, &request, &exactly).await
        {
            return Consent::Kept(kept);
        }
        Consent::Unanswered(unanswered)
    }

    /// The error says why there is no answer.
    async fn ask_person(
        &self,
        given: Option<&AnyApprover>,
        request: &ApprovalRequest,
        exactly: &ApprovalRequest,
        time_limit: Duration,
    ) -> Result<Consent, &'static str> {
        let person = self.person(given).ok_or("there is nobody to ask")?;
        let answer = AssertUnwindSafe(person.approve(request.clone())).catch_unwind();
        match tokio::time::timeout(time_limit, answer).await {
            Ok(Ok(decision @ (Decision::Once | Decision::Always | Decision::Rule))) => {
                let kept = match (&self.remembered, decision) {
                    (Some(remembered), Decision::Always) => remembered.add(exactly).await,
                    (Some(remembered), Decision::Rule) => remembered.add_rules(exactly).await,
                    _ => Ok(()),
                };
                if let Err(error) = kept {
                    tracing::warn!("this approval holds only once. {}", error.message);
                }
                Ok(Consent::Given)
            }
            Ok(Ok(Decision::No) | Err(_)) => {
                Ok(Consent::Refused("the person who was asked said no".into()))
            }
            Ok(Ok(Decision::NoBecause(why))) => {
                let why = clipped(why.trim(), MAX_REASON_BYTES);
                Ok(Consent::Refused(format!("the person who was asked said no: \"{why}\"").into()))
            }
            Ok(Ok(Decision::Dismissed)) => Err("the question was closed without an answer"),
            Err(_) => Err("no answer came in time"),
        }
    }
}

/// What "always" covers. How long a command may take is no part of what it is.
fn exactly(request: &ApprovalRequest, is_command: bool) -> ApprovalRequest {
    let mut input = request.input.clone();
    if let Some(fields) = input.as_object_mut().filter(|_| is_command) {
        fields.retain(|name, value| {
            !value.is_null() && !matches!(&**name, "timeout_sec" | "block_budget_sec")
        });
    }
    input.sort_all_objects();
    ApprovalRequest { input, ..request.clone() }
}
