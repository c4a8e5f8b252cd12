use serde_json::json;
use turnbox::ErrorCode::{BadRequest, BudgetExceeded, NotFound};
use turnbox::{Access, CallStatus, ErrorCode, Switch, WakeReason};

use super::{Office, refusal, write};
use crate::sandbox::{Sandbox, assert_says, wait};
use crate::shell::{Sleepers, call};

const UNTIL_GO: &str = "until [ -e go ]; do sleep 0.02; done; echo 3 passed; exit 4";

#[test]
fn a_wait_ends_the_turn_and_the_same_work_goes_on_later() {
    let mut office = Office::new();
    let sent = office.send("a", json!([["todo", { "items": [{ "text": "look" }] }], ["wait", { "after": "10m", "note": "Look again." }], write("late")]));
    let (_, results) = office.after(0).remove(0);
    assert_eq!(results[1].as_ref().unwrap()["due"], "2027-01-15T08:10:00Z");
    assert_eq!((results[2].is_err(), office.status(&sent).status), (true, CallStatus::Waiting));

    office.restart(|host| host);
    assert!(office.after(599).is_empty());
    let (wake, _) = office.after(1).remove(0);
    assert_eq!((wake.reason, &wake.call_id), (WakeReason::Wait, &sent.call_id));
    assert!(
        [
            "Wake reason: wait",
            "## Your note\n\nLook again.",
            "- [ ] look",
            "## Message from operator"
        ]
        .iter()
        .all(|part| wake.to_string().contains(part)),
        "{wake}"
    );
    assert!(office.status(&sent).status == CallStatus::Completed && office.after(9999).is_empty());
}

#[test]
fn a_wrong_wait_leaves_the_turn_going() {
    let office = Office::new();
    let turn = office.begin("a");
    for (input, code, words) in [
        (json!({ "note": "n" }), BadRequest, "exactly one"),
        (json!({ "after": 1, "task_id": "task-1", "note": "n" }), BadRequest, "exactly one"),
        (json!({ "after": 1 }), BadRequest, "note"),
        (json!({ "after": 1, "note": "é".repeat(1501) }), BadRequest, "1500"),
        (json!({ "after": -1, "note": "n" }), BadRequest, "`after`"),
        (json!({ "after": "soon", "note": "n" }), BadRequest, "10m"),
        (json!({ "after": 1e300, "note": "n" }), BadRequest, "8784 h"),
        (json!({ "task_id": "task-9", "note": "n" }), NotFound, "task-9"),
        (json!({ "job_id": "j", "note": "n" }), NotFound, "job"),
    ] {
        assert_says(&refusal(&turn, "wait", input), code, words);
    }
    assert_eq!(
        call(&turn, "wait", json!({ "after": 0, "note": "é".repeat(1500) }))["status"],
        "met"
    );
    assert!(!turn.has_ended());
}

#[test]
fn a_task_wakes_whoever_waits_or_the_time_runs_out() {
    let office = Office::new();
    let task = wait(office.host.add_task("Review")).unwrap();
    call(&office.begin("a"), "wait", json!({ "task_id": task, "note": "patient" }));
    call(&office.begin("b"), "wait", json!({ "task_id": task, "timeout": 60, "note": "hasty" }));
    assert_eq!(
        office.after(60)[0].0.evidence,
        Some(json!({ "timed_out": true, "waited_for": task }))
    );

    wait(office.host.complete_task(&task, "Approved.")).unwrap();
    let evidence =
        json!({ "task_id": task, "title": "Review", "status": "completed", "result": "Approved." });
    let woken: Vec<_> =
        office.after(0).into_iter().map(|(wake, _)| (wake.agent, wake.evidence)).collect();
    assert_eq!(woken, [("a".to_owned(), Some(evidence.clone()))]);
    let turn = office.begin("b");
    assert_eq!(
        call(&turn, "wait", json!({ "task_id": task, "note": "n" })),
        json!({ "status": "met", "evidence": evidence })
    );
    assert!(!turn.has_ended());
}

