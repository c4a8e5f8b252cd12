//! `integrate`, `turnbox merge`, and the setup of a new worktree.

use serde_json::{Value, json};
use turnbox::ErrorCode::{BadRequest, Conflict, PermissionDenied};
use turnbox::{Access, DoneWhen, NativeSandbox, Turn};

use super::repository::GIT;
use super::{Office, refusal};
use crate::rules::with_rules;
use crate::sandbox::{BINARY, Printed, assert_says};
use crate::shell::{call, stdout};

/// Fails where two files have the same text, which two branches can bring about with no conflict.
const TESTS: &str = "test -z \"$(cat *.txt | sort | uniq -d)\"";

impl Office {
    fn with_trunk() -> Self {
        let office = Self::new();
        [("a.txt", "a\n"), ("b.txt", "b\n"), (".gitignore", "local\n")]
            .iter()
            .for_each(|(path, text)| office.put(path, text));
        office.git("init -qb trunk && git add .");
        office.git("commit -qm start");
        office
    }

    /// As the operator, in the shared checkout.
    fn git(&self, arguments: &str) -> String {
        let output = self.program("sh").args(["-c", &format!("{GIT} {arguments}")]).output();
        Printed::from(output.unwrap()).success().trim_end().to_owned()
    }

    fn sandboxed(&self, agent: &str) -> Turn {
        let grant =
            self.apart(agent).access(Access::Approval).done_when(DoneWhen::new().command(TESTS));
        let grant = grant.sandbox(turnbox::Sandbox::Native(NativeSandbox::default()));
        self.host
            .begin_turn(with_rules(grant, &["allow action(integrate)", "allow command(ln *)"]))
            .unwrap()
    }

    fn configure(&self, more: Value) {
        let mut agent = json!({ "workspace": self.path(""), "worktree": true, "access": "full" });
        agent.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap());
        self.put("../home/config.yaml", json!({ "agents": { "x": agent } }).to_string());
    }
}

fn write(turn: &Turn, path: &str, content: &str) {
    call(turn, "write_file", json!({ "path": path, "content": content }));
}

fn work() -> Value {
    json!({ "message": "Work" })
}

#[test]
#[ignore = "needs Landlock"]
fn three_sandboxed_agents_land_or_are_held_with_the_reason() {
    let office = Office::with_trunk();
    let [x, y, z] = ["x", "y", "z"].map(|agent| office.sandboxed(agent));
    write(&x, "a.txt", "x\n");
    write(&y, "a.txt", "y\n");
    write(&z, "c.txt", "x\n");
    assert_says(&refusal(&x, "integrate", json!({})), Conflict, "not committed: a.txt");
    let landed = call(&x, "integrate", work());
    assert_eq!(
        json!([landed["status"], landed["files"], landed["passed"]]),
        json!(["integrated", ["a.txt"], [TESTS]])
    );
    assert_eq!(
        (office.git("rev-parse trunk"), office.text("a.txt")),
        (landed["commit"].as_str().unwrap().into(), "x\n".into())
    );
    assert_eq!(call(&y, "get_workspace", json!({}))["behind"], 1);

    assert_says(&refusal(&y, "integrate", work()), Conflict, "left conflicts there, in a.txt");
    assert_says(&refusal(&y, "integrate", work()), Conflict, "still has conflict markers in a.txt");
    assert_says(&refusal(&z, "integrate", work()), Conflict, "fails its Done-when");
    assert_eq!(
        (json!(office.git("rev-parse trunk")), office.git("status --porcelain")),
        (landed["commit"].clone(), String::new())
    );

    write(&y, "a.txt", "x and y\n");
    write(&z, "c.txt", "z\n");
    std::thread::scope(|scope| {
        _ = [&y, &z].map(|turn| scope.spawn(|| call(turn, "integrate", work())))
    });
    assert_eq!(["a.txt", "c.txt"].map(|it| office.text(it)), ["x and y\n", "z\n"]);
    assert_eq!(
        office.git("status --porcelain && git fsck --no-dangling && git log -1 --format=%an c.txt"),
        "z"
    );
    assert_eq!(call(&x, "integrate", json!({}))["status"], "up_to_date");
    assert_eq!(call(&x, "workspace_read", json!({ "path": "c.txt" }))["text"], "z\n");
}

