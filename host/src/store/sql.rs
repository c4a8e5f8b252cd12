//! SQL that SQLite and PostgreSQL both take, and the values that go in and out of it.
//!
//! Parameters are `?` or `?1`. `tenant()` is the key of the transaction's tenant. A table of the ledger's
//! shows that tenant's rows alone, and `main.` before its name shows everyone's.

use serde::de::DeserializeOwned;
use turnbox_gate::{Error, Result};

/// A NULL has a type too, since PostgreSQL wants one for each parameter.
#[derive(Clone, Debug)]
pub(super) enum Value {
    Integer(Option<i64>),
    Text(Option<String>),
    Json(String),
    Blob(Option<Vec<u8>>),
}

/// One transaction of a back end's.
pub(super) trait Connection {
    fn query(&self, sql: &str, values: &[Value]) -> Result<Vec<Vec<Value>>>;
    /// Gives how many rows it changed.
    fn execute(&self, sql: &str, values: &[Value]) -> Result<usize>;
    /// The same, if the count is not needed. Its failure may be reported by a later statement, or the commit.
    fn send(&self, sql: &str, values: Vec<Value>) -> Result<()> {
        self.execute(sql, &values).map(drop)
    }
    /// The database's time when the transaction began, in milliseconds since the Unix epoch.
    fn now(&self) -> i64;
    /// A host that may be up is taken to be, so that its work is never done twice at once.
    fn is_host_up(&self, host: &str) -> Result<bool>;
    /// The room that the runs take.
    fn used_bytes(&self) -> Result<u64>;
    /// Has the topic's subscribers told, on every host, if the transaction is committed.
    fn announce(&self, topic: &str);
    /// The error for a row that is not as turnbox writes them.
    fn damaged(&self, cause: &str) -> Error;
}

#[derive(Clone, Copy, derive_more::Deref)]
pub(super) struct Sql<'a> {
    #[deref]
    pub connection: &'a dyn Connection,
    /// By the host's own clock, if it was given one.
    pub now: i64,
}

impl<'a> Sql<'a> {
    pub fn on(connection: &'a dyn Connection) -> Self {
        Self { connection, now: connection.now() }
    }

    pub fn rows<T: FromRow>(&self, sql: &str, values: impl Params) -> Result<Vec<T>> {
        let rows = self.query(sql, &values.values())?.into_iter();
        rows.map(|row| T::from_row(row).map_err(|cause| self.damaged(&cause))).collect()
    }

    pub fn row<T: FromRow>(&self, sql: &str, values: impl Params) -> Result<Option<T>> {
        Ok(self.rows(sql, values)?.into_iter().next())
    }

    /// Of a query that always has one row.
    pub fn number(&self, sql: &str, values: impl Params) -> Result<i64> {
        self.row(sql, values).map(Option::unwrap_or_default)
    }

    pub fn run(&self, sql: &str, values: impl Params) -> Result<usize> {
        self.execute(sql, &values.values())
    }

    /// It costs no round trip of its own.
    pub fn run_ahead(&self, sql: &str, values: impl Params) -> Result<()> {
        self.send(sql, values.values())
    }
}

/// A column of JSON.
pub(super) struct Json<T>(pub T);

pub(super) trait ToValue {
    const NULL: Value;

    fn value(&self) -> Value;
}

macro_rules! to_value {
    ($($type:ty => $variant:ident by $convert:expr,)*) => {$(
        impl ToValue for $type {
            const NULL: Value = Value::$variant(None);

            fn value(&self) -> Value {
                Value::$variant(Some($convert(self)))
            }
        }
    )*};
}

to_value! {
    i64 => Integer by Clone::clone,
    u32 => Integer by |it: &u32| i64::from(*it),
    str => Text by str::to_owned,
    String => Text by Clone::clone,
    [u8] => Blob by <[u8]>::to_vec,
}

impl<T: AsRef<str>> ToValue for Json<T> {
    const NULL: Value = Value::Text(None);

    fn value(&self) -> Value {
        Value::Json(self.0.as_ref().to_owned())
    }
}

impl<T: ToValue + ?Sized> ToValue for &T {
    const NULL: Value = T::NULL;

    fn value(&self) -> Value {
        T::value(self)
    }
}

impl<T: ToValue> ToValue for Option<T> {
    const NULL: Value = T::NULL;

    fn value(&self) -> Value {
        self.as_ref().map_or(T::NULL, T::value)
    }
}

pub(super) trait FromValue: Sized {
    fn from_value(value: Value) -> Result<Self, String>;
}

macro_rules! from_value {
    ($($type:ty: $pattern:pat => $result:expr,)*) => {$(
        impl FromValue for $type {
            fn from_value(value: Value) -> Result<Self, String> {
                match value {
                    $pattern => $result,
                    _ => Err("a column has the wrong type".to_owned()),
                }
            }
        }
    )*};
}

from_value! {
    i64: Value::Integer(Some(number)) => Ok(number),
    u32: Value::Integer(Some(number)) => u32::try_from(number).map_err(|it| it.to_string()),
    bool: Value::Integer(Some(number)) => Ok(number != 0),
    String: Value::Text(Some(text)) | Value::Json(text) => Ok(text),
    Vec<u8>: Value::Blob(Some(bytes)) => Ok(bytes),
}

impl<T: DeserializeOwned> FromValue for Json<T> {
    fn from_value(value: Value) -> Result<Self, String> {
        serde_json::from_str(&String::from_value(value)?).map(Self).map_err(|it| it.to_string())
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: Value) -> Result<Self, String> {
        match value {
            Value::Integer(None) | Value::Text(None) | Value::Blob(None) => Ok(None),
            value => T::from_value(value).map(Some),
        }
    }
}

/// An array or a tuple.
pub(super) trait Params {
    fn values(self) -> Vec<Value>;
}

/// A tuple, or the value of the only column.
pub(super) trait FromRow: Sized {
    fn from_row(row: Vec<Value>) -> Result<Self, String>;
}

impl Params for () {
    fn values(self) -> Vec<Value> {
        Vec::new()
    }
}

impl<T: ToValue, const N: usize> Params for [T; N] {
    fn values(self) -> Vec<Value> {
        self.iter().map(T::value).collect()
    }
}

impl<T: FromValue> FromRow for T {
    fn from_row(row: Vec<Value>) -> Result<Self, String> {
        <(T,)>::from_row(row).map(|(only,)| only)
    }
}

macro_rules! tuples {
    ($($($name:ident)+,)*) => {$(
        #[allow(non_snake_case, reason = "each value is named for its type")]
        impl<$($name: ToValue),+> Params for ($($name,)+) {
            fn values(self) -> Vec<Value> {
                let ($($name,)+) = self;
                vec![$($name.value()),+]
            }
        }

        impl<$($name: FromValue),+> FromRow for ($($name,)+) {
            fn from_row(row: Vec<Value>) -> Result<Self, String> {
                let mut row = row.into_iter();
                Ok(($($name::from_value(row.next().ok_or("a column is missing")?)?,)+))
            }
        }
    )*};
}

tuples!(A, A B, A B C, A B C D, A B C D E, A B C D E F, A B C D E F G, A B C D E F G H,);
