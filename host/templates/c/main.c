// A turnbox plugin. After a build, bindings/plugin.h declares everything that the host offers.

#include <ctype.h>

#include "turnbox.h"

static bool count(tb_json input, tb_buffer *output, tb_error *error) {
    plugin_string_t path = tb_string(tb_member(input, "path"), ""), text;
    if (!turnbox_host_workspace_read(&path, &text, error)) return false;

    size_t words = 0;
    for (size_t i = 0; i < text.len; i++) words += !isspace(text.ptr[i]) && (i == 0 || isspace(text.ptr[i - 1]));
    tb_printf(output, "{\"words\": %zu}", words);
    return true;
}

// clang-format off
static const tb_tool TOOLS[] = {
    {
        .name = "my_plugin_count",
        .description = "Counts the words in a text file.",
        .input_schema = TB_JSON({
            "properties": {"path": {"type": "string", "description": "The file, relative to the workspace."}},
            "required": ["path"],
            "additionalProperties": false
        }),
        .output_schema = TB_JSON({"type": "object", "properties": {"words": {"type": "integer"}}, "required": ["words"]}),
        .run = count,
    },
    {0},
};
// clang-format on

const tb_plugin turnbox_plugin = {
    .name = "my-plugin",
    .version = "0.1.0",
    .capabilities = TB_LIST("read"),
    .tools = TOOLS,
};
