//! The interfaces `actions` and `types`. A `pending` holds how far its Action has got.

use turnbox_core::dispatch::{self, Call, Details, List, Progress, Receipt, Summary};
use wasmtime::component::Resource;

use super::bindings::turnbox::host::{actions as wit, types};
use super::{Answer, PluginRun, converted};

impl PluginRun {
    pub(super) async fn receipt(&mut self, progress: Progress) -> wasmtime::Result<Receipt> {
        match progress {
            Progress::Ended(receipt) => Ok(receipt),
            Progress::Pending(pending) => match self.run.call(Call::Finish { pending }).await?? {
                dispatch::Answer::Finish(receipt) => Ok(receipt),
                _ => wasmtime::bail!("a call had an answer of another kind"),
            },
        }
    }

    fn progress(&mut self, progress: Progress) -> wasmtime::Result<wit::Progress> {
        Ok(match progress {
            Progress::Ended(receipt) => wit::Progress::Ended(receipt.into()),
            pending => wit::Progress::UnderWay(self.run.resources.push(pending)?),
        })
    }
}

impl wit::Host for PluginRun {
    forward! {
        list(query: Option<String>) -> Vec<wit::Summary> = ListActions { query }, |it| converted(it);
        schema(id: String) -> String = Schema { id }, |it| it.json;
        describe(id: String) -> wit::Details = Describe { id };
        get_run(run_id: String) -> wit::Receipt = GetRun { run_id };
        list_runs() -> Vec<wit::Receipt> = ListRuns {}, |it| converted(it);
    }

    async fn start(&mut self, id: String, input: String) -> Answer<wit::Progress> {
        let started = call!(self, Run { id, input });
        self.progress(started).map(Ok)
    }

    async fn start_batch(&mut self, requests: Vec<wit::Request>) -> Answer<Vec<wit::Progress>> {
        let requests = List(requests.into_iter().map(|it| (it.id, it.input)).collect());
        let started = call!(self, RunBatch { requests }).into_iter();
        started.map(|it| self.progress(it)).collect::<wasmtime::Result<_>>().map(Ok)
    }

    async fn finish(&mut self, pending: Resource<Progress>) -> wasmtime::Result<wit::Receipt> {
        let progress = self.run.resources.delete(pending)?;
        Ok(self.receipt(progress).await?.into())
    }
}

impl types::HostPending for PluginRun {
    async fn has_ended(&mut self, call: Resource<Progress>) -> wasmtime::Result<bool> {
        Ok(!types::Host::wait_any(self, vec![call], Some(0)).await?.is_empty())
    }

    async fn drop(&mut self, call: Resource<Progress>) -> wasmtime::Result<()> {
        if let Progress::Pending(pending) = self.run.resources.delete(call)? {
            self.run.call(Call::Cancel { pending }).await??;
        }
        Ok(())
    }
}

impl types::Host for PluginRun {
    async fn wait_any(
        &mut self,
        calls: Vec<Resource<Progress>>,
        timeout_ms: Option<u64>,
    ) -> wasmtime::Result<Vec<u32>> {
        // An id that is not under way counts as ended.
        let id =
            |progress: &Progress| if let Progress::Pending(id) = progress { *id } else { u32::MAX };
        let ids = calls.iter().map(|call| self.run.resources.get(call).map(id));
        let ids = ids.collect::<Result<Vec<_>, _>>()?;
        let wait =
            Call::Wait { pending: List(ids.clone()), timeout_ms: timeout_ms.map(|ms| ms as f64) };
        let dispatch::Answer::Wait(ended) = self.run.call(wait).await?? else {
            return Ok(Vec::new());
        };
        let ended = std::collections::HashSet::<_>::from_iter(ended);
        Ok((0..).zip(ids).filter(|(_, id)| ended.contains(id)).map(|(index, _)| index).collect())
    }
}

convert! {
    Summary => wit::Summary, |Summary { id, description, scope }| Self { id, description, scope };
    Details => wit::Details, |Details { summary, input_schema: input, output_schema: output }| {
        Self { summary: summary.into(), input_schema: input.json, output_schema: output.json }
    };
    Receipt => wit::Receipt, |mut receipt| {
        let output = receipt.take_result().map_err(Into::into);
        Self { run_id: receipt.run_id, action_id: receipt.action_id, output }
    };
}
