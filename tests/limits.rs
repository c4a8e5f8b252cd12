//! Each limit ends only the run that meets it.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::Notify;
use turnbox::ErrorCode::{self, BudgetExceeded, MemoryExceeded, Timeout, TooLarge};
use turnbox::{Access, Action, Effect, Host, Limits};

use crate::sandbox::{Sandbox, assert_says, error_of, value_of, wait, with_sdk};

#[track_caller]
fn assert_each_ends(sandbox: &Sandbox, code: ErrorCode, scripts: &[&str]) {
    for script in scripts {
        let error = sandbox.error(script);
        assert_eq!(error.code, code, "{:.80}: {error}", script);
    }
}

#[test]
fn endless_work_times_out() {
    let sandbox = Sandbox::limited(|limits| limits.timeout = Duration::from_millis(100));
    assert_each_ends(
        &sandbox,
        Timeout,
        &[
            "for (;;) try { for (;;); } catch {} finally { continue }",
            "for (;;) await 1",
            "/(a+)+$/.test('a'.repeat(100) + 'b')",
            "Array(2 ** 32 - 1).lastIndexOf(1, -1) + Array.prototype.indexOf.call({ length: 2 ** 53 }, 1)",
            "await new Promise((r) => setTimeout(r, Infinity))",
            "await new Promise(() => setInterval(() => {}, 1))",
            "await new Promise(() => fs.watch('.', () => {}, { intervalMs: 0 }))",
            "({ get a() { for (;;); } })",
            "for (;;) console.log('x'.repeat(1000))",
        ],
    );
}

#[test]
fn a_write_takes_only_one_more_copy_of_its_content() {
    let sandbox = Sandbox::limited(|limits| limits.memory_bytes = 32 << 20);
    sandbox.value("await fs.write('a', 'x'.repeat(13 << 20))");
    sandbox.value("await fs.write('b', new Uint8Array(13 << 20))");
    sandbox.value("await fs.writeMany([...'cdefghijklm'].map((path) => ({ path, content: path.repeat(1 << 20) })))");
    assert_eq!(["a", "b", "m"].map(|path| sandbox.bytes(path).len() >> 20), [13, 13, 1]);
}

#[test]
fn a_memory_hog_is_stopped_and_the_host_carries_on() {
    let sandbox = Sandbox::limited(|limits| limits.memory_bytes = 16 << 20);
    assert_each_ends(
        &sandbox,
        MemoryExceeded,
        &[
            "const a = []; for (;;) try { a.push('x'.repeat(1 << 20) + a.length) } catch {}",
            "let a; for (;;) a = { a }",
            "new ArrayBuffer(1e9)",
            "new ArrayBuffer(2 ** 31 - 1)",
            // Each `<` may begin a type, and the parser tries both readings.
            &("a<[{[".repeat(40) + "@"),
        ],
    );
    assert_eq!(
        sandbox.value(
            "for (let i = 0; i < 5e5; i++) { const a = {}; a.a = a } new Uint8Array(8e6).length"
        ),
        8_000_000
    );
}

#[test]
fn runs_share_a_total_of_memory_and_give_it_back() {
    let sandbox = Sandbox::limited(|limits| limits.total_memory_bytes = 32 << 20);
    assert_says(&sandbox.error("new Uint8Array(64e6)"), MemoryExceeded, "together");
    for _ in 0..3 {
        assert_eq!(sandbox.value("new Uint8Array(24e6).length"), 24_000_000);
    }
}

#[test]
fn deep_recursion_is_a_range_error() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.value("const f = (n) => n && 1 + f(n - 1); f(9000)"), 9000);
    for recursion in [
        "f() + 1",
        "[1].map(f)",
        "new f()",
        "({ get a() { return f() } }).a",
        "eval('f()')",
        "`${{ toString: f }}`",
    ] {
        let script = format!(
            "function f() {{ return {recursion} }} try {{ f() }} catch (e) {{ e instanceof RangeError || e.message }}"
        );
        assert_eq!(sandbox.value(&script), true, "{recursion}");
    }
    assert_says(
        &sandbox.error("const f = () => f() + 1; f()"),
        ErrorCode::ScriptError,
        "RangeError",
    );
}

#[test]
fn deep_nesting_is_too_large() {
    let sandbox = Sandbox::new();
    let nested = |depth| format!("let a = 1; for (let i = 0; i < {depth}; i++) a = [a]; a");
    assert_each_ends(
        &sandbox,
        TooLarge,
        &[
            &("[".repeat(200_000) + &"]".repeat(200_000)),
            &"{".repeat(500_000),
            &("type T = ".to_owned() + &"Array<".repeat(200_000)),
            "JSON.parse('['.repeat(1e6))",
            &nested(121),
        ],
    );
    assert_eq!(sandbox.value(&nested(120)).to_string().len(), 241);
}

