//! The record of every change to a workspace, with what each replaced.

use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rusqlite::types::FromSql;
use rusqlite::{Connection, Params, Row, Transaction, TransactionBehavior, params};
use turnbox_core::store::{
    ChangeId, Entry, Folders, Hashing, Header, Journal, Origin, Replaced, RunStep, State, Step,
    Written,
};
use turnbox_gate::{Limits, Result, Tenant, error};

use super::database::{Database, Failure, Layout};

/// A result whose error has yet to be put into words.
type SqlResult<T> = Result<T, Failure>;

type ReadRow<T> = fn(&Row<'_>) -> rusqlite::Result<T>;

const PART_BYTES: u64 = 1 << 20;

/// What [`header`] reads.
const HEADERS: &str =
    "SELECT id, token, time_ms, agent, source, undoes, turn, step, run, run_step FROM changes";

const LAYOUT: Layout = Layout {
    name: "journal",
    migrations: &[
        include_str!("journal-1.sql"),
        include_str!("journal-2.sql"),
        include_str!("journal-3.sql"),
        include_str!("journal-4.sql"),
        include_str!("journal-5.sql"),
    ],
    views: "",
    loss: "the workspace's files are not affected",
};

/// The journal of all of a host's workspaces.
pub(crate) struct Journals {
    database: Database,
    limits: Arc<Limits>,
}

impl Journals {
    pub fn new(folders: &Folders, limits: Arc<Limits>) -> Arc<Self> {
        Arc::new(Self { database: Database::new(folders.store(), LAYOUT), limits })
    }

    pub fn of(self: &Arc<Self>, workspace: &str, tenant: &Tenant) -> Box<dyn Journal> {
        Box::new(OneWorkspace {
            all: self.clone(),
            workspace: workspace.to_owned(),
            tenant: tenant.clone(),
        })
    }
}

struct OneWorkspace {
    all: Arc<Journals>,
    /// Its real path.
    workspace: String,
    tenant: Tenant,
}

impl OneWorkspace {
    fn with<T>(&self, body: impl FnOnce(&Rows<'_>) -> SqlResult<T>) -> Result<T> {
        let (Journals { database, limits }, workspace) = (&*self.all, &*self.workspace);
        database.with(&self.tenant, |connection| body(&Rows { connection, workspace, limits }))
    }
}

impl Journal for OneWorkspace {
    fn begin(
        &self,
        origin: &Origin,
        token: &str,
        entries: &[Entry],
        replaced: Replaced<'_>,
        written: Written<'_>,
    ) -> Result<ChangeId> {
        self.with(|rows| rows.begin(origin, token, entries, replaced, written))
    }

    fn content<'a>(&'a self, sha256: &'a str) -> Box<dyn Read + 'a> {
        Box::new(Blob { journal: self, sha256, next_part: 0, part: Cursor::default() })
    }

    /// Also forgets other changes, if the journal is over its limits.
    fn complete(&self, id: ChangeId) -> Result<()> {
        self.with(|rows| {
            rows.transaction(|| {
                rows.execute("UPDATE changes SET pending = 0 WHERE id = ?", [id.0])?;
                rows.keep_within_count(id)?;
                rows.keep_within_size(id)
            })
        })
    }

    fn discard(&self, id: ChangeId) -> Result<()> {
        self.with(|rows| rows.transaction(|| rows.delete(id.0)))
    }

    fn pending(&self) -> Result<Option<Header>> {
        self.with(|rows| Ok(rows.headers(true, i64::MAX, 1)?.pop()))
    }

    fn history(&self, before: Option<ChangeId>, limit: u32) -> Result<Vec<Header>> {
        self.with(|rows| {
            rows.headers(false, before.map_or(i64::MAX, |id| id.0.saturating_sub(1)), limit)
        })
    }

    fn changes_of_run(&self, run_id: &str) -> Result<Vec<Header>> {
        let sql = format!(
            "{HEADERS} WHERE run = ? AND workspace = ? AND tenant = tenant() AND pending = 0 ORDER BY id DESC"
        );
        self.with(|rows| rows.all(&sql, [run_id, rows.workspace], header))
    }

    fn entries(&self, id: ChangeId) -> Result<Vec<Entry>> {
        let sql = "SELECT path, before, after FROM entries WHERE change = ? ORDER BY path";
        let entry = |row: &Row<'_>| {
            Ok(Entry { path: row.get(0)?, before: state(row, 1)?, after: state(row, 2)? })
        };
        self.with(|rows| rows.all(sql, [id.0], entry))
    }

    fn mark_undone(&self, turn: &str) -> Result<()> {
        let sql = "UPDATE changes SET turn = NULL, step = NULL WHERE workspace = ? AND turn = ?";
        self.with(|rows| rows.execute(sql, [rows.workspace, turn]).map(drop))
    }

    fn note_recovery(&self, detail: &str) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO recoveries
                   VALUES (?, (SELECT seq FROM sqlite_sequence WHERE name = 'changes'), ?)";
        self.with(|rows| rows.execute(sql, [rows.workspace, detail]).map(drop))
    }

    fn recovery(&self) -> Result<Option<String>> {
        let sql = "SELECT detail FROM recoveries WHERE workspace = ?1 AND NOT EXISTS (
                       SELECT 1 FROM changes WHERE workspace = ?1 AND id > change)";
        self.with(|rows| rows.value(sql, [rows.workspace]))
    }
}

