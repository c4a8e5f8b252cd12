//! A workspace in memory, held to what one on a disk does.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::{Value, json};
use turnbox::ErrorCode::{BadRequest, Conflict, PermissionDenied, TooLarge, UnsupportedCapability};
use turnbox::{
    Access, Error, Grant, Language, MemoryWorkspace, Message, Mode, Outcome, Runner, Script, Turn,
    TurnBuilder, Wake,
};

use super::{names, run};
use crate::sandbox::{Sandbox, assert_says, error_of, value_of, wait, with_sdk};

fn on(files: &MemoryWorkspace, grant: Grant) -> TurnBuilder {
    Turn::builder(grant).workspace(files.clone())
}

fn writing(files: &MemoryWorkspace) -> TurnBuilder {
    on(files, Grant::new().access(Access::Approval))
}

/// All of it that does not depend on when or where it ran.
fn essence(outcome: Outcome) -> Value {
    let changes: Vec<_> = outcome.changes.iter().map(|it| json!([it.path, it.kind])).collect();
    json!([outcome.value, outcome.error.map(|it| it.code), changes, outcome.diff])
}

const EVERYTHING: &str =
    "[(await fs.readMany(await fs.glob('**'))).map(({ path, content }) => [path, content]),
    (await fs.list('.')).map(({ name, type }) => [name, type])]";

fn steps() -> impl Strategy<Value = String> {
    let path = || prop::sample::select(&["a", "A", "b.txt", "d", "d/a", "d/e", "d/e/f", "g/a"][..]);
    prop_oneof![
        3 => (path(), "[xy]{0,3}").prop_map(|(path, text)| format!("fs.write('{path}', '{text}\\n')")),
        1 => path().prop_map(|path| format!("fs.append('{path}', 'z')")),
        1 => path().prop_map(|path| format!("fs.edit('{path}', 'x', 'q')")),
        1 => path().prop_map(|path| format!("fs.mkdir('{path}')")),
        1 => (path(), any::<bool>()).prop_map(|(path, all)| format!("fs.remove('{path}', {{ recursive: {all} }})")),
        2 => (path(), path()).prop_map(|(from, to)| format!("fs.move('{from}', '{to}', {{ overwrite: true }})")),
        1 => (path(), path()).prop_map(|(from, to)| format!("fs.copy('{from}', '{to}')")),
        1 => (0..3).prop_map(|back| format!("tools.workspace_history().then((it) => tools.workspace_undo({{ change_id: it.changes[{back}].change_id }}))")),
    ]
}

