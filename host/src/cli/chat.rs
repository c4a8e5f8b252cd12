//! `turnbox send` and `turnbox chat`.

use std::fmt::Write;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;
use turnbox_gate::{DoneWhen, error, size};

use super::flags::StateArgs;
use super::{Exit, Stop, input, terminal};
use crate::agents::{Attachment, CallStatus, ChatMessage, Delivery};
use crate::host::{Host, Message};
use crate::os;
use crate::store::{Chat, Id};

#[derive(Args)]
pub struct SendArgs {
    /// The agent that gets a turn for it
    agent: String,
    /// The text, or - to read that from standard input
    message: String,
    /// A file to copy to the agent's inbox/; may be given again
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// Plan and run: a read-only turn makes a plan, whose subtasks are then run in order
    #[arg(long)]
    plan: bool,
    /// Hold that plan until `turnbox approve`
    #[arg(long, requires = "plan")]
    review: bool,
    /// A correction: tell the turn that is under way, if there is one
    #[arg(long, conflicts_with_all = ["plan", "answer"])]
    now: bool,
    /// One of the agent's other chats [default: its main one]
    #[arg(long, value_name = "ID")]
    chat: Option<String>,
    /// Answer the question that the agent asked in this message, and start no turn
    #[arg(long, value_name = "ID")]
    answer: Option<String>,
    /// Wait for the reply, or a plan's result, and print that
    #[arg(long)]
    wait: bool,
    /// The turn may finish only if this path exists; may be given again
    #[arg(long, value_name = "PATH", help_heading = "Done when")]
    done_file: Vec<String>,
    /// Only if this command succeeds
    #[arg(long, value_name = "COMMAND", help_heading = "Done when")]
    done_command: Option<String>,
    /// Only if its checklist is ticked
    #[arg(long, help_heading = "Done when")]
    done_todo: bool,
    #[command(flatten)]
    pub state: StateArgs,
}

fn attachment(path: &Path, limit: usize) -> Exit<Attachment> {
    let read = || {
        let file = cap_std::fs::File::from_std(std::fs::File::open(path)?);
        let mut content = Vec::new();
        let mode = Some(os::mode_of(&file.metadata()?));
        file.take(limit as u64 + 1).read_to_end(&mut content)?;
        std::io::Result::Ok(Attachment { name: path.to_string_lossy().into(), content, mode })
    };
    match read() {
        Ok(file) if file.content.len() <= limit => Ok(file),
        Ok(_) => Err(usage!(
            "{} is over {}. Put it in the workspace yourself.",
            path.display(),
            size(limit)
        )),
        Err(cause) => Err(usage!("{} cannot be read: {cause}. Check the path.", path.display())),
    }
}

pub async fn send(args: SendArgs) -> Exit {
    let host = args.state.host()?;
    super::agents::check_known(&args.state.setup()?, &host, &args.agent).await?;
    let text = if args.message == "-" { input::text(None, 1 << 20)? } else { Some(args.message) };
    let text = text.ok_or_else(|| usage!("That message is too long. Attach it as a file."))?;
    let mut done = DoneWhen::new();
    (done.files, done.todo, done.command) = (args.done_file, args.done_todo, args.done_command);
    let mut message = Message::to(&args.agent, text).done_when(done);
    message = args.chat.into_iter().fold(message, Message::chat);
    message = args.answer.into_iter().fold(message, Message::answer);
    for path in &args.attach {
        message = message.with(attachment(path, host.limits().call_bytes)?);
    }
    message = match (args.plan, args.review, args.now) {
        (_, true, _) => message.plan_and_review(),
        (true, ..) => message.plan_and_run(),
        (_, _, true) => message.correction(),
        _ => message,
    };
    report(&host, host.send(message).await?, args.wait, &args.state).await
}

