use std::sync::Arc;

use serde_json::json;
use turnbox::{CallStatus, Error, ErrorCode, Grant, Message, Runner, Turn, Wake};

use super::Office;
use crate::sandbox::{Sandbox, assert_says, wait};
use crate::shell::{call, eventually};

#[test]
fn a_failing_runner_is_tried_again_and_then_reported() {
    let office = Office::new();
    let sent = wait(office.host.send(Message::to("a", "crash"))).unwrap();
    let tries = [0, 9, 1, 39, 1, 9999]
        .map(|seconds| office.after(seconds).first().map(|(wake, _)| wake.attempt));
    assert_eq!(tries, [Some(1), None, Some(2), None, Some(3), None]);
    assert_eq!(office.status(&sent).status, CallStatus::Failed);
    assert_eq!(
        office.said(&sent.chat_id)[1],
        "host: `a` could not take its turn for wake-1, in 3 tries: The runner panicked."
    );
}

#[test]
fn two_hosts_deliver_each_wake_once_and_in_order() {
    let mut office = Office::new();
    let (first, turn) = (office.host.clone(), office.begin("a"));
    let notes: Vec<_> = (0..60).map(|number| number.to_string()).collect();
    notes.iter().for_each(|note| drop(call(&turn, "remind", json!({ "after": 0, "note": note }))));
    office.restart(|host| host);
    std::thread::scope(|scope| {
        for host in [&first, &office.host] {
            scope.spawn(|| {
                eventually("all were delivered", || {
                    wait(host.deliver_due()).is_ok()
                        && office.log.lock().unwrap().len() >= notes.len()
                })
            });
        }
    });
    assert_eq!(
        office.after(0).into_iter().map(|(wake, _)| wake.note.unwrap()).collect::<Vec<_>>(),
        notes
    );
}

pub struct Stuck;

impl Runner for Stuck {
    async fn take_turn(&self, _: Arc<Turn>, _: Wake) -> Result<String, Error> {
        std::future::pending().await
    }
}

#[test]
fn a_turn_that_is_dropped_is_delivered_again_and_one_that_hangs_is_stopped() {
    let mut office = Office::new();
    office.restart_with(Grant::new().agent("a"), Stuck, Sandbox::limits());
    let sent = office.send("a", json!([]));
    let host = office.host.clone();
    let delivering =
        wait(async { Some(tokio::spawn(async move { host.deliver().await })) }).unwrap();
    eventually("it runs", || office.status(&sent).status == CallStatus::Running);
    delivering.abort();
    eventually("it is back", || office.status(&sent).status == CallStatus::Queued);

    let mut limits = Sandbox::limits();
    limits.turn_timeout = std::time::Duration::from_millis(1);
    office.restart_with(Grant::new().agent("a"), Stuck, limits);
    office.after(0);
    office.restart(|host| host);
    let (wake, _) = office.after(10).remove(0);
    assert!(wake.attempt == 3 && wake.to_string().contains("was stopped after 1ms"), "{wake}");
}

#[test]
fn cancelling_a_wake_stops_its_turn_for_good() {
    let mut office = Office::new();
    office.restart_with(Grant::new().agent("a"), Stuck, Sandbox::limits());
    let sent = office.send("a", json!([]));
    std::thread::scope(|scope| {
        scope.spawn(|| office.after(0));
        eventually("it runs", || office.status(&sent).status == CallStatus::Running);
        office.turnbox(&["wakes", "cancel", &sent.call_id]).success();
    });
    office.restart(|host| host);
    assert!(office.status(&sent).status == CallStatus::Cancelled && office.after(60).is_empty());
    assert!(wait(office.host.cancel_call(&sent.call_id)).is_err());
}

#[test]
fn a_later_format_is_refused() {
    let office = Office::new();
    let settings = r#"{"format": 98, "access": {"new": 1}}"#;
    if let Some(database) = &office.database {
        wait(office.host.check_store()).unwrap();
        database.sql(&format!("INSERT INTO documents VALUES ('store/agents', 'a', '{settings}'); UPDATE format SET version = 99"));
    } else {
        office.put("../home/store/agents/a.json", settings);
        let ledger = rusqlite::Connection::open(office.path("../home/store/ledger.db")).unwrap();
        ledger.pragma_update(None, "user_version", 99).unwrap();
    }
    let refusal = office.host.begin_turn(office.own("a")).unwrap_err();
    assert!(refusal.message.contains("format 9"), "{refusal}");
    assert!(wait(office.host.add_task("x")).unwrap_err().message.contains("format 99"));
}

