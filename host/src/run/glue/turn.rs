use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Answer;
use super::actions::Admitted;
use super::bindings::turnbox::host::turn::{Host, Identity, Item, Target};
use crate::actions::Prepared;
use crate::run::state::Run;

impl Run {
    /// Runs the tool behind a method, and gives one field of its result.
    async fn by_tool<T: DeserializeOwned>(
        &mut self,
        (method, tool): (&'static str, &str),
        input: Value,
        field: &str,
    ) -> Answer<T> {
        let (work, call) = match self.prepare(method, tool, &input.to_string())? {
            Ok(Admitted { work: Prepared::Concurrent(work), call, .. }) => (work, call),
            Ok(_) => wasmtime::bail!("`{tool}` is not a tool of the turn"),
            Err(refusal) => return Ok(Err(refusal.into())),
        };
        let output = self.clock.excusing(work).await;
        self.calls[call].ok = output.is_ok();
        Ok(match self.issue(output) {
            Ok(output) => {
                Ok(serde_json::from_value(serde_json::from_str::<Value>(&output)?[field].clone())?)
            }
            Err(error) => Err(error.into()),
        })
    }
}

impl Host for Run {
    fn principal(&mut self) -> Answer<Identity> {
        self.inquire("auth.principal", "", |_, permit| {
            let name = permit.agent().to_owned();
            Ok(Identity { kind: "agent".to_owned(), id: name.clone(), name })
        })
    }

    async fn finish(
        &mut self,
        summary: String,
        reply_message_id: Option<String>,
    ) -> Answer<String> {
        let input = json!({ "summary": summary, "reply_message_id": reply_message_id });
        self.by_tool(("turn.finish", "finish"), input, "message_id").await
    }

    async fn wait(
        &mut self,
        until: Target,
        timeout_sec: Option<f64>,
        note: String,
    ) -> Answer<Option<String>> {
        let (key, value) = match until {
            Target::After(seconds) => ("after", json!(seconds)),
            Target::Task(id) => ("task_id", json!(id)),
            Target::Job(id) => ("job_id", json!(id)),
        };
        let waited = self.by_tool(
            ("turn.wait", "wait"),
            json!({ key: value, "timeout": timeout_sec, "note": note }),
            "evidence",
        );
        Ok(waited
            .await?
            .map(|evidence: Option<Value>| evidence.map(|evidence| evidence.to_string())))
    }

    async fn remind(&mut self, after_sec: f64, note: String) -> Answer<String> {
        self.by_tool(
            ("turn.remind", "remind"),
            json!({ "after": after_sec, "note": note }),
            "wake_id",
        )
        .await
    }

    async fn save_notes(&mut self, notes: String) -> Answer<u32> {
        self.by_tool(("turn.saveNotes", "save_notes"), json!({ "notes": notes }), "dropped_chars")
            .await
    }

    async fn todo(&mut self, items: Option<Vec<Item>>) -> Answer<Vec<Item>> {
        let given = |Item { text, status }| json!({ "text": text, "status": status });
        let input =
            json!({ "items": items.map(|items| items.into_iter().map(given).collect::<Value>()) });
        let kept = |item: Value| {
            let [text, status] =
                ["text", "status"].map(|field| item[field].as_str().unwrap_or_default().to_owned());
            Item { text, status }
        };
        Ok(self
            .by_tool(("turn.todo", "todo"), input, "items")
            .await?
            .map(|items: Vec<Value>| items.into_iter().map(kept).collect()))
    }

    async fn clarify(&mut self, question: String) -> Answer<String> {
        self.by_tool(("turn.clarify", "clarify"), json!({ "question": question }), "answer").await
    }
}
