//! Adding and removing plugins while a host runs.

use turnbox_gate::{Grant, Result, fail};

use super::Host;
use crate::os;
use crate::plugins::{Adoption, Candidate};

/// Plugins are kept in the state folder, for every host on it and every tenant. So a tenant's host refuses these.
impl Host {
    /// Installs a [component](https://component-model.bytecodealliance.org) as a plugin, in place of any
    /// with its name, and gives that name. It has the capabilities that it requests, within each turn's grant.
    /// Open turns find its tools too.
    ///
    /// # Errors
    ///
    /// If it is no plugin, or one of its tools has the id of another Action.
    pub async fn add_plugin(&self, wasm: impl Into<Vec<u8>>) -> Result<String> {
        let (candidate, host) =
            (self.examine_plugin("given", wasm.into(), None).await?, self.clone());
        let add = move || host.0.plugins.add(&candidate, &host.0.catalogue).map(|()| candidate);
        Ok(os::unblock(add).await?.plugin.manifest.name)
    }

    /// Removes one by its name.
    ///
    /// # Errors
    ///
    /// If none has that name.
    pub async fn remove_plugin(&self, name: &str) -> Result<()> {
        self.check_is_operators()?;
        let (plugins, name) = (self.0.plugins.clone(), name.to_owned());
        os::unblock(move || plugins.remove(&name)).await
    }

    /// Compiles it, and has it describe itself with no authority at all.
    pub(crate) async fn examine_plugin(
        &self,
        file: &str,
        wasm: Vec<u8>,
        adoption: Option<Adoption>,
    ) -> Result<Candidate> {
        self.check_is_operators()?;
        let turn = self.start_turn(Grant::nothing()).await?;
        self.0.plugins.examine(file, wasm, adoption, &turn.scope, turn.gate.closed()).await
    }

    fn check_is_operators(&self) -> Result<()> {
        if self.0.agents.tenant().name().is_some() {
            fail!(
                BadRequest,
                "A plugin is for all tenants. Add or remove it on the host that was built."
            );
        }
        Ok(())
    }
}
