//! What one turn has for itself, and what its Actions are told.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::mpsc;
use turnbox::ErrorCode::{
    AlreadyExists, BadRequest, BudgetExceeded, Cancelled, NotFound, PermissionDenied, Timeout,
    TooLarge,
};
use turnbox::{Access, Action, Context, Decision, Effect, Grant, Limits, Turn};

use super::{echo, names, only, run};
use crate::person::Person;
use crate::sandbox::{Sandbox, assert_says, error_of, value_of, wait, with_sdk};

fn whose() -> Action {
    Action::with_context("whose", "", |(), call: Context| async move {
        Ok(json!([call.tenant(), call.agent(), call.turn_id(), call.call_id(), call.value::<u8>()]))
    })
}

fn asking() -> Grant {
    Grant::nothing().agent("Zoë <z@example.com>").ask("action(whose)".parse().unwrap())
}

#[test]
fn an_action_and_its_approver_are_told_the_same_ids() {
    let (hosts, own) = (Person::default(), Person::default());
    let sandbox = Sandbox::hosted(|host| host.approver(hosts.clone()).action(whose()));
    own.will_say(&[Decision::Once, Decision::Once, Decision::Once]);
    let turn = Turn::builder(asking()).approver(own.clone()).value(7_u8).value("other");
    let turn = sandbox.host.tenant("acme").begin_turn(turn).unwrap();
    let told = [
        value_of(run(&turn, "tools.whose()")),
        value_of(run(&turn, "tools.whose()")),
        wait(turn.call("whose", json!({}))).unwrap(),
    ];
    let asked =
        own.asked().into_iter().map(|it| json!([it.tenant, it.agent, it.turn_id, it.call_id, 7]));
    assert_eq!(asked.collect::<Vec<_>>(), told);
    assert_eq!(told[0].as_array().unwrap()[..3], ["acme", "Zoë <z@example.com>", turn.id()]);
    assert!(told[0][3] != told[1][3] && told[1][3] != told[2][3]);
    assert_eq!(hosts.asked().len(), 0);
}

#[test]
fn a_call_keeps_its_id_through_a_pause() {
    let sandbox = Sandbox::new();
    let (host, turn) = (
        sandbox.host.tenant("acme"),
        Turn::builder(asking().pause_unattended(true)).action(whose()),
    );
    let paused = run(&host.begin_turn(turn.clone()).unwrap(), "tools.whose()");
    let question = wait(host.approvals(1)).unwrap().remove(0);
    wait(host.approve(&question.id, false)).unwrap();
    let outcome = wait(host.begin_turn(turn).unwrap().resume(&paused.run_id.unwrap()));
    assert_eq!(value_of(outcome)[3], question.request.call_id);
}

#[test]
fn an_action_hears_that_nobody_waits_for_it() {
    let (sender, mut contexts) = mpsc::unbounded_channel();
    let hold = Action::with_context("hold", "", move |input: Value, call| {
        sender.send(call).unwrap();
        async move { if input["ends"] == true { Ok(()) } else { std::future::pending().await } }
    });
    let sandbox = Sandbox::hosted(|host| host.action(hold));
    let hasty = Turn::builder(only("action(hold)"))
        .limits(|it| it.action_timeout = Duration::from_millis(20));
    let hasty = sandbox.host.begin_turn(hasty).unwrap();
    value_of(run(&hasty, "tools.hold({ ends: true })"));
    assert!(!contexts.try_recv().unwrap().is_cancelled());
    assert_eq!(error_of(run(&hasty, "tools.hold()")).code, Timeout);
    assert!(contexts.try_recv().unwrap().is_cancelled());

    let turn = sandbox.host.begin_turn(only("action(hold)")).unwrap();
    wait(async {
        let dropped = tokio::select! {
            _ = turn.run_code(with_sdk("tools.hold()")) => panic!("the Action ended"),
            call = contexts.recv() => call.unwrap(),
        };
        dropped.cancelled().await;
        let close = async {
            let call = contexts.recv().await.unwrap();
            assert!(!call.is_cancelled());
            turn.close().await;
            assert!(call.is_cancelled());
        };
        assert_eq!(
            tokio::join!(turn.call("hold", json!({})), close).0.unwrap_err().code,
            Cancelled
        );
    });
}

