//! What an agent's commands keep from one turn to the next.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use futures_util::future::join_all;
use parking_lot::Mutex;
use turnbox_core::store::{Hash, hash};
use turnbox_gate::{Access, Result, clipped, fail};

use super::prepared::PreparedSandbox;
use super::sandbox::Settings;
use super::server::Servers;
use super::{Engine, Process, Screened, Status};

/// How many jobs, and how many background processes, are remembered once they have ended.
const MAX_REMEMBERED: usize = 100;
const MAX_BACKGROUND: usize = 16;
const MAX_IDLE_SANDBOXES: usize = 4;

/// How many times a repeated command runs with a warning, before it is paused.
const WARNINGS: u32 = 5;

#[derive(Default)]
pub(super) struct Agent {
    sandboxes: Mutex<Vec<Arc<PreparedSandbox>>>,
    pub jobs: Table<()>,
    pub background: Table<Background>,
    /// Has one more owner for each background process that is starting or running.
    starting: Mutex<Arc<()>>,
    pub servers: Servers,
    /// Every command, with the access under which it was allowed.
    started: Mutex<Vec<(Weak<Process>, Access)>>,
    /// The last command, and how many times in a row it has been sent.
    repeats: Mutex<(Hash, u32)>,
}

pub(super) struct Background {
    /// Its sandbox, which must last as long as it does.
    pub prepared: Arc<PreparedSandbox>,
    /// What it was started as.
    pub command: Screened,
    /// If it runs its input as commands: its folder, and the end of what it has been sent.
    pub script: Option<Mutex<(String, String)>>,
}

pub(super) struct Table<T>(Mutex<VecDeque<(Arc<Process>, Arc<T>)>>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Table<T> {
    pub fn add(&self, process: Arc<Process>, about: T) {
        let mut rows = self.0.lock();
        if rows.len() >= MAX_REMEMBERED {
            rows.iter().position(|(old, _)| old.is_gone()).map(|oldest| rows.remove(oldest));
        }
        rows.push_back((process, Arc::new(about)));
    }

    /// `kind` and `next` are for the error.
    pub fn get(&self, id: &str, kind: &str, next: &str) -> Result<(Arc<Process>, Arc<T>)> {
        match self.0.lock().iter().find(|(process, _)| process.id == id) {
            Some(row) => Ok(row.clone()),
            None => fail!(
                NotFound,
                "This agent has no {kind} `{}` on this host. {next}.",
                clipped(id, 80)
            ),
        }
    }

    pub fn all(&self) -> Vec<Arc<Process>> {
        self.0.lock().iter().map(|(process, _)| process.clone()).collect()
    }
}

impl Agent {
    pub fn prepared(
        &self,
        engine: &Arc<Engine>,
        settings: Settings,
    ) -> Result<Arc<PreparedSandbox>> {
        let mut sandboxes = self.sandboxes.lock();
        sandboxes.retain(|prepared| prepared.is_usable());
        if let Some(prepared) = sandboxes.iter().find(|prepared| prepared.settings == settings) {
            return Ok(prepared.clone());
        }
        // One with other masks would take the container for its own.
        let is_outdated =
            |old: &Settings| Settings { masks: settings.masks.clone(), ..old.clone() } == settings;
        sandboxes.retain(|prepared| !is_outdated(&prepared.settings));
        if sandboxes.len() >= MAX_IDLE_SANDBOXES {
            sandboxes.retain(|prepared| Arc::strong_count(prepared) > 1);
        }
        let prepared = Arc::new(PreparedSandbox::new(engine.clone(), settings)?);
        sandboxes.push(prepared.clone());
        Ok(prepared)
    }

    /// Gives a place for a background process, to hold until it ends.
    pub fn make_room(&self) -> Result<Arc<()>> {
        let running = self.starting.lock();
        let left_behind =
            |process: &Arc<Process>| process.status() != Status::Running && !process.is_gone();
        if Arc::strong_count(&running)
            + self.background.all().into_iter().filter(left_behind).count()
            > MAX_BACKGROUND
        {
            fail!(
                Busy,
                "An agent can have {MAX_BACKGROUND} background processes, counting those that left children running. Kill one first."
            );
        }
        Ok(running.clone())
    }

    /// Counts a command, and gives a warning if it has come more than `unremarked` times.
    pub fn count_repeat(
        &self,
        command: &str,
        unremarked: u32,
        may_go_on: bool,
    ) -> Result<Option<String>> {
        let (mut repeats, command) = (self.repeats.lock(), hash(command.as_bytes()));
        let count = if repeats.0 == command { repeats.1.saturating_add(1) } else { 1 };
        *repeats = (command, count);
        let most = unremarked.saturating_add(WARNINGS);
        if count > most && !may_go_on {
            fail!(
                Blocked,
                "This command has run {most} times in a row, and is paused. Change a file or run another \
                 command first; to wait for something, use one command with a loop."
            );
        }
        Ok((count > unremarked)
            .then(|| format!("This command has run {count} times in a row. Try another approach.")))
    }

    pub fn forget_repeats(&self) {
        self.repeats.lock().1 = 0;
    }

    pub fn note_start(&self, process: &Arc<Process>, access: Access) {
        let mut started = self.started.lock();
        started.retain(|(other, _)| other.upgrade().is_some_and(|other| !other.is_gone()));
        started.push((Arc::downgrade(process), access));
    }

    pub fn lower(&self, access: Access) {
        let too_high: Vec<_> =
            self.started.lock().extract_if(.., |(_, own)| *own > access).collect();
        let running = too_high.iter().filter_map(|(process, _)| process.upgrade());
        running.for_each(|process| process.stop(Status::Killed));
        self.servers.lower(access);
    }

    /// The commands that no turn will end.
    fn lasting(&self) -> Vec<Arc<Process>> {
        let carried = self.jobs.all().into_iter().filter(|job| job.is_carried_over());
        carried.chain(self.background.all()).collect()
    }

    pub fn running(&self) -> Vec<Arc<Process>> {
        let commands: Vec<_> =
            self.started.lock().iter().filter_map(|(process, _)| process.upgrade()).collect();
        commands
            .into_iter()
            .chain(self.servers.processes())
            .filter(|it| it.status() == Status::Running)
            .collect()
    }

    pub fn is_busy(&self) -> bool {
        self.lasting().iter().any(|process| !process.is_gone()) || self.servers.any_is_live()
    }

    pub async fn stop(&self) {
        let processes = self.lasting();
        tokio::join!(
            join_all(processes.iter().map(|process| process.kill())),
            self.servers.stop_all()
        );
        self.sandboxes.lock().clear();
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        self.lasting().iter().for_each(|process| process.stop(Status::Killed));
    }
}
