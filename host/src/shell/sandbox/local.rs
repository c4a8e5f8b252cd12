//! Commands on this machine: the sandboxes `none` and `native`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};

use super::{Backend, Job, Plan, Settings, refuse_own_files, text};
use crate::error::{ErrorCode, Result, fail};
use crate::folders::reached_from;
use crate::gate::NativeSandbox;
use crate::os::{self, Confinement, Launch, Stop};
use crate::shell::{Engine, environment};
use crate::store::{Scratch, create_folder};
use crate::text::clipped;

/// Enough to remove a lock file after Ctrl-C has ended the host.
const WHEN_ORPHANED: Stop = Stop { asks_first: true, grace: Duration::from_millis(250) };

pub struct Local {
    scratch: Scratch,
    shell: String,
    workspace: PathBuf,
    secrets: Vec<String>,
    confinement: Option<Confinement>,
}

impl Local {
    pub fn new(
        engine: &Engine,
        settings: &Settings,
        native: Option<&NativeSandbox>,
    ) -> Result<Self> {
        let scratch = Scratch::new(&engine.scratch, "local")?;
        let confinement = native
            .map(|native| confinement(engine, settings, native, &scratch.path))
            .transpose()?;
        let workspace =
            settings.workspace.clone().or_else(|| std::env::current_dir().ok()).unwrap_or_default();
        Ok(Self {
            scratch,
            shell: environment::user_shell(),
            workspace,
            secrets: engine.secrets.clone(),
            confinement,
        })
    }

    fn launch(&self, Job { command, cwd, mut variables, .. }: Job<'_>) -> Result<Launch> {
        let folder = reached_from(&self.workspace, Path::new(&os::name_from_text(cwd)));
        let folder: PathBuf = folder.components().collect();
        if !folder.is_dir() {
            fail!(
                NotFound,
                "There is no folder {}. `cwd` is relative to the workspace, or absolute.",
                clipped(&text(&folder), 300)
            );
        }
        variables.push(("PWD".to_owned(), text(&folder)));
        if self.confinement.is_some() {
            variables.push(("TMPDIR".to_owned(), text(&temporary(&self.scratch.path))));
        }
        let mut environment = environment::without_secrets(&self.secrets);
        for (name, value) in variables {
            match environment.iter_mut().find(|(inherited, _)| *inherited == name) {
                Some((_, options)) if name == "NODE_OPTIONS" => {
                    *options = format!("{options} {value}")
                }
                Some((_, inherited)) => *inherited = value,
                None => environment.push((name, value)),
            }
        }
        Ok(Launch {
            program: self.shell.clone(),
            arguments: ["-c", "--", command].map(Into::into).into(),
            environment,
            folder: text(&folder),
            confinement: self.confinement.clone(),
            when_orphaned: WHEN_ORPHANED,
        })
    }
}

fn temporary(scratch: &Path) -> PathBuf {
    scratch.join("tmp")
}

fn confinement(
    engine: &Engine,
    settings: &Settings,
    native: &NativeSandbox,
    scratch: &Path,
) -> Result<Confinement> {
    os::process::confinement_level().map_err(|why| {
        ErrorCode::Unavailable
            .because(format!("The native sandbox cannot be used here: {why}. Choose another."))
    })?;
    let more = native.writable.iter().map(|folder| {
        folder.canonicalize().map_err(|cause| {
            ErrorCode::Unavailable
                .because(format!("{}, in `native.writable`: {cause}. Create it.", folder.display()))
        })
    });
    let mut writable =
        settings.workspace.iter().cloned().map(Ok).chain(more).collect::<Result<Vec<_>>>()?;
    writable.iter().try_for_each(|folder| refuse_own_files(engine, folder))?;
    if settings.is_read_only {
        writable.clear();
    }
    create_folder(&temporary(scratch))?;
    writable.push(temporary(scratch));
    Ok(Confinement {
        hidden: engine.own_files.real_paths().map(|path| text(&path)).collect(),
        readable: settings.workspace.as_deref().into_iter().chain([scratch]).map(text).collect(),
        writable: writable.iter().map(|path| text(path)).collect(),
        has_network: native.network,
    })
}

impl Backend for Local {
    fn scratch(&self) -> &Scratch {
        &self.scratch
    }

    fn scratch_inside(&self) -> Option<String> {
        Some(text(&self.scratch.path))
    }

    fn plan<'a>(&'a self, job: Job<'a>) -> BoxFuture<'a, Result<Plan>> {
        ready(self.launch(job).map(|launch| Plan { launch, remote: None })).boxed()
    }
}
