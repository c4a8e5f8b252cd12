//! A grant that starts from nothing, and how the library words a refusal.

use std::sync::Arc;

use serde_json::json;
use turnbox::ErrorCode::{NotFound, PermissionDenied};
use turnbox::{
    Access, Decision, Effect, Error, Grant, Language, Runner, Script, Switch, Turn, Wake,
};

use super::{echo, names, only, run};
use crate::person::Person;
use crate::sandbox::{Sandbox, assert_says, error_of, value_of, wait};

const ALWAYS: [&str; 4] = ["run_code", "resume_run", "search_tools", "describe_tool"];

fn sandbox(person: &Person) -> Sandbox {
    let actions = [("look", Effect::Read), ("change", Effect::Write), ("hidden", Effect::Read)];
    Sandbox::hosted(|host| {
        actions.iter().fold(host.approver(person.clone()), |host, (id, effect)| {
            host.action(echo(id, *effect))
        })
    })
}

#[test]
fn nothing_has_no_tool_whatever_its_access_and_asks_nobody() {
    let person = Person::default();
    let sandbox = sandbox(&person);
    let every = names(sandbox.turn(Access::Full).tools());
    assert!(every.len() > 50);
    for grant in [Grant::nothing(), Grant::nothing().access(Access::Full).scripts_ask(true)] {
        let turn = sandbox.host.begin_turn(grant).unwrap();
        assert_eq!(names(turn.tools()), ALWAYS);
        assert_eq!(
            value_of(run(&turn, "(await actions.list()).map(({ id }) => id)")),
            json!(ALWAYS)
        );
        for tool in every.iter().filter(|tool| !ALWAYS.contains(&tool.as_str())) {
            assert_eq!(
                wait(turn.call(tool, json!({}))).unwrap_err().code,
                PermissionDenied,
                "{tool}"
            );
            assert_eq!(
                error_of(run(&turn, &format!("tools.{tool}()"))).code,
                PermissionDenied,
                "{tool}"
            );
        }
        for call in
            ["store.set('k', 1)", "store.list()", "chat.list()", "fetch('')", "turn.saveNotes('')"]
        {
            assert_eq!(error_of(run(&turn, call)).code, PermissionDenied, "{call}");
        }
    }
    assert_eq!(person.asked().len(), 0);
    assert!(!sandbox.has("../home"));
}

#[test]
fn a_rule_gives_its_action_and_no_other_power() {
    let sandbox = sandbox(&Person::default());
    let grant = only("action(change kind=small)").allow("action(look)".parse().unwrap());
    let turn = sandbox.host.begin_turn(grant.clone()).unwrap();
    assert_eq!(names(turn.tools())[ALWAYS.len()..], ["look", "change"]);
    assert_eq!(value_of(run(&turn, "tools.change({ kind: 'small' })")), json!({ "kind": "small" }));
    for call in [
        "tools.change({ kind: 'large' })",
        "tools.hidden()",
        "chat.start('x')",
        "tools.remind({ after: 1, note: 'x' })",
    ] {
        assert_eq!(error_of(run(&turn, call)).code, PermissionDenied, "{call}");
    }
    assert_eq!(error_of(run(&turn, "tools.chat_send({ wrong: 1 })")).code, PermissionDenied);
    assert_eq!(error_of(run(&turn, "actions.describe('hidden')")).code, NotFound);
    assert!(!error_of(run(&turn, "tools.hiden()")).message.contains("`hidden`"));

    let reader = sandbox.host.begin_turn(grant.access(Access::ReadOnly)).unwrap();
    assert_eq!(value_of(run(&reader, "tools.look()")), json!({}));
    assert_eq!(error_of(run(&reader, "tools.change({ kind: 'small' })")).code, PermissionDenied);
}

#[test]
fn a_workspace_is_only_read_until_access_is_given() {
    let sandbox = Sandbox::new().with([("a", "one"), (".env", "KEY=1")]);
    let grant = Grant::nothing().workspace(sandbox.path("")).checkpoints(false);
    let turn = sandbox.host.begin_turn(grant.clone()).unwrap();
    assert_eq!(value_of(run(&turn, "fs.read('a')")), "one");
    assert_says(&error_of(run(&turn, "fs.write('a', '')")), PermissionDenied, "not change them");

    let turn = sandbox.host.begin_turn(grant.access(Access::Full)).unwrap();
    value_of(run(&turn, "fs.write('a', 'two')"));
    assert_eq!(sandbox.text("a"), "two");
    for call in ["fs.read('.env')", "code.run('true')"] {
        assert_eq!(error_of(run(&turn, call)).code, PermissionDenied, "{call}");
    }
}

