//! Turns what happens to a tree into a process's output and state, on a thread of its own.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use turnbox_gate::{Error, ErrorCode, Result, clipped};

use super::{Process, Status, cannot_start};
use crate::os::{Event, Stream};
use crate::shell::output::Redactor;
use crate::shell::passwords::{PasswordFilter, Passwords};
use crate::shell::remote::{Exit, Marked};
use crate::store::Spool;

pub(super) struct FarEnd {
    pub streams: [Marked; 2],
    /// Makes the error for a client that ended first, from what it said.
    pub unreachable: Box<dyn Fn(&str) -> Error + Send>,
}

pub(super) struct Follower {
    process: Arc<Process>,
    /// None once the command has ended.
    held: Option<Box<dyn Send>>,
    redactors: [Redactor; 2],
    filters: Option<[PasswordFilter; 2]>,
    far_end: Option<FarEnd>,
    is_attached: bool,
}

impl Follower {
    pub fn new(
        process: Arc<Process>,
        held: impl Send + 'static,
        far_end: Option<FarEnd>,
        is_attached: bool,
        passwords: Option<Arc<Passwords>>,
    ) -> Self {
        Self {
            process,
            held: Some(Box::new(held)),
            redactors: Default::default(),
            filters: passwords.map(|all| [all.clone(), all].map(PasswordFilter::new)),
            far_end,
            is_attached,
        }
    }

    pub fn hear(&mut self, event: Event<'_>) {
        let process = self.process.clone();
        match event {
            Event::Output(stream, bytes) => match &mut self.far_end {
                None => self.keep(stream, bytes),
                Some(FarEnd { streams, .. }) => {
                    let bytes = streams[stream as usize].unmarked(bytes);
                    let exit = streams[0].exit.and(streams[1].exit);
                    self.keep(stream, &bytes);
                    match exit {
                        None => {}
                        Some(Exit::Ran { status, has_left_processes }) => {
                            process.input.lock().take_if(|_| !has_left_processes);
                            self.exited(status);
                        }
                        Some(Exit::NoFolder) => {
                            process.input.lock().take();
                            let message = "The sandbox has no such folder. Check `cwd`.";
                            self.end(Err(ErrorCode::NotFound.because(message)));
                        }
                    }
                }
            },
            Event::Exited(status) => match &self.far_end {
                None => self.exited(status),
                Some(_) if self.held.is_none() || process.state.borrow().stopping.is_some() => {}
                Some(FarEnd { unreachable, .. }) => {
                    let said = process.output.lock().0[Stream::Err as usize].take(false).text;
                    self.end(Err(unreachable(&clipped(said.trim(), 2000))));
                }
            },
            Event::NotStarted(cause) => self.end(Err(cannot_start(io::Error::other(cause)))),
            Event::Overdue if self.held.is_some() => process.stop(Status::TimedOut),
            Event::Overdue => {}
            Event::Gone => {
                self.release_held_output();
                process.input.lock().take();
                process.output.lock().1.as_mut().map(Spool::close);
                let why = process.state.borrow().stopping.unwrap_or(Status::Killed);
                self.end(Ok((why, None, process.started.elapsed())));
                process.state.send_modify(|state| state.is_gone = true);
            }
        }
    }

    fn keep(&mut self, stream: Stream, bytes: &[u8]) {
        let bytes = self.redactors[stream as usize].clean(bytes);
        if self.is_attached {
            let passed = match stream {
                Stream::Out => io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush()),
                Stream::Err => io::stderr().write_all(&bytes),
            };
            // As in a pipeline, the writer ends when its reader has.
            return passed.unwrap_or_else(|_| self.process.stop(Status::Killed));
        }
        let filtered = self.filters.as_mut().map(|both| both[stream as usize].clean(&bytes, true));
        self.store(stream, filtered.as_deref().unwrap_or(&bytes));
    }

    fn release_held_output(&mut self) {
        let Some(filters) = &mut self.filters else { return };
        let [out, err] = filters.each_mut().map(|filter| filter.clean(&[], false));
        self.store(Stream::Out, &out);
        self.store(Stream::Err, &err);
    }

    fn store(&self, stream: Stream, bytes: &[u8]) {
        self.process.note_output(bytes);
        let (unread, spool) = &mut *self.process.output.lock();
        unread[stream as usize].push(bytes);
        if let Some(spool) = spool.as_mut().filter(|_| !bytes.is_empty()) {
            spool.append(bytes);
        }
    }

    /// A command that was stopped has not ended until its whole tree has.
    fn exited(&mut self, code: i32) {
        if self.process.state.borrow().stopping.is_none() {
            self.release_held_output();
            let status = if code == 0 { Status::Completed } else { Status::Failed };
            self.end(Ok((status, Some(code), self.process.started.elapsed())));
        }
    }

    fn end(&mut self, ending: Result<(Status, Option<i32>, Duration)>) {
        if self.held.take().map(drop).is_some() {
            self.process.state.send_modify(|state| state.ending = Some(ending));
        }
    }
}
