//! `turnbox plugin build`: from a project's source to a component.

use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Value, json};
use turnbox_gate::{Error, Result, error, fail, size};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wit_bindgen_core::wit_parser::Resolve;
use wit_component::ComponentEncoder;

use super::BUILT;
use super::project::{inaccessible, write};
use super::toolchain::Program;
use crate::cli::{Exit, terminal};
use crate::os;

const WORLD: &str = "plugin";
/// Where the code that is generated from the WIT goes, for the compiler and for editors.
const BINDINGS: &str = "bindings";

type Builder = fn(&Path) -> Result<()>;

/// Each language, by the file that marks its projects.
const BUILDERS: [(&str, Builder); 4] =
    [("Cargo.toml", rust), ("app.py", python), ("plugin.js", javascript), ("turnbox.h", c)];

pub fn build(path: &Path, wants_json: bool) -> Exit {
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
    builder(&project)?;

    let built = path.join(BUILT);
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

fn rust(project: &Path) -> Result<()> {
    const TARGET: &str = "wasm32-unknown-unknown";
    const INSTALL: &str =
        "Install Rust from https://rustup.rs, then run `rustup target add wasm32-unknown-unknown`.";
    let rustc = Program::new(env::var_os("RUSTC").unwrap_or("rustc".into()), project, INSTALL);
    let library = rustc.args(["--print", "target-libdir", "--target", TARGET]).read()?;
    if !Path::new(library.trim_end()).is_dir() {
        fail!(
            Unavailable,
            "Rust's {TARGET} target is not installed. Run `rustup target add {TARGET}`."
        );
    }

    let cargo = Program::new("cargo", project, INSTALL).args(["build", "--release", "--lib"]);
    let messages =
        cargo.args(["--target", TARGET, "--message-format=json-render-diagnostics"]).read()?;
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
    componentise(&module, project)
}

fn c(project: &Path) -> Result<()> {
    const INSTALL: &str = "On Debian or Ubuntu, run `sudo apt install clang lld wasi-libc \
        libclang-rt-dev-wasm32`; elsewhere, install the WASI SDK and set WASI_SDK_PATH to it.";
    let compiler = env::var_os("WASI_SDK_PATH")
        .map_or("clang".into(), |sdk| Path::new(&sdk).join("bin/clang"));
    let clang = || {
        // The stack comes first, so that overflowing it traps rather than overwrites data.
        let linking =
            ["-mexec-model=reactor", "-Wl,--stack-first,-z,stack-size=1048576,--strip-debug"];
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
    let compile = clang().args(["-O2", "-Wall", "-I", BINDINGS]).args(sources).args(generated);
    compile.args(["-o"]).args([&module]).run()?;
    componentise(&project.join(module), project)
}

/// Writes wit-bindgen's files, and gives those that the compiler is to be handed.
fn c_bindings(project: &Path) -> Result<Vec<PathBuf>> {
    let (mut resolve, mut files) = (Resolve::new(), wit_bindgen_core::Files::default());
    let generated = resolve.push_path(project.join("wit")).and_then(|(package, _)| {
        let world = resolve.select_world(&[package], Some(WORLD))?;
        wit_bindgen_c::Opts::default().build().generate(&mut resolve, world, &mut files)
    });
    generated.map_err(|cause| {
        failed("The project's wit folder cannot be read", &format!("{cause:#}"))
    })?;
    let mut inputs = Vec::new();
    for (name, content) in files.iter() {
        let path = Path::new(BINDINGS).join(name);
        write(&project.join(&path), content)?;
        inputs.extend((!name.ends_with(".h")).then_some(path));
    }
    Ok(inputs)
}

fn python(project: &Path) -> Result<()> {
    const INSTALL: &str = "Install Python 3.10 or later with venv; on Debian or Ubuntu, run \
        `sudo apt install python3-venv`.";
    let environment = project.join(".venv");
    let inside = |name: &str| {
        let path = environment.join(os::VENV_PROGRAMS).join(name);
        let mut program = Program::new(path, project, "Delete .venv, and build again.");
        program.command.env("VIRTUAL_ENV", &environment);
        program
    };
    fetch_once(project, "requirements.txt", &environment, || {
        let python = || Program::new(os::PYTHON, project, INSTALL);
        python().args(["-c", "import ensurepip, venv"]).require("Python's venv")?;
        python().args(["-m", "venv", ".venv"]).run()?;
        inside("python").args(["-m", "pip", "install", "--quiet", "-r", "requirements.txt"]).run()
    })?;
    let componentize = || inside("componentize-py").args(["--quiet", "-d", "wit", "-w", WORLD]);
    let _ = fs::remove_dir_all(project.join(BINDINGS));
    componentize().args(["bindings", BINDINGS]).run()?;
    // It follows no link out of a folder, and projects may share one turnbox.py.
    let library = os::canonical(project.join("turnbox.py")).ok();
    let library = library.as_deref().and_then(Path::parent).filter(|folder| *folder != project);
    componentize()
        .args(["componentize", "app", "-o", BUILT, "-p", "."])
        .args(library.into_iter().flat_map(|folder| [Path::new("-p"), folder]))
        .run()
}

fn javascript(project: &Path) -> Result<()> {
    const INSTALL: &str = "Install Node.js 20 or later, with npm, from https://nodejs.org; on Debian, \
        run `sudo apt install nodejs npm`.";
    let npm = || Program::new(os::NPM, project, INSTALL);
    fetch_once(project, "package.json", &project.join("node_modules"), || {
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
        .args(["--disable", "http", "fetch-event"])
        .run()
}

/// Fetches a project's tools and libraries into `folder`, unless it has what `list` now names.
fn fetch_once(
    project: &Path,
    list: &str,
    folder: &Path,
    fetch: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let (path, stamp) = (project.join(list), folder.join(".turnbox-fetched"));
    let mut wanted = fs::read(&path).map_err(|cause| inaccessible(&path, &cause))?;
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
fn componentise(module: &Path, project: &Path) -> Result<()> {
    let module = fs::read(module).map_err(|cause| inaccessible(module, &cause))?;
    let component = ComponentEncoder::default()
        .validate(true)
        .module(&module)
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
