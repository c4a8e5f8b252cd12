//! A program that the host starts for itself, from nothing that an agent could have written.

#![allow(
    clippy::disallowed_methods,
    reason = "these paths are the operator's, and must not be a workspace's"
)]

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use crate::os::{self, Launch, Piped};

pub struct Program {
    pub command: PathBuf,
    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub folder: PathBuf,
}

impl Program {
    /// The error says why it cannot be started.
    pub(in crate::mcp) fn launch(&self, workspaces: &BTreeSet<PathBuf>) -> Result<Launch, String> {
        // Through a link, both where it stands and where it leads count.
        let is_writable = |path: &Path| {
            let mut places = path.ancestors().filter_map(|place| place.canonicalize().ok());
            path.is_relative()
                || places
                    .any(|place| workspaces.iter().any(|workspace| place.starts_with(workspace)))
        };
        let mut environment = self.environment.clone();
        let mut folders = Vec::new();
        if let Some((_, path)) = environment.iter_mut().find(|(name, _)| name == "PATH") {
            folders.extend(
                env::split_paths(&os::name_from_text(path)).filter(|folder| !is_writable(folder)),
            );
            *path = os::name_to_text(&env::join_paths(&folders).unwrap_or_default());
        }
        let name = os::name_to_text(self.command.as_os_str());
        let program = os::find_program_in(&name, &folders).or_else(|| os::find_program(&name));
        let program = program.ok_or_else(|| format!("there is no program `{name}`"))?;
        if let Some(path) = [&program, &self.folder].into_iter().find(|path| is_writable(path)) {
            return Err(format!(
                "{} is inside a workspace, where an agent could change what runs. Keep it elsewhere, or narrow the workspace",
                path.display()
            ));
        }
        Ok(Launch {
            program: os::name_to_text(program.as_os_str()),
            arguments: self.arguments.clone(),
            environment,
            folder: os::name_to_text(self.folder.as_os_str()),
            confinement: None,
            when_orphaned: Piped::STOP,
        })
    }
}
