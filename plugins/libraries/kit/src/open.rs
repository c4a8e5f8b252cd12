//! What a library keeps from one call to the next.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use crate::{Result, fail};

thread_local!(static COUNT: Cell<usize> = const { Cell::new(0) });

pub(crate) fn count() -> usize {
    COUNT.get()
}

/// Things that are open, such as databases. The caller chooses their ids, so that one from an
/// instance that has ended is never taken for another's.
pub struct Open<T> {
    /// What to call one in a message.
    noun: &'static str,
    by_id: RefCell<BTreeMap<u32, T>>,
}

impl<T> Open<T> {
    /// With nothing open yet.
    pub const fn new(noun: &'static str) -> Self {
        Self { noun, by_id: RefCell::new(BTreeMap::new()) }
    }

    /// Keeps `value` until it is closed.
    pub fn insert(&self, id: u32, value: T) {
        let is_new = self.by_id.borrow_mut().insert(id, value).is_none();
        COUNT.set(count() + usize::from(is_new));
    }

    /// Lends one to `body`.
    pub fn with<R>(&self, id: u32, body: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        match self.by_id.borrow_mut().get_mut(&id) {
            Some(value) => body(value),
            None => fail!(
                BadRequest,
                "This {} has been closed, or was lost with an earlier failure. Open it again.",
                self.noun
            ),
        }
    }

    /// Drops one, if it is open.
    pub fn close(&self, id: u32) {
        COUNT.set(count() - usize::from(self.by_id.borrow_mut().remove(&id).is_some()));
    }
}
