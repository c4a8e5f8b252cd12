// The source of probe.wasm, which `turnbox plugin build` made against WIT 1.0.0.
//
// Never rebuild it: it is the proof that a plugin of that version still loads. It calls every
// function of that version, and misbehaves on request. Tests overwrite the three texts below.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "turnbox.h"

static char name[] = "<name..........>";
static char requests[] = "<capabilities..................>";
static volatile char at_start[] = "<at start>";

static const char *capabilities[8];

__attribute__((constructor)) static void start(void) {
    while (at_start[0] == 'l') continue;
    size_t count = 0;
    for (char *each = strtok(requests, ","); each; each = strtok(NULL, ",")) capabilities[count++] = each;
}

#define S(text) (&(plugin_string_t){(uint8_t *)(text), strlen(text)})
#define TRY(call)                                                                                                      \
    if (!(call)) return false
#define FS(function, ...) TRY(turnbox_host_workspace_##function(__VA_ARGS__, error))
#define SHOW(format, ...) tb_printf(output, format ",", __VA_ARGS__)
#define SHOW_TEXT(text) (tb_quote(output, text), tb_printf(output, ","))

static bool tour_writing(tb_buffer *output, tb_error *error) {
    turnbox_host_workspace_change_t change;
    turnbox_host_workspace_edited_t edited;
    turnbox_host_workspace_precondition_t any = {0};
    turnbox_host_workspace_content_t one = {.val.text = *S("one")};
    turnbox_host_workspace_update_t update = {*S("b"), {true, one}, any};
    FS(write, S("a"), &one, &any, &change);
    SHOW_TEXT(change.id.val);
    FS(write_json, S("j"), S("[1]"), &any, &change);
    FS(write_many, &(turnbox_host_workspace_list_update_t){&update, 1}, &change);
    FS(edit, S("a"), S("one"), S("two"), false, NULL, &edited);
    SHOW("%u", edited.replacements);
    FS(apply_patch, S("*** Begin Patch\n*** Add File: p\n+p\n*** End Patch"), &change);
    FS(mkdir, S("d"), &change);
    FS(copy, S("a"), S("c"), false, &change);
    FS(move, S("c"), S("d/c"), false, &change);
    FS(remove, S("b"), false, &change);
    return true;
}

static bool tour_reading(tb_buffer *output, tb_error *error) {
    plugin_string_t text;
    plugin_list_u8_t bytes;
    plugin_list_string_t paths;
    turnbox_host_workspace_file_t file;
    turnbox_host_workspace_list_result_file_error_t files;
    turnbox_host_workspace_list_entry_t entries;
    turnbox_host_workspace_option_entry_t entry;
    turnbox_host_workspace_list_hit_t hits;
    turnbox_host_workspace_own_watcher_t watcher;
    turnbox_host_workspace_list_event_t events;
    bool exists;
    FS(read, S("a"), &text);
    SHOW_TEXT(text);
    FS(read_json, S("j"), &text);
    SHOW_TEXT(text);
    FS(read_bytes, S("p"), &bytes);
    FS(read_file, S("a"), TURNBOX_HOST_WORKSPACE_FORM_BYTES, &file);
    FS(glob, S("**"), NULL, &(plugin_list_string_t){0}, &paths);
    FS(read_many, &paths, TURNBOX_HOST_WORKSPACE_FORM_TEXT, &files);
    FS(list, S("."), &entries);
    FS(info, S("d"), &entry);
    FS(exists, S("b"), &exists);
    FS(search, &(turnbox_host_workspace_query_t){.pattern = *S("two")}, &hits);
    FS(watch, S("a"), &watcher);
    FS(method_watcher_poll, turnbox_host_workspace_borrow_watcher(watcher), &events);
    turnbox_host_workspace_watcher_drop_own(watcher);
    SHOW("%zu,%llu,%zu,%zu,%d,%d,%zu", bytes.len, file.size, files.len, entries.len, entry.val.is_folder, exists,
         hits.len);
    SHOW_TEXT(events.ptr[0].kind);
    return true;
}

static turnbox_host_actions_receipt_t awaited(turnbox_host_actions_progress_t progress) {
    if (progress.tag == TURNBOX_HOST_ACTIONS_PROGRESS_ENDED) return progress.val.ended;
    turnbox_host_types_borrow_pending_t call = turnbox_host_types_borrow_pending(progress.val.under_way);
    plugin_list_u32_t ended;
    turnbox_host_types_wait_any(&(turnbox_host_types_list_borrow_pending_t){&call, 1}, NULL, &ended);
    turnbox_host_actions_receipt_t receipt;
    turnbox_host_actions_finish(progress.val.under_way, &receipt);
    return receipt;
}

