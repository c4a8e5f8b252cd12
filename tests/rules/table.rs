//! Every tool and SDK method, under a deny, an ask and an allow of its kind.

use serde_json::{Value, json};
use turnbox::{Access, Action, Decision, Effect, Turn};

use super::with_rules;
use crate::person::Person;
use crate::sandbox::{Sandbox, wait, with_sdk};
use crate::web::serve;

/// What no rule is about: it does nothing itself, or shows only what the others have let through.
const UNRULED: &str = "run_code resume_run search_tools describe_tool workspace_history workspace_recovery_status actions.list \
    actions.schema actions.describe actions.getRun actions.listRuns auth.principal fs.open turn.answerUser turn.submitPlan";

/// These give what is not denied, and ask nobody. `paths.rs` has what they leave out.
const LOOKING: &str = "workspace_list workspace_search search_files fs.list fs.info fs.infoMany fs.exists fs.glob fs.search fs.watch workspace_glob";

/// These show or bring back other versions of files, so `tests/coding` tries them on a history.
const REMEMBERING: &str = "workspace_diff workspace_rollback git_status git_log git_show git_blame";

/// A tool, its input, and the rule that is about it. The files are protected, so that only a rule opens them.
fn tools(url: &str, cat: &Value) -> Vec<(&'static str, Value, String)> {
    let (secret, settings) =
        (json!({ "path": ".env" }), json!({ "path": ".mcp.json", "content": "" }));
    let (id, http) = (json!({ "id": "x" }), "http(127.0.0.1)");
    let by_target = [
        ("workspace_read", secret.clone(), "read(.env)"),
        ("workspace_outline", secret.clone(), "read(.env)"),
        ("workspace_document_inspect", secret.clone(), "read(.env)"),
        ("workspace_document_read", secret.clone(), "read(.env)"),
        ("workspace_document_render", secret.clone(), "read(.env)"),
        ("workspace_document_search", json!({ "path": ".env", "query": "x" }), "read(.env)"),
        ("view_image", secret, "read(.env)"),
        ("workspace_write", settings.clone(), "write(.mcp.json)"),
        ("write_file", settings, "write(.mcp.json)"),
        (
            "workspace_edit",
            json!({ "path": ".mcp.json", "old_string": "one", "new_string": "two" }),
            "write(.mcp.json)",
        ),
        (
            "notebook_edit",
            json!({ "path": ".mcp.json", "cell": 1, "source": "" }),
            "write(.mcp.json)",
        ),
        ("apply_patch", json!({ "patch": "*** Delete File: .mcp.json" }), "write(.mcp.json)"),
        ("workspace_undo", json!({ "change_id": "c1" }), "write(.mcp.json)"),
        ("web_fetch", json!({ "url": url }), http),
        ("web_search", json!({ "query": "" }), "http(*)"),
        ("web_download", json!({ "url": url, "path": "new" }), http),
        ("shell_exec", json!({ "command": "true" }), "command(true)"),
        ("exec", json!({ "command": "true" }), "command(true)"),
        ("process_write", json!({ "id": cat, "text": "x" }), "command(cat)"),
        (
            "server_start",
            json!({ "command": "false", "port": crate::shell::free_port() }),
            "command(false)",
        ),
    ];
    let by_name = [
        ("store_get", json!({ "key": "k" })),
        ("store_list", json!({})),
        ("store_set", json!({ "key": "k", "value": 1 })),
        ("store_delete", json!({ "key": "k" })),
        ("clarify", json!({ "question": "x" })),
        ("finish", json!({ "summary": "x" })),
        ("wait", json!({ "after": 60, "note": "x" })),
        ("remind", json!({ "after": 60, "note": "x" })),
        ("save_notes", json!({ "notes": "x" })),
        ("read_notes", json!({})),
        ("todo", json!({})),
        ("answer_user", json!({ "answer": "x" })),
        ("submit_plan", json!({ "summary": "x", "subtasks": [] })),
        ("chat_post", json!({ "message": "x" })),
        ("chat_list", json!({})),
        ("chat_search", json!({ "query": "x" })),
        ("chat_get", json!({ "chat_id": "x" })),
        ("chat_status", json!({ "call_id": "x" })),
        ("chat_create", json!({})),
        ("chat_send", json!({ "agent": "x", "message": "x" })),
        ("get_workspace", json!({})),
        ("list_workspaces", json!({})),
        ("list_locks", json!({})),
        ("workspace_checkpoint", json!({ "name": "x" })),
        ("integrate", json!({})),
        ("lock_files", json!({ "paths": ["x"] })),
        ("unlock_files", json!({})),
        ("shell_job", json!({ "job_id": "x" })),
        ("shell_output", json!({ "spool_id": "x" })),
        ("process_list", json!({})),
        ("process_output", id.clone()),
        ("process_wait", id.clone()),
        ("process_kill", id.clone()),
        ("server_list", json!({})),
        ("server_get", id.clone()),
        ("server_stop", id),
        ("look", json!({})),
        ("deploy", json!({})),
        ("plugin", json!({ "do": "give", "with": "1" })),
    ];
    let by_name = by_name.map(|(tool, input)| (tool, input, format!("action({tool})")));
    by_target
        .map(|(tool, input, rule)| (tool, input, rule.into()))
        .into_iter()
        .chain(by_name)
        .collect()
}

