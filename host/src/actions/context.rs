//! What one of the embedder's Actions is told of its call.

use std::any::Any;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use turnbox_gate::Authority;

/// What the embedder has put on a turn.
pub(crate) type Values = Vec<Arc<dyn Any + Send + Sync>>;

/// Whose call an Action is running. The host fills it in, so no script can forge any of it.
#[derive(Clone, derive_more::Debug)]
#[debug("Context of {call_id}")]
pub struct Context {
    pub(super) authority: Arc<Authority>,
    pub(super) call_id: String,
    pub(super) values: Values,
    pub(super) cancellation: CancellationToken,
}

impl Context {
    /// The [tenant](crate::Host::tenant) that the turn belongs to, if any.
    pub fn tenant(&self) -> Option<&str> {
        self.authority.grant.tenant.name()
    }

    /// Whose turn it is: `default`, unless its grant names an agent.
    pub fn agent(&self) -> &str {
        self.authority.grant.agent_name()
    }

    /// [The turn's id](crate::Turn::id).
    pub fn turn_id(&self) -> &str {
        &self.authority.turn_id
    }

    /// This call's id, which no other call has. An [`ApprovalRequest`](crate::ApprovalRequest) for it had the same.
    pub fn call_id(&self) -> &str {
        &self.call_id
    }

    /// The value of this type that [was put on the turn](crate::TurnBuilder::value).
    pub fn value<T: Any>(&self) -> Option<&T> {
        self.values.iter().rev().find_map(|value| value.downcast_ref())
    }

    /// Whether nobody waits for the call any more: its time is up, its run has ended or been dropped,
    /// or its turn has been closed. The Action's own future is then dropped, so this is for work
    /// that it has handed to a thread or a task.
    pub fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }

    /// Resolves once [`Self::is_cancelled`].
    pub async fn cancelled(&self) {
        self.cancellation.cancelled().await;
    }
}
