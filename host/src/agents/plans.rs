//! Plans, whose subtasks are run one after another, and tasks of any kind.

use schemars::JsonSchema;
use serde::Serialize;
use turnbox_gate::{Permit, Result, fail, need};

use super::{AgentTurn, Agents, check_text};
use crate::store::Subtask;

const MAX_SUBTASKS: usize = 12;
const MAX_LINE_CHARACTERS: usize = 300;
const MAX_TEXT_CHARACTERS: usize = 8000;
const MAX_FILES: usize = 100;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Accepted {
    /// `accepted`. The turn has ended.
    status: &'static str,
    /// One for each subtask, in order. `wait` can name them.
    task_ids: Vec<String>,
    /// Why the subtasks may not run.
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

fn check_line(name: &str, text: &str) -> Result<()> {
    if text.trim().contains(['\n', '\r']) {
        fail!(BadRequest, "`{name}` must be one line.");
    }
    check_text(name, text, MAX_LINE_CHARACTERS)
}

fn check(summary: &str, subtasks: &[Subtask]) -> Result<()> {
    check_line("summary", summary)?;
    if !(1..=MAX_SUBTASKS).contains(&subtasks.len()) {
        fail!(
            BadRequest,
            "A plan has 1 to {MAX_SUBTASKS} subtasks, not {}. If nothing needs changing, use answer_user.",
            subtasks.len()
        );
    }
    for (index, subtask) in subtasks.iter().enumerate() {
        let Subtask { title, instruction, target_files, acceptance } = subtask;
        let field = |name| format!("subtasks[{index}].{name}");
        let files = field("target_files");
        if target_files.len() > MAX_FILES {
            fail!(BadRequest, "`{files}` can name {MAX_FILES} files. Name their folders.");
        }
        check_line(&field("title"), title)?;
        target_files.iter().try_for_each(|path| check_line(&files, path))?;
        check_text(&field("instruction"), instruction, MAX_TEXT_CHARACTERS)?;
        check_text(&field("acceptance"), acceptance, MAX_TEXT_CHARACTERS)?;
    }
    Ok(())
}

impl AgentTurn {
    pub async fn submit_plan(
        &self,
        permit: &Permit<need::Plan>,
        summary: &str,
        subtasks: Vec<Subtask>,
    ) -> Result<Accepted> {
        check(summary, &subtasks)?;
        self.check_corrections().await?;
        let from = self.sender(permit.ceiling().after_planning()).await?;
        let summary = summary.trim().to_owned();
        let task_ids =
            self.ledger().submit_plan(from, summary, subtasks, self.agents.wakeable()).await?;
        let warning = self.agents.without_runner(self.agent());
        Ok(Accepted { status: "accepted", task_ids, warning })
    }
}

impl Agents {
    pub async fn add_task(&self, title: &str) -> Result<String> {
        check_line("title", title)?;
        Ok(self.ledger.add_task(title.to_owned()).await?.to_string())
    }

    pub async fn complete_task(&self, id: &str, result: &str) -> Result<()> {
        check_text("result", result, MAX_TEXT_CHARACTERS)?;
        self.ledger.complete_task(id.to_owned(), result.to_owned()).await
    }
}
