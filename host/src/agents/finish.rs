//! Ending a turn with a reply, once its work is done.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use turnbox_core::text::{byte_at, tail};
use turnbox_core::workspace::{Files, Reader};
use turnbox_gate::{
    DoneWhen, Effect, ErrorCode, Operation, Permit, Result, Target, could_allow, fail, need,
};

use super::chats::MAX_MESSAGE_CHARACTERS;
use super::{AgentTurn, Completion, check_text};
use crate::shell::{CommandRequest, Report, Shell, Status};
use crate::store::{Author, Ending, ItemStatus, Post, WorkState};

const COMMAND_TIME: Duration = Duration::from_secs(900);
const QUOTED_BYTES: usize = 2000;

/// What a turn ends with.
pub(crate) enum Reply {
    Text(String),
    /// What a runner printed, which may be too long for one message.
    Printed(String),
    /// The id of a message that it has posted.
    Earlier(String),
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Finished {
    /// `finished`.
    status: &'static str,
    /// The chat that the reply is in.
    chat_id: String,
    /// The message that is the reply.
    pub message_id: String,
    /// Commits in the agent's worktree that its base branch does not have.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

impl AgentTurn {
    pub async fn finish(
        &self,
        permit: &Permit<need::Report>,
        reply: Reply,
        shell: &Shell,
        files: Option<&Files>,
    ) -> Result<Finished> {
        let (summary, mut missing) = (self.text_of(&reply).await?, self.left_to_do().await?);
        missing.extend(self.unmet(permit, &self.conditions(), shell, files).await?);
        missing.extend(self.embedders_objections(summary.clone()).await);
        if !missing.is_empty() {
            let missing = missing.join("\n- ");
            fail!(
                Conflict,
                "The turn is not done, and goes on. Mend these, and finish again:\n- {missing}"
            );
        }
        // A runner that has exited can hear none, so it gets a turn of its own.
        if !matches!(reply, Reply::Printed(_)) {
            self.check_corrections().await?;
        }
        self.post_and_end(reply, summary).await
    }

    /// Those of a plan are left to its last subtask.
    pub fn conditions(&self) -> Vec<&DoneWhen> {
        let (grant, wake) = (&self.actor.authority.grant, self.actor.wake.as_ref());
        if grant.is_planning || wake.is_some_and(|wake| wake.is_midway) {
            return Vec::new();
        }
        self.all_conditions().collect()
    }

    pub(super) fn all_conditions(&self) -> impl Iterator<Item = &DoneWhen> {
        let of_message = self.actor.wake.as_ref().and_then(|wake| wake.done_when.as_ref());
        self.actor.authority.grant.done_when.iter().chain(of_message)
    }

    /// The files that are missing, and the commands that fail.
    pub(super) async fn unmet(
        &self,
        permit: &Permit<need::Report>,
        wanted: &[&DoneWhen],
        shell: &Shell,
        files: Option<&Files>,
    ) -> Result<Vec<String>> {
        let mut missing = Vec::new();
        for DoneWhen { files: paths, command, .. } in wanted {
            missing.extend(absent(permit, paths.clone(), files).await?);
            if let Some(command) = command {
                missing.extend(self.failure_of(permit, command, shell, files).await?);
            }
        }
        Ok(missing)
    }

    async fn text_of(&self, reply: &Reply) -> Result<String> {
        match reply {
            Reply::Text(text) => {
                check_text("summary", text, MAX_MESSAGE_CHARACTERS).map(|()| text.clone())
            }
            Reply::Printed(text) => Ok(match parts(text)[..] {
                [first, _, ..] => {
                    let start = &first[..byte_at(first, MAX_MESSAGE_CHARACTERS / 3)];
                    let end = tail(text, MAX_MESSAGE_CHARACTERS / 2);
                    format!(
                        "{start}\n[… the middle is left out here; the messages before this one have it all …]\n{end}"
                    )
                }
                _ => text.clone(),
            }),
            Reply::Earlier(id) => match self.ledger().find_post(id.clone()).await? {
                Post { author: Author::Agent(author), text, .. } if author == self.agent() => {
                    Ok(text)
                }
                _ => fail!(BadRequest, "{id} is not a message of yours. Give a `summary` instead."),
            },
        }
    }

    async fn left_to_do(&self) -> Result<Vec<String>> {
        let (wanted, mut missing) = (self.conditions(), Vec::new());
        if wanted.iter().any(|done| done.todo) {
            let items = self.ledger().checklist(&self.actor).await?;
            let open = items.into_iter().filter(|item| item.status != ItemStatus::Done);
            missing.extend(open.map(|item| format!("the todo item \"{}\" is not done", item.text)));
        }
        if wanted.iter().any(|done| done.subtasks) && self.actor.task().is_none() {
            let open = self.ledger().pending_tasks(self.agent()).await?.into_iter();
            missing.extend(open.map(|it| {
                format!("{} (\"{}\") is not done; you can `wait` for it", it.id, it.work.title)
            }));
        }
        Ok(missing)
    }

    async fn failure_of(
        &self,
        permit: &Permit<need::Report>,
        command: &str,
        shell: &Shell,
        files: Option<&Files>,
    ) -> Result<Option<String>> {
        let name = if permit.name() == "integrate" { "integrate" } else { "finish" };
        if !could_allow(&self.actor.authority.now(), Operation::Act(Effect::Command), name) {
            return Ok(Some(format!(
                "`{command}` must succeed, and this turn may run no commands"
            )));
        }
        let request = CommandRequest {
            timeout: Some(COMMAND_TIME),
            ..CommandRequest::new(command.to_owned(), None)
        };
        let (screened, input) = (shell.screen(request), json!({ "command": command }).to_string());
        let ran = async {
            let checked =
                permit.for_done_command(&screened.label())?.check(screened, &input)?.wait().await?;
            let running = Files::required(files)?.begin_command(checked.permit()).await?;
            running.during(shell.run_unqueued(&checked)).await
        };
        Ok(match ran.await {
            // No further work of the agent's could mend that.
            Err(refusal) if refusal.code == ErrorCode::PermissionDenied => {
                fail!(
                    PermissionDenied,
                    "The Done-when command `{command}` was not run. {}",
                    refusal.message
                )
            }
            Err(question) if question.code == ErrorCode::ApprovalPending => return Err(question),
            Ok(report) => failure_in(command, report),
            Err(error) => Some(format!("`{command}` could not be run: {}", error.message)),
        })
    }

    async fn embedders_objections(&self, summary: String) -> Vec<String> {
        let grant = &self.actor.authority.grant;
        let Some(check) = self.agents.done_check.as_ref().filter(|_| !grant.is_planning) else {
            return Vec::new();
        };
        let (tenant, agent) = (grant.tenant.name().map(Into::into), self.agent().to_owned());
        let task_id = self.actor.task().map(|task| task.to_string());
        let checking = AssertUnwindSafe(async {
            check(Completion {
                tenant,
                agent,
                summary,
                workspace: grant.workspace.clone(),
                task_id,
            })
            .await
        });
        let time_limit = self.actor.authority.limits.action_timeout;
        match tokio::time::timeout(time_limit, checking.catch_unwind()).await {
            Ok(Ok(missing)) => missing,
            _ => vec!["the host's own check gave no answer".to_owned()],
        }
    }

    pub async fn answer(&self, _: &Permit<need::Plan>, answer: String) -> Result<Finished> {
        check_text("answer", &answer, MAX_MESSAGE_CHARACTERS)?;
        self.check_corrections().await?;
        self.post_and_end(Reply::Text(answer.clone()), answer).await
    }

    /// `text` is what the reply comes to.
    async fn post_and_end(&self, reply: Reply, text: String) -> Result<Finished> {
        let own = match &reply {
            Reply::Printed(whole) if *whole != text => [parts(whole), vec![&text]].concat(),
            Reply::Text(_) | Reply::Printed(_) => vec![&*text],
            Reply::Earlier(_) => Vec::new(),
        };
        let (count, warning) = (own.len(), self.unintegrated().await);
        let posts =
            own.into_iter().map(|part| (Author::Agent(self.agent().to_owned()), part.to_owned()));
        let posts = posts.chain(warning.clone().map(|warning| (Author::Host, warning))).collect();
        let ending = Ending { state: WorkState::Completed, text, posts };
        let (chat, ids) = self.ledger().finish(&self.actor, ending, self.agents.wakeable()).await?;
        let message_id =
            if let Reply::Earlier(id) = reply { id } else { ids[count - 1].to_string() };
        Ok(Finished { status: "finished", chat_id: chat.to_string(), message_id, warning })
    }
}

/// How a command failed, and the end of what it printed.
pub(super) fn failure_in(command: &str, report: Report) -> Option<String> {
    let how =
        report.exit_code.map_or("was stopped".to_owned(), |code| format!("exited with {code}"));
    let printed = report.stdout + &report.stderr;
    (report.status != Status::Completed)
        .then(|| format!("`{command}` {how}: {}", tail(printed.trim(), QUOTED_BYTES)))
}

async fn absent(
    permit: &Permit<need::Report>,
    paths: Vec<String>,
    files: Option<&Files>,
) -> Result<Vec<String>> {
    let Some(files) = files.filter(|_| !paths.is_empty()) else {
        let absent = |path| format!("{path} cannot exist, since the turn has no workspace");
        return Ok(paths.iter().map(absent).collect());
    };
    let look = move |reader: &Reader<'_>| {
        let fault = |path: &String| match reader.info(path) {
            Ok(found) => found.is_none().then(|| format!("{path} does not exist")),
            Err(error) => Some(error.message),
        };
        Ok(paths.iter().filter_map(fault).collect())
    };
    files.read(permit.for_done_files()?, look).await
}

/// `text`, in as many messages as it needs.
fn parts(mut text: &str) -> Vec<&str> {
    let next = || {
        let part;
        (part, text) = text.split_at(byte_at(text, MAX_MESSAGE_CHARACTERS));
        Some(part).filter(|part| !part.is_empty())
    };
    std::iter::from_fn(next).collect()
}
