//! Going back while a turn goes on: the agent to a checkpoint that it has named, and the operator.

use serde_json::json;
use turnbox::ErrorCode::{Conflict, NotFound, PermissionDenied};
use turnbox::{Access, Turn};

use crate::rules::with_rules;
use crate::sandbox::{Sandbox, assert_says, refusal, wait, with_sdk};
use crate::shell::{call, eventually, stdout};

fn begin(sandbox: &Sandbox, rules: &[&str]) -> Turn {
    sandbox
        .host
        .begin_turn(with_rules(sandbox.grant(Access::Full).checkpoints(true), rules))
        .unwrap()
}

fn write(turn: &Turn, path: &str, content: &str) {
    call(turn, "write_file", json!({ "path": path, "content": content }));
}

#[test]
fn an_agent_goes_back_and_forward_between_its_checkpoints_and_others_work_stays() {
    let sandbox = Sandbox::new().with([("a", "0"), ("b", "0"), ("theirs", "0")]);
    let (turn, named) = (begin(&sandbox, &[]), |name| json!({ "name": name }));
    write(&turn, "a", "1");
    call(&turn, "workspace_checkpoint", named("plain"));
    write(&turn, "a", "2");
    stdout(&turn, "rm b; mkdir d; echo new > d/c");
    sandbox.put("theirs", "person");
    write(&begin(&sandbox, &[]), "other", "agent");
    call(&turn, "workspace_checkpoint", named("bold"));
    let bold = sandbox.tree();
    let diff = call(&turn, "workspace_diff", json!({ "since": "plain" }))["diff"].to_string();
    assert!(diff.contains("-1") && diff.contains("+new") && !diff.contains("theirs"), "{diff}");

    assert_eq!(call(&turn, "workspace_rollback", named("plain"))["file_count"], 3);
    assert_eq!(
        ["a", "b", "theirs", "other"].map(|it| sandbox.text(it)),
        ["1", "0", "person", "agent"]
    );
    assert!(!sandbox.has("d"));
    call(&turn, "workspace_rollback", named("bold"));
    assert_eq!(sandbox.tree(), bold);

    sandbox.put("a", "person");
    assert_says(&refusal(&turn, "workspace_rollback", named("plain")), Conflict, "a changed after");
    let rest = call(&turn, "workspace_rollback", json!({ "name": "plain", "keep_changed": true }));
    assert_eq!(
        (&rest["left_alone"], sandbox.text("a"), sandbox.text("b")),
        (&json!(["a"]), "person".into(), "0".into())
    );
    assert_says(&refusal(&turn, "workspace_rollback", named("plan")), NotFound, "`plain`");
    assert_says(
        &refusal(&begin(&sandbox, &[]), "workspace_rollback", named("plain")),
        NotFound,
        "ends with its turn",
    );
}

#[test]
fn a_checkpoint_parts_what_one_command_did_before_it_from_what_it_did_after() {
    let sandbox = Sandbox::new();
    let turn = begin(&sandbox, &[]);
    let command = "touch early; read go; touch late; read never";
    let id = call(&turn, "exec", json!({ "command": command, "background": true }))["id"].take();
    eventually("the file is made", || sandbox.has("early"));
    call(&turn, "workspace_checkpoint", json!({ "name": "x" }));
    call(&turn, "process_write", json!({ "id": id, "text": "go\n" }));
    eventually("the file is made", || sandbox.has("late"));
    call(&turn, "workspace_rollback", json!({ "name": "x" }));
    assert_eq!(["early", "late"].map(|it| sandbox.has(it)), [true, false]);
}

#[test]
fn going_back_writes_nothing_that_a_rule_denies() {
    let sandbox = Sandbox::new().with([("a", "0")]);
    let turn = begin(&sandbox, &["deny write(a)"]);
    call(&turn, "workspace_checkpoint", json!({ "name": "x" }));
    stdout(&turn, "printf 1 | tee $(echo a)");
    assert_says(
        &refusal(&turn, "workspace_rollback", json!({ "name": "x" })),
        PermissionDenied,
        "write(a)",
    );
}

#[test]
fn the_operator_undoes_an_idle_turn_which_goes_on_and_can_be_undone_again() {
    let sandbox = Sandbox::new().with([("a", "0")]);
    let turn = begin(&sandbox, &[]);
    for round in ["1", "2"] {
        write(&turn, "a", round);
        stdout(&turn, "touch made");
        call(&turn, "workspace_checkpoint", json!({ "name": "x" }));
        sandbox.turnbox(&["undo"]).success();
        assert_says(
            &refusal(&turn, "workspace_rollback", json!({ "name": "x" })),
            Conflict,
            "has undone",
        );
        assert_eq!((sandbox.text("a"), sandbox.has("made")), ("0".into(), false));
        assert_eq!(call(&turn, "workspace_diff", json!({}))["diff"], "");
    }
}

#[test]
fn the_operator_waits_for_a_script_that_has_written_and_for_a_command() {
    let sandbox = Sandbox::new();
    let script = "await fs.write('begun', ''); while (!(await fs.exists('go'))) await new Promise((wake) => setTimeout(wake, 300))";
    let command = json!({ "command": "touch begun; until test -e go; do sleep 0.05; done" });
    for (tool, input) in
        [("run_code", json!({ "code": with_sdk(script) })), ("shell_exec", command)]
    {
        let turn = begin(&sandbox, &[]);
        std::thread::scope(|scope| {
            scope.spawn(|| wait(turn.call(tool, input)).unwrap());
            eventually("the file is made", || sandbox.has("begun"));
            let said = sandbox.turnbox(&["undo"]).stderr;
            sandbox.put("go", "");
            assert!(said.contains("busy: A script or a command is at work"), "{said}");
        });
        sandbox.turnbox(&["undo"]).success();
        assert!(!sandbox.has("begun"));
        let _ = std::fs::remove_file(sandbox.path("go"));
    }
}
