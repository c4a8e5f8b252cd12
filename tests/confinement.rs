//! Paths stay inside the workspace, off `.git`, and off turnbox's own files.

use serde_json::json;
use turnbox::ErrorCode::{BadRequest, NotFound, OutsideWorkspace, PermissionDenied};
use turnbox::{Access, Grant, Host};

use crate::sandbox::{CACHE, Sandbox, assert_says, error_of, tree, value_of, wait, with_sdk};

#[test]
fn no_path_leaves_the_workspace() {
    let sandbox = Sandbox::new().with([("../out/secret", "s"), ("d/a", "")]);
    sandbox.link("up", "../out");
    sandbox.link("absolute", sandbox.path("../out"));
    sandbox.link("d/chain", "../up");
    sandbox.link("dangling", "../out/new");
    let before = tree(&sandbox.path("../out"));
    for path in [
        "../out/secret",
        "d/../../out/secret",
        "/../out/secret",
        "up/secret",
        "absolute/secret",
        "d/chain/secret",
        "dangling",
    ] {
        for call in [
            "read(p)",
            "exists(p)",
            "write(p, 'x')",
            "mkdir(p)",
            "copy(p, 'c')",
            "copy('d/a', p, { overwrite: true })",
            "search('s', { path: p })",
            "glob('*', { cwd: p })",
        ] {
            let outcome = wait(
                sandbox
                    .turn(Access::Full)
                    .run_code(with_sdk(&format!("const p = '{path}'; fs.{call}"))),
            );
            assert_eq!(error_of(outcome).code, OutsideWorkspace, "{call} on {path}");
        }
    }
    assert_eq!(
        sandbox.value("[await fs.glob('**/*'), await fs.search('s')]"),
        json!([["d/a"], []])
    );
    assert_eq!(sandbox.error("fs.glob('../out/*')").code, OutsideWorkspace);
    assert_eq!(sandbox.error("fs.move('d/a', 'up/a')").code, OutsideWorkspace);
    assert_eq!(sandbox.value("(await fs.remove('up', { recursive: true })).path"), "up");
    assert_eq!(tree(&sandbox.path("../out")), before);
}

#[test]
fn links_inside_the_workspace_work_and_survive() {
    let sandbox = Sandbox::new().with([("d/a", "1")]);
    sandbox.link("relative", "d/a");
    sandbox.link("absolute", sandbox.path("d"));
    sandbox.link("loop", "loop");
    assert_eq!(sandbox.value("await fs.write('relative', '2'); fs.read('absolute/a')"), "2");
    assert!(sandbox.path("relative").is_symlink());
    assert_says(&sandbox.error("fs.read('loop')"), BadRequest, "loop of links");
}

#[test]
fn an_absolute_path_is_the_hosts_in_a_tool_and_the_workspaces_in_the_sdk() {
    let sandbox = Sandbox::new().with([("a", "in"), ("../b", "out")]);
    let (inside, outside) = (sandbox.path("a"), sandbox.path("../b"));
    assert_eq!(
        sandbox.value(&format!("[fs.read('/a'), (await fs.readFile({inside:?})).path]")),
        json!(["in", "a"])
    );
    // A path with a drive cannot be taken from the workspace's top.
    let code = if cfg!(windows) { OutsideWorkspace } else { NotFound };
    assert_eq!(sandbox.error(&format!("fs.read({outside:?})")).code, code);
    assert_eq!(sandbox.call("workspace_read", json!({ "path": inside })).unwrap()["text"], "in");

    let full = sandbox.turn(Access::Full);
    assert_eq!(
        wait(full.call("workspace_read", json!({ "path": outside }))).unwrap()["text"],
        "out"
    );
    let written = wait(full.call("write_file", json!({ "path": outside, "content": "" })));
    assert_eq!(written.unwrap_err().code, OutsideWorkspace);
}

