//! The language that a command is written in, and the shell that runs it.

use std::env;
use std::path::{Path, PathBuf};

use turnbox_gate::{Result, Sandbox};

use super::guard::{self, Certain, Findings, Place, Possible, powershell};
use crate::os::{self, Launch, Stop};

const POSIX_SHELLS: [&str; 6] = ["bash", "zsh", "sh", "dash", "ksh", "ash"];

/// Runs the command in [`COMMAND_VARIABLE`]. As an argument, the command would be unquoted twice.
const POWERSHELL_BOOTSTRAP: &str = include_str!("bootstrap.ps1");
pub(super) const COMMAND_VARIABLE: &str = "ARG_COMMAND";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Posix,
    PowerShell,
}

impl Dialect {
    /// That of commands on this machine.
    pub const LOCAL: Self = if cfg!(windows) { Self::PowerShell } else { Self::Posix };

    pub fn of(sandbox: &Sandbox) -> Self {
        if matches!(sandbox, Sandbox::None | Sandbox::Native(_)) {
            Self::LOCAL
        } else {
            Self::Posix
        }
    }

    /// Linux refuses an argument of 128 KiB, and Windows a variable of 32 KiB.
    pub(super) fn max_command_bytes(self) -> usize {
        match self {
            Self::Posix => 120 << 10,
            Self::PowerShell => 30 << 10,
        }
    }

    /// Text as one word.
    pub fn quoted(self, text: &str) -> String {
        match self {
            Self::Posix => format!("'{}'", text.replace('\'', r"'\''")),
            Self::PowerShell => {
                let doubled =
                    |c| powershell::is_single_quote(c).then_some(c).into_iter().chain([c]);
                format!("'{}'", text.chars().flat_map(doubled).collect::<String>())
            }
        }
    }

    /// The command that runs a program with just these words.
    pub fn running(self, words: &[String]) -> String {
        let words: Vec<_> = words.iter().map(|word| self.quoted(word)).collect();
        format!("{} {}", if self == Self::Posix { "exec" } else { "&" }, words.join(" "))
    }

    /// The command that sets a variable for all that follows it.
    pub fn setting(self, name: &str, value: &str) -> String {
        match self {
            Self::Posix => format!("export {name}={}", self.quoted(value)),
            Self::PowerShell => format!("$env:{name} = {}", self.quoted(value)),
        }
    }

    pub(super) fn screen(self, command: &str, place: Place<'_>) -> Result<Findings> {
        match self {
            Self::Posix => guard::screen(command, place),
            Self::PowerShell => powershell::screen(command, place),
        }
    }

    pub(super) fn list<'s>(
        self,
        scripts: impl Iterator<Item = &'s str>,
        place: Place<'_>,
    ) -> Possible {
        match self {
            Self::Posix => guard::list(scripts, place),
            Self::PowerShell => powershell::list(scripts, place),
        }
    }

    pub(super) fn understand(self, command: &str) -> Option<Certain> {
        match self {
            Self::Posix => guard::understand(command),
            Self::PowerShell => powershell::understand(command),
        }
    }
}

/// The shell of this machine's commands. An agent in `workspace` cannot have supplied it.
pub(crate) fn local_shell(workspace: Option<&Path>) -> PathBuf {
    match Dialect::LOCAL {
        Dialect::Posix => {
            // `$SHELL`, if it speaks the language that models write and that the guards read.
            let is_usable = |path: &PathBuf| {
                path.is_absolute()
                    && POSIX_SHELLS.iter().any(|it| path.ends_with(it))
                    && path.is_file()
            };
            let shells = env::var_os("SHELL").into_iter().chain(["/bin/bash".into()]);
            shells.map(PathBuf::from).find(is_usable).unwrap_or("/bin/sh".into())
        }
        Dialect::PowerShell => {
            const NEW: &str = "pwsh.exe";
            let windows = env::var_os("SystemRoot").unwrap_or(r"C:\Windows".into());
            let built_in =
                Path::new(&windows).join(r"System32\WindowsPowerShell\v1.0\powershell.exe");
            let new = workspace
                .map_or_else(|| os::find_program(NEW), |it| os::find_program_outside(NEW, it));
            new.unwrap_or(built_in)
        }
    }
}

/// Has a [`local_shell`] run `command`, with these variables.
pub(crate) fn local_launch(
    shell: &Path,
    command: &str,
    mut environment: Vec<(String, String)>,
    folder: &Path,
    when_orphaned: Stop,
) -> Launch {
    let arguments: &[&str] = match Dialect::LOCAL {
        Dialect::Posix => &["-c", "--", command],
        Dialect::PowerShell => {
            environment.push((COMMAND_VARIABLE.to_owned(), command.to_owned()));
            // `npm` is a script, which the default policy refuses. One that an administrator set still holds.
            &[
                "-NoLogo",
                "-NoProfile",
                "-NonInteractive",
                "-ExecutionPolicy",
                "Bypass",
                "-Command",
                POWERSHELL_BOOTSTRAP,
            ]
        }
    };
    Launch { environment, ..Launch::new(shell, arguments, folder, when_orphaned) }
}
