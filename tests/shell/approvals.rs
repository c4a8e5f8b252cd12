//! What the grant leaves to a person.

use std::time::Duration;

use serde_json::{Value, json};
use turnbox::ErrorCode::{BadRequest, Blocked, OutsideWorkspace, PermissionDenied};
use turnbox::{Access, Action, ApprovalRequest, Approver, Decision};

use super::{call, stdout};
use crate::person::Person;
use crate::sandbox::{BINARY, Printed, Sandbox, assert_says, refusal, wait};

impl Person {
    fn attending(answers: &[Decision]) -> (Self, Sandbox) {
        let person = Self::default();
        person.will_say(answers);
        let mut limits = Sandbox::limits();
        limits.approval_timeout = Duration::from_millis(20);
        let deploy = Action::new("deploy", "", |_: Value| async { Ok("deployed") });
        (
            person.clone(),
            Sandbox::hosted(|host| host.approver(person).limits(limits).action(deploy)),
        )
    }
}

#[test]
fn a_command_runs_only_if_it_is_approved() {
    let (person, sandbox) = Person::attending(&[Decision::Once, Decision::Once, Decision::No]);
    let turn = sandbox.turn(Access::Approval);
    assert_eq!(stdout(&turn, "echo 1"), "1\n");
    assert_eq!(call(&turn, "deploy", json!({})), "deployed");
    for words in ["said no", "no answer came"] {
        assert_says(
            &sandbox.call("shell_exec", json!({ "command": "touch ran" })).unwrap_err(),
            PermissionDenied,
            words,
        );
    }
    let asked = person.asked();
    assert_eq!(
        (&*asked[0].tool, &asked[0].input["command"], &*asked[0].sandbox),
        ("shell_exec", &json!("echo 1"), "none")
    );

    // Nobody is asked about what is refused or malformed anyway, nor on a script's behalf.
    assert_eq!(sandbox.call("shell_exec", json!({ "command": "" })).unwrap_err().code, BadRequest);
    assert_eq!(
        refusal(&sandbox.turn(Access::ReadOnly), "exec", json!({ "command": "touch ran" })).code,
        PermissionDenied
    );
    assert_eq!(sandbox.error("code.run('touch ran')").code, PermissionDenied);
    assert!(person.asked().len() == 4 && !sandbox.has("ran"));
}

#[test]
fn the_guards_come_first_by_every_route() {
    // The guards go by the name, and no program has this one.
    const GUARDED: &str = "mkfs.no-such-kind";
    let (person, sandbox) = Person::attending(&[]);
    for access in [Access::ReadOnly, Access::Approval, Access::Full] {
        for (tool, input) in [
            ("shell_exec", json!({ "command": GUARDED })),
            ("shell_exec", json!({ "command": "sh", "stdin_text": GUARDED })),
            ("exec", json!({ "command": GUARDED, "background": true })),
            ("server_start", json!({ "command": GUARDED, "port": super::free_port() })),
        ] {
            assert_says(&refusal(&sandbox.turn(access), tool, input), Blocked, "formats");
        }
    }
    assert_eq!(sandbox.error(&format!("code.run('{GUARDED}')")).code, Blocked);
    assert!(sandbox.turnbox(&["exec", "--", GUARDED]).stderr.contains("blocked"));
    assert!(person.asked().is_empty());

    let turn = sandbox.turn(Access::Full);
    assert_eq!(
        call(&turn, "shell_exec", json!({ "command": "cat", "stdin_text": GUARDED }))["stdout"],
        GUARDED
    );
    let id = call(&turn, "exec", json!({ "command": "sh", "background": true }))["id"].take();
    call(&turn, "process_write", json!({ "id": id, "text": &GUARDED[..3] }));
    let rest = wait(turn.call("process_write", json!({ "id": id, "text": &GUARDED[3..] })));
    assert_eq!(rest.unwrap_err().code, Blocked);
}

