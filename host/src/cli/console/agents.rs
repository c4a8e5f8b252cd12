//! The console's routes for agents and their chats.

use std::collections::BTreeSet;

use axum::Json;
use axum::extract::{Path, Query, State};
use futures_util::future::try_join_all;
use serde::Deserialize;
use serde_json::{Value, json};
use turnbox_gate::{Access, Result, clipped, fail};

use super::{Console, Reply, Shared};
use crate::cli::agents::{self, describe, describe_wake};
use crate::cli::chat::note_undelivered;
use crate::host::Message;

/// Of all agents together.
const MAX_LOOKED_AT: u32 = 2000;
const PAGE: u32 = 50;

/// With those that only runs are kept of, and the configuration as it is now.
pub(super) async fn names(Console { host, setup }: &Console) -> Result<BTreeSet<String>> {
    let mut names = agents::names(&setup.for_agent(None)?, host).await?;
    names.extend(host.0.agents.with_runs(|store| store.agents()).await?);
    Ok(names)
}

async fn check_known(console: &Console, name: &str) -> Result<()> {
    if !names(console).await?.contains(name) {
        fail!(NotFound, "There is no agent `{}`. Agents lists them.", clipped(name, 80));
    }
    Ok(())
}

pub(super) async fn list(State(console): Shared) -> Reply {
    let names = names(&console).await?;
    let agents = try_join_all(names.iter().map(|name| describe(&console.host, name))).await?;
    Ok(Json(json!({ "agents": agents })))
}

pub(super) async fn one(State(console): Shared, Path(name): Path<String>) -> Reply {
    check_known(&console, &name).await?;
    let (host, agents) = (&console.host, &console.host.0.agents);
    let own = |all: Value| -> Value {
        all.as_array().into_iter().flatten().filter(|it| it["agent"] == name).cloned().collect()
    };
    let mut agent = describe(host, &name).await?;
    let mut rules = json!(agents.current_grant(&name).await?.rules);
    rules["allow"] = rules["allow"][0].get("rules").cloned().unwrap_or(json!([]));
    agent["rules"] = rules;
    agent["remembered"] = own(json!(agents.ledger.approvals().await?));
    agent["jobs"] = own(json!(agents.with_runs(|store| store.jobs()).await?));
    agent["chats"] = own(json!(agents.chats().list(MAX_LOOKED_AT).await?));
    let wakes = agents.ledger.pending_wakes(MAX_LOOKED_AT).await?.into_iter();
    let wakes = wakes.filter(|wake| wake.agent == name).take(PAGE as usize);
    agent["pending"] = try_join_all(wakes.map(|wake| describe_wake(host, wake))).await?.into();
    Ok(Json(agent))
}

#[derive(Deserialize)]
pub(super) struct NewAccess {
    /// None is the configuration's.
    access: Option<Access>,
}

pub(super) async fn set_access(
    State(console): Shared,
    Path(name): Path<String>,
    Json(NewAccess { access }): Json<NewAccess>,
) -> Reply {
    check_known(&console, &name).await?;
    console.host.0.agents.set_access(&name, access).await?;
    Ok(Json(json!({})))
}

#[derive(Deserialize)]
pub(super) struct Pause {
    paused: bool,
}

pub(super) async fn set_paused(
    State(console): Shared,
    Path(name): Path<String>,
    Json(Pause { paused }): Json<Pause>,
) -> Reply {
    check_known(&console, &name).await?;
    console.host.set_paused(&name, paused).await?;
    Ok(Json(json!({})))
}

#[derive(Deserialize)]
pub(super) struct Page {
    before: Option<String>,
}

pub(super) async fn chat(
    State(console): Shared,
    Path(id): Path<String>,
    Query(Page { before }): Query<Page>,
) -> Reply {
    let agents = &console.host.0.agents;
    let transcript = agents.chats().transcript(id, before, PAGE).await?;
    let work = agents.status_of(&transcript.chat.agent).await?;
    let mut chat = json!(transcript);
    chat["question_id"] = work
        .filter(|it| it.chat_id == transcript.chat.chat_id)
        .and_then(|it| it.question_id)
        .into();
    Ok(Json(chat))
}

#[derive(Deserialize)]
pub(super) struct Outgoing {
    agent: String,
    text: String,
    chat: Option<String>,
    /// The one that it answers.
    question: Option<String>,
}

pub(super) async fn send(
    State(console): Shared,
    Json(Outgoing { agent, text, chat, question }): Json<Outgoing>,
) -> Reply {
    check_known(&console, &agent).await?;
    let message = chat.into_iter().fold(Message::to(&agent, text), Message::chat);
    let mut sent = console.host.send(question.into_iter().fold(message, Message::answer)).await?;
    note_undelivered(&console.host, &agent, &mut sent).await;
    Ok(Json(json!(sent)))
}