/// Kept content, read back a part at a time.
struct Blob<'a> {
    journal: &'a OneWorkspace,
    sha256: &'a str,
    next_part: i64,
    part: Cursor<Vec<u8>>,
}

impl Read for Blob<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.part.position() == self.part.get_ref().len() as u64 {
            let sql = "SELECT data FROM blobs WHERE sha256 = ? AND part = ?";
            let key = (self.sha256, self.next_part);
            let part = self.journal.with(|rows| rows.value(sql, key));
            self.part = Cursor::new(part.map_err(io::Error::other)?.unwrap_or_default());
            self.next_part += 1;
        }
        self.part.read(buffer)
    }
}

/// One workspace's part of the journal, while the database is held.
struct Rows<'a> {
    connection: &'a Connection,
    workspace: &'a str,
    limits: &'a Limits,
}

impl Rows<'_> {
    fn execute(&self, sql: &str, parameters: impl Params) -> SqlResult<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(parameters)?)
    }

    fn all<T>(&self, sql: &str, values: impl Params, read: ReadRow<T>) -> SqlResult<Vec<T>> {
        Ok(self
            .connection
            .prepare_cached(sql)?
            .query_map(values, read)?
            .collect::<Result<_, _>>()?)
    }

    /// The first column of the only row, if there is one.
    fn value<T: FromSql>(&self, sql: &str, values: impl Params) -> SqlResult<Option<T>> {
        Ok(self.all(sql, values, |row| row.get(0))?.pop())
    }

    fn transaction<T>(&self, body: impl FnOnce() -> SqlResult<T>) -> SqlResult<T> {
        let transaction =
            Transaction::new_unchecked(self.connection, TransactionBehavior::Immediate)?;
        let value = body()?;
        transaction.commit()?;
        Ok(value)
    }

    fn begin(
        &self,
        origin: &Origin,
        token: &str,
        entries: &[Entry],
        replaced: Replaced<'_>,
        written: Written<'_>,
    ) -> SqlResult<ChangeId> {
        let time_ms = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64;
        let undoes = origin.undoes.map(|id| id.0);
        // Only this step need reach the disk at once: the rest can be worked out from it.
        self.connection.pragma_update(None, "synchronous", "FULL")?;
        let id = self.transaction(|| {
            let Origin { agent, source, step, run, .. } = origin;
            let (run, run_step) = run.as_ref().map(|run| (&run.run_id, run.number)).unzip();
            let (turn, step) = step.as_ref().map(|step| (&step.turn, step.number)).unzip();
            self.execute(
                "INSERT INTO changes VALUES (NULL, ?, 1, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?, tenant())",
                params![
                    self.workspace,
                    token,
                    time_ms,
                    agent,
                    source,
                    undoes,
                    turn,
                    step,
                    run,
                    run_step
                ],
            )?;
            let (id, mut bytes) = (self.connection.last_insert_rowid(), 0);
            for entry in entries {
                let blob = replaced(entry)?
                    .map(|content| self.keep(entry, &entry.before, content))
                    .transpose()?;
                let left = written(entry)
                    .map(|content| self.keep(entry, &entry.after, content))
                    .transpose()?;
                self.execute(
                    "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)",
                    params![
                        id,
                        entry.path,
                        to_json(&entry.before),
                        to_json(&entry.after),
                        blob,
                        left
                    ],
                )?;
                bytes += blob.map_or(0, |_| entry.before.size() as i64);
                bytes += left.map_or(0, |_| entry.after.size() as i64);
            }
            self.execute("UPDATE changes SET bytes = ? WHERE id = ?", [bytes, id])?;
            Ok(ChangeId(id))
        });
        self.connection.pragma_update(None, "synchronous", "NORMAL")?;
        id
    }

    fn keep<'e>(&self, entry: &Entry, state: &'e State, content: impl Read) -> SqlResult<&'e str> {
        let sha256 = state.sha256().map_or("", String::as_str);
        if self.value::<i64>("SELECT 1 FROM blobs WHERE sha256 = ? LIMIT 1", [sha256])?.is_some() {
            return Ok(sha256);
        }
        let changed = || {
            let path = &entry.path;
            error!(Conflict, "{path} changed while it was being read. Try again.")
        };
        let mut content = Hashing::new(content);
        for part in 0..state.size().div_ceil(PART_BYTES).max(1) {
            let mut data = Vec::new();
            content.by_ref().take(PART_BYTES).read_to_end(&mut data).map_err(|_| changed())?;
            self.execute("INSERT INTO blobs VALUES (?, ?, ?)", params![sha256, part as i64, data])?;
        }
        match content.finish() {
            Ok(found) if found == sha256 => Ok(sha256),
            _ => Err(changed().into()),
        }
    }

    fn keep_within_count(&self, newest: ChangeId) -> SqlResult<()> {
        let limit = i64::from(self.limits.journal_changes);
        let excess = self.value("SELECT count(*) FROM changes", [])?.unwrap_or(0) - limit;
        // A few more than must go, so that the next changes need not look.
        for _ in 0..if excess > 0 { excess + limit / 1000 } else { 0 } {
            self.largest_user("count(*)", newest)?.map(|it| self.delete(it.0)).transpose()?;
        }
        Ok(())
    }

    fn keep_within_size(&self, newest: ChangeId) -> SqlResult<()> {
        let (limit, mut has_deleted) = (self.limits.journal_bytes, false);
        while let Some(excess @ 1..) = self.used_bytes()?.checked_sub(limit)
            && let Some((oldest, held)) = self.largest_user("sum(bytes + 1024)", newest)?
            // One change may fill the journal. Small users are not emptied to make up the difference.
            && (held >= limit / 100 || excess > limit / 10)
        {
            self.delete(oldest)?;
            has_deleted = true;
        }
        if has_deleted {
            self.all("PRAGMA incremental_vacuum", [], |_| Ok(()))?;
        }
        Ok(())
    }

    /// The oldest change of the workspace whose changes before `newest` have the most of `measure`,
    /// and how much they have.
    fn largest_user(&self, measure: &str, newest: ChangeId) -> SqlResult<Option<(i64, u64)>> {
        let sql = format!(
            "SELECT min(id) AS oldest, {measure} AS held FROM changes WHERE pending = 0 AND id < ?
             GROUP BY workspace ORDER BY held DESC, oldest LIMIT 1"
        );
        let read = |row: &Row<'_>| Ok((row.get(0)?, row.get::<_, i64>(1)?.unsigned_abs()));
        Ok(self.all(&sql, [newest.0], read)?.pop())
    }

    fn used_bytes(&self) -> SqlResult<u64> {
        let number = |pragma| self.value::<i64>(pragma, []).map(Option::unwrap_or_default);
        let pages = number("PRAGMA page_count")? - number("PRAGMA freelist_count")?;
        Ok((pages * number("PRAGMA page_size")?).unsigned_abs())
    }

    fn delete(&self, id: i64) -> SqlResult<()> {
        self.execute(
            "DELETE FROM blobs WHERE sha256 IN (
                 SELECT kept FROM (SELECT blob AS kept FROM entries WHERE change = ?1
                                   UNION SELECT written FROM entries WHERE change = ?1)
                 WHERE NOT EXISTS (SELECT 1 FROM entries WHERE blob = kept AND change != ?1)
                   AND NOT EXISTS (SELECT 1 FROM entries WHERE written = kept AND change != ?1))",
            [id],
        )?;
        self.execute("DELETE FROM entries WHERE change = ?", [id])?;
        self.execute("DELETE FROM changes WHERE id = ?", [id]).map(drop)
    }

    /// A change that was interrupted is settled by whoever finds it.
    fn headers(&self, is_pending: bool, newest: i64, limit: u32) -> SqlResult<Vec<Header>> {
        let sql = format!(
            "{HEADERS} WHERE workspace = ? AND pending = ? AND (pending OR tenant = tenant()) AND id <= ? ORDER BY id DESC LIMIT ?"
        );
        self.all(&sql, params![self.workspace, is_pending, newest, limit], header)
    }
}

fn header(row: &Row<'_>) -> rusqlite::Result<Header> {
    let undoes = row.get::<_, Option<i64>>(5)?.map(ChangeId);
    let step = Option::zip(row.get(6)?, row.get(7)?).map(|(turn, number)| Step { turn, number });
    let run =
        Option::zip(row.get(8)?, row.get(9)?).map(|(run_id, number)| RunStep { run_id, number });
    Ok(Header {
        id: ChangeId(row.get(0)?),
        token: row.get(1)?,
        time: SystemTime::UNIX_EPOCH + Duration::from_millis(row.get::<_, i64>(2)?.unsigned_abs()),
        origin: Origin { agent: row.get(3)?, source: row.get(4)?, undoes, step, run },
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
