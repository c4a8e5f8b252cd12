//! Commands, background processes, servers, approvals, sandboxes and the SDK under Node.
//!
//! The safety guards are tested as pure functions, beside their code. Nothing here is destructive.

mod approvals;
mod background;
#[cfg(unix)]
mod containers;
mod jobs;
mod node;
mod output;
#[cfg(unix)]
mod sandboxes;

use std::net::TcpListener;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::{Value, json};
use turnbox::Turn;

use crate::sandbox::wait;

#[track_caller]
pub fn call(turn: &Turn, tool: &str, input: Value) -> Value {
    wait(turn.call(tool, input)).unwrap()
}

#[track_caller]
fn run(turn: &Turn, command: &str) -> Value {
    call(turn, "shell_exec", json!({ "command": command, "block_budget_sec": 60 }))
}

#[track_caller]
pub fn stdout(turn: &Turn, command: &str) -> String {
    let result = run(turn, command);
    assert_eq!(result["status"], "completed", "{result}");
    result["stdout"].as_str().unwrap().to_owned()
}

/// The time is only a bound on a failing test.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(60), "it never came true that {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Sleeping processes that can be told from all others on the machine, and that end by themselves.
pub struct Sleepers(String);

impl Sleepers {
    pub fn new() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(100);
        Self(format!("200.{}{}", NEXT.fetch_add(1, Ordering::Relaxed), std::process::id()))
    }

    pub fn command(&self) -> String {
        format!("sleep {}", self.0)
    }

    /// Leaves three behind: a plain child, one in its own session, and a deaf orphan in its own.
    pub fn scatter(&self) -> String {
        let sleep = self.command();
        format!("{sleep} & setsid {sleep} & (trap '' TERM; setsid {sleep} >/dev/null 2>&1 &)")
    }

    pub fn count(&self) -> usize {
        let wanted = format!("sleep\0{}\0", self.0);
        let lines = fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(|entry| fs::read(entry.path().join("cmdline")).ok());
        lines.filter(|line| *line == wanted.as_bytes()).count()
    }

    #[track_caller]
    pub fn await_count(&self, count: usize) {
        eventually(&format!("{count} sleepers run"), || self.count() == count);
    }
}

/// What holds of a command's processes in every sandbox.
fn nothing_is_left_behind(begin: impl Fn() -> Turn) {
    let (turn, sleepers) = (begin(), Sleepers::new());
    let lasting = format!("{}; wait", sleepers.scatter());

    let job = call(&turn, "shell_exec", json!({ "command": lasting, "block_budget_sec": 0 }));
    sleepers.await_count(3);
    let killed = call(&turn, "shell_job", json!({ "job_id": job["job_id"], "kill": true }));
    assert_eq!((&killed["status"], sleepers.count()), (&json!("killed"), 0));

    // Even one that has yet to start.
    let early = call(&turn, "shell_exec", json!({ "command": lasting, "block_budget_sec": 0 }));
    call(&turn, "shell_job", json!({ "job_id": early["job_id"], "kill": true }));
    assert_eq!(sleepers.count(), 0);

    let grouped = run(&turn, "trap 'kill 0' EXIT; sleep 100 & echo done");
    assert_eq!(json!([grouped["stdout"], grouped["stderr"]]), json!(["done\n", ""]));

    let late = call(
        &turn,
        "shell_exec",
        json!({ "command": lasting, "timeout_sec": 1, "block_budget_sec": 60 }),
    );
    assert_eq!(
        (&late["status"], &late["exit_code"], sleepers.count()),
        (&json!("timed_out"), &Value::Null, 0)
    );

    // The call returns though a child holds its pipe, and the children last until the turn's end.
    assert_eq!(stdout(&turn, &format!("{}; echo done", sleepers.scatter())), "done\n");
    sleepers.await_count(3);
    wait(turn.end());
    assert_eq!(sleepers.count(), 0);
}

/// What holds of a command's text, input and output in every sandbox.
fn text_stays_text(turn: &Turn) {
    let text = "-n '\"$HOME `x` \\n %s é😀\t\r\n\0 ".repeat(2000);
    let echoed = call(
        turn,
        "shell_exec",
        json!({ "command": "cat >in; wc -c <in; tail -c 29 in", "stdin_text": text }),
    );
    assert_eq!(
        echoed["stdout"].as_str().unwrap().trim_start(),
        format!("{}\n{}", text.len(), &text[text.len() - 29..])
    );

    let result =
        run(turn, "mkdir -p \"it's \\$x\"; printf '%s' 'a\\b\n\"é\"'; echo oops >&2; exit 255");
    let seen = json!([result["status"], result["exit_code"], result["stdout"], result["stderr"]]);
    assert_eq!(seen, json!(["failed", 255, "a\\b\n\"é\"", "oops\n"]));
    let inside =
        call(turn, "shell_exec", json!({ "command": "basename \"$PWD\"; cat", "cwd": "it's $x" }));
    assert_eq!(inside["stdout"], "it's $x\n");

    let nowhere = wait(turn.call("shell_exec", json!({ "command": "true", "cwd": "nowhere" })));
    assert_eq!(nowhere.unwrap_err().code, turnbox::ErrorCode::NotFound);

    let id = call(turn, "exec", json!({ "command": "cat", "background": true }))["id"].take();
    for (text, close) in [("one ", false), ("two ", false), ("three", true)] {
        call(turn, "process_write", json!({ "id": id, "text": text, "close": close }));
    }
    assert_eq!(call(turn, "process_wait", json!({ "id": id }))["stdout"], "one two three");
}
