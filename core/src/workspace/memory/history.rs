//! The journal of a workspace in memory.

use std::collections::{HashMap, VecDeque};
use std::io::{Cursor, Read};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use turnbox_gate::{Result, Tenant, error};

use super::nodes::ENTRY_BYTES;
use crate::store::{ChangeId, Entry, Hash, Header, Journal, Origin, Replaced, Written};

#[derive(Default)]
pub(super) struct History {
    /// Oldest first.
    changes: VecDeque<Kept>,
    /// Each once, with how many of the changes have it.
    contents: HashMap<Hash, (Arc<[u8]>, usize)>,
    last_id: i64,
    bytes: usize,
    /// Beyond this the oldest are forgotten, but never the latest.
    pub max_bytes: usize,
}

struct Kept {
    header: Header,
    tenant: Tenant,
    is_whole: bool,
    entries: Vec<Entry>,
    contents: Vec<Hash>,
}

pub(super) struct OneTenant {
    pub history: Arc<Mutex<History>>,
    pub tenant: Tenant,
    pub max_changes: u32,
}

impl History {
    fn place(&self, id: ChangeId) -> Option<usize> {
        self.changes.binary_search_by_key(&id.0, |kept| kept.header.id.0).ok()
    }

    fn forget(&mut self, place: usize) {
        let Some(Kept { entries, contents, .. }) = self.changes.remove(place) else { return };
        self.bytes -= cost(&entries);
        for sha256 in contents {
            let Some((content, uses)) = self.contents.get_mut(&sha256) else { continue };
            *uses -= 1;
            if *uses == 0 {
                self.bytes -= content.len();
                self.contents.remove(&sha256);
            }
        }
    }

    fn keep(&mut self, sha256: Hash, content: Arc<[u8]>) {
        let (content, uses) = self.contents.entry(sha256).or_insert((content, 0));
        self.bytes += if *uses == 0 { content.len() } else { 0 };
        *uses += 1;
    }
}

fn cost(entries: &[Entry]) -> usize {
    entries.iter().map(|entry| ENTRY_BYTES + entry.path.len()).sum()
}

impl OneTenant {
    /// Newest first.
    fn headers(&self, limit: u32, is_wanted: impl Fn(&Header) -> bool) -> Vec<Header> {
        let history = self.history.lock();
        let own = history.changes.iter().rev().filter(|it| it.is_whole && it.tenant == self.tenant);
        own.map(|it| &it.header).filter(|it| is_wanted(it)).take(limit as usize).cloned().collect()
    }
}

impl Journal for OneTenant {
    fn begin(
        &self,
        origin: &Origin,
        token: &str,
        entries: &[Entry],
        replaced: Replaced<'_>,
        written: Written<'_>,
    ) -> Result<ChangeId> {
        let mut contents = HashMap::<_, Arc<[u8]>>::new();
        for entry in entries {
            if let Some((sha256, mut content)) = entry.before.sha256().zip(replaced(entry)?) {
                let mut bytes = Vec::new();
                content.read_to_end(&mut bytes).map_err(|cause| error!(Internal, "{cause}."))?;
                contents.insert(sha256.clone(), bytes.into());
            }
            contents.extend(entry.after.sha256().cloned().zip(written(entry).map(Into::into)));
        }

        let history = &mut *self.history.lock();
        (history.last_id, history.bytes) = (history.last_id + 1, history.bytes + cost(entries));
        let (id, time) = (ChangeId(history.last_id), SystemTime::now());
        history.changes.push_back(Kept {
            header: Header { id, token: token.to_owned(), time, origin: origin.clone() },
            tenant: self.tenant.clone(),
            is_whole: false,
            entries: entries.to_vec(),
            contents: contents.keys().cloned().collect(),
        });
        contents.into_iter().for_each(|(sha256, content)| history.keep(sha256, content));
        Ok(id)
    }

    fn content<'a>(&'a self, sha256: &'a str) -> Box<dyn Read + 'a> {
        let found = self.history.lock().contents.get(sha256).map(|(content, _)| content.clone());
        Box::new(Cursor::new(found.unwrap_or_default()))
    }

    fn complete(&self, id: ChangeId) -> Result<()> {
        let mut history = self.history.lock();
        if let Some(place) = history.place(id) {
            history.changes[place].is_whole = true;
        }
        while history.changes.len() > self.max_changes as usize
            || (history.changes.len() > 1 && history.bytes > history.max_bytes)
        {
            history.forget(0);
        }
        Ok(())
    }

    fn discard(&self, id: ChangeId) -> Result<()> {
        let mut history = self.history.lock();
        if let Some(place) = history.place(id) {
            history.forget(place);
        }
        Ok(())
    }

    fn history(&self, before: Option<ChangeId>, limit: u32) -> Result<Vec<Header>> {
        Ok(self.headers(limit, |header| before.is_none_or(|before| header.id.0 < before.0)))
    }

    fn changes_of_run(&self, run_id: &str) -> Result<Vec<Header>> {
        Ok(self
            .headers(u32::MAX, |it| it.origin.run.as_ref().is_some_and(|run| run.run_id == run_id)))
    }

    fn entries(&self, id: ChangeId) -> Result<Vec<Entry>> {
        let history = self.history.lock();
        Ok(history
            .place(id)
            .map(|place| history.changes[place].entries.clone())
            .unwrap_or_default())
    }
}
