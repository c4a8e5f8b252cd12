//! The tools that write and edit.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use turnbox_core::workspace::{CellChange, CellType, Label, Precondition, Touched, Writer};
use turnbox_gate::{Result, fail};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Write {
    /// Relative to the workspace.
    path: String,
    /// The whole of the file's text.
    content: String,
    /// The `sha256` that reading the file gave. It is needed to replace a file.
    expected_sha256: Option<String>,
    /// If not UTF-8: a label such as `windows-1252`.
    encoding: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Written {
    /// The file that was written.
    path: String,
    /// The file's SHA-256 now.
    sha256: String,
}

impl From<Touched> for Written {
    fn from(Touched { path, revision }: Touched) -> Self {
        Self { path, sha256: revision.unwrap_or_default() }
    }
}

/// Models often send an empty string for a field that they mean to leave out.
fn expecting(sha256: Option<String>, otherwise: Precondition) -> Precondition {
    sha256.filter(|sha256| !sha256.is_empty()).map_or(otherwise, Precondition::Revision)
}

fn write_or(writer: &mut Writer<'_>, input: Write, otherwise: Precondition) -> Result<Written> {
    let expect = expecting(input.expected_sha256, otherwise);
    writer
        .write_lines(&input.path, &input.content, &Label(input.encoding), &expect)
        .map(Written::from)
}

pub(super) fn write(writer: &mut Writer<'_>, input: Write) -> Result<Written> {
    write_or(writer, input, Precondition::Absent)
}

pub(super) fn overwrite(writer: &mut Writer<'_>, input: Write) -> Result<Written> {
    write_or(writer, input, Precondition::Any)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Edit {
    /// Relative to the workspace.
    path: String,
    /// The text to replace, exactly as it stands.
    old_string: String,
    /// The text to put there. Nothing in it is special.
    new_string: String,
    /// Replace every place that has the text.
    replace_all: Option<bool>,
    /// The `sha256` that reading the file gave, to be sure that it has not changed since.
    expected_sha256: Option<String>,
    /// If not UTF-8: a label such as `windows-1252`.
    encoding: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Edited {
    #[serde(flatten)]
    file: Written,
    /// How many places were changed.
    replacements: u32,
}

pub(super) fn edit(writer: &mut Writer<'_>, input: Edit) -> Result<Edited> {
    let Edit { path, old_string, new_string, replace_all, expected_sha256, encoding } = input;
    let expect = expecting(expected_sha256, Precondition::Any);
    let (all, label) = (replace_all == Some(true), Label(encoding));
    let (file, replacements) =
        writer.edit(&path, &old_string, &new_string, all, &label, &expect)?;
    Ok(Edited { file: file.into(), replacements })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct EditCell {
    /// Relative to the workspace.
    path: String,
    /// The cell's number, from 1, as workspace_read shows it.
    cell: u32,
    /// All of its new text.
    source: Option<String>,
    /// Add a cell of this type, which takes that number.
    insert: Option<CellType>,
    /// Remove the cell.
    delete: Option<bool>,
    /// The `sha256` that reading the file gave, to be sure that it has not changed since.
    expected_sha256: Option<String>,
}

pub(super) fn edit_cell(writer: &mut Writer<'_>, input: EditCell) -> Result<Written> {
    let change = match (input.source, input.insert, input.delete == Some(true)) {
        (Some(source), None, false) => CellChange::Replace(source),
        (Some(source), Some(kind), false) => CellChange::Insert(kind, source),
        (None, None, true) => CellChange::Delete,
        _ => fail!(BadRequest, "Give `source`, with `insert` for a new cell; or only `delete`."),
    };
    let expect = expecting(input.expected_sha256, Precondition::Any);
    writer.edit_cell(&input.path, input.cell as usize, change, &expect).map(Written::from)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Patch {
    /// The patch. Each hunk needs enough context, or the right line number, to fit in one place.
    patch: String,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Patched {
    /// A file that was deleted or moved away has a null `sha256`.
    files: Vec<PatchedFile>,
}

#[derive(Serialize, JsonSchema)]
struct PatchedFile {
    path: String,
    sha256: Option<String>,
}

pub(super) fn apply_patch(writer: &mut Writer<'_>, Patch { patch }: Patch) -> Result<Patched> {
    let touched = writer.apply_patch(&patch)?.into_iter();
    let file = |Touched { path, revision }| PatchedFile { path, sha256: revision };
    Ok(Patched { files: touched.map(file).collect() })
}
