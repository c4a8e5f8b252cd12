//! `turnbox doctor`. It contacts no other machine, and starts no container.

use std::time::Duration;

use serde::Serialize;
use serde_json::json;

use super::args::TurnArgs;
use super::config::SandboxKind;
use super::setup::Setup;
use super::{Exit, exec, terminal};
use crate::gate::{Grant, Sandbox};
use crate::host::Host;
use crate::os::{self, Launch, Stop};
use crate::shell::{Order, Status, user_shell};

const PATIENCE: Duration = Duration::from_secs(20);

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
        Self {
            name,
            ok,
            detail: detail.trim().lines().next().unwrap_or_default().to_owned(),
            fix: (!ok).then_some(fix),
        }
    }
}

pub async fn doctor(flags: &TurnArgs) -> Exit {
    let setup = Setup::new(flags)?;
    let host = setup.host()?;
    let script = host.begin_turn(Grant::new())?.run_code("1").await.error;
    let script = script.map_or(Ok("the isolate runs".to_owned()), |error| Err(error.message));
    let plain = try_command(&host, Sandbox::None)
        .await
        .map(|()| format!("commands run in {}", user_shell()));
    let native =
        try_command(&host, setup.sandbox(SandboxKind::Native)).await.and_then(|()| native_level());
    host.stop_processes().await;

    let checks = [
        Check::new("scripts", script, "Set TURNBOX_CACHE to a folder that you can write."),
        Check::new(
            "sandbox none",
            plain,
            "Set TURNBOX_HOME to a folder that you can write, and mount /proc.",
        ),
        Check::new(
            "sandbox native",
            native,
            "Use Linux 6.2 or later with Landlock enabled, or the docker sandbox.",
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
        Check::new("git", program("git", &["--version"]), "Install git; checkpoints need it."),
        Check::new(
            "node",
            node(),
            "Install Node.js 20.6 or later, for scripts that import the SDK from a command.",
        ),
    ];
    if flags.json {
        return terminal::json(&json!({ "checks": checks }), true);
    }
    let line = |Check { name, ok, detail, fix }: &Check| {
        let fix = fix.map(|fix| format!("{:25}{fix}\n", "")).unwrap_or_default();
        format!("{:9}{name:16}{detail}\n{fix}", if *ok { "ok" } else { "missing" })
    };
    terminal::result(&checks.iter().map(line).collect::<String>())
}

async fn try_command(host: &Host, sandbox: Sandbox) -> Result<(), String> {
    let turn = host.begin_turn(Grant::new().sandbox(sandbox)).map_err(|error| error.message)?;
    let order =
        Order { timeout: Some(PATIENCE), ..Order::new("true".to_owned(), Some("/".to_owned())) };
    let report = exec::run(&turn, order).await.map_err(|error| error.message)?;
    if report.status == Status::Completed { Ok(()) } else { Err(report.stderr) }
}

fn native_level() -> Result<String, String> {
    let level = os::process::confinement_level()?;
    let lacks = [
        (
            level.has_sockets,
            "; this kernel's Landlock is before version 9, so commands have no Unix sockets and no SDK",
        ),
        (level.shields_processes, "; and before 6, so they can signal your other processes"),
    ];
    Ok(lacks
        .iter()
        .filter(|(has, _)| !has)
        .fold("Landlock and seccomp".to_owned(), |text, (_, lack)| text + lack))
}

fn program(name: &str, arguments: &[&str]) -> Result<String, String> {
    let path = os::find_program(name).ok_or_else(|| format!("`{name}` is not on the PATH"))?;
    let launch = Launch {
        program: os::name_to_text(path.as_os_str()),
        arguments: arguments.iter().copied().map(Into::into).collect(),
        environment: Vec::new(),
        folder: "/".to_owned(),
        confinement: None,
        when_orphaned: Stop::default(),
    };
    os::run_detached(&launch, PATIENCE)
}

fn container_engine(sandbox: &Sandbox) -> Result<String, String> {
    let Sandbox::Docker(docker) = sandbox else { return Err("it is not configured".to_owned()) };
    let words = docker.words();
    let (name, options) = words.split_first().ok_or("`docker.command` is empty")?;
    program(name, &[options, &["ps", "--quiet"]].concat())
        .map(|_| format!("`{}` answers", docker.command))
}

fn node() -> Result<String, String> {
    let version = program("node", &["--version"])?;
    let numbers =
        version.trim().trim_start_matches('v').split('.').map(|part| part.parse().unwrap_or(0));
    if numbers.ge([20, 6]) { Ok(version) } else { Err(format!("{} is too old", version.trim())) }
}
