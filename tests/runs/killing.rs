//! Wherever its host is killed, a run does nothing twice, and says all that it may have done.

use serde_json::Value;

use crate::sandbox::{BINARY, Sandbox, with_sdk};

const SCRIPT: &str = "await fs.append('log', 'a'); await code.run('printf b >> log'); await fs.append('log', 'c'); return 1";
/// A commit of SQLite's is several writes.
const SYSCALLS: [(&str, usize); 4] =
    [("pwrite64", 5), ("fsync", 1), ("/^renameat", 1), ("/^wait", 1)];

impl Sandbox {
    /// Gives whether there was an `nth` such call, at which it was then killed.
    fn kill_at(&self, syscall: &str, nth: usize, arguments: &[&str]) -> bool {
        let mut strace = self.program("strace");
        strace.args(["-f", "-b", "execve", "-o", "../trace", "-e", &format!("trace={syscall}")]);
        strace.args(["-e", &format!("inject={syscall}:signal=KILL:when={nth}"), BINARY]);
        strace.args(arguments).output().unwrap();
        self.text("../trace").contains("killed by")
    }

    fn latest(&self, list: &str, field: &str) -> Option<String> {
        self.ask(&[list])[list][0][field].as_str().map(Into::into)
    }
}

/// Kills the command that is the `stage`th of run, approve and resume, and then does the rest. Gives each end.
fn killing(stage: usize) -> Vec<(String, String)> {
    let script = with_sdk(SCRIPT);
    let start = ["run", "-e", &script, "--unattended", "pause", "--scripts-ask"];
    let mut ends = Vec::new();
    for (syscall, stride) in SYSCALLS {
        for nth in (1..).step_by(stride) {
            let sandbox = Sandbox::in_a_state_folder().with([
                ("log", ""),
                ("../home/config.yaml", "agents: {default: {checkpoints: false}}"),
            ]);
            let first = if stage > 0 { sandbox.ask(&start) } else { sandbox.ask(&["runs"]) };
            let id = |value: &Value| value.as_str().unwrap_or_default().to_owned();
            let (approval, run) = (id(&first["error"]["approval_id"]), id(&first["run_id"]));
            let stages = [&start[..], &["approve", &approval], &["resume", &run]];
            if stage == 2 {
                sandbox.turnbox(stages[1]).success();
            }
            if !sandbox.kill_at(syscall, nth, stages[stage]) {
                break;
            }

            let step = format!("{syscall} {nth}");
            let Some(run) = sandbox.latest("runs", "run_id") else {
                assert_eq!(sandbox.text("log"), "", "{step}");
                continue;
            };
            for _ in 0..2 {
                let pending = sandbox.latest("approvals", "id");
                pending.inspect(|id| drop(sandbox.turnbox(&["approve", id]).success()));
                sandbox.turnbox(&["resume", &run]);
            }
            let (kept, log) = (sandbox.ask(&["runs", &run]), sandbox.text("log"));
            let calls = kept["calls"].as_array().unwrap();
            let done = calls.iter().filter(|it| it["ok"] == true).count();
            let unknown = kept["under_way"].as_array().unwrap().len();
            assert!(
                "abc".starts_with(&log) && (done..=done + unknown).contains(&log.len()),
                "{step}: {log} {kept:#}"
            );
            match kept["status"].as_str().unwrap() {
                "succeeded" => assert_eq!(log, "abc", "{step}"),
                _ => assert!(
                    sandbox.turnbox(&["resume", &run]).stderr.contains("was interrupted"),
                    "{step}: {kept:#}"
                ),
            }
            ends.push((id(&kept["status"]), log));
        }
    }
    ends
}

fn has(ends: &[(String, String)], status: &str, log: &str) -> bool {
    ends.contains(&(status.to_owned(), log.to_owned()))
}

#[test]
#[ignore = "needs strace"]
fn at_any_step_up_to_the_pause() {
    let ends = killing(0);
    assert!(has(&ends, "interrupted", "a") && has(&ends, "succeeded", "abc"), "{ends:?}");
}

#[test]
#[ignore = "needs strace"]
fn at_any_step_of_an_approval() {
    let ends = killing(1);
    assert!(ends.len() > 2 && ends.iter().all(|(status, _)| status == "succeeded"), "{ends:?}");
}

#[test]
#[ignore = "needs strace"]
fn at_any_step_of_going_on() {
    let ends = killing(2);
    assert!(has(&ends, "interrupted", "ab") && has(&ends, "succeeded", "abc"), "{ends:?}");
}