#[test]
#[ignore = "needs Landlock"]
fn git_writes_through_no_link_that_a_sandboxed_agent_has_left_in_its_records() {
    let office = Office::with_trunk();
    let turn = office.sandboxed("x");
    office.put("../precious", "kept");
    let records = office.path(".git/worktrees").read_dir().unwrap().next().unwrap().unwrap().path();
    stdout(
        &turn,
        &format!(
            "ln -s {} {}/COMMIT_EDITMSG",
            office.path("../precious").display(),
            records.display()
        ),
    );
    write(&turn, "a.txt", "x\n");
    assert!(refusal(&turn, "integrate", work()).message.contains("COMMIT_EDITMSG"));
    assert_eq!(office.text("../precious"), "kept");
}

#[test]
fn the_operators_uncommitted_work_is_never_touched() {
    let office = Office::with_trunk();
    let turn = office.begin_apart("x");
    for path in ["a.txt", "new.txt", "local"] {
        write(&turn, path, "agent\n");
    }
    stdout(&turn, "git add --force local");
    office.put("b.txt", "operator\n");
    for path in ["a.txt", "new.txt", "local"] {
        office.put(path, "operator\n");
        let before = (office.git("rev-parse trunk"), office.git("status --porcelain"));
        assert_says(
            &refusal(&turn, "integrate", work()),
            Conflict,
            &format!("uncommitted work on {path} in"),
        );
        assert_eq!((office.git("rev-parse trunk"), office.git("status --porcelain")), before);
        assert_eq!(office.text(path), "operator\n");
        std::fs::remove_file(office.path(path)).unwrap();
        office.git("checkout a.txt");
    }
    call(&turn, "integrate", work());
    assert_eq!(
        (office.git("status --porcelain"), office.text("local")),
        (" M b.txt".into(), "agent\n".into())
    );

    // With the operator on another branch, only the ref moves.
    office.git("switch -qc other");
    write(&turn, "b.txt", "agent\n");
    call(&turn, "integrate", work());
    assert_eq!([office.git("show trunk:b.txt"), office.text("b.txt")], ["agent", "operator\n"]);
    office.git("worktree add -q ../second trunk");
    write(&turn, "b.txt", "again\n");
    assert_says(&refusal(&turn, "integrate", work()), Conflict, "checked out in another worktree");
}

#[test]
fn what_is_done_during_the_tests_is_tested_too_or_holds_the_work() {
    let office = Office::with_trunk();
    let (shared, log) =
        (office.path("").display().to_string(), office.path("../log").display().to_string());
    let with_test = |command: String| {
        office
            .host
            .begin_turn(office.apart("x").done_when(DoneWhen::new().command(command)))
            .unwrap()
    };
    let turn = with_test(format!(
        "echo * >> {log}; test -e late || (cd {shared} && touch late && git add late && {GIT} commit -qm late)"
    ));
    write(&turn, "a.txt", "x\n");
    call(&turn, "integrate", work());
    assert_eq!(office.text("../log"), "a.txt b.txt\na.txt b.txt late\n");

    write(&turn, "a.txt", "more\n");
    assert_says(
        &refusal(&with_test("echo formatted > b.txt".into()), "integrate", work()),
        Conflict,
        "while it was being tested (b.txt)",
    );
    assert_says(
        &refusal(&with_test(format!("echo saved > {shared}/a.txt")), "integrate", work()),
        Conflict,
        "uncommitted work on a.txt",
    );
    assert_eq!([office.text("a.txt"), office.git("show trunk:a.txt")], ["saved\n", "x"]);
}

