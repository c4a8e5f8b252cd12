// The table of descriptors, and what is done through one.

#include "descriptors.h"

#include <sys/stat.h>
#include <unistd.h>

enum { ROOT = 3, FIRST_FREE };

int open_files;

static Descriptor *table;
static size_t table_size;
/// The permissions that go with the last `stat`.
static mode_t permissions;

static void grow_table(void) {
    size_t size = table_size ? table_size * 2 : 16;
    Descriptor *grown = realloc(table, size * sizeof *table);
    if (!grown) abort();
    memset(grown + table_size, 0, (size - table_size) * sizeof *table);
    if (!table_size) {
        grown[STDIN_FILENO] = (Descriptor){EMPTY, .rights = __WASI_RIGHTS_FD_READ};
        grown[STDOUT_FILENO] = (Descriptor){OUTPUT, .rights = __WASI_RIGHTS_FD_WRITE};
        grown[STDERR_FILENO] = (Descriptor){ERRORS, .rights = __WASI_RIGHTS_FD_WRITE};
        grown[ROOT] = (Descriptor){FOLDER, .rights = ~0ULL};
    }
    table = grown;
    table_size = size;
}

Descriptor *descriptor_of(__wasi_fd_t number) {
    static bool has_root;
    if (!table) grow_table();
    if (number == ROOT && is_running && !has_root) {
        wasi_filesystem_preopens_list_tuple2_own_descriptor_string_t roots;
        wasi_filesystem_preopens_get_directories(&roots);
        table[ROOT].handle = FILESYSTEM(borrow_descriptor)(roots.ptr[0].f0);
        has_root = true;
    }
    return (size_t)number < table_size && table[number].kind != CLOSED ? &table[number] : NULL;
}

__wasi_fd_t add_descriptor(Descriptor descriptor) {
    size_t number = FIRST_FREE;
    while (number < table_size && table[number].kind != CLOSED) number++;
    if (number == table_size) grow_table();
    table[number] = descriptor;
    open_files += descriptor.kind != FOLDER;
    return (__wasi_fd_t)number;
}

void forget_entries(Descriptor *folder) {
    while (folder->entry_count > 0) guest_string_free(&folder->entries[--folder->entry_count].name);
    free(folder->entries);
    folder->entries = NULL;
}

__wasi_errno_t failed(Failure failure) {
    // In the order of `error-code`.
    static const uint8_t numbers[] = {
        EACCES,      EAGAIN, EALREADY, EBADF,  EBUSY,   EDEADLK,   EDQUOT,          EEXIST,   EFBIG,        EILSEQ,
        EINPROGRESS, EINTR,  EINVAL,   EIO,    EISDIR,  ELOOP,     EMLINK,          EMSGSIZE, ENAMETOOLONG, ENODEV,
        ENOENT,      ENOLCK, ENOMEM,   ENOSPC, ENOTDIR, ENOTEMPTY, ENOTRECOVERABLE, ENOTSUP,  ENOTTY,       ENXIO,
        EOVERFLOW,   EPERM,  EPIPE,    EROFS,  ESPIPE,  ETXTBSY,   EXDEV,
    };
    return note_failure(numbers[failure]);
}

__wasi_filetype_t file_type(FILESYSTEM(descriptor_type_t) type) {
    switch (type) {
    case WASI_FILESYSTEM_TYPES_DESCRIPTOR_TYPE_DIRECTORY:
        return __WASI_FILETYPE_DIRECTORY;
    case WASI_FILESYSTEM_TYPES_DESCRIPTOR_TYPE_REGULAR_FILE:
        return __WASI_FILETYPE_REGULAR_FILE;
    case WASI_FILESYSTEM_TYPES_DESCRIPTOR_TYPE_SYMBOLIC_LINK:
        return __WASI_FILETYPE_SYMBOLIC_LINK;
    default:
        return __WASI_FILETYPE_UNKNOWN;
    }
}

__wasi_filestat_t file_stat(const FILESYSTEM(descriptor_stat_t) * stat) {
    guest_tuple2_u64_u32_t details;
    turnbox_host_files_details(&details);
    permissions = details.f1;
    FILESYSTEM(datetime_t) modified = stat->data_modification_timestamp.val;
    __wasi_timestamp_t time = modified.seconds * 1000000000 + modified.nanoseconds;
    return (__wasi_filestat_t){1, details.f0, file_type(stat->type), stat->link_count, stat->size, time, time, time};
}

// WASI has no permissions, so they are added to what the C library makes of its answer.

int __real_fstat(int number, struct stat *stat);
int __real___wasilibc_nocwd_fstatat(int folder, const char *path, struct stat *stat, int flags);

