#include "turnbox.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

// Reads the four digits at `at`.
static uint32_t code_unit(const uint8_t *at) {
    return (uint32_t)strtoul((char[]){(char)at[0], (char)at[1], (char)at[2], (char)at[3], 0}, NULL, 16);
}

// Appends the character that the \u at `at` starts, as the host would have sent it. Gives the escape's length.
static size_t append_escaped(tb_buffer *buffer, const uint8_t *at, size_t room) {
    uint32_t code = code_unit(at + 2);
    bool is_pair = code >> 10 == 0x36 && room >= 12 && at[6] == '\\' && at[7] == 'u';
    if (is_pair) code = 0x10000 + ((code & 0x3ff) << 10 | (code_unit(at + 8) & 0x3ff));
    if (code >> 11 == 0x1b) code = 0xfffd;
    int further = (code > 0x7f) + (code > 0x7ff) + (code > 0xffff);
    if (!further) tb_printf(buffer, "\\u%04x", code);
    for (int left = further; further && left >= 0; left--) {
        uint32_t bits = code >> 6 * left;
        tb_printf(buffer, "%c", (int)(left == further ? 0xff80U >> further | bits : 0x80 | (bits & 0x3f)));
    }
    return is_pair ? 12 : 6;
}

tb_json tb_parse(const uint8_t *text, size_t length) {
    tb_buffer compact = {0};
    bool is_quoted = false;
    int depth = 0;
    for (size_t at = 0; at < length && text[at];) {
        size_t step = is_quoted && text[at] == '\\' && at + 1 < length ? 2 : 1;
        if (step == 2 && text[at + 1] == 'u' && at + 6 <= length) {
            step = append_escaped(&compact, text + at, length - at);
        } else if (is_quoted || text[at] > ' ') {
            tb_printf(&compact, "%.*s", (int)step, (const char *)text + at);
            is_quoted ^= text[at] == '"';
            if (!is_quoted) depth += (text[at] == '[' || text[at] == '{') - (text[at] == ']' || text[at] == '}');
        }
        at += step;
    }
    if (!is_quoted && !depth) return compact.text;
    free(compact.text);
    return NULL;
}

void tb_picture(tb_buffer *buffer, const char *media_type, const uint8_t *file, size_t length) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    tb_printf(buffer, "{\"media_type\":");
    tb_quote(buffer, copy(media_type));
    tb_printf(buffer, ",\"data\":\"");
    for (size_t at = 0; at < length; at += 3) {
        size_t left = length - at;
        uint32_t bits = file[at] << 16 | (left > 1 ? file[at + 1] << 8 : 0) | (left > 2 ? file[at + 2] : 0);
        tb_printf(buffer, "%c%c%c%c", digits[bits >> 18], digits[bits >> 12 & 63],
                  left > 1 ? digits[bits >> 6 & 63] : '=', left > 2 ? digits[bits & 63] : '=');
    }
    tb_printf(buffer, "\"}");
}

static plugin_string_t borrow(const char *text) { return (plugin_string_t){(uint8_t *)text, strlen(text)}; }

const char *tb_config(const char *key, const char *otherwise) {
    plugin_string_t name = borrow(key);
    plugin_option_string_t value;
    wasi_config_store_error_t error;
    if (!wasi_config_store_get(&name, &value, &error) || !value.is_some) return otherwise;
    tb_buffer text = {0};
    tb_printf(&text, "%.*s", (int)value.val.len, (const char *)value.val.ptr);
    return text.text;
}

bool tb_fetch(const char *method, const char *url, const char *const *headers, const char *body, tb_response *response,
              tb_error *error) {
    turnbox_host_http_request_t request = {.method = borrow(method), .url = borrow(url), .body.is_some = body != NULL};
    if (body) request.body.val = (plugin_list_u8_t){(uint8_t *)body, strlen(body)};
    for (; headers && *headers; headers++) {
        size_t name = strcspn(*headers, ":");
        plugin_list_tuple2_string_string_t *list = &request.headers;
        list->ptr = allocate(list->ptr, (list->len + 1) * sizeof *list->ptr);
        list->ptr[list->len].f0 = (plugin_string_t){(uint8_t *)*headers, name};
        list->ptr[list->len++].f1 = borrow(*headers + name + strspn(*headers + name, ": "));
    }
    bool has_succeeded = turnbox_host_http_fetch(&request, response, error);
    free(request.headers.ptr);
    return has_succeeded;
}

bool tb_store_get(const char *key, tb_json *value, tb_error *error) {
    plugin_string_t name = borrow(key);
    turnbox_host_store_option_json_t found;
    if (!turnbox_host_store_get(&name, &found, error)) return false;
    *value = found.is_some ? tb_parse(found.val.ptr, found.val.len) : NULL;
    return true;
}

bool tb_store_set(const char *key, const char *json, tb_error *error) {
    plugin_string_t name = borrow(key), value = borrow(json);
    return turnbox_host_store_set(&name, &value, error);
}

static plugin_list_string_t copy_all(const char *const *texts) {
    plugin_list_string_t list = {0};
    for (; texts && *texts; texts++) {
        list.ptr = allocate(list.ptr, (list.len + 1) * sizeof *list.ptr);
        list.ptr[list.len++] = copy(*texts);
    }
    return list;
}

void exports_turnbox_host_tools_requests(exports_turnbox_host_tools_list_request_t *ret) {
    const tb_plugin *plugin = &turnbox_plugin;
    *ret = (exports_turnbox_host_tools_list_request_t){allocate(NULL, sizeof *ret->ptr), 1};
    ret->ptr[0] =
        (exports_turnbox_host_tools_request_t){.hosts = copy_all(plugin->hosts), .secrets = copy_all(plugin->secrets)};
    for (const tb_tool *tool = plugin->tools; tool->name; tool++) {
        ret->ptr = allocate(ret->ptr, (ret->len + 1) * sizeof *ret->ptr);
        ret->ptr[ret->len++] = (exports_turnbox_host_tools_request_t){
            {true, copy(tool->name)}, copy_all(tool->capabilities), copy_all(tool->hosts), copy_all(tool->secrets)};
    }
}

void exports_turnbox_host_tools_describe(exports_turnbox_host_tools_manifest_t *ret) {
    const tb_plugin *plugin = &turnbox_plugin;
    *ret = (exports_turnbox_host_tools_manifest_t){.name = copy(plugin->name), .version = copy(plugin->version)};
    ret->capabilities = copy_all(plugin->capabilities);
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
    // WASI's C library starts at `/`.
    (void)chdir("/workspace");
    for (const tb_tool *known = turnbox_plugin.tools; known->name; known++) {
        if (!equals(*tool, known->name)) continue;
        tb_buffer text = {0}, output = {0};
        tb_printf(&text, "%.*s", (int)input->len, (const char *)input->ptr);
        bool has_succeeded = known->run(text.text, &output, err);
        (void)fflush(NULL);
        *ret = (plugin_string_t){(uint8_t *)output.text, output.length};
        free(text.text);
        return has_succeeded;
    }
    return tb_fail(err, "not_found", "This plugin has no such tool.");
}
