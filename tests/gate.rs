//! Every operation, under every grant, directly and from a guest.

use serde_json::{Value, json};
use turnbox::{
    Access, Action, ApprovalRequest, Approver, Decision, Effect, ErrorCode, Grant, HostBuilder,
    Mode, Script, Switch,
};

use crate::sandbox::{Sandbox, assert_says, error_of, wait, with_sdk};

/// The least access that allows something.
#[derive(Clone, Copy, PartialEq)]
enum Needs {
    Nothing,
    Approval,
    /// Full access, or approval access and a person's yes.
    AYes,
    Full,
    /// A planning turn, with any access.
    APlan,
    Never,
}
use Needs::{APlan, AYes, Approval, Full, Never, Nothing};

/// What it needs besides.
#[derive(Clone, Copy, PartialEq)]
enum Also {
    Folder,
    On(Switch),
    /// Its effect cannot be staged.
    Applying,
    /// Commands must run on this machine.
    Local,
}
use Also::{Applying, Folder, Local, On};

const WRITE: &[Also] = &[Folder, Local];
const COMMAND: &[Also] = &[Folder, On(Switch::Code), Applying];
const SERVER: &[Also] = &[Folder, On(Switch::Code), On(Switch::Servers), Applying];

/// A tool, its input, and what it needs when called directly and when a script runs it.
fn tools(outside: &str) -> Vec<(&'static str, Value, Needs, Needs, &'static [Also])> {
    let (id, port) = (json!({ "id": "x" }), crate::shell::free_port());
    let edit = json!({ "path": "a.txt", "old_string": "one", "new_string": "one" });
    vec![
        ("run_code", json!({ "code": "1" }), Nothing, Never, &[]),
        ("resume_run", json!({ "run_id": "x" }), Nothing, Never, &[]),
        ("workspace_list", json!({}), Nothing, Approval, &[Folder]),
        ("workspace_read", json!({ "path": "a.txt" }), Nothing, Approval, &[Folder]),
        ("workspace_read", json!({ "path": ".git/HEAD" }), Nothing, Approval, &[Folder]),
        ("workspace_read", json!({ "path": outside }), Full, Full, &[Folder]),
        ("workspace_search", json!({ "query": "x" }), Nothing, Approval, &[Folder]),
        ("workspace_search", json!({ "query": "x", "path": outside }), Full, Full, &[Folder]),
        ("workspace_glob", json!({ "pattern": "*" }), Nothing, Approval, &[Folder]),
        ("workspace_glob", json!({ "pattern": outside }), Full, Full, &[Folder]),
        ("workspace_outline", json!({}), Nothing, Approval, &[Folder]),
        ("workspace_outline", json!({ "path": outside }), Full, Full, &[Folder]),
        ("workspace_diff", json!({ "path": "a.txt" }), Nothing, Approval, &[Folder]),
        ("git_status", json!({}), Nothing, Approval, &[Folder]),
        ("git_log", json!({}), Nothing, Approval, &[Folder]),
        ("git_show", json!({}), Nothing, Approval, &[Folder]),
        ("git_blame", json!({ "path": "a.txt" }), Nothing, Approval, &[Folder]),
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
        ("view_image", json!({ "path": "a.txt" }), Nothing, Approval, &[Folder]),
        ("view_image", json!({ "path": outside }), Full, Full, &[Folder]),
        ("workspace_document_render", json!({ "path": "a.txt" }), Nothing, Approval, &[Folder]),
        ("store_get", json!({}), Nothing, Approval, &[]),
        ("store_list", json!({}), Nothing, Approval, &[]),
        ("store_set", json!({}), Nothing, Nothing, &[Applying]),
        ("store_delete", json!({}), Nothing, Nothing, &[Applying]),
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
        ("workspace_write", json!({ "path": "b.txt", "content": "" }), Approval, Approval, WRITE),
        ("workspace_write", json!({ "path": ".git/x", "content": "" }), Full, Full, WRITE),
        ("write_file", json!({ "path": "b.txt", "content": "" }), Approval, Approval, WRITE),
        ("apply_patch", json!({ "patch": "*** Delete File: none" }), Approval, Approval, WRITE),
        ("apply_patch", json!({ "patch": "*** Delete File: .git/y" }), Full, Full, WRITE),
        (
            "notebook_edit",
            json!({ "path": "a.txt", "cell": 1, "source": "" }),
            Approval,
            Approval,
            WRITE,
        ),
        ("workspace_edit", edit, Approval, Approval, WRITE),
        ("workspace_undo", json!({ "change_id": "c999" }), Approval, Approval, WRITE),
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
        ("chat_create", json!({}), AYes, Full, &[Applying]),
        ("chat_send", json!({ "message": "" }), AYes, Full, &[Applying]),
        ("get_workspace", json!({}), Nothing, Approval, &[Folder]),
        ("list_workspaces", json!({}), Nothing, Approval, &[Folder]),
        ("list_locks", json!({}), Nothing, Approval, &[Folder]),
        ("workspace_checkpoint", json!({ "name": "x" }), Approval, Approval, &[Folder, Applying]),
        ("workspace_rollback", json!({ "name": "x" }), Approval, Approval, WRITE),
        ("integrate", json!({}), AYes, Full, &[Applying]),
        ("lock_files", json!({}), Approval, Approval, &[Folder, Applying]),
        ("unlock_files", json!({}), Approval, Approval, &[Folder, Applying]),
        ("read", json!({}), Nothing, Nothing, &[]),
        ("web", json!({}), Nothing, Approval, &[On(Switch::Web)]),
        ("write", json!({}), AYes, Full, &[Applying]),
        ("command", json!({}), AYes, Full, COMMAND),
        ("server", json!({}), AYes, Full, SERVER),
        ("shell_exec", json!({ "command": "true" }), AYes, Full, COMMAND),
        ("exec", json!({ "command": ":" }), AYes, Full, COMMAND),
        ("process_write", id.clone(), AYes, Full, COMMAND),
        ("shell_job", json!({ "job_id": "x" }), Approval, Full, COMMAND),
        ("shell_output", json!({ "spool_id": "x" }), Approval, Full, COMMAND),
        ("process_list", json!({}), Approval, Full, COMMAND),
        ("process_output", id.clone(), Approval, Full, COMMAND),
        ("process_wait", id.clone(), Approval, Full, COMMAND),
        ("process_kill", id.clone(), Approval, Full, COMMAND),
        ("server_start", json!({ "command": "false", "port": port }), AYes, Full, SERVER),
        ("server_list", json!({}), Approval, Full, SERVER),
        ("server_get", id.clone(), Approval, Full, SERVER),
        ("server_stop", id, Approval, Full, SERVER),
        ("read_plugin", json!({ "do": "give", "with": "1" }), Nothing, Approval, &[]),
        ("write_plugin", json!({ "do": "give", "with": "1" }), AYes, Full, &[]),
        ("shell_plugin", json!({ "do": "give", "with": "1" }), AYes, Full, &[]),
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
    ("actions.runBatch([{ actionId: 'read' }])", Nothing, &[]),
    ("actions.runBatch([{ actionId: 'read' }, { actionId: 'write' }])", Full, &[Applying]),
    ("db.query()", Nothing, &[]),
    ("fetch('')", Full, &[On(Switch::Web)]),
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
    ("documents.render('a.txt')", Nothing, &[Folder]),
    ("tools.read()", Nothing, &[]),
    ("tools.write()", Full, &[Applying]),
    ("store.get('k')", Nothing, &[]),
    ("store.list()", Nothing, &[]),
    ("store.set('k', 1)", Nothing, &[Applying]),
    ("store.delete('k')", Nothing, &[Applying]),
    ("fs.readBytes('a.txt', { offset: 1 })", Nothing, &[Folder]),
    ("fs.stream('a.txt')", Nothing, &[Folder]),
    ("fs.infoMany([])", Nothing, &[Folder]),
    ("fs.append('b.txt', '')", Approval, WRITE),
    ("fs.editMany([])", Approval, WRITE),
    ("fs.moveMany([])", Approval, WRITE),
    ("fs.moveMany([{ from: 'none', to: '.git/z' }])", Full, WRITE),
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
    ("fs.write('b.txt', '')", Approval, WRITE),
    ("fs.write('../beside', '')", Approval, WRITE),
    ("fs.write('.git/x', '')", Full, WRITE),
    ("fs.writeJSON('b.txt', 1)", Approval, WRITE),
    ("fs.editJSON('b.txt', '', 1)", Approval, WRITE),
    ("fs.writeMany([])", Approval, WRITE),
    ("fs.edit('a.txt', 'one', 'one')", Approval, WRITE),
    ("fs.applyPatch('*** Delete File: none')", Approval, WRITE),
    ("fs.mkdir('d')", Approval, WRITE),
    ("fs.copy('a.txt', 'c.txt')", Approval, WRITE),
    ("fs.move('c.txt', 'e.txt')", Approval, WRITE),
    ("fs.remove('e.txt')", Approval, WRITE),
    ("fs.delete('e.txt')", Approval, WRITE),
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
    /// The approver says yes.
    Approved,
    /// It names no machine, so a command that is allowed fails before it connects.
    Ssh,
}

struct OnlyOneAgent;

impl Approver for OnlyOneAgent {
    async fn approve(&self, request: ApprovalRequest) -> Decision {
        if request.agent == "approved" { Decision::Once } else { Decision::No }
    }
}

const TWISTS: [Twist; 11] = [
    Twist::Approved,
    Twist::Ssh,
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
        AYes if twist == Twist::Approved => access != Access::ReadOnly,
        AYes | Full => access == Access::Full,
        APlan => twist == Twist::Planning,
        Never => false,
    };
    has_access
        && match twist {
            Twist::None | Twist::Planning | Twist::Approved => true,
            Twist::Ssh => !also.contains(&Local),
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
    let actions = effects.into_iter().map(action);
    sandbox.rehost(|host| actions.fold(host.approver(OnlyOneAgent), HostBuilder::action)).unwrap();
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
            Twist::Approved => sandbox.grant(access).agent("approved"),
            Twist::Ssh => sandbox.grant(access).sandbox(turnbox::Sandbox::Ssh(Default::default())),
            Twist::Planning => sandbox.grant(access).planning(true),
            Twist::Restricted => sandbox.grant(access).tools(RESTRICTED_TO),
            Twist::Off(switch) => sandbox.grant(access).without(switch),
        };
        let turn = sandbox.host.begin_turn(grant).unwrap();
        let mode = if let Twist::Staged(mode) = twist { mode } else { Mode::Apply };
        let check = |call: &str, code: &str, expected: bool| {
            let context = format!("{call} under {access}, {twist:?}: {code}");
            assert_ne!(code, "internal", "{context}");
            assert_eq!(!["permission_denied", "blocked"].contains(&code), expected, "{context}");
        };
        let from_a_script = |call: &str, needs, also| {
            let code =
                format!("await {call}.then((it) => it?.error?.code ?? 'ok', (it) => it.code)");
            let outcome = wait(turn.run_code(Script::new(with_sdk(&code)).mode(mode)));
            let code = outcome.value.as_str().unwrap_or("internal");
            check(call, code, is_allowed(access, twist, needs, also, None));
        };

        for (tool, input, direct, guest, also) in tools(outside.to_str().unwrap()) {
            let error = wait(turn.call(tool, input.clone())).err();
            let code = error.map_or("ok".to_owned(), |error| error.code.to_string());
            check(
                &format!("{tool} {input}"),
                &code,
                is_allowed(access, twist, direct, also, Some(tool)),
            );
            from_a_script(&format!("actions.run('{tool}', {input})"), guest, also);
        }
        for &(call, needs, also) in SDK {
            from_a_script(call, needs, also);
        }
    }
}

