//! Changing a notebook's cells. All else in the file keeps its bytes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use turnbox_gate::{Result, fail};

use super::json_layout;
use super::notebook::Notebook;
use super::text;
use super::write::{Precondition, Touched, Writer};
use crate::store::hash;

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CellType {
    Code,
    Markdown,
    Raw,
}

pub enum CellChange {
    Replace(String),
    /// The new cell takes the number, and those from there on move down.
    Insert(CellType, String),
    Delete,
}

/// As Jupyter writes it.
fn lines(source: &str) -> Value {
    source.split_inclusive('\n').collect()
}

impl Writer<'_> {
    fn with_place(&self, text: &str, pointer: &str, json: &str) -> Result<String> {
        json_layout::set(
            [text, text],
            pointer,
            json,
            self.view().deadline,
            self.workspace.limits().call_bytes,
        )
    }

    pub(super) fn with_source(&self, text: &str, index: usize, source: &str) -> Result<String> {
        self.with_place(text, &format!("/cells/{index}/source"), &lines(source).to_string())
    }

    /// `number` is from 1.
    pub fn edit_cell(
        &mut self,
        given: &str,
        number: usize,
        change: CellChange,
        expect: &Precondition,
    ) -> Result<Touched> {
        self.review.permit().note_reading();
        let (target, current) = self.writable(given, expect)?;
        let (old, encoding) = text::decode(given, &self.read(&target.real)?, None)?;
        let Some(Notebook { written, has_ids, .. }) = Notebook::parse(&old) else {
            fail!(BadRequest, "{given} is no Jupyter notebook of nbformat 4. Edit it as text.");
        };
        let mut cells: Vec<_> = written.iter().map(|cell| cell.get().to_owned()).collect();
        let most = cells.len() + usize::from(matches!(change, CellChange::Insert(..)));
        if !(1..=most).contains(&number) {
            fail!(
                BadRequest,
                "{given} has {} cells, from 1, so `cell` cannot be {number}. Read it again.",
                cells.len()
            );
        }
        let with_cells =
            |cells: Vec<String>| self.with_place(&old, "/cells", &format!("[{}]", cells.join(",")));
        let new = match change {
            CellChange::Replace(source) => self.with_source(&old, number - 1, &source)?,
            CellChange::Insert(kind, source) => {
                let is_code = matches!(kind, CellType::Code);
                let id = hash(format!("{number}{old}").as_bytes());
                let mut cell = json!({ "cell_type": kind, "execution_count": null, "id": id[..8], "metadata": {}, "outputs": [], "source": lines(&source) });
                let is_wanted = |key: &str| match key {
                    "execution_count" | "outputs" => is_code,
                    "id" => has_ids,
                    _ => true,
                };
                cell.as_object_mut().into_iter().for_each(|it| it.retain(|key, _| is_wanted(key)));
                cells.insert(number - 1, cell.to_string());
                with_cells(cells)?
            }
            CellChange::Delete => {
                cells.remove(number - 1);
                with_cells(cells)?
            }
        };
        self.note_edit(&target.real);
        self.put(target, current, encoding.encode_marked(given, &new)?)
    }
}
