//! Trees of processes that can be ended whole, and that never outlive the host.

#![allow(clippy::disallowed_methods, reason = "this module is where programs are started")]

#[cfg(target_os = "linux")]
mod confine;
#[cfg(target_os = "linux")]
mod cover;
// The unit tests follow a tree as macOS must, so that both ways are run on Linux.
#[cfg_attr(all(target_os = "linux", not(test)), path = "subreaper.rs")]
#[cfg_attr(any(not(target_os = "linux"), test), path = "strays.rs")]
mod family;
mod keeper;
mod listener;
mod pipes;
#[cfg(any(not(target_os = "linux"), test))]
mod seatbelt;
#[cfg(any(not(target_os = "linux"), test))]
mod self_test;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "macos.rs")]
mod system;
mod wire;

use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, Read};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::fstat;
use rustix::process::{Pid, Signal, kill_process_group};

pub use self::listener::Listener;
pub use self::system::{CONFINED_BY, can_cover, confinement_level};
use self::wire::{Order, Report};
use super::{Event, Launch, Stop, Stream, Streams, name_from_text};

/// How many keepers are kept waiting, so that most commands need not start one.
const MAX_IDLE: usize = 4;

/// The command that starts a program confined, and in a process group of its own.
pub(super) fn command_for(launch: &Launch) -> io::Result<Command> {
    let mut command = match &launch.confinement {
        Some(confinement) => system::confined(launch, confinement)?,
        None => Command::new(name_from_text(&launch.program)),
    };
    launch.fill(&mut command).process_group(0);
    Ok(command)
}

struct Keeper {
    socket: Arc<UnixStream>,
    process: Child,
}

impl Keeper {
    fn new() -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let mut command = keeper::command()?;
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { socket: Arc::new(ours), process: command.spawn()? })
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        // At this it ends its tree, if it has one, and exits.
        let _ = self.socket.shutdown(Shutdown::Both);
        let _ = self.process.wait();
    }
}

#[derive(Default)]
pub struct Keepers {
    idle: Arc<Mutex<Vec<Keeper>>>,
    /// While trees last only so long: until when, and those that have been told.
    lease: Mutex<(Option<Instant>, Vec<Handle>)>,
}

/// Ends a tree. Once the tree has gone, and its keeper may have another, it does nothing.
#[derive(Clone)]
pub struct Handle(Arc<Mutex<Option<Arc<UnixStream>>>>);

impl Handle {
    pub fn stop(&self, how: Stop) {
        if let Some(socket) = &*self.0.lock() {
            // If the keeper has gone, whoever follows the tree finds out.
            let _ = wire::send(socket, &Order::Stop(how), &[]);
        }
    }

    /// Gives whether the tree is still there. It never waits, for a keeper that has been suspended.
    fn last_for(&self, time: Duration) -> bool {
        let Some(socket) = &*self.0.lock() else { return false };
        if poll(&mut [PollFd::new(socket, PollFlags::OUT)], Some(&Default::default())) == Ok(1) {
            let _ = wire::send(socket, &Order::LastFor(time), &[]);
        }
        true
    }
}

impl Keepers {
    /// Has each tree end after this long, unless it is called again. With none, later trees last.
    pub fn last_for(&self, time: Option<Duration>) {
        let (end, trees) = &mut *self.lease.lock();
        *end = time.map(|time| Instant::now() + time);
        trees.retain(|tree| time.is_none_or(|time| tree.last_for(time)));
    }

    /// Dropping the tree, rather than following it, kills it.
    pub fn start(
        &self,
        launch: Launch,
        Streams { input, is_attached }: Streams,
    ) -> io::Result<(Tree, Handle)> {
        let input = match input {
            Some(pipe) => pipe.into(),
            None if is_attached => io::stdin().as_fd().try_clone_to_owned()?,
            None => File::open("/dev/null")?.into(),
        };
        let (out, output) = outlet(io::stdout(), is_attached)?;
        // After `2>&1`, one pipe keeps the two in order.
        let file_of = |stream: &dyn AsFd| fstat(stream).ok().map(|file| (file.st_dev, file.st_ino));
        let (err, errors) = if is_attached && file_of(&io::stdout()) == file_of(&io::stderr()) {
            (None, output.try_clone()?)
        } else {
            outlet(io::stderr(), is_attached)?
        };
        let order = Order::Start(launch);
        let streams = [input.as_fd(), output.as_fd(), errors.as_fd()];
        let keeper = loop {
            let idle = self.idle.lock().pop();
            let is_new = idle.is_none();
            let keeper = idle.map_or_else(Keeper::new, Ok)?;
            match wire::send(&keeper.socket, &order, &streams) {
                Ok(()) => break keeper,
                Err(cause) if is_new => return Err(cause),
                // Something killed it while it waited.
                Err(_) => {}
            }
        };
        let handle = Handle(Arc::new(Mutex::new(Some(keeper.socket.clone()))));
        if let (Some(end), trees) = &mut *self.lease.lock() {
            handle.last_for(end.saturating_duration_since(Instant::now()));
            trees.push(handle.clone());
        }
        let pipes = [(Stream::Out, out), (Stream::Err, err)];
        let pipes = pipes.into_iter().filter_map(|(stream, pipe)| Some((stream, pipe?))).collect();
        Ok((
            Tree { keeper, pipes, handle: handle.clone(), idle: Arc::downgrade(&self.idle) },
            handle,
        ))
    }
}

