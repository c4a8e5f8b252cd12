//! Installs the packages outside the checkout, and runs the README's examples with each.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::tools::{self, NPM};
use crate::{dist, files};

const UV: &str = "uv==0.14.0";
const ANSWER: &str = "Printer on fire";
const GREETING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"check","version":"1"}}}"#;

/// An empty project with the README's examples, and state of its own.
struct Project {
    shell: Shell,
    root: PathBuf,
    _folder: xshell::TempDir,
}

impl Project {
    fn new(shell: &Shell) -> Result<Self> {
        let (shell, root, folder) =
            (tools::node(shell)?, shell.current_dir(), shell.create_temp_dir()?);
        let readme = shell.read_file("README.md")?;
        shell.change_dir(folder.path());
        for (file, start) in
            [("example.py", "from turnbox import"), ("example.mts", "import { Host")]
        {
            let example = readme.split("```").find_map(|block| Some(&block[block.find(start)?..]));
            shell.write_file(file, example.context("the README has no such example")?)?;
        }
        shell.write_file("package.json", "{}")?;
        shell.create_dir("repo")?;
        shell.set_var("TURNBOX_HOME", folder.path().join("home"));
        shell.set_var("TURNBOX_CACHE", folder.path().join("cache"));
        Ok(Self { shell, root, _folder: folder })
    }

    /// `source` is what pip is given.
    fn try_python(&self, source: &Path) -> Result<()> {
        let shell = &self.shell;
        let python = tools::venv(shell, &shell.current_dir().join("venv"))?;
        cmd!(shell, "{python} -m pip install --quiet {source}").run()?;
        expect(cmd!(shell, "{python} example.py"), ANSWER)
    }

    fn try_node(&self, sources: &[PathBuf]) -> Result<()> {
        let shell = &self.shell;
        cmd!(shell, "{NPM} install --no-audit --no-fund {sources...} zod@4 tsx@4 typescript@7 @types/node@22").run()?;
        cmd!(shell, "{NPM} exec --no -- tsc --noEmit --strict --module nodenext --target es2022 --types node example.mts").run()?;
        expect(cmd!(shell, "{NPM} exec --no -- tsx example.mts"), ANSWER)?;
        serves(cmd!(shell, "{NPM} exec --no -- turnbox mcp"))
    }
}

fn expect(command: Cmd<'_>, wanted: &str) -> Result<()> {
    let (shown, started) = (command.to_string(), Instant::now());
    let printed = command.read()?;
    ensure!(printed.contains(wanted), "`{shown}` printed {printed:?}");
    println!("{:5.2} s  {shown}", started.elapsed().as_secs_f64());
    Ok(())
}

fn serves(command: Cmd<'_>) -> Result<()> {
    expect(command.stdin(format!("{GREETING}\n")), "serverInfo")
}

/// What `cargo xtask dist` has left.
pub fn check_built(shell: &Shell) -> Result<()> {
    let uvx = tools::python(shell, "uv", &[UV])?.with_file_name("uvx");
    let (folder, project) = (shell.current_dir().join(dist::FOLDER), Project::new(shell)?);
    let (all, shell) = (shell.read_dir(&folder)?, &project.shell);
    for line in shell.read_file(folder.join("SHA256SUMS"))?.lines() {
        let (sum, name) = line.split_once("  ").context("a checksum has no name")?;
        ensure!(
            files::sha256(&shell.read_binary_file(folder.join(name))?) == sum,
            "{name} has changed"
        );
    }
    let ending = |endings: &[&str]| -> Vec<_> {
        all.iter()
            .filter(|path| endings.iter().any(|it| path.to_string_lossy().ends_with(it)))
            .cloned()
            .collect()
    };
    let wheel = ending(&[".whl"]).pop().context("there is no wheel")?;
    project.try_python(&wheel)?;
    serves(cmd!(shell, "{uvx} --quiet --no-cache --from {wheel} turnbox mcp"))?;
    project.try_node(&ending(&[".tgz"]))?;

    let archive = ending(&[".tar.gz", ".zip"]).pop().context("there is no archive")?;
    let unpacked = shell.create_dir("archive")?;
    cmd!(shell, "tar -xf {archive} -C {unpacked} --strip-components=1").run()?;
    let binary = unpacked.join(format!("bin/turnbox{EXE_SUFFIX}"));
    expect(cmd!(shell, "{binary} run -e '6 * 7'"), "42")?;
    expect(cmd!(shell, "{binary} run --language python -e '85 // 2'"), "42")?;
    ensure!(
        !shell.path_exists("cache/compiled"),
        "a guest was compiled, though the packages carry them all"
    );
    Ok(())
}

/// The last commit. The builds are debug ones, and share the checkout's own.
pub fn check_from_git(shell: &Shell) -> Result<()> {
    let project = Project::new(shell)?;
    let url = PathBuf::from(format!("git+file://{}", project.root.display()));
    project.shell.set_var("CARGO_TARGET_DIR", project.root.join("target"));
    project.shell.set_var("MATURIN_PEP517_ARGS", "--profile dev");
    project.shell.set_var("TURNBOX_PROFILE", "dev");
    project.try_python(&url)?;
    project.try_node(&[url])
}
