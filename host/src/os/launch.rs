//! What is said to [`super::process`], and what it says back, on any system.

use std::ffi::OsStr;
use std::io::PipeReader;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// A program to start. Its paths are as [`super::name_to_text`] gives them, and the rest as [`super::word_to_text`] does.
#[derive(Debug, Serialize, Deserialize)]
pub struct Launch {
    pub program: String,
    pub arguments: Vec<String>,
    /// All of it: nothing is inherited.
    pub environment: Vec<(String, String)>,
    pub folder: String,
    pub confinement: Option<Box<Confinement>>,
    /// How to end it if the host goes.
    pub when_orphaned: Stop,
}

impl Launch {
    /// With no variables, and no confinement.
    pub fn new(
        program: &Path,
        arguments: &[impl AsRef<str>],
        folder: impl AsRef<OsStr>,
        when_orphaned: Stop,
    ) -> Self {
        let [program, folder] = [program.as_ref(), folder.as_ref()].map(super::name_to_text);
        let arguments = arguments.iter().map(|it| it.as_ref().to_owned()).collect();
        let (environment, confinement) = (Vec::new(), None);
        Self { program, arguments, environment, folder, confinement, when_orphaned }
    }

    /// Gives `command` the arguments and the folder.
    pub(super) fn place<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        let arguments = self.arguments.iter().map(|argument| super::word_from_text(argument));
        command.args(arguments).current_dir(super::name_from_text(&self.folder))
    }

    /// Likewise, and the variables in place of the host's.
    pub(super) fn fill<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        let variables = self.environment.iter();
        let word = super::word_from_text;
        self.place(command)
            .env_clear()
            .envs(variables.map(|(name, value)| (word(name), word(value))))
    }
}

/// What a program in the native sandbox may reach. It may read all that is not hidden.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Confinement {
    pub hidden: Vec<String>,
    /// Folders that it may read, and whose sockets it may use, even inside a hidden one.
    pub readable: Vec<String>,
    pub writable: Vec<String>,
    pub has_network: bool,
    pub level: Level,
    /// A folder whose `in` it may only write files in, and whose `out` it may only read files in.
    pub pipes: Option<String>,
    pub covers: Vec<Cover>,
}

/// A mount of `source` on `target`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cover {
    pub source: String,
    pub target: String,
    pub is_read_only: bool,
}

/// What the native sandbox can do on this kernel, beyond files and the network.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Level {
    /// Whether it can allow some Unix sockets and not others. If not, it allows none.
    pub has_sockets: bool,
    /// Whether it keeps signals in, and programs away from abstract sockets.
    pub shields_processes: bool,
}

/// Where a program's standard streams lead.
#[derive(Default)]
pub struct Streams {
    /// Without one, its input is empty.
    pub input: Option<PipeReader>,
    /// Whether it gets the host's input, and any of the host's outputs that is a terminal.
    pub is_attached: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

/// How to end a tree of processes.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Stop {
    /// Whether to ask them to end, before the wait.
    pub asks_first: bool,
    /// How long to wait before killing whatever is left.
    pub grace: Duration,
}

#[derive(Debug)]
pub enum Event<'a> {
    Output(Stream, &'a [u8]),
    /// The first process has ended with this status, and all that it printed has been given.
    Exited(i32),
    NotStarted(String),
    /// The deadline has come.
    Overdue,
    /// Nothing of the tree is left. This is the last event.
    Gone,
}
