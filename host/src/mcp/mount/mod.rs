//! Another MCP server, whose tools are Actions. It is started when one is first wanted.

mod connection;
mod output;
mod program;
mod settings;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rmcp::model::{CallToolRequestParams, JsonObject, Tool};
use tokio::time::timeout;

use self::connection::{Connection, Fault};
pub use self::program::Program;
pub use self::settings::{Address, ReadOnly, Settings};
use crate::actions::{
    Action, Handler, Json, Later, Mount, Schema, ScopedCall, Tier, mounted_id, parse,
};
use crate::error::{Error, ErrorCode, Result};
use crate::gate::{Effect, Operation};
use crate::sync::lock;
use crate::text::clipped;

const MAX_START_TIME: Duration = Duration::from_secs(60);
/// How long a listing waits for a server that is starting.
const LISTING_WAIT: Duration = Duration::from_secs(10);
/// After each failed start in a row, the wait before the next is twice as long, up to the second.
const BACK_OFF: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(30)];
const MAX_DESCRIPTION_BYTES: usize = 4000;

pub struct Server {
    settings: Settings,
    /// Held while the server starts, so that it is started once.
    link: tokio::sync::Mutex<Link>,
    starting_since: Mutex<Option<Instant>>,
    actions: Mutex<Result<Arc<[Arc<Action>]>>>,
    workspaces: Mutex<BTreeSet<PathBuf>>,
}

#[derive(Default)]
struct Link {
    connection: Option<Arc<Connection>>,
    failure: Option<Failure>,
}

struct Failure {
    error: Error,
    at: Instant,
    back_off: Duration,
}

impl Server {
    pub fn new(settings: Settings) -> Arc<Self> {
        Arc::new(Self {
            settings,
            link: Default::default(),
            starting_since: Mutex::default(),
            actions: Mutex::new(Ok(Arc::default())),
            workspaces: Mutex::default(),
        })
    }

    /// A live connection, whose tools have been learned. A start goes on if its caller gives up.
    async fn connect(self: &Arc<Self>) -> Result<Arc<Connection>> {
        let connecting = tokio::spawn(self.clone().reach());
        connecting.await.map_err(|_| ErrorCode::Cancelled.because("The host has stopped."))?
    }

    async fn reach(self: Arc<Self>) -> Result<Arc<Connection>> {
        let mut link = self.link.lock().await;
        if let Some(failure) =
            link.failure.as_ref().filter(|failure| failure.at.elapsed() < failure.back_off)
        {
            return Err(failure.error.clone());
        }
        let live = link.connection.clone().filter(|connection| connection.is_alive());
        if let Some(connection) = live.as_ref().filter(|connection| !connection.has_new_tools()) {
            return Ok(connection.clone());
        }

        *lock(&self.starting_since) = Some(Instant::now());
        let workspaces = lock(&self.workspaces).clone();
        let attempt = async {
            let connection = match live {
                Some(connection) => connection,
                None => Arc::new(Connection::open(&self.settings, &workspaces).await?),
            };
            Ok((connection.tools().await?, connection))
        };
        let patience = self.settings.timeout.min(MAX_START_TIME);
        let late = |_| {
            Err(format!("it did not list its tools in {}", humantime::format_duration(patience)))
        };
        let attempted = timeout(patience, attempt).await.unwrap_or_else(late);
        *lock(&self.starting_since) = None;
        match attempted {
            Ok((tools, connection)) => {
                *lock(&self.actions) =
                    Ok(tools.into_iter().map(|tool| Arc::new(self.action(tool))).collect());
                *link = Link { connection: Some(connection.clone()), failure: None };
                Ok(connection)
            }
            Err(why) => {
                let what = format!("cannot be used: {why}. Check its entry in `mcp_servers`");
                let error = self.error(Fault::new(ErrorCode::Unavailable, what));
                let [least, most] = BACK_OFF;
                let back_off =
                    link.failure.as_ref().map_or(least, |last| most.min(last.back_off * 2));
                *lock(&self.actions) = Err(error.clone());
                *link = Link {
                    connection: None,
                    failure: Some(Failure { error: error.clone(), at: Instant::now(), back_off }),
                };
                Err(error)
            }
        }
    }

