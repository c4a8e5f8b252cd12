//! The repository's own files.

use anyhow::Result;
use sha2::{Digest, Sha256};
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
            if !name.starts_with('.') && !["__pycache__", "target"].contains(&&*name) {
                files.extend(files_in(shell, &[&format!("{path}/{name}")])?);
            }
        }
    }
    Ok(files)
}

/// Of the names and the bytes of all that is at or under `paths`.
pub fn digest_of(shell: &Shell, paths: &[&str]) -> Result<String> {
    let mut listing = String::new();
    for path in files_in(shell, paths)? {
        listing += &format!("{} {path}\n", sha256(&shell.read_binary_file(&path)?));
    }
    Ok(sha256(listing.as_bytes()))
}

pub fn sha256(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}
