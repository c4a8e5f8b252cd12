//! The operator's command that prepares a new worktree, which lacks ignored files and installed packages.

use std::time::Duration;

use turnbox_core::store::hash;
use turnbox_gate::need::RunCommand;
use turnbox_gate::{Attempt, Gate, Result, Target, fail};

use super::AgentTurn;
use super::finish::failure_in;
use crate::shell::{CommandRequest, Shell};
use crate::store::Worktree;

const TIME_LIMIT: Duration = Duration::from_secs(15 * 60);

impl AgentTurn {
    /// Runs it before the turn's first call, unless it has succeeded in this worktree. If it fails the
    /// turn goes on, since the agent may be able to mend that. `gate` gives the operator's.
    pub async fn set_up(&self, gate: impl FnOnce() -> Gate, shell: &Shell) {
        let grant = &self.actor.authority.grant;
        let Some(worktree) = self.worktree.as_ref().filter(|it| it.is_new && !grant.is_read_only())
        else {
            return;
        };
        let once = async || {
            let Err(failure) = Box::pin(self.run_setup(worktree, gate(), shell)).await else {
                return;
            };
            let notice = format!(
                "The worktree's setup failed, and is tried again in the next turn. {}",
                failure.message
            );
            let _ = self.ledger().post_notice(&self.actor, notice.clone()).await;
            self.notices.lock().push(notice);
        };
        self.has_set_up.get_or_init(once).await;
    }

    async fn run_setup(&self, worktree: &Worktree, mut gate: Gate, shell: &Shell) -> Result<()> {
        let name = format!("{}.setup", hash(worktree.path.as_bytes()));
        let Some(_alone) = self.agents.wait_for_lock(&name, TIME_LIMIT).await? else {
            fail!(Busy, "Another turn is still running it.");
        };
        let all = self.ledger().worktrees(worktree.repository.clone()).await?;
        let is_new = all.iter().any(|it| it.id == worktree.id && it.is_new);
        if let Some(command) = self.actor.authority.grant.worktree_setup.as_ref().filter(|_| is_new)
        {
            let setting = shell.dialect().setting("TURNBOX_REPOSITORY", &worktree.repository);
            let text = format!("{setting}\n{command}");
            let screened = shell.screen(CommandRequest {
                timeout: Some(TIME_LIMIT),
                ..CommandRequest::new(text, None)
            });
            let admitted =
                gate.admit(RunCommand::Operator, Attempt::new("setup", &screened.label()))?;
            let report = shell.run_unqueued(&admitted.check(screened, "{}")?.wait().await?).await?;
            if let Some(failure) = failure_in(command, report) {
                fail!(Unavailable, "{failure}");
            }
        }
        self.ledger().mark_set_up(worktree.id).await
    }
}
