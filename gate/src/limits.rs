//! What a host allows one run, and all runs together.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Result, fail, size};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// The limits of a `Host`. A turn can have its own of those from `timeout` to `approval_timeout`.
///
/// ```
/// let mut limits = turnbox_gate::Limits::default();
/// limits.timeout = std::time::Duration::from_secs(5);
/// ```
///
/// In JSON a time is text such as `"30s"`, and a field that is left out has its default.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// A run's time: 30 s. Timers count; waiting for an SDK call or for a free slot does not.
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    /// A script's whole time, with every wait for a slot, a call or a person. By default there is none.
    #[serde(with = "humantime_serde")]
    pub deadline: Option<Duration>,
    /// How far a run's memory may grow: 256 MiB. It also bounds the writes that a run stages.
    pub memory_bytes: usize,
    /// A run's SDK calls: 100.
    pub max_calls: u32,
    /// A script's source: 2 MiB.
    pub source_bytes: usize,
    /// A script's result, as JSON: 1 MiB.
    pub result_bytes: usize,
    /// A run's logs, which are cut there with a mark: 256 KiB.
    pub log_bytes: usize,
    /// What one call may carry in either direction: 64 MiB.
    pub call_bytes: usize,
    /// What one agent's scripts can keep in their `store`: 16 MiB.
    pub store_bytes: u64,
    /// What a turn can fill a workspace in memory to, and how much that keeps for undoing: 64 MiB each.
    pub workspace_bytes: usize,
    /// The time of one of the embedder's Actions: 2 minutes.
    #[serde(with = "humantime_serde")]
    pub action_timeout: Duration,
    /// How long a search or a glob may look: 20 s.
    #[serde(with = "humantime_serde")]
    pub search_timeout: Duration,
    /// How long an [`Approver`](crate::Approver) has to answer: 15 minutes.
    #[serde(with = "humantime_serde")]
    pub approval_timeout: Duration,
    /// How long one page of a document may take, and how long a call goes on to further pages: 20 s.
    #[serde(with = "humantime_serde")]
    pub document_timeout: Duration,
    /// The memory for parsing a document, a picture or a web page, on top of eight times its size: 256 MiB.
    pub document_memory_bytes: usize,
    /// The time of a fetch with its redirects, or of a web search: 30 s.
    #[serde(with = "humantime_serde")]
    pub web_timeout: Duration,
    /// What a fetch may bring, once decompressed: 32 MiB.
    pub web_bytes: usize,
    /// How many runs go on at once, while others wait their turn: 1,024.
    pub concurrent_runs: u32,
    /// How far the memory of all runs together may grow: 4 GiB.
    pub total_memory_bytes: u64,
    /// How many of those runs can be one tenant's: 64.
    pub tenant_runs: u32,
    /// How much of that memory can be: 1 GiB.
    pub tenant_memory_bytes: u64,
    /// What one tenant's paused runs and waiting questions can take of `total_run_bytes`: 64 MiB.
    pub tenant_paused_bytes: u64,
    /// How many changes the journal keeps: 10,000.
    pub journal_changes: u32,
    /// The journal's size, and so the most that one change may touch: 1 GiB.
    pub journal_bytes: u64,
    /// The size of the checkpoints of all workspaces together: 2 GiB.
    pub total_checkpoint_bytes: u64,
    /// How much of one command's output is kept on disk: 64 MiB.
    pub spool_bytes: u64,
    /// How much of all commands' output is kept, the newest first: 1 GiB.
    pub total_spool_bytes: u64,
    /// How often in a row a command runs before it draws warnings, five of which come before a pause: 12.
    pub command_repeats: u32,
    /// How long a command can use the SDK: 15 minutes, which is also the most.
    #[serde(with = "humantime_serde")]
    pub capability_lifetime: Duration,
    /// How long a question that has been kept, and a run that has paused at one, last: 30 days.
    #[serde(with = "humantime_serde")]
    pub pause_timeout: Duration,
    /// One run's record. Past it the run goes on, and can be neither replayed nor paused: 64 MiB.
    pub record_bytes: usize,
    /// How many runs and direct calls are kept, the newest first: 100,000. With 0, only those that have a record or pause.
    pub kept_runs: u32,
    /// Their size, with their records: 1 GiB.
    pub total_run_bytes: u64,
    /// How long a `Runner` has for one turn: an hour.
    #[serde(with = "humantime_serde")]
    pub turn_timeout: Duration,
    /// How often a wake is tried before its failure is reported in the chat: 3.
    pub runner_attempts: u32,
    /// The pause before the second try: 10 s. Each further one is four times as long.
    #[serde(with = "humantime_serde")]
    pub runner_back_off: Duration,
    /// How many turns can come of one message or one direct call, by any route: 100.
    pub chain_turns: u32,
    /// How many woken turns a host has under way at once: 1,000. Agents then take turns.
    pub concurrent_turns: u32,
    /// How many wakes one agent can have pending: 250,000.
    pub pending_wakes: u32,
    /// How many wakes and tasks that have ended are kept for each tenant, to be asked about: 10,000.
    pub kept_wakes: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(30),
            deadline: None,
            memory_bytes: 256 * MIB,
            max_calls: 100,
            source_bytes: 2 * MIB,
            result_bytes: MIB,
            log_bytes: 256 * KIB,
            call_bytes: 64 * MIB,
            store_bytes: 16 << 20,
            workspace_bytes: 64 * MIB,
            action_timeout: Duration::from_secs(120),
            search_timeout: Duration::from_secs(20),
            approval_timeout: Duration::from_secs(15 * 60),
            document_timeout: Duration::from_secs(20),
            document_memory_bytes: 256 * MIB,
            web_timeout: Duration::from_secs(30),
            web_bytes: 32 * MIB,
            concurrent_runs: 1024,
            total_memory_bytes: 4 << 30,
            tenant_runs: 64,
            tenant_memory_bytes: 1 << 30,
            tenant_paused_bytes: 64 << 20,
            journal_changes: 10_000,
            journal_bytes: 1 << 30,
            total_checkpoint_bytes: 2 << 30,
            spool_bytes: 64 << 20,
            total_spool_bytes: 1 << 30,
            command_repeats: 12,
            capability_lifetime: Self::MAX_CAPABILITY_LIFETIME,
            pause_timeout: Duration::from_secs(30 * 24 * 60 * 60),
            record_bytes: 64 * MIB,
            kept_runs: 100_000,
            total_run_bytes: 1 << 30,
            turn_timeout: Duration::from_secs(60 * 60),
            runner_attempts: 3,
            runner_back_off: Duration::from_secs(10),
            chain_turns: 100,
            concurrent_turns: 1000,
            pending_wakes: 250_000,
            kept_wakes: 10_000,
        }
    }
}

