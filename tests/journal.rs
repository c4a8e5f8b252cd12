//! Every change is recorded, and can be reversed exactly.

use std::{fs, thread};

use proptest::prelude::*;
use serde_json::{Value, json};
use turnbox::ErrorCode::{Conflict, NotFound, PermissionDenied, TooLarge, Unavailable};
use turnbox::{Access, Error};

use crate::generated::{layout, seeded};
use crate::sandbox::{Sandbox, assert_says, wait, with_sdk};
use crate::transactions::changes;

fn undo(sandbox: &Sandbox, id: &str) -> Result<Value, Error> {
    sandbox.call("workspace_undo", json!({ "change_id": id }))
}

/// The ids of the changes, newest first.
pub fn history(sandbox: &Sandbox) -> Vec<String> {
    let page = sandbox.call("workspace_history", json!({ "limit": 500 })).unwrap();
    let changes = page["changes"].as_array().unwrap().iter();
    changes.map(|change| change["change_id"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn an_undo_is_a_change_and_can_be_undone() {
    let sandbox = Sandbox::new().with([("a", "old")]);
    let _ = sandbox.value("await fs.write('a', 'new'); await fs.write('b', 'other')");
    assert!(sandbox.turnbox(&["undo", "c1"]).success().contains("turnbox undo c3"));
    assert_eq!([sandbox.text("a"), sandbox.text("b")], ["old", "other"]);
    assert_eq!(undo(&sandbox, "c3").unwrap()["change_id"], "c4");
    assert_eq!(sandbox.text("a"), "new");

    let page = sandbox.call("workspace_history", json!({ "limit": 1, "before": "c4" })).unwrap();
    assert_eq!((&page["changes"][0]["undoes"], &page["next_before"]), (&json!("c1"), &json!("c3")));
    assert!(sandbox.turnbox(&["history"]).success().contains("default  fs.write  in r"));
}

#[test]
fn undo_refuses_a_file_changed_since_and_keeps_later_work() {
    let sandbox = Sandbox::new();
    let _ =
        sandbox.value("fs.writeMany([{ path: 'd/a', content: '1' }, { path: 'b', content: '1' }])");
    sandbox.put("b", "mine");
    sandbox.put("d/mine", "");
    assert_says(&undo(&sandbox, "c1").unwrap_err(), Conflict, "b has changed since");
    assert!(sandbox.has("d/a"));
    sandbox.put("b", "1");
    undo(&sandbox, "c1").unwrap();
    assert_eq!(sandbox.value("fs.glob('**')"), json!(["d/mine"]));
}

#[test]
fn undo_has_only_the_authority_and_the_workspace_of_its_own_turn() {
    let sandbox = Sandbox::new().with([("../other/a", "")]);
    assert!(wait(sandbox.turn(Access::Full).run_code(with_sdk("fs.write('.git/hook', '')"))).ok);
    assert_eq!(undo(&sandbox, "c1").unwrap_err().code, PermissionDenied);
    let elsewhere = sandbox.grant(Access::Full).workspace(sandbox.path("../other"));
    let turn = sandbox.host.begin_turn(elsewhere).unwrap();
    let refusal = wait(turn.call("workspace_undo", json!({ "change_id": "c1" }))).unwrap_err();
    assert_eq!(refusal.code, NotFound);
}

#[test]
fn the_journal_keeps_within_its_count_and_size() {
    let counted = Sandbox::limited(|limits| limits.journal_changes = 3);
    let _ = counted.value("for (let i = 0; i < 5; i++) await fs.write('a', `${i}`)");
    assert_eq!(history(&counted), ["c5", "c4", "c3"]);
    assert_says(&undo(&counted, "c1").unwrap_err(), NotFound, "too old");

    let sized = Sandbox::limited(|limits| limits.journal_bytes = 1 << 20);
    let _ = sized.value("for (let i = 0; i < 10; i++) await fs.write('a', `${i}`.repeat(3e5))");
    // Those two replaced two contents, and the newest is kept too.
    assert_eq!(history(&sized), ["c10", "c9"]);
    sized.put("large", vec![0; 2 << 20]);
    assert_eq!(sized.error("fs.remove('large')").code, TooLarge);
}

#[test]
fn a_newer_or_damaged_journal_stops_writes_and_not_reads() {
    let sandbox = Sandbox::new().with([("a", "1")]);
    let write = || sandbox.turnbox(&["call", "write_file", r#"{"path": "b", "content": "2"}"#]);
    write().success();
    fs::remove_file(sandbox.path("b")).unwrap();
    let mut newer = sandbox.bytes("../home/store/journal.db");
    // The last byte of SQLite's `user_version`.
    newer[63] += 1;
    for (database, words) in [(newer, "Upgrade turnbox"), (vec![7; 8192], "Move it aside")] {
        sandbox.put("../home/store/journal.db", &database);
        let error = &write().json()["error"];
        assert_eq!(error["code"], json!(Unavailable));
        assert!(error["message"].as_str().unwrap().contains(words), "{error}");
        assert!(!sandbox.has("b") && sandbox.bytes("../home/store/journal.db") == database);
        assert_eq!(sandbox.value("fs.read('a')"), "1");
    }
}

#[test]
fn processes_that_write_at_once_lose_nothing() {
    let sandbox = Sandbox::new().with([("count", "0"), ("lines", "end")]);
    let script = with_sdk(
        "for (let done = 0; done < 15; ) {
           const { content, revision } = await fs.readFile('count');
           try { await fs.write('count', `${+content + 1}`, { baseRevision: revision }); }
           catch (error) { if (error.code === 'conflict') continue; throw error; }
           await fs.edit('lines', 'end', `${++done}\\nend`);
         }",
    );
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| sandbox.turnbox(&["run", "--max-calls=9999", "-e", &script]).success());
        }
    });
    assert_eq!((sandbox.text("count").as_str(), sandbox.text("lines").lines().count()), ("60", 61));
    assert_eq!(history(&sandbox).len(), 120);
}