#[test]
fn nothing_lands_that_the_agent_could_not_write_or_that_git_would_need_its_settings_for() {
    for (command, code, words) in [
        ("echo {} > .mcp.json", PermissionDenied, "write(/.mcp.json)"),
        ("echo x > b.txt", PermissionDenied, "write(b.txt)"),
        ("echo KEY=1 > .env", Conflict, ".env is named like a secret"),
        ("echo KEY=1 > .env && git add .env", PermissionDenied, "write(/.env)"),
        ("git init -q inner", Conflict, "a repository of its own"),
        (
            "echo '*.bin filter=lfs' > .gitattributes && touch a.bin",
            Conflict,
            "a.bin needs git's filter `lfs`",
        ),
        (
            "echo gitdir: $(git rev-parse --git-common-dir) > own && mv own .git",
            Conflict,
            "no longer leads",
        ),
    ] {
        let office = Office::with_trunk();
        let (start, rules) =
            (office.git("rev-parse trunk"), ["allow action(integrate)", "deny write(b.txt)"]);
        stdout(&office.begin_apart("x"), command);
        let turn =
            office.host.begin_turn(with_rules(office.apart("x").access(Access::Approval), &rules));
        assert_says(&refusal(&turn.unwrap(), "integrate", work()), code, words);
        assert_eq!(
            (office.git("rev-parse trunk"), office.git("status --porcelain")),
            (start, String::new())
        );
    }
    assert_says(
        &refusal(&Office::with_trunk().begin("a"), "integrate", work()),
        BadRequest,
        "has no worktree",
    );
}

#[test]
fn going_back_takes_out_none_of_what_a_merge_brought_and_git_tools_see_the_worktree() {
    for has_a_command_running in [false, true] {
        let office = Office::with_trunk();
        let grant = office.apart("x").checkpoints(true).done_when(DoneWhen::new().command(TESTS));
        let turn = office.host.begin_turn(grant).unwrap();
        office.put("theirs.txt", "theirs\n");
        office.git("add .");
        office.git("commit -qm theirs");
        call(&turn, "workspace_checkpoint", json!({ "name": "start" }));
        if has_a_command_running {
            call(&turn, "exec", json!({ "command": "cat", "background": true }));
        }
        write(&turn, "a.txt", "b\n");
        let status = call(&turn, "git_status", json!({})).to_string();
        assert!(status.contains("turnbox/x") && status.contains("a.txt"), "{status}");
        assert_says(&refusal(&turn, "integrate", work()), Conflict, "fails its Done-when");
        call(&turn, "workspace_rollback", json!({ "name": "start" }));
        write(&turn, "new.txt", "new\n");
        write(&turn, "src/__pycache__/a.pyc", "");
        let landed = call(&turn, "integrate", work());
        assert_eq!(
            json!([landed["files"], landed["left_out"]]),
            json!([["new.txt"], ["src/__pycache__"]])
        );
    }
}

#[test]
fn a_conflict_that_has_no_markers_is_not_settled_by_trying_again() {
    let office = Office::with_trunk();
    let turn = office.begin_apart("x");
    write(&turn, "a.txt", "mine\n");
    stdout(&turn, r"printf 'mine\0' > logo");
    office.put("logo", "theirs\0");
    office.git("rm -q a.txt && git add logo");
    office.git("commit -qm theirs");
    assert_says(
        &refusal(&turn, "integrate", work()),
        Conflict,
        "left conflicts there, in a.txt, logo",
    );
    assert_says(
        &refusal(&turn, "integrate", work()),
        Conflict,
        "only its own version of a.txt, logo",
    );
    stdout(&turn, "rm a.txt");
    call(&turn, "integrate", json!({ "message": "Mine", "keep_mine": ["logo"] }));
    assert_eq!((office.has("a.txt"), office.text("logo")), (false, "mine\0".into()));
}

