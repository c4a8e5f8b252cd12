//! What a file system asks of a path: what is there, with links told from what they lead to.

use serde::{Deserialize, Serialize};
use turnbox_gate::{Result, fail};

use super::read::{MAX_PATHS, Reader};
use super::resolve::LastLink;
use super::tree::{Kind, Stat};

#[derive(Clone, Serialize, Deserialize)]
pub struct Lookup {
    /// Where the path leads.
    pub real: String,
    pub stat: Option<Stat>,
}

impl Reader<'_> {
    /// Unless it `follows`, a link at the path's end stands for itself.
    pub fn look_up(&self, given: &str, follows: bool) -> Result<Lookup> {
        if !follows && let Some((real, stat)) = self.link_at(given)? {
            return Ok(Lookup { real, stat: Some(stat) });
        }
        let place = self.locate(given)?;
        Ok(Lookup { stat: self.noted_stat(&place)?, real: place.real.to_string() })
    }

    fn link_at(&self, given: &str) -> Result<Option<(String, Stat)>> {
        let resolved = self.permit.record_path(given, self.view.resolve(given, LastLink::Keep))?;
        let stat = self.view.stat(&resolved.real)?;
        Ok(stat.filter(|stat| stat.kind == Kind::Link).map(|stat| (resolved.real, stat)))
    }

    /// A link tells where it leads only if the call may go there.
    pub fn link_target(&self, given: &str) -> Result<Option<String>> {
        self.locate(given)?;
        self.link_at(given)?.map(|(real, _)| self.view.read_link(&real)).transpose()
    }

    /// What a rule hides counts too.
    pub fn is_empty(&self, given: &str) -> Result<bool> {
        let place = self.locate(given)?;
        place.view.is_empty(&place.real)
    }

    /// A folder's entries, in order.
    pub fn entries(&self, given: &str) -> Result<Vec<(String, Kind)>> {
        let place = self.locate(given)?;
        place.view.existing(&place.real)?;
        let children = place.view.children(&place.real)?;
        if children.len() > MAX_PATHS {
            let count = children.len();
            fail!(
                TooLarge,
                "{given} has {count} entries, over the limit of {MAX_PATHS}. Use fs.glob."
            );
        }
        Ok(children.into_iter().collect())
    }
}
