use std::sync::Arc;

use futures_util::FutureExt;
use wasmtime::component::Resource;

use super::Answer;
use super::bindings::turnbox::host::actions::{
    self as wit, Details, Host, Progress, Request, Summary,
};
use super::pending::Pending;
use crate::actions::{Action, Caller, Prepared, Receipt};
use crate::error::{ErrorCode, Result, fail};
use crate::run::state::Run;

const MAX_BATCH: usize = 50;

impl From<Receipt> for wit::Receipt {
    fn from(Receipt { run_id, action_id, output }: Receipt) -> Self {
        Self { run_id, action_id: (*action_id).to_owned(), output: output.map_err(Into::into) }
    }
}

fn summary(action: &Action) -> Summary {
    Summary {
        id: action.id.to_string(),
        description: action.description.to_string(),
        scope: action.scope().to_owned(),
    }
}

/// An Action that the gate has allowed, and its place in the run's list of calls.
pub(super) struct Admitted {
    pub id: Arc<str>,
    pub work: Prepared,
    pub call: usize,
}

impl Run {
    /// Asks the mount that `id` names for its tools, or with no id every mount.
    async fn learn(&mut self, id: Option<&str>) {
        let Self { scope, clock, .. } = self;
        match id {
            _ if !scope.catalogue.has_mounts() => {}
            Some(id) => clock.excusing(scope.catalogue.learn(id)).await,
            None => clock.excusing(scope.catalogue.learn_all()).await,
        }
    }

    pub(super) fn prepare(
        &mut self,
        method: &'static str,
        id: &str,
        input: &str,
    ) -> wasmtime::Result<Result<Admitted>> {
        let Self { scope, gate, files, calls, .. } = self;
        let caller = Caller { gate, files: files.as_ref(), method: Some(method) };
        let call = calls.len();
        let prepared = scope.prepare(caller, id, input);
        self.record(method, prepared.map(|(id, work)| Admitted { id, work, call }))
    }

    /// Work on the workspace is done at once, so that it keeps its order with `fs`. It may meet a
    /// rule on paths only as it goes: with `may_refuse` that is an error, and not a receipt.
    async fn launch(
        &mut self,
        Admitted { id, work, call }: Admitted,
        may_refuse: bool,
    ) -> Answer<Progress> {
        let output = match work {
            // Work that ends at once needs no task.
            Prepared::Concurrent(mut work) => match (&mut work).now_or_never() {
                Some(output) => output,
                None => {
                    let receipts = self.scope.receipts.clone();
                    let task = tokio::spawn(work.map(move |output| receipts.record(id, output)));
                    return Ok(Ok(Progress::UnderWay(
                        self.resources.push(Pending::new(call, task))?,
                    )));
                }
            },
            Prepared::InOrder(work) => match self.clock.excusing(work).await {
                Err(error) if may_refuse && is_refusal(error.code) => {
                    self.calls[call].ok = false;
                    return Ok(self.issue(Err(error)).map_err(Into::into));
                }
                output => output,
            },
            Prepared::Script(..) => wasmtime::bail!("the gate let a guest call `run_code`"),
        };
        self.calls[call].ok = output.is_ok();
        let output = self.issue(output);
        Ok(Ok(Progress::Ended(self.scope.receipts.record(id, output).into())))
    }

    pub(super) async fn start_as(
        &mut self,
        method: &'static str,
        id: &str,
        input: &str,
    ) -> Answer<Progress> {
        match self.prepare(method, id, input)? {
            Ok(admitted) => self.launch(admitted, true).await,
            Err(refusal) => Ok(Err(refusal.into())),
        }
    }

    pub(super) async fn receipt(
        &mut self,
        pending: Resource<Pending>,
    ) -> wasmtime::Result<Receipt> {
        let pending = self.resources.delete(pending)?;
        let call = pending.call;
        let receipt = self.clock.excusing(pending.finish()).await?;
        self.calls[call].ok = receipt.output.is_ok();
        Ok(Receipt { output: self.issue(receipt.output), ..receipt })
    }
}

fn is_refusal(code: ErrorCode) -> bool {
    matches!(code, ErrorCode::PermissionDenied | ErrorCode::OutsideWorkspace | ErrorCode::Blocked)
}

impl Host for Run {
    async fn list(&mut self, query: Option<String>) -> Answer<Vec<Summary>> {
        self.learn(None).await;
        self.inquire("actions.list", "", |run, _| {
            Ok(run
                .scope
                .catalogue
                .search(&query.unwrap_or_default())
                .iter()
                .map(|action| summary(action))
                .collect())
        })
    }

    async fn schema(&mut self, id: String) -> Answer<String> {
        self.learn(Some(&id)).await;
        self.inquire("actions.schema", &id, |run, _| {
            Ok(run.scope.catalogue.get(&id)?.input_schema.to_value().to_string())
        })
    }

    async fn describe(&mut self, id: String) -> Answer<Details> {
        self.learn(Some(&id)).await;
        self.inquire("actions.describe", &id, |run, _| {
            let action = run.scope.catalogue.get(&id)?;
            let [input_schema, output_schema] = [&action.input_schema, &action.output_schema]
                .map(|schema| schema.to_value().to_string());
            Ok(Details { summary: summary(&action), input_schema, output_schema })
        })
    }

    async fn start(&mut self, id: String, input: String) -> Answer<Progress> {
        self.learn(Some(&id)).await;
        self.start_as("actions.run", &id, &input).await
    }

    async fn start_batch(&mut self, requests: Vec<Request>) -> Answer<Vec<Progress>> {
        const METHOD: &str = "actions.runBatch";
        if !(1..=MAX_BATCH).contains(&requests.len()) {
            return self.inquire(METHOD, "", |_, _| {
                fail!(BadRequest, "A batch has 1 to {MAX_BATCH} items, not {}.", requests.len())
            });
        }
        for Request { id, .. } in &requests {
            self.learn(Some(id)).await;
        }
        let first_call = self.calls.len();
        let prepared = requests.iter().map(|Request { id, input }| self.prepare(METHOD, id, input));
        let admitted = match prepared
            .collect::<wasmtime::Result<Vec<_>>>()?
            .into_iter()
            .collect::<Result<Vec<_>>>()
        {
            Ok(admitted) => admitted,
            Err(mut refusal) => {
                self.calls[first_call..].iter_mut().for_each(|call| call.ok = false);
                refusal.message += " Nothing in the batch was run.";
                return Ok(Err(refusal.into()));
            }
        };
        let mut started = Vec::new();
        for item in admitted {
            started.push(self.launch(item, false).await?);
        }
        Ok(started.into_iter().collect())
    }

    async fn finish(&mut self, pending: Resource<Pending>) -> wasmtime::Result<wit::Receipt> {
        Ok(self.receipt(pending).await?.into())
    }

    async fn get_run(&mut self, run_id: String) -> Answer<wit::Receipt> {
        self.inquire("actions.getRun", &run_id, |run, permit| {
            run.scope.receipts.get(permit, &run_id).map(Into::into)
        })
    }

    async fn list_runs(&mut self) -> Answer<Vec<wit::Receipt>> {
        self.inquire("actions.listRuns", "", |run, permit| {
            Ok(run.scope.receipts.list(permit).into_iter().map(Into::into).collect())
        })
    }
}
