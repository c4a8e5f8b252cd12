//! The record of every change to a workspace, with what each replaced.

use std::io::Read;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rusqlite::{Connection, OptionalExtension, Row, Transaction, TransactionBehavior, params};

use super::{ChangeId, Entry, Failure, Hashing, Header, Origin, Retention, State};
use crate::error::ErrorCode;

type Result<T> = std::result::Result<T, Failure>;

const PART_BYTES: u64 = 1 << 20;

/// One workspace's part of the journal.
pub(crate) struct Journal<'a> {
    pub(super) connection: &'a Connection,
    pub(super) workspace: &'a str,
    pub(super) retention: Retention,
}

impl Journal<'_> {
    fn execute(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(parameters)?)
    }

    fn transaction<T>(&self, body: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction =
            Transaction::new_unchecked(self.connection, TransactionBehavior::Immediate)?;
        let value = body()?;
        transaction.commit()?;
        Ok(value)
    }

    /// Records a change as pending, durably. `replaced` gives the content to keep for an entry.
    pub fn begin<R: Read>(
        &self,
        origin: &Origin,
        token: &str,
        entries: &[Entry],
        mut replaced: impl FnMut(&Entry) -> crate::error::Result<Option<R>>,
    ) -> Result<ChangeId> {
        let time_ms = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64;
        let undoes = origin.undoes.map(|id| id.0);
        // Only this step need reach the disk at once: the rest can be worked out from it.
        self.connection.pragma_update(None, "synchronous", "FULL")?;
        let id = self.transaction(|| {
            self.execute(
                "INSERT INTO changes VALUES (NULL, ?, 1, ?, ?, ?, ?, ?)",
                params![self.workspace, token, time_ms, origin.agent, origin.source, undoes],
            )?;
            let id = self.connection.last_insert_rowid();
            for entry in entries {
                let blob = replaced(entry)?.map(|content| self.keep(entry, content)).transpose()?;
                self.execute(
                    "INSERT INTO entries VALUES (?, ?, ?, ?, ?)",
                    params![id, entry.path, to_json(&entry.before), to_json(&entry.after), blob],
                )?;
            }
            Ok(ChangeId(id))
        });
        self.connection.pragma_update(None, "synchronous", "NORMAL")?;
        id
    }

    fn keep<'e>(&self, entry: &'e Entry, content: impl Read) -> Result<&'e str> {
        let sha256 = entry.before.sha256().map_or("", String::as_str);
        if self.has_blob(sha256)? {
            return Ok(sha256);
        }
        let changed = || {
            let path = &entry.path;
            ErrorCode::Conflict
                .because(format!("{path} changed while it was being read. Try again."))
        };
        let mut content = Hashing::new(content);
        for part in 0..entry.before.size().div_ceil(PART_BYTES).max(1) {
            let mut data = Vec::new();
            content.by_ref().take(PART_BYTES).read_to_end(&mut data).map_err(|_| changed())?;
            self.execute("INSERT INTO blobs VALUES (?, ?, ?)", params![sha256, part as i64, data])?;
        }
        match content.finish() {
            Ok(found) if found == sha256 => Ok(sha256),
            _ => Err(changed().into()),
        }
    }

    pub fn has_blob(&self, sha256: &str) -> Result<bool> {
        Ok(self
            .connection
            .prepare_cached("SELECT 1 FROM blobs WHERE sha256 = ?")?
            .exists([sha256])?)
    }

    /// One part of kept content, counting from 0; none past its end.
    pub fn blob_part(&self, sha256: &str, part: i64) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT data FROM blobs WHERE sha256 = ? AND part = ?";
        let mut query = self.connection.prepare_cached(sql)?;
        Ok(query.query_row(params![sha256, part], |row| row.get(0)).optional()?)
    }

    /// Records that a change is whole, and forgets the oldest if the journal is over its limits.
    pub fn complete(&self, id: ChangeId) -> Result<()> {
        self.transaction(|| {
            self.execute("UPDATE changes SET pending = 0 WHERE id = ?", [id.0])?;
            let sql = "SELECT id FROM changes WHERE pending = 0 AND id < ? ORDER BY id LIMIT 1";
            let mut query = self.connection.prepare_cached(sql)?;
            let mut was_too_large = false;
            while let Some(oldest) =
                query.query_row([id.0], |row| row.get::<_, i64>(0)).optional()?
            {
                let is_too_large = self.used_bytes()? > self.retention.journal_bytes;
                if !is_too_large && id.0 - oldest < i64::from(self.retention.changes) {
                    break;
                }
                was_too_large |= is_too_large;
                self.delete(oldest)?;
            }
            if was_too_large {
                let mut shrink = self.connection.prepare("PRAGMA incremental_vacuum")?;
                shrink.query_map([], |_| Ok(()))?.collect::<rusqlite::Result<()>>()?;
            }
            Ok(())
        })
    }

    fn used_bytes(&self) -> Result<u64> {
        let number = |pragma| -> Result<i64> {
            Ok(self.connection.prepare_cached(pragma)?.query_row([], |row| row.get(0))?)
        };
        let pages = number("PRAGMA page_count")? - number("PRAGMA freelist_count")?;
        Ok((pages * number("PRAGMA page_size")?).unsigned_abs())
    }

    /// Forgets a change that had no effect in the end.
    pub fn discard(&self, id: ChangeId) -> Result<()> {
        self.transaction(|| self.delete(id.0))
    }

    fn delete(&self, id: i64) -> Result<()> {
        self.execute(
            "DELETE FROM blobs WHERE sha256 IN (
                 SELECT blob FROM entries AS own WHERE change = ?1 AND NOT EXISTS (
                     SELECT 1 FROM entries WHERE blob = own.blob AND change != ?1))",
            [id],
        )?;
        self.execute("DELETE FROM entries WHERE change = ?", [id])?;
        self.execute("DELETE FROM changes WHERE id = ?", [id]).map(drop)
    }

    /// The change that is under way or was interrupted. No other begins until it is settled.
    pub fn pending(&self) -> Result<Option<Header>> {
        Ok(self.headers(true, i64::MAX, 1)?.pop())
    }

    /// Up to `limit` whole changes from before `before`, newest first.
    pub fn history(&self, before: Option<ChangeId>, limit: u32) -> Result<Vec<Header>> {
        self.headers(false, before.map_or(i64::MAX, |id| id.0.saturating_sub(1)), limit)
    }

    pub fn find(&self, id: ChangeId) -> Result<Option<Header>> {
        Ok(self.headers(false, id.0, 1)?.pop().filter(|header| header.id == id))
    }

    fn headers(&self, is_pending: bool, newest: i64, limit: u32) -> Result<Vec<Header>> {
        let mut query = self.connection.prepare_cached(
            "SELECT id, token, time_ms, agent, source, undoes FROM changes
             WHERE workspace = ? AND pending = ? AND id <= ? ORDER BY id DESC LIMIT ?",
        )?;
        let rows = query.query_map(params![self.workspace, is_pending, newest, limit], header)?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    /// A change's entries, by path.
    pub fn entries(&self, id: ChangeId) -> Result<Vec<Entry>> {
        let sql = "SELECT path, before, after FROM entries WHERE change = ? ORDER BY path";
        let mut query = self.connection.prepare_cached(sql)?;
        let rows = query.query_map([id.0], |row| {
            Ok(Entry { path: row.get(0)?, before: state(row, 1)?, after: state(row, 2)? })
        })?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    pub fn note_recovery(&self, detail: &str) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO recoveries
                   VALUES (?, (SELECT seq FROM sqlite_sequence WHERE name = 'changes'), ?)";
        self.execute(sql, [self.workspace, detail]).map(drop)
    }

    /// What recovery did, unless the workspace has been changed since.
    pub fn recovery(&self) -> Result<Option<String>> {
        let sql = "SELECT detail FROM recoveries WHERE workspace = ?1 AND NOT EXISTS (
                       SELECT 1 FROM changes WHERE workspace = ?1 AND id > change)";
        Ok(self.connection.query_row(sql, [self.workspace], |row| row.get(0)).optional()?)
    }
}

fn header(row: &Row<'_>) -> rusqlite::Result<Header> {
    let undoes = row.get::<_, Option<i64>>(5)?.map(ChangeId);
    Ok(Header {
        id: ChangeId(row.get(0)?),
        token: row.get(1)?,
        time: SystemTime::UNIX_EPOCH + Duration::from_millis(row.get::<_, i64>(2)?.unsigned_abs()),
        origin: Origin { agent: row.get(3)?, source: row.get(4)?, undoes },
    })
}

fn to_json(state: &State) -> String {
    serde_json::to_string(state).expect("a state is plain data")
}

fn state(row: &Row<'_>, column: usize) -> rusqlite::Result<State> {
    serde_json::from_str(&row.get::<_, String>(column)?).map_err(|cause| {
        rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, cause.into())
    })
}
