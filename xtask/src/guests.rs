//! Builds the guests that are committed in `core/guests`, `libraries/guests` and `host/guests`.
//!
//! They are committed so that turnbox builds on a stock toolchain. Every tool is pinned and every
//! path remapped, so the same source gives the same bytes on any machine.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::files::{digest_of, files_in, sha256};
use crate::{notices, python, tools};

/// A guest, by the name of its package.
#[derive(Clone, Copy)]
struct Guest<'a>(&'a str);

const ISOLATE: Guest<'_> = Guest("isolate");
const LIBRARIES: &str = "plugins/libraries";

impl Guest<'_> {
    fn is_isolate(self) -> bool {
        self.0 == ISOLATE.0
    }

    /// Where it is committed.
    fn folder(self) -> String {
        match self.0 {
            "isolate" => "core/guests".into(),
            // No script calls these, and the crate of the others is nearly as large as one may be.
            name @ ("code" | "pdf" | "rendering") => format!("host/guests/{name}"),
            name => format!("libraries/guests/{name}"),
        }
    }

    /// One of its committed files.
    fn file(self, ending: &str) -> String {
        format!("{}/{}.{ending}", self.folder(), self.0)
    }

    /// Those besides [`SHARED_SOURCES`].
    fn sources(self) -> [String; 3] {
        if self.is_isolate() {
            return ["plugins/isolate", "sdk-guest/js", "wit"].map(Into::into);
        }
        [format!("{LIBRARIES}/{}", self.0), format!("{LIBRARIES}/kit"), "wit/library.wit".into()]
    }
}

/// The isolate, and each library.
fn names(shell: &Shell) -> Result<Vec<String>> {
    let folders = shell.read_dir(LIBRARIES)?;
    let libraries = folders.iter().filter_map(|folder| folder.file_name()?.to_str());
    Ok(libraries.filter(|name| *name != "kit").chain([ISOLATE.0]).map(Into::into).collect())
}

/// What every guest is made with. This file is among them, since it names the toolchain.
const SHARED_SOURCES: [&str; 5] = [
    "plugins/Cargo.lock",
    "plugins/Cargo.toml",
    "xtask/snapshot",
    "xtask/src/guests.rs",
    "xtask/src/notices.rs",
];

pub const TARGET: &str = "wasm32-unknown-unknown";

const TOOLCHAIN: [&str; 5] = [
    "rust=1.96.0",
    "rust-std-wasm32-unknown-unknown=1.96.0",
    "clang-22=22.1.0",
    "llvm-tools=22.1.2",
    "binaryen=121",
];

/// The linker's stack. QuickJS's own limit, in the isolate's `engine.rs`, must stay below it.
/// Its top, where runs use it, shares a page table with the data, which makes a reset quicker.
const STACK_BYTES: u32 = (4 << 20) + (64 << 10);

const MAIN_MODULE: &str = "plugins/isolate/js/main.js";

/// Scripts like those of agents, and how often they took each branch of QuickJS. Clang inlines by
/// that, which pays well where every call has a check of time.
const TRAINING: &str = "plugins/isolate/training";
const PROFILE: &str = "plugins/isolate/training/quickjs.proftext";

/// A function's name in the profile has no folder, and code that is not in it is still made fast.
/// A large frame that was inlined into the interpreter would cut the depth of calls to a third.
const PROFILE_FLAGS: &str = "-mllvm -static-func-full-module-prefix=false -mllvm -disable-vp \
                             -mllvm -pgso=false -finline-max-stacksize=64";
const C_FLAGS: &str = "CFLAGS_wasm32_unknown_unknown";

