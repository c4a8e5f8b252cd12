//! A program that the host starts for itself, from nothing that an agent could have written.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use crate::os::{self, Launch, Piped};

const SCRIPT_ENDINGS: [&str; 13] =
    ["bash", "cjs", "cts", "jar", "js", "mjs", "mts", "php", "pl", "py", "rb", "sh", "ts"];

pub struct Program {
    pub command: PathBuf,
    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub folder: PathBuf,
    /// Whether the folder is among the host's own, which a workspace may hold and its tools cannot reach.
    pub has_hosts_folder: bool,
}

impl Program {
    /// The arguments that may be what an interpreter runs: the first, and any named like a script.
    fn scripts(&self) -> impl Iterator<Item = PathBuf> {
        let is_script = |path: &Path| {
            path.extension().is_some_and(|ending| SCRIPT_ENDINGS.iter().any(|own| ending == *own))
        };
        let paths = self.arguments.iter().map(Path::new).enumerate();
        paths
            .filter(move |(index, path)| *index == 0 || is_script(path))
            .filter(|(_, path)| path.has_root() || path.iter().any(|part| part == ".."))
            .map(|(_, path)| self.folder.join(path))
            .filter(|path| !path.is_dir())
    }

    /// The error says why it cannot be started.
    pub(crate) fn launch(&self, workspaces: &BTreeSet<PathBuf>) -> Result<Launch, String> {
        let is_workspace = |real: &Path| workspaces.iter().any(|own| real.starts_with(own));
        let is_writable = |path: &Path| os::could_be_supplied(path, is_workspace);
        let mut environment = self.environment.clone();
        let mut folders = Vec::new();
        if let Some((_, path)) =
            environment.iter_mut().find(|(name, _)| os::is_same_name(name, "PATH"))
        {
            folders.extend(
                env::split_paths(&os::word_from_text(path)).filter(|folder| !is_writable(folder)),
            );
            *path = os::word_to_text(env::join_paths(&folders).unwrap_or_default());
        }
        let name = os::name_to_text(&self.command);
        let program = os::find_program_in(&name, &folders).or_else(|| os::find_program(&name));
        let program = program.ok_or_else(|| format!("there is no program `{name}`"))?;
        let folder = (!self.has_hosts_folder).then(|| self.folder.clone());
        let mut sources = [program.clone()].into_iter().chain(folder).chain(self.scripts());
        if let Some(path) = sources.find(|path| is_writable(path)) {
            return Err(format!(
                "{} is inside a workspace, where an agent could change what runs. Keep it elsewhere, or narrow the workspace",
                path.display()
            ));
        }
        Ok(Launch {
            environment,
            ..Launch::new(&program, &self.arguments, &self.folder, Piped::STOP)
        })
    }
}
