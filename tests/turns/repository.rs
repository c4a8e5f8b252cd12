use serde_json::{Value, json};
use turnbox::ErrorCode::{BadRequest, Conflict, OutsideWorkspace, PermissionDenied};
use turnbox::{Access, FolderChange, Grant, Turn};

use super::{Obedient, Office, refusal};
use crate::sandbox::{assert_says, wait};
use crate::shell::{call, stdout};

const GIT: &str = "git -c user.name=t -c user.email=t@example.invalid -c core.hooksPath=/dev/null";

impl Office {
    fn with_repository() -> Self {
        let office = Self::new();
        office.put("app/main.txt", "one\n");
        office.put(".gitattributes", "*.txt filter=own\n");
        stdout(
            &office.begin("a"),
            &format!("git init -qb trunk && git add . && {GIT} commit -qm start"),
        );
        office
    }

    fn apart(&self, agent: &str) -> Grant {
        self.own("a").agent(agent).worktree(true)
    }

    fn begin_apart(&self, agent: &str) -> Turn {
        self.host.begin_turn(self.apart(agent)).unwrap()
    }
}

#[test]
fn each_agent_has_a_worktree_that_lasts_and_its_peers_see_how_far_ahead() {
    let mut office = Office::with_repository();
    let turn = office.begin_apart("x");
    let own = call(&turn, "get_workspace", json!({}));
    assert_eq!(
        json!([own["branch"], own["base_branch"], own["private"]]),
        json!(["turnbox/x", "trunk", true])
    );
    assert_eq!(
        std::path::Path::new(own["repo_path"].as_str().unwrap()),
        office.path("").canonicalize().unwrap()
    );
    call(&turn, "write_file", json!({ "path": "app/main.txt", "content": "two\n" }));
    assert_eq!(
        stdout(&turn, &format!("{GIT} commit -qam two && git status --short && pwd")).trim(),
        own["path"]
    );
    assert_eq!(office.text("app/main.txt"), "one\n");
    let warning = call(&turn, "finish", json!({ "summary": "Done." }))["warning"].take();
    assert!(
        warning
            .as_str()
            .unwrap()
            .starts_with("turnbox/x has 1 commit not yet integrated into trunk")
    );

    office.restart(|host| host);
    assert_eq!(
        call(&office.begin_apart("x"), "arc_get_workspace", json!({ "room_id": "r" }))["path"],
        own["path"]
    );
    let ahead = |turn: Turn| -> Value {
        let listed = call(&turn, "list_workspaces", json!({}))["workspaces"].take();
        listed
            .as_array()
            .unwrap()
            .iter()
            .map(|peer| json!([peer["branch"], peer["ahead"]]))
            .collect()
    };
    assert_eq!(
        ahead(office.begin_apart("y.lock")),
        json!([["turnbox/y%lock", 0], ["turnbox/x", 1]])
    );
    stdout(&office.begin("a"), &format!("{GIT} merge -q turnbox/x"));
    assert_eq!(
        ahead(office.begin("a")),
        json!([["trunk", 0], ["turnbox/x", 0], ["turnbox/y%lock", 0]])
    );

    // Its commits are on its branch, so they outlast its folder.
    std::fs::remove_dir_all(own["path"].as_str().unwrap()).unwrap();
    let within = office.host.begin_turn(office.apart("x").workspace(office.path("app"))).unwrap();
    assert_eq!(call(&within, "workspace_read", json!({ "path": "main.txt" }))["text"], "two\n");

    stdout(
        &within,
        &format!(
            "git switch -qc own && {GIT} commit -qam three --allow-empty && echo 3 > main.txt && {GIT} commit -qam four"
        ),
    );
    let locked = call(&office.begin("a"), "lock_files", json!({ "paths": [own["path"]] }));
    assert_eq!(locked["locks"][0]["path"], ".");
    let warning = call(&within, "finish", json!({ "summary": "Done." }))["warning"].take();
    assert!(warning.as_str().unwrap().starts_with("own has 2 commits"), "{warning}");

    let (grant, runner) = (office.apart("x"), Obedient(office.log.clone()));
    office.restart(|host| host.agent(grant, runner));
    assert_eq!(wait(office.host.set_workspace("x", None)).unwrap(), FolderChange::KeptWorktree);
}

#[test]
fn making_a_worktree_runs_nothing_from_the_repository() {
    let office = Office::with_repository();
    let mark = format!("touch {}", office.path("ran").display());
    for hook in ["post-checkout", "reference-transaction", "post-index-change"] {
        office.put(format!(".git/hooks/{hook}"), format!("#!/bin/sh\n{mark}"));
        office.set_mode(&format!(".git/hooks/{hook}"), 0o755);
    }
    office.put(".git/hidden", format!("[filter \"own\"]\nsmudge = {mark}\nrequired = true\n"));
    let more = format!(
        "[core]\nfsmonitor = {mark}\n[includeIf \"onbranch:turnbox/**\"]\npath = {}\n",
        office.path(".git/hidden").display()
    );
    office.put(".git/config", office.text(".git/config") + &more);
    let turn = office.begin_apart("x");
    assert_eq!(call(&turn, "workspace_read", json!({ "path": "app/main.txt" }))["text"], "one\n");
    call(&turn, "finish", json!({ "summary": "Done." }));
    assert!(!office.has("ran"));
}

#[test]
fn a_worktree_needs_a_repository_and_leave_to_write() {
    let office = Office::with_repository();
    let reader = office.host.begin_turn(office.apart("x").access(Access::ReadOnly)).unwrap();
    assert_says(
        &refusal(&reader, "get_workspace", json!({})),
        PermissionDenied,
        "--access approval",
    );
    assert!(!office.has(".git/worktrees"));
    assert_says(
        &office.host.begin_turn(office.own("b").worktree(true)).unwrap_err(),
        BadRequest,
        "not in a git repository",
    );
    assert_eq!(call(&office.begin("b"), "get_workspace", json!({}))["branch"], Value::Null);
}

#[test]
fn locks_are_shared_across_worktrees_name_their_holder_and_expire() {
    let office = Office::with_repository();
    let (x, y) = (office.begin_apart("x"), office.begin("a"));
    let absolute =
        format!("{}/app/main.txt", call(&x, "get_workspace", json!({}))["path"].as_str().unwrap());
    let locked = call(&x, "lock_files", json!({ "paths": [absolute, "docs"], "ttl": "1m" }));
    assert_eq!(locked["rewritten"], json!({ absolute: "app/main.txt" }));

    for path in ["app", r"app\main.txt", "docs/new.md"] {
        assert_says(
            &refusal(&y, "lock_files", json!({ "paths": ["free", path] })),
            Conflict,
            "`x` holds",
        );
    }
    assert_says(
        &refusal(&y, "unlock_files", json!({ "paths": ["docs"] })),
        Conflict,
        "`x` holds docs",
    );
    assert_says(&refusal(&y, "lock_files", json!({ "paths": ["../b"] })), OutsideWorkspace, "../b");
    call(&office.begin("b"), "lock_files", json!({ "paths": ["docs"] }));
    call(&x, "unlock_files", json!({ "paths": ["./docs/"] }));
    let held =
        json!([{ "path": "app/main.txt", "holder": "x", "expires": "2027-01-15T08:01:00Z" }]);
    assert_eq!(call(&y, "list_locks", json!({}))["locks"], held);
    office.after(60);
    call(&y, "lock_files", json!({ "paths": ["app"] }));
}
