//! The user's git repository.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use turnbox_core::workspace::{checkout_around, common_folder, git_folder, worktree_of};
use turnbox_gate::{Result, fail};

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
    /// A tenant's `.git` may have come in an upload, and lead to another's.
    is_a_tenants: bool,
    scratch: PathBuf,
    git: OnceLock<Result<Git>>,
}

impl Agents {
    pub(super) fn repository_around(&self, folder: &Path) -> Repository {
        let real = os::canonical(folder).unwrap_or_else(|_| folder.to_owned());
        let is_a_tenants = self.tenant().name().is_some();
        // A repository above a tenant's folder may hold those of others.
        let top = checkout_around(&real).filter(|_| !is_a_tenants).unwrap_or(&real);
        let prefix = real.strip_prefix(top).unwrap_or(&real).to_owned();
        Repository {
            top: top.into(),
            prefix,
            is_a_tenants,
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
        let open =
            || self.check_for_a_tenant(&self.top).and_then(|()| Git::new(&self.top, &self.scratch));
        self.git.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    /// Comes before any use of git in `checkout`, which is this one or a worktree of it.
    pub fn check_for_a_tenant(&self, checkout: &Path) -> Result<()> {
        if self.is_a_tenants { self.check_records(checkout) } else { Ok(()) }
    }

    pub fn check_records(&self, checkout: &Path) -> Result<()> {
        if !os::canonical(checkout).is_ok_and(|top| self.has_its_own_records(&top)) {
            fail!(
                OutsideWorkspace,
                "The workspace's `.git` leads to another repository's records. Run git as a command."
            );
        }
        Ok(())
    }

    /// Whether `.git` leads nowhere else than a worktree's or a submodule's may. A sandboxed command can write it.
    fn has_its_own_records(&self, top: &Path) -> bool {
        let check = || {
            let (own, common) =
                (os::canonical(git_folder(top)).ok()?, os::canonical(common_folder(top)).ok()?);
            let above = top
                .parent()
                .filter(|_| !self.is_a_tenants)
                .and_then(checkout_around)
                .and_then(|top| os::canonical(common_folder(top)).ok());
            let is_ours = common.starts_with(top)
                || above.is_some_and(|above| common.starts_with(above.join("modules")))
                || (own.starts_with(&common)
                    && os::canonical(worktree_of(&own)?).ok()? == top.join(".git"));
            let stays =
                |name| os::canonical(common.join(name)).map_or(true, |it| it.starts_with(&common));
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
        let git = self.check_for_a_tenant(checkout).and_then(|()| self.git())?;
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
        let top = os::canonical(self.top.join(os::name_from_text(name))).ok()?;
        let [own, records] = [&self.top, &top].map(|top| os::canonical(common_folder(top)).ok());
        let records = records.filter(|_| top.starts_with(&self.top))?;
        (records.starts_with(own?) || records.starts_with(&top)).then(|| Self {
            top,
            prefix: PathBuf::new(),
            // Its records have just been checked.
            is_a_tenants: false,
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
