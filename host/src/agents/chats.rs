//! Chats. Each belongs to one agent, and a message sent to it is a turn for that agent.

use schemars::JsonSchema;
use serde::Serialize;

use super::standing::stored;
use super::{Agents, Conduct, check_text, shown_time};
use crate::done::DoneWhen;
use crate::error::{ErrorCode, Result, fail};
use crate::gate::{Act, Ceiling, Permit};
use crate::names::check_agent_name;
use crate::store::{Account, Author, Call, Chat, Errand, Id, Ledger, Post, Progress, WakeReason};
use crate::text::clipped;

pub(super) const MAX_MESSAGE_CHARACTERS: usize = 32_000;
const MAX_TITLE_CHARACTERS: usize = 200;
/// How many messages are kept, in all chats together.
const KEPT: i64 = 50_000;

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
    /// It is kept until the agent has moved to its new folder.
    Held,
    /// Its turn is going on.
    Running,
    /// The agent is waiting for something, and will go on.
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
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct ChatSummary {
    pub chat_id: String,
    /// Who answers in it.
    pub agent: String,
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

/// A message that is about to be sent.
#[derive(Clone, Default)]
pub(crate) struct Draft {
    pub agent: String,
    /// With none, the operator writes in the agent's main chat, and an agent starts a new one.
    pub chat: Option<String>,
    pub title: Option<String>,
    pub text: String,
    pub attachments: Vec<String>,
    pub is_planning: bool,
    pub done_when: Option<DoneWhen>,
    /// The operator has none.
    pub ceiling: Option<Ceiling>,
}

/// The chats as someone sees them: an agent those that it is in, and the operator all.
pub(crate) struct View<'a> {
    agents: &'a Agents,
    agent: Option<&'a str>,
}

impl From<Post> for ChatMessage {
    fn from(Post { id, chat, author, text, attachments, time_ms }: Post) -> Self {
        let (role, author) = author.named();
        Self {
            message_id: id.to_string(),
            chat_id: chat.to_string(),
            role,
            author,
            text,
            attachments,
            time: shown_time(time_ms),
        }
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

impl Ledger<'_> {
    pub(super) fn account(&self, agent: &str) -> Result<Account> {
        if let Some(account) = self.first("agent = ?", [agent])? {
            return Ok(account);
        }
        let chat = self.create_chat(agent, None, "Main")?.id;
        let mut account = Account { agent: agent.to_owned(), chat, ..Account::default() };
        self.save(&mut account).map(|_| account)
    }

    fn create_chat(&self, agent: &str, creator: Option<&str>, title: &str) -> Result<Chat> {
        check_agent_name(agent)?;
        check_text("title", title, MAX_TITLE_CHARACTERS)?;
        let (agent, creator, title) = (agent.to_owned(), creator.map(Into::into), title.to_owned());
        let mut chat = Chat { id: Id::default(), agent, creator, title, updated_ms: self.now };
        self.save(&mut chat).map(|_| chat)
    }

    pub(super) fn post(&self, chat: Id<Chat>, author: Author, text: String) -> Result<Id<Post>> {
        self.post_with(chat, &Call { author, text, ..Call::default() })
    }

    fn post_with(&self, chat: Id<Chat>, call: &Call) -> Result<Id<Post>> {
        let Call { author, text, attachments, .. } = call.clone();
        self.save(&mut Chat { updated_ms: self.now, ..self.get(chat)? })?;
        let id = self.save(&mut Post {
            id: Id::default(),
            chat,
            author,
            text,
            attachments,
            time_ms: self.now,
        })?;
        self.remove::<Post>("id <= ?", [id.number() - KEPT]).map(|()| id)
    }
}

impl View<'_> {
    fn chat(&self, ledger: &Ledger<'_>, id: &str) -> Result<Chat> {
        match (ledger.named::<Chat>(id)?, self.agent) {
            (chat, Some(agent))
                if chat.agent != agent && chat.creator.as_deref() != Some(agent) =>
            {
                fail!(NotFound, "You are in no chat `{id}`. chat.list() shows yours.")
            }
            (chat, _) => Ok(chat),
        }
    }

