//! The ledger's records. Their JSON is a stored format: a new field needs a default, and a
//! higher version of the ledger, so that an older host refuses it rather than misreads it.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use turnbox_gate::{Ceiling, DoneWhen};

use super::Id;

pub(crate) trait Record: Serialize + DeserializeOwned + Send + 'static {
    const TABLE: &str;
    /// What its ids start with.
    const KIND: &str;

    fn id(&mut self) -> &mut Id<Self>;

    /// The agent whose place in line it bears on.
    fn woken(&self) -> Option<&str> {
        None
    }
}

macro_rules! records {
    ($($type:ident in $table:literal as $kind:literal $(waking $agent:ident)?,)*) => {$(
        impl Record for $type {
            const TABLE: &str = $table;
            const KIND: &str = $kind;

            fn id(&mut self) -> &mut Id<Self> {
                &mut self.id
            }

            $(fn woken(&self) -> Option<&str> {
                Some(&self.$agent)
            })?
        }
    )*};
}

records! {
    Account in "accounts" as "account",
    Chat in "chats" as "chat",
    Checklist in "checklists" as "checklist",
    WakeRecord in "wakes" as "wake" waking agent,
    Lock in "locks" as "lock",
    Post in "posts" as "message",
    Task in "tasks" as "task",
    Worktree in "worktrees" as "worktree",
}

/// What is one agent's alone.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Account {
    #[serde(skip)]
    pub id: Id<Self>,
    pub agent: String,
    /// For turns that name no agent, whose it is.
    pub workspace: Option<String>,
    pub notes: String,
    /// The chat of the turns that no other chat started.
    pub chat: Id<Chat>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Chat {
    #[serde(skip)]
    pub id: Id<Self>,
    /// Who answers in it.
    pub agent: String,
    /// The agent that made it, unless the operator did.
    pub creator: Option<String>,
    /// Where a turn that names no agent is in it, the `workspace` of that turn's account.
    pub workspace: Option<String>,
    pub title: String,
    pub updated_ms: i64,
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Author {
    #[default]
    Host,
    Operator,
    Agent(String),
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Post {
    #[serde(skip)]
    pub id: Id<Self>,
    pub chat: Id<Chat>,
    pub author: Author,
    pub text: String,
    pub attachments: Vec<String>,
    pub time_ms: i64,
}

/// Why a turn was started.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, derive_more::Display,
)]
#[display(rename_all = "snake_case")]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WakeReason {
    /// Someone sent the agent a message.
    #[default]
    Message,
    /// Another agent has answered one of its own.
    Reply,
    /// What it waited for has come, or the time is up.
    Wait,
    /// One of its reminders is due.
    Reminder,
    /// A background process with `notify` has ended.
    Process,
    /// A subtask of a plan is next.
    Task,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum WorkState {
    #[default]
    Pending,
    Completed,
    Failed,
    Cancelled,
}

