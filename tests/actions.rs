//! The embedder's Actions, beside the built-in tools.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{Barrier, mpsc};
use turnbox::ErrorCode::{self, AlreadyExists, BadRequest, NotFound};
use turnbox::{Access, Action, Effect, Error, Grant, Host};

use crate::sandbox::{Sandbox, assert_says, error_of, value_of, wait, with_sdk};

#[derive(Deserialize, JsonSchema)]
struct Numbers {
    /// What to add up.
    values: Vec<i64>,
}

fn reading<F: Future<Output = Result<Value, Error>> + Send + 'static>(
    id: &str,
    run: impl Fn() -> F + Send + Sync + 'static,
) -> Action {
    Action::new(id, "", move |_: Value| run()).effect(Effect::Read)
}

fn sandbox() -> Sandbox {
    let mut limits = Sandbox::limits();
    limits.action_timeout = Duration::from_millis(50);
    let sum = Action::new("sum", "Adds numbers.", |input: Numbers| async move {
        Ok(input.values.iter().sum::<i64>())
    });
    Sandbox::hosted(|host| {
        host.limits(limits)
            .action(sum.effect(Effect::Read))
            .action(reading("fails", || async {
                Err(Error::new(ErrorCode::PermissionDenied, "upstream said no"))
            }))
            .action(reading("panics", || async { panic!("boom") }))
            .action(reading("hangs", std::future::pending))
    })
}

#[test]
fn an_action_that_ran_gives_a_receipt() {
    let sandbox = sandbox();
    let receipts = sandbox.value(
        "const runs = [['sum', { values: [1, 2] }], ['fails'], ['panics'], ['hangs'], ['file_read', { path: 'x' }]];
         runs.map(async (run) => { const r = await actions.run(...run); return [r.status, r.output ?? r.error.code] })",
    );
    let failed = |code| json!(["failed", code]);
    assert_eq!(
        receipts,
        json!([
            ["succeeded", 3],
            failed("permission_denied"),
            failed("internal"),
            failed("timeout"),
            failed("not_found")
        ])
    );
    assert_eq!(sandbox.call("sum", json!({ "values": [4] })).unwrap(), 4);
    assert_says(&sandbox.call("panics", json!({})).unwrap_err(), ErrorCode::Internal, "boom");
}

#[test]
fn a_wrong_id_or_input_rejects_and_says_how() {
    let sandbox = sandbox();
    assert_says(
        &sandbox.error("actions.run('workspace_reed')"),
        NotFound,
        "Did you mean `workspace_read`?",
    );
    assert_says(
        &sandbox.error("actions.run('sum', { values: [1, 'x'] })"),
        BadRequest,
        "at `values[1]`",
    );
    assert_says(
        &sandbox.call("workspace_read", json!({ "file": "a" })).unwrap_err(),
        BadRequest,
        "`path`",
    );
}

#[test]
fn the_catalogue_is_searched_and_described() {
    let value = sandbox().value(
        "const first = async (query) => (await actions.list({ query }))[0];
         [first('add numbers'), (await first('edit a file')).id, actions.list({ query: 'zebra' }),
          (await actions.schema('sum')).properties.values.description, (await actions.describe('sum')).outputSchema.type,
          (await actions.list()).some(({ id }) => ['write_file', 'read_file'].includes(id))]",
    );
    let sum = json!({ "id": "sum", "description": "Adds numbers.", "scope": "read" });
    assert_eq!(value, json!([sum, "workspace_edit", [], "What to add up.", "integer", false]));
}

