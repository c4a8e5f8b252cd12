//! A plugin that goes wrong gets a clear error, and harms nothing else.

use std::time::Duration;

use serde_json::json;
use turnbox::ErrorCode::{
    BudgetExceeded, MemoryExceeded, NotFound, PluginError, Timeout, TooLarge,
};
use turnbox::Limits;

use super::{patched, probe};
use crate::sandbox::{Sandbox, assert_says};

fn limited(change: fn(&mut Limits)) -> Sandbox {
    let (mut sandbox, mut limits) = (Sandbox::new().with_probe("probe", "read"), Sandbox::limits());
    change(&mut limits);
    sandbox.rehost(|host| host.limits(limits)).unwrap();
    sandbox
}

#[test]
fn each_fault_has_its_code_and_the_host_carries_on() {
    let sandbox = limited(|limits| limits.memory_bytes = 32 << 20).with([("a", "one")]);
    for (input, code, words) in [
        (json!({ "do": "crash" }), PluginError, "It printed:\nmy last words"),
        (json!({ "do": "exit" }), PluginError, "The plugin `probe` exited"),
        (json!({ "do": "recurse" }), PluginError, "crashed"),
        (json!({ "do": "hog" }), MemoryExceeded, "The plugin needs more than 32 MiB"),
        (json!({ "do": "flood" }), TooLarge, "printed more than 256 KiB"),
        (json!({ "do": "log" }), TooLarge, "printed more than 256 KiB"),
        (json!({ "do": "pester" }), BudgetExceeded, "100 calls"),
        (json!({ "do": "read", "with": "a", "times": 101 }), BudgetExceeded, "100 calls"),
        (json!({ "do": "give", "with": "{" }), PluginError, "not JSON"),
        (json!({ "do": "give", "with": " ".repeat(2000), "times": 1000 }), TooLarge, "1 MiB"),
        (json!({ "do": "give", "with": "[".repeat(200) + &"]".repeat(200) }), TooLarge, "deep"),
        (json!({ "do": "fail", "with": "not_found" }), NotFound, "It says so."),
        (json!({ "do": "fail", "with": "permission_denied" }), PluginError, "It says so."),
        (json!({ "do": "fail", "with": "made_up" }), PluginError, "It says so."),
    ] {
        let error = sandbox.call("probe", input.clone()).unwrap_err();
        assert_says(&error, code, words);
        assert!(error.message.len() < 3000, "{input} is quoted at length");
        let script =
            format!("[(await actions.run('probe', {input})).error.code, await fs.read('a')]");
        assert_eq!(sandbox.value(&script), json!([code, "one"]));
    }
    assert_eq!(sandbox.call("probe", json!({ "do": "read", "with": "a" })).unwrap(), "one");
}

#[test]
fn a_loop_or_a_sleep_is_ended() {
    let sandbox = limited(|limits| limits.timeout = Duration::from_millis(50));
    for how in ["loop", "sleep"] {
        let error = sandbox.call("probe", json!({ "do": how })).unwrap_err();
        assert_says(&error, Timeout, "The plugin was stopped after 50ms");
    }
}

#[test]
fn the_memory_that_it_starts_with_counts() {
    let error =
        limited(|limits| limits.memory_bytes = 1 << 19).call("probe", json!({ "do": "give" }));
    assert_says(&error.unwrap_err(), MemoryExceeded, "512 KiB");
}

#[test]
fn initialisation_is_under_the_same_limits() {
    let sandbox = Sandbox::new().with([("../home/config.yaml", "limits: {timeout: 50ms}")]);
    let printed = sandbox.add(&patched(probe("probe", ""), "<at start>", "loop"), &["--yes"]);
    assert!(printed.stderr.contains("timeout: The plugin was stopped"), "{printed:?}");
}
