//! An atomic script is one change or none, and a dry run is only a diff.

use std::sync::{Arc, OnceLock};

use proptest::prelude::*;
use serde_json::{Value, json};
use turnbox::{Action, Effect, ErrorCode, Mode, Outcome, Script};

use crate::generated::{layout, path, seeded, text};
use crate::sandbox::{Sandbox, assert_says, error_of, value_of, wait, with_sdk};

fn run(sandbox: &Sandbox, mode: Mode, code: &str) -> Outcome {
    sandbox.run_exactly(Script::new(with_sdk(code)).mode(mode))
}

/// Statements that change the workspace in every way, each of which may fail.
pub fn changes() -> impl Strategy<Value = Vec<String>> {
    let one = (path(), path(), text(), 0..8).prop_map(|(a, b, text, kind)| {
        let (a, b, text) = (json!(a), json!(b), json!(text));
        let call = match kind {
            0 => format!("write({a}, {text})"),
            1 => format!("write({a}, Uint8Array.of(0, 200, {text}.length))"),
            2 => format!("edit({a}, 'x', {text}, {{ replaceAll: true }})"),
            3 => format!("move({a}, {b}, {{ overwrite: true }})"),
            4 => format!("copy({a}, {b}, {{ overwrite: true }})"),
            5 => format!("remove({a}, {{ recursive: true }})"),
            6 => format!("mkdir({a})"),
            _ => format!(
                "writeMany([{{ path: {a}, content: null }}, {{ path: {b}, content: {text} }}])"
            ),
        };
        format!(
            "await fs.{call}.catch((error) => {{ if (error.code === 'internal') throw error; }});"
        )
    });
    prop::collection::vec(one, 1..10)
}

#[test]
fn a_staged_script_sees_its_own_writes_and_they_are_one_change() {
    let sandbox = Sandbox::new().with([("d/old.txt", "needle"), ("gone.txt", "needle")]);
    let outcome = run(
        &sandbox,
        Mode::Atomic,
        "await fs.write('d/new.txt', 'a needle'); await fs.remove('gone.txt'); await fs.move('d', 'e');
         [await fs.read('e/new.txt'), (await fs.list('.')).map((entry) => entry.name), await fs.glob('**/*.txt'),
          (await fs.search('needle')).map((hit) => hit.path), (await actions.run('workspace_read', { path: 'e/old.txt' })).output.text]",
    );
    assert!(outcome.changes.iter().all(|change| change.change_id.as_deref() == Some("c1")));
    let both = json!(["e/new.txt", "e/old.txt"]);
    assert_eq!(value_of(outcome), json!(["a needle", ["e"], both, both, "needle"]));
    assert_eq!(sandbox.value("fs.glob('**')"), both);
}

