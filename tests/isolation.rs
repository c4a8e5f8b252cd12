//! Nothing passes from one run to the next.

use std::collections::HashSet;

use serde_json::json;
use turnbox::{Access, ErrorCode};

use crate::sandbox::{Sandbox, error_of, value_of, wait, with_sdk};

#[test]
fn a_run_finds_nothing_of_the_last_one_in_the_same_slot() {
    let sandbox = Sandbox::limited(|limits| limits.concurrent_runs = 1);
    let probe = "[typeof left, [].leak, typeof fs.read, typeof input, Symbol.for('s').description, setTimeout(() => {})]";
    let first = sandbox.value(probe);
    assert_eq!(first, json!(["undefined", null, "function", "undefined", "s", 1]));
    let _ = sandbox.value("left = 'x'.repeat(2e7); Array.prototype.leak = 1; fs.read = 1; input = 1; setTimeout(() => {})");
    assert_eq!(sandbox.value(probe), first);
    assert_eq!(sandbox.value("new Uint8Array(2e7).indexOf(120)"), -1);
}

#[test]
fn randomness_and_clocks_are_not_frozen_in_the_snapshot() {
    let sandbox = Sandbox::new();
    let draw = "[Math.random(), crypto.randomUUID(), crypto.getRandomValues(new Uint8Array(16))]";
    let values = (0..20).flat_map(|_| sandbox.value(draw).as_array().unwrap().clone());
    assert_eq!(values.collect::<HashSet<_>>().len(), 60);

    let now = || std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as f64;
    let (before, times, after) =
        (now(), sandbox.value("[Date.now(), performance.timeOrigin]"), now());
    for time in times.as_array().unwrap() {
        assert!((before - 2.0..=after + 2.0).contains(&time.as_f64().unwrap()), "{time}");
    }
}

#[test]
fn the_same_source_has_only_the_authority_of_its_turn() {
    let sandbox = Sandbox::new();
    let run = |access| {
        wait(
            sandbox
                .turn(access)
                .run_code(with_sdk("(await fs.write('a', `${Math.random()}`)).path")),
        )
    };
    assert_eq!(value_of(run(Access::Full)), "a");
    assert_eq!(error_of(run(Access::ReadOnly)).code, ErrorCode::PermissionDenied);
}

#[test]
fn a_run_that_only_reads_opens_no_database() {
    let sandbox = Sandbox::new().with([("a", "1")]);
    assert_eq!(sandbox.value("await fs.search('1'); fs.read((await fs.glob('*'))[0])"), "1");
    assert!(!sandbox.has("../home/store/journal.db") && !sandbox.has("../home/checkpoints"));
}
