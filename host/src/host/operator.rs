//! What an embedder does for agents between their turns: messages, tasks, access and folders.

use std::convert::Infallible;
use std::path::Path;

use turnbox_core::workspace::Checkpoints;
use turnbox_gate::{Access, DoneWhen, Grant, Result};

use super::runner::{Added, AnyRunner};
use super::{Runner, Scheduler, TurnBuilder};
use crate::agents::{Attachment, ChatMessage, Delivery, FolderChange};
use crate::host::Host;
use crate::store::Outgoing;

/// A message from the operator, for [`Host::send`].
#[derive(Clone, derive_more::Debug)]
#[debug("Message to {:?}", outgoing.agent)]
#[must_use]
pub struct Message {
    outgoing: Outgoing,
    files: Vec<Attachment>,
}

impl Message {
    /// A message for an agent's main chat.
    pub fn to(agent: impl Into<String>, text: impl Into<String>) -> Self {
        Self {
            outgoing: Outgoing { agent: agent.into(), text: text.into(), ..Outgoing::default() },
            files: Vec::new(),
        }
    }

    /// Puts it in another of the agent's chats.
    pub fn chat(mut self, id: impl Into<String>) -> Self {
        self.outgoing.chat = Some(id.into());
        self
    }

    /// Makes it the answer to the question that a [`Delivery::question_id`] names. It starts no turn, and
    /// is a `conflict` if the agent is no longer waiting.
    pub fn answer(mut self, question_id: impl Into<String>) -> Self {
        self.outgoing.question = Some(question_id.into());
        self
    }

    /// Adds a file, which is copied to `inbox/` in the agent's workspace under a safe form of `name`.
    pub fn attach(self, name: impl Into<String>, content: impl Into<Vec<u8>>) -> Self {
        self.with(Attachment { name: name.into(), content: content.into(), mode: None })
    }

    pub(crate) fn with(mut self, file: Attachment) -> Self {
        self.files.push(file);
        self
    }

    /// Has the agent plan first, in a read-only turn. The plan's subtasks are then run in order.
    pub fn plan_and_run(mut self) -> Self {
        self.outgoing.is_planning = true;
        self
    }

    /// As [`Self::plan_and_run`], and the plan waits for [`Host::approve_plan`].
    pub fn plan_and_review(mut self) -> Self {
        self.outgoing.is_reviewed = true;
        self.plan_and_run()
    }

    /// Has it reach the agent's turn that is under way, as a `notice` in its next result. If no turn
    /// takes it so, it has its own, as any message does.
    pub fn correction(mut self) -> Self {
        self.outgoing.is_correction = true;
        self
    }

    /// Sets what must be so before its turn, or the last subtask of its plan, may finish.
    pub fn done_when(mut self, conditions: DoneWhen) -> Self {
        self.outgoing.done_when = Some(conditions);
        self
    }
}

/// Each of these fails if a name is malformed or an id unknown, or if the state folder cannot be used.
impl Host {
    /// Adds an agent, as [`HostBuilder::agent`](crate::HostBuilder::agent) does. If [`Self::deliver`] is running, it takes that agent's wakes too.
    pub fn add_agent(&self, turn: impl Into<TurnBuilder>, runner: impl Runner) -> Result<()> {
        self.add_any_agent(turn.into(), AnyRunner::new(runner))
    }

    pub(super) fn add_any_agent(&self, turn: TurnBuilder, runner: AnyRunner) -> Result<()> {
        turn.limits_on(&self.0.limits)
            .and_then(|_| self.0.catalogue.check_further(&turn.actions))?;
        self.0.runners.add(turn, runner)?;
        self.0.agents.ledger.nudge();
        Ok(())
    }

    /// Takes an agent's runner away, and gives whether it had one. A turn that is under way goes on, and its records and wakes are kept.
    pub fn remove_agent(&self, name: &str) -> bool {
        self.0.runners.remove(name)
    }

    /// Posts a message, and queues a turn for it. One with files is refused while its agent is
    /// changing folder, and any other is held until then.
    pub async fn send(&self, Message { outgoing, files }: Message) -> Result<Delivery> {
        self.0.agents.send(outgoing, files, None).await
    }

    /// Says how far a message has got, by its `call_id`.
    pub async fn call_status(&self, call_id: &str) -> Result<Delivery> {
        self.0.agents.chats().status(call_id.to_owned()).await
    }

    /// As [`Self::call_status`], and for a message that has led to a plan, how far that has got: the
    /// status of its first subtask that is not completed, or of its last.
    pub async fn work_status(&self, call_id: &str) -> Result<Delivery> {
        self.0.agents.receipt(self.0.agents.ledger.leading_wake(call_id.to_owned()).await?).await
    }

    /// Lets a plan that [waits for review](Message::plan_and_review) begin. `id` is its message's, or any subtask's.
    pub async fn approve_plan(&self, id: &str) -> Result<Delivery> {
        self.0.agents.receipt(self.0.agents.ledger.approve_plan(id.to_owned()).await?).await
    }

