use serde_json::json;
use turnbox::ErrorCode::{BadRequest, NotFound, OutsideWorkspace};
use turnbox::{Access, Grant, Message, Switch, WakeReason};

use super::{Office, refusal};
use crate::sandbox::{assert_says, value_of, wait, with_sdk};
use crate::shell::{call, eventually};

#[test]
fn one_agent_asks_another_and_hears_back() {
    let office = Office::new();
    office.put("notes/to b.txt", "data");
    let asked = json!([["workspace_read", { "path": "inbox/to_b.txt" }], ["web_fetch", { "url": "" }], ["finish", { "summary": "Looks fine." }]]);
    let turn = office.host.begin_turn(office.own("a").without(Switch::Web)).unwrap();
    let run = |code: &str| value_of(wait(turn.run_code(with_sdk(code))));
    let sent = run(&format!(
        "chat.start({{ agent: 'b', title: 'Review', message: JSON.stringify({asked}), attachments: ['notes/to b.txt'] }})"
    ));
    assert_eq!(
        json!([sent["chat_id"], sent["call_id"], sent["status"]]),
        json!(["chat-1", "wake-1", "queued"])
    );

    let [(asking, results), (answer, _)] = &office.after(0)[..] else { panic!("not two turns") };
    assert_eq!(
        (asking.sender.as_deref(), &results[0].as_ref().unwrap()["text"]),
        (Some("a"), &json!("data"))
    );
    assert!(results[1].as_ref().unwrap_err().message.contains("switch is off"));
    assert_eq!(
        (&*answer.agent, answer.reason, answer.message.as_deref()),
        ("a", WakeReason::Reply, Some("Looks fine."))
    );
    assert_eq!(office.said(&answer.chat_id), ["b: Looks fine.", "a: done"]);

    let seen = run(
        "const [review] = (await chat.list()).filter(({ agent }) => agent === 'b');
         const last = await chat.get(review, { limit: 1 });
         const first = await chat.get(review.chat_id, { before: last.next_before });
         [review.title, (await chat.status('wake-1')).reply, last.messages[0].author, first.messages[0].attachments,
          first.next_before, (await chat.search('LOOKS F')).length, (await chat.continue(review, 'Thanks')).chat_id]",
    );
    assert_eq!(seen, json!(["Review", "Looks fine.", "b", ["inbox/to_b.txt"], null, 3, "chat-1"]));

    let stranger = office.begin("c");
    assert_says(
        &refusal(&stranger, "chat_get", json!({ "chat_id": "chat-1" })),
        NotFound,
        "in no chat",
    );
    assert_says(
        &refusal(&stranger, "chat_send", json!({ "chat_id": "chat-1", "message": "x" })),
        NotFound,
        "in no chat",
    );
    assert_eq!(
        value_of(wait(
            stranger.run_code(with_sdk("[await chat.list(), await chat.search('fine')]"))
        )),
        json!([[], []])
    );
}

#[test]
fn with_no_runner_a_message_stays_queued_and_says_so() {
    let office = Office::new();
    let script = with_sdk(
        "const made = await chat.create({ agent: 'c' }); chat.send(made.chat_id, 'Hello')",
    );
    let sent = value_of(wait(office.begin("a").run_code(script)));
    assert!(
        sent["status"] == "queued" && sent["detail"].as_str().unwrap().contains("no runner"),
        "{sent}"
    );
    assert!(office.after(9999).is_empty());
    assert_eq!(office.turnbox(&["wakes", "--json"]).json()["wakes"][0]["about"], "Hello");
}

