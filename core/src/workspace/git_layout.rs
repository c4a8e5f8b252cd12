//! Where git keeps a checkout's records, as gitrepository-layout(5) describes it.

#![allow(clippy::disallowed_methods, reason = "a repository reaches above the workspace")]

use std::fs;
use std::path::{Path, PathBuf};

use crate::os;

const MAX_POINTER_BYTES: u64 = 8 << 10;

/// The top of the checkout that `folder` is in.
pub fn checkout_around(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}

/// In a worktree or a submodule, `.git` is a file that names it.
pub fn git_folder(top: &Path) -> PathBuf {
    follow(top, ".git", "gitdir: ").unwrap_or_else(|| top.join(".git"))
}

/// What all of a repository's worktrees share.
pub fn common_folder(top: &Path) -> PathBuf {
    let own = git_folder(top);
    follow(&own, "commondir", "").unwrap_or(own)
}

/// The `.git` of the worktree whose records are in `folder`.
pub fn worktree_of(folder: &Path) -> Option<PathBuf> {
    follow(folder, "gitdir", "")
}

/// The path that a file in `folder` holds, after `prefix`.
fn follow(folder: &Path, name: &str, prefix: &str) -> Option<PathBuf> {
    let path = folder.join(name);
    fs::metadata(&path).ok().filter(|file| file.is_file() && file.len() <= MAX_POINTER_BYTES)?;
    let line = os::bytes_to_text(fs::read(path).ok()?.trim_ascii_end());
    Some(folder.join(os::name_from_text(line.strip_prefix(prefix)?)))
}
