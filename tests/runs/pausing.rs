use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use serde_json::json;
use turnbox::ErrorCode::{ApprovalPending, Conflict, NotFound, PermissionDenied, Timeout};
use turnbox::{Access, Decision, Mode, RunFilter, RunStatus, Script};

use super::{paused, run};
use crate::person::Person;
use crate::sandbox::{
    BINARY, Printed, Sandbox, assert_says, error_of, refusal, value_of, wait, with_sdk,
};
use crate::shell::call;

#[test]
fn a_script_pauses_and_another_process_goes_on_with_its_flags_and_repeats_nothing() {
    let sandbox = Sandbox::new().with([("in", "text")]);
    let script = with_sdk(
        "const [seed, read] = [Math.random(), await fs.read('in')]; console.log('before');
        await fs.append('log', `${seed}`);
        try { await code.run('echo ran >> log') } catch { return 'caught' }
        await fs.write('last', read + input.n);
        return seed",
    );
    let flags =
        ["--unattended", "pause", "--scripts-ask", "--max-calls", "4", "--input", r#"{"n": 1}"#];
    let first = sandbox.ask(&[&["run", "-e", &script], &flags[..]].concat());
    let (run_id, id) =
        (first["run_id"].as_str().unwrap(), first["error"]["approval_id"].as_str().unwrap());
    assert_eq!(
        (&first["error"]["code"], first["calls"].as_array().unwrap().len()),
        (&json!("approval_pending"), 2)
    );
    let asked = &sandbox.ask(&["approvals"])["approvals"][0];
    assert_eq!(
        json!([
            asked["id"],
            asked["agent"],
            asked["call"],
            asked["input"]["command"],
            asked["line"]["number"]
        ]),
        json!([id, "default", "code.run", "echo ran >> log", 3])
    );
    assert_eq!(sandbox.ask(&["resume", run_id])["error"]["approval_id"], id);

    sandbox.turnbox(&["approve", id]).success();
    assert!(sandbox.turnbox(&["deny", id]).stderr.contains("has been approved already"));
    let start = || {
        sandbox
            .program(BINARY)
            .current_dir("/")
            .args(["resume", run_id, "--json"])
            .stdout(std::process::Stdio::piped())
            .spawn()
            .unwrap()
    };
    let all = [start(), start(), start()]
        .map(|child| Printed::from(child.wait_with_output().unwrap()).json());
    let [whole] = &all.iter().filter(|it| it["ok"] == true).collect::<Vec<_>>()[..] else {
        panic!("{all:?}")
    };
    assert_eq!(
        [sandbox.text("log"), sandbox.text("last")],
        [format!("{}ran\n", whole["value"]), "text1".into()]
    );
    assert_eq!(
        json!([
            whole["run_id"],
            whole["logs"][0]["text"],
            whole["changes"].as_array().unwrap().len()
        ]),
        json!([run_id, "before", 2])
    );

    let kept = sandbox.ask(&["runs", run_id]);
    let calls: Vec<_> = kept["calls"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["name"], it["target"], it["decision"], it["ok"]]))
        .collect();
    assert_eq!(
        json!(calls[1..3]),
        json!([
            ["fs.append", "log", "allowed", true],
            ["code.run", "echo ran >> log", "approved", true]
        ])
    );
    assert_eq!(
        json!([kept["status"], kept["source"], kept["input"], kept["outcome"]["value"]]),
        json!(["succeeded", script, { "n": 1 }, whole["value"]])
    );
    assert_eq!(sandbox.ask(&["replay", run_id])["value"], whole["value"]);
    assert!(
        sandbox.turnbox(&["runs"]).success().contains(run_id)
            && sandbox.turnbox(&["runs", run_id]).success().contains("(approved)")
    );
}

#[test]
fn a_no_rejects_with_its_reason_and_a_run_can_pause_again() {
    let sandbox = Sandbox::new();
    let turn = sandbox.pausing(&["ask write(*.md)"]);
    let first = run(
        &turn,
        "const no = await fs.write('a.md', '').catch((error) => [error.code, error.message]); await fs.write('b.md', ''); return no",
    );
    wait(sandbox.host.deny(&sandbox.question().id, Some("Not there."))).unwrap();
    let second = wait(turn.resume(paused(&first)));
    assert_eq!(sandbox.question().request.input, json!({ "write": ["b.md"] }));
    wait(sandbox.host.approve(&sandbox.question().id, true)).unwrap();
    let no = value_of(wait(turn.resume(paused(&second))));
    assert!(
        no[0] == "permission_denied" && no[1].as_str().unwrap().contains("said no: \"Not there.\""),
        "{no}"
    );
    assert_eq!([sandbox.has("a.md"), sandbox.has("b.md")], [false, true]);

    std::fs::remove_file(sandbox.path("b.md")).unwrap();
    value_of(run(&turn, "await fs.write('b.md', '')"));
}

