use serde_json::{Value, json};
use turnbox::ErrorCode::{BadRequest, Conflict, PermissionDenied};
use turnbox::{CallStatus, DoneWhen, Message, WakeReason};

use super::{Office, refusal, write};
use crate::sandbox::{Sandbox, assert_says, wait};
use crate::shell::call;

pub fn plan(instructions: &[String]) -> Value {
    let subtask = |(number, instruction)| json!({ "title": format!("Step {number}"), "instruction": instruction, "target_files": ["x"], "acceptance": "It is so." });
    json!({ "summary": "Do it", "subtasks": (1..).zip(instructions).map(subtask).collect::<Value>() })
}

#[test]
fn a_plan_is_made_read_only_and_then_run_in_order() {
    let office = Office::new();
    let pause = json!([["wait", { "after": 60, "note": json!([write("one")]).to_string() }]]);
    let steps = [pause, json!([["workspace_read", { "path": "one" }], write("two")])]
        .map(|calls| calls.to_string());
    let planning =
        Message::to("a", json!([write("early"), ["submit_plan", plan(&steps)]]).to_string())
            .plan_and_run();
    let sent = wait(office.host.send(planning)).unwrap();

    let taken = office.after(0);
    assert!(taken[0].0.is_planning && !office.has("early") && taken.len() == 2);
    assert_eq!(taken[0].1[1].as_ref().unwrap()["task_ids"], json!(["task-1", "task-2"]));
    assert!(
        taken[1].0.reason == WakeReason::Task
            && taken[1].0.to_string().contains("Subtask 1 of 2 in the plan \"Do it\": Step 1")
    );
    assert_eq!(
        office.status(&sent).reply.unwrap(),
        "Plan: Do it\n1. Step 1 (task-1)\n2. Step 2 (task-2)"
    );

    let careful =
        office.host.begin_turn(office.own("a").done_when(DoneWhen::new().subtasks())).unwrap();
    assert_says(
        &refusal(&careful, "finish", json!({ "summary": "Done." })),
        Conflict,
        "task-2 (\"Step 2\") is not done",
    );
    call(&office.begin("b"), "wait", json!({ "task_id": "task-2", "note": "n" }));
    let order: Vec<_> = office
        .after(60)
        .into_iter()
        .map(|(wake, results)| (wake.agent, wake.task_id, results.iter().all(Result::is_ok)))
        .collect();
    assert_eq!(
        json!(order),
        json!([["a", "task-1", true], ["a", "task-2", true], ["b", null, true]])
    );
    call(&careful, "finish", json!({ "summary": "Done." }));
}

#[test]
fn a_failed_subtask_cancels_the_rest() {
    let office = Office::new();
    let steps = ["crash".to_owned(), json!([write("never")]).to_string()];
    call(
        &office.host.begin_turn(office.own("a").planning(true)).unwrap(),
        "submit_plan",
        plan(&steps),
    );
    assert_says(
        &wait(office.host.complete_task("task-2", "Skipped.")).unwrap_err(),
        Conflict,
        "after task-1",
    );
    call(&office.begin("b"), "wait", json!({ "task_id": "task-2", "note": "n" }));
    let (last, _) = [0, 10, 40].map(|seconds| office.after(seconds)).concat().pop().unwrap();
    assert_eq!(
        (&*last.agent, &last.evidence.unwrap()["status"], office.has("never")),
        ("b", &json!("cancelled"), false)
    );
    assert!(office.said("chat-1").last().unwrap().starts_with("host: task-2 was cancelled"));
}

#[test]
fn a_subtask_is_held_neither_to_the_plans_end_nor_by_a_later_one() {
    let mut office = Office::new();
    let grant = office.own("a").done_when(DoneWhen::new().file("last"));
    let runner = super::Obedient(office.log.clone());
    office.restart_with(grant, runner, Sandbox::limits());
    let steps = [json!([["wait", { "task_id": "task-2", "note": "n" }]]), json!([write("last")])];
    let steps = steps.map(|calls| calls.to_string());
    call(
        &office.host.begin_turn(office.own("a").planning(true)).unwrap(),
        "submit_plan",
        plan(&steps),
    );
    let taken = office.after(0);
    assert!(taken[0].1[0].as_ref().unwrap_err().message.contains("would never end"));
    assert!(taken.len() == 2 && office.has("last"));
}

#[test]
fn only_a_planning_turn_answers_or_submits_and_only_a_sound_plan() {
    let office = Office::new();
    let (one, answer) = (["x".to_owned()], json!({ "answer": "It is 42." }));
    assert_says(
        &refusal(&office.begin("a"), "submit_plan", plan(&one)),
        PermissionDenied,
        "planning turn",
    );
    assert_says(
        &refusal(&office.begin("a"), "answer_user", answer.clone()),
        PermissionDenied,
        "planning turn",
    );

    let turn = office.host.begin_turn(office.own("a").planning(true)).unwrap();
    let mut two_lines = plan(&one);
    two_lines["summary"] = "a\nb".into();
    for (input, words) in [
        (plan(&[]), "not 0"),
        (plan(&vec![one[0].clone(); 13]), "not 13"),
        (plan(&[String::new()]), "subtasks[0].instruction"),
        (two_lines, "one line"),
    ] {
        assert_says(&refusal(&turn, "submit_plan", input), BadRequest, words);
    }
    let sent = wait(
        office
            .host
            .send(Message::to("a", json!([["answer_user", answer]]).to_string()).plan_and_run()),
    )
    .unwrap();
    assert_eq!(office.after(0).len(), 1);
    let sent = office.status(&sent);
    assert_eq!((sent.status, sent.reply.as_deref()), (CallStatus::Completed, Some("It is 42.")));
}
