//! Commands in a container, which is kept for the agent from one host to the next.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use turnbox_core::store::{hash, unusable};
use turnbox_gate::{DockerSandbox, Result, clipped, error, fail, hint};

use super::{Backend, Job, Plan, Remote, Settings, client, masks, refuse_own_files, text};
use crate::os::{self, Cover, Launch};
use crate::shell::{Engine, remote};
use crate::store::Scratch;

/// Where the container has the scratch folders of the hosts that use it.
const MOUNT: &str = "/run/turnbox";
/// The container's first process. Waiting is how a shell reaps the orphans that it is given.
const IDLE: &str = "trap exit TERM; while :; do sleep 3600 & wait; done";
/// Enough to pull an image.
const TIME_LIMIT: Duration = Duration::from_secs(600);
/// Processes and threads.
const MAX_TASKS: &str = "--pids-limit=4096";

pub struct Docker {
    scratch_root: PathBuf,
    scratch: Scratch,
    command: Vec<String>,
    name: String,
    workspace: String,
    mounted: Option<PathBuf>,
    /// What follows `run`.
    options: Vec<String>,
    /// Tells the mounted folders from others that were made later under the same names.
    mounts: String,
    is_known_to_run: Arc<AtomicBool>,
}

impl Docker {
    pub fn new(engine: &Engine, settings: &Settings, docker: &DockerSandbox) -> Result<Self> {
        let Settings { agent, workspace, is_read_only, denied, masks: (masks, masked), .. } =
            settings;
        let rules: String = denied.iter().map(ToString::to_string).collect();
        let identity =
            hash(format!("{:?}{rules}", (&engine.scratch, workspace, is_read_only)).as_bytes());
        let name = format!("turnbox-{agent}-{identity:.8}");
        let scratch = Scratch::new(&engine.scratch, &name)?;
        let shared = engine.scratch.join(&name);

        let mut options = vec![
            format!("--label=turnbox.agent={agent}"),
            "--security-opt=no-new-privileges".to_owned(),
            "--entrypoint=sh".to_owned(),
            mount(&shared, MOUNT, true),
        ];
        if let Some(workspace) = workspace {
            refuse_own_files(engine, workspace)?;
            let mut places = vec![text(workspace), DockerSandbox::WORKSPACE.to_owned()];
            places.dedup();
            let (top, covers) = (text(workspace), masks::covers(engine, masks)?);
            for place in &places {
                let moved = |cover: &Cover| {
                    let inside = cover
                        .target
                        .strip_prefix(&top)
                        .filter(|it| it.is_empty() || it.starts_with('/'))?;
                    let source = os::name_from_text(&cover.source);
                    Some(mount(
                        source.as_ref(),
                        &format!("{place}{inside}"),
                        *is_read_only || cover.is_read_only,
                    ))
                };
                let is_covered = covers.iter().any(|cover| cover.target == top);
                options.extend((!is_covered).then(|| mount(workspace, place, *is_read_only)));
                options.extend(covers.iter().filter_map(moved));
            }
        }
        options.extend((!docker.network).then(|| "--network=none".to_owned()));
        for (flag, value) in
            [("cpus", &docker.cpus), ("memory", &docker.memory), ("user", &docker.user)]
        {
            options.extend(value.as_ref().map(|value| format!("--{flag}={value}")));
        }
        options.extend(["--", &docker.image, "-c", IDLE].map(Into::into));
        let folders = workspace.iter().chain([&shared]).map(|folder| os::identity(folder));
        let mounts = format!("{:?}{masked}", folders.collect::<Vec<_>>());

        Ok(Self {
            scratch_root: engine.scratch.clone(),
            scratch,
            command: docker.words().into_iter().map(Into::into).collect(),
            name,
            workspace: workspace.as_deref().map_or("/".to_owned(), text),
            mounted: workspace.clone(),
            options,
            mounts,
            is_known_to_run: Arc::default(),
        })
    }

    fn client(&self, arguments: &[&str]) -> Result<Launch> {
        let (program, options) =
            self.command.split_first().map_or(("", &[][..]), |(first, rest)| (first, rest));
        let arguments = options.iter().map(String::as_str).chain(arguments.iter().copied());
        client(program, arguments.map(Into::into).collect(), &self.scratch, self.mounted.as_deref())
    }