#[test]
fn an_action_can_be_made_from_a_schema_for_one_turn() {
    let made =
        |id: &str, schema| Action::from_schema(id, "", schema, |input, _| async { Ok(input) });
    let schema = json!({ "type": "object", "properties": { "n": { "type": "integer", "maximum": 3 } }, "required": ["n"] });
    let sandbox = Sandbox::hosted(|host| host.action(echo("shared", Effect::Read)));
    let begin = |actions: Vec<Action>| {
        sandbox.host.begin_turn(Turn::builder(only("action(own)")).actions(actions))
    };

    let turn = begin(vec![made("own", schema.clone()).output_schema(json!({ "type": "object" }))])
        .unwrap();
    assert_eq!(value_of(run(&turn, "tools.own({ n: '2' })")), json!({ "n": 2 }));
    assert_says(&error_of(run(&turn, "tools.own({ n: 4 })")), BadRequest, "at `n`");
    assert_eq!(
        value_of(run(&turn, "(await actions.describe('own')).outputSchema")),
        json!({ "type": "object" })
    );
    assert_eq!(turn.tools().pop().unwrap().input_schema, schema);
    assert_eq!(error_of(run(&begin(vec![]).unwrap(), "tools.own()")).code, NotFound);

    assert_says(
        &begin(vec![made("own", json!({ "required": 1 }))]).unwrap_err(),
        BadRequest,
        "#/required",
    );
    for taken in ["own", "shared", "read_file"] {
        let both = vec![made("own", json!({})), made(taken, json!({}))];
        assert_says(&begin(both).unwrap_err(), AlreadyExists, taken);
    }
    let restricted = Turn::builder(Grant::new().tools(["own"])).action(echo("own", Effect::Read));
    assert_eq!(names(sandbox.host.begin_turn(restricted).unwrap().tools()), ["own"]);
}

#[test]
fn a_turn_has_its_own_limits() {
    let sandbox = Sandbox::new().with([("big", "x".repeat(5000))]);
    let begin = |change: fn(&mut Limits)| {
        sandbox.host.begin_turn(Turn::builder(sandbox.grant(Access::Approval)).limits(change))
    };
    type Case = (fn(&mut Limits), &'static str, turnbox::ErrorCode);
    let cases: [Case; 7] = [
        (|it| it.max_calls = 1, "await fs.exists('a'); fs.exists('b')", BudgetExceeded),
        (
            |it| it.timeout = Duration::from_millis(1),
            "await new Promise((done) => setTimeout(done, 100))",
            Timeout,
        ),
        (
            |it| it.memory_bytes = 4 << 20,
            "new Uint8Array(2 ** 24).length",
            turnbox::ErrorCode::MemoryExceeded,
        ),
        (|it| it.result_bytes = 10, "'x'.repeat(20)", TooLarge),
        (|it| it.source_bytes = 10, "1", TooLarge),
        (|it| it.call_bytes = 4000, "fs.read('big')", TooLarge),
        (|it| it.store_bytes = 10, "store.set('k', 1)", TooLarge),
    ];
    for (change, code, error) in cases {
        assert_eq!(error_of(run(&begin(change).unwrap(), code)).code, error, "{code}");
        sandbox.value(code);
    }
    assert!(
        begin(|it| it.max_calls = 7).unwrap().tools()[0]
            .description
            .contains("Budget: 7 SDK calls")
    );
    assert_says(
        &begin(|it| it.journal_bytes = 1).unwrap_err(),
        BadRequest,
        "Set the others on the host",
    );

    let unanswered = Turn::builder(asking()).action(whose()).approver(Person::default());
    let turn = sandbox
        .host
        .begin_turn(unanswered.limits(|it| it.approval_timeout = Duration::from_millis(5)));
    assert_says(&error_of(run(&turn.unwrap(), "tools.whose()")), PermissionDenied, "in time");
}

#[test]
fn an_open_turn_finds_a_plugin_that_is_added() {
    let sandbox = Sandbox::new();
    let (tenant, wasm) = (sandbox.host.tenant("acme"), crate::plugins::probe("late", "read"));
    let (turn, input) =
        (tenant.begin_turn(only("action(l*)")).unwrap(), json!({ "do": "give", "with": "1" }));
    assert_eq!(wait(turn.call("late", input.clone())).unwrap_err().code, NotFound);
    assert_says(&wait(tenant.add_plugin(wasm.clone())).unwrap_err(), BadRequest, "all tenants");

    assert_eq!(wait(sandbox.host.add_plugin(wasm)).unwrap(), "late");
    assert_eq!(wait(turn.call("late", input.clone())).unwrap(), 1);
    assert_eq!(wait(tenant.remove_plugin("late")).unwrap_err().code, BadRequest);
    wait(sandbox.host.remove_plugin("late")).unwrap();
    assert_eq!(wait(turn.call("late", input)).unwrap_err().code, NotFound);
}

#[test]
fn a_customer_is_not_told_what_a_panic_said() {
    let panics =
        Action::new("panics", "", |()| async { Ok("password".parse::<u8>().expect("password")) });
    let sandbox = Sandbox::hosted(|host| host.action(panics));
    let turn = sandbox.host.tenant("acme").begin_turn(only("action(panics)")).unwrap();
    let failure = error_of(run(&turn, "tools.panics()"));
    assert!(
        failure.code == turnbox::ErrorCode::Internal && !failure.message.contains("password"),
        "{failure}"
    );
}