#[test]
fn a_batch_runs_in_order_or_not_at_all() {
    let sandbox = sandbox();
    let write = "{ actionId: 'write_file', input: { path: 'a', content: 'x' } }";
    assert_says(
        &sandbox.error(&format!("actions.runBatch([{write}, {{ actionId: 'nope' }}])")),
        NotFound,
        "Nothing in the batch",
    );
    assert!(!sandbox.has("a"));
    let script = format!("const {{ results }} = await actions.runBatch([{write}, {{ actionId: 'fails' }}, {{ actionId: 'read_file', input: {{ path: 'a' }} }}]);
                          [results[1].status, results[2].output.text]");
    assert_eq!(sandbox.value(&script), json!(["failed", "x"]));
    assert_says(
        &sandbox.error("actions.runBatch(Array(51).fill({ actionId: 'sum' }))"),
        BadRequest,
        "1 to 50",
    );
}

#[test]
fn slow_actions_overlap_and_finish_even_if_not_awaited() {
    let barrier = Arc::new(Barrier::new(3));
    let (sender, mut receiver) = mpsc::unbounded_channel();
    let meet = reading("meet", move || {
        let (barrier, sender) = (barrier.clone(), sender.clone());
        async move {
            barrier.wait().await;
            tokio::time::sleep(Duration::from_millis(5)).await;
            Ok(sender.send(()).is_ok().into())
        }
    });
    let sandbox = Sandbox::hosted(|host| host.action(meet));
    assert_eq!(sandbox.value("for (const _ of 'abc') actions.run('meet'); return 1"), 1);
    assert_eq!(std::iter::from_fn(|| receiver.try_recv().ok()).count(), 3);
}

#[test]
fn dropping_a_run_cancels_its_actions() {
    let (sender, mut receiver) = mpsc::unbounded_channel();
    let hold = reading("hold", move || {
        let (held, released) = tokio::sync::oneshot::channel::<()>();
        sender.send(released).unwrap();
        async move {
            let _held = held;
            std::future::pending().await
        }
    });
    let sandbox = Sandbox::hosted(|host| host.action(hold));
    let turn = sandbox.turn(Access::Approval);
    wait(async {
        let released = tokio::select! {
            _ = turn.run_code(with_sdk("actions.run('hold')")) => panic!("the Action ended"),
            released = receiver.recv() => released.unwrap(),
        };
        assert!(released.await.is_err());
    });
}

#[test]
fn past_runs_belong_to_their_agent() {
    let sandbox = sandbox();
    let run_as = |grant: Grant, code: &str| {
        wait(
            sandbox
                .host
                .begin_turn(grant.access(Access::Approval))
                .unwrap()
                .run_code(with_sdk(code)),
        )
    };
    let named = |name| Grant::new().agent(name);
    let id = value_of(run_as(named("a"), "(await actions.run('sum', { values: [5] })).runId"));
    let look = format!(
        "[(await actions.getRun({id})).output, (await actions.listRuns()).length, auth.principal()]"
    );
    assert_eq!(
        value_of(run_as(named("a"), &look)),
        json!([5, 1, { "kind": "agent", "id": "a", "name": "a" }])
    );
    assert_eq!(error_of(run_as(named("b"), &look)).code, NotFound);
    assert_eq!(error_of(run_as(Grant::new(), &look)).code, NotFound);
}

#[test]
fn ids_must_be_plain_and_distinct() {
    let build = |id| Host::builder().action(reading(id, std::future::pending)).build().unwrap_err();
    assert_says(&build("read_file"), AlreadyExists, "read_file");
    assert_says(&build("two words"), BadRequest, "letters");
}

#[test]
fn a_turn_lists_the_tools_that_it_could_be_allowed() {
    let sandbox = Sandbox::new();
    let named = |access, name: &str| {
        sandbox.turn(access).tools().into_iter().find(|tool| tool.name == name)
    };
    assert!(named(Access::ReadOnly, "workspace_read").unwrap().is_read_only);
    assert!(named(Access::ReadOnly, "shell_exec").is_none());
    let shell = named(Access::Approval, "shell_exec").unwrap();
    assert_eq!((shell.is_read_only, &shell.input_schema["required"]), (false, &json!(["command"])));
}

#[test]
fn input_is_held_to_the_schema_before_the_handler_has_it() {
    #[derive(Deserialize, JsonSchema)]
    struct Page {
        #[schemars(range(min = 1, max = 10))]
        size: u32,
        #[schemars(regex(pattern = "^[a-z]+$"))]
        name: Option<String>,
    }
    let page = |Page { size, name }| async move { Ok((size, name)) };
    let sandbox =
        Sandbox::hosted(|host| host.action(Action::new("page", "", page).effect(Effect::Read)));
    assert_eq!(sandbox.call("page", json!({ "size": "10" })).unwrap(), json!([10, null]));
    for (input, fault) in [
        (json!({ "size": 999 }), "at `size`"),
        (json!({ "size": 1, "name": "A" }), "at `name`"),
        (json!([1, "a"]), "object"),
    ] {
        assert_says(&sandbox.call("page", input.clone()).unwrap_err(), BadRequest, fault);
        assert_eq!(sandbox.error(&format!("actions.run('page', {input})")).code, BadRequest);
    }
}

#[test]
fn an_action_takes_an_object_or_nothing() {
    let ping = Action::new("ping", "", |()| async { Ok("pong") }).effect(Effect::Read);
    let sandbox = Sandbox::hosted(|host| host.action(ping));
    assert_eq!(sandbox.value("[tools.ping(), tools.ping({})]"), json!(["pong", "pong"]));
    assert_eq!(sandbox.call("ping", json!(null)).unwrap(), "pong");
    assert_says(&sandbox.call("ping", json!({ "to": 1 })).unwrap_err(), BadRequest, "`to`");

    let text = Action::new("text", "", |text: String| async { Ok(text) });
    let list = Action::new("list", "", |list: Vec<u8>| async { Ok(list) });
    for action in [text, list] {
        assert_says(
            &Host::builder().action(action).build().unwrap_err(),
            BadRequest,
            "a field of a struct",
        );
    }
}

#[test]
fn each_action_keeps_the_schema_that_its_type_had_when_it_was_made() {
    thread_local!(static FIELD: std::cell::Cell<&'static str> = const { std::cell::Cell::new("") });
    #[derive(Deserialize)]
    struct Any {}
    impl JsonSchema for Any {
        fn schema_name() -> std::borrow::Cow<'static, str> {
            "Any".into()
        }
        fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
            schemars::json_schema!({ "type": "object", "required": [FIELD.get()] })
        }
    }
    let [a, b] = ["a", "b"].map(|name| {
        FIELD.set(name);
        Action::new(name, "", |Any {}| async { Ok(()) })
    });
    let sandbox = Sandbox::hosted(|host| host.action(a).action(b));
    assert_eq!(
        sandbox.value("['a', 'b'].map(async (id) => (await actions.schema(id)).required)"),
        json!([["a"], ["b"]])
    );
}
