//! Which of a project's files a build is made from.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use turnbox_gate::{Result, error};
use walkdir::{DirEntry, WalkDir};

/// What builds leave in a project, besides hidden folders.
const MADE: [&str; 6] = ["__pycache__", "bindings", "build", "dist", "node_modules", "target"];
const ENDINGS: [&str; 10] = ["c", "cjs", "go", "h", "js", "mjs", "py", "rs", "ts", "wit"];
const LISTS: [&str; 4] = ["Cargo.toml", "go.mod", "package.json", "requirements.txt"];
/// Everything in this folder is a source.
pub const DATA: &str = "data";

/// The files under `folder`, by their paths from it, but for hidden ones and those in what `is_left_out` names.
pub fn files_in(folder: &Path, is_left_out: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let inside = |entry: &DirEntry| {
        entry.path().strip_prefix(folder).map(Path::to_owned).unwrap_or_default()
    };
    let is_kept = |entry: &DirEntry| {
        !entry.file_name().as_encoded_bytes().starts_with(b".") && !is_left_out(&inside(entry))
    };
    let mut files = Vec::new();
    for entry in WalkDir::new(folder)
        .min_depth(1)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_kept)
    {
        match entry {
            Ok(entry) => files.extend(entry.file_type().is_file().then(|| inside(&entry))),
            // An editor's lock is a link to nothing.
            Err(cause)
                if cause.io_error().is_some_and(|it| it.kind() == std::io::ErrorKind::NotFound) => {
            }
            Err(cause) => {
                return Err(error!(Unavailable, "{cause}. Check its path and permissions."));
            }
        }
    }
    Ok(files)
}

pub fn of(project: &Path) -> Result<Vec<PathBuf>> {
    let is_test = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_pythons =
            name == "conftest.py" || (name.starts_with("test_") && name.ends_with(".py"));
        path == "tests" || is_pythons || name.ends_with("_test.py") || name.ends_with("_test.go")
    };
    let is_made = |path: &Path| {
        let is_an_environment = project.join(path).join("pyvenv.cfg").exists();
        is_an_environment || MADE.iter().any(|made| path == *made) || path.ends_with(MADE[0])
    };
    let is_left_out = |path: &Path| !path.starts_with(DATA) && (is_test(path) || is_made(path));
    let mut files = files_in(project, is_left_out)?;
    files.retain(|path| {
        let has_ending = path.extension().is_some_and(|own| ENDINGS.iter().any(|it| own == *it));
        has_ending
            || path.starts_with(DATA)
            || path.starts_with("src")
            || LISTS.iter().any(|list| path.ends_with(list))
    });
    Ok(files)
}

/// Each, with when it last changed.
pub fn with_times(project: &Path) -> Result<Vec<(PathBuf, Option<SystemTime>)>> {
    let time = |path: &Path| project.join(path).metadata().and_then(|it| it.modified()).ok();
    Ok(of(project)?.into_iter().map(|path| (path.clone(), time(&path))).collect())
}
