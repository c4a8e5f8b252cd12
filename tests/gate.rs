//! Every operation, under every grant, directly and from a guest.

use serde_json::{Value, json};
use turnbox::{Access, Action, Effect, ErrorCode, Grant, Mode, Script, Switch};

use crate::sandbox::{Sandbox, assert_says, error_of, wait, with_sdk};

/// The least access that allows something.
#[derive(Clone, Copy, PartialEq)]
enum Needs {
    Nothing,
    Approval,
    Full,
    /// A planning turn, with any access.
    APlan,
    Never,
}
use Needs::{APlan, Approval, Full, Never, Nothing};

/// What it needs besides.
#[derive(Clone, Copy, PartialEq)]
enum Also {
    Folder,
    On(Switch),
    /// Its effect cannot be staged.
    Applying,
}
use Also::{Applying, Folder, On};

const COMMAND: &[Also] = &[Folder, On(Switch::Code), Applying];
const SERVER: &[Also] = &[Folder, On(Switch::Code), On(Switch::Servers), Applying];

/// A tool, its input, and what it needs when called directly and when a script runs it.
fn tools(outside: &str) -> Vec<(&'static str, Value, Needs, Needs, &'static [Also])> {
    let (id, port) = (json!({ "id": "x" }), crate::shell::free_port());
    let edit = json!({ "path": "a.txt", "old_string": "one", "new_string": "one" });
    vec![
        ("run_code", json!({ "code": "1" }), Nothing, Never, &[]),
        ("workspace_list", json!({}), Nothing, Approval, &[Folder]),
        ("workspace_read", json!({ "path": "a.txt" }), Nothing, Approval, &[Folder]),
        ("workspace_read", json!({ "path": ".git/HEAD" }), Nothing, Approval, &[Folder]),
        ("workspace_read", json!({ "path": outside }), Full, Full, &[Folder]),
        ("workspace_search", json!({ "query": "x" }), Nothing, Approval, &[Folder]),
        ("workspace_search", json!({ "query": "x", "path": outside }), Full, Full, &[Folder]),
        ("search_files", json!({ "pattern": "x" }), Nothing, Approval, &[Folder]),
        ("workspace_document_inspect", json!({ "path": "a.txt" }), Nothing, Approval, &[Folder]),
        ("workspace_document_read", json!({ "path": "a.txt" }), Nothing, Approval, &[Folder]),
        ("workspace_document_read", json!({ "path": outside }), Full, Full, &[Folder]),
        (
            "workspace_document_search",
            json!({ "path": "a.txt", "query": "x" }),
            Nothing,
            Approval,
            &[Folder],
        ),
        ("web_fetch", json!({ "url": "" }), Nothing, Approval, &[On(Switch::Web)]),
        (
            "web_download",
            json!({ "url": "", "path": "new" }),
            Approval,
            Approval,
            &[Folder, On(Switch::Web)],
        ),
        ("web_search", json!({ "query": "" }), Nothing, Approval, &[On(Switch::Web)]),
        ("workspace_history", json!({}), Nothing, Approval, &[Folder]),
        ("workspace_recovery_status", json!({}), Nothing, Approval, &[Folder]),
        (
            "workspace_write",
            json!({ "path": "b.txt", "content": "" }),
            Approval,
            Approval,
            &[Folder],
        ),
        ("workspace_write", json!({ "path": ".git/x", "content": "" }), Full, Full, &[Folder]),
        ("write_file", json!({ "path": "b.txt", "content": "" }), Approval, Approval, &[Folder]),
        ("apply_patch", json!({ "patch": "*** Delete File: none" }), Approval, Approval, &[Folder]),
        ("apply_patch", json!({ "patch": "*** Delete File: .git/y" }), Full, Full, &[Folder]),
        ("workspace_edit", edit, Approval, Approval, &[Folder]),
        ("workspace_undo", json!({ "change_id": "c999" }), Approval, Approval, &[Folder]),
        ("search_tools", json!({ "query": "x" }), Nothing, Nothing, &[]),
        ("describe_tool", json!({ "name": "x" }), Nothing, Nothing, &[]),
        ("clarify", json!({ "question": "x" }), Nothing, Approval, &[]),
        // With no input it is let through, and then does not end the turn.
        ("finish", json!({}), Nothing, Nothing, &[Applying]),
        ("wait", json!({}), Nothing, Full, &[Applying]),
        ("remind", json!({}), Nothing, Full, &[Applying]),
        ("save_notes", json!({}), Nothing, Nothing, &[Applying]),
        ("todo", json!({}), Nothing, Nothing, &[Applying]),
        ("answer_user", json!({}), APlan, Never, &[]),
        ("submit_plan", json!({}), APlan, Never, &[]),
        ("read_notes", json!({}), Nothing, Approval, &[]),
        ("chat_post", json!({}), Nothing, Full, &[Applying]),
        ("chat_list", json!({}), Nothing, Approval, &[]),
        ("chat_search", json!({}), Nothing, Approval, &[]),
        ("chat_get", json!({}), Nothing, Approval, &[]),
        ("chat_status", json!({}), Nothing, Approval, &[]),
        ("chat_create", json!({}), Full, Full, &[Applying]),
        ("chat_send", json!({ "message": "" }), Full, Full, &[Applying]),
        ("get_workspace", json!({}), Nothing, Approval, &[Folder]),
        ("list_workspaces", json!({}), Nothing, Approval, &[Folder]),
        ("list_locks", json!({}), Nothing, Approval, &[Folder]),
        ("lock_files", json!({}), Approval, Approval, &[Folder, Applying]),
        ("unlock_files", json!({}), Approval, Approval, &[Folder, Applying]),
        ("read", json!({}), Nothing, Approval, &[]),
        ("web", json!({}), Nothing, Approval, &[On(Switch::Web)]),
        ("write", json!({}), Full, Full, &[Applying]),
        ("command", json!({}), Full, Full, COMMAND),
        ("server", json!({}), Full, Full, SERVER),
        ("shell_exec", json!({ "command": "true" }), Full, Full, COMMAND),
        ("exec", json!({ "command": ":" }), Full, Full, COMMAND),
        ("process_write", id.clone(), Full, Full, COMMAND),
        ("shell_job", json!({ "job_id": "x" }), Approval, Full, COMMAND),
        ("shell_output", json!({ "spool_id": "x" }), Approval, Full, COMMAND),
        ("process_list", json!({}), Approval, Full, COMMAND),
        ("process_output", id.clone(), Approval, Full, COMMAND),
        ("process_wait", id.clone(), Approval, Full, COMMAND),
        ("process_kill", id.clone(), Approval, Full, COMMAND),
        ("server_start", json!({ "command": "false", "port": port }), Full, Full, SERVER),
        ("server_list", json!({}), Approval, Full, SERVER),
        ("server_get", id.clone(), Approval, Full, SERVER),
        ("server_stop", id, Approval, Full, SERVER),
        ("read_plugin", json!({ "do": "give", "with": "1" }), Nothing, Approval, &[]),
        ("write_plugin", json!({ "do": "give", "with": "1" }), Full, Full, &[]),
        ("shell_plugin", json!({ "do": "give", "with": "1" }), Full, Full, &[]),
    ]
}

