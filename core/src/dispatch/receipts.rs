//! The recent runs of one agent's Actions, in memory.

use std::collections::VecDeque;

use parking_lot::Mutex;
use turnbox_gate::need::Inquire;
use turnbox_gate::{Permit, Result, clipped, fail};

use super::Receipt;

const MAX_KEPT: usize = 200;
const MAX_KEPT_BYTES: usize = 16 << 20;

fn size(Receipt { output, error, .. }: &Receipt) -> usize {
    output.as_ref().map_or(0, |it| it.json.len()) + error.as_ref().map_or(0, |it| it.message.len())
}

#[derive(Default)]
pub struct Receipts(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    newest_first: VecDeque<Receipt>,
    bytes: usize,
}

impl Receipts {
    pub(super) fn add(&self, receipt: &Receipt) {
        if size(receipt) <= MAX_KEPT_BYTES {
            let mut kept = self.0.lock();
            kept.bytes += size(receipt);
            kept.newest_first.push_front(receipt.clone());
            while kept.newest_first.len() > MAX_KEPT || kept.bytes > MAX_KEPT_BYTES {
                kept.bytes -= kept.newest_first.pop_back().as_ref().map_or(0, size);
            }
        }
    }

    pub fn get(&self, permit: &Permit<Inquire>, run_id: &str) -> Result<Receipt> {
        permit.note_reading();
        match self.0.lock().newest_first.iter().find(|receipt| receipt.run_id == run_id) {
            Some(receipt) => Ok(receipt.clone()),
            None => fail!(
                NotFound,
                "This agent has no run `{}`. Only its last {MAX_KEPT} are kept, while the host is up; actions.listRuns() shows them.",
                clipped(run_id, 80)
            ),
        }
    }

    pub fn list(&self, permit: &Permit<Inquire>) -> Vec<Receipt> {
        permit.note_reading();
        self.0.lock().newest_first.iter().cloned().collect()
    }
}