#[test]
fn a_message_that_is_tried_again_is_not_overtaken() {
    let office = Office::new();
    for text in ["crash", "later"] {
        wait(office.host.send(Message::to("a", text))).unwrap();
    }
    let taken = [0, 10, 40].into_iter().flat_map(|seconds| office.after(seconds));
    let messages: Vec<_> = taken.map(|(wake, _)| wake.message.unwrap()).collect();
    assert_eq!(messages, ["crash", "crash", "crash", "later"]);
}

struct Talkative;

impl Runner for Talkative {
    async fn take_turn(&self, _: Arc<Turn>, _: Wake) -> Result<String, Error> {
        Ok(format!("start {} end", "é".repeat(40_000)))
    }
}

#[test]
fn a_reply_too_long_for_one_message_is_kept_whole_and_marked() {
    let mut office = Office::new();
    office.restart_with(Grant::new().agent("a"), Talkative, Sandbox::limits());
    let sent = office.send("a", json!([]));
    office.after(0);
    let reply = office.status(&sent).reply.unwrap();
    assert!(reply.starts_with("start") && reply.contains("left out") && reply.ends_with("end"));
    assert_eq!(office.said(&sent.chat_id)[1..3].concat().matches('é').count(), 40_000);
}

#[test]
fn an_agent_has_a_quota_of_wakes_and_its_backlog_keeps_no_other_waiting() {
    let (mut office, mut limits) = (Office::new(), Sandbox::limits());
    (limits.concurrent_turns, limits.pending_wakes) = (1, 3);
    office.restart(|host| host.limits(limits));
    let send = |agent| wait(office.host.send(Message::to(agent, "hello")));
    let sent = ["a", "a", "a"].map(|agent| send(agent).unwrap());
    assert_says(&send("a").unwrap_err(), ErrorCode::Busy, "has its 3 wakes pending");
    wait(office.host.cancel_call(&sent[0].call_id)).unwrap();
    send("a").unwrap();
    *office.now.lock().unwrap() += std::time::Duration::from_secs(1);
    send("b").unwrap();
    let order: Vec<_> = office.after(1).into_iter().map(|(wake, _)| wake.agent).collect();
    assert_eq!(order, ["a", "b", "a", "a"]);
    (0..3).for_each(|_| drop(send("a").unwrap()));
}

#[test]
fn old_messages_go_and_each_agent_keeps_its_latest() {
    let office = Office::new();
    let send =
        |agent, text: &str| wait(office.host.send(Message::to(agent, text))).unwrap().chat_id;
    let quiet = send("b", "once");
    let aside = call(&office.begin("a"), "chat_send", json!({ "agent": "b", "message": "aside" }));
    let busy = send("a", "0");
    (1..10).for_each(|number| drop(send("a", &number.to_string())));
    office.in_ledger(
        r#"INSERT INTO main.posts (tenant, id, body) VALUES ('', 49800, '{"chat": "chat-99"}')"#,
    );
    (10..214).for_each(|number| drop(send("a", &number.to_string())));
    let texts = |chat: &str| {
        let oldest = wait(office.host.messages(chat, Some("message-49801"), 100)).unwrap();
        oldest.into_iter().map(|it| it.text).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        [&*quiet, aside["chat_id"].as_str().unwrap(), &busy].map(texts),
        ["once", "", "2 3 4 5 6 7 8 9"]
    );
}

#[test]
fn the_latest_wakes_that_have_ended_are_kept_and_all_that_have_not() {
    let (mut office, mut limits) = (Office::new(), Sandbox::limits());
    limits.kept_wakes = 1;
    office.restart(|host| host.limits(limits));
    let sent = ["idle", "a", "a", "a", "a"].map(|agent| office.send(agent, json!([])));
    office.after(0);
    office.in_ledger(r#"INSERT INTO main.wakes (tenant, id, body) VALUES ('', 999, '{"agent": "idle", "state": "pending"}')"#);
    office.send("a", json!([]));
    let is_kept = sent.map(|it| wait(office.host.call_status(&it.call_id)).is_ok());
    assert_eq!(is_kept, [true, false, false, false, true]);
}
