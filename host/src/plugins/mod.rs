//! Plugins: components that the operator has installed, whose tools are Actions.

mod install;
mod manifest;
mod schema;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use tokio::sync::OnceCell;

use self::schema::CheckedSchema;
use crate::actions::{Action, Handler, Installations, Later, Schema};
use crate::error::{ErrorCode, Result};
use crate::gate::Requested;
use crate::run::{Guest, Linked, PluginRunner, Runtime};
use crate::store::{Installed, PluginFolder, Tool};

pub(crate) struct Plugins {
    pub folder: PluginFolder,
    runner: PluginRunner,
}

/// An installed plugin, which its first call loads.
struct Plugin {
    plugins: Arc<Plugins>,
    installed: Installed,
    linked: OnceCell<Linked>,
}

impl Plugins {
    pub fn new(folder: PathBuf, runtime: Arc<Runtime>) -> Self {
        Self { folder: PluginFolder::new(folder), runner: PluginRunner::new(runtime) }
    }
}

impl Installations for Plugins {
    fn stamp(&self) -> String {
        self.folder.stamp()
    }

    fn actions(self: Arc<Self>) -> Vec<Result<Action>> {
        let names = match self.folder.names() {
            Ok(names) => names,
            Err(problem) => return vec![Err(problem)],
        };
        let tools = |name: &String| match self.folder.get(name) {
            Ok(installed) => {
                let plugin = Plugin { plugins: self.clone(), installed, linked: OnceCell::new() };
                Arc::new(plugin).actions().map(Ok).collect()
            }
            Err(problem) => vec![Err(problem)],
        };
        names.iter().flat_map(tools).collect()
    }
}

impl Plugin {
    fn actions(self: &Arc<Self>) -> impl Iterator<Item = Action> {
        let manifest = &self.installed.manifest;
        let requested = Arc::new(Requested {
            plugin: manifest.name.clone(),
            capabilities: manifest.capabilities.clone(),
        });
        manifest.tools.iter().map(move |tool| self.action(tool.clone(), requested.clone()))
    }

    fn action(self: &Arc<Self>, tool: Tool, requested: Arc<Requested>) -> Action {
        let schemas = [tool.input_schema, tool.output_schema].map(Arc::new);
        let (plugin, name) = (self.clone(), Arc::<str>::from(&*tool.name));
        let (schema, compiled) = (schemas[0].clone(), OnceLock::new());
        let plan = move |input: &str| {
            let compiled = compiled.get_or_init(|| CheckedSchema::new(schema.clone()));
            let input = compiled
                .as_ref()
                .map_err(|problem| schema::unusable("input", &name, problem))?
                .check(input)?;
            let (plugin, name) = (plugin.clone(), name.clone());
            let work = async move |call| {
                plugin.plugins.runner.run(plugin.linked().await?, call, &name, &input).await
            };
            Ok(Box::new(move |call| async move { work(call).await }.boxed()) as Later<_>)
        };
        let handler = Handler::Plugin(requested, Arc::new(plan));
        let schemas = schemas.map(Schema::Given);
        Action::with_schemas(tool.name.into(), tool.description.into(), schemas, handler)
    }

    async fn linked(self: &Arc<Self>) -> Result<&Linked> {
        let load = || {
            let plugin = self.clone();
            off_thread(move || {
                let Self { plugins, installed, .. } = &*plugin;
                let name = &format!("plugin `{}`", installed.manifest.name);
                let wasm = &plugins.folder.read(installed)?;
                plugins.runner.link(&Guest { name, wasm, sha256: &installed.sha256 })
            })
        };
        self.linked.get_or_try_init(load).await
    }
}

async fn off_thread(link: impl FnOnce() -> Result<Linked> + Send + 'static) -> Result<Linked> {
    tokio::task::spawn_blocking(link).await.map_err(|cause| {
        ErrorCode::Internal.because(format!("Loading the plugin failed: {cause}."))
    })?
}
