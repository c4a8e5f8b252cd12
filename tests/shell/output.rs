//! What a command sees of a terminal that is not there, and what a model sees of its output.

use serde_json::json;
use turnbox::{Access, Outcome, Turn};

use super::{call, run, stdout};
use crate::sandbox::{Sandbox, wait, with_sdk};

fn in_script(turn: &Turn, command: &str) -> Outcome {
    wait(turn.run_code(with_sdk(&format!("code.run({command:?})"))))
}

#[test]
fn a_result_has_no_colours_or_frames_and_the_spool_and_scripts_have_all() {
    let sandbox = Sandbox::new();
    let (turn, command) = (sandbox.turn(Access::Full), r"printf '1%%\r\033[32mdone\033[0m\n'");
    let (result, raw) = (run(&turn, command), "1%\r\x1b[32mdone\x1b[0m\n");
    assert!(result["stdout"] == "done\n" && result["note"].is_string(), "{result}");
    assert_eq!(call(&turn, "shell_output", json!({ "spool_id": result["spool_id"] }))["text"], raw);
    assert_eq!(in_script(&turn, command).value["stdout"], raw);
}

#[test]
fn output_that_is_not_utf_8_says_so() {
    let sandbox = Sandbox::new();
    let turn = sandbox.turn(Access::Full);
    assert!(run(&turn, r"printf '\326\320' >&2")["note"].as_str().unwrap().contains("iconv"));
    assert!(run(&turn, "printf é").get("note").is_none());
    assert!(in_script(&turn, r"printf '\351'").warnings[0].contains("iconv"));
}

#[test]
#[ignore = "needs git, pgrep and Python"]
fn nothing_waits_for_a_person_or_finds_itself() {
    let sandbox = Sandbox::new();
    let turn = sandbox.turn(Access::Full);
    let commit = "git init -q && git -c core.editor='touch opened' -c user.name=a \
        -c user.email=a@example.invalid commit --allow-empty";
    assert!(run(&turn, commit)["status"] == "failed" && !sandbox.has("opened"));
    let found = stdout(&turn, "pgrep -f no-job-has-this-name || echo \"none $?$ARG_COMMAND\"");
    assert_eq!(found, "none 1\n");
    assert_eq!(stdout(&turn, "python3 -c 'import os; print(1); os._exit(0)'"), "1\n");
}
