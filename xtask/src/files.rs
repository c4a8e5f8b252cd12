//! The repository's own files.

use anyhow::Result;
use xshell::Shell;

/// Those at or under `paths`, in order, without hidden files and what a build leaves.
pub fn files_in(shell: &Shell, paths: &[&str]) -> Result<Vec<String>> {
    let mut files = Vec::new();
    for &path in paths {
        if !shell.current_dir().join(path).is_dir() {
            files.push(path.to_owned());
            continue;
        }
        for entry in shell.read_dir(path)? {
            let name = entry.file_name().unwrap_or_default().to_string_lossy();
            if !name.starts_with('.') && name != "target" {
                files.extend(files_in(shell, &[&format!("{path}/{name}")])?);
            }
        }
    }
    Ok(files)
}
