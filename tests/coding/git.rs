//! The git tools, on real repositories.

use serde_json::{Value, json};
use turnbox::ErrorCode::{NotFound, OutsideWorkspace, PermissionDenied};
use turnbox::{Access, Turn};

use crate::sandbox::{Printed, Sandbox, assert_says, refusal};
use crate::shell::call;

fn sh(sandbox: &Sandbox, script: &str) {
    let commit = "commit() { git add -A; git -c user.name=agent -c user.email=agent@example.com commit -qm \"$1\"; }";
    Printed::from(
        sandbox.program("sh").args(["-ec", &format!("{commit}; {script}")]).output().unwrap(),
    )
    .success();
}

/// Everything that must not be seen has `kraken` in it.
fn repository() -> Sandbox {
    let key = "-----BEGIN PRIVATE KEY-----\n1\n2\n3\n4\nkraken\n";
    let sandbox = Sandbox::new().with([
        ("app/é [1].txt", "one\ntwo\n"),
        ("app/.env", "kraken"),
        ("app/door", key),
        ("kraken.hush", "kraken"),
    ]);
    sh(
        &sandbox,
        "git init -qb main .; commit First; for name in app/* app/.env *.hush; do echo more >>\"$name\"; done; commit 'Second\n\nWhy.'",
    );
    sandbox
}

fn reading(sandbox: &Sandbox) -> Turn {
    sandbox.ruled(Access::ReadOnly, &["deny read(*.hush)"])
}

fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[test]
fn a_read_only_turn_reads_the_history() {
    let sandbox = repository().with([
        ("app/é [1].txt", ""),
        ("new/a", ""),
        ("mine", ""),
        (".git/info/exclude", "mine"),
    ]);
    let (turn, file) = (reading(&sandbox), "app/é [1].txt");
    let files = json!([{ "path": file, "status": " M" }, { "path": "new/a", "status": "??" }]);
    assert_eq!(
        call(&turn, "git_status", json!({})),
        json!({ "branch": "main", "files": files, "file_count": 2 })
    );

    let log = |input| each(&call(&turn, "git_log", input)["commits"], "message");
    assert_eq!(log(json!({ "path": file })), json!(["Second", "First"]));
    assert_eq!(log(json!({ "revision": "HEAD~1..main" })), json!(["Second"]));
    assert_eq!(log(json!({ "offset": 1 })), json!(["First"]));
    assert_eq!(call(&turn, "git_log", json!({ "limit": 1 }))["next_offset"], 1);

    let shown = call(&turn, "git_show", json!({}));
    assert!(
        shown["message"] == "Second\n\nWhy."
            && shown["diff"].as_str().unwrap().ends_with(" two\n+more\n"),
        "{shown}"
    );
    assert_eq!(
        call(&turn, "git_show", json!({ "revision": "HEAD^", "path": file, "content": true }))["text"],
        "one\ntwo\n"
    );
    let blamed = call(&turn, "git_blame", json!({ "path": file }))["lines"].take();
    assert_eq!(
        json!(["message", "start_line", "text"].map(|field| each(&blamed, field))),
        json!([["First", "Second"], [1, 3], ["one\ntwo\n", "more\n"]])
    );
    for revision in ["--output=made", "HEAD:app/.env", "^HEAD", "nowhere"] {
        assert_says(
            &refusal(&turn, "git_show", json!({ "revision": revision })),
            NotFound,
            "no commit",
        );
    }
    assert_says(
        &Sandbox::new().call("git_log", json!({})).unwrap_err(),
        NotFound,
        "no git repository",
    );
}

#[test]
fn old_commits_show_no_secret_and_nothing_that_is_denied() {
    let sandbox = repository().with([("kraken.hush", "changed")]);
    let turn = reading(&sandbox);
    assert_eq!(call(&turn, "git_status", json!({}))["file_count"], 0);
    sh(
        &sandbox,
        "git rm -qf app/door app/.env *.hush; echo >d; commit Third; rm d; mkdir d; echo kraken >d/a.hush; commit Fourth",
    );
    for revision in ["HEAD", "HEAD~1", "HEAD~2", "HEAD~3"] {
        let shown = call(&turn, "git_show", json!({ "revision": revision }));
        assert!(!shown.to_string().contains("kraken"), "{shown}");
        assert!(
            revision == "HEAD" || shown["skipped"] == json!(["app/.env", "app/door"]),
            "{shown}"
        );
    }
    for path in ["app/.env", "app/door", "kraken.hush"] {
        let input = json!({ "revision": "HEAD~2", "path": path });
        assert_eq!(refusal(&turn, "git_blame", input).code, PermissionDenied);
        let input = json!({ "revision": "HEAD~2", "path": path, "content": true });
        assert_eq!(refusal(&turn, "git_show", input.clone()).code, PermissionDenied);
        assert!(
            call(&sandbox.turn(Access::Full), "git_show", input).to_string().contains("kraken")
        );
    }
}

#[test]
fn they_keep_to_the_workspace_and_run_nothing_that_the_repository_configures() {
    let sandbox = repository()
        .with([(".gitattributes", "* filter=x diff=x"), ("app/é [1].txt", "one\ntwo\nMORE\n")]);
    let keys = "core.fsmonitor core.pager diff.external diff.x.command diff.x.textconv filter.x.clean gpg.program";
    sh(
        &sandbox,
        &format!(
            "git worktree add -q ../tree; for key in {keys}; do git config $key \"touch $PWD/ran; cat\"; done"
        ),
    );
    let within = |folder| {
        sandbox
            .host
            .begin_turn(sandbox.grant(Access::ReadOnly).workspace(sandbox.path(folder)))
            .unwrap()
    };
    let turn = within("app");
    assert_eq!(each(&call(&turn, "git_status", json!({}))["files"], "path"), json!(["é [1].txt"]));
    let shown = call(&turn, "git_show", json!({})).to_string();
    assert!(shown.contains("a/é [1].txt") && !shown.contains("kraken"), "{shown}");
    call(&turn, "git_blame", json!({ "path": "é [1].txt" }));
    assert_eq!(
        refusal(&turn, "git_log", json!({ "path": "../kraken.hush" })).code,
        OutsideWorkspace
    );
    assert!(!sandbox.has("ran"));

    assert_eq!(call(&within("../tree"), "git_status", json!({}))["branch"], "tree");
    sandbox.put("../other/.git", format!("gitdir: {}", sandbox.path(".git").display()));
    assert_says(
        &refusal(&within("../other"), "git_log", json!({})),
        OutsideWorkspace,
        "another repository",
    );
}

#[test]
fn history_is_not_mistaken_for_links_moves_or_encodings() {
    let sandbox = Sandbox::new().with((0..60).map(|n| (format!("old/{n}"), format!("{n}\n"))));
    sh(
        &sandbox,
        r"git init -q .; echo a >a; echo b >b; printf 'caf\351\n' >c; commit One; mv old new; ln -sf b a; commit Two",
    );
    let turn = sandbox.turn(Access::ReadOnly);
    let earlier = |path| json!({ "revision": "HEAD^", "path": path, "content": true });
    assert_eq!(call(&turn, "git_show", earlier("a"))["text"], "a\n");
    assert_eq!(refusal(&turn, "git_show", earlier("c")).code, turnbox::ErrorCode::BinaryFile);
    assert_eq!(
        call(&turn, "git_show", json!({}))["diff"].as_str().unwrap().matches("rename to").count(),
        60
    );

    sandbox.put(".git/objects/info/alternates", "");
    assert_eq!(refusal(&turn, "git_log", json!({})).code, OutsideWorkspace);
}
