//! Applying the safety guards to a command, before the gate checks it.

use std::path::Path;

use turnbox_gate::need::RunCommand;
use turnbox_gate::{Aim, Checked, Error, Result, Sandbox, SshSandbox, Target, clipped, fail, size};

use super::guard::Place;
use super::reading::Whereabouts;
use super::{CommandRequest, Dialect, Input, Shell, environment, without_credentials};
use crate::os;

/// A command that the guards have looked at.
#[derive(Clone)]
pub(crate) struct Screened {
    pub(super) request: CommandRequest,
    whereabouts: Whereabouts,
    /// Whether it runs its input as commands, or why the guards refuse it.
    pub(super) verdict: Result<bool>,
}

/// The only thing that the shell will start.
pub(crate) type CheckedCommand = Checked<RunCommand, Screened>;

impl Target for Screened {
    const IS_COMMAND: bool = true;

    /// Its first line. The rest is often a file's content.
    fn label(&self) -> String {
        let lines = self.request.command.lines().map(str::trim);
        let mut lines = lines.filter(|it| !it.is_empty() && !it.starts_with('#'));
        let first = without_credentials(&clipped(lines.next().unwrap_or_default(), 1024));
        if lines.next().is_some() { first + " …" } else { first }
    }

    fn aim(&self) -> Option<Aim> {
        let input = match (&self.request.input, &self.verdict) {
            (Input::Text(text), Ok(true)) => Some(&**text),
            _ => None,
        };
        Some(Aim::Command(self.whereabouts.read(&self.request.command, input)))
    }

    fn objection(&self) -> Option<&Error> {
        self.verdict.as_ref().err()
    }
}

/// Text for a background process, which the guards have looked at if that is a shell.
pub(crate) struct ScreenedInput {
    pub(super) id: String,
    pub text: String,
    /// The process, and if it is a shell all that it will then have been sent.
    receiver: Option<(Screened, Option<String>)>,
    objection: Option<Error>,
}

impl Target for ScreenedInput {
    const IS_COMMAND: bool = true;

    /// Writing to a process is as much as starting it with that input.
    fn aim(&self) -> Option<Aim> {
        let (Screened { request, whereabouts, .. }, script) = self.receiver.as_ref()?;
        Some(Aim::Command(whereabouts.read(&request.command, script.as_deref())))
    }

    fn objection(&self) -> Option<&Error> {
        self.objection.as_ref()
    }
}

impl Shell {
    pub fn dialect(&self) -> Dialect {
        Dialect::of(&self.authority.grant.sandbox)
    }

    pub fn screen(&self, request: CommandRequest) -> Screened {
        let cwd = request.cwd.as_deref();
        let whereabouts = Whereabouts::new(self.folders(cwd), cwd, &self.authority.grant);
        Screened { verdict: self.judge(&request, whereabouts.place()), request, whereabouts }
    }

    pub fn screen_input(&self, id: String, text: String) -> ScreenedInput {
        let about = self.background(&id).ok().map(|(_, about)| about);
        let script = about.as_ref().and_then(|about| about.script.as_ref());
        let (script, objection) =
            match script.map(|script| self.with_input(&script.lock(), &text)).transpose() {
                Ok(script) => (script, None),
                Err(objection) => (None, Some(objection)),
            };
        let receiver = about.map(|about| (about.command.clone(), script));
        ScreenedInput { id, text, receiver, objection }
    }

    /// The home folder and the command's own, as far as the guards can know them.
    pub(super) fn folders(&self, cwd: Option<&str>) -> [String; 2] {
        let grant = &self.authority.grant;
        let home = match &grant.sandbox {
            Sandbox::Ssh(SshSandbox { user: Some(user), .. }) if user != "root" => {
                Path::new("/home").join(user)
            }
            Sandbox::Ssh(SshSandbox { user: Some(_), .. }) => "/root".into(),
            _ => std::env::home_dir().unwrap_or("/root".into()),
        };
        let enter = |from: &Path, to: Option<&str>| {
            let to = Path::new(to.unwrap_or_default());
            to.strip_prefix("~").map_or(from.join(to), |rest| home.join(rest))
        };
        let start = match &grant.sandbox {
            Sandbox::Ssh(ssh) => enter(&home, ssh.workdir.as_deref()),
            _ => {
                grant.workspace.clone().or_else(|| std::env::current_dir().ok()).unwrap_or_default()
            }
        };
        [&home, &enter(&start, cwd)].map(os::rooted)
    }

    fn judge(
        &self,
        CommandRequest { command, cwd, input, .. }: &CommandRequest,
        place: Place<'_>,
    ) -> Result<bool> {
        if command.trim().is_empty()
            || command.contains('\0')
            || cwd.as_ref().is_some_and(|cwd| cwd.contains('\0'))
        {
            fail!(
                BadRequest,
                "`command` must not be empty, and neither it nor `cwd` can hold a NUL."
            );
        }
        let most = self.dialect().max_command_bytes();
        if command.len() > most {
            fail!(
                BadRequest,
                "`command` can be {}. Put it in a script file, and run that.",
                size(most)
            );
        }
        let runs_input = self.screen_text(command, place)?;
        if let (Input::Text(text), true) = (input, runs_input) {
            self.screen_text(text, place)?;
        }
        Ok(runs_input)
    }

    /// A withheld variable would expand to nothing, and the command would go on to do the wrong thing.
    fn screen_text(&self, script: &str, place: Place<'_>) -> Result<bool> {
        let (findings, grant) = (self.dialect().screen(script, place)?, &self.authority.grant);
        let is_missing = |name: &&String| {
            environment::is_withheld(name, &self.shells.engine.secrets)
                && !environment::is_among(name, &grant.passed_variables)
                && !matches!(grant.sandbox, Sandbox::Ssh(_))
        };
        if let Some(name) = findings.inherited.iter().find(is_missing) {
            fail!(
                PermissionDenied,
                "The command uses ${name}, which is withheld from commands as a secret, and would be empty. \
                 Ask the operator to add it to the agent's `pass_env`, or set it in the command."
            );
        }
        Ok(findings.runs_input)
    }

    /// Gives what a shell has been sent, with `text` after it, if the guards pass that.
    pub(super) fn with_input(
        &self,
        (folder, sent): &(String, String),
        text: &str,
    ) -> Result<String> {
        let ([home, _], whole) = (&self.folders(None), format!("{sent}{text}"));
        self.screen_text(&whole, Place { home, folder }).map(|_| whole)
    }
}