/// Each Action's id, and each method as `fs.read`.
pub fn every_name(sandbox: &Sandbox) -> Vec<String> {
    let listed = sandbox.value(
        "const methods = Object.entries({ actions, auth, chat, code, documents, fs, servers, store, turn, workspace }).flatMap(([name, all]) => Object.keys(all).map((key) => `${name}.${key}`));
         [...(await actions.list()).map((action) => action.id), ...methods, 'fetch']",
    );
    serde_json::from_value(listed).unwrap()
}

#[test]
fn the_table_has_every_tool_and_every_method() {
    for name in every_name(&sandbox()).into_iter().filter(|name| name != "fs.open") {
        let is_tried = tools("").iter().any(|row| row.0 == name)
            || SDK.iter().any(|row| row.0.starts_with(&format!("{name}(")));
        assert!(is_tried, "{name} is missing from the table");
    }
}

#[test]
fn a_refusal_names_what_would_allow_it() {
    let sandbox = sandbox();
    for (flags, tool, words) in [
        (&["--no-workspace"][..], "workspace_list", "`--workspace`"),
        (&["--access=read-only"], "workspace_write", "`--access approval`"),
        (&[], "write_plugin", "`--access full`"),
        (&["--access=full", "--no-code"], "process_list", "`--no-code`"),
        (&["--access=full", "--plan"], "write_plugin", "planning"),
        (&["--tools=read_file"], "write_plugin", "only these tools: workspace_read"),
    ] {
        let printed =
            sandbox.turnbox(&[&["call", tool, r#"{"do": "give", "with": "1"}"#], flags].concat());
        let told = printed.stdout + &printed.stderr;
        assert!(told.contains("permission_denied") && told.contains(words), "{told}");
    }
    let turn = sandbox.host.begin_turn(sandbox.grant(Access::Full).tools(["read"])).unwrap();
    assert_says(&error_of(wait(turn.run_code("1"))), ErrorCode::PermissionDenied, "run_code");
}
