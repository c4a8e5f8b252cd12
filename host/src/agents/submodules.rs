//! A repository of its own for each submodule of a worktree, which borrows the shared one's objects.
//!
//! It must not be a worktree of the shared one: `git submodule update` would then point that at it.

#![allow(clippy::disallowed_methods, reason = "a repository reaches above the workspace")]

use std::path::{Component, Path};
use std::{fs, io};

use cap_std::fs::Dir;
use turnbox_core::workspace::git_folder;

use crate::os;

pub(super) struct Submodule {
    pub name: String,
    pub path: String,
}

impl Submodule {
    /// Makes the records where git would have them, for the checkout `top`, with `commit` as HEAD.
    pub fn create(
        &self,
        top: &Path,
        objects: &Path,
        commit: &str,
        url: Option<&str>,
    ) -> io::Result<()> {
        let inside = Path::new("modules").join(os::name_from_text(&self.name));
        if !inside.components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(io::ErrorKind::InvalidFilename.into());
        }
        let (outer, place) = (git_folder(top), top.join(os::name_from_text(&self.path)));
        let parent = Dir::open_ambient_dir(&outer, cap_std::ambient_authority())?;
        ["objects/info", "refs"]
            .iter()
            .try_for_each(|name| parent.create_dir_all(inside.join(name)))?;
        let records = parent.open_dir(&inside)?;

        let mut settings = match commit.len() {
            40 => "[core]\nrepositoryformatversion = 0\n",
            _ => "[extensions]\nobjectformat = sha256\n[core]\nrepositoryformatversion = 1\n",
        }
        .to_owned();
        if let Some(url) = url {
            let url = url.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
            settings += &format!(
                "[remote \"origin\"]\nurl = \"{url}\"\nfetch = +refs/heads/*:refs/remotes/origin/*\n"
            );
        }
        let line = |start: &str, path: &Path| {
            [start.as_bytes(), path.as_os_str().as_encoded_bytes(), b"\n"].concat()
        };
        records.write("config", settings)?;
        records.write("objects/info/alternates", line("", objects))?;
        records.write("HEAD", format!("{commit}\n"))?;
        fs::write(place.join(".git"), line("gitdir: ", &outer.join(inside)))
    }
}
