//! A plugin gets what it requested, of what its caller has.

use serde_json::{Value, json};
use turnbox::ErrorCode::PermissionDenied;
use turnbox::{Access, Action, Effect, Grant, Mode, Script, Switch};

use crate::sandbox::{Sandbox, assert_says, value_of, wait, with_sdk};

/// Each is installed under its requests, with dots for commas.
const REQUESTS: [&str; 8] =
    ["read", "write", "actions", "web", "shell", "actions,write", "shell,write", "read,shell"];

fn sandbox(requests: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new().with([("a", "one"), ("../beside", "")]);
    let add = |sandbox: Sandbox, each: &&str| sandbox.with_probe(&each.replace(',', "."), each);
    let mut sandbox = requests.iter().fold(sandbox, add);
    let effects = [Effect::Read, Effect::Web, Effect::Write, Effect::Command, Effect::Server];
    let action =
        |effect| Action::new(format!("{effect:?}"), "", |_: Value| async { Ok(()) }).effect(effect);
    sandbox
        .rehost(|host| effects.map(action).into_iter().fold(host, |host, each| host.action(each)))
        .unwrap();
    sandbox
}

fn running(id: &str, input: Value) -> Value {
    json!({ "do": "run", "with": id, "more": input.to_string() })
}

#[test]
fn even_with_full_access_it_has_only_what_it_requested() {
    let sandbox = sandbox(&REQUESTS);
    let turn = sandbox.turn(Access::Full);
    let operations: [(Value, &[&str]); 13] = [
        (json!({ "do": "command", "with": "true" }), &["shell"]),
        (json!({ "do": "read", "with": "a" }), &["read"]),
        (json!({ "do": "write", "with": "b" }), &["write"]),
        (json!({ "do": "write", "with": ".git/hooks/x" }), &["write", "shell"]),
        (running("workspace_read", json!({ "path": "a" })), &["read"]),
        (
            running("workspace_read", json!({ "path": sandbox.path("../beside") })),
            &["read", "shell"],
        ),
        (running("write_file", json!({ "path": "b", "content": "" })), &["write"]),
        (running("Read", json!({})), &["actions"]),
        (running("Write", json!({})), &["actions", "write"]),
        (running("Web", json!({})), &["web"]),
        (running("Server", json!({})), &["shell"]),
        (running("run_code", json!({ "code": "1" })), &["impossible"]),
        (running("read", json!({ "do": "give", "with": "1" })), &["impossible"]),
    ];
    for requests in REQUESTS {
        let has = |needed: &&str| requests.replace("write", "read,write").contains(needed);
        for (input, needs) in &operations {
            let result = wait(turn.call(&requests.replace(',', "."), input.clone()));
            let expected = (!needs.iter().all(has)).then_some(PermissionDenied);
            assert_eq!(result.err().map(|error| error.code), expected, "{input} with {requests}");
        }
    }
    let refusal = wait(turn.call("read", json!({ "do": "write", "with": "b" }))).unwrap_err();
    assert_says(&refusal, PermissionDenied, "the plugin `read` did not request `write`");
}

#[test]
fn whatever_it_requested_it_has_only_what_its_caller_has() {
    let sandbox = sandbox(&["read", "web", "shell"]);
    let (reading, full) = (json!({ "do": "read", "with": "a" }), || sandbox.grant(Access::Full));
    for (grant, plugin, input, words) in [
        (Grant::new(), "read", reading.clone(), "chat-only"),
        (full().tools(["web"]), "read", reading.clone(), "only these tools"),
        (full().without(Switch::Web), "web", running("Web", json!({})), "`web` switch is off"),
        (
            sandbox.grant(Access::ReadOnly),
            "web",
            running("Web", json!({})),
            "needs approval access",
        ),
        (
            full().without(Switch::Code),
            "shell",
            running("Command", json!({})),
            "`code` switch is off",
        ),
    ] {
        let refusal = wait(sandbox.host.begin_turn(grant).unwrap().call(plugin, input));
        assert_says(&refusal.unwrap_err(), PermissionDenied, words);
    }
    let listed = sandbox.host.begin_turn(full().tools(["read"])).unwrap();
    assert_eq!(wait(listed.call("read", reading)).unwrap(), "one");
    let script =
        with_sdk("(await actions.run('shell', { do: 'run', with: 'Command' })).error.message");
    let staged = wait(sandbox.turn(Access::Full).run_code(Script::new(script).mode(Mode::Atomic)));
    assert!(value_of(staged).as_str().unwrap().contains("cannot be staged"));
}

#[test]
#[ignore = "needs Node"]
fn its_commands_capability_is_no_wider_than_its_own() {
    let script = r#"import { fs } from "@arg/sdk"; console.log(await fs.read("a").catch((error) => error.message))"#;
    let sandbox = sandbox(&["shell", "read,shell"]).with([("try.mjs", script)]);
    let printed = |plugin| {
        wait(
            sandbox
                .turn(Access::Full)
                .call(plugin, json!({ "do": "command", "with": "node try.mjs" })),
        )
        .unwrap()
    };
    assert_eq!(printed("read.shell"), "one\n");
    assert!(printed("shell").as_str().unwrap().contains("did not request `read`"));
}

#[test]
fn it_cannot_have_the_done_when_command_run() {
    let sandbox = sandbox(&["actions"]);
    let grant =
        sandbox.grant(Access::Full).done_when(turnbox::DoneWhen::new().command("touch ran"));
    let turn = sandbox.host.begin_turn(grant).unwrap();
    let refusal = wait(turn.call("actions", running("finish", json!({ "summary": "Done." }))));
    assert_says(&refusal.unwrap_err(), PermissionDenied, "Done-when");
    assert!(!sandbox.has("ran"));
}

#[test]
fn it_cannot_see_its_callers_receipts() {
    let script = "await actions.run('workspace_read', { path: 'a' });
                  (await actions.run('actions', { do: 'receipts' })).output";
    assert_eq!(sandbox(&["actions"]).value(script), 0);
}

#[test]
fn its_calls_are_audited_under_its_name() {
    let sandbox = Sandbox::new().with_probe("probe", "");
    sandbox.turnbox(&["call", "probe", r#"{"do": "read", "with": "a"}"#]);
    let audit = sandbox.text("../home/audit/audit.jsonl");
    let last: Value = serde_json::from_str(audit.lines().last().unwrap()).unwrap();
    assert_eq!(
        json!([last["plugin"], last["call"], last["allowed"]]),
        json!(["probe", "fs.read", false])
    );
}