const SDK: &[(&str, Needs, &[Also])] = &[
    ("auth.principal()", Nothing, &[]),
    ("actions.list()", Nothing, &[]),
    ("actions.schema('read')", Nothing, &[]),
    ("actions.describe('read')", Nothing, &[]),
    ("actions.getRun('r')", Nothing, &[]),
    ("actions.listRuns()", Nothing, &[]),
    ("actions.run('unknown')", Nothing, &[]),
    ("actions.runBatch([{ actionId: 'read' }])", Approval, &[]),
    ("actions.runBatch([{ actionId: 'read' }, { actionId: 'write' }])", Full, &[Applying]),
    ("db.query()", Nothing, &[]),
    ("code.run('true')", Full, COMMAND),
    ("servers.start({})", Full, SERVER),
    ("servers.list()", Full, SERVER),
    ("servers.get('x')", Full, SERVER),
    ("servers.stop('x')", Full, SERVER),
    ("chat.list()", Nothing, &[]),
    ("chat.search('x')", Nothing, &[]),
    ("chat.get('x')", Nothing, &[]),
    ("chat.status('x')", Nothing, &[]),
    ("chat.create()", Full, &[Applying]),
    ("chat.start('')", Full, &[Applying]),
    ("chat.send('x', '')", Full, &[Applying]),
    ("chat.continue('x', '')", Full, &[Applying]),
    ("turn.finish()", Nothing, &[Applying]),
    ("turn.saveNotes('')", Nothing, &[Applying]),
    ("turn.todo()", Nothing, &[Applying]),
    ("turn.wait()", Full, &[Applying]),
    ("turn.remind()", Full, &[Applying]),
    ("turn.clarify('x')", Approval, &[]),
    ("turn.answerUser('x')", Never, &[]),
    ("turn.submitPlan({})", Never, &[]),
    ("turn.getWorkspace()", Nothing, &[Folder]),
    ("turn.listWorkspaces()", Nothing, &[Folder]),
    ("turn.listLocks()", Nothing, &[Folder]),
    ("turn.lockFiles(['x'])", Approval, &[Folder, Applying]),
    ("turn.unlockFiles()", Approval, &[Folder, Applying]),
    ("workspace.list()", Nothing, &[Folder]),
    ("documents.inspect('a.txt')", Nothing, &[Folder]),
    ("documents.read('a.txt')", Nothing, &[Folder]),
    ("documents.search('a.txt', 'x')", Nothing, &[Folder]),
    ("fs.read('a.txt')", Nothing, &[Folder]),
    ("fs.read('../beside')", Nothing, &[Folder]),
    ("fs.readJSON('a.txt')", Nothing, &[Folder]),
    ("fs.readBytes('a.txt')", Nothing, &[Folder]),
    ("fs.readFile('a.txt')", Nothing, &[Folder]),
    ("fs.readMany([])", Nothing, &[Folder]),
    ("fs.list('.')", Nothing, &[Folder]),
    ("fs.info('a.txt')", Nothing, &[Folder]),
    ("fs.exists('a.txt')", Nothing, &[Folder]),
    ("fs.glob('*')", Nothing, &[Folder]),
    ("fs.search('x')", Nothing, &[Folder]),
    ("fs.watch('a.txt', () => {})", Nothing, &[Folder]),
    ("fs.write('b.txt', '')", Approval, &[Folder]),
    ("fs.write('../beside', '')", Approval, &[Folder]),
    ("fs.write('.git/x', '')", Full, &[Folder]),
    ("fs.writeJSON('b.txt', 1)", Approval, &[Folder]),
    ("fs.writeMany([])", Approval, &[Folder]),
    ("fs.edit('a.txt', 'one', 'one')", Approval, &[Folder]),
    ("fs.applyPatch('*** Delete File: none')", Approval, &[Folder]),
    ("fs.mkdir('d')", Approval, &[Folder]),
    ("fs.copy('a.txt', 'c.txt')", Approval, &[Folder]),
    ("fs.move('c.txt', 'e.txt')", Approval, &[Folder]),
    ("fs.remove('e.txt')", Approval, &[Folder]),
    ("fs.delete('e.txt')", Approval, &[Folder]),
];

