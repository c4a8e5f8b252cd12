//! Runs that are kept, pause for an approval, go on in another process, and are replayed.

mod in_python;
mod killing;
mod pausing;
mod replaying;

use serde_json::Value;
use turnbox::{Access, Grant, Outcome, PendingApproval, Script, Turn};

use crate::rules::with_rules;
use crate::sandbox::{Sandbox, wait, with_sdk};

impl Sandbox {
    fn pausing_grant(&self, rules: &[&str]) -> Grant {
        with_rules(self.grant(Access::Approval), rules).scripts_ask(true).pause_unattended(true)
    }

    fn pausing(&self, rules: &[&str]) -> Turn {
        self.host.begin_turn(self.pausing_grant(rules)).unwrap()
    }

    /// The one that is pending.
    #[track_caller]
    fn question(&self) -> PendingApproval {
        let mut all = wait(self.host.approvals(10)).unwrap();
        assert_eq!(all.len(), 1, "{all:?}");
        all.remove(0)
    }

    #[track_caller]
    fn approve(&self) {
        wait(self.host.approve(&self.question().id, false)).unwrap();
    }

    /// What the binary prints with `--json`.
    fn ask(&self, arguments: &[&str]) -> Value {
        self.turnbox(&[arguments, &["--json"]].concat()).json()
    }
}

fn run(turn: &Turn, code: &str) -> Outcome {
    wait(turn.run_code(Script::new(with_sdk(code))))
}

#[test]
#[ignore = "needs Node and Chromium"]
fn in_chromium_the_console_does_an_operators_work() {
    crate::mcp::passes(&Sandbox::new().with([("../home/config.yaml", "")]), "../runs/console.js");
}

/// The id of a run that has paused.
#[track_caller]
fn paused(outcome: &Outcome) -> &str {
    assert!(
        outcome.error.as_ref().is_some_and(|it| it.message.contains("has paused")),
        "{outcome:?}"
    );
    outcome.run_id.as_ref().unwrap()
}
