//! Whatever stops a change, it is whole or absent, and leaves nothing behind.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;
use std::{fs, thread};

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};
use turnbox::ErrorCode;

use crate::journal::history;
use crate::sandbox::{BINARY, Printed, Sandbox, assert_says, with_sdk};

/// One change that edits, adds, moves, deletes, and puts a folder in a file's place or not.
fn patch(swaps_kind: bool) -> String {
    let added = if swaps_kind { "gone/new" } else { "d/e/new" };
    let patch = format!(
        "*** Update File: a\n-old\n+new\n*** Update File: b\n-old\n+new\n*** Delete File: gone\n\
         *** Update File: d/from\n*** Move to: to\n*** Add File: {added}\n+new\n"
    );
    json!({ "patch": patch }).to_string()
}

fn project() -> Sandbox {
    Sandbox::new().with([
        ("a", "old\n"),
        ("b", "old\n"),
        ("gone", "gone\n"),
        ("d/from", "moved\n"),
        ("../home/config.yaml", "agents: {default: {checkpoints: false}}"),
    ])
}

/// The descriptor that the runtime writes to wake itself, which no disk can make fail.
fn waker() -> &'static str {
    static NUMBER: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
        let sandbox = Sandbox::new();
        let traced =
            sandbox.program("strace").args(["-qe", "trace=eventfd2", BINARY, "tools"]).output();
        let trace = Printed::from(traced.unwrap()).stderr;
        trace.lines().next().unwrap().rsplit(' ').next().unwrap().to_owned()
    });
    &NUMBER
}

/// Applies the patch while strace makes a thread's `nth` call of `syscall` end in `fault`.
/// Gives nothing if there was no such call.
fn injecting(
    sandbox: &Sandbox,
    patch: &str,
    syscall: &str,
    fault: &str,
    nth: usize,
) -> Option<Printed> {
    let mut strace = sandbox.program("strace");
    strace.args(["-f", "-o", "../trace", "-e", &format!("trace={syscall}")]);
    if syscall == "write" {
        strace.arg(format!("--trace-fds=!{}", waker()));
    }
    strace.args(["-e", &format!("inject={syscall}:{fault}:when={nth}"), BINARY]);
    let printed = strace.args(["call", "apply_patch", patch]).output().unwrap().into();
    let trace = sandbox.text("../trace");
    (trace.contains("(INJECTED)") || trace.contains("killed by")).then_some(printed)
}

fn recovery(sandbox: &Sandbox) -> Value {
    sandbox.call("workspace_recovery_status", json!({})).unwrap()
}

/// Tries `fault` at every call of each of `syscalls`, and gives how many left the change absent.
fn at_every_step(syscalls: &[&str], fault: &str) -> usize {
    let mut absent = 0;
    for patch in [patch(false), patch(true)] {
        let sandbox = project();
        let before = sandbox.tree();
        sandbox.turnbox(&["call", "apply_patch", &patch]).success();
        let after = sandbox.tree();
        for syscall in syscalls {
            for nth in 1.. {
                let sandbox = project();
                let Some(printed) = injecting(&sandbox, &patch, syscall, fault, nth) else { break };
                let step = format!("{fault} at {syscall} {nth}: {printed:?}");
                // The next use, even a read, settles it.
                sandbox.call("workspace_list", json!({})).unwrap();
                let is_whole = sandbox.tree() == after;
                assert!(is_whole || sandbox.tree() == before, "{step}: {:?}", sandbox.tree());
                assert!(is_whole || !printed.stdout.contains("change_id"), "{step}");
                assert!(!is_whole || !printed.stdout.contains("\"error\""), "{step}");
                assert_ne!(recovery(&sandbox)["state"], "blocked", "{step}");
                assert_eq!(history(&sandbox).len(), usize::from(is_whole), "{step}");
                for id in history(&sandbox) {
                    sandbox.call("workspace_undo", json!({ "change_id": id })).unwrap();
                }
                assert_eq!(sandbox.tree(), before, "{step}");
                absent += usize::from(!is_whole);
            }
        }
    }
    absent
}

const STEPS: [&str; 8] =
    ["write", "pwrite64", "fsync", "fchmod", "linkat", "mkdirat", "/^renameat", "unlinkat"];

