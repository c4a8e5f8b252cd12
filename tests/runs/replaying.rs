use proptest::prelude::*;
use serde_json::{Value, json};
use turnbox::ErrorCode::{Conflict, NotFound};
use turnbox::{Access, Action, Effect, Mode, Outcome, Script, Turn};

use super::{paused, run};
use crate::sandbox::{Sandbox, assert_says, error_of, tree, value_of, wait, with_sdk};
use crate::shell::call;

fn recording(sandbox: &Sandbox) -> Turn {
    sandbox.host.begin_turn(sandbox.grant(Access::Full).record(true)).unwrap()
}

fn timeless(outcome: &Outcome) -> Value {
    let mut json = json!(outcome);
    json["duration_ms"].take();
    json
}

fn runs_db(sandbox: &Sandbox) -> rusqlite::Connection {
    rusqlite::Connection::open(sandbox.path("../home/store/runs.db")).unwrap()
}

#[test]
fn every_method_replays_to_the_same_outcome_with_its_workspace_gone() {
    let sandbox =
        Sandbox::new().with([("a.txt", "one\n"), ("a.json", "{\"n\": 12345678901234567890}")]);
    let script = "const all = []; for (const call of [
        () => fs.read('a.txt'), () => fs.readJSON('a.json').then(({ n }) => `${n}`), () => fs.readBytes('a.txt', { offset: 1 }), () => fs.readFile('a.txt'),
        () => fs.readMany(['a.txt', 'none']), () => fs.list(''), () => fs.info('none'), () => fs.infoMany(['a.txt']), () => fs.glob('*'), () => fs.search('one'),
        () => fs.write('b', new Uint8Array(9000)), () => fs.readBytes('b').then((it) => it.length), () => fs.edit('a.txt', 'one', 'two'), () => fs.copy('b', 'c'), () => fs.move('c', 'd/e'),
        () => fs.mkdir('f'), () => fs.remove('b'), () => fs.editJSON('a.json', '/m', 1), () => fs.read(7), () => actions.list('glob'), () => actions.describe('finish'),
        () => actions.run('workspace_list'), () => actions.listRuns(), () => auth.principal(), () => code.run('echo $RANDOM'), () => store.set('k', 1),
        async () => [Math.random(), crypto.randomUUID(), Date.now(), performance.now(), new Date().toString(), (1.5).toLocaleString()],
    ]) all.push(await call().catch((error) => error.code)); console.log(all.length); return all";
    for mode in [Mode::DryRun, Mode::Atomic, Mode::Apply] {
        let first = wait(recording(&sandbox).run_code(Script::new(with_sdk(script)).mode(mode)));
        assert!(first.ok, "{first:?}");
        let nowhere = sandbox.host.begin_turn(turnbox::Grant::new()).unwrap();
        assert_eq!(
            timeless(&wait(nowhere.replay(first.run_id.as_ref().unwrap(), None)).unwrap()),
            timeless(&first)
        );
    }
}

#[test]
fn a_replay_names_the_first_call_that_differs_and_does_nothing() {
    let sandbox = Sandbox::new().with([("a", "1")]);
    let turn = recording(&sandbox);
    let id = run(&turn, "await fs.read('a'); await fs.write('b', 'x')").run_id.unwrap();
    std::fs::remove_file(sandbox.path("b")).unwrap();
    for (code, words) in [
        (
            "await fs.read('a'); await fs.write('c', 'x')",
            "was `fs.write b` and is now `fs.write c`",
        ),
        (
            "await fs.read('a'); await fs.write('b', 'y')",
            "`fs.write b`, which now has other arguments",
        ),
        ("await fs.read('a')", "was `fs.write b` and is now `end`"),
        (
            "await fs.read('a'); await fs.write('b', 'x'); await fs.remove('a')",
            "was `end` and is now `fs.remove a`",
        ),
    ] {
        assert_says(&wait(turn.replay(&id, Some(&with_sdk(code)))).unwrap_err(), Conflict, words);
    }
    let same = with_sdk("const a = await fs.read('a'); await fs.write('b', 'x'); return a");
    assert_eq!(
        (value_of(wait(turn.replay(&id, Some(&same))).unwrap()), sandbox.tree().len()),
        (json!("1"), 1)
    );
    assert_says(&wait(turn.replay("r1", None)).unwrap_err(), NotFound, "that was recorded");
}

