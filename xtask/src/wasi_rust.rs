//! Rust's standard library for `wasm32-wasip1`, which the tests build plugins with.
//!
//! Authors get it from rustup. conda-forge does not have it, so it is built from its source, and put
//! where rustup would have put it.

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::files::sha256;
use crate::{guests, tools};

pub const TARGET: &str = "wasm32-wasip1";
/// Of the version of the guests' toolchain.
const SOURCE: &str = "rust-src=1.96.0";

pub fn install(shell: &Shell) -> Result<()> {
    let guest = guests::toolchain(shell)?;
    let sources = shell.read_file("plugins/cpython/sources.txt")?;
    let libc = sources.lines().find_map(|line| line.split_once(" wasi-libc "));
    let (hash, url) = libc.context("the Python guest's sources have no wasi-libc")?;
    let (folder, recipe) =
        (format!("target/tools/guests/lib/rustlib/{TARGET}"), [SOURCE, hash].join(" "));
    tools::once(shell, &folder, &recipe, |folder| {
        let (scratch, own) = (shell.create_temp_dir()?, folder.join("lib/self-contained"));
        let source = shell.current_dir().join("target/tools/rust-src/lib/rustlib/src/rust/library");
        tools::conda(shell, "rust-src", &[SOURCE])?;
        guest.change_dir(scratch.path());
        cmd!(guest, "curl --fail --silent --show-error --location --output libc.deb {url}").run()?;
        ensure!(sha256(&guest.read_binary_file("libc.deb")?) == hash, "{url} is not the pinned file");
        cmd!(guest, "llvm-ar x libc.deb").run()?;
        cmd!(guest, "tar -xf data.tar.xz").run()?;
        shell.create_dir(&own)?;
        for file in ["libc.a", "crt1-command.o", "crt1-reactor.o"] {
            guest.copy_file(format!("usr/lib/wasm32-wasi/{file}"), &own)?;
        }

        cmd!(guest, "cargo new --quiet --lib --vcs=none empty").run()?;
        cmd!(guest, "cargo build --quiet --release --manifest-path=empty/Cargo.toml --target={TARGET} -Zbuild-std=std,panic_abort")
            .envs([("RUSTC_BOOTSTRAP", "1"), ("CARGO_ENCODED_RUSTFLAGS", "-Cembed-bitcode=yes")])
            .envs([("CARGO_TARGET_DIR", scratch.path()), ("__CARGO_TESTS_ONLY_SRC_ROOT", &source)])
            .run()?;
        for file in guest.read_dir(format!("{TARGET}/release/deps"))? {
            if file.extension().is_some_and(|it| it == "rlib") {
                guest.copy_file(file, folder.join("lib"))?;
            }
        }
        Ok(())
    })
    .map(drop)
}
