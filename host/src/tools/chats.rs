//! The tools for chats, by which agents give each other work.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnbox_core::workspace::{Files, Reader};
use turnbox_gate::{Result, fail, need, size};

use super::chosen;
use crate::actions::{Action, Impact, Listing, ToolCall};
use crate::agents::{Attachment, ChatMessage, ChatSummary, Delivery, MAX_ATTACHMENTS, Transcript};
use crate::store::Outgoing;

pub(super) fn all() -> [Action; 7] {
    [
        Action::tool(("chat_list", need::ReadChats), "Lists the chats that you are in, the latest first.", list).behind(&["chat.list"]),
        Action::tool(("chat_search", need::ReadChats), "Finds the messages in your chats that contain some text, the latest first.", search).behind(&["chat.search"]),
        Action::tool(("chat_get", need::ReadChats), "Reads the latest messages of a chat.", get).behind(&["chat.get"]),
        Action::tool(("chat_status", need::ReadChats), "Says how far a message that was sent has got, and gives the reply.", status).behind(&["chat.status"]),
        Action::tool(("chat_create", need::SendMessage), "Makes an empty chat with an agent.", create).behind(&["chat.create"]).at_most(Impact::Adds),
        Action::tool(
            ("chat_post", need::Defer),
            "Posts in this turn's chat, and wakes nobody. `finish` can point at the post.",
            post,
        )
        .at_most(Impact::Adds),
        Action::tool(
            ("chat_send", need::SendMessage),
            "Sends a message to an agent, which gets a turn for it with no more authority than yours. Its reply \
             is posted in your chat, and wakes you.",
            send,
        ).behind(&["chat.send", "chat.start", "chat.continue"]),
    ]
    .map(|tool| tool.listing(Listing::Found))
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

async fn list(call: ToolCall<need::ReadChats>, input: List) -> Result<Chats> {
    Ok(Chats { chats: call.agent_turn.chats(&call.permit).list(limit(input.limit)?).await? })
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

async fn search(call: ToolCall<need::ReadChats>, input: Search) -> Result<Messages> {
    let chats = call.agent_turn.chats(&call.permit);
    Ok(Messages { messages: chats.search(input.query, limit(input.limit)?).await? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Get {
    /// From `chat_list`, or a receipt.
    chat_id: String,
    /// Only the messages before the one with this id.
    before: Option<String>,
    /// 20 by default, and 200 at most.
    limit: Option<u32>,
}

async fn get(call: ToolCall<need::ReadChats>, input: Get) -> Result<Transcript> {
    call.agent_turn
        .chats(&call.permit)
        .transcript(input.chat_id, input.before, limit(input.limit)?)
        .await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Status {
    /// From a receipt; or a chat's id, for its latest message.
    call_id: String,
}

async fn status(call: ToolCall<need::ReadChats>, Status { call_id }: Status) -> Result<Delivery> {
    call.agent_turn.chats(&call.permit).status(call_id).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Create {
    /// Who answers in it. By default, you.
    agent: Option<String>,
    /// Up to 200 characters.
    title: Option<String>,
}

async fn create(call: ToolCall<need::SendMessage>, input: Create) -> Result<ChatSummary> {
    call.agent_turn
        .create_chat(&call.permit, input.agent, input.title.unwrap_or("Untitled".to_owned()))
        .await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Remark {
    /// Up to 32,000 characters.
    message: String,
}

async fn post(call: ToolCall<need::Defer>, input: Remark) -> Result<ChatMessage> {
    call.agent_turn.post(&call.permit, input.message).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Send {
    /// Up to 32,000 characters.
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

async fn send(call: ToolCall<need::SendMessage>, input: Send) -> Result<Delivery> {
    let (mut attached, mut room) = (Vec::new(), call.limits.call_bytes);
    for path in input.attachments.into_iter().flatten().take(MAX_ATTACHMENTS + 1) {
        let reading = call.permit.extend(need::ReadFiles, &path)?;
        call.permit.extend(need::WriteFiles, &path)?;
        let read = move |reader: &Reader<'_>| {
            Ok(Attachment {
                content: reader.bytes(&path)?,
                mode: reader.mode(&path)?,
                name: path.clone(),
            })
        };
        let file = Files::required(call.files.as_ref())?.read(reading, read).await?;
        let Some(left) = room.checked_sub(file.content.len()) else {
            fail!(
                TooLarge,
                "A message's files can be {} together. Send fewer.",
                size(call.limits.call_bytes)
            );
        };
        room = left;
        attached.push(file);
    }
    let outgoing = Outgoing {
        agent: input.agent.unwrap_or_default(),
        chat: input.chat_id,
        title: input.title,
        text: input.message,
        ..Outgoing::default()
    };
    let (turn, ceiling) = (&call.agent_turn, call.permit.ceiling());
    let sent = turn.agents.send(outgoing, attached, Some(turn.sender(ceiling).await?)).await;
    sent.inspect(|_| turn.note_progress())
}