#[test]
fn a_run_that_failed_timed_out_or_is_paused_replays_so() {
    let sandbox = Sandbox::limited(|limits| limits.timeout = std::time::Duration::from_millis(500));
    let turn = sandbox.pausing(&["ask write(b)"]);
    let at_its_commit =
        wait(turn.run_code(
            Script::new(with_sdk("await fs.write('b', ''); return 1")).mode(Mode::Atomic),
        ));
    assert_eq!(
        timeless(&wait(turn.replay(paused(&at_its_commit), None)).unwrap()),
        timeless(&at_its_commit)
    );
    for code in [
        "await fs.read('none')",
        "await fs.write('a', ''); await new Promise((wake) => setTimeout(wake, 9000))",
        "await fs.write('c', ''); await fs.write('b', '')",
    ] {
        let first = run(&turn, code);
        assert_eq!(
            timeless(&wait(turn.replay(first.run_id.as_ref().unwrap(), None)).unwrap()),
            timeless(&first)
        );
    }
}

#[test]
fn a_record_that_a_later_guest_cannot_follow_fails_clearly_and_repeats_nothing() {
    let sandbox = Sandbox::in_a_state_folder();
    let turn = sandbox.pausing(&["ask write(b)"]);
    let first = run(&turn, "await fs.append('a', 'x'); await fs.write('b', '')");
    sandbox.approve();
    // Another guest shows only in the calls that it makes.
    let set = |source| {
        let change =
            "UPDATE runs SET details = json_set(details, '$.origin.guest', 'older', '$.source', ?)";
        runs_db(&sandbox).execute(change, [with_sdk(source)]).unwrap();
    };
    set("Date.now(); await fs.append('a', 'x'); await fs.write('b', '')");
    assert_says(
        &error_of(wait(turn.resume(paused(&first)))),
        Conflict,
        "Another version of turnbox's isolate made its record",
    );
    set("await fs.append('a', 'x'); await fs.write('b', '')");
    assert!(wait(turn.resume(paused(&first))).ok && sandbox.text("a") == "x");

    runs_db(&sandbox).pragma_update(None, "user_version", 99).unwrap();
    assert!(sandbox.turnbox(&["runs"]).stderr.contains("format 99"));
}

#[test]
fn nothing_that_is_kept_holds_a_secret_and_a_run_that_read_one_still_goes_on() {
    let sandbox = Sandbox::in_a_state_folder().with([(".env", "KEY=hunter2hunter2")]);
    let turn = sandbox.pausing(&["ask write(b)"]);
    let mut outcome = run(
        &turn,
        "await fs.exists('a'); const key = await fs.read('.env'); console.log(key); await fs.write('b', `${key.length}`); return key",
    );
    for _ in 0..2 {
        sandbox.approve();
        outcome = wait(turn.resume(paused(&outcome)));
    }
    let id = outcome.run_id.clone().unwrap();
    assert_eq!(
        [value_of(outcome), value_of(wait(turn.replay(&id, None)).unwrap())],
        ["KEY=hunter2hunter2"; 2]
    );

    let full = recording(&sandbox);
    call(&full, "workspace_read", json!({ "path": ".env" }));
    call(&full, "workspace_search", json!({ "query": "KEY" }));
    call(&full, "shell_exec", json!({ "command": "true --token hunter2hunter2" }));
    call(&full, "write_file", json!({ "path": "new.env", "content": "hunter2hunter2" }));
    error_of(run(&full, "throw Error((await fs.search('KEY'))[0].text)"));
    assert!(
        run(&full, "await tools.workspace_read({ path: '.env' })").warnings[0]
            .contains("has no record")
    );
    assert_eq!(wait(sandbox.host.runs(Default::default())).unwrap().len(), 7);
    let files = tree(&sandbox.path("../home/store"))
        .into_iter()
        .filter(|(path, _)| path.to_str().unwrap().starts_with("runs"));
    assert_eq!(
        files.map(|(_, (_, content))| content.contains("hunter2")).collect::<Vec<_>>(),
        [false; 3]
    );

    sandbox.put(".env", "KEY=other");
    assert_says(
        &wait(turn.replay(&id, None)).unwrap_err(),
        Conflict,
        "which no record holds, and it has changed",
    );
}

