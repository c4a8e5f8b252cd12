//! What an agent keeps from being forgotten: its notes and its checklist.

use super::{Conduct, check_text};
use crate::error::{Result, fail};
use crate::gate::{Act, Permit};
use crate::store::{Author, Checklist, Errand, Id, Item, Ledger, Mark, Progress, Task};
use crate::sync::lock;
use crate::text::byte_at;

const MAX_NOTES_CHARACTERS: usize = 4000;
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

impl Ledger<'_> {
    pub(super) fn checklist(&self, subject: String) -> Result<Checklist> {
        Ok(self
            .first("subject = ?", [&subject])?
            .unwrap_or(Checklist { subject, ..Checklist::default() }))
    }
}

impl Conduct {
    /// Gives how many characters were dropped.
    pub fn save_notes(&self, _: &Permit<Act>, notes: &str) -> Result<usize> {
        let (kept, dropped) = notes.split_at(byte_at(notes, MAX_NOTES_CHARACTERS));
        let were_different = self.agents.ledger(|ledger| {
            let mut account = ledger.account(self.agent())?;
            let old = std::mem::replace(&mut account.notes, kept.to_owned());
            ledger.save(&mut account).map(|_| old != kept)
        })?;
        if were_different {
            self.note_progress();
        }
        Ok(dropped.chars().count())
    }

    pub fn notes(&self, _: &Permit<Act>) -> Result<String> {
        self.agents.ledger(|ledger| Ok(ledger.account(self.agent())?.notes))
    }

    pub(super) fn task(&self) -> Option<Id<Task>> {
        self.errand.as_ref()?.task
    }

    pub(super) fn checklist(&self, ledger: &Ledger<'_>) -> Result<Checklist> {
        ledger.checklist(match &self.errand {
            Some(errand) => errand.id.to_string(),
            None => self.chat(ledger)?.to_string(),
        })
    }

    /// Gives the checklist to the wake in which this work goes on.
    pub(super) fn hand_on_checklist(&self, ledger: &Ledger<'_>, heir: Id<Errand>) -> Result<()> {
        let mut list = Checklist { subject: heir.to_string(), ..self.checklist(ledger)? };
        if list.items.is_empty() { Ok(()) } else { ledger.save(&mut list).map(drop) }
    }

    /// Replaces the items if there are new ones, and then ticks those at the positions `done`, from 1.
    pub fn todo(
        &self,
        _: &Permit<Act>,
        items: Option<Vec<Item>>,
        done: &[usize],
    ) -> Result<Vec<Item>> {
        items
            .iter()
            .flatten()
            .try_for_each(|item| check_text("text", &item.text, MAX_ITEM_CHARACTERS))?;
        if items.as_ref().is_some_and(|items| items.len() > MAX_ITEMS) {
            fail!(BadRequest, "A checklist can have {MAX_ITEMS} items. Join some.");
        }
        self.agents.ledger(|ledger| {
            let mut list = self.checklist(ledger)?;
            list.items = items.unwrap_or(list.items);
            let count = list.items.len();
            for position in done {
                let Some(item) = list.items.get_mut(position.wrapping_sub(1)) else {
                    fail!(
                        BadRequest,
                        "There is no item {position}: the checklist has {count}, counted from 1."
                    );
                };
                item.status = Mark::Done;
            }
            ledger.save(&mut list).map(|_| list.items)
        })
    }

    /// Notes something new that outlasts the model's context.
    pub fn note_progress(&self) {
        lock(&self.resets).has_progressed = true;
    }

    pub fn step(&self, steps_left: u32) -> Option<String> {
        let is_due = steps_left <= WARNING_STEPS
            && !std::mem::replace(&mut lock(&self.resets).was_warned, true);
        is_due.then(|| {
            format!("Steps left before your context is reset: {steps_left}. What you have read is then gone, so call save_notes with all that you will need.")
        })
    }

    pub fn reset(&self) -> Result<Reset> {
        let idle = {
            let mut resets = lock(&self.resets);
            let idle = if resets.has_progressed { 0 } else { resets.idle + 1 };
            *resets = Resets { idle, ..Resets::default() };
            idle
        };
        if idle < MAX_IDLE_RESETS {
            return self
                .agents
                .ledger(|ledger| Ok(Reset::Resume { notes: ledger.account(self.agent())?.notes }));
        }
        let reason = format!(
            "`{}`'s turn was ended, since its context was reset {idle} times in a row with no new notes, file or post. \
             It is ready: send the work again, in smaller parts.",
            self.agent()
        );
        self.end_as(Progress::Failed, |ledger, chat| {
            ledger
                .post(chat, Author::Host, reason.clone())
                .map(|_| (reason.clone(), Reset::Ended { reason }))
        })
    }
}
