//! The runs and direct calls that are kept, their records, and the questions that wait for the operator. All of it blocks.

mod approvals;
mod rows;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::Serialize;
use turnbox_core::record::{Entry, Recorded};
use turnbox_core::store::hash;
use turnbox_gate::{Error, Limits, Result, Tenant, clipped, error, fail, hint};

pub(crate) use self::approvals::Answer;
pub use self::rows::{
    CallRecord, GateDecision, PendingApproval, RunDetails, RunStatus, RunSummary,
};
pub(crate) use self::rows::{Job, Origin};
use super::Ledger;
use super::backend::Purpose;
use super::ledger::millis;
use super::sql::{Json, Sql};

/// A larger answer is kept once, by its hash.
const APART_BYTES: usize = 4 << 10;
/// The oldest runs are looked at after about this much has been written. A run counts for a kilobyte more than its size.
const TIDY_BYTES: usize = 256 << 10;

/// It finds only the runs and questions of its ledger's tenant. The limits are on all together.
pub(crate) struct RunStore {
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

fn to_json(value: &impl Serialize) -> Json<String> {
    Json(serde_json::to_string(value).unwrap_or_default())
}

/// Of the columns `summary, status`.
fn summary((Json(summary), status): (Json<RunSummary>, String)) -> RunSummary {
    RunSummary { status: serde_json::from_value(status.into()).unwrap_or_default(), ..summary }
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
    pub fn new(ledger: Ledger, limits: Arc<Limits>) -> Self {
        Self { ledger, limits, untidied_bytes: Arc::new(TIDY_BYTES.into()) }
    }

    pub fn of(&self, tenant: &Tenant) -> Self {
        Self {
            ledger: self.ledger.of(tenant),
            limits: self.limits.clone(),
            untidied_bytes: self.untidied_bytes.clone(),
        }
    }

    fn with<T>(&self, body: impl FnOnce(Sql<'_>) -> Result<T>) -> Result<T> {
        self.ledger.with_sql(Purpose::ReadRuns, body)
    }

    fn write<T>(&self, is_synced: bool, body: impl FnOnce(Sql<'_>) -> Result<T>) -> Result<T> {
        self.ledger.with_sql(Purpose::WriteRuns { is_synced }, body)
    }

    fn expiry(&self, sql: Sql<'_>) -> i64 {
        sql.now + millis(self.limits.pause_timeout)
    }

    /// Where hosts may have state folders of their own, that of this one.
    pub fn folder_id(&self) -> Result<Option<&str>> {
        self.ledger.is_remote().then(|| self.ledger.folder_id()).transpose()
    }

    /// `take` is called once no other thread can be saving, so that an older version never follows a newer one.
    /// Gives whether all were still this host's: one that has been taken for interrupted does not go on.
    pub fn save(&self, is_synced: bool, take: impl FnOnce() -> Vec<Saving>) -> Result<bool> {
        let lease = self.ledger.backend().lease()?;
        self.write(is_synced, |sql| {
            let each = take().into_iter().map(|run| self.save_one(sql, run, &lease.host));
            let each = each.collect::<Result<Vec<_>>>()?;
            let bytes = each.iter().flatten().sum();
            if self.untidied_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes >= TIDY_BYTES {
                self.untidied_bytes.store(0, Ordering::Relaxed);
                Self::settle(sql)?;
                self.forget_oldest(sql)?;
            }
            Ok(each.iter().all(Option::is_some))
        })
    }

    /// Gives how much it wrote, if the run is this host's.
    fn save_one(
        &self,
        sql: Sql<'_>,
        Saving { tenant, summary, details, record, paused_at, has_questions }: Saving,
        host: &str,
    ) -> Result<Option<usize>> {
        let (id, is_running) = (&summary.run_id, summary.status == RunStatus::Running);
        let status = summary.status.to_string();
        let (json, own) = (to_json(&summary), is_running.then_some(host));
        let row = (id, &summary.agent, status, own, json, Json(&details), tenant.key(), host);
        let upsert = "INSERT INTO runs AS old (seq, id, agent, status, host, summary, details, tenant)
            VALUES ((SELECT coalesce(max(seq), 0) + 1 FROM runs), ?1, ?2, ?3, ?4, ?5, ?6, ?7)
            ON CONFLICT (id) DO UPDATE SET status = ?3, host = ?4, summary = ?5, details = ?6
            WHERE old.host = ?8 OR (old.host IS NULL AND ?4 IS NULL AND old.status IN (?3, 'interrupted'))";
        if sql.run(upsert, row)? == 0 {
            return Ok(None);
        }
        if has_questions && !is_running {
            let loosen = "UPDATE approvals SET run = NULL WHERE run = ? AND status = 'pending' AND id IS DISTINCT FROM ?";
            sql.run(loosen, (id, paused_at))?;
        }
        let mut bytes = details.len() + 1024;
        let Some((mut entries, state)) = record else { return Ok(Some(bytes)) };
        for Entry { reply, .. } in &mut entries {
            if let Recorded::Whole(data) = reply
                && data.len() > APART_BYTES
            {
                let sha256 = hash(data);
                let keep = "INSERT INTO answers VALUES (?, ?) ON CONFLICT DO NOTHING";
                bytes += data.len() * sql.run(keep, (&sha256, &data[..]))?;
                sql.run("INSERT INTO uses VALUES (?, ?) ON CONFLICT DO NOTHING", [id, &sha256])?;
                *reply = Recorded::Apart(sha256);
            }
        }
        if !entries.is_empty() {
            let part = rmp_serde::to_vec(&entries).map_err(|cause| error!(Internal, "{cause}"))?;
            bytes += part.len();
            sql.run("INSERT INTO parts (run, entries) VALUES (?, ?)", (id, &part[..]))?;
        }
        let set_state = "UPDATE runs SET state = ?2, expires_ms = ?3 WHERE id = ?1 AND coalesce(?3, expires_ms) IS NOT NULL";
        sql.run(set_state, (id, state.as_deref(), state.as_ref().map(|_| self.expiry(sql))))?;
        Ok(Some(bytes + state.map_or(0, |state| state.len())))
    }

    /// One that is running, or can go on, always stays.
    fn forget_oldest(&self, sql: Sql<'_>) -> Result<()> {
        const ENDED: &str = "status != 'running' AND expires_ms IS NULL";
        sql.run(
            &format!("DELETE FROM runs WHERE seq <= (SELECT max(seq) FROM runs) - ? AND {ENDED}"),
            [self.limits.kept_runs.max(1)],
        )?;
        let some = format!(
            "DELETE FROM runs WHERE seq IN (SELECT seq FROM runs WHERE {ENDED} ORDER BY seq LIMIT 16)"
        );
        while sql.used_bytes()? > self.limits.total_run_bytes && sql.run(&some, ())? > 0 {}
        Ok(())
    }

    /// Takes in what makes no write: a host that has gone, and time that has passed.
    fn settle(sql: Sql<'_>) -> Result<()> {
        let hosts = "SELECT host FROM runs WHERE status = 'running' UNION SELECT host FROM jobs";
        for host in sql.rows::<String>(hosts, ())? {
            if !sql.is_host_up(&host)? {
                sql.run("UPDATE runs SET status = 'interrupted', host = NULL WHERE status = 'running' AND host = ?", [&host])?;
                sql.run("DELETE FROM jobs WHERE host = ?", [&host])?;
            }
        }
        let expire = "UPDATE runs SET status = 'expired', state = NULL, expires_ms = NULL WHERE expires_ms < ? AND status != 'running'";
        sql.run(expire, [sql.now])?;
        // The answers that a run was given stay with it, for its replay.
        let lapse = "DELETE FROM approvals WHERE status IN ('pending', 'approved', 'denied') AND expires_ms < ? AND (run IS NULL OR status = 'pending')";
        sql.run(lapse, [sql.now]).map(drop)
    }

    fn settled<T>(&self, body: impl FnOnce(Sql<'_>) -> Result<T>) -> Result<T> {
        self.write(false, |sql| Self::settle(sql).and_then(|()| body(sql)))
    }

    pub fn list(
        &self,
        RunFilter { agent, status, before, limit }: RunFilter,
    ) -> Result<Vec<RunSummary>> {
        // A test of a parameter would keep the database from using an index.
        let by_agent = if agent.is_some() { "agent = ?1" } else { "?1 IS NULL" };
        let by_status = if status.is_some() { "status = ?2" } else { "?2 IS NULL" };
        let query = format!(
            "SELECT summary, status FROM runs WHERE tenant = tenant() AND {by_agent} AND {by_status}
             AND seq < coalesce((SELECT seq FROM runs WHERE id = ?3), {}) ORDER BY seq DESC LIMIT ?4",
            i64::MAX
        );
        let values = (agent, status.map(|it| it.to_string()), &before, limit.unwrap_or(50));
        self.settled(|sql| {
            before.iter().try_for_each(|id| Self::get_in(sql, id).map(drop))?;
            Ok(sql.rows(&query, values)?.into_iter().map(summary).collect())
        })
    }

    fn get_in(sql: Sql<'_>, id: &str) -> Result<(RunSummary, RunDetails)> {
        let query = "SELECT summary, status, details FROM runs WHERE id = ? AND tenant = tenant()";
        let (json, status, Json(details)) = sql.row(query, [id])?.ok_or_else(|| unknown(id))?;
        Ok((summary((json, status)), details))
    }

    pub fn get(&self, id: &str) -> Result<(RunSummary, RunDetails)> {
        self.settled(|sql| Self::get_in(sql, id))
    }

    pub fn entries(&self, id: &str) -> Result<Vec<Entry>> {
        self.with(|sql| Self::entries_in(sql, id))
    }

    fn entries_in(sql: Sql<'_>, id: &str) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for part in
            sql.rows::<Vec<u8>>("SELECT entries FROM parts WHERE run = ? ORDER BY number", [id])?
        {
            let damaged = |cause| {
                error!(Conflict, "The record of {id} is damaged ({cause}). Run the script afresh.")
            };
            entries.extend(rmp_serde::from_slice::<Vec<Entry>>(&part).map_err(damaged)?);
        }
        for Entry { reply, .. } in &mut entries {
            if let Recorded::Apart(sha256) = reply {
                let data =
                    sql.row::<Vec<u8>>("SELECT data FROM answers WHERE sha256 = ?", [&*sha256])?;
                data.into_iter().for_each(|data| *reply = Recorded::Whole(data.into()));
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
        let lease = self.ledger.backend().lease()?;
        self.settled(|sql| {
            let (summary, details) = Self::get_in(sql, id)?;
            let pending = sql.row("SELECT id FROM approvals WHERE run = ? AND status = 'pending'", [id])?;
            let state: Option<Vec<u8>> = sql.row::<Option<_>>("SELECT state FROM runs WHERE id = ?", [id])?.flatten();
            check(&summary, &details, pending, state.is_some())?;
            sql.run("UPDATE runs SET status = 'running', host = ? WHERE id = ?", [&*lease.host, id])?;
            let latest = "SELECT number, request ->> 'call', reason FROM approvals
                WHERE run = ?1 AND rowid = (SELECT max(rowid) FROM approvals WHERE run = ?1) AND status = 'denied'";
            Ok(Claimed {
                denied: sql.row(latest, [id])?,
                entries: Self::entries_in(sql, id)?,
                summary,
                details,
                state: state.unwrap_or_default(),
            })
        })
    }

    /// For a run that has done nothing since it was claimed.
    pub fn release(&self, id: &str, status: RunStatus) -> Result<()> {
        let lease = self.ledger.backend().lease()?;
        let release = "UPDATE runs SET status = ?, host = NULL WHERE id = ? AND host = ?";
        self.write(false, |sql| sql.run(release, [&*status.to_string(), id, &lease.host]).map(drop))
    }

    pub fn set_jobs(&self, jobs: &[Job]) -> Result<()> {
        let lease = self.ledger.backend().lease()?;
        let set = "INSERT INTO jobs VALUES (?1, ?2) ON CONFLICT (host) DO UPDATE SET jobs = ?2";
        self.write(false, |sql| sql.run(set, (&lease.host, to_json(&jobs))).map(drop))
    }

    /// Of every host that is up.
    pub fn jobs(&self) -> Result<Vec<Job>> {
        let all = self.settled(|sql| sql.rows::<Json<Vec<Job>>>("SELECT jobs FROM jobs", ()))?;
        Ok(all.into_iter().flat_map(|Json(jobs)| jobs).collect())
    }

    /// Those that have a run. It steps through the index from one name to the next.
    pub fn agents(&self) -> Result<Vec<String>> {
        let names = "WITH RECURSIVE names(name) AS (
                SELECT min(agent) FROM runs WHERE tenant = tenant() UNION ALL
                SELECT (SELECT min(agent) FROM runs WHERE tenant = tenant() AND agent > name) FROM names WHERE name IS NOT NULL
            ) SELECT name FROM names WHERE name IS NOT NULL";
        self.with(|sql| sql.rows(names, ()))
    }

    /// Those of the latest runs.
    pub fn workspaces(&self) -> Result<Vec<String>> {
        let folders = "SELECT DISTINCT folder FROM (
                SELECT details ->> 'workspace' AS folder FROM runs WHERE tenant = tenant() ORDER BY seq DESC LIMIT 1000
            ) AS latest WHERE folder IS NOT NULL";
        self.with(|sql| sql.rows(folders, ()))
    }

    /// How many approvals are pending, and how many runs are paused.
    pub fn waiting(&self) -> Result<[u32; 2]> {
        let paused = "SELECT count(*) FROM runs WHERE status = 'paused' AND tenant = tenant()";
        self.settled(|sql| Ok([Self::count_pending(sql)?, sql.row(paused, ())?.unwrap_or(0)]))
    }

    /// Paused runs are never forgotten, so no more are taken once they alone have filled the store.
    fn check_room(&self, sql: Sql<'_>) -> Result<()> {
        let is_full = || Ok(sql.used_bytes()? > self.limits.total_run_bytes);
        if is_full()? && self.forget_oldest(sql).and_then(|()| is_full())? {
            fail!(
                Busy,
                "Paused runs have filled {}. The operator can answer some, or raise that",
                hint!("`limits.total_runs`", "the limit on kept runs")
            );
        }
        Ok(())
    }
}
