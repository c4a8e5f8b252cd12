//! Commands in a container, which is kept for the agent from one host to the next.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::Mutex;

use super::{Backend, Job, Plan, Remote, Settings, client, refuse_own_files, text};
use crate::error::{ErrorCode, Result, fail};
use crate::gate::DockerSandbox;
use crate::os::{self, Launch};
use crate::shell::{Engine, remote};
use crate::store::{Scratch, hash};
use crate::text::clipped;

/// Where the container has the scratch folders of the hosts that use it.
const MOUNT: &str = "/run/turnbox";
/// The container's first process. Waiting is how a shell reaps the orphans that it is given.
const IDLE: &str = "trap exit TERM; while :; do sleep 3600 & wait; done";
/// Enough to pull an image.
const PATIENCE: Duration = Duration::from_secs(600);

pub struct Docker {
    scratch: Scratch,
    command: Vec<String>,
    name: String,
    workspace: String,
    mounted: Option<PathBuf>,
    /// What follows `run`, and its hash.
    creation: (Vec<String>, String),
    is_known_to_run: Arc<AtomicBool>,
    starting: Mutex<()>,
}

impl Docker {
    pub fn new(engine: &Engine, settings: &Settings, docker: &DockerSandbox) -> Result<Self> {
        let Settings { agent, workspace, is_read_only, .. } = settings;
        let identity = hash(format!("{:?}", (&engine.scratch, workspace, is_read_only)).as_bytes());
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
            options.extend(places.iter().map(|place| mount(workspace, place, *is_read_only)));
        }
        options.extend((!docker.network).then(|| "--network=none".to_owned()));
        for (flag, value) in
            [("cpus", &docker.cpus), ("memory", &docker.memory), ("user", &docker.user)]
        {
            options.extend(value.as_ref().map(|value| format!("--{flag}={value}")));
        }
        options.extend(["--", &docker.image, "-c", IDLE].map(Into::into));
        // A container still has a folder that was deleted and made again under the same name.
        let folders = workspace.iter().chain([&shared]).map(|folder| os::identity(folder));
        let fingerprint = hash(format!("{options:?}{:?}", folders.collect::<Vec<_>>()).as_bytes());

        Ok(Self {
            scratch,
            command: docker.words().into_iter().map(Into::into).collect(),
            name,
            workspace: workspace.as_deref().map_or("/".to_owned(), text),
            mounted: workspace.clone(),
            creation: (options, fingerprint),
            is_known_to_run: Arc::default(),
            starting: Mutex::default(),
        })
    }

    fn client(&self, arguments: &[&str]) -> Result<Launch> {
        let (program, options) =
            self.command.split_first().map_or(("", &[][..]), |(first, rest)| (first, rest));
        client(
            program,
            options
                .iter()
                .map(String::as_str)
                .chain(arguments.iter().copied())
                .map(Into::into)
                .collect(),
            &self.scratch,
            self.mounted.as_deref(),
        )
    }

    /// Gives what the engine printed, or what it complained of.
    async fn ask(&self, arguments: &[&str]) -> Result<Result<String, String>> {
        let launch = self.client(arguments)?;
        let ran = tokio::task::spawn_blocking(move || os::run_detached(&launch, PATIENCE)).await;
        Ok(ran.unwrap_or_else(|cause| Err(cause.to_string())))
    }

    async fn is_current(&self) -> Result<Option<bool>> {
        let format = r#"{{.State.Running}} {{index .Config.Labels "turnbox.settings"}}"#;
        let found = self.ask(&["container", "inspect", "--format", format, &self.name]).await?;
        Ok(found.ok().map(|found| found.trim() == format!("true {}", self.creation.1)))
    }

    /// Starts the container, in place of one that has stopped or has other settings.
    async fn start(&self) -> Result<()> {
        let _alone = self.starting.lock().await;
        match self.is_current().await? {
            Some(true) => return Ok(()),
            Some(false) => drop(self.ask(&["rm", "--force", &self.name]).await?),
            None => {}
        }
        let label = format!("--label=turnbox.settings={}", self.creation.1);
        let run = ["run", "--detach", "--name", &self.name, &label].into_iter();
        let created = self
            .ask(&run.chain(self.creation.0.iter().map(String::as_str)).collect::<Vec<_>>())
            .await?;
        // Another host may have got there first.
        if let Err(said) = created
            && self.is_current().await? != Some(true)
        {
            fail!(
                Unavailable,
                "The container cannot be started: {}\nCheck the agent's `docker` settings; `turnbox \
                 doctor` checks the engine.",
                clipped(said.trim(), 2000)
            );
        }
        Ok(())
    }
}

/// The option's value is a line of CSV.
fn mount(source: &Path, target: &str, is_read_only: bool) -> String {
    let [source, target] = [&*text(source), target].map(|path| path.replace('"', "\"\""));
    let mode = if is_read_only { ",readonly" } else { "" };
    format!(r#"--mount=type=bind,"source={source}","target={target}"{mode}"#)
}

impl Backend for Docker {
    fn scratch(&self) -> &Scratch {
        &self.scratch
    }

    fn scratch_inside(&self) -> Option<String> {
        Some(format!("{MOUNT}/{}", self.scratch.path.file_name()?.display()))
    }

    fn plan<'a>(
        &'a self,
        Job { id, command, cwd, variables }: Job<'a>,
    ) -> BoxFuture<'a, Result<Plan>> {
        async move {
            if !self.is_known_to_run.load(Ordering::Relaxed) {
                self.start().await?;
                self.is_known_to_run.store(true, Ordering::Relaxed);
            }
            let is_known_to_run = self.is_known_to_run.clone();
            let unreachable = Box::new(move |said: &str| {
                is_known_to_run.store(false, Ordering::Relaxed);
                ErrorCode::Unavailable.because(format!(
                    "The container was lost: {said}\nThe next command starts it again."
                ))
            });
            let opening = remote::opening(id, [&self.workspace, cwd], command, &variables);
            let launch =
                self.client(&["exec", "--interactive", &self.name, "sh", "-c", remote::BOOTSTRAP])?;
            Ok(Plan { launch, remote: Some(Remote { opening, unreachable }) })
        }
        .boxed()
    }
}
