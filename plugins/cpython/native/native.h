// What the files of this folder have of each other. It needs neither Python's headers nor WASI's.

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "guest.h"

/// False while the snapshot is being made, when there is no host to call.
extern bool is_running;

static inline guest_string_t string_of(const char *text, size_t length) {
    return (guest_string_t){(uint8_t *)text, length};
}

// text.c

/// How many bytes from the start are valid UTF-8. The host takes nothing else.
size_t valid_utf8(const uint8_t *text, size_t length);

// output.c

void write_output(int stream, const uint8_t *bytes, size_t length);
/// Logs any line that has not ended.
void end_output(void);

// refusals.c

typedef struct {
    int error_number;
    char *code;
    char *message;
} Refusal;

/// Asks the host why an operation failed with `error_number`, and gives that back.
int note_failure(int error_number);
/// The same, for a function that gives no error number. `plain` is the one for what was not refused.
int note_refusal(int plain);
/// From 0 for the latest. NULL past the last that is kept.
const Refusal *refusal_at(size_t index);

// descriptors.c

/// How many files the script has open.
extern int open_files;

// script.c

/// Tells the host which line makes the next call, if it has asked for that.
void report_line(void);
/// Raises an `OSError` in the script once it runs again.
void raise_later(int error_number);
/// The turn's time zone at a time, in seconds. The name lasts for the whole run.
void zone_at(int64_t time, int *offset, int *is_summer, const char **name);
