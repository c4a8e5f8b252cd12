//! The section `limits`.

use std::time::Duration;

use serde::Deserialize;
use turnbox_gate::Limits;

use super::units::{Size, Time};

/// Each key, its type, and the field of [`Limits`] that it sets.
macro_rules! section {
    ($($key:ident: $type:ty $(=> $field:ident)?,)*) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        pub(super) struct LimitsSection {
            $(pub $key: Option<$type>,)*
        }

        impl LimitsSection {
            pub fn limits(&self) -> Limits {
                let mut limits = Limits::default();
                $($(limits.$field = self.$key.map_or(limits.$field, Into::into);)?)*
                limits
            }
        }
    };
}

section! {
    timeout: Time => timeout,
    deadline: Time => deadline,
    memory: Size => memory_bytes,
    max_calls: u32 => max_calls,
    source: Size => source_bytes,
    result: Size => result_bytes,
    mcp_result: Size,
    logs: Size => log_bytes,
    call: Size => call_bytes,
    store: Size => store_bytes,
    search_timeout: Time => search_timeout,
    document_timeout: Time => document_timeout,
    document_memory: Size => document_memory_bytes,
    web_timeout: Time => web_timeout,
    web_response: Size => web_bytes,
    concurrent_runs: u32 => concurrent_runs,
    total_memory: Size => total_memory_bytes,
    journal_changes: u32 => journal_changes,
    journal_size: Size => journal_bytes,
    total_checkpoints: Size => total_checkpoint_bytes,
    spool: Size => spool_bytes,
    total_spools: Size => total_spool_bytes,
    command_repeats: u32 => command_repeats,
    capability_lifetime: Time => capability_lifetime,
    approval_timeout: Time => approval_timeout,
    pause_timeout: Time => pause_timeout,
    record: Size => record_bytes,
    kept_runs: u32 => kept_runs,
    total_runs: Size => total_run_bytes,
    turn_timeout: Time => turn_timeout,
    runner_attempts: u32 => runner_attempts,
    runner_back_off: Time => runner_back_off,
    chain_turns: u32 => chain_turns,
    concurrent_turns: u32 => concurrent_turns,
    pending_wakes: u32 => pending_wakes,
    kept_wakes: u32 => kept_wakes,
}

impl From<Size> for u64 {
    fn from(Size(bytes): Size) -> Self {
        bytes as Self
    }
}

impl From<Time> for Option<Duration> {
    fn from(Time(time): Time) -> Self {
        Some(time)
    }
}