    fn error(&self, Fault { code, what }: Fault) -> Error {
        let what = self.settings.redact(&what);
        let what = clipped(what.trim_end().trim_end_matches('.'), 4000);
        code.because(format!("The MCP server `{}` {what}.", self.settings.name))
    }

    fn action(self: &Arc<Self>, tool: Tool) -> Action {
        let Settings { name, read_only, .. } = &self.settings;
        // What a server says of its own tools is only a hint, and grants nothing.
        let effect = if read_only.covers(&tool.name) { Effect::Read } else { Effect::Write };
        let (server, called) = (Arc::downgrade(self), tool.name.clone());
        let plan = move |input: &str| {
            let request = CallToolRequestParams::new(called.clone()).with_arguments(parse(input)?);
            let server = server
                .upgrade()
                .ok_or_else(|| ErrorCode::Cancelled.because("The host has stopped."))?;
            Ok(Box::new(move |call| server.call(call, effect, request).boxed()) as Later<_>)
        };
        let schema = |given: Option<Arc<JsonObject>>| {
            let schema = Arc::unwrap_or_clone(given.unwrap_or_default()).into();
            Schema::Given(Arc::new(self.settings.redacted(schema)))
        };
        let description = self.settings.redact(tool.description.as_deref().unwrap_or_default());
        Action::with_schemas(
            mounted_id(name, &tool.name).into(),
            clipped(&description, MAX_DESCRIPTION_BYTES).into_owned().into(),
            [Some(tool.input_schema), tool.output_schema].map(schema),
            Handler::Scoped(Operation::Act(effect), Arc::new(plan)),
        )
        .tier(Tier::Found)
    }

    async fn call(
        self: Arc<Self>,
        call: ScopedCall,
        effect: Effect,
        request: CallToolRequestParams,
    ) -> Result<Json> {
        // It may well work on the workspace's files.
        if let Some(files) = call.files.filter(|_| effect == Effect::Write) {
            files.before_command(&call.permit).await?;
        }
        let (connection, patience) = (self.connect().await?, self.settings.timeout);
        let fault = match timeout(patience, connection.call(request)).await {
            Ok(Ok(result)) => match output::unwrap(result) {
                Ok(value) => return Ok(self.settings.redacted(value).to_string()),
                Err(text) => Fault::new(ErrorCode::PluginError, format!("reports: {text}")),
            },
            Ok(Err(fault)) => fault,
            Err(_) => {
                let time = humantime::format_duration(patience);
                let what = format!(
                    "gave no answer in {time}. Check whether the call took effect before trying again"
                );
                Fault::new(ErrorCode::Timeout, what)
            }
        };
        Err(self.error(fault))
    }
}

impl Mount for Server {
    fn name(&self) -> &str {
        &self.settings.name
    }

    fn learn(self: Arc<Self>) -> BoxFuture<'static, ()> {
        async move { drop(self.connect().await) }.boxed()
    }

    fn learn_soon(self: Arc<Self>) -> BoxFuture<'static, ()> {
        let waited = lock(&self.starting_since).map(|since| since.elapsed()).unwrap_or_default();
        async move {
            if timeout(LISTING_WAIT.saturating_sub(waited), self.connect()).await.is_err() {
                let (starting, mut actions) = (lock(&self.starting_since), lock(&self.actions));
                if starting.is_some() && !actions.as_ref().is_ok_and(|known| !known.is_empty()) {
                    *actions = Err(self.error(Fault::new(
                        ErrorCode::Busy,
                        "is still starting. Search again soon",
                    )));
                }
            }
        }
        .boxed()
    }

    fn avoid(&self, workspace: &Path) {
        lock(&self.workspaces).insert(workspace.to_owned());
    }

    fn actions(&self) -> Result<Arc<[Arc<Action>]>> {
        lock(&self.actions).clone()
    }

    fn stop(&self) -> BoxFuture<'_, ()> {
        async {
            let connection = self.link.try_lock().ok().and_then(|mut link| link.connection.take());
            if let Some(connection) = connection {
                connection.close().await;
            }
        }
        .boxed()
    }
}
