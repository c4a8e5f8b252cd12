//! How much of a call's input and result is kept, and what is left out as too large or as a secret.

use serde::Deserialize;
use serde_json::Value;
use turnbox_core::{Outcome, Script};
use turnbox_gate::protected::has_secret_name;
use turnbox_gate::{Error, clipped, size};

use super::live::State;
use crate::shell::without_credentials;
use crate::store::RunDetails;

/// Of a run that has no record.
const MAX_SOURCE_BYTES: usize = 256 << 10;
const MAX_VALUE_BYTES: usize = 64 << 10;
const MAX_MESSAGE_BYTES: usize = 1000;

pub(super) fn error(error: &Error) -> Error {
    let mut kept = error.clone();
    kept.message = clipped(&error.message, MAX_MESSAGE_BYTES).into_owned();
    kept
}

fn within(details: &mut RunDetails, what: &str, text: &str, most: usize) -> Option<String> {
    if text.len() > most {
        details
            .omissions
            .push(format!("Its {what} was {}, and only the start is kept.", size(text.len())));
    }
    Some(clipped(text, most).into_owned())
}

/// A direct call's.
pub(super) fn set_input(details: &mut RunDetails, input: &str) {
    let fields = (input.len() <= MAX_VALUE_BYTES)
        .then(|| serde_json::from_str::<Value>(input).ok())
        .flatten();
    let Some(Value::Object(mut fields)) = fields else {
        return details
            .omissions
            .push(format!("Its input was {}, and is not kept.", size(input.len())));
    };
    let names_secret = |name, text: &str| match name {
        "path" => has_secret_name(text),
        "patch" => text
            .lines()
            .filter(|it| it.starts_with("+++ ") || it.starts_with("*** "))
            .flat_map(str::split_whitespace)
            .any(has_secret_name),
        _ => false,
    };
    if fields
        .iter()
        .any(|(name, value)| value.as_str().is_some_and(|text| names_secret(name, text)))
    {
        return details
            .omissions
            .push("Its input is not kept, since it names a secret file.".to_owned());
    }
    for (name, value) in &mut fields {
        match (&**name, &*value) {
            ("password", Value::String(_)) => *value = "[redacted]".into(),
            ("command" | "url", Value::String(text)) => *value = without_credentials(text).into(),
            _ => {}
        }
    }
    details.input = Some(Value::Object(fields).to_string());
}

pub(super) fn set_script(state: &mut State, script: &Script) {
    let (code, input) =
        (script.code.as_deref().unwrap_or_default(), script.input.as_ref().map(|it| it.get()));
    let is_own = |line: &&str| {
        !line.is_empty()
            && !["import ", "from ", "#", "//", "```"].iter().any(|it| line.starts_with(it))
    };
    let first = code
        .lines()
        .flat_map(|line| line.split_inclusive("; "))
        .map(str::trim)
        .find(is_own)
        .unwrap_or_default();
    state.summary.about = clipped(script.saved_at.as_deref().unwrap_or(first), 200).into_owned();
    let [source_bytes, input_bytes] =
        if state.keeps_answers { [usize::MAX; 2] } else { [MAX_SOURCE_BYTES, MAX_VALUE_BYTES] };
    let details = &mut state.details;
    details.source = within(details, "source", code, source_bytes);
    details.input = input.and_then(|input| within(details, "input", input, input_bytes));
    details.language = script.language.unwrap_or_default();
    (details.path, details.mode) = (script.saved_at.clone(), script.mode);
}

const HAS_SECRET: &str =
    "What it gave and printed is not kept, since it had a secret file's content.";

pub(super) fn set_result(state: &mut State, result: Result<&str, &Error>, is_recorded: bool) {
    #[derive(Deserialize)]
    struct Changed {
        change_id: Option<String>,
    }
    let details = &mut state.details;
    match result {
        Err(failure) if state.has_secret => details.error = Some(failure.code.because(HAS_SECRET)),
        Err(failure) => details.error = Some(error(failure)),
        Ok(json) => {
            let changed = json
                .starts_with("{\"change_id\"")
                .then(|| serde_json::from_str::<Changed>(json).ok());
            details.change_id = changed.flatten().and_then(|it| it.change_id);
            state.summary.change_count = usize::from(details.change_id.is_some());
            match (is_recorded, state.has_secret) {
                (true, true) => details.omissions.push(HAS_SECRET.to_owned()),
                (true, false) => details.result = within(details, "result", json, MAX_VALUE_BYTES),
                (false, _) => {}
            }
        }
    }
}

pub(super) fn set_outcome(state: &mut State, outcome: &Outcome) {
    let (mut outcome, details) = (outcome.clone(), &mut state.details);
    if state.has_secret || details.omissions.iter().any(|it| it == HAS_SECRET) {
        (outcome.value, outcome.logs, outcome.images, outcome.diff) = Default::default();
        let thrown = outcome.error.iter_mut().filter(|error| error.approval_id.is_none());
        thrown.for_each(|error| (error.message, error.stack) = (HAS_SECRET.to_owned(), None));
        details
            .calls
            .iter_mut()
            .flat_map(|call| &mut call.error)
            .for_each(|error| error.message.clear());
        details.omissions.retain(|it| it != HAS_SECRET);
        details.omissions.push(HAS_SECRET.to_owned());
    }
    state.summary.change_count =
        outcome.changes.iter().filter(|change| change.change_id.is_some()).count();
    details.outcome = Some(outcome);
}

pub(crate) fn is_withheld(details: &RunDetails) -> bool {
    details.omissions.iter().any(|it| it == HAS_SECRET)
}
