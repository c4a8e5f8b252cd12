//! The tools for supervised servers.

use std::num::NonZeroU16;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnbox_gate::need::RunCommand;
use turnbox_gate::{Result, fail, is_plain_name, need};

use super::{Nothing, seconds};
use crate::actions::{Action, Impact, Scope, ToolCall};
use crate::shell::{CheckedCommand, CommandRequest, Screened, ServerReport, ServerRequest};

pub(super) fn all() -> [Action; 4] {
    [
        Action::aimed(
            ("server_start", RunCommand::Server),
            "Starts a server, such as a preview, and waits until its port is open. It outlives the \
             turn, and is started again if it exits.",
            check,
            start,
        )
        .behind(&["servers.start"]),
        Action::tool(
            ("server_list", need::SuperviseServers),
            "Lists this agent's servers.",
            |call: ToolCall<_>, _: Nothing| async move {
                Ok(Servers { servers: call.shell.servers(&call.permit).list() })
            },
        )
        .behind(&["servers.list"])
        .at_most(Impact::Reads),
        Action::tool(
            ("server_get", need::SuperviseServers),
            "Describes one server.",
            |call: ToolCall<_>, Named { id }| async move {
                call.shell.servers(&call.permit).get(&id)
            },
        )
        .behind(&["servers.get"])
        .at_most(Impact::Reads),
        Action::tool(
            ("server_stop", need::SuperviseServers),
            "Stops a server, and everything that it started.",
            |call: ToolCall<_>, Named { id }| async move {
                call.shell.servers(&call.permit).stop(&id).await
            },
        )
        .behind(&["servers.stop"]),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Start {
    /// A shell command that stays in the foreground.
    command: String,
    /// The TCP port that it listens on.
    port: NonZeroU16,
    /// By default, `server-` and the port.
    name: Option<String>,
    /// Relative to the workspace, or any absolute folder.
    cwd: Option<String>,
    /// How long it has to open the port: 60 by default, and 900 at most.
    timeout_sec: Option<f64>,
}

fn check(
    scope: &Scope,
    Start { command, port, name, cwd, timeout_sec }: Start,
) -> Result<(Screened, ServerRequest)> {
    let name = name.filter(|name| !name.is_empty()).unwrap_or_else(|| format!("server-{port}"));
    if !is_plain_name(&name.replace(' ', "-")) {
        fail!(
            BadRequest,
            "A server's `name` has up to 64 letters, digits, spaces, `_`, `-` and `.`."
        );
    }
    let time_limit = seconds("timeout_sec", timeout_sec, 60, 0.001..=900.0)?;
    Ok((
        scope.shell.screen(CommandRequest::new(command, cwd)),
        ServerRequest { name, port: port.get(), time_limit },
    ))
}

async fn start(
    call: ToolCall<RunCommand>,
    command: CheckedCommand,
    request: ServerRequest,
) -> Result<ServerReport> {
    let running = call.files()?.begin_command(&call.permit).await?;
    running.during(call.shell.start_server(&command, request)).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Named {
    /// The server's name.
    id: String,
}

#[derive(Serialize, JsonSchema)]
struct Servers {
    servers: Vec<ServerReport>,
}
