// The host's reasons for its refusals. Each becomes the text of an `OSError`, through `strerror`.

#include <errno.h>

#include "native.h"

enum { MAX_KEPT = 64 };

static Refusal kept[MAX_KEPT];
static size_t count;
/// Whether the last operation that failed was refused.
static bool is_latest;

static char *terminated(guest_string_t *text) {
    char *copy = strndup((char *)text->ptr, text->len);
    guest_string_free(text);
    return copy;
}

static Refusal *take_refusal(void) {
    guest_tuple2_string_string_t given;
    is_latest = turnbox_host_files_refusal(&given);
    if (!is_latest) return NULL;
    Refusal *refusal = &kept[count++ % MAX_KEPT];
    free(refusal->code);
    free(refusal->message);
    *refusal = (Refusal){EIO, terminated(&given.f0), terminated(&given.f1)};
    return refusal;
}

int note_failure(int error_number) {
    Refusal *refusal = take_refusal();
    if (refusal) refusal->error_number = error_number;
    return error_number;
}

int note_refusal(int plain) {
    static const struct {
        const char *code;
        int error_number;
    } numbers[] = {
        {"already_exists", EEXIST},    {"approval_pending", EACCES},  {"bad_request", EINVAL},
        {"blocked", EACCES},           {"budget_exceeded", EDQUOT},   {"conflict", EBUSY},
        {"outside_workspace", EACCES}, {"permission_denied", EACCES}, {"too_large", EFBIG},
    };
    Refusal *refusal = take_refusal();
    if (!refusal) return plain;
    for (size_t index = 0; index < sizeof numbers / sizeof *numbers; index++) {
        if (strcmp(numbers[index].code, refusal->code) == 0) refusal->error_number = numbers[index].error_number;
    }
    return refusal->error_number;
}

const Refusal *refusal_at(size_t index) {
    return index < count && index < MAX_KEPT ? &kept[(count - 1 - index) % MAX_KEPT] : NULL;
}

char *__real_strerror(int error_number);

/// A missing file keeps its usual text, which programs look for.
char *__wrap_strerror(int error_number) {
    const Refusal *latest = refusal_at(0);
    bool is_refusal = is_latest && latest->error_number == error_number && error_number != ENOENT;
    return is_refusal ? latest->message : __real_strerror(error_number);
}
