//! Builds the guest that runs Python, which is committed in `python/guests`.
//!
//! Its sources are pinned by their hashes in `plugins/cpython`, whose Makefile compiles them.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::files::{digest_of, files_in, sha256};
use crate::{guests, test, tools};

pub const PYTHON: &str = "python=3.13.5";

/// The interpreter compiles the library, so it is of the guest's own version.
const TOOLCHAIN: [&str; 8] = [
    "binaryen=121",
    "clang-22=22.1.0",
    "lld=22.1.2",
    "llvm-tools=22.1.2",
    "make",
    "patch",
    PYTHON,
    "zstd=1.5.7",
];

pub const BUILD: &str = "target/python";
const OWN: &str = "plugins/cpython";
const COMMITTED: &str = "python/guests";

const SOURCES: [&str; 6] = [
    OWN,
    "python/guests/python.wasm.zst",
    "sdk-guest/arg_sdk",
    "wit/script.wit",
    "xtask/snapshot",
    "xtask/src/python.rs",
];

/// What is generated from the SDK's declarations, and the generator's argument for it.
const GENERATED: [(&str, &str); 2] =
    [("sdk-guest/arg_sdk/__init__.py", "--module"), ("python/guests/arg_sdk.pyi", "--stub")];

/// Each part's licence, in the folder of the sources.
const LICENCES: [(&str, &str); 8] = [
    ("CPython", "python/LICENSE"),
    ("What comes with CPython", "python/Doc/license.rst"),
    ("HACL*", "python/Modules/_hacl/Hacl_Hash_SHA2.h"),
    ("bzip2", "bzip2/LICENSE"),
    ("liblzma", "xz/COPYING.0BSD"),
    ("zlib", "zlib/LICENSE"),
    ("wasi-libc", "wasi-libc/usr/share/doc/wasi-libc/copyright"),
    ("compiler-rt", "compiler-rt/usr/share/doc/libclang-rt-19-dev-wasm32/copyright"),
];

fn is_current(shell: &Shell) -> Result<bool> {
    Ok(shell.read_file(format!("{COMMITTED}/python.digest")).ok()
        == Some(digest_of(shell, &SOURCES)?))
}

pub fn check_digest(shell: &Shell) -> Result<()> {
    ensure!(
        is_current(shell)?,
        "the sources of the Python guest have changed; run `cargo xtask guests`"
    );
    Ok(())
}

fn generated(shell: &Shell, argument: &str) -> Result<String> {
    let shell = test::equipped(shell)?;
    Ok(cmd!(shell, "node xtask/python-sdk/generate.js {argument}").quiet().read()? + "\n")
}

pub fn check_generated(shell: &Shell) -> Result<()> {
    for (path, argument) in GENERATED {
        ensure!(
            shell.read_file(path)? == generated(shell, argument)?,
            "{path} is stale; run `cargo xtask guests`"
        );
    }
    Ok(())
}

pub fn rebuild(shell: &Shell) -> Result<()> {
    for (path, argument) in GENERATED {
        guests::write_if_changed(shell, path, generated(shell, argument)?.as_bytes())?;
    }
    if !is_current(shell)? {
        for (path, bytes) in build(shell)? {
            guests::write_if_changed(shell, &path, &bytes)?;
        }
        shell.write_file(format!("{COMMITTED}/python.digest"), digest_of(shell, &SOURCES)?)?;
    }
    Ok(())
}

/// Builds it from nothing, to prove that the committed bytes come from the source.
pub fn check(shell: &Shell) -> Result<()> {
    shell.remove_path(BUILD)?;
    for (path, bytes) in build(shell)? {
        ensure!(shell.read_binary_file(&path)? == bytes, "{path} differs from its source");
    }
    Ok(())
}

