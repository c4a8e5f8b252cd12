//! Which tools a client is shown, and how.

use std::collections::HashMap;

use rmcp::model::ToolAnnotations;
use serde::Deserialize;
use serde_json::Value;

use crate::{Access, Host, Listing, Tool};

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
    /// every tool
    All,
}

impl Surface {
    pub(super) fn listing(self) -> Listing {
        match self {
            Self::Compact => Listing::Core,
            Self::Standard => Listing::Common,
            Self::All => Listing::Found,
        }
    }
}

#[derive(Default)]
pub(super) struct Shown {
    /// How many turns have ended.
    turn: u64,
    /// The tools that are listed beyond the surface, and the turn in which each was last found or used.
    pub found: HashMap<String, u64>,
    /// At the last call.
    access: Option<Access>,
    /// What was installed at the last listing, if that could have had a plugin's tool.
    pub plugins: Option<String>,
}

impl Shown {
    /// Gives whether the list has grown.
    pub fn note_call(
        &mut self,
        host: &Host,
        surface: Surface,
        id: &str,
        output: Option<&Value>,
    ) -> bool {
        if let Some(last_used) = self.found.get_mut(id) {
            *last_used = self.turn;
        }
        let before = self.found.len();
        let named = output.map(|output| next_tools(id, output)).unwrap_or_default();
        let tools = named.into_iter().filter_map(|name| host.find_tool(name));
        let unlisted = tools.filter(|(_, listing)| *listing > surface.listing());
        self.found.extend(unlisted.map(|(id, _)| (id, self.turn)));
        self.found.len() > before
    }

    /// Gives whether that is a change, and so changes the list.
    pub fn note_access(&mut self, access: Access) -> bool {
        self.access.replace(access).is_some_and(|before| before != access)
    }

    /// Gives whether they have changed since, once.
    pub fn note_plugins(&mut self, host: &Host) -> bool {
        self.plugins.take_if(|listed| *listed != host.plugins_stamp()).is_some()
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
fn next_tools<'a>(tool: &str, output: &'a Value) -> Vec<&'a str> {
    match tool {
        "search_tools" => {
            let found = output["tools"].as_array().into_iter().flatten();
            found.filter_map(|tool| tool["name"].as_str()).collect()
        }
        "shell_exec" | "exec" if output["job_id"].is_string() => vec!["shell_job", "shell_output"],
        "shell_exec" | "exec" if output["truncated"] == true => vec!["shell_output"],
        _ => Vec::new(),
    }
}

pub(super) fn describe(tool: Tool) -> rmcp::model::Tool {
    let hints =
        ToolAnnotations::new().read_only(tool.is_read_only).destructive(tool.is_destructive);
    let input =
        if let Value::Object(fields) = tool.input_schema { fields } else { Default::default() };
    rmcp::model::Tool::new(tool.name, tool.description, input)
        .with_annotations(hints.open_world(tool.is_open_world))
}
