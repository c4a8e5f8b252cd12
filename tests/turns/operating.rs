//! What the operator of several agents does: pausing, correcting, reviewing, trying again, and freeing locks.

use std::sync::Arc;

use serde_json::{Value, json};
use turnbox::ErrorCode::{BadRequest, Busy, Conflict};
use turnbox::{CallStatus, Delivery, DoneWhen, Error, Message, Runner, Turn, Wake};

use super::delivery::Stuck;
use super::plans::plan;
use super::{Office, refusal, write};
use crate::sandbox::{Sandbox, assert_says, wait};
use crate::shell::{call, eventually};

impl Office {
    fn work_status(&self, sent: &Delivery) -> CallStatus {
        wait(self.host.work_status(&sent.call_id)).unwrap().status
    }

    fn locks(&self) -> Vec<Value> {
        let listed = self.turnbox(&["locks", "--json"]).json()["locks"].take();
        listed.as_array().unwrap().iter().map(|lock| lock["path"].clone()).collect()
    }
}

#[test]
fn a_paused_agent_starts_nothing_and_a_cancel_leaves_a_line() {
    let mut office = Office::new();
    office.restart_with(office.own("a"), Stuck, Sandbox::limits());
    let [first, second, third] =
        ["one", "two", "three"].map(|path| office.send("a", json!([write(path)])));
    for (sent, stop) in
        [(&first, ["wakes", "cancel", &first.call_id]), (&second, ["agents", "pause", "--now"])]
    {
        std::thread::scope(|scope| {
            scope.spawn(|| office.after(0));
            eventually("it runs", || office.status(sent).status == CallStatus::Running);
            assert!(
                office
                    .turnbox(&["agents", "pause", "a"])
                    .success()
                    .contains("once its turn has ended")
            );
            office
                .turnbox(&[&stop[..], if stop[0] == "agents" { &["a"] } else { &[] }].concat())
                .success();
        });
        assert_eq!([&second, &third].map(|it| office.status(it).status), [CallStatus::Held; 2]);
        assert_eq!(office.turnbox(&["agents", "--json"]).json()["agents"][0]["status"], "paused");
        office.turnbox(&["agents", "resume", "a"]).success();
    }
    assert_eq!(office.said(&first.chat_id)[3], "host: The operator cancelled wake-1.");
    office.restart(|host| host);
    assert!(office.after(0)[0].0.to_string().contains("An earlier try"));
    assert_eq!(["one", "two", "three"].map(|path| office.has(path)), [false, true, true]);
}

#[test]
fn a_plan_goes_on_from_the_subtask_that_failed() {
    let office = Office::new();
    let steps = ["one", "two", "three"].map(|path| json!([write(path)]).to_string());
    let message = Message::to("a", json!([["submit_plan", plan(&steps)]]).to_string());
    let sent =
        wait(office.host.send(message.plan_and_run().done_when(DoneWhen::new().file("wanted"))))
            .unwrap();
    let taken = [0, 10, 40].map(|seconds| office.after(seconds)).concat();
    let names_it =
        taken.iter().map(|(wake, _)| wake.to_string().contains("## Done when\n\n- wanted exists"));
    assert_eq!(Vec::from_iter(names_it), [false, false, false, true, true, true]);
    assert_eq!(office.work_status(&sent), CallStatus::Failed);

    office.put("wanted", "");
    office.turnbox(&["retry", "task-1"]).success();
    assert_says(
        &wait(office.host.retry_call(&sent.call_id)).unwrap_err(),
        Conflict,
        "has not ended",
    );
    let again: Vec<_> =
        office.after(0).into_iter().map(|(wake, _)| wake.task_id.unwrap()).collect();
    assert_eq!((again, office.work_status(&sent)), (vec!["task-3".into()], CallStatus::Completed));
}

#[test]
fn a_plan_under_review_waits_even_if_it_is_cancelled_and_tried_again_or_made_after_a_reminder() {
    let office = Office::new();
    let steps = ["one", "two"].map(|path| json!([write(path)]).to_string());
    let planning = json!([["submit_plan", plan(&steps)]]).to_string();
    let send = |text| wait(office.host.send(Message::to("a", text).plan_and_review())).unwrap();
    let sent = send(planning.clone());
    assert_eq!(
        (office.after(0).len(), office.after(9999).len(), office.work_status(&sent)),
        (1, 0, CallStatus::Held)
    );
    assert!(
        office
            .status(&sent)
            .reply
            .unwrap()
            .contains(&format!("(task-1)\n   {}\n   Files: x", steps[0]))
    );
    wait(office.host.cancel_call(&sent.call_id)).unwrap();
    assert_says(
        &wait(office.host.approve_plan(&sent.call_id)).unwrap_err(),
        Conflict,
        "no plan that waits",
    );
    assert_eq!(wait(office.host.retry_call("task-2")).unwrap().status, CallStatus::Held);
    assert!(office.after(0).is_empty());
    wait(office.host.approve_plan(&sent.call_id)).unwrap();
    assert!(office.after(0).len() == 2 && office.has("two"));

    send(json!([["remind", { "after": 0, "note": planning }]]).to_string());
    assert!(office.after(0).iter().all(|(wake, _)| wake.is_planning));
    wait(office.host.approve_plan("task-3")).unwrap();
}

