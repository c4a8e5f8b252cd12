//! Reading and writing one tenant's records, within one transaction.

use rusqlite::types::Type;
use rusqlite::{Connection, Params};
use turnbox_gate::{Limits, Result, clipped, error};

use super::{Id, Ledger, Record};
use crate::store::database::Database;

pub(super) struct Transaction<'a> {
    pub ledger: &'a Ledger,
    pub limits: &'a Limits,
    pub database: &'a Database,
    pub connection: &'a Connection,
    /// Milliseconds since the Unix epoch.
    pub now: i64,
}

impl Transaction<'_> {
    pub fn run<T>(
        &self,
        sql: &str,
        body: impl FnOnce(&mut rusqlite::Statement<'_>) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let result =
            self.connection.prepare_cached(sql).and_then(|mut statement| body(&mut statement));
        result.map_err(|cause| self.database.explain(cause.into()))
    }

    /// `filter` is what follows `WHERE`, here and below. It is never a caller's text.
    pub fn all<R: Record>(&self, filter: &str, values: impl Params) -> Result<Vec<R>> {
        let read = |row: &rusqlite::Row<'_>| {
            let mut record: R =
                serde_json::from_str(row.get_ref(1)?.as_str()?).map_err(|cause| {
                    rusqlite::Error::FromSqlConversionFailure(1, Type::Text, cause.into())
                })?;
            *record.id() = Id::new(row.get(0)?);
            Ok(record)
        };
        let sql = format!("SELECT id, body FROM {} WHERE {filter}", R::TABLE);
        self.run(&sql, |query| query.query_map(values, read)?.collect())
    }

    pub fn first<R: Record>(&self, filter: &str, values: impl Params) -> Result<Option<R>> {
        Ok(self.all(&format!("{filter} LIMIT 1"), values)?.pop())
    }

    pub fn count<R: Record>(&self, filter: &str, values: impl Params) -> Result<u32> {
        let sql = format!("SELECT count(*) FROM {} WHERE {filter}", R::TABLE);
        self.run(&sql, |query| query.query_row(values, |row| row.get(0)))
    }

    pub fn remove<R: Record>(&self, filter: &str, values: impl Params) -> Result<()> {
        self.run(
            &format!("DELETE FROM main.{} WHERE tenant = tenant() AND ({filter})", R::TABLE),
            |it| it.execute(values).map(drop),
        )
    }

    pub fn get<R: Record>(&self, id: Id<R>) -> Result<R> {
        self.named(&id.to_string())
    }

    /// Finds a record by an id that a caller gave.
    pub fn named<R: Record>(&self, id: &str) -> Result<R> {
        let found = Id::<R>::parse(id).map(|id| self.first("id = ?", [id.number()])).transpose()?;
        found.flatten().ok_or_else(|| {
            let (kind, id) = (R::KIND, clipped(id, 80));
            error!(
                NotFound,
                "There is no {kind} `{id}`. Use an id like `{kind}-1` from an earlier result."
            )
        })
    }

    /// Replaces a record, or adds a new one, to which the database gives an id.
    pub fn save<R: Record>(&self, record: &mut R) -> Result<Id<R>> {
        let body = serde_json::to_string(record).map_err(|cause| error!(Internal, "{cause}."))?;
        let (known, table) = (Some(record.id().number()).filter(|&number| number != 0), R::TABLE);
        // In place, it writes fewer pages than a new row would.
        let update = format!(
            "UPDATE OR REPLACE main.{table} SET body = ?2 WHERE tenant = tenant() AND id = ?1"
        );
        if known.is_none() || self.run(&update, |it| it.execute((known, &body)))? == 0 {
            let add = format!(
                "REPLACE INTO main.{table} (tenant, id, body)
                 VALUES (tenant(), coalesce(?, (SELECT max(id) + 1 FROM {table}), 1), ?) RETURNING id"
            );
            *record.id() =
                Id::new(self.run(&add, |it| it.query_row((known, &body), |row| row.get(0)))?);
        }
        Ok(*record.id())
    }
}
