//! A host's right to work, by which other hosts can tell that it is still up.
//!
//! On one machine that is a lock, which lasts as long as the process. Across machines it is renewed in
//! the database, and the host gives it up by its own clock well before the database takes it away.

#![cfg_attr(not(feature = "postgres"), allow(dead_code, reason = "only there can one run out"))]

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use turnbox_gate::{Result, fail};

use super::Documents;

/// A host that has not heard from the database for this long may have missed a lowering of access.
const IN_TOUCH: Duration = Duration::from_secs(1);

/// It is renewed for as long as any clone is held.
#[derive(Clone)]
pub(crate) struct Lease {
    /// What claims and runs name. A host that loses its lease goes on under another.
    pub host: String,
    pub(super) contact: Option<Arc<Contact>>,
}

/// What a back end tells the rest of its host, on its own thread.
pub(crate) trait Observer: Send + Sync {
    /// The settings of the agent with this key have changed, or with none anyone's may have.
    fn settings_changed(&self, key: Option<&str>, documents: &dyn Documents);
    /// Commands may go on for this much longer. With none, the host needs no lease just now.
    fn lease_lasts(&self, time: Option<Duration>);
    fn has_commands(&self) -> bool;
}

/// By two clocks, since one stands still while a machine is suspended, and the other can be set back.
#[derive(Clone, Copy)]
pub(super) struct Moment(Instant, SystemTime);

impl Moment {
    pub fn now() -> Self {
        Self(Instant::now(), SystemTime::now())
    }

    pub fn elapsed(self) -> Duration {
        self.0.elapsed().max(self.1.elapsed().unwrap_or_default())
    }
}

pub(super) struct Contact {
    /// How long a renewal holds for the host itself.
    pub lasts: Duration,
    /// The host's name, and when the latest renewal that succeeded was sent.
    pub term: Mutex<Option<(String, Moment)>>,
}

impl Contact {
    /// The host's name, unless it has been out of touch.
    pub fn in_touch(&self) -> Option<String> {
        let term = self.term.lock();
        term.as_ref().filter(|(_, sent)| sent.elapsed() < IN_TOUCH).map(|(host, _)| host.clone())
    }

    pub fn time_left(&self, host: &str) -> Duration {
        let term = self.term.lock();
        let own = term.as_ref().filter(|(own, _)| own == host);
        own.map_or(Duration::ZERO, |(_, sent)| self.lasts.saturating_sub(sent.elapsed()))
    }
}

impl Lease {
    /// Until it is lost for good, unless it is renewed. None if it cannot be lost.
    pub fn time_left(&self) -> Option<Duration> {
        self.contact.as_ref().map(|contact| contact.time_left(&self.host))
    }

    /// Fails once another host may take over what was claimed under it.
    pub fn check_held(&self) -> Result<()> {
        if self.time_left() == Some(Duration::ZERO) {
            fail!(
                Unavailable,
                "Its host was frozen, or cut off from the database, and has given the turn up."
            );
        }
        Ok(())
    }

    /// Fails for as long as the host cannot tell what the operator allows.
    pub fn check_in_touch(&self) -> Result<()> {
        if self.contact.as_ref().is_some_and(|contact| contact.in_touch().is_none()) {
            fail!(
                Unavailable,
                "The database is out of reach, so this call cannot be allowed. Try again in a few seconds."
            );
        }
        Ok(())
    }
}
