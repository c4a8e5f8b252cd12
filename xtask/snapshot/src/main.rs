//! `snapshot CORE.wasm OUTPUT.wasm [--started | MODULE.js...]`
//!
//! Turns a guest's core module into a component. Given more, it has the component prepare itself with
//! any modules, and writes one that starts in that state. It is apart from `xtask` so that the other tasks need
//! not wait for wasmtime to build.

mod merge;

use std::{env, fs};

use anyhow::{Context, Result, anyhow, bail};
use futures_util::FutureExt;
use wasmtime::component::{Component, Instance, Lift, Linker};
use wasmtime::{Config, Engine, OptLevel, Store};
use wasmtime_wizer::{ComponentInstanceState, Wizer};
use wit_component::ComponentEncoder;

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [core, output, paths @ ..] = arguments.as_slice() else {
        bail!("usage: snapshot CORE.wasm OUTPUT.wasm [--started | MODULE.js...]");
    };
    let read = |path: &String| Ok((path.clone(), fs::read_to_string(path)?));
    let modules =
        paths.iter().filter(|path| *path != "--started").map(read).collect::<Result<Vec<_>>>()?;
    let component =
        ComponentEncoder::default().validate(true).module(&fs::read(core)?)?.encode()?;

    if paths.is_empty() {
        return Ok(fs::write(output, component)?);
    }

    let mut wizer = Wizer::new();
    wizer.keep_init_func(true);
    let (context, instrumented) = wizer.instrument_component(&component)?;
    let mut started = Started::new(&instrumented, modules)?;
    let snapshot = wizer.snapshot_component(&context, &mut started).now_or_never();
    let snapshot = snapshot.context("taking the snapshot should not wait")??;
    Ok(fs::write(output, merge::data_segments(&snapshot)?)?)
}

/// An instance whose `prepare` has run.
struct Started {
    store: Store<()>,
    instance: Instance,
}

impl Started {
    fn new(wasm: &[u8], modules: Vec<(String, String)>) -> Result<Self> {
        let engine = Engine::new(Config::new().cranelift_opt_level(OptLevel::None))?;
        let component = Component::new(&engine, wasm)?;
        // With no clock and no randomness, the same input gives the same snapshot.
        let mut linker = Linker::new(&engine);
        linker.define_unknown_imports_as_traps(&component)?;
        let mut store = Store::new(&engine, ());
        let instance = linker.instantiate(&mut store, &component)?;
        let prepare = instance.get_typed_func::<_, (Result<(), String>,)>(&mut store, "prepare")?;
        let (result,) = prepare.call(&mut store, (modules,))?;
        result.map_err(|error| anyhow!("the runtime failed to load: {error}"))?;
        Ok(Self { store, instance })
    }

    fn call<T: Lift + 'static>(&mut self, interface: &str, name: &str) -> T {
        let Self { store, instance } = self;
        let interface = instance.get_export_index(&mut *store, None, interface);
        let index = instance.get_export_index(&mut *store, interface.as_ref(), name);
        let index = index.expect("Wizer added this export");
        let getter = instance.get_typed_func::<(), (T,)>(&mut *store, index);
        getter.and_then(|getter| getter.call(store, ())).expect("Wizer's getters cannot fail").0
    }
}

/// Wizer has such an adapter, but it turns on features of wasmtime that would mean a second build.
impl ComponentInstanceState for Started {
    async fn call_func_ret_list_u8(
        &mut self,
        at: &str,
        name: &str,
        read: impl FnOnce(&[u8]) + Send,
    ) {
        read(&self.call::<Vec<u8>>(at, name));
    }

    async fn call_func_ret_s32(&mut self, at: &str, name: &str) -> i32 {
        self.call(at, name)
    }

    async fn call_func_ret_s64(&mut self, at: &str, name: &str) -> i64 {
        self.call(at, name)
    }

    async fn call_func_ret_f32(&mut self, at: &str, name: &str) -> u32 {
        self.call::<f32>(at, name).to_bits()
    }

    async fn call_func_ret_f64(&mut self, at: &str, name: &str) -> u64 {
        self.call::<f64>(at, name).to_bits()
    }
}
