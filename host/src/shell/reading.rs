//! A command as rules see it.

use std::path::{Path, PathBuf};

use turnbox_core::workspace::real_path;
use turnbox_gate::{CommandLine, DockerSandbox, Grant, NamedFile, PathUse, Sandbox, protected};

use super::guard::{self, Certain, Place};
use crate::os;

/// Where a command would run.
#[derive(Clone)]
pub(super) struct Whereabouts {
    pub home: String,
    pub folder: String,
    /// None if that is on another machine.
    workspace: Option<PathBuf>,
    is_in_container: bool,
    /// Whether it has no `cwd` that climbs or is absolute.
    stays: bool,
}

impl Whereabouts {
    pub fn new([home, folder]: [String; 2], cwd: Option<&str>, grant: &Grant) -> Self {
        let workspace =
            grant.workspace.clone().filter(|_| !matches!(grant.sandbox, Sandbox::Ssh(_)));
        let stays = cwd.is_none_or(|cwd| !cwd.starts_with(['/', '~']) && !cwd.contains(".."));
        Self {
            home,
            folder,
            workspace,
            is_in_container: matches!(grant.sandbox, Sandbox::Docker(_)),
            stays,
        }
    }

    pub fn place(&self) -> Place<'_> {
        Place { home: &self.home, folder: &self.folder }
    }

    /// Where a path leads on this machine. None if commands run on another.
    fn real(&self, path: &str) -> Option<PathBuf> {
        let (workspace, path) =
            (self.workspace.as_ref()?, Path::new(&self.folder).join(os::name_from_text(path)));
        let mounted =
            path.strip_prefix(DockerSandbox::WORKSPACE).ok().filter(|_| self.is_in_container);
        Some(real_path(&mounted.map_or(path.clone(), |inside| workspace.join(inside))))
    }

    /// A word that happens to be a denied name is no file unless there is one.
    fn file(&self, used: PathUse, path: &str) -> Option<NamedFile> {
        let real = self.real(path).filter(|real| used == PathUse::Write || real.exists())?;
        let text = os::name_to_text(&real);
        let is_secret = real.is_file() && [path, &text].into_iter().any(protected::has_secret_name);
        Some(NamedFile { path: text, used, is_secret })
            .filter(|it| !it.path.starts_with("/dev/") && !it.path.starts_with("/proc/"))
    }

    /// `input` is what is written to it, if it runs that as commands.
    pub fn read(&self, command: &str, input: Option<&str>) -> CommandLine {
        let possible = guard::list([command].into_iter().chain(input), self.place());
        let mut files: Vec<_> =
            possible.files.iter().filter_map(|(used, path)| self.file(*used, path)).collect();
        // Elsewhere, the same words would be another project's tests, or another script.
        let is_inside = self
            .real("")
            .zip(self.workspace.as_ref())
            .map_or(self.stays, |(folder, top)| folder.starts_with(top));
        let certain = guard::understand(command).filter(|_| is_inside).and_then(
            |Certain { commands, written }| {
                let written = written.iter().map(|path| self.file(PathUse::Write, path));
                files.extend(written.collect::<Option<Vec<_>>>()?);
                Some(commands)
            },
        );
        CommandLine { possible: possible.commands, certain, files }
    }
}
