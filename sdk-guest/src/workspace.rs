//! The files of the turn's workspace. Reading needs the capability `read`, and changing `write`.
//!
//! Paths are relative to the workspace, with forward slashes. Each function is one call of the
//! budget, which is 100 by default, so use [`read_many`] and [`write_many`] for many files. Each
//! write is one change in the journal, and creates the folders that it needs.

use serde::Serialize;
use serde::de::DeserializeOwned;

#[cfg(target_family = "wasm")]
use crate::bindings::{self, host::workspace as host, owned};
#[cfg(not(target_family = "wasm"))]
use crate::testing;
use crate::{Error, Result};

/// A file or a folder.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// The last part of `path`.
    pub name: String,
    /// Where it is.
    pub path: String,
    /// Whether it is a folder.
    pub is_folder: bool,
    /// Its length in bytes; 0 for a folder.
    pub size: u64,
    /// When it last changed, in RFC 3339.
    pub modified: String,
}

/// A line that a search found.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hit {
    /// The file.
    pub path: String,
    /// The line's number, from 1.
    pub line: u64,
    /// The line, without its ending.
    pub text: String,
}

/// Reads a file of UTF-8, or UTF-16 with a byte order mark. Any other is `binary_file`.
pub fn read(path: &str) -> Result<String> {
    hosted!(host::read(path), testing::read(path))
}

/// Reads a file's exact bytes.
pub fn read_bytes(path: &str) -> Result<Vec<u8>> {
    hosted!(host::read_bytes(path), testing::read_bytes(path))
}

/// Reads a JSON file into a type.
pub fn read_json<T: DeserializeOwned>(path: &str) -> Result<T> {
    serde_json::from_str(&read(path)?)
        .map_err(|problem| Error::bad_request(format!("{path} cannot be read: {problem}.")))
}

/// Reads many text files in one call. Each succeeds or fails by itself.
pub fn read_many(paths: &[impl AsRef<str>]) -> Result<Vec<Result<String>>> {
    let paths: Vec<_> = paths.iter().map(AsRef::as_ref).collect();
    hosted!(bindings::read_many(&paths), Ok(paths.into_iter().map(testing::read).collect()))
}

/// Lists a folder, by name.
pub fn list(path: &str) -> Result<Vec<Entry>> {
    hosted!(
        host::list(path).map(|all| all.into_iter().map(Into::into).collect()),
        testing::list(path)
    )
}

/// Describes a path, if anything is there.
pub fn info(path: &str) -> Result<Option<Entry>> {
    hosted!(host::info(path).map(|entry| entry.map(Into::into)), Ok(testing::info(path)))
}

/// Says whether anything is at a path.
pub fn exists(path: &str) -> Result<bool> {
    Ok(info(path)?.is_some())
}

/// Finds the files that match a glob, in order. Skips version-control, dependency and cache
/// folders that the pattern does not name.
pub fn glob(pattern: &str) -> Result<Vec<String>> {
    hosted!(host::glob(pattern, None, &[]), testing::glob(pattern))
}

/// Finds the lines that match a regular expression, in the files that match one of the globs in
/// `include`; or in all files, if there are none.
pub fn grep(pattern: &str, include: &[&str]) -> Result<Vec<Hit>> {
    hosted!({
        let (pattern, include) = (pattern.into(), owned(include));
        let query = host::Query { pattern, path: None, include, regex: true, case_sensitive: true };
        host::search(&query).map(|all| all.into_iter().map(Into::into).collect())
    })
}

/// Creates or replaces a text file. One that is replaced keeps its encoding.
pub fn write(path: &str, text: &str) -> Result<()> {
    write_many([(path, text)])
}

/// Creates or replaces a file with exactly these bytes.
pub fn write_bytes(path: &str, bytes: &[u8]) -> Result<()> {
    hosted!(
        host::write(path, &host::Content::Bytes(bytes.into()), &host::Precondition::Any).map(drop),
        testing::write(path, bytes)
    )
}

/// Creates or replaces a JSON file, indented by two.
pub fn write_json(path: &str, value: &impl Serialize) -> Result<()> {
    let text = serde_json::to_string_pretty(value)? + "\n";
    hosted!(
        host::write_json(path, &text, &host::Precondition::Any).map(drop),
        testing::write(path, text.as_bytes())
    )
}

/// Creates or replaces many text files as one change: all of them, or none.
pub fn write_many(
    files: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
) -> Result<()> {
    let files: Vec<(String, String)> =
        files.into_iter().map(|(path, text)| (path.into(), text.into())).collect();
    hosted!(
        {
            let update = |(path, text)| host::Update {
                path,
                content: Some(host::Content::Text(text)),
                expect: host::Precondition::Any,
            };
            host::write_many(&files.into_iter().map(update).collect::<Vec<_>>()).map(drop)
        },
        files.iter().try_for_each(|(path, text)| testing::write(path, text.as_bytes()))
    )
}

/// Rewrites a text file, unless something else changes it meanwhile, which is `conflict`. It is two
/// calls.
pub fn update(path: &str, rewrite: impl FnOnce(String) -> Result<String>) -> Result<()> {
    #[cfg(not(target_family = "wasm"))]
    return write(path, &rewrite(read(path)?)?);
    #[cfg(target_family = "wasm")]
    {
        let file = hosted!(host::read_file(path, host::Form::Text))?;
        let unchanged = host::Precondition::Revision(file.revision.clone());
        hosted!(
            host::write(path, &host::Content::Text(rewrite(bindings::text_of(file))?), &unchanged)
                .map(drop)
        )
    }
}

/// Replaces literal text that stands in exactly one place; otherwise `conflict`.
pub fn edit(path: &str, old: &str, new: &str) -> Result<()> {
    hosted!(host::edit(path, old, new, false, None).map(drop), testing::edit(path, old, new))
}

/// Applies a unified diff, a git diff or a `*** Begin Patch` patch: all of it, or none.
pub fn apply_patch(patch: &str) -> Result<()> {
    hosted!(host::apply_patch(patch).map(drop))
}

/// Creates a folder. One that is already there is no error.
pub fn mkdir(path: &str) -> Result<()> {
    hosted!(host::mkdir(path).map(drop))
}

/// Moves a file or a folder to a path that is free.
pub fn rename(source: &str, destination: &str) -> Result<()> {
    hosted!(host::move_(source, destination, false).map(drop))
}

/// Copies a file or a folder to a path that is free.
pub fn copy(source: &str, destination: &str) -> Result<()> {
    hosted!(host::copy(source, destination, false).map(drop))
}

/// Removes a file or an empty folder.
pub fn remove(path: &str) -> Result<()> {
    hosted!(host::remove(path, false).map(drop), testing::remove(path))
}

/// Removes a file, or a folder and everything in it.
pub fn remove_all(path: &str) -> Result<()> {
    hosted!(host::remove(path, true).map(drop))
}
