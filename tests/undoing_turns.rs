//! `turnbox undo` takes back what the latest turn did, and nothing else.

use std::fs;

use proptest::prelude::*;
use serde_json::json;
use turnbox::{Access, Action, Turn};

use crate::generated::{layout, seeded};
use crate::sandbox::{BINARY, Printed, Sandbox, tree, value_of, wait, with_sdk};

fn begin(sandbox: &Sandbox) -> Turn {
    sandbox.host.begin_turn(sandbox.grant(Access::Full).checkpoints(true)).unwrap()
}

fn run(turn: &Turn, code: &str) {
    value_of(wait(turn.run_code(with_sdk(code))));
}

fn command(sandbox: &Sandbox, command: &str) {
    sandbox.turnbox(&["exec", "--", "sh", "-c", command]).success();
}

#[test]
fn a_persons_edits_stay_whether_made_during_the_turn_or_after() {
    let sandbox = Sandbox::new().with([("a", "0"), ("b", "0"), ("during", "0"), ("after", "0")]);
    let turn = begin(&sandbox);
    run(&turn, "await fs.write('a', '1'); await code.run('echo 2 > a; mkdir d; mv b d/b')");
    sandbox.put("during", "mine");
    run(&turn, "await fs.move('d/b', 'c'); await code.run('echo 3 > c')");
    wait(turn.end());
    sandbox.put("after", "mine");
    sandbox.put("new", "mine");
    command(&sandbox, "ls");

    sandbox.turnbox(&["undo"]).success();
    let texts = ["a", "b", "during", "after", "new"].map(|path| sandbox.text(path));
    assert_eq!(texts, ["0", "0", "mine", "mine", "mine"]);
    assert_eq!(sandbox.tree().len(), texts.len());
}

#[test]
fn a_file_that_changed_since_is_a_conflict_and_can_be_kept() {
    let sandbox = Sandbox::new().with([("a", "0"), ("b", "0"), ("c", "0")]);
    let turn = begin(&sandbox);
    run(&turn, "await fs.move('c', 'moved'); await code.run('echo 1 > a; echo 1 > b')");
    wait(turn.end());
    sandbox.put("a", "mine");
    sandbox.put("moved", "mine");
    let before = sandbox.tree();
    let refused = sandbox.turnbox(&["undo"]);
    assert!(refused.stderr.contains("conflict: a, c, moved changed"), "{refused:?}");
    assert_eq!(sandbox.tree(), before);

    assert!(sandbox.turnbox(&["undo", "--keep-changed"]).success().contains("left alone a"));
    assert_eq!(["a", "b", "moved"].map(|path| sandbox.text(path)), ["mine", "0", "mine"]);
}

#[test]
fn another_turns_write_during_a_command_is_not_that_commands() {
    let sandbox = Sandbox::new();
    let turn = begin(&sandbox);
    let waiting = json!({ "command": "until [ -e theirs ]; do sleep 0.01; done; touch ours", "block_budget_sec": 0 });
    let job = wait(turn.call("shell_exec", waiting)).unwrap()["job_id"].take();
    sandbox.value("fs.write('theirs', '')");
    wait(turn.call("shell_job", json!({ "job_id": job, "wait_sec": 60 }))).unwrap();
    wait(turn.end());
    sandbox.turnbox(&["undo"]).success();
    assert!(sandbox.has("theirs") && !sandbox.has("ours"));
}

#[test]
fn ignored_files_come_back_if_they_are_small_or_tracked() {
    let large = "x".repeat((1 << 20) + 1);
    for (format, version) in [("sha1", "2"), ("sha256", "4")] {
        let sandbox = Sandbox::new().with([
            (".gitignore", ".env\nlocal/\n*.bin\n"),
            (".env", "secret"),
            ("local/notes", "mine"),
            ("tracked.bin", &large),
            ("node_modules/patched/a.js", "patched"),
        ]);
        sandbox.git(&["init", "-q", &format!("--object-format={format}")]);
        sandbox.git(&["add", "-f", ".gitignore", "tracked.bin", "node_modules"]);
        sandbox.git(&["update-index", "--index-version", version]);
        let before = sandbox.tree();
        command(&sandbox, "echo > .env; rm -r local tracked.bin node_modules");
        let undone = sandbox.turnbox(&["undo", "--json"]).json();
        assert!(sandbox.tree() == before, "{undone}");
        // The way back has the same right to protected files.
        sandbox.turnbox(&["undo", undone["change_id"].as_str().unwrap()]).success();
        assert_eq!(sandbox.text(".env"), "\n");
    }
}

#[test]
fn what_a_tool_wrote_is_undone_where_no_checkpoint_reaches() {
    let sandbox = Sandbox::new().with([("node_modules/a", "0")]);
    sandbox.value("fs.write('node_modules/a', '1')");
    sandbox.turnbox(&["undo"]).success();
    assert_eq!(sandbox.text("node_modules/a"), "0");
}

#[test]
fn a_file_over_the_limit_is_left_out_by_name_and_the_rest_is_covered() {
    let sandbox = Sandbox::new().with([("large", vec![0; 2 << 20]), ("small", vec![0])]);
    sandbox.put("../home/config.yaml", "agents: {default: {checkpoint_max_mb: 1}}");
    let removal = sandbox.turnbox(&["exec", "--", "rm", "small"]);
    assert!(removal.stderr.contains("leaves out large."), "{removal:?}");
    command(&sandbox, "echo >> large");

    // It stops at the turn that it cannot reverse, and does not take the one before instead.
    assert!(sandbox.turnbox(&["undo"]).success().contains("left alone large"));
    assert!(!sandbox.has("small"));
    sandbox.turnbox(&["undo"]).success();
    assert!(sandbox.has("small"));
}

