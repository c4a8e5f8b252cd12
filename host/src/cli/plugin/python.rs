//! Building a plugin in Python, which is gathering its files. The host has the interpreter.

use std::path::{Path, PathBuf};

use turnbox_core::run::filesystem::Tree;
use turnbox_gate::{Result, fail, size};

use super::build::fetch_once;
use super::project::{read, write};
use super::toolchain::Program;
use super::{BUILT, sources};
use crate::cli::terminal;
use crate::os;
use crate::run::python::{MAX_BYTES, pack};

const REQUIREMENTS: &str = "requirements.txt";
const NATIVE: [&str; 4] = ["dll", "dylib", "pyd", "so"];

pub fn build(project: &Path) -> Result<()> {
    let has_ending = |path: &Path, endings: &[&str]| {
        path.extension().is_some_and(|own| endings.iter().any(|it| own == *it))
    };
    if project.join("turnbox.py").exists() {
        terminal::note(
            "turnbox.py is not used, since the host supplies `turnbox`. Replace it with the folder `turnbox` \
             of a new project, and take componentize-py out of requirements.txt. CHANGELOG.md says what differs.",
        );
    }
    let mut files = Tree::new();
    let mut add = |folder: &Path, path: &Path| {
        read(&folder.join(path)).map(|bytes| _ = files.insert(os::name_to_text(path), bytes.into()))
    };
    if let Some(packages) = fetch(project)? {
        let is_left_out = |path: &Path| {
            path == "bin" || has_ending(path, &["pyc", "pyi"]) || path.ends_with("RECORD")
        };
        for path in sources::files_in(&packages, is_left_out)? {
            if has_ending(&path, &NATIVE) {
                terminal::note(&format!("{} is native code, and is left out.", path.display()));
            } else {
                add(&packages, &path)?;
            }
        }
    }
    // The host has the library. Any other file could be a key that was never meant to be shared.
    let is_wanted = |path: &PathBuf| {
        let is_library = path.starts_with("turnbox") || path == Path::new("turnbox.py");
        path.starts_with(sources::DATA) || (has_ending(path, &["py"]) && !is_library)
    };
    sources::of(project)?.into_iter().filter(is_wanted).try_for_each(|path| add(project, &path))?;
    let bytes: usize = files.iter().map(|(path, bytes)| path.len() + bytes.len() + 16).sum();
    if bytes > MAX_BYTES {
        fail!(
            TooLarge,
            "The plugin's files come to {}, and can be {}. Leave some packages or data out.",
            size(bytes),
            size(MAX_BYTES)
        );
    }
    write(&project.join(BUILT), &pack(&files))
}

/// Gives the folder that has just what the project requires, if that is anything.
fn fetch(project: &Path) -> Result<Option<PathBuf>> {
    const INSTALL: &str = "Install Python 3.10 or later with venv; on Debian or Ubuntu, run \
        `sudo apt install python3-venv`.";
    let list = project.join(REQUIREMENTS);
    let listed = if list.exists() {
        turnbox_core::workspace::decode_text(REQUIREMENTS, &read(&list)?)?
    } else {
        String::new()
    };
    if listed.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#')) {
        return Ok(None);
    }
    let environment = project.join(".venv");
    let packages = environment.join("packages");
    let included = listed.lines().filter_map(|line| {
        let mut words = line.split_whitespace();
        words
            .next()
            .filter(|it| matches!(*it, "-r" | "-c" | "--requirement" | "--constraint"))
            .and(words.next())
    });
    let lists = Vec::from_iter(
        [REQUIREMENTS].into_iter().chain(included.filter(|it| project.join(it).is_file())),
    );
    fetch_once(project, &lists, &packages, || {
        let python = || Program::new(os::PYTHON, project, INSTALL);
        python().args(["-c", "import ensurepip, venv"]).require("Python's venv")?;
        python().args(["-m", "venv", ".venv"]).run()?;
        let own = environment.join(os::VENV_PROGRAMS).join("python");
        let inside = || Program::new(&own, project, "Delete .venv, and build again.");
        let install =
            ["-m", "pip", "install", "--quiet", "--no-compile", "-r", REQUIREMENTS, "--target"];
        inside().args(install).args([&packages]).run()?;
        // Tests and editors find them there, and what else is installed for those stays out of the plugin.
        let site = inside()
            .args(["-Xutf8", "-c", "import site; print(site.getsitepackages()[0])"])
            .read()?;
        write(
            &Path::new(site.trim_end()).join("turnbox-packages.pth"),
            packages.as_os_str().as_encoded_bytes(),
        )
    })?;
    Ok(Some(packages))
}