#[test]
fn the_job_that_is_waited_for_outlives_its_turn_and_no_other_does() {
    let (office, sleepers) = (Office::new(), Sleepers::new());
    let turn = office.begin("a");
    let start = |command: &str| {
        call(&turn, "shell_exec", json!({ "command": command, "block_budget_sec": 0 }))["job_id"]
            .take()
    };
    let (job, _) = (start(UNTIL_GO), start(&format!("{}; wait", sleepers.scatter())));
    sleepers.await_count(3);
    assert_says(
        &refusal(&office.begin("b"), "wait", json!({ "job_id": job, "note": "n" })),
        NotFound,
        "job",
    );
    call(&turn, "wait", json!({ "job_id": job, "note": "Read the output." }));
    wait(turn.end());
    assert!(sleepers.count() == 0 && office.after(1).is_empty());

    office.put("go", "");
    let evidence = office.next_wake().evidence.unwrap();
    assert_eq!(
        json!([evidence["status"], evidence["exit_code"], evidence["output"]]),
        json!(["failed", 4, "3 passed"])
    );
    assert_eq!(
        call(&office.begin("a"), "wait", json!({ "job_id": job, "note": "n" }))["evidence"]["exit_code"],
        4
    );
}

#[test]
fn a_job_that_was_waited_for_in_vain_ends_with_the_work() {
    let (office, sleepers) = (Office::new(), Sleepers::new());
    let turn = office.begin("a");
    let order =
        json!({ "command": format!("{}; wait", sleepers.scatter()), "block_budget_sec": 0 });
    let job = call(&turn, "shell_exec", order)["job_id"].take();
    sleepers.await_count(3);
    call(&turn, "wait", json!({ "job_id": job, "timeout": 5, "note": "n" }));
    wait(turn.end());
    assert_eq!(office.after(5)[0].0.evidence.as_ref().unwrap()["timed_out"], true);
    sleepers.await_count(0);
}

#[test]
fn a_checklist_stays_with_its_work_through_a_wait() {
    let (office, show) = (Office::new(), json!([["todo", {}]]));
    let turn = office.begin("a");
    call(&turn, "todo", json!({ "items": [{ "text": "Own" }] }));
    call(&turn, "wait", json!({ "after": 5, "note": show.to_string() }));
    office.send("a", show);
    let counts = [0, 5].map(|seconds| {
        office.after(seconds)[0].1[0].as_ref().unwrap()["items"].as_array().unwrap().len()
    });
    assert_eq!(counts, [0, 1]);
}

#[test]
fn a_reminder_follows_the_agent_from_a_folder_that_it_has_left() {
    let mut office = Office::new();
    let remind = json!([["remind", { "after": 5, "note": json!([write("late")]).to_string() }]]);
    call(&office.begin("a"), "wait", json!({ "after": 5, "note": remind.to_string() }));
    let (grant, runner) = (office.own("b").agent("a"), super::Obedient(office.log.clone()));
    office.restart_with(grant, runner, Sandbox::limits());
    assert_eq!([5, 5].map(|seconds| office.after(seconds).len()), [1, 1]);
    assert!(office.has("../b/late") && !office.has("late"));
}

#[test]
fn a_process_with_notify_starts_a_turn_even_if_its_host_goes_first() {
    let mut office = Office::new();
    let start = |office: &Office| {
        call(&office.begin("a"), "exec", json!({ "command": UNTIL_GO.replace("go", "$$.go"), "background": true, "notify": true }))["id"].take()
    };
    let id = start(&office);
    assert!(office.after(86_400).is_empty());
    call(&office.begin("a"), "process_kill", json!({ "id": id }));
    let wake = office.next_wake();
    assert_eq!((wake.reason, &wake.evidence.unwrap()["id"]), (WakeReason::Process, &id));

    start(&office);
    office.restart(|host| host);
    assert_eq!(office.next_wake().evidence.unwrap()["status"], "killed");
}

