//! What an embedder does for agents between their turns: messages, tasks, access and folders.

use std::convert::Infallible;
use std::path::{Path, PathBuf};

use crate::agents::{Attachment, ChatMessage, Delivery, Draft, FolderChange, blocking};
use crate::delivery::Courier;
use crate::done::DoneWhen;
use crate::error::Result;
use crate::gate::{Access, Grant};
use crate::host::Host;
use crate::names::check_agent_name;
use crate::workspace::Checkpoints;

/// A message from the operator, for [`Host::send`].
#[derive(Clone)]
#[must_use]
pub struct Message {
    draft: Draft,
    files: Vec<Attachment>,
}

impl Message {
    /// A message for an agent's main chat.
    pub fn to(agent: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            draft: Draft { agent: agent.into(), text: text.into(), ..Draft::default() },
            files: Vec::new(),
        }
    }

    /// Puts it in another of the agent's chats.
    pub fn chat(mut self, id: impl Into<String>) -> Self {
        self.draft.chat = Some(id.into());
        self
    }

    /// Adds a file, which is copied to `inbox/` in the agent's workspace under a safe form of `name`.
    pub fn attach(mut self, name: impl Into<String>, content: impl Into<Vec<u8>>) -> Self {
        self.files.push((name.into(), content.into()));
        self
    }

    /// Has the agent plan first, in a read-only turn. The plan's subtasks are then run in order.
    pub fn plan_and_run(mut self) -> Self {
        self.draft.is_planning = true;
        self
    }

    /// Sets what must be so before its turn, or the last subtask of its plan, may finish.
    pub fn done_when(mut self, conditions: DoneWhen) -> Self {
        self.draft.done_when = Some(conditions);
        self
    }
}

impl std::fmt::Debug for Message {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Message").field("agent", &self.draft.agent).finish_non_exhaustive()
    }
}

/// Each of these fails if a name is malformed or an id unknown, or if the state folder cannot be used.
impl Host {
    /// Posts a message, and queues a turn for it. One with files is refused while its agent is
    /// changing folder, and any other is held until then.
    pub async fn send(&self, Message { draft, files }: Message) -> Result<Delivery> {
        self.0.agents.send_with(draft, files, None).await
    }

    /// Says how far a message has got, by its `call_id`.
    pub async fn call_status(&self, call_id: &str) -> Result<Delivery> {
        let id = call_id.to_owned();
        blocking(&self.0.agents, move |agents| agents.chats().status(&id)).await
    }

    /// Withdraws a message or any other wake, and the rest of its plan. If its turn is under way, in
    /// any host on this state folder, that is stopped within a second.
    pub async fn cancel_call(&self, call_id: &str) -> Result<()> {
        let id = call_id.to_owned();
        blocking(&self.0.agents, move |agents| agents.cancel(&id)).await
    }

    /// Gives a chat's latest messages, oldest first: with a `message_id` as `before`, those ahead of it.
    pub async fn messages(
        &self,
        chat_id: &str,
        before: Option<&str>,
        limit: u32,
    ) -> Result<Vec<ChatMessage>> {
        let (id, before) = (chat_id.to_owned(), before.map(str::to_owned));
        blocking(&self.0.agents, move |agents| {
            Ok(agents.chats().transcript(&id, before.as_deref(), limit)?.messages)
        })
        .await
    }

    /// Takes every turn that is due, those that come due meanwhile included, and counts them.
    pub async fn deliver_due(&self) -> Result<usize> {
        Courier::new(self.clone(), self.0.roster.clone(), None).deliver_due().await
    }

    /// Takes turns as they come due, for ever. Dropping it stops those under way, and their wakes are
    /// delivered again later.
    pub async fn deliver(&self) -> Infallible {
        Courier::new(self.clone(), self.0.roster.clone(), None).deliver().await
    }

    /// Records a task of the embedder's own, which agents can `wait` for, and gives its id.
    pub async fn add_task(&self, title: &str) -> Result<String> {
        let title = title.to_owned();
        blocking(&self.0.agents, |agents| agents.add_task(title)).await
    }

    /// Completes a task, and wakes whoever waits for it with `result`.
    pub async fn complete_task(&self, task_id: &str, result: &str) -> Result<()> {
        let (id, result) = (task_id.to_owned(), result.to_owned());
        blocking(&self.0.agents, move |agents| agents.complete_task(&id, &result)).await
    }

    /// The grant that an agent was [added](crate::HostBuilder::agent) with, under the access and the
    /// folder that have been set since.
    pub async fn current_grant(&self, agent: &str) -> Result<Grant> {
        let agent = checked(agent)?;
        blocking(&self.0.agents, move |agents| {
            Ok(agents.current_grant(&agent)?.following(false, false))
        })
        .await
    }

    /// Sets an agent's access, in every host on this state folder, until it is set again.
    ///
    /// No turn of the agent has more from then on, whatever its grant. Lowering it stops the agent's
    /// commands. Raising it holds for the turns that the host begins later.
    pub async fn set_access(&self, agent: &str, access: Access) -> Result<()> {
        let agent = checked(agent)?;
        blocking(&self.0.agents, move |agents| agents.set_access(&agent, Some(access))).await
    }

    /// Moves an agent to another folder, or with none makes it chat-only.
    ///
    /// The work that it has accepted finishes in the old one first. Until then new messages are held,
    /// and [`Self::begin_turn`] is refused with `folder_change_pending`.
    pub async fn set_workspace(&self, agent: &str, folder: Option<&Path>) -> Result<FolderChange> {
        let agent = checked(agent)?;
        let opened =
            folder.map(|folder| self.open(folder, Checkpoints::new(false, 0))).transpose()?;
        let folder: Option<PathBuf> = opened.map(|workspace| workspace.real_path().to_owned());
        blocking(&self.0.agents, move |agents| agents.set_folder(&agent, folder.as_deref())).await
    }
}

fn checked(agent: &str) -> Result<String> {
    check_agent_name(agent).map(|()| agent.to_owned())
}