/// How a turn differs from a plain one with a workspace.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Twist {
    None,
    ChatOnly,
    Planning,
    Restricted,
    Off(Switch),
    Staged(Mode),
}

const TWISTS: [Twist; 9] = [
    Twist::None,
    Twist::ChatOnly,
    Twist::Planning,
    Twist::Restricted,
    Twist::Off(Switch::Code),
    Twist::Off(Switch::Servers),
    Twist::Off(Switch::Web),
    Twist::Staged(Mode::Atomic),
    Twist::Staged(Mode::DryRun),
];
const RESTRICTED_TO: [&str; 3] = ["run_code", "workspace_read", "write"];

fn is_allowed(
    access: Access,
    twist: Twist,
    needs: Needs,
    also: &[Also],
    direct_tool: Option<&str>,
) -> bool {
    let access = if twist == Twist::Planning { Access::ReadOnly } else { access };
    let has_access = match needs {
        Nothing => true,
        Approval => access != Access::ReadOnly,
        Full => access == Access::Full,
        APlan => twist == Twist::Planning,
        Never => false,
    };
    has_access
        && match twist {
            Twist::None | Twist::Planning => true,
            Twist::ChatOnly => !also.contains(&Folder),
            Twist::Restricted => direct_tool.is_some_and(|tool| RESTRICTED_TO.contains(&tool)),
            Twist::Off(switch) => !also.contains(&On(switch)),
            Twist::Staged(_) => direct_tool.is_some() || !also.contains(&Applying),
        }
}

