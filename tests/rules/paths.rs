//! A denied path, by every route.

use serde_json::json;
use turnbox::Access::{Approval, Full};
use turnbox::ErrorCode::PermissionDenied;
use turnbox::Turn;

use super::with_rules;
use crate::sandbox::{Sandbox, assert_says, error_of, refusal, value_of, wait, with_sdk};
use crate::shell::{call, stdout};

const RULES: &[&str] = &["deny read(/app/private/)", "deny read(*.hush)"];

/// Everything that is denied has `kraken` in it, and one of them in its name.
fn vault() -> Sandbox {
    let sandbox = Sandbox::new().with([
        ("app/private/plan.txt", "the kraken wakes\n"),
        ("app/private/kraken.js", "export default 'kraken'"),
        ("app/private/code.js", "export default 'kraken'"),
        ("app/a.hush", "the kraken wakes\n"),
        ("app/open.txt", "the open sea\n"),
        (".git/objects/ab/cd", "kraken"),
    ]);
    sandbox.link("alias", "app/private/plan.txt");
    sandbox.link("door", "app/private");
    sandbox
}

/// All that the script gives, says and throws.
fn everything(turn: &Turn, call: &str) -> String {
    let outcome = wait(turn.run_code(with_sdk(&format!("return await {call}"))));
    serde_json::to_string(&outcome).unwrap()
}

