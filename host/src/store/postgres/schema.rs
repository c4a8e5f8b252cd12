//! Making the schema `turnbox`, and bringing it up to date, while other hosts may be doing the same.

use turnbox_gate::{Result, fail};

use super::connection::Session;
use crate::store::sql::Sql;

/// The SQL that makes each version from the one before.
const MIGRATIONS: [&str; 1] = [include_str!("schema-1.sql")];
const LATEST: i64 = MIGRATIONS.len() as i64;

pub(super) fn refuse_newer(shown: &str, found: i64) -> Result<()> {
    if found > LATEST {
        fail!(
            Unavailable,
            "{shown} has format {found}, and this turnbox knows only up to {LATEST}. Upgrade turnbox."
        );
    }
    Ok(())
}

/// None if there is no such table yet.
fn version(sql: Sql<'_>) -> Result<Option<i64>> {
    let table =
        "SELECT count(*) FROM pg_tables WHERE schemaname = 'turnbox' AND tablename = 'format'";
    (sql.number(table, ())? > 0).then(|| sql.number("SELECT version FROM format", ())).transpose()
}

pub(super) fn migrate(session: &Session<'_>, shown: &str) -> Result<()> {
    let sql = Sql::on(session);
    if let Some(found @ LATEST..) = version(sql)? {
        return refuse_newer(shown, found);
    }
    if sql.row::<String>("SHOW server_encoding", ())?.is_none_or(|it| it != "UTF8") {
        fail!(
            Unavailable,
            "{shown} cannot hold every text. Make a database with the encoding UTF8."
        );
    }
    session.batch("BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(hashtextextended('turnbox', 0))")?;
    let found = version(sql)?;
    // An operator may have made the schema, for a role that cannot.
    if sql.number("SELECT count(*) FROM pg_namespace WHERE nspname = 'turnbox'", ())? == 0 {
        session.batch("CREATE SCHEMA turnbox")?;
    }
    session.batch(match found {
        Some(_) => "LOCK TABLE format",
        None => "CREATE TABLE format AS SELECT 0::bigint AS version",
    })?;
    for (migration, made) in MIGRATIONS.iter().zip(1..).filter(|(_, made)| Some(*made) > found) {
        session.batch(&format!("{migration}; UPDATE format SET version = {made}"))?;
    }
    session.batch("COMMIT").and_then(|()| refuse_newer(shown, found.unwrap_or(0)))
}
