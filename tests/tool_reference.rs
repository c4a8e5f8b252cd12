//! docs/tools.md is generated from the tool table. `UPDATE_DOCS=1 cargo test` writes it.

use std::fmt::Write;

use serde_json::Value;

use crate::sandbox::Sandbox;
use crate::snapshots::assert_recorded;

const HEADING: &str = "# Tools

Call a tool over [MCP](mcp.md), with `turnbox call`, with `Turn::call`, or from a script with
`actions.run`. A field marked `?` may be left out. `turnbox tools --json` gives the full schemas, from
which this page is generated.

Where a schema wants a number, a boolean, a list or an object, the JSON of one in a string is taken too, and so is
`2.0` for an integer. Null in an optional field is the same as leaving it out.

These names can be called too, and are not listed: `read_file` and `file_read` for `workspace_read`,
`list_dir` for `workspace_list`, `edit_file` for `workspace_edit`, `run_bash` for `shell_exec`,
`fetch_url` for `web_fetch`, `arc_` before `search_tools`, `describe_tool`, `get_workspace` or
`list_workspaces`, and `write_file`, which is `workspace_write` with no need of a hash.
";

fn fields(page: &mut String, title: &str, schema: &Value, marks_optional: bool) {
    let Some(properties) = schema["properties"].as_object() else { return };
    writeln!(page, "\n| {title} | Meaning |\n|---|---|").unwrap();
    for (name, property) in properties {
        let is_required = schema["required"]
            .as_array()
            .is_some_and(|names| names.contains(&name.as_str().into()));
        let mark = if marks_optional && !is_required { "?" } else { "" };
        let inner = property["items"]["properties"]
            .as_object()
            .map(|item| item.keys().cloned().collect::<Vec<_>>().join(", "));
        let meaning = [
            property["description"].as_str().map(|text| text.replace('\n', " ")),
            inner.map(|names| format!("Each is `{{{names}}}`.")),
        ];
        let meaning = meaning.into_iter().flatten().collect::<Vec<_>>().join(" ");
        assert!(!meaning.is_empty(), "`{name}` needs a doc comment");
        writeln!(page, "| `{name}`{mark} | {meaning} |").unwrap();
    }
}

#[test]
fn the_tool_reference_matches_the_table() {
    let mut page = HEADING.to_owned();
    // With no provider, `web_search` is not listed.
    let sandbox =
        Sandbox::new().with([("../home/config.yaml", "tools: {web_search: {provider: brave}}")]);
    for tool in sandbox.turnbox(&["tools", "--json"]).json()["tools"].as_array().unwrap() {
        // The rest of `run_code`'s is the SDK in brief, which has a page of its own.
        let opening = tool["description"].as_str().unwrap().lines().next().unwrap();
        writeln!(page, "\n## `{}`\n\n{opening}", tool["name"].as_str().unwrap()).unwrap();
        fields(&mut page, "Input", &tool["input_schema"], true);
        fields(&mut page, "Result", &tool["output_schema"], false);
    }
    assert_recorded("docs/tools.md", &page);
}
