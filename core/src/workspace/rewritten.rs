//! The source and settings files that a call or a run has written, kept so that their syntax can be checked.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::draft::{Draft, Source};
use super::view::View;
use super::{Workspace, decode_text, path};
use crate::store::{Entry, Hash, State};

const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_TOTAL_BYTES: usize = 16 << 20;

/// What a file is written in, by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, derive_more::Display)]
#[serde(rename_all = "lowercase")]
pub enum Syntax {
    C,
    Go,
    Java,
    JavaScript,
    Python,
    Rust,
    #[display("TypeScript")]
    Tsx,
    TypeScript,
    #[display("JSON")]
    Json,
    #[display("TOML")]
    Toml,
    #[display("YAML")]
    Yaml,
}

impl Syntax {
    pub fn of(file: &str) -> Option<Self> {
        Some(match &*path::split(file).1.rsplit_once('.')?.1.to_ascii_lowercase() {
            "c" | "h" => Self::C,
            "go" => Self::Go,
            "java" => Self::Java,
            "cjs" | "js" | "jsx" | "mjs" => Self::JavaScript,
            "py" | "pyi" | "pyw" => Self::Python,
            "rs" => Self::Rust,
            "tsx" => Self::Tsx,
            "cts" | "mts" | "ts" => Self::TypeScript,
            "json" | "jsonc" => Self::Json,
            "toml" => Self::Toml,
            "yaml" | "yml" => Self::Yaml,
            _ => return None,
        })
    }

    pub fn is_code(self) -> bool {
        !matches!(self, Self::Json | Self::Toml | Self::Yaml)
    }
}

pub struct Rewritten {
    pub path: String,
    pub syntax: Syntax,
    /// None if the file is new.
    before: Option<Hash>,
    after: Arc<[u8]>,
}

impl Rewritten {
    pub fn is_new(&self) -> bool {
        self.before.is_none()
    }

    /// None if it is not Unicode.
    pub fn text(&self) -> Option<String> {
        decode_text(&self.path, &self.after).ok()
    }

    /// From the journal, or after a dry run from the disk. This blocks.
    pub fn old_text(&self, workspace: &Workspace) -> Option<String> {
        let sha256 = self.before.as_ref()?;
        let on_disk = || {
            let disk = View::of(&workspace.tree);
            let after = disk.state(&self.path).ok().filter(|it| it.sha256() == Some(sha256))?;
            let entry = Entry { path: self.path.clone(), before: State::Absent, after };
            disk.read_entry(&entry, MAX_TOTAL_BYTES).ok()
        };
        decode_text(&self.path, &workspace.kept(sha256).or_else(on_disk)?).ok()
    }
}

/// Each file as it was before the first write, and as the last left it.
#[derive(Default)]
pub(super) struct Rewrites {
    by_path: BTreeMap<String, Rewritten>,
    bytes: usize,
}

impl Rewrites {
    pub fn note(&mut self, change: &Draft) {
        for staged in change.iter() {
            let Entry { path, before, .. } = &staged.entry;
            let earlier = self.by_path.remove(path).inspect(|it| self.bytes -= it.after.len());
            let (Some(syntax), Some(Source::Memory(after))) = (Syntax::of(path), &staged.source)
            else {
                continue;
            };
            if after.len() <= MAX_FILE_BYTES && self.bytes + after.len() <= MAX_TOTAL_BYTES {
                let before = earlier.map_or_else(|| before.sha256().cloned(), |it| it.before);
                let file = Rewritten { path: path.clone(), syntax, before, after: after.clone() };
                self.bytes += after.len();
                self.by_path.insert(path.clone(), file);
            }
        }
    }

    pub fn take(&mut self) -> Vec<Rewritten> {
        std::mem::take(self).by_path.into_values().collect()
    }
}