const METHODS: &[(&str, &str)] = &[
    ("fs.read('.env')", "read(.env)"),
    ("fs.readJSON('.env')", "read(.env)"),
    ("fs.readBytes('.env')", "read(.env)"),
    ("fs.readBytes('.env', { offset: 1 })", "read(.env)"),
    ("fs.readFile('.env')", "read(.env)"),
    ("fs.readMany(['.env']).then(([one]) => one)", "read(.env)"),
    ("fs.stream('.env')", "read(.env)"),
    ("documents.inspect('.env')", "read(.env)"),
    ("documents.read('.env')", "read(.env)"),
    ("documents.search('.env', 'x')", "read(.env)"),
    ("documents.render('.env')", "read(.env)"),
    ("fs.copy('.env', 'new')", "read(.env)"),
    ("fs.copy('plain', '.envrc')", "write(.envrc)"),
    ("fs.move('plain', '.envrc')", "write(.envrc)"),
    ("fs.moveMany([{ from: '.mcp.json', to: 'new' }])", "write(.mcp.json)"),
    ("fs.write('.mcp.json', '')", "write(.mcp.json)"),
    ("fs.writeJSON('.mcp.json', 1)", "write(.mcp.json)"),
    ("fs.writeMany([{ path: '.mcp.json', content: '' }])", "write(.mcp.json)"),
    ("fs.editJSON('.mcp.json', '', 1)", "write(.mcp.json)"),
    ("fs.append('.mcp.json', 'x')", "write(.mcp.json)"),
    ("fs.edit('.mcp.json', 'one', 'two')", "write(.mcp.json)"),
    ("fs.editMany([{ path: '.mcp.json', old: 'one', new: 'two' }])", "write(.mcp.json)"),
    ("fs.applyPatch('*** Delete File: .mcp.json')", "write(.mcp.json)"),
    ("fs.remove('.mcp.json')", "write(.mcp.json)"),
    ("fs.delete('.mcp.json')", "write(.mcp.json)"),
    ("fs.mkdir('.claude')", "write(.claude)"),
    ("fetch(input)", "http(127.0.0.1)"),
    ("code.run('true')", "command(true)"),
    ("servers.start({ command: 'false', port: 59173 })", "command(false)"),
    ("servers.list()", "action(server_list)"),
    ("servers.get('x')", "action(server_get)"),
    ("servers.stop('x')", "action(server_stop)"),
    ("actions.run('deploy')", "action(deploy)"),
    ("actions.runBatch([{ actionId: 'look' }, { actionId: 'deploy' }])", "action(deploy)"),
    ("tools.deploy()", "action(deploy)"),
    ("store.get('k')", "action(store_get)"),
    ("store.list()", "action(store_list)"),
    ("store.set('k', 1)", "action(store_set)"),
    ("store.delete('k')", "action(store_delete)"),
    ("chat.list()", "action(chat_list)"),
    ("chat.search('x')", "action(chat_search)"),
    ("chat.get('x')", "action(chat_get)"),
    ("chat.status('x')", "action(chat_status)"),
    ("chat.create()", "action(chat_create)"),
    ("chat.start({ agent: 'x', message: 'x' })", "action(chat_send)"),
    ("chat.send('x', 'x')", "action(chat_send)"),
    ("chat.continue('x', 'x')", "action(chat_send)"),
    ("turn.finish({ summary: 'x' })", "action(finish)"),
    ("turn.wait({ after: 60, note: 'x' })", "action(wait)"),
    ("turn.remind({ after: 60, note: 'x' })", "action(remind)"),
    ("turn.saveNotes('x')", "action(save_notes)"),
    ("turn.todo()", "action(todo)"),
    ("turn.clarify('x')", "action(clarify)"),
    ("turn.getWorkspace()", "action(get_workspace)"),
    ("turn.listWorkspaces()", "action(list_workspaces)"),
    ("workspace.list()", "action(list_workspaces)"),
    ("turn.listLocks()", "action(list_locks)"),
    ("turn.lockFiles(['x'])", "action(lock_files)"),
    ("turn.unlockFiles()", "action(unlock_files)"),
];

