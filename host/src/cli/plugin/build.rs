//! `turnbox plugin build`: from a project's source to a component.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Value, json};
use turnbox_gate::{Error, Result, error, fail, size};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wit_bindgen_core::wit_parser::{Resolve, WorldId};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};

use super::BUILT;
use super::project::{inaccessible, read, write};
use super::toolchain::Program;
use crate::cli::{Exit, terminal};
use crate::os;

const WORLD: &str = "plugin";
/// Where the code that is generated from the WIT goes, for the compiler and for editors.
const BINDINGS: &str = "bindings";

/// Whether a build is to keep debug information, and leave functions as they are written.
type IsDebug = bool;
type Builder = fn(&Path, IsDebug) -> Result<()>;

/// Each language, by the file that marks its projects.
const BUILDERS: [(&str, Builder); 5] = [
    ("Cargo.toml", rust),
    ("app.py", |project, _| super::python::build(project)),
    ("plugin.js", |project, _| javascript(project)),
    ("turnbox.h", c),
    ("go.mod", |project, _| go(project)),
];

/// Gives the path of what it made.
pub fn make(path: &Path, is_debug: bool) -> Exit<PathBuf> {
    let Some((_, builder)) = BUILDERS.iter().find(|(mark, _)| path.join(mark).is_file()) else {
        return Err(usage!(
            "The folder `{}` is not a plugin's project: it has none of {}. Go to one, or start one \
             with `turnbox plugin new`.",
            path.display(),
            BUILDERS.map(|(mark, _)| mark).join(", ")
        ));
    };
    let project = os::canonical(path).map_err(|cause| inaccessible(path, &cause))?;
    // After a failed build there must be no older one to add by mistake.
    let _ = fs::remove_file(project.join(BUILT));
    builder(&project, is_debug)?;
    Ok(path.join(BUILT))
}

pub fn build(path: &Path, is_debug: bool, wants_json: bool) -> Exit {
    let built = make(path, is_debug)?;
    let bytes = fs::metadata(&built).map_err(|cause| inaccessible(&built, &cause))?.len();
    terminal::either(
        wants_json,
        &json!({ "path": built.to_string_lossy(), "size": bytes }),
        &format!(
            "Built {} ({}). `turnbox plugin add {}` installs it.",
            built.display(),
            size(bytes),
            path.display()
        ),
    )
}

fn rust(project: &Path, is_debug: bool) -> Result<()> {
    const INSTALL: &str =
        "Install Rust from https://rustup.rs, then run `rustup target add wasm32-wasip1`.";
    let cargo = || Program::new("cargo", project, INSTALL);
    let metadata = cargo().args(["metadata", "--no-deps", "--format-version=1"]).read()?;
    let metadata: Value = serde_json::from_str(&metadata).unwrap_or_default();
    let is_own = |package: &&Value| {
        package["manifest_path"].as_str().map(Path::new) == Some(&project.join("Cargo.toml"))
    };
    let package = metadata["packages"].as_array().into_iter().flatten().find(is_own);
    let target = package.and_then(|it| it["metadata"]["turnbox"]["target"].as_str());
    let target = target.unwrap_or("wasm32-unknown-unknown");

    let rustc = Program::new(env::var_os("RUSTC").unwrap_or("rustc".into()), project, INSTALL);
    let library = rustc.args(["--print", "target-libdir", "--target", target]).read()?;
    if !Path::new(library.trim_end()).is_dir() {
        fail!(
            Unavailable,
            "Rust's {target} target is not installed. Run `rustup target add {target}`."
        );
    }
    let build =
        cargo().args(["build", "--lib", "--profile", if is_debug { "dev" } else { "release" }]);
    let messages =
        build.args(["--target", target, "--message-format=json-render-diagnostics"]).read()?;
    let module = messages
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter_map(|message| message["filenames"].as_array().cloned())
        .flatten()
        .filter_map(|file| file.as_str().map(PathBuf::from))
        .rfind(|file| file.extension().is_some_and(|ending| ending == "wasm"));
    let Some(module) = module else {
        fail!(
            PluginError,
            r#"Cargo built no .wasm. Put `crate-type = ["cdylib"]` under `[lib]` in Cargo.toml."#
        );
    };
    componentise(&read(&module)?, project)
}

fn c(project: &Path, is_debug: bool) -> Result<()> {
    const INSTALL: &str = "On Debian or Ubuntu, run `sudo apt install clang lld wasi-libc \
        libclang-rt-dev-wasm32`; elsewhere, install the WASI SDK and set WASI_SDK_PATH to it.";
    let compiler = env::var_os("WASI_SDK_PATH")
        .map_or("clang".into(), |sdk| Path::new(&sdk).join("bin/clang"));
    let clang = || {
        // The stack comes first, so that overflowing it traps rather than overwrites data.
        let linking = ["-mexec-model=reactor", "-Wl,--stack-first,-z,stack-size=1048576"];
        Program::new(&compiler, project, INSTALL).args(["--target=wasm32-wasi"]).args(linking)
    };
    let module = Path::new(BINDINGS).join("core.wasm");
    let generated = c_bindings(project)?;
    clang().args(["-xc", "-", "-o"]).args([&module]).require("clang's WASI target")?;

    let entries = fs::read_dir(project).map_err(|cause| inaccessible(project, &cause))?;
    let mut sources: Vec<_> =
        entries.flatten().map(|entry| Path::new(".").join(entry.file_name())).collect();
    sources.retain(|path| path.extension().is_some_and(|ending| ending == "c"));
    sources.sort();
    let level = if is_debug { ["-O0", "-g"] } else { ["-O2", "-Wl,--strip-debug"] };
    let compile = clang().args(level).args(["-Wall", "-I", BINDINGS]).args(sources).args(generated);
    compile.args(["-o"]).args([&module]).run()?;
    componentise(&read(&project.join(module))?, project)
}

