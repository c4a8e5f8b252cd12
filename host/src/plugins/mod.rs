//! Plugins: components that the operator has installed, whose tools are Actions.

mod install;
mod manifest;
mod requests;

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use turnbox_core::run::{Guest, Runtime};
use turnbox_gate::{Capability, Checked, Permit, Result, need};

pub(crate) use self::install::{Adoption, Candidate};
use crate::actions::{Action, Handler, Installations, Scope};
use crate::os;
use crate::run::{Config, Invocation, Linked, PluginRunner};
use crate::schema::{CheckedSchema, Schema};
use crate::store::{Installed, PluginFolder};

/// The operator's settings, by plugin.
pub(crate) type Configs = BTreeMap<String, Arc<BTreeMap<String, String>>>;

pub(crate) struct Plugins {
    pub folder: PluginFolder,
    runner: PluginRunner,
    configs: Configs,
    /// Those that were installed when the folder was last read. One that has not changed is not loaded again.
    known: Mutex<Vec<Arc<Plugin>>>,
    /// One that is being tried, which hides those that are installed.
    on_trial: Mutex<Option<Arc<Plugin>>>,
}

/// An installed plugin, which its first call loads.
struct Plugin {
    installed: Installed,
    config: Config,
    /// So that a call which has been admitted can finish, whatever is added or removed meanwhile.
    file: Option<Mutex<File>>,
    linked: OnceCell<Linked>,
}

impl Plugins {
    pub fn new(folder: PathBuf, runtime: Arc<Runtime>, configs: Configs) -> Self {
        let (known, on_trial) = Default::default();
        Self {
            folder: PluginFolder(folder),
            runner: PluginRunner::new(runtime),
            configs,
            known,
            on_trial,
        }
    }

    /// The one that is installed under `name` now.
    fn find(&self, name: &str, known: &[Arc<Plugin>]) -> Result<Arc<Plugin>> {
        let mut installed = self.folder.get(name)?;
        let is_same = |it: &&Arc<Plugin>| it.linked.initialized() && it.installed == installed;
        if let Some(same) = known.iter().find(is_same) {
            return Ok(same.clone());
        }
        let mut file = self.folder.open(&installed);
        if file.is_none() {
            // It may have been replaced just now.
            installed = self.folder.get(name)?;
            file = self.folder.open(&installed);
        }
        let config = self.configs.get(name).cloned();
        Ok(Arc::new(Plugin {
            installed,
            config,
            file: file.map(Mutex::new),
            linked: OnceCell::new(),
        }))
    }

    fn action(self: &Arc<Self>, plugin: &Arc<Plugin>, index: usize) -> Action {
        let (manifest, config) = (&plugin.installed.manifest, plugin.config.as_deref());
        let tool = &manifest.tools[index];
        let schemas = [&tool.input_schema, &tool.output_schema].map(|it| Arc::new(it.clone()));
        let (name, schema, compiled) = (tool.name.clone(), schemas[0].clone(), OnceLock::new());
        let check = move |_: &Scope, input: &str| {
            let compiled = compiled.get_or_init(|| CheckedSchema::new(schema.clone()));
            let unusable = |problem: &String| manifest::unusable("input", &name, problem);
            Ok(((), compiled.as_ref().map_err(unusable)?.check(input)?.to_string()))
        };
        let requested = manifest.requested(tool, config);
        let has_files = requested.has(Capability::Read);
        let both = (self.clone(), plugin.clone());
        let run = move |scope: Arc<Scope>, checked: Checked<need::RunPlugin, ()>, files, input| {
            let (plugins, plugin) = both.clone();
            async move {
                let linked = plugins.load(&plugin, &scope, checked.permit()).await?;
                let dispatch =
                    scope.dispatcher(checked.permit().plugin_gate(scope.limits.max_calls), files);
                let call = Invocation {
                    turn: &scope.authority,
                    dispatch,
                    config: plugin.config.clone(),
                    has_files,
                };
                plugins
                    .runner
                    .run(linked, call, &plugin.installed.manifest.tools[index], &input)
                    .await
            }
            .boxed()
        };
        let handler = Handler::new(need::RunPlugin(requested.into()), check, run);
        Action::declare(
            (&*tool.name).into(),
            tool.description.clone().into(),
            schemas.map(Schema::Given),
            handler,
        )
    }

    async fn load<'a>(
        self: &Arc<Self>,
        plugin: &'a Arc<Plugin>,
        scope: &Arc<Scope>,
        permit: &Permit<need::RunPlugin>,
    ) -> Result<&'a Linked> {
        let load = async || {
            let (plugins, plugin) = (self.clone(), plugin.clone());
            let linked = os::unblock(move || {
                let Plugin { installed, file, .. } = &*plugin;
                let name = &format!("plugin `{}`", installed.manifest.name);
                let wasm =
                    &plugins.folder.read(installed, file.as_ref().map(Mutex::lock).as_deref())?;
                plugins.runner.link(&Guest { name, wasm, sha256: &installed.sha256 })
            });
            let closed = || Invocation {
                turn: &scope.authority,
                dispatch: scope.dispatcher(permit.closed_gate(), None),
                config: None,
                has_files: false,
            };
            let linked = linked.await?;
            self.runner.prepare(&linked, closed).await.map(|()| linked)
        };
        match plugin.linked.get() {
            Some(linked) => Ok(linked),
            None => Box::pin(plugin.linked.get_or_try_init(load)).await,
        }
    }
}

impl Installations for Plugins {
    fn stamp(&self) -> String {
        self.on_trial
            .lock()
            .as_ref()
            .map_or_else(|| self.folder.stamp(), |it| it.installed.sha256.clone())
    }

    fn actions(self: Arc<Self>) -> Vec<Result<Action>> {
        let mut known = self.known.lock();
        let found = match (self.on_trial.lock().clone(), self.folder.names()) {
            (Some(plugin), _) => vec![Ok(plugin)],
            (None, Ok(names)) => names.iter().map(|name| self.find(name, &known)).collect(),
            (None, Err(problem)) => vec![Err(problem)],
        };
        *known = found.iter().flatten().cloned().collect();
        let tools = |found: Result<Arc<Plugin>>| match found {
            Ok(it) => (0..it.installed.manifest.tools.len())
                .map(|index| Ok(self.action(&it, index)))
                .collect(),
            Err(problem) => vec![Err(problem)],
        };
        found.into_iter().flat_map(tools).collect()
    }
}
