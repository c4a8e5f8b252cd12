//! A turn's authority, which anyone may look at, and its gate, which only the turn holds.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use crate::gate::Bounds;
use crate::{Access, AnyApprover, Approvals, Gate, Grant, Limits, Result};

type Condition = Box<dyn Fn() -> Result<()> + Send + Sync>;

/// A turn's grant. Whoever has this can lower it or end it, and can admit no call.
pub struct Authority {
    /// As it was when the turn began. [`Self::now`] has what is left of it.
    pub grant: Grant,
    /// The name that the turn's audit events share.
    pub turn_id: String,
    /// The turn's.
    pub limits: Arc<Limits>,
    pub(crate) approvals: Approvals,
    /// How many calls it has been asked about.
    pub(crate) calls: AtomicU64,
    has_ended: AtomicBool,
    /// Its [`Access`], which can only fall.
    level: AtomicU8,
    condition: OnceLock<Condition>,
}

impl Authority {
    /// Lowers the turn's access to at most `access`.
    pub fn lower(&self, access: Access) {
        self.level.fetch_min(access as u8, Ordering::SeqCst);
    }

    /// The turn's access now.
    pub fn level(&self) -> Access {
        [Access::ReadOnly, Access::Approval, Access::Full]
            [usize::from(self.level.load(Ordering::SeqCst))]
    }

    /// The turn's grant now.
    pub fn now(&self) -> Cow<'_, Grant> {
        match self.level() {
            level if level == self.grant.access => Cow::Borrowed(&self.grant),
            level => Cow::Owned(self.grant.clone().under(Some(level))),
        }
    }

    /// From now on every call is refused for as long as `condition` fails. Only the first counts.
    pub fn depend_on(&self, condition: impl Fn() -> Result<()> + Send + Sync + 'static) {
        let _ = self.condition.set(Box::new(condition));
    }

    pub(crate) fn check_condition(&self) -> Result<()> {
        self.condition.get().map_or(Ok(()), |condition| condition())
    }

    /// From now on every call is refused.
    pub fn end(&self) {
        self.has_ended.store(true, Ordering::SeqCst);
    }

    /// Whether [`Self::end`] has been called.
    pub fn has_ended(&self) -> bool {
        self.has_ended.load(Ordering::SeqCst)
    }
}

/// The source of gates that have no budget. Every other gate comes from a permit.
pub struct TurnGate(Arc<Authority>);

impl TurnGate {
    /// Begins a turn. `cargo xtask lint` refuses this outside the few files that do so.
    pub fn new(grant: Grant, turn_id: String, limits: Arc<Limits>, approvals: Approvals) -> Self {
        let (level, has_ended, calls) = ((grant.access as u8).into(), false.into(), 0.into());
        let condition = OnceLock::new();
        Self(Arc::new(Authority {
            grant,
            turn_id,
            limits,
            approvals,
            calls,
            has_ended,
            level,
            condition,
        }))
    }

    /// What the rest of the host may know of the turn.
    pub fn authority(&self) -> &Arc<Authority> {
        &self.0
    }

    /// The gate for one direct call. `approver` is asked in place of the host's.
    pub fn direct(&self, approver: Option<AnyApprover>) -> Gate {
        Gate::new(self.0.clone(), Bounds { approver, ..Bounds::default() }, u32::MAX)
    }

    /// The gate for what the operator or the host does in the turn, which `--tools` does not restrict.
    pub fn for_operator(&self) -> Gate {
        Gate::new(self.0.clone(), Bounds { is_operators: true, ..Bounds::default() }, u32::MAX)
    }

    /// The gate for a call that is checked and not made. It fills in `explanation` if a rule or an
    /// earlier approval allows the call.
    pub fn for_checking(
        &self,
        is_guests: bool,
        approver: AnyApprover,
        explanation: Arc<OnceLock<String>>,
    ) -> Gate {
        let (approver, explanation) = (Some(approver), Some(explanation));
        Gate::new(
            self.0.clone(),
            Bounds { is_guests, approver, explanation, ..Bounds::default() },
            1,
        )
    }

    /// A gate that allows no call at all.
    pub fn closed(&self) -> Gate {
        Gate::new(self.0.clone(), Bounds { is_guests: true, ..Bounds::default() }, 0)
    }
}
