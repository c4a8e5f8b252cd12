//! A tool's output, or its failure, as a model is given it: whole if it fits in one message, and
//! otherwise with the way to the rest.

mod kept;
mod pages;
mod pictures;
mod shorten;

use rmcp::model::{CallToolResult, ContentBlock};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use turnbox_gate::{Error, Result, clipped};

use self::kept::Kept;
pub(super) use self::pictures::take_pictures;
use self::shorten::{json_length, shorten};
use super::own_tools::READ_RESULT;
use crate::json_rpc::EXTRA_CONTENT;

/// Those whose output is a script's outcome.
const RUNNING: [&str; 2] = ["run_code", "resume_run"];

/// Claude Code, Codex and Gemini CLI each cut or refuse a result that is much longer.
const USUAL_BYTES: usize = 36_000;
const LEAST_BYTES: usize = 2000;
/// For what JSON-RPC and the protocol put around a result.
const ENVELOPE_BYTES: usize = 400;

pub(super) struct Results {
    /// For both copies of an output, as JSON.
    room: usize,
    pub kept: Kept,
}

impl Results {
    pub fn new(most_bytes: Option<usize>) -> Self {
        let room = most_bytes.unwrap_or(USUAL_BYTES).max(LEAST_BYTES) - ENVELOPE_BYTES;
        Self { room, kept: Kept::default() }
    }

    /// `tool` is its own id, and no alias. With no `input`, a long output gets no cursor.
    pub fn success(
        &self,
        tool: &str,
        input: Option<&str>,
        mut output: Value,
        pictures: Vec<ContentBlock>,
    ) -> Result<CallToolResult> {
        let has_failed = RUNNING.contains(&tool) && output["ok"] == false;
        if let Some(outcome) = output.as_object_mut().filter(|_| RUNNING.contains(&tool)) {
            outcome.shift_remove("calls");
        }
        let is_picture = |block: &Value| block["type"] == "image" && block["mimeType"].is_string();
        if let Some(blocks) = output.as_array_mut() {
            // What is left of one says whether it is shown.
            for block in blocks.iter_mut().filter(|block| is_picture(block)) {
                *block = json!({ "type": "text", "text": block["data"].take() });
            }
        }
        // Another server's sounds and resources go on as they came.
        if let Some(blocks) = self.blocks(&output, !pictures.is_empty()) {
            return Ok(CallToolResult::success([blocks, pictures].concat()));
        }
        let media = [take_sounds(&mut output), pictures].concat();
        let mut text = as_text(tool, &output);
        if !self.has_room_for(&output, &text) {
            let fits = |output: &Value| self.has_room_for(output, &as_text(tool, output));
            output = match pages::first_that_fits(tool, input, &output, self.room, fits) {
                Some(page) => page,
                None => self.cut(output, fits)?,
            };
            text = as_text(tool, &output);
        }
        let mut result = CallToolResult::success([vec![ContentBlock::text(text)], media].concat());
        result.is_error = Some(has_failed);
        result.structured_content = Some(output).filter(Value::is_object);
        Ok(result)
    }

    /// It has no structured content, which a client would take for an output.
    pub fn failure(&self, error: &Error) -> CallToolResult {
        let mut text = error.to_string();
        while json_length(&text) > self.room {
            text = clipped(&text, text.len().min(self.room) * 3 / 4).into_owned();
        }
        CallToolResult::error(vec![ContentBlock::text(text)])
    }

    fn has_room_for(&self, output: &Value, text: &str) -> bool {
        let structured = || if output.is_object() { json_length(output) } else { 0 };
        text.len() <= self.room && json_length(text) + structured() <= self.room
    }

    fn blocks(&self, output: &Value, has_pictures: bool) -> Option<Vec<ContentBlock>> {
        let blocks = Vec::<ContentBlock>::deserialize(output.is_array().then_some(output)?).ok()?;
        let words: Vec<_> = blocks.iter().filter(|block| !is_sound(block)).collect();
        let is_plain = !has_pictures && blocks.iter().all(|block| block.as_text().is_some());
        (!is_plain && json_length(&words) <= self.room).then_some(blocks)
    }

    /// Keeps the output, and gives as much of it as `fits`.
    fn cut(&self, output: Value, fits: impl Fn(&Value) -> bool) -> Result<Value> {
        let whole = if output.is_object() { output } else { json!({ "output": output }) };
        let (id, mut room) = (self.kept.keep(&whole)?, self.room / 2);
        loop {
            let mut short = shorten(&whole, room);
            let fields = whole.as_object().into_iter().flatten();
            let cut = fields.filter(|(name, value)| short[name] != **value).take(8);
            let cut: Vec<_> = cut.map(|(name, value)| described(name, value)).collect();
            short["cut"] = format!(
                "Too long for one message, so this has only part of {}. {READ_RESULT} \
                 {{\"result_id\": \"{id}\", \"field\": …}} gives all of one, without running anything again.",
                cut.join(", ")
            )
            .into();
            if room == 0 || fits(&short) {
                return Ok(short);
            }
            room = room * 7 / 8;
        }
    }
}

fn described(name: &str, value: &Value) -> String {
    let name = clipped(name, 40);
    match value {
        Value::Array(items) => format!("`{name}` ({} items)", items.len()),
        _ => format!("`{name}`"),
    }
}

/// A client counts these apart from text.
fn is_sound(block: &ContentBlock) -> bool {
    matches!(block, ContentBlock::Audio(_))
}

fn take_sounds(output: &mut Value) -> Vec<ContentBlock> {
    let blocks = if output.is_array() { Some(output) } else { output.get_mut(EXTRA_CONTENT) };
    let mut sounds = Vec::new();
    if let Some(Value::Array(blocks)) = blocks {
        blocks.retain(|block| {
            let found = ContentBlock::deserialize(block).ok().filter(is_sound);
            found.map(|found| sounds.push(found)).is_none()
        });
    }
    sounds
}

fn as_text(tool: &str, output: &Value) -> String {
    match output {
        Value::String(text) => text.clone(),
        Value::Object(outcome) if RUNNING.contains(&tool) => gist(outcome),
        other => other.to_string(),
    }
}

/// A script's outcome, without what would only cost a model tokens.
fn gist(outcome: &Map<String, Value>) -> String {
    let says_something = |(name, value): &(&String, &Value)| match name.as_str() {
        "duration_ms" => false,
        "value" => outcome.get("ok").is_some_and(|ok| *ok == true),
        _ => value.as_array().is_none_or(|items| !items.is_empty()),
    };
    let fields = outcome.iter().filter(says_something);
    Value::from_iter(fields.map(|(name, value)| (name.clone(), value.clone()))).to_string()
}
