//! One client's dealings with one agent: a turn at a time, and the tools it has been shown.

use std::sync::{Arc, Mutex};

use rmcp::model::Tool;
use serde_json::Value;
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;

use super::Endpoint;
use super::call::Parked;
use super::surface::{Shown, Surface, describe};
use crate::error::{Result, fail};
use crate::gate::{AnyApprover, Grant};
use crate::sync::lock;
use crate::turn::Turn;

const MAX_CALLS: usize = 256;

/// Whom a session acts as.
#[derive(Clone)]
pub struct Seat {
    pub turns: Turns,
    pub surface: Surface,
}

#[derive(Clone)]
pub enum Turns {
    /// One after another. The grant is asked for each, since the configuration may have changed.
    Own(Arc<dyn Fn() -> Result<Grant> + Send + Sync>),
    /// Only a runner's one, which does not end with the session.
    Lent(Arc<Turn>),
}

pub(super) struct Session {
    pub endpoint: Arc<Endpoint>,
    seat: Seat,
    turn: Mutex<Option<Arc<Turn>>>,
    shown: Mutex<Shown>,
    room: Semaphore,
    pub list_changes: watch::Sender<()>,
    pub parked: Parked,
    pub closed: CancellationToken,
}

impl Session {
    pub fn new(endpoint: Arc<Endpoint>, seat: Seat) -> Self {
        let surface = seat.surface;
        Self {
            endpoint,
            seat,
            closed: CancellationToken::new(),
            turn: Mutex::default(),
            shown: Mutex::new(Shown::new(surface)),
            room: Semaphore::new(MAX_CALLS),
            list_changes: watch::Sender::default(),
            parked: Parked::default(),
        }
    }

    fn grant(&self) -> Result<Grant> {
        let current = lock(&self.turn).clone();
        match (&self.seat.turns, &current) {
            (Turns::Lent(turn), _) | (_, Some(turn)) => Ok(turn.scope.authority.now().into_owned()),
            (Turns::Own(grant), None) => self.endpoint.host.settle(grant()?),
        }
    }

    pub async fn tools(&self) -> Result<Vec<Tool>> {
        let (host, surface) = (&self.endpoint.host, lock(&self.shown).surface);
        let (catalogue, grant) = (&host.0.catalogue, self.grant()?);
        // A restricted turn cannot search, so it is shown all that it has.
        let named = grant.tools.as_deref();
        match named {
            Some(names) => {
                for name in names {
                    catalogue.learn(name).await;
                }
            }
            None if surface == Surface::All => catalogue.learn_all().await,
            None => {}
        }
        let tools = match named {
            Some(names) => names.iter().filter_map(|name| catalogue.get(name).ok()).collect(),
            None => catalogue.listed(),
        };
        let shown = lock(&self.shown);
        let tools = tools.iter().filter(|tool| named.is_some() || shown.has(tool));
        Ok(tools
            .filter(|tool| tool.could_be_allowed(&grant))
            .map(|tool| describe(tool, &grant))
            .collect())
    }

    /// Calls a tool in the current turn, or in a new one.
    pub async fn call(
        &self,
        present: Option<AnyApprover>,
        tool: &str,
        input: Value,
    ) -> Result<Value> {
        let Ok(_room) = self.room.try_acquire() else {
            fail!(Busy, "This session has {MAX_CALLS} calls under way. Wait for some to end.");
        };
        let turn = self.turn()?;
        let result = turn.call_before(present, tool, input).await;
        let catalogue = &self.endpoint.host.0.catalogue;
        let access = turn.scope.authority.now().level();
        self.show(|shown| {
            shown.note_call(catalogue, tool, result.as_ref().ok()) | shown.note_access(access)
        });
        if turn.has_ended() {
            self.retire(&turn).await;
        }
        result
    }

    fn turn(&self) -> Result<Arc<Turn>> {
        let mut current = lock(&self.turn);
        match (&self.seat.turns, &*current) {
            (Turns::Lent(turn), _) | (_, Some(turn)) => Ok(turn.clone()),
            (Turns::Own(grant), None) => {
                Ok(current.insert(Arc::new(self.endpoint.host.begin_turn(grant()?)?)).clone())
            }
        }
    }

    /// Whether it has a turn in which nothing is going on.
    pub fn is_between_calls(&self) -> bool {
        lock(&self.turn).is_some() && self.is_idle()
    }

    pub fn is_idle(&self) -> bool {
        self.room.available_permits() == MAX_CALLS
    }

    /// Stops its calls, and ends its turn.
    pub async fn close(&self) {
        self.closed.cancel();
        self.end_turn().await;
    }

    pub async fn end_turn(&self) {
        let current = lock(&self.turn).clone();
        if let Some(turn) = current {
            self.retire(&turn).await;
        }
    }

    async fn retire(&self, turn: &Arc<Turn>) {
        if lock(&self.turn).take_if(|current| Arc::ptr_eq(current, turn)).is_some() {
            self.show(Shown::note_turn_end);
            self.parked.clear();
        }
        turn.close().await;
    }

    /// `change` gives whether the list is now another.
    fn show(&self, change: impl FnOnce(&mut Shown) -> bool) {
        if change(&mut lock(&self.shown)) {
            self.list_changes.send_replace(());
        }
    }
}
