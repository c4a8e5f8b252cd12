#include "turnbox.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *allocate(void *old, size_t bytes) {
    void *memory = realloc(old, bytes + 1);
    if (!memory) abort();
    return memory;
}

static plugin_string_t copy(const char *text) {
    plugin_string_t string;
    plugin_string_dup(&string, text);
    return string;
}

static bool equals(plugin_string_t string, const char *text) {
    return string.len == strlen(text) && memcmp(string.ptr, text, string.len) == 0;
}

// The host sends valid JSON with no spaces, and escapes only quotes, backslashes and controls.

static const char *after_string(const char *at) {
    for (at++; *at != '"'; at++) at += *at == '\\';
    return at + 1;
}

static const char *after_value(const char *at) {
    for (int depth = 0; *at && (depth > 0 || !strchr(",]}", *at));) {
        if (*at == '"') {
            at = after_string(at);
        } else {
            depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
            at++;
        }
    }
    return at;
}

tb_json tb_next(tb_json item) {
    const char *end = after_value(item);
    return *end == ',' ? end + 1 : NULL;
}

tb_json tb_first(tb_json array) { return array && array[0] == '[' && array[1] != ']' ? array + 1 : NULL; }

tb_json tb_member(tb_json object, const char *name) {
    if (!object || object[0] != '{' || object[1] == '}') return NULL;
    for (tb_json key = object + 1; key; key = tb_next(key)) {
        plugin_string_t found = tb_string(key, "");
        bool is_it = equals(found, name);
        free(found.ptr);
        if (is_it) return after_string(key) + 1;
    }
    return NULL;
}

// Reads what follows a backslash, and leaves `at` on its last character.
static char unescape(const char **at) {
    static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
    const char *letter = strchr(letters, **at);
    if (letter) return controls[letter - letters];
    if (**at != 'u') return **at;
    *at += 4;
    return (char)strtol((char[]){(*at)[-1], (*at)[0], 0}, NULL, 16);
}

plugin_string_t tb_string(tb_json value, const char *otherwise) {
    if (!value || *value != '"') return (plugin_string_t){(uint8_t *)strdup(otherwise), strlen(otherwise)};
    char *text = allocate(NULL, (size_t)(after_string(value) - value));
    size_t length = 0;
    for (const char *at = value + 1; *at != '"'; at++) {
        if (*at == '\\') {
            at++;
            text[length++] = unescape(&at);
        } else {
            text[length++] = *at;
        }
    }
    text[length] = 0;
    return (plugin_string_t){(uint8_t *)text, length};
}

double tb_number(tb_json value, double otherwise) { return value && *value != 'n' ? strtod(value, NULL) : otherwise; }

bool tb_bool(tb_json value, bool otherwise) { return value && *value != 'n' ? *value == 't' : otherwise; }

static void append(tb_buffer *buffer, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    size_t needed = buffer->length + (size_t)vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (!buffer->text || needed > buffer->capacity) {
        buffer->capacity = 2 * needed;
        buffer->text = allocate(buffer->text, buffer->capacity);
    }
    (void)vsnprintf(buffer->text + buffer->length, needed - buffer->length + 1, format, arguments);
    buffer->length = needed;
}

void tb_printf(tb_buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append(buffer, format, arguments);
    va_end(arguments);
}

void tb_quote(tb_buffer *buffer, plugin_string_t text) {
    tb_printf(buffer, "\"");
    for (size_t i = 0; i < text.len; i++) {
        uint8_t byte = text.ptr[i];
        tb_printf(buffer, byte < ' ' || byte == '"' || byte == '\\' ? "\\u%04x" : "%c", byte);
    }
    tb_printf(buffer, "\"");
}

bool tb_fail(tb_error *error, const char *code, const char *format, ...) {
    tb_buffer message = {0};
    va_list arguments;
    va_start(arguments, format);
    append(&message, format, arguments);
    va_end(arguments);
    *error = (tb_error){copy(code), {(uint8_t *)message.text, message.length}};
    return false;
}

void exports_turnbox_host_tools_describe(exports_turnbox_host_tools_manifest_t *ret) {
    const tb_plugin *plugin = &turnbox_plugin;
    *ret = (exports_turnbox_host_tools_manifest_t){.name = copy(plugin->name), .version = copy(plugin->version)};
    for (const char *const *name = plugin->capabilities; name && *name; name++) {
        plugin_list_string_t *list = &ret->capabilities;
        list->ptr = allocate(list->ptr, (list->len + 1) * sizeof *list->ptr);
        list->ptr[list->len++] = copy(*name);
    }
    for (const tb_tool *tool = plugin->tools; tool->name; tool++) {
        exports_turnbox_host_tools_list_tool_t *list = &ret->tools;
        list->ptr = allocate(list->ptr, (list->len + 1) * sizeof *list->ptr);
        list->ptr[list->len++] = (exports_turnbox_host_tools_tool_t){
            .name = copy(tool->name),
            .description = copy(tool->description),
            .input_schema = copy(tool->input_schema),
            .output_schema = {tool->output_schema != NULL, copy(tool->output_schema ? tool->output_schema : "")},
        };
    }
    (void)fflush(stdout);
}

bool exports_turnbox_host_tools_run(plugin_string_t *tool, plugin_string_t *input, plugin_string_t *ret,
                                    tb_error *err) {
    // Unbuffered, so that what was printed before a crash is not lost with it.
    (void)setvbuf(stdout, NULL, _IONBF, 0);
    for (const tb_tool *known = turnbox_plugin.tools; known->name; known++) {
        if (!equals(*tool, known->name)) continue;
        tb_buffer text = {0}, output = {0};
        tb_printf(&text, "%.*s", (int)input->len, (const char *)input->ptr);
        bool has_succeeded = known->run(text.text, &output, err);
        *ret = (plugin_string_t){(uint8_t *)output.text, output.length};
        free(text.text);
        return has_succeeded;
    }
    return tb_fail(err, "not_found", "This plugin has no such tool.");
}
