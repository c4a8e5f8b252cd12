//! A command as rules see it.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use turnbox_core::workspace::real_path;
use turnbox_gate::{
    CommandLine, DockerSandbox, Grant, NamedFile, PathUse, Sandbox, SimpleCommand, UNKNOWN,
    protected,
};

use super::Dialect;
use super::guard::{Certain, Place};
use crate::os;

/// How many files one command's words are followed to.
const MAX_FILES: usize = 10_000;

/// Where a command would run.
#[derive(Clone)]
pub(super) struct Whereabouts {
    pub home: String,
    pub folder: String,
    dialect: Dialect,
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
            dialect: Dialect::of(&grant.sandbox),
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
        let (workspace, folder) = (self.workspace.as_ref()?, os::name_from_text(&self.folder));
        let path = Path::new(&folder).join(os::name_from_text(path));
        let mounted =
            path.strip_prefix(DockerSandbox::WORKSPACE).ok().filter(|_| self.is_in_container);
        let path = mounted.map_or(path.clone(), |inside| workspace.join(inside));
        (path.starts_with(workspace) || os::flaw_in_drive(&path).is_none())
            .then(|| real_path(&path))
    }

    /// A word that happens to be a denied name is no file unless there is one.
    fn file(&self, used: PathUse, path: &str) -> Option<NamedFile> {
        let real = self.real(path).filter(|real| used == PathUse::Write || real.exists())?;
        let text = os::rooted(&real);
        let is_secret = real.is_file() && [path, &text].into_iter().any(protected::has_secret_name);
        Some(NamedFile { path: text, used, is_secret })
            .filter(|it| !it.path.starts_with("/dev/") && !it.path.starts_with("/proc/"))
    }

    /// The path, and what the shell would make of a glob in its last part.
    #[allow(
        clippy::disallowed_methods,
        reason = "a command can name any folder, and only the gate sees the names"
    )]
    fn expanded(&self, path: &str) -> Vec<String> {
        let is_powershell = self.dialect == Dialect::PowerShell;
        let found = || {
            let (folder, glob) =
                path.rsplit_once('/').filter(|(_, it)| it.contains(['*', '?', '[']))?;
            // Deep braces would exhaust the stack, and a single glob's matcher panics if it is too large.
            let parse = || GlobBuilder::new(glob).case_insensitive(is_powershell).build().ok();
            let parsed = (glob.matches('{').count() <= 64).then(parse)??;
            let matcher = GlobSet::builder().add(parsed).build().ok()?;
            let entries =
                self.real(&format!("{folder}/"))?.read_dir().ok()?.flatten().take(MAX_FILES);
            let names = entries.map(|entry| os::name_to_text(entry.file_name()));
            let is_found = |name: &String| {
                (is_powershell || name.starts_with('.') == glob.starts_with('.'))
                    && matcher.is_match(name)
            };
            Some(names.filter(is_found).map(|name| format!("{folder}/{name}")).collect())
        };
        [vec![path.to_owned()], found().unwrap_or_default()].concat()
    }

    fn is_inside(&self, folder: &str) -> Option<bool> {
        Some(self.real(folder)?.starts_with(self.workspace.as_ref()?))
    }

    /// One `cd` into a folder of the workspace is no more than a `cwd`, and needs no rule.
    fn drop_harmless_move(&self, commands: &mut Vec<SimpleCommand>) {
        let [SimpleCommand { words, .. }, _, ..] = &commands[..] else { return };
        if let [program, folder] = &words[..]
            && program == "cd"
            && !(folder.contains(UNKNOWN) || folder.contains("..") || folder.starts_with('-'))
            && self.is_inside(folder) == Some(true)
        {
            commands.remove(0);
        }
    }

    /// `input` is what is written to it, if it runs that as commands.
    pub fn read(&self, command: &str, input: Option<&str>) -> CommandLine {
        let possible = self.dialect.list([command].into_iter().chain(input), self.place());
        let named = possible
            .files
            .iter()
            .flat_map(|(used, path)| self.expanded(path).into_iter().map(|it| (*used, it)));
        let mut files: Vec<_> =
            named.take(MAX_FILES).filter_map(|(used, path)| self.file(used, &path)).collect();
        // Elsewhere, the same words would be another project's tests, or another script.
        let is_inside = self.is_inside("").unwrap_or(self.stays);
        let certain = self.dialect.understand(command).filter(|_| is_inside).and_then(
            |Certain { mut commands, written }| {
                self.drop_harmless_move(&mut commands);
                let written = written.iter().map(|path| self.file(PathUse::Write, path));
                files.extend(written.collect::<Option<Vec<_>>>()?);
                Some(commands)
            },
        );
        CommandLine { possible: possible.commands, certain, files }
    }
}
