//! The user's git repository.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use turnbox_core::workspace::{checkout_around, common_folder, git_folder, worktree_of};
use turnbox_gate::Result;

use super::Agents;
use super::git::{Git, failed};
use crate::os;
pub(super) use crate::os::name_to_text as text;

const MAX_SUBMODULE_DEPTH: usize = 8;

/// A folder, and the checkout that it is in.
pub(crate) struct Repository {
    /// The top of the checkout, or the folder itself if it is in none.
    pub top: PathBuf,
    /// From there to the folder.
    pub prefix: PathBuf,
    scratch: PathBuf,
    git: OnceLock<Result<Git>>,
}

impl Agents {
    pub(super) fn repository_around(&self, folder: &Path) -> Repository {
        let real = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        // A repository above a tenant's folder may hold those of others.
        let top =
            checkout_around(&real).filter(|_| self.tenant().name().is_none()).unwrap_or(&real);
        let prefix = real.strip_prefix(top).unwrap_or(&real).to_owned();
        Repository {
            top: top.into(),
            prefix,
            scratch: self.folders.scratch(),
            git: OnceLock::new(),
        }
    }
}

impl Repository {
    pub fn exists(&self) -> bool {
        self.top.join(".git").exists()
    }

    fn git(&self) -> Result<&Git> {
        self.git.get_or_init(|| Git::new(&self.top, &self.scratch)).as_ref().map_err(Clone::clone)
    }

    /// Whether `.git` leads nowhere else than a worktree's or a submodule's may. A sandboxed command can write it.
    pub fn has_its_own_records(&self) -> bool {
        let check = || {
            let (own, common) = (
                git_folder(&self.top).canonicalize().ok()?,
                common_folder(&self.top).canonicalize().ok()?,
            );
            let above = self
                .top
                .parent()
                .and_then(checkout_around)
                .and_then(|top| common_folder(top).canonicalize().ok());
            let is_ours = common.starts_with(&self.top)
                || above.is_some_and(|above| common.starts_with(above.join("modules")))
                || (own.starts_with(&common)
                    && worktree_of(&own)?.canonicalize().ok()? == self.top.join(".git"));
            let stays =
                |name| common.join(name).canonicalize().map_or(true, |it| it.starts_with(&common));
            let borrows = common.join("objects/info/alternates").exists();
            Some(
                is_ours
                    && !borrows
                    && ["objects", "packed-refs", "refs", "reftable"].into_iter().all(stays),
            )
        };
        check() == Some(true)
    }

    /// All that a command which changes nothing prints.
    pub fn query(&self, arguments: &[&str]) -> Result<String> {
        self.git()?.query(&self.top, arguments)
    }

    pub fn has_revision(&self, revision: &str) -> Result<bool> {
        Ok(self.exists()
            && self.git()?.run(&self.top, &["rev-parse", "--verify", revision]).is_ok())
    }

    /// The branch that it is on, or else its commit.
    pub fn head(&self) -> Result<String> {
        self.head_of(&self.top)
    }

    pub fn head_of(&self, checkout: &Path) -> Result<String> {
        let git = self.git()?;
        git.run(checkout, &["symbolic-ref", "--short", "HEAD"])
            .or_else(|_| git.run(checkout, &["rev-parse", "HEAD"]))
    }

    /// Makes a worktree on `branch`, which starts at HEAD if it is new.
    pub fn add_worktree(&self, path: &Path, branch: &str) -> Result<()> {
        let (git, place) = (self.git()?, text(path));
        if !path.join(".git").exists() {
            let is_new = !self.has_revision(&format!("refs/heads/{branch}"))?;
            let rest: &[&str] =
                if is_new { &["-b", branch, &place, "HEAD"] } else { &[&place, branch] };
            git.add_worktree(&self.top, path, rest)?;
        }
        self.check_out(git, path, 0)
    }

    /// Fills the checkout at `path`, which `git` is for, and each submodule that this one has.
    fn check_out(&self, git: &Git, path: &Path, depth: usize) -> Result<()> {
        git.run(path, &["read-tree", "-u", "--reset", "--no-recurse-submodules", "HEAD"])?;
        for submodule in git.submodules(path).iter().filter(|_| depth < MAX_SUBMODULE_DEPTH) {
            let name = &submodule.path;
            let entry = git.run(path, &["ls-tree", "-z", "HEAD", "--", name]).unwrap_or_default();
            let link = entry.strip_prefix("160000 commit ").and_then(|rest| rest.split_once('\t'));
            let commit = link.filter(|(_, listed)| listed.strip_suffix('\0') == Some(name));
            let (Some((commit, _)), Some(shared)) = (commit, self.submodule(name)) else {
                continue;
            };
            let place = path.join(os::name_from_text(name));
            if !shared.has_revision(&format!("{commit}^{{commit}}"))? {
                tracing::warn!("{} is left empty: its submodule lacks {commit}", place.display());
                continue;
            }
            if !place.join(".git").exists() {
                let (objects, origin) = (shared.git()?.objects(), shared.git()?.origin());
                let created = submodule.create(path, &objects, commit, origin.as_deref());
                created.map_err(|why| failed(&place, why))?;
            }
            shared.check_out(&Git::new(&place, &self.scratch)?, &place, depth + 1)?;
        }
        Ok(())
    }

    /// None unless it is checked out, and its records are this repository's and not another's.
    fn submodule(&self, name: &str) -> Option<Self> {
        let top = self.top.join(os::name_from_text(name)).canonicalize().ok()?;
        let [own, records] = [&self.top, &top].map(|top| common_folder(top).canonicalize().ok());
        let records = records.filter(|_| top.starts_with(&self.top))?;
        (records.starts_with(own?) || records.starts_with(&top)).then(|| Self {
            top,
            prefix: PathBuf::new(),
            scratch: self.scratch.clone(),
            git: OnceLock::new(),
        })
    }

    /// How many commits of `branch` are not in `base`, even as copies.
    pub fn ahead(&self, base: &str, branch: &str) -> Result<u32> {
        let count = ["rev-list", "--count", "--cherry-pick", "--right-only", "--no-merges"];
        let range = ["--end-of-options", &format!("{base}...{branch}"), "--"];
        Ok(self.git()?.run(&self.top, &[&count[..], &range].concat())?.parse().unwrap_or(0))
    }
}
