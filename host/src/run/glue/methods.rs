//! The interfaces `shell`, `document` and `turn`, each function of which is an SDK method that a tool
//! carries out. Released plugins import these, so they stay. New tools are reached through `actions`.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use turnbox_core::dispatch::{Call, Progress};
use turnbox_gate::error;
use wasmtime::component::Resource;

use super::bindings::turnbox::host::{document, shell, turn};
use super::{Answer, PluginRun};

/// Takes a field out of a tool's output.
pub(super) fn field<T: DeserializeOwned + Default>(output: &mut Value, name: &str) -> T {
    let value = output.get_mut(name).map(Value::take).unwrap_or_default();
    serde_json::from_value(value).unwrap_or_default()
}

fn each<T>(output: &mut Value, name: &str, convert: impl Fn(&mut Value) -> T) -> Vec<T> {
    field::<Vec<Value>>(output, name).iter_mut().map(convert).collect()
}

/// Makes a WIT record from a tool's output, which has the listed fields under the same names.
macro_rules! record {
    ($output:ident => $module:ident::$type:ident { $($same:ident),* $(; $($other:ident: $value:expr),*)? }) => {
        |$output: &mut Value| $module::$type {
            $($same: field($output, stringify!($same)),)* $($($other: $value),*)?
        }
    };
}

impl PluginRun {
    pub(super) async fn method<T>(
        &mut self,
        method: &str,
        input: Value,
        convert: impl FnOnce(&mut Value) -> T,
    ) -> Answer<T> {
        let started = call!(self, Method { method: method.to_owned(), input: input.to_string() });
        self.output(started, convert).await
    }

    async fn output<T>(
        &mut self,
        started: Progress,
        convert: impl FnOnce(&mut Value) -> T,
    ) -> Answer<T> {
        Ok(match self.receipt(started).await?.take_result() {
            Ok(output) => Ok(convert(&mut serde_json::from_str(&output)?)),
            Err(error) => Err(error.into()),
        })
    }
}

impl shell::Host for PluginRun {
    async fn start(
        &mut self,
        shell::Request { command, cwd, timeout_sec, stdin }: shell::Request,
    ) -> Answer<Resource<Progress>> {
        let input = json!({ "command": command, "cwd": cwd, "timeout_sec": timeout_sec, "stdin_text": stdin });
        let started =
            call!(self, Method { method: "code.run".to_owned(), input: input.to_string() });
        Ok(Ok(self.run.resources.push(started)?))
    }

    async fn finish(&mut self, call: Resource<Progress>) -> Answer<shell::Outcome> {
        let started = self.run.resources.delete(call)?;
        let outcome = record!(it => shell::Outcome {
            status, exit_code, timed_out, stdout, stderr, truncated, duration_ms
        });
        let outcome = self.output(started, |it| it.get("timed_out").is_some().then(|| outcome(it)));
        let other =
            || error!(BadRequest, "That call is no command. Give it to actions.finish.").into();
        Ok(outcome.await?.and_then(|outcome| outcome.ok_or_else(other)))
    }
}

fn next(output: &mut Value) -> Option<document::Cursor> {
    let mut next = field::<Option<Value>>(output, "next")?;
    Some(document::Cursor {
        page: field(&mut next, "start_page"),
        character: field(&mut next, "start_character"),
    })
}

impl document::Host for PluginRun {
    async fn inspect(
        &mut self,
        path: String,
        password: Option<String>,
    ) -> Answer<document::Overview> {
        let heading = record!(it => document::Heading { title, level, page });
        let overview = record!(it => document::Overview {
            page_count, image_only, encrypted;
            metadata: field::<BTreeMap<_, _>>(it, "metadata").into_iter().collect(),
            outline: each(it, "outline", heading)
        });
        let input = json!({ "path": path, "password": password });
        self.method("documents.inspect", input, overview).await
    }

    async fn read(
        &mut self,
        path: String,
        start: document::Cursor,
        end_page: Option<u32>,
        password: Option<String>,
    ) -> Answer<document::Passage> {
        let input = json!({
            "path": path, "start_page": start.page, "start_character": start.character, "end_page": end_page, "password": password,
        });
        let page = record!(it => document::Page { text, problem; number: field(it, "page") });
        let passage =
            |it: &mut _| document::Passage { pages: each(it, "pages", page), next: next(it) };
        self.method("documents.read", input, passage).await
    }

    async fn search(
        &mut self,
        path: String,
        query: String,
        start: document::Cursor,
        limit: u32,
        password: Option<String>,
    ) -> Answer<document::Findings> {
        let input = json!({
            "path": path, "query": query, "start_page": start.page, "start_character": start.character, "limit": limit, "password": password,
        });
        let found = record!(it => document::Occurrence { page, text });
        let all =
            |it: &mut _| document::Findings { matches: each(it, "matches", found), next: next(it) };
        self.method("documents.search", input, all).await
    }
}

impl turn::Host for PluginRun {
    forward! {
        principal() -> turn::Identity = Principal {},
            |it| turn::Identity { kind: it.kind, id: it.id, name: it.name };
    }

    async fn finish(&mut self, summary: String, reply: Option<String>) -> Answer<String> {
        let input = json!({ "summary": summary, "reply_message_id": reply });
        self.method("turn.finish", input, |it| field(it, "message_id")).await
    }

    async fn wait(
        &mut self,
        until: turn::Target,
        timeout_sec: Option<f64>,
        note: String,
    ) -> Answer<Option<String>> {
        let (key, value) = match until {
            turn::Target::After(seconds) => ("after", json!(seconds)),
            turn::Target::Task(id) => ("task_id", json!(id)),
            turn::Target::Job(id) => ("job_id", json!(id)),
        };
        let input = json!({ key: value, "timeout": timeout_sec, "note": note });
        self.method("turn.wait", input, |it| it.get("evidence").map(Value::to_string)).await
    }

    async fn remind(&mut self, after: f64, note: String) -> Answer<String> {
        let input = json!({ "after": after, "note": note });
        self.method("turn.remind", input, |it| field(it, "wake_id")).await
    }

    async fn save_notes(&mut self, notes: String) -> Answer<u32> {
        self.method("turn.saveNotes", json!({ "notes": notes }), |it| field(it, "dropped_chars"))
            .await
    }

    async fn todo(&mut self, items: Option<Vec<turn::Item>>) -> Answer<Vec<turn::Item>> {
        let given = |turn::Item { text, status }| json!({ "text": text, "status": status });
        let input =
            json!({ "items": items.map(|items| items.into_iter().map(given).collect::<Value>()) });
        let kept = record!(it => turn::Item { text, status });
        self.method("turn.todo", input, |it| each(it, "items", kept)).await
    }

    async fn clarify(&mut self, question: String) -> Answer<String> {
        self.method("turn.clarify", json!({ "question": question }), |it| field(it, "answer")).await
    }
}
