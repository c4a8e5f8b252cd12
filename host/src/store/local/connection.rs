//! A transaction in SQLite.

use std::cell::Cell;
use std::time::UNIX_EPOCH;

use rusqlite::types::{FromSqlError, ToSql, ToSqlOutput, ValueRef};
use rusqlite::{Statement, params_from_iter};
use turnbox_gate::{Error, Result};

use super::Local;
use crate::store::database::Database;
use crate::store::ledger::millis;
use crate::store::sql::{Connection, Sql, Value};

pub(super) struct Sqlite<'a> {
    pub local: &'a Local,
    pub database: &'a Database,
    pub connection: &'a rusqlite::Connection,
    pub has_news: Cell<bool>,
}

impl ToSql for Value {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        match self {
            Self::Integer(number) => number.to_sql(),
            Self::Text(text) => text.to_sql(),
            Self::Json(json) => json.to_sql(),
            Self::Blob(bytes) => bytes.to_sql(),
        }
    }
}

fn owned(value: ValueRef<'_>) -> rusqlite::Result<Value> {
    Ok(match value {
        ValueRef::Integer(number) => Value::Integer(Some(number)),
        ValueRef::Blob(bytes) => Value::Blob(Some(bytes.to_vec())),
        other => Value::Text(other.as_str_or_null()?.map(str::to_owned)),
    })
}

impl Sqlite<'_> {
    fn with<T>(
        &self,
        sql: &str,
        body: impl FnOnce(&mut Statement<'_>) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let result = self.connection.prepare_cached(sql).and_then(|mut it| body(&mut it));
        result.map_err(|cause| self.database.explain(cause.into()))
    }
}

impl Connection for Sqlite<'_> {
    fn query(&self, sql: &str, values: &[Value]) -> Result<Vec<Vec<Value>>> {
        self.with(sql, |query| {
            let width = query.column_count();
            let read =
                |row: &rusqlite::Row<'_>| (0..width).map(|at| owned(row.get_ref(at)?)).collect();
            query.query_map(params_from_iter(values), read)?.collect()
        })
    }

    fn execute(&self, sql: &str, values: &[Value]) -> Result<usize> {
        self.with(sql, |statement| statement.execute(params_from_iter(values)))
    }

    fn now(&self) -> i64 {
        millis(UNIX_EPOCH.elapsed().unwrap_or_default())
    }

    fn is_host_up(&self, host: &str) -> Result<bool> {
        Ok(self.local.is_host_up(host))
    }

    fn used_bytes(&self) -> Result<u64> {
        let used = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
        Sql::on(self).number(used, ()).map(i64::unsigned_abs)
    }

    fn announce(&self, _: &str) {
        self.has_news.set(true);
    }

    fn damaged(&self, cause: &str) -> Error {
        self.database.explain(rusqlite::Error::from(FromSqlError::Other(cause.into())).into())
    }
}