#[test]
#[cfg(target_os = "linux")]
fn a_folder_swapped_for_a_link_never_lets_a_call_out() {
    use std::sync::atomic::{AtomicBool, Ordering};
    let sandbox = Sandbox::new().with([("d/f", "inside"), ("../outside/f", "secret")]);
    sandbox.link("../link", sandbox.path("../outside"));
    let outside = crate::sandbox::tree(&sandbox.path("../outside"));
    let is_done = AtomicBool::new(false);
    let seen = thread::scope(|scope| {
        scope.spawn(|| {
            use rustix::fs::{CWD, RenameFlags, renameat_with};
            while !is_done.load(Ordering::Relaxed) {
                renameat_with(
                    CWD,
                    sandbox.path("d"),
                    CWD,
                    sandbox.path("../link"),
                    RenameFlags::EXCHANGE,
                )
                .unwrap();
                thread::sleep(std::time::Duration::from_micros(200));
            }
        });
        let round = "const seen = []; for (let i = 0; i < 33; i++) seen.push(await fs.read('d/f').catch((e) => e.code),
            await fs.write(`d/${i % 2 ? 'f' : i}`, `${Math.random()}`).catch(() => {}), await fs.remove(`d/${i - 2}`).catch(() => {})); seen";
        let seen: Vec<_> = (0..10).map(|_| sandbox.run(round).value.to_string()).collect();
        is_done.store(true, Ordering::Relaxed);
        seen.concat()
    });
    assert!(seen.contains("outside_workspace") && !seen.contains("secret"), "{seen}");
    assert_eq!(crate::sandbox::tree(&sandbox.path("../outside")), outside);
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn any_changes_undone_restore_every_byte(layout in layout(), changes in changes(), mode in 0..2usize) {
        let sandbox = Sandbox::new();
        sandbox.lay_out(&layout);
        let before = sandbox.tree();
        let script = turnbox::Script::new(with_sdk(&changes.concat()));
        prop_assert!(sandbox.run_exactly(script.mode([turnbox::Mode::Apply, turnbox::Mode::Atomic][mode])).ok);
        let after = sandbox.tree();

        let made = history(&sandbox);
        for id in &made {
            undo(&sandbox, id).unwrap();
        }
        prop_assert_eq!(sandbox.tree(), before);
        for id in history(&sandbox).iter().filter(|id| !made.contains(id)) {
            undo(&sandbox, id).unwrap();
        }
        prop_assert_eq!(sandbox.tree(), after);
    }
}

#[test]
fn a_full_journal_forgets_the_changes_of_its_largest_user() {
    let sandbox = Sandbox::limited(|limits| limits.journal_bytes = 1 << 20);
    let small = sandbox.value("await fs.write('a', '0123456789'); fs.remove('a')");
    for name in ["x", "y"] {
        sandbox.put(format!("../other/{name}"), name.repeat(600 << 10));
        let grant = sandbox.grant(Access::Approval).workspace(sandbox.path("../other"));
        let removal = with_sdk(&format!("fs.remove('{name}')"));
        assert!(wait(sandbox.host.begin_turn(grant).unwrap().run_code(removal)).ok);
    }
    assert_eq!(
        sandbox.turnbox(&["history", "--json", "--workspace=../other"]).json()["changes"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    sandbox.call("workspace_undo", json!({ "change_id": small["change_id"] })).unwrap();
    assert_eq!(sandbox.text("a"), "0123456789");
}
