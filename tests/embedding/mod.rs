//! What a service needs of the Rust API.

mod formats;
mod grants;
mod in_memory;
mod running;
mod service;
mod tenants;
mod turns;

use serde_json::Value;
use turnbox::{Action, Effect, Grant, Outcome, Turn};

use crate::sandbox::{wait, with_sdk};

fn run(turn: &Turn, code: &str) -> Outcome {
    wait(turn.run_code(with_sdk(code)))
}

/// It gives its input back.
fn echo(id: &str, effect: Effect) -> Action {
    Action::new(id, "Says it again.", |input: Value| async { Ok(input) }).effect(effect)
}

fn only(rule: &str) -> Grant {
    Grant::nothing().allow(rule.parse().unwrap())
}

fn names(tools: Vec<turnbox::Tool>) -> Vec<String> {
    tools.into_iter().map(|tool| tool.name).collect()
}
