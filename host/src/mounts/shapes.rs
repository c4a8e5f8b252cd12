//! What a server's tools have been seen to give, for those that declare no output schema.

use std::collections::BTreeMap;
use std::path::PathBuf;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use turnbox_core::store::{create_folder, read_versioned, replace_file, unusable};
use turnbox_gate::Result;

use crate::schema::Shape;

const FORMAT: u32 = 1;

/// They are kept in a file, since `turnbox types` is another process than the one that saw them.
pub(super) struct Shapes {
    file: PathBuf,
    by_tool: Mutex<BTreeMap<String, Shape>>,
}

#[derive(Default, Deserialize)]
struct Stored {
    tools: BTreeMap<String, Shape>,
}

impl Shapes {
    pub fn new(file: PathBuf) -> Self {
        Self { file, by_tool: Mutex::default() }
    }

    fn read(&self) -> Result<BTreeMap<String, Shape>> {
        // A damaged one is learned again.
        Ok(read_versioned::<Stored>(&self.file, FORMAT)?
            .and_then(Result::ok)
            .unwrap_or_default()
            .tools)
    }

    pub fn reload(&self) {
        match self.read() {
            Ok(all) => *self.by_tool.lock() = all,
            Err(error) => tracing::warn!("{}", error.message),
        }
    }

    pub fn schema(&self, tool: &str) -> Option<Value> {
        let mut schema = self.by_tool.lock().get(tool)?.schema();
        schema["description"] = "Learned from what it has given so far.".into();
        Some(schema)
    }

    /// Gives whether the output showed anything new.
    pub fn learn(&self, tool: &str, output: &Value) -> bool {
        let mut by_tool = self.by_tool.lock();
        let shape = by_tool.entry(tool.to_owned()).or_default();
        let before = shape.clone();
        shape.learn(output);
        *shape != before
    }

    /// Other processes' shapes of other tools stay.
    pub fn save(&self, tool: &str) -> Result<()> {
        let mut all = self.read()?;
        all.extend(self.by_tool.lock().get(tool).map(|shape| (tool.to_owned(), shape.clone())));
        self.file.parent().map(create_folder).transpose()?;
        let text = json!({ "format": FORMAT, "tools": all }).to_string();
        replace_file(&self.file, text.as_bytes()).map_err(|cause| unusable(&self.file, &cause))
    }
}
