//! Ending a turn with a reply, once its work is done.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::Serialize;

use super::chats::MAX_MESSAGE_CHARACTERS;
use super::{Completion, Conduct, blocking, check_text};
use crate::done::DoneWhen;
use crate::error::{Result, fail};
use crate::gate::{Act, Attempt, Effect, Gate, Need, Operation, Permit, Route, could_allow};
use crate::shell::{Order, Shell, Status};
use crate::store::{Author, Chat, Checklist, Id, Ledger, Mark, Post, Progress, Task};
use crate::text::tail;
use crate::workspace::{Files, Reader};

const COMMAND_TIME: Duration = Duration::from_secs(900);
const QUOTED_BYTES: usize = 2000;

/// What a turn ends with.
#[derive(Clone)]
pub(crate) enum Reply {
    Text(String),
    /// The id of a message that it has posted.
    Earlier(String),
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Finished {
    /// `finished`.
    status: &'static str,
    chat_id: String,
    /// The message that is the reply.
    pub message_id: String,
    /// Commits in the agent's worktree that its base branch does not have.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

impl Conduct {
    pub async fn finish(
        self: &Arc<Self>,
        permit: &Permit<Act>,
        reply: Reply,
        shell: &Shell,
        files: Option<&Files>,
    ) -> Result<Finished> {
        if self.conditions().iter().any(|done| done.command.is_some()) {
            permit.extend_to_done_command()?;
        }
        self.finish_if_done(reply, shell, files).await
    }

    /// For a runner that has left its turn open, and has only its words to show.
    pub async fn finish_with_words(
        self: &Arc<Self>,
        words: &str,
        shell: &Shell,
        files: Option<&Files>,
    ) -> Result<()> {
        if words.trim().is_empty() {
            fail!(Unavailable, "The runner ended without `finish`, `wait` or a reply.");
        }
        self.finish_if_done(
            Reply::Text(tail(words.trim(), MAX_MESSAGE_CHARACTERS).to_owned()),
            shell,
            files,
        )
        .await
        .map(drop)
    }

    async fn finish_if_done(
        self: &Arc<Self>,
        reply: Reply,
        shell: &Shell,
        files: Option<&Files>,
    ) -> Result<Finished> {
        let (asked, wanted) = (reply.clone(), self.conditions());
        let look = move |conduct: &Self| {
            conduct.agents.ledger(|ledger| {
                Ok((conduct.text_of(ledger, &asked)?, conduct.left_to_do(ledger, &wanted)?))
            })
        };
        let (summary, mut missing) = blocking(self, look).await?;
        for DoneWhen { files: paths, command, .. } in self.conditions() {
            missing.extend(self.absent(paths, files).await?);
            if let Some(command) = command {
                missing.extend(self.failure_of(command, shell).await);
            }
        }
        missing.extend(self.embedders_objections(summary).await);
        if !missing.is_empty() {
            fail!(
                Conflict,
                "The turn is not done, and goes on. Mend these, and finish again:\n- {}",
                missing.join("\n- ")
            );
        }
        blocking(self, move |conduct| conduct.post_and_end(&reply)).await
    }

    /// Those of a plan are left to its last subtask.
    fn conditions(&self) -> Vec<DoneWhen> {
        let (grant, errand) = (&self.authority.grant, self.errand.as_ref());
        if grant.is_planning || errand.is_some_and(|errand| errand.is_midway) {
            return Vec::new();
        }
        let own = errand.and_then(|errand| errand.done_when.as_ref());
        grant.done_when.iter().chain(own).cloned().collect()
    }

    fn text_of(&self, ledger: &Ledger<'_>, reply: &Reply) -> Result<String> {
        match reply {
            Reply::Text(text) => {
                check_text("summary", text, MAX_MESSAGE_CHARACTERS).map(|()| text.clone())
            }
            Reply::Earlier(id) => match ledger.named::<Post>(id)? {
                Post { author: Author::Agent(author), text, .. } if author == self.agent() => {
                    Ok(text)
                }
                _ => fail!(BadRequest, "{id} is not a message of yours. Give a `summary` instead."),
            },
        }
    }

    fn left_to_do(&self, ledger: &Ledger<'_>, wanted: &[DoneWhen]) -> Result<Vec<String>> {
        let mut missing = Vec::new();
        if wanted.iter().any(|done| done.todo) {
            let open =
                self.checklist(ledger)?.items.into_iter().filter(|item| item.status != Mark::Done);
            missing.extend(open.map(|item| format!("the todo item \"{}\" is not done", item.text)));
        }
        if wanted.iter().any(|done| done.subtasks) && self.task().is_none() {
            let open =
                ledger.all::<Task>("agent = ? AND status = 'pending'", [self.agent()])?.into_iter();
            missing.extend(open.map(|task| {
                format!("{} (\"{}\") is not done; you can `wait` for it", task.id, task.work.title)
            }));
        }
        Ok(missing)
    }

    async fn absent(&self, paths: Vec<String>, files: Option<&Files>) -> Result<Vec<String>> {
        let Some(files) = files.filter(|_| !paths.is_empty()) else {
            return Ok(paths
                .iter()
                .map(|path| format!("{path} cannot exist, since the turn has no workspace"))
                .collect());
        };
        let look = move |reader: &Reader<'_>| {
            let fault = |path: &String| match reader.info(path) {
                Ok(found) => found.is_none().then(|| format!("{path} does not exist")),
                Err(error) => Some(error.message),
            };
            Ok(paths.iter().filter_map(fault).collect())
        };
        files.read(Arc::new(self.as_finish()?), look).await
    }

    /// The test is the host's own doing, whoever called `finish`.
    fn as_finish<N: Need>(&self) -> Result<Permit<N>> {
        Gate::direct(self.authority.clone(), None).admit(Attempt {
            route: Route::Direct,
            name: "finish".into(),
            target: "",
        })
    }

    async fn failure_of(&self, command: String, shell: &Shell) -> Option<String> {
        if !could_allow(&self.authority.now(), Operation::Act(Effect::Command), "finish") {
            return Some(format!("`{command}` must succeed, and this turn may run no commands"));
        }
        let order = Order { timeout: Some(COMMAND_TIME), ..Order::new(command.clone(), None) };
        let ran = async {
            shell.screen(&order)?;
            shell.run_for_operator(&self.as_finish()?, order).await
        };
        match ran.await {
            Ok(report) if report.status == Status::Completed => None,
            Ok(report) => {
                let how = report
                    .exit_code
                    .map_or("was stopped".to_owned(), |code| format!("exited with {code}"));
                Some(format!(
                    "`{command}` {how}: {}",
                    tail((report.stdout + &report.stderr).trim(), QUOTED_BYTES)
                ))
            }
            Err(error) => Some(format!("`{command}` could not be run: {}", error.message)),
        }
    }

    async fn embedders_objections(&self, summary: String) -> Vec<String> {
        let grant = &self.authority.grant;
        let Some(check) = self.agents.hooks.done_check.as_ref().filter(|_| !grant.is_planning)
        else {
            return Vec::new();
        };
        let (agent, task_id) = (self.agent().to_owned(), self.task().map(|task| task.to_string()));
        let checking = AssertUnwindSafe(async {
            check(Completion { agent, summary, workspace: grant.workspace.clone(), task_id }).await
        });
        match tokio::time::timeout(self.agents.limits.action_timeout, checking.catch_unwind()).await
        {
            Ok(Ok(missing)) => missing,
            _ => vec!["the host's own check gave no answer".to_owned()],
        }
    }

    pub fn answer(&self, _: &Permit<Act>, answer: String) -> Result<Finished> {
        check_text("answer", &answer, MAX_MESSAGE_CHARACTERS)?;
        self.post_and_end(&Reply::Text(answer))
    }

    fn post_and_end(&self, reply: &Reply) -> Result<Finished> {
        let warning = self.unintegrated();
        self.end_as(Progress::Completed, |ledger, chat| {
            let text = self.text_of(ledger, reply)?;
            let message_id = match reply {
                Reply::Text(_) => ledger
                    .post(chat, Author::Agent(self.agent().to_owned()), text.clone())?
                    .to_string(),
                Reply::Earlier(id) => id.clone(),
            };
            warning.clone().map(|warning| ledger.post(chat, Author::Host, warning)).transpose()?;
            Ok((
                text,
                Finished { status: "finished", chat_id: chat.to_string(), message_id, warning },
            ))
        })
    }

    /// Ends the turn and its errand. `body` posts the reply, and gives its text.
    pub(super) fn end_as<T>(
        &self,
        state: Progress,
        body: impl FnOnce(&Ledger<'_>, Id<Chat>) -> Result<(String, T)>,
    ) -> Result<T> {
        let wakeable = self.agents.directory.wakeable().unwrap_or_default();
        self.end_with(|ledger| {
            let (text, value) = body(ledger, self.chat(ledger)?)?;
            ledger.remove::<Checklist>("id = ?", [self.checklist(ledger)?.id.number()])?;
            if let Some(errand) = self.errand_now(ledger)? {
                self.agents.conclude(ledger, errand, state, text, &wakeable)?;
            }
            Ok(value)
        })
    }
}