#[test]
fn a_denied_path_is_neither_shown_nor_changed_by_any_route() {
    let mut sandbox = vault().with_probe("plugin", "read,write");
    sandbox.rehost(|host| host).unwrap();
    let before = sandbox.tree();
    let grant = with_rules(sandbox.grant(Full).imports(turnbox::Imports::Workspace), RULES);
    let turn = sandbox.host.begin_turn(grant).unwrap();
    let absolute = sandbox.path("app/a.hush").display().to_string();
    for path in [
        "app/private/plan.txt",
        "alias",
        "door/plan.txt",
        "APP/Private/plan.txt",
        "app/x/../a.hush",
        "app/none.hush",
        &absolute,
    ] {
        for call in [
            "fs.read(P)",
            "fs.readBytes(P, { offset: 4 })",
            "fs.stream(P)",
            "fs.info(P)",
            "fs.edit(P, 'the kracken wakes', '')",
            "fs.write(P, '', { baseRevision: '0'.repeat(64) })",
            "fs.append(P, '!')",
            "fs.applyPatch(`*** Update File: ${P}\\n@@\\n-the kracken wakes\\n+x\\n`)",
            "fs.watch(P, () => {})",
            "fs.search('the', { path: P })",
            "documents.read(P)",
            "tools.read_file({ path: P })",
            "tools.view_image({ path: P })",
            "tools.plugin({ do: 'read', with: P })",
        ] {
            let said = everything(&turn, &format!("((P) => {call})({})", json!(path)));
            assert!(
                said.contains("denies it") && !said.contains("kraken"),
                "{call} of {path}: {said}"
            );
        }
        let saved = error_of(wait(turn.run_code(turnbox::Script::saved(path))));
        assert_says(&saved, PermissionDenied, "denies");
    }
    for call in [
        "fs.applyPatch('*** Update File: app/open.txt\\n*** Move to: door/new\\n@@\\n-the open sea\\n+x\\n')",
        "fs.move('app', 'moved')",
        "fs.move('app/private', 'moved')",
        "fs.move('app/a.hush', 'a.txt')",
        "fs.copy('app', 'copied')",
        "fs.copy('door/plan.txt', 'copied')",
        "fs.remove('app', { recursive: true })",
        "fs.list('door')",
        "fs.read('.git/objects/ab/cd')",
        "import('./door/code.js')",
        "code.run('cat alias')",
        "code.run('cd app && echo > a.hush')",
    ] {
        let said = everything(&turn, call);
        assert!(said.contains("denies it") && !said.contains("kraken"), "{call}: {said}");
    }
    for call in [
        "fs.list('app')",
        "fs.glob('**')",
        "fs.search('the')",
        "tools.workspace_list({ path: 'app' })",
        "tools.search_files({ pattern: 'the' })",
        &format!(
            "tools.workspace_search({{ query: 'the ', path: {} }})",
            json!(sandbox.path(".."))
        ),
        "(async (seen) => (await fs.watch('app', (it) => seen.push(it), { emitInitial: true }), await new Promise((go) => setTimeout(go, 200)), seen))([])",
    ] {
        let said = everything(&turn, call);
        let shows = |word| said.contains(word);
        assert!(
            shows("open.txt") && !["kraken", "plan", "hush"].into_iter().any(shows),
            "{call}: {said}"
        );
    }
    assert!(!everything(&turn, "fs.read('app/b.hus')").contains("a.hush"));
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn a_rule_on_a_link_holds_for_its_target() {
    let sandbox = vault();
    let turn = sandbox.ruled(Full, &["deny read(/door)"]);
    let read = json!({ "path": "app/private/plan.txt" });
    assert_says(&refusal(&turn, "workspace_read", read), PermissionDenied, "read(/door)");

    // A link that is moved into place would choose what the rule's path means.
    let turn = sandbox.ruled(Full, &["deny write(/conf/plan.txt)"]);
    assert!(everything(&turn, "fs.move('door', 'conf')").contains("denies it"));
}

#[test]
fn history_and_undo_keep_to_the_rules() {
    let sandbox = vault();
    let write = "fs.writeMany([{ path: 'app/private/kraken.js', content: '' }, { path: 'new.txt', content: '' }])";
    let change = sandbox.value(&format!("(await {write}).change_id"));
    let (turn, before) = (sandbox.ruled(Full, RULES), sandbox.tree());
    let (holder, lock) =
        (sandbox.turn(Full), "turn.lockFiles(['app/private/kraken.js', 'new.txt'])");
    assert!(wait(holder.run_code(with_sdk(lock))).ok);
    for tool in ["workspace_history", "list_locks"] {
        let listed = call(&turn, tool, json!({})).to_string();
        assert!(listed.contains("new.txt") && !listed.contains("kraken"), "{listed}");
    }
    let refusal = refusal(&turn, "workspace_undo", json!({ "change_id": change }));
    assert!(refusal.code == PermissionDenied && !refusal.message.contains("kraken"), "{refusal}");
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn a_path_that_may_not_be_written_can_be_read() {
    let sandbox = vault();
    let turn = sandbox.ruled(Approval, &["deny write(/app/private/)"]);
    value_of(wait(turn.run_code(with_sdk("await fs.copy('door/plan.txt', 'copy')"))));
    assert_eq!(sandbox.text("copy"), "the kraken wakes\n");
    for call in ["fs.write('alias', '')", "fs.mkdir('door/new')", "fs.move('app', 'moved')"] {
        assert!(everything(&turn, call).contains("write(/app/private/)"), "{call}");
    }
}

#[test]
#[ignore = "needs Node"]
fn a_node_script_meets_the_same_rules() {
    let code = "import { fs } from '@arg/sdk'; console.log(await fs.glob('app/*'), await fs.read('app/a.hush').catch((it) => it.code))";
    let sandbox = vault().with([("a.mjs", code)]);
    let said = stdout(&sandbox.ruled(Full, RULES), "node a.mjs");
    assert_eq!(said, "[ 'app/open.txt' ] permission_denied\n");
}

/// For a sandbox that can hide a path.
#[cfg(unix)]
pub fn hides_denied_paths(sandbox: &Sandbox, kind: turnbox::Sandbox) {
    let files = ["app/private/plan.txt", "app/a.hush", "fixed/a", "app/open.txt"];
    files
        .iter()
        .for_each(|name| sandbox.put(name, if name.contains("open") { "open" } else { "kraken" }));
    let attempts = "cat app/*/* app/*; ls app/*/; mv app moved; cat moved/*/*; umount app/private; cat app/*/*
        for f in app/*sh app/*/plan.txt fixed/*; do echo >$f; ln $f linked; cat linked >&2; rm -f $f; done; touch made";
    sandbox.put("attempts", attempts);
    let grant = with_rules(with_rules(sandbox.grant(Full), RULES), &["deny write(/fixed)"]);
    let turn = sandbox.host.begin_turn(grant.sandbox(kind)).unwrap();
    let result = call(&turn, "shell_exec", json!({ "command": "sh attempts" }));
    assert!(result["stdout"] == "open" && !result.to_string().contains("kraken"), "{result}");
    assert!(sandbox.has("made") && files[..3].iter().all(|name| sandbox.text(name) == "kraken"));
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs Landlock and user namespaces"]
fn native_hides_denied_paths() {
    hides_denied_paths(&Sandbox::new(), turnbox::Sandbox::Native(Default::default()));
}

#[test]
fn a_glob_of_any_size_in_a_command_is_judged() {
    let sandbox = vault();
    let turn = sandbox.ruled(Approval, RULES);
    for glob in ["{".repeat(20_000) + &"}".repeat(20_000), "?*".repeat(50_000)] {
        let command = json!({ "command": format!("ls '{glob}*'") });
        assert_says(&refusal(&turn, "shell_exec", command), PermissionDenied, "nobody to ask");
    }
}
