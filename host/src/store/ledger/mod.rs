//! What agents have said and have yet to do: chats, wakes, tasks, notes, worktrees and locks.

mod id;
mod records;

use rusqlite::types::Type;
use rusqlite::{Connection, Params, Transaction, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use self::id::Id;
pub use self::records::WakeReason;
pub(crate) use self::records::*;
use super::Store;
use super::database::{Database, Layout};
use crate::error::{ErrorCode, Result};
use crate::text::clipped;

pub(super) const LAYOUT: Layout = Layout {
    name: "ledger",
    version: 1,
    schema: include_str!("schema.sql"),
    loss: "chats, notes, tasks and pending wakes are then lost",
};

pub(crate) trait Record: Serialize + DeserializeOwned {
    const TABLE: &str;
    /// What its ids start with.
    const KIND: &str;

    fn id(&mut self) -> &mut Id<Self>;
}

/// The ledger, within one transaction.
pub(crate) struct Ledger<'a> {
    database: &'a Database,
    connection: &'a Connection,
    /// Milliseconds since the Unix epoch.
    pub now: i64,
}

impl Store {
    /// Makes all of `body`'s changes, or if it fails none. No other process writes meanwhile.
    pub fn ledger<T>(&self, now: i64, body: impl FnOnce(&Ledger<'_>) -> Result<T>) -> Result<T> {
        self.ledger.with(|connection| {
            let transaction =
                Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
            let value = body(&Ledger { database: &self.ledger, connection, now })?;
            transaction.commit()?;
            Ok(value)
        })
    }
}

impl Ledger<'_> {
    fn attempt<T>(&self, body: impl FnOnce() -> rusqlite::Result<T>) -> Result<T> {
        body().map_err(|cause| self.database.explain(cause.into()))
    }

    /// `filter` is what follows `WHERE`, here and below. It is never a caller's text.
    pub fn all<R: Record>(&self, filter: &str, values: impl Params) -> Result<Vec<R>> {
        let read = |row: &rusqlite::Row<'_>| {
            serde_json::from_str(row.get_ref(0)?.as_str()?).map_err(|cause| {
                rusqlite::Error::FromSqlConversionFailure(0, Type::Text, cause.into())
            })
        };
        let sql = format!("SELECT body FROM {} WHERE {filter}", R::TABLE);
        self.attempt(|| self.connection.prepare_cached(&sql)?.query_map(values, read)?.collect())
    }

    pub fn first<R: Record>(&self, filter: &str, values: impl Params) -> Result<Option<R>> {
        Ok(self.all(&format!("{filter} LIMIT 1"), values)?.pop())
    }

    pub fn count<R: Record>(&self, filter: &str, values: impl Params) -> Result<u32> {
        let sql = format!("SELECT count(*) FROM {} WHERE {filter}", R::TABLE);
        self.attempt(|| self.connection.prepare_cached(&sql)?.query_row(values, |row| row.get(0)))
    }

    pub fn remove<R: Record>(&self, filter: &str, values: impl Params) -> Result<()> {
        let sql = format!("DELETE FROM {} WHERE {filter}", R::TABLE);
        self.attempt(|| self.connection.prepare_cached(&sql)?.execute(values).map(drop))
    }

    pub fn get<R: Record>(&self, id: Id<R>) -> Result<R> {
        self.named(&id.to_string())
    }

    /// Finds a record by an id that a caller gave.
    pub fn named<R: Record>(&self, id: &str) -> Result<R> {
        let found = Id::<R>::parse(id).map(|id| self.first("id = ?", [id.number()])).transpose()?;
        found.flatten().ok_or_else(|| {
            let kind = R::KIND;
            ErrorCode::NotFound.because(format!(
                "There is no {kind} `{}`. Use an id like `{kind}-1` from an earlier result.",
                clipped(id, 80)
            ))
        })
    }

    /// Replaces a record, or gives a new one its id and adds it.
    pub fn save<R: Record>(&self, record: &mut R) -> Result<Id<R>> {
        let table = R::TABLE;
        self.attempt(|| {
            if *record.id() == Id::default() {
                let mut next = self
                    .connection
                    .prepare_cached(&format!("SELECT coalesce(max(id), 0) + 1 FROM {table}"))?;
                *record.id() = Id::new(next.query_row([], |row| row.get(0))?);
            }
            let body = serde_json::to_string(record)
                .map_err(|cause| rusqlite::Error::ToSqlConversionFailure(cause.into()))?;
            let mut put = self
                .connection
                .prepare_cached(&format!("REPLACE INTO {table} (id, body) VALUES (?, ?)"))?;
            put.execute((record.id().number(), body)).map(|_| *record.id())
        })
    }
}
