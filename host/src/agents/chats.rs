//! Chats. Each belongs to one agent, and a message sent to it is a turn for that agent.

use std::sync::Arc;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Serialize;
use turnbox_gate::{DoneWhen, Permit, Result, clipped, fail, hint, need};

use super::{AgentTurn, Agents, check_text};
use crate::store::{
    Actor, Author, Chat, Outgoing, Post, Question, WakeReason, WakeRecord, WorkState, shown_time,
};

pub(super) const MAX_MESSAGE_CHARACTERS: usize = 32_000;
const MAX_TITLE_CHARACTERS: usize = 200;

/// A message in a chat.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ChatMessage {
    /// Its id.
    pub message_id: String,
    /// The chat that it is in.
    pub chat_id: String,
    /// Who it is from.
    pub role: Role,
    /// The agent's name, or else the role.
    pub author: String,
    /// What it says.
    pub text: String,
    /// Its files, by their paths in the workspace of the chat's agent.
    pub attachments: Vec<String>,
    /// When it was posted, as RFC 3339.
    pub time: String,
}

/// The kinds of those who post.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// An agent.
    Agent,
    /// The operator, or the embedder.
    Operator,
    /// turnbox itself, with a notice.
    Host,
}

/// How far a message has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CallStatus {
    /// Its turn has yet to begin.
    Queued,
    /// It is kept until the agent has moved to its new folder or is resumed, or until its plan is approved.
    Held,
    /// Its turn is going on.
    Running,
    /// The agent is waiting for something, such as an answer, and will go on.
    Waiting,
    /// The agent has replied.
    Completed,
    /// No turn could finish it.
    Failed,
    /// The operator withdrew it.
    Cancelled,
}

/// The receipt for a message.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Delivery {
    /// The chat that it is in.
    pub chat_id: String,
    /// The name under which to ask how far it has got.
    pub call_id: String,
    /// How far that is.
    pub status: CallStatus,
    /// The message's own id, in the receipt for sending it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message_id: Option<String>,
    /// The agent's reply, once it is completed.
    pub reply: Option<String>,
    /// Why it is not getting on: there is no runner, the agent has a question, or the last try failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The message in which the agent has asked something, while it waits for the answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question_id: Option<String>,
    /// The subtasks of the plan that is its reply.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub task_ids: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ChatSummary {
    /// For `chat_get` and `chat_send`.
    pub chat_id: String,
    /// Who answers in it.
    pub agent: String,
    /// What it is called in lists.
    pub title: String,
    /// The time of its last message.
    pub updated: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Transcript {
    #[serde(flatten)]
    pub chat: ChatSummary,
    /// The latest, oldest first.
    pub messages: Vec<ChatMessage>,
    /// Give this as `before` for earlier ones. Null if there are none.
    pub next_before: Option<String>,
}

/// The chats as someone sees them: an agent those that it is in, and the operator all.
pub(crate) struct View<'a> {
    agents: &'a Agents,
    viewer: Option<&'a Arc<Actor>>,
}

impl From<Post> for ChatMessage {
    fn from(Post { id, chat, author, text, attachments, time_ms }: Post) -> Self {
        let (role, author) = author.named();
        let (message_id, chat_id) = (id.to_string(), chat.to_string());
        Self { message_id, chat_id, role, author, text, attachments, time: shown_time(time_ms) }
    }
}

impl From<Chat> for ChatSummary {
    fn from(Chat { id, agent, title, updated_ms, .. }: Chat) -> Self {
        Self { chat_id: id.to_string(), agent, title, updated: shown_time(updated_ms) }
    }
}

impl Author {
    /// The role, and the name.
    pub(crate) fn named(self) -> (Role, String) {
        match self {
            Self::Host => (Role::Host, "host".to_owned()),
            Self::Operator => (Role::Operator, "operator".to_owned()),
            Self::Agent(name) => (Role::Agent, name),
        }
    }
}