fn sandbox() -> Sandbox {
    let effects = [
        ("read", Effect::Read),
        ("web", Effect::Web),
        ("write", Effect::Write),
        ("command", Effect::Command),
        ("server", Effect::Server),
    ];
    let action = |(id, effect)| Action::new(id, "", |_: Value| async { Ok(()) }).effect(effect);
    let mut sandbox = Sandbox::new()
        .with_probe("read_plugin", "read,actions,web")
        .with_probe("write_plugin", "write")
        .with_probe("shell_plugin", "shell");
    sandbox
        .rehost(|host| {
            effects.into_iter().map(action).fold(host, |host, action| host.action(action))
        })
        .unwrap();
    sandbox.with([("a.txt", "one"), (".git/HEAD", ""), ("../beside", "")])
}

#[test]
fn every_operation_under_every_grant() {
    let sandbox = sandbox();
    let outside = sandbox.path("../beside");
    for (access, twist) in [Access::ReadOnly, Access::Approval, Access::Full]
        .into_iter()
        .flat_map(|a| TWISTS.map(|t| (a, t)))
    {
        let grant = match twist {
            Twist::None | Twist::Staged(_) => sandbox.grant(access),
            Twist::ChatOnly => Grant::new().access(access),
            Twist::Planning => sandbox.grant(access).planning(true),
            Twist::Restricted => sandbox.grant(access).tools(RESTRICTED_TO),
            Twist::Off(switch) => sandbox.grant(access).without(switch),
        };
        let turn = sandbox.host.begin_turn(grant).unwrap();
        let mode = if let Twist::Staged(mode) = twist { mode } else { Mode::Apply };
        let from_a_script = |call: &str, needs, also| {
            let script = with_sdk(&format!("try {{ await {call}; 'ok' }} catch (e) {{ e.code }}"));
            let outcome = wait(turn.run_code(Script::new(script).mode(mode)));
            assert!(
                outcome.value.is_string() && outcome.value != "internal",
                "{call}: {outcome:?}"
            );
            let was_allowed = outcome.value != "permission_denied";
            assert_eq!(
                was_allowed,
                is_allowed(access, twist, needs, also, None),
                "{call} under {access}, {twist:?}"
            );
        };

        for (tool, input, direct, guest, also) in tools(outside.to_str().unwrap()) {
            let code = wait(turn.call(tool, input.clone())).err().map(|error| error.code);
            let expected = is_allowed(access, twist, direct, also, Some(tool));
            assert_eq!(
                code != Some(ErrorCode::PermissionDenied),
                expected,
                "{tool} {input} under {access}, {twist:?}"
            );
            from_a_script(&format!("actions.run('{tool}', {input})"), guest, also);
        }
        for &(call, needs, also) in SDK {
            from_a_script(call, needs, also);
        }
    }
}

#[test]
fn the_table_has_every_tool_and_every_method() {
    let listed = sandbox().value(
        "const methods = Object.entries({ actions, auth, chat, code, documents, fs, servers, turn, workspace }).flatMap(([name, all]) => Object.keys(all).map((key) => `${name}.${key}(`));
         [...(await actions.list()).map((action) => action.id), ...methods.filter((name) => name !== 'fs.open(')]",
    );
    for name in listed.as_array().unwrap().iter().map(|name| name.as_str().unwrap()) {
        let is_tried = tools("").iter().any(|row| row.0 == name)
            || SDK.iter().any(|row| row.0.starts_with(name));
        assert!(is_tried, "{name} is missing from the table");
    }
}

#[test]
fn a_refusal_names_what_would_allow_it() {
    let sandbox = sandbox();
    let refusal = |grant: Grant, tool| {
        wait(sandbox.host.begin_turn(grant).unwrap().call(tool, json!({}))).unwrap_err()
    };
    let full = || sandbox.grant(Access::Full);
    for (grant, tool, words) in [
        (Grant::new(), "workspace_list", "--workspace"),
        (sandbox.grant(Access::ReadOnly), "workspace_write", "--access approval"),
        (sandbox.grant(Access::Approval), "write", "--access full"),
        (full().without(Switch::Code), "command", "--no-code"),
        (full().planning(true), "write", "planning"),
        (full().tools(["read_file"]), "write", "only these tools: workspace_read"),
    ] {
        assert_says(&refusal(grant, tool), ErrorCode::PermissionDenied, words);
    }
    let turn = sandbox.host.begin_turn(full().tools(["read"])).unwrap();
    assert_says(&error_of(wait(turn.run_code("1"))), ErrorCode::PermissionDenied, "run_code");
}
