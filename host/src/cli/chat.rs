//! `turnbox send` and `turnbox chat`.

use std::fmt::Write;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::json;
use turnbox_gate::{DoneWhen, ErrorCode, error, size};

use super::args::StateArgs;
use super::{Exit, Stop, input, terminal};
use crate::agents::{Attachment, CallStatus, ChatMessage, Delivery};
use crate::host::Message;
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
    /// One of the agent's other chats [default: its main one]
    #[arg(long, value_name = "ID")]
    chat: Option<String>,
    /// Answer the question that the agent asked in this message, and start no turn
    #[arg(long, value_name = "ID")]
    answer: Option<String>,
    /// Wait for the reply, and print that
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
    let mut sent = host.send(if args.plan { message.plan_and_run() } else { message }).await?;
    let is_open = |sent: &Delivery| {
        !matches!(sent.status, CallStatus::Completed | CallStatus::Failed | CallStatus::Cancelled)
    };
    if args.wait {
        terminal::note(
            sent.detail.as_deref().unwrap_or("Waiting for `turnbox serve` to deliver it."),
        );
    }
    let mut changes = args.wait.then(|| host.0.agents.ledger.subscribe());
    while let Some(changes) = changes.as_mut().filter(|_| is_open(&sent)) {
        changes.changed().await;
        let latest = host.call_status(&sent.call_id).await?;
        if let Some(id) =
            latest.question_id.as_ref().filter(|_| latest.question_id != sent.question_id)
        {
            let (question, agent) = (latest.detail.as_deref().unwrap_or_default(), &args.agent);
            terminal::note(&format!(
                "{question}\nAnswer with: turnbox send {agent} --answer {id} TEXT"
            ));
        }
        sent = latest;
    }

    let Delivery { call_id, chat_id, status, reply, detail, .. } = &sent;
    let has_failed = matches!(status, CallStatus::Failed | CallStatus::Cancelled);
    match reply {
        _ if args.state.json => {
            terminal::json(&sent, true).and(if has_failed { Err(Stop::Reported) } else { Ok(()) })
        }
        Some(reply) => terminal::result(reply),
        None if has_failed => {
            Err(ErrorCode::Unavailable.because(detail.clone().unwrap_or_default()).into())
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
