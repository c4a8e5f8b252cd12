//! Running the programs that build a plugin.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use turnbox_gate::{Result, error, fail};

pub struct Program {
    pub command: Command,
    /// How to get it, as a sentence.
    install: &'static str,
}

impl Program {
    pub fn new(name: impl AsRef<OsStr>, project: &Path, install: &'static str) -> Self {
        let mut command = Command::new(name);
        command.current_dir(project).stdin(Stdio::null()).stderr(Stdio::inherit());
        Self { command, install }
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    /// Runs it with its output on standard error, which is where progress belongs.
    pub fn run(mut self) -> Result<()> {
        self.command.stdout(io::stderr());
        self.read().map(drop)
    }

    pub fn read(mut self) -> Result<String> {
        let output = self.output()?;
        if !output.status.success() {
            fail!(
                PluginError,
                "The build failed: `{}` ended with {}. Its own words are above.",
                self.name(),
                output.status
            );
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Runs it quietly, to find out whether a part of the toolchain is there.
    pub fn require(mut self, part: &str) -> Result<()> {
        self.command.stderr(Stdio::piped());
        let output = self.output()?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            let said = said.lines().find(|line| line.contains("rror")).unwrap_or_default();
            fail!(Unavailable, "{part} is not installed ({said}). {}", self.install);
        }
        Ok(())
    }

    fn output(&mut self) -> Result<Output> {
        self.command.output().map_err(|cause| {
            let problem = match cause.kind() {
                io::ErrorKind::NotFound => "is not installed".to_owned(),
                _ => format!("cannot be started: {cause}"),
            };
            error!(Unavailable, "`{}` {problem}. {}", self.name(), self.install)
        })
    }

    fn name(&self) -> String {
        let path = Path::new(self.command.get_program());
        path.file_name().unwrap_or_default().display().to_string()
    }
}