    /// The latest first.
    pub fn list(&self, limit: u32) -> Result<Vec<ChatSummary>> {
        let filter = "?1 IS NULL OR ?1 IN (agent, creator) ORDER BY body ->> 'updated_ms' DESC, id DESC LIMIT ?2";
        Ok(self
            .agents
            .ledger(|ledger| ledger.all::<Chat>(filter, (self.agent, limit)))?
            .into_iter()
            .map(Into::into)
            .collect())
    }

    /// The latest first. Letters outside ASCII match only in the same case.
    pub fn search(&self, query: &str, limit: u32) -> Result<Vec<ChatMessage>> {
        check_text("query", query, MAX_TITLE_CHARACTERS)?;
        let filter =
            "chat IN (SELECT body ->> 'id' FROM chats WHERE ?1 IS NULL OR ?1 IN (agent, creator))
            AND instr(lower(body ->> 'text'), lower(?2)) ORDER BY id DESC LIMIT ?3";
        Ok(self
            .agents
            .ledger(|ledger| ledger.all::<Post>(filter, (self.agent, query, limit)))?
            .into_iter()
            .map(Into::into)
            .collect())
    }

    pub fn transcript(&self, id: &str, before: Option<&str>, limit: u32) -> Result<Transcript> {
        self.agents.ledger(|ledger| {
            let (chat, before) =
                (self.chat(ledger, id)?, before.map(|id| ledger.named::<Post>(id)).transpose()?);
            let values =
                (chat.id, before.map_or(i64::MAX, |post| post.id.number()), i64::from(limit) + 1);
            let mut posts =
                ledger.all::<Post>("chat = ? AND id < ? ORDER BY id DESC LIMIT ?", values)?;
            let has_earlier = posts.len() > limit as usize && posts.pop().is_some();
            let next_before = posts.last().filter(|_| has_earlier).map(|post| post.id.to_string());
            Ok(Transcript {
                chat: chat.into(),
                messages: posts.into_iter().rev().map(Into::into).collect(),
                next_before,
            })
        })
    }

    /// Of a call, or of the latest in a chat.
    pub fn status(&self, id: &str) -> Result<Delivery> {
        let errand = self.agents.ledger(|ledger| {
            if Id::<Chat>::parse(id).is_none() {
                let errand: Errand = ledger.named(id)?;
                return self.chat(ledger, &errand.chat.to_string()).map(|_| errand);
            }
            let latest =
                ledger.first("call_in = ? ORDER BY id DESC", [self.chat(ledger, id)?.id])?;
            latest.ok_or_else(|| {
                ErrorCode::NotFound.because(format!("Nothing has been sent to {id}."))
            })
        })?;
        self.agents.receipt(errand)
    }

    /// Checks a draft, and gives it with the agent that it is for.
    pub(super) fn address(&self, mut draft: Draft) -> Result<Draft> {
        check_text("message", &draft.text, MAX_MESSAGE_CHARACTERS)?;
        draft
            .title
            .iter()
            .try_for_each(|title| check_text("title", title, MAX_TITLE_CHARACTERS))?;
        if let Some(id) = &draft.chat {
            let chat = self.agents.ledger(|ledger| self.chat(ledger, id))?;
            if !draft.agent.is_empty() && draft.agent != chat.agent {
                fail!(
                    BadRequest,
                    "{id} is `{}`'s chat, and not `{}`'s. Name one or the other.",
                    chat.agent,
                    clipped(&draft.agent, 80)
                );
            }
            draft.agent = chat.agent;
        } else if let Some(own) = self.agent.filter(|_| draft.agent.is_empty()) {
            draft.agent = own.to_owned();
        }
        check_agent_name(&draft.agent)?;
        Ok(draft)
    }
}

