//! `turnbox plugin`.

mod build;
mod installed;
mod project;
mod toolchain;

use std::path::PathBuf;

use clap::{Args, Subcommand};

use self::project::Language;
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
    },
    /// Show what a plugin asks for, and install it if you agree
    Add {
        /// A .wasm component, or a project that has been built
        #[arg(default_value = ".")]
        path: PathBuf,
        /// Do not ask first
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
        Command::Build { path } => build::build(&path, json),
        Command::Add { path, yes } => installed::add(path, yes, &flags).await,
        Command::List => installed::list(&flags),
        Command::Remove { name } => installed::remove(&name, &flags),
    }
}