impl View<'_> {
    /// The latest first.
    pub async fn list(&self, limit: u32) -> Result<Vec<ChatSummary>> {
        let chats = self.agents.ledger.chats(self.viewer, limit).await?;
        Ok(chats.into_iter().map(Into::into).collect())
    }

    /// The latest first.
    pub async fn search(&self, query: String, limit: u32) -> Result<Vec<ChatMessage>> {
        check_text("query", &query, MAX_TITLE_CHARACTERS)?;
        let found = self.agents.ledger.search_posts(self.viewer, query, limit).await?;
        Ok(found.into_iter().map(Into::into).collect())
    }

    pub async fn transcript(
        &self,
        id: String,
        before: Option<String>,
        limit: u32,
    ) -> Result<Transcript> {
        let (chat, mut posts) =
            self.agents.ledger.posts(self.viewer, id, before, i64::from(limit) + 1).await?;
        let has_earlier = posts.len() > limit as usize && posts.pop().is_some();
        let next_before = posts.last().filter(|_| has_earlier).map(|post| post.id.to_string());
        let messages = posts.into_iter().rev().map(Into::into).collect();
        Ok(Transcript { chat: chat.into(), messages, next_before })
    }

    /// Of a call, or of the latest in a chat.
    pub async fn status(&self, id: String) -> Result<Delivery> {
        self.agents.receipt(self.agents.ledger.find_wake(self.viewer, id).await?).await
    }

    /// Checks a message, and gives it with the agent that it is for.
    pub(super) async fn address(&self, mut message: Outgoing) -> Result<Outgoing> {
        check_text("message", &message.text, MAX_MESSAGE_CHARACTERS)?;
        message.title.iter().try_for_each(|it| check_text("title", it, MAX_TITLE_CHARACTERS))?;
        let wants_turn =
            message.is_planning || message.done_when.iter().any(|it| *it != DoneWhen::new());
        if (message.question.is_some() || message.is_correction) && wants_turn {
            fail!(
                BadRequest,
                "An answer or a correction starts no turn, so it can have no plan and no Done-when."
            );
        }
        if let Some(id) = &message.chat {
            let (chat, _) = self.agents.ledger.posts(self.viewer, id.clone(), None, 0).await?;
            if !message.agent.is_empty() && message.agent != chat.agent {
                let (owner, named) = (chat.agent, clipped(&message.agent, 80));
                fail!(
                    BadRequest,
                    "{id} is `{owner}`'s chat, and not `{named}`'s. Name one or the other."
                );
            }
            message.agent = chat.agent;
        } else if let Some(own) = self.viewer.filter(|_| message.agent.is_empty()) {
            message.agent = own.agent().to_owned();
        }
        self.agents.registry.check_name(&message.agent).map(|()| message)
    }
}

