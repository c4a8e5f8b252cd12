//! Asks the person at the terminal.

use std::io::{self, IsTerminal, Write};

use parking_lot::Mutex;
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
        let by_rule =
            request.offer().map(|rules| format!("[r] always for {rules}, ")).unwrap_or_default();
        let question =
            format!("{request}Allow it? [y] once, [a] always for exactly this, {by_rule}[N] no: ");
        match ask(question).await.map(|answer| answer.to_lowercase()).as_deref() {
            Some("y" | "yes" | "o" | "once") => Decision::Once,
            Some("a" | "always") => Decision::Always,
            Some("r" | "rule") if !by_rule.is_empty() => Decision::Rule,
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
    // Calls that overlap ask one at a time, so that an answer is to the question above it.
    static TERMINAL: Mutex<()> = Mutex::new(());
    let ask = move || {
        let _alone = TERMINAL.lock();
        let mut answer = String::new();
        write!(io::stderr(), "{prompt}").and_then(|()| io::stdin().read_line(&mut answer)).ok()?;
        Some(answer.trim().to_owned())
    };
    tokio::task::spawn_blocking(ask).await.ok().flatten()
}