/// Work for which an agent is woken. A `wait` keeps the record, and sets it to wake the agent again.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct WakeRecord {
    #[serde(skip)]
    pub id: Id<Self>,
    pub agent: String,
    pub chat: Id<Chat>,
    pub state: WorkState,
    pub reason: WakeReason,
    /// None while only its target can wake it.
    pub due_ms: Option<i64>,
    /// The task, job or process that it waits for.
    pub target: Option<String>,
    /// The host that has that job or process.
    pub watcher: Option<String>,
    /// What became of the target.
    pub evidence: Option<Value>,
    pub note: Option<String>,

    /// The message that asked for it.
    pub call: Option<Sent>,
    pub task: Option<Id<Task>>,
    /// Whether more of its plan comes after that task.
    pub is_midway: bool,
    pub is_planning: bool,
    /// Whether the plan that comes of it waits for the operator; or for a subtask, that its plan did.
    pub is_reviewed: bool,
    /// Those of the plan that came of it.
    pub subtasks: Vec<Id<Task>>,
    /// Whether a turn that is under way may take its message.
    pub is_correction: bool,
    /// Those that its turns have taken.
    pub corrections: Vec<String>,
    pub done_when: Option<DoneWhen>,
    /// The grant of the turn that it came from. The operator has none.
    pub ceiling: Option<Ceiling>,
    /// Where it runs, with "" for nowhere; by default wherever the agent is by then.
    pub folder: Option<String>,
    /// Whether that folder was named for its origin, and so holds for what it starts too.
    pub has_own_folder: bool,
    /// Such a folder, for the turn in which its sender hears the reply.
    pub reply_folder: Option<String>,
    /// The wake whose turn began the chain, if this is not the first.
    pub chain: Option<Id<Self>>,
    /// How many times it has waited.
    pub waits: u32,
    pub question: Option<Question>,

    /// The host that is delivering it.
    pub owner: Option<String>,
    /// When that host's turn has had its time, and another may take over.
    pub claimed_until_ms: Option<i64>,
    pub attempts: u32,
    /// The tries that a host's shutdown cut short, which are not among its `attempts`.
    pub interruptions: u32,
    /// The tries that met a rate limit, which are among its `interruptions`.
    pub deferrals: u32,
    /// After a failed try, when the next may begin. It keeps its place in the queue meanwhile.
    pub retry_ms: Option<i64>,
    /// The reply, or why there is none.
    pub outcome: Option<String>,
}

impl WakeRecord {
    /// Whether it is the first subtask of a plan that has not been approved.
    pub fn awaits_review(&self) -> bool {
        let has_no_cause = self.due_ms.is_none() && self.target.is_none();
        self.is_reviewed
            && self.reason == WakeReason::Task
            && self.state == WorkState::Pending
            && has_no_cause
    }

    /// Whether the claim under which `claimed` was handed out still stands.
    pub fn is_claimed_as(&self, claimed: &Self) -> bool {
        (&self.owner, self.claimed_until_ms) == (&claimed.owner, claimed.claimed_until_ms)
    }
}

/// What a woken turn has asked the operator.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Question {
    pub message: Id<Post>,
    pub text: String,
    pub answer: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Sent {
    pub author: Author,
    pub text: String,
    pub attachments: Vec<String>,
    /// Where the agent that sent it hears the reply, and the most that it may then do.
    pub sender: Option<(Id<Chat>, Ceiling)>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Subtask {
    /// One line.
    pub title: String,
    /// What to do. The turn that does it sees no more of your reasoning than this.
    pub instruction: String,
    /// The files that it will change.
    #[serde(default)]
    pub target_files: Vec<String>,
    /// What can be observed once it is done.
    pub acceptance: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Task {
    #[serde(skip)]
    pub id: Id<Self>,
    /// None for the embedder's own.
    pub agent: Option<String>,
    pub work: Subtask,
    pub plan: Option<Plan>,
    pub status: WorkState,
    pub result: Option<String>,
}

/// A task's place in its plan.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Plan {
    pub summary: String,
    /// From 1.
    pub position: usize,
    pub length: usize,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Checklist {
    #[serde(skip)]
    pub id: Id<Self>,
    /// The id of the wake that it is for, or for a direct turn of the chat.
    pub subject: String,
    pub items: Vec<Item>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Item {
    #[serde(alias = "content")]
    pub text: String,
    #[serde(default)]
    pub status: ItemStatus,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ItemStatus {
    #[default]
    Pending,
    InProgress,
    #[serde(alias = "completed")]
    Done,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Worktree {
    #[serde(skip)]
    pub id: Id<Self>,
    pub repository: String,
    pub agent: String,
    pub path: String,
    pub branch: String,
    /// A branch, or a commit if the repository was on none.
    pub base: String,
    /// Whether its setup has yet to succeed.
    pub is_new: bool,
    /// The latest wake whose work has reached the base.
    pub landed: Id<WakeRecord>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Lock {
    #[serde(skip)]
    pub id: Id<Self>,
    pub repository: String,
    pub key: String,
    pub agent: String,
    pub expires_ms: i64,
    /// The wake or the direct turn that it ends with. None if that turn was only one call.
    pub work: Option<String>,
}
