//! A plugin's tools, as Actions.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::sync::Barrier;
use turnbox::ErrorCode::{BadRequest, NotFound};
use turnbox::{Access, Action, Effect, Mode, Script};

use super::PROBE;
use crate::documents::{Pdf, line};
use crate::sandbox::{Sandbox, assert_says, value_of, wait, with_sdk};

#[test]
fn a_plugin_of_wit_1_0_0_still_loads_and_reaches_the_host() {
    assert_eq!(
        hex::encode(Sha256::digest(PROBE)),
        "5273d7fd5401ae572d81092c84b0f88bd1f4ed80b6a0a5887eeb3ea5084bc62f",
        "probe.wasm must never be rebuilt"
    );
    let mut sandbox = Sandbox::new().with_probe("probe", "write,actions");
    let slow = Action::new("slow", "", |_: Value| async {
        tokio::time::sleep(Duration::from_millis(50)).await;
        Ok(7)
    });
    sandbox.rehost(|host| host.action(slow.effect(Effect::Read))).unwrap();
    let toured = wait(sandbox.turn(Access::Full).call("probe", json!({ "do": "tour" })));
    assert_eq!(
        toured.unwrap(),
        json!(["c1", 1, "two", "[1]", 2, 3, 4, 4, 1, 0, 2, "initial", "read", "7", "default"])
    );
    assert_eq!(sandbox.text("d/c"), "two");
}

#[test]
fn a_tool_is_listed_described_and_run_like_any_action() {
    let sandbox = Sandbox::new().with_probe("probe", "read").with([("a", "one")]);
    let outcome = sandbox.run(
        "const { runId } = await actions.run('probe', { do: 'read', with: 'a', times: 100 });
         const { results } = await actions.runBatch([{ actionId: 'probe', input: { do: 'read', with: 'b' } }]);
         [actions.list({ query: 'probes' }), (await actions.schema('probe')).required,
          (await actions.getRun(runId)).output, results[0].status, results[0].error.code]",
    );
    // The plugin's hundred calls were its own.
    assert_eq!(outcome.calls.len(), 5);
    let listed = json!([{ "id": "probe", "description": "Probes the host.", "scope": "read" }]);
    assert_eq!(value_of(outcome), json!([listed, ["do"], "one", "failed", "not_found"]));
    assert_says(&sandbox.error("actions.run('prob')"), NotFound, "Did you mean `probe`?");
    assert!(
        sandbox
            .turnbox(&["types"])
            .success()
            .contains("\"probe\": {\n      input: {\n        do: string;")
    );
}

#[test]
fn wrong_input_is_refused_by_field_before_the_plugin_runs() {
    let sandbox = Sandbox::new().with_probe("probe", "");
    for (input, words) in [
        (json!({}), "missing field `do`"),
        (json!({ "do": "crash", "times": "two" }), "at `times`: expected integer"),
        (json!({ "do": "crash", "extra": 1 }), "at `extra`: there is no such field"),
        (json!("crash"), "expected object"),
    ] {
        assert_says(&sandbox.call("probe", input.clone()).unwrap_err(), BadRequest, words);
        assert_says(&sandbox.error(&format!("actions.run('probe', {input})")), BadRequest, words);
    }
}

#[test]
fn each_call_is_fresh_and_has_nothing_of_the_machine_but_clocks_and_randomness() {
    let sandbox = Sandbox::new().with_probe("probe", "read").with([("../beside", "")]);
    let input = json!({ "do": "look", "with": sandbox.path("../beside") });
    let [first, second] = [(); 2].map(|()| sandbox.call("probe", input.clone()).unwrap());
    assert_eq!(
        ["calls", "path", "file", "input"].map(|key| &second[key]),
        [1, 0, 0, 0].map(Value::from).each_ref()
    );
    assert_ne!(first["random"], second["random"]);
    assert!(
        second["time"].as_u64().unwrap().abs_diff(UNIX_EPOCH.elapsed().unwrap().as_secs()) < 3600
    );

    let printed = sandbox.turnbox(&["call", "probe", &input.to_string()]);
    assert_eq!(
        (printed.json()["calls"].clone(), printed.stderr.lines().last()),
        (json!(1), Some("looking"))
    );
}