/// The end of an output that the host reads, if it does, and the end that the program writes.
fn outlet(
    own: impl AsFd + IsTerminal,
    is_attached: bool,
) -> io::Result<(Option<PipeReader>, OwnedFd)> {
    if is_attached && own.is_terminal() {
        return Ok((None, own.as_fd().try_clone_to_owned()?));
    }
    io::pipe().map(|(reader, writer)| (Some(reader), writer.into()))
}

pub struct Tree {
    keeper: Keeper,
    pipes: Vec<(Stream, PipeReader)>,
    handle: Handle,
    idle: Weak<Mutex<Vec<Keeper>>>,
}

impl Tree {
    /// Blocks until the tree has gone.
    pub fn follow(mut self, deadline: Option<Instant>, mut hear: impl FnMut(Event<'_>)) {
        let is_sound = self.listen(deadline, &mut hear).is_ok();
        self.drain(&mut hear);
        *self.handle.0.lock() = None;
        let mut keeper = Some(self.keeper);
        if let Some(idle) = self.idle.upgrade().filter(|_| is_sound) {
            let mut idle = idle.lock();
            if idle.len() < MAX_IDLE {
                idle.extend(keeper.take());
            }
        }
        drop(keeper);
        hear(Event::Gone);
    }

    fn listen(
        &mut self,
        mut deadline: Option<Instant>,
        hear: &mut impl FnMut(Event<'_>),
    ) -> io::Result<()> {
        let mut leader = None;
        loop {
            if deadline.take_if(|deadline| *deadline <= Instant::now()).is_some() {
                hear(Event::Overdue);
            }
            if !self.pass_on_output(deadline, hear)? {
                continue;
            }
            match wire::receive(&self.keeper.socket).map(|(report, _)| report) {
                Ok(Report::Started(pid)) => leader = Pid::from_raw(pid),
                Ok(Report::NotStarted(cause)) => hear(Event::NotStarted(cause)),
                Ok(Report::Exited(status)) => {
                    self.drain(hear);
                    hear(Event::Exited(status));
                }
                Ok(Report::Gone) => return Ok(()),
                Err(cause) => {
                    // With its keeper killed, the group is all of the tree that can be found.
                    leader.map(|leader| kill_process_group(leader, Signal::KILL));
                    return Err(cause);
                }
            }
        }
    }

    /// Waits for something to happen, and gives whether the keeper has spoken.
    fn pass_on_output(
        &mut self,
        deadline: Option<Instant>,
        hear: &mut impl FnMut(Event<'_>),
    ) -> io::Result<bool> {
        let files =
            self.pipes.iter().map(|(_, pipe)| pipe.as_fd()).chain([self.keeper.socket.as_fd()]);
        let mut files: Vec<_> =
            files.map(|file| PollFd::from_borrowed_fd(file, PollFlags::IN)).collect();
        let wait =
            deadline.and_then(|at| at.saturating_duration_since(Instant::now()).try_into().ok());
        rustix::io::retry_on_intr(|| poll(&mut files, wait.as_ref()))?;

        let mut happened = files.iter().map(PollFd::revents).collect::<Vec<_>>().into_iter();
        self.pipes.retain_mut(|(stream, pipe)| {
            happened.next().is_none_or(|events| events.is_empty()) || pass_on(*stream, pipe, hear)
        });
        Ok(happened.any(|events| !events.is_empty()))
    }

    /// Passes on what is in the pipes now, and does not wait for whoever else holds them.
    fn drain(&mut self, hear: &mut impl FnMut(Event<'_>)) {
        for (stream, pipe) in &mut self.pipes {
            pass_on(*stream, pipe, hear);
        }
    }
}

/// Gives whether there was anything.
fn pass_on(stream: Stream, pipe: &mut PipeReader, hear: &mut impl FnMut(Event<'_>)) -> bool {
    let mut bytes = vec![0; rustix::io::ioctl_fionread(&*pipe).unwrap_or(0) as usize];
    let has_any = !bytes.is_empty() && pipe.read_exact(&mut bytes).is_ok();
    if has_any {
        hear(Event::Output(stream, &bytes));
    }
    has_any
}