#[test]
#[ignore = "needs strace"]
fn a_kill_at_any_step_leaves_the_change_whole_or_absent() {
    assert!(at_every_step(&STEPS, "signal=KILL") > 2 * STEPS.len());
}

#[test]
#[ignore = "needs strace"]
fn a_full_disk_at_any_step_leaves_the_change_whole_or_absent() {
    assert!(at_every_step(&STEPS, "error=ENOSPC") > 2 * STEPS.len());
}

#[test]
#[ignore = "needs strace"]
fn an_ambiguous_interruption_blocks_writes_until_the_operator_settles_it() {
    for (remedy, kept) in [("--keep", "mine"), ("--restore", "old\n")] {
        let sandbox = project();
        injecting(&sandbox, &patch(false), "/^renameat", "signal=KILL", 2).unwrap();
        sandbox.put("a", "mine");
        assert_says(
            &sandbox.error("fs.write('c', '')"),
            ErrorCode::RecoveryRequired,
            "until the operator has recovered",
        );
        let told = sandbox.turnbox(&["run", "-e", &with_sdk("fs.write('c', '')")]).stderr;
        assert!(told.contains("`turnbox recover --keep`"), "{told}");
        assert_eq!(sandbox.value("fs.read('a')"), "mine");
        assert_eq!(recovery(&sandbox)["state"], "blocked");
        assert_eq!(sandbox.turnbox(&["recover"]).status, Some(1));

        let refused = sandbox.turnbox(&["recover", remedy, "--access", "read-only"]);
        assert!(refused.stderr.contains("permission_denied") && sandbox.text("a") == "mine");
        sandbox.turnbox(&["recover", remedy]).success();
        let audit = sandbox.text("../home/audit/audit.jsonl");
        assert_eq!(audit.matches(r#""call":"recover""#).count(), 2, "{audit}");
        assert_eq!(
            (&recovery(&sandbox)["state"], sandbox.text("a").as_str()),
            (&json!("recovered"), kept)
        );
        if remedy == "--restore" {
            sandbox.turnbox(&["undo", &history(&sandbox)[0]]).success();
            assert_eq!(sandbox.text("a"), "mine");
        }
        let _ = sandbox.value("fs.write('c', '')");
        assert_eq!(recovery(&sandbox)["state"], "clean");
    }
}

#[test]
fn five_hundred_random_kills_tear_nothing_and_lose_nothing_reported() {
    let script = with_sdk(
        "for (let n = +(await fs.read('a')); ; console.log(n)) {
           await fs.writeMany([{ path: `d/${n}`, content: null }, ...['a', 'd/b', `d/${++n}`].map((path) => ({ path, content: `${n}` }))]);
         }",
    );
    let kills = |seed| {
        let sandbox = project().with([("a", "0"), ("d/b", "0"), ("d/0", "0")]);
        let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
        for _ in 0..125 {
            let mut command = sandbox.program(BINARY);
            let mut child =
                command.args(["run", "-e", &script]).stderr(Stdio::piped()).spawn().unwrap();
            let mut reports =
                BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
            let first = reports.next().unwrap();
            thread::sleep(Duration::from_micros(random.next_u64() % 10_000));
            child.kill().unwrap();
            child.wait().unwrap();
            let reported: u32 = reports.last().unwrap_or(first).parse().unwrap();

            sandbox.call("workspace_list", json!({})).unwrap();
            let n = sandbox.text("a");
            assert!(
                (reported..=reported + 1).contains(&n.parse().unwrap()),
                "{n} after {reported}"
            );
            assert_eq!([&sandbox.text("d/b"), &sandbox.text(&format!("d/{n}"))], [&n, &n]);
            assert_eq!(sandbox.tree().len(), 7, "{:?}", sandbox.tree());
        }
    };
    thread::scope(|scope| (0..4).for_each(|seed| drop(scope.spawn(move || kills(seed)))));
}

#[test]
#[ignore = "needs strace"]
fn a_protected_folder_is_named_with_the_fix() {
    let sandbox = project();
    let refused = injecting(&sandbox, &patch(false), "mkdirat", "error=EACCES", 1).unwrap().json();
    let message = refused["error"]["message"].as_str().unwrap();
    assert!(message.contains("d/e") && message.contains("chmod"), "{message}");
    assert!(fs::read_dir(sandbox.path("d")).unwrap().count() == 1);
}
