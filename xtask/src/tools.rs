//! Installs outside programs: where it can, under `target/tools`, once for each list of versions.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

pub const NODE: &str = "nodejs=22.22.3";
pub const POSTGRES: &str = "postgresql=18";
pub const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };
const VENV_PYTHON: &str = if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" };
pub const RATTLER: &str = "py-rattler==0.30.0";

/// Runs `install` unless it has already succeeded in `folder` for this same `recipe`.
pub fn once(
    shell: &Shell,
    folder: &str,
    recipe: &str,
    install: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let folder = shell.current_dir().join(folder);
    let stamp = folder.join(".installed");
    if shell.read_file(&stamp).ok().as_deref() != Some(recipe) {
        shell.remove_path(&folder)?;
        install(&folder)?;
        shell.write_file(stamp, recipe)?;
    }
    Ok(folder)
}

/// Installs conda-forge packages, and gives a shell that finds their programs first.
pub fn conda(shell: &Shell, name: &str, packages: &[&str]) -> Result<Shell> {
    let prefix = once(shell, &format!("target/tools/{name}"), &packages.join(" "), |prefix| {
        let works = |program: &&str| cmd!(shell, "{program} --version").quiet().output().is_ok();
        match ["micromamba", "mamba", "conda"].into_iter().find(works) {
            Some(manager) => {
                let channel = ["--override-channels", "--channel", "conda-forge"];
                cmd!(shell, "{manager} create -q -y -p {prefix} {channel...} {packages...}")
                    .run()?;
            }
            None => {
                let python = python(shell, "rattler", &[RATTLER])
                    .context("the tools need micromamba, or Python 3 with venv; install either")?;
                cmd!(shell, "{python} xtask/install_conda.py {prefix} {packages...}").run()?;
            }
        }
        Ok(())
    })?;
    with_path(shell, &prefix.join("bin"))
}

/// A shell that finds the programs in `folder` first.
pub fn with_path(shell: &Shell, folder: &Path) -> Result<Shell> {
    let inherited = shell.var_os("PATH").unwrap_or_default();
    let path = [folder.to_owned()].into_iter().chain(env::split_paths(&inherited));
    let shell = shell.clone();
    shell.set_var("PATH", env::join_paths(path)?);
    Ok(shell)
}

/// A shell with Node. On Windows that is the machine's own.
pub fn node(shell: &Shell) -> Result<Shell> {
    if cfg!(windows) { Ok(shell.clone()) } else { conda(shell, "node", &[NODE]) }
}

/// Unpacks conda-forge's packages for Windows, without what they depend on, and gives their folder.
pub fn conda_for_windows(shell: &Shell, name: &str, packages: &[&str]) -> Result<PathBuf> {
    let manager = conda(shell, "micromamba", &["micromamba=2"])?;
    once(shell, &format!("target/tools/{name}"), &packages.join(" "), |prefix| {
        let options =
            ["--platform=win-64", "--no-deps", "--override-channels", "--channel=conda-forge"];
        Ok(cmd!(manager, "micromamba create -q -y -p {prefix} {options...} {packages...}").run()?)
    })
}

/// Installs Debian packages on the system, unless the file that goes with each is there.
pub fn apt(shell: &Shell, packages: &[(&str, &str)]) -> Result<()> {
    let missing = packages.iter().filter(|(_, file)| !shell.path_exists(file));
    let missing: &Vec<_> = &missing.map(|(package, _)| *package).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let sudo = if cmd!(shell, "id -u").quiet().read()? == "0" { "env" } else { "sudo" };
    let apt = || cmd!(shell, "{sudo} DEBIAN_FRONTEND=noninteractive apt-get -qq");
    apt()
        .arg("update")
        .run()
        .and_then(|()| apt().args(["install", "-y", "--no-install-recommends"]).args(missing).run())
        .with_context(|| format!("the checks need Debian's or Ubuntu's {}", missing.join(", ")))
}

/// Installs PyPI packages in a virtual environment, and gives its interpreter.
pub fn python(shell: &Shell, name: &str, packages: &[&str]) -> Result<PathBuf> {
    let folder = once(shell, &format!("target/tools/{name}"), &packages.join(" "), |folder| {
        let python = venv(shell, folder)?;
        Ok(cmd!(shell, "{python} -m pip install --quiet {packages...}").run()?)
    })?;
    Ok(folder.join(VENV_PYTHON))
}

/// Makes a virtual environment, and gives its interpreter.
pub fn venv(shell: &Shell, folder: &Path) -> Result<PathBuf> {
    let python = if cfg!(windows) { "python" } else { "python3" };
    cmd!(shell, "{python} -m venv {folder}").run()?;
    Ok(folder.join(VENV_PYTHON))
}

/// Installs the npm packages that `project` locks, without running their install scripts.
pub fn npm(shell: &Shell, project: &str) -> Result<()> {
    let lock = shell.read_file(format!("{project}/package-lock.json"))?;
    once(shell, &format!("{project}/node_modules"), &lock, |_| {
        let _inside = shell.push_dir(project);
        Ok(cmd!(shell, "{NPM} ci --no-audit --no-fund --ignore-scripts").run()?)
    })
    .map(drop)
}
