//! `train CORE.wasm OUTPUT.profraw MODULE.js... -- SCRIPT.js...`
//!
//! Runs scripts in an isolate whose QuickJS counts its branches, and writes the counts as LLVM's raw
//! profile. Clang has no runtime that would do so on this target.

use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use wasmtime::{Engine, Instance, Linker, Memory, Module, Store, WasmParams};

const MAGIC_FOR_32_BITS: u64 = u64::from_be_bytes(*b"\xFFlprofR\x81");
const RECORD_BYTES: usize = 48;
const LAST_VALUE_KIND: usize = 2;

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let halves: Vec<_> = arguments.split(|word| word == "--").collect();
    let [[core, output, modules @ ..], scripts] = halves[..] else {
        bail!("usage: train CORE.wasm OUTPUT.profraw MODULE.js... -- SCRIPT.js...");
    };
    let mut isolate = Isolate::new(&fs::read(core)?)?;

    let mut pairs = Vec::new();
    for path in modules {
        for text in [path.as_bytes(), &fs::read(path)?] {
            pairs.extend([isolate.put(text)?, text.len() as u32].map(u32::to_le_bytes).concat());
        }
    }
    let list = isolate.put(&pairs)?;
    isolate.call("prepare", (list, modules.len() as u32))?;

    for path in scripts {
        let source = fs::read(path)?;
        let at = isolate.put(&source)?;
        isolate.call("run", (at, source.len() as u32, 0, 0, 0, u32::MAX)).context(path.clone())?;
    }
    Ok(fs::write(output, isolate.profile()?)?)
}

/// The bare module, since a component would hide its memory.
struct Isolate {
    store: Store<()>,
    instance: Instance,
    memory: Memory,
}

impl Isolate {
    fn new(wasm: &[u8]) -> Result<Self> {
        let engine = Engine::default();
        let (module, mut store) = (Module::new(&engine, wasm)?, Store::new(&engine, ()));
        let mut linker = Linker::new(&engine);
        linker.define_unknown_imports_as_default_values(&mut store, &module)?;
        let instance = linker.instantiate(&mut store, &module)?;
        let memory = instance.get_memory(&mut store, "memory").context("it has no memory")?;
        Ok(Self { store, instance, memory })
    }

    fn address_from(&mut self, function: &str, parameters: impl WasmParams) -> Result<u32> {
        let function = self.instance.get_typed_func(&mut self.store, function)?;
        Ok(function.call(&mut self.store, parameters)?)
    }

    fn put(&mut self, bytes: &[u8]) -> Result<u32> {
        let at = self.address_from("cabi_realloc", (0, 0, 4, bytes.len() as u32))?;
        self.memory.write(&mut self.store, at as usize, bytes)?;
        Ok(at)
    }

    /// Calls a function that gives a `result`.
    fn call(&mut self, function: &str, parameters: impl WasmParams) -> Result<()> {
        let result = self.address_from(function, parameters)?;
        ensure!(self.memory.data(&self.store)[result as usize] == 0, "`{function}` failed");
        Ok(())
    }

    fn symbol(&mut self, name: &str) -> Result<usize> {
        let global = self.instance.get_global(&mut self.store, name).context(name.to_owned())?;
        Ok(global.get(&mut self.store).unwrap_i32() as usize)
    }

    fn profile(&mut self) -> Result<Vec<u8>> {
        let mut section = |name| {
            let start = self.symbol(&format!("__start___llvm_prf_{name}"))?;
            anyhow::Ok(start..self.symbol(&format!("__stop___llvm_prf_{name}"))?)
        };
        let (records, counters, names) = (section("data")?, section("cnts")?, section("names")?);
        let version = self.symbol("__llvm_profile_raw_version")?;
        let memory = self.memory.data(&self.store);

        // By `INSTR_PROF_RAW_HEADER` in clang's `InstrProfData.inc`. The zeros are for what is absent.
        let sizes = [0, records.len() / RECORD_BYTES, 0, counters.len() / 8, 0, 0, 0, names.len()];
        let distance = (counters.start as u32).wrapping_sub(records.start as u32) as usize;
        let places = [distance, 0, names.start, 0, 0, LAST_VALUE_KIND];
        let mut file = [&MAGIC_FOR_32_BITS.to_le_bytes(), &memory[version..][..8]].concat();
        file.extend(sizes.into_iter().chain(places).flat_map(|field| (field as u64).to_le_bytes()));
        file.extend([&memory[records], &memory[counters], &memory[names]].concat());
        file.resize(file.len().next_multiple_of(8), 0);
        Ok(file)
    }
}
