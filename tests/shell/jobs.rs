//! `shell_exec`, its jobs and its spools.

use std::process::Stdio;

use serde_json::{Value, json};
use turnbox::ErrorCode::{BadRequest, Blocked, Busy, NotFound};
use turnbox::{Access, Turn};

use super::{Sleepers, call, nothing_is_left_behind, run, stdout, text_stays_text};
use crate::sandbox::{BINARY, Printed, Sandbox, assert_says, refusal, value_of, wait, with_sdk};

#[test]
fn text_input_and_output_pass_unharmed() {
    text_stays_text(&Sandbox::new().turn(Access::Full));
}

#[test]
fn a_kill_a_timeout_and_the_turns_end_each_end_the_whole_tree() {
    let sandbox = Sandbox::new();
    nothing_is_left_behind(|| sandbox.turn(Access::Full));
}

#[test]
fn nothing_outlives_a_host_that_is_killed() {
    let (sandbox, sleepers) = (Sandbox::new(), Sleepers::new());
    let input = json!({ "command": format!("{}; wait", sleepers.scatter()) }).to_string();
    let mut host = sandbox
        .program(BINARY)
        .args(["call", "shell_exec", &input, "--access", "full"])
        .spawn()
        .unwrap();
    sleepers.await_count(3);
    host.kill().and_then(|()| host.wait()).unwrap();
    sleepers.await_count(0);

    sandbox.turnbox(&["exec", "--", "true"]).success();
    assert_eq!(std::fs::read_dir(sandbox.path("../home/run/local")).unwrap().count(), 0);
}

#[test]
fn dropping_a_call_or_its_turn_ends_its_command() {
    let (sandbox, sleepers) = (Sandbox::new(), Sleepers::new());
    let turn = sandbox.turn(Access::Full);
    let mut called = Box::pin(
        turn.call("shell_exec", json!({ "command": format!("{}; wait", sleepers.scatter()) })),
    );
    super::eventually("the command has begun", || {
        assert!(wait(async { futures_util::FutureExt::now_or_never(&mut called) }).is_none());
        sleepers.count() == 3
    });
    drop(called);
    sleepers.await_count(0);

    run(&turn, &sleepers.scatter());
    sleepers.await_count(3);
    drop(turn);
    sleepers.await_count(0);
}

fn job(turn: &Turn, command: &str) -> Result<Value, turnbox::Error> {
    wait(turn.call("shell_exec", json!({ "command": command, "block_budget_sec": 0 })))
}

#[test]
fn a_slow_command_becomes_a_job_that_gives_each_output_once() {
    let sandbox = Sandbox::new();
    let turn = sandbox.host.begin_turn(sandbox.grant(Access::Full).agent("a")).unwrap();
    let started =
        job(&turn, "echo one; until [ -e go ]; do sleep 0.02; done; echo two; exit 3").unwrap();
    assert_eq!(json!([started["status"], started["exit_code"]]), json!(["running", null]));
    sandbox.put("go", "");
    let ended = call(&turn, "shell_job", json!({ "job_id": started["job_id"], "wait_sec": 60 }));
    assert_eq!(json!([ended["status"], ended["exit_code"]]), json!(["failed", 3]));
    assert_eq!(
        [&started, &ended].map(|result| result["stdout"].as_str().unwrap()).concat(),
        "one\ntwo\n"
    );
    assert_eq!(call(&turn, "shell_job", json!({ "job_id": started["job_id"] }))["stdout"], "");

    let other = sandbox.host.begin_turn(sandbox.grant(Access::Full).agent("b")).unwrap();
    for (tool, field) in [("shell_job", "job_id"), ("shell_output", "spool_id")] {
        assert_eq!(refusal(&other, tool, json!({ field: started[field] })).code, NotFound);
    }
}

#[test]
fn a_fifth_job_is_busy_and_a_scripts_commands_take_turns() {
    let sandbox = Sandbox::new();
    let turn = sandbox.turn(Access::Full);
    let jobs = [1, 2, 3, 4].map(|n| job(&turn, &format!("sleep 10{n}")).unwrap());
    assert_says(&job(&turn, "true").unwrap_err(), Busy, "4 jobs");
    for job in &jobs[..2] {
        call(&turn, "shell_job", json!({ "job_id": job["job_id"], "kill": true }));
    }
    // None can end until two have started.
    let script = "const meet = (n) => code.run(`touch ${n}; until [ $(ls | wc -l) -ge 2 ]; do sleep 0.01; done; echo ${n}`);
                  (await Promise.all([1, 2, 3].map(meet))).map((run) => run.stdout).join('')";
    assert_eq!(value_of(wait(turn.run_code(with_sdk(script)))), "1\n2\n3\n");
}

