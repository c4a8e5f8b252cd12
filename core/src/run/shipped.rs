//! The built-in guests, compiled ahead of time and installed beside the command.
//!
//! They are in `share/turnbox-compiled`, beside the folder `bin` or `Scripts` that holds the command. Code that
//! this machine's processor or limits cannot run is passed over, and the guest is compiled as usual.

#![allow(clippy::disallowed_methods, reason = "these are turnbox's own files, not the workspace's")]

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use wasmtime::Engine;
use wasmtime::component::Component;

use super::engine;
use super::scripts::BUILT;
use crate::os;

/// x86-64-v3, which processors have had since 2013.
const X86_FEATURES: [&str; 12] = [
    "has_sse3",
    "has_ssse3",
    "has_sse41",
    "has_sse42",
    "has_cmpxchg16b",
    "has_popcnt",
    "has_avx",
    "has_avx2",
    "has_fma",
    "has_bmi1",
    "has_bmi2",
    "has_lzcnt",
];

static IS_ENABLED: AtomicBool = AtomicBool::new(false);

/// Has this process look beside its own executable. A program that embeds the library does not.
pub fn enable() {
    IS_ENABLED.store(true, Ordering::Relaxed);
}

fn name(sha256: &str) -> String {
    format!("{sha256:.32}.cwasm")
}

pub(super) fn open(engine: &Engine, sha256: &str) -> Option<Component> {
    let command = IS_ENABLED.load(Ordering::Relaxed).then(std::env::current_exe)?;
    let command = command.and_then(os::canonical).ok()?;
    let programs = command.parent().filter(|it| it.ends_with("bin") || it.ends_with("Scripts"))?;
    let path = programs.with_file_name("share").join("turnbox-compiled").join(name(sha256));
    let command = fs::metadata(&command).ok()?;
    let is_trusted = |path| fs::metadata(path).is_ok_and(|it| os::is_as_trusted_as(&it, &command));
    if !path.ancestors().take(3).all(is_trusted) {
        return None;
    }
    #[allow(unsafe_code)]
    // SAFETY: `write` made this file, and it came in one package with the running program. Whoever
    // could alter it could alter that program.
    let loaded = unsafe { Component::deserialize_file(engine, &path) };
    loaded.inspect_err(|cause| tracing::debug!("{} is not used: {cause:#}", path.display())).ok()
}

/// Compiles the languages and `libraries` into `folder`, for any common processor of this system.
pub fn write<'l>(
    folder: &Path,
    libraries: impl Iterator<Item = &'l turnbox_libraries::Library>,
) -> wasmtime::Result<()> {
    let mut config = engine::config();
    config.target(env!("TARGET"))?;
    for feature in X86_FEATURES.iter().filter(|_| cfg!(target_arch = "x86_64")) {
        #[allow(unsafe_code)]
        // SAFETY: wasmtime refuses to load code that needs a feature which the processor lacks.
        unsafe {
            config.cranelift_flag_enable(feature);
        }
    }
    let engine = Engine::new(&config)?;
    fs::create_dir_all(folder)?;
    let languages = BUILT.into_iter().flatten().map(|built| (built.sha256, (built.wasm)()));
    for (sha256, wasm) in languages.chain(libraries.map(|it| (it.sha256, Ok(it.wasm.into())))) {
        fs::write(folder.join(name(sha256)), engine.precompile_component(&wasm?)?)?;
    }
    Ok(())
}