#[test]
fn a_no_carries_its_reason() {
    let person = Person::default();
    let sandbox = sandbox(&person);
    person.will_say(&[Decision::NoBecause("Not on a Friday.".into())]);
    let refusal = sandbox.call("change", json!({})).unwrap_err();
    assert_eq!(
        refusal.message,
        "`change` is refused: the person who was asked said no: \"Not on a Friday.\". Do without it."
    );
}

#[test]
fn only_the_command_names_its_flags() {
    let sandbox = Sandbox::limited(|limits| limits.memory_bytes = 16 << 20);
    let approval = sandbox.grant(Access::Approval);
    let mut messages = Vec::new();
    for grant in [
        Grant::new(),
        approval.clone(),
        approval.clone().tools(["run_code"]),
        approval.clone().without(Switch::Code).without(Switch::Web),
        approval.pause_unattended(true),
    ] {
        let turn = sandbox.host.begin_turn(grant).unwrap();
        for (tool, input) in [
            ("shell_exec", json!({ "command": "true" })),
            ("workspace_write", json!({ "path": ".git/x", "content": "" })),
            ("resume_run", json!({ "run_id": "r1" })),
            ("web_fetch", json!({})),
        ] {
            messages.push(format!("{:?}", wait(turn.call(tool, input))));
        }
        for code in [
            "code.run('true')",
            "import './a.js'",
            "print(len('a'))",
            "'x'.repeat(2 ** 26).toUpperCase()",
        ] {
            messages.push(error_of(run(&turn, code)).message);
        }
        messages.push(
            error_of(wait(turn.run_code(Script::new("import own").language(Language::Python))))
                .message,
        );
    }
    messages.retain(|message| message.contains("`--") || message.contains("`turnbox "));
    assert_eq!(messages, [""; 0]);

    let printed = sandbox.turnbox(&["run", "--language=python", "-e", "import own"]);
    assert!(printed.stderr.contains("with `--imports workspace`"), "{}", printed.stderr);
}

#[test]
fn a_write_rule_opens_just_its_files() {
    let sandbox = Sandbox::new().with([("../beside", "")]);
    let grant = only("write(out/**)").workspace(sandbox.path("")).checkpoints(false);
    let turn = sandbox.host.begin_turn(grant.clone()).unwrap();
    value_of(run(&turn, "fs.write('out/deep/a', '')"));
    for call in ["fs.write('a', '')", "fs.move('out/deep/a', 'a')", "fs.mkdir('d')"] {
        assert_says(&error_of(run(&turn, call)), PermissionDenied, "`write` rules");
    }
    let turn = sandbox.host.begin_turn(grant.access(Access::Full)).unwrap();
    let outside = wait(turn.call("workspace_read", json!({ "path": sandbox.path("../beside") })));
    assert_eq!(outside.unwrap_err().code, PermissionDenied);
}

#[test]
fn a_turn_that_another_starts_has_an_action_just_if_both_do() {
    struct Tries;
    impl Runner for Tries {
        async fn take_turn(&self, turn: Arc<Turn>, _: Wake) -> Result<String, Error> {
            let again: Grant = serde_json::from_value(json!(turn.grant())).unwrap();
            Ok(json!([
                turn.call("look", json!({})).await.is_ok(),
                names(turn.tools()).contains(&"look".into()),
                again
            ])
            .to_string())
        }
    }
    let person = Person::default();
    let sandbox = sandbox(&person);
    let asks = Grant::nothing().ask("action(look)".parse().unwrap());
    let grants = [
        (Grant::nothing(), false),
        (asks, true),
        (only("action(look)"), true),
        (Grant::new().access(Access::Approval), true),
    ];
    for (number, ((origin, has), (own, has_too))) in
        grants.iter().flat_map(|a| grants.iter().map(move |b| (a, b))).enumerate()
    {
        person.will_say(&[Decision::Once]);
        let host = sandbox.host.tenant(number.to_string());
        host.add_agent(own.clone().agent("b"), Tries).unwrap();
        let sender = host
            .begin_turn(origin.clone().agent("a").allow("action(chat_send)".parse().unwrap()))
            .unwrap();
        let sent =
            wait(sender.call("chat_send", json!({ "agent": "b", "message": "Go." }))).unwrap();
        wait(host.deliver_due()).unwrap();
        let reply =
            wait(host.call_status(sent["call_id"].as_str().unwrap())).unwrap().reply.unwrap();
        let (is_called, is_listed, again): (bool, bool, Grant) =
            serde_json::from_str(&reply).unwrap();
        assert_eq!([is_called, is_listed], [*has && *has_too; 2], "{number}");
        person.will_say(&[Decision::Once]);
        assert!(
            is_called || wait(host.begin_turn(again).unwrap().call("look", json!({}))).is_err(),
            "{number}"
        );
    }
}