impl Agents {
    pub fn chats(&self) -> View<'_> {
        self.chats_of(None)
    }

    pub(super) fn chats_of<'a>(&'a self, agent: Option<&'a str>) -> View<'a> {
        View { agents: self, agent }
    }

    /// The chat of the turns that no other chat started.
    pub fn main_chat(&self, agent: &str) -> Result<Option<String>> {
        self.ledger(|ledger| {
            Ok(ledger
                .first::<Account>("agent = ?", [agent])?
                .map(|account| account.chat.to_string()))
        })
    }

    pub fn receipt(&self, errand: Errand) -> Result<Delivery> {
        let status = match errand.state {
            Progress::Completed => CallStatus::Completed,
            Progress::Failed => CallStatus::Failed,
            Progress::Cancelled => CallStatus::Cancelled,
            Progress::Pending if errand.attempts > 0 && self.is_claimed(&errand) => {
                CallStatus::Running
            }
            Progress::Pending if errand.reason == WakeReason::Wait => CallStatus::Waiting,
            Progress::Pending
                if errand.folder.is_none() && self.standing(&errand.agent)?.moving.is_some() =>
            {
                CallStatus::Held
            }
            Progress::Pending => CallStatus::Queued,
        };
        let (reply, detail) = match errand.state {
            Progress::Completed => (errand.outcome, None),
            Progress::Pending => {
                let asked = errand.question.map(|(question, _)| format!("It asks: {question}"));
                (None, asked.or(errand.outcome).or_else(|| self.without_runner(&errand.agent)))
            }
            _ => (None, errand.outcome),
        };
        Ok(Delivery {
            chat_id: errand.chat.to_string(),
            call_id: errand.id.to_string(),
            status,
            message_id: None,
            reply,
            detail,
        })
    }

    /// Posts an addressed draft, and queues its turn.
    pub(super) fn send(
        &self,
        draft: Draft,
        from: Option<&Conduct>,
        has_files: bool,
    ) -> Result<Delivery> {
        let Draft { agent, chat, title, text, attachments, is_planning, done_when, ceiling } =
            draft;
        let reply_folder = from.map(Conduct::own_folder).transpose()?.flatten();
        // Its files are in the agent's present folder, so that is where it must be read.
        let with_its_files = has_files
            .then(|| self.current_grant(&agent))
            .transpose()?
            .map(|grant| stored(grant.workspace.as_deref()));
        let (errand, message) = self.change(|ledger| {
            let chat = match (chat, from) {
                (Some(id), _) => ledger.named::<Chat>(&id)?.id,
                (None, None) => ledger.account(&agent)?.chat,
                (None, Some(sender)) => {
                    let opening = text.trim().lines().next().unwrap_or_default();
                    ledger
                        .create_chat(
                            &agent,
                            Some(sender.agent()),
                            title.as_deref().unwrap_or(&clipped(opening, 80)),
                        )?
                        .id
                }
            };
            let origin = from
                .zip(ceiling.clone())
                .map(|(sender, most)| sender.follow_up(ledger, most))
                .transpose()?
                .unwrap_or_default();
            let is_to_itself = origin.agent == agent;
            let author =
                if from.is_some() { Author::Agent(origin.agent) } else { Author::Operator };
            let sender = ceiling.clone().map(|ceiling| (origin.chat, ceiling));
            let call = Call {
                author,
                text,
                attachments,
                sender: sender.filter(|_| !is_to_itself || origin.chat != chat),
            };
            let message = ledger.post_with(chat, &call)?;
            let errand = Errand {
                agent,
                chat,
                due_ms: Some(ledger.now),
                call: Some(call),
                is_planning,
                done_when: done_when.filter(|wanted| *wanted != DoneWhen::new()),
                has_own_folder: is_to_itself && !has_files && reply_folder.is_some(),
                folder: with_its_files.or(reply_folder.clone().filter(|_| is_to_itself)),
                reply_folder,
                ceiling,
                chain: origin.chain,
                ..Errand::default()
            };
            Ok((ledger.enqueue(errand, self.limits.chain_turns)?, message))
        })?;
        from.inspect(|sender| sender.note_progress());
        Ok(Delivery { message_id: Some(message.to_string()), ..self.receipt(errand)? })
    }
}

impl Conduct {
    pub fn chats(&self, _: &Permit<Act>) -> View<'_> {
        self.agents.chats_of(Some(self.agent()))
    }

    pub fn post(&self, _: &Permit<Act>, text: String) -> Result<ChatMessage> {
        check_text("message", &text, MAX_MESSAGE_CHARACTERS)?;
        let author = Author::Agent(self.agent().to_owned());
        let post =
            |ledger: &Ledger<'_>| ledger.get(ledger.post(self.chat(ledger)?, author, text)?);
        self.agents.ledger(post).map(Into::into).inspect(|_| self.note_progress())
    }

    pub fn create_chat(
        &self,
        _: &Permit<Act>,
        agent: Option<&str>,
        title: &str,
    ) -> Result<ChatSummary> {
        self.agents.ledger(|ledger| {
            Ok(ledger.create_chat(agent.unwrap_or(self.agent()), Some(self.agent()), title)?.into())
        })
    }
}
