//! Scripts that wait for a person, and the rules that a person has remembered.

use std::time::Duration;

use serde_json::json;
use turnbox::Access::Approval;
use turnbox::ErrorCode::PermissionDenied;
use turnbox::{ApprovalRequest, Approver, Decision, Mode, Script};

use crate::person::Person;
use crate::sandbox::{Sandbox, assert_says, error_of, refusal, value_of, wait, with_sdk};
use crate::shell::{call, stdout};

fn attended(answers: &[Decision]) -> (Person, Sandbox) {
    let person = Person::default();
    person.will_say(answers);
    (person.clone(), Sandbox::hosted(|host| host.approver(person)))
}

#[test]
fn a_script_waits_in_its_call_and_the_prompt_has_its_line() {
    let (person, sandbox) = attended(&[Decision::Once, Decision::No, Decision::Once]);
    sandbox.put(".env", "KEY=1");
    let turn = sandbox.host.begin_turn(sandbox.grant(Approval).scripts_ask(true)).unwrap();
    let lines = [
        "const said: string[] = [(await code.run('echo one')).stdout];",
        "said.push(await code.run('touch ran').catch((it) => it.code));",
        "said.push(await fs.read('.env'));",
    ];
    let said = value_of(wait(turn.run_code(with_sdk(&format!("\n{}\nsaid", lines.join("\n"))))));
    assert_eq!(said, json!(["one\n", "permission_denied", "KEY=1"]));
    let asked = person.asked();
    let places: Vec<_> =
        asked.iter().flat_map(|it| &it.line).map(|it| (it.number, &*it.text)).collect();
    assert_eq!(places, [(2, lines[0]), (3, lines[1]), (4, lines[2])]);
    assert!(asked[2].input == json!({ "read": [".env"] }) && !sandbox.has("ran"));
}

#[test]
fn its_clock_is_stopped_meanwhile() {
    struct Slow;
    impl Approver for Slow {
        async fn approve(&self, _: ApprovalRequest) -> Decision {
            tokio::time::sleep(Duration::from_millis(2500)).await;
            Decision::Once
        }
    }
    let mut limits = Sandbox::limits();
    limits.timeout = Duration::from_secs(2);
    let sandbox = Sandbox::hosted(|host| host.approver(Slow).limits(limits));
    let turn = sandbox.ruled(Approval, &["ask write(a)", "ask command(true)"]);
    value_of(wait(turn.run_code(with_sdk("await fs.write('a', ''); await code.run('true')"))));
    assert!(sandbox.has("a"));
}

#[test]
fn a_question_about_a_write_has_its_diff_unless_that_shows_a_secret() {
    let (person, sandbox) = attended(&[Decision::No, Decision::Once, Decision::Once]);
    let sandbox = sandbox.with([("m/1.sql", "old\n"), (".env", "KEY=1\n")]);
    let turn = sandbox.ruled(Approval, &["ask write(m/**)"]);
    let both = with_sdk("await fs.write('free', ''); await fs.edit('m/1.sql', 'old', 'new')");
    let refused = error_of(wait(turn.run_code(Script::new(both.clone()).mode(Mode::Atomic))));
    assert_says(&refused, PermissionDenied, "write(m/**)");
    assert!(!sandbox.has("free"));
    value_of(wait(turn.run_code(Script::new(both).mode(Mode::Atomic))));
    assert_eq!(sandbox.text("m/1.sql"), "new\n");
    call(&turn, "workspace_edit", json!({ "path": ".env", "old_string": "1", "new_string": "2" }));

    let asked = person.asked();
    assert!(asked[1].diff.as_ref().unwrap().contains("-old\n+new") && asked[1].rules.is_empty());
    assert_eq!((asked.len(), &asked[2].diff), (3, &None));
}

#[test]
fn a_remembered_rule_answers_until_it_is_forgotten() {
    let (person, sandbox) = attended(&[Decision::Rule, Decision::No, Decision::No, Decision::No]);
    let is_refused = |turn: &turnbox::Turn, command: &str| {
        refusal(turn, "shell_exec", json!({ "command": command })).message.contains("said no")
    };
    stdout(&sandbox.turn(Approval), "echo hello world");
    assert_eq!(person.asked()[0].rules, ["command(echo hello *)".parse().unwrap()]);
    assert_eq!(stdout(&sandbox.turn(Approval), "echo hello again"), "hello again\n");
    let other = sandbox.host.begin_turn(sandbox.grant(Approval).agent("other")).unwrap();
    assert!(is_refused(&other, "echo hello"));
    assert!(is_refused(&sandbox.ruled(Approval, &["ask command(echo *)"]), "echo hello"));

    let listed = sandbox.turnbox(&["policy", "list", "--json"]).json();
    assert_eq!(listed["approvals"][0]["rule"], "command(echo hello *)");
    let forget = ["policy", "forget", listed["approvals"][0]["id"].as_str().unwrap()];
    sandbox.turnbox(&forget).success();
    assert!(is_refused(&sandbox.turn(Approval), "echo hello"));
    assert!(sandbox.turnbox(&forget).stderr.contains("policy list"));
}