/// Makes the profile again, as a new QuickJS or a new clang calls for.
pub fn train(shell: &Shell) -> Result<()> {
    let (guest, folder) = (toolchain(shell)?, shell.current_dir().join("target/guests"));
    let ends = ["data", "cnts", "names"]
        .iter()
        .flat_map(|section| ["start", "stop"].map(|end| format!("__{end}___llvm_prf_{section}")));
    let symbols = ends.chain(["__llvm_profile_raw_version".to_owned()]);
    cmd!(guest, "cargo rustc --locked --release --package isolate --target {TARGET} --")
        .args(symbols.map(|symbol| format!("-Clink-arg=--export={symbol}")))
        .arg("-Clink-arg=--unresolved-symbols=ignore-all")
        .env(C_FLAGS, format!("-fprofile-generate {PROFILE_FLAGS}"))
        .run()?;

    let (core, counts) = (folder.join(TARGET).join("release/isolate.wasm"), folder.join("counts"));
    let (modules, scripts) = (runtime_modules(shell)?, modules_in(shell, &[TRAINING])?);
    build_helper(shell, "train")?;
    cmd!(shell, "target/debug/train {core} {counts} {modules...} -- {scripts...}").quiet().run()?;
    let profile = shell.current_dir().join(PROFILE);
    cmd!(guest, "llvm-profdata merge --sparse --text {counts} --output {profile}").run()?;
    python::train(shell)?;
    rebuild(shell)
}

/// Rebuilds each guest whose digest is not the recorded one.
pub fn rebuild(shell: &Shell) -> Result<()> {
    for guest in names(shell)?.iter().map(|name| Guest(name)) {
        if is_current(shell, guest)? {
            continue;
        }
        for (path, bytes) in build(shell, guest)? {
            write_if_changed(shell, &path, &bytes)?;
        }
        shell.write_file(guest.file("digest"), digest(shell, guest)?)?;
    }
    python::rebuild(shell)
}

/// An untouched file does not make Cargo rebuild the host.
pub fn write_if_changed(shell: &Shell, path: &str, bytes: &[u8]) -> Result<()> {
    if shell.read_binary_file(path).ok().as_deref() != Some(bytes) {
        shell.write_file(path, bytes)?;
    }
    Ok(())
}

pub fn check_digests(shell: &Shell) -> Result<()> {
    for guest in names(shell)?.iter().map(|name| Guest(name)) {
        ensure!(
            is_current(shell, guest)?,
            "the sources of the guest `{}` have changed; run `cargo xtask guests`",
            guest.0
        );
    }
    python::check_digest(shell)
}

/// Builds every guest whatever its digest, to prove that the committed bytes come from the source.
pub fn check(shell: &Shell) -> Result<()> {
    for guest in names(shell)?.iter().map(|name| Guest(name)) {
        for (path, bytes) in build(shell, guest)? {
            ensure!(shell.read_binary_file(&path)? == bytes, "{path} differs from its source");
        }
    }
    python::check(shell)
}

fn is_current(shell: &Shell, guest: Guest<'_>) -> Result<bool> {
    let recorded = shell.read_file(guest.file("digest"));
    Ok(recorded.is_ok() && recorded.ok() == Some(digest(shell, guest)?))
}

/// Of a guest's sources, its toolchain and its committed bytes.
fn digest(shell: &Shell, guest: Guest<'_>) -> Result<String> {
    let (sources, wasm) = (guest.sources(), guest.file("wasm"));
    let sources = sources.each_ref().map(String::as_str);
    digest_of(shell, &[&sources[..], &SHARED_SOURCES, &[&wasm]].concat())
}

