//! Questions that wait for the operator, and their answers.
//!
//! One that a script has paused at is for that very call of that run, which only one host can be making. Any
//! other is for the next call that asks exactly the same, and is used up by it.

use serde_json::json;
use turnbox_gate::{DEFAULT_AGENT, Result, clipped, error, fail, hint, size};

use super::{PendingApproval, RunStore, to_json};
use crate::store::changes::LOOSE_ENDS;
use crate::store::shown_time;
use crate::store::sql::{Json, Sql};

/// Until its run has paused, there is nothing that an answer could resume.
const IS_OPEN: &str = "tenant = tenant() AND status = 'pending' AND (run IS NULL OR (SELECT status FROM runs WHERE id = run) = 'paused')";

/// What the operator has said.
pub(crate) struct Answer {
    pub id: String,
    pub is_yes: bool,
    pub reason: Option<String>,
    pub run_id: Option<String>,
}

const ANSWER: &str = "id, status = 'approved', reason, run";

fn answer((id, is_yes, reason, run_id): (String, bool, Option<String>, Option<String>)) -> Answer {
    Answer { id, is_yes, reason, run_id }
}

/// Of the columns `request, run`.
fn pending((Json(approval), run_id): (Json<PendingApproval>, Option<String>)) -> PendingApproval {
    let mut approval = PendingApproval { run_id, ..approval };
    approval.request.workspace = approval.workspace.as_deref().and_then(crate::store::restored);
    approval
}

/// Written so, it leaves the choice of index to the rest.
const IS_OWN: &str = "tenant || '' = tenant()";

impl RunStore {
    /// The answer that was given for this call of this run; with no `number`, a yes to any such call of it.
    pub fn answer_for(&self, key: &str, run: &str, number: Option<u32>) -> Result<Option<Answer>> {
        let query = format!(
            "SELECT {ANSWER} FROM approvals WHERE run = ?1 AND key = ?3 AND status != 'pending' AND coalesce(number = ?2, status = 'approved') ORDER BY rowid"
        );
        self.with(|sql| Ok(sql.row(&query, (run, number, key))?.map(answer)))
    }

