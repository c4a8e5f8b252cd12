//! A private checkout for each agent that works in the same repository.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use turnbox_core::MemoryWorkspace;
use turnbox_core::store::{create_folder, hash, lock};
use turnbox_gate::{Grant, Permit, Result, Sandbox, fail, hint, need};

use super::repository::{Repository, text};
use super::{AgentTurn, Agents};
use crate::os;
use crate::store::{Id, Worktree};

#[derive(Default, Serialize, JsonSchema)]
pub(crate) struct Checkout {
    /// Whose it is.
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
    /// How many of the base's commits the branch does not have. `integrate` brings them in.
    pub behind: Option<u32>,
}

pub(super) fn path_of(worktree: &Worktree) -> PathBuf {
    os::name_from_text(&worktree.path).into_owned().into()
}

impl Agents {
    pub async fn existing_worktree(&self, grant: &Grant) -> Result<Option<Worktree>> {
        let Some(folder) = grant.workspace.as_ref().filter(|_| grant.has_worktree) else {
            return Ok(None);
        };
        let all = self.ledger.worktrees(text(self.repository_around(folder).top)).await?;
        Ok(all.into_iter().find(|it| it.agent == grant.agent_name() && path_of(it).is_dir()))
    }

    /// The agent's worktree as it stands, if it has one. For the operator.
    pub async fn checkout_of(&self, grant: &Grant) -> Result<Option<Checkout>> {
        let Some((worktree, folder)) = self.existing_worktree(grant).await?.zip(grant.folder())
        else {
            return Ok(None);
        };
        let repository = self.repository_around(folder);
        os::unblock(move || Ok(Some(private(worktree, &repository)))).await
    }

    /// Moves `grant` into the agent's worktree, which is made if it is missing and the turn may write.
    pub(super) async fn enter_worktree(&self, grant: &mut Grant) -> Result<Option<Worktree>> {
        let Some(folder) = grant.workspace.as_ref().filter(|_| grant.has_worktree) else {
            return Ok(None);
        };
        let repository = self.repository_around(folder);
        let worktree = match self.existing_worktree(grant).await? {
            Some(worktree) => worktree,
            None if grant.is_read_only() => return Ok(None),
            None => self.provision(grant, self.repository_around(folder)).await?,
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

    async fn provision(&self, grant: &Grant, repository: Repository) -> Result<Worktree> {
        let (agent, top) = (grant.agent_name().to_owned(), text(&repository.top));
        let (store, digest) = (self.folders.store(), hash(top.as_bytes()));
        let name = format!("{}-{digest:.8}", text(repository.top.file_name().unwrap_or_default()));
        let alone =
            os::unblock(move || lock::exclusive(&store, &format!("{digest}.worktrees"))).await?;
        if let Some(made_meanwhile) = self.existing_worktree(grant).await? {
            return Ok(made_meanwhile);
        }
        let key = grant.agent_key().into_owned();
        let folder = self.folders.worktrees(&key);
        let make = move || {
            if !repository.has_revision("HEAD")? {
                fail!(
                    BadRequest,
                    "`{agent}` is to have a worktree, and {top} is not in a git repository with a commit. Make one, or {}.",
                    hint!("set `worktree: false`", "give the agent no worktree")
                );
            }
            create_folder(&folder)?;
            // A branch's name cannot have dots just anywhere.
            let path = folder.join(os::name_from_text(&name));
            let branch = format!("turnbox/{}", key.replace('.', "%"));
            repository.add_worktree(&path, &branch)?;
            let (id, path, base) = (Id::default(), text(path), repository.head()?);
            Ok((
                Worktree {
                    id,
                    repository: top,
                    agent,
                    path,
                    branch,
                    base,
                    is_new: true,
                    landed: Id::default(),
                },
                alone,
            ))
        };
        let (worktree, _alone) = os::unblock(make).await?;
        self.ledger.add_worktree(worktree).await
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
    let [ahead, behind] =
        [repository.ahead(&base, &branch), repository.ahead(&branch, &base)].map(Result::ok);
    let (path, branch, base_branch) = (text(path), Some(branch), Some(base));
    Checkout { agent, path, private: true, branch, base_branch, repo_path, ahead, behind }
}

impl AgentTurn {
    pub fn repository(&self) -> Result<Repository> {
        self.repository_at(self.actor.folder.as_deref())
    }

    /// The checkout that the turn works in, which may be a worktree of that.
    pub fn own_repository(&self) -> Result<Repository> {
        self.repository_at(self.actor.authority.grant.folder())
    }

    /// The gate lets no turn without a workspace come here.
    fn repository_at(&self, folder: Option<&Path>) -> Result<Repository> {
        let Some(folder) = folder else {
            fail!(
                UnsupportedCapability,
                "This workspace is in memory, and has no git and no locks. workspace_history and workspace_diff show its changes."
            );
        };
        Ok(self.agents.repository_around(folder))
    }

    pub async fn checkout(&self, permit: &Permit<need::ReadRepository>) -> Result<Checkout> {
        if self.actor.authority.grant.is_in_memory {
            let (agent, path) = (self.agent().to_owned(), MemoryWorkspace::LOCATION.to_owned());
            return Ok(Checkout { agent, repo_path: path.clone(), path, ..Checkout::default() });
        }
        if self.actor.authority.grant.has_worktree && self.worktree.is_none() {
            permit.extend(need::Coordinate, "")?;
        }
        self.own_checkout().await
    }

    async fn own_checkout(&self) -> Result<Checkout> {
        let (worktree, repository, actor) =
            (self.worktree.clone(), self.repository()?, self.actor.clone());
        os::unblock(move || {
            if let Some(worktree) = worktree {
                return Ok(private(worktree, &repository));
            }
            let branch = repository.exists().then(|| repository.head().ok()).flatten();
            Ok(Checkout {
                agent: actor.agent().to_owned(),
                path: actor.authority.grant.workspace.as_ref().map(text).unwrap_or_default(),
                private: false,
                ahead: branch.is_some().then_some(0),
                behind: branch.is_some().then_some(0),
                base_branch: branch.clone(),
                branch,
                repo_path: text(&repository.top),
            })
        })
        .await
    }

    /// This agent's first, and then the worktrees of the others in its repository.
    pub async fn checkouts(&self, _: &Permit<need::ReadRepository>) -> Result<Vec<Checkout>> {
        let (own, repository) = (self.own_checkout().await?, self.repository()?);
        let mut peers = self.ledger().worktrees(text(&repository.top)).await?;
        peers.retain(|peer| peer.agent != own.agent);
        let peers = peers.into_iter().map(move |peer| private(peer, &repository));
        os::unblock(|| Ok([own].into_iter().chain(peers).collect())).await
    }

    /// Says how many commits are on the agent's branch alone, if any are.
    pub(super) async fn unintegrated(&self) -> Option<String> {
        self.worktree.as_ref()?;
        let Checkout { branch, base_branch, ahead, .. } = self.own_checkout().await.ok()?;
        let commits = match ahead? {
            0 => return None,
            1 => "1 commit".to_owned(),
            count => format!("{count} commits"),
        };
        let (branch, base) = branch.zip(base_branch)?;
        let agent = self.agent();
        let landing = hint!("`turnbox merge {agent}`", "The tool integrate");
        Some(format!(
            "{branch} has {commits} not yet integrated into {base}, where nobody else sees that work. {landing} lands it."
        ))
    }
}
