//! JSON-RPC 2.0 messages. Parameters and results stay text until their reader parses them.

use std::borrow::Cow;
use std::fmt::Display;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use turnbox_gate::{ErrorCode, Result, clipped, error};

use super::Fields;
use crate::Error;

const PARSE_ERROR: i32 = -32700;
/// Every other failure. What kind it is, is in its `data`.
const FAILURE: i32 = -32000;

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Id {
    Number(i64),
    Text(String),
}

impl Display for Id {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Number(number) => number.fmt(formatter),
            Self::Text(text) => json!(text).fmt(formatter),
        }
    }
}

/// A request, a notification or a response.
#[derive(Deserialize)]
pub(super) struct Message<'l> {
    pub id: Option<Id>,
    #[serde(borrow)]
    pub method: Option<Cow<'l, str>>,
    #[serde(borrow)]
    params: Option<&'l RawValue>,
    #[serde(borrow)]
    result: Option<&'l RawValue>,
    #[serde(borrow)]
    error: Option<&'l RawValue>,
}

impl<'l> Message<'l> {
    pub fn read(line: &'l [u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(line)
    }

    pub fn params(&self) -> &'l str {
        self.params.map_or("{}", RawValue::get)
    }

    /// What a response says. The client's own code failed unless it names a code that a script can act on.
    pub fn answer(&self) -> Result<Value> {
        let unreadable = |cause| error!(Internal, "The answer cannot be read as JSON: {cause}.");
        let Some(failure) = self.error else {
            return serde_json::from_str(self.result.map_or("null", RawValue::get))
                .map_err(unreadable);
        };
        let failure: Value = serde_json::from_str(failure.get()).map_err(unreadable)?;
        let code = failure["data"]["code"].as_str().and_then(ErrorCode::named);
        // Only the gate can say that a run waits for a person.
        let code = code.filter(|code| *code != ErrorCode::ApprovalPending);
        let message = failure["message"].as_str().unwrap_or("It failed, and did not say why.");
        Err(Error::new(code.unwrap_or(ErrorCode::Internal), clipped(message, 8 << 10)))
    }
}

/// The error names the field that is wrong.
pub(super) fn parse<T: DeserializeOwned>(params: &str) -> Result<T> {
    serde_json::from_str(params).or_else(|_| {
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(params))
            .map_err(wrong)
    })
}

/// `base`, with `fields` in place of its own.
pub(crate) fn overlaid<T: DeserializeOwned>(base: &impl Serialize, fields: Fields) -> Result<T> {
    let mut whole = json!(base);
    whole.as_object_mut().into_iter().for_each(|own| own.extend(fields.clone()));
    serde_path_to_error::deserialize(whole).map_err(wrong)
}

fn wrong(cause: serde_path_to_error::Error<serde_json::Error>) -> Error {
    let cause = cause.to_string();
    let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
    error!(BadRequest, "An argument is wrong: {}.", clipped(cause, 1000))
}

/// `answer` is JSON.
pub(super) fn response(id: &Id, answer: Result<String>) -> String {
    match answer {
        Ok(result) => format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#),
        Err(error) => failure(Some(id), FAILURE, &error),
    }
}

pub(super) fn unreadable(why: &dyn Display) -> String {
    failure(None, PARSE_ERROR, &error!(BadRequest, "That line is no message: {why}."))
}

fn failure(
    id: Option<&Id>,
    number: i32,
    Error { code, message, approval_id, .. }: &Error,
) -> String {
    let data = json!({ "code": code, "approval_id": approval_id });
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": number, "message": message, "data": data } }).to_string()
}

/// `params` is JSON. With no id it is a notification.
pub(super) fn request(id: Option<i64>, method: &str, params: &str) -> String {
    match id {
        Some(id) => {
            format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#)
        }
        None => format!(r#"{{"jsonrpc":"2.0","method":"{method}","params":{params}}}"#),
    }
}
