//! Trees of processes on Windows. Each is a Job Object, so none needs a keeper.

#![allow(clippy::disallowed_methods, reason = "this module is where programs are started")]

mod job;
mod listener;

use std::io::{self, IsTerminal, Read};
use std::os::windows::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use windows_sys::Win32::System::Threading::{CREATE_NO_WINDOW, CREATE_SUSPENDED};

use self::job::Job;
pub use self::listener::Listener;
use super::{Event, Launch, Level, Stop, Stream, Streams, name_from_text};

pub const CONFINED_BY: &str = "nothing";

/// How often to look whether what a command left running has ended.
const PAUSE: Duration = Duration::from_millis(50);
/// How long to go on reading after an exit, if others keep the pipes open and busy.
const MAX_DRAIN: Duration = Duration::from_secs(1);

pub fn can_cover() -> bool {
    false
}

pub fn confinement_level() -> Result<Level, String> {
    Err("it needs Linux or macOS".to_owned())
}

/// The command that starts a program with a hidden console of its own, out of reach of Ctrl-C.
pub(super) fn command_for(launch: &Launch) -> io::Result<Command> {
    if launch.confinement.is_some() {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let mut command = Command::new(name_from_text(&launch.program));
    launch.fill(&mut command).creation_flags(CREATE_NO_WINDOW);
    // Without it a program has no network and no randomness.
    command.envs(std::env::var_os("SystemRoot").map(|folder| ("SystemRoot", folder)));
    Ok(command)
}

#[derive(Default)]
pub struct Keepers(());

/// Ends a tree. Once the tree has gone it does nothing.
#[derive(Clone)]
pub struct Handle(Weak<Job>);

impl Handle {
    /// Windows has no way to ask a tree to end, so one that would be asked is ended at once.
    pub fn stop(&self, Stop { asks_first, grace }: Stop) {
        let kill = |job: &Weak<Job>| job.upgrade().iter().for_each(|job| job.kill());
        let job = self.0.clone();
        let later = move || {
            thread::sleep(grace);
            kill(&job);
        };
        if asks_first || thread::Builder::new().spawn(later).is_err() {
            kill(&self.0);
        }
    }
}

enum News {
    Output(Stream, Vec<u8>),
    Exited(i32),
    NotStarted(String),
}

impl Keepers {
    /// There is no keeper to outlast a frozen host, so trees go on until it has thawed.
    pub fn last_for(&self, _: Option<Duration>) {}

    /// Dropping the tree, rather than following it, kills it.
    pub fn start(&self, launch: Launch, streams: Streams) -> io::Result<(Tree, Handle)> {
        let (job, (sender, news)) = (Arc::new(Job::new()?), mpsc::sync_channel(1));
        match spawn(&launch, streams, &job) {
            Ok(mut child) => {
                pass_on(Stream::Out, child.stdout.take(), sender.clone())?;
                pass_on(Stream::Err, child.stderr.take(), sender.clone())?;
                thread::Builder::new().spawn(move || {
                    let status = child.wait().ok().and_then(|status| status.code());
                    sender.send(News::Exited(status.unwrap_or(1))).is_ok()
                })?;
            }
            Err(cause) => drop(sender.send(News::NotStarted(cause.to_string()))),
        }
        let handle = Handle(Arc::downgrade(&job));
        Ok((Tree { job, news }, handle))
    }
}

fn spawn(launch: &Launch, Streams { input, is_attached }: Streams, job: &Job) -> io::Result<Child> {
    let mut command = command_for(launch)?;
    command.stdin(match input {
        Some(pipe) => pipe.into(),
        None if is_attached => Stdio::inherit(),
        None => Stdio::null(),
    });
    let [shows_output, shows_errors] =
        [io::stdout().is_terminal(), io::stderr().is_terminal()].map(|it| it && is_attached);
    let outlet = |is_shown| if is_shown { Stdio::inherit() } else { Stdio::piped() };
    command.stdout(outlet(shows_output)).stderr(outlet(shows_errors && shows_output));
    let console = if shows_output { 0 } else { CREATE_NO_WINDOW };
    let mut child = command.creation_flags(CREATE_SUSPENDED | console).spawn()?;
    job.adopt(&child).inspect_err(|_| drop(child.kill()))?;
    Ok(child)
}

fn pass_on(
    stream: Stream,
    pipe: Option<impl Read + Send + 'static>,
    sender: SyncSender<News>,
) -> io::Result<()> {
    let Some(mut pipe) = pipe else { return Ok(()) };
    let read = move || {
        let mut bytes = vec![0; 64 << 10];
        while let Ok(length @ 1..) = pipe.read(&mut bytes)
            && sender.send(News::Output(stream, bytes[..length].to_vec())).is_ok()
        {}
    };
    thread::Builder::new().name("turnbox-output".into()).spawn(read).map(drop)
}

pub struct Tree {
    job: Arc<Job>,
    /// It closes when the first process has ended, and nothing holds the pipes.
    news: Receiver<News>,
}

impl Tree {
    /// Blocks until the tree has gone.
    pub fn follow(self, mut deadline: Option<Instant>, mut hear: impl FnMut(Event<'_>)) {
        let mut has_ended = false;
        while !(has_ended && self.job.is_empty()) {
            if deadline.take_if(|deadline| *deadline <= Instant::now()).is_some() {
                hear(Event::Overdue);
            }
            let left = deadline.map(|at| at.saturating_duration_since(Instant::now()));
            match self.news.recv_timeout(if has_ended {
                PAUSE
            } else {
                left.unwrap_or(Duration::MAX)
            }) {
                Ok(News::Output(stream, bytes)) => hear(Event::Output(stream, &bytes)),
                Ok(News::Exited(status)) => {
                    has_ended = true;
                    self.drain(&mut hear);
                    hear(Event::Exited(status));
                }
                Ok(News::NotStarted(cause)) => {
                    has_ended = true;
                    hear(Event::NotStarted(cause));
                }
                Err(RecvTimeoutError::Disconnected) => thread::sleep(PAUSE),
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
        self.drain(&mut hear);
        hear(Event::Gone);
    }

    /// Passes on what is in the pipes: to their end if nothing else can hold them, and otherwise until they are quiet.
    fn drain(&self, hear: &mut impl FnMut(Event<'_>)) {
        let started = Instant::now();
        let patience = || match self.job.is_empty() {
            true => Some(MAX_DRAIN),
            false => (started.elapsed() < MAX_DRAIN).then_some(PAUSE),
        };
        while let Some(Ok(News::Output(stream, bytes))) =
            patience().map(|it| self.news.recv_timeout(it))
        {
            hear(Event::Output(stream, &bytes));
        }
    }
}
