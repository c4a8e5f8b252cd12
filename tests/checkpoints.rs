//! A turn can be rolled back, and a rollback destroys nothing.

use std::fs;

use proptest::prelude::*;
use serde_json::{Value, json};
use turnbox::{Access, Action, Effect};

use crate::generated::{layout, seeded};
use crate::sandbox::{BINARY, Printed, Sandbox, tree, wait, with_sdk};

fn listed(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.turnbox(&["checkpoints", "--json"]).json()["checkpoints"].as_array().unwrap().clone()
}

/// One turn, through the binary, so that the configuration counts.
fn turn(sandbox: &Sandbox, code: &str) -> Value {
    let outcome = sandbox.turnbox(&["run", "--json", "-e", &with_sdk(code)]).json();
    assert_eq!(outcome["ok"], true, "{outcome}");
    outcome
}

fn with_command() -> Sandbox {
    let command = Action::new("command", "", |_: Value| async { Ok(()) });
    Sandbox::hosted(|host| host.action(command.effect(Effect::Command)))
}

fn run_command(sandbox: &Sandbox) {
    wait(
        sandbox
            .host
            .begin_turn(sandbox.grant(Access::Full).checkpoints(true))
            .unwrap()
            .call("command", json!({})),
    )
    .unwrap();
}

#[test]
fn undo_walks_back_a_turn_at_a_time_past_turns_that_changed_nothing() {
    let sandbox = with_command().with([("a", "0")]);
    turn(&sandbox, "await fs.write('a', '1'); await fs.write('d/b', '1')");
    turn(&sandbox, "await fs.write('a', '2')");
    turn(&sandbox, "await fs.read('a')");
    run_command(&sandbox);
    assert_eq!(listed(&sandbox).len(), 3);
    for (a, has_folder) in [("1", true), ("0", false)] {
        sandbox.turnbox(&["undo"]).success();
        assert_eq!((sandbox.text("a").as_str(), sandbox.has("d")), (a, has_folder));
    }
    assert!(sandbox.turnbox(&["undo"]).stderr.contains("no turn left"));
}

#[test]
fn a_rollback_previews_asks_and_can_itself_be_rolled_back() {
    let sandbox = Sandbox::new().with([("a", "old"), ("d/b", "old")]);
    turn(&sandbox, "await fs.write('a', 'new'); await fs.write('d/b', 'new')");
    sandbox.put("d/mine", "unsaved");
    let latest = sandbox.tree();

    let unanswered = sandbox.turnbox(&["rollback", "k1"]);
    assert!(
        unanswered.status == Some(1) && unanswered.stderr.contains("deleted d/mine"),
        "{unanswered:?}"
    );
    assert!(
        sandbox
            .turnbox(&["rollback", "-y", "k1", "--access=read-only"])
            .stderr
            .contains("permission_denied")
    );
    assert!(sandbox.turnbox(&["rollback", "-y", "k1", "typo"]).stderr.contains("not_found"));
    assert_eq!(sandbox.tree(), latest);

    let done = sandbox.turnbox(&["rollback", "-y", "k1", "d", "--json"]).json();
    assert_eq!(
        ([sandbox.text("a"), sandbox.text("d/b")].concat().as_str(), sandbox.has("d/mine")),
        ("newold", false)
    );
    sandbox.turnbox(&["rollback", "-y", done["saved_as"].as_str().unwrap()]).success();
    assert_eq!(sandbox.tree(), latest);
}

