//! wasmtime, set up to start a fresh instance in microseconds.

use std::num::NonZero;
use std::sync::Arc;

use turnbox_gate::{Limits, Result, error};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, WasmBacktraceDetails};

use super::{Kind, Runtime, Ticker};
use crate::os;

const MIB: usize = 1 << 20;

/// The native stack that a guest may use. It is large enough that QuickJS reaches its own limit
/// first, which makes deep recursion a `RangeError` that a script can catch.
const WASM_STACK_BYTES: usize = 15 * MIB;
/// What is left of the fiber for the host's own functions.
const HOST_STACK_BYTES: usize = MIB;

/// How many of a plugin's innermost frames a crash names.
const BACKTRACE_FRAMES: usize = 24;

/// Room for what a guest starts with, on top of what it may grow by.
const INITIAL_MEMORY_BYTES: usize = 64 * MIB;

/// The most that one instance of a component may be made of.
#[derive(Clone, Copy)]
pub struct Shape {
    pub core_instances: u32,
    pub memories: u32,
    pub tables: u32,
    pub table_elements: usize,
}

impl Shape {
    pub fn of(kind: Kind) -> Self {
        match kind {
            Kind::Script | Kind::Library => {
                Self { core_instances: 8, memories: 1, tables: 2, table_elements: 20_000 }
            }
            // Python links each of its libraries as a module, with adapters around them.
            Kind::Plugin => {
                Self { core_instances: 500, memories: 4, tables: 8, table_elements: 200_000 }
            }
        }
    }
}

/// How many runs of a kind go on at once. Plugins have slots of their own, or scripts that had
/// filled the pool could wait for a plugin for ever.
pub fn slots(kind: Kind, limits: &Limits) -> u32 {
    match kind {
        Kind::Script => limits.concurrent_runs,
        Kind::Plugin | Kind::Library => limits.concurrent_runs.min(128),
    }
}

/// How many runs a host expects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lifetime {
    /// Enough to repay reserving a pool.
    #[default]
    ManyRuns,
    OneRun,
}

/// One that several guests are to share, with its ticker.
pub fn ticking(kind: Kind, runtime: &Runtime) -> Result<(Engine, Arc<Ticker>)> {
    let engine = new(kind, runtime)?;
    Ok((engine.clone(), Arc::new(Ticker::start(engine)?)))
}

/// The settings that compiled code depends on.
pub(super) fn config() -> Config {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .max_wasm_stack(WASM_STACK_BYTES)
        .async_stack_size(WASM_STACK_BYTES + HOST_STACK_BYTES)
        // Nobody reads a script's native frames, and leaving them out makes loading quicker.
        .wasm_backtrace_max_frames(None)
        .wasm_backtrace_details(WasmBacktraceDetails::Disable)
        .generate_address_map(false)
        .native_unwind_info(cfg!(windows));
    config
}

fn new(kind: Kind, Runtime { limits, lifetime, is_debugging, .. }: &Runtime) -> Result<Engine> {
    let mut config = config();
    if kind == Kind::Plugin {
        config.wasm_backtrace_max_frames(NonZero::new(BACKTRACE_FRAMES));
        if *is_debugging {
            config.generate_address_map(true).wasm_backtrace_details(WasmBacktraceDetails::Enable);
        }
    }
    if os::is_address_space_limited() {
        // Without 4 GiB of addresses for each memory, accesses are checked in code.
        let reservation = (limits.memory_bytes + INITIAL_MEMORY_BYTES) as u64;
        config
            .memory_reservation(reservation)
            .memory_guard_size(64 << 10)
            .memory_may_move(kind == Kind::Library);
    } else if os::IS_POOL_FREE && *lifetime == Lifetime::ManyRuns && kind != Kind::Library {
        match Engine::new(
            config.clone().allocation_strategy(pool(Shape::of(kind), slots(kind, limits))),
        ) {
            Ok(engine) => return Ok(engine),
            Err(cause) => tracing::warn!(
                "no pool of instances could be reserved, so runs start slower: {cause:#}"
            ),
        }
    }
    Engine::new(&config)
        .map_err(|cause| error!(Unavailable, "WebAssembly cannot run on this machine: {cause:#}."))
}

fn pool(shape: Shape, runs: u32) -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(runs)
        .total_stacks(runs)
        .total_core_instances(runs.saturating_mul(shape.core_instances))
        .total_memories(runs.saturating_mul(shape.memories))
        .total_tables(runs.saturating_mul(shape.tables))
        .max_memories_per_module(shape.memories)
        .max_tables_per_module(shape.tables)
        .table_elements(shape.table_elements)
        // These two are only compared, and reserve nothing.
        .max_core_instance_size(16 * MIB)
        .max_component_instance_size(64 * MIB)
        .max_unused_warm_slots(16)
        // Between runs, only the pages that were written are put back, and none is unmapped.
        .pagemap_scan(Enabled::Auto)
        .linear_memory_keep_resident(8 * MIB)
        .table_keep_resident(MIB);
    pool
}
