//! Landing a worktree's work on its base branch: merge, test, and only then advance.

use std::fs::File;
use std::sync::Arc;
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnbox_core::store::{hash, lock};
use turnbox_core::workspace::Files;
use turnbox_gate::{
    Access, DoneWhen, ErrorCode, Permit, PlannedChange, Protection, Result, Review, Sandbox,
    Tenant, fail, need, protected,
};

use super::git::{Author, Git};
use super::merging::{Changed, Merger};
use super::repository::text;
use super::worktrees::path_of;
use super::{AgentTurn, check_text};
use crate::os;
use crate::shell::Shell;

/// Twice the time of a Done-when command.
const LONGEST_WAIT: Duration = Duration::from_secs(30 * 60);
/// How often the work is merged and tested, if the operator keeps moving the base meanwhile.
const ROUNDS: usize = 3;
const MAX_MESSAGE_CHARACTERS: usize = 8000;
const MAX_LISTED: usize = 200;

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Landing {
    /// Commits all that is uncommitted first, with this message.
    pub message: Option<String>,
    /// Files in conflict whose version in the worktree is to replace the base's, unchanged.
    pub keep_mine: Option<Vec<String>>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Landed {
    /// `integrated`; or `up_to_date`, if the base had all of the work, and the worktree now has all of the base.
    pub status: &'static str,
    /// The branch that the work is for.
    pub base_branch: String,
    /// Where the base is now.
    pub commit: String,
    /// The paths that changed there, up to 200.
    pub files: Vec<String>,
    /// How many changed in all.
    pub file_count: usize,
    /// The Done-when commands that the merged result passed.
    pub passed: Vec<String>,
    /// The caches and folders of installed packages whose new files were not committed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
}

struct Paths(Vec<String>);

impl PlannedChange for Paths {
    fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }
}

/// Judges a path as a write of it would be. `prefix` leads from the repository's top to the workspace.
fn judged(
    review: &Review,
    prefix: &str,
    Changed { path, is_link, .. }: &Changed,
) -> Result<Option<String>> {
    let inside = if prefix.is_empty() {
        Some(&**path)
    } else {
        path.strip_prefix(prefix).and_then(|it| it.strip_prefix('/'))
    };
    let Some(inside) = inside else {
        if review.permit().level() < Access::Full {
            fail!(
                PermissionDenied,
                "The branch changes {path}, outside this turn's folder, which needs full access."
            );
        }
        return Ok(None);
    };
    if protected::has_secret_name(inside) {
        review.check_protected(inside, Protection::Secret)?;
    }
    if *is_link {
        review.check_link(inside)?;
    }
    if *is_link && protected::holds_obeyed(inside) {
        review.check_protected(inside, Protection::Obeyed)?;
    }
    Ok(Some(inside.to_owned()))
}

async fn step<T: Send + 'static>(
    merger: &Arc<Merger>,
    body: impl FnOnce(&Merger) -> Result<T> + Send + 'static,
) -> Result<T> {
    let merger = merger.clone();
    os::unblock(move || body(&merger)).await
}