#[test]
fn a_large_answer_is_kept_once_and_goes_with_the_last_run_that_had_it() {
    let sandbox = Sandbox::limited(|limits| limits.total_run_bytes = 3 << 20)
        .with([("big", "x".repeat(1 << 20))]);
    let (turn, count) = (recording(&sandbox), |table| {
        wait(sandbox.host.runs(Default::default())).unwrap();
        let count = format!("SELECT count(*) FROM {table}");
        match &sandbox.database {
            Some(database) => database.sql(&count).parse().unwrap(),
            None => runs_db(&sandbox).query_row(&count, [], |row| row.get::<_, u32>(0)).unwrap(),
        }
    });
    (0..5).for_each(|_| drop(run(&turn, "await fs.read('big'); await fs.read('big'); 1")));
    assert_eq!([count("runs"), count("answers")], [5, 1]);
    for letter in ["a", "b", "c", "d"] {
        sandbox.put("big", letter.repeat(1 << 20));
        drop(run(&turn, "await fs.read('big'); 1"));
    }
    assert!(count("answers") < 3);
}

#[test]
fn a_run_counts_once_among_those_that_are_kept_however_often_it_is_saved() {
    let sandbox = Sandbox::limited(|limits| limits.kept_runs = 3);
    let script = "for (let n = 0; n < 90; n++) await fs.write('a', `${n}`)";
    (0..4).for_each(|_| drop(run(&recording(&sandbox), script)));
    assert_eq!(wait(sandbox.host.runs(Default::default())).unwrap().len(), 3);
}

/// One step of a branch, as code. `N` stands for a number of its own.
const STEPS: [&str; 9] = [
    "await tools.slow({ n: N })",
    "await tools.slow({ n: N })",
    "await Promise.race([tools.slow({ n: N }), sleep(2)])",
    "await sleep(Math.random() * 3)",
    "await fs.append('log', 'N ')",
    "await fs.append('asked', 'N ')",
    "await fs.read('log').catch((error) => error.code)",
    "Date.now() + performance.now()",
    "await tools.slow({ n: -N }).catch((error) => error.message)",
];

#[test]
fn random_scripts_with_overlapping_calls_replay_and_resume_to_the_same_outcome() {
    let slow = Action::new("slow", "", |input: Value| async move {
        let jitter = std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap().subsec_micros() % 4000;
        tokio::time::sleep(std::time::Duration::from_micros(jitter.into())).await;
        if input["n"].as_i64() < Some(0) {
            Err(turnbox::Error::new(Conflict, jitter.to_string()))
        } else {
            Ok(jitter)
        }
    });
    let sandbox = Sandbox::hosted(|host| host.action(slow.effect(Effect::Read)));
    let turn = sandbox.pausing(&["ask write(asked)"]);
    let branches = prop::collection::vec(prop::collection::vec(0..STEPS.len(), 1..6), 1..5);
    proptest!(crate::generated::seeded(40), |(branches in branches)| {
        ["log", "asked"].iter().for_each(|path| sandbox.put(path, ""));
        let mut numbers = 1..;
        let mut step = |kind: &usize| format!("order.push({});", STEPS[*kind].replace('N', &numbers.next().unwrap().to_string()));
        let code: String = branches.iter().map(|steps| format!("async () => {{ {} }},", steps.iter().map(&mut step).collect::<String>())).collect();
        let script = format!("const [order, sleep] = [[], (ms) => new Promise((wake) => setTimeout(wake, ms))]; await Promise.all([{code}].map((it) => it())); return order");
        let mut outcome = run(&turn, &script);
        while !outcome.ok {
            sandbox.approve();
            outcome = wait(turn.resume(paused(&outcome)));
        }
        let count = |kind| branches.iter().flatten().filter(|it| **it == kind).count();
        prop_assert_eq!(["log", "asked"].map(|path| sandbox.text(path).split_whitespace().count()), [count(4), count(5)]);
        prop_assert_eq!(timeless(&wait(turn.replay(outcome.run_id.as_ref().unwrap(), None)).unwrap()), timeless(&outcome));
    });
}
