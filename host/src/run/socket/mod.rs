//! The run of a command that holds a capability. Each request on its socket is a call to the same
//! glue that a guest's would reach, and so meets the same gate and the same kind of budget.

mod shapes;

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready, try_join_all};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use wasmtime::component::Resource;

use self::shapes::{Call, ToJson};
use super::glue::bindings::turnbox::host::actions::{Host as Actions, Progress, Receipt, Request};
use super::glue::bindings::turnbox::host::isolate::Host as Isolate;
use super::glue::bindings::turnbox::host::shell::{self, Host as Shell};
use super::glue::bindings::turnbox::host::turn::Host as Turn;
use super::glue::bindings::turnbox::host::types;
use super::glue::bindings::turnbox::host::workspace::{Host as Workspace, HostWatcher, Query};
use super::glue::{Answer, outcome};
use super::state::Run;
use super::{Kind, Runtime};
use crate::actions::Scope;
use crate::error::{Error, ErrorCode};
use crate::gate::Gate;
use crate::shell::Holder;
use crate::text::clipped;
use crate::workspace::{Files, Staging};

pub(crate) fn holder(runtime: &Runtime, scope: Arc<Scope>, gate: Gate) -> Arc<dyn Holder> {
    let scope = if gate.is_a_plugins() { Arc::new(scope.for_plugin()) } else { scope };
    let files = scope.workspace.clone().map(|workspace| Files::new(workspace, Staging::Off));
    Arc::new(Remote(Mutex::new(Run::new(runtime, Kind::Script, scope, gate, files))))
}

struct Remote(Mutex<Run>);

/// An answer that may still be on its way.
type Coming = BoxFuture<'static, Result<Value, types::Error>>;

#[derive(Deserialize)]
struct Envelope {
    id: u64,
    #[serde(flatten)]
    call: Call,
}

impl Holder for Remote {
    #[expect(clippy::async_yields_async, reason = "the answer is awaited apart from the call")]
    fn begin(&self, request: Vec<u8>) -> BoxFuture<'_, BoxFuture<'static, String>> {
        async move {
            let (id, call) = match serde_json::from_slice(&request) {
                Ok(Envelope { id, call }) => (Some(id), call),
                Err(problem) => {
                    let id = serde_json::from_slice::<Value>(&request)
                        .ok()
                        .and_then(|request| request["id"].as_u64());
                    (
                        id,
                        Call::Misused(
                            "request".to_owned(),
                            clipped(&problem.to_string(), 300).into_owned(),
                        ),
                    )
                }
            };
            let mut run = self.0.lock().await;
            let begun = match run.gate.check_patience() {
                Ok(()) => begin(&mut run, call).await,
                Err(spent) => Err(spent.into()),
            };
            let coming = begun.unwrap_or_else(|cause| {
                let fault = || {
                    ErrorCode::BadRequest.because(format!("The request cannot be met: {cause}."))
                };
                Err(cause.downcast_ref::<Error>().cloned().unwrap_or_else(fault).into())
            });
            let answer = async move {
                match async { coming?.await }.await {
                    Ok(value) => json!({ "id": id, "value": value }).to_string(),
                    Err(error) => json!({ "id": id, "error": error.to_json() }).to_string(),
                }
            };
            answer.boxed()
        }
        .boxed()
    }
}

fn now(answer: Answer<impl ToJson>) -> Answer<Coming> {
    Ok(answer?.map(|value| ready(Ok(value.to_json())).boxed()))
}

/// The receipt of an Action, awaited without holding up the run's other calls.
fn receipt(run: &mut Run, progress: Progress) -> wasmtime::Result<Coming> {
    Ok(match progress {
        Progress::Ended(receipt) => ready(Ok(receipt.to_json())).boxed(),
        Progress::UnderWay(call) => {
            let receipt = run.resources.delete(call)?.finish();
            async { Ok(Receipt::from(receipt.await?).to_json()) }.boxed()
        }
    })
}

