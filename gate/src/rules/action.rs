//! `action(ID FIELD=VALUE …)`.

use serde_json::Value;

use super::{climbs, fits, fits_in_any_case, longest_literal, words};
use crate::is_plain;

/// One call of an Action.
#[derive(Clone, Debug)]
pub struct ActionCall {
    /// Its id, and then its other names.
    pub(super) names: Vec<String>,
    input: Value,
}

impl ActionCall {
    /// A mounted server's tool is known as `server.tool` too.
    pub fn new(id: &str, aliases: &[&str], input: Value) -> Self {
        let own = [id].into_iter().chain(aliases.iter().copied()).map(String::from);
        let dotted = id.contains("__").then(|| id.replacen("__", ".", 1));
        Self { names: own.chain(dotted).collect(), input }
    }
}

pub(super) struct ActionPattern {
    pub id: String,
    /// A field, with dots for one further in, and its value.
    conditions: Vec<(String, String)>,
}

/// The values at `field`, through any arrays. None for each place where it is missing or is no scalar.
fn values(input: &Value, field: &str) -> Vec<Option<String>> {
    match (input, field) {
        (Value::Array(items), _) if !items.is_empty() => {
            items.iter().flat_map(|item| values(item, field)).collect()
        }
        (Value::Object(fields), _) if fields.contains_key(field) && !field.is_empty() => {
            values(&fields[field], "")
        }
        (Value::Object(_), _) => {
            field.split_once('.').map_or(vec![None], |(first, rest)| values(&input[first], rest))
        }
        (Value::String(text), "") => vec![Some(text.clone())],
        (Value::Bool(_) | Value::Number(_), "") => vec![Some(input.to_string())],
        _ => vec![None],
    }
}

impl ActionPattern {
    pub fn parse(given: &str) -> Result<Self, String> {
        let mut words = words(given)?.into_iter();
        let id =
            words.next().filter(|id| !id.is_empty() && id.chars().all(|c| is_plain(c) || c == '*'));
        let id = id.ok_or("it starts with an Action's id, in which `*` is any text")?;
        let condition = |word: String| match word.split_once('=') {
            Some((field, value)) if !field.is_empty() && !field.ends_with(['!', '<', '>']) => {
                Ok((field.to_owned(), value.to_owned()))
            }
            _ => Err(format!("`{word}` is no condition, which is FIELD=VALUE")),
        };
        Ok(Self { id, conditions: words.map(condition).collect::<Result<_, _>>()? })
    }

    pub fn hint(&self) -> String {
        longest_literal(&self.id)
    }

    /// Whether it names the call's Action, whatever the input.
    pub fn is_about(&self, call: &ActionCall) -> bool {
        call.names.iter().any(|name| fits(&self.id, name))
    }

    pub fn matches(&self, call @ ActionCall { input, .. }: &ActionCall) -> bool {
        let holds = |(field, wanted): &(String, String)| {
            let is_wanted =
                |found: &str| found == wanted || (fits(wanted, found) && !climbs(found));
            values(input, field).iter().all(|found| found.as_deref().is_some_and(is_wanted))
        };
        self.is_about(call) && self.conditions.iter().all(holds)
    }

    pub fn may_match(&self, ActionCall { names, input }: &ActionCall) -> bool {
        let may_hold = |(field, wanted): &(String, String)| {
            let is_like = |found: &str| {
                let number = found.trim().parse::<f64>().ok();
                fits_in_any_case(wanted, found.trim())
                    || (number.is_some() && number == wanted.parse().ok())
            };
            values(input, field).iter().any(|found| found.as_deref().is_none_or(is_like))
        };
        names.iter().any(|name| fits_in_any_case(&self.id, name))
            && self.conditions.iter().all(may_hold)
    }
}
