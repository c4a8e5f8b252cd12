//! The line in which agents stand for their turns. One that has had a turn goes to the back, so none
//! can keep the others waiting, and finding the next costs the same however many wakes are pending.

use turnbox_gate::{Result, fail, hint, shown_name};

use super::{Ledger, Size, Transaction};

/// Where an agent stands.
#[derive(Clone)]
pub(crate) struct Place {
    /// When its turn may begin.
    due_ms: i64,
    /// How long it is until then.
    pub ahead_ms: i64,
    /// By its key.
    pub tenant: String,
    pub agent: String,
}

/// An agent whose next wake is due keeps its place, if it has one.
const LINE_UP: &str = "INSERT INTO main.queues AS old (tenant, agent, pending, due) VALUES (tenant(), ?1, ?2, (
        SELECT CASE WHEN due > ?3 AND due > retry THEN due WHEN retry > ?3 THEN retry ELSE ?3 END FROM (
            SELECT due, coalesce(CAST(body ->> 'retry_ms' AS BIGINT), 0) AS retry FROM wakes
            WHERE agent = ?1 AND state = 'pending' AND due IS NOT NULL ORDER BY due, id LIMIT 1
        ) AS next WHERE NOT EXISTS (SELECT 1 FROM wakes WHERE agent = ?1 AND owner IS NOT NULL)
    )) ON CONFLICT (tenant, agent) DO UPDATE SET
        pending = old.pending + ?2, due = CASE WHEN excluded.due = ?3 AND old.due < ?3 THEN old.due ELSE excluded.due END";

impl Ledger {
    /// The next `most` in line. The operator sees every tenant's.
    pub async fn line(&self, after: Option<Place>, most: u32) -> Result<Vec<Place>> {
        let table = if self.tenant.name().is_some() { "queues" } else { "main.queues" };
        // SQLite compiles a statement again each time that its limit is bound.
        let query = format!(
            "SELECT due, tenant, agent FROM {table} WHERE due IS NOT NULL AND (due, tenant, agent) > (?, ?, ?)
             ORDER BY due, tenant, agent LIMIT {most}"
        );
        let (due, tenant, agent) = after.map_or((i64::MIN, String::new(), String::new()), |it| {
            (it.due_ms, it.tenant, it.agent)
        });
        self.read_sized(Size::Small, move |sql| {
            let place = |(due_ms, tenant, agent)| Place {
                due_ms,
                ahead_ms: due_ms - sql.now,
                tenant,
                agent,
            };
            Ok(sql.rows(&query, (due, tenant, agent))?.into_iter().map(place).collect())
        })
        .await
    }
}

impl Transaction<'_> {
    pub fn count_pending(&self, agent: &str, more: i64) {
        *self.touched.borrow_mut().entry(agent.to_owned()).or_default() += more;
    }

    pub fn pending_of(&self, agent: &str) -> Result<i64> {
        let before = self.number("SELECT pending FROM queues WHERE agent = ?", [agent])?;
        Ok(before + self.touched.borrow().get(agent).unwrap_or(&0))
    }

    /// Refuses one more wake for an agent that has its quota.
    pub fn check_room(&self, agent: &str) -> Result<()> {
        let most = self.limits.pending_wakes;
        if self.pending_of(agent)? >= most.into() {
            fail!(
                Busy,
                "`{}` has its {most} wakes pending. The operator can deliver them, cancel some, or raise {}.",
                shown_name(agent),
                hint!("`limits.pending_wakes`", "that limit")
            );
        }
        Ok(())
    }

    /// Ends each transaction.
    pub fn line_up(&self) -> Result<()> {
        for (agent, more) in self.touched.take() {
            self.run_ahead(LINE_UP, (&agent, more, self.now))?;
            self.announce(&self.ledger.tenant.key_of(&agent));
        }
        Ok(())
    }
}
