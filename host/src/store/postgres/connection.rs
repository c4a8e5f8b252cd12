//! One connection to PostgreSQL, used by a thread that waits for each answer.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use bytes::BytesMut;
use deadpool_postgres::ClientWrapper;
use futures_util::future::{LocalBoxFuture, try_join, try_join_all};
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Row, Statement};
use turnbox_gate::{Error, Result, error, fail};

use super::text::{self, JSON, TEXT, escaped, unescaped};
use crate::store::changes::TOKENS;
use crate::store::sql::{Connection, Params, Sql, Value};
use crate::store::{Documents, SETTINGS_FOLDER, TOKENS_FOLDER};

/// Before an agent's key, a topic says that its settings have changed.
pub(super) const SETTINGS: &str = "=";

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Drives every connection, so that the store works whatever runtime its caller has, or none.
pub(super) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = Builder::new_multi_thread();
    let built = builder.worker_threads(1).thread_name("turnbox-postgres").enable_all().build();
    built.expect("a thread can be started")
});

/// The error says why there is no answer.
pub(super) fn wait<T, E: Into<Failure>>(
    longest: Duration,
    answer: impl Future<Output = Result<T, E>>,
) -> Result<T, Failure> {
    let _runtime = RUNTIME.enter();
    let timed = tokio::task::unconstrained(tokio::time::timeout(longest, answer));
    let late = |_| format!("it gave no answer in {} s", longest.as_secs());
    pollster::block_on(timed).map_err(late)?.map_err(Into::into)
}

/// The driver's own words say little, and the server's detail may quote a row.
pub(super) fn cause_of(mut failure: &(dyn std::error::Error + 'static)) -> String {
    while let Some(source) = failure.source() {
        failure = source;
    }
    let servers = failure.downcast_ref::<tokio_postgres::error::DbError>();
    servers.map_or_else(|| failure.to_string(), |it| it.message().to_owned())
}

pub(super) struct Session<'a> {
    client: &'a ClientWrapper,
    shown: &'a str,
    patience: Duration,
    now: Cell<i64>,
    topics: RefCell<Vec<String>>,
    /// Statements that go with the next one whose answer is waited for.
    unsent: RefCell<Vec<LocalBoxFuture<'a, Result<u64, tokio_postgres::Error>>>>,
    /// After any failure the connection is closed, which ends its transaction.
    has_failed: Cell<bool>,
}

impl<'a> Session<'a> {
    pub fn new(client: &'a ClientWrapper, shown: &'a str, patience: Duration) -> Self {
        let (now, topics, unsent, has_failed) = Default::default();
        Self { client, shown, patience, now, topics, unsent, has_failed }
    }

    /// Fails if any statement has, even one whose failure was passed over.
    pub fn check(&self) -> Result<()> {
        if self.has_failed.get() {
            fail!(Unavailable, "{} has failed. Try again.", self.shown);
        }
        Ok(())
    }

    /// The driver sends each statement when it is first polled, so they keep their order.
    fn wait<T>(&self, answer: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
        self.wait_alone(try_join(try_join_all(self.unsent.take()), answer)).map(|(_, it)| it)
    }

    fn wait_alone<T>(
        &self,
        answer: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<T> {
        let shown = self.shown;
        self.check()?;
        wait(self.patience, answer).map_err(|failure| {
            self.has_failed.set(true);
            match failure.downcast_ref().and_then(tokio_postgres::Error::code) {
                Some(&SqlState::LOCK_NOT_AVAILABLE) => {
                    error!(Busy, "Other hosts have kept {shown} busy. Try again.")
                }
                _ => error!(Unavailable, "{shown} has failed: {}. Try again.", cause_of(&*failure)),
            }
        })
    }

    fn prepare(&self, sql: &str, values: &[Value]) -> Result<Statement> {
        let type_of = |value: &Value| match value {
            Value::Integer(_) => Type::INT8,
            Value::Text(_) => Type::TEXT,
            Value::Json(_) => Type::JSON,
            Value::Blob(_) => Type::BYTEA,
        };
        let types: Vec<_> = values.iter().map(type_of).collect();
        self.wait_alone(self.client.prepare_typed_cached(&text::statement(sql), &types))
    }

    /// Any number of statements, as they are.
    pub fn batch(&self, sql: &str) -> Result<()> {
        self.wait(self.client.batch_execute(sql))
    }

    /// Waits for `lock`, and gives the version of the schema. It takes one round trip.
    pub fn begin(&self, how: &str, tenant: &str, lock: Option<&str>) -> Result<i64> {
        let values = (tenant, lock).values();
        let (enter, values) = (self.prepare("SELECT * FROM enter(?, ?)", &values)?, refs(&values));
        let both = try_join(self.client.batch_execute(how), self.client.query_one(&enter, &values));
        let ((), row) = self.wait(both)?;
        self.now.set(row.get(0));
        Ok(row.get(1))
    }

    pub fn commit(&self) -> Result<()> {
        let topics = self.topics.take();
        let sql = "SELECT pg_notify('turnbox', topic) FROM unnest($1::text[]) AS topic";
        let notify = self.wait_alone(self.client.prepare_cached(sql))?;
        let announce = async {
            if topics.is_empty() { Ok(0) } else { self.client.execute(&notify, &[&topics]).await }
        };
        self.wait(try_join(announce, self.client.batch_execute("COMMIT"))).map(drop).map_err(|it| {
            let doubt = "The change may have been made all the same, so look before you try again.";
            it.code.because(it.message.replace("Try again.", doubt))
        })
    }

    fn announce_document(&self, folder: &str, name: &str) {
        match folder {
            SETTINGS_FOLDER => self.announce(&format!("{SETTINGS}{name}")),
            TOKENS_FOLDER => self.announce(TOKENS),
            _ => {}
        }
    }
}

fn refs(values: &[Value]) -> Vec<&(dyn ToSql + Sync)> {
    values.iter().map(|value| value as _).collect()
}

impl Connection for Session<'_> {
    fn query(&self, sql: &str, values: &[Value]) -> Result<Vec<Vec<Value>>> {
        let rows = self.wait(self.client.query(&self.prepare(sql, values)?, &refs(values)))?;
        let read = |row: &Row| (0..row.len()).map(|column| row.try_get(column)).collect();
        rows.iter().map(read).collect::<Result<_, _>>().map_err(|it| self.damaged(&cause_of(&it)))
    }