#[test]
fn a_turn_that_is_not_wholly_known_is_refused() {
    let sandbox = Sandbox::new().with([("../home/config.yaml", "limits: {journal_changes: 1}")]);
    let script = with_sdk("await fs.write('a', ''); await fs.write('b', '')");
    sandbox.turnbox(&["run", "-e", &script]).success();
    assert!(sandbox.turnbox(&["undo"]).stderr.contains("too old to be kept"));

    let mut killed = sandbox
        .program(BINARY)
        .args(["exec", "--", "sh", "-c", "touch c; sleep 60"])
        .spawn()
        .unwrap();
    while !sandbox.has("c") {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    killed.kill().and_then(|()| killed.wait()).unwrap();
    let refused = sandbox.turnbox(&["undo"]).stderr;
    assert!(
        refused.contains("killed during a command") && refused.contains("rollback k2"),
        "{refused}"
    );
}

#[test]
fn checkpoints_start_afresh_after_a_pack_is_cut_short() {
    let sandbox = Sandbox::new().with([("a", "0"), ("b", "0")]);
    command(&sandbox, "echo 1 > a");
    let folder = sandbox.path("../home/checkpoints");
    for pack in tree(&folder).into_keys().filter(|path| path.extension() == Some("pack".as_ref())) {
        fs::remove_file(folder.join(&pack))
            .and_then(|()| fs::write(folder.join(pack), "PACK"))
            .unwrap();
    }
    command(&sandbox, "rm b");
    sandbox.turnbox(&["undo"]).success();
    assert_eq!(sandbox.text("b"), "0");
    for words in [&["undo"][..], &["rollback", "-y", "k1"]] {
        let said = sandbox.turnbox(words).stderr;
        assert!(said.contains("damaged") && !said.contains("git failed"), "{said}");
    }
}

#[test]
fn checkpoints_work_with_a_git_that_prefers_sha_256() {
    let sandbox = Sandbox::new().with([("a", "0")]);
    let git = Printed::from(sandbox.program("sh").args(["-c", "command -v git"]).output().unwrap());
    let wrapper = format!(
        "#!/bin/sh\nGIT_DEFAULT_HASH=${{GIT_DEFAULT_HASH:-sha256}} exec {} \"$@\"",
        git.stdout.trim()
    );
    sandbox.put("../bin/git", wrapper);
    sandbox.set_mode("../bin/git", 0o755);
    for words in [&["exec", "--", "/bin/rm", "a"][..], &["undo"]] {
        let output =
            sandbox.program(BINARY).env("PATH", sandbox.path("../bin")).args(words).output();
        Printed::from(output.unwrap()).success();
    }
    assert_eq!(sandbox.text("a"), "0");
}

proptest! {
    #![proptest_config(seeded(25))]

    #[test]
    fn whatever_a_turns_actions_did_is_undone(first in layout(), second in layout(), third in layout()) {
        let mut sandbox = Sandbox::new();
        let (go, gone) = std::sync::mpsc::channel::<tokio::sync::oneshot::Sender<()>>();
        let action = Action::new("act", "", move |_: serde_json::Value| {
            let (done, waited) = tokio::sync::oneshot::channel();
            go.send(done).unwrap();
            async { Ok(waited.await.is_ok()) }
        });
        sandbox.rehost(|host| host.action(action)).unwrap();
        sandbox.lay_out(&first);
        let (before, turn) = (sandbox.tree(), begin(&sandbox));
        for layout in [&second, &third] {
            std::thread::scope(|scope| {
                scope.spawn(|| wait(turn.call("act", json!({}))).unwrap());
                let done = gone.recv().unwrap();
                sandbox.lay_out(layout);
                done.send(()).unwrap();
            });
        }
        wait(turn.end());
        prop_assume!(sandbox.tree() != before);
        sandbox.turnbox(&["undo"]).success();
        prop_assert_eq!(sandbox.tree(), before);
    }
}

#[test]
fn a_turn_that_changed_only_what_is_not_captured_says_so_and_is_not_passed_over() {
    let sandbox = Sandbox::new().with([("node_modules/x/index.js", "1")]);
    command(&sandbox, "echo > keep");
    command(&sandbox, "echo 2 > node_modules/x/index.js");
    let undone = sandbox.turnbox(&["undo"]);
    assert!(format!("{undone:?}").contains("node_modules") && sandbox.has("keep"), "{undone:?}");
    sandbox.turnbox(&["undo"]).success();
    assert!(!sandbox.has("keep"));
}

#[test]
fn the_operators_own_undo_is_no_turn() {
    let sandbox = Sandbox::new();
    let ids = ["one", "two"]
        .map(|name| sandbox.value(&format!("fs.write('{name}', '')"))["change_id"].take());
    sandbox.turnbox(&["undo", ids[1].as_str().unwrap()]).success();
    sandbox.turnbox(&["undo"]).success();
    assert!(sandbox.tree().is_empty());
}

#[test]
fn a_split_index_is_read_and_a_mode_that_was_set_since_stays() {
    let sandbox = Sandbox::new().with([("node_modules/t", "1"), ("a", "")]);
    command(
        &sandbox,
        "git init -q; git config core.splitIndex true; git add .; git update-index --split-index",
    );
    command(&sandbox, "echo 2 > node_modules/t; chmod +x a");
    sandbox.set_mode("a", 0o600);
    sandbox.turnbox(&["undo"]).success();
    assert_eq!(sandbox.text("node_modules/t"), "1");
    assert_eq!(sandbox.mode("a"), 0o600);
}
