//! `turnbox agents`, `tasks` and `wakes`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::{ArgGroup, Subcommand};
use futures_util::future::try_join_all;
use serde_json::{Value, json};
use turnbox_core::text::did_you_mean;
use turnbox_gate::{Access, DEFAULT_AGENT, Result, check_plain_agent_name, clipped, fail};

use super::flags::{StateArgs, access};
use super::setup::Setup;
use super::{Exit, terminal};
use crate::agents::{CallStatus, FolderChange};
use crate::host::Host;
use crate::store::{Task, WakeRecord, shown_time};

#[derive(Subcommand)]
pub enum AgentCommand {
    /// Change an agent's access or folder, at once and in every turnbox that is running
    #[command(group = ArgGroup::new("change").required(true).multiple(true))]
    Set {
        /// The agent
        name: String,
        /// Its access, in place of the configuration's. Lowering it stops the agent's commands
        #[arg(long, value_name = "MODE", value_parser = access(), group = "change")]
        access: Option<Access>,
        /// Go back to the access in the configuration
        #[arg(long, conflicts_with = "access", group = "change")]
        reset_access: bool,
        /// Its folder, once the work that it has accepted is finished
        #[arg(long, value_name = "DIR", group = "change")]
        workspace: Option<PathBuf>,
        /// Make it chat-only, likewise
        #[arg(long, conflicts_with = "workspace", group = "change")]
        no_workspace: bool,
        /// With PostgreSQL, give its turns to the hosts that have this `store.label`
        #[arg(long, group = "change")]
        label: Option<String>,
        /// Have it stay with the state folder of its next turn
        #[arg(long, conflicts_with = "label", group = "change")]
        unpin: bool,
    },
    /// Hold an agent's messages and other wakes, once its turn has ended
    Pause {
        /// The agent
        name: String,
        /// Stop its turn too, which is taken again when it is resumed
        #[arg(long)]
        now: bool,
    },
    /// Let a paused agent go on
    Resume {
        /// The agent
        name: String,
    },
}

#[derive(Subcommand)]
pub enum TaskCommand {
    /// Record a task of your own, which agents can wait for, and print its id
    Add {
        /// One line
        title: String,
    },
    /// Complete a task, and wake whoever waits for it
    Done {
        /// An id from `turnbox tasks`
        id: String,
        /// What they are told
        #[arg(default_value = "The operator has completed it.")]
        result: String,
    },
}

#[derive(Subcommand)]
pub enum WakeCommand {
    /// Withdraw a wake and the rest of its plan, and stop its turn if that is under way
    Cancel {
        /// An id from `turnbox wakes`
        id: String,
    },
}

/// Prints objects as JSON under `name`, or some of their fields as a table.
pub fn list<const N: usize>(
    state: &StateArgs,
    name: &str,
    items: Vec<Value>,
    fields: [&str; N],
) -> Exit {
    let cell = |value: &Value| {
        value.as_str().map_or_else(
            || value.to_string().replace("null", "-"),
            |text| clipped(text.lines().next().unwrap_or("-"), 200).into_owned(),
        )
    };
    let heading = (!items.is_empty()).then(|| fields.map(str::to_uppercase));
    let rows =
        heading.into_iter().chain(items.iter().map(|item| fields.map(|field| cell(&item[field]))));
    state.print(&json!({ name: items }), &terminal::table(rows, &format!("There are no {name}.")))
}

pub async fn describe(host: &Host, name: &str) -> Result<Value> {
    let agents = &host.0.agents;
    let (grant, settings) = (agents.current_grant(name).await?, agents.settings(name).await?);
    let (pending, notes) = agents.ledger.overview(name).await?;
    let (checkout, work) = (agents.checkout_of(&grant).await?, agents.status_of(name).await?);
    let label = agents.label_of(name, &settings)?;
    Ok(json!({
        "name": name,
        "status": match &work {
            Some(it) if it.status == CallStatus::Running || it.question_id.is_some() => json!(it.status),
            _ if settings.is_paused => json!("paused"),
            Some(it) => json!(it.status),
            None => json!("idle"),
        },
        "paused": settings.is_paused,
        "call_id": work.as_ref().map(|it| &it.call_id),
        "detail": work.as_ref().map(|it| &it.detail),
        "access": grant.level(),
        "access_from": if settings.access.is_some() { "operator" } else { "configuration" },
        "workspace": grant.workspace.as_ref().map(|path| path.to_string_lossy()),
        "moving_to": settings.moving.map(|(_, new)| if new.is_empty() { "none".to_owned() } else { new }),
        "worktree": grant.has_worktree,
        "branch": checkout.as_ref().map(|it| &it.branch),
        "ahead": checkout.as_ref().map(|it| it.ahead),
        "behind": checkout.as_ref().map(|it| it.behind),
        "runner": agents.registry.wakeable()?(name),
        "label": label,
        "state_folder": settings.state_folder.filter(|_| label.is_none()),
        "wakes": pending,
        "notes": notes,
    }))
}

/// Those in the configuration, and those that the state folder has anything of.
pub async fn names(setup: &Setup, host: &Host) -> Result<BTreeSet<String>> {
    let configured = setup.config.agents().map(|(name, _)| name.clone());
    Ok(configured.chain(host.0.agents.ledger.known_agents().await?).collect())
}

