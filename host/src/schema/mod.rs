//! Tools' input and output as JSON, and their schemas.

mod checked;
mod coerce;
mod flat;
pub(crate) mod python;
#[cfg(feature = "cli")]
mod shape;
pub(crate) mod typescript;

use std::sync::{Arc, LazyLock};

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use turnbox_gate::{Error, Result, clipped, error};

pub(crate) use self::checked::CheckedSchema;
#[cfg(feature = "cli")]
pub(crate) use self::checked::tidy_numbers;
pub(crate) use self::coerce::{coerce, takes_objects};
pub(crate) use self::flat::flat;
#[cfg(feature = "cli")]
pub(crate) use self::shape::Shape;

/// A JSON Schema.
#[derive(Clone)]
pub(crate) enum Schema {
    /// Built when asked for, so that a run that needs none pays for none.
    Derived(Arc<LazyLock<Value>>),
    Given(Arc<Value>),
}

impl Schema {
    /// The schemas of a tool that takes an `I` and gives an `O`.
    pub fn pair<I: JsonSchema, O: JsonSchema>() -> [Self; 2] {
        let input = || schema_of::<I>(SchemaSettings::draft2020_12());
        let output = || schema_of::<O>(SchemaSettings::draft2020_12().for_serialize());
        [input, output].map(|derive: fn() -> Value| Self::Derived(Arc::new(LazyLock::new(derive))))
    }

    pub fn value(&self) -> &Value {
        match self {
            Self::Derived(schema) => schema,
            Self::Given(schema) => schema,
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

pub(crate) fn is_required(schema: &Value, field: &str) -> bool {
    schema["required"].as_array().is_some_and(|names| names.iter().any(|name| name == field))
}

pub(crate) fn parse<I: DeserializeOwned>(input: &str) -> Result<I> {
    // Tracking the path costs an allocation for each field, so it is done only to explain.
    serde_json::from_str(input).map_err(|problem| {
        let traced = serde_path_to_error::deserialize::<_, I>(
            &mut serde_json::Deserializer::from_str(input),
        );
        let field = traced.err().map(|error| error.path().to_string());
        let field = field.filter(|path| !matches!(path.as_str(), "." | "?"));
        let problem = problem.to_string();
        let problem = problem.rsplit_once(" at line ").map_or(&*problem, |(cause, _)| cause);
        wrong_input(field.as_deref(), problem)
    })
}

pub(crate) fn wrong_input(field: Option<&str>, problem: &str) -> Error {
    let place = field.map(|field| format!(" at `{}`", clipped(field, 100))).unwrap_or_default();
    error!(
        BadRequest,
        "The input is wrong{place}: {}. Check it against the input schema.",
        clipped(problem, 500)
    )
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value)
        .map_err(|cause| error!(Internal, "The output is not JSON: {cause}."))
}
