//! Commands on this machine: the sandboxes `none` and `native`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use turnbox_core::store::create_folder;
use turnbox_gate::{NativeSandbox, Result, clipped, error, fail};

use super::{Backend, Job, Plan, Settings, credentials, masks, refuse_own_files, text};
use crate::os::{self, Confinement, Launch, Stop};
use crate::shell::{Engine, environment, local_launch, local_shell};
use crate::store::Scratch;

/// Enough to remove a lock file after Ctrl-C has ended the host.
const WHEN_ORPHANED: Stop = Stop { asks_first: true, grace: Duration::from_millis(250) };

pub struct Local {
    scratch: Scratch,
    shell: PathBuf,
    workspace: PathBuf,
    secrets: Vec<String>,
    confinement: Option<Confinement>,
    /// Apart from `scratch`, which commands may list and read.
    pipes: Option<Scratch>,
}

impl Local {
    pub fn new(
        engine: &Engine,
        settings: &Settings,
        native: Option<&NativeSandbox>,
    ) -> Result<Self> {
        let scratch = Scratch::new(&engine.scratch, "local")?;
        let mut confinement = native
            .map(|native| confinement(engine, settings, native, &scratch.path))
            .transpose()?;
        let mut pipes = None;
        if let Some(confinement) = confinement.as_mut().filter(|it| !it.level.has_sockets) {
            let folder = &pipes.insert(Scratch::new(&engine.scratch, "pipes")?).path;
            confinement.pipes = Some(text(folder));
        }
        let workspace =
            settings.workspace.clone().or_else(|| std::env::current_dir().ok()).unwrap_or_default();
        let (shell, secrets) = (local_shell(settings.workspace.as_deref()), engine.secrets.clone());
        Ok(Self { scratch, shell, workspace, secrets, confinement, pipes })
    }

    fn launch(&self, Job { command, cwd, mut variables, .. }: Job<'_>) -> Result<Launch> {
        let folder = self.workspace.join(shellexpand::path::tilde(&os::name_from_text(cwd)));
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
            let temporary = text(temporary(&self.scratch.path));
            // zsh has a variable of its own, for the files of here-documents.
            variables.push(("TMPPREFIX".to_owned(), format!("{temporary}/zsh")));
            variables.push(("TMPDIR".to_owned(), temporary));
        }
        let mut environment = environment::without_secrets(&self.secrets);
        for (name, value) in variables {
            match environment.iter_mut().find(|(inherited, _)| os::is_same_name(inherited, &name)) {
                Some((_, options)) if name == "NODE_OPTIONS" => {
                    *options = format!("{options} {value}")
                }
                Some((_, inherited)) => *inherited = value,
                None => environment.push((name, value)),
            }
        }
        let launch = local_launch(&self.shell, command, environment, &folder, WHEN_ORPHANED);
        Ok(Launch { confinement: self.confinement.clone().map(Box::new), ..launch })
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
    let level = os::process::confinement_level().map_err(|why| {
        error!(Unavailable, "The native sandbox cannot be used here: {why}. Choose another.")
    })?;
    let mut writable = real_paths(&native.writable, "writable")?;
    let shown = [real_paths(&native.readable, "readable")?, writable.clone()].concat();
    let is_shown = |secret: &PathBuf| shown.iter().any(|path| secret.starts_with(path));
    let mut hidden: Vec<_> =
        credentials::in_home_folder().filter(|secret| !is_shown(secret)).collect();
    if let Some(workspace) = &settings.workspace
        && let Some(secret) = hidden.iter().find(|secret| secret.starts_with(workspace))
    {
        fail!(
            Unavailable,
            "The sandbox cannot hide {}, which is inside the workspace. Give the turn a narrower \
             folder, or name it in `native.readable`.",
            secret.display()
        );
    }
    // One file of a hidden folder, such as `~/.ssh/known_hosts`.
    let is_inside = |path: &&PathBuf| hidden.iter().any(|secret| path.starts_with(secret));
    let mut readable: Vec<_> = shown.iter().filter(is_inside).cloned().collect();
    readable.extend(settings.workspace.iter().cloned().chain([scratch.to_owned()]));
    hidden.extend(engine.own_files.real_paths());

    writable.extend(settings.workspace.clone());
    writable.iter().try_for_each(|folder| refuse_own_files(engine, folder))?;
    if settings.is_read_only {
        writable.clear();
    }
    create_folder(&temporary(scratch))?;
    writable.push(temporary(scratch));
    let [hidden, readable, writable] =
        [hidden, readable, writable].map(|paths| paths.iter().map(text).collect());
    let (has_network, covers) = (native.network, masks::covers(engine, &settings.masks.0)?);
    Ok(Confinement { hidden, readable, writable, has_network, level, pipes: None, covers })
}

fn real_paths(paths: &[PathBuf], key: &str) -> Result<Vec<PathBuf>> {
    let real = |path: &PathBuf| {
        os::canonical(path).map_err(|cause| {
            error!(Unavailable, "{}, in `native.{key}`: {cause}. Create it.", path.display())
        })
    };
    paths.iter().map(real).collect()
}

#[async_trait::async_trait]
impl Backend for Local {
    fn scratch(&self) -> &Scratch {
        &self.scratch
    }

    fn scratch_inside(&self) -> Option<String> {
        Some(text(&self.scratch.path))
    }

    fn pipes(&self) -> Option<&Path> {
        self.pipes.as_ref().map(|folder| &*folder.path)
    }

    async fn plan(&self, job: Job<'_>) -> Result<Plan> {
        Ok(Plan { launch: self.launch(job)?, remote: None })
    }
}