    /// Queues a message that failed or was cancelled again, or a plan from its first subtask that was not completed.
    pub async fn retry_call(&self, id: &str) -> Result<Delivery> {
        self.0.agents.receipt(self.0.agents.ledger.retry(id.to_owned()).await?).await
    }

    /// Holds an agent's wakes, in every host on this state folder, or lets them go on. A turn that is under way is not stopped.
    pub async fn set_paused(&self, agent: &str, is_paused: bool) -> Result<()> {
        self.0.agents.registry.check_name(agent)?;
        self.0.agents.set_paused(agent, is_paused, false).await
    }

    /// Withdraws a message or any other wake, and the rest of its plan. If its turn is under way, in
    /// any host on this state folder, that is stopped within a second.
    pub async fn cancel_call(&self, call_id: &str) -> Result<()> {
        let agents = &self.0.agents;
        let agent = agents.ledger.cancel(call_id.to_owned(), agents.registry.wakeable()?).await?;
        agents.try_to_move(&agent).await.map(drop)
    }

    /// Gives a chat's latest messages, oldest first: with a `message_id` as `before`, those ahead of it.
    pub async fn messages(
        &self,
        chat_id: &str,
        before: Option<&str>,
        limit: u32,
    ) -> Result<Vec<ChatMessage>> {
        let (id, before) = (chat_id.to_owned(), before.map(str::to_owned));
        Ok(self.0.agents.chats().transcript(id, before, limit).await?.messages)
    }

    /// Takes every turn that is due, those that come due meanwhile included, and counts them.
    pub async fn deliver_due(&self) -> Result<usize> {
        Scheduler::new(self.clone(), Added, None).deliver_due().await
    }

    /// Takes turns as they come due, for ever: a tenant's own, or on the host that was built, everyone's. Dropping it stops those under way, and their wakes are
    /// delivered again later.
    pub async fn deliver(&self) -> Infallible {
        Scheduler::new(self.clone(), Added, None).deliver().await
    }

    /// Records a task of the embedder's own, which agents can `wait` for, and gives its id.
    pub async fn add_task(&self, title: &str) -> Result<String> {
        self.0.agents.add_task(title).await
    }

    /// Completes a task, and wakes whoever waits for it with `result`.
    pub async fn complete_task(&self, task_id: &str, result: &str) -> Result<()> {
        self.0.agents.complete_task(task_id, result).await
    }

    /// The grant that an agent was [added](crate::HostBuilder::agent) with, under the access and the
    /// folder that have been set since. For a tenant's agent that was not added, it is [nothing](Grant::nothing).
    pub async fn current_grant(&self, agent: &str) -> Result<Grant> {
        self.0.agents.registry.check_name(agent)?;
        Ok(self.0.agents.current_grant(agent).await?.following(false, false))
    }

    /// Sets an agent's access, in every host on this state folder, until it is set again.
    ///
    /// No turn of the agent has more from then on, whatever its grant. Lowering it stops the agent's
    /// commands. Raising it holds for the turns that the host begins later.
    pub async fn set_access(&self, agent: &str, access: Access) -> Result<()> {
        self.0.agents.registry.check_name(agent)?;
        self.0.agents.set_access(agent, Some(access)).await
    }

    /// Moves an agent to another folder, or with none makes it chat-only.
    ///
    /// The work that it has accepted finishes in the old one first. Until then new messages are held,
    /// and [`Self::begin_turn`] is refused with `folder_change_pending`.
    pub async fn set_workspace(&self, agent: &str, folder: Option<&Path>) -> Result<FolderChange> {
        self.0.agents.registry.check_name(agent)?;
        let open = |folder| {
            self.0.agents.workspaces.open(folder, self.0.agents.tenant(), Checkpoints::default())
        };
        let folder =
            folder.map(open).transpose()?.map(|workspace| workspace.real_path().to_owned());
        self.0.agents.set_folder(agent, folder.as_deref()).await
    }

    /// Where hosts share a database, gives an agent's turns to those with this label. With none, it
    /// stays with the state folder of its next turn. Either way, its files are yours to move.
    pub async fn pin(&self, agent: &str, label: Option<&str>) -> Result<()> {
        self.0.agents.registry.check_name(agent)?;
        self.0.agents.pin(agent, label.map(Into::into)).await
    }

    /// Its function says whether any token may have been revoked since it was last called.
    #[cfg(feature = "cli")]
    pub(crate) fn watch_tokens(&self) -> impl FnMut() -> bool + Send + use<> {
        let mut changes = self.0.agents.ledger.subscribe_to_tokens();
        move || changes.has_changed()
    }

    /// Fails if what hosts share cannot be read now.
    pub async fn check_store(&self) -> Result<()> {
        self.0.agents.ledger.check().await
    }

    /// The agent that a token from `turnbox token new` is for, unless it has been revoked.
    pub async fn agent_of_token(&self, token: &str) -> Result<Option<String>> {
        self.0.agents.ledger.agent_of_token(token).await
    }
}