    fn execute(&self, sql: &str, values: &[Value]) -> Result<usize> {
        let count = self.wait(self.client.execute(&self.prepare(sql, values)?, &refs(values)))?;
        Ok(count as usize)
    }

    fn send(&self, sql: &str, values: Vec<Value>) -> Result<()> {
        let (client, statement) = (self.client, self.prepare(sql, &values)?);
        let execute = async move { client.execute(&statement, &refs(&values)).await };
        self.unsent.borrow_mut().push(Box::pin(execute));
        // Past this many, `try_join_all` makes no promise of order.
        if self.unsent.borrow().len() == 16 { self.wait(async { Ok(()) }) } else { Ok(()) }
    }

    fn now(&self) -> i64 {
        self.now.get()
    }

    fn is_host_up(&self, host: &str) -> Result<bool> {
        let up = "SELECT count(*) FROM hosts WHERE id = ? AND until_ms > now_ms()";
        Ok(Sql::on(self).number(up, [host])? > 0)
    }

    fn used_bytes(&self) -> Result<u64> {
        Sql::on(self).number("SELECT bytes FROM usage", ()).map(i64::unsigned_abs)
    }

    fn announce(&self, topic: &str) {
        self.topics.borrow_mut().push(topic.to_owned());
    }

    fn damaged(&self, cause: &str) -> Error {
        error!(Unavailable, "{} holds a damaged row: {cause}. Restore a backup.", self.shown)
    }
}

impl Documents for Session<'_> {
    fn read(&self, folder: &str, name: &str) -> Result<Option<Vec<u8>>> {
        let find = "SELECT json FROM documents WHERE folder = ? AND name = ?";
        Ok(Sql::on(self).row(find, [folder, name])?.map(String::into_bytes))
    }

    fn list(&self, folder: &str) -> Result<Vec<(String, Vec<u8>)>> {
        let all = "SELECT name, json FROM documents WHERE folder = ? ORDER BY name";
        let rows = Sql::on(self).rows::<(String, String)>(all, [folder])?;
        Ok(rows.into_iter().map(|(name, json)| (name, json.into_bytes())).collect())
    }

    fn write(&self, folder: &str, name: &str, json: &str) -> Result<()> {
        let put = "INSERT INTO documents VALUES (?1, ?2, ?3) ON CONFLICT (folder, name) DO UPDATE SET json = ?3";
        Sql::on(self).run(put, [folder, name, json]).map(|_| self.announce_document(folder, name))
    }

    fn remove(&self, folder: &str, name: &str) -> Result<()> {
        let delete = "DELETE FROM documents WHERE folder = ? AND name = ?";
        Sql::on(self).run(delete, [folder, name]).map(|_| self.announce_document(folder, name))
    }

    fn place(&self, folder: &str, name: &str) -> PathBuf {
        format!("The row {folder}/{name} of turnbox.documents in {}", self.shown).into()
    }
}

impl ToSql for Value {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Failure> {
        match self {
            Self::Integer(number) => number.to_sql(kind, out),
            Self::Text(text) => text.as_ref().map(|it| escaped(it, TEXT)).to_sql(kind, out),
            Self::Json(json) => escaped(json, JSON).to_sql(kind, out),
            Self::Blob(bytes) => bytes.to_sql(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl FromSql<'_> for Value {
    fn from_sql(kind: &Type, raw: &[u8]) -> Result<Self, Failure> {
        Ok(match *kind {
            Type::BOOL => Self::Integer(Some(bool::from_sql(kind, raw)?.into())),
            Type::INT8 => Self::Integer(Some(i64::from_sql(kind, raw)?)),
            Type::BYTEA => Self::Blob(Some(raw.to_vec())),
            Type::JSON => Self::Json(unescaped(str::from_utf8(raw)?, JSON)),
            Type::TEXT => Self::Text(Some(unescaped(str::from_utf8(raw)?, TEXT))),
            _ => return Err(format!("a column is of the type {kind}").into()),
        })
    }

    fn from_sql_null(_: &Type) -> Result<Self, Failure> {
        Ok(Self::Text(None))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}
