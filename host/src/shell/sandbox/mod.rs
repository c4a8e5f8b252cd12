//! The places where a command can run.

mod credentials;
mod docker;
mod local;
mod masks;
mod ssh;

use std::path::{Path, PathBuf};

use turnbox_core::workspace::Mask;
use turnbox_gate::{Error, Result, Rule, Sandbox, error, fail, hint};

pub(crate) use self::masks::exposure;
use super::{Engine, environment, remote};
use crate::os::{self, Launch, name_to_text as text};
use crate::store::Scratch;

/// What a sandbox is set up for. Turns with equal settings share one.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Settings {
    pub sandbox: Sandbox,
    /// Its key.
    pub agent: String,
    /// Its real path.
    pub workspace: Option<PathBuf>,
    pub is_read_only: bool,
    pub passed_variables: Vec<String>,
    pub time_zone: Option<String>,
    /// The rules that deny, if any is on paths.
    pub denied: Vec<Rule>,
    /// What they come to on the disk, and which files those are: a mount does not outlast its file's replacement.
    pub masks: (Vec<Mask>, String),
}

impl Settings {
    /// Whether a command under these can reach no more than one under `other`.
    pub fn is_within(&self, other: &Self) -> bool {
        let is_same_place = (&self.sandbox, &self.workspace) == (&other.sandbox, &other.workspace);
        let hides_as_much = other.denied.iter().all(|rule| self.denied.contains(rule));
        ((is_same_place && hides_as_much) || other.sandbox == Sandbox::None)
            && self.passed_variables.iter().all(|name| other.passed_variables.contains(name))
    }
}

pub(super) struct Job<'a> {
    pub id: &'a str,
    pub command: &'a str,
    pub cwd: &'a str,
    /// To be set, whatever else is.
    pub variables: Vec<(String, String)>,
}

pub(super) struct Plan {
    pub launch: Launch,
    pub remote: Option<Remote>,
}

/// Says that the program is only a client, with `remote.sh` at its far end.
pub(super) struct Remote {
    pub opening: Vec<u8>,
    /// Makes the error for a client that ends before the command has, from what it said.
    pub unreachable: Box<dyn Fn(&str) -> Error + Send>,
}

#[async_trait::async_trait]
pub(super) trait Backend: Send + Sync {
    fn scratch(&self) -> &Scratch;

    /// Where commands find the scratch folder, if they can.
    fn scratch_inside(&self) -> Option<String>;

    /// Where the SDK's named pipes are, if commands can open no socket.
    fn pipes(&self) -> Option<&Path> {
        None
    }

    async fn plan(&self, job: Job<'_>) -> Result<Plan>;
}

/// Fails, rather than give less than was asked for.
pub(super) fn set_up(engine: &Engine, settings: &Settings) -> Result<Box<dyn Backend>> {
    Ok(match &settings.sandbox {
        Sandbox::None => Box::new(local::Local::new(engine, settings, None)?),
        Sandbox::Native(native) => Box::new(local::Local::new(engine, settings, Some(native))?),
        Sandbox::Docker(_) if cfg!(windows) => fail!(
            Unavailable,
            "The docker sandbox cannot be used on Windows, whose paths and pipes a container lacks. Run turnbox in WSL, or choose `ssh`."
        ),
        Sandbox::Docker(docker) => Box::new(docker::Docker::new(engine, settings, docker)?),
        Sandbox::Ssh(ssh) => Box::new(ssh::Ssh::new(engine, ssh)?),
        other => fail!(Unavailable, "This host has no `{}` sandbox.", other.name()),
    })
}

/// Neither Landlock nor a mount can take part of a folder away from whoever can write in it.
fn refuse_own_files(engine: &Engine, folder: &Path) -> Result<()> {
    if let Some(own) = engine.own_files.real_paths().find(|own| own.starts_with(folder)) {
        fail!(
            Unavailable,
            "The sandbox cannot hide turnbox's {}, which is inside {}. Move it out, or give the \
             turn a narrower folder.",
            own.display(),
            folder.display()
        );
    }
    Ok(())
}

/// A program that the host runs for itself: with its whole environment, and outside the workspace.
/// It is never taken from `writable`, where the sandbox's commands could have put it.
fn client(
    name: &str,
    arguments: Vec<String>,
    scratch: &Scratch,
    writable: Option<&Path>,
) -> Result<Launch> {
    let found =
        writable.map_or_else(|| os::find_program(name), |it| os::find_program_outside(name, it));
    let program = found.ok_or_else(|| {
        error!(
            Unavailable,
            "The sandbox needs `{name}`, which is not on the PATH. Install it, or choose another \
             sandbox{}.",
            hint!("; `turnbox doctor` shows which work")
        )
    })?;
    let launch = Launch::new(&program, &arguments, &scratch.path, remote::STOP);
    Ok(Launch { environment: environment::all().collect(), ..launch })
}
