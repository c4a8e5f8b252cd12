//! What a call may be shown of content that is not on the disk: a file's older versions.

use turnbox_gate::Result;
use turnbox_gate::protected::{has_secret_content, has_secret_name};

use super::read::Reader;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sight {
    /// Not even its name.
    Hidden,
    /// Its name, and none of its content.
    Named,
    Open,
}

impl Reader<'_> {
    /// For a path from the workspace's root, given how a version of it starts. Nobody is asked.
    pub fn sight(&self, path: &str, start: &[u8]) -> Sight {
        match self.permit.screen().check_path(path.to_owned(), String::new()) {
            Ok(_) if self.view.tree.reserved.covers(path) => Sight::Hidden,
            Ok(it)
                if it.is_asked_about()
                    || (it.is_closed_secret(start) && !self.permit.covers_secrets()) =>
            {
                Sight::Named
            }
            Ok(_) => {
                if !start.is_empty() && (has_secret_name(path) || has_secret_content(path, start)) {
                    self.permit.note_secret();
                }
                Sight::Open
            }
            Err(_) => Sight::Hidden,
        }
    }

    /// A path from the workspace's root, through no link, since those may have changed. It need not exist.
    pub fn inside(&self, given: &str) -> Result<String> {
        let place = self.locate(given)?;
        if place.view.tree.is_system {
            return Err(super::resolve::outside(given, false));
        }
        Ok(place.spelled)
    }
}
