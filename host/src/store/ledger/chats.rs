//! Chats and their messages. A turn sees the chats that it is in, and the operator all.

use std::sync::Arc;

use turnbox_gate::{Ceiling, DoneWhen, Result, clipped, error, fail};

use super::accounts::Owner;
use super::{Ledger, Transaction};
use crate::store::{Actor, Author, Chat, Id, Post, Record, Sent, WakeRecord};

/// How many messages are kept, in all chats together.
const KEPT: i64 = 50_000;
/// Besides those, how many of each agent's main chat, so that no other can push them out.
const KEPT_IN_MAIN: i64 = 200;
/// [`Owner::is_in`], or with no agent every chat.
const IS_IN: &str = "(?1 IS NULL OR (?1 IN (agent, creator) AND (?1 != 'default' OR workspace IS NOT DISTINCT FROM ?2)))";

/// A message that is about to be sent.
#[derive(Clone, Default)]
pub(crate) struct Outgoing {
    pub agent: String,
    /// With none, the operator writes in the agent's main chat, and an agent starts a new one.
    pub chat: Option<String>,
    pub title: Option<String>,
    pub text: String,
    pub attachments: Vec<String>,
    /// The folder that those were put in, where its turn must therefore run.
    pub inbox_folder: Option<String>,
    /// The question that it answers. It then starts no turn.
    pub question: Option<String>,
    pub is_planning: bool,
    pub is_reviewed: bool,
    pub is_correction: bool,
    pub done_when: Option<DoneWhen>,
}

/// A turn that starts later work.
pub(crate) struct Sender {
    pub actor: Arc<Actor>,
    /// The most that the later turn may have.
    pub ceiling: Ceiling,
    /// The turn's folder, if it is not the agent's.
    pub own_folder: Option<String>,
}

impl Ledger {
    /// The latest first.
    pub async fn chats(&self, viewer: Option<&Arc<Actor>>, limit: u32) -> Result<Vec<Chat>> {
        let filter =
            format!("{IS_IN} ORDER BY CAST(body ->> 'updated_ms' AS BIGINT) DESC, id DESC");
        self.find_visible(viewer, filter, String::new(), limit).await
    }

    /// The latest first. Letters outside ASCII match only in the same case.
    pub async fn search_posts(
        &self,
        viewer: Option<&Arc<Actor>>,
        query: String,
        limit: u32,
    ) -> Result<Vec<Post>> {
        let filter = format!(
            "chat IN (SELECT 'chat-' || id FROM chats WHERE {IS_IN})
             AND instr(lower(body ->> 'text'), lower(?3)) > 0 ORDER BY id DESC"
        );
        self.find_visible(viewer, filter, query, limit).await
    }

    /// The values of `filter` are those of [`IS_IN`], and then `query`.
    async fn find_visible<R: Record>(
        &self,
        viewer: Option<&Arc<Actor>>,
        filter: String,
        query: String,
        limit: u32,
    ) -> Result<Vec<R>> {
        self.read_as(viewer, move |sql, owner| {
            let (agent, workspace) = owner.map(|it| (it.agent, it.workspace)).unzip();
            sql.all(&format!("{filter} LIMIT ?4"), (agent, workspace.flatten(), query, limit))
        })
        .await
    }

    /// A chat, and up to `limit` of its messages from before the one named, the latest first.
    pub async fn posts(
        &self,
        viewer: Option<&Arc<Actor>>,
        chat: String,
        before: Option<String>,
        limit: i64,
    ) -> Result<(Chat, Vec<Post>)> {
        self.read_as(viewer, move |sql, owner| {
            let chat = sql.visible_chat(owner, &chat)?;
            let before = before.map(|id| sql.named::<Post>(&id)).transpose()?;
            let values = (chat.id, before.map_or(i64::MAX, |post| post.id.number()), limit);
            Ok((chat, sql.all("chat = ? AND id < ? ORDER BY id DESC LIMIT ?", values)?))
        })
        .await
    }

    /// The wake with this id, or that of the latest message sent to the chat with this id.
    pub async fn find_wake(&self, viewer: Option<&Arc<Actor>>, id: String) -> Result<WakeRecord> {
        self.read_as(viewer, move |sql, owner| {
            if Id::<Chat>::parse(&id).is_none() {
                let wake: WakeRecord = sql.named(&id)?;
                return sql.visible_chat(owner, &wake.chat.to_string()).map(|_| wake);
            }
            let latest =
                sql.first("call_in = ? ORDER BY id DESC", [sql.visible_chat(owner, &id)?.id])?;
            latest.ok_or_else(|| error!(NotFound, "Nothing has been sent to {id}."))
        })
        .await
    }

    pub async fn create_chat(
        &self,
        actor: &Arc<Actor>,
        agent: String,
        title: String,
    ) -> Result<Chat> {
        self.write_as(actor, move |sql, actor| sql.start_chat(actor, &agent, &title)).await
    }

    /// Posts in the turn's own chat.
    pub async fn post(&self, actor: &Arc<Actor>, text: String) -> Result<Post> {
        self.write_as(actor, |sql, actor| {
            sql.get(sql.post(sql.chat_of(actor)?, Author::Agent(actor.agent().to_owned()), text)?)
        })
        .await
    }

