//! Another MCP server, whose tools are Actions. It is started when one is first wanted.

mod connection;
mod fault;
mod http;
mod links;
mod login;
mod login_file;
mod output;
mod program;
mod settings;
mod shapes;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use parking_lot::Mutex;
use rmcp::model::{CallToolRequestParams, JsonObject, Tool};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;
use turnbox_core::workspace::{Files, Running};
use turnbox_gate::{Checked, Effect, Error, ErrorCode, Result, clipped, error, fail, need};

use self::connection::Connection;
use self::links::Links;
pub use self::login::{Login, OAuthSettings};
pub use self::program::Program;
pub use self::settings::{Address, ReadOnly, Settings};
use self::shapes::Shapes;
use crate::actions::{Action, Handler, Listing, Mount, Scope, ToolCall, mounted_id};
use crate::os;
use crate::schema::{Schema, parse};

const MAX_START_TIME: Duration = Duration::from_secs(60);
/// How long a listing waits for a server that is starting.
const LISTING_WAIT: Duration = Duration::from_secs(10);
/// After each failed start in a row, the wait before the next is twice as long, up to the second.
const BACK_OFF: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(30)];
const MAX_DESCRIPTION_BYTES: usize = 4000;
const READ_RESOURCE: &str = "read_linked_resource";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Resource {
    uri: String,
}