#[test]
fn repositories_are_never_touched_and_their_files_are_captured() {
    let hook = "[core]\nfsmonitor = touch ran\n[filter \"x\"]\nclean = touch ran\n";
    let sandbox =
        Sandbox::new().with([("inner/a", "old\r\n"), (".gitattributes", "* filter=x text")]);
    for folder in [".", "inner"] {
        sandbox.git(&["init", "-q", folder]);
        sandbox.put(format!("{folder}/.git/config"), hook);
    }
    let before = sandbox.tree();
    turn(&sandbox, "await fs.write('inner/a', 'new'); await fs.write('inner/b', '')");
    sandbox.turnbox(&["undo"]).success();
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn a_rollback_never_deletes_what_it_did_not_capture() {
    let config = "agents: {default: {checkpoint_max_mb: 0.01}}";
    let sandbox = Sandbox::new().with([("../home/config.yaml", config)]);
    turn(&sandbox, "await fs.write('d/new', '')");
    let kept = ["d/node_modules/x", "d/large"];
    kept.iter()
        .for_each(|path| sandbox.put(path, vec![0; if *path == "d/large" { 20_000 } else { 1 }]));
    sandbox.turnbox(&["rollback", "-y", "k1"]).success();
    assert!(kept.iter().all(|path| sandbox.has(path)) && !sandbox.has("d/new"));
}

#[test]
fn a_rollback_never_writes_through_a_link() {
    let sandbox = Sandbox::new().with([("d/a", "old"), ("../beside/a", "theirs")]);
    turn(&sandbox, "fs.remove('d', { recursive: true })");
    sandbox.link("d", "../beside");
    sandbox.turnbox(&["rollback", "-y", "k1"]).success();
    assert_eq!([sandbox.text("d/a"), sandbox.text("../beside/a")], ["old", "theirs"]);
}

#[test]
fn a_rollback_restores_folder_modes_and_names_an_exact_way_back() {
    let sandbox = Sandbox::new().with([("private/a", ""), ("settings", "old")]);
    sandbox.set_mode("private", 0o700);
    let mode = || sandbox.tree()[std::path::Path::new("private")].0.clone();
    turn(&sandbox, "fs.remove('private', { recursive: true })");
    sandbox.put(".gitignore", "settings");
    sandbox.put("settings", "precious");
    assert!(sandbox.turnbox(&["rollback", "-y", "k1"]).success().contains("`turnbox undo c2`"));
    assert_eq!([mode(), sandbox.text("settings")], ["40700", "old"]);
    sandbox.turnbox(&["undo", "c2"]).success();
    assert_eq!(sandbox.text("settings"), "precious");
}

#[test]
fn a_skipped_checkpoint_is_reported_and_the_write_goes_on() {
    let sandbox = Sandbox::new();
    sandbox.put("../home/config.yaml", "agents: {default: {checkpoints: false}}");
    assert_eq!(
        (&turn(&sandbox, "fs.write('a', '1')")["warnings"], listed(&sandbox).len()),
        (&Value::Null, 0)
    );

    sandbox.put("../home/config.yaml", "");
    let mut without_git = sandbox.program(BINARY);
    without_git.env("PATH", "/nowhere").args([
        "call",
        "write_file",
        r#"{"path": "a", "content": "3"}"#,
    ]);
    let written = Printed::from(without_git.output().unwrap()).json();
    assert!(written["warning"].as_str().unwrap().contains("git is not on PATH"), "{written}");
    assert_eq!(sandbox.text("a"), "3");
}

#[test]
fn the_oldest_checkpoints_go_when_they_are_over_their_size() {
    let sandbox =
        Sandbox::new().with([("../home/config.yaml", "limits: {total_checkpoints: 200KiB}")]);
    for _ in 0..8 {
        turn(&sandbox, "fs.write('a', crypto.getRandomValues(new Uint8Array(60000)))");
    }
    let kept = listed(&sandbox);
    assert!((1..=3).contains(&kept.len()) && kept[0]["id"] == "k8", "{kept:?}");
    let folder = sandbox.path("../home/checkpoints");
    let sizes =
        tree(&folder).into_keys().map(|path| folder.join(path)).filter(|path| path.is_file());
    assert!(sizes.map(|path| fs::metadata(path).unwrap().len()).sum::<u64>() < 210 << 10);
    sandbox.turnbox(&["rollback", "-y", kept.last().unwrap()["id"].as_str().unwrap()]).success();
}

#[test]
fn a_newer_list_of_checkpoints_is_refused() {
    let sandbox = Sandbox::new();
    turn(&sandbox, "fs.write('a', '')");
    let repository = fs::read_dir(sandbox.path("../home/checkpoints")).unwrap().next().unwrap();
    fs::write(repository.unwrap().path().join("turnbox-checkpoints.json"), r#"{"format": 3}"#)
        .unwrap();
    assert!(sandbox.turnbox(&["checkpoints"]).stderr.contains("Upgrade turnbox"));
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn whatever_a_command_did_is_rolled_back(first in layout(), second in layout()) {
        let sandbox = with_command();
        sandbox.lay_out(&first);
        let before = sandbox.tree();
        run_command(&sandbox);
        sandbox.lay_out(&second);
        let after = sandbox.tree();
        for (id, wanted) in [("k1", before), ("k2", after)] {
            sandbox.turnbox(&["rollback", "-y", id]).success();
            prop_assert_eq!(sandbox.tree(), wanted);
        }
    }
}

#[test]
fn an_embedder_undoes_what_its_own_action_wrote() {
    let mut sandbox = Sandbox::new().with([("a", "old"), ("b", "old")]);
    let paths = ["a", "b"].map(|name| sandbox.path(name));
    let scribble = Action::new("scribble", "", move |_: Value| {
        paths.iter().for_each(|path| fs::write(path, "new").unwrap());
        async { Ok(()) }
    });
    sandbox.rehost(|host| host.action(scribble)).unwrap();
    let (host, workspace) = (&sandbox.host, sandbox.path(""));
    let turn = host.begin_turn(sandbox.grant(Access::Full).checkpoints(true)).unwrap();
    wait(turn.call("scribble", json!({}))).unwrap();
    wait(turn.end());

    let [checkpoint] = &wait(host.checkpoints(&workspace)).unwrap()[..] else { panic!() };
    assert_eq!(checkpoint.before, "scribble");
    let changes = wait(host.roll_back(&workspace, &checkpoint.id, Some("a"))).unwrap();
    assert_eq!((changes.len(), &*changes[0].path), (1, "a"));
    assert_eq!([sandbox.text("a"), sandbox.text("b")], ["old", "new"]);
    wait(host.undo_turn(&workspace)).unwrap();
    assert_eq!(sandbox.text("b"), "old");
}