#[test]
fn a_reminder_has_only_what_both_its_origin_and_the_agent_have() {
    let office = Office::new();
    let note = json!([write("late"), ["shell_exec", { "command": "true" }]]).to_string();
    let allowed_after = |grant| {
        let turn = office.host.begin_turn(grant).unwrap();
        call(&turn, "remind", json!({ "after": 5, "note": note }));
        assert!(!turn.has_ended());
        let (wake, results) = office.after(5).remove(0);
        assert_eq!(wake.reason, WakeReason::Reminder);
        results
            .iter()
            .map(|result| {
                result.as_ref().err().map(|error| error.code) != Some(ErrorCode::PermissionDenied)
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(allowed_after(office.own("a")), [true, true]);
    assert_eq!(allowed_after(office.own("a").without(Switch::Code)), [true, false]);
    assert_eq!(allowed_after(office.own("a").access(Access::ReadOnly)), [false, false]);
    assert_eq!(allowed_after(office.own("a").planning(true)), [false, false]);
    assert_eq!(allowed_after(office.own("a").tools(["remind", "shell_exec"])), [false, true]);

    // It runs where its origin did, and not in the agent's folder, which that turn never had.
    office.put("../other/x", "");
    assert_eq!(allowed_after(office.own("b").workspace(office.path("../other"))), [true, true]);
    assert!(office.has("../other/late") && !office.has("../b/late"));

    call(&office.begin("a"), "remind", json!({ "after": 5, "note": note }));
    wait(office.host.set_access("a", Access::ReadOnly)).unwrap();
    assert!(office.after(5)[0].1.iter().all(Result::is_err));
}

#[test]
fn a_turn_that_a_plugin_starts_has_only_what_the_plugin_requested() {
    let mut office = Office::new();
    office.sandbox = office.sandbox.with_probe("probe", "actions,write");
    office.restart(|host| host);
    let note =
        json!([write("late"), write(".git/x"), ["shell_exec", { "command": "true" }]]).to_string();
    for (tool, input) in
        [("remind", json!({ "after": 5, "note": note })), ("chat_send", json!({ "message": note }))]
    {
        let order = json!({ "do": "run", "with": tool, "more": input.to_string() });
        call(&office.begin("a"), "probe", order);
        let allowed: Vec<_> = office.after(5)[0].1.iter().map(Result::is_ok).collect();
        assert_eq!(allowed, [true, false, false], "{tool}");
    }
}

#[test]
fn turns_that_start_turns_come_to_an_end() {
    let mut office = Office::new();
    let mut limits = Sandbox::limits();
    limits.chain_turns = 7;
    office.restart(|host| host.limits(limits));
    // Each turn gives its own note to two more.
    let code = "import { turn } from '@arg/sdk'; const note = JSON.stringify([['run_code', { code: input, input }]]);
        await turn.remind({ after: 0, note }); await turn.remind({ after: 0, note });";
    office.send("a", json!([["run_code", { "code": code, "input": code }]]));
    let taken = office.after(0);
    assert_eq!(
        (taken.len(), &taken[6].1[0].as_ref().unwrap()["error"]["code"]),
        (7, &json!(BudgetExceeded))
    );

    let nested = (0..7).fold(String::from("x"), |note, _| {
        json!([["wait", { "after": 1, "note": note }]]).to_string()
    });
    wait(office.host.send(turnbox::Message::to("a", nested))).unwrap();
    let [.., last] = [1; 7].map(|seconds| office.after(seconds).remove(0).1.remove(0));
    assert_says(&last.unwrap_err(), BudgetExceeded, "has had its 7");
}

#[test]
fn a_process_gives_its_output_to_its_wake_and_to_its_reader() {
    for reads_first in [true, false] {
        let office = Office::new();
        let turn = office.begin("a");
        let start =
            json!({ "command": "echo said; read line", "background": true, "notify": true });
        let id = call(&turn, "exec", start)["id"].take();
        let read = || call(&turn, "process_output", json!({ "id": id }))["stdout"] == "said\n";
        if reads_first {
            crate::shell::eventually("it speaks", read);
        }
        call(&turn, "process_write", json!({ "id": id, "close": true }));
        assert_eq!(office.next_wake().evidence.unwrap()["output"], "said");
        assert_eq!(read(), !reads_first);
    }
}

#[test]
fn a_durable_agent_sleeps_until_its_question_is_answered_by_another_host() {
    use turnbox::{Access, Runner, Turn, Wake};

    /// Runs a script that needs a yes, and resumes it when it is told of one.
    struct Patient;
    impl Runner for Patient {
        async fn take_turn(
            &self,
            turn: std::sync::Arc<Turn>,
            wake: Wake,
        ) -> Result<String, turnbox::Error> {
            let script = "await fs.append('log', 'a'); await code.run('printf b >> log'); return 7";
            let outcome = match wake.evidence.unwrap_or_default()["run_id"].as_str() {
                Some(id) => turn.resume(id).await,
                None => turn.run_code(crate::sandbox::with_sdk(script).as_str()).await,
            };
            Ok(outcome.value.to_string())
        }
    }

    let mut office = Office::new();
    let grant = office.own("a").access(Access::Approval).scripts_ask(true).pause_unattended(true);
    office.restart_with(grant.clone(), Patient, Default::default());
    let sent = office.send("a", json!([]));
    for seconds in [0, 3 * 24 * 60 * 60] {
        office.after(seconds);
        assert_eq!(office.text("log"), "a");
    }

    office.restart_with(grant, Patient, Default::default());
    let id = wait(office.host.approvals(1)).unwrap().remove(0).id;
    office.turnbox(&["approve", &id]).success();
    office.after(0);
    assert_eq!((office.text("log"), office.status(&sent).reply), ("ab".into(), Some("7".into())));
}
