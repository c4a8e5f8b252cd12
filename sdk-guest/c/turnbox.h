// What a plugin in C needs besides the generated bindings: a table of tools, a little JSON, and
// short forms of the host's functions. `fopen` and its like reach the workspace.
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

// Strings, with a NULL after them.
#define TB_LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef turnbox_host_types_error_t tb_error;
typedef turnbox_host_http_response_t tb_response;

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
    // What only this tool asks for, as in tb_plugin.
    const char *const *capabilities, *const *hosts, *const *secrets;
} tb_tool;

typedef struct {
    const char *name;
    const char *version;
    const char *const *capabilities; // a TB_LIST, or NULL
    const tb_tool *tools;            // ends with {0}
    const char *const *hosts;        // where it sends requests, such as "GET api.example.com"
    const char *const *secrets;      // the names of those that it sends there
} tb_plugin;

// Define this once.
extern const tb_plugin turnbox_plugin;

// Any other JSON, such as a response's body. It is not checked, but for being whole: NULL if it is not.
tb_json tb_parse(const uint8_t *text, size_t length);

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

// Appends a picture as JSON. Anywhere in a tool's output, it is shown to the model.
void tb_picture(tb_buffer *buffer, const char *media_type, const uint8_t *file, size_t length);

// One of the operator's settings for this plugin.
const char *tb_config(const char *key, const char *otherwise);

// Makes a request. `headers` are a TB_LIST of "Name: value", where the host fills in {{secret:NAME}}.
// They and `body` may be NULL. No status is an error.
bool tb_fetch(const char *method, const char *url, const char *const *headers, const char *body, tb_response *response,
              tb_error *error);

// The plugin's own store, whose values are JSON. A key that has none gives NULL.
bool tb_store_get(const char *key, tb_json *value, tb_error *error);
bool tb_store_set(const char *key, const char *json, tb_error *error);

// Fills in `error`, and gives false. A code is such as "bad_request" or "not_found".
bool tb_fail(tb_error *error, const char *code, const char *format, ...) TB_PRINTF(3);

#endif