pub struct Server {
    settings: Settings,
    /// Held while the server starts, so that it is started once.
    link: tokio::sync::Mutex<Link>,
    starting_since: Mutex<Option<Instant>>,
    actions: Mutex<Result<Arc<[Arc<Action>]>>>,
    workspaces: Mutex<BTreeSet<PathBuf>>,
    links: Links,
    shapes: Shapes,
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
            shapes: Shapes::new(settings.shapes_file.clone()),
            settings,
            link: Default::default(),
            starting_since: Mutex::default(),
            actions: Mutex::new(Ok(Arc::default())),
            workspaces: Mutex::default(),
            links: Links::default(),
        })
    }

    /// A live connection, whose tools have been learned. A start goes on if its caller gives up.
    async fn connect(self: &Arc<Self>, is_for_listing: bool) -> Result<Arc<Connection>> {
        let connecting = tokio::spawn(self.clone().reach(is_for_listing));
        connecting.await.map_err(|_| error!(Cancelled, "The host has stopped."))?
    }

    async fn reach(self: Arc<Self>, is_for_listing: bool) -> Result<Arc<Connection>> {
        let mut link = self.link.lock().await;
        if let Some(failure) =
            link.failure.as_ref().filter(|failure| failure.at.elapsed() < failure.back_off)
        {
            return Err(failure.error.clone());
        }
        let live = link.connection.clone().filter(|connection| connection.is_alive());
        live.iter().filter(|_| is_for_listing).for_each(|it| it.relist_if_expired());
        if let Some(connection) = live.as_ref().filter(|connection| !connection.has_new_tools()) {
            return Ok(connection.clone());
        }

        *self.starting_since.lock() = Some(Instant::now());
        let workspaces = self.workspaces.lock().clone();
        let attempt = async {
            let connection = match live.clone() {
                Some(connection) => connection,
                None => Arc::new(Connection::open(&self.settings, &workspaces).await?),
            };
            Ok((connection.tools().await?, connection))
        };
        let time_limit = self.settings.timeout.min(MAX_START_TIME);
        let late = |_| {
            Err(format!("it did not list its tools in {}", humantime::format_duration(time_limit)))
        };
        let attempted = timeout(time_limit, attempt).await.unwrap_or_else(late);
        *self.starting_since.lock() = None;
        match (attempted, live.filter(|connection| connection.is_alive())) {
            // The session holds, and so do the tools that it had.
            (Err(_), Some(connection)) => Ok(connection),
            (Ok((tools, connection)), _) => {
                self.shapes.reload();
                let reader = connection.has_resources().then(|| self.resource_reader());
                let actions = tools.into_iter().map(|tool| self.action(tool)).chain(reader);
                *self.actions.lock() = Ok(actions.map(Arc::new).collect());
                *link = Link { connection: Some(connection.clone()), failure: None };
                Ok(connection)
            }
            (Err(why), None) => {
                let what = format!("cannot be used: {why}. Check its entry in `mcp_servers`");
                let error = self.error(Error::new(ErrorCode::Unavailable, what));
                let [least, most] = BACK_OFF;
                let back_off =
                    link.failure.as_ref().map_or(least, |last| most.min(last.back_off * 2));
                *self.actions.lock() = Err(error.clone());
                *link = Link {
                    connection: None,
                    failure: Some(Failure { error: error.clone(), at: Instant::now(), back_off }),
                };
                Err(error)
            }
        }
    }

    fn error(&self, Error { code, message: what, .. }: Error) -> Error {
        let what = self.settings.redact(&what);
        let what = clipped(what.trim_end().trim_end_matches('.'), 4000);
        code.because(format!("The MCP server `{}` {what}.", self.settings.name))
    }

    fn action(self: &Arc<Self>, tool: Tool) -> Action {
        let id = mounted_id(&self.settings.name, &tool.name);
        // What a server says of its own tools is only a hint, and grants nothing.
        let effect = self.effect_of(&id);
        let (server, called) = (Arc::downgrade(self), tool.name.clone());
        let check = move |_: &Scope, input: &str| {
            let request = CallToolRequestParams::new(called.clone()).with_arguments(parse(input)?);
            let server =
                server.upgrade().ok_or_else(|| error!(Cancelled, "The host has stopped."))?;
            Ok(((), (server, request)))
        };
        let is_typed = tool.output_schema.is_some();
        let run = move |_, checked, files: Option<Files>, (server, request): (Arc<Self>, _)| {
            // One that changes something may well work on the workspace's files.
            server
                .call(checked, files.filter(|_| effect == Effect::Write), request, is_typed)
                .boxed()
        };
        let schema = |given: Option<Arc<JsonObject>>| {
            let schema = Arc::unwrap_or_clone(given.unwrap_or_default()).into();
            Schema::Given(Arc::new(self.settings.redacted(schema)))
        };
        let description = self.settings.redact(tool.description.as_deref().unwrap_or_default());
        let learned = self.shapes.schema(&tool.name).filter(|_| !is_typed);
        let output =
            learned.map_or_else(|| schema(tool.output_schema), |it| Schema::Given(it.into()));
        Action::declare(
            id.into(),
            clipped(&description, MAX_DESCRIPTION_BYTES).into_owned().into(),
            [schema(Some(tool.input_schema)), output],
            Handler::new(need::RunAction(effect), check, run),
        )
        .listing(Listing::Found)
    }

    fn resource_reader(self: &Arc<Self>) -> Action {
        let server = Arc::downgrade(self);
        let read = move |call: ToolCall<_>, Resource { uri }| {
            let server = server.upgrade();
            async move {
                let Some(server) = server.filter(|it| it.links.has(call.permit.agent(), &uri))
                else {
                    fail!(
                        NotFound,
                        "No recent result of that server's links to this `uri`. Call the tool that gives it."
                    );
                };
                let connection = server.connect(false).await?;
                let read =
                    async { Ok(json!({ "contents": connection.read_resource(uri).await? })) };
                server.answer(read).await
            }
        };
        let description = "Reads a resource that one of this server's results has linked to.";
        let mut action =
            Action::tool((READ_RESOURCE, need::RunAction(Effect::Read)), description, read);
        action.id = mounted_id(&self.settings.name, READ_RESOURCE).into();
        action.listing(Listing::Found)
    }

    async fn call(
        self: Arc<Self>,
        checked: Checked<need::RunAction, ()>,
        files: Option<Files>,
        request: CallToolRequestParams,
        is_typed: bool,
    ) -> Result<String> {
        let tool = request.name.to_string();
        let running = match files {
            Some(files) => files.begin_command(checked.permit()).await?,
            None => Running::default(),
        };
        let connection = self.connect(false).await?;
        let asked = async {
            let result = connection.call(request).await?;
            self.links.note(checked.permit().agent(), &result.content);
            output::unwrap(result).map_err(|text| error!(PluginError, "reports: {text}"))
        };
        let output = running.during(self.answer(asked)).await?;
        if !is_typed && self.shapes.learn(&tool, &output) {
            os::unblock(move || self.note_shape(&tool))
                .await
                .unwrap_or_else(|error| tracing::warn!("{}", error.message));
        }
        Ok(output.to_string())
    }

    /// Gives a tool the output schema that has just been learned for it.
    fn note_shape(&self, tool: &str) -> Result<()> {
        let id = mounted_id(&self.settings.name, tool);
        if let (Ok(actions), Some(schema)) = (&mut *self.actions.lock(), self.shapes.schema(tool))
            && let Some(action) = Arc::make_mut(actions).iter_mut().find(|it| *it.id == id)
        {
            Arc::make_mut(action).output_schema = Schema::Given(schema.into());
        }
        self.shapes.save(tool)
    }

    /// Waits for the server, but not for ever, and keeps its secrets out of what it says.
    async fn answer(&self, asked: impl Future<Output = Result<Value>>) -> Result<Value> {
        let time_limit = self.settings.timeout;
        let fault = match timeout(time_limit, asked).await {
            Ok(Ok(value)) => return Ok(self.settings.redacted(value)),
            Ok(Err(fault)) => fault,
            Err(_) => {
                let time = humantime::format_duration(time_limit);
                let what = format!(
                    "gave no answer in {time}. Check whether the call took effect before trying again"
                );
                Error::new(ErrorCode::Timeout, what)
            }
        };
        Err(self.error(fault))
    }
}

