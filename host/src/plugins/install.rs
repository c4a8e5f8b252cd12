//! Adding and removing plugins, which only the operator can do.

use std::sync::Arc;

use turnbox_core::run::Guest;
use turnbox_core::store::hash;
use turnbox_core::text::did_you_mean;
use turnbox_gate::{Gate, Result, clipped, fail, hint};

use super::Plugins;
use super::manifest::{self, MAX_TOOLS};
use crate::actions::{Catalogue, Scope};
use crate::os;
use crate::run::{Invocation, Linked, Outline, foreign};
use crate::store::{Installed, Manifest, Requests, Tool};

/// A component that has been compiled and has described itself, and is not yet installed.
pub(crate) struct Candidate {
    pub plugin: Installed,
    /// Its exports that cannot be tools, each with why.
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub left_out: Vec<String>,
    pub wasm: Arc<[u8]>,
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    linked: Linked,
}

/// What the operator says of a component that was not written for turnbox, and so says nothing of itself.
#[derive(Clone, Default)]
pub(crate) struct Adoption {
    pub name: String,
    pub version: String,
    pub requests: Requests,
}

impl Plugins {
    /// `gate` allows nothing, and is what the plugin meets while it describes itself.
    pub async fn examine(
        self: &Arc<Self>,
        file: &str,
        wasm: Vec<u8>,
        adoption: Option<Adoption>,
        scope: &Arc<Scope>,
        gate: Gate,
    ) -> Result<Candidate> {
        let (sha256, wasm, name) = (hash(&wasm), Arc::<[u8]>::from(wasm), format!("file {file}"));
        let outline = Outline::of(&name, &wasm)?;
        if outline.is_foreign() {
            foreign::check_exports(&name, &outline)?;
            let Some(Adoption { name, .. }) = &adoption else {
                fail!(
                    PluginError,
                    "The {name} does not export turnbox:host/tools. Add it with `turnbox plugin add`, which can name it."
                );
            };
            manifest::check_name("a plugin's", name)?;
        }
        let link = {
            let (plugins, name, wasm, sha256) =
                (self.clone(), name.clone(), wasm.clone(), sha256.clone());
            move || {
                plugins.runner.check_imports(&name, &Outline::of(&name, &wasm)?)?;
                plugins.runner.link(&Guest { name: &name, wasm: &wasm, sha256: &sha256 })
            }
        };
        let linked = os::unblock(link).await?;
        let (manifest, left_out) = match linked.foreign().zip(adoption) {
            Some((component, adoption)) => {
                adopt(foreign::map(&adoption.name, component, &outline), adoption)?
            }
            None => {
                let call = Invocation {
                    turn: &scope.authority,
                    dispatch: scope.dispatcher(gate, None),
                    config: None,
                    has_files: false,
                };
                let (description, requests) = self.runner.describe(&linked, call).await?;
                (manifest::check(description, requests)?, Vec::new())
            }
        };
        let plugin = Installed { manifest, sha256, source: None };
        Ok(Candidate { plugin, left_out, wasm, linked })
    }

    /// Has this host offer it in place of the installed plugins. Its store is apart from its namesake's.
    #[cfg(feature = "cli")]
    pub fn put_on_trial(
        self: &Arc<Self>,
        candidate: Candidate,
        catalogue: &Catalogue,
    ) -> Result<()> {
        let Candidate { plugin: mut installed, linked, .. } = candidate;
        refuse_built_in_ids(&installed, catalogue)?;
        let config = self.configs.get(&installed.manifest.name).cloned();
        installed.manifest.name += " (on trial)";
        let plugin = super::Plugin { installed, config, file: None, linked: linked.into() };
        *self.on_trial.lock() = Some(Arc::new(plugin));
        Ok(())
    }

    pub fn refuse_collisions(&self, plugin: &Installed, catalogue: &Catalogue) -> Result<()> {
        refuse_built_in_ids(plugin, catalogue)?;
        let names = self.folder.names()?;
        let others = names.iter().filter(|name| **name != plugin.manifest.name);
        let others: Vec<_> = others.filter_map(|name| self.folder.get(name).ok()).collect();
        for id in plugin.manifest.tools.iter().map(|tool| &tool.name) {
            let has_it =
                |other: &&Installed| other.manifest.tools.iter().any(|tool| tool.name == *id);
            if let Some(other) = others.iter().find(has_it).map(|other| &other.manifest.name) {
                fail!(
                    AlreadyExists,
                    "The plugin `{other}` already has a tool `{id}`. Rename this one, or {}.",
                    hint!("run `turnbox plugin remove {other}`", "remove that plugin")
                );
            }
        }
        Ok(())
    }

    /// Installs a plugin, in place of any with its name.
    pub fn add(
        &self,
        Candidate { plugin, wasm, .. }: &Candidate,
        catalogue: &Catalogue,
    ) -> Result<()> {
        let locked = self.folder.lock()?;
        // Another may have been added while the operator was deciding.
        self.refuse_collisions(plugin, catalogue)?;
        let replaced = self.folder.get(&plugin.manifest.name);
        locked.add(plugin, wasm)?;
        if let Some(old) = replaced.ok().filter(|old| old.sha256 != plugin.sha256) {
            self.runner.forget(&old.sha256);
        }
        Ok(())
    }

    pub fn check_installed(&self, name: &str) -> Result<()> {
        let names = self.folder.names()?;
        if !names.iter().any(|installed| installed == name) {
            fail!(
                NotFound,
                "No plugin `{}` is installed.{}{}",
                clipped(name, 80),
                did_you_mean(name, names.iter().map(String::as_str)),
                hint!(" `turnbox plugin list` shows those that are.")
            );
        }
        Ok(())
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let locked = self.folder.lock()?;
        self.check_installed(name)?;
        let removed = self.folder.get(name);
        locked.remove(name)?;
        if let Ok(removed) = removed {
            self.runner.forget(&removed.sha256);
        }
        Ok(())
    }
}

fn refuse_built_in_ids(plugin: &Installed, catalogue: &Catalogue) -> Result<()> {
    match plugin.manifest.tools.iter().map(|tool| &tool.name).find(|id| catalogue.is_own(id)) {
        Some(id) => {
            fail!(AlreadyExists, "`{id}` is the id of a built-in tool. Rename the plugin's tool.")
        }
        None => Ok(()),
    }
}

fn adopt(
    foreign::Mapped { tools: mapped, mut left_out }: foreign::Mapped,
    Adoption { name, version, requests }: Adoption,
) -> Result<(Manifest, Vec<String>)> {
    let mut tools = Vec::new();
    for (described, export) in mapped {
        let function = &export.function;
        match manifest::tool(described) {
            Ok(_) if tools.len() == MAX_TOOLS => left_out.push(format!(
                "`{function}` comes after the {MAX_TOOLS} tools that a plugin can have"
            )),
            Ok(tool) => tools.push(Tool { export: Some(export), ..tool }),
            Err(_) => {
                left_out.push(format!("`{function}` has types that are too large to write out"))
            }
        }
    }
    if tools.is_empty() {
        let why = if left_out.is_empty() {
            "it exports only types".to_owned()
        } else {
            left_out.join("; ")
        };
        fail!(PluginError, "No export of `{name}` can be a tool: {}.", clipped(&why, 2000));
    }
    Ok((Manifest { name, version, requests, tools }, left_out))
}