impl AgentTurn {
    /// `also` are Done-whens besides the turn's own.
    pub async fn integrate(
        &self,
        permit: &Permit<need::Integrate>,
        (landing, also): (Landing, Vec<DoneWhen>),
        shell: &Shell,
        files: Option<&Files>,
    ) -> Result<Landed> {
        let (Some(worktree), Some(files)) = (self.worktree.clone(), files) else {
            fail!(
                BadRequest,
                "`{}` has no worktree, so there is nothing to integrate. Its changes are in the shared folder already.",
                self.agent()
            );
        };
        let message = landing.message.filter(|text| !text.is_empty());
        message.iter().try_for_each(|it| check_text("message", it, MAX_MESSAGE_CHARACTERS))?;
        let (repository, scratch, base) =
            (self.repository()?, self.agents.folders.scratch(), worktree.base.clone());
        repository.check_for_a_tenant(&repository.top)?;
        repository.check_for_a_tenant(&path_of(&worktree))?;
        let worktree_id = worktree.id;
        let prefix = text(&repository.prefix);
        let is_confined = matches!(self.actor.authority.grant.sandbox, Sandbox::Native(_));
        let author =
            Author { agent: Tenant::default().key_of(self.agent()).into_owned(), is_confined };
        let _alone = self.wait_to_land(&worktree.repository).await?;
        let merger = os::unblock(move || {
            let (git, shared) = (Git::new(&repository.top, &scratch)?, repository.top);
            let merger =
                Merger { git, author, shared, worktree: path_of(&worktree), base: worktree.base };
            merger.check_worktree().and_then(|()| merger.base_commit()).map(|_| Arc::new(merger))
        });
        let (merger, wanted) =
            (merger.await?, self.all_conditions().chain(&also).collect::<Vec<_>>());
        let land = async {
            let kept = landing.keep_mine.unwrap_or_default();
            let left_out = step(&merger, move |it| it.commit(message.as_deref(), &kept)).await?;
            for _ in 0..ROUNDS {
                let workspace = files.workspace().clone();
                let (old, new, changes) = step(&merger, move |it| {
                    let old = it.base_commit()?;
                    // What the base brings is others' work, which no undo of this turn may take out.
                    workspace.split_span()?;
                    let merged = it.merge(&old);
                    let new = workspace.restart_span().and(merged).and_then(|()| it.head())?;
                    let changes = it.changes(&old, &new)?;
                    if old != new {
                        it.check_way(&changes)?
                    }
                    Ok((old, new, changes))
                })
                .await?;
                let mut landed = Landed {
                    status: "up_to_date",
                    base_branch: base.clone(),
                    commit: new.clone(),
                    files: changes.iter().take(MAX_LISTED).map(|it| it.path.clone()).collect(),
                    file_count: changes.len(),
                    passed: Vec::new(),
                    left_out: left_out.clone(),
                };
                if old == new {
                    return Ok(landed);
                }
                let ruling = {
                    let review = permit.to_write()?.review();
                    let paths =
                        changes.iter().filter_map(|it| judged(&review, &prefix, it).transpose());
                    let planned = paths.collect::<Result<_>>().map(|paths| ((), Paths(paths)));
                    review
                        .authorise(planned, |_| format!("`git diff {old} {new}` shows the change."))
                };
                ruling.wait().await??;
                let missing = self.unmet(&permit.to_test(), &wanted, shell, Some(files)).await?;
                if !missing.is_empty() {
                    fail!(
                        Conflict,
                        "With {base} merged in, the worktree fails its Done-when. Mend these, and integrate again:\n- {}",
                        missing.join("\n- ")
                    );
                }
                // The turn may have been cancelled, lowered or corrected while the tests ran.
                permit.to_write()?;
                self.check_corrections().await?;
                if step(&merger, move |it| {
                    it.check_unchanged(&new).and_then(|()| it.advance(&old, &new, &changes))
                })
                .await?
                {
                    if let Some(wake) = &self.actor.wake {
                        let _ = self.ledger().mark_landed(worktree_id, wake.id).await;
                    }
                    landed.passed = wanted.iter().filter_map(|done| done.command.clone()).collect();
                    return Ok(Landed { status: "integrated", ..landed });
                }
            }
            fail!(
                Busy,
                "{base} moved {ROUNDS} times while the work was being tested. Integrate again."
            )
        };
        let landed = land.await;
        shell.note_change();
        landed.map_err(|error| match error.code {
            ErrorCode::Conflict | ErrorCode::PermissionDenied => {
                error.code.because(format!("{base} is unchanged. {}", error.message))
            }
            _ => error,
        })
    }

    /// One agent of a repository lands at a time, in any process.
    async fn wait_to_land(&self, repository: &str) -> Result<File> {
        let name = format!("{}.landing", hash(repository.as_bytes()));
        match self.agents.wait_for_lock(&name, LONGEST_WAIT).await? {
            Some(alone) => Ok(alone),
            None => fail!(
                Busy,
                "Other agents have been integrating for {} minutes. Try again later.",
                LONGEST_WAIT.as_secs() / 60
            ),
        }
    }
}

impl super::Agents {
    /// For a lock that may be held for minutes. None if the time runs out.
    pub(super) async fn wait_for_lock(&self, name: &str, time: Duration) -> Result<Option<File>> {
        let (file, started) = (lock::open(&self.folders.store(), name)?, Instant::now());
        while file.try_lock().is_err() {
            if started.elapsed() > time {
                return Ok(None);
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Ok(Some(file))
    }
}