#[test]
fn the_operator_merges_what_the_agent_may_not_under_the_done_when_of_the_message() {
    let office = Office::with_trunk();
    office.configure(json!({ "deny": ["action(integrate)"] }));
    assert!(office.turnbox(&["merge", "x"]).stderr.contains("has no worktree"));
    office.turnbox(&["send", "x", "Add c", "--done-command", "test -e c"]).success();
    office.turnbox(&["send", "x", "How is it going?"]).success();
    office
        .turnbox(&[
            "exec",
            "--agent",
            "x",
            "--",
            "sh",
            "-c",
            &format!("echo x > a.txt; {GIT} commit -qam x"),
        ])
        .success();
    assert_eq!(
        office.turnbox(&["agents", "--json"]).json()["agents"].as_array().unwrap().last().unwrap()
            ["ahead"],
        1
    );
    assert!(office.turnbox(&["call", "--agent", "x", "integrate"]).stdout.contains("denies"));
    assert!(office.turnbox(&["merge", "x"]).stderr.contains("`test -e c` exited with 1"));
    office.turnbox(&["exec", "--agent", "x", "--", "touch", "c"]).success();
    let said = office.turnbox(&["merge", "x", "-m", "Add c"]).success();
    assert!(
        said.starts_with("  a.txt\n  c\ntrunk is now at") && said.contains("passed `test -e c`"),
        "{said}"
    );
    assert!(
        office.has("c") && office.turnbox(&["merge", "x"]).success().contains("already has all")
    );
    office.turnbox(&["exec", "--agent", "x", "--", "rm", "c"]).success();
    assert!(office.turnbox(&["merge", "x", "-m", "No c"]).success().contains("nothing was tested"));
}

#[test]
fn a_kill_at_any_step_leaves_the_old_commit_or_the_new_and_the_work_lands_afterwards() {
    let mut seen = std::collections::BTreeSet::new();
    for step in 1.. {
        let office = Office::with_trunk();
        office.configure(json!({ "checkpoints": false }));
        office
            .turnbox(&[
                "call",
                "--agent",
                "x",
                "write_file",
                r#"{"path": "a.txt", "content": "x"}"#,
            ])
            .success();
        office.put("b.txt", "operator\n");
        office.git("commit -qam moved");
        let (old, bin) =
            (office.git("rev-parse trunk"), office.path("../bin").display().to_string());
        // It kills the host as that step begins, and then takes the step.
        let git = format!(
            "#!/bin/sh\nPATH=/usr/bin:/bin; echo >> {bin}/count; test $(wc -l < {bin}/count) = {step} || exec git \"$@\"\n\
             kill -9 $PPID; git \"$@\"; touch {bin}/ended"
        );
        office.put("../bin/git", git);
        office.set_mode("../bin/git", 0o755);
        let mut host = office.program(BINARY);
        if host
            .args(["merge", "x", "-m", "Work"])
            .env("PATH", format!("{bin}:/usr/bin:/bin"))
            .output()
            .unwrap()
            .status
            .success()
        {
            break;
        }
        crate::shell::eventually("git has ended", || office.has("../bin/ended"));
        let is_old = office.git("rev-parse trunk") == old;
        assert_eq!(
            (&*office.git("status --porcelain"), &*office.text("a.txt")),
            ("", if is_old { "a\n" } else { "x" }),
            "{step}"
        );
        seen.insert(is_old);
        office.turnbox(&["merge", "x", "-m", "Work"]).success();
        assert_eq!(
            [office.text("a.txt"), office.text("b.txt"), office.git("status --porcelain")],
            ["x", "operator\n", ""]
        );
    }
    assert_eq!(seen.len(), 2);
}

#[test]
fn setup_prepares_a_new_worktree_once_and_a_failure_is_told_and_tried_again() {
    let office = Office::with_trunk();
    office.configure(
        json!({ "setup": "cat \"$TURNBOX_REPOSITORY/local\" >> local", "access": "approval" }),
    );
    let read = || {
        office.turnbox(&["call", "--agent", "x", "workspace_read", r#"{"path": "local"}"#]).json()
    };
    assert!(read()["notice"].as_str().unwrap().contains("No such file"));
    assert!(office.turnbox(&["chat", "x"]).success().contains("The worktree's setup failed"));
    office.put("local", "key\n");
    assert_eq!(
        [read(), read()].map(|it| json!([it["text"], it["notice"]])),
        [(); 2].map(|()| json!(["key\n", null]))
    );

    office.configure(json!({ "setup": "true", "worktree": false }));
    assert!(office.turnbox(&["agents"]).stderr.contains("no `worktree: true`"));
}
