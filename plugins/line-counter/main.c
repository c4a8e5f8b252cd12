// Counts the lines of a tree's text files, by extension.

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "turnbox.h"

// Files are read this many to a call, so that a large tree fits the budget of calls.
enum { BATCH = 1000 };

typedef struct {
    char *extension;
    size_t files, lines, blank;
} tally;

typedef struct {
    tally *each;
    size_t count;
} tallies;

// "c" for src/main.c; nothing for Makefile or .gitignore.
static char *extension_of(plugin_string_t path) {
    for (size_t i = path.len; i > 1 && path.ptr[i - 1] != '/'; i--) {
        if (path.ptr[i - 1] == '.' && path.ptr[i - 2] != '/') return strndup((char *)path.ptr + i, path.len - i);
    }
    return strdup("");
}

static tally *tally_for(tallies *all, char *extension) {
    for (size_t i = 0; i < all->count; i++) {
        if (strcmp(all->each[i].extension, extension) == 0) return &all->each[i];
    }
    tally *grown = realloc(all->each, (all->count + 1) * sizeof *grown);
    if (!grown) abort();
    all->each = grown;
    grown[all->count] = (tally){.extension = extension};
    return &grown[all->count++];
}

static void add(tally *into, plugin_string_t text) {
    into->files++;
    bool is_blank = true;
    for (size_t i = 0; i < text.len; i++) {
        is_blank = is_blank && isspace(text.ptr[i]);
        if (text.ptr[i] == '\n' || i + 1 == text.len) {
            into->lines++;
            into->blank += is_blank;
            is_blank = true;
        }
    }
}

static int longest_first(const void *left, const void *right) {
    const tally *a = left, *b = right;
    if (a->lines == b->lines) return strcmp(a->extension, b->extension);
    return a->lines < b->lines ? 1 : -1;
}

static void report(tb_buffer *output, tallies all, size_t skipped) {
    if (all.each) qsort(all.each, all.count, sizeof *all.each, longest_first);
    tb_printf(output, "{\"extensions\": [");
    for (size_t i = 0; i < all.count; i++) {
        tally row = all.each[i];
        tb_printf(output, "%s{\"extension\": ", i ? ", " : "");
        tb_quote(output, (plugin_string_t){(uint8_t *)row.extension, strlen(row.extension)});
        tb_printf(output, ", \"files\": %zu, \"lines\": %zu, \"blank\": %zu}", row.files, row.lines, row.blank);
    }
    tb_printf(output, "], \"skipped\": %zu}", skipped);
}

static bool count_lines(tb_json input, tb_buffer *output, tb_error *error) {
    plugin_string_t pattern = tb_string(tb_member(input, "glob"), "**/*");
    plugin_list_string_t exclude = {0}, paths;
    for (tb_json item = tb_first(tb_member(input, "exclude")); item; item = tb_next(item)) {
        plugin_string_t *grown = realloc(exclude.ptr, (exclude.len + 1) * sizeof *grown);
        if (!grown) abort();
        exclude.ptr = grown;
        exclude.ptr[exclude.len++] = tb_string(item, "");
    }
    if (!turnbox_host_workspace_glob(&pattern, NULL, &exclude, &paths, error)) return false;

    tallies all = {0};
    size_t skipped = 0;
    for (size_t start = 0; start < paths.len; start += BATCH) {
        plugin_list_string_t batch = {paths.ptr + start, paths.len - start < BATCH ? paths.len - start : BATCH};
        turnbox_host_workspace_list_result_file_error_t files;
        if (!turnbox_host_workspace_read_many(&batch, TURNBOX_HOST_WORKSPACE_FORM_TEXT, &files, error)) return false;
        for (size_t i = 0; i < files.len; i++) {
            if (files.ptr[i].is_err) {
                skipped++;
            } else {
                add(tally_for(&all, extension_of(batch.ptr[i])), files.ptr[i].val.ok.content.val.text);
            }
        }
        turnbox_host_workspace_list_result_file_error_free(&files);
    }
    report(output, all, skipped);
    return true;
}

// clang-format off
static const tb_tool TOOLS[] = {
    {
        .name = "count_lines",
        .description = "Counts the files, lines and blank lines of the workspace's text files, by extension.",
        .input_schema = TB_JSON({
            "properties": {
                "glob": {"type": "string", "description": "The files to count; by default, all."},
                "exclude": {"type": "array", "items": {"type": "string"}, "description": "Globs to leave out."}
            },
            "additionalProperties": false
        }),
        .output_schema = TB_JSON({
            "type": "object",
            "properties": {
                "extensions": {"type": "array", "items": {
                    "type": "object",
                    "properties": {
                        "extension": {"type": "string"},
                        "files": {"type": "integer"},
                        "lines": {"type": "integer"},
                        "blank": {"type": "integer"}
                    },
                    "required": ["extension", "files", "lines", "blank"]
                }},
                "skipped": {"type": "integer", "description": "Files that are not text, or cannot be read."}
            },
            "required": ["extensions", "skipped"]
        }),
        .run = count_lines,
    },
    {0},
};
// clang-format on

const tb_plugin turnbox_plugin = {
    .name = "line-counter",
    .version = "0.1.0",
    .capabilities = (const char *const[]){"read", NULL},
    .tools = TOOLS,
};
