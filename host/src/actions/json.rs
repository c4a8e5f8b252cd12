//! An Action's input and output as JSON, and their schemas.

use std::sync::Arc;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Error, ErrorCode, Result};
use crate::text::clipped;

/// One JSON value, as text.
pub(crate) type Json = String;

/// A JSON Schema.
#[derive(Clone)]
pub(crate) enum Schema {
    /// Built when asked for, so that a run that needs none pays for none.
    Derived(fn() -> Value),
    Given(Arc<Value>),
}

impl Schema {
    /// The schemas of a tool that takes an `I` and gives an `O`.
    pub(super) fn pair<I: JsonSchema, O: JsonSchema>() -> [Self; 2] {
        let input = || schema_of::<I>(SchemaSettings::draft2020_12());
        let output = || schema_of::<O>(SchemaSettings::draft2020_12().for_serialize());
        [input, output].map(Self::Derived)
    }

    pub fn to_value(&self) -> Value {
        match self {
            Self::Derived(derive) => derive(),
            Self::Given(schema) => Value::clone(schema),
        }
    }
}

/// Schemas have no references where they can do without, since some model providers refuse them.
fn schema_of<T: JsonSchema>(mut settings: SchemaSettings) -> Value {
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}

pub(crate) fn parse<I: DeserializeOwned>(input: &str) -> Result<I> {
    // Tracking the path costs an allocation for each field, so it is done only to explain.
    serde_json::from_str(input).map_err(|problem| {
        let traced = serde_path_to_error::deserialize::<_, I>(
            &mut serde_json::Deserializer::from_str(input),
        );
        let field = traced
            .err()
            .map(|error| error.path().to_string())
            .filter(|path| !matches!(path.as_str(), "." | "?"));
        let problem = problem.to_string();
        let problem = problem.rsplit_once(" at line ").map_or(&*problem, |(cause, _)| cause);
        wrong_input(field.as_deref(), problem)
    })
}

pub(crate) fn wrong_input(field: Option<&str>, problem: &str) -> Error {
    let place = field.map(|field| format!(" at `{}`", clipped(field, 100))).unwrap_or_default();
    ErrorCode::BadRequest.because(format!(
        "The input is wrong{place}: {}. Check it against the input schema.",
        clipped(problem, 500)
    ))
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<Json> {
    serde_json::to_string(value)
        .map_err(|cause| ErrorCode::Internal.because(format!("The output is not JSON: {cause}.")))
}