#[test]
fn a_script_gets_a_commands_whole_result() {
    let sandbox = Sandbox::new().with([("d/a", "")]);
    let script = "const { duration_ms, ...failed } = await code.run('ls; cat >&2; exit 2', { cwd: 'd', stdin: 'in' });
                  const late = await code.run('sleep 100', { timeoutSec: 0.05 });
                  [failed, late.status, late.timed_out, (await code.run('seq 100000')).stdout.length, code.run('true', { cwd: 'none' }).catch((e) => e.code)]";
    let failed = json!({ "status": "failed", "exit_code": 2, "timed_out": false, "stdout": "a\n", "stderr": "in", "truncated": false });
    let outcome = wait(sandbox.turn(Access::Full).run_code(with_sdk(script)));
    assert!(outcome.calls.iter().all(|call| call.name == "code.run"));
    assert_eq!(value_of(outcome), json!([failed, "failed", true, 588_895, "not_found"]));
}

#[test]
fn values_over_a_limit_are_bad_requests() {
    let sandbox = Sandbox::new();
    let turn = sandbox.turn(Access::Full);
    for (field, value) in [
        ("timeout_sec", json!(901)),
        ("timeout_sec", json!(0)),
        ("block_budget_sec", json!(61)),
        ("stdin_text", json!("x".repeat(65_537))),
        ("command", json!(" ")),
        ("command", json!("a\0b")),
        ("command", json!("x".repeat(200_000))),
    ] {
        let mut input = json!({ "command": "touch ran" });
        input[field] = value;
        assert_says(&refusal(&turn, "shell_exec", input), BadRequest, field);
    }
    let page = wait(turn.call("shell_output", json!({ "spool_id": "x", "max_bytes": 65_537 })));
    assert_says(&page.unwrap_err(), BadRequest, "max_bytes");
    assert!(!sandbox.has("ran"));
}

#[test]
fn a_flood_keeps_its_ends_and_its_spool_is_paged_and_capped() {
    let sandbox = Sandbox::limited(|limits| limits.spool_bytes = 100_000);
    let turn = sandbox.turn(Access::Full);
    let flood = run(&turn, "echo start; yes é😀 | head -n 3000000; echo end");
    let shown = flood["stdout"].as_str().unwrap();
    assert!(flood["truncated"] == true && shown.len() < 33_000 && !shown.contains('\u{fffd}'));
    assert!(shown.starts_with("start\n") && shown.ends_with("😀\nend\n"));

    let (mut text, mut offset) = (String::new(), json!(0));
    while !offset.is_null() {
        let mut page = call(
            &turn,
            "shell_output",
            json!({ "spool_id": flood["spool_id"], "offset": offset, "max_bytes": 9_999 }),
        );
        text += page["text"].as_str().unwrap();
        offset = page["next_offset"].take();
    }
    assert!(
        text.starts_with(&("start\n".to_owned() + &"é😀\n".repeat(14_284))) && text.len() < 100_100
    );
    assert!(text.contains("the spool ends here"));
    // A later process can read it too.
    let input = json!({ "spool_id": flood["spool_id"], "offset": 8, "max_bytes": 1 }).to_string();
    assert_eq!(sandbox.turnbox(&["call", "shell_output", &input]).json()["text"], "😀");
}

#[test]
fn the_same_command_is_warned_of_and_then_paused() {
    let sandbox = Sandbox::new();
    let turn = sandbox.turn(Access::Full);
    let warned: Vec<_> = (1..=17).filter(|_| run(&turn, "true")["warning"].is_string()).collect();
    assert_eq!(warned, [13, 14, 15, 16, 17]);
    assert_says(&job(&turn, "true").unwrap_err(), Blocked, "17 times");

    let lenient =
        sandbox.host.begin_turn(sandbox.grant(Access::Full).pause_repeats(false)).unwrap();
    assert!(run(&lenient, "true")["warning"].is_string());
    call(&turn, "write_file", json!({ "path": "a", "content": "" }));
    assert!(run(&turn, "true").get("warning").is_none());

    let strict = Sandbox::limited(|limits| limits.command_repeats = 1);
    let turn = strict.turn(Access::Full);
    assert_eq!([(); 2].map(|()| run(&turn, "true")["warning"].is_string()), [false, true]);
}

#[test]
fn secrets_and_tokens_stay_out_of_sight() {
    let config = "agents: {default: {pass_env: [NEEDED_TOKEN]}, other: {ssh: {key_env: DOOR}}}";
    let sandbox = Sandbox::new().with([("../home/config.yaml", config)]);
    let command = "echo $ARG_TOKEN >token; env; for c in $(echo $ARG_TOKEN | fold -w 5); do printf $c; sleep 0.01; done >&2";
    let mut call = sandbox.program(BINARY);
    call.args([
        "call",
        "shell_exec",
        &json!({ "command": command }).to_string(),
        "--access",
        "full",
    ]);
    call.envs([
        ("AN_API_KEY", "hunter2"),
        ("DOOR", "hunter2"),
        ("NEEDED_TOKEN", "passed"),
        ("PLAIN", "kept"),
    ]);
    let printed = Printed::from(call.output().unwrap());

    let token = sandbox.text("token");
    let state = format!(
        "{printed:?}{:?}",
        ["audit", "spools"].map(|part| crate::sandbox::tree(&sandbox.path("../home").join(part)))
    );
    assert!(token.len() > 40 && !state.contains(&token[10..20]) && !state.contains("hunter2"));
    assert!(state.contains("NEEDED_TOKEN=passed") && state.contains("PLAIN=kept"));
    assert_eq!(printed.json()["stderr"], "tbxcap_[redacted]");
}

