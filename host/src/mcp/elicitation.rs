//! The person behind a client, asked through elicitation.

use rmcp::model::{ElicitRequest, ServerRequest};
use rmcp::service::RequestContext;
use rmcp::{Peer, RoleServer};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use turnbox_gate::{AnyApprover, ApprovalRequest, Approver, Clarification, Decision};

use crate::json_rpc::request;

/// The fields of a form that was accepted, or how it was not.
pub(super) type Answer = Result<Value, Decision>;

pub(super) struct Question {
    pub form: ElicitRequest,
    pub reply: oneshot::Sender<Answer>,
}

struct Person(mpsc::Sender<Question>);

/// Who answers for this request's client, if it can show a form, and what they are asked.
pub(super) fn person(
    context: &RequestContext<RoleServer>,
) -> (Option<AnyApprover>, mpsc::Receiver<Question>) {
    let (sender, questions) = mpsc::channel(1);
    let modes = context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
    let has_forms = modes.is_some_and(|modes| modes.form.is_some() || modes.url.is_none());
    (has_forms.then(|| AnyApprover::new(Person(sender))), questions)
}

impl Person {
    async fn ask(&self, message: String, schema: Value) -> Answer {
        let params = json!({ "mode": "form", "message": message, "requestedSchema": schema });
        let form = ElicitRequest::new(serde_json::from_value(params).or(Err(Decision::Dismissed))?);
        let (reply, answer) = oneshot::channel();
        self.0.send(Question { form, reply }).await.or(Err(Decision::Dismissed))?;
        answer.await.unwrap_or(Err(Decision::Dismissed))
    }
}

impl Approver for Person {
    async fn approve(&self, request: ApprovalRequest) -> Decision {
        let always =
            json!({ "type": "boolean", "title": "Always allow exactly this", "default": false });
        let mut schema = json!({ "type": "object", "properties": { "always": always } });
        if let Some(rules) = request.offer() {
            schema["properties"]["rule"] = json!({ "type": "boolean", "title": format!("Always allow {rules}"), "default": false });
        }
        match self.ask(request.to_string() + "Allow it?", schema).await {
            Ok(fields) if fields["rule"] == true => Decision::Rule,
            Ok(fields) if fields["always"] == true => Decision::Always,
            Ok(_) => Decision::Once,
            Err(refusal) => refusal,
        }
    }

    async fn clarify(&self, Clarification { question, .. }: Clarification) -> Option<String> {
        let answer = json!({ "type": "string", "title": "Answer" });
        let schema =
            json!({ "type": "object", "properties": { "answer": answer }, "required": ["answer"] });
        self.ask(question, schema).await.ok()?["answer"].as_str().map(Into::into)
    }
}

/// Reads a client's result. Anything but a plain yes refuses.
pub(super) fn read(result: Option<&Value>) -> Answer {
    match result.map(|result| (result["action"].as_str(), &result["content"])) {
        Some((Some("accept"), fields)) => Ok(fields.clone()),
        Some((Some("decline"), _)) => Err(Decision::No),
        _ => Err(Decision::Dismissed),
    }
}

/// Sends a question to the client, and takes it back if the answer is no longer wanted.
pub(super) async fn put(peer: &Peer<RoleServer>, Question { form, mut reply }: Question) {
    tokio::select! {
        result = request::send(peer, ServerRequest::ElicitRequest(form)) => {
            let result = result.ok().and_then(|result| serde_json::to_value(result).ok());
            let _ = reply.send(read(result.as_ref()));
        }
        () = reply.closed() => {}
    }
}
