//! A sandbox that has been set up, with the SDK and its socket.

use std::sync::Arc;

use super::capability::{Door, Grantor};
use super::sandbox::{self, Backend, Job, Settings};
use super::{Engine, Input, Order, Process};
use crate::error::Result;
use crate::os;

/// The SDK for Node: the isolate's own source, and a bridge to the socket.
macro_rules! sources {
    ($($folder:literal => $linked_as:literal: [$($name:literal),+]),+) => {
        &[$($((concat!($folder, "/", $name), include_str!(concat!("../../", $linked_as, "/", $name)))),+),+]
    };
}
const SDK: &[(&str, &str)] = sources!(
    "js" => "sdk": [
        "actions.js", "arguments.js", "chat.js", "content.js", "documents.js", "error.js", "fs.js", "index.js",
        "path.js", "shell.js", "tools.js", "turn.js", "watch.js"
    ],
    "node" => "node": ["connection.js", "register.cjs", "sdk.js"]
);

pub(super) struct Site {
    pub settings: Settings,
    engine: Arc<Engine>,
    /// With where commands find the scratch folder. None if they cannot.
    door: Option<(Door, String)>,
    backend: Box<dyn Backend>,
}

impl Site {
    pub fn new(engine: Arc<Engine>, settings: Settings) -> Result<Self> {
        let backend = sandbox::set_up(&engine, &settings)?;
        let open = |inside| {
            let scratch = backend.scratch();
            SDK.iter().try_for_each(|(name, source)| scratch.put(name, source))?;
            // Not one above both, which would also hold for what commands put in `tmp`.
            for folder in ["js", "node"] {
                scratch.put(&format!("{folder}/package.json"), r#"{"type": "module"}"#)?;
            }
            Result::Ok((Door::open(&scratch.path.join("socket"), &engine.limits)?, inside))
        };
        let door = backend.scratch_inside().map(open).transpose()?;
        Ok(Self { settings, engine, door, backend })
    }

    /// False if its socket's runtime has gone, or its files have been deleted.
    pub fn is_usable(&self) -> bool {
        self.door.as_ref().is_none_or(|(door, _)| door.is_open())
            && self.backend.scratch().path.exists()
    }

    /// `held` is dropped when the command ends. Without a grantor it has no capability.
    pub async fn start(
        &self,
        order: Order,
        grantor: Option<Grantor>,
        held: impl Send + 'static,
    ) -> Result<Arc<Process>> {
        let passed =
            |name: &String| Some((name.clone(), os::name_to_text(&std::env::var_os(name)?)));
        let mut variables: Vec<_> =
            self.settings.passed_variables.iter().filter_map(passed).collect();
        let mut lease = None;
        if let Some(((door, inside), grantor)) = self.door.as_ref().zip(grantor) {
            let register =
                format!("{inside}/node/register.cjs").replace('\\', r"\\").replace('"', r#"\""#);
            let token = lease.insert(door.issue(grantor)?).token.clone();
            variables.extend([
                ("ARG_TOKEN".to_owned(), token),
                ("ARG_ENDPOINT".to_owned(), format!("{inside}/socket")),
                ("NODE_OPTIONS".to_owned(), format!(r#"--require "{register}""#)),
            ]);
        }
        let id = os::unique_id();
        let cwd = order.cwd.as_deref().filter(|cwd| !cwd.is_empty()).unwrap_or(".");
        let plan =
            self.backend.plan(Job { id: &id, command: &order.command, cwd, variables }).await?;
        let is_kept = !matches!(order.input, Input::Attached);
        let spool = is_kept.then(|| self.engine.spools.spool(&self.settings.agent, &id));
        Process::start(&self.engine, id, plan, order, spool, (held, lease))
    }
}