#[test]
fn an_approved_direct_call_passes_once() {
    let sandbox = Sandbox::new();
    let (turn, command) = (sandbox.pausing(&[]), json!({ "command": "echo x >> log" }));
    let ids = [(); 2].map(|()| refusal(&turn, "shell_exec", command.clone()).approval_id.unwrap());
    assert_eq!([&*ids[0], &*ids[1]], [&sandbox.question().id; 2]);
    sandbox.approve();
    let results = std::thread::scope(|scope| {
        [(); 3]
            .map(|()| {
                scope.spawn(|| {
                    wait(sandbox.pausing(&[]).call("shell_exec", command.clone())).is_ok()
                })
            })
            .map(|it| it.join().unwrap())
    });
    assert_eq!((results.iter().filter(|it| **it).count(), sandbox.text("log")), (1, "x\n".into()));
    wait(sandbox.host.deny(&sandbox.question().id, Some("Enough."))).unwrap();
    assert_says(&refusal(&turn, "shell_exec", command), PermissionDenied, "Enough.");
}

#[test]
fn a_call_with_two_questions_and_a_batch_get_through() {
    let (sandbox, server) = (
        Sandbox::hosted(|host| host.allow_private_urls(true)),
        crate::web::serve(|_| (200, "", "page".into())),
    );
    let (turn, download) = (
        sandbox.pausing(&["ask http(127.0.0.1)", "ask write(page)"]),
        json!({ "url": server.url, "path": "page" }),
    );
    for _ in 0..2 {
        assert_eq!(refusal(&turn, "web_download", download.clone()).code, ApprovalPending);
        sandbox.approve();
    }
    call(&turn, "web_download", download);

    let mut outcome = run(
        &turn,
        "const one = { actionId: 'shell_exec', input: { command: 'echo x >> log' } }; await actions.runBatch([one, one])",
    );
    for _ in 0..2 {
        assert!(!sandbox.has("log"));
        sandbox.approve();
        outcome = wait(turn.resume(paused(&outcome)));
    }
    assert_eq!((outcome.ok, sandbox.text("log")), (true, "x\nx\n".into()));
}

#[test]
fn an_atomic_run_asks_once_at_its_end_with_the_whole_diff() {
    let person = Person::default();
    let sandbox = Sandbox::hosted(|host| host.approver(person.clone())).with([("a.md", "old\n")]);
    let turn = sandbox.pausing(&["ask write(*.md)"]);
    let script = with_sdk(
        "await fs.edit('a.md', 'old', 'new'); await fs.write('b.md', 'x\\n'.repeat(50_000)); await fs.write('z.txt', 'plain'); return 1",
    );
    person.will_say(&[(); 3].map(|()| Decision::Dismissed));
    let first = wait(turn.run_code(Script::new(&script).mode(Mode::Atomic)));
    let (request, before) = (sandbox.question().request, sandbox.tree());
    assert_eq!(
        (person.asked().len(), request.input, before.len()),
        (1, json!({ "write": ["a.md", "b.md"] }), 1)
    );
    assert!(
        ["-old\n+new", "+plain"].iter().all(|part| request.diff.as_ref().unwrap().contains(part))
    );
    assert!(sandbox.turnbox(&["approvals", &sandbox.question().id]).success().contains("+plain"));

    sandbox.approve();
    sandbox.put("a.md", "edited\n");
    assert_says(
        &error_of(wait(turn.resume(paused(&first)))),
        Conflict,
        "a.md has changed since the run read it",
    );
    sandbox.put("a.md", "old\n");
    let whole = wait(turn.resume(paused(&first)));
    assert_eq!(
        (whole.value, whole.calls.len(), whole.changes.len(), sandbox.text("a.md")),
        (json!(1), 3, 3, "new\n".into())
    );
    assert_eq!(person.asked().len(), 1);
}

