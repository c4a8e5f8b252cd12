//! `turnbox runs`, `resume` and `replay`.

use std::fmt::Write;
use std::path::PathBuf;

use clap::Args;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use turnbox_gate::{Grant, clipped};

use super::agents::list;
use super::flags::{LimitArgs, StateArgs, TurnArgs};
use super::setup::{self, Setup};
use super::{Exit, Stop, input, run};
use crate::store::{CallRecord, RunDetails, RunFilter, RunStatus, RunSummary, restored};

#[derive(Args)]
pub struct RunsArgs {
    /// One run, to show all that is kept of it
    run_id: Option<String>,
    /// Only this agent's
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only those that are running, paused, succeeded, failed, interrupted or expired
    #[arg(long, value_parser = status)]
    status: Option<RunStatus>,
    /// Only those before this run
    #[arg(long, value_name = "RUN_ID")]
    before: Option<String>,
    /// The most to show
    #[arg(long, default_value_t = 50, value_name = "N")]
    limit: u32,
    #[command(flatten)]
    state: StateArgs,
}

#[derive(Args)]
pub struct AgainArgs {
    /// From `turnbox runs`
    pub run_id: String,
    #[command(flatten)]
    pub limits: LimitArgs,
    #[command(flatten)]
    pub turn: TurnArgs,
}

/// Those with which a run was begun. Their JSON is a stored format.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Flags {
    pub turn: TurnArgs,
    pub limits: LimitArgs,
}

fn status(text: &str) -> Result<RunStatus, String> {
    serde_json::from_value(text.into()).map_err(|cause| cause.to_string())
}

/// One run as JSON, with its input and its result as values.
pub fn to_json(summary: &RunSummary, details: &RunDetails) -> Value {
    let mut whole = json!(summary);
    for (name, value) in
        json!(details).as_object_mut().into_iter().flatten().filter(|(name, _)| *name != "origin")
    {
        let parsed = value
            .as_str()
            .filter(|_| ["input", "result"].contains(&&**name))
            .and_then(|it| serde_json::from_str(it).ok());
        whole[name] = parsed.unwrap_or_else(|| value.take());
    }
    for call in whole["calls"].as_array_mut().into_iter().flatten() {
        call["ok"] = (call["error"].is_null() && !call["duration_ms"].is_null()).into();
    }
    whole
}

fn to_text(summary: &RunSummary, details: &RunDetails) -> String {
    let RunSummary { run_id, agent, call, status, started, duration_ms, .. } = summary;
    let place =
        details.workspace.as_ref().map(|folder| format!(" in {folder}")).unwrap_or_default();
    let mut text = format!(
        "{run_id}: {status}. {call} by `{agent}`{place}, at {started}, for {duration_ms:.1} ms.\n"
    );
    let mut section = |title: &str, body: &str| {
        // Indented, so that nothing of an agent's can pass for a heading.
        if !body.is_empty() {
            let _ = write!(
                text,
                "\n{title}\n{}",
                body.lines().map(|line| format!("    {line}\n")).collect::<String>()
            );
        }
    };
    let line = |CallRecord { name, target, decision, started_ms, error, .. }: &CallRecord| {
        let failure = error.as_ref().map(|it| format!(", {}", it.code)).unwrap_or_default();
        format!("{started_ms:>8.1} ms  {name} {}  ({decision}{failure})\n", target.escape_debug())
    };
    section("Source", details.source.as_deref().unwrap_or_default());
    section("Input", details.input.as_deref().unwrap_or_default());
    section("Calls", &details.calls.iter().map(line).collect::<String>());
    section(
        "Whether this took effect is unknown",
        &details
            .under_way
            .iter()
            .filter(|_| *status != RunStatus::Running)
            .map(|it| format!("{it}\n"))
            .collect::<String>(),
    );
    if let Some(outcome) = &details.outcome {
        section(
            "Logs",
            &outcome.logs.iter().map(|log| format!("{}\n", log.text)).collect::<String>(),
        );
        section(
            "Changes",
            &outcome
                .changes
                .iter()
                .map(|it| format!("{} {}\n", it.kind, it.path))
                .collect::<String>(),
        );
        section(
            "Result",
            &outcome
                .error
                .as_ref()
                .map_or_else(|| format!("{:#}", outcome.value), ToString::to_string),
        );
    }
    let result = details.error.as_ref().map(ToString::to_string).or(details.result.clone());
    section("Result", &clipped(&result.unwrap_or_default(), 8000));
    section("Not kept", &details.omissions.join("\n"));
    text
}