struct Limited;

impl Runner for Limited {
    async fn take_turn(&self, _: Arc<Turn>, _: Wake) -> Result<String, Error> {
        Err(Error::new(Busy, "Slow down."))
    }
}

#[test]
fn a_rate_limit_is_waited_out_for_hours_and_not_for_ever() {
    let mut office = Office::new();
    office.restart_with(office.own("a"), Limited, Sandbox::limits());
    let (sent, mut minutes) = (office.send("a", json!([])), 0);
    while office.status(&sent).status != CallStatus::Failed {
        office.after(60);
        minutes += 1;
    }
    assert!((170..190).contains(&minutes), "{minutes}");
    assert!(office.status(&sent).detail.unwrap().contains("in 13 tries: Slow down."));
}

/// Is corrected twice in its first try, which fails, and in its second gives its prompt.
struct Corrected(turnbox::Host);

impl Runner for Corrected {
    async fn take_turn(&self, turn: Arc<Turn>, wake: Wake) -> Result<String, Error> {
        if wake.attempt > 1 {
            return Ok(wake.to_string());
        }
        let list = || turn.call("workspace_list", json!({}));
        for text in ["Use tabs.", "No, spaces."] {
            self.0.send(Message::to("a", text).correction()).await?;
            tokio::time::sleep(std::time::Duration::from_millis(2)).await;
            let told = match text {
                "Use tabs." => list().await?["notice"].to_string(),
                _ => turn.call("finish", json!({ "summary": "Done." })).await.unwrap_err().message,
            };
            turn.call("chat_post", json!({ "message": told })).await?;
        }
        Ok(String::new())
    }
}

#[test]
fn a_correction_reaches_the_turn_under_way_once_and_otherwise_has_its_own() {
    let mut office = Office::new();
    office.restart_with(office.own("a"), Corrected(office.host.clone()), Sandbox::limits());
    let sent = office.send("a", json!([]));
    office.after(0);
    office.after(10);
    let said = office.said(&sent.chat_id);
    assert_eq!(said[2], "a: \"A correction from the operator: Use tabs.\"");
    assert_eq!(
        said[4],
        "a: The turn goes on. Act on this first. A correction from the operator: No, spaces."
    );
    assert!(said.len() == 6 && said[5].contains("Use tabs.\n\nNo, spaces."), "{said:?}");

    office.restart(|host| host);
    let connected = office.begin("a");
    office.turnbox(&["send", "a", "--now", "Stop."]).success();
    assert!(call(&office.begin("a"), "workspace_list", json!({}))["notice"].is_null());
    assert_says(&refusal(&connected, "finish", json!({ "summary": "x" })), Conflict, "Stop.");
    office.turnbox(&["send", "a", "--now", "Later."]).success();
    assert!(
        matches!(&office.after(0)[..], [(wake, _)] if wake.message.as_deref() == Some("Later."))
    );
    let planned = office.host.send(Message::to("a", "x").correction().plan_and_run());
    assert_says(&wait(planned).unwrap_err(), BadRequest, "a correction");
}

#[test]
fn locks_end_with_their_work_and_the_operator_frees_the_rest() {
    let office = Office::new();
    let lock = |path| json!({ "paths": [path] });
    let later = json!({ "after": 60, "note": "[]" });
    office.send("a", json!([["lock_files", lock("woken")], ["wait", later]]));
    let [waiting, finishing, leaving] = ["waits", "finishes", "leaves"].map(|path| {
        let turn = office.begin("a");
        call(&turn, "lock_files", lock(path));
        turn
    });
    office.after(0);
    assert_eq!(office.locks(), ["finishes", "leaves", "waits", "woken"]);
    call(&waiting, "wait", later);
    call(&finishing, "finish", json!({ "summary": "Done." }));
    [waiting, leaving].into_iter().for_each(|turn| wait(turn.end()));
    assert_eq!(office.locks(), ["waits", "woken"]);
    office.after(60);
    assert_eq!(office.locks(), [""; 0]);

    office.turnbox(&["call", "lock_files", r#"{"paths": ["x", "y"]}"#]).success();
    assert!(
        office
            .turnbox(&["locks", "free", "default", "x", "z"])
            .stderr
            .contains("holds no lock on z")
    );
    office.turnbox(&["locks", "free", "default", "x"]).success();
    assert_eq!(office.locks(), ["y"]);
    office.turnbox(&["call", "finish", r#"{"summary": "Done."}"#]).success();
    assert_eq!(office.locks(), [""; 0]);
}