static int with_permissions(int result, struct stat *stat) {
    if (result == 0) stat->st_mode |= permissions;
    permissions = 0;
    return result;
}

int __wrap_fstat(int number, struct stat *stat) { return with_permissions(__real_fstat(number, stat), stat); }

int __wrap___wasilibc_nocwd_fstatat(int folder, const char *path, struct stat *stat, int flags) {
    return with_permissions(__real___wasilibc_nocwd_fstatat(folder, path, stat, flags), stat);
}

__wasi_errno_t __wasi_fd_prestat_get(__wasi_fd_t number, __wasi_prestat_t *preopen) {
    *preopen = (__wasi_prestat_t){__WASI_PREOPENTYPE_DIR, {{1}}};
    return number == ROOT ? 0 : EBADF;
}

__wasi_errno_t __wasi_fd_prestat_dir_name(__wasi_fd_t number, uint8_t *name, __wasi_size_t length) {
    *name = '/';
    return 0;
}

__wasi_errno_t __wasi_fd_close(__wasi_fd_t number) {
    Descriptor *descriptor = descriptor_of(number);
    if (!descriptor || number == ROOT) return EBADF;
    Descriptor closed = *descriptor;
    descriptor->kind = CLOSED;
    forget_entries(&closed);
    open_files -= number > ROOT && closed.kind != FOLDER;
    if (closed.kind < REGULAR) return 0;

    bool writes = closed.kind == REGULAR && (closed.rights & __WASI_RIGHTS_FD_WRITE);
    if (writes) report_line();
    FILESYSTEM(descriptor_drop_own)((FILESYSTEM(own_descriptor_t)){closed.handle.__handle});
    return closed.kind == FOLDER || turnbox_host_files_save_closed() ? 0 : note_refusal(EIO);
}

int close_or_raise(int number) {
    if (close(number) != 0) raise_later(errno);
    return 0;
}

__wasi_errno_t __wasi_fd_fdstat_get(__wasi_fd_t number, __wasi_fdstat_t *stat) {
    const Descriptor *descriptor = descriptor_of(number);
    if (!descriptor) return EBADF;
    *stat = (__wasi_fdstat_t){__WASI_FILETYPE_UNKNOWN, descriptor->flags, descriptor->rights, ~0ULL};
    if (descriptor->kind == REGULAR) stat->fs_filetype = __WASI_FILETYPE_REGULAR_FILE;
    if (descriptor->kind == FOLDER) stat->fs_filetype = __WASI_FILETYPE_DIRECTORY;
    return 0;
}

__wasi_errno_t __wasi_fd_fdstat_set_flags(__wasi_fd_t number, __wasi_fdflags_t flags) {
    Descriptor *descriptor = descriptor_of(number);
    if (descriptor) descriptor->flags = flags;
    return descriptor ? 0 : EBADF;
}

__wasi_errno_t __wasi_fd_filestat_get(__wasi_fd_t number, __wasi_filestat_t *result) {
    const Descriptor *descriptor = descriptor_of(number);
    FILESYSTEM(descriptor_stat_t) stat;
    Failure failure;
    *result = (__wasi_filestat_t){0};
    if (!descriptor) return EBADF;
    if (descriptor->kind < REGULAR) return 0;
    if (!DESCRIPTOR(stat)(descriptor->handle, &stat, &failure)) return failed(failure);
    *result = file_stat(&stat);
    return 0;
}

__wasi_errno_t __wasi_fd_filestat_set_size(__wasi_fd_t number, __wasi_filesize_t size) {
    const Descriptor *descriptor = descriptor_of(number);
    Failure failure;
    if (!descriptor) return EBADF;
    if (descriptor->kind != REGULAR) return EINVAL;
    return DESCRIPTOR(set_size)(descriptor->handle, size, &failure) ? 0 : failed(failure);
}

__wasi_errno_t __wasi_fd_pread(__wasi_fd_t number, const __wasi_iovec_t *parts, size_t count, __wasi_filesize_t offset,
                               __wasi_size_t *total) {
    const Descriptor *descriptor = descriptor_of(number);
    *total = 0;
    if (!descriptor || !(descriptor->rights & __WASI_RIGHTS_FD_READ)) return EBADF;
    for (const __wasi_iovec_t *part = parts; part < parts + count && descriptor->kind != EMPTY; part++) {
        if (descriptor->kind == RANDOM) {
            *total += part->buf_len;
            (void)__wasi_random_get(part->buf, part->buf_len);
            continue;
        }
        if (descriptor->kind < REGULAR) return EBADF;
        guest_tuple2_list_u8_bool_t read;
        Failure failure;
        if (!DESCRIPTOR(read)(descriptor->handle, part->buf_len, offset + *total, &read, &failure)) {
            return failed(failure);
        }
        size_t length = read.f0.len;
        memcpy(part->buf, read.f0.ptr, length);
        guest_list_u8_free(&read.f0);
        *total += length;
        if (length < part->buf_len) break;
    }
    return 0;
}

