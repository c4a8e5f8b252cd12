//! Work on many files, or on a large one, within a run's budget; and undoing a whole run.

use serde_json::json;
use turnbox::ErrorCode::{
    AlreadyExists, BadRequest, BinaryFile, BudgetExceeded, Conflict, NotFound, PermissionDenied,
    TooLarge,
};
use turnbox::{Mode, Script};

use crate::sandbox::{Sandbox, assert_says, error_of, wait, with_sdk};

fn many(count: usize) -> Sandbox {
    Sandbox::new().with((0..count).map(|n| (&*format!("{n}.txt").leak(), "old\n")))
}

#[test]
fn each_bulk_method_is_one_call_and_one_change() {
    let sandbox = many(300);
    let outcome = sandbox.run(
        "const paths = await fs.glob('*.txt');
         const { replacements } = await fs.editMany(paths.flatMap((path) => [{ path, old: 'old', new: 'mid' }, { path, old: 'mid', new: 'new' }]));
         await fs.moveMany(paths.map((from) => ({ from, to: `done/${from}` })));
         [replacements, (await fs.infoMany(['done/7.txt', '7.txt'])).map((info) => info?.size ?? null)]",
    );
    assert_eq!((outcome.value, outcome.calls.len()), (json!([600, [4, null]]), 4));
    assert_eq!(sandbox.text("done/299.txt"), "new\n");
    assert_eq!(
        sandbox.call("workspace_history", json!({})).unwrap()["changes"].as_array().unwrap().len(),
        2
    );
}

#[test]
fn a_bulk_change_is_whole_or_absent() {
    let sandbox = many(3);
    let before = sandbox.tree();
    let edits = "fs.editMany([{ path: '0.txt', old: 'old', new: '' }, { path: '1.txt', old: 'gone', new: '' }])";
    assert_says(&sandbox.error(edits), Conflict, "1.txt");
    let moves = "fs.moveMany([{ from: '0.txt', to: 'a' }, { from: '1.txt', to: 'a' }])";
    assert_says(&sandbox.error(moves), AlreadyExists, "a already exists");
    assert_eq!(sandbox.tree(), before);
}

#[test]
fn appended_text_takes_the_files_encoding_and_line_endings() {
    let sandbox = Sandbox::new().with([
        ("wide", &b"\xFF\xFEa\0\r\0\n\0"[..]),
        ("marked", b"\xEF\xBB\xBFa\n"),
        ("latin", b"\xE9\n"),
    ]);
    sandbox.value("for (const path of ['wide', 'marked', 'new/file']) await fs.append(path, 'é\\n');
                   await fs.append('latin', 'é', { encoding: 'latin1' }); await fs.append('latin', Uint8Array.of(0))");
    assert_eq!(sandbox.bytes("wide"), b"\xFF\xFEa\0\r\0\n\0\xE9\0\r\0\n\0");
    assert_eq!([sandbox.text("marked"), sandbox.text("new/file")], ["\u{feff}a\né\n", "é\n"]);
    assert_eq!(sandbox.bytes("latin"), b"\xE9\n\xE9\0");
    sandbox.put("latin", b"caf\xE9\n");
    assert!(sandbox.error("fs.append('latin', 'é')").message.contains("encoding"));
}

#[test]
fn a_write_can_set_a_mode() {
    let sandbox = Sandbox::new().with([("same", "x")]);
    sandbox.value("await fs.write('same', 'x', { mode: 0o700 }); await fs.writeMany([{ path: 'new', content: '', mode: 0o755 }])");
    let modes = ["same", "new"].map(|path| sandbox.mode(path));
    assert_eq!(modes, [0o700, 0o755]);
    for mode in ["755", "0o4755"] {
        assert_says(
            &sandbox.error(&format!("fs.write('a', '', {{ mode: {mode} }})")),
            BadRequest,
            "octal",
        );
    }
}

#[test]
fn part_of_a_file_is_read_whatever_its_size() {
    let sandbox = Sandbox::limited(|limits| limits.call_bytes = 1000);
    sandbox.put("a", format!("start{}end", " ".repeat(5000)));
    let code =
        "Promise.all([{ length: 5 }, { offset: 5005 }, { offset: -2, length: 9 }, { offset: 1e9 }]
                    .map(async (part) => new TextDecoder().decode(await fs.readBytes('a', part))))";
    assert_eq!(sandbox.value(code), json!(["start", "end", "nd", ""]));
}

#[test]
fn a_streams_lines_are_whole_across_its_pieces() {
    let sandbox =
        Sandbox::new().with([("a", format!("\u{feff}{}\nlast", "é😀\r\n".repeat(100_000)))]);
    let code = "const counts = {}; for (const line of (await fs.stream('a')).lines()) counts[line] = (counts[line] ?? 0) + 1; counts";
    assert_eq!(sandbox.value(code), json!({ "é😀": 100_000, "": 1, "last": 1 }));
}

