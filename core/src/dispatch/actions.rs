//! What the dispatcher needs of a host that has tools and Actions.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use turnbox_gate::need::RunCode;
use turnbox_gate::{Gate, Permit, Result, Ruling};

use super::{Details, Outcome, Receipts, Script, Summary};
use crate::workspace::Files;

/// Who wants an Action.
#[derive(Clone, Copy)]
pub enum Caller {
    Direct,
    /// A guest, by the named method of `actions`.
    Actions(&'static str),
    /// A guest, by an SDK method that a tool carries out. The name of the Action is the method's.
    Method,
}

/// An Action's work, which gives JSON. Nothing happens until it is polled.
pub type Work = BoxFuture<'static, Result<String>>;

/// Begins it, on the files as its caller sees them.
pub type Start = Box<dyn FnOnce(Option<Files>) -> Work + Send>;

/// A call that has been admitted, with input that has been checked. None of it has run.
pub struct Prepared {
    pub id: Arc<str>,
    /// Whether it works on the workspace, and so must end before the next call begins.
    pub is_in_order: bool,
    /// A guest waits for any person before the work starts, so that a no is a refusal and no receipt.
    pub start: Ruling<Start>,
}

/// One turn's tools and Actions.
#[async_trait::async_trait]
pub trait Actions: Send + Sync {
    /// Asks the server that `id` names for its tools, or with no id every server. None if there is none to ask.
    fn learn<'a>(&'a self, id: Option<&'a str>) -> Option<BoxFuture<'a, ()>>;
    fn search(&self, query: &str) -> Vec<Summary>;
    fn describe(&self, id: &str) -> Result<Details>;
    /// False only for one that is known to change nothing.
    fn may_change(&self, caller: Caller, name: &str) -> bool;
    fn receipts(&self) -> Arc<Receipts>;
    /// Costs a guest one call, whatever comes of it.
    fn prepare(
        self: Arc<Self>,
        gate: &mut Gate,
        caller: Caller,
        name: &str,
        input: &str,
    ) -> Result<Prepared>;
    /// Leaves a warning with `files` for each that their writes have kept from parsing.
    async fn warn_of_syntax(&self, files: &Files);
    async fn run_script(self: Arc<Self>, permit: Permit<RunCode>, script: Script) -> Outcome;
}
