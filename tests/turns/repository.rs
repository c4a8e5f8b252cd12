use std::path::Path;

use serde_json::{Value, json};
use turnbox::ErrorCode::{BadRequest, Conflict, OutsideWorkspace, PermissionDenied};
use turnbox::{Access, FolderChange, Grant, Turn};

use super::{Obedient, Office, refusal};
use crate::sandbox::{BINARY, Printed, assert_says, wait};
use crate::shell::{call, stdout};

pub const GIT: &str =
    "git -c user.name=t -c user.email=t@example.invalid -c core.hooksPath=/dev/null";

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

    pub fn apart(&self, agent: &str) -> Grant {
        self.own("a").agent(agent).worktree(true)
    }

    pub fn begin_apart(&self, agent: &str) -> Turn {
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
        Path::new(own["repo_path"].as_str().unwrap()),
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
    let hook = format!(
        "[hook \"own\"]\ncommand = {mark}\nevent = reference-transaction\nevent = post-index-change\n"
    );
    office.put(".git/config", office.text(".git/config") + &more + &hook);
    let turn = office.begin_apart("x");
    assert_eq!(call(&turn, "workspace_read", json!({ "path": "app/main.txt" }))["text"], "one\n");
    call(&turn, "finish", json!({ "summary": "Done." }));
    assert!(!office.has("ran"));
}

/// The binary, with the git of `folder` and an agent that has a worktree.
fn call_with_git(office: &Office, folder: &Path, tool: &str, input: &Value) -> Printed {
    let agent = json!({ "workspace": office.path(""), "worktree": true, "access": "full" });
    office.put("../home/config.yaml", json!({ "agents": { "x": agent } }).to_string());
    let mut host = office.program(BINARY);
    host.args(["call", "--agent", "x", tool, &input.to_string()]);
    Printed::from(host.env("PATH", format!("{}:/usr/bin:/bin", folder.display())).output().unwrap())
}

#[test]
#[ignore = "needs Debian's git, and the newest in NEWEST_GIT"]
fn no_git_runs_the_hooks_that_a_configuration_sets() {
    let newest = std::env::var("NEWEST_GIT").unwrap();
    let modern = "--object-format=sha256 --ref-format=reftable";
    for (folder, formats) in [("/usr/bin", ""), (&newest, ""), (&newest, modern)] {
        let office = Office::new();
        office.put("a.txt", "one\n");
        let git = |script: &str| {
            let script = format!("PATH={folder}:$PATH; {script}");
            stdout(&office.begin("a"), &script)
        };
        git(&format!(
            "git init -qb trunk {formats} && git add . && {GIT} commit -qm start
             git config core.autocrlf true; git config hook.own.command 'touch {}'
             git config hook.own.event reference-transaction
             git config --add hook.own.event post-index-change",
            office.path("ran").display()
        ));
        let own = call_with_git(&office, folder.as_ref(), "get_workspace", &json!({})).success();
        assert!(!office.has("ran"), "{folder}");

        let own: Value = serde_json::from_str(&own).unwrap();
        let look = format!("cd {}; cat a.txt; git status -sb", own["path"]);
        assert_eq!(git(&look), "one\r\n## turnbox/x\n", "{folder}");
        git("git branch other");
        assert!(office.has("ran") || folder != newest, "the newest git has such hooks");
    }
}

#[test]
fn a_git_that_is_too_old_is_refused() {
    let office = Office::with_repository();
    office.put("../old/git", "#!/bin/sh\necho git version 2.30.9");
    office.set_mode("../old/git", 0o755);
    let old = office.path("../old").canonicalize().unwrap();
    let printed = call_with_git(&office, &old, "get_workspace", &json!({}));
    assert!(format!("{printed:?}").contains("Install git 2.31 or later"), "{printed:?}");
}

#[test]
fn a_worktree_needs_a_repository_and_leave_to_write() {
    let office = Office::with_repository();
    let reader = office.host.begin_turn(office.apart("x").access(Access::ReadOnly)).unwrap();
    assert_says(
        &refusal(&reader, "get_workspace", json!({})),
        PermissionDenied,
        "needs approval access",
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

#[test]
fn a_worktree_has_the_submodules_of_the_shared_checkout() {
    let office = Office::with_repository();
    let add = format!(
        "git init -q ../lib && echo kept > ../lib/a && git -C ../lib add . && {GIT} -C ../lib commit -qm a &&
         {GIT} -c protocol.file.allow=always submodule -q add \"$PWD/../lib\" deps/lib && {GIT} commit -qm lib"
    );
    stdout(&office.begin("a"), &add);
    let inside = "git submodule -q update --init && git status --short && cat deps/lib/a && echo own > deps/lib/a && git -C deps/lib status -s";
    assert_eq!(stdout(&office.begin_apart("x"), inside), "kept\n M a\n");
    assert_eq!(stdout(&office.begin("a"), "git status --short && cat deps/lib/a"), "kept\n");
}
