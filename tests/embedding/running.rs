//! A run's deadline, what it tells on the way, and its tenant's share of the host.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::Semaphore;
use turnbox::ErrorCode::{
    ApprovalPending, Busy, Cancelled, MemoryExceeded, PermissionDenied, Timeout,
};
use turnbox::{Access, Action, Effect, Event, Grant, Language, Mode, Script, Turn, TurnBuilder};

use super::{echo, only, run};
use crate::person::Person;
use crate::sandbox::{Sandbox, assert_says, error_of, value_of, wait, with_sdk};

/// Each call waits for a permit.
fn gated(gate: &Arc<Semaphore>) -> Action {
    let gate = gate.clone();
    let pass = move |_: Value| {
        let gate = gate.clone();
        async move { Ok(gate.acquire().await.map(|permit| permit.forget()).is_ok()) }
    };
    Action::new("gated", "", pass).effect(Effect::Read)
}

fn within(milliseconds: u64, turn: impl Into<TurnBuilder>) -> TurnBuilder {
    turn.into().limits(move |it| it.deadline = Some(Duration::from_millis(milliseconds)))
}

#[test]
fn a_deadline_ends_every_wait_and_leaves_an_outcome() {
    let sandbox = Sandbox::hosted(|host| {
        host.approver(Person::default()).action(gated(&Semaphore::new(0).into()))
    });
    // The first write makes the journal, which a busy disk is slow to do.
    sandbox.value("fs.write('first', '')");
    let grant = sandbox.grant(Access::Approval).ask("write(asked)".parse().unwrap());
    let turn = sandbox.host.begin_turn(within(4000, grant)).unwrap();
    let waits = [
        "await tools.gated()",
        "tools.gated()",
        "await fs.write('asked', '')",
        "for (;;);",
        "await new Promise((done) => setTimeout(done, 9e4))",
    ];
    let outcomes = waits.iter().enumerate().map(|(n, waiting)| {
        turn.run_code(with_sdk(&format!(
            "console.log('begun'); await fs.write('{n}', ''); try {{ {waiting} }} catch {{}}"
        )))
    });
    let outcomes = wait(futures_util::future::join_all(outcomes));
    for outcome in &outcomes {
        assert_says(outcome.error.as_ref().unwrap(), Timeout, "deadline, after 4s");
        assert_eq!((outcome.logs.len(), outcome.changes.len(), outcome.calls[0].ok), (1, 1, true));
    }
    for stopped in outcomes[..3].iter().map(|outcome| &outcome.calls[1]) {
        assert_eq!((stopped.ok, stopped.error), (false, Some(Cancelled)));
    }

    let staged = Script::new(with_sdk("await fs.write('asked', '')")).mode(Mode::Atomic);
    let python = Script::new("from arg_sdk import tools\ntools.gated()").language(Language::Python);
    let (staged, python) =
        wait(async { tokio::join!(turn.run_code(staged), turn.run_code(python)) });
    assert_eq!([error_of(staged).code, error_of(python).code], [Timeout; 2]);
    assert!(!sandbox.has("asked"));
}

#[test]
fn events_come_while_the_run_goes_on() {
    let gate = Arc::new(Semaphore::new(0));
    let sandbox =
        Sandbox::hosted(|host| host.action(gated(&gate)).action(echo("other", Effect::Read)));
    let turn = sandbox.host.begin_turn(only("action(gated)")).unwrap();
    let mut script = Script::new(with_sdk(
        "console.warn('one'); await tools.gated(); await tools.other().catch(() => {})",
    ));
    let mut events = script.events();
    let follow = async {
        let mut seen = vec![events.next().await.unwrap(), events.next().await.unwrap()];
        tokio::time::sleep(Duration::from_millis(20)).await;
        gate.add_permits(1);
        while let Some(event) = events.next().await {
            seen.push(event);
        }
        seen
    };
    let (outcome, seen) = wait(async { tokio::join!(turn.run_code(script.clone()), follow) });
    let [gated, other] = &outcome.calls[..] else { panic!("{outcome:?}") };
    assert_eq!(
        json!(seen),
        json!([
            { "event": "log", "level": "warn", "text": "one" },
            { "event": "call_began", "index": 0, "name": "actions.run", "action": "gated" },
            { "event": "call_ended", "index": 0, "call": gated },
            { "event": "call_began", "index": 1, "name": "actions.run", "action": "other" },
            { "event": "call_ended", "index": 1, "call": other },
        ])
    );
    assert_eq!(serde_json::from_value::<Vec<Event>>(json!(seen)).unwrap(), seen);
    assert_eq!(
        (gated.action.as_deref(), gated.error, other.error),
        (Some("gated"), None, Some(PermissionDenied))
    );
    assert!(gated.duration_ms >= 20.0);
}

