//! One client's dealings with one agent: a turn at a time, and the tools it has been shown.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use rmcp::model::Tool;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;
use turnbox_gate::{AnyApprover, Grant, Result, clipped, fail};

use super::call::Parked;
use super::surface::{Shown, Surface, describe};
use super::{Endpoint, own_tools};
use crate::Listing;
use crate::Turn;

const MAX_CALLS: usize = 256;

/// Whom a session acts as.
#[derive(Clone)]
pub struct SessionConfig {
    pub turns: Turns,
    pub surface: Surface,
    /// Whether its workspace must come from the client.
    pub needs_root: bool,
}

#[derive(Clone)]
pub enum Turns {
    /// One after another. The grant is asked for each, since the configuration may have changed.
    Own(Arc<dyn Fn() -> Result<Grant> + Send + Sync>),
    /// Only a runner's one, which does not end with the session.
    Runner(Arc<Turn>),
}

pub(super) struct Session {
    pub endpoint: Arc<Endpoint>,
    pub session_config: SessionConfig,
    /// The folder that the client named, if the session needs one.
    pub root: Mutex<Option<PathBuf>>,
    /// Since they last changed.
    pub has_asked_for_roots: AtomicBool,
    turn: Mutex<Option<Arc<Turn>>>,
    /// Held while a turn is being begun, so that calls which come together share it.
    beginning: tokio::sync::Mutex<()>,
    shown: Mutex<Shown>,
    room: Semaphore,
    pub list_changes: watch::Sender<()>,
    pub parked: Parked,
    pub closed: CancellationToken,
}

impl Session {
    pub fn new(endpoint: Arc<Endpoint>, session_config: SessionConfig) -> Self {
        Self {
            endpoint,
            session_config,
            closed: CancellationToken::new(),
            root: Mutex::default(),
            has_asked_for_roots: AtomicBool::new(false),
            turn: Mutex::default(),
            beginning: Default::default(),
            shown: Mutex::default(),
            room: Semaphore::new(MAX_CALLS),
            list_changes: watch::Sender::default(),
            parked: Parked::default(),
        }
    }

    async fn grant(&self) -> Result<Grant> {
        let current = self.turn.lock().clone();
        match (&self.session_config.turns, &current) {
            (Turns::Runner(turn), _) | (_, Some(turn)) => Ok(turn.grant().into_owned()),
            (Turns::Own(grant), None) => self.endpoint.host.resolve_grant(grant()?).await,
        }
    }

    pub async fn tools(&self) -> Result<Vec<Tool>> {
        let (grant, listing) = (self.grant().await?, self.session_config.surface.listing());
        let found: Vec<_> = self.shown.lock().found.keys().cloned().collect();
        let may_have_plugins = listing == Listing::Found || !found.is_empty();
        self.shown.lock().plugins = may_have_plugins.then(|| self.endpoint.host.plugins_stamp());
        let tools = self.endpoint.host.tools(&grant, listing, &found).await;
        Ok(tools.into_iter().map(describe).chain(own_tools::listed(&grant)).collect())
    }

    /// Reads what a mounted server's result has linked to.
    pub async fn read_resource(&self, uri: &str) -> Result<Value> {
        let Some(tool) = self.endpoint.host.reader_of(&self.grant().await?, uri) else {
            fail!(
                NotFound,
                "No recent result links to {}. Call the tool that gives it.",
                clipped(uri, 200)
            );
        };
        Ok(self.call(None, tool, json!({ "uri": uri }).to_string(), false).await?.1)
    }

    /// Calls a tool in the current turn, or in a new one, and gives its id with its output. From 2026-07-28, no call may change the list.
    pub async fn call(
        &self,
        approver: Option<AnyApprover>,
        tool: String,
        input: String,
        may_list_more: bool,
    ) -> Result<(String, Value)> {
        let Ok(_room) = self.room.try_acquire() else {
            fail!(Busy, "This session has {MAX_CALLS} calls under way. Wait for some to end.");
        };
        let (turn, host) = (self.turn().await?, &self.endpoint.host);
        let result = turn.call_with(&tool, input, approver).await;
        let (id, access) = (host.find_tool(&tool).map_or(tool, |(id, _)| id), turn.grant().level());
        self.show(|shown| {
            (may_list_more
                && shown.note_call(host, self.session_config.surface, &id, result.as_ref().ok()))
                | shown.note_access(access)
                | shown.note_plugins(host)
        });
        if turn.has_ended() {
            self.retire(&turn).await;
        }
        result.map(|output| (id, output))
    }

    async fn turn(&self) -> Result<Arc<Turn>> {
        let _alone = self.beginning.lock().await;
        let current = self.turn.lock().clone();
        match (&self.session_config.turns, &current) {
            (Turns::Runner(turn), _) | (_, Some(turn)) => Ok(turn.clone()),
            (Turns::Own(grant), None) => {
                let mut grant = grant()?;
                if let Some(root) = self.root.lock().clone() {
                    grant = grant.workspace(root);
                } else if self.session_config.needs_root {
                    fail!(BadRequest, "The client has named no root. Call a tool first.");
                }
                let turn = Arc::new(self.endpoint.host.start_turn(grant).await?);
                Ok(self.turn.lock().insert(turn).clone())
            }
        }
    }

    /// Whether it has a turn in which nothing is going on.
    pub fn is_between_calls(&self) -> bool {
        self.turn.lock().is_some() && self.is_idle()
    }

    /// A call that waits for the client to come back with an answer is not going on.
    pub fn is_idle(&self) -> bool {
        self.room.available_permits() + self.parked.count() >= MAX_CALLS
    }

    /// Stops its calls, and ends its turn.
    pub async fn close(&self) {
        self.closed.cancel();
        self.end_turn().await;
    }

    pub async fn end_turn(&self) {
        let current = self.turn.lock().clone();
        if let Some(turn) = current {
            self.retire(&turn).await;
        }
    }

    async fn retire(&self, turn: &Arc<Turn>) {
        if self.turn.lock().take_if(|current| Arc::ptr_eq(current, turn)).is_some() {
            self.show(Shown::note_turn_end);
            self.parked.clear();
        }
        turn.close().await;
    }

    /// `change` gives whether the list is now another.
    fn show(&self, change: impl FnOnce(&mut Shown) -> bool) {
        if change(&mut self.shown.lock()) {
            self.list_changes.send_replace(());
        }
    }
}
