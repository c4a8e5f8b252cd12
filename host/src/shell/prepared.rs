//! A sandbox that has been set up, with the SDK and its socket.

use std::path::Path;
use std::sync::Arc;

use turnbox_core::store::unusable;
use turnbox_gate::Result;

use super::capability::{CapabilityScope, CapabilityServer};
use super::dialect::{COMMAND_VARIABLE, Dialect};
use super::sandbox::{self, Backend, Job, Settings};
use super::{CommandRequest, Engine, Input, Process, environment};
use crate::os::process::Listener;
use crate::os::{self};

// The SDK for Node is the isolate's own source, and a bridge to the socket.
macro_rules! sources {
    ($($folder:literal: [$($name:literal),+]),+) => {
        &[$($((concat!($folder, "/", $name), shared!("sdk-guest/", $folder, "/", $name))),+),+]
    };
}
const SDK: &[(&str, &str)] = sources!(
    "js": [
        "actions.js", "arguments.js", "chat.js", "content.js", "database-log.js", "documents.js", "error.js", "fetch.js", "fs.js", "headers.js", "index.js",
        "json.js", "path.js", "response.js", "shell.js", "store.js", "stream.js", "tools.js", "turn.js", "watch.js"
    ],
    "node": ["connection.js", "pipes.js", "register.cjs", "sdk.js"]
);

pub(super) struct PreparedSandbox {
    pub settings: Settings,
    engine: Arc<Engine>,
    /// None over ssh, where commands cannot reach it.
    sdk: Option<Sdk>,
    backend: Box<dyn Backend>,
}

struct Sdk {
    server: CapabilityServer,
    /// The scratch folder and the socket, as commands know them.
    folder: String,
    endpoint: String,
}

impl PreparedSandbox {
    pub fn new(engine: Arc<Engine>, settings: Settings) -> Result<Self> {
        let backend = sandbox::set_up(&engine, &settings)?;
        let open = |folder: String| {
            let scratch = backend.scratch();
            SDK.iter().try_for_each(|(name, source)| scratch.put(name, source))?;
            // A `package.json` higher up would also make modules of the files that commands put in `tmp`.
            for folder in ["js", "node"] {
                scratch.put(&format!("{folder}/package.json"), r#"{"type": "module"}"#)?;
            }
            let (path, bind): (_, fn(&Path) -> _) = match backend.pipes() {
                Some(folder) => (folder.to_owned(), Listener::on_pipes),
                None => (scratch.path.join("socket"), Listener::bind),
            };
            let listener = bind(&path).map_err(|cause| unusable(&path, &cause))?;
            let is_local = folder == os::name_to_text(&scratch.path);
            let endpoint = listener.address().filter(|_| is_local);
            let endpoint = endpoint.unwrap_or_else(|| format!("{folder}/socket"));
            Result::Ok(Sdk {
                server: CapabilityServer::open(listener, &engine.limits),
                folder,
                endpoint,
            })
        };
        let sdk = backend.scratch_inside().map(open).transpose()?;
        Ok(Self { settings, engine, sdk, backend })
    }

    /// False if its socket's runtime has gone, or its files have been deleted.
    pub fn is_usable(&self) -> bool {
        self.sdk.as_ref().is_none_or(|sdk| sdk.server.is_open())
            && self.backend.scratch().path.exists()
    }

    /// `held` is dropped when the command ends. Without a `scope` the command cannot use the SDK.
    pub async fn start(
        &self,
        request: CommandRequest,
        scope: Option<CapabilityScope>,
        held: impl Send + 'static,
    ) -> Result<Arc<Process>> {
        let passed =
            |name: &String| Some((name.clone(), os::word_to_text(&std::env::var_os(name)?)));
        let is_kept = !matches!(request.input, Input::Attached);
        let unattended = environment::UNATTENDED.into_iter().filter(|_| is_kept);
        let mut variables: Vec<(String, String)> =
            unattended.map(|(name, value)| (name.into(), value.into())).collect();
        variables.extend(self.settings.passed_variables.iter().filter_map(passed));
        variables.extend(self.settings.time_zone.clone().map(|zone| ("TZ".to_owned(), zone)));
        let mut capability = None;
        if let Some((Sdk { server, folder, endpoint }, scope)) = self.sdk.as_ref().zip(scope) {
            let register =
                format!("{folder}/node/register.cjs").replace('\\', r"\\").replace('"', r#"\""#);
            let token = capability.insert(server.issue(scope)?).token.clone();
            variables.extend([
                ("ARG_TOKEN".to_owned(), token),
                ("ARG_ENDPOINT".to_owned(), endpoint.clone()),
                ("NODE_OPTIONS".to_owned(), format!(r#"--require "{register}""#)),
            ]);
            let pipes = self.backend.pipes().map(os::name_to_text);
            variables.extend(pipes.map(|folder| ("ARG_PIPES".to_owned(), folder)));
        }
        let mut command = &*request.command;
        if Dialect::of(&self.settings.sandbox) == Dialect::Posix && lists_processes(command) {
            variables.push((COMMAND_VARIABLE.to_owned(), command.to_owned()));
            command = r#"eval "unset ARG_COMMAND; $ARG_COMMAND""#;
        }
        let id = os::unique_id();
        let cwd = request.cwd.as_deref().filter(|cwd| !cwd.is_empty()).unwrap_or(".");
        let plan = self.backend.plan(Job { id: &id, command, cwd, variables }).await?;
        let spool = is_kept.then(|| self.engine.spools.spool(&self.settings.agent, &id));
        Process::start(&self.engine, id, plan, request, spool, (held, capability))
    }
}

/// Whether a command looks for processes. It is then passed in a variable, since `pgrep -f` would find
/// its own words in the shell's arguments. Others are passed as `-c`, which saves the shell a fork.
fn lists_processes(command: &str) -> bool {
    let mut words = command.split(|character: char| !character.is_ascii_alphanumeric());
    words.any(|word| matches!(word, "pgrep" | "pkill" | "ps"))
}
