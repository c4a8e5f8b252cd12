//! One command, from its start until nothing that it started is left.

mod follower;

use std::io::{self, PipeWriter, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::watch;

use self::follower::{FarEnd, Follower};
use super::output::Unread;
use super::remote::{self, Marked};
use super::sandbox::Plan;
use super::{Engine, lock};
use crate::error::{Error, ErrorCode, Result, fail};
use crate::os::process::Handle;
use crate::os::{Stop, Streams};
use crate::store::Spool;

/// How much of the start, and of the end, of each stream a result has.
const WINDOW_BYTES: usize = 16 << 10;
/// How many writes may wait for a process to read them.
const MAX_QUEUED_WRITES: usize = 16;

const STOP: Stop = Stop { asks_first: true, grace: Duration::from_millis(750) };

#[derive(Clone)]
pub(crate) enum Input {
    /// Written once, and then closed.
    Text(String),
    /// Left open for [`Process::write`].
    Open,
    /// The host's own streams. Output goes to the host's, and is not kept.
    Attached,
}

#[derive(Clone)]
pub(crate) struct Order {
    pub command: String,
    pub cwd: Option<String>,
    pub input: Input,
    pub timeout: Option<Duration>,
    pub window_bytes: usize,
}

impl Order {
    pub fn new(command: String, cwd: Option<String>) -> Self {
        let input = Input::Text(String::new());
        Self { command, cwd, input, timeout: None, window_bytes: WINDOW_BYTES }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    #[default]
    Running,
    Completed,
    Failed,
    TimedOut,
    Killed,
}

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Report {
    /// `completed` if the exit code is 0, and `failed` if it is another.
    pub status: Status,
    /// Null unless the command ended by itself. A signal gives 128 plus its number.
    pub exit_code: Option<i32>,
    /// What is new since the last result.
    pub stdout: String,
    pub stderr: String,
    /// Whether the middle of either was left out. The spool has it.
    pub truncated: bool,
    /// For `shell_output`. Null if the command has ended and printed nothing.
    pub spool_id: Option<String>,
    pub duration_ms: f64,
}

#[derive(Clone, Default)]
struct State {
    /// Why it was told to stop.
    stopping: Option<Status>,
    ending: Option<Result<(Status, Option<i32>, Duration)>>,
    is_gone: bool,
}

pub(crate) struct Process {
    pub id: String,
    pub command: String,
    started: Instant,
    handle: Handle,
    is_remote: bool,
    /// What is still to be written. For a remote command, closing this is what ends it.
    input: Mutex<Option<SyncSender<Vec<u8>>>>,
    is_input_closed: AtomicBool,
    /// Whether its agent is waiting for it, so that it outlives its turn.
    is_carried_over: AtomicBool,
    output: Mutex<([Unread; 2], Option<Spool>)>,
    state: watch::Sender<State>,
}

impl Process {
    /// `held` is dropped when the command ends, before anyone hears of that.
    pub(in crate::shell) fn start(
        engine: &Engine,
        id: String,
        Plan { launch, remote }: Plan,
        order: Order,
        spool: Option<Spool>,
        held: impl Send + 'static,
    ) -> Result<Arc<Self>> {
        let is_attached = matches!(order.input, Input::Attached);
        let needs_pipe = remote.is_some()
            || matches!(&order.input, Input::Open)
            || matches!(&order.input, Input::Text(text) if !text.is_empty());
        let pipe = needs_pipe.then(feeder).transpose().map_err(cannot_start)?;
        let (input, sender) = pipe.unzip();
        let streams = Streams { input, is_attached: is_attached && remote.is_none() };
        let (tree, handle) = engine.keepers.start(launch, streams).map_err(cannot_start)?;
        let process = Arc::new(Self {
            command: order.command,
            started: Instant::now(),
            handle,
            is_remote: remote.is_some(),
            input: Mutex::new(sender),
            is_input_closed: AtomicBool::new(false),
            is_carried_over: AtomicBool::new(false),
            output: Mutex::new(([(); 2].map(|()| Unread::new(order.window_bytes)), spool)),
            state: watch::Sender::default(),
            id,
        });
        let far_end = remote.map(|remote| {
            let _ = process.send(remote.opening);
            FarEnd {
                streams: [(); 2].map(|()| Marked::new(&process.id)),
                unreachable: remote.unreachable,
            }
        });
        match order.input {
            // A command that has ended already has no need of it.
            Input::Text(text) if needs_pipe => drop(process.write(text.as_bytes(), true)),
            Input::Attached if needs_pipe => {
                forward_input(process.clone()).map_err(cannot_start)?
            }
            _ => {}
        }

        let deadline = order.timeout.map(|timeout| process.started + timeout);
        let mut follower = Follower::new(process.clone(), held, far_end, is_attached);
        let follow = move || tree.follow(deadline, |event| follower.hear(event));
        thread::Builder::new()
            .name("turnbox-command".into())
            .spawn(follow)
            .map_err(cannot_start)?;
        Ok(process)
    }

    fn send(&self, bytes: Vec<u8>) -> Result<(), Option<Vec<u8>>> {
        lock(&self.input).as_ref().ok_or(None)?.try_send(bytes).map_err(|error| match error {
            mpsc::TrySendError::Full(bytes) => Some(bytes),
            mpsc::TrySendError::Disconnected(_) => None,
        })
    }

    /// Writes to its input, and then closes that if asked to.
    pub fn write(&self, bytes: &[u8], closes: bool) -> Result<()> {
        let mut message =
            if self.is_remote && !bytes.is_empty() { remote::write(bytes) } else { bytes.into() };
        if closes && self.is_remote {
            message.extend(remote::CLOSE);
        }
        let is_open =
            self.status() == Status::Running && !self.is_input_closed.load(Ordering::Relaxed);
        match is_open.then(|| self.send(message)) {
            Some(Ok(())) => {}
            Some(Err(Some(_))) => {
                fail!(Busy, "The process has not read what it was sent. Wait for it, or kill it.")
            }
            _ => fail!(Conflict, "The process has ended, or its input is closed. Start another."),
        }
        if closes {
            self.is_input_closed.store(true, Ordering::Relaxed);
            lock(&self.input).take_if(|_| !self.is_remote);
        }
        Ok(())
    }

    /// Begins to end the whole tree. If the command is still running, `why` becomes its status.
    pub fn stop(&self, why: Status) {
        let is_first = self.state.send_if_modified(|state| {
            state.stopping.is_none() && state.stopping.replace(why).is_none()
        });
        if is_first {
            lock(&self.input).take();
            self.handle.stop(if self.is_remote { remote::STOP } else { STOP });
        }
    }

    pub async fn kill(&self) {
        self.stop(Status::Killed);
        let _ = self.state.subscribe().wait_for(|state| state.is_gone).await;
    }

    /// Waits for the command, and not for what it leaves running.
    pub async fn ended(&self) {
        let _ = self.state.subscribe().wait_for(|state| state.ending.is_some()).await;
    }

    pub(super) fn carry_over(&self, is_so: bool) {
        self.is_carried_over.store(is_so, Ordering::SeqCst);
    }

    pub(super) fn is_carried_over(&self) -> bool {
        self.is_carried_over.load(Ordering::SeqCst)
    }

    pub fn is_gone(&self) -> bool {
        self.state.borrow().is_gone
    }

    pub fn status(&self) -> Status {
        self.progress().map_or(Status::Failed, |(status, ..)| status)
    }

    /// The status, the exit code and the time taken; or why the command could not be run.
    pub fn progress(&self) -> Result<(Status, Option<i32>, Duration)> {
        self.state
            .borrow()
            .ending
            .clone()
            .unwrap_or_else(|| Ok((Status::Running, None, self.started.elapsed())))
    }

    pub fn spool_id(&self) -> Option<String> {
        let (is_running, (_, spool)) = (self.status() == Status::Running, &mut *lock(&self.output));
        let exists =
            spool.as_mut().is_some_and(|spool| spool.exists() || (is_running && spool.open()));
        exists.then(|| self.id.clone())
    }

    /// Takes the output that is new.
    pub fn report(&self) -> Result<Report> {
        let (status, exit_code, duration) = self.progress()?;
        let [(stdout, is_out_cut), (stderr, is_err_cut)] =
            lock(&self.output).0.each_mut().map(|stream| stream.take(status == Status::Running));
        Ok(Report {
            status,
            exit_code,
            stdout,
            stderr,
            truncated: is_out_cut || is_err_cut,
            spool_id: self.spool_id(),
            duration_ms: duration.as_micros() as f64 / 1000.0,
        })
    }
}

fn cannot_start(cause: io::Error) -> Error {
    ErrorCode::Unavailable
        .because(format!("The command cannot be started: {cause}. `turnbox doctor` may say more."))
}

/// A pipe, and a queue that a thread empties into it, since a write may block for ever.
fn feeder() -> io::Result<(io::PipeReader, SyncSender<Vec<u8>>)> {
    let ((reader, writer), (sender, queue)) =
        (io::pipe()?, mpsc::sync_channel::<Vec<u8>>(MAX_QUEUED_WRITES));
    let feed =
        move |mut writer: PipeWriter| queue.iter().try_for_each(|bytes| writer.write_all(&bytes));
    thread::Builder::new().name("turnbox-input".into()).spawn(move || feed(writer))?;
    Ok((reader, sender))
}

/// Passes the host's input on to a remote command.
fn forward_input(process: Arc<Process>) -> io::Result<()> {
    let forward = move || {
        let mut bytes = vec![0; 64 << 10];
        loop {
            let length = io::stdin().read(&mut bytes).unwrap_or(0);
            while process
                .write(&bytes[..length], length == 0)
                .is_err_and(|error| error.code == ErrorCode::Busy)
            {
                thread::sleep(Duration::from_millis(5));
            }
            if length == 0 || process.status() != Status::Running {
                break;
            }
        }
    };
    thread::Builder::new().name("turnbox-input".into()).spawn(forward).map(drop)
}