#[test]
fn what_was_open_at_the_pause_goes_on() {
    let sandbox = Sandbox::new().with([
        ("big", "a".repeat(600_000) + "end"),
        ("m.js", "export default 7".into()),
        ("dir/one", String::new()),
        ("read", "1".into()),
    ]);
    let grant = sandbox
        .pausing_grant(&["ask write(gate)", "allow command(sleep *)", "allow command(touch *)"])
        .imports(turnbox::Imports::Workspace);
    let script = "import seven from './m.js';
        const [seen, stream, began] = [[], (await fs.stream('big'))[Symbol.asyncIterator](), performance.now()];
        let size = (await stream.next()).value.length;
        const [slow, watcher] = [code.run('sleep 0.2'), await fs.watch('dir', (event) => seen.push(event.path), { intervalMs: 50 })];
        await fs.write('gate', '');
        for await (const chunk of { [Symbol.asyncIterator]: () => stream }) size += chunk.length;
        while (seen.length === 0) await new Promise((wake) => setTimeout(wake, 20));
        return [seven, size, (await slow).exit_code, seen, performance.now() - began >= 200]";
    let first = run(&sandbox.host.begin_turn(grant.clone()).unwrap(), script);
    sandbox.approve();
    sandbox.put("dir/two", "");
    let whole = wait(sandbox.host.begin_turn(grant).unwrap().resume(paused(&first)));
    assert_eq!(value_of(whole), json!([7, 600_003, 0, ["dir/two"], true]));
}

#[test]
fn the_grant_the_budget_and_what_has_been_read_all_hold_after_a_pause() {
    let sandbox = Sandbox::limited(|limits| limits.max_calls = 3).with([("private", "x")]);
    let script = "await fs.read('private'); await fs.write('gate', '');
        const codes = []; for (const call of [() => tools.web_fetch({ url: 'https://example.invalid' }), () => fs.exists('x')]) await call().catch((error) => codes.push(error.code));
        return codes";
    let grant = sandbox.pausing_grant(&["ask write(gate)"]).scripts_ask(false);
    let start = || {
        let _ = std::fs::remove_file(sandbox.path("gate"));
        let first = run(&sandbox.host.begin_turn(grant.clone()).unwrap(), script);
        sandbox.approve();
        paused(&first).to_owned()
    };
    let resume =
        |grant: turnbox::Grant, id: &str| wait(sandbox.host.begin_turn(grant).unwrap().resume(id));
    let id = start();
    assert_says(
        &error_of(resume(grant.clone().agent("other"), &id)),
        NotFound,
        "This agent has no run",
    );
    assert_says(
        &error_of(resume(sandbox.pausing_grant(&["deny read(private)"]), &id)),
        PermissionDenied,
        "read(private)",
    );
    assert_eq!(
        value_of(resume(grant.clone(), &id)),
        json!(["permission_denied", "budget_exceeded"])
    );
    assert_says(
        &error_of(resume(grant.clone().access(Access::ReadOnly), &start())),
        PermissionDenied,
        "read-only",
    );
    assert!(!sandbox.has("gate"));
}

#[test]
fn a_paused_run_outlasts_any_number_of_others_and_expires_in_its_time() {
    let now = Arc::new(Mutex::new(SystemTime::now()));
    let (mut limits, clock) = (Sandbox::limits(), now.clone());
    limits.kept_runs = 5;
    let sandbox = Sandbox::hosted(|host| host.limits(limits).clock(move || *clock.lock().unwrap()));
    let turn = sandbox.pausing(&["ask write(*)"]);
    let first = run(&turn, "await fs.write('a', '')");
    (0..600).for_each(|_| drop(call(&turn, "workspace_list", json!({}))));
    let mut filter = RunFilter::default();
    filter.limit = Some(1000);
    let kept = wait(sandbox.host.runs(filter)).unwrap();
    assert!(kept.len() < 300 && kept.last().unwrap().status == RunStatus::Paused, "{}", kept.len());

    let id = sandbox.question().id;
    *now.lock().unwrap() += Duration::from_secs(31 * 24 * 60 * 60);
    assert_says(&wait(sandbox.host.approve(&id, false)).unwrap_err(), NotFound, "has expired");
    assert_says(&error_of(wait(turn.resume(paused(&first)))), Timeout, "has expired");
}

