//! Whose notes, checklist and chats are whose. Turns that name no agent share a name, and nothing else.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use turnbox_gate::{Authority, DEFAULT_AGENT, Result, fail, is_plain_name};

use super::{Ledger, Transaction};
use crate::store::{Account, Chat, Checklist, Id, Item, ItemStatus, Task, WakeRecord, stored};

/// The `workspace` of what version 1 of the ledger kept for turns that name no agent.
const UNCLAIMED: &str = "unclaimed";
/// What the `workspace` of a turn that has none starts with. It keeps nothing for the next.
const ONE_TURN: &str = "turn-";

/// The turn that an operation is for.
pub(crate) struct Actor {
    pub authority: Arc<Authority>,
    /// The wake that it was begun for, as it was claimed.
    pub wake: Option<WakeRecord>,
    /// The folder that it was granted, which for an agent with a worktree is not where it works.
    pub folder: Option<PathBuf>,
}

impl Actor {
    pub fn agent(&self) -> &str {
        self.authority.grant.agent_name()
    }

    pub fn task(&self) -> Option<Id<Task>> {
        self.wake.as_ref()?.task
    }
}

#[derive(Clone)]
pub(super) struct Owner {
    pub agent: String,
    /// None for an agent that is named.
    pub workspace: Option<String>,
}

impl Owner {
    pub fn named(agent: &str) -> Self {
        Self { agent: agent.to_owned(), workspace: None }
    }

    /// Whether no later turn can be it.
    pub fn is_temporary(&self) -> bool {
        self.workspace.as_ref().is_some_and(|it| it.starts_with(ONE_TURN))
    }

    pub fn is_in(&self, chat: &Chat) -> bool {
        (chat.agent == self.agent || chat.creator.as_ref() == Some(&self.agent))
            && (self.agent != DEFAULT_AGENT || chat.workspace == self.workspace)
    }
}

impl Ledger {
    pub async fn notes(&self, actor: &Arc<Actor>) -> Result<String> {
        self.read_as(Some(actor), |sql, owner| Ok(sql.account_of(owner)?.unwrap_or_default().notes))
            .await
    }

    /// Gives whether they differ from the last.
    pub async fn save_notes(&self, actor: &Arc<Actor>, notes: String) -> Result<bool> {
        self.write_as(actor, |sql, actor| {
            let mut account = sql.account(&sql.owner(actor)?)?;
            let old = std::mem::replace(&mut account.notes, notes);
            sql.save(&mut account).map(|_| old != account.notes)
        })
        .await
    }

    pub async fn checklist(&self, actor: &Arc<Actor>) -> Result<Vec<Item>> {
        let wake = actor.wake.as_ref().map(|wake| wake.id.to_string());
        self.read_as(Some(actor), |sql, owner| {
            let subject = wake.or(sql.account_of(owner)?.map(|account| account.chat.to_string()));
            Ok(subject.map(|it| sql.checklist(it)).transpose()?.unwrap_or_default().items)
        })
        .await
    }

    /// Replaces the items if there are new ones, and then ticks those at the positions `done`, from 1.
    pub async fn update_checklist(
        &self,
        actor: &Arc<Actor>,
        items: Option<Vec<Item>>,
        done: Vec<usize>,
    ) -> Result<Vec<Item>> {
        self.write_as(actor, |sql, actor| {
            let mut list = sql.checklist_of(actor)?;
            list.items = items.unwrap_or(list.items);
            let count = list.items.len();
            for position in done {
                let Some(item) = list.items.get_mut(position.wrapping_sub(1)) else {
                    fail!(
                        BadRequest,
                        "There is no item {position}: the checklist has {count}, counted from 1."
                    );
                };
                item.status = ItemStatus::Done;
            }
            sql.save(&mut list).map(|_| list.items)
        })
        .await
    }

    /// The agents that the ledger has anything of, and that the command line can name.
    pub async fn known_agents(&self) -> Result<Vec<String>> {
        let mut all = self
            .read(|sql| sql.rows::<String>("SELECT agent FROM accounts ORDER BY id", ()))
            .await?;
        all.extend(self.agents_with_settings().await?);
        Ok(all.into_iter().filter(|it| is_plain_name(it)).collect())
    }

    /// How many wakes an agent has pending, and its notes.
    pub async fn overview(&self, agent: &str) -> Result<(i64, String)> {
        let agent = agent.to_owned();
        self.read(move |sql| {
            let notes = sql.first::<Account>("agent = ?", [&agent])?.unwrap_or_default().notes;
            Ok((sql.pending_of(&agent)?, notes))
        })
        .await
    }

    /// The chat of the turns that no other chat started. Those that name no agent have theirs in `folder`.
    pub async fn main_chat(&self, agent: &str, folder: &Path) -> Result<Option<String>> {
        let (agent, folder) = (agent.to_owned(), stored(Some(folder)));
        self.read(move |sql| {
            let mut found = [Some(&*folder), None, Some(UNCLAIMED)]
                .into_iter()
                .map(|it| sql.find_account(&agent, it));
            Ok(found.find_map(Result::transpose).transpose()?.map(|it| it.chat.to_string()))
        })
        .await
    }