    /// Uses up an answer that is for no run. With a `run`, it becomes that call's.
    pub fn take_answer(&self, key: &str, run: Option<&str>, number: u32) -> Result<Option<Answer>> {
        let take = format!(
            "UPDATE approvals SET is_used = 1, run = ?3, number = ?4 WHERE id = (
                SELECT id FROM approvals WHERE key = ?1 AND {IS_OWN} AND run IS NULL AND status != 'pending' AND is_used = 0 AND expires_ms >= ?2
                ORDER BY rowid LIMIT 1
             ) RETURNING {ANSWER}"
        );
        self.write(true, |sql| Ok(sql.row(&take, (key, sql.now, run, number))?.map(answer)))
    }

    /// For a direct call that went on to a second question, and so must be made again.
    pub fn give_back(&self, id: &str) -> Result<()> {
        self.write(false, |sql| {
            sql.run("UPDATE approvals SET is_used = 0 WHERE id = ?", [id]).map(drop)
        })
    }

    /// Gives its id, which for a direct call is that of the same question if that is pending already.
    pub fn add_question(
        &self,
        key: &str,
        number: u32,
        mut question: PendingApproval,
    ) -> Result<String> {
        self.settled(|sql| {
            let same = format!("SELECT id FROM approvals WHERE key = ? AND {IS_OWN} AND run IS NULL AND status = 'pending'");
            if question.run_id.is_none()
                && let Some(id) = sql.row(&same, [key])?
            {
                return Ok(id);
            }
            self.check_quotas(sql, &question.request.agent)?;
            self.check_room(sql)?;
            let expires = self.expiry(sql);
            (question.asked, question.expires) = (shown_time(sql.now), shown_time(expires));
            let row = (&question.id, key, &question.run_id, number, expires, to_json(&question));
            sql.run("INSERT INTO approvals VALUES (?, ?, ?, ?, 'pending', 0, NULL, ?, ?, tenant())", row)?;
            Ok(question.id)
        })
    }

    /// The size of the tenant's paused runs and pending questions, or of one agent's.
    fn held_by(sql: Sql<'_>, agent: Option<&str>) -> Result<u64> {
        let held = "SELECT CAST(coalesce((
            SELECT sum(octet_length(details) + coalesce(octet_length(state), 0)
                + coalesce((SELECT sum(octet_length(entries)) FROM parts WHERE run = runs.id), 0)
                + coalesce((SELECT sum(octet_length(data)) FROM uses JOIN answers USING (sha256) WHERE run = runs.id), 0))
            FROM runs WHERE status = 'paused' AND tenant = tenant() AND (?1 IS NULL OR agent = ?1)
        ), 0) + coalesce((
            SELECT sum(octet_length(request) + 1024) FROM approvals
            WHERE tenant = tenant() AND status = 'pending' AND (?1 IS NULL OR request -> 'request' ->> 'agent' = ?1)
        ), 0) AS BIGINT)";
        sql.number(held, [agent]).map(i64::unsigned_abs)
    }

    /// So that none fills the store for the rest.
    fn check_quotas(&self, sql: Sql<'_>, agent: &str) -> Result<()> {
        let (tenants, agents) = (self.limits.tenant_paused_bytes, self.limits.total_run_bytes / 2);
        if self.ledger.tenant.name().is_some() && Self::held_by(sql, None)? > tenants {
            fail!(
                Busy,
                "This tenant has {} of paused runs and questions. Answer and resume some first.",
                size(tenants)
            );
        }
        if agent != DEFAULT_AGENT
            && sql.used_bytes()? > agents
            && Self::held_by(sql, Some(agent))? > agents
        {
            fail!(
                Busy,
                "This agent has {} of paused runs and questions. The operator can answer and resume some.",
                size(agents)
            );
        }
        Ok(())
    }

    pub(super) fn count_pending(sql: Sql<'_>) -> Result<u32> {
        Ok(sql.row(&format!("SELECT count(*) FROM approvals WHERE {IS_OPEN}"), ())?.unwrap_or(0))
    }

    /// The oldest first. With an `id` it gives only that one.
    pub fn pending(&self, id: Option<&str>, limit: u32) -> Result<Vec<PendingApproval>> {
        let which = if id.is_some() { "id = ?1" } else { "?1 IS NULL" };
        let query = format!(
            "SELECT request, run FROM approvals WHERE {which} AND {IS_OPEN} ORDER BY expires_ms, rowid LIMIT ?2"
        );
        self.settled(|sql| Ok(sql.rows(&query, (id, limit))?.into_iter().map(pending).collect()))
    }

    /// Only the first answer counts. It lasts as long again as its question could, and so does its run.
    pub fn answer(&self, id: &str, is_yes: bool, reason: Option<&str>) -> Result<PendingApproval> {
        self.write(true, |sql| {
            Self::settle(sql)?;
            let set = format!("UPDATE approvals SET status = ?2, reason = ?3, expires_ms = ?4 WHERE id = ?1 AND {IS_OPEN} RETURNING request, run");
            let values = (id, if is_yes { "approved" } else { "denied" }, reason, self.expiry(sql));
            if let Some(approval) = sql.row(&set, values)?.map(pending) {
                sql.run("UPDATE runs SET expires_ms = ? WHERE id = ? AND expires_ms IS NOT NULL", (self.expiry(sql), &approval.run_id))?;
                // What was asked may be large or private, and is no longer needed.
                sql.run("UPDATE approvals SET request = ? WHERE id = ?", (to_json(&json!({ "call": approval.request.tool })), id))?;
                sql.announce(LOOSE_ENDS);
                return Ok(approval);
            }
            let status = sql.row::<String>("SELECT status FROM approvals WHERE id = ? AND tenant = tenant() AND status != 'pending'", [id])?;
            Err(match status {
                Some(status) => error!(Conflict, "{id} has been {status} already."),
                None => error!(NotFound, "No approval `{}` is pending, or it has expired. {} lists them.", clipped(id, 80), hint!("`turnbox approvals`", "`Host::approvals`")),
            })
        })
    }

    /// Those of `ids` that have been answered.
    pub fn answers(&self, ids: &[String]) -> Result<Vec<Answer>> {
        let query = format!("SELECT {ANSWER} FROM approvals WHERE id = ? AND status != 'pending'");
        self.with(|sql| {
            ids.iter()
                .filter_map(|id| sql.row(&query, [id]).map(|it| it.map(answer)).transpose())
                .collect()
        })
    }
}