    /// Gives what the engine printed, or what it complained of.
    async fn ask(&self, arguments: &[&str]) -> Result<Result<String, String>> {
        let launch = self.client(arguments)?;
        os::unblock(move || Ok(os::run_detached(&launch, TIME_LIMIT))).await
    }

    /// Waits until no other host is starting the container. Gives the mounts that it last started with.
    async fn named_lock(&self) -> Result<(File, String)> {
        let file = Scratch::shared_file(&self.scratch_root, &self.name)?;
        let wait =
            move || file.lock().and_then(|()| io::read_to_string(&file)).map(|read| (file, read));
        os::unblock(|| Ok(wait())).await?.map_err(|cause| unusable(&self.scratch_root, &cause))
    }

    /// Starts the container. Only one that has other settings is replaced.
    async fn start(&self) -> Result<()> {
        let (mut record, last_mounts) = self.named_lock().await?;
        // The first is what new containers are labelled with. Those of 0.1.0 have the second.
        let labels =
            ["", &self.mounts].map(|more| hash(format!("{:?}{more}", self.options).as_bytes()));
        let format = r#"{{index .Config.Labels "turnbox.settings"}} {{.State.Status}}"#;
        let found = self.ask(&["container", "inspect", "--format", format, &self.name]).await?;
        let started = match found.as_ref().ok().and_then(|found| found.trim().split_once(' ')) {
            Some((label, status)) if labels.iter().any(|own| own == label) => {
                if status == "running" && last_mounts == self.mounts {
                    return Ok(());
                }
                // A running container still has a folder that was deleted and made again.
                self.ask(&["restart", "-t", "0", &self.name]).await?
            }
            other => {
                if other.is_some() {
                    drop(self.ask(&["rm", "--force", "--volumes", &self.name]).await?);
                }
                let label = format!("--label=turnbox.settings={}", labels[0]);
                let mut run = vec!["run", "--detach", "--name", &self.name, &label, MAX_TASKS];
                run.extend(self.options.iter().map(String::as_str));
                self.ask(&run).await?
            }
        };
        if let Err(said) = started {
            fail!(
                Unavailable,
                "The container cannot be started: {}\nCheck the agent's `docker` settings{}.",
                clipped(said.trim(), 2000),
                hint!("; `turnbox doctor` checks the engine")
            );
        }
        let emptied = record.set_len(0).and_then(|()| record.rewind());
        emptied
            .and_then(|()| record.write_all(self.mounts.as_bytes()))
            .map_err(|cause| unusable(&self.scratch_root, &cause))
    }
}

/// The option's value is a line of CSV.
fn mount(source: &Path, target: &str, is_read_only: bool) -> String {
    let [source, target] = [&*text(source), target].map(|path| path.replace('"', "\"\""));
    let mode = if is_read_only { ",readonly" } else { "" };
    format!(r#"--mount=type=bind,"source={source}","target={target}"{mode}"#)
}

#[async_trait::async_trait]
impl Backend for Docker {
    fn scratch(&self) -> &Scratch {
        &self.scratch
    }

    fn scratch_inside(&self) -> Option<String> {
        Some(format!("{MOUNT}/{}", self.scratch.path.file_name()?.display()))
    }

    async fn plan(&self, Job { id, command, cwd, variables }: Job<'_>) -> Result<Plan> {
        if !self.is_known_to_run.load(Ordering::Relaxed) {
            self.start().await?;
            self.is_known_to_run.store(true, Ordering::Relaxed);
        }
        let is_known_to_run = self.is_known_to_run.clone();
        let unreachable = Box::new(move |said: &str| {
            is_known_to_run.store(false, Ordering::Relaxed);
            error!(Unavailable, "The container was lost: {said}\nThe next command starts it again.")
        });
        let opening = remote::opening(id, [&self.workspace, cwd], command, &variables);
        let launch =
            self.client(&["exec", "--interactive", &self.name, "sh", "-c", remote::BOOTSTRAP])?;
        Ok(Plan { launch, remote: Some(Remote { opening, unreachable }) })
    }
}
