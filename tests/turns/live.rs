use serde_json::json;
use turnbox::ErrorCode::{FolderChangePending, PermissionDenied};
use turnbox::{Access, CallStatus, FolderChange, Message, Mode, Script};

use super::{Office, refusal, write};
use crate::sandbox::{assert_says, error_of, wait, with_sdk};
use crate::shell::{Sleepers, call};

#[test]
fn lowering_access_stops_commands_and_the_next_result_says_so() {
    let (office, own, others) = (Office::new(), Sleepers::new(), Sleepers::new());
    let turn = office.begin("a");
    let lasting = |sleepers: &Sleepers| format!("{}; wait", sleepers.scatter());
    call(&turn, "shell_exec", json!({ "command": lasting(&own), "block_budget_sec": 0 }));
    call(&turn, "exec", json!({ "command": lasting(&own), "background": true }));
    call(&office.begin("b"), "exec", json!({ "command": lasting(&others), "background": true }));
    own.await_count(6);

    wait(office.host.set_access("a", Access::ReadOnly)).unwrap();
    own.await_count(0);
    others.await_count(3);
    assert!(
        call(&turn, "workspace_list", json!({}))["notice"]
            .as_str()
            .unwrap()
            .contains("lowered your access to read-only")
    );
    assert!(call(&turn, "workspace_list", json!({}))["notice"].is_null());

    // Another process raises it again, which is nothing to a turn that has begun.
    office.turnbox(&["agents", "set", "a", "--access", "full"]).success();
    assert_says(
        &refusal(&turn, "write_file", write("x")[1].take()),
        PermissionDenied,
        "This turn keeps read-only",
    );
    call(&office.begin("a"), "write_file", write("x")[1].take());
}

#[test]
fn what_a_script_has_staged_is_dropped_if_its_access_falls() {
    let office = Office::new();
    let script = with_sdk(
        "await fs.write('x', '');
         while (!(await fs.exists('go'))) await new Promise((go) => setTimeout(go, 200));",
    );
    let turn = office.begin("a");
    let lower = async {
        office.host.set_access("a", Access::Approval).await.unwrap();
        office.put("go", "");
    };
    let (outcome, ()) =
        wait(async { tokio::join!(turn.run_code(Script::new(script).mode(Mode::Atomic)), lower) });
    assert_says(&error_of(outcome), PermissionDenied, "Nothing was changed");
    assert!(!office.has("x"));
}

#[test]
fn a_reset_takes_back_what_a_raise_gave() {
    let (office, sleepers) = (Office::new(), Sleepers::new());
    let turn = office.begin("default");
    office.turnbox(&["agents", "set", "default", "--access", "full"]).success();
    let command = format!("{}; wait", sleepers.scatter());
    call(&turn, "exec", json!({ "command": command, "background": true }));
    sleepers.await_count(3);

    office.turnbox(&["agents", "set", "default", "--reset-access"]).success();
    let notice = call(&turn, "workspace_list", json!({}))["notice"].take();
    assert!(notice.as_str().unwrap().contains("lowered your access to approval"), "{notice}");
    sleepers.await_count(0);
    call(&office.begin("default"), "shell_exec", json!({ "command": "true" }));
}

#[test]
fn a_change_of_access_holds_in_other_processes_until_it_is_reset() {
    let office = Office::new();
    let try_to_write = || {
        office
            .turnbox(&["call", "write_file", &write("x")[1].to_string(), "--access", "full"])
            .json()
    };
    office.turnbox(&["agents", "set", "default", "--access", "read-only"]).success();
    let told = |words| try_to_write()["error"]["message"].as_str().unwrap().contains(words);
    assert!(
        told("has set your access") && !told("has set your access") && told("turnbox agents set")
    );
    office.turnbox(&["agents", "set", "default", "--reset-access"]).success();
    assert!(try_to_write()["sha256"].is_string());
}

#[test]
fn accepted_work_finishes_in_the_old_folder_and_the_rest_follows_the_agent() {
    let office = Office::new();
    office.put("../new/x", "");
    let (turn, note) = (office.begin("a"), |path| json!([write(path)]).to_string());
    call(&turn, "remind", json!({ "after": 10, "note": note("reminded") }));
    call(&office.begin("a"), "wait", json!({ "after": 60, "note": note("waited") }));
    office.send("a", json!([write("queued")]));

    assert_eq!(
        wait(office.host.set_workspace("a", Some(&office.path("../new")))).unwrap(),
        FolderChange::Pending
    );
    let held = office.send("a", json!([write("held")]));
    assert_eq!(held.status, CallStatus::Held);
    assert_says(
        &office.host.begin_turn(office.own("a")).unwrap_err(),
        FolderChangePending,
        "send it a message",
    );
    assert_says(
        &wait(office.host.send(Message::to("a", "x").attach("f", ""))).unwrap_err(),
        FolderChangePending,
        "attach",
    );
    assert_eq!(
        office.turnbox(&["call", "workspace_list", "--agent", "a"]).json()["error"]["code"],
        "folder_change_pending"
    );

    assert_eq!((office.after(30).len(), office.after(30).len()), (1, 1));
    call(&turn, "write_file", write("live")[1].take());
    assert!(office.after(0).is_empty());
    drop(turn);
    assert_eq!(office.after(0).len(), 2);
    assert!(
        ["queued", "waited", "live", "../new/held", "../new/reminded"]
            .iter()
            .all(|path| office.has(path)),
        "{:?}",
        office.tree()
    );
    assert_eq!(
        office
            .said(&held.chat_id)
            .iter()
            .filter(|line| line.starts_with("host: `a` now works in"))
            .count(),
        1
    );
    assert_eq!(
        office.turnbox(&["call", "workspace_read", r#"{"path": "held"}"#, "--agent", "a"]).status,
        Some(0)
    );
}

#[test]
fn with_no_folder_an_agent_is_chat_only_once_its_work_is_done() {
    let office = Office::new();
    office.send("a", json!([write("before")]));
    assert_eq!(wait(office.host.set_workspace("a", None)).unwrap(), FolderChange::Pending);
    office.send("a", json!([write("after")]));
    let taken = office.after(0);
    assert!(
        office.has("before") && taken[1].1[0].as_ref().unwrap_err().message.contains("chat-only")
    );

    assert_eq!(
        wait(office.host.set_workspace("a", Some(&office.path("")))).unwrap(),
        FolderChange::Done
    );
    let turn = office.host.begin_turn(wait(office.host.current_grant("a")).unwrap()).unwrap();
    call(&turn, "workspace_read", json!({ "path": "before" }));
}
