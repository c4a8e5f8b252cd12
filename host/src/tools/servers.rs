//! The tools for supervised servers.

use std::num::NonZeroU16;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::processes::Nothing;
use super::{as_given, seconds};
use crate::actions::{Action, Impact, ShellCall};
use crate::error::{Result, fail};
use crate::gate::{Effect, Operation};
use crate::names::is_plain_name;
use crate::shell::{Order, ServerOrder, ServerReport, Shell};

const SUPERVISE: Operation = Operation::Supervise { is_server: true };

pub(super) fn all() -> [Action; 4] {
    [
        Action::commanding(
            ("server_start", Operation::Act(Effect::Server)),
            "Starts a server, such as a preview, and waits until its port is open. It outlives the \
             turn, and is started again if it exits.",
            check,
            start,
        ),
        Action::commanding(
            ("server_list", SUPERVISE),
            "Lists this agent's servers.",
            as_given,
            |call: ShellCall, _: Nothing| async move {
                Ok(Listing { servers: call.shell.servers(&call.permit).list() })
            },
        ).at_most(Impact::Reads),
        Action::commanding(
            ("server_get", SUPERVISE),
            "Describes one server.",
            as_given,
            |call: ShellCall, Named { id }| async move { call.shell.servers(&call.permit).get(&id) },
        ).at_most(Impact::Reads),
        Action::commanding(
            ("server_stop", SUPERVISE),
            "Stops a server, and everything that it started.",
            as_given,
            |call: ShellCall, Named { id }| async move {
                call.shell.servers(&call.permit).stop(&id).await
            },
        ),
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
    shell: &Shell,
    Start { command, port, name, cwd, timeout_sec }: Start,
) -> Result<ServerOrder> {
    let order = Order::new(command, cwd);
    shell.screen(&order)?;
    let name = name.filter(|name| !name.is_empty()).unwrap_or_else(|| format!("server-{port}"));
    if !is_plain_name(&name.replace(' ', "-")) {
        fail!(
            BadRequest,
            "A server's `name` has up to 64 letters, digits, spaces, `_`, `-` and `.`."
        );
    }
    Ok(ServerOrder {
        name,
        port: port.get(),
        order,
        patience: seconds("timeout_sec", timeout_sec, 60, 0.001..=900.0)?,
    })
}

async fn start(
    ShellCall { shell, permit, files, .. }: ShellCall,
    order: ServerOrder,
) -> Result<ServerReport> {
    files.before_command(&permit).await?;
    shell.start_server(&permit, order).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Named {
    /// The server's name.
    #[serde(alias = "name")]
    id: String,
}

#[derive(Serialize, JsonSchema)]
struct Listing {
    servers: Vec<ServerReport>,
}
