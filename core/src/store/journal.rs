//! What a workspace needs of whatever records its changes.

use std::io::Read;

use turnbox_gate::Result;

use super::{ChangeId, Entry, Header, Origin};

/// Opens the content that an entry replaces, if that must be kept.
pub type Replaced<'a> = &'a dyn Fn(&Entry) -> Result<Option<Box<dyn Read>>>;

/// Gives the content that an entry leaves, if a later undo could merge with it.
pub type Written<'a> = &'a dyn Fn(&Entry) -> Option<&'a [u8]>;

/// One workspace's changes, with what each replaced. The defaults are for one that keeps no history.
pub trait Journal: Send + Sync {
    /// Records a change as pending. `token` is in the names of its temporary files.
    fn begin(
        &self,
        origin: &Origin,
        token: &str,
        entries: &[Entry],
        replaced: Replaced<'_>,
        written: Written<'_>,
    ) -> Result<ChangeId>;
    /// Content that is no longer kept reads as empty, so check the hash of what comes.
    fn content<'a>(&'a self, sha256: &'a str) -> Box<dyn Read + 'a>;
    /// Records that a change is whole.
    fn complete(&self, id: ChangeId) -> Result<()>;
    /// Forgets a change that had no effect in the end.
    fn discard(&self, id: ChangeId) -> Result<()>;

    /// The change that is under way or was interrupted. No other begins until it is settled.
    fn pending(&self) -> Result<Option<Header>> {
        Ok(None)
    }

    /// Up to `limit` whole changes from before `before`, newest first.
    fn history(&self, _before: Option<ChangeId>, _limit: u32) -> Result<Vec<Header>> {
        Ok(Vec::new())
    }

    /// The whole changes that a run of a script made, newest first.
    fn changes_of_run(&self, _run_id: &str) -> Result<Vec<Header>> {
        Ok(Vec::new())
    }

    /// A change's entries, by path.
    fn entries(&self, _: ChangeId) -> Result<Vec<Entry>> {
        Ok(Vec::new())
    }

    /// Has no later undo of a turn reverse this one's changes.
    fn mark_undone(&self, _turn: &str) -> Result<()> {
        Ok(())
    }

    fn note_recovery(&self, _detail: &str) -> Result<()> {
        Ok(())
    }

    /// What recovery did, unless the workspace has been changed since.
    fn recovery(&self) -> Result<Option<String>> {
        Ok(None)
    }
}
