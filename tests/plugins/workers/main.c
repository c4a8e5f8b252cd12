// The same tools as in each other language here.

#include <stdio.h>

#include "turnbox.h"

static const char *text_of(tb_json input) { return (const char *)tb_string(tb_member(input, "text"), "").ptr; }

static bool fetch(tb_json input, tb_buffer *output, tb_error *error) {
    tb_response response;
    if (!tb_fetch("GET", text_of(input), TB_LIST("X-Key: {{secret:key}}"), NULL, &response, error)) return false;
    tb_printf(output, "[%d,", response.status);
    tb_quote(output, tb_string(tb_member(tb_parse(response.body.ptr, response.body.len), "name"), ""));
    tb_printf(output, "]");
    return true;
}

static bool count(tb_json input, tb_buffer *output, tb_error *error) {
    tb_json before;
    tb_buffer now = {0};
    if (!tb_store_get("count", &before, error)) return false;
    tb_printf(&now, "%d", (int)tb_number(before, 0) + 1);
    printf("counted %s\n", now.text);
    tb_printf(output, "[%s, \"%s\"]", now.text, tb_config("greeting", ""));
    return tb_store_set("count", now.text, error);
}

static bool copy(tb_json input, tb_buffer *output, tb_error *error) {
    uint8_t bytes[100];
    FILE *from = fopen(text_of(input), "rb");
    if (!from) return tb_fail(error, "", "cannot open it");
    size_t length = fread(bytes, 1, sizeof bytes, from);
    tb_picture(output, "image/png", bytes, length);
    // It is left open on purpose.
    return fwrite(bytes, 1, length, fopen("copy", "wb")) == length;
}

static bool command(tb_json input, tb_buffer *output, tb_error *error) {
    turnbox_host_shell_request_t request = {.command = tb_string(tb_member(input, "text"), "")};
    turnbox_host_shell_own_pending_t call;
    turnbox_host_shell_outcome_t ran;
    if (!turnbox_host_shell_start(&request, &call, error)) return false;
    while (!turnbox_host_types_method_pending_has_ended(turnbox_host_types_borrow_pending(call))) continue;
    if (!turnbox_host_shell_finish(call, &ran, error)) return false;
    tb_quote(output, ran.stdout_);
    return true;
}

static bool crash(tb_json input, tb_buffer *output, tb_error *error) {
    puts("gave up");
    __builtin_trap();
}

static const tb_tool TOOLS[] = {
    {"fetch", "Fetches.", "{}", NULL, fetch, .hosts = TB_LIST("GET {{config:url}}"), .secrets = TB_LIST("key")},
    {"count", "Counts.", "{}", NULL, count},
    {"copy", "Copies.", "{}", NULL, copy, TB_LIST("write")},
    {"command", "Runs a command.", "{}", NULL, command, TB_LIST("shell")},
    {"crash", "Crashes.", "{}", NULL, crash},
    {0},
};

const tb_plugin turnbox_plugin = {"my-words", "0.1.0", TB_LIST("read"), TOOLS};