impl Limits {
    /// A 32-bit guest has 4 GiB of addresses, and starts with some in use.
    const MAX_MEMORY: usize = 4000 * MIB;
    const MAX_CAPABILITY_LIFETIME: Duration = Duration::from_secs(15 * 60);

    #[doc(hidden)]
    pub fn check(&self) -> Result<()> {
        if self.memory_bytes > Self::MAX_MEMORY {
            let most = Self::MAX_MEMORY / MIB;
            let asked = size(self.memory_bytes);
            fail!(BadRequest, "A run's memory can be {most} MiB at most, not {asked}.");
        }
        if self.capability_lifetime > Self::MAX_CAPABILITY_LIFETIME {
            fail!(BadRequest, "A command's capability can last 15 minutes at most.");
        }
        let zeros = [
            (self.timeout.is_zero(), "The timeout"),
            (self.deadline == Some(Duration::ZERO), "The deadline"),
            (self.concurrent_runs == 0, "The number of concurrent runs"),
            (self.concurrent_turns == 0, "The number of concurrent turns"),
            (self.tenant_runs == 0, "The number of a tenant's runs"),
            (self.journal_changes == 0, "The number of changes that the journal keeps"),
        ];
        match zeros.into_iter().find(|(is_zero, _)| *is_zero) {
            Some((_, what)) => fail!(BadRequest, "{what} must be above zero."),
            None => Ok(()),
        }
    }

    #[doc(hidden)]
    pub fn check_for_a_turn(&self, hosts: &Self) -> Result<()> {
        let as_they_hold = Self {
            timeout: self.timeout,
            deadline: self.deadline,
            memory_bytes: self.memory_bytes,
            max_calls: self.max_calls,
            source_bytes: self.source_bytes,
            result_bytes: self.result_bytes,
            log_bytes: self.log_bytes,
            call_bytes: self.call_bytes,
            store_bytes: self.store_bytes,
            workspace_bytes: self.workspace_bytes,
            action_timeout: self.action_timeout,
            search_timeout: self.search_timeout,
            approval_timeout: self.approval_timeout,
            ..*hosts
        };
        if *self != as_they_hold {
            fail!(
                BadRequest,
                "A turn can have its own limits only from `timeout` to `approval_timeout`. Set the others on the host."
            );
        }
        self.check()
    }
}
