//! Turns that finish, wait, plan and cooperate, on a clock that the tests move.

mod chats;
mod delivery;
mod finishing;
mod landing;
mod live;
mod operating;
mod plans;
mod repository;
mod waiting;

use std::ops::Deref;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use turnbox::{Access, Delivery, Error, Grant, HostBuilder, Limits, Message, Runner, Turn, Wake};

use crate::sandbox::{Sandbox, refusal, wait};

/// What the runners have been given: each wake, and the results of the calls made for it.
type Log = Arc<Mutex<Vec<(Wake, Vec<Result<Value, Error>>)>>>;

/// Makes the calls that the wake's note, or else its message, lists as JSON. It replies "done" to
/// anything, and fails at the word `crash`.
struct Obedient(Log);

impl Runner for Obedient {
    async fn take_turn(&self, turn: Arc<Turn>, wake: Wake) -> Result<String, Error> {
        let text = wake.note.clone().or(wake.message.clone()).unwrap_or_default();
        let calls: Vec<(String, Value)> =
            text.lines().find_map(|line| serde_json::from_str(line).ok()).unwrap_or_default();
        let mut results = Vec::new();
        for (tool, input) in calls {
            results.push(turn.call(&tool, input).await);
        }
        self.0.lock().unwrap().push((wake, results));
        assert!(!text.lines().any(|line| line == "crash"), "the model is down");
        Ok("done".to_owned())
    }
}

/// A host with two agents that have runners and full access: `a` in the workspace, and `b` beside it.
struct Office {
    sandbox: Sandbox,
    now: Arc<Mutex<SystemTime>>,
    log: Log,
}

impl Deref for Office {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Office {
    fn new() -> Self {
        Self::in_sandbox(Sandbox::new())
    }

    fn in_sandbox(sandbox: Sandbox) -> Self {
        let now = Arc::new(Mutex::new(SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000)));
        let mut office =
            Self { sandbox: sandbox.with([("../b/own", "")]), now, log: Log::default() };
        office.restart(|host| host);
        office
    }

    /// Another host on the same state.
    fn restart(&mut self, set_up: impl FnOnce(HostBuilder) -> HostBuilder) {
        let (now, grants, log) =
            (self.now.clone(), ["a", "b"].map(|name| self.own(name)), self.log.clone());
        let staff = |host: HostBuilder| {
            grants.into_iter().fold(host, |host, grant| host.agent(grant, Obedient(log.clone())))
        };
        self.sandbox
            .rehost(|host| set_up(staff(host).clock(move || *now.lock().unwrap())))
            .unwrap();
    }

    /// The same, with another grant and runner for `a`.
    fn restart_with(&mut self, grant: Grant, runner: impl Runner, limits: Limits) {
        let (now, other) = (self.now.clone(), (self.own("b"), Obedient(self.log.clone())));
        let staff = |host: HostBuilder| host.agent(grant, runner).agent(other.0, other.1);
        self.sandbox
            .rehost(|host| staff(host).limits(limits).clock(move || *now.lock().unwrap()))
            .unwrap();
    }

    fn own(&self, agent: &str) -> Grant {
        self.grant(Access::Full).agent(agent).workspace(self.path(if agent == "b" {
            "../b"
        } else {
            ""
        }))
    }

    fn begin(&self, agent: &str) -> Turn {
        self.host.begin_turn(self.own(agent)).unwrap()
    }

    fn send(&self, agent: &str, calls: Value) -> Delivery {
        wait(self.host.send(Message::to(agent, calls.to_string()))).unwrap()
    }

    /// Moves the clock, and gives the turns that were then taken.
    fn after(&self, seconds: u64) -> Vec<(Wake, Vec<Result<Value, Error>>)> {
        *self.now.lock().unwrap() += Duration::from_secs(seconds);
        wait(self.host.deliver_due()).unwrap();
        std::mem::take(&mut self.log.lock().unwrap())
    }

    /// Waits for the one turn that a command's end starts.
    fn next_wake(&self) -> Wake {
        let mut taken = Vec::new();
        crate::shell::eventually("a wake came", || {
            taken = self.after(0);
            !taken.is_empty()
        });
        assert_eq!(taken.len(), 1);
        taken.remove(0).0
    }

    fn status(&self, sent: &Delivery) -> Delivery {
        wait(self.host.call_status(&sent.call_id)).unwrap()
    }

    /// Each message as `author: text`.
    fn said(&self, chat_id: &str) -> Vec<String> {
        wait(self.host.messages(chat_id, None, 100))
            .unwrap()
            .into_iter()
            .map(|message| format!("{}: {}", message.author, message.text))
            .collect()
    }
}

fn write(path: &str) -> Value {
    json!(["write_file", { "path": path, "content": "" }])
}