/// Makes the profile again, as a new CPython or a new clang calls for.
pub fn train(shell: &Shell) -> Result<()> {
    let (tools, training) = (make(shell, "counting/linked.wasm")?, format!("{OWN}/training"));
    let mut scripts = files_in(shell, &[&training])?;
    scripts.retain(|path| path.ends_with(".py"));
    guests::build_helper(shell, "train")?;
    cmd!(shell, "target/debug/train {BUILD}/counting/linked.wasm {BUILD}/counts {scripts...} --")
        .run()?;
    Ok(cmd!(
        tools,
        "llvm-profdata merge --sparse --text {BUILD}/counts --output {training}/cpython.proftext"
    )
    .run()?)
}

/// Writes the C bindings of the guest's world. WASI's interfaces are those that the host is built with.
pub fn write_bindings(shell: &Shell) -> Result<()> {
    guests::build_helper(shell, "bindings")?;
    let wasi = guests::folder_of_crate(shell, "wasmtime-wasi")?.join("src/p2/wit/deps");
    let wasi = ["io.wit", "clocks.wit", "filesystem.wit"].map(|name| wasi.join(name));
    Ok(cmd!(shell, "target/debug/bindings {BUILD}/bindings {wasi...} wit {OWN}/guest.wit")
        .quiet()
        .run()?)
}

/// Gives a shell that has the toolchain.
pub fn make(shell: &Shell, target: &str) -> Result<Shell> {
    write_bindings(shell)?;
    let (tools, makefile) = (
        tools::conda(shell, "cpython", &TOOLCHAIN)?,
        shell.current_dir().join(OWN).join("Makefile"),
    );
    let jobs = std::thread::available_parallelism()?.to_string();
    cmd!(tools, "make --silent --jobs={jobs} --directory={BUILD} --file={makefile} {target}")
        .run()?;
    Ok(tools)
}

/// Gives each committed file.
fn build(shell: &Shell) -> Result<[(String, Vec<u8>); 3]> {
    let tools = make(shell, "optimised.wasm")?;
    guests::build_helper(shell, "snapshot")?;
    let component = format!("{BUILD}/python.wasm");
    cmd!(shell, "target/debug/snapshot {BUILD}/optimised.wasm {component} --started")
        .quiet()
        .run()?;
    let compressed = cmd!(tools, "zstd --ultra -22 --long=26 --single-thread --stdout {component}")
        .output()?
        .stdout;
    Ok([
        (format!("{COMMITTED}/NOTICES.md"), notices(shell)?.into_bytes()),
        (
            format!("{COMMITTED}/python.sha256"),
            sha256(&shell.read_binary_file(component)?).into_bytes(),
        ),
        (format!("{COMMITTED}/python.wasm.zst"), compressed),
    ])
}

fn notices(shell: &Shell) -> Result<String> {
    let mut texts: Vec<(String, PathBuf)> = LICENCES
        .map(|(part, path)| (part.into(), Path::new(BUILD).join("sources").join(path)))
        .into();
    for path in files_in(shell, &[&format!("{BUILD}/packages")])? {
        if let Some((package, file)) = path.split_once(".dist-info/")
            && file.to_uppercase().contains("LICEN")
        {
            texts
                .push((package.rsplit('/').next().unwrap_or_default().into(), path.clone().into()));
        }
    }
    let mut notices = "# Third-party notices\n\n`python.wasm.zst` contains SQLite, which is in the public domain, and the code below.\n\
        CPython is changed so that a script may `return` outside a function, and in a few places for speed.\n`cargo xtask guests` writes this file.\n"
        .to_owned();
    for (part, path) in texts {
        let text = shell.read_file(&path)?.replace('\r', "");
        // A header has its licence in its first comment.
        let licence = if path.extension().is_some_and(|it| it == "h") {
            text.split_inclusive("*/").next()
        } else {
            None
        };
        write!(notices, "\n## {part}\n\n````text\n{}\n````\n", licence.unwrap_or(&text).trim())?;
    }
    Ok(notices)
}
