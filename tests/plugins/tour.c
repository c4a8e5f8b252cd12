// The source of tour.wasm, which `turnbox plugin build` made against WIT 1.0.0.
//
// Never rebuild it. It calls the functions of that version that probe.wasm does not: those of
// `document` and `turn`.

#include <string.h>

#include "turnbox.h"

#define S(text) (&(plugin_string_t){(uint8_t *)(text), strlen(text)})
#define TRY(interface, function, ...)                                                                                  \
    if (!turnbox_host_##interface##_##function(__VA_ARGS__, error)) return false

static bool document(tb_json input, tb_buffer *output, tb_error *error) {
    plugin_string_t path = tb_string(tb_member(input, "path"), "");
    turnbox_host_document_overview_t overview;
    turnbox_host_document_passage_t passage;
    turnbox_host_document_findings_t findings;
    turnbox_host_document_cursor_t start = {1, 0};
    TRY(document, inspect, &path, NULL, &overview);
    TRY(document, search, &path, S("PAGE"), &start, 1, NULL, &findings);
    TRY(document, read, &path, &findings.next.val, &overview.page_count, NULL, &passage);
    tb_printf(output, "[%u, %u, ", overview.page_count, findings.matches.ptr[0].page);
    tb_quote(output, passage.pages.ptr[0].text);
    tb_printf(output, "]");
    return true;
}

static bool turn(tb_json input, tb_buffer *output, tb_error *error) {
    plugin_string_t summary = tb_string(tb_member(input, "summary"), ""), wake, answer, message;
    turnbox_host_turn_item_t item = {*S("look"), *S("done")};
    turnbox_host_turn_list_item_t items;
    turnbox_host_turn_target_t now = {.tag = TURNBOX_HOST_TURN_TARGET_AFTER, .val.after = 0};
    turnbox_host_turn_option_json_t evidence;
    uint32_t dropped;
    TRY(turn, save_notes, S("noted"), &dropped);
    TRY(turn, todo, &((turnbox_host_turn_list_item_t){&item, 1}), &items);
    TRY(turn, remind, 60, S("later"), &wake);
    TRY(turn, wait, &now, NULL, S("now"), &evidence);
    TRY(turn, clarify, S("Which?"), &answer);
    TRY(turn, finish, &summary, NULL, &message);
    tb_printf(output, "[%u, %d", dropped, evidence.is_some);
    const plugin_string_t texts[] = {items.ptr[0].status, wake, answer, message};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) tb_printf(output, ", "), tb_quote(output, texts[i]);
    tb_printf(output, "]");
    return true;
}

static const tb_tool TOOLS[] = {
    {.name = "tour_document", .description = "Reads a PDF.", .input_schema = "{}", .run = document},
    {.name = "tour_turn", .description = "Conducts the turn.", .input_schema = "{}", .run = turn},
    {0},
};

const tb_plugin turnbox_plugin = {
    .name = "tour",
    .version = "1",
    .capabilities = (const char *const[]){"write", "actions", NULL},
    .tools = TOOLS,
};