pub async fn check_known(setup: &Setup, host: &Host, agent: &str) -> Result<()> {
    let known = names(setup, host).await?;
    if agent != DEFAULT_AGENT && !known.contains(agent) {
        let advice = did_you_mean(agent, known.iter().map(String::as_str));
        fail!(
            NotFound,
            "There is no agent `{}`.{advice} Name it under `agents` in the configuration.",
            clipped(agent, 80)
        );
    }
    Ok(())
}

async fn pause(name: &str, is_paused: bool, stops_turn: bool, state: &StateArgs) -> Exit {
    let host = state.host()?;
    check_known(&state.setup()?, &host, name).await?;
    host.0.agents.set_paused(name, is_paused, stops_turn).await?;
    let agent = describe(&host, name).await?;
    let text = match (is_paused, agent["status"] == "paused" || stops_turn) {
        (false, _) => format!("`{name}` goes on."),
        (true, true) => format!("`{name}` is paused until `turnbox agents resume {name}`."),
        (true, false) => {
            format!("`{name}` is paused once its turn has ended. `--now` stops that too.")
        }
    };
    state.print(&agent, &text)
}

pub async fn agents(command: Option<AgentCommand>, state: &StateArgs) -> Exit {
    let (setup, host) = (state.setup()?, state.host()?);
    match &command {
        Some(AgentCommand::Pause { name, now }) => return pause(name, true, *now, state).await,
        Some(AgentCommand::Resume { name }) => return pause(name, false, false, state).await,
        _ => {}
    }
    let Some(AgentCommand::Set {
        name,
        access,
        reset_access,
        workspace,
        no_workspace,
        label,
        unpin,
    }) = command
    else {
        let names = names(&setup, &host).await?;
        let agents = try_join_all(names.iter().map(|name| describe(&host, name))).await?;
        let columns = [
            "name",
            "status",
            "access",
            "access_from",
            "runner",
            "wakes",
            "ahead",
            "behind",
            "workspace",
            "moving_to",
        ];
        return list(state, "agents", agents, columns);
    };
    check_plain_agent_name(&name)?;
    // Only a host that it is pinned to can change its folder.
    let comes_here = unpin || (label.is_some() && label.as_deref() == host.0.agents.ledger.label());
    if comes_here {
        host.pin(&name, label.as_deref()).await?;
    }
    let change = match no_workspace || workspace.is_some() {
        true => Some(host.set_workspace(&name, workspace.as_deref()).await?),
        false => None,
    };
    if label.is_some() && !comes_here {
        host.pin(&name, label.as_deref()).await?;
    }
    if reset_access || access.is_some() {
        host.0.agents.set_access(&name, access).await?;
    }
    let mut agent = describe(&host, &name).await?;
    agent["folder_change"] = json!(change);
    let folder = match change {
        Some(FolderChange::Pending) => {
            "moves when the work that it has accepted is finished; `turnbox wakes` shows that"
                .to_owned()
        }
        Some(FolderChange::KeptWorktree) => "keeps its worktree".to_owned(),
        _ => agent["workspace"]
            .as_str()
            .map_or("is chat-only".to_owned(), |folder| format!("works in {folder}")),
    };
    let access = agent["access"].as_str().unwrap_or_default();
    let hosts =
        agent["label"].as_str().map(|it| format!(" Hosts with the label `{it}` take its turns."));
    state.print(
        &agent,
        &format!("`{name}` has {access} access, and {folder}.{}", hosts.unwrap_or_default()),
    )
}

pub async fn tasks(command: Option<TaskCommand>, limit: u32, state: &StateArgs) -> Exit {
    let agents = state.host()?.0.agents.clone();
    match command {
        Some(TaskCommand::Add { title }) => {
            agents.add_task(&title).await.map(|id| state.print(&json!({ "task_id": id }), &id))?
        }
        Some(TaskCommand::Done { id, result }) => agents
            .complete_task(&id, &result)
            .await
            .map(|()| state.print(&json!({ "completed": id }), ""))?,
        None => {
            let shown = |Task { id, agent, work, plan, status, result }| json!({ "task_id": id, "agent": agent, "status": status, "title": work.title, "plan": plan.map(|plan| plan.summary), "result": result });
            let latest = agents.ledger.tasks(limit).await?;
            let columns = ["task_id", "agent", "status", "title"];
            list(state, "tasks", latest.into_iter().rev().map(shown).collect(), columns)
        }
    }
}

pub async fn describe_wake(host: &Host, wake: WakeRecord) -> Result<Value> {
    let WakeRecord { id, agent, reason, due_ms, target, note, call, task, attempts, .. } =
        wake.clone();
    let receipt = host.0.agents.receipt(wake).await?;
    let about = note.or(call.map(|call| call.text)).or(task.map(|task| task.to_string()));
    Ok(json!({
        "wake_id": id, "agent": agent, "chat_id": receipt.chat_id, "reason": reason, "status": receipt.status, "due": due_ms.map(shown_time),
        "waits_for": target, "attempts": attempts, "about": about, "detail": receipt.detail,
    }))
}

pub async fn wakes(command: Option<WakeCommand>, limit: u32, state: &StateArgs) -> Exit {
    let host = state.host()?;
    let agents = &host.0.agents;
    if let Some(WakeCommand::Cancel { id }) = command {
        host.cancel_call(&id).await?;
        return state.print(&json!({ "cancelled": id }), "");
    }
    let shown = |wake| describe_wake(&host, wake);
    let wakes =
        try_join_all(agents.ledger.pending_wakes(limit).await?.into_iter().map(shown)).await?;
    let columns = ["wake_id", "agent", "reason", "status", "due", "waits_for", "about"];
    list(state, "wakes", wakes, columns)
}
