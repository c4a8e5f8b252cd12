// Clocks, sleep, randomness and the time zone. Each is a call, so that a record has what it gave.

#define _GNU_SOURCE
#include <errno.h>
#include <time.h>
#include <wasi/api.h>

#include "native.h"

enum { MAX_RANDOM_BYTES = 0xFFFF, DAY = 24 * 60 * 60 };

/// Makes a call whose MessagePack is `start` and then a big-endian `number` of `size` bytes. The answers
/// here all end with their value, and its last `length` bytes are copied.
static void call(const char *start, uint64_t number, size_t size, void *value, size_t length) {
    uint8_t bytes[32];
    size_t count = strlcpy((char *)bytes, start, sizeof bytes);
    while (size-- > 0) bytes[count++] = number >> (8 * size);
    guest_list_u8_t request = {bytes, count}, answer;
    turnbox_host_isolate_call(&request, &answer);
    // The mark of a map with one key, and "Ok".
    if (answer.len < 4 + length || memcmp(answer.ptr, "\x81\xa2Ok", 4) != 0) abort();
    memcpy(value, answer.ptr + answer.len - length, length);
    guest_list_u8_free(&answer);
}

typedef union {
    uint64_t whole;
    double real;
} Number;

static Number number_from(const char *request) {
    Number number;
    call(request, 0, 0, &number, sizeof number);
    return (Number){__builtin_bswap64(number.whole)};
}

__wasi_errno_t __wasi_clock_time_get(__wasi_clockid_t clock, __wasi_timestamp_t precision, __wasi_timestamp_t *time) {
    if (!is_running) {
        *time = 0;
    } else if (clock == __WASI_CLOCKID_REALTIME) {
        *time = number_from("\x81\xa3now\x90").whole * 1000;
    } else {
        *time = (uint64_t)(number_from("\x81\xa7"
                                       "elapsed\x90")
                                   .real *
                               1000 +
                           0.5) *
                1000;
    }
    return 0;
}

__wasi_errno_t __wasi_clock_res_get(__wasi_clockid_t clock, __wasi_timestamp_t *resolution) {
    *resolution = 1000;
    return 0;
}

/// A file is always ready, so only a clock is waited for.
__wasi_errno_t __wasi_poll_oneoff(const __wasi_subscription_t *wanted, __wasi_event_t *events, __wasi_size_t count,
                                  __wasi_size_t *ready) {
    *ready = 0;
    if (count == 0) return EINVAL;
    for (const __wasi_subscription_t *each = wanted; each < wanted + count; each++) {
        if (each->u.tag != __WASI_EVENTTYPE_CLOCK)
            events[(*ready)++] = (__wasi_event_t){each->userdata, 0, each->u.tag};
    }
    if (*ready > 0) return 0;

    __wasi_subscription_clock_t clock = wanted->u.u.clock;
    __wasi_timestamp_t now = 0;
    if (clock.flags & __WASI_SUBCLOCKFLAGS_SUBSCRIPTION_CLOCK_ABSTIME) (void)__wasi_clock_time_get(clock.id, 0, &now);
    Number milliseconds = {.real = (double)(clock.timeout - now) / 1e6};
    uint8_t ended;
    if (is_running && clock.timeout > now) call("\x81\xa4wait\x92\x90\xcb", milliseconds.whole, 8, &ended, 1);
    events[(*ready)++] = (__wasi_event_t){wanted->userdata, 0, __WASI_EVENTTYPE_CLOCK};
    return 0;
}

__wasi_errno_t __wasi_random_get(uint8_t *bytes, __wasi_size_t length) {
    memset(bytes, 0, length);
    for (size_t at = 0; at < length && is_running; at += MAX_RANDOM_BYTES) {
        size_t count = length - at < MAX_RANDOM_BYTES ? length - at : MAX_RANDOM_BYTES;
        call("\x81\xa6random\x91\xcd", count, 2, bytes + at, count);
    }
    return 0;
}

struct tm *localtime_r(const time_t *time, struct tm *parts) {
    int offset, is_summer;
    const char *name;
    // This refuses a time whose year does not fit.
    if (!gmtime_r(time, parts)) return NULL;
    zone_at(*time, &offset, &is_summer, &name);
    time_t local = *time + offset;
    if (!gmtime_r(&local, parts)) return NULL;
    parts->tm_gmtoff = offset;
    parts->tm_isdst = is_summer;
    parts->tm_zone = name;
    return parts;
}

time_t mktime(struct tm *parts) {
    struct tm plain = *parts;
    errno = 0;
    time_t local = timegm(&plain);
    if (local == -1 && errno) return -1;
    // Around a change of the clocks, the time may have either offset.
    int before, after, found, is_summer;
    const char *name;
    zone_at(local - DAY, &before, &is_summer, &name);
    zone_at(local + DAY, &after, &is_summer, &name);
    zone_at(local - before, &found, &is_summer, &name);
    bool is_before = found == before && (parts->tm_isdst != 0 || !is_summer);
    zone_at(local - after, &found, &is_summer, &name);
    time_t time = local - (is_before || found != after ? before : after);
    return localtime_r(&time, parts) ? time : -1;
}

__wasi_errno_t __wasi_environ_sizes_get(__wasi_size_t *count, __wasi_size_t *size) {
    *count = *size = 0;
    return 0;
}

__wasi_errno_t __wasi_environ_get(uint8_t **variables, uint8_t *buffer) { return 0; }

__wasi_errno_t __wasi_args_sizes_get(__wasi_size_t *count, __wasi_size_t *size) {
    return __wasi_environ_sizes_get(count, size);
}

__wasi_errno_t __wasi_args_get(uint8_t **arguments, uint8_t *buffer) { return 0; }

__wasi_errno_t __wasi_sched_yield(void) { return 0; }

_Noreturn void __wasi_proc_exit(__wasi_exitcode_t code) { abort(); }

// There are no sockets.

__wasi_errno_t __wasi_sock_accept(__wasi_fd_t socket, __wasi_fdflags_t flags, __wasi_fd_t *accepted) {
    return ENOTSOCK;
}

__wasi_errno_t __wasi_sock_recv(__wasi_fd_t socket, const __wasi_iovec_t *parts, size_t count, __wasi_riflags_t flags,
                                __wasi_size_t *total, __wasi_roflags_t *given) {
    return ENOTSOCK;
}

__wasi_errno_t __wasi_sock_send(__wasi_fd_t socket, const __wasi_ciovec_t *parts, size_t count, __wasi_siflags_t flags,
                                __wasi_size_t *total) {
    return ENOTSOCK;
}

__wasi_errno_t __wasi_sock_shutdown(__wasi_fd_t socket, __wasi_sdflags_t how) { return ENOTSOCK; }
