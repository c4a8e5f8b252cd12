//! The tools for chats, by which agents give each other work.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::chosen;
use crate::actions::{Action, Impact, ScopedCall, Tier};
use crate::agents::{
    ChatMessage, ChatSummary, Delivery, Draft, MAX_ATTACHMENTS, Transcript, blocking,
};
use crate::error::{Result, fail};
use crate::gate::{Effect, Operation};
use crate::text::size;
use crate::workspace::Files;

const SPEAK: Operation = Operation::Act(Effect::Write);

pub(super) fn all() -> [Action; 7] {
    [
        Action::scoped(("chat_list", Operation::ReadChats), "Lists the chats that you are in, the latest first.", list),
        Action::scoped(("chat_search", Operation::ReadChats), "Finds the messages in your chats that contain some text, the latest first.", search),
        Action::scoped(("chat_get", Operation::ReadChats), "Reads the latest messages of a chat.", get),
        Action::scoped(("chat_status", Operation::ReadChats), "Says how far a message that was sent has got, and gives the reply.", status),
        Action::scoped(("chat_create", SPEAK), "Makes an empty chat with an agent.", create).at_most(Impact::Adds),
        Action::scoped(
            ("chat_post", Operation::Defer),
            "Posts in this turn's chat, and wakes nobody. `finish` can point at the post.",
            post,
        )
        .at_most(Impact::Adds),
        Action::scoped(
            ("chat_send", SPEAK),
            "Sends a message to an agent, which gets a turn for it with no more authority than yours. Its reply \
             is posted in your chat, and wakes you.",
            send,
        ),
    ]
    .map(|tool| tool.tier(Tier::Found))
}

fn limit(given: Option<u32>) -> Result<u32> {
    chosen("limit", given, 20, 200)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct List {
    /// 20 by default, and 200 at most.
    limit: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
struct Chats {
    chats: Vec<ChatSummary>,
}

async fn list(ScopedCall { scope, permit, .. }: ScopedCall, input: List) -> Result<Chats> {
    blocking(&scope.conduct, move |conduct| {
        Ok(Chats { chats: conduct.chats(&permit).list(limit(input.limit)?)? })
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    /// Literal text. ASCII letters match in any case.
    query: String,
    /// 20 by default, and 200 at most.
    limit: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
struct Messages {
    messages: Vec<ChatMessage>,
}

async fn search(ScopedCall { scope, permit, .. }: ScopedCall, input: Search) -> Result<Messages> {
    blocking(&scope.conduct, move |conduct| {
        Ok(Messages { messages: conduct.chats(&permit).search(&input.query, limit(input.limit)?)? })
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Get {
    chat_id: String,
    /// Only the messages before the one with this id.
    before: Option<String>,
    /// 20 by default, and 200 at most.
    limit: Option<u32>,
}

async fn get(ScopedCall { scope, permit, .. }: ScopedCall, input: Get) -> Result<Transcript> {
    blocking(&scope.conduct, move |conduct| {
        conduct.chats(&permit).transcript(
            &input.chat_id,
            input.before.as_deref(),
            limit(input.limit)?,
        )
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Status {
    /// From a receipt; or a chat's id, for its latest message.
    #[serde(alias = "chat_id")]
    call_id: String,
}

async fn status(
    ScopedCall { scope, permit, .. }: ScopedCall,
    Status { call_id }: Status,
) -> Result<Delivery> {
    blocking(&scope.conduct, move |conduct| conduct.chats(&permit).status(&call_id)).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Create {
    /// Who answers in it. By default, you.
    agent: Option<String>,
    title: Option<String>,
}

async fn create(
    ScopedCall { scope, permit, .. }: ScopedCall,
    Create { agent, title }: Create,
) -> Result<ChatSummary> {
    blocking(&scope.conduct, move |conduct| {
        conduct.create_chat(&permit, agent.as_deref(), title.as_deref().unwrap_or("Untitled"))
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Remark {
    /// Up to 32,000 characters.
    #[serde(alias = "text", alias = "content")]
    message: String,
}

async fn post(ScopedCall { scope, permit, .. }: ScopedCall, input: Remark) -> Result<ChatMessage> {
    blocking(&scope.conduct, move |conduct| conduct.post(&permit, input.message)).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Outgoing {
    /// Up to 32,000 characters.
    #[serde(alias = "text", alias = "prompt", alias = "content")]
    message: String,
    /// The chat to go on in. Without it a new one is started.
    chat_id: Option<String>,
    /// Whom to start one with. By default, you.
    agent: Option<String>,
    /// The title of a new one.
    title: Option<String>,
    /// Up to 20 of your files, to be copied to that agent's inbox/.
    attachments: Option<Vec<String>>,
}

async fn send(
    ScopedCall { scope, permit, files }: ScopedCall,
    input: Outgoing,
) -> Result<Delivery> {
    let (mut attached, mut room) = (Vec::new(), scope.limits.call_bytes);
    for path in input.attachments.into_iter().flatten().take(MAX_ATTACHMENTS + 1) {
        let reading = Arc::new(permit.to_read(&path)?);
        permit.to_write(&path)?;
        let bytes = Files::required(files.as_ref())?.bytes(reading, &path).await?;
        let Some(left) = room.checked_sub(bytes.len()) else {
            fail!(
                TooLarge,
                "A message's files can be {} together. Send fewer.",
                size(scope.limits.call_bytes)
            );
        };
        room = left;
        attached.push((path, bytes));
    }
    let draft = Draft {
        agent: input.agent.unwrap_or_default(),
        chat: input.chat_id,
        title: input.title,
        text: input.message,
        ceiling: Some(permit.ceiling()),
        ..Draft::default()
    };
    scope.conduct.agents.send_with(draft, attached, Some(scope.conduct.clone())).await
}