/// Follows a message, and its plan, to the end. It says what the operator may have to act on.
async fn follow(host: &Host, agent: &str, mut sent: Delivery) -> Exit<Delivery> {
    let (id, mut changes, mut told) =
        (sent.call_id.clone(), host.0.agents.ledger.subscribe_to(agent), None);
    while !matches!(sent.status, CallStatus::Completed | CallStatus::Failed | CallStatus::Cancelled)
        || !sent.task_ids.is_empty()
    {
        let news = match (&sent.detail, &sent.question_id) {
            (Some(question), Some(id)) => {
                Some(format!("{question}\nAnswer with: turnbox send {agent} --answer {id} TEXT"))
            }
            (detail, _) => detail.clone(),
        };
        if let Some(news) = news.filter(|news| told.as_ref() != Some(news)) {
            terminal::note(told.insert(news));
        }
        changes.changed().await;
        let before = std::mem::replace(&mut sent, host.work_status(&id).await?);
        if before.call_id != sent.call_id {
            terminal::note(&host.call_status(&before.call_id).await?.reply.unwrap_or_default());
        }
    }
    Ok(sent)
}

pub async fn note_undelivered(host: &Host, agent: &str, sent: &mut Delivery) {
    let agents = &host.0.agents;
    let pin = agents.pin_of(agent, &agents.settings(agent).await.unwrap_or_default()).await;
    let place = pin.ok().flatten().map(|pin| pin.to_string()).unwrap_or_default();
    if sent.status == CallStatus::Queued
        && sent.detail.is_none()
        && !agents.ledger.is_delivered_to(agent, &place).await
    {
        sent.detail =
            Some("No host is running to deliver it. Start one with `turnbox serve`.".to_owned());
    }
}

/// Prints how a message stands, or if it `waits` how it ends.
pub async fn report(host: &Host, mut sent: Delivery, waits: bool, state: &StateArgs) -> Exit {
    let agents = &host.0.agents;
    let agent = agents.ledger.find_wake(None, sent.call_id.clone()).await?.agent;
    note_undelivered(host, &agent, &mut sent).await;
    if waits {
        sent = follow(host, &agent, sent).await?;
    }
    let Delivery { call_id, chat_id, status, reply, detail, .. } = &sent;
    let has_failed = matches!(status, CallStatus::Failed | CallStatus::Cancelled);
    match reply {
        _ if state.json => {
            terminal::json(&sent, true).and(if has_failed { Err(Stop::Reported) } else { Ok(()) })
        }
        Some(reply) => terminal::result(reply),
        None if has_failed => {
            let why = detail.as_deref().unwrap_or_default();
            Err(error!(Unavailable, "{why}\n`turnbox retry {call_id}` tries again.").into())
        }
        None => {
            let status = format!("{status:?}").to_lowercase();
            let detail = detail.as_deref().unwrap_or_default();
            terminal::result(format!("{call_id} is {status} in {chat_id}. {detail}").trim_end())
        }
    }
}

pub async fn show(which: Option<&str>, limit: u32, state: &StateArgs) -> Exit {
    let host = state.host()?;
    let agents = &host.0.agents;
    let Some(which) = which else {
        let chats = agents.chats().list(limit).await?;
        let rows = chats
            .iter()
            .map(|chat| [&*chat.chat_id, &chat.agent, &chat.updated, &chat.title].map(Into::into));
        return state
            .print(&json!({ "chats": chats }), &terminal::table(rows, "There are no chats yet."));
    };
    let id = if Id::<Chat>::parse(which).is_some() {
        Some(which.to_owned())
    } else {
        agents.ledger.main_chat(which, Path::new(".")).await?
    };
    let id = id.ok_or_else(|| {
        error!(NotFound, "`{which}` has no chat yet. `turnbox chat` lists those there are.")
    })?;
    let (transcript, mut text) = (agents.chats().transcript(id, None, limit).await?, String::new());
    for ChatMessage { message_id, author, time, text: said, attachments, .. } in
        &transcript.messages
    {
        // Indented, so that no message can pass for another's heading.
        let lines =
            said.lines().map(Into::into).chain(attachments.iter().map(|path| format!("[{path}]")));
        let _ = writeln!(
            text,
            "{author}, {time}, {message_id}\n{}",
            lines.map(|line: String| format!("    {line}\n")).collect::<String>()
        );
    }
    state.print(&transcript, text.trim_end())
}