#[test]
fn attachments_replace_nothing_and_leave_the_workspace_by_no_route() {
    let office = Office::new();
    wait(office.host.set_access("a", Access::ReadOnly)).unwrap();
    office.put("inbox/a.txt", "mine");
    let message =
        |agent| Message::to(agent, "See").attach("../../a.txt", "one").attach(r"C:\a.txt", "two");
    let sent = wait(office.host.send(message("a"))).unwrap();
    assert_eq!(
        wait(office.host.messages(&sent.chat_id, None, 1)).unwrap()[0].attachments,
        ["inbox/a-2.txt", "inbox/a-3.txt"]
    );
    assert_eq!(
        ["a", "a-2", "a-3"].map(|name| office.text(&format!("inbox/{name}.txt"))),
        ["mine", "one", "two"]
    );

    office.link("../b/inbox", office.path(""));
    assert_says(&wait(office.host.send(message("b"))).unwrap_err(), OutsideWorkspace, "inbox");
    assert_says(&wait(office.host.send(message("nowhere"))).unwrap_err(), BadRequest, "chat-only");
    let homeless = office.host.begin_turn(Grant::new().access(Access::Full)).unwrap();
    assert!(
        refusal(&homeless, "chat_send", json!({ "message": "x", "attachments": ["a"] }))
            .message
            .contains("chat-only")
    );
}

#[test]
fn an_attachment_is_no_way_round_a_rule_on_files() {
    let office = Office::new();
    office.put("own", "");
    let sending = |path| json!({ "message": "x", "attachments": [path] });
    let refused = refusal(&office.begin("a"), "chat_send", sending("/proc/self/environ"));
    assert_eq!(refused.code, turnbox::ErrorCode::PermissionDenied, "{refused}");
    let remote = office.own("a").sandbox(turnbox::Sandbox::Ssh(Default::default()));
    let refused = refusal(&office.host.begin_turn(remote).unwrap(), "chat_send", sending("own"));
    assert!(refused.code == turnbox::ErrorCode::Blocked && !office.has("inbox"), "{refused}");
}

#[test]
fn a_woken_agent_asks_its_question_in_the_chat() {
    let office = Office::new();
    let sent = office.send("a", json!([["clarify", { "question": "Which colour?" }]]));
    let taken = std::thread::scope(|scope| {
        let taking = scope.spawn(|| office.after(0));
        eventually("it asks", || office.said(&sent.chat_id).len() == 2);
        assert_eq!(office.status(&sent).detail.unwrap(), "It asks: Which colour?");
        office.turnbox(&["send", "a", "New work"]).success();
        let answer = ["send", "a", "Blue", "--answer", &office.status(&sent).question_id.unwrap()];
        office.turnbox(&answer).success();
        assert!(office.turnbox(&answer).stderr.contains("conflict"));
        taking.join().unwrap()
    });
    assert_eq!((taken.len(), taken[0].1[0].as_ref().unwrap()), (2, &json!({ "answer": "Blue" })));
}

#[test]
fn an_answer_that_comes_while_the_host_is_down_is_not_lost() {
    let office = Office::new();
    let sent = office.send("a", json!([["clarify", { "question": "Which colour?" }]]));
    wait(async {
        let asked = async {
            while office.host.messages(&sent.chat_id, None, 9).await.unwrap().len() < 2 {
                tokio::time::sleep(std::time::Duration::from_millis(10)).await;
            }
        };
        tokio::select! { _ = office.host.deliver_due() => unreachable!(), () = asked => {} }
    });
    let question = office.status(&sent).question_id.unwrap();
    wait(office.host.send(Message::to("a", "Blue").answer(question))).unwrap();
    assert_eq!(office.next_wake().chat_id, sent.chat_id);
    assert_eq!(office.said(&sent.chat_id)[1..], ["a: Which colour?", "operator: Blue", "a: done"]);
}

