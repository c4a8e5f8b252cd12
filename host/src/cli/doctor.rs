//! `turnbox doctor`. It contacts no other machine but the store's, and starts no container.

use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use turnbox_gate::{Grant, Sandbox};

use super::config::SandboxKind;
use super::flags::TurnArgs;
use super::setup::Setup;
use super::{Exit, exec, terminal};
use crate::agents::check_git_version;
use crate::host::Host;
use crate::os::{self, Launch, Stop};
use crate::shell::{CommandRequest, Status, exposure, local_shell};

const TIME_LIMIT: Duration = Duration::from_secs(20);

#[derive(Serialize)]
struct Check {
    name: &'static str,
    ok: bool,
    detail: String,
    /// How to get it, if it is missing.
    fix: Option<&'static str>,
}

impl Check {
    fn new(name: &'static str, found: Result<String, String>, fix: &'static str) -> Self {
        let ok = found.is_ok();
        let (Ok(detail) | Err(detail)) = found;
        let detail = detail.trim().lines().next().unwrap_or_default().to_owned();
        Self { name, ok, detail, fix: (!ok).then_some(fix) }
    }
}

pub async fn doctor(flags: &TurnArgs) -> Exit {
    let setup = Setup::new(flags)?;
    let shared = setup.host()?;
    let store = match shared.0.agents.ledger.is_remote() {
        true => Some(shared.check_store().await.map_err(|error| error.message)),
        false => None,
    };
    // The rest is about this machine.
    let mut builder = setup.builder()?;
    builder.ledger = Default::default();
    let host = setup.host_from(builder)?;
    let script = host.begin_turn(Grant::new())?.run_code("1").await.error;
    let script = script.map_or(Ok("the isolate runs".to_owned()), |error| Err(error.message));
    let plain = try_command(&host, Grant::new())
        .await
        .map(|()| format!("commands run in {}", local_shell(None).display()));
    let native = try_command(&host, Grant::new().sandbox(setup.sandbox(SandboxKind::Native)))
        .await
        .and_then(|()| native_level());
    host.stop_processes().await;

    let mut checks = vec![
        Check::new("scripts", script, "Set TURNBOX_CACHE to a folder that you can write."),
        Check::new(
            "sandbox none",
            plain,
            "Set TURNBOX_HOME to a folder that you can write, and on Linux mount /proc.",
        ),
        Check::new(
            "sandbox native",
            native,
            "Use macOS, or Linux 6.2 or later with Landlock enabled, or another sandbox.",
        ),
        Check::new(
            "sandbox docker",
            container_engine(&setup.sandbox(SandboxKind::Docker)),
            "Install and start Docker; or install podman, and set `docker: {command: podman}` for the agent.",
        ),
        Check::new(
            "sandbox ssh",
            program("ssh", &["-V"]).map(|_| "the client is installed".to_owned()),
            "Install OpenSSH's client.",
        ),
        Check::new(
            "denied paths",
            hiding(&setup.grant()?),
            "Use the sandbox docker, or native where user namespaces are allowed; or allow only commands that you trust with those files.",
        ),
        Check::new("git", git(), "Install git 2.31 or later; checkpoints and worktrees need it."),
        Check::new(
            "node",
            node(),
            "Install Node.js 20.6 or later, for scripts that import the SDK from a command.",
        ),
    ];
    let store = store.map(|found| found.map(|()| "PostgreSQL answers".to_owned()));
    checks.extend(
        store.map(|found| Check::new("store", found, "Check `store.postgres`, and the server.")),
    );
    if flags.json {
        return terminal::json(&json!({ "checks": checks }), true);
    }
    let line = |Check { name, ok, detail, fix }: &Check| {
        let fix = fix.map(|fix| format!("{:25}{fix}\n", "")).unwrap_or_default();
        format!("{:9}{name:16}{detail}\n{fix}", if *ok { "ok" } else { "missing" })
    };
    terminal::result(&checks.iter().map(line).collect::<String>())
}

pub(super) async fn try_command(host: &Host, grant: Grant) -> Result<(), String> {
    let turn = host.begin_turn(grant.checkpoints(false)).map_err(|error| error.message)?;
    let request = CommandRequest {
        timeout: Some(TIME_LIMIT),
        ..CommandRequest::new("exit 0".to_owned(), Some("/".to_owned()))
    };
    let report = exec::run(&turn, request).await.map_err(|error| error.message)?;
    if report.status == Status::Completed { Ok(()) } else { Err(report.stderr) }
}

fn hiding(grant: &Grant) -> Result<String, String> {
    match exposure(grant) {
        Some(why) => Err(format!("commands can reach what the rules deny: {why}")),
        None if grant.rules.denied_places().is_empty() => Ok("no rule denies a path".to_owned()),
        None => Ok(format!("the sandbox {} hides them from commands", grant.sandbox.name())),
    }
}

fn native_level() -> Result<String, String> {
    let level = os::process::confinement_level()?;
    let abilities = [
        (
            level.has_sockets,
            "; this kernel's Landlock is before version 9, so commands can open no Unix socket, as Docker's client, ssh-agent and some build daemons need (the SDK works)",
        ),
        (level.shields_processes, "; and before 6, so they can signal your other processes"),
    ];
    let missing = abilities.into_iter().filter_map(|(has, without)| (!has).then_some(without));
    Ok(format!("{}{}", os::process::CONFINED_BY, missing.collect::<String>()))
}

fn program(name: &str, arguments: &[&str]) -> Result<String, String> {
    let path = os::find_program(name).ok_or_else(|| format!("`{name}` is not on the PATH"))?;
    let launch = Launch::new(&path, arguments, os::neutral_folder(), Stop::default());
    os::run_detached(&launch, TIME_LIMIT)
}

fn container_engine(sandbox: &Sandbox) -> Result<String, String> {
    let Sandbox::Docker(docker) = sandbox else { return Err("it is not configured".to_owned()) };
    let words = docker.words();
    let (name, options) = words.split_first().ok_or("`docker.command` is empty")?;
    program(name, &[options, &["ps", "--quiet"]].concat())
        .map(|_| format!("`{}` answers", docker.command))
}

fn git() -> Result<String, String> {
    let version = program("git", &["--version"])?;
    check_git_version(&version).map(|()| version)
}

fn node() -> Result<String, String> {
    let version = program("node", &["--version"])?;
    let numbers =
        version.trim().trim_start_matches('v').split('.').map(|part| part.parse().unwrap_or(0));
    if numbers.ge([20, 6]) { Ok(version) } else { Err(format!("{} is too old", version.trim())) }
}