/// A shell in `plugins/` whose `cargo` builds for Wasm.
pub fn toolchain(shell: &Shell) -> Result<Shell> {
    let root = shell.current_dir();
    let guest = tools::conda(shell, "guests", &TOOLCHAIN)?;
    let home = std::env::home_dir().context("no home folder")?;
    let cargo_home = shell.var_os("CARGO_HOME").map_or(home.join(".cargo"), PathBuf::from);
    let _inside = guest.push_dir("plugins");
    cmd!(guest, "cargo fetch --quiet --locked").quiet().run()?;

    let mut flags = vec![
        format!("-Clink-arg=-zstack-size={STACK_BYTES}"),
        r#"--cfg=getrandom_backend="custom""#.to_owned(),
        format!("--remap-path-prefix={}=.", root.display()),
    ];
    for registry in shell.read_dir(cargo_home.join("registry/src"))? {
        flags.push(format!("--remap-path-prefix={}=crates", registry.display()));
    }
    guest.set_var("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
    guest.set_var("CARGO_TARGET_DIR", root.join("target/guests"));
    guest.set_var("CC_wasm32_unknown_unknown", "clang-22");
    guest.set_var("AR_wasm32_unknown_unknown", "llvm-ar");
    guest.set_var("CC_SHELL_ESCAPED_FLAGS", "1");
    Ok(guest.clone())
}

/// tree-sitter has its own headers of the C library, which most grammars do not look for. SQLite cannot be built with them.
pub fn add_headers_for_grammars(guest: &Shell) -> Result<()> {
    let headers = folder_of_crate(guest, "tree-sitter-language")?.join("wasm/include");
    guest.set_var(C_FLAGS, format!("-idirafter{headers:?}"));
    Ok(())
}

/// Where the sources are of a crate that the shell's workspace uses.
pub fn folder_of_crate(shell: &Shell, name: &str) -> Result<PathBuf> {
    let metadata = cmd!(shell, "cargo metadata --locked --format-version 1").quiet().read()?;
    let metadata: serde_json::Value = serde_json::from_str(&metadata)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let manifest =
        packages.find(|it| it["name"] == name).and_then(|it| it["manifest_path"].as_str());
    Ok(Path::new(manifest.with_context(|| format!("no crate {name}"))?).with_file_name(""))
}

/// Builds one guest's core module, and gives its path.
fn optimised(guest: &Shell, folder: &Path, which @ Guest(package): Guest<'_>) -> Result<PathBuf> {
    cmd!(guest, "cargo build --locked --release --package {package} --target {TARGET}").run()?;
    let linked = folder.join(TARGET).join(format!("release/{package}.wasm"));
    let optimised = folder.join(format!("{}.wasm", sha256(&guest.read_binary_file(&linked)?)));
    if !optimised.exists() {
        let partial = folder.join("partial.wasm");
        // For the libraries, the higher levels take minutes and gain little.
        let level = if which.is_isolate() { "-O3" } else { "-O1" };
        cmd!(guest, "wasm-opt {level} --strip-producers {linked} -o {partial}").run()?;
        std::fs::rename(partial, &optimised)?;
    }
    Ok(optimised)
}

/// Gives each of a guest's committed files.
fn build(shell: &Shell, which @ Guest(name): Guest<'_>) -> Result<[(String, Vec<u8>); 3]> {
    let (guest, folder) = (toolchain(shell)?, shell.current_dir().join("target/guests"));
    build_helper(shell, "snapshot")?;
    shell.create_dir(&folder)?;
    let modules = if which.is_isolate() { runtime_modules(shell)? } else { Vec::new() };
    if name == "code" {
        add_headers_for_grammars(&guest)?;
    }
    if which.is_isolate() {
        let profile = shell.current_dir().join(PROFILE);
        // Named by its content, so that Cargo sees a change.
        let indexed =
            folder.join(format!("{}.profdata", sha256(&shell.read_binary_file(&profile)?)));
        cmd!(guest, "llvm-profdata merge {profile} --output {indexed}").quiet().run()?;
        guest.set_var(C_FLAGS, format!("-fprofile-use={indexed:?} {PROFILE_FLAGS}"));
    }

    let (core, component) =
        (optimised(&guest, &folder, which)?, folder.join(format!("{name}.wasm")));
    cmd!(shell, "target/debug/snapshot {core} {component} {modules...}").quiet().run()?;
    let bytes = shell.read_binary_file(component)?;
    Ok([
        (format!("{}/NOTICES.md", which.folder()), notices::of(&guest, name)?.into_bytes()),
        (which.file("sha256"), sha256(&bytes).into_bytes()),
        (which.file("wasm"), bytes),
    ])
}

pub fn build_helper(shell: &Shell, name: &str) -> Result<()> {
    // With a test among the targets, features are resolved as for the tests, which lets both use one
    // build of wasmtime.
    Ok(cmd!(shell, "cargo build --locked --workspace --bin {name} --test template").run()?)
}

/// The isolate's JavaScript, with its main module first.
fn runtime_modules(shell: &Shell) -> Result<Vec<String>> {
    let mut modules = modules_in(shell, &["plugins/isolate/js", "sdk-guest/js"])?;
    modules.sort_by_key(|path| path != MAIN_MODULE);
    Ok(modules)
}

fn modules_in(shell: &Shell, folders: &[&str]) -> Result<Vec<String>> {
    Ok(files_in(shell, folders)?.into_iter().filter(|path| path.ends_with(".js")).collect())
}