#[test]
fn no_part_of_a_secret_is_read() {
    let key = format!(
        "-----BEGIN OPENSSH {0}-----\n{1}\n-----END OPENSSH {0}-----\n",
        "PRIVATE KEY",
        "A".repeat(70)
    );
    let sandbox = Sandbox::new().with([(".env", "A=1"), ("plain", &key)]);
    for code in ["fs.stream('.env')", "fs.stream('plain')", "fs.readBytes('plain', { offset: 40 })"]
    {
        assert_eq!(sandbox.error(code).code, PermissionDenied, "{code}");
    }
}

#[test]
fn a_run_that_ran_out_of_calls_is_told_what_stays_and_can_be_undone_as_one() {
    let sandbox = many(300);
    let before = sandbox.tree();
    let code = "for (const path of await fs.glob('*.txt')) await fs.write(path, (await fs.read(path)) + '!')";
    let outcome = sandbox.run(code);
    let (run_id, error) = (outcome.run_id.clone().unwrap(), error_of(outcome));
    for words in ["fs.readMany(paths)", "fs.writeMany([", "49 changes", &run_id] {
        assert_says(&error, BudgetExceeded, words);
    }
    let undone = sandbox.call("workspace_undo", json!({ "run_id": run_id })).unwrap();
    assert_eq!(sandbox.tree(), before);
    sandbox.call("workspace_undo", json!({ "change_id": undone["change_id"] })).unwrap();
    assert_eq!(sandbox.text("0.txt"), "old\n!");

    let staged = sandbox.run_exactly(Script::new(with_sdk(code)).mode(Mode::Atomic));
    assert!(staged.run_id.is_none());
    assert_says(&error_of(staged), BudgetExceeded, "None of its writes");
}

#[test]
fn any_run_of_changes_is_undone_exactly() {
    let code = "let seed = input; const random = (below) => (seed = (seed * 48271) % 2147483647) % below;
        const name = () => ['a', 'b', 'd', 'd/a', 'e/f/g'][random(5)];
        const steps = [() => fs.write(name(), `${random(3)}`), () => fs.append(name(), '+'), () => fs.move(name(), name(), { overwrite: true }),
                       () => fs.move(name(), name()), () => fs.copy(name(), name()), () => fs.remove(name(), { recursive: true })];
        await fs.write('first', '');
        for (let step = 0; step < 25; step++) await steps[random(steps.length)]().catch(() => {})";
    for seed in 1..=20 {
        let sandbox = Sandbox::new().with([("a", "A"), ("b", "B"), ("d/a", "C")]);
        let before = sandbox.tree();
        let run_id = sandbox
            .run_exactly(Script::new(with_sdk(code)).input(json!(seed * 7919)))
            .run_id
            .unwrap();
        if seed % 2 == 0 {
            sandbox.call("workspace_undo", json!({ "run_id": run_id })).unwrap();
        } else {
            sandbox.turnbox(&["undo", &run_id]).success();
        }
        assert_eq!(sandbox.tree(), before, "seed {seed}");
    }
}

#[test]
fn a_run_is_never_undone_in_part() {
    let sandbox = Sandbox::limited(|limits| limits.journal_changes = 3);
    let write = |paths: &str| {
        sandbox.run(&format!("for (const path of '{paths}') await fs.write(path, 'x')")).run_id
    };
    let undo = |run_id| sandbox.call("workspace_undo", json!({ "run_id": run_id })).unwrap_err();
    let run_id = write("ab");
    sandbox.put("a", "someone's");
    assert_says(&undo(run_id), Conflict, "a has changed");
    assert!(sandbox.has("b"));
    assert_says(&undo(write("cdefg")), NotFound, "too old");
    assert!(sandbox.has("g") && write("g").is_none());
}

#[test]
fn a_streams_lines_are_decoded_or_refused() {
    let sandbox =
        Sandbox::new().with([("wide", &b"\xFF\xFEa\0\r\0b\0"[..]), ("latin", b"caf\xE9\n")]);
    let lines = |path: &str| format!("[...(await fs.stream('{path}')).lines()]");
    assert_eq!(sandbox.value(&lines("wide")), json!(["a", "b"]));
    assert_says(&sandbox.error(&lines("latin")), BinaryFile, "encoding");
}

#[test]
fn a_write_after_a_stream_loses_no_update() {
    let sandbox = Sandbox::new().with([("a", "1")]);
    let code = "await fs.stream('a'); await code.run('echo 2 >> a'); await fs.write('a', '3')";
    let outcome = wait(sandbox.turn(turnbox::Access::Full).run_code(with_sdk(code)));
    assert_says(&outcome.error.unwrap(), Conflict, "has changed");
    sandbox.value("await fs.stream('a'); await fs.write('a', '4'); await fs.write('a', '5')");
}

#[test]
fn a_loop_over_one_large_file_is_refused_or_told_what_it_costs() {
    let sandbox = Sandbox::limited(|it| (it.call_bytes, it.journal_bytes) = (1 << 20, 1 << 20))
        .with([("a", "x".repeat(400_000) + "y")]);
    let edits = "fs.editMany(Array(20).fill({ path: 'a', old: 'y', new: 'y' }))";
    assert_says(&sandbox.error(edits), TooLarge, "Read a once");
    let outcome = sandbox.run("for (const text of 'abc') await fs.append('a', text)");
    assert!(outcome.warnings[0].contains("no longer undo"), "{outcome:?}");
}