#[test]
fn the_operator_sends_reads_and_lists() {
    let office = Office::new();
    office.put(
        "../home/config.yaml",
        format!("agents: {{coder: {{workspace: '{}'}}}}", office.path("").display()),
    );
    office.put("../résumé 1.txt", "text");
    let print = |words: &[&str]| office.turnbox(words).success();
    assert!(
        print(&["send", "coder", "Fix it\nnow", "--attach", "../résumé 1.txt"])
            .starts_with("wake-1 is queued in chat-1. `coder` has no runner")
    );
    assert!(
        print(&["chat", "coder"]).ends_with("\n    Fix it\n    now\n    [inbox/résumé_1.txt]\n")
    );
    assert!(print(&["chat"]).starts_with("chat-1  coder  "));
    let agent = office.turnbox(&["agents", "--json"]).json()["agents"][0].take();
    assert_eq!(
        json!([agent["name"], agent["access"], agent["runner"], agent["wakes"]]),
        json!(["coder", "approval", false, 1])
    );

    assert_eq!(print(&["tasks", "add", "Review"]), "task-1\n");
    print(&["tasks", "done", "task-1"]);
    assert_eq!(
        print(&["tasks"]),
        "TASK_ID  AGENT  STATUS     TITLE\ntask-1   -      completed  Review\n"
    );
    print(&["wakes", "cancel", "wake-1"]);
    assert_eq!(print(&["wakes"]), "There are no wakes.\n");
    for words in [
        &["wakes", "cancel", "wake-1"][..],
        &["chat", "nobody"],
        &["send", "../x", "hi"],
        &["send", "codr", "hi"],
        &["agents", "set", "coder", "--workspace", "absent"],
    ] {
        assert_eq!(office.turnbox(words).status, Some(1), "{words:?}");
    }
}

#[test]
fn no_agent_can_pass_for_the_operator_or_for_another() {
    let mut office = Office::new();
    for name in ["operator", "Host"] {
        let error = office.host.begin_turn(office.own(name)).unwrap_err();
        assert_says(&error, BadRequest, "would pass for");
    }
    let (grant, runner) = (office.own("a"), || super::Obedient(super::Log::default()));
    let twice =
        office.sandbox.rehost(|host| host.agent(grant.clone(), runner()).agent(grant, runner()));
    assert_says(&twice.unwrap_err(), turnbox::ErrorCode::AlreadyExists, "Two agents");
}

