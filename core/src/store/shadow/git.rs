//! Running git on the repository, and reading snapshots back.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::io::{self, Write};
use std::process::{Child, Command, Stdio};

use serde::{Deserialize, Serialize};
use turnbox_gate::{Error, Result, clipped, error, fail};

use super::Shadow;
use crate::os;
use crate::store::{create_folder, git_format as git, refuse_newer};

pub(super) const REFS: &str = "refs/checkpoints";

/// A file or a link in a snapshot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Object {
    /// git's hash of its content.
    pub hash: [u8; 20],
    /// None for a link.
    pub mode: Option<u32>,
}

impl Object {
    pub(super) fn git_mode(&self) -> u32 {
        self.mode.map_or(git::LINK, git::file_mode)
    }
}

/// What a snapshot knows that git does not record. It is the commit's message, as JSON, and a
/// stored format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Extras {
    /// What was there and was left out. Nothing at or under these paths is ever rolled back.
    pub uncaptured: BTreeSet<String>,
    /// The folders with nothing captured in them.
    pub empty_folders: BTreeSet<String>,
    /// The permissions of files other than 644 and 755, and of folders other than 755.
    pub modes: BTreeMap<String, u32>,
    /// For each file that was left out for its size, a number that changes when the file does.
    #[serde(default)]
    pub too_large: BTreeMap<String, u64>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Message<E> {
    pub format: u32,
    #[serde(flatten)]
    pub extras: E,
}

pub(super) const FORMAT: u32 = 1;

/// The whole of a snapshot.
#[derive(Debug, Default)]
pub struct Tree {
    pub objects: BTreeMap<String, Object>,
    pub extras: Extras,
}

impl Shadow<'_> {
    /// git with none of the user's settings, in a folder outside the workspace, and never a `git`
    /// that the workspace could have supplied.
    pub(super) fn spawn(&self, arguments: &[&str]) -> Result<Child> {
        create_folder(&self.folder)?;
        let Some(program) = os::find_program_outside("git", self.workspace) else {
            fail!(
                Unavailable,
                "git is not on PATH, outside the workspace. Install it, or set `checkpoints: false`."
            );
        };
        Command::new(program)
            .args([
                "-c",
                "core.fsync=committed",
                "-c",
                "fastimport.unpackLimit=0",
                "-c",
                "core.compression=1",
            ])
            .args(arguments)
            .current_dir(&self.folder)
            .env_clear()
            .envs(env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)))
            .envs([("GIT_DIR", "."), ("GIT_CONFIG_NOSYSTEM", "1"), ("LC_ALL", "C")])
            .envs([("GIT_DEFAULT_HASH", "sha1"), ("GIT_DEFAULT_REF_FORMAT", "files")])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|cause| self.failure(&cause.to_string()))
    }

    pub(super) fn failure(&self, cause: &str) -> Error {
        let (cause, folder) = (clipped(cause.trim(), 300), self.folder.display());
        error!(
            Unavailable,
            "git failed in {folder}: {cause}. Check that disk, or remove that folder to start new checkpoints."
        )
    }

    pub(super) fn output(&self, child: Child) -> Result<Vec<u8>> {
        let output = child.wait_with_output().map_err(|cause| self.failure(&cause.to_string()))?;
        if output.status.success() {
            Ok(output.stdout)
        } else {
            Err(self.failure(&String::from_utf8_lossy(&output.stderr)))
        }
    }

    pub(super) fn run(&self, arguments: &[&str], input: &str) -> Result<Vec<u8>> {
        let mut child = self.spawn(arguments)?;
        let stdin = child.stdin.take();
        std::thread::scope(|scope| {
            // If git stops reading, its own error says why.
            scope.spawn(|| -> io::Result<()> {
                stdin.map_or(Ok(()), |mut stdin| stdin.write_all(input.as_bytes()))
            });
            self.output(child)
        })
    }

    pub fn trees(&self, [first, second]: [u64; 2]) -> Result<[Tree; 2]> {
        std::thread::scope(|scope| {
            let other = std::thread::Builder::new().spawn_scoped(scope, || self.tree(second));
            let own = self.tree(first)?;
            Ok([
                own,
                other.ok().and_then(|it| it.join().ok()).unwrap_or_else(|| self.tree(second))?,
            ])
        })
    }

    pub fn tree(&self, snapshot: u64) -> Result<Tree> {
        let name = format!("{REFS}/{snapshot}");
        let commit = self.run(&["cat-file", "commit", &name], "")?;
        let json = commit.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let unreadable = |cause: serde_json::Error| self.failure(&cause.to_string());
        let Message { format, extras } =
            serde_json::from_slice::<Message<serde_json::Value>>(json).map_err(unreadable)?;
        refuse_newer(&self.folder, format.into(), FORMAT)?;
        let extras: Extras = serde_json::from_value(extras).map_err(unreadable)?;

        let entry = |line: &[u8]| {
            let line = os::bytes_to_text(line);
            let (about, path) = line.split_once('\t')?;
            let mode = match u32::from_str_radix(about.get(..6)?, 8).ok()? {
                git::LINK => None,
                usual => Some(*extras.modes.get(path).unwrap_or(&(usual & 0o777))),
            };
            let hash = hex::FromHex::from_hex(about.rsplit(' ').next()?).ok()?;
            Some((path.to_owned(), Object { hash, mode }))
        };
        let listing = self.run(&["ls-tree", "-r", "-z", &name], "")?;
        let lines = listing.split(|&byte| byte == 0).filter(|line| !line.is_empty());
        let objects = lines.map(entry).collect::<Option<_>>();
        Ok(Tree {
            objects: objects.ok_or_else(|| self.failure("its listing cannot be read"))?,
            extras,
        })
    }

    /// The content of each object, if together they are no more than `limit` bytes.
    pub fn contents(&self, objects: &[&Object], limit: u64) -> Result<Vec<Vec<u8>>> {
        let names: String = objects.iter().map(|object| hex::encode(object.hash) + "\n").collect();
        let sizes = self.run(&["cat-file", "--batch-check=%(objectsize)"], &names)?;
        let sizes: Result<Vec<usize>, _> =
            String::from_utf8_lossy(&sizes).lines().map(str::parse).collect();
        let sizes = sizes.map_err(|_| self.failure("content is missing"))?;
        if sizes.iter().sum::<usize>() as u64 > limit {
            fail!(
                TooLarge,
                "That would restore over {}. Roll back one folder at a time.",
                turnbox_gate::size(limit)
            );
        }
        // With an empty format, each content has just a line feed before and after it.
        let all = self.run(&["cat-file", "--batch="], &names)?;
        let mut rest = all.as_slice();
        let each = sizes.iter().map(|size| Some(rest.split_off(..size + 2)?[1..=*size].to_vec()));
        each.collect::<Option<_>>().ok_or_else(|| self.failure("content is cut short"))
    }
}