#[test]
fn a_staged_script_that_fails_changes_nothing() {
    let sandbox = Sandbox::new().with([("a", "1")]);
    let before = sandbox.tree();
    for mode in [Mode::Atomic, Mode::DryRun] {
        let outcome =
            run(&sandbox, mode, "await fs.write('a', '2'); await fs.write('d/b', ''); throw 1");
        assert!(!outcome.ok && outcome.changes.is_empty());
    }
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn nothing_commits_if_what_the_script_touched_has_changed() {
    let meddled = Arc::new(OnceLock::new());
    let target = meddled.clone();
    let meddle = Action::new("meddle", "", move |_: Value| {
        std::fs::write(target.get().unwrap(), "theirs").unwrap();
        async { Ok(()) }
    });
    let sandbox = Sandbox::hosted(|host| host.action(meddle.effect(Effect::Read)));
    meddled.set(sandbox.path("a")).unwrap();
    for touch in ["read('a')", "write('a', 'ours')", "remove('a')", "copy('a', 'c')"] {
        sandbox.put("a", "old");
        let code =
            format!("await fs.{touch}; await actions.run('meddle', {{}}); await fs.write('b', '')");
        let error = error_of(run(&sandbox, Mode::Atomic, &code));
        assert_says(&error, ErrorCode::Conflict, "changed");
        assert_eq!((sandbox.text("a").as_str(), sandbox.tree().len()), ("theirs", 1), "{touch}");
    }
    sandbox.put("a", "old");
    assert!(
        run(&sandbox, Mode::Atomic, "await fs.write('b', ''); await actions.run('meddle', {})").ok
    );
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_script_has_the_same_effect_applied_atomic_or_as_a_diff(layout in layout(), changes in changes()) {
        let (sandbox, code) = (Sandbox::new(), changes.concat());
        sandbox.lay_out(&layout);
        let before = sandbox.tree();
        let dry = run(&sandbox, Mode::DryRun, &code);
        prop_assert!(dry.ok, "{:?}", dry.error);
        prop_assert_eq!(sandbox.tree(), before);
        let diff = dry.diff.unwrap();
        sandbox.put("../diff", &diff);
        sandbox.git(&["apply", "--allow-empty", "--whitespace=nowarn", "../diff"]);
        let by_git = sandbox.files();

        let [applied, atomic] = [Mode::Apply, Mode::Atomic].map(|mode| {
            sandbox.lay_out(&layout);
            let _ = value_of(run(&sandbox, mode, &code));
            sandbox.tree()
        });
        prop_assert_eq!(applied, atomic);
        prop_assert_eq!(sandbox.files(), by_git, "{}", diff);
    }
}

#[test]
fn scripts_that_add_to_one_file_together_lose_no_update() {
    for mode in [Mode::Apply, Mode::Atomic] {
        let sandbox = Sandbox::new();
        let add = "const n = Number(await fs.read('n').catch(() => 0));
                   await new Promise((done) => setTimeout(done, 2)); await fs.write('n', `${n + 1}`)";
        let adder = || {
            let outcomes =
                (0..8).map(|_| sandbox.run_exactly(Script::new(with_sdk(add)).mode(mode)));
            let refused = outcomes.filter_map(|outcome| outcome.error);
            8 - refused.inspect(|error| assert_eq!(error.code, ErrorCode::Conflict)).count()
        };
        let added: usize = std::thread::scope(|scope| {
            [(); 5].map(|()| scope.spawn(adder)).map(|adder| adder.join().unwrap()).iter().sum()
        });
        assert_eq!(sandbox.text("n"), added.to_string(), "{mode:?}");
    }
}

#[test]
fn a_file_that_changed_since_it_was_read_is_written_once_it_is_read_again() {
    let sandbox = Sandbox::new().with([("f", "a")]);
    let script = "await fs.write('f', await fs.read('f') + 'b'); await fs.write('f', 'c');
                  await code.run('echo d >> f');
                  const refusal = await fs.write('f', 'e').catch((error) => error.code);
                  await fs.write('f', await fs.read('f') + 'e'); refusal";
    let outcome = wait(sandbox.turn(turnbox::Access::Full).run_code(with_sdk(script)));
    let text = sandbox.text("f").replace(['\r', '\n'], "");
    assert_eq!((outcome.value, text), (json!("conflict"), "cde".into()));
}

#[test]
fn branches_of_one_script_lose_no_update() {
    let sandbox = Sandbox::new().with([("f", "")]);
    let ended = sandbox.value(
        "const add = async (line) => fs.write('f', (await fs.read('f')) + line);
         const ended = await Promise.allSettled([1, 2, 3].map(add));
         for (const line of [2, 3]) await add(line);
         await fs.write('f', `${await fs.read('f')}4`);
         await fs.write('f', '1234');
         ended.map(({ reason }) => reason?.code)",
    );
    assert_eq!((ended, &*sandbox.text("f")), (json!([null, "conflict", "conflict"]), "1234"));
}

#[test]
fn a_branch_loses_nothing_to_a_slower_one_or_to_an_edit() {
    let add = "const add = async (line, ms) => {
                 const text = await fs.read('f');
                 await new Promise((resolve) => setTimeout(resolve, ms));
                 await fs.write('f', text + line);
               };";
    let patch = r"fs.applyPatch('--- a/f\n+++ b/f\n@@ -1 +1 @@\n-x\n+y\n')";
    for (other, kept) in
        [("add('b', 0)", "x\nb"), ("fs.edit('f', 'x', 'y')", "y\n"), (patch, "y\n")]
    {
        let sandbox = Sandbox::new().with([("f", "x\n")]);
        let code =
            format!("{add} (await Promise.allSettled([add('a', 20), {other}]))[0].reason?.code");
        assert_eq!(
            (sandbox.value(&code), &*sandbox.text("f")),
            (json!("conflict"), kept),
            "{other}"
        );
    }
}

#[test]
fn writes_that_follow_one_another_are_no_conflict() {
    let sandbox = Sandbox::new().with([("f", "0"), ("g", "0")]);
    sandbox.value(
        "await fs.read('f'); await fs.read('f'); await fs.write('f', '1'); await fs.write('f', '2');
         await fs.read('f'); await fs.edit('f', '2', '3'); await fs.write('f', '4');
         await Promise.all(['f', 'g'].map(async (path) => {
           await fs.edit(path, await fs.read(path), '5');
           await fs.write(path, `${await fs.read(path)}6`);
           await fs.write(path, `${await fs.read(path)}7`);
         }))",
    );
    assert_eq!([sandbox.text("f"), sandbox.text("g")], ["567", "567"]);
}

#[test]
fn a_file_that_was_found_missing_is_not_written_over() {
    let value = |code| {
        let sandbox = Sandbox::new();
        value_of(wait(sandbox.turn(turnbox::Access::Full).run_code(with_sdk(code))))
    };
    let code = "await fs.exists('f'); await code.run('echo theirs > f'); fs.write('f', '').catch((e) => e.code)";
    assert_eq!(value(code), "conflict");
    let waited = "await fs.exists('f'); await code.run('echo theirs > f'); await fs.exists('f'); await fs.remove('f'); 1";
    assert_eq!(value(waited), 1);
}
