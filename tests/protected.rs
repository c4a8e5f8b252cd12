//! Secrets, and the files that other programs obey, need full access.

use serde_json::json;
use turnbox::Access;
use turnbox::ErrorCode::PermissionDenied;

use crate::sandbox::{Sandbox, assert_says, error_of, value_of, wait, with_sdk};

const KEY: &str = "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2\n";

fn project() -> Sandbox {
    let sandbox = Sandbox::new().with([
        ("app/.env", "API_KEY=hunter2\n"),
        ("app/.env.example", "API_KEY=\n"),
        ("deploy", KEY),
        ("values", "API_KEY=hunter2\n"),
    ]);
    sandbox.link("notes", "app/.env");
    sandbox.link(".env.local", "values");
    sandbox
}

#[test]
fn no_call_below_full_access_shows_or_changes_a_secret() {
    let sandbox = project();
    let before = sandbox.tree();
    for path in ["app/.env", "deploy", "notes", ".env.local"] {
        for call in [
            "fs.read(p)",
            "fs.readBytes(p)",
            "fs.readJSON(p)",
            "fs.readMany([p]).then(([file]) => { throw new SdkError(file.error.code, file.error.message) })",
            "fs.copy(p, 'copy')",
            "fs.edit(p, 'API_KEY=hunter', 'x')",
            "fs.write(p, 'x')",
            "fs.applyPatch(`--- a/${p}\n+++ b/${p}\n@@\n-API_KEY=hunter\n+x\n`)",
            "actions.run('workspace_read', { path: p })",
            "documents.read(p)",
        ] {
            let said = sandbox.value(&format!(
                "const p = '{path}'; return {call}.then(() => 'allowed', (e) => `${{e.code}}: ${{e.message}}`)"
            ));
            let said = said.as_str().unwrap();
            assert!(
                said.starts_with("permission_denied") && !said.contains("hunter2"),
                "{call} {path}: {said}"
            );
        }
    }
    for call in
        ["fs.move('app', 'b')", "fs.copy('app', 'b')", "fs.remove('app', { recursive: true })"]
    {
        assert_says(
            &sandbox.error(&format!("await {call}")),
            PermissionDenied,
            "app/.env is protected",
        );
    }
    assert_eq!(sandbox.tree(), before);

    assert_eq!(sandbox.value("fs.read('app/.env.example')"), "API_KEY=\n");
    assert_eq!(sandbox.value("fs.glob('app/.env')"), json!(["app/.env"]));
    sandbox.value("fs.copy('app/.env.example', '.env')");
    let full = wait(sandbox.turn(Access::Full).run_code(with_sdk("fs.read('deploy')")));
    assert_eq!(value_of(full), KEY);
}

#[test]
fn a_search_names_the_secrets_that_it_skips_whether_or_not_they_match() {
    let sandbox = Sandbox::new().with([(".env", "A=hunter2\n"), ("deploy", KEY), ("a", "hunter2")]);
    for (query, count) in [("hunter2", 1), ("absent", 0)] {
        let page = sandbox.call("workspace_search", json!({ "query": query })).unwrap();
        assert_eq!(page["skipped"], json!([".env", "deploy"]));
        assert_eq!(page["matches"].as_array().unwrap().len(), count);
    }
    let outcome = sandbox.run("fs.search('hunter2', { path: '.env' })");
    assert_eq!(outcome.value, json!([]));
    assert!(outcome.warnings[0].contains(".env"), "{outcome:?}");
    let full = sandbox.turn(Access::Full);
    let page = wait(full.call("workspace_search", json!({ "query": "hunter2" }))).unwrap();
    assert_eq!(page["matches"].as_array().unwrap().len(), 3);
}

#[test]
fn what_clients_obey_is_read_and_not_written_by_any_route() {
    let sandbox =
        Sandbox::new().with([(".vscode/mcp.json", "{}"), ("own/tasks.json", "{}"), ("real", "{}")]);
    sandbox.link(".mcp.json", "real");
    let before = sandbox.tree();
    assert_eq!(sandbox.value("fs.read('.vscode/mcp.json')"), "{}");
    for call in [
        "fs.edit('.vscode/mcp.json', '{}', '[]')",
        "fs.write('app/.Claude/settings.json', '')",
        "fs.write('real', '')",
        "fs.move('own', 'app/.vscode')",
        "fs.remove('.vscode', { recursive: true })",
        r"fs.applyPatch('diff --git a/app/.vscode b/app/.vscode\nnew file mode 120000\n--- /dev/null\n+++ b/app/.vscode\n@@ -0,0 +1 @@\n+../own\n\\ No newline at end of file\n')",
    ] {
        assert_says(
            &sandbox.error(&format!("await {call}")),
            PermissionDenied,
            "needs full access",
        );
    }
    assert_eq!(sandbox.tree(), before);
    sandbox.value("fs.write('.vscode/extensions.json', '{}')");
    value_of(wait(sandbox.turn(Access::Full).run_code(with_sdk("fs.write('.envrc', '')"))));
}

#[test]
fn backups_of_secrets_and_links_further_in_are_protected_too() {
    let sandbox =
        Sandbox::new().with([(".env~", ""), (".env-prod", ""), ("app/conf/tasks.json", "")]);
    sandbox.link("app/.vscode", "conf");
    let turn = sandbox.turn(Access::Approval);
    for code in ["fs.read('.env~')", "fs.read('.env-prod')", "fs.write('app/conf/tasks.json', '1')"]
    {
        assert_says(&error_of(wait(turn.run_code(with_sdk(code)))), PermissionDenied, "protected");
    }
}
