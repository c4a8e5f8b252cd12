//! Recording each decision, as a `tracing` event.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError};

use crate::gate::CallContext;
use crate::need::Need;
use crate::observer::Observed;
use crate::paths::PathQuestions;
use crate::{Decided, Error, ErrorCode, Operation, Permit, Result, Route, clipped};

/// The `tracing` target of audit events.
pub const AUDIT: &str = "turnbox::audit";

const MAX_TARGET_BYTES: usize = 256;

/// How many of one call's allowed paths are recorded, and how many of its refused ones. With no
/// limit, a few calls could push all else out of the record.
pub(crate) const MAX_PATHS: usize = 100;
const FURTHER_PATHS: &str = "(further paths)";

/// What the gate knows of one call's paths.
pub(crate) struct CallPaths {
    /// Those that are in the record: the refused ones, and the allowed ones.
    recorded: Mutex<[Vec<String>; 2]>,
    pub questions: PathQuestions,
}

impl CallPaths {
    pub fn starting_with(admitted: &str) -> Arc<Self> {
        let allowed = vec![clipped(admitted, MAX_TARGET_BYTES).into_owned()];
        Arc::new(Self {
            recorded: Mutex::new([Vec::new(), allowed]),
            questions: PathQuestions::default(),
        })
    }

    /// Gives what should be recorded for `path`, unless that has been.
    fn add(&self, path: &str, is_allowed: bool) -> Option<String> {
        let mut both = self.recorded.lock().unwrap_or_else(PoisonError::into_inner);
        let recorded = &mut both[usize::from(is_allowed)];
        let is_new = |target: &str| recorded.iter().all(|other| other != target);
        let path = clipped(path, MAX_TARGET_BYTES);
        let target = if recorded.len() < MAX_PATHS { &path } else { FURTHER_PATHS };
        let target = (is_new(&path) && is_new(target)).then(|| target.to_owned())?;
        recorded.push(target.clone());
        Some(target)
    }
}

impl<N: Need> Permit<N> {
    /// Records a path that the call named, by what came of resolving it.
    pub fn record_path<T>(&self, path: &str, resolved: Result<T>) -> Result<T> {
        use ErrorCode::{OutsideWorkspace, PermissionDenied};
        let refusal = resolved.as_ref().err();
        let is_decision =
            refusal.is_none_or(|error| matches!(error.code, OutsideWorkspace | PermissionDenied));
        let paths = self.call.paths.as_ref().filter(|_| is_decision && !path.is_empty());
        if let Some(target) = paths.and_then(|paths| paths.add(path, refusal.is_none())) {
            self.call.record(self.need.operation(), &target, refusal);
        }
        resolved
    }
}

impl CallContext {
    pub fn audit(&self, operation: Operation, target: &str, decision: Result<()>) -> Result<()> {
        self.record(operation, target, decision.as_ref().err());
        if decision.is_ok() && operation.reads_the_users() {
            self.bounds.has_read.store(true, Ordering::SeqCst);
        }
        decision
    }

    /// As [`Self::audit`], for one of any number of paths. Each decision on it is recorded once.
    pub fn audit_path(&self, operation: Operation, path: &str, decision: Result<()>) -> Result<()> {
        let key = format!("{operation} {path}");
        match self
            .paths
            .as_ref()
            .map_or(Some(key.clone()), |paths| paths.add(&key, decision.is_ok()))
        {
            Some(target) => self.audit(
                operation,
                if target == FURTHER_PATHS { &target } else { path },
                decision,
            ),
            None => decision,
        }
    }

    pub fn record(&self, operation: Operation, target: &str, refusal: Option<&Error>) {
        if let Some(Observed { observer, number, .. }) = &self.bounds.observed {
            let (target, line) = (&clipped(target, MAX_TARGET_BYTES), self.bounds.line.as_deref());
            observer.decided(Decided {
                number: *number,
                call: &self.name,
                operation,
                target,
                line,
                refusal,
            });
            if operation == Operation::UseSecret && refusal.is_none() {
                observer.note_secret();
            }
        }
        tracing::info!(
            target: AUDIT,
            tenant = self.authority.grant.tenant.name(),
            agent = self.authority.grant.agent_name(),
            turn = self.authority.turn_id,
            caller = if self.route == Route::Direct { "direct" } else { "guest" },
            plugin = self.bounds.plugin.as_ref().map(|requested| &*requested.plugin),
            call = &*self.name,
            %operation,
            target = &*clipped(target, MAX_TARGET_BYTES),
            allowed = refusal.is_none(),
            code = refusal.map(|error| tracing::field::display(error.code)),
        );
    }
}
