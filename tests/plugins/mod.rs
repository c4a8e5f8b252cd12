//! Plugins. Most tests use `probe.wasm`, which like `tour.wasm` is a guest of WIT 1.0.0 that is
//! never rebuilt.

mod authority;
mod calling;
mod developing;
mod foreign;
mod in_python;
mod installing;
mod languages;
mod misbehaving;
mod registries;

use serde_json::Value;

use crate::sandbox::{Printed, Sandbox};

/// A tool in Python that evaluates its input.
const EVALUATE: &str = "@plugin.tool\ndef ev(code):\n    'Evaluates.'\n    return eval(code)\n";

const PROBE: &[u8] = include_bytes!("probe.wasm");

/// Overwrites each `old` with `new`, padded to the same length.
fn patched(mut wasm: Vec<u8>, old: &str, new: &str) -> Vec<u8> {
    let places: Vec<_> = memchr::memmem::find_iter(&wasm, old).collect();
    assert!(!places.is_empty() && new.len() <= old.len(), "{old} cannot become {new}");
    for at in places {
        wasm[at..at + old.len()].fill(0);
        wasm[at..at + new.len()].copy_from_slice(new.as_bytes());
    }
    wasm
}

/// The probe, as a plugin and a tool called `name`.
pub fn probe(name: &str, capabilities: &str) -> Vec<u8> {
    let named = patched(PROBE.into(), "<name..........>", name);
    patched(named, "<capabilities..................>", capabilities)
}

#[track_caller]
fn assert_fails(printed: &Printed, words: &str) {
    let text = format!("{}{}", printed.stdout, printed.stderr);
    assert!(printed.status != Some(0) && text.contains(words), "wanted {words:?}: {printed:?}");
}

impl Sandbox {
    fn plugins(&self) -> Value {
        self.turnbox(&["plugin", "list", "--json"]).json()["plugins"].take()
    }

    /// Writes and builds `../project`, the plugin `own` in Python. `requests` are further arguments of `Plugin`.
    fn build_python(&self, requests: &str, tools: &str) {
        let start = "import os\nfrom turnbox import *\nfrom turnbox import http, store, workspace";
        let source = format!(
            "{start}\nplugin = Plugin('own', '1', {requests})\n{tools}\nTools = plugin.exports()"
        );
        self.put("../project/app.py", source);
        self.turnbox(&["plugin", "build", "../project"]).success();
    }

    fn add_python(&self, requests: &str, tools: &str) -> Printed {
        self.build_python(requests, tools);
        self.turnbox(&["plugin", "add", "--yes", "../project"])
    }

    fn add(&self, wasm: &[u8], flags: &[&str]) -> Printed {
        self.put("../new.wasm", wasm);
        self.turnbox(&[&["plugin", "add", "../new.wasm"], flags].concat())
    }

    pub fn with_probe(self, name: &str, capabilities: &str) -> Self {
        self.add(&probe(name, capabilities), &["--yes"]).success();
        self
    }
}
