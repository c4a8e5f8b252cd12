//! Plugins. Most tests use `probe.wasm`, which like `tour.wasm` is a guest of WIT 1.0.0 that is
//! never rebuilt.

mod authority;
mod calling;
mod installing;
mod languages;
mod misbehaving;

use crate::sandbox::{Printed, Sandbox};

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

impl Sandbox {
    fn add(&self, wasm: &[u8], flags: &[&str]) -> Printed {
        self.put("../new.wasm", wasm);
        self.turnbox(&[&["plugin", "add", "../new.wasm"], flags].concat())
    }

    pub fn with_probe(self, name: &str, capabilities: &str) -> Self {
        self.add(&probe(name, capabilities), &["--yes"]).success();
        self
    }
}
