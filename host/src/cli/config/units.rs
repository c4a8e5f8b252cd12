//! Times and sizes, as flags and the configuration write them.

use std::time::Duration;

use serde::Deserialize;
use serde::de::{self, Deserializer, Visitor};

pub fn parse_duration(text: &str) -> Result<Duration, String> {
    crate::tools::parse_time(text)
        .ok_or_else(|| format!("`{text}` is not a time such as 300ms, 30s or 2m"))
}

/// `64MiB`, `1GB`, or a number of bytes.
pub fn parse_size(text: &str) -> Result<usize, String> {
    let bytes = text.parse::<bytesize::ByteSize>().ok().and_then(|size| size.0.try_into().ok());
    bytes.ok_or_else(|| format!("`{text}` is not a size such as 512KiB, 64MiB or 1GiB"))
}

#[derive(Clone, Copy, derive_more::Into)]
pub struct Time(pub Duration);

#[derive(Clone, Copy, derive_more::Into)]
pub struct Size(pub usize);

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Scalar(parse_duration)).map(Self)
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Scalar(parse_size)).map(Self)
    }
}

/// Reads a number or a string as a flag's value would be read.
struct Scalar<T>(fn(&str) -> Result<T, String>);

impl<T> Visitor<'_> for Scalar<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("a number with its unit")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.0(text).map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        self.visit_str(&number.to_string())
    }
}