#[test]
fn sizes_are_limited_to_the_byte() {
    let sandbox = Sandbox::limited(|limits| {
        (limits.source_bytes, limits.result_bytes, limits.call_bytes) = (1000, 100, 50)
    });
    assert_eq!(value_of(sandbox.run_exactly(format!("{:1000}", 1))), 1);
    assert_eq!(error_of(sandbox.run_exactly(format!("{:1001}", 1))).code, TooLarge);
    assert_eq!(sandbox.value("'é'.repeat(49)"), "é".repeat(49));
    assert_eq!(
        sandbox.value("await fs.write('a', 'x'.repeat(50)); (await fs.read('a')).length"),
        50
    );
    sandbox.put("big", [b'x'; 51]);
    assert_each_ends(
        &sandbox,
        TooLarge,
        &[
            "'é'.repeat(49) + 'x'",
            "let a = [1]; for (let i = 0; i < 100; i++) a = [a, a]; a",
            "(function* () { for (;;) yield 1 })()",
            "fs.write('b', 'x'.repeat(51))",
            "fs.read('big')",
            "fs.readMany(['a', 'a'])",
            "fs.search('x')",
            "actions.run('workspace_list', { path: 'x'.repeat(50) })",
        ],
    );
}

#[test]
fn a_log_flood_is_cut_with_a_mark() {
    let sandbox = Sandbox::new();
    for flood in ["console.log('é'.repeat(1e6))", "for (let i = 0; i < 1e5; i++) console.log('')"]
    {
        let outcome = sandbox.run(&format!("{flood}; console.log('after'); return 1"));
        let (mark, kept) = outcome.logs.split_last().unwrap();
        assert!(mark.text.contains("too_large") && mark.text.contains("256 KiB"), "{mark:?}");
        assert!(
            kept.len() <= 1 << 14
                && kept.iter().map(|log| log.text.len()).sum::<usize>() <= 256 << 10
        );
        assert_eq!(outcome.value, 1);
    }
}

#[test]
fn each_method_is_one_call_of_the_budget() {
    let sandbox = Sandbox::limited(|limits| limits.max_calls = 8).with([("a", "")]);
    let outcome = sandbox.run(
        "const quietly = (p) => p.then(() => 'ok', (e) => e.code);
         console.log(path.join('a', 'b'), Date.now(), Math.random());
         const stop = await fs.watch('a', () => {}, { intervalMs: 1 }); await new Promise((r) => setTimeout(r, 20)); stop();
         const list = { actionId: 'workspace_list' };
         [fs.readMany(Array(500).fill('a')), fs.read(1), db.query(), code.run('x'), actions.runBatch([list, list]), auth.principal(), fs.exists('a')].map(quietly)",
    );
    let codes = json!([
        "ok",
        "bad_request",
        "unsupported_capability",
        "permission_denied",
        "ok",
        "ok",
        "budget_exceeded"
    ]);
    assert_eq!((outcome.value, outcome.calls.len()), (codes, 9));
}

#[test]
fn a_run_that_ignores_its_budget_is_ended() {
    let outcome = Sandbox::new().run("for (;;) await fs.exists('a').catch(() => {})");
    assert_eq!(
        (outcome.calls.len(), outcome.calls.iter().filter(|call| call.ok).count()),
        (201, 100)
    );
    assert_says(&error_of(outcome), BudgetExceeded, "fs.infoMany");
}

#[test]
fn waiting_for_a_call_is_not_the_scripts_time() {
    let mut limits = Sandbox::limits();
    limits.timeout = Duration::from_millis(500);
    let slow = Action::new("slow", "", |_: Value| async {
        tokio::time::sleep(Duration::from_millis(700)).await;
        Ok(1)
    });
    let sandbox = Sandbox::hosted(|host| host.limits(limits).action(slow.effect(Effect::Read)));
    assert_eq!(sandbox.value("const { output } = await actions.run('slow'); await new Promise((r) => setTimeout(r, 1)); output"), 1);
}

#[test]
fn a_busy_script_cannot_starve_another_on_the_same_thread() {
    let sandbox = Sandbox::limited(|limits| limits.timeout = Duration::from_secs(3600));
    let turn = sandbox.turn(Access::ReadOnly);
    let one_thread = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let outcome = one_thread.block_on(async {
        tokio::select! {
            biased;
            _ = turn.run_code("for (;;);") => panic!("the endless script ended"),
            outcome = turn.run_code("await new Promise((r) => setTimeout(r, 20)); 1") => outcome,
        }
    });
    assert_eq!(outcome.value, 1);
}

#[test]
fn runs_beyond_the_pool_queue_and_a_dropped_run_frees_its_slot() {
    let mut limits = Sandbox::limits();
    limits.concurrent_runs = 1;
    let started = Arc::new(Notify::new());
    let signal = started.clone();
    let tell = Action::new("tell", "", move |_: Value| {
        signal.notify_one();
        async { Ok(()) }
    });
    let sandbox = Sandbox::hosted(|host| host.limits(limits).action(tell.effect(Effect::Read)));
    let turn = Arc::new(sandbox.turn(Access::Approval));
    let spawn = |code: String| {
        let turn = turn.clone();
        tokio::spawn(async move { turn.run_code(code).await })
    };
    wait(async {
        let holder = spawn(with_sdk("await actions.run('tell'); for (;;);"));
        started.notified().await;
        let queued: Vec<_> = (0..20).map(|n| spawn(n.to_string())).collect();
        tokio::time::sleep(Duration::from_millis(50)).await;
        assert!(queued.iter().all(|run| !run.is_finished()));
        holder.abort();
        for (n, run) in queued.into_iter().enumerate() {
            assert_eq!(run.await.unwrap().value, n);
        }
    });
}

#[test]
fn a_limit_out_of_range_is_refused_when_the_host_is_built() {
    let mut limits = Limits::default();
    limits.memory_bytes = 8 << 30;
    assert_says(
        &Host::builder().limits(limits).build().unwrap_err(),
        ErrorCode::BadRequest,
        "4000 MiB",
    );
}