/// The world that the project's own WIT has.
fn world_of(project: &Path) -> Result<(Resolve, WorldId)> {
    let mut resolve = Resolve::new();
    let world = resolve
        .push_path(project.join("wit"))
        .and_then(|(package, _)| resolve.select_world(&[package], Some(WORLD)));
    let world = world.map_err(|cause| {
        failed("The project's wit folder cannot be read", &format!("{cause:#}"))
    })?;
    Ok((resolve, world))
}

/// Writes wit-bindgen's files, and gives those that the compiler is to be handed.
fn c_bindings(project: &Path) -> Result<Vec<PathBuf>> {
    let ((mut resolve, world), mut files) =
        (world_of(project)?, wit_bindgen_core::Files::default());
    let generated =
        wit_bindgen_c::Opts::default().build().generate(&mut resolve, world, &mut files);
    generated
        .map_err(|cause| failed("The project's WIT has no form in C", &format!("{cause:#}")))?;
    let mut inputs = Vec::new();
    for (name, content) in files.iter() {
        let path = Path::new(BINDINGS).join(name);
        write(&project.join(&path), content)?;
        inputs.extend((!name.ends_with(".h")).then_some(path));
    }
    Ok(inputs)
}

fn go(project: &Path) -> Result<()> {
    const INSTALL: &str = "Install Go 1.24 or later, from https://go.dev/dl.";
    let (module, mut go) =
        (Path::new(BINDINGS).join("core.wasm"), Program::new("go", project, INSTALL));
    go.command.envs([("GOOS", "wasip1"), ("GOARCH", "wasm")]);
    go.args([
        "build",
        "-buildmode=c-shared",
        "-buildvcs=false",
        "-ldflags=-checklinkname=0",
        "-trimpath",
        "-o",
    ])
    .args([&module])
    .run()?;
    let (mut module, (resolve, world)) = (read(&project.join(module))?, world_of(project)?);
    embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)
        .map_err(|cause| failed("The module cannot be given its WIT", &format!("{cause:#}")))?;
    componentise(&module, project)
}

fn javascript(project: &Path) -> Result<()> {
    const INSTALL: &str = "Install Node.js 20 or later, with npm, from https://nodejs.org; on Debian, \
        run `sudo apt install nodejs npm`.";
    let npm = || Program::new(os::NPM, project, INSTALL);
    fetch_once(project, &["package.json"], &project.join("node_modules"), || {
        npm()
            .args(["install", "--include=dev", "--no-audit", "--no-fund", "--loglevel=error"])
            .run()
    })?;
    let jco = |command| npm().args(["exec", "--no", "--", "jco", command]);
    jco("guest-types")
        .args(["wit", "--world-name", WORLD, "--out-dir", BINDINGS, "--quiet"])
        .run()?;
    jco("componentize")
        .args(["plugin.js", "--wit", "wit", "--world-name", WORLD, "--out", BUILT])
        .args(["--bundle", "--bundle-config", "rolldown.config.js"])
        .args(["--disable", "fetch-event"])
        .run()
}

/// Fetches a project's tools and libraries into `folder`, unless it has what `lists` now name.
pub(super) fn fetch_once(
    project: &Path,
    lists: &[&str],
    folder: &Path,
    fetch: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let (list, stamp) = (lists.join(" or "), folder.join(".turnbox-fetched"));
    let texts = lists.iter().map(|list| read(&project.join(list)));
    let mut wanted = texts.collect::<Result<Vec<_>>>()?.concat();
    // A virtual environment does not survive a move.
    wanted.extend(project.as_os_str().as_encoded_bytes());
    if fs::read(&stamp).is_ok_and(|fetched| fetched == wanted) {
        return Ok(());
    }
    terminal::note(&format!("Fetching what {list} names into {}", folder.display()));
    let _ = fs::remove_dir_all(folder);
    fetch()?;
    write(&stamp, &wanted)
}

/// Wraps a core module, and adapts any WASI 0.1 imports that its C library has.
fn componentise(module: &[u8], project: &Path) -> Result<()> {
    // The linker for WASI 0.2 has done it.
    if wasmparser::Parser::is_component(module) {
        return write(&project.join(BUILT), module);
    }
    let component = ComponentEncoder::default()
        .validate(true)
        .module(module)
        .and_then(|encoder| {
            encoder.adapter(
                WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME,
                WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
            )
        })
        .and_then(|mut encoder| encoder.encode())
        .map_err(|cause| failed("The module cannot be made a component", &format!("{cause:#}")))?;
    write(&project.join(BUILT), &component)
}

fn failed(what: &str, cause: &str) -> Error {
    error!(PluginError, "{what}: {cause}. Compare the project with one from `turnbox plugin new`.")
}
