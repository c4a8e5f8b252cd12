//! What the ledger and the runs need of the place that hosts share: the state folder, or PostgreSQL.

use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use turnbox_core::store::parse_versioned;
use turnbox_gate::{Result, Tenant};

use super::Lease;
use super::sql::Connection;

/// What a transaction is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    ReadLedger,
    /// No other transaction writes the tenant's ledger meanwhile.
    WriteLedger,
    ReadRuns,
    /// No other writes any run meanwhile. With `is_synced` it outlasts a power cut, and so does all before it.
    WriteRuns {
        is_synced: bool,
    },
}

/// A name that is held until this is dropped, or its host has gone.
pub(crate) type Held = Box<dyn Send + Sync>;

/// How many rows each table was given.
#[cfg(feature = "cli")]
pub(crate) type Copied = std::collections::BTreeMap<&'static str, usize>;

/// Its methods block.
pub(super) trait Backend: Send + Sync {
    /// Makes all of `body`'s changes, or if it fails none.
    fn transaction(
        &self,
        purpose: Purpose,
        tenant: &Tenant,
        body: &mut dyn FnMut(&dyn Connection) -> Result<()>,
    ) -> Result<()>;

    /// To change any, name a `lock`, which nobody else has meanwhile.
    fn documents(
        &self,
        lock: Option<&str>,
        body: &mut dyn FnMut(&dyn Documents) -> Result<()>,
    ) -> Result<()>;

    fn lease(&self) -> Result<Lease>;

    /// Whether that is what this host is called now.
    fn is_own(&self, host: &str) -> bool;

    /// Ends the leases that have run out. Gives when to do so again, which is never if no host has one.
    fn expire_leases(&self) -> Result<Option<Duration>>;

    /// Holds a name together with whoever else does.
    fn hold(&self, name: &str) -> Option<Held>;

    /// Holds a name that nobody else does.
    fn hold_alone(&self, name: &str) -> Option<Held>;

    /// Begins to pass on the changes that other hosts make. It does not block.
    fn listen(&self);

    /// Fails if they cannot be heard of now.
    fn check_listening(&self) -> Result<()> {
        Ok(())
    }

    /// Whether such a transaction of the ledger's would wait for nothing.
    fn is_free(&self, _: Purpose) -> bool {
        false
    }

    /// Does what would otherwise slow some later write.
    fn tidy(&self) {}

    /// Takes in all that a state folder has of the store, or nothing.
    #[cfg(feature = "cli")]
    fn copy_in(&self, _: &super::Ledger, _: &turnbox_core::store::Folders) -> Result<Copied> {
        turnbox_gate::fail!(
            BadRequest,
            "There is no database to copy to. Name one as `store.postgres` in the configuration."
        )
    }

    /// For a host that is about to stop.
    fn leave(&self) {}
}

/// Small JSON files, each by its folder in the state folder, and its name without the ending.
pub(crate) trait Documents {
    fn read(&self, folder: &str, name: &str) -> Result<Option<Vec<u8>>>;
    /// By name.
    fn list(&self, folder: &str) -> Result<Vec<(String, Vec<u8>)>>;
    fn write(&self, folder: &str, name: &str, json: &str) -> Result<()>;
    fn remove(&self, folder: &str, name: &str) -> Result<()>;
    /// What a message calls it.
    fn place(&self, folder: &str, name: &str) -> PathBuf;
}

impl dyn Documents + '_ {
    /// One whose `format` is at most `known`. The inner error says that it is damaged.
    pub(super) fn get<T: DeserializeOwned>(
        &self,
        folder: &str,
        name: &str,
        known: u32,
    ) -> Result<Option<serde_json::Result<T>>> {
        let parse = |json: Vec<u8>| parse_versioned(&self.place(folder, name), &json, known);
        self.read(folder, name)?.map(parse).transpose()
    }

    /// Those that are damaged are passed over.
    pub(super) fn all<T: DeserializeOwned>(
        &self,
        folder: &str,
        known: u32,
    ) -> Result<Vec<(String, T)>> {
        let mut all = Vec::new();
        for (name, json) in self.list(folder)? {
            let parsed = parse_versioned(&self.place(folder, &name), &json, known)?;
            all.extend(parsed.ok().map(|it| (name, it)));
        }
        Ok(all)
    }
}

impl dyn Backend {
    /// As [`Backend::transaction`], with a result.
    pub(super) fn with<T>(
        &self,
        purpose: Purpose,
        tenant: &Tenant,
        body: impl FnOnce(&dyn Connection) -> Result<T>,
    ) -> Result<T> {
        let (mut body, mut value) = (Some(body), None);
        self.transaction(purpose, tenant, &mut |it| {
            body.take().map(|body| body(it)).transpose().map(|it| value = it)
        })?;
        Ok(value.expect("a transaction that is committed has had its body"))
    }

    /// As [`Backend::documents`], with a result.
    pub(super) fn with_documents<T>(
        &self,
        lock: Option<&str>,
        body: impl FnOnce(&dyn Documents) -> Result<T>,
    ) -> Result<T> {
        let (mut body, mut value) = (Some(body), None);
        self.documents(lock, &mut |it| {
            body.take().map(|body| body(it)).transpose().map(|it| value = it)
        })?;
        Ok(value.expect("a transaction that is committed has had its body"))
    }
}
