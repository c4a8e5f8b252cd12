//! Keeping the branches of one script from writing over each other.
//!
//! Each read gives the script a copy of a file, and a change leaves the other copies out of date.
//! Nothing says which branch holds which, so a write is taken to rest on the latest read.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use turnbox_gate::{Result, fail};

use super::Precondition;
use super::read::MAX_PATHS;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Copies {
    /// Whether other branches are under way, if the guest can tell.
    pub has_branches: Option<bool>,
    /// By real path.
    held: HashMap<String, Held>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Held {
    One,
    Several,
    Stale,
}

impl Copies {
    pub fn note_read(&mut self, real: &str) {
        let now = match self.held.get(real) {
            None if self.held.len() >= MAX_PATHS => return,
            None | Some(Held::Stale) => Held::One,
            Some(Held::One | Held::Several) => Held::Several,
        };
        self.held.insert(real.to_owned(), now);
    }

    /// For a change to part of the file, which rests on no copy.
    pub fn note_edit(&mut self, real: &str) {
        if let (Some(held), Some(true)) = (self.held.get_mut(real), self.has_branches) {
            *held = Held::Stale;
        }
    }

    /// For a write of the whole file, which uses up one copy. One that names a revision is judged by that.
    pub fn check_write(&mut self, real: &str, expect: &Precondition) -> Result<()> {
        match (self.held.get_mut(real), expect) {
            (Some(Held::Stale), Precondition::Any) => fail!(
                Conflict,
                "{real} has been changed by this run since it was last read, so this write could lose that change. Read it again, and let one branch at a time change it."
            ),
            (Some(held @ (Held::Several | Held::Stale)), _) if self.has_branches != Some(false) => {
                *held = Held::Stale;
            }
            _ => drop(self.held.remove(real)),
        }
        Ok(())
    }
}