#[test]
fn a_tenant_takes_only_its_share_of_slots_and_memory() {
    let (gate, mut limits) = (Arc::new(Semaphore::new(0)), Sandbox::limits());
    (limits.tenant_runs, limits.tenant_memory_bytes) = (2, 48 << 20);
    let sandbox = Sandbox::hosted(|host| host.limits(limits).action(gated(&gate)));
    let begin = |tenant, turn: TurnBuilder| sandbox.host.tenant(tenant).begin_turn(turn).unwrap();
    let [busy, other] = ["busy", "other"].map(|tenant| begin(tenant, Turn::builder(Grant::new())));
    let late = begin("busy", within(50, Grant::new()));
    let (large, held) = ("globalThis.kept = new Uint8Array(2 ** 25)", "await tools.gated()");
    let hold = |code: &str| {
        let mut script = Script::new(with_sdk(code));
        let mut events = script.events();
        (busy.run_code(script), async move { events.next().await })
    };
    let ((first, has_grown), (second, has_begun)) = (hold(&format!("{large}; {held}")), hold(held));
    let meanwhile = async {
        has_grown.await;
        assert_says(&error_of(busy.run_code(large).await), MemoryExceeded, "This tenant's runs");
        let beside = async {
            has_begun.await;
            assert_eq!(error_of(late.run_code("1").await).code, Timeout);
            value_of(other.run_code(format!("{large}; 1")).await);
            gate.add_permits(2);
        };
        value_of(tokio::join!(second, beside).0)
    };
    value_of(wait(async { tokio::join!(first, meanwhile) }).0);
    assert_eq!(value_of(run(&busy, &format!("{large}; 1"))), 1);
}

#[test]
fn an_action_that_had_ended_by_the_deadline_is_not_called_cancelled() {
    let pay = Action::new("pay", "", |()| async {
        tokio::time::sleep(Duration::from_millis(5)).await;
        Ok(())
    });
    let sandbox = Sandbox::hosted(|host| host.action(pay));
    let turn = sandbox.host.begin_turn(within(2000, only("action(pay)"))).unwrap();
    let outcome = run(&turn, "tools.pay(); for (;;);");
    assert_eq!((outcome.calls[0].ok, outcome.calls[0].error), (true, None));
    assert_eq!(error_of(outcome).code, Timeout);
}

#[test]
fn a_tenants_paused_runs_leave_room_for_the_others() {
    let mut limits = Sandbox::limits();
    limits.tenant_paused_bytes = 150_000;
    let sandbox = Sandbox::hosted(|host| host.limits(limits).action(echo("pay", Effect::Write)));
    let grant = Grant::nothing().ask("action(pay)".parse().unwrap()).pause_unattended(true);
    let pause = |tenant| {
        let turn = sandbox.host.tenant(tenant).begin_turn(grant.clone()).unwrap();
        error_of(run(&turn, &format!("await tools.pay()\n// {}", "x".repeat(100_000)))).code
    };
    assert_eq!(
        ["ada", "ada", "ada", "bob"].map(pause),
        [ApprovalPending, ApprovalPending, Busy, ApprovalPending]
    );
}