#[test]
fn any_changes_come_out_as_on_a_disk() {
    let sandbox = Sandbox::new();
    let modes = prop::sample::select(&[Mode::Apply, Mode::Apply, Mode::Atomic, Mode::DryRun][..]);
    let scripts = prop::collection::vec((prop::collection::vec(steps(), 1..6), modes), 1..5);
    let config = ProptestConfig {
        cases: 30,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let compare = |scripts: Vec<(Vec<String>, Mode)>| {
        let folder = tempfile::tempdir_in(sandbox.path("")).unwrap().keep();
        let turns = [
            sandbox.grant(Access::Approval).workspace(folder).into(),
            writing(&MemoryWorkspace::new()),
        ];
        let turns = turns.map(|turn| sandbox.host.begin_turn(turn).unwrap());
        for (steps, mode) in scripts {
            let each = steps
                .iter()
                .map(|step| format!("await {step}.then(() => 'ok', (error) => error.code), "));
            let code = format!("[{}{EVERYTHING}, fs.search('x')]", each.collect::<String>());
            let [disk, memory] = turns
                .each_ref()
                .map(|turn| essence(wait(turn.run_code(Script::new(with_sdk(&code)).mode(mode)))));
            prop_assert!(disk[1].is_null(), "{}", disk);
            prop_assert_eq!(memory, disk);
        }
        Ok(())
    };
    TestRunner::new(config).run(&scripts, compare).unwrap();
}

#[test]
fn each_file_tool_gives_what_it_does_on_a_disk() {
    let given = [
        ("src/a.py", "def one():\n    return 1\n"),
        (".gitignore", "out/\n"),
        ("out/x.py", "def one(): ...\n"),
        ("t.csv", "\u{feff}a;b\r\n1;2\r\n"),
        (".env", "KEY=one\n"),
        ("private/p", "one"),
        ("lib.js", "export default 2"),
    ];
    let (sandbox, files) = (Sandbox::new().with(given), MemoryWorkspace::new());
    given.iter().for_each(|(path, content)| files.write(path, *content).unwrap());
    let grant = sandbox
        .grant(Access::Approval)
        .deny("read(private/**)".parse().unwrap())
        .imports(turnbox::Imports::Workspace);
    let turns = [grant.clone().into(), on(&files, grant)]
        .map(|turn| sandbox.host.begin_turn(turn).unwrap());
    let link = "diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+src/a.py\n\\ No newline at end of file\n";
    for code in [
        "tools.workspace_read({ path: 'src/a.py' })",
        "tools.workspace_search({ query: 'one' })",
        "tools.search_files({ pattern: 'o.e' })",
        "tools.workspace_glob({ pattern: '**' })",
        "tools.workspace_outline({})",
        "csv.parse(await fs.readBytes('t.csv'))",
        "fs.read('.env')",
        "fs.read('private/p')",
        "fs.read('../beside')",
        "import two from './lib.js'; two",
        "tools.workspace_checkpoint({ name: 'before' })",
        "(await tools.workspace_edit({ path: 'src/a.py', old_string: '1', new_string: '(' })).warning",
        &format!("await fs.applyPatch({}); fs.read('l')", json!(link)),
        "await fs.write('s.xlsx', xlsx.write([{ name: 'S', rows: [[1]] }])); (await documents.read('s.xlsx')).pages",
        "(await tools.workspace_diff({ path: 'src' })).diff",
        "(await tools.workspace_rollback({ name: 'before' })).files",
        "(await tools.workspace_history()).changes.map(({ source }) => source)",
        "tools.workspace_recovery_status()",
        EVERYTHING,
    ] {
        let [disk, memory] = turns.each_ref().map(|turn| essence(run(turn, code)));
        assert_eq!(memory, disk, "{code}");
    }
    assert_eq!(files.read("src/a.py").unwrap(), given[0].1.as_bytes());
}

#[test]
fn python_opens_its_files_and_nothing_touches_a_disk() {
    let (sandbox, files) = (Sandbox::new(), MemoryWorkspace::new());
    files.write("/in/n.txt", "41").unwrap();
    let code = "import os, sqlite3\nn = int(open('in/n.txt').read())\nopen('out.txt', 'w').write(str(n + 1))\n\
                db = sqlite3.connect('d.db'); db.execute('create table t (a)'); db.commit(); db.close()\nsorted(os.listdir())";
    let turn = sandbox.host.tenant("acme").begin_turn(writing(&files)).unwrap();
    let outcome = wait(turn.run_code(Script::new(code).language(Language::Python)));
    assert_eq!(value_of(outcome), json!(["d.db", "in", "out.txt"]));
    assert_eq!(
        (files.paths(), files.read("out.txt").unwrap()),
        (["d.db", "in/n.txt", "out.txt"].map(String::from).into(), b"42".into())
    );
    assert!(!sandbox.has("../home"));
}

#[test]
fn it_has_nothing_that_needs_a_disk() {
    let sandbox = Sandbox::new().with([("../beside", "")]);
    let turn =
        sandbox.host.begin_turn(on(&MemoryWorkspace::new(), sandbox.grant(Access::Full))).unwrap();
    for (tool, input, code) in [
        ("shell_exec", json!({ "command": "true" }), PermissionDenied),
        ("git_log", json!({}), UnsupportedCapability),
        ("list_workspaces", json!({}), UnsupportedCapability),
        ("lock_files", json!({ "paths": ["a"] }), UnsupportedCapability),
    ] {
        assert_says(&wait(turn.call(tool, input)).unwrap_err(), code, "in memory");
        assert!(!names(turn.tools()).contains(&tool.into()));
    }
    let outside = wait(turn.call("workspace_read", json!({ "path": sandbox.path("../beside") })));
    assert_says(&outside.unwrap_err(), PermissionDenied, "in memory");
    assert_eq!(wait(turn.call("get_workspace", json!({}))).unwrap()["path"], "/workspace");
}

#[test]
fn its_files_and_its_history_are_bounded() {
    let (sandbox, files) = (Sandbox::new(), MemoryWorkspace::new());
    let turn =
        sandbox.host.begin_turn(writing(&files).limits(|it| it.workspace_bytes = 10_000)).unwrap();
    for large in [
        "fs.writeMany(['a', 'b'].map((path) => ({ path, content: 'x'.repeat(6000) })))",
        "fs.writeMany(Array.from({ length: 50 }, (_, n) => ({ path: `${n}`, content: '' })))",
    ] {
        assert_says(&error_of(run(&turn, large)), TooLarge, "nothing was changed");
    }
    assert_eq!(files.paths(), [""; 0]);
    let rewrite = "for (const c of 'abcdefgh') await fs.write('a', c.repeat(3000)); (await tools.workspace_history()).changes";
    let kept = value_of(run(&turn, rewrite));
    assert_eq!(kept.as_array().unwrap().len(), 2);
    wait(turn.call("workspace_undo", json!({ "change_id": kept[0]["change_id"] }))).unwrap();
    assert_eq!(files.read("a").unwrap(), [b'g'; 3000]);

    for (path, code) in [("", BadRequest), ("../a", BadRequest), ("a/b", Conflict)] {
        assert_eq!(files.write(path, "").unwrap_err().code, code, "{path}");
    }
    assert_eq!(error_of(run(&turn, "fs.write('n'.repeat(256), '')")).code, BadRequest);
    assert_eq!([files.remove("a"), files.remove("a")], [Ok(true), Ok(false)]);
}

#[test]
fn an_agent_finds_its_attachments_there() {
    struct Reads;
    impl Runner for Reads {
        async fn take_turn(&self, turn: Arc<Turn>, wake: Wake) -> Result<String, Error> {
            Ok(turn.call("workspace_read", json!({ "path": wake.attachments[0] })).await?["text"]
                .to_string())
        }
    }
    let (sandbox, files) = (Sandbox::new(), MemoryWorkspace::new());
    sandbox.host.add_agent(on(&files, Grant::new().agent("reader")), Reads).unwrap();
    let sent = wait(sandbox.host.send(Message::to("reader", "Read it.").attach("a.txt", "hello")))
        .unwrap();
    wait(sandbox.host.deliver_due()).unwrap();
    assert_eq!(wait(sandbox.host.call_status(&sent.call_id)).unwrap().reply.unwrap(), "\"hello\"");
    assert_eq!(files.paths(), ["inbox/a.txt"]);
}

#[test]
fn a_paused_run_goes_on_only_in_its_own() {
    let (sandbox, files) = (Sandbox::new(), MemoryWorkspace::new());
    let grant = Grant::new()
        .access(Access::Approval)
        .ask("write(b)".parse().unwrap())
        .pause_unattended(true);
    let begin = |files| sandbox.host.begin_turn(on(files, grant.clone())).unwrap();
    let paused = run(&begin(&files), "await fs.write('a', ''); await fs.write('b', '')");
    wait(sandbox.host.approve(&paused.error.unwrap().approval_id.unwrap(), false)).unwrap();
    let (id, other) = (paused.run_id.unwrap(), MemoryWorkspace::new());
    assert_eq!(error_of(wait(begin(&other).resume(&id))).code, turnbox::ErrorCode::NotFound);
    value_of(wait(begin(&files).resume(&id)));
    assert_eq!(files.paths(), ["a", "b"]);
}