    pub(super) async fn write_as<T: Send + 'static>(
        &self,
        actor: &Arc<Actor>,
        body: impl FnOnce(&Transaction<'_>, &Actor) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let actor = actor.clone();
        self.write(move |sql| sql.fence(&actor).and_then(|()| body(sql, &actor))).await
    }

    /// With no actor it is the operator's read. A turn that names no agent may have to take over
    /// what is unclaimed first, which is a write.
    pub(super) async fn read_as<T: Send + 'static>(
        &self,
        actor: Option<&Arc<Actor>>,
        body: impl FnOnce(&Transaction<'_>, Option<Owner>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let may_write = actor.is_some_and(|actor| actor.agent() == DEFAULT_AGENT)
            && self.read(|sql| sql.has_unclaimed()).await?;
        let actor = actor.cloned();
        let body =
            move |sql: &Transaction<'_>| body(sql, actor.map(|it| sql.owner(&it)).transpose()?);
        if may_write { self.write(body).await } else { self.read(body).await }
    }
}

impl Transaction<'_> {
    /// Refuses a woken turn whose claim has been cancelled or taken over.
    pub fn fence(&self, actor: &Actor) -> Result<()> {
        actor.wake.iter().try_for_each(|claimed| self.check_claim(claimed))
    }

    fn find_account(&self, agent: &str, workspace: Option<&str>) -> Result<Option<Account>> {
        self.first("agent = ? AND coalesce(workspace, '') = ?", [agent, workspace.unwrap_or("")])
    }

    fn account_of(&self, owner: Option<Owner>) -> Result<Option<Account>> {
        owner.map_or(Ok(None), |it| self.find_account(&it.agent, it.workspace.as_deref()))
    }

    fn has_unclaimed(&self) -> Result<bool> {
        let has_chats = self.first::<Chat>("workspace = ?", [UNCLAIMED])?.is_some();
        Ok(has_chats || self.find_account(DEFAULT_AGENT, Some(UNCLAIMED))?.is_some())
    }

    /// Makes one if there is none.
    pub fn account(&self, owner: &Owner) -> Result<Account> {
        self.take_unclaimed(owner)?;
        let Owner { agent, workspace } = owner.clone();
        if let Some(account) = self.find_account(&agent, workspace.as_deref())? {
            return Ok(account);
        }
        let chat = Chat { agent: agent.clone(), workspace: workspace.clone(), ..Chat::default() };
        let chat = self.add_chat(chat, "Main")?.id;
        let mut account = Account { agent, workspace, chat, ..Account::default() };
        self.save(&mut account).map(|_| account)
    }

    /// Gives `owner` what is unclaimed, if it can keep that.
    fn take_unclaimed(&self, Owner { agent, workspace }: &Owner) -> Result<()> {
        let is_temporary = |it: &String| it.starts_with(ONE_TURN) || it == UNCLAIMED;
        if agent != DEFAULT_AGENT || workspace.as_ref().is_some_and(is_temporary) {
            return Ok(());
        }
        if let Some(account) = self.find_account(agent, Some(UNCLAIMED))? {
            self.save(&mut Account { workspace: workspace.clone(), ..account })?;
        }
        for chat in self.all::<Chat>("workspace = ?", [UNCLAIMED])? {
            self.save(&mut Chat { workspace: workspace.clone(), ..chat })?;
        }
        Ok(())
    }

    /// A woken turn acts as the owner of the chat that it is in.
    pub fn owner_of(&self, wake: &WakeRecord) -> Result<Owner> {
        let workspace = self.get(wake.chat)?.workspace.filter(|_| wake.agent == DEFAULT_AGENT);
        Ok(Owner { agent: wake.agent.clone(), workspace })
    }

    pub fn owner(&self, Actor { authority, wake, folder }: &Actor) -> Result<Owner> {
        let unnamed =
            |workspace| Owner { agent: DEFAULT_AGENT.to_owned(), workspace: Some(workspace) };
        let owner = match (wake, &authority.grant.agent, folder) {
            (Some(wake), ..) => self.owner_of(wake)?,
            (_, Some(agent), _) => Owner::named(agent),
            (.., Some(folder)) => unnamed(stored(Some(folder))),
            (.., None) => unnamed(format!("{ONE_TURN}{}", authority.turn_id)),
        };
        self.take_unclaimed(&owner).map(|()| owner)
    }

    /// The chat that a turn posts in.
    pub fn chat_of(&self, actor: &Actor) -> Result<Id<Chat>> {
        let main = || Ok(self.account(&self.owner(actor)?)?.chat);
        actor.wake.as_ref().map_or_else(main, |wake| Ok(wake.chat))
    }

    pub fn checklist(&self, subject: String) -> Result<Checklist> {
        Ok(self
            .first("subject = ?", [&subject])?
            .unwrap_or(Checklist { subject, ..Checklist::default() }))
    }

    pub fn checklist_of(&self, actor: &Actor) -> Result<Checklist> {
        self.checklist(match &actor.wake {
            Some(wake) => wake.id.to_string(),
            None => self.chat_of(actor)?.to_string(),
        })
    }
}