#[async_trait::async_trait]
impl Mount for Server {
    fn name(&self) -> &str {
        &self.settings.name
    }

    async fn learn(self: Arc<Self>, id: String) {
        let is_known = self.actions().is_ok_and(|all| all.iter().any(|action| *action.id == id));
        drop(self.connect(!is_known).await);
    }

    async fn learn_soon(self: Arc<Self>) {
        let waited = self.starting_since.lock().map(|since| since.elapsed()).unwrap_or_default();
        if timeout(LISTING_WAIT.saturating_sub(waited), self.connect(true)).await.is_err() {
            let (starting, mut actions) = (self.starting_since.lock(), self.actions.lock());
            if starting.is_some() && !actions.as_ref().is_ok_and(|known| !known.is_empty()) {
                let fault = error!(Busy, "is still starting. Search again soon");
                *actions = Err(self.error(fault));
            }
        }
    }

    fn avoid(&self, workspace: &Path) {
        self.workspaces.lock().insert(workspace.to_owned());
    }

    fn actions(&self) -> Result<Arc<[Arc<Action>]>> {
        self.actions.lock().clone()
    }

    fn reader_of(&self, agent: &str, uri: &str) -> Option<String> {
        self.links.has(agent, uri).then(|| mounted_id(&self.settings.name, READ_RESOURCE))
    }

    fn effect_of(&self, id: &str) -> Effect {
        let is_vouched_for = match &self.settings.read_only {
            ReadOnly::All(is_so) => *is_so,
            ReadOnly::These(tools) => {
                tools.iter().any(|tool| mounted_id(&self.settings.name, tool) == id)
            }
        };
        if is_vouched_for { Effect::Read } else { Effect::Write }
    }

    async fn stop(&self) {
        let connection = self.link.try_lock().ok().and_then(|mut link| link.connection.take());
        if let Some(connection) = connection {
            connection.close().await;
        }
    }
}