fn sandbox(person: &Person) -> Sandbox {
    let mut sandbox = Sandbox::new().with_probe("plugin", "write");
    let action = |id| Action::new(id, "", |_: Value| async { Ok(()) });
    let (look, deploy) = (action("look").effect(Effect::Read), action("deploy"));
    sandbox
        .rehost(|host| {
            host.allow_private_urls(true).approver(person.clone()).action(look).action(deploy)
        })
        .unwrap();
    let first = json!({ "path": ".mcp.json", "content": "one" });
    crate::shell::call(&sandbox.turn(Access::Full), "workspace_write", first);
    sandbox
}

#[test]
fn every_tool_and_method_meets_a_deny_an_ask_and_an_allow() {
    let (person, server) = (Person::default(), serve(|_| (200, "", "page".into())));
    let (sandbox, mut faults) = (sandbox(&person), Vec::new());
    let mut check = |call: &str, rule: &str, is_planning, make: &dyn Fn(&Turn) -> String| {
        // Each stance is tried where the access table alone would say otherwise.
        for (stance, access, answer, is_refused) in [
            ("deny", Access::Full, None, true),
            ("ask", Access::Full, Some(Decision::No), true),
            ("ask", Access::Approval, Some(Decision::Once), false),
            ("allow", Access::Approval, None, false),
        ] {
            [".env", ".mcp.json", "plain"].iter().for_each(|name| sandbox.put(name, "one"));
            let _ = ["new", ".envrc"].map(|name| std::fs::remove_file(sandbox.path(name)));
            let _ = std::fs::remove_dir(sandbox.path(".claude"));
            person.will_say(&[answer.clone().unwrap_or(Decision::No)]);
            let grant = with_rules(sandbox.grant(access), &[&format!("{stance} {rule}")]);
            let said = make(&sandbox.host.begin_turn(grant.planning(is_planning)).unwrap());
            let code = said.split(':').next().unwrap();
            let is_right = match is_refused {
                true => code == "permission_denied" && said.contains(rule),
                false => !["permission_denied", "blocked", "internal"].contains(&code),
            };
            if !is_right || person.asked().len() != usize::from(answer.is_some()) {
                faults.push(format!("{call} under {stance} {rule}, {answer:?}: {said}"));
            }
        }
    };
    let from_a_script = |turn: &Turn, call: &str| {
        let code = format!(
            "const said = (it) => (it ? `${{it.code}}: ${{it.message}}` : 'ok'); await {call}.then((it) => said(it?.error), said)"
        );
        let outcome =
            wait(turn.run_code(turnbox::Script::new(with_sdk(&code)).input(json!(server.url))));
        outcome.value.as_str().map_or(format!("internal: {:?}", outcome.error), Into::into)
    };
    let cat = json!({ "command": "cat", "background": true });
    let cat = crate::shell::call(&sandbox.turn(Access::Full), "exec", cat)["id"].take();
    for (tool, input, rule) in tools(&server.url, &cat) {
        let is_planning = ["answer_user", "submit_plan"].contains(&tool);
        check(tool, &rule, is_planning, &|turn| {
            wait(turn.call(tool, input.clone())).map_or_else(|it| it.to_string(), |_| "ok".into())
        });
        let call = format!("actions.run('{tool}', {input})");
        if !is_planning {
            check(&call, &rule, false, &|turn| from_a_script(turn, &call));
        }
    }
    for (call, rule) in METHODS {
        check(call, rule, false, &|turn| from_a_script(turn, call));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn what_only_looks_leaves_out_what_is_denied_and_asks_nobody() {
    let person = Person::default();
    let sandbox = sandbox(&person).with([("d/.env", "one")]);
    let calls = [
        "tools.workspace_list({ path: 'd' })",
        "tools.workspace_search({ query: 'one', path: 'd' }).then((it) => it.matches)",
        "tools.search_files({ pattern: 'one', path: 'd' }).then((it) => it.matches)",
        "fs.list('d')",
        "fs.info('d/.env')",
        "fs.infoMany(['d/.env']).then(([one]) => one?.type && '.env')",
        "fs.exists('d/.env').then((is) => is && '.env')",
        "fs.glob('d/.*')",
        "fs.search('one', { path: 'd' })",
        "new Promise((tell, fail) => { fs.watch('d', tell, { emitInitial: true }).then(() => setTimeout(tell, 200), fail) })",
        "tools.workspace_glob({ pattern: 'd/.*' })",
    ];
    for (call, name) in calls.iter().zip(LOOKING.split_whitespace()) {
        assert!(call.contains(name));
        // A search shows content, so it also skips what is asked about.
        for (stance, is_shown) in
            [("deny", false), ("ask", !name.contains("search")), ("allow", true)]
        {
            let turn = sandbox.ruled(Access::Approval, &[&format!("{stance} read(.env)")]);
            let outcome = wait(turn.run_code(with_sdk(&format!("await {call}.catch(() => null)"))));
            assert!(outcome.ok, "{outcome:?}");
            assert_eq!(
                outcome.value.to_string().contains(".env"),
                is_shown,
                "{call} under {stance}"
            );
        }
    }
    assert!(person.asked().is_empty());
}

#[test]
fn the_table_of_rules_has_every_tool_and_every_method() {
    for name in crate::gate::every_name(&sandbox(&Person::default())) {
        let is_tried = tools("", &Value::Null).iter().any(|row| row.0 == name)
            || METHODS.iter().any(|row| row.0.starts_with(&format!("{name}(")))
            || [UNRULED, LOOKING, REMEMBERING]
                .iter()
                .any(|all| all.split_whitespace().any(|it| it == name));
        assert!(is_tried, "{name} is missing from the table");
    }
}

#[test]
fn deny_beats_ask_which_beats_allow_and_none_lifts_the_rest_of_a_grant() {
    let person = Person::default();
    let sandbox = sandbox(&person);
    let (plain, all) = (
        || sandbox.grant(Access::Approval),
        ["allow command(*)", "allow write(**)", "allow read(//**)"],
    );
    let (command, git) =
        (json!({ "command": "true" }), json!({ "path": ".git/config", "content": "" }));
    for (grant, tool, input, words) in [
        (with_rules(plain(), &["ask command(true)"]), "exec", &command, "said no"),
        (
            with_rules(plain(), &["ask command(true)", "deny command(t*)"]),
            "exec",
            &command,
            "denies",
        ),
        (sandbox.grant(Access::ReadOnly), "exec", &command, "read-only"),
        (plain().without(turnbox::Switch::Code), "exec", &command, "switch"),
        (plain().tools(["finish"]), "exec", &command, "only these tools"),
        (plain(), "exec", &json!({ "command": "mkfs.no-such-kind" }), "never run"),
        (plain(), "workspace_write", &git, ".git"),
        (plain(), "workspace_read", &json!({ "path": sandbox.path("../new.wasm") }), "outside"),
    ] {
        person.will_say(&[Decision::No]);
        let turn = sandbox.host.begin_turn(with_rules(grant, &all)).unwrap();
        let refusal = crate::sandbox::refusal(&turn, tool, input.clone());
        assert!(refusal.message.contains(words), "{refusal}");
    }
}
