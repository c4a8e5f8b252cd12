// The C library calls the first version of WASI. These files answer it from `wasi:filesystem`.

#pragma once

#include <errno.h>
#include <wasi/api.h>

#include "native.h"

#define FILESYSTEM(name) wasi_filesystem_types_##name
#define DESCRIPTOR(method) wasi_filesystem_types_method_descriptor_##method

typedef FILESYSTEM(borrow_descriptor_t) Handle;
typedef FILESYSTEM(error_code_t) Failure;

typedef enum { CLOSED, EMPTY, RANDOM, OUTPUT, ERRORS, REGULAR, FOLDER } Kind;

typedef struct {
    Kind kind;
    /// Of a file or a folder.
    Handle handle;
    __wasi_rights_t rights;
    __wasi_fdflags_t flags;
    uint64_t offset;
    /// A folder's entries, once it has been listed.
    FILESYSTEM(directory_entry_t) * entries;
    size_t entry_count;
} Descriptor;

/// NULL if it is not open.
Descriptor *descriptor_of(__wasi_fd_t number);
__wasi_fd_t add_descriptor(Descriptor descriptor);
void forget_entries(Descriptor *folder);

__wasi_errno_t failed(Failure failure);
__wasi_filetype_t file_type(FILESYSTEM(descriptor_type_t) type);
/// Of the last `stat`, which is given.
__wasi_filestat_t file_stat(const FILESYSTEM(descriptor_stat_t) * stat);