#[test]
fn a_write_never_reaches_through_a_hard_link() {
    let sandbox = Sandbox::new().with([("../out", "old")]);
    std::fs::hard_link(sandbox.path("../out"), sandbox.path("in")).unwrap();
    let _ = sandbox.value("await fs.move('in', 'moved'); await fs.edit('moved', 'old', 'new')");
    assert_eq!([sandbox.text("../out"), sandbox.text("moved")], ["old", "new"]);
}

#[test]
fn the_git_rule_holds_through_links_case_and_parents() {
    let sandbox = Sandbox::new().with([
        ("real-git/config", ""),
        ("sub/.git/config", ""),
        ("plain/config", ""),
        ("team-hooks/README", ""),
    ]);
    sandbox.link("real-git/hooks", "../team-hooks");
    sandbox.link(".git", "real-git");
    sandbox.link("hooks", "sub/.git");
    let before = sandbox.tree();
    for call in [
        "write('.git/config', 'x')",
        "write('real-git/config', 'x')",
        "write('hooks/pre-commit', 'x')",
        "write('team-hooks/pre-commit', 'x')",
        "write('new/.GIT/config', 'x')",
        "write('new/.git', 'gitdir: ../plain')",
        "mkdir('sub/.git/hooks')",
        "move('plain', 'plain2/.git')",
        "move('sub', 'elsewhere')",
        "move('sub/.git/config', 'config')",
        "copy('sub', 'again')",
        "remove('sub', { recursive: true })",
        "remove('.git')",
        "writeMany([{ path: 'fine', content: '' }, { path: 'sub/.git/config', content: null }])",
    ] {
        assert_says(&sandbox.error(&format!("fs.{call}")), PermissionDenied, "needs full access");
    }
    assert_eq!(sandbox.tree(), before);
    assert_eq!(
        sandbox.value("(await fs.write('.github/.gitignore', '')).path"),
        ".github/.gitignore"
    );
}

#[test]
fn turnboxs_own_files_are_out_of_reach_even_with_full_access() {
    let sandbox = Sandbox::new().with([("a", "secret"), ("deep/state/config.yaml", "# secret")]);
    sandbox.link("via", "deep");
    sandbox.link("peek", "deep/state/config.yaml");
    let host = Host::builder()
        .home(sandbox.path("via/state"))
        .cache(CACHE)
        .limits(Sandbox::limits())
        .build()
        .unwrap();
    let turn = host.begin_turn(sandbox.grant(Access::Full)).unwrap();
    let run = |code: &str| wait(turn.run_code(with_sdk(code)));
    for call in [
        "read('deep/state/config.yaml')",
        "read('peek')",
        "write('deep/STATE/config.yaml', '')",
        "write('via/state/plugins/p.wasm', '')",
        "list('deep/state')",
        "move('deep', 'other')",
        "copy('deep', 'other')",
        "remove('deep', { recursive: true })",
        "remove('via')",
        "move('a', 'via', { overwrite: true })",
    ] {
        assert_says(&error_of(run(&format!("fs.{call}"))), PermissionDenied, "turnbox's own");
    }
    let seen = value_of(run(
        "[fs.glob('**/*'), fs.list('deep'), (await fs.search('secret')).length, fs.write('deep/ok', '').then(() => 1)]",
    ));
    assert_eq!(seen, json!([["a"], [], 1, 1]));

    let compiled =
        wait(turn.call("workspace_list", json!({ "path": format!("{CACHE}/compiled") })));
    assert_eq!(compiled.unwrap_err().code, PermissionDenied);
    assert_says(
        &host.begin_turn(Grant::new().workspace(sandbox.path("deep/state/store"))).unwrap_err(),
        BadRequest,
        "turnbox's own",
    );
}

#[test]
fn a_configuration_file_in_the_workspace_is_out_of_reach() {
    let sandbox = Sandbox::new().with([("turnbox.yaml", "agents: {}")]);
    let script = with_sdk("fs.write('turnbox.yaml', '')");
    let printed = sandbox.turnbox(&[
        "run",
        "-e",
        &script,
        "--config",
        "turnbox.yaml",
        "--access",
        "full",
        "--json",
    ]);
    assert_eq!(printed.json()["error"]["code"], "permission_denied");
}
