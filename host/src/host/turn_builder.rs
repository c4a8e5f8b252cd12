//! Setting up one turn.

use std::any::Any;
use std::sync::Arc;

use turnbox_core::MemoryWorkspace;
use turnbox_gate::{AnyApprover, Approver, Grant, Limits, Result};

use super::Turn;
use crate::actions::{Action, Values};

type ChangeLimits = Arc<dyn Fn(&mut Limits) + Send + Sync>;

/// A grant, and what its turn has that the host's others do not. A [`Grant`] converts into one.
///
/// ```
/// use turnbox::{Action, Context, Effect, Grant, Host, Turn};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), turnbox::Error> {
/// struct Plan(&'static str);
/// let plan = Action::with_context("plan", "Gives the customer's plan.", |(), call: Context| async move {
///     Ok(call.value::<Plan>().map(|plan| plan.0))
/// });
///
/// let turn = Turn::builder(Grant::nothing().allow("action(plan)".parse()?))
///     .action(plan.effect(Effect::Read))
///     .value(Plan("free"))
///     .limits(|limits| limits.max_calls = 5);
/// let turn = Host::builder().build()?.start_turn(turn).await?;
/// assert_eq!(turn.run_code(r#"import { tools } from "@arg/sdk"; tools.plan()"#).await.value, "free");
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Default, derive_more::Debug)]
#[debug("TurnBuilder with {grant:?} and {actions:?}")]
#[must_use]
pub struct TurnBuilder {
    pub(super) grant: Grant,
    pub(super) memory: Option<MemoryWorkspace>,
    pub(super) actions: Vec<Arc<Action>>,
    pub(super) approver: Option<AnyApprover>,
    pub(super) values: Values,
    limits: Vec<ChangeLimits>,
    /// Whether it is the operator's look at an agent, which pins that to no host.
    pub(crate) is_only_looking: bool,
}

impl Turn {
    /// Starts setting up a turn, for [`Host::start_turn`](crate::Host::start_turn).
    pub fn builder(grant: Grant) -> TurnBuilder {
        grant.into()
    }
}

impl From<Grant> for TurnBuilder {
    fn from(grant: Grant) -> Self {
        Self { grant, ..Self::default() }
    }
}

impl TurnBuilder {
    #[cfg(feature = "cli")]
    pub(crate) fn only_looking(grant: Grant) -> Self {
        Self { is_only_looking: true, ..grant.into() }
    }

    /// Gives it files in memory, in place of any folder of its grant's. It then has no commands, git or locks.
    pub fn workspace(mut self, files: MemoryWorkspace) -> Self {
        (self.grant.workspace, self.grant.is_in_memory, self.memory) = (None, true, Some(files));
        self
    }

    /// Adds an Action, which the grant covers as it does the host's. Make it once, and clone it for each turn.
    pub fn action(self, action: Action) -> Self {
        self.actions([action])
    }

    /// Adds several.
    pub fn actions(mut self, actions: impl IntoIterator<Item = Action>) -> Self {
        self.actions.extend(actions.into_iter().map(Arc::new));
        self
    }

    /// Sets who is asked, in place of the host's approver.
    pub fn approver(mut self, approver: impl Approver) -> Self {
        self.approver = Some(AnyApprover::new(approver));
        self
    }

    /// Adds a value, which Actions find by its type with [`Context::value`](crate::Context::value). No script sees it.
    pub fn value(mut self, value: impl Any + Send + Sync) -> Self {
        self.values.push(Arc::new(value));
        self
    }

    /// Has `change` applied to a copy of the host's limits. [`Limits`] says which a turn can have for itself.
    pub fn limits(mut self, change: impl Fn(&mut Limits) + Send + Sync + 'static) -> Self {
        self.limits.push(Arc::new(change));
        self
    }

    pub(super) fn limits_on(&self, hosts: &Arc<Limits>) -> Result<Arc<Limits>> {
        if self.limits.is_empty() {
            return Ok(hosts.clone());
        }
        let mut own = Limits::clone(hosts);
        self.limits.iter().for_each(|change| change(&mut own));
        own.check_for_a_turn(hosts).map(|()| own.into())
    }
}
