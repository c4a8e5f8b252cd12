//! What the host keeps about one run.

use std::borrow::Cow;
use std::sync::Arc;

use wasmtime::component::ResourceTable;

use super::logs::Logs;
use super::meter::{Clock, Memory};
use crate::actions::{Catalogue, Receipts};
use crate::error::{ErrorCode, Result};
use crate::gate::{Authority, Gate};
use crate::limits::Limits;
use crate::outcome::Call;
use crate::workspace::{Files, Workspace};

/// What a turn lends to each of its runs.
pub(crate) struct Scope {
    pub authority: Arc<Authority>,
    pub workspace: Option<Arc<Workspace>>,
    pub catalogue: Arc<Catalogue>,
    pub receipts: Arc<Receipts>,
    pub limits: Arc<Limits>,
}

pub(super) struct Run {
    pub scope: Arc<Scope>,
    pub gate: Gate,
    pub files: Option<Files>,
    pub clock: Clock,
    pub memory: Memory,
    pub logs: Logs,
    pub calls: Vec<Call>,
    /// The codes that the host has given this run. It may fail with no other of the host's.
    pub issued: Vec<ErrorCode>,
    pub resources: ResourceTable,
}

impl Run {
    /// Notes how a call ended. The outer error ends the run.
    pub fn record<T>(
        &mut self,
        name: impl Into<Cow<'static, str>>,
        result: Result<T>,
    ) -> wasmtime::Result<Result<T>> {
        self.calls.push(Call { name: name.into(), ok: result.is_ok() });
        self.gate.check_patience()?;
        Ok(self.issue(result))
    }

    /// Notes the code of an error that is about to be given to the guest.
    pub fn issue<T>(&mut self, result: Result<T>) -> Result<T> {
        result.inspect_err(|error| {
            if !self.issued.contains(&error.code) {
                self.issued.push(error.code);
            }
        })
    }
}