#[test]
fn the_ledger_is_read_while_a_write_waits_for_another_process() {
    let office = Office::in_sandbox(crate::sandbox::Sandbox::in_a_state_folder());
    let sent = office.send("a", json!([]));
    let other = rusqlite::Connection::open(office.path("../home/store/ledger.db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let read_then_release = async {
        office.host.call_status(&sent.call_id).await.unwrap();
        for grant in [office.own("a"), Grant::new().workspace(office.path(""))] {
            let turn = office.host.start_turn(grant).await.unwrap();
            turn.call("todo", json!({})).await.unwrap();
        }
        other.execute_batch("COMMIT").unwrap();
    };
    let (task, ()) = wait(async { tokio::join!(office.host.add_task("x"), read_then_release) });
    assert_eq!(task.unwrap(), "task-1");
}

#[test]
fn a_chat_is_read_a_page_at_a_time() {
    let office = Office::new();
    let [sent, ..] = [1, 2, 3].map(|n| office.send("a", json!(n)));
    let page = |before| wait(office.host.messages(&sent.chat_id, before, 2)).unwrap();
    let latest = page(None);
    assert_eq!([&latest[0].text, &page(Some(&latest[0].message_id))[0].text], ["2", "1"]);
}

#[test]
fn a_private_attachment_stays_private() {
    let sandbox = crate::sandbox::Sandbox::new().with([("../payslip", "1")]);
    sandbox.put(
        "../home/config.yaml",
        json!({ "agents": { "default": { "workspace": sandbox.path("") } } }).to_string(),
    );
    sandbox.set_mode("../payslip", 0o600);
    sandbox.turnbox(&["send", "default", "See", "--attach", "../payslip"]).success();
    assert_eq!(sandbox.tree()[std::path::Path::new("inbox/payslip")].0, "100600");
}

#[test]
fn a_question_that_was_cancelled_takes_no_answer() {
    let office = Office::new();
    let sent = office.send("a", json!([["clarify", { "question": "Which?" }]]));
    let question = std::thread::scope(|scope| {
        scope.spawn(|| office.after(0));
        eventually("it asks", || office.status(&sent).question_id.is_some());
        let question = office.status(&sent).question_id.unwrap();
        wait(office.host.cancel_call(&sent.call_id)).unwrap();
        question
    });
    let late = wait(office.host.send(Message::to("a", "Blue").answer(question)));
    assert_says(&late.unwrap_err(), turnbox::ErrorCode::Conflict, "as a new message");
}

#[test]
fn turns_that_name_no_agent_keep_to_their_own_workspace() {
    let office = Office::new();
    let begin = |folder: Option<&str>| {
        let grant = folder.into_iter().fold(Grant::new(), |it, at| it.workspace(office.path(at)));
        office.host.begin_turn(grant).unwrap()
    };
    let seen = |turn: &turnbox::Turn| {
        let found = call(turn, "chat_search", json!({ "query": "secret" }));
        json!([call(turn, "read_notes", json!({})), call(turn, "todo", json!({})), found])
            .to_string()
    };
    for folder in [Some(""), None] {
        let turn = begin(folder);
        call(&turn, "save_notes", json!({ "notes": "secret" }));
        call(&turn, "todo", json!({ "items": [{ "text": "secret" }] }));
        let chat = call(&turn, "chat_post", json!({ "message": "secret" }))["chat_id"].take();
        assert_eq!(seen(&turn).matches("secret").count(), 3);
        for other in [begin(Some("../b")), begin(None)] {
            assert!(!seen(&other).contains("secret"));
            refusal(&other, "chat_get", json!({ "chat_id": chat }));
        }
    }
    assert_eq!(seen(&begin(Some(""))).matches("secret").count(), 3);
}

#[test]
fn what_version_1_kept_for_no_agent_goes_whole_to_the_first_workspace() {
    let sandbox = crate::sandbox::Sandbox::in_a_state_folder()
        .with([("../home/store/ledger.db", ""), ("../b/own", "")]);
    let rows = r#"PRAGMA user_version = 1;
        INSERT INTO accounts VALUES (1, '{"id": "account-1", "agent": "default", "notes": "noted", "chat": "chat-1"}');
        INSERT INTO chats VALUES (1, '{"id": "chat-1", "agent": "default", "title": "Main"}');
        INSERT INTO posts VALUES (1, '{"id": "message-1", "chat": "chat-1", "text": "posted"}');
        INSERT INTO checklists VALUES (1, '{"id": "checklist-1", "subject": "chat-1", "items": [{"text": "listed"}]}');"#;
    let ledger = rusqlite::Connection::open(sandbox.path("../home/store/ledger.db")).unwrap();
    ledger
        .execute_batch(&[include_str!("../../host/src/store/local/ledger-1.sql"), rows].concat())
        .unwrap();
    for (words, kept) in [
        (&["call", "read_notes"][..], "noted"),
        (&["call", "todo"], "listed"),
        (&["call", "chat_search", r#"{"query": "post"}"#], "posted"),
    ] {
        assert!(sandbox.turnbox(words).success().contains(kept), "{kept}");
        assert!(
            !sandbox.turnbox(&[words, &["--workspace=../b"]].concat()).success().contains(kept)
        );
    }
    assert!(sandbox.turnbox(&["chat", "default"]).success().contains("posted"));
}

#[test]
fn rules_are_handed_on() {
    let office = Office::new();
    ["a.hush", "../b/b.hush"].iter().for_each(|path| office.put(path, ""));
    let grant = office.own("a").access(Access::Approval);
    let rules = ["deny read(*.hush)", "allow action(chat_send)", "allow command(true)"];
    let turn = office.host.begin_turn(crate::rules::with_rules(grant, &rules)).unwrap();
    let attaching = json!({ "agent": "b", "message": "x", "attachments": ["a.hush"] });
    assert!(refusal(&turn, "chat_send", attaching).message.contains("read(*.hush)"));

    let command = |command| json!(["shell_exec", { "command": command }]);
    let calls = json!([["read_file", { "path": "b.hush" }], command("true"), command("false")]);
    call(&turn, "chat_send", json!({ "agent": "b", "message": calls.to_string() }));
    let (_, results) = office.after(0).remove(0);
    assert_eq!(results.iter().map(Result::is_ok).collect::<Vec<_>>(), [false, true, false]);
    assert!(results[0].as_ref().unwrap_err().message.contains("read(*.hush)"));
}
