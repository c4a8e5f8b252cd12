//! The keeper: a small process that stands between the host and one tree of processes at a time.
//!
//! It keeps track of whatever a command starts, through `setsid` and any number of forks. It
//! outlives a host that is killed, and then kills the tree; likewise one that was to renew a lease.
//!
//! A keeper is the host's own executable, started again. A constructor takes over before `main`,
//! so a program that embeds the library needs no other file and no code for it.

use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, io, thread};

use parking_lot::{Condvar, Mutex, MutexGuard};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal, WaitOptions};

use super::wire::{self, Order, Report};
use super::{command_for, family, system};
use crate::os::{Launch, Stop};

const ROLE: &str = "TURNBOX_KEEPER";

/// How long to go on killing. What survives belongs to another user, or is stuck in the kernel.
const PERSISTENCE: Duration = Duration::from_secs(5);

#[used]
#[allow(unsafe_code)]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static BEFORE_MAIN: extern "C" fn() = take_over;

extern "C" fn take_over() {
    let is_privileged =
        || process::getuid() != process::geteuid() || process::getgid() != process::getegid();
    if env::var_os(ROLE).is_some() && !is_privileged() {
        std::process::exit(serve().map_or(1, |()| 0));
    }
}

/// The command that starts a keeper, whose input is its end of a socket.
pub fn command() -> io::Result<Command> {
    let mut command = Command::new(system::own_executable(take_over as *const () as usize)?);
    // Not named for turnbox, so that `pkill -9 turnbox` leaves it to clear up.
    command.arg0("command-keeper").current_dir("/").env_clear().env(ROLE, "1");
    let libraries = ["LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"];
    command.envs(env::vars_os().filter(|(name, _)| libraries.iter().any(|kept| name == kept)));
    Ok(command)
}

struct Keeper {
    socket: UnixStream,
    /// The first process of the tree, for as long as any of the tree is left.
    leader: Mutex<Option<Pid>>,
    changed: Condvar,
}

fn serve() -> io::Result<()> {
    close_inherited_files();
    // Away from the host's terminal and its signals.
    process::setsid()?;
    family::adopt_orphans()?;
    let socket = io::stdin().as_fd().try_clone_to_owned()?.into();
    let keeper = Keeper { socket, leader: Mutex::default(), changed: Condvar::new() };
    let keeper = &*Box::leak(Box::new(keeper));
    thread::Builder::new().spawn(|| keeper.reap())?;
    let (mut when_orphaned, mut patience) = (Stop::default(), None);
    loop {
        let mut socket = [PollFd::new(&keeper.socket, PollFlags::IN)];
        if let Some(time) = patience.take()
            && rustix::io::retry_on_intr(|| poll(&mut socket, Some(&time)))? == 0
        {
            keeper.stop(when_orphaned)?;
        }
        match wire::receive(&keeper.socket) {
            Ok((Order::Start(launch), streams)) => {
                when_orphaned = launch.when_orphaned;
                keeper.start(launch, streams);
            }
            Ok((Order::Stop(how), _)) => keeper.stop(how)?,
            Ok((Order::LastFor(time), _)) => patience = time.try_into().ok(),
            Err(_) => return keeper.stop(when_orphaned),
        }
    }
}

impl Keeper {
    fn leader(&self) -> MutexGuard<'_, Option<Pid>> {
        self.leader.lock()
    }

    fn report(&self, report: &Report) {
        // If the host has gone, the main thread is about to find out.
        let _ = wire::send(&self.socket, report, &[]);
    }

    fn start(&self, launch: Launch, streams: Vec<OwnedFd>) {
        match spawn(launch, streams) {
            Ok(leader) => {
                self.report(&Report::Started(leader.as_raw_pid()));
                *self.leader() = Some(leader);
                self.changed.notify_all();
            }
            Err(cause) => {
                self.report(&Report::NotStarted(cause.to_string()));
                self.report(&Report::Gone);
            }
        }
    }

    fn reap(&self) {
        loop {
            let leader = {
                let mut leader = self.leader();
                self.changed.wait_while(&mut leader, |leader| leader.is_none());
                *leader
            };
            loop {
                match process::wait(WaitOptions::empty()) {
                    Ok(Some((pid, status))) if Some(pid) == leader => {
                        let signalled = status.terminating_signal().map(|signal| 128 + signal);
                        self.report(&Report::Exited(
                            status.exit_status().or(signalled).unwrap_or(1),
                        ));
                    }
                    Ok(_) | Err(Errno::INTR) => {}
                    Err(_) => break,
                }
            }
            family::wait_for_strays();
            *self.leader() = None;
            self.changed.notify_all();
            self.report(&Report::Gone);
        }
    }

    fn stop(&self, Stop { asks_first, grace }: Stop) -> io::Result<()> {
        if self.leader().is_none() {
            return Ok(());
        }
        if asks_first {
            // One that has been suspended could not answer.
            signal_tree(&[Signal::TERM, Signal::CONT]);
        }
        let (mut wait, deadline) = (grace, Instant::now() + grace + PERSISTENCE);
        while !self.is_gone_within(wait) {
            if Instant::now() > deadline {
                return Err(io::ErrorKind::TimedOut.into());
            }
            signal_tree(&[Signal::KILL]);
            wait = Duration::from_millis(5);
        }
        Ok(())
    }

    fn is_gone_within(&self, time: Duration) -> bool {
        let mut leader = self.leader();
        self.changed.wait_while_for(&mut leader, |leader| leader.is_some(), time);
        leader.is_none()
    }
}

fn signal_tree(signals: &[Signal]) {
    let members = family::members();
    for &signal in signals {
        // A process may have ended since it was listed.
        members.iter().for_each(|&pid| _ = process::kill_process(pid, signal));
    }
}

fn spawn(launch: Launch, streams: Vec<OwnedFd>) -> io::Result<Pid> {
    let [input, output, errors] =
        streams.try_into().map_err(|_| io::Error::other("too many open files"))?;
    let mut command = command_for(&launch)?;
    command.envs(family::mark()).stdin::<OwnedFd>(input).stdout(output).stderr(errors);
    Ok(Pid::from_child(&command.spawn()?))
}

/// The entries of a folder that are named by a number.
pub(super) fn numbered(folder: &str) -> Vec<i32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// A file that the host left open across `exec` would otherwise reach every command.
fn close_inherited_files() {
    for file in numbered(system::OPEN_FILES).into_iter().filter(|&file| file > 2) {
        #[allow(unsafe_code)]
        // SAFETY: the keeper has just started, and owns no file yet. The one that was opened to
        // make the list is closed already, which is only an error.
        unsafe {
            libc::close(file);
        }
    }
}
