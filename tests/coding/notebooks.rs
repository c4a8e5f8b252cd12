//! Notebooks, laid out as Jupyter saves them.

use serde_json::{Value, json};
use turnbox::ErrorCode::{BadRequest, Conflict};

use crate::sandbox::{Sandbox, assert_says};

fn code(id: &str, source: &[&str], outputs: &Value) -> Value {
    json!({ "cell_type": "code", "execution_count": null, "id": id, "metadata": {}, "outputs": outputs, "source": source })
}

fn cells() -> Vec<Value> {
    let outputs = json!([
        { "name": "stdout", "output_type": "stream", "text": vec!["a line\n"; 1000] },
        { "data": { "image/png": "iVBOR".repeat(20_000), "text/plain": ["<Figure>"] }, "metadata": {}, "output_type": "display_data" },
        { "ename": "KeyError", "evalue": "'é'", "output_type": "error", "traceback": [] },
    ]);
    let title = json!({ "cell_type": "markdown", "id": "a", "metadata": {}, "source": "# Tides" });
    vec![
        title,
        code("b", &["x = \"one\"\n", "plot(x)"], &outputs),
        code("c", &["plot(x)"], &json!([])),
    ]
}

fn saved(cells: &[Value]) -> String {
    let pretty = format!(
        "{:#}\n",
        json!({ "cells": cells, "metadata": { "scale": 0.5 }, "nbformat": 4, "nbformat_minor": 5 })
    );
    let by_one =
        |line: &str| line[(line.len() - line.trim_start().len()) / 2..].replace("0.5", "0.50");
    pretty.split_inclusive('\n').map(by_one).collect()
}

#[test]
fn a_notebook_reads_as_its_cells_and_names_what_is_left_out() {
    let sandbox = Sandbox::new().with([
        ("a.ipynb", format!("\u{feff}{}", saved(&cells()))),
        ("cut.ipynb", "{\"cells\": [".into()),
    ]);
    let read = |path| sandbox.call("workspace_read", json!({ "path": path })).unwrap();
    let text = read("a.ipynb")["text"].as_str().unwrap().to_owned();
    assert!(
        text.starts_with(
            "[Cell 1: markdown]\n# Tides\n[Cell 2: code]\nx = \"one\"\nplot(x)\n[Output]\na line\n"
        ),
        "{text}"
    );
    assert!(text.contains("[Left out: the rest of 1000 lines.") && text.len() < 3000, "{text}");
    let end = "<Figure>\n[Left out: image/png. fs.readJSON has that at /cells/1/outputs/1]\n[Output]\nKeyError: 'é'\n[Cell 3: code]\nplot(x)\n";
    assert!(text.ends_with(end), "{text}");
    assert_eq!(read("a.ipynb")["sha256"], sandbox.value("(await fs.readFile('a.ipynb')).revision"));
    assert_eq!(read("cut.ipynb")["text"], "{\"cells\": [");
}

#[test]
fn a_cell_is_edited_and_all_else_keeps_its_bytes() {
    let (sandbox, mut cells) = (Sandbox::new().with([("a.ipynb", saved(&cells()))]), cells());
    let call = |tool, mut input: Value| {
        input["path"] = "a.ipynb".into();
        sandbox.call(tool, input)
    };
    let edit = |old, new, all| {
        call("workspace_edit", json!({ "old_string": old, "new_string": new, "replace_all": all }))
    };
    edit("\"one\"\nplot", "\"a\\n\"\n\nplot", false).unwrap();
    cells[1]["source"] = json!(["x = \"a\\n\"\n", "\n", "plot(x)"]);
    assert_eq!(sandbox.text("a.ipynb"), saved(&cells));
    assert_says(&edit("plot(x)", "", false).unwrap_err(), Conflict, "cells 2, 3");
    assert_says(&edit("KeyError", "", false).unwrap_err(), Conflict, "no one cell");
    assert_eq!(edit("cell_type", "", true).unwrap_err().code, Conflict);
    assert_says(
        &call("write_file", json!({ "content": "[Cell 1: code]\nx\n" })).unwrap_err(),
        BadRequest,
        "notebook_edit",
    );
    assert_eq!(edit("plot(x)\n", "draw(x)\n", true).unwrap()["replacements"], 2);

    call("notebook_edit", json!({ "cell": 2, "source": "y\nz" })).unwrap();
    call("notebook_edit", json!({ "cell": 1, "delete": true })).unwrap();
    call("notebook_edit", json!({ "cell": 3, "insert": "code", "source": "end" })).unwrap();
    (cells[1]["source"], cells[2]["source"]) = (json!(["y\n", "z"]), json!(["draw(x)"]));
    let id = sandbox.value("(await fs.readJSON('a.ipynb')).cells[2].id");
    cells.push(code(id.as_str().unwrap(), &["end"], &json!([])));
    assert_eq!(sandbox.text("a.ipynb"), saved(&cells[1..]));
    assert_says(
        &call("notebook_edit", json!({ "cell": 4, "source": "" })).unwrap_err(),
        BadRequest,
        "3 cells",
    );
}