pub async fn runs(RunsArgs { run_id, agent, status, before, limit, state }: RunsArgs) -> Exit {
    let host = state.host()?;
    if let Some(id) = run_id {
        let (summary, details) = host.run(&id).await?;
        return state.print(&to_json(&summary, &details), &to_text(&summary, &details));
    }
    let runs = host.runs(RunFilter { agent, status, before, limit: Some(limit) }).await?;
    list(
        &state,
        "runs",
        runs.iter().map(|run| json!(run)).collect(),
        ["run_id", "started", "agent", "status", "call", "about"],
    )
}

/// The set-up that a run had, with the configuration as it is now and any flags that are `given`. Its
/// grant is no more than the run's was.
pub fn set_up_again(
    (summary, details): &(RunSummary, RunDetails),
    given: &TurnArgs,
    limits: &LimitArgs,
) -> Exit<(Setup, Grant)> {
    let origin = details.origin.as_ref();
    let stored = origin
        .and_then(|it| serde_json::from_value::<Flags>(it.flags.clone()?).ok())
        .unwrap_or_default();
    let mut flags = stored.turn.with(given.clone());
    if let Some(origin) = origin {
        flags.agent = origin.is_agent_named.then(|| summary.agent.clone());
    }
    let setup = Setup::for_guests(&flags, &stored.limits.with(limits))?;
    let mut grant = setup.grant().map_err(Stop::usage)?;
    let folder = origin.map_or(&details.workspace, |it| &it.folder).as_deref().and_then(restored);
    (grant.workspace, grant.follows_folder) = (folder, false);
    let grant = origin.iter().fold(grant, |grant, it| it.ceiling.limit(grant));
    Ok((setup, grant))
}

async fn find(AgainArgs { run_id, turn, .. }: &AgainArgs) -> Exit<(RunSummary, RunDetails)> {
    Ok(Setup::new(turn)?.host()?.run(run_id).await?)
}

pub async fn resume(args: AgainArgs) -> Exit {
    let kept = find(&args).await?;
    let (setup, grant) = set_up_again(&kept, &args.turn, &args.limits)?;
    let turn = setup.begin_turn_with(grant)?;
    let outcome = turn.resume(&args.run_id).await;
    setup::end(turn).await;
    run::show(
        &outcome,
        args.turn.json,
        kept.1.path.as_deref().unwrap_or("script"),
        &kept.1.source.unwrap_or_default(),
    )
}

/// A replay needs no workspace, unless its run read a secret file there.
pub fn for_replay(mut grant: Grant) -> Grant {
    grant.workspace.take_if(|folder| !folder.is_dir());
    grant
}

pub async fn replay(file: Option<PathBuf>, args: AgainArgs) -> Exit {
    let kept = find(&args).await?;
    let (setup, grant) = set_up_again(&kept, &args.turn, &args.limits)?;
    let read = |path: &PathBuf| {
        input::text(Some(path), setup.limits.source_bytes)?
            .ok_or_else(|| usage!("{} is too long for a script.", path.display()))
    };
    let (code, turn) =
        (file.as_ref().map(read).transpose()?, setup.begin_turn_with(for_replay(grant))?);
    let outcome = turn.replay(&args.run_id, code.as_deref()).await;
    setup::end(turn).await;
    run::show(&outcome?, args.turn.json, "script", &code.or(kept.1.source).unwrap_or_default())
}
