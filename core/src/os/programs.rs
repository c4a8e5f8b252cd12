//! Finding the programs that the host runs for itself.

use std::env;
use std::path::{Path, PathBuf};

/// Looks along the `PATH`, but not where that depends on the current folder.
pub fn find_program(name: &str) -> Option<PathBuf> {
    find_program_in(name, &search_path())
}

fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

pub fn find_program_in(name: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    let folders = folders.iter().map(PathBuf::as_path).filter(|folder| folder.is_absolute());
    let given = Some(Path::new(name)).filter(|path| path.is_absolute()).map(PathBuf::from);
    let with_endings = |stem: PathBuf| {
        super::PROGRAM_ENDINGS.iter().map(move |ending| {
            let mut file = stem.clone();
            file.as_mut_os_string().push(ending);
            file
        })
    };
    let stems = given.into_iter().chain(folders.map(|folder| folder.join(name)));
    stems.flat_map(with_endings).find(|path| path.is_file())
}

/// Whether a path is relative, or stands or leads through a link in a place that `is_workspace`.
pub fn could_be_supplied(path: &Path, is_workspace: impl Fn(&Path) -> bool) -> bool {
    let mut places = path.ancestors().filter_map(|place| super::canonical(place).ok());
    path.is_relative() || places.any(|place| is_workspace(&place))
}

/// As [`find_program`], but never one that `workspace`, a real path, could have supplied.
pub fn find_program_outside(name: &str, workspace: &Path) -> Option<PathBuf> {
    let mut folders = search_path();
    folders.retain(|folder| !could_be_supplied(folder, |real| real.starts_with(workspace)));
    find_program_in(name, &folders)
}