// It needs an Action `slow`.
static bool tour_the_rest(tb_buffer *output, tb_error *error) {
    plugin_string_t schema;
    turnbox_host_actions_list_summary_t found;
    turnbox_host_actions_details_t details;
    turnbox_host_actions_list_progress_t started;
    turnbox_host_actions_list_receipt_t receipts;
    turnbox_host_actions_request_t requests[] = {{*S("slow"), *S("{}")}, {*S("slow"), *S("{}")}};
    turnbox_host_turn_identity_t who;
    TRY(turnbox_host_actions_list(S("slow"), &found, error));
    TRY(turnbox_host_actions_schema(&found.ptr[0].id, &schema, error));
    TRY(turnbox_host_actions_describe(&found.ptr[0].id, &details, error));
    SHOW_TEXT(details.summary.scope);
    TRY(turnbox_host_actions_start_batch(&(turnbox_host_actions_list_request_t){requests, 2}, &started, error));
    turnbox_host_types_pending_drop_own(started.ptr[1].val.under_way);
    turnbox_host_actions_receipt_t receipt = awaited(started.ptr[0]);
    TRY(turnbox_host_actions_get_run(&receipt.run_id, &receipt, error));
    SHOW_TEXT(receipt.output.val.ok);
    TRY(turnbox_host_actions_list_runs(&receipts, error));
    TRY(turnbox_host_turn_principal(&who, error));
    tb_quote(output, who.name);
    return true;
}

static int recurse(volatile int depth) { return depth < 0 ? 0 : recurse(depth + 1) ^ recurse(depth + 2); }

static void *volatile held;

static void misbehave(const char *how) {
    if (!strcmp(how, "crash")) printf("my last words"), abort();
    if (!strcmp(how, "exit")) exit(3);
    if (!strcmp(how, "recurse")) printf("%d", recurse(0));
    if (!strcmp(how, "sleep")) sleep(1000);
    for (volatile bool goes_on = true; goes_on;) {
        if (!strcmp(how, "hog")) held = malloc(1 << 20);
        if (!strcmp(how, "flood")) puts("more and more");
        if (!strcmp(how, "log")) turnbox_host_log_write(S("more and more"));
        if (!strcmp(how, "pester")) turnbox_host_turn_principal(&(turnbox_host_turn_identity_t){0}, &(tb_error){0});
    }
}

static bool probe(tb_json input, tb_buffer *output, tb_error *error) {
    static int calls;
    plugin_string_t with = tb_string(tb_member(input, "with"), ""), more = tb_string(tb_member(input, "more"), "{}");
    const char *what = (char *)tb_string(tb_member(input, "do"), "").ptr;
    if (!strcmp(what, "give")) {
        for (int times = (int)tb_number(tb_member(input, "times"), 1); times > 0; times--) {
            tb_printf(output, "%s", with.ptr);
        }
    } else if (!strcmp(what, "fail")) {
        return tb_fail(error, (char *)with.ptr, "It says so.");
    } else if (!strcmp(what, "read")) {
        plugin_string_t text = {0};
        for (int times = (int)tb_number(tb_member(input, "times"), 1); times > 0; times--) FS(read, &with, &text);
        tb_quote(output, text);
    } else if (!strcmp(what, "write")) {
        turnbox_host_workspace_content_t content = {.val.text = more};
        FS(write, &with, &content, &(turnbox_host_workspace_precondition_t){0}, &(turnbox_host_workspace_change_t){0});
        tb_printf(output, "null");
    } else if (!strcmp(what, "run")) {
        turnbox_host_actions_progress_t progress;
        TRY(turnbox_host_actions_start(&with, &more, &progress, error));
        turnbox_host_actions_receipt_t receipt = awaited(progress);
        if (receipt.output.is_err) return *error = receipt.output.val.err, false;
        tb_printf(output, "%.*s", (int)receipt.output.val.ok.len, receipt.output.val.ok.ptr);
    } else if (!strcmp(what, "command")) {
        turnbox_host_shell_own_pending_t call;
        turnbox_host_shell_outcome_t outcome;
        TRY(turnbox_host_shell_start(&(turnbox_host_shell_request_t){.command = with}, &call, error));
        TRY(turnbox_host_shell_finish(call, &outcome, error));
        tb_quote(output, outcome.stdout_);
    } else if (!strcmp(what, "receipts")) {
        turnbox_host_actions_list_receipt_t receipts;
        TRY(turnbox_host_actions_list_runs(&receipts, error));
        tb_printf(output, "%zu", receipts.len);
    } else if (!strcmp(what, "look")) {
        unsigned random = 0;
        getentropy(&random, sizeof random);
        printf("looking");
        tb_printf(output, "{\"calls\":%d,\"path\":%d,\"file\":%d,\"input\":%d,\"time\":%lld,\"random\":%u}", ++calls,
                  getenv("PATH") != NULL, fopen((char *)with.ptr, "r") != NULL, getchar() != EOF, time(NULL), random);
    } else if (!strcmp(what, "tour")) {
        tb_printf(output, "[");
        TRY(tour_writing(output, error) && tour_reading(output, error) && tour_the_rest(output, error));
        tb_printf(output, "]");
    } else {
        misbehave(what);
    }
    return true;
}

// clang-format off
static const tb_tool TOOLS[] = {
    {name, "Probes the host.", TB_JSON({
        "properties": {
            "do": {"type": "string"}, "with": {"type": "string"}, "more": {"type": "string"}, "times": {"type": "integer"}
        },
        "required": ["do"],
        "additionalProperties": false
    }), NULL, probe},
    {0},
};
// clang-format on

const tb_plugin turnbox_plugin = {name, "1.0.0", capabilities, TOOLS};
