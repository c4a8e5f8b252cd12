//! Which tools a client is shown, and how.

use std::collections::HashMap;
use std::sync::Arc;

use rmcp::model::{Tool, ToolAnnotations};
use serde::Deserialize;
use serde_json::Value;

use crate::actions::{Action, Catalogue, Impact, Schema, Tier, flat, make_portable};
use crate::gate::{Access, Grant, Operation};
use crate::tools::SEARCH_TOOLS;

/// A tool that was found is listed until this many whole turns have gone by without it.
const IDLE_TURNS: u64 = 3;

/// What is listed before any search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Surface {
    /// the common tools; search_tools lists others as they are needed
    #[default]
    Standard,
    /// only a few, for small models
    Compact,
    /// every tool, for clients that ignore changes to the list
    All,
}

pub(super) struct Shown {
    pub surface: Surface,
    /// How many turns have ended.
    turn: u64,
    /// The turn in which each was last found or used.
    found: HashMap<Arc<str>, u64>,
    /// At the last call.
    access: Option<Access>,
}

impl Shown {
    pub fn new(surface: Surface) -> Self {
        Self { surface, turn: 0, found: HashMap::new(), access: None }
    }

    fn always_has(&self, tool: &Action) -> bool {
        tool.tier
            <= match self.surface {
                Surface::Compact => Tier::Core,
                Surface::Standard => Tier::Common,
                Surface::All => Tier::Found,
            }
    }

    pub fn has(&self, tool: &Action) -> bool {
        self.always_has(tool) || self.found.contains_key(&tool.id)
    }

    /// Gives whether the list has grown.
    pub fn note_call(&mut self, catalogue: &Catalogue, name: &str, output: Option<&Value>) -> bool {
        let Ok(called) = catalogue.get(name) else { return false };
        if let Some(last_used) = self.found.get_mut(&called.id) {
            *last_used = self.turn;
        }
        let before = self.found.len();
        for name in output.map(|output| leads(&called.id, output)).unwrap_or_default() {
            if let Some(tool) = catalogue.get(name).ok().filter(|tool| !self.always_has(tool)) {
                self.found.insert(tool.id.clone(), self.turn);
            }
        }
        self.found.len() > before
    }

    /// Gives whether that is a change, and so changes the list.
    pub fn note_access(&mut self, access: Access) -> bool {
        self.access.replace(access).is_some_and(|before| before != access)
    }

    /// Gives whether the list has shrunk.
    pub fn note_turn_end(&mut self) -> bool {
        let before = self.found.len();
        self.found.retain(|_, last_used| self.turn - *last_used < IDLE_TURNS);
        self.turn += 1;
        self.found.len() < before
    }
}

/// The tools that an output tells the model to call next. Many clients can call only listed ones.
fn leads<'a>(tool: &str, output: &'a Value) -> Vec<&'a str> {
    match tool {
        SEARCH_TOOLS => {
            let found = output["tools"].as_array().into_iter().flatten();
            found.filter_map(|tool| tool["name"].as_str()).collect()
        }
        "shell_exec" | "exec" if output["job_id"].is_string() => vec!["shell_job", "shell_output"],
        "shell_exec" | "exec" if output["truncated"] == true => vec!["shell_output"],
        _ => Vec::new(),
    }
}

pub(super) fn describe(action: &Action, grant: &Grant) -> Tool {
    let operation = action.operation();
    let is_harmless_script = operation == Operation::RunCode && grant.is_read_only();
    let impact = if is_harmless_script { Impact::Reads } else { action.impact() };
    let reaches_out = match operation {
        Operation::Act(_) | Operation::Plugin { .. } => true,
        Operation::RunCode => !is_harmless_script,
        _ => false,
    };
    let annotations = ToolAnnotations::new()
        .read_only(impact == Impact::Reads)
        .destructive(impact == Impact::Alters)
        .open_world(reaches_out);
    let input = flat(&action.input_schema.to_value());
    let mut tool = Tool::new(action.id.to_string(), action.description.clone(), input);
    // A client holds results to this schema, so only one that their type guarantees is given.
    if let Schema::Derived(derive) = action.output_schema {
        let mut output = derive();
        make_portable(&mut output);
        tool.output_schema = output.as_object().cloned().map(Arc::new);
    }
    tool.with_annotations(annotations)
}
