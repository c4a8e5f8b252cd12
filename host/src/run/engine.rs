//! wasmtime, set up to start a fresh instance in microseconds.

use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig};

use crate::error::{ErrorCode, Result};
use crate::limits::Limits;
use crate::os;

const MIB: usize = 1 << 20;

/// The native stack that a guest may use. It is large enough that QuickJS reaches its own limit
/// first, which makes deep recursion a `RangeError` that a script can catch.
const WASM_STACK_BYTES: usize = 15 * MIB;
/// What is left of the fiber for the host's own functions.
const HOST_STACK_BYTES: usize = MIB;

/// Room for what a guest starts with, on top of what it may grow by.
const INITIAL_MEMORY_BYTES: usize = 16 * MIB;

/// How many runs a host expects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Lifetime {
    /// Enough to repay reserving a pool.
    #[default]
    ManyRuns,
    OneRun,
}

pub(super) fn new(limits: &Limits, lifetime: Lifetime) -> Result<Engine> {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .max_wasm_stack(WASM_STACK_BYTES)
        .async_stack_size(WASM_STACK_BYTES + HOST_STACK_BYTES)
        // Nobody reads a guest's native frames, and leaving them out makes loading quicker.
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false)
        .native_unwind_info(cfg!(windows));

    if os::is_address_space_limited() {
        // Without 4 GiB of addresses for each memory, accesses are checked in code.
        let reservation = (limits.memory_bytes + INITIAL_MEMORY_BYTES) as u64;
        config.memory_reservation(reservation).memory_guard_size(64 << 10).memory_may_move(false);
    } else if lifetime == Lifetime::ManyRuns {
        match Engine::new(config.clone().allocation_strategy(pool(limits.concurrent_runs))) {
            Ok(engine) => return Ok(engine),
            Err(cause) => tracing::warn!(
                "no pool of instances could be reserved, so runs start slower: {cause:#}"
            ),
        }
    }
    Engine::new(&config).map_err(|cause| {
        ErrorCode::Unavailable
            .because(format!("WebAssembly cannot run on this machine: {cause:#}."))
    })
}

fn pool(runs: u32) -> PoolingAllocationConfig {
    /// A component is a few core instances: its own module and the adapters around it.
    const CORE_INSTANCES: u32 = 8;
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(runs)
        .total_memories(runs)
        .total_stacks(runs)
        .total_tables(runs.saturating_mul(2))
        .total_core_instances(runs.saturating_mul(CORE_INSTANCES))
        .max_unused_warm_slots(16)
        // Between runs, only the pages that were written are put back, and none is unmapped.
        .pagemap_scan(Enabled::Auto)
        .linear_memory_keep_resident(8 * MIB)
        .table_keep_resident(MIB);
    pool
}
