//! Messages that reach a turn which is under way. Each is queued like any other, so one that no turn takes has its own.

use std::sync::Arc;

use turnbox_gate::Result;

use super::Ledger;
use crate::store::{Actor, WakeRecord, WorkState};

impl Ledger {
    /// Gives the agent's corrections that no turn has had, oldest first. A woken turn has them before any other.
    pub async fn take_corrections(&self, actor: &Arc<Actor>) -> Result<Vec<String>> {
        self.write_as(actor, |sql, actor| {
            let mut own = sql.current_wake(actor)?;
            let is_anothers = own.is_none() && sql.count::<WakeRecord>("owner IS NOT NULL AND agent = ?", [actor.agent()])? > 0;
            if is_anothers || actor.authority.has_ended() {
                return Ok(Vec::new());
            }
            let untold = "agent = ? AND state = 'pending' AND CAST(body -> 'is_correction' AS TEXT) = 'true' AND body ->> 'reason' = 'message'
                AND CAST(body ->> 'attempts' AS BIGINT) = 0 ORDER BY id";
            let mut texts = Vec::new();
            for wake in sql.all::<WakeRecord>(untold, [actor.agent()])? {
                texts.extend(wake.call.iter().map(|it| [std::slice::from_ref(&it.text), &it.attachments].concat().join("\n")));
                let work = own.as_ref().map_or("its turn".to_owned(), |own| own.id.to_string());
                sql.end_wake(wake, WorkState::Completed, format!("The agent was told during {work}."), &|_| false)?;
            }
            // A later try of the same work must have them too.
            if let Some(own) = own.as_mut().filter(|_| !texts.is_empty()) {
                own.corrections.extend(texts.clone());
                sql.save(own)?;
            }
            Ok(texts)
        })
        .await
    }
}
