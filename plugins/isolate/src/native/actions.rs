//! The WIT `actions` interface, and the calls that are under way.

use std::cell::RefCell;

use rquickjs::object::Property;
use rquickjs::{Atom, Ctx, IntoJs, JsLifetime, Object, Result, Value};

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

/// The parts that all receipts share. They are made once, in the snapshot.
struct ReceiptShape<'js> {
    keys: Vec<Atom<'js>>,
    succeeded: Value<'js>,
    failed: Value<'js>,
}

#[allow(unsafe_code)]
// SAFETY: `Changed` is this same type with only its `'js` lifetime replaced.
unsafe impl<'js> JsLifetime<'js> for ReceiptShape<'js> {
    type Changed<'to> = ReceiptShape<'to>;
}

pub fn object<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    let keys = ["status", "runId", "actionId", "output", "error"]
        .map(|key| Atom::from_str(ctx.clone(), key));
    let keys = keys.into_iter().collect::<Result<_>>()?;
    let shape =
        ReceiptShape { keys, succeeded: "succeeded".into_js(ctx)?, failed: "failed".into_js(ctx)? };
    ctx.store_userdata(shape).map_err(|_| rquickjs::Error::Unknown)?;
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
            Self::UnderWay(call) => Runtime::of(ctx).receipt_of.call((keep(call),)),
        }
    }
}

pub fn has_calls() -> bool {
    UNDER_WAY.with_borrow(|calls| !calls.is_empty())
}

pub fn keep(call: Pending) -> u32 {
    let handle = call.handle();
    UNDER_WAY.with_borrow_mut(|calls| calls.push(call));
    handle
}

pub fn take(handle: u32) -> Option<Pending> {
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
        let shape = ctx.userdata::<ReceiptShape>().expect("`object` stored the shape");
        let null = || Value::new_null(ctx.clone());
        let (status, output, error) = match self.output {
            Ok(json) => (&shape.succeeded, ctx.json_parse(json)?, null()),
            Err(error) => (&shape.failed, null(), error.into_js(ctx)?),
        };
        let (run_id, action_id) = (self.run_id.into_js(ctx)?, self.action_id.into_js(ctx)?);
        let object = Object::new(ctx.clone())?;
        for (key, value) in
            shape.keys.iter().zip([status.clone(), run_id, action_id, output, error])
        {
            object
                .prop(key.clone(), Property::from(value).writable().enumerable().configurable())?;
        }
        Ok(object.into_value())
    }
}
