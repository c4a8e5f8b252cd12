//! Finding the file that an `import` names, as a bundler does for a browser.

use std::io;
use std::path::{Component, Path, PathBuf};

use oxc_resolver::{FileMetadata, FileSystem, ResolveError, ResolveOptions, ResolverGeneric};
use turnbox_gate::need::ReadFiles;
use turnbox_gate::{Permit, Result, clipped, error, fail};

use super::tree::Kind;
use super::{Files, Label, Reader, path};

const ENDINGS: [&str; 7] = [".js", ".ts", ".mjs", ".mts", ".cjs", ".cts", ".json"];

/// The workspace as a disk of its own, whose root is `/`. All of it is read through the gate.
struct Disk(Option<(Files, Permit<ReadFiles>)>);

fn in_workspace(path: &Path) -> String {
    let names = path.components().filter(|part| matches!(part, Component::Normal(_)));
    names.map(|name| name.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/")
}

impl Disk {
    fn with<T>(
        &self,
        path: &Path,
        body: impl FnOnce(&Reader<'_>, &str) -> Result<T>,
    ) -> io::Result<T> {
        let (files, permit) = self.0.as_ref().ok_or(io::ErrorKind::NotFound)?;
        let path = in_workspace(path);
        files.read_here(permit, |reader| body(reader, &path)).map_err(io::Error::other)
    }
}

impl FileSystem for Disk {
    fn new() -> Self {
        Self(None)
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.read_to_string(path).map(String::into_bytes)
    }

    fn read_to_string(&self, path: &Path) -> io::Result<String> {
        self.metadata(path)?;
        self.with(path, |reader, path| reader.text(path, &Label::default()))
    }

    fn metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        let kind = self
            .with(path, |reader, path| reader.locate(path).and_then(|it| it.view.kind(&it.real)))?;
        let kind = kind.ok_or(io::ErrorKind::NotFound)?;
        Ok(FileMetadata::new(kind == Kind::File, kind == Kind::Folder, false))
    }

    fn symlink_metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        self.metadata(path)
    }

    fn read_link(&self, path: &Path) -> Result<PathBuf, ResolveError> {
        Err(ResolveError::PathNotSupported(path.to_owned()))
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.to_owned())
    }
}

fn options(is_require: bool) -> ResolveOptions {
    let words = |words: &[&str]| words.iter().copied().map(String::from).collect::<Vec<_>>();
    ResolveOptions {
        alias_fields: vec![words(&["browser"])],
        condition_names: words(&["browser", if is_require { "require" } else { "import" }]),
        // TypeScript imports `./a.ts` as `./a.js`.
        extension_alias: vec![(".js".into(), words(&[".js", ".ts"]))],
        extensions: words(&ENDINGS),
        main_fields: words(if is_require {
            &["browser", "main"]
        } else {
            &["browser", "module", "main"]
        }),
        node_path: false,
        // The workspace follows them itself, and only within it.
        symlinks: false,
        ..ResolveOptions::default()
    }
}

impl Files {
    /// Gives the module's real path, or nothing for one that its package leaves out in a browser.
    /// `importer` is a file's path.
    pub async fn find_module(
        &self,
        permit: Permit<ReadFiles>,
        specifier: String,
        importer: String,
        is_require: bool,
    ) -> Result<String> {
        let disk = Some((self.clone(), permit.clone()));
        let find = move |reader: &Reader<'_>| {
            let folder = path::split(&importer).0;
            // Above the root, the resolver would stay at it and find another file.
            if specifier.starts_with('.') {
                reader.locate(&path::join(folder, &specifier))?;
            }
            let resolver =
                ResolverGeneric::new_with_file_system(Disk(disk.clone()), options(is_require));
            let found = match resolver.resolve(Path::new("/").join(folder), &specifier) {
                Ok(found) => in_workspace(found.path()),
                Err(ResolveError::Ignored(_)) => return Ok(String::new()),
                Err(cause) => return Err(not_found(&specifier, &importer, &cause)),
            };
            if !ENDINGS.iter().any(|ending| found.ends_with(ending)) {
                fail!(
                    ImportRefused,
                    "{found} is no JavaScript, TypeScript or JSON. Read it with fs."
                );
            }
            Ok(reader.locate(&found)?.real.to_string())
        };
        self.read(permit, find).await
    }
}

fn not_found(specifier: &str, importer: &str, cause: &ResolveError) -> turnbox_gate::Error {
    let importer = if importer.is_empty() { "the script" } else { importer };
    match cause {
        ResolveError::NotFound(_) | ResolveError::ExtensionAlias(..)
            if specifier.starts_with(['.', '/']) =>
        {
            error!(
                ImportRefused,
                "{importer} imports it, and there is no such file. Check the path."
            )
        }
        ResolveError::NotFound(_) => error!(
            ImportRefused,
            "{importer} imports it, and no node_modules in the workspace has it. Node's own modules are not here."
        ),
        other => {
            error!(ImportRefused, "{}.", clipped(other.to_string().trim_end_matches('.'), 500))
        }
    }
}
