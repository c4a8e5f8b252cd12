//! The WIT `actions` interface, and the calls that are under way.

use std::cell::RefCell;

use rquickjs::{Ctx, IntoJs, Object, Result, Value};

use super::convert::Reply;
use crate::bindings::turnbox::host::actions::{
    self as host, Details, Progress, Receipt, Request, Summary,
};
use crate::bindings::turnbox::host::types::{Pending, wait_any};
use crate::engine::Runtime;

thread_local! {
    /// Scripts know each of these by its handle's number.
    static UNDER_WAY: RefCell<Vec<Pending>> = const { RefCell::new(Vec::new()) };
}

pub fn object<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    functions!(ctx, {
        "list" => |query: Option<String>| Reply(host::list(query.as_deref())),
        "schema" => |id: String| Reply(host::schema(&id)),
        "describe" => |id: String| Reply(host::describe(&id)),
        "run" => |id: String, input: String| Reply(host::start(&id, &input)),
        "startBatch" => |ids: Vec<String>, inputs: Vec<String>| {
            let requests = ids.into_iter().zip(inputs).map(|(id, input)| Request { id, input });
            Reply(host::start_batch(&requests.collect::<Vec<_>>()))
        },
        "finish" => |handle| take(handle).map(host::finish),
        "getRun" => |id: String| Reply(host::get_run(&id)),
        "listRuns" => || Reply(host::list_runs()),
    })
}

/// The receipt, or a promise of it.
impl<'js> IntoJs<'js> for Progress {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        match self {
            Self::Ended(receipt) => receipt.into_js(ctx),
            Self::UnderWay(call) => {
                let handle = call.handle();
                UNDER_WAY.with_borrow_mut(|calls| calls.push(call));
                Runtime::of(ctx).receipt_of.call((handle,))
            }
        }
    }
}

pub fn has_calls() -> bool {
    UNDER_WAY.with_borrow(|calls| !calls.is_empty())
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

impl<'js> IntoJs<'js> for Receipt {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        let null = || Value::new_null(ctx.clone());
        let (status, output, error) = match self.output {
            Ok(json) => ("succeeded", ctx.json_parse(json)?, null()),
            Err(error) => ("failed", null(), error.into_js(ctx)?),
        };
        let object = Object::new(ctx.clone())?;
        object.set("status", status)?;
        object.set("runId", self.run_id)?;
        object.set("actionId", self.action_id)?;
        object.set("output", output)?;
        object.set("error", error)?;
        Ok(object.into_value())
    }
}
