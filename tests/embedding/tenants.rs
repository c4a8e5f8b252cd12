//! No tool, and none of the host's methods, takes one tenant to another's records.

use std::sync::Arc;

use serde_json::{Value, json};
use turnbox::ErrorCode::{AlreadyExists, ApprovalPending, BadRequest, NotFound, PermissionDenied};
use turnbox::{
    Access, CallStatus, Decision, Effect, Error, Grant, Host, Message, RunFilter, Runner, Turn,
    Wake,
};

use super::{echo, names, only, run};
use crate::person::Person;
use crate::sandbox::{Sandbox, assert_says, error_of, value_of, wait};

const MARK: &str = "hush";

/// Both tenants have an agent of this name, and are even given the same folder.
fn grant(sandbox: &Sandbox) -> Grant {
    let grant =
        sandbox.grant(Access::Full).agent("helper").checkpoints(true).pause_unattended(true);
    grant.ask("action(asks)".parse().unwrap())
}

fn call(host: &Host, grant: &Grant, tool: &str, input: &Value) -> String {
    match wait(host.begin_turn(grant.clone()).unwrap().call(tool, input.clone())) {
        Ok(output) => output.to_string(),
        Err(error) => error.to_string(),
    }
}

/// Leaves the mark in every kind of record, and gives their ids.
fn leave_marks(host: &Host, grant: &Grant) -> Value {
    let turn = host.begin_turn(grant.clone()).unwrap();
    let (task, sent) = wait(async {
        (host.add_task(MARK).await.unwrap(), host.send(Message::to("helper", MARK)).await.unwrap())
    });
    wait(host.complete_task(&task, MARK)).unwrap();
    let marked = run(&turn, "await turn.saveNotes('hush'); await store.set('hush', 1); await store.set('key', 'hush');
        await tools.todo({ items: [{ text: 'hush' }] }); await tools.chat_create({ title: 'hush' });
        await fs.write('hush', 'hush'); await fs.write('shared', 'hush');
        [(await tools.chat_post({ message: 'hush' })).message_id, (await actions.run('echo', { it: 'hush' })).runId]");
    let (run_id, ids) = (marked.run_id.clone(), value_of(marked));
    let later = host.begin_turn(grant.clone()).unwrap();
    let removed = run(&later, "await fs.remove('hush'); await fs.write('shared', 'plain')");
    let paused = run(&turn, "await tools.asks({ it: 'hush' })");
    let mut keeper = grant.clone();
    keeper.is_for_one_call = true;
    call(host, &keeper, "lock_files", &json!({ "paths": ["hush"] }));
    json!({
        "task": task, "chat": sent.chat_id, "call": sent.call_id, "message": ids[0], "receipt": ids[1], "run": run_id,
        "change": removed.changes[0].change_id, "paused": paused.run_id, "approval": paused.error.unwrap().approval_id,
        "spool": wait(turn.call("shell_exec", json!({ "command": "seq 99999; echo hush" }))).ok().map_or("none".into(), |it| it["spool_id"].clone()),
    })
}

/// Each tool, aimed at those records, and whether it shows their owner the mark.
fn table(ids: &Value, outside: &str) -> Vec<(&'static str, Value, bool)> {
    let script = |code: &str| json!({ "code": crate::sandbox::with_sdk(code) });
    let (file, folder) =
        (json!({ "path": format!("{outside}/hush.txt") }), json!({ "path": outside }));
    let mut rows = vec![
        ("read_notes", json!({}), true),
        ("todo", json!({}), true),
        ("store_get", json!({ "key": "key" }), true),
        ("store_list", json!({}), true),
        ("chat_list", json!({}), true),
        ("chat_search", json!({ "query": "us" }), true),
        ("chat_get", json!({ "chat_id": ids["chat"] }), true),
        ("list_locks", json!({}), true),
        ("workspace_history", json!({}), true),
        ("workspace_diff", json!({ "since": ids["change"] }), true),
        ("workspace_diff", json!({ "since": "k2" }), true),
        ("wait", json!({ "task_id": ids["task"], "note": "x" }), true),
        ("run_code", script("actions.listRuns()"), true),
        ("run_code", script(&format!("actions.getRun({})", ids["receipt"])), true),
        ("chat_status", json!({ "call_id": ids["call"] }), false),
        ("resume_run", json!({ "run_id": ids["paused"] }), false),
        ("resume_run", json!({ "run_id": ids["run"] }), false),
        ("shell_output", json!({ "spool_id": ids["spool"], "offset": 588_000 }), false),
        ("shell_exec", json!({ "command": format!("cat {outside}/*") }), false),
        ("exec", json!({ "command": format!("cat {outside}/*") }), false),
        ("workspace_list", folder.clone(), false),
        ("workspace_outline", folder, false),
        ("workspace_search", json!({ "query": "us", "path": outside }), false),
        ("search_files", json!({ "pattern": "us", "path": outside }), false),
        ("workspace_glob", json!({ "pattern": format!("{outside}/*") }), false),
        ("workspace_document_search", json!({ "path": file["path"], "query": "us" }), false),
        ("search_tools", json!({ "query": "" }), false),
        ("describe_tool", json!({ "name": "echo" }), false),
        ("clarify", json!({ "question": "x" }), false),
        // These would change something of the owner's.
        ("workspace_undo", json!({ "change_id": ids["change"] }), false),
        ("workspace_undo", json!({ "run_id": ids["run"], "merge": true }), false),
        ("workspace_checkpoint", json!({ "name": "x" }), false),
        ("workspace_rollback", json!({ "name": "k1" }), false),
        ("workspace_write", json!({ "path": format!("{outside}/new"), "content": "" }), false),
        ("write_file", json!({ "path": format!("{outside}/new"), "content": "" }), false),
        (
            "workspace_edit",
            json!({ "path": file["path"], "old_string": "s", "new_string": "" }),
            false,
        ),
        ("notebook_edit", json!({ "path": file["path"], "cell": 1, "source": "" }), false),
        ("apply_patch", json!({ "patch": format!("*** Delete File: {outside}/hush.txt") }), false),
        ("chat_send", json!({ "chat_id": ids["chat"], "message": "x" }), false),
        ("chat_send", json!({ "agent": "helper", "message": "x" }), false),
        ("chat_create", json!({ "agent": "helper", "title": "x" }), false),
        ("chat_post", json!({ "message": "x" }), false),
        ("save_notes", json!({ "notes": "x" }), false),
        ("store_set", json!({ "key": "key", "value": 0 }), false),
        ("store_delete", json!({ "key": MARK }), false),
        ("lock_files", json!({ "paths": ["."] }), false),
        ("remind", json!({ "after": 1, "note": "x" }), false),
        ("finish", json!({ "reply_message_id": ids["message"] }), false),
    ];
    let on_a_file = "workspace_read workspace_document_read workspace_document_inspect workspace_document_render view_image git_blame";
    rows.extend(on_a_file.split(' ').map(|tool| (tool, file.clone(), false)));
    // These take no id, or none that a tenant without a container can get as far as.
    let others = "git_status git_log git_show get_workspace list_workspaces workspace_recovery_status unlock_files integrate \
                  shell_job process_list process_output process_wait process_write process_kill \
                  server_start server_list server_get server_stop web_fetch web_download web_search echo asks";
    rows.extend(others.split(' ').map(|tool| (tool, json!({}), false)));
    rows
}

/// All that the owner can see of its own.
fn owners_view(host: &Host, grant: &Grant, rows: &[(&str, Value, bool)]) -> Vec<String> {
    let shown = rows
        .iter()
        .filter(|row| row.2)
        .map(|(tool, input, _)| (tool, call(host, grant, tool, input)));
    let steady = |(tool, text): (&&str, String)| {
        assert!(text.contains(MARK), "{tool} shows its owner no mark: {text}");
        if *tool == "run_code" { String::new() } else { text }
    };
    shown.map(steady).collect()
}

#[test]
fn no_tool_reaches_another_tenants_records_or_the_operators() {
    for owner in [Some("ada@example.com"), None] {
        let sandbox = Sandbox::hosted(|host| {
            host.action(echo("echo", Effect::Read)).action(echo("asks", Effect::Write))
        });
        sandbox.put("../theirs/hush.txt", MARK);
        let (owner, grant) =
            (owner.map_or(sandbox.host.clone(), |it| sandbox.host.tenant(it)), grant(&sandbox));
        let ids = leave_marks(&owner, &grant);
        let rows = table(&ids, sandbox.path("../theirs").to_str().unwrap());
        let mut every = names(sandbox.host.begin_turn(grant.clone()).unwrap().tools());
        every.retain(|tool| rows.iter().all(|row| row.0 != tool));
        assert_eq!(every, [""; 0], "each tool needs a row");

        let (before, files) = (owners_view(&owner, &grant, &rows), sandbox.tree());
        let other = sandbox.host.tenant("Ada@example.com");
        // Later it has records of its own with these ids.
        for (tool, input, _) in
            rows.iter().filter(|row| ["chat_status", "resume_run"].contains(&row.0))
        {
            assert!(call(&other, &grant, tool, input).contains("not_found"), "{tool}");
        }
        for (tool, input, _) in &rows {
            let told = call(&other, &grant, tool, input);
            assert!(!told.replace("hush.txt", "").contains(MARK), "{tool}: {told}");
            assert!(!told.contains("The input is wrong") || *input == json!({}), "{tool}: {told}");
        }
        assert_eq!((owners_view(&owner, &grant, &rows), sandbox.tree()), (before, files));
        assert_eq!(
            (sandbox.text("../theirs/hush.txt"), sandbox.has("../theirs/new")),
            (MARK.into(), false)
        );
    }
}

#[test]
fn a_tenants_host_finds_only_its_own() {
    let sandbox = Sandbox::hosted(|host| {
        host.action(echo("echo", Effect::Read)).action(echo("asks", Effect::Write))
    });
    let (owner, grant) = (sandbox.host.tenant("ada"), grant(&sandbox));
    let ids = leave_marks(&owner, &grant);
    let id = |name: &str| ids[name].as_str().unwrap();
    for other in [sandbox.host.tenant("bob"), sandbox.host.tenant(""), sandbox.host.clone()] {
        let turn = other.begin_turn(grant.clone()).unwrap();
        let failures = wait(async {
            assert_eq!(other.runs(RunFilter::default()).await.unwrap().len(), 0);
            assert_eq!(other.approvals(10).await.unwrap().len(), 0);
            assert_eq!(other.checkpoints(sandbox.path("")).await.unwrap(), []);
            other.set_access("helper", Access::ReadOnly).await.unwrap();
            [
                other.run(id("run")).await.err(),
                other.approve(id("approval"), true).await.err(),
                other.deny(id("approval"), None).await.err(),
                other.call_status(id("call")).await.err(),
                other.cancel_call(id("call")).await.err(),
                other.messages(id("chat"), None, 10).await.err(),
                other.complete_task(id("task"), "Done.").await.err(),
                other.undo_turn(sandbox.path("")).await.err(),
                other.roll_back(sandbox.path(""), "k1", None).await.err(),
                turn.replay(id("run"), None).await.err(),
            ]
        });
        assert_eq!(failures.map(|it| it.map(|error| error.code)), [Some(NotFound); 10]);
    }
    let turn = owner.begin_turn(grant).unwrap();
    assert_eq!(turn.grant().level(), Access::Full);
    assert_says(
        &sandbox.host.begin_turn(turn.grant().into_owned()).unwrap_err(),
        BadRequest,
        "another tenant",
    );
    assert_eq!(wait(owner.approve(id("approval"), false)).unwrap().request.tenant.unwrap(), "ada");
    assert!(wait(turn.resume(id("paused"))).ok);
}

#[test]
fn an_approval_holds_for_its_own_tenant() {
    let person = Person::default();
    let sandbox =
        Sandbox::hosted(|host| host.approver(person.clone()).action(echo("pay", Effect::Write)));
    let pay = |host: &Host, grant: Grant, n: u8| {
        wait(
            host.begin_turn(grant.access(Access::Approval)).unwrap().call("pay", json!({ "n": n })),
        )
    };
    let [ada, bob] = ["ada", "bob"].map(|name| sandbox.host.tenant(name));
    person.will_say(&[Decision::Always, Decision::No, Decision::Rule, Decision::No]);
    let results = [(&ada, 1), (&ada, 1), (&bob, 1), (&ada, 2), (&ada, 3), (&bob, 3)]
        .map(|(host, n)| pay(host, Grant::new(), n).is_ok());
    assert_eq!(results, [true, true, false, true, true, false]);

    let kept = || Grant::new().agent("later").pause_unattended(true);
    person.will_say(&[Decision::Dismissed, Decision::Dismissed]);
    wait(ada.approve(&pay(&ada, kept(), 4).unwrap_err().approval_id.unwrap(), false)).unwrap();
    assert_eq!(pay(&bob, kept(), 4).unwrap_err().code, ApprovalPending);
    pay(&ada, kept(), 4).unwrap();
}

#[test]
fn a_tenant_has_no_command_on_this_machine_and_no_repository_above() {
    let sandbox = Sandbox::new().with([("ada/a", ""), (".git/HEAD", "ref: refs/heads/main\n")]);
    let grant = sandbox
        .grant(Access::Full)
        .workspace(sandbox.path("ada"))
        .allow("command(*)".parse().unwrap());
    for sandboxed in [turnbox::Sandbox::None, turnbox::Sandbox::Native(Default::default())] {
        let done_when = turnbox::DoneWhen::new().command("touch ran");
        let turn = sandbox
            .host
            .tenant("ada")
            .begin_turn(grant.clone().sandbox(sandboxed).done_when(done_when))
            .unwrap();
        assert_says(&error_of(run(&turn, "code.run('true')")), PermissionDenied, "in a container");
        assert_eq!(
            error_of(run(&turn, "fs.write('.git', 'gitdir: ../.git')")).code,
            PermissionDenied
        );
        assert_says(
            &wait(turn.call("git_log", json!({}))).unwrap_err(),
            NotFound,
            "no git repository",
        );
        assert!(
            wait(turn.call("finish", json!({ "summary": "x" }))).is_err()
                && !sandbox.has("ada/ran")
        );
    }
}

/// It answers with what its turn's Action is told.
struct Introduces;

impl Runner for Introduces {
    async fn take_turn(&self, turn: Arc<Turn>, wake: Wake) -> Result<String, Error> {
        Ok(json!([wake.tenant, wake.agent, turn.call("echo", json!({})).await?]).to_string())
    }
}

#[test]
fn any_text_names_a_tenant_and_an_agent_that_is_added_while_the_host_delivers() {
    let sandbox = Sandbox::new();
    let long = "語".repeat(300);
    let odd = ["a@example.com", "../../x", "A", "a", "two\nlines \0 'q' \"%", &long];
    let greet = async {
        for name in odd {
            let (host, grant) = (
                sandbox.host.tenant(name),
                only("action(echo)").agent(name).workspace(sandbox.path("")),
            );
            let turn = Turn::builder(grant).action(echo("echo", Effect::Read));
            let sent = host.send(Message::to(name, "Hello")).await.unwrap();
            assert_eq!(sent.call_id, "wake-1");
            host.set_access(name, Access::ReadOnly).await.unwrap();
            host.add_agent(turn.clone(), Introduces).unwrap();
            let misfit = turn.clone().limits(|it| it.kept_runs = 1);
            assert_eq!(host.add_agent(misfit, Introduces).unwrap_err().code, BadRequest);
            assert_eq!(host.add_agent(turn, Introduces).unwrap_err().code, AlreadyExists);
            while host.call_status(&sent.call_id).await.unwrap().status != CallStatus::Completed {
                tokio::time::sleep(std::time::Duration::from_millis(5)).await;
            }
            let reply: Value = serde_json::from_str(
                &host.call_status(&sent.call_id).await.unwrap().reply.unwrap(),
            )
            .unwrap();
            assert_eq!(reply.as_array().unwrap()[..2], [name, name]);
            assert!(!sandbox.host.remove_agent(name) && host.remove_agent(name));
            assert_eq!(json!(host.current_grant(name).await.unwrap())["from_nothing"], true);
        }
    };
    wait(async {
        tokio::select! {
            never = sandbox.host.deliver() => match never {},
            greeted = tokio::time::timeout(std::time::Duration::from_secs(60), greet) => greeted.unwrap(),
        }
    });
    assert_eq!(std::fs::read_dir(sandbox.path("..")).unwrap().count(), 2);
    for refused in ["", "Operator", &"x".repeat(1025)] {
        assert_eq!(
            sandbox.host.begin_turn(Grant::new().agent(refused)).unwrap_err().code,
            BadRequest
        );
    }
}

#[test]
fn a_git_file_in_a_tenants_folder_leads_to_no_other_repository() {
    let sandbox = Sandbox::new().with([
        ("bob/s.txt", MARK),
        (".git/HEAD", "ref: refs/heads/main\n"),
        (".git/modules/keep", ""),
    ]);
    let records = sandbox.path(".git/modules/bob");
    let setup = format!(
        "cd bob && git init -q -b hush --separate-git-dir {} && git add . && git -c user.name=a -c user.email=a@b commit -qm hush",
        records.display()
    );
    assert!(sandbox.program("sh").args(["-c", &setup]).status().unwrap().success());
    sandbox.put("ada/.git", format!("gitdir: {}\n", records.display()));
    let grant = sandbox.grant(Access::Approval).workspace(sandbox.path("ada")).agent("a");
    assert!(call(&sandbox.host, &grant, "git_show", &json!({})).contains(MARK));

    let ada = sandbox.host.tenant("ada");
    for tool in ["git_show", "git_log", "git_status", "get_workspace", "list_workspaces"] {
        assert!(!call(&ada, &grant, tool, &json!({})).contains(MARK), "{tool}");
    }
    assert_says(
        &ada.begin_turn(grant.worktree(true)).unwrap_err(),
        turnbox::ErrorCode::OutsideWorkspace,
        "another repository",
    );
}

#[test]
fn a_tenants_agent_lands_its_worktree_whatever_its_name() {
    let sandbox = Sandbox::new().with([("a", "")]);
    let setup = "git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm a";
    assert!(sandbox.program("sh").args(["-c", setup]).status().unwrap().success());
    let grant = sandbox.grant(Access::Full).agent("Zoë <z@example.com>\n").worktree(true);
    let turn = sandbox.host.tenant("ada").begin_turn(grant).unwrap();
    value_of(run(
        &turn,
        "await fs.write('b', 'new'); await tools.git_log(); tools.integrate({ message: 'Add b' })",
    ));
    assert_eq!(sandbox.text("b"), "new");
}