#[test]
fn text_of_any_kind_reaches_a_plugin_and_comes_back() {
    let text = "\"q\" \\ \t\n\u{1}\u{7f} é 😀 \u{2028} },{";
    let sandbox = Sandbox::new().with_probe("probe", "write");
    let turn = sandbox.turn(Access::Full);
    wait(turn.call("probe", json!({ "more": text, "do": "write", "with": "é ,.txt" }))).unwrap();
    assert_eq!(sandbox.text("é ,.txt"), text);
    assert_eq!(wait(turn.call("probe", json!({ "do": "read", "with": "é ,.txt" }))).unwrap(), text);
}

#[test]
fn a_plugins_writes_are_staged_and_reported_with_its_callers() {
    let sandbox = Sandbox::new().with_probe("probe", "write");
    let code = "await actions.run('probe', { do: 'write', with: 'a', more: 'one' }); fs.read('a')";
    let run =
        |mode| wait(sandbox.turn(Access::Full).run_code(Script::new(with_sdk(code)).mode(mode)));
    let dry = run(Mode::DryRun);
    assert!(dry.value == "one" && dry.diff.unwrap().contains("+one") && !sandbox.has("a"));
    assert_eq!(run(Mode::Apply).changes[0].change_id.as_deref(), Some("c1"));
    assert_eq!(sandbox.text("a"), "one");
}

#[test]
fn calls_overlap_even_when_scripts_fill_the_pool() {
    let mut sandbox = Sandbox::new().with_probe("probe", "actions");
    let barrier = Arc::new(Barrier::new(2));
    let meet = Action::new("meet", "", move |_: Value| {
        let barrier = barrier.clone();
        async move { Ok(u8::from(barrier.wait().await.is_leader())) }
    });
    let mut limits = Sandbox::limits();
    limits.concurrent_runs = 2;
    sandbox.rehost(|host| host.limits(limits).action(meet.effect(Effect::Read))).unwrap();
    let script = with_sdk(
        "const runs = await Promise.all([...'abcd'].map(() => actions.run('probe', { do: 'run', with: 'meet' })));
         runs.map((run) => run.status).join()",
    );
    let turn = sandbox.turn(Access::Approval);
    for outcome in wait(futures_util::future::join_all([(); 3].map(|()| turn.run_code(&script)))) {
        assert_eq!(value_of(outcome), ["succeeded"; 4].join(","));
    }
}

#[test]
fn a_plugin_of_the_first_wit_reads_documents_and_ends_the_turn() {
    struct Helpful;
    impl turnbox::Approver for Helpful {
        async fn approve(&self, _: turnbox::ApprovalRequest) -> turnbox::Decision {
            turnbox::Decision::Once
        }

        async fn clarify(&self, _: turnbox::Clarification) -> Option<String> {
            Some("That".to_owned())
        }
    }
    let pdf = Pdf::of([1, 2, 3].map(|page| line(50, 700, &format!("page {page}"))));
    let sandbox = Sandbox::hosted(|host| host.approver(Helpful)).with([("a.pdf", pdf.bytes())]);
    sandbox.add(include_bytes!("tour.wasm"), &["--yes"]).success();
    let drive = |turn: &turnbox::Turn| wait(turn.call("tour_turn", json!({ "summary": "Done." })));
    assert!(
        drive(&sandbox.turn(Access::Approval))
            .unwrap_err()
            .message
            .contains("`turn.remind` is refused")
    );

    let turn = sandbox.turn(Access::Full);
    assert_eq!(
        wait(turn.call("tour_document", json!({ "path": "a.pdf" }))).unwrap(),
        json!([3, 1, "page 2"])
    );
    assert_eq!(drive(&turn).unwrap(), json!([0, 1, "done", "wake-1", "That", "message-1"]));
    assert!(turn.has_ended());
}
