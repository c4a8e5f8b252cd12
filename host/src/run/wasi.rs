//! WASI's clocks, randomness and output, and its settings.

use turnbox_core::run::filesystem::Filesystem;
use wasmtime::StoreContextMut;
use wasmtime::component::Linker;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::glue::PluginRun;
use super::glue::bindings::wasi::config::store as config;
use super::output::Output;

/// The most random bytes in one call. The host makes them before the guest has room for them.
const MAX_RANDOM_BYTES: u64 = 1 << 20;

pub(super) struct Wasi {
    pub output: Output,
    current_folder: &'static str,
    /// Made when it is first used, which for most plugins is never.
    context: Option<Box<WasiCtx>>,
}

impl Wasi {
    pub fn new(output_bytes: usize) -> Self {
        Self { output: Output::new(output_bytes), current_folder: "/workspace", context: None }
    }
}

impl PluginRun {
    /// For a component that was not written for turnbox.
    pub(super) fn make_root_the_workspace(&mut self) {
        self.wasi.current_folder = "/";
        Filesystem(&mut self.run).make_root_the_workspace();
    }
}

impl WasiView for PluginRun {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let Wasi { output, current_folder, context } = &mut self.wasi;
        let ctx = context.get_or_insert_with(|| {
            // It starts with no arguments or input. Its files are the run's, and not these.
            let mut builder = WasiCtx::builder();
            builder
                .envs(&[("HOME", "/tmp"), ("PWD", *current_folder), ("TMPDIR", "/tmp")])
                .initial_cwd(*current_folder);
            builder.stdout(output.clone()).stderr(output.clone()).max_random_size(MAX_RANDOM_BYTES);
            builder.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
            Box::new(builder.build())
        });
        WasiCtxView { ctx, table: &mut self.run.resources }
    }
}

/// Reading a setting cannot fail.
type Setting<T> = wasmtime::Result<Result<T, config::Error>>;

impl config::Host for PluginRun {
    fn get(&mut self, key: String) -> Setting<Option<String>> {
        Ok(Ok(self.config.as_ref().and_then(|all| all.get(&key).cloned())))
    }

    fn get_all(&mut self) -> Setting<Vec<(String, String)>> {
        Ok(Ok(self.config.as_deref().cloned().into_iter().flatten().collect()))
    }
}

/// The same functions, under the version that many published components import.
pub(super) fn add_draft_config(linker: &mut Linker<PluginRun>) -> wasmtime::Result<()> {
    type Context<'a> = StoreContextMut<'a, PluginRun>;
    let mut draft = linker.instance("wasi:config/store@0.2.0-draft")?;
    draft.func_wrap("get", |mut it: Context<'_>, (key,)| {
        Ok((config::Host::get(it.data_mut(), key)?,))
    })?;
    draft.func_wrap("get-all", |mut it: Context<'_>, ()| {
        Ok((config::Host::get_all(it.data_mut())?,))
    })
}