__wasi_errno_t __wasi_fd_pwrite(__wasi_fd_t number, const __wasi_ciovec_t *parts, size_t count,
                                __wasi_filesize_t offset, __wasi_size_t *total) {
    const Descriptor *descriptor = descriptor_of(number);
    *total = 0;
    if (!descriptor || !(descriptor->rights & __WASI_RIGHTS_FD_WRITE)) return EBADF;
    for (const __wasi_ciovec_t *part = parts; part < parts + count; part++) {
        guest_list_u8_t bytes = {(uint8_t *)part->buf, part->buf_len};
        uint64_t written;
        Failure failure;
        if (descriptor->kind == OUTPUT || descriptor->kind == ERRORS) {
            write_output(descriptor->kind == ERRORS, bytes.ptr, bytes.len);
        } else if (descriptor->kind >= REGULAR &&
                   !DESCRIPTOR(write)(descriptor->handle, &bytes, offset + *total, &written, &failure)) {
            return failed(failure);
        }
        *total += bytes.len;
    }
    return 0;
}

__wasi_errno_t __wasi_fd_seek(__wasi_fd_t number, __wasi_filedelta_t distance, __wasi_whence_t whence,
                              __wasi_filesize_t *offset) {
    Descriptor *descriptor = descriptor_of(number);
    __wasi_filestat_t stat = {0};
    if (!descriptor) return EBADF;
    if (descriptor->kind == OUTPUT || descriptor->kind == ERRORS) return ESPIPE;
    __wasi_errno_t error = whence == __WASI_WHENCE_END ? __wasi_fd_filestat_get(number, &stat) : 0;
    if (error) return error;
    uint64_t target = (whence == __WASI_WHENCE_CUR ? descriptor->offset : stat.size) + distance;
    if (target > INT64_MAX || whence > __WASI_WHENCE_END) return EINVAL;
    *offset = descriptor->offset = target;
    return 0;
}

__wasi_errno_t __wasi_fd_tell(__wasi_fd_t number, __wasi_filesize_t *offset) {
    return __wasi_fd_seek(number, 0, __WASI_WHENCE_CUR, offset);
}

__wasi_errno_t __wasi_fd_read(__wasi_fd_t number, const __wasi_iovec_t *parts, size_t count, __wasi_size_t *total) {
    Descriptor *descriptor = descriptor_of(number);
    if (!descriptor) return EBADF;
    __wasi_errno_t error = __wasi_fd_pread(number, parts, count, descriptor->offset, total);
    descriptor->offset += *total;
    return error;
}

__wasi_errno_t __wasi_fd_write(__wasi_fd_t number, const __wasi_ciovec_t *parts, size_t count, __wasi_size_t *total) {
    Descriptor *descriptor = descriptor_of(number);
    if (!descriptor) return EBADF;
    bool appends = descriptor->kind == REGULAR && (descriptor->flags & __WASI_FDFLAGS_APPEND);
    __wasi_errno_t error = appends ? __wasi_fd_seek(number, 0, __WASI_WHENCE_END, &descriptor->offset) : 0;
    if (error) return error;
    error = __wasi_fd_pwrite(number, parts, count, descriptor->offset, total);
    descriptor->offset += *total;
    return error;
}

// A file is saved when it is closed, so these have nothing to do.

__wasi_errno_t __wasi_fd_sync(__wasi_fd_t number) { return descriptor_of(number) ? 0 : EBADF; }

__wasi_errno_t __wasi_fd_datasync(__wasi_fd_t number) { return __wasi_fd_sync(number); }

__wasi_errno_t __wasi_fd_advise(__wasi_fd_t number, __wasi_filesize_t offset, __wasi_filesize_t length,
                                __wasi_advice_t advice) {
    return __wasi_fd_sync(number);
}

__wasi_errno_t __wasi_fd_allocate(__wasi_fd_t number, __wasi_filesize_t offset, __wasi_filesize_t length) {
    return ENOTSUP;
}

__wasi_errno_t __wasi_fd_filestat_set_times(__wasi_fd_t number, __wasi_timestamp_t accessed,
                                            __wasi_timestamp_t modified, __wasi_fstflags_t flags) {
    return ENOTSUP;
}

__wasi_errno_t __wasi_fd_renumber(__wasi_fd_t number, __wasi_fd_t to) { return ENOTSUP; }
