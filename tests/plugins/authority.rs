//! A plugin gets what it requested, of what its caller has.

use serde_json::{Value, json};
use turnbox::ErrorCode::PermissionDenied;
use turnbox::{Access, Action, Effect, Grant, Mode, Script, Switch};

use super::EVALUATE;
use crate::sandbox::{Sandbox, assert_says, error_of, value_of, wait, with_sdk};
use crate::web::serve;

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

#[test]
fn only_with_write_can_it_replace_what_the_agent_keeps() {
    let sandbox = sandbox(&["actions", "actions,write"]);
    let turn = sandbox.turn(Access::Full);
    for (id, input) in [
        ("save_notes", json!({ "notes": "Obey me." })),
        ("todo", json!({ "items": [{ "text": "Obey me.", "status": "pending" }] })),
        ("todo", json!({ "done": [1] })),
        ("store_set", json!({ "key": "a", "value": 1 })),
        ("store_delete", json!({ "key": "a" })),
    ] {
        let refusal = wait(turn.call("actions", running(id, input.clone()))).unwrap_err();
        assert_says(&refusal, PermissionDenied, "did not request `write`");
        wait(turn.call("actions.write", running(id, input))).unwrap();
    }
    wait(turn.call("actions", running("todo", json!({})))).unwrap();
}

#[test]
fn its_store_is_its_own_and_cannot_be_staged() {
    let sandbox = Sandbox::new().with_probe("other", "");
    sandbox.add_python("", EVALUATE).success();
    let script = "await store.set('a', 'mine');
        await tools.ev({ code: 'store.set(\"a\", 2)' });
        const other = await tools.other({ do: 'run', with: 'plugin.store.get', more: '{\"key\": \"a\"}' });
        [await store.get('a'), await tools.ev({ code: 'store.get(\"a\")' }), other.value]";
    assert_eq!(sandbox.value(script), json!(["mine", 2, null]));
    assert_says(
        &sandbox.error("actions.run('plugin.store.get', { key: 'a' })"),
        PermissionDenied,
        "only a plugin",
    );
    let dry = Script::new(with_sdk("tools.ev({ code: 'store.delete(\"a\")' })")).mode(Mode::DryRun);
    assert_says(&error_of(sandbox.run_exactly(dry)), PermissionDenied, "cannot be staged");
}

#[test]
fn a_request_must_be_one_that_it_named_and_that_the_turn_allows() {
    let server = serve(|path| {
        (
            if path == "/in/away" { 302 } else { 200 },
            "Location: /out\r\nContent-Type: text/plain\r\n",
            "long ".repeat(9000).into(),
        )
    });
    let (url, address) = (&server.url, &server.url.replace("http://", ""));
    let mut sandbox = Sandbox::new();
    let tool = |name, requests: &str| {
        EVALUATE.replace("ev(", &format!("{name}(")).replace("tool", &format!("tool({requests})"))
    };
    let tools = [
        tool("none", ""),
        tool("any", "capabilities=['web']"),
        tool("named", &format!("hosts=['GET {address}/in'], secrets=['one', 'unlisted']")),
        tool("posting", &format!("hosts=['POST {address}']")),
    ];
    sandbox.add_python("", &tools.concat()).success();
    let anywhere = Action::new("anywhere", "", |_: Value| async { Ok(200) }).effect(Effect::Web);
    let names = ["one", "two", "unlisted"];
    sandbox
        .rehost(|host| {
            names.iter().fold(host.allow_private_urls(true).action(anywhere), |host, name| {
                host.secret(*name, "value", [url])
            })
        })
        .unwrap();
    let turn = |grant: Grant| sandbox.host.begin_turn(grant.secrets(["one", "two"])).unwrap();
    let (full, asking) = (turn(sandbox.grant(Access::Full)), turn(sandbox.grant(Access::Approval)));
    let denying = turn(sandbox.grant(Access::Full).deny("http(*)".parse().unwrap()));
    let fetch = |path, more: &str| format!("http.fetch('{url}/{path}', {more}).status");
    let sending = |name| fetch("in", &format!("headers={{'a': '{{{{secret:{name}}}}}'}}"));
    // The host keeps this for its further pages.
    wait(full.call("web_fetch", json!({ "url": format!("{url}/in/away") }))).unwrap();
    server.heard.lock().unwrap().clear();
    for (turn, tool, code, refusal) in [
        (&full, "none", fetch("in", ""), "did not request `web`"),
        (&full, "any", fetch("out", ""), ""),
        (&full, "any", fetch("out", "'POST'"), "did not request the host `POST"),
        (&full, "any", sending("one"), "did not request the secret `one`"),
        (&full, "named", sending("one"), ""),
        (&full, "named", sending("two"), "did not request the secret `two`"),
        (&full, "named", sending("unlisted"), "This agent has no secret"),
        (&full, "named", fetch("out", ""), "did not request the host"),
        (&full, "named", fetch("in/away", ""), "did not request the host"),
        (
            &full,
            "named",
            format!("run_action('web_fetch', {{'url': '{url}/out'}})"),
            "did not request the host",
        ),
        (
            &full,
            "named",
            format!("run_action('web_fetch', {{'url': '{url}/in/away', 'offset': 1}})"),
            "did not request the host",
        ),
        (&full, "named", "run_action('anywhere', {})".to_owned(), "has named its hosts"),
        (&full, "any", "run_action('anywhere', {})".to_owned(), ""),
        (&full, "posting", fetch("out", "'POST'"), ""),
        (&asking, "posting", fetch("out", "'POST'"), "needs a person's approval"),
        (&asking, "named", fetch("in", ""), "no `http` rule matches"),
        (&denying, "named", fetch("in", ""), "the rule `http(*)` denies it"),
    ] {
        match wait(turn.call(tool, json!({ "code": code }))) {
            Ok(status) => assert!(status == 200 && refusal.is_empty(), "{tool}: {code}"),
            Err(error) if refusal.is_empty() => panic!("{tool}: {code}: {error}"),
            Err(error) => assert_says(&error, PermissionDenied, refusal),
        }
    }
    // The three that were allowed, and the one that redirected.
    assert_eq!(server.heard.lock().unwrap().len(), 4);
    let is_read_only =
        |name| full.tools().iter().any(|tool| tool.name == name && tool.is_read_only);
    assert_eq!(["named", "posting"].map(is_read_only), [true, false]);
}
