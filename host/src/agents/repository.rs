//! The user's git repository. git is run so that it executes nothing which the repository names.

#![allow(
    clippy::disallowed_methods,
    reason = "a repository reaches above the workspace, and only git reads it"
)]

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::error::{ErrorCode, Result};
use crate::os::{self, Launch};
use crate::text::clipped;

const PATIENCE: Duration = Duration::from_secs(600);
/// Less than is kept of a program's output, so that a longer list is never taken for the whole.
const MAX_KEYS_BYTES: usize = 60 << 10;
/// A folder in which no hook can be.
const NOWHERE: &str = "/dev/null";

/// A folder, and the checkout that it is in.
pub(super) struct Repository {
    /// The top of the checkout, or the folder itself if it is in none.
    pub top: PathBuf,
    /// From there to the folder.
    pub prefix: PathBuf,
}

pub(super) fn text(path: impl AsRef<OsStr>) -> String {
    os::name_to_text(path.as_ref())
}

impl Repository {
    pub fn around(folder: &Path) -> Self {
        let real = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        let top = real.ancestors().find(|above| above.join(".git").exists()).unwrap_or(&real);
        Self { top: top.to_owned(), prefix: real.strip_prefix(top).unwrap_or(&real).to_owned() }
    }

    pub fn exists(&self) -> bool {
        self.top.join(".git").exists()
    }

    pub fn git(&self, arguments: &[&str]) -> Result<String> {
        self.git_in(&self.top, arguments, &[])
    }

    /// Runs git for `checkout`, from outside it, with none of the user's own settings.
    fn git_in(&self, checkout: &Path, arguments: &[&str], blanked: &[String]) -> Result<String> {
        let program = os::find_program_outside("git", &self.top).ok_or_else(|| {
            ErrorCode::Unavailable.because("git is not on PATH, outside the workspace. Install it.")
        })?;
        let settings = [("core.hooksPath", NOWHERE), ("core.fsmonitor", "false")];
        let settings: Vec<_> =
            settings.into_iter().chain(blanked.iter().map(|key| (&**key, ""))).collect();
        let (git_dir, work_tree, count) =
            (text(checkout.join(".git")), text(checkout), settings.len().to_string());
        // With no protocol allowed, a missing object is never fetched by a program that the repository chose.
        let fixed = [
            ("GIT_DIR", &*git_dir),
            ("GIT_WORK_TREE", &work_tree),
            ("GIT_ALLOW_PROTOCOL", ""),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_CONFIG_COUNT", &count),
            ("LC_ALL", "C"),
        ];
        let numbered = settings.iter().enumerate().flat_map(|(index, (key, value))| {
            [
                (format!("GIT_CONFIG_KEY_{index}"), (*key).to_owned()),
                (format!("GIT_CONFIG_VALUE_{index}"), (*value).to_owned()),
            ]
        });
        let launch = Launch {
            program: text(program),
            arguments: arguments.iter().copied().map(Into::into).collect(),
            environment: fixed
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
                .into_iter()
                .chain(numbered)
                .collect(),
            folder: std::path::MAIN_SEPARATOR.to_string(),
            confinement: None,
            when_orphaned: os::Piped::STOP,
        };
        os::run_bare(&launch, PATIENCE).map(|output| output.trim_end().to_owned()).map_err(|why| {
            ErrorCode::Unavailable.because(format!(
                "git failed in {work_tree}: {}. Check that repository.",
                clipped(&why, 500)
            ))
        })
    }

    /// The branch that it is on, or else its commit.
    pub fn head(&self) -> Result<String> {
        self.head_of(&self.top)
    }

    pub fn head_of(&self, checkout: &Path) -> Result<String> {
        let git = |arguments| self.git_in(checkout, arguments, &[]);
        git(&["symbolic-ref", "--short", "HEAD"]).or_else(|_| git(&["rev-parse", "HEAD"]))
    }

    /// Makes a worktree on `branch`, which starts at HEAD if it is new.
    pub fn add_worktree(&self, path: &Path, branch: &str) -> Result<()> {
        let (place, is_new) = (
            text(path),
            self.git(&["rev-parse", "--verify", &format!("refs/heads/{branch}")]).is_err(),
        );
        if !path.join(".git").exists() {
            let rest: &[&str] =
                if is_new { &["-b", branch, &place, "HEAD"] } else { &[&place, branch] };
            // Forced, since git remembers a worktree whose folder has been deleted.
            self.git(&[&["worktree", "add", "--force", "--no-checkout"], rest].concat())?;
        }
        // Filters are programs. They are listed from the new worktree, whose settings may be its own.
        let keys = self.git_in(path, &["config", "--null", "--name-only", "--list"], &[])?;
        if keys.len() > MAX_KEYS_BYTES {
            return Err(ErrorCode::TooLarge
                .because("That repository's configuration is too long to check. Shorten it."));
        }
        let filters: Vec<_> =
            keys.split('\0').filter(|key| key.starts_with("filter.")).map(Into::into).collect();
        self.git_in(
            path,
            &["read-tree", "-u", "--reset", "--no-recurse-submodules", "HEAD"],
            &filters,
        )
        .map(drop)
    }

    /// How many commits of `branch` are not in `base`, even as copies.
    pub fn ahead(&self, base: &str, branch: &str) -> Result<u32> {
        let range = format!("{base}...{branch}");
        let count = self.git(&[
            "rev-list",
            "--count",
            "--cherry-pick",
            "--right-only",
            "--no-merges",
            "--end-of-options",
            &range,
            "--",
        ])?;
        Ok(count.parse().unwrap_or(0))
    }
}
