//! Starting Actions, and collecting their receipts.

use std::sync::Arc;
use std::time::Instant;

use futures_util::FutureExt;
use turnbox_gate::need::Inquire;
use turnbox_gate::{Error, ErrorCode, Result, fail};

use super::answer::{OneCall, unsupported};
use super::{Actions, Caller, Dispatcher, Prepared, Progress, Receipt, Receipts, Request, Start};
use crate::os;
use crate::workspace::Files;

const MAX_BATCH: usize = 50;

/// A call that nobody need be asked about any more, and its place in the run's list.
struct Approved {
    place: usize,
    id: Arc<str>,
    is_in_order: bool,
    start: Start,
}

async fn approved(
    (place, Prepared { id, is_in_order, start }): (usize, Prepared),
) -> Result<Approved> {
    Ok(Approved { place, id, is_in_order, start: start.wait().await? })
}

impl OneCall<'_> {
    pub fn actions(&self) -> Result<Arc<dyn Actions>> {
        self.run.actions.clone().ok_or_else(|| unsupported("Actions or tools"))
    }

    pub fn receipts(&mut self) -> &Arc<Receipts> {
        let Dispatcher { receipts, actions, gate, .. } = self.run;
        let shared = actions.as_ref().filter(|_| !gate.is_a_plugins());
        let own = || Receipts::of(&gate.authority().grant.tenant).into();
        receipts.get_or_insert_with(|| shared.map_or_else(own, |actions| actions.receipts()))
    }

    async fn learn(&mut self, id: Option<&str>) {
        if let Some(learning) = self.run.actions.as_ref().and_then(|actions| actions.learn(id)) {
            learning.await;
        }
    }

    /// Admits a question about the Action `id`, or about all of them.
    pub async fn catalogue(&mut self, id: Option<&str>) -> Result<Arc<dyn Actions>> {
        self.learn(id).await;
        self.permit(Inquire, id.unwrap_or_default()).and_then(|_| self.actions())
    }

    pub async fn call_tool(&mut self, name: &str, input: String) -> Result<String> {
        self.learn(Some(name)).await;
        let prepared = self.actions()?.prepare(&mut self.run.gate, Caller::Direct, name, &input)?;
        // It may be large, and the work has what it needs of it.
        drop(input);
        prepared.start.wait().await?(self.files.take()).await
    }

    /// Gives the call's place in the run's list too.
    fn prepare(&mut self, caller: Caller, id: &str, input: &str) -> Result<(usize, Prepared)> {
        let (method, action) =
            if let Caller::Actions(method) = caller { (method, Some(id)) } else { (id, None) };
        let Some(actions) = self.run.actions.clone() else {
            return Err(unsupported(&self.count_failing(method)?));
        };
        Ok((
            self.run.calls.begin(method, action),
            actions.prepare(&mut self.run.gate, caller, id, input)?,
        ))
    }

    pub async fn start(&mut self, caller: Caller, id: &str, input: &str) -> Result<Progress> {
        use ErrorCode::{ApprovalPending, Blocked, OutsideWorkspace, PermissionDenied};
        self.learn(Some(id)).await;
        let call = approved(self.prepare(caller, id, input)?).await?;
        // Work on the workspace meets the rules on paths only as it goes. Their refusal is no receipt.
        let refusals: &[_] = if call.is_in_order {
            &[PermissionDenied, ApprovalPending, OutsideWorkspace, Blocked]
        } else {
            &[]
        };
        self.launch(caller, call, refusals).await
    }

    pub async fn start_batch(&mut self, requests: &[Request]) -> Result<Vec<Progress>> {
        if !(1..=MAX_BATCH).contains(&requests.len()) {
            self.permit(Inquire, "")?;
            fail!(BadRequest, "A batch has 1 to {MAX_BATCH} items, not {}.", requests.len());
        }
        for (id, _) in requests {
            self.learn(Some(id)).await;
        }
        let caller = Caller::Actions(self.name);
        // Each item is counted, even after one has been refused.
        let all: Vec<_> =
            requests.iter().map(|(id, input)| self.prepare(caller, id, input)).collect();
        let approve_all = async {
            let mut calls = Vec::new();
            for prepared in all.into_iter().collect::<Result<Vec<_>>>()? {
                calls.push(approved(prepared).await?);
            }
            Ok(calls)
        };
        let calls = approve_all.await.map_err(|mut refusal: Error| {
            refusal.message += " Nothing in the batch was run.";
            refusal
        })?;
        let mut started = Vec::new();
        for call in calls {
            started.push(self.launch(caller, call, &[]).await?);
        }
        Ok(started)
    }

    async fn launch(
        &mut self,
        caller: Caller,
        Approved { place, id, is_in_order, start }: Approved,
        refusals: &[ErrorCode],
    ) -> Result<Progress> {
        let receipts = matches!(caller, Caller::Actions(_)).then(|| self.receipts().clone());
        let receipt = move |output| {
            let receipt = Receipt::new(os::unique_id(), (*id).to_owned(), output);
            receipts.inspect(|receipts| receipts.add(&receipt));
            receipt
        };
        if is_in_order {
            return match start(self.files.clone()).await {
                Err(refusal) if refusals.contains(&refusal.code) => Err(refusal),
                Err(mut kept) if kept.code == ErrorCode::ApprovalPending => {
                    kept.message += " A batch does not pause once it has begun. When that is approved, make this call again by itself.";
                    Ok(Progress::Ended(self.settle(place, receipt(Err(kept)), None)))
                }
                output => Ok(Progress::Ended(self.settle(place, receipt(output), None))),
            };
        }
        let files = self.files.as_ref().map(Files::fork);
        let mut work = self.run.printed.get_or_insert_default().during(start(files.clone()));
        // Work that ends at once needs no task.
        Ok(match (&mut work).now_or_never() {
            Some(output) => Progress::Ended(self.settle(place, receipt(output), files)),
            None => {
                self.run.pending.start(place as u32, files, work.map(receipt));
                Progress::Pending(place as u32)
            }
        })
    }

    pub async fn finish(&mut self, id: u32) -> Result<Receipt> {
        let (receipt, files, time) = self.run.pending.finish(id).await?;
        Ok(self.settle_at(id as usize, receipt, files, time))
    }

    fn settle(&mut self, place: usize, receipt: Receipt, fork: Option<Files>) -> Receipt {
        self.settle_at(place, receipt, fork, Instant::now())
    }

    /// Takes in what an Action has staged on its own `fork` of the files, and notes how it ended.
    fn settle_at(
        &mut self,
        place: usize,
        mut receipt: Receipt,
        fork: Option<Files>,
        time: Instant,
    ) -> Receipt {
        if let Some(Err(conflict)) =
            self.files.as_ref().zip(fork).map(|(own, fork)| own.join(&fork))
        {
            receipt = Receipt::new(receipt.run_id, receipt.action_id, Err(conflict));
        }
        self.run.calls.end(place, receipt.error.as_ref().map(|error| error.code), time);
        receipt
    }
}