async fn begin(run: &mut Run, call: Call) -> Answer<Coming> {
    /// Gives the guest's error, if there is one, as the answer.
    macro_rules! allowed {
        ($answer:expr) => {
            match $answer.await? {
                Ok(value) => value,
                Err(refusal) => return Ok(Err(refusal)),
            }
        };
    }
    match call {
        Call::Read((path,)) => now(run.read(path).await),
        Call::ReadJson((path,)) => now(run.read_json(path).await),
        Call::ReadBytes((path,)) => {
            now(run.read_bytes(path).await.map(|read| read.map(shapes::Bytes)))
        }
        Call::ReadFile(path, form) => now(run.read_file(path, form.into()).await),
        Call::ReadMany(paths, form) => now(run.read_many(paths, form.into()).await),
        Call::List((path,)) => now(Workspace::list(run, path).await),
        Call::Info((path,)) => now(run.info(path).await),
        Call::Exists((path,)) => now(run.exists(path).await),
        Call::Glob(pattern, cwd, exclude) => now(run.glob(pattern, cwd, exclude).await),
        Call::Search(pattern, path, include, regex, case_sensitive) => {
            now(run.search(Query { pattern, path, include, regex, case_sensitive }).await)
        }
        Call::Write(path, content, expect) => {
            now(run.write(path, content.into(), expect.into()).await)
        }
        Call::WriteJson(path, json, expect) => now(run.write_json(path, json, expect.into()).await),
        Call::WriteMany((updates,)) => {
            now(run.write_many(updates.into_iter().map(Into::into).collect()).await)
        }
        Call::Edit(path, old, new, all, revision) => {
            now(run.edit(path, old, new, all, revision).await)
        }
        Call::ApplyPatch((patch,)) => now(run.apply_patch(patch).await),
        Call::Mkdir((path,)) => now(run.mkdir(path).await),
        Call::Move(from, to, overwrite) => now(run.move_(from, to, overwrite).await),
        Call::Copy(from, to, overwrite) => now(run.copy(from, to, overwrite).await),
        Call::Remove(path, recursive) => now(run.remove(path, recursive).await),
        Call::Watch((path,)) => {
            now(run.watch(path).await.map(|watch| watch.map(|watcher| watcher.rep())))
        }
        Call::Poll((watcher,)) => now(run.poll(Resource::new_borrow(watcher)).await),

        Call::ListActions((query,)) => now(Actions::list(run, query).await),
        Call::Schema((id,)) => now(run.schema(id).await),
        Call::Describe((id,)) => now(run.describe(id).await),
        Call::GetRun((id,)) => now(run.get_run(id).await),
        Call::ListRuns([]) => now(run.list_runs().await),
        Call::Run(id, input) => {
            let progress = allowed!(Actions::start(run, id, input));
            receipt(run, progress).map(Ok)
        }
        Call::RunBatch(ids, inputs) => {
            let requests =
                ids.into_iter().zip(inputs).map(|(id, input)| Request { id, input }).collect();
            let started = allowed!(run.start_batch(requests)).into_iter();
            let receipts = started
                .map(|progress| receipt(run, progress))
                .collect::<wasmtime::Result<Vec<_>>>()?;
            Ok(Ok(try_join_all(receipts).map(|all| all.map(Value::from)).boxed()))
        }
        Call::Tool(method, input) => {
            let progress = allowed!(run.start_tool(method, input));
            receipt(run, progress).map(Ok)
        }
        Call::Command(command, cwd, timeout_sec, stdin) => {
            let call =
                allowed!(Shell::start(run, shell::Request { command, cwd, timeout_sec, stdin }));
            let receipt = run.resources.delete(call)?.finish();
            Ok(Ok(async { Ok(outcome(receipt.await?.output)?.to_json()) }.boxed()))
        }

        Call::Principal([]) => now(run.principal()),
        Call::Misused(method, problem) => run.misused(method, problem).map(Err),
        Call::Unsupported((method,)) => run.unsupported(method).map(Err),
    }
}
