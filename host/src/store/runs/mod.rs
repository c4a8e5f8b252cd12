//! The runs and direct calls that are kept, their records, and the questions that wait for the operator. All of it blocks.

mod approvals;
mod rows;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rusqlite::types::Type;
use rusqlite::{Connection, OptionalExtension, Row, Transaction, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use turnbox_core::record::{Entry, Recorded};
use turnbox_core::store::{Folders, hash};
use turnbox_gate::{Error, Limits, Result, Tenant, clipped, error, fail, hint};

pub(crate) use self::approvals::Answer;
pub use self::rows::{
    CallRecord, GateDecision, PendingApproval, RunDetails, RunStatus, RunSummary,
};
pub(crate) use self::rows::{Job, Origin};
use super::Ledger;
use super::database::{Database, Failure, Layout};
use super::ledger::millis;

const LAYOUT: Layout = Layout {
    name: "runs",
    migrations: &[include_str!("runs-1.sql"), include_str!("runs-2.sql")],
    views: "",
    loss: "past and paused runs, and pending approvals, are then lost",
};

/// A larger answer is kept once, by its hash.
const APART_BYTES: usize = 4 << 10;
/// The oldest runs are looked at after about this much has been written. A run counts for a kilobyte more than its size.
const TIDY_BYTES: usize = 256 << 10;

type SqlResult<T> = Result<T, Failure>;

/// It finds only the runs and questions of its ledger's tenant. The limits are on all together.
pub(crate) struct RunStore {
    database: Arc<Database>,
    ledger: Ledger,
    limits: Arc<Limits>,
    untidied_bytes: Arc<AtomicUsize>,
}

/// What to store of a run.
pub(crate) struct Saving {
    pub tenant: Tenant,
    pub summary: RunSummary,
    pub details: String,
    /// The record's new entries, and the state that follows them. With none, both stay as they are.
    pub record: Option<(Vec<Entry>, Option<Vec<u8>>)>,
    /// The approval that it has paused at. Once it is no longer running, its others are for the next such call.
    pub paused_at: Option<String>,
    pub has_questions: bool,
}

/// Which runs to list, the newest first.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[non_exhaustive]
pub struct RunFilter {
    /// Only this agent's.
    pub agent: Option<String>,
    /// Only those that stand so.
    pub status: Option<RunStatus>,
    /// Only those before this one, by its id.
    pub before: Option<String>,
    /// The most to give: 50 by default.
    pub limit: Option<u32>,
}

/// A run that this host alone may go on with.
pub(crate) struct Claimed {
    pub summary: RunSummary,
    pub details: RunDetails,
    pub entries: Vec<Entry>,
    pub state: Vec<u8>,
    /// If its latest question has been denied: that call's number, its name, and the reason.
    pub denied: Option<(u32, String, Option<String>)>,
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

fn from_json<T: DeserializeOwned>(row: &Row<'_>, index: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(index)?.as_str()?)
        .map_err(|cause| rusqlite::Error::FromSqlConversionFailure(index, Type::Text, cause.into()))
}

/// Of a row that starts with `summary, status`.
fn summary(row: &Row<'_>) -> rusqlite::Result<RunSummary> {
    Ok(RunSummary {
        status: serde_json::from_value(row.get_ref(1)?.as_str()?.into()).unwrap_or_default(),
        ..from_json(row, 0)?
    })
}

fn unknown(id: &str) -> Error {
    error!(
        NotFound,
        "No run `{}` is kept. {}.",
        clipped(id, 80),
        hint!(
            "`turnbox runs` lists them; outside `mcp` and `serve`, only `--record` or `--unattended pause` keeps one",
            "Give the `run_id` of one that was recorded, or has paused"
        )
    )
}

impl RunStore {
    pub fn new(folders: &Folders, ledger: Ledger, limits: Arc<Limits>) -> Self {
        Self {
            database: Database::new(folders.store(), LAYOUT).into(),
            ledger,
            limits,
            untidied_bytes: Arc::new(TIDY_BYTES.into()),
        }
    }

    pub fn of(&self, tenant: &Tenant) -> Self {
        Self {
            database: self.database.clone(),
            ledger: self.ledger.of(tenant),
            limits: self.limits.clone(),
            untidied_bytes: self.untidied_bytes.clone(),
        }
    }

    fn with<T>(&self, body: impl FnOnce(&Connection) -> SqlResult<T>) -> Result<T> {
        self.database.with(&self.ledger.tenant, body)
    }

    fn expiry(&self) -> i64 {
        self.ledger.now() + millis(self.limits.pause_timeout)
    }

    /// With `is_synced` it outlasts a power cut, and so does all before it.
    fn write<T>(
        &self,
        is_synced: bool,
        body: impl FnOnce(&Connection) -> SqlResult<T>,
    ) -> Result<T> {
        self.with(|connection| {
            let _synced = is_synced.then(|| {
                scopeguard::guard((), |()| {
                    _ = connection.execute_batch("PRAGMA synchronous = NORMAL")
                })
            });
            if is_synced {
                connection.execute_batch("PRAGMA synchronous = FULL")?;
            }
            let transaction =
                Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
            let value = body(&transaction)?;
            Ok(transaction.commit().map(|()| value)?)
        })
    }

    /// `take` is called once no other thread can be saving, so that an older version never follows a newer one.
    pub fn save(&self, is_synced: bool, take: impl FnOnce() -> Vec<Saving>) -> Result<()> {
        let host = self.ledger.host_id()?;
        self.write(is_synced, |sql| {
            let bytes = take()
                .into_iter()
                .map(|run| self.save_one(sql, run, &host))
                .sum::<SqlResult<usize>>()?;
            if self.untidied_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes >= TIDY_BYTES {
                self.untidied_bytes.store(0, Ordering::Relaxed);
                self.settle(sql)?;
                self.forget_oldest(sql)?;
            }
            Ok(())
        })
    }

    fn save_one(
        &self,
        sql: &Connection,
        Saving { tenant, summary, details, record, paused_at, has_questions }: Saving,
        host: &str,
    ) -> SqlResult<usize> {
        let (id, is_running) = (&summary.run_id, summary.status == RunStatus::Running);
        let row = params![
            id,
            summary.agent,
            summary.status.to_string(),
            is_running.then_some(host),
            to_json(&summary),
            details,
            tenant.key()
        ];
        let upsert = "INSERT INTO runs (id, agent, status, host, summary, details, tenant) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
            ON CONFLICT (id) DO UPDATE SET status = ?3, host = ?4, summary = ?5, details = ?6";
        sql.prepare_cached(upsert)?.execute(row)?;
        if has_questions && !is_running {
            let loosen = "UPDATE approvals SET run = NULL WHERE run = ? AND status = 'pending' AND id IS NOT ?";
            sql.execute(loosen, params![id, paused_at])?;
        }
        let mut bytes = details.len() + 1024;
        let Some((mut entries, state)) = record else { return Ok(bytes) };
        for Entry { reply, .. } in &mut entries {
            if let Recorded::Whole(data) = reply
                && data.len() > APART_BYTES
            {
                let sha256 = hash(data);
                bytes += data.len()
                    * sql
                        .prepare_cached("INSERT OR IGNORE INTO answers VALUES (?, ?)")?
                        .execute(params![sha256, &data[..]])?;
                sql.prepare_cached("INSERT OR IGNORE INTO uses VALUES (?, ?)")?
                    .execute([id, &sha256])?;
                *reply = Recorded::Apart(sha256);
            }
        }
        if !entries.is_empty() {
            let part = rmp_serde::to_vec(&entries).map_err(|cause| error!(Internal, "{cause}"))?;
            bytes += part.len();
            sql.prepare_cached("INSERT INTO parts (run, entries) VALUES (?, ?)")?
                .execute(params![id, part])?;
        }
        let set_state = "UPDATE runs SET state = ?2, expires_ms = ?3 WHERE id = ?1 AND coalesce(?3, expires_ms) IS NOT NULL";
        sql.prepare_cached(set_state)?.execute(params![
            id,
            state,
            state.as_ref().map(|_| self.expiry())
        ])?;
        Ok(bytes + state.map_or(0, |state| state.len()))
    }

    fn used_bytes(sql: &Connection) -> SqlResult<u64> {
        let used = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        Ok(sql.query_row(used, [], |row| row.get::<_, i64>(0))?.unsigned_abs())
    }

    /// One that is running, or can go on, always stays.
    fn forget_oldest(&self, sql: &Connection) -> SqlResult<()> {
        const ENDED: &str = "status != 'running' AND expires_ms IS NULL";
        sql.execute(
            &format!("DELETE FROM runs WHERE seq <= (SELECT max(seq) FROM runs) - ? AND {ENDED}"),
            [self.limits.kept_runs.max(1)],
        )?;
        let some = format!(
            "DELETE FROM runs WHERE seq IN (SELECT seq FROM runs WHERE {ENDED} ORDER BY seq LIMIT 16)"
        );
        while Self::used_bytes(sql)? > self.limits.total_run_bytes && sql.execute(&some, [])? > 0 {}
        Ok(())
    }

    /// The hosts that runs or jobs name, and that have gone.
    fn gone(&self, sql: &Connection) -> SqlResult<Vec<String>> {
        let mut hosts = sql.prepare_cached(
            "SELECT host FROM runs WHERE status = 'running' UNION SELECT host FROM jobs",
        )?;
        let hosts =
            hosts.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<Vec<String>>>()?;
        Ok(hosts.into_iter().filter(|host| !self.ledger.is_host_up(host)).collect())
    }

    /// Takes in what makes no write: a host that has gone, and time that has passed.
    fn settle(&self, sql: &Connection) -> SqlResult<()> {
        for host in self.gone(sql)? {
            sql.execute("UPDATE runs SET status = 'interrupted', host = NULL WHERE status = 'running' AND host = ?", [&host])?;
            sql.execute("DELETE FROM jobs WHERE host = ?", [&host])?;
        }
        let expire = "UPDATE runs SET status = 'expired', state = NULL, expires_ms = NULL WHERE expires_ms < ? AND status != 'running'";
        sql.prepare_cached(expire)?.execute([self.ledger.now()])?;
        // The answers that a run was given stay with it, for its replay.
        let lapse = "DELETE FROM approvals WHERE status IN ('pending', 'approved', 'denied') AND expires_ms < ? AND (run IS NULL OR status = 'pending')";
        Ok(sql.prepare_cached(lapse)?.execute([self.ledger.now()]).map(drop)?)
    }

    fn settled<T>(&self, body: impl FnOnce(&Connection) -> SqlResult<T>) -> Result<T> {
        self.write(false, |sql| self.settle(sql).and_then(|()| body(sql)))
    }

    pub fn list(
        &self,
        RunFilter { agent, status, before, limit }: RunFilter,
    ) -> Result<Vec<RunSummary>> {
        // A test of a parameter would keep SQLite from using an index.
        let by_agent = if agent.is_some() { "agent = ?1" } else { "?1 IS NULL" };
        let by_status = if status.is_some() { "status = ?2" } else { "?2 IS NULL" };
        let query = format!(
            "SELECT summary, status FROM runs WHERE tenant = tenant() AND {by_agent} AND {by_status}
             AND seq < iif(?3 IS NULL, 1 << 62, (SELECT seq FROM runs WHERE id = ?3)) ORDER BY seq DESC LIMIT ?4"
        );
        let values = params![agent, status.map(|it| it.to_string()), before, limit.unwrap_or(50)];
        self.settled(|sql| {
            before.iter().try_for_each(|id| Self::get_in(sql, id).map(drop))?;
            Ok(sql
                .prepare_cached(&query)?
                .query_map(values, summary)?
                .collect::<rusqlite::Result<_>>()?)
        })
    }

    fn get_in(sql: &Connection, id: &str) -> SqlResult<(RunSummary, RunDetails)> {
        let mut query = sql.prepare_cached(
            "SELECT summary, status, details FROM runs WHERE id = ? AND tenant = tenant()",
        )?;
        Ok(query
            .query_row([id], |row| Ok((summary(row)?, from_json(row, 2)?)))
            .optional()?
            .ok_or_else(|| unknown(id))?)
    }

    pub fn get(&self, id: &str) -> Result<(RunSummary, RunDetails)> {
        self.settled(|sql| Self::get_in(sql, id))
    }

    pub fn entries(&self, id: &str) -> Result<Vec<Entry>> {
        self.with(|sql| Self::entries_in(sql, id))
    }

    fn entries_in(sql: &Connection, id: &str) -> SqlResult<Vec<Entry>> {
        let (mut parts, mut entries) = (
            sql.prepare_cached("SELECT entries FROM parts WHERE run = ? ORDER BY number")?,
            Vec::new(),
        );
        for part in parts.query_map([id], |row| row.get::<_, Vec<u8>>(0))? {
            let damaged = |cause| {
                error!(Conflict, "The record of {id} is damaged ({cause}). Run the script afresh.")
            };
            entries.extend(rmp_serde::from_slice::<Vec<Entry>>(&part?).map_err(damaged)?);
        }
        for Entry { reply, .. } in &mut entries {
            if let Recorded::Apart(sha256) = reply {
                let data = sql
                    .prepare_cached("SELECT data FROM answers WHERE sha256 = ?")?
                    .query_row([&*sha256], |row| row.get::<_, Vec<u8>>(0));
                data.optional()?.into_iter().for_each(|data| *reply = Recorded::Whole(data.into()));
            }
        }
        Ok(entries)
    }

    /// `check` may refuse it. It is given the approval that the run still waits for, and whether it has a state.
    pub fn claim(
        &self,
        id: &str,
        check: impl FnOnce(&RunSummary, &RunDetails, Option<String>, bool) -> Result<()>,
    ) -> Result<Claimed> {
        let host = self.ledger.host_id()?;
        self.settled(|sql| {
            let (summary, details) = Self::get_in(sql, id)?;
            let pending = sql
                .query_row(
                    "SELECT id FROM approvals WHERE run = ? AND status = 'pending'",
                    [id],
                    |row| row.get(0),
                )
                .optional()?;
            let state: Option<Vec<u8>> =
                sql.query_row("SELECT state FROM runs WHERE id = ?", [id], |row| row.get(0))?;
            check(&summary, &details, pending, state.is_some())?;
            sql.execute("UPDATE runs SET status = 'running', host = ? WHERE id = ?", [&host, id])?;
            let latest = "SELECT number, request ->> 'call', reason FROM approvals
                WHERE rowid = (SELECT max(rowid) FROM approvals WHERE run = ?) AND status = 'denied'";
            Ok(Claimed {
                denied: sql.query_row(latest, [id], |row| row.try_into()).optional()?,
                entries: Self::entries_in(sql, id)?,
                summary,
                details,
                state: state.unwrap_or_default(),
            })
        })
    }

    /// For a run that has done nothing since it was claimed.
    pub fn release(&self, id: &str, status: RunStatus) -> Result<()> {
        let release = "UPDATE runs SET status = ?, host = NULL WHERE id = ? AND status = 'running'";
        self.write(false, |sql| Ok(sql.execute(release, [&status.to_string(), id]).map(drop)?))
    }

    pub fn set_jobs(&self, jobs: &[Job]) -> Result<()> {
        let host = self.ledger.host_id()?;
        self.write(false, |sql| {
            Ok(sql.execute("REPLACE INTO jobs VALUES (?, ?)", [host, to_json(&jobs)]).map(drop)?)
        })
    }

    /// Of every host that is up.
    pub fn jobs(&self) -> Result<Vec<Job>> {
        self.settled(|sql| {
            let mut query = sql.prepare_cached("SELECT jobs FROM jobs")?;
            Ok(query
                .query_map([], |row| from_json::<Vec<Job>>(row, 0))?
                .collect::<rusqlite::Result<Vec<_>>>()?
                .concat())
        })
    }

    fn texts(&self, query: &str) -> Result<Vec<String>> {
        self.with(|sql| {
            Ok(sql
                .prepare_cached(query)?
                .query_map([], |row| row.get(0))?
                .collect::<rusqlite::Result<_>>()?)
        })
    }

    /// Those that have a run. It steps through the index from one name to the next.
    pub fn agents(&self) -> Result<Vec<String>> {
        self.texts(
            "WITH RECURSIVE each(name) AS (
                SELECT min(agent) FROM runs WHERE tenant = tenant() UNION ALL
                SELECT (SELECT min(agent) FROM runs WHERE tenant = tenant() AND agent > name) FROM each WHERE name NOT NULL
             ) SELECT name FROM each WHERE name NOT NULL",
        )
    }

    /// Those of the latest runs.
    pub fn workspaces(&self) -> Result<Vec<String>> {
        self.texts("SELECT DISTINCT folder FROM (SELECT details ->> 'workspace' AS folder FROM runs WHERE tenant = tenant() ORDER BY seq DESC LIMIT 1000) WHERE folder NOT NULL")
    }

    /// How many approvals are pending, and how many runs are paused.
    pub fn waiting(&self) -> Result<[u32; 2]> {
        let paused = "SELECT count(*) FROM runs WHERE status = 'paused' AND tenant = tenant()";
        self.settled(|sql| {
            Ok([Self::count_pending(sql)?, sql.query_row(paused, [], |row| row.get(0))?])
        })
    }

    /// Paused runs are never forgotten, so no more are taken once they alone have filled the store.
    fn check_room(&self, sql: &Connection) -> SqlResult<()> {
        self.check_tenants_room(sql)?;
        let is_full = || SqlResult::Ok(Self::used_bytes(sql)? > self.limits.total_run_bytes);
        if is_full()? && self.forget_oldest(sql).and_then(|()| is_full())? {
            let refuse = || {
                fail!(
                    Busy,
                    "Paused runs have filled {}. The operator can answer some, or raise that",
                    hint!("`limits.total_runs`", "the limit on kept runs")
                )
            };
            return refuse().map_err(Failure::Other);
        }
        Ok(())
    }
}