fn call_with_variables(sandbox: &Sandbox, command: &str, variables: &[(&str, &str)]) -> Printed {
    let mut call = sandbox.program(BINARY);
    call.args([
        "call",
        "shell_exec",
        &json!({ "command": command }).to_string(),
        "--access",
        "full",
    ]);
    call.envs(variables.iter().copied()).output().unwrap().into()
}

#[test]
fn passwords_inside_variables_are_passed_and_not_shown() {
    let sandbox = Sandbox::new();
    let variables =
        [("DATABASE_URL", "postgres://app:hunter2@db/app"), ("DB", "Server=db;Password=hunter3;")];
    let command = "echo $DATABASE_URL $DB | tee seen; printf hun; sleep 0.05; printf 'ter2 hun'";
    assert_eq!(
        call_with_variables(&sandbox, command, &variables).json()["stdout"],
        "postgres://app:[redacted]@db/app Server=db;Password=[redacted];\n[redacted] hun"
    );
    assert!(sandbox.text("seen").contains(":hunter2@"));
    let spools = format!("{:?}", crate::sandbox::tree(&sandbox.path("../home/spools")));
    assert!(spools.contains("[redacted]") && !spools.contains("hunter"));
}

#[test]
fn a_command_that_uses_a_withheld_variable_is_refused() {
    let sandbox = Sandbox::new();
    let run = || {
        call_with_variables(&sandbox, "echo cache/$CACHE_KEY$NO_KEY", &[("CACHE_KEY", "v2")]).json()
    };
    let error = run()["error"].take();
    assert_eq!(error["code"], "permission_denied");
    assert!(error["message"].as_str().unwrap().contains("`pass_env`"), "{error}");
    sandbox.put("../home/config.yaml", "agents: {default: {pass_env: [CACHE_KEY]}}");
    assert_eq!(run()["stdout"], "cache/v2\n");
}

#[test]
fn a_command_is_preceded_by_a_checkpoint() {
    let sandbox = Sandbox::new().with([("a", "before")]);
    let turn = sandbox.host.begin_turn(sandbox.grant(Access::Full).checkpoints(true)).unwrap();
    stdout(&turn, "echo after >a");
    wait(turn.end());
    sandbox.turnbox(&["undo", "-y"]).success();
    assert_eq!(sandbox.text("a"), "before");
}

#[test]
fn exec_passes_on_words_streams_and_status() {
    let sandbox = Sandbox::new().with([("input", "piped")]);
    let mut exec = sandbox.program(BINARY);
    exec.args([
        "exec",
        "--access",
        "read-only",
        "--",
        "sh",
        "-c",
        r#"cat; echo "$1" $ARG_TOKEN >&2; exit 7"#,
        "-",
        "it's $x",
    ]);
    let printed = Printed::from(
        exec.stdin(Stdio::from(std::fs::File::open(sandbox.path("input")).unwrap()))
            .output()
            .unwrap(),
    );
    assert_eq!(
        (printed.status, &*printed.stdout, &*printed.stderr),
        (Some(7), "piped", "it's $x tbxcap_[redacted]\n")
    );
    assert_eq!(sandbox.turnbox(&["exec", "--", "no-such-program"]).status, Some(127));
}

#[test]
fn exec_keeps_merged_streams_in_order() {
    let sandbox = Sandbox::new();
    let merged = r#""$0" exec -- sh -c 'for i in 1 2 3; do echo o$i; echo e$i >&2; done' 2>&1"#;
    let printed =
        Printed::from(sandbox.program("sh").args(["-c", merged, BINARY]).output().unwrap());
    assert_eq!(printed.success(), "o1\ne1\no2\ne2\no3\ne3\n");
}

#[test]
fn the_doctor_says_what_works_and_how_to_get_the_rest() {
    let sandbox = Sandbox::new();
    let checks = Printed::from(
        sandbox
            .program(BINARY)
            .args(["doctor", "--json"])
            .env("PATH", "/nonexistent")
            .output()
            .unwrap(),
    )
    .json();
    let find = |name: &str| {
        checks["checks"]
            .as_array()
            .unwrap()
            .iter()
            .find(|check| check["name"] == name)
            .unwrap()
            .clone()
    };
    assert_eq!(
        ["scripts", "sandbox none", "sandbox docker", "git"].map(|name| find(name)["ok"] == true),
        [true, true, false, false]
    );
    assert!(find("sandbox docker")["fix"].as_str().unwrap().contains("podman"));
}

#[test]
fn a_command_from_the_command_line_is_waited_for() {
    let input = json!({ "command": "sleep 0.3; echo done", "block_budget_sec": 0 }).to_string();
    let result = Sandbox::new().turnbox(&["call", "--access=full", "shell_exec", &input]).json();
    assert_eq!(json!([result["status"], result["stdout"]]), json!(["completed", "done\n"]));
}