    /// Likewise, as the host.
    pub async fn post_notice(&self, actor: &Arc<Actor>, text: String) -> Result<()> {
        self.write_as(actor, |sql, actor| {
            sql.post(sql.chat_of(actor)?, Author::Host, text).map(drop)
        })
        .await
    }

    /// Posts a message, and queues its turn. With no sender it is the operator's.
    pub async fn send(
        &self,
        message: Outgoing,
        from: Option<Sender>,
    ) -> Result<(WakeRecord, Id<Post>)> {
        let Outgoing { agent, chat, title, text, attachments, inbox_folder, .. } = message;
        self.write_sized(super::Size::Small, move |sql| {
            from.iter().try_for_each(|sender| sql.fence(&sender.actor))?;
            sql.check_room(&agent)?;
            let chat = match (chat, &from) {
                (Some(id), _) => sql.named::<Chat>(&id)?.id,
                (None, None) => sql.account(&Owner::named(&agent))?.chat,
                (None, Some(sender)) => {
                    let opening =
                        || clipped(text.trim().lines().next().unwrap_or_default(), 80).into_owned();
                    sql.start_chat(&sender.actor, &agent, &title.unwrap_or_else(opening))?.id
                }
            };
            let origin =
                from.as_ref().map(|sender| sql.follow_up(sender)).transpose()?.unwrap_or_default();
            let is_to_itself = origin.agent == agent;
            let reply_folder = from.as_ref().and_then(|it| it.own_folder.clone());
            let author =
                if from.is_some() { Author::Agent(origin.agent) } else { Author::Operator };
            let sender = origin.ceiling.clone().map(|ceiling| (origin.chat, ceiling));
            let sender = sender.filter(|_| !is_to_itself || origin.chat != chat);
            let call = Sent { author, text, attachments, sender };
            let post = sql.post_with(chat, &call)?;
            let wake = WakeRecord {
                agent,
                chat,
                due_ms: Some(sql.now),
                call: Some(call),
                is_planning: message.is_planning,
                is_reviewed: message.is_reviewed,
                is_correction: message.is_correction,
                done_when: message.done_when.filter(|wanted| *wanted != DoneWhen::new()),
                has_own_folder: is_to_itself && inbox_folder.is_none() && reply_folder.is_some(),
                folder: inbox_folder.or(reply_folder.clone().filter(|_| is_to_itself)),
                reply_folder,
                ceiling: origin.ceiling,
                chain: origin.chain,
                ..WakeRecord::default()
            };
            sql.check_chain(wake.chain)?;
            Ok((sql.enqueue(wake)?, post))
        })
        .await
    }
}

impl Transaction<'_> {
    fn visible_chat(&self, owner: Option<Owner>, id: &str) -> Result<Chat> {
        let chat: Chat = self.named(id)?;
        if owner.is_some_and(|owner| !owner.is_in(&chat)) {
            fail!(NotFound, "You are in no chat `{id}`. chat.list() shows yours.");
        }
        Ok(chat)
    }

    pub fn add_chat(&self, chat: Chat, title: &str) -> Result<Chat> {
        let mut chat = Chat { title: title.to_owned(), updated_ms: self.now, ..chat };
        self.save(&mut chat).map(|_| chat)
    }

    fn start_chat(&self, actor: &Actor, agent: &str, title: &str) -> Result<Chat> {
        let Owner { agent: creator, workspace } = self.owner(actor)?;
        self.add_chat(
            Chat { agent: agent.to_owned(), creator: Some(creator), workspace, ..Chat::default() },
            title,
        )
    }

    pub fn post(&self, chat: Id<Chat>, author: Author, text: String) -> Result<Id<Post>> {
        self.post_with(chat, &Sent { author, text, ..Sent::default() })
    }

    pub fn post_with(&self, chat: Id<Chat>, call: &Sent) -> Result<Id<Post>> {
        let Sent { author, text, attachments, .. } = call.clone();
        self.save(&mut Chat { updated_ms: self.now, ..self.get(chat)? })?;
        let (id, time_ms) = (Id::default(), self.now);
        let id = self.save(&mut Post { id, chat, author, text, attachments, time_ms })?;
        if id.number() > KEPT {
            self.forget_post(id.number() - KEPT)?;
        }
        Ok(id)
    }

    fn forget_post(&self, number: i64) -> Result<()> {
        let is_passing =
            "id = ? AND EXISTS (SELECT 1 FROM chats WHERE id = CAST(substr(old.chat, 6) AS BIGINT)
            AND (creator IS NOT NULL OR workspace LIKE 'turn-%'))";
        self.remove::<Post>(is_passing, [number])?;
        let beyond_its_share = "chat = (SELECT chat FROM posts WHERE id = ?1) AND id <= ?1 AND id <= (
            SELECT id FROM posts WHERE chat = (SELECT chat FROM posts WHERE id = ?1) ORDER BY id DESC LIMIT 1 OFFSET ?2)";
        self.remove::<Post>(beyond_its_share, [number, KEPT_IN_MAIN])
    }
}
