//! The JSON Schemas of plugins and of the embedder's Actions, which the host applies but did not write.
//!
//! The validator is our own because it must be metered. It runs outside Wasm, on a guest's schema
//! and a guest's input, and a small recursive schema can make a general one take gigabytes.

mod fault;
mod form;
mod pattern;
#[cfg(test)]
mod tests;
mod validate;

use std::sync::Arc;

use serde_json::Value;
use turnbox_gate::{Result, fail};

use self::pattern::Patterns;
use self::validate::Validation;
use crate::schema::{parse, wrong_input};

pub(crate) struct CheckedSchema {
    root: Arc<Value>,
    patterns: Patterns,
}

impl CheckedSchema {
    /// The error says what is wrong with the schema, and where.
    pub fn new(root: Arc<Value>) -> Result<Self, String> {
        form::check(&root).map(|patterns| Self { root, patterns })
    }

    /// Gives the input as it was checked, so that nobody need read it another way.
    pub fn check(&self, text: &str) -> Result<Value> {
        let mut input: Value = parse(text)?;
        tidy_numbers(&mut input);
        let mut validation = Validation::new(&self.root, &self.patterns, text.len());
        let verdict = validation.of(&self.root, &input);
        if validation.is_exhausted() {
            fail!(
                TooLarge,
                "The input is too intricate to check against the tool's schema. Send something flatter."
            );
        }
        verdict.map_err(|fault| wrong_input(fault.field().as_deref(), &fault.to_string()))?;
        Ok(input)
    }
}

/// To a schema `2.0` is an integer, and to most languages it is not.
pub(crate) fn tidy_numbers(value: &mut Value) {
    const EXACT: f64 = (1_u64 << 53) as f64;
    match value {
        Value::Array(items) => items.iter_mut().for_each(tidy_numbers),
        Value::Object(members) => members.values_mut().for_each(tidy_numbers),
        _ => {
            if let Some(whole) =
                value.as_f64().filter(|number| number.fract() == 0.0 && number.abs() < EXACT)
            {
                *value = (whole as i64).into();
            }
        }
    }
}

/// The part of `root` that a `$ref` names.
fn referred<'s>(root: &'s Value, reference: &str) -> Option<&'s Value> {
    let pointer = percent_encoding::percent_decode_str(reference.strip_prefix('#')?);
    root.pointer(&pointer.decode_utf8().ok()?)
}
