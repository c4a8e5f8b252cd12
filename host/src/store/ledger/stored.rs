//! The values that an agent's scripts, and each plugin, keep between runs. They have the same owner as its notes.

use std::sync::Arc;

use turnbox_gate::{Result, fail, size};

use super::accounts::Owner;
use super::{Actor, Ledger};

/// What a row counts for besides its key and value, so that the quota bounds their number too.
const ROW_BYTES: usize = 128;
/// No later turn can reach those of a turn that has neither an agent nor a workspace.
const TEMPORARY_MS: i64 = 24 * 60 * 60 * 1000;

const OWN: &str =
    "FROM main.stored WHERE tenant = tenant() AND agent = ?1 AND workspace = ?2 AND plugin = ?3";

fn columns(owner: Option<Owner>) -> (String, String) {
    owner.map(|it| (it.agent, it.workspace.unwrap_or_default())).unwrap_or_default()
}

impl Ledger {
    /// As JSON. In each of these, `plugin` is empty for the agent's own store.
    pub async fn stored(
        &self,
        actor: &Arc<Actor>,
        plugin: String,
        key: String,
    ) -> Result<Option<String>> {
        self.read_as(Some(actor), move |sql, owner| {
            let (agent, workspace) = columns(owner);
            sql.row(&format!("SELECT value {OWN} AND key = ?4"), [agent, workspace, plugin, key])
        })
        .await
    }

    pub async fn stored_keys(
        &self,
        actor: &Arc<Actor>,
        plugin: String,
        prefix: String,
    ) -> Result<Vec<String>> {
        self.read_as(Some(actor), move |sql, owner| {
            let (agent, workspace) = columns(owner);
            let keys = format!("SELECT key {OWN} AND (?4 = '' OR instr(key, ?4) = 1) ORDER BY key");
            sql.rows(&keys, [agent, workspace, plugin, prefix])
        })
        .await
    }

    /// With no value it deletes the key. Gives whether the key had one.
    pub async fn set_stored(
        &self,
        actor: &Arc<Actor>,
        plugin: String,
        key: String,
        json: Option<String>,
    ) -> Result<bool> {
        self.write_as(actor, move |sql, actor| {
            let owner = sql.owner(actor)?;
            let expires = owner.is_temporary().then_some(sql.now + TEMPORARY_MS);
            let (agent, workspace) = columns(Some(owner));
            sql.run("DELETE FROM main.stored WHERE expires_ms < ?", [sql.now])?;
            let had = sql.run(&format!("DELETE {OWN} AND key = ?4"), [&agent, &workspace, &plugin, &key])?;
            let Some(json) = json else { return Ok(had > 0) };

            let total = format!("SELECT CAST(coalesce(sum(bytes), 0) AS BIGINT) {OWN}");
            let others = sql.number(&total, [&agent, &workspace, &plugin])?;
            let (bytes, quota) = (key.len() + json.len() + ROW_BYTES, actor.authority.limits.store_bytes);
            if others.unsigned_abs() + bytes as u64 > quota {
                fail!(
                    TooLarge,
                    "A store holds {}. Its other keys take {}, and this would take {}, so it was not set. \
                     Delete some, or keep it in a file.",
                    size(quota),
                    size(others.unsigned_abs()),
                    size(bytes)
                );
            }
            let row = (agent, workspace, plugin, key, bytes as i64, expires, json);
            sql.run("INSERT INTO main.stored VALUES (tenant(), ?, ?, ?, ?, ?, ?, ?)", row)?;
            Ok(had > 0)
        })
        .await
    }
}
