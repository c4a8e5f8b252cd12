//! A journal that holds only the change under way, so that one which fails can be taken back.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use parking_lot::Mutex;
use turnbox_gate::Result;

use crate::store::{ChangeId, Entry, Hash, Journal, Origin, Replaced, Written, unusable};

#[derive(Default)]
pub(super) struct PendingChange(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    count: i64,
    /// What the change replaces, one file after another, and where each stands by its hash.
    content: Option<(File, HashMap<Hash, Range<u64>>)>,
}

impl Journal for PendingChange {
    fn begin(
        &self,
        _: &Origin,
        _: &str,
        entries: &[Entry],
        replaced: Replaced<'_>,
        _: Written<'_>,
    ) -> Result<ChangeId> {
        let failed = |cause| unusable(&std::env::temp_dir(), &cause);
        let (mut file, mut places, mut end) =
            (tempfile::tempfile().map_err(failed)?, HashMap::new(), 0);
        for entry in entries {
            if let Some((sha256, mut content)) = entry.before.sha256().zip(replaced(entry)?) {
                let start = end;
                end += io::copy(&mut content, &mut file).map_err(failed)?;
                places.insert(sha256.clone(), start..end);
            }
        }
        let mut kept = self.0.lock();
        *kept = Kept { count: kept.count + 1, content: Some((file, places)) };
        Ok(ChangeId(kept.count))
    }

    fn content<'a>(&'a self, sha256: &'a str) -> Box<dyn Read + 'a> {
        let mut bytes = Vec::new();
        if let Some((file, places)) = &mut self.0.lock().content
            && let Some(place) = places.get(sha256)
            && file.seek(SeekFrom::Start(place.start)).is_ok()
        {
            // The caller checks the hash of what comes.
            let _ = file.take(place.end - place.start).read_to_end(&mut bytes);
        }
        Box::new(io::Cursor::new(bytes))
    }

    fn complete(&self, _: ChangeId) -> Result<()> {
        self.0.lock().content = None;
        Ok(())
    }

    fn discard(&self, id: ChangeId) -> Result<()> {
        self.complete(id)
    }
}
