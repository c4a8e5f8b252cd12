//! Jupyter notebooks, of nbformat 4, as cells.

use std::fmt::Write;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use turnbox_gate::clipped;

const MAX_OUTPUT_BYTES: usize = 2000;

pub(super) struct Notebook<'t> {
    pub cells: Vec<Cell>,
    /// Each as the file has it.
    pub written: Vec<&'t RawValue>,
    /// From nbformat 4.5 a cell must have an id, and before it may not.
    pub has_ids: bool,
}

#[derive(Deserialize)]
pub(super) struct Cell {
    pub cell_type: String,
    source: Value,
    #[serde(default)]
    outputs: Vec<Value>,
    #[serde(default)]
    attachments: Map<String, Value>,
}

pub(super) fn is_one(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, ending)| ending.eq_ignore_ascii_case("ipynb"))
}

/// A text is a string, or a list of its lines.
fn joined(text: &Value) -> String {
    let parts = text.as_array().map_or(std::slice::from_ref(text), Vec::as_slice);
    parts.iter().filter_map(Value::as_str).collect()
}

impl<'t> Notebook<'t> {
    pub fn parse(text: &'t str) -> Option<Self> {
        #[derive(Deserialize)]
        struct File<'t> {
            #[serde(borrow)]
            cells: Vec<&'t RawValue>,
            #[serde(default)]
            nbformat_minor: u32,
        }
        let File { cells: written, nbformat_minor } = serde_json::from_str(text).ok()?;
        let cells = written.iter().map(|it| serde_json::from_str(it.get()).ok());
        Some(Self { cells: cells.collect::<Option<_>>()?, written, has_ids: nbformat_minor >= 5 })
    }

    /// Each cell under a line with its number, and then what it gave.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for (cell, number) in self.cells.iter().zip(1..) {
            let _ = writeln!(text, "[Cell {number}: {}]\n{}", cell.cell_type, cell.source());
            for name in cell.attachments.keys() {
                let _ = writeln!(text, "[Left out: the attachment {name}]");
            }
            for (output, index) in cell.outputs.iter().zip(0..) {
                text += &shown(output, &format!("/cells/{}/outputs/{index}", number - 1));
            }
        }
        text
    }
}

impl Cell {
    pub fn source(&self) -> String {
        joined(&self.source)
    }
}

/// `pointer` is where the file's JSON has it.
fn shown(output: &Value, pointer: &str) -> String {
    let text = match output["output_type"].as_str() {
        Some("stream") => joined(&output["text"]),
        Some("error") => format!("{}: {}", joined(&output["ename"]), joined(&output["evalue"])),
        _ => joined(&output["data"]["text/plain"]),
    };
    let kinds = output["data"].as_object().into_iter().flat_map(Map::keys);
    let mut left_out: Vec<_> = kinds.filter(|kind| *kind != "text/plain").cloned().collect();
    left_out.extend(
        (text.len() > MAX_OUTPUT_BYTES)
            .then(|| format!("the rest of {} lines", text.lines().count())),
    );
    let rest = match left_out.join(", ") {
        none if none.is_empty() => none,
        some => format!("[Left out: {some}. fs.readJSON has that at {pointer}]\n"),
    };
    format!("[Output]\n{}\n{rest}", clipped(text.trim_end(), MAX_OUTPUT_BYTES))
}
