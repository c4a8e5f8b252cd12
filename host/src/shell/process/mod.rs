//! One command, from its start until nothing that it started is left.

mod follower;

use std::io::{self, PipeWriter, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::watch;
use turnbox_gate::{Error, ErrorCode, Result, error, fail, hint};

use self::follower::{FarEnd, Follower};
use super::Engine;
use super::output::Unread;
use super::remote::{self, Marked};
use super::sandbox::Plan;
use crate::os::process::Handle;
use crate::os::{Stop, Streams};
use crate::store::Spool;

/// How much of the start, and of the end, of each stream a result has.
const WINDOW_BYTES: usize = 16 << 10;
/// How much of the end of its output a wake quotes.
const QUOTED_BYTES: usize = 4000;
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
pub(crate) struct CommandRequest {
    pub command: String,
    pub cwd: Option<String>,
    pub input: Input,
    pub timeout: Option<Duration>,
    pub window_bytes: usize,
    /// Whether a program will read the output, which then keeps its escape codes and carriage returns.
    pub is_raw: bool,
}

impl CommandRequest {
    pub fn new(command: String, cwd: Option<String>) -> Self {
        let input = Input::Text(String::new());
        Self { command, cwd, input, timeout: None, window_bytes: WINDOW_BYTES, is_raw: false }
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
    /// Likewise, of its standard error.
    pub stderr: String,
    /// Whether the middle of either was left out. The spool has it.
    pub truncated: bool,
    /// For `shell_output`. Null if the command has ended and printed nothing.
    pub spool_id: Option<String>,
    /// How long it ran, or has run so far.
    pub duration_ms: f64,
    /// How the output differs from what was printed, if that may matter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<&'static str>,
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
    /// The end of both streams, whether or not it has been read.
    last_output: Mutex<Vec<u8>>,
    state: watch::Sender<State>,
}

impl Process {
    /// `held` is dropped when the command ends, before anyone hears of that.
    pub(in crate::shell) fn start(
        engine: &Engine,
        id: String,
        Plan { launch, remote }: Plan,
        request: CommandRequest,
        spool: Option<Spool>,
        held: impl Send + 'static,
    ) -> Result<Arc<Self>> {
        let is_attached = matches!(request.input, Input::Attached);
        let needs_pipe = remote.is_some()
            || matches!(&request.input, Input::Open)
            || matches!(&request.input, Input::Text(text) if !text.is_empty());
        let pipe = needs_pipe.then(feeder).transpose().map_err(cannot_start)?;
        let (input, sender) = pipe.unzip();
        let streams = Streams { input, is_attached: is_attached && remote.is_none() };
        let (tree, handle) = engine.keepers.start(launch, streams).map_err(cannot_start)?;
        let unread = if request.is_raw { Unread::new } else { Unread::for_reading };
        let process = Arc::new(Self {
            command: request.command,
            started: Instant::now(),
            handle,
            is_remote: remote.is_some(),
            input: Mutex::new(sender),
            is_input_closed: AtomicBool::new(false),
            is_carried_over: AtomicBool::new(false),
            output: Mutex::new(([(); 2].map(|()| unread(request.window_bytes)), spool)),
            last_output: Mutex::default(),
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
        match request.input {
            // A command that has ended already has no need of it.
            Input::Text(text) if needs_pipe => drop(process.write(text.as_bytes(), true)),
            Input::Attached if needs_pipe => {
                forward_input(process.clone()).map_err(cannot_start)?
            }
            _ => {}
        }

        let deadline = request.timeout.map(|timeout| process.started + timeout);
        // The operator's own command may be printing a variable for another program.
        let passwords = (!is_attached).then(|| engine.passwords.clone()).flatten();
        let mut follower = Follower::new(process.clone(), held, far_end, is_attached, passwords);
        let follow = move || tree.follow(deadline, |event| follower.hear(event));
        let builder = thread::Builder::new().name("turnbox-command".into());
        builder.spawn(follow).map_err(cannot_start)?;
        Ok(process)
    }

    fn send(&self, bytes: Vec<u8>) -> Result<(), Option<Vec<u8>>> {
        self.input.lock().as_ref().ok_or(None)?.try_send(bytes).map_err(|error| match error {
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
            self.input.lock().take_if(|_| !self.is_remote);
        }
        Ok(())
    }

    /// Begins to end the whole tree. If the command is still running, `why` becomes its status.
    pub fn stop(&self, why: Status) {
        let is_first = self.state.send_if_modified(|state| {
            state.stopping.is_none() && state.stopping.replace(why).is_none()
        });
        if is_first {
            self.input.lock().take();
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
        let ending = self.state.borrow().ending.clone();
        ending.unwrap_or_else(|| Ok((Status::Running, None, self.started.elapsed())))
    }

    pub fn spool_id(&self) -> Option<String> {
        let (is_running, (_, spool)) = (self.status() == Status::Running, &mut *self.output.lock());
        let exists =
            spool.as_mut().is_some_and(|spool| spool.exists() || (is_running && spool.open()));
        exists.then(|| self.id.clone())
    }

    pub fn last_output(&self) -> String {
        let mut shown = Unread::for_reading(QUOTED_BYTES);
        shown.push(&self.last_output.lock());
        shown.take(false).text.trim_start_matches('\u{fffd}').to_owned()
    }

    fn note_output(&self, bytes: &[u8]) {
        let mut last = self.last_output.lock();
        last.extend(&bytes[bytes.len().saturating_sub(QUOTED_BYTES)..]);
        let excess = last.len().saturating_sub(QUOTED_BYTES);
        last.drain(..excess);
    }

    /// Takes the output that is new.
    pub fn report(&self) -> Result<Report> {
        let (status, exit_code, duration) = self.progress()?;
        let [out, err] =
            self.output.lock().0.each_mut().map(|stream| stream.take(status == Status::Running));
        Ok(Report {
            status,
            exit_code,
            stdout: out.text,
            stderr: err.text,
            truncated: out.is_cut || err.is_cut,
            note: out.note.or(err.note),
            spool_id: self.spool_id(),
            duration_ms: duration.as_micros() as f64 / 1000.0,
        })
    }
}

fn cannot_start(cause: io::Error) -> Error {
    error!(
        Unavailable,
        "The command cannot be started: {cause}.{}",
        hint!(" `turnbox doctor` may say more.")
    )
}

/// A pipe, and a queue that a thread empties into it, since a write may block for ever.
fn feeder() -> io::Result<(io::PipeReader, SyncSender<Vec<u8>>)> {
    let (reader, writer) = io::pipe()?;
    let (sender, queue) = mpsc::sync_channel::<Vec<u8>>(MAX_QUEUED_WRITES);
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
