//! What a runner is told of the turn that it is to take.

use std::fmt;

use serde_json::Value;
use turnbox_gate::{DoneWhen, Effect, Operation, could_allow, shown_name};

use super::Turn;
use crate::store::{ClaimedWake, Item, ItemStatus, Subtask, Task, WakeReason};

/// Why a turn was started, and what its agent needs to go on. As text, it is a prompt for a model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Wake {
    /// The id of its message, or of the wake itself. It stays the same through waits and further tries.
    pub call_id: String,
    /// The tenant that the turn belongs to, if any.
    pub tenant: Option<String>,
    /// Whose turn it is.
    pub agent: String,
    /// The chat that the reply goes to.
    pub chat_id: String,
    /// What started it.
    pub reason: WakeReason,
    /// The message or the subtask that the work is for.
    pub message: Option<String>,
    /// Who sent that: an agent's name, `operator` or `host`.
    pub sender: Option<String>,
    /// The message's files, by their paths in the workspace.
    pub attachments: Vec<String>,
    /// The subtask that the work is for.
    pub task_id: Option<String>,
    /// What the agent gave to `wait` or `remind`.
    pub note: Option<String>,
    /// What became of the task, job, process or message that it was waiting for.
    pub evidence: Option<Value>,
    /// Its saved notes.
    pub saved_notes: String,
    /// Whether it is a read-only turn that ends in `answer_user` or `submit_plan`.
    pub is_planning: bool,
    /// Which try this is, from 1. An earlier one may have done some of the work.
    pub attempt: u32,
    checklist: String,
    corrections: String,
    done_when: String,
    is_in_worktree: bool,
    last_failure: Option<String>,
}

fn assignment(Task { work, plan, .. }: &Task) -> String {
    let Subtask { title, instruction, target_files, acceptance } = work;
    let place = plan.as_ref().map(|plan| {
        format!("Subtask {} of {} in the plan \"{}\": ", plan.position, plan.length, plan.summary)
    });
    let files = (!target_files.is_empty()).then(|| format!("Files: {}\n", target_files.join(", ")));
    let [place, files] = [place, files].map(Option::unwrap_or_default);
    format!("{place}{title}\n\n{instruction}\n\n{files}Done when: {acceptance}")
}

fn conditions(DoneWhen { files, todo, subtasks, command, .. }: &DoneWhen) -> Vec<String> {
    let others = [
        command.as_ref().map(|command| format!("- `{command}` succeeds\n")),
        todo.then(|| "- every item of your checklist is done\n".to_owned()),
        subtasks.then(|| "- none of your subtasks is left\n".to_owned()),
    ];
    files
        .iter()
        .map(|path| format!("- {path} exists\n"))
        .chain(others.into_iter().flatten())
        .collect()
}

impl Wake {
    pub(crate) fn new(
        ClaimedWake { wake, notes, task, checklist, .. }: ClaimedWake,
        turn: &Turn,
    ) -> Self {
        let grant = turn.grant();
        let mark = |item: &Item| if item.status == ItemStatus::Done { 'x' } else { ' ' };
        let line = |item: &Item| format!("- [{}] {}\n", mark(item), item.text);
        let call = wake.call;
        Self {
            call_id: wake.id.to_string(),
            tenant: grant.tenant.name().map(Into::into),
            agent: wake.agent,
            chat_id: wake.chat.to_string(),
            reason: wake.reason,
            message: task.as_ref().map(assignment).or(call.as_ref().map(|call| call.text.clone())),
            sender: call.as_ref().map(|call| call.author.clone().named().1),
            attachments: call.map(|call| call.attachments).unwrap_or_default(),
            task_id: wake.task.map(|id| id.to_string()),
            note: wake.note,
            evidence: wake.evidence,
            saved_notes: notes,
            is_planning: grant.is_planning,
            attempt: wake.attempts + wake.interruptions,
            checklist: checklist.iter().map(line).collect(),
            corrections: wake.corrections.join("\n\n"),
            done_when: turn
                .scope
                .agent_turn
                .conditions()
                .into_iter()
                .flat_map(conditions)
                .collect(),
            is_in_worktree: grant.has_worktree
                && could_allow(&grant, Operation::Act(Effect::Write), "integrate"),
            last_failure: wake.outcome,
        }
    }
}

impl fmt::Display for Wake {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { chat_id, reason, .. }, agent) = (self, shown_name(&self.agent));
        let how = match self.is_planning {
            true => {
                "This is a read-only planning turn. End it with submit_plan, or with answer_user if no file needs changing."
            }
            false if self.is_in_worktree => {
                "Work with turnbox's tools, in your own git worktree, from which the tool integrate lands your work. End the turn with finish, or with wait."
            }
            false => "Work with turnbox's tools, and end the turn with finish, or with wait.",
        };
        writeln!(
            formatter,
            "You are the agent `{agent}`, in {chat_id}. {how}\n\nWake reason: {reason}"
        )?;
        let heading =
            self.sender.as_ref().map(|sender| format!("Message from {}", shown_name(sender)));
        let heading = heading.unwrap_or("Task".to_owned());
        let retried =
            (self.attempt > 1).then(|| self.last_failure.as_deref().unwrap_or("It was stopped."));
        let sections = [
            (&*heading, self.message.as_deref()),
            ("Attached files", Some(&*self.attachments.join("\n"))),
            ("Corrections from the operator since", Some(&*self.corrections)),
            ("Done when", Some(self.done_when.trim_end())),
            ("Your note", self.note.as_deref()),
            ("What happened", self.evidence.as_ref().map(Value::to_string).as_deref()),
            ("Your saved notes", Some(&*self.saved_notes)),
            ("Your checklist", Some(self.checklist.trim_end())),
            ("An earlier try failed, and may have done some of the work", retried),
        ]
        .map(|(heading, text)| {
            text.filter(|text| !text.is_empty()).map(|text| format!("\n## {heading}\n\n{text}\n"))
        });
        sections.iter().flatten().try_for_each(|section| formatter.write_str(section))
    }
}