#[test]
fn a_run_whose_record_is_too_large_goes_on_and_cannot_pause() {
    let sandbox =
        Sandbox::limited(|limits| limits.record_bytes = 2000).with([("big", "x".repeat(3000))]);
    let outcome =
        run(&sandbox.pausing(&["ask write(a)"]), "await fs.read('big'); await fs.write('a', '')");
    assert_says(
        &error_of(outcome),
        PermissionDenied,
        "cannot pause. This run has no record, since that came to over",
    );
    assert!(wait(sandbox.host.approvals(1)).unwrap().is_empty());
}

#[test]
fn a_no_holds_in_a_turn_that_would_not_ask() {
    let sandbox = Sandbox::new().with([("m.js", "")]);
    let grant = |grant: turnbox::Grant| {
        sandbox.host.begin_turn(grant.imports(turnbox::Imports::Workspace)).unwrap()
    };
    for (mode, code) in [
        (Mode::Apply, "await fs.exists('a'); await fs.write('a', '')"),
        (Mode::Apply, "await code.run('touch a')"),
        (Mode::Apply, "await tools.workspace_write({ path: 'a', content: '' })"),
        (Mode::Apply, "await import('./m.js'); await fs.write('a', '')"),
        (Mode::Atomic, "await fs.write('a', '')"),
    ] {
        let asking = grant(sandbox.pausing_grant(&["ask write(a)", "ask read(m.js)"]));
        let first = wait(asking.run_code(Script::new(with_sdk(code)).mode(mode)));
        wait(sandbox.host.deny(&sandbox.question().id, Some("Never."))).unwrap();
        let error = error_of(wait(grant(sandbox.grant(Access::Full)).resume(paused(&first))));
        assert!(error.message.contains("Never.") && !sandbox.has("a"), "{code}: {error}");
        assert_says(&error_of(wait(asking.resume(paused(&first)))), Conflict, "Never.");
    }
}

#[test]
fn an_answer_covers_no_other_change_even_where_no_diff_is_shown() {
    let sandbox = Sandbox::new().with([(".env", "A=0\nB=0\n")]);
    let turn = sandbox.pausing(&[]);
    let edit = |name: &str| json!({ "path": ".env", "old_string": format!("{name}=0"), "new_string": format!("{name}=1") });
    for is_for_always in [false, true] {
        refusal(&turn, "workspace_edit", edit("A"));
        let all = wait(sandbox.host.approvals(9)).unwrap();
        wait(sandbox.host.approve(&all.last().unwrap().id, is_for_always)).unwrap();
        assert_eq!(refusal(&turn, "workspace_edit", edit("B")).code, ApprovalPending);
        call(&turn, "workspace_edit", edit("A"));
        sandbox.put(".env", "A=0\nB=0\n");
    }
}

#[test]
fn a_run_that_is_cut_off_after_its_question_still_minds_what_it_had_read() {
    let sandbox = Sandbox::new().with([("read", "1")]);
    let turn = sandbox.pausing(&["ask write(gate)"]);
    let script = "const read = await fs.read('read'); await fs.write('gate', '');
        await fs.list(''); await new Promise((wake) => setTimeout(wake, 600_000)); await fs.write('out', read)";
    let first = run(&turn, script);
    sandbox.approve();
    let id = paused(&first);
    let has_gone_on = async {
        while sandbox.host.run(id).await.unwrap().0.call_count < 3 {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    wait(async {
        tokio::select! { () = has_gone_on => {}, outcome = turn.resume(id) => panic!("{outcome:?}") }
    });
    sandbox.put("read", "2");
    assert_says(&error_of(wait(turn.resume(id))), Conflict, "read has changed");
}

#[test]
fn one_agents_paused_runs_leave_room_for_anothers() {
    let sandbox = Sandbox::limited(|limits| limits.total_run_bytes = 4 << 20);
    let pause = |agent: &str, letter: &str| {
        sandbox.put("big", letter.repeat(800 << 10));
        let turn =
            sandbox.host.begin_turn(sandbox.pausing_grant(&["ask write(b)"]).agent(agent)).unwrap();
        error_of(run(&turn, "await fs.read('big'); await fs.write('b', '')")).message
    };
    for letter in ["a", "b", "c"] {
        assert!(pause("busy", letter).contains("has paused"));
    }
    let refusal = pause("busy", "d");
    assert!(refusal.contains("This agent has 2 MiB"), "{refusal}");
    assert!(pause("other", "e").contains("has paused"));
}
