//! Plugins: components that the operator has installed, whose tools are Actions.

mod install;
mod manifest;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use tokio::sync::OnceCell;
use turnbox_core::run::{Guest, Runtime};
use turnbox_gate::{Checked, Requested, Result, need};

pub(crate) use self::install::Candidate;
use crate::actions::{Action, Handler, Installations, Scope};
use crate::os;
use crate::run::{Linked, PluginRunner};
use crate::schema::{CheckedSchema, Schema};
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
        Self { folder: PluginFolder(folder), runner: PluginRunner::new(runtime) }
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
        let check = move |_: &Scope, input: &str| {
            let compiled = compiled.get_or_init(|| CheckedSchema::new(schema.clone()));
            let unusable = |problem: &String| manifest::unusable("input", &name, problem);
            let input = compiled.as_ref().map_err(unusable)?.check(input)?.to_string();
            Ok(((), (name.clone(), input)))
        };
        let run = move |scope: Arc<Scope>, checked: Checked<need::RunPlugin, ()>, files, call| {
            let (plugin, (tool, input)): (_, (Arc<str>, _)) = (plugin.clone(), call);
            let gate = checked.permit().plugin_gate(scope.limits.max_calls);
            async move {
                let (linked, dispatcher) = (plugin.linked().await?, scope.dispatcher(gate, files));
                plugin.plugins.runner.run(linked, &scope.authority, dispatcher, &tool, &input).await
            }
            .boxed()
        };
        let handler = Handler::new(need::RunPlugin(requested), check, run);
        let schemas = schemas.map(Schema::Given);
        Action::declare(tool.name.into(), tool.description.into(), schemas, handler)
    }

    async fn linked(self: &Arc<Self>) -> Result<&Linked> {
        let load = || {
            let plugin = self.clone();
            os::unblock(move || {
                let Self { plugins, installed, .. } = &*plugin;
                let name = &format!("plugin `{}`", installed.manifest.name);
                let wasm = &plugins.folder.read(installed)?;
                plugins.runner.link(&Guest { name, wasm, sha256: &installed.sha256 })
            })
        };
        self.linked.get_or_try_init(load).await
    }
}
