//! Questions that wait for the operator, and their answers.
//!
//! One that a script has paused at is for that very call of that run, which only one host can be making. Any
//! other is for the next call that asks exactly the same, and is used up by it.

use rusqlite::{Connection, OptionalExtension, Row, params};
use turnbox_gate::{Result, clipped, error, hint, size};

use super::{PendingApproval, RunStore, SqlResult, from_json, to_json};
use crate::store::shown_time;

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

fn answer(row: &Row<'_>) -> rusqlite::Result<Answer> {
    Ok(Answer { id: row.get(0)?, is_yes: row.get(1)?, reason: row.get(2)?, run_id: row.get(3)? })
}

/// Of a row that starts with `request, run`.
fn pending(row: &Row<'_>) -> rusqlite::Result<PendingApproval> {
    let mut approval = PendingApproval { run_id: row.get(1)?, ..from_json(row, 0)? };
    approval.request.workspace = approval.workspace.as_deref().and_then(crate::store::restored);
    Ok(approval)
}

impl RunStore {
    /// The answer that was given for this call of this run; with no `number`, a yes to any such call of it.
    pub fn answer_for(&self, key: &str, run: &str, number: Option<u32>) -> Result<Option<Answer>> {
        let query = format!(
            "SELECT {ANSWER} FROM approvals WHERE run = ?1 AND key = ?3 AND status != 'pending' AND iif(?2 IS NULL, status = 'approved', number = ?2)"
        );
        self.with(|sql| {
            Ok(sql
                .prepare_cached(&query)?
                .query_row(params![run, number, key], answer)
                .optional()?)
        })
    }

    /// Uses up an answer that is for no run. With a `run`, it becomes that call's.
    pub fn take_answer(&self, key: &str, run: Option<&str>, number: u32) -> Result<Option<Answer>> {
        let take = format!(
            "UPDATE approvals SET is_used = 1, run = ?3, number = ?4 WHERE id = (
                SELECT id FROM approvals WHERE key = ?1 AND +tenant = tenant() AND run IS NULL AND status != 'pending' AND NOT is_used AND expires_ms >= ?2
             ) RETURNING {ANSWER}"
        );
        self.write(true, |sql| {
            Ok(sql
                .query_row(&take, params![key, self.ledger.now(), run, number], answer)
                .optional()?)
        })
    }

    /// For a direct call that went on to a second question, and so must be made again.
    pub fn give_back(&self, id: &str) -> Result<()> {
        self.write(false, |sql| {
            Ok(sql.execute("UPDATE approvals SET is_used = 0 WHERE id = ?", [id]).map(drop)?)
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
            let same =
                "SELECT id FROM approvals WHERE key = ? AND +tenant = tenant() AND run IS NULL AND status = 'pending'";
            if question.run_id.is_none()
                && let Some(id) = sql.query_row(same, [key], |row| row.get(0)).optional()?
            {
                return Ok(id);
            }
            self.check_room(sql)?;
            let expires = self.expiry();
            (question.asked, question.expires) =
                (shown_time(self.ledger.now()), shown_time(expires));
            let row =
                params![question.id, key, question.run_id, number, expires, to_json(&question)];
            sql.execute(
                "INSERT INTO approvals VALUES (?, ?, ?, ?, 'pending', 0, NULL, ?, ?, tenant())",
                row,
            )?;
            Ok(question.id)
        })
    }

    pub(super) fn check_tenants_room(&self, sql: &Connection) -> SqlResult<()> {
        let held = "SELECT (
            SELECT total(octet_length(details) + coalesce(octet_length(state), 0)
                + (SELECT total(octet_length(entries)) FROM parts WHERE run = runs.id)
                + (SELECT total(octet_length(data)) FROM uses JOIN answers USING (sha256) WHERE run = runs.id))
            FROM runs WHERE status = 'paused' AND tenant = tenant()
        ) + (SELECT total(octet_length(request) + 1024) FROM approvals WHERE tenant = tenant() AND status = 'pending')";
        let most = self.limits.tenant_paused_bytes;
        if self.ledger.tenant.name().is_some()
            && sql.query_row(held, [], |row| row.get::<_, f64>(0))? > most as f64
        {
            let most = size(most);
            return Err(error!(
                Busy,
                "This tenant has {most} of paused runs and questions. Answer and resume some first."
            )
            .into());
        }
        Ok(())
    }

    pub(super) fn count_pending(sql: &Connection) -> SqlResult<u32> {
        Ok(sql
            .prepare_cached(&format!("SELECT count(*) FROM approvals WHERE {IS_OPEN}"))?
            .query_row([], |row| row.get(0))?)
    }

    /// The oldest first. With an `id` it gives only that one.
    pub fn pending(&self, id: Option<&str>, limit: u32) -> Result<Vec<PendingApproval>> {
        let which = if id.is_some() { "id = ?1" } else { "?1 IS NULL" };
        let query = format!(
            "SELECT request, run FROM approvals WHERE {which} AND {IS_OPEN} ORDER BY expires_ms, rowid LIMIT ?2"
        );
        self.settled(|sql| {
            Ok(sql
                .prepare_cached(&query)?
                .query_map(params![id, limit], pending)?
                .collect::<rusqlite::Result<_>>()?)
        })
    }

    /// Only the first answer counts. It lasts as long again as its question could, and so does its run.
    pub fn answer(&self, id: &str, is_yes: bool, reason: Option<&str>) -> Result<PendingApproval> {
        self.write(true, |sql| {
            self.settle(sql)?;
            let set = format!("UPDATE approvals SET status = ?2, reason = ?3, expires_ms = ?4 WHERE id = ?1 AND {IS_OPEN} RETURNING request, run");
            let values = params![id, if is_yes { "approved" } else { "denied" }, reason, self.expiry()];
            if let Some(approval) = sql.query_row(&set, values, pending).optional()? {
                sql.execute("UPDATE runs SET expires_ms = ? WHERE id = ? AND expires_ms IS NOT NULL", params![self.expiry(), approval.run_id])?;
                // What was asked may be large or private, and is no longer needed.
                sql.execute("UPDATE approvals SET request = json_object('call', request ->> '$.request.tool') WHERE id = ?", [id])?;
                return Ok(approval);
            }
            let status = sql.query_row("SELECT status FROM approvals WHERE id = ? AND tenant = tenant() AND status != 'pending'", [id], |row| row.get::<_, String>(0));
            Err(match status.optional()? {
                Some(status) => error!(Conflict, "{id} has been {status} already."),
                None => error!(NotFound, "No approval `{}` is pending, or it has expired. {} lists them.", clipped(id, 80), hint!("`turnbox approvals`", "`Host::approvals`")),
            }
            .into())
        })
    }

    /// Those of `ids` that have been answered.
    pub fn answers(&self, ids: &[String]) -> Result<Vec<Answer>> {
        let query = format!(
            "SELECT {ANSWER} FROM approvals WHERE id IN (SELECT value FROM json_each(?)) AND status != 'pending'"
        );
        self.with(|sql| {
            Ok(sql
                .prepare_cached(&query)?
                .query_map([to_json(&ids)], answer)?
                .collect::<rusqlite::Result<_>>()?)
        })
    }
}
