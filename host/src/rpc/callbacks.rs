//! The client's own functions, as Actions and as the approver.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::peer::Peer;
use crate::{Action, ApprovalRequest, Approver, Context, Decision, Effect};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Declaration {
    name: String,
    #[serde(default)]
    description: String,
    input_schema: Value,
    output_schema: Option<Value>,
    #[serde(default)]
    effect: Effect,
    /// Each language has its own dialect of regular expressions, and ours would refuse what the client's takes.
    #[serde(default)]
    checks_patterns: bool,
}

fn remove_patterns(schema: &mut Value) {
    const DATA: [&str; 4] = ["const", "default", "enum", "examples"];
    match schema {
        Value::Array(each) => each.iter_mut().for_each(remove_patterns),
        Value::Object(fields) => {
            fields.retain(|name, value| name != "pattern" || !value.is_string());
            let schemas = fields.iter_mut().filter(|(name, _)| !DATA.contains(&name.as_str()));
            schemas.for_each(|(_, inner)| remove_patterns(inner));
        }
        _ => {}
    }
}

#[derive(Serialize)]
struct ActionCall<'c> {
    turn_id: &'c str,
    name: &'c str,
    input: Value,
    tenant: Option<&'c str>,
    agent: &'c str,
    call_id: &'c str,
}

impl Declaration {
    pub fn action(mut self, peer: Arc<Peer>) -> Action {
        if self.checks_patterns {
            remove_patterns(&mut self.input_schema);
        }
        let name: Arc<str> = self.name.as_str().into();
        let run = move |input, call: Context| {
            let (peer, name) = (peer.clone(), name.clone());
            async move {
                let (turn_id, tenant) = (call.turn_id(), call.tenant());
                let (agent, call_id) = (call.agent(), call.call_id());
                peer.ask(
                    "action",
                    &ActionCall { turn_id, name: &name, input, tenant, agent, call_id },
                )
                .await
            }
        };
        Action::from_schema(self.name, self.description, self.input_schema, run)
            .output_schema(self.output_schema.unwrap_or(json!({})))
            .effect(self.effect)
    }
}

pub(super) struct ClientApprover(pub Arc<Peer>);

impl Approver for ClientApprover {
    async fn approve(&self, request: ApprovalRequest) -> Decision {
        let answer = self.0.ask("approve", &request).await.unwrap_or_else(|error| {
            tracing::warn!("the approver failed, which is a no. {}", error.message);
            Value::Null
        });
        match (answer["decision"].as_str(), answer["reason"].as_str()) {
            (Some("once"), _) => Decision::Once,
            (Some("always"), _) => Decision::Always,
            (Some("rule"), _) => Decision::Rule,
            (Some("later"), _) => Decision::Dismissed,
            (_, Some(reason)) => Decision::NoBecause(reason.to_owned()),
            _ => Decision::No,
        }
    }
}
