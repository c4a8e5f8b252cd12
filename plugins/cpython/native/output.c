// Standard output and error, which are the outcome's logs. One ends where a write ends with a line break.

#include "native.h"

/// A line that never ends is logged in pieces of about this size.
enum { MAX_UNENDED_BYTES = 64 << 10 };

/// For each stream, what has not been logged.
static struct {
    uint8_t *bytes;
    size_t length;
} unended[2];

static bool is_full;

/// Logs the first `length` bytes, and drops any others.
static void emit(int stream, size_t length) {
    uint8_t *bytes = unended[stream].bytes;
    for (size_t at = 0; (at += valid_utf8(bytes + at, length - at)) < length;) bytes[at] = '?';
    guest_string_t text = {bytes, length};
    is_full =
        !turnbox_host_isolate_log(stream ? TURNBOX_HOST_ISOLATE_LEVEL_ERROR : TURNBOX_HOST_ISOLATE_LEVEL_LOG, &text);
    unended[stream].length = 0;
}

void write_output(int stream, const uint8_t *bytes, size_t length) {
    if (is_full || !is_running || length == 0) return;
    size_t before = unended[stream].length;
    uint8_t *all = realloc(unended[stream].bytes, before + length);
    if (!all) abort();
    memcpy(all + before, bytes, length);
    unended[stream].bytes = all;
    unended[stream].length += length;

    if (bytes[length - 1] == '\n') {
        emit(stream, before + length - 1);
    } else if (before + length > MAX_UNENDED_BYTES) {
        emit(stream, before + length);
    }
}

void end_output(void) {
    for (int stream = 0; stream < 2; stream++) {
        size_t length = unended[stream].length;
        if (length > 0 && !is_full) emit(stream, length);
    }
}
