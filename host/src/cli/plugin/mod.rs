//! `turnbox plugin`.

mod build;
mod cases;
mod installed;
mod obtain;
mod project;
mod python;
mod registry;
mod signature;
mod sources;
mod summary;
mod toolchain;
mod trial;

use std::path::PathBuf;

use clap::{Args, Subcommand};

use self::obtain::ObtainArgs;
use self::project::Language;
use self::trial::TrialArgs;
use super::Exit;
use super::flags::TurnArgs;

/// What `build` makes in a project, and `add` looks for there.
const BUILT: &str = "plugin.wasm";

const EXAMPLE: &str = r#"From nothing to a tool:
  turnbox plugin new words --lang python && cd words
  turnbox plugin build
  turnbox plugin add .
  turnbox call words_count '{"path": "app.py"}'"#;

#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct PluginArgs {
    #[command(subcommand)]
    command: Command,
    /// The configuration [default: $TURNBOX_HOME/config.yaml, if it exists]
    #[arg(long, value_name = "FILE", global = true)]
    config: Option<PathBuf>,
    /// Print the result as one line of JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Write a project with one working tool, in a new folder
    New {
        /// The plugin's name, and its folder
        name: PathBuf,
        /// The language to write it in
        #[arg(long, value_enum, default_value_t = Language::Rust)]
        lang: Language,
    },
    /// Build a project into plugin.wasm
    Build {
        /// The project's folder
        #[arg(default_value = ".")]
        path: PathBuf,
        /// Keep debug information, and do not optimise (Rust and C)
        #[arg(long)]
        debug: bool,
    },
    /// Call a tool of a plugin without installing it
    Try {
        /// A project, which is built first; a .wasm; or oci://REGISTRY/NAME:TAG
        #[arg(long, value_name = "PLACE", default_value = ".")]
        from: PathBuf,
        /// Do not ask first. For a project, it never does
        #[arg(short, long)]
        yes: bool,
        #[command(flatten)]
        how: ObtainArgs,
        #[command(flatten)]
        trial: Box<TrialArgs>,
    },
    /// Build a project and call a tool of it, again at each change
    Dev {
        /// The project's folder
        #[arg(long, value_name = "DIR", default_value = ".")]
        from: PathBuf,
        #[command(flatten)]
        trial: Box<TrialArgs>,
    },
    /// Build a project, and run its cases.yaml in the real host
    Test {
        /// The project's folder
        #[arg(default_value = ".")]
        path: PathBuf,
        /// Run only the cases with this in their name
        #[arg(long, value_name = "WORDS")]
        only: Option<String>,
        /// Name files and lines when it crashes
        #[arg(long)]
        debug: bool,
    },
    /// Show what a plugin asks for, and install it if you agree
    Add {
        /// A .wasm component, a project that has been built, or oci://REGISTRY/NAME:TAG
        #[arg(default_value = ".")]
        path: PathBuf,
        /// Do not ask first
        #[arg(short, long)]
        yes: bool,
        #[command(flatten)]
        how: ObtainArgs,
    },
    /// Put a plugin in an OCI registry
    Push {
        /// oci://REGISTRY/NAME:TAG
        reference: String,
        /// A .wasm component, or a project that has been built
        #[arg(default_value = ".")]
        path: PathBuf,
    },
    /// Install what their tags now name, for the plugins that came from a registry
    Update {
        /// Only this one
        name: Option<String>,
        /// Do not ask first, unless one requests more than it did
        #[arg(short, long)]
        yes: bool,
    },
    /// List the installed plugins
    List,
    /// Uninstall a plugin
    Remove {
        /// A name from `turnbox plugin list`
        name: String,
    },
}

pub async fn dispatch(PluginArgs { command, config, json }: PluginArgs) -> Exit {
    let flags = TurnArgs { config, json, ..TurnArgs::default() };
    match command {
        Command::New { name, lang } => project::create(&name, lang, json),
        Command::Build { path, debug } => build::build(&path, debug, json),
        Command::Try { from, yes, how, trial } => trial::try_once(&from, &how, yes, &trial).await,
        Command::Dev { from, trial } => trial::develop(from, &trial).await,
        Command::Test { path, only, debug } => {
            cases::test(&path, only.as_deref(), debug, &flags).await
        }
        Command::Add { path, yes, how } => installed::add(&path, &how, yes, &flags).await,
        Command::Push { reference, path } => registry::push(&reference, &path, &flags).await,
        Command::Update { name, yes } => installed::update(name, yes, &flags).await,
        Command::List => installed::list(&flags),
        Command::Remove { name } => installed::remove(&name, &flags),
    }
}
