//! A woken turn's question to the operator, asked in its chat.

use std::sync::Arc;

use super::{Conduct, LOOK_PERIOD, blocking};
use crate::error::Result;
use crate::gate::{Act, Permit};
use crate::store::{Author, Chat, Errand, Id, Ledger, Progress};

/// One that asks for a plan, or has a Done-when, is new work.
const PLAIN_MESSAGE: &str = "call_in = ? AND id > ? AND state = 'pending'
    AND body ->> '$.call.author' = 'operator'
    AND NOT body ->> 'is_planning' AND body ->> 'done_when' IS NULL ORDER BY id";

impl Conduct {
    /// Takes the operator's next plain message in the chat as the answer. Gives none if the time runs out.
    pub async fn ask_in_chat(
        self: &Arc<Self>,
        _: &Permit<Act>,
        question: String,
    ) -> Result<Option<String>> {
        let pose = move |own: &Self| own.agents.ledger(|ledger| own.pose(ledger, question));
        let since = blocking(self, pose).await?;
        let take = move |own: &Self| own.agents.ledger(|ledger| own.take_answer(ledger, since));
        let (asked, patience) = (tokio::time::Instant::now(), self.agents.limits.approval_timeout);
        let mut answer = None;
        while answer.is_none() && asked.elapsed() < patience {
            tokio::time::sleep(LOOK_PERIOD).await;
            answer = blocking(self, take).await?;
        }
        let close = |own: &Self| own.agents.ledger(|ledger| own.swap_question(ledger, None));
        blocking(self, close).await.map(|_| answer)
    }

    /// Gives the chat, and the number of the last wake that came before the question.
    fn pose(&self, ledger: &Ledger<'_>, question: String) -> Result<(Id<Chat>, i64)> {
        let chat = self.chat(ledger)?;
        let latest = match self.swap_question(ledger, None)? {
            // An earlier try asked it, and the answer may have come since.
            Some((asked, latest)) if asked == question => latest,
            _ => {
                ledger.post(chat, Author::Agent(self.agent().to_owned()), question.clone())?;
                let latest = ledger.first::<Errand>("true ORDER BY id DESC", [])?;
                latest.map_or(0, |errand| errand.id.number())
            }
        };
        self.swap_question(ledger, Some((question, latest))).map(|_| (chat, latest))
    }

    fn swap_question(
        &self,
        ledger: &Ledger<'_>,
        question: Option<(String, i64)>,
    ) -> Result<Option<(String, i64)>> {
        let Some(mut errand) = self.errand_now(ledger)? else { return Ok(None) };
        let old = std::mem::replace(&mut errand.question, question);
        ledger.save(&mut errand).map(|_| old)
    }

    fn take_answer(&self, ledger: &Ledger<'_>, since: (Id<Chat>, i64)) -> Result<Option<String>> {
        let Some(errand) = ledger.first::<Errand>(PLAIN_MESSAGE, since)? else { return Ok(None) };
        let call = errand.call.clone().unwrap_or_default();
        let outcome = "It answered a question.".to_owned();
        self.agents.conclude(ledger, errand, Progress::Completed, outcome, &[])?;
        Ok(Some([vec![call.text], call.attachments].concat().join("\n")))
    }
}