impl Agents {
    /// As the operator sees them.
    pub fn chats(&self) -> View<'_> {
        self.chats_of(None)
    }

    pub(super) fn chats_of<'a>(&'a self, viewer: Option<&'a Arc<Actor>>) -> View<'a> {
        View { agents: self, viewer }
    }

    pub async fn receipt(&self, wake: WakeRecord) -> Result<Delivery> {
        let is_open = |it: &Question| it.answer.is_none() && wake.state == WorkState::Pending;
        let (question, settings) = (
            wake.question.clone().filter(is_open),
            self.settings(&wake.agent).await.unwrap_or_default(),
        );
        let (id, agent) = (wake.id, &wake.agent);
        let held = match () {
            () if wake.awaits_review() => Some(format!(
                "The plan waits for {}.",
                hint!(
                    "`turnbox approve {id}`, or `turnbox wakes cancel {id}`",
                    "the operator to approve or cancel it"
                )
            )),
            () if let Some(approval) =
                wake.target.as_ref().filter(|it| it.starts_with("approval-")) =>
            {
                Some(format!(
                    "It waits for {}.",
                    hint!(
                        "`turnbox approve {approval}`; `turnbox approvals` shows what for",
                        "the operator to answer {approval}"
                    )
                ))
            }
            () if settings.is_paused => Some(format!(
                "`{agent}` is paused until {}.",
                hint!("`turnbox agents resume {agent}`", "the operator resumes it")
            )),
            () => None,
        };
        let place = self.elsewhere(agent, &settings).await.unwrap_or_default();
        let status = match wake.state {
            WorkState::Completed => CallStatus::Completed,
            WorkState::Failed => CallStatus::Failed,
            WorkState::Cancelled => CallStatus::Cancelled,
            WorkState::Pending if wake.attempts > 0 && self.ledger.is_claimed(&wake).await => {
                if question.is_some() {
                    CallStatus::Waiting
                } else {
                    CallStatus::Running
                }
            }
            WorkState::Pending if wake.reason == WakeReason::Wait => CallStatus::Waiting,
            WorkState::Pending
                if held.is_some() || (wake.folder.is_none() && settings.moving.is_some()) =>
            {
                CallStatus::Held
            }
            WorkState::Pending => CallStatus::Queued,
        };
        let question_id = question.as_ref().map(|question| question.message.to_string());
        let (reply, detail) = match wake.state {
            WorkState::Completed => (wake.outcome, None),
            WorkState::Pending => {
                let asked = question.map(|question| format!("It asks: {}", question.text));
                let has_been_tried = wake.attempts + wake.deferrals > 0;
                let failed =
                    wake.outcome.filter(|_| has_been_tried).map(|why| match wake.retry_ms {
                        Some(time) => format!("{why}\nIt is tried again at {}.", shown_time(time)),
                        None => why,
                    });
                let held = held.filter(|_| status != CallStatus::Running);
                let pinned = place
                    .filter(|_| status == CallStatus::Queued)
                    .map(|it| format!("It waits for {it}."));
                (
                    None,
                    asked
                        .or(held)
                        .or(failed)
                        .or(pinned)
                        .or_else(|| self.without_runner(&wake.agent)),
                )
            }
            _ => (None, wake.outcome),
        };
        let (chat_id, call_id) = (wake.chat.to_string(), wake.id.to_string());
        let task_ids = wake.subtasks.iter().map(ToString::to_string).collect();
        Ok(Delivery {
            chat_id,
            call_id,
            status,
            message_id: None,
            reply,
            detail,
            question_id,
            task_ids,
        })
    }

    /// How the agent's foremost work stands, if it has any.
    pub async fn status_of(&self, agent: &str) -> Result<Option<Delivery>> {
        match self.ledger.foremost_wake(agent).await? {
            Some(wake) => self.receipt(wake).await.map(Some),
            None => Ok(None),
        }
    }
}

impl AgentTurn {
    pub fn chats(&self, _: &Permit<need::ReadChats>) -> View<'_> {
        self.agents.chats_of(Some(&self.actor))
    }

    pub async fn post(&self, _: &Permit<need::Defer>, text: String) -> Result<ChatMessage> {
        check_text("message", &text, MAX_MESSAGE_CHARACTERS)?;
        let post = self.ledger().post(&self.actor, text).await?;
        self.note_progress();
        Ok(post.into())
    }

    pub async fn create_chat(
        &self,
        _: &Permit<need::SendMessage>,
        agent: Option<String>,
        title: String,
    ) -> Result<ChatSummary> {
        let agent = agent.unwrap_or_else(|| self.agent().to_owned());
        self.agents.registry.check_name(&agent)?;
        check_text("title", &title, MAX_TITLE_CHARACTERS)?;
        self.ledger().create_chat(&self.actor, agent, title).await.map(Into::into)
    }

    /// Posts a question for the operator, and waits for its answer. Gives none if the time runs out.
    pub async fn ask_in_chat(
        &self,
        _: &Permit<need::Clarify>,
        text: String,
        time: Duration,
    ) -> Result<Option<String>> {
        let (_alone, mut changes) =
            (self.asking.lock().await, self.ledger().subscribe_to(self.agent()));
        let (message, started) = (self.ledger().ask(&self.actor, text).await?, Instant::now());
        loop {
            let remaining = time.saturating_sub(started.elapsed());
            match self.ledger().take_answer(&self.actor, message, remaining.is_zero()).await? {
                None if !remaining.is_zero() => {
                    drop(tokio::time::timeout(remaining, changes.changed()).await)
                }
                answer => return Ok(answer),
            }
        }
    }
}
