//! A private checkout for each agent that works in the same repository.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;

use super::repository::{Repository, text};
use super::{Agents, Conduct};
use crate::error::{Result, fail};
use crate::gate::{Act, Grant, Permit, Sandbox};
use crate::os;
use crate::store::{Id, Worktree, create_folder, hash};

#[derive(Serialize, JsonSchema)]
pub(crate) struct Checkout {
    pub agent: String,
    /// Where the agent works. Its file tools and commands start here.
    pub path: String,
    /// Whether that is a worktree of its own, and not the shared checkout.
    pub private: bool,
    /// Null outside a git repository.
    pub branch: Option<String>,
    /// What to integrate the branch into.
    pub base_branch: Option<String>,
    /// The shared checkout.
    pub repo_path: String,
    /// How many of the branch's commits the base does not have. Null if either is gone.
    pub ahead: Option<u32>,
}

fn path_of(worktree: &Worktree) -> PathBuf {
    os::name_from_text(&worktree.path).into_owned().into()
}

impl Agents {
    pub(super) fn existing_worktree(&self, grant: &Grant) -> Result<Option<Worktree>> {
        let Some(folder) = grant.workspace.as_ref().filter(|_| grant.has_worktree) else {
            return Ok(None);
        };
        let top = text(Repository::around(folder).top);
        let found = self.ledger(|ledger| {
            ledger.first("repository = ? AND agent = ?", [&top, grant.agent_name()])
        })?;
        Ok(found.filter(|worktree| path_of(worktree).is_dir()))
    }

    /// Moves `grant` into the agent's worktree, which is made if it is missing and the turn may write.
    pub(super) fn enter_worktree(&self, grant: &mut Grant) -> Result<Option<Worktree>> {
        let Some(folder) = grant.workspace.as_ref().filter(|_| grant.has_worktree) else {
            return Ok(None);
        };
        let repository = Repository::around(folder);
        let worktree = match self.existing_worktree(grant)? {
            Some(worktree) => worktree,
            None if grant.is_read_only() => return Ok(None),
            None => self.provision(grant, &repository)?,
        };
        // Its commits go to the shared `.git`, which the folder that it was granted held.
        if let (Sandbox::Native(native), true) =
            (&mut grant.sandbox, repository.prefix == Path::new(""))
        {
            native.writable.push(repository.top.join(".git"));
        }
        grant.workspace = Some(path_of(&worktree).join(repository.prefix));
        Ok(Some(worktree))
    }

    fn provision(&self, grant: &Grant, repository: &Repository) -> Result<Worktree> {
        let (agent, top) = (grant.agent_name(), text(&repository.top));
        if !repository.exists() || repository.git(&["rev-parse", "--verify", "HEAD"]).is_err() {
            fail!(
                BadRequest,
                "`{agent}` is to have a worktree, and {top} is not in a git repository with a commit. Make one, or set `worktree: false`."
            );
        }
        let _alone = self.store.take_turns(&format!("{}.worktrees", hash(top.as_bytes())))?;
        if let Some(made_meanwhile) = self.existing_worktree(grant)? {
            return Ok(made_meanwhile);
        }
        let folder = self.folders.worktrees(agent);
        create_folder(&folder)?;
        let name = format!(
            "{}-{:.8}",
            text(repository.top.file_name().unwrap_or_default()),
            hash(top.as_bytes())
        );
        // A branch's name cannot have dots just anywhere.
        let (path, branch) = (
            folder.join(os::name_from_text(&name)),
            format!("turnbox/{}", agent.replace('.', "%")),
        );
        repository.add_worktree(&path, &branch)?;
        let base = repository.head()?;
        self.ledger(|ledger| {
            let old: Option<Worktree> =
                ledger.first("repository = ? AND agent = ?", [&top, agent])?;
            let new = Worktree {
                id: Id::default(),
                repository: top,
                agent: agent.to_owned(),
                path: text(path),
                branch,
                base,
            };
            let mut worktree =
                old.map_or(new.clone(), |old| Worktree { id: old.id, base: old.base, ..new });
            ledger.save(&mut worktree).map(|_| worktree)
        })
    }
}

/// Its agent may have left the branch that it was given.
fn branch_of(worktree: &Worktree, repository: &Repository) -> String {
    repository.head_of(&path_of(worktree)).unwrap_or_else(|_| worktree.branch.clone())
}

fn private(worktree: Worktree, repository: &Repository) -> Checkout {
    let path: PathBuf = path_of(&worktree).join(&repository.prefix).components().collect();
    let branch = branch_of(&worktree, repository);
    let Worktree { agent, base, repository: repo_path, .. } = worktree;
    let ahead = repository.ahead(&base, &branch).ok();
    Checkout {
        agent,
        path: text(path),
        private: true,
        branch: Some(branch),
        base_branch: Some(base),
        repo_path,
        ahead,
    }
}

impl Conduct {
    /// The gate lets no turn without a folder come here.
    pub(super) fn repository(&self) -> Repository {
        Repository::around(self.folder.as_deref().unwrap_or(Path::new("")))
    }

    pub fn checkout(&self, permit: &Permit<Act>) -> Result<Checkout> {
        if self.authority.grant.has_worktree && self.worktree.is_none() {
            permit.extend_to_provisioning()?;
        }
        Ok(self.own_checkout(&self.repository()))
    }

    fn own_checkout(&self, repository: &Repository) -> Checkout {
        if let Some(worktree) = self.worktree.clone() {
            return private(worktree, repository);
        }
        let branch = repository.exists().then(|| repository.head().ok()).flatten();
        Checkout {
            agent: self.agent().to_owned(),
            path: self.authority.grant.workspace.as_ref().map(text).unwrap_or_default(),
            private: false,
            ahead: branch.is_some().then_some(0),
            base_branch: branch.clone(),
            branch,
            repo_path: text(&repository.top),
        }
    }

    /// This agent's first, and then the worktrees of the others in its repository.
    pub fn checkouts(&self, _: &Permit<Act>) -> Result<Vec<Checkout>> {
        let repository = self.repository();
        let values = [&text(&repository.top), self.agent()];
        let peers = self.agents.ledger(|ledger| {
            ledger.all::<Worktree>("repository = ? AND agent != ? ORDER BY agent", values)
        })?;
        let peers = peers.into_iter().map(|worktree| private(worktree, &repository));
        Ok([self.own_checkout(&repository)].into_iter().chain(peers).collect())
    }

    /// Says how many commits are on the agent's branch alone, if any are.
    pub(super) fn unintegrated(&self) -> Option<String> {
        let (worktree, repository) = (self.worktree.as_ref()?, self.repository());
        let (branch, base) = (branch_of(worktree, &repository), &worktree.base);
        let commits = match repository.ahead(base, &branch).ok()? {
            0 => return None,
            1 => "1 commit".to_owned(),
            count => format!("{count} commits"),
        };
        Some(format!(
            "{branch} has {commits} not yet integrated into {base}, where nobody else sees that work."
        ))
    }
}
