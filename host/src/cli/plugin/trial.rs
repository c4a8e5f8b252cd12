//! `turnbox plugin try` and `dev`: calling a tool of a plugin that is not installed.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;

use super::obtain::ObtainArgs;
use super::{build, installed, sources, summary};
use crate::cli::args::CallArgs;
use crate::cli::{Exit, Stop, call, terminal};

/// How often `dev` looks at the project's files.
const PERIOD: Duration = Duration::from_millis(200);

#[derive(Args)]
pub struct TrialArgs {
    /// Name files and lines when it crashes
    #[arg(long)]
    debug: bool,
    #[command(flatten)]
    call: CallArgs,
}

/// A project is the operator's own, and is built first. Anything else is agreed to.
pub async fn try_once(place: &Path, how: &ObtainArgs, yes: bool, args: &TrialArgs) -> Exit {
    let (mut setup, is_project) = (call::setup(&args.call)?, place.is_dir());
    setup.is_debugging = args.debug;
    let place = if is_project { &build::make(place, args.debug)? } else { place };
    let obtained = how.obtain(place, &setup).await?;
    let host = setup.watched_host()?;
    let candidate = obtained.examine(&host).await?;
    if !is_project {
        terminal::note(&summary::of(&candidate.plugin));
        installed::agree(yes, "Try it?", "The plugin was not tried. Answer `y`, or pass --yes.")?;
    }
    let tools: Vec<_> = candidate.plugin.manifest.tools.iter().map(|tool| &*tool.name).collect();
    if !tools.contains(&&*args.call.tool) {
        return Err(usage!(
            "The plugin has no tool `{}`. It has {}.",
            args.call.tool,
            tools.join(", ")
        ));
    }
    host.0.plugins.put_on_trial(candidate, &host.0.catalogue)?;
    call::call_on(&host, &setup, &args.call).await
}

/// Goes on until it is interrupted.
pub async fn develop(project: PathBuf, args: &TrialArgs) -> Exit {
    if args.call.input == "-" || !project.is_dir() {
        return Err(usage!(
            "`dev` needs a project's folder, and the input as an argument, to use again."
        ));
    }
    loop {
        let built_from = sources::with_times(&project)?;
        match try_once(&project, &ObtainArgs::default(), true, args).await {
            Err(Stop::Failed(error)) => terminal::error(&error.to_string()),
            Err(Stop::Usage(message)) if project.join(super::BUILT).exists() => {
                terminal::error(&message)
            }
            Err(stop @ Stop::Usage(_)) => return Err(stop),
            _ => {}
        }
        terminal::note("Waiting for a change. Ctrl-C stops.");
        while sources::with_times(&project)? == built_from {
            tokio::time::sleep(PERIOD).await;
        }
    }
}
