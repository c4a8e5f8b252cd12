//! The recent runs of one agent's Actions, in memory.

use std::collections::VecDeque;

use parking_lot::Mutex;
use turnbox_gate::need::Inquire;
use turnbox_gate::{Permit, Result, Tenant, clipped, fail};

use super::Receipt;

const MAX_KEPT: usize = 200;
const MAX_KEPT_BYTES: usize = 16 << 20;
/// A host has tenants by the thousand.
const MAX_KEPT_BYTES_FOR_A_TENANT: usize = 1 << 20;

fn size(Receipt { output, error, .. }: &Receipt) -> usize {
    output.as_ref().map_or(0, |it| it.json.len()) + error.as_ref().map_or(0, |it| it.message.len())
}

pub struct Receipts {
    kept: Mutex<Kept>,
    max_bytes: usize,
}

#[derive(Default)]
struct Kept {
    newest_first: VecDeque<Receipt>,
    bytes: usize,
}

impl Receipts {
    pub fn of(tenant: &Tenant) -> Self {
        let max_bytes = tenant.name().map_or(MAX_KEPT_BYTES, |_| MAX_KEPT_BYTES_FOR_A_TENANT);
        Self { kept: Mutex::default(), max_bytes }
    }

    pub(super) fn add(&self, receipt: &Receipt) {
        if size(receipt) <= self.max_bytes {
            let mut kept = self.kept.lock();
            kept.bytes += size(receipt);
            kept.newest_first.push_front(receipt.clone());
            while kept.newest_first.len() > MAX_KEPT || kept.bytes > self.max_bytes {
                kept.bytes -= kept.newest_first.pop_back().as_ref().map_or(0, size);
            }
        }
    }

    pub fn get(&self, permit: &Permit<Inquire>, run_id: &str) -> Result<Receipt> {
        permit.note_reading();
        match self.kept.lock().newest_first.iter().find(|receipt| receipt.run_id == run_id) {
            Some(receipt) => Ok(receipt.clone()),
            None => fail!(
                NotFound,
                "This agent has no run `{}`. At most its last {MAX_KEPT} are kept, for a while; actions.listRuns() shows them.",
                clipped(run_id, 80)
            ),
        }
    }

    pub fn list(&self, permit: &Permit<Inquire>) -> Vec<Receipt> {
        permit.note_reading();
        self.kept.lock().newest_first.iter().cloned().collect()
    }
}
