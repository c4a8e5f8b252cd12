//! A record's id, such as `task-12`.

use std::marker::PhantomData;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::Record;
use crate::store::sql::{ToValue, Value};

/// The default is the id of a record that has not been saved.
#[derive(derive_more::Display)]
#[display("{}-{_0}", R::KIND)]
#[display(bound(R: Record))]
pub(crate) struct Id<R>(i64, PhantomData<fn() -> R>);

impl<R: Record> Id<R> {
    pub(super) fn new(number: i64) -> Self {
        Self(number, PhantomData)
    }

    pub fn parse(text: &str) -> Option<Self> {
        text.strip_prefix(R::KIND)?.strip_prefix('-')?.parse().ok().map(Self::new)
    }

    pub fn number(self) -> i64 {
        self.0
    }
}

impl<R> Clone for Id<R> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for Id<R> {}

impl<R> Default for Id<R> {
    fn default() -> Self {
        Self(0, PhantomData)
    }
}

impl<R> PartialEq for Id<R> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<R: Record> Serialize for Id<R> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de, R: Record> Deserialize<'de> for Id<R> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?)
            .ok_or_else(|| de::Error::custom("a malformed id"))
    }
}

/// As other records hold it.
impl<R: Record> ToValue for Id<R> {
    const NULL: Value = Value::Text(None);

    fn value(&self) -> Value {
        Value::Text(Some(self.to_string()))
    }
}
