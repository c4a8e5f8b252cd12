//! The values that calls carry, in the shapes that the SDK has them.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use turnbox_gate::{Error, ErrorCode, Result};

use super::{Answer, SdkCall};
use crate::store::Change;
use crate::workspace::{Content, Label, Precondition, ReadFile, Touched};

/// One JSON value as text, which the guest parses. Large integers keep their digits that way.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("tsType" = "any"))]
pub struct Json {
    pub json: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum FileOrError {
    File(ReadFile),
    Error { error: Error },
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Update {
    pub path: String,
    /// Null removes the file.
    pub content: Option<Content>,
    pub expect: Precondition,
    #[serde(default)]
    pub encoding: Label,
    #[serde(default)]
    pub mode: Option<u32>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Replacement {
    pub path: String,
    pub old: String,
    pub new: String,
    pub replace_all: bool,
    pub revision: Option<String>,
    pub encoding: Label,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Applied {
    /// Null if the change is only staged, or if nothing had to change.
    pub change_id: Option<String>,
    pub files: Vec<Touched>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Edited {
    pub change: Applied,
    pub replacements: u32,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    pub id: String,
    pub description: String,
    #[schemars(extend("enum" = ["read", "write"]))]
    pub scope: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Details {
    #[serde(flatten)]
    pub summary: Summary,
    pub input_schema: Json,
    pub output_schema: Json,
}

/// An Action's id, and its input as JSON.
pub type Request = (String, String);

/// The record of an Action that ran.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("tsType" = r#"import("@arg/sdk").Receipt"#))]
pub struct Receipt {
    status: Cow<'static, str>,
    pub run_id: String,
    pub action_id: String,
    pub(super) output: Option<Json>,
    pub(super) error: Option<Error>,
}

impl Receipt {
    pub(super) fn new(run_id: String, action_id: String, result: Result<String>) -> Self {
        let (status, output, error) = match result {
            Ok(json) => ("succeeded", Some(Json { json }), None),
            Err(error) => ("failed", None, Some(error)),
        };
        Self { status: status.into(), run_id, action_id, output, error }
    }

    pub fn take_result(&mut self) -> Result<String> {
        self.error.take().map_or(Ok(self.output.take().map(|it| it.json).unwrap_or_default()), Err)
    }
}

/// How far an Action has got by the time that it has been started.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Progress {
    Pending(u32),
    Ended(Receipt),
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    #[schemars(extend("const" = "agent"))]
    pub kind: String,
    pub id: String,
    pub name: String,
}

/// The answer of a call that always fails.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(extend("tsType" = "never"))]
pub enum Never {}

/// What a run did.
#[derive(Default, Serialize, Deserialize)]
pub struct Ending {
    pub calls: Vec<SdkCall>,
    pub changes: Vec<Change>,
    pub run_id: Option<String>,
    pub warnings: Vec<String>,
    pub diff: Option<String>,
    /// Why its draft could not be committed or previewed.
    pub error: Option<Error>,
}

/// A list from a guest. An empty item takes one byte to send and far more to hold, so it has a limit.
#[derive(Serialize, JsonSchema)]
#[serde(transparent)]
pub struct List<T>(pub Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        const MAX_ITEMS: usize = 1_000_000;
        struct Items<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Items<T> {
            type Value = List<T>;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(formatter, "a list of up to {MAX_ITEMS} items")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<List<T>, A::Error> {
                let items =
                    std::iter::from_fn(|| seq.next_element().transpose()).take(MAX_ITEMS + 1);
                match items.collect::<Result<Vec<_>, _>>()? {
                    items if items.len() <= MAX_ITEMS => Ok(List(items)),
                    items => Err(de::Error::invalid_length(items.len(), &self)),
                }
            }
        }
        deserializer.deserialize_seq(Items(PhantomData))
    }
}

/// Text is a string. Bytes are themselves in MessagePack, and `{"base64": …}` in JSON.
impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text(text) => serializer.serialize_str(text),
            Self::Bytes(bytes) if serializer.is_human_readable() => {
                serializer.collect_map([("base64", STANDARD.encode(bytes))])
            }
            Self::Bytes(bytes) => serializer.serialize_bytes(bytes),
        }
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct TextOrBytes;
        impl<'de> Visitor<'de> for TextOrBytes {
            type Value = Content;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("text or bytes")
            }

            fn visit_str<E>(self, text: &str) -> Result<Content, E> {
                Ok(Content::Text(text.into()))
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Content, E> {
                Ok(Content::Bytes(bytes.into()))
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Content, A::Error> {
                let (de::IgnoredAny, text): (_, String) = map.next_entry()?.unwrap_or_default();
                STANDARD.decode(text).map(Content::Bytes).map_err(de::Error::custom)
            }
        }
        deserializer.deserialize_any(TextOrBytes)
    }
}

impl JsonSchema for Content {
    fn schema_name() -> Cow<'static, str> {
        "Content".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [{ "type": "string" }, { "tsType": "Uint8Array" }] })
    }
}

impl Answer {
    /// The codes of the failures within it.
    pub(crate) fn error_codes(&self) -> Vec<ErrorCode> {
        let of_receipt = |receipt: &Receipt| receipt.error.as_ref().map(|error| error.code);
        let of_progress = |progress: &Progress| match progress {
            Progress::Ended(receipt) => of_receipt(receipt),
            Progress::Pending(_) => None,
        };
        match self {
            Self::Finish(receipt) => of_receipt(receipt).into_iter().collect(),
            Self::Run(started) | Self::Method(started) => {
                of_progress(started).into_iter().collect()
            }
            Self::RunBatch(started) => started.iter().filter_map(of_progress).collect(),
            _ => Vec::new(),
        }
    }
}