#[test]
fn always_covers_exactly_that_command_and_is_kept() {
    let (_, mut sandbox) = Person::attending(&[Decision::Always]);
    sandbox.call("shell_exec", json!({ "command": "sh", "stdin_text": "true" })).unwrap();
    sandbox.rehost(|host| host).unwrap();
    let again = json!({ "timeout_sec": 5, "stdin_text": "true", "command": "sh" });
    sandbox.call("shell_exec", again.clone()).unwrap();
    for (field, value) in [("command", "sh "), ("stdin_text", "false"), ("cwd", "/")] {
        let mut other = again.clone();
        other[field] = value.into();
        assert_says(
            &sandbox.call("shell_exec", other).unwrap_err(),
            PermissionDenied,
            "nobody to ask",
        );
    }
    for grant in [sandbox.grant(Access::Approval).agent("other"), sandbox.grant(Access::ReadOnly)] {
        let turn = sandbox.host.begin_turn(grant).unwrap();
        assert_eq!(refusal(&turn, "shell_exec", again.clone()).code, PermissionDenied);
    }
}

#[test]
fn a_file_that_changes_while_the_person_thinks_is_kept() {
    struct Editing(std::path::PathBuf);
    impl Approver for Editing {
        async fn approve(&self, _: ApprovalRequest) -> Decision {
            std::fs::write(&self.0, "theirs").map(|()| Decision::Once).unwrap()
        }
    }
    let mut sandbox = Sandbox::new().with([("../a", "old")]);
    let path = sandbox.path("../a").canonicalize().unwrap();
    sandbox.rehost(|host| host.approver(Editing(path.clone()))).unwrap();
    let turn = sandbox.host.begin_turn(sandbox.grant(Access::Full).outside_writes(true)).unwrap();
    let write = wait(turn.call("write_file", json!({ "path": path, "content": "ours" })));
    assert_says(&write.unwrap_err(), turnbox::ErrorCode::Conflict, "changed while");
    assert_eq!(sandbox.text("../a"), "theirs");
}

#[test]
fn a_write_outside_is_asked_about_even_with_full_access() {
    let (person, sandbox) = Person::attending(&[Decision::No, Decision::Once]);
    sandbox.put("../real/.git/config", "");
    sandbox.link("../link", "real");
    let write = |path: &str| json!({ "path": sandbox.path(path), "content": "x" });
    assert_eq!(
        sandbox.call("workspace_write", write("../link/new/a")).unwrap_err().code,
        OutsideWorkspace
    );

    let turn = sandbox.host.begin_turn(sandbox.grant(Access::Full).outside_writes(true)).unwrap();
    assert_says(
        &refusal(&turn, "workspace_write", write("../link/new/a")),
        PermissionDenied,
        "said no",
    );
    assert_eq!(call(&turn, "workspace_write", write("../link/new/a"))["change_id"], Value::Null);
    assert_eq!(sandbox.text("../real/new/a"), "x");
    assert!(person.asked()[1].input["path"].as_str().unwrap().ends_with("/real/new/a"));

    person.will_say(&vec![Decision::Once; 7]);
    for path in [
        "../link/.git/hooks/x",
        "../link/other/.git/config",
        "../link/new/.git",
        "../home/config.yaml",
        "../home/approvals/x.json",
        "../home/agents/a/runner/settings.json",
        "../home/new/../config.yaml",
    ] {
        assert!(
            wait(turn.call("workspace_write", write(path))).is_err() && !sandbox.has(path),
            "{path}"
        );
    }
    assert!(!sandbox.has("../home/config.yaml"));
}

#[test]
#[ignore = "needs util-linux's script"]
fn a_terminal_is_asked_and_a_pipe_is_not() {
    let input = json!({ "command": "echo ran # \r\u{1b}[2K" }).to_string();
    let sandbox = Sandbox::new().with([("../answer", "y\n")]);
    let answered = |mut program: std::process::Command| {
        Printed::from(
            program
                .stdin(std::fs::File::open(sandbox.path("../answer")).unwrap())
                .output()
                .unwrap(),
        )
        .stdout
    };
    let mut on_a_terminal = sandbox.program("script");
    on_a_terminal
        .args(["-qec", r#""$BINARY" call shell_exec "$INPUT""#, "/dev/null"])
        .envs([("BINARY", BINARY), ("INPUT", &input)]);
    let shown = answered(on_a_terminal);
    assert!(
        shown.contains(r"echo ran # ‹\r›‹\u{1b}›[2K") && shown.contains(r#""stdout": "ran\n""#),
        "{shown}"
    );

    let mut piped = sandbox.program(BINARY);
    piped.args(["call", "shell_exec", &input]);
    assert!(answered(piped).contains("nobody to ask"));
}
