//! Adding and removing plugins, which only the operator can do.

use std::sync::Arc;

use turnbox_core::run::Guest;
use turnbox_core::store::hash;
use turnbox_core::text::did_you_mean;
use turnbox_gate::{Gate, Result, clipped, fail, hint};

use super::{Plugins, manifest};
use crate::actions::{Catalogue, Scope};
use crate::os;
use crate::store::Installed;

/// A component that has been compiled and has described itself, and is not yet installed.
pub(crate) struct Candidate {
    pub plugin: Installed,
    wasm: Arc<[u8]>,
}

impl Plugins {
    /// `gate` allows nothing, and is what the plugin meets while it describes itself.
    pub async fn examine(
        self: &Arc<Self>,
        file: &str,
        wasm: Vec<u8>,
        scope: &Arc<Scope>,
        gate: Gate,
    ) -> Result<Candidate> {
        let (sha256, wasm) = (hash(&wasm), Arc::<[u8]>::from(wasm));
        let (plugins, name) = (self.clone(), format!("file {file}"));
        let link = {
            let (wasm, sha256) = (wasm.clone(), sha256.clone());
            move || plugins.runner.link(&Guest { name: &name, wasm: &wasm, sha256: &sha256 })
        };
        let linked = os::unblock(link).await?;
        let call = scope.dispatcher(gate, None);
        let manifest =
            manifest::check(self.runner.describe(&linked, &scope.authority, call).await?)?;
        let plugin = Installed { manifest, sha256 };
        self.refuse_collisions(&plugin, &scope.catalogue)?;
        Ok(Candidate { plugin, wasm })
    }

    fn refuse_collisions(&self, plugin: &Installed, catalogue: &Catalogue) -> Result<()> {
        let names = self.folder.names()?;
        let others = names.iter().filter(|name| **name != plugin.manifest.name);
        let others: Vec<_> = others.filter_map(|name| self.folder.get(name).ok()).collect();
        for id in plugin.manifest.tools.iter().map(|tool| &tool.name) {
            if catalogue.is_own(id) {
                fail!(
                    AlreadyExists,
                    "`{id}` is the id of a built-in tool. Rename the plugin's tool."
                );
            }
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
    pub fn add(&self, Candidate { plugin, wasm }: &Candidate, catalogue: &Catalogue) -> Result<()> {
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

    pub fn remove(&self, name: &str) -> Result<()> {
        let (locked, names) = (self.folder.lock()?, self.folder.names()?);
        if !names.iter().any(|installed| installed == name) {
            fail!(
                NotFound,
                "No plugin `{}` is installed.{}{}",
                clipped(name, 80),
                did_you_mean(name, names.iter().map(String::as_str)),
                hint!(" `turnbox plugin list` shows those that are.")
            );
        }
        let removed = self.folder.get(name);
        locked.remove(name)?;
        if let Ok(removed) = removed {
            self.runner.forget(&removed.sha256);
        }
        Ok(())
    }
}
