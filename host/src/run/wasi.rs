//! As much of WASI as lets a standard toolchain's component load: clocks, randomness and output.

use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::glue::PluginRun;
use super::output::Output;

/// The most random bytes in one call. The host makes them before the guest has room for them.
const MAX_RANDOM_BYTES: u64 = 1 << 20;

pub(super) struct Wasi {
    pub output: Output,
    /// Made when it is first used, which for most plugins is never.
    context: Option<Box<WasiCtx>>,
}

impl Wasi {
    pub fn new(output_bytes: usize) -> Self {
        Self { output: Output::new(output_bytes), context: None }
    }
}

impl WasiView for PluginRun {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let Wasi { output, context } = &mut self.wasi;
        let ctx = context.get_or_insert_with(|| {
            // It starts with no folders, arguments, environment or input.
            let mut builder = WasiCtx::builder();
            builder.stdout(output.clone()).stderr(output.clone()).max_random_size(MAX_RANDOM_BYTES);
            builder.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
            Box::new(builder.build())
        });
        WasiCtxView { ctx, table: &mut self.run.resources }
    }
}
