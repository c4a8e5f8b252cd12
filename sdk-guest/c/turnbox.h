// What a plugin in C needs besides the generated bindings: a table of tools, and a little JSON.
//
// Each call has a fresh instance, so nothing has to be freed. Running out of memory ends the call.

#ifndef TURNBOX_H
#define TURNBOX_H

#include <stdbool.h>
#include <stddef.h>

#include "plugin.h"

#define TB_PRINTF(format_at) __attribute__((format(printf, (format_at), (format_at) + 1)))

// Makes a string of what is written in it, so that a schema needs no backslashes.
#define TB_JSON(...) #__VA_ARGS__

typedef turnbox_host_types_error_t tb_error;

// A value inside a tool's input, or NULL for one that is absent. The host has checked the input
// against the schema, so a tool need not.
typedef const char *tb_json;

// Text that grows. Start it as {0}.
typedef struct {
    char *text;
    size_t length;
    size_t capacity;
} tb_buffer;

typedef struct {
    const char *name;
    const char *description;
    const char *input_schema;
    const char *output_schema; // or NULL
    // Writes JSON to `output` and gives true, or fills in `error` and gives false.
    bool (*run)(tb_json input, tb_buffer *output, tb_error *error);
} tb_tool;

typedef struct {
    const char *name;
    const char *version;
    const char *const *capabilities; // ends with NULL
    const tb_tool *tools;            // ends with {0}
} tb_plugin;

// Define this once.
extern const tb_plugin turnbox_plugin;

// A member of an object.
tb_json tb_member(tb_json object, const char *name);
// The first item of an array, and the one after an item.
tb_json tb_first(tb_json array);
tb_json tb_next(tb_json item);

// Each gives `otherwise` for a value that is absent or null. A string is followed by a NUL.
plugin_string_t tb_string(tb_json value, const char *otherwise);
double tb_number(tb_json value, double otherwise);
bool tb_bool(tb_json value, bool otherwise);

void tb_printf(tb_buffer *buffer, const char *format, ...) TB_PRINTF(2);
// Appends UTF-8 as a JSON string.
void tb_quote(tb_buffer *buffer, plugin_string_t text);

// Fills in `error`, and gives false. A code is such as "bad_request" or "not_found".
bool tb_fail(tb_error *error, const char *code, const char *format, ...) TB_PRINTF(3);

#endif
