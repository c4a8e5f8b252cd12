//! What an agent keeps from being forgotten: its notes, its stored values and its checklist.

use turnbox_core::text::byte_at;
use turnbox_gate::{Permit, Result, fail, need};

use super::{AgentTurn, check_text};
use crate::store::{Author, Ending, Item, WorkState};

const MAX_NOTES_CHARACTERS: usize = 4000;
const MAX_KEY_CHARACTERS: usize = 500;
const MAX_ITEMS: usize = 100;
const MAX_ITEM_CHARACTERS: usize = 500;
const WARNING_STEPS: u32 = 2;
const MAX_IDLE_RESETS: u32 = 3;

/// How a turn has fared since its model's context was last reset.
#[derive(Default)]
pub(super) struct Resets {
    has_progressed: bool,
    was_warned: bool,
    /// How many resets in a row have come with nothing new.
    idle: u32,
}

/// What follows [a reset of the model's context](crate::Turn::report_reset).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reset {
    /// The turn goes on.
    #[non_exhaustive]
    Resume {
        /// The agent's saved notes, to give to the model.
        notes: String,
    },
    /// The turn has been ended.
    #[non_exhaustive]
    Ended {
        /// Why, as its chat says too.
        reason: String,
    },
}

/// A need that lets one store be read.
pub(crate) trait ReadsStore: need::Need {
    /// The plugin whose store that is. Empty for the agent's own.
    fn store(permit: &Permit<Self>) -> String;
}

/// Likewise, changed.
pub(crate) trait WritesStore: need::Need {
    fn store(permit: &Permit<Self>) -> Result<String>;
}

fn calling_plugin<N>(permit: &Permit<N>) -> String {
    permit.plugin().map(|it| it.plugin.clone()).unwrap_or_default()
}

impl ReadsStore for need::ReadChats {
    fn store(_: &Permit<Self>) -> String {
        String::new()
    }
}

impl WritesStore for need::Report {
    fn store(permit: &Permit<Self>) -> Result<String> {
        permit.check_may_replace().map(|()| String::new())
    }
}

impl ReadsStore for need::ReadPluginStore {
    fn store(permit: &Permit<Self>) -> String {
        calling_plugin(permit)
    }
}

impl WritesStore for need::WritePluginStore {
    fn store(permit: &Permit<Self>) -> Result<String> {
        Ok(calling_plugin(permit))
    }
}

impl AgentTurn {
    /// Gives how many characters were dropped.
    pub async fn save_notes(&self, permit: &Permit<need::Report>, notes: &str) -> Result<usize> {
        permit.check_may_replace()?;
        let (kept, dropped) = notes.split_at(byte_at(notes, MAX_NOTES_CHARACTERS));
        if self.ledger().save_notes(&self.actor, kept.to_owned()).await? {
            self.note_progress();
        }
        Ok(dropped.chars().count())
    }

    pub async fn notes(&self, _: &Permit<need::ReadChats>) -> Result<String> {
        self.ledger().notes(&self.actor).await
    }

    /// As JSON.
    pub async fn stored<N: ReadsStore>(
        &self,
        permit: &Permit<N>,
        key: String,
    ) -> Result<Option<String>> {
        permit.note_reading();
        self.ledger().stored(&self.actor, N::store(permit), key).await
    }

    pub async fn stored_keys<N: ReadsStore>(
        &self,
        permit: &Permit<N>,
        prefix: String,
    ) -> Result<Vec<String>> {
        permit.note_reading();
        self.ledger().stored_keys(&self.actor, N::store(permit), prefix).await
    }

    /// With no value it deletes the key. Gives whether the key had one.
    pub async fn set_stored<N: WritesStore>(
        &self,
        permit: &Permit<N>,
        key: String,
        json: Option<String>,
    ) -> Result<bool> {
        let store = N::store(permit)?;
        check_text("key", &key, MAX_KEY_CHARACTERS)?;
        self.ledger()
            .set_stored(&self.actor, store, key, json)
            .await
            .inspect(|_| self.note_progress())
    }

    pub async fn todo(
        &self,
        permit: &Permit<need::Report>,
        items: Option<Vec<Item>>,
        done: Vec<usize>,
    ) -> Result<Vec<Item>> {
        for item in items.iter().flatten() {
            check_text("text", &item.text, MAX_ITEM_CHARACTERS)?;
        }
        if items.as_ref().is_some_and(|items| items.len() > MAX_ITEMS) {
            fail!(BadRequest, "A checklist can have {MAX_ITEMS} items. Join some.");
        }
        if items.is_none() && done.is_empty() {
            return self.ledger().checklist(&self.actor).await;
        }
        permit.check_may_replace()?;
        self.ledger().update_checklist(&self.actor, items, done).await
    }

    /// Notes something new that outlasts the model's context.
    pub fn note_progress(&self) {
        self.resets.lock().has_progressed = true;
    }

    pub fn step(&self, steps_left: u32) -> Option<String> {
        let is_due = steps_left <= WARNING_STEPS
            && !std::mem::replace(&mut self.resets.lock().was_warned, true);
        is_due.then(|| {
            format!("Steps left before your context is reset: {steps_left}. What you have read is then gone, so call save_notes with all that you will need.")
        })
    }

    pub async fn reset(&self) -> Result<Reset> {
        let idle = {
            let mut resets = self.resets.lock();
            let idle = if resets.has_progressed { 0 } else { resets.idle + 1 };
            *resets = Resets { idle, ..Resets::default() };
            idle
        };
        if idle < MAX_IDLE_RESETS {
            return Ok(Reset::Resume { notes: self.ledger().notes(&self.actor).await? });
        }
        let reason = format!(
            "`{}`'s turn was ended, since its context was reset {idle} times in a row with no new notes, file or post. \
             It is ready: send the work again, in smaller parts.",
            self.agent()
        );
        let posts = vec![(Author::Host, reason.clone())];
        let ending = Ending { state: WorkState::Failed, text: reason.clone(), posts };
        self.ledger().finish(&self.actor, ending, self.agents.wakeable()).await?;
        Ok(Reset::Ended { reason })
    }
}
