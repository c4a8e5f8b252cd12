//! As much of WASI as lets a standard toolchain's component load: clocks, randomness and output.

use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::output::Output;
use super::state::Run;

/// The most random bytes in one call. The host makes them before the guest has room for them.
const MAX_RANDOM_BYTES: u64 = 1 << 20;

/// Each part is made when it is first used, which for a script is never.
pub(super) struct Wasi {
    output_bytes: usize,
    output: Option<Output>,
    context: Option<Box<WasiCtx>>,
}

impl Wasi {
    pub fn new(output_bytes: usize) -> Self {
        Self { output_bytes, output: None, context: None }
    }

    pub fn output(&mut self) -> &Output {
        self.output.get_or_insert_with(|| Output::new(self.output_bytes))
    }

    pub fn printed(&self) -> String {
        self.output.as_ref().map(Output::text).unwrap_or_default()
    }

    fn context(&mut self) -> &mut WasiCtx {
        let Self { output_bytes, output, context } = self;
        context.get_or_insert_with(|| {
            let output = output.get_or_insert_with(|| Output::new(*output_bytes));
            // It starts with no folders, arguments, environment or input.
            let mut builder = WasiCtx::builder();
            builder.stdout(output.clone()).stderr(output.clone()).max_random_size(MAX_RANDOM_BYTES);
            builder.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
            Box::new(builder.build())
        })
    }
}

impl WasiView for Run {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: self.wasi.context(), table: &mut self.resources }
    }
}
