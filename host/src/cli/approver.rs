//! Asks the person at the terminal.

use std::io::{self, IsTerminal, Write};

use turnbox_gate::{ApprovalRequest, Approver, Clarification, Decision};

use super::terminal;

pub struct Prompt;

impl Prompt {
    /// Input that is piped in is never taken for a person's answer.
    pub fn is_attended() -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }
}

impl Approver for Prompt {
    async fn approve(&self, request: ApprovalRequest) -> Decision {
        let question =
            request.to_string() + "Allow it? [y] once, [a] always for exactly this, [N] no: ";
        match ask(question).await.map(|answer| answer.to_lowercase()).as_deref() {
            Some("y" | "yes" | "o" | "once") => Decision::Once,
            Some("a" | "always") => Decision::Always,
            _ => Decision::No,
        }
    }

    async fn clarify(
        &self,
        Clarification { agent, question, .. }: Clarification,
    ) -> Option<String> {
        terminal::note(&format!("The agent `{agent}` asks: {question}"));
        ask("Your answer: ".to_owned()).await.filter(|answer| !answer.is_empty())
    }
}

async fn ask(prompt: String) -> Option<String> {
    let ask = move || {
        let mut answer = String::new();
        write!(io::stderr(), "{prompt}").and_then(|()| io::stdin().read_line(&mut answer)).ok()?;
        Some(answer.trim().to_owned())
    };
    tokio::task::spawn_blocking(ask).await.ok().flatten()
}
