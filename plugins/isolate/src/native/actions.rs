//! The WIT `actions` interface, and the calls that are under way.

use std::cell::RefCell;

use rquickjs::{Ctx, Object, Result};

use super::convert::Reply;
use crate::bindings::turnbox::host::actions::{self as host, Details, Receipt, Request, Summary};
use crate::bindings::turnbox::host::types::{Pending, wait_any};

thread_local! {
    /// Scripts know each of these by its handle's number.
    static UNDER_WAY: RefCell<Vec<Pending>> = const { RefCell::new(Vec::new()) };
}

pub fn object<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    functions!(ctx, {
        "list" => |query: Option<String>| Reply(host::list(query.as_deref())),
        "schema" => |id: String| Reply(host::schema(&id)),
        "describe" => |id: String| Reply(host::describe(&id)),
        "start" => |id: String, input: String| Reply(host::start(&id, &input).map(keep)),
        "startBatch" => |ids: Vec<String>, inputs: Vec<String>| {
            let requests = ids.into_iter().zip(inputs).map(|(id, input)| Request { id, input });
            let started = host::start_batch(&requests.collect::<Vec<_>>());
            Reply(started.map(|calls| calls.into_iter().map(keep).collect::<Vec<_>>()))
        },
        "finish" => |handle| take(handle).map(host::finish),
        "finishIfEnded" => |handle| has_ended(handle).then(|| take(handle)).flatten().map(host::finish),
        "getRun" => |id: String| Reply(host::get_run(&id)),
        "listRuns" => || Reply(host::list_runs()),
    })
}

fn keep(call: Pending) -> u32 {
    let handle = call.handle();
    UNDER_WAY.with_borrow_mut(|calls| calls.push(call));
    handle
}

pub fn has_calls() -> bool {
    UNDER_WAY.with_borrow(|calls| !calls.is_empty())
}

fn has_ended(handle: u32) -> bool {
    let is_it = |call: &Pending| call.handle() == handle && !wait_any(&[call], Some(0)).is_empty();
    UNDER_WAY.with_borrow(|calls| calls.iter().any(is_it))
}

fn take(handle: u32) -> Option<Pending> {
    UNDER_WAY.with_borrow_mut(|calls| {
        let index = calls.iter().position(|call| call.handle() == handle)?;
        Some(calls.remove(index))
    })
}

/// Sleeps until a call ends or the time is up. Gives the earliest started call that has ended.
pub fn wait(timeout_ms: Option<f64>) -> Option<u32> {
    UNDER_WAY.with_borrow(|calls| {
        let calls: Vec<_> = calls.iter().collect();
        let ended = wait_any(&calls, timeout_ms.map(|ms| ms.ceil() as u64));
        ended.first().map(|&index| calls[index as usize].handle())
    })
}

record!(Summary, |summary| {
    "id" => summary.id,
    "description" => summary.description,
    "scope" => summary.scope,
});
record!(Details, |details| {
    "summary" => details.summary,
    "inputSchema" => details.input_schema,
    "outputSchema" => details.output_schema,
});
record!(Receipt, |receipt| {
    "runId" => receipt.run_id,
    "actionId" => receipt.action_id,
    "output" => super::convert::Settled(receipt.output),
});
