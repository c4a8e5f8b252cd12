//! A woken turn's question to the operator, and the answer that names it.

use std::sync::Arc;

use turnbox_gate::{Result, fail};

use super::{Ledger, Question};
use crate::store::{Actor, Author, Id, Outgoing, Post, Sent, WakeRecord};

impl Ledger {
    /// Posts the question, unless an earlier try of the turn has. Its answer may have come since.
    pub async fn ask(&self, actor: &Arc<Actor>, text: String) -> Result<Id<Post>> {
        self.write_as(actor, |sql, actor| {
            let mut wake = sql.current_wake(actor)?.unwrap_or_default();
            if let Some(asked) = wake.question.as_ref().filter(|asked| asked.text == text) {
                return Ok(asked.message);
            }
            let message = sql.post(wake.chat, Author::Agent(wake.agent.clone()), text.clone())?;
            wake.question = Some(Question { message, text, answer: None });
            sql.save(&mut wake).map(|_| message)
        })
        .await
    }

    /// Closes the question if it has been answered, or `is_last`.
    pub async fn take_answer(
        &self,
        actor: &Arc<Actor>,
        message: Id<Post>,
        is_last: bool,
    ) -> Result<Option<String>> {
        self.write_as(actor, move |sql, actor| {
            let mut wake = sql.current_wake(actor)?.unwrap_or_default();
            let is_over =
                |it: &mut Question| it.message == message && (is_last || it.answer.is_some());
            let Some(question) = wake.question.take_if(is_over) else { return Ok(None) };
            sql.save(&mut wake).map(|_| question.answer)
        })
        .await
    }

    /// Posts the operator's answer. The wake is that of the work which asked.
    pub async fn answer(
        &self,
        Outgoing { agent, question, text, attachments, .. }: Outgoing,
    ) -> Result<(WakeRecord, Id<Post>)> {
        self.write(move |sql| {
            let asked = sql.named::<Post>(&question.unwrap_or_default())?.id;
            let filter = "agent = ? AND state = 'pending' AND body -> 'question' ->> 'message' = ?
                AND body -> 'question' ->> 'answer' IS NULL";
            let Some(mut wake) = sql.first::<WakeRecord>(filter, (&agent, asked))? else {
                fail!(
                    Conflict,
                    "{asked} is no question that `{agent}` is waiting on, so nothing was sent. Send this as a new message."
                );
            };
            let answer = [std::slice::from_ref(&text), &attachments].concat().join("\n");
            wake.question.iter_mut().for_each(|open| open.answer = Some(answer.clone()));
            let message = sql.post_with(wake.chat, &Sent { author: Author::Operator, text, attachments, sender: None })?;
            sql.save(&mut wake).map(|_| (wake, message))
        })
        .await
    }
}
