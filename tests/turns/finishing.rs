use serde_json::json;
use turnbox::ErrorCode::{BadRequest, Conflict, PermissionDenied};
use turnbox::{Access, CallStatus, DoneWhen, Message, Reset};

use super::{Office, refusal, write};
use crate::sandbox::{assert_says, wait};
use crate::shell::call;

#[test]
fn finish_posts_the_reply_and_nothing_is_allowed_after() {
    let office = Office::new();
    let turn = office.host.begin_turn(office.own("a").access(Access::ReadOnly)).unwrap();
    assert_says(&refusal(&turn, "finish", json!({ "summary": " " })), BadRequest, "`summary`");
    let finished = call(&turn, "finish", json!({ "summary": "All done." }));
    assert_eq!(office.said(finished["chat_id"].as_str().unwrap()), ["a: All done."]);
    for (tool, input) in [("workspace_list", json!({})), ("finish", json!({ "summary": "Again." }))]
    {
        assert_says(&refusal(&turn, tool, input), PermissionDenied, "has ended");
    }

    let earlier = json!({ "reply_message_id": finished["message_id"] });
    assert_says(
        &refusal(&office.begin("b"), "finish", earlier.clone()),
        BadRequest,
        "not a message of yours",
    );
    let sent = office.send("a", json!([["finish", earlier]]));
    office.after(0);
    assert_eq!(
        (office.status(&sent).reply.unwrap(), office.said(&sent.chat_id).len()),
        ("All done.".to_owned(), 2)
    );
}

#[test]
fn a_post_wakes_nobody_and_can_stand_as_the_reply() {
    let office = Office::new();
    let turn = office.begin("a");
    let id = call(&turn, "chat_post", json!({ "message": "Here it is." }))["message_id"].take();
    assert_eq!(call(&turn, "finish", json!({ "reply_message_id": id }))["message_id"], id);
    assert!(office.said("chat-1") == ["a: Here it is."] && office.after(0).is_empty());
}

#[test]
fn a_refusal_lists_all_that_is_missing() {
    let mut office = Office::new();
    office.restart(|host| {
        host.done_check(async |turn| {
            (turn.summary != "Tested.")
                .then(|| "say that it is tested".to_owned())
                .into_iter()
                .collect()
        })
    });
    let done =
        DoneWhen::new().file("report.md").todo().command("test -e ok || { echo not ok; exit 3; }");
    let turn = office.host.begin_turn(office.own("a").done_when(done)).unwrap();
    call(
        &turn,
        "todo",
        json!({ "items": [{ "text": "read", "status": "done" }, { "text": "write" }] }),
    );

    let refused = refusal(&turn, "finish", json!({ "summary": "Done." }));
    assert_eq!(refused.code, Conflict);
    assert_eq!(
        refused.message.lines().skip(1).collect::<Vec<_>>(),
        [
            "- the todo item \"write\" is not done",
            "- report.md does not exist",
            "- `test -e ok || { echo not ok; exit 3; }` exited with 3: not ok",
            "- say that it is tested"
        ]
    );
    ["report.md", "ok"].into_iter().for_each(|path| office.put(path, ""));
    assert_says(&refusal(&turn, "todo", json!({ "done": [3] })), BadRequest, "no item 3");
    assert_eq!(call(&turn, "todo", json!({ "done": [2] }))["open"], 0);
    call(&turn, "finish", json!({ "summary": "Tested." }));
    assert_eq!(call(&office.begin("a"), "todo", json!({}))["items"], json!([]));
}

#[test]
fn a_messages_conditions_hold_for_a_runner_that_only_talks() {
    let office = Office::new();
    let asking = |calls: &str| {
        wait(office.host.send(Message::to("a", calls).done_when(DoneWhen::new().file("out"))))
            .unwrap()
    };
    let lazy = asking("Please write it.");
    office.after(0);
    assert!(office.status(&lazy).detail.unwrap().contains("out does not exist"));
    wait(office.host.cancel_call(&lazy.call_id)).unwrap();
    let diligent = asking(&json!([write("out")]).to_string());
    office.after(0);
    assert_eq!(office.status(&diligent).status, CallStatus::Completed);
}

#[test]
fn notes_are_cut_at_4000_characters_and_come_back() {
    let mut office = Office::new();
    let saved = call(&office.begin("a"), "save_notes", json!({ "notes": "é".repeat(4007) }));
    assert_eq!(saved, json!({ "truncated": true, "dropped_chars": 7 }));
    office.restart(|host| host);
    assert_eq!(call(&office.begin("a"), "read_notes", json!({}))["notes"], "é".repeat(4000));
    office.send("a", json!([]));
    office.send("b", json!([]));
    let mut notes: Vec<_> =
        office.after(0).into_iter().map(|(wake, _)| (wake.agent, wake.saved_notes)).collect();
    notes.sort();
    assert_eq!(notes, [("a".to_owned(), "é".repeat(4000)), ("b".to_owned(), String::new())]);
}

#[test]
fn three_resets_with_nothing_new_end_the_turn() {
    let office = Office::new();
    let turn = office.begin("a");
    let warned = |steps: [u32; 4]| steps.map(|left| turn.report_step(left).is_some());
    let reset = || wait(turn.report_reset()).unwrap();
    assert_eq!(warned([4, 3, 2, 1]), [false, false, true, false]);

    let notes = ("save_notes", json!({ "notes": "so far" }));
    for (tool, input) in [
        notes.clone(),
        ("write_file", json!({ "path": "a", "content": "" })),
        ("chat_send", json!({ "message": "hi", "agent": "c" })),
    ] {
        call(&turn, tool, input);
        for reset in [reset(), reset(), reset()] {
            assert!(
                matches!(&reset, Reset::Resume { notes, .. } if notes == "so far"),
                "{reset:?}"
            );
        }
    }
    assert_eq!(warned([3, 2, 2, 1]), [false, true, false, false]);
    // The same notes are nothing new.
    call(&turn, notes.0, notes.1);
    let Reset::Ended { reason, .. } = reset() else { panic!("the turn went on") };
    assert!(turn.has_ended() && office.said("chat-1") == [format!("host: {reason}")]);
    call(&office.begin("a"), "workspace_list", json!({}));
}

#[test]
fn outside_a_sandbox_the_done_when_command_asks_as_any_other_would() {
    use turnbox::{Access, ApprovalRequest, Approver, Decision};
    struct Agreeable;
    impl Approver for Agreeable {
        async fn approve(&self, request: ApprovalRequest) -> Decision {
            if request.input["command"] == "touch ran" { Decision::Once } else { Decision::No }
        }
    }
    let mut office = Office::new();
    let grant =
        office.own("a").access(Access::Approval).done_when(DoneWhen::new().command("touch ran"));
    let finish = |office: &Office| {
        wait(
            office
                .host
                .begin_turn(grant.clone())
                .unwrap()
                .call("finish", json!({ "summary": "x" })),
        )
    };
    assert!(finish(&office).unwrap_err().message.contains("nobody to ask") && !office.has("ran"));
    office.restart(|host| host.approver(Agreeable));
    assert!(finish(&office).is_ok() && office.has("ran"));
}
