//! The recent runs of one agent's Actions, in memory.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use super::Json;
use crate::error::{Result, fail};
use crate::gate::{Inquire, Permit};
use crate::os;
use crate::sync::lock;
use crate::text::clipped;

const MAX_KEPT: usize = 200;
const MAX_KEPT_BYTES: usize = 16 << 20;

/// The record of an Action that ran.
#[derive(Clone, Debug)]
pub(crate) struct Receipt {
    pub run_id: String,
    pub action_id: Arc<str>,
    pub output: Result<Json>,
}

impl Receipt {
    fn size(&self) -> usize {
        self.output.as_ref().map_or_else(|error| error.message.len(), String::len)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Receipts(Mutex<Kept>);

#[derive(Debug, Default)]
struct Kept {
    newest_first: VecDeque<Receipt>,
    bytes: usize,
}

impl Receipts {
    fn kept(&self) -> MutexGuard<'_, Kept> {
        lock(&self.0)
    }

    pub fn record(&self, action_id: Arc<str>, output: Result<Json>) -> Receipt {
        let receipt = Receipt { run_id: os::unique_id(), action_id, output };
        if receipt.size() <= MAX_KEPT_BYTES {
            let mut kept = self.kept();
            kept.bytes += receipt.size();
            kept.newest_first.push_front(receipt.clone());
            while kept.newest_first.len() > MAX_KEPT || kept.bytes > MAX_KEPT_BYTES {
                kept.bytes -= kept.newest_first.pop_back().map_or(0, |oldest| oldest.size());
            }
        }
        receipt
    }

    pub fn get(&self, _: &Permit<Inquire>, run_id: &str) -> Result<Receipt> {
        match self.kept().newest_first.iter().find(|receipt| receipt.run_id == run_id) {
            Some(receipt) => Ok(receipt.clone()),
            None => fail!(
                NotFound,
                "This agent has no run `{}`. Only its last {MAX_KEPT} are kept, while the host is up; actions.listRuns() shows them.",
                clipped(run_id, 80)
            ),
        }
    }

    pub fn list(&self, _: &Permit<Inquire>) -> Vec<Receipt> {
        self.kept().newest_first.iter().cloned().collect()
    }
}
