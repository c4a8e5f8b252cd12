// What is done by a path, and listing a folder.

#include "descriptors.h"

int __real___wasilibc_find_relpath_alloc(const char *path, const char **root, char **rest, size_t *room, int can_grow);

/// The C library would take an empty path for the current folder, which `rmtree` would then empty.
int __wrap___wasilibc_find_relpath_alloc(const char *path, const char **root, char **rest, size_t *room, int can_grow) {
    if (*path) return __real___wasilibc_find_relpath_alloc(path, root, rest, room, can_grow);
    errno = ENOENT;
    return -1;
}

/// A folder, and a path in it.
typedef struct {
    Handle folder;
    guest_string_t path;
    __wasi_errno_t error;
} Place;

static Place place(__wasi_fd_t number, const char *path) {
    const Descriptor *folder = descriptor_of(number);
    size_t length = strlen(path);
    if (!folder) return (Place){.error = EBADF};
    if (folder->kind != FOLDER) return (Place){.error = ENOTDIR};
    if (!is_running) return (Place){.error = ENOENT};
    if (valid_utf8((const uint8_t *)path, length) < length) return (Place){.error = EILSEQ};
    return (Place){folder->handle, string_of(path, length)};
}

/// The same, for an operation that is one of the run's calls.
static Place place_to_call(__wasi_fd_t number, const char *path) {
    report_line();
    return place(number, path);
}

/// What a path under `/dev` stands for, if anything.
static Kind device(const char *path) {
    if (strcmp(path, "dev/null") == 0 || strcmp(path, "dev/stdin") == 0) return EMPTY;
    if (strcmp(path, "dev/urandom") == 0) return RANDOM;
    if (strcmp(path, "dev/stdout") == 0) return OUTPUT;
    return strcmp(path, "dev/stderr") == 0 ? ERRORS : CLOSED;
}

/// To quote a line, Python opens even a name such as `<string>`. That should cost no call.
static bool names_no_file(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return name[0] == '<' && name[strlen(name) - 1] == '>';
}

__wasi_errno_t __wasi_path_open(__wasi_fd_t folder, __wasi_lookupflags_t lookup, const char *path, __wasi_oflags_t how,
                                __wasi_rights_t rights, __wasi_rights_t inherited, __wasi_fdflags_t flags,
                                __wasi_fd_t *number) {
    Descriptor opened = {device(path), .rights = rights, .flags = flags};
    FILESYSTEM(descriptor_flags_t) access = 0;
    if (rights & __WASI_RIGHTS_FD_READ) access |= WASI_FILESYSTEM_TYPES_DESCRIPTOR_FLAGS_READ;
    if (rights & __WASI_RIGHTS_FD_WRITE) access |= WASI_FILESYSTEM_TYPES_DESCRIPTOR_FLAGS_WRITE;
    if (how == 0 && names_no_file(path)) return ENOENT;

    if (opened.kind == CLOSED) {
        Place at = place_to_call(folder, path);
        FILESYSTEM(own_descriptor_t) own;
        FILESYSTEM(descriptor_type_t) type;
        Failure failure;
        if (at.error) return at.error;
        // Both versions of WASI give these flags the same bits.
        if (!DESCRIPTOR(open_at)(at.folder, lookup, &at.path, how, access, &own, &failure)) return failed(failure);
        opened.handle = FILESYSTEM(borrow_descriptor)(own);
        if (!DESCRIPTOR(get_type)(opened.handle, &type, &failure)) return failed(failure);
        opened.kind = file_type(type) == __WASI_FILETYPE_DIRECTORY ? FOLDER : REGULAR;
    }
    *number = add_descriptor(opened);
    return 0;
}

__wasi_errno_t __wasi_path_filestat_get(__wasi_fd_t folder, __wasi_lookupflags_t lookup, const char *path,
                                        __wasi_filestat_t *result) {
    // The snapshot is made in the workspace, which is not there yet.
    if (device(path) != CLOSED || (!is_running && strcmp(path, "workspace") == 0)) {
        *result =
            (__wasi_filestat_t){.filetype = is_running ? __WASI_FILETYPE_CHARACTER_DEVICE : __WASI_FILETYPE_DIRECTORY};
        return 0;
    }
    Place at = place(folder, path);
    FILESYSTEM(descriptor_stat_t) stat;
    Failure failure;
    if (at.error) return at.error;
    if (!DESCRIPTOR(stat_at)(at.folder, lookup, &at.path, &stat, &failure)) return failed(failure);
    *result = file_stat(&stat);
    return 0;
}

__wasi_errno_t __wasi_path_filestat_set_times(__wasi_fd_t folder, __wasi_lookupflags_t lookup, const char *path,
                                              __wasi_timestamp_t accessed, __wasi_timestamp_t modified,
                                              __wasi_fstflags_t flags) {
    Place at = place(folder, path);
    FILESYSTEM(new_timestamp_t) time = {WASI_FILESYSTEM_TYPES_NEW_TIMESTAMP_NOW};
    Failure failure;
    if (at.error) return at.error;
    if (flags & __WASI_FSTFLAGS_MTIM) {
        time.tag = WASI_FILESYSTEM_TYPES_NEW_TIMESTAMP_TIMESTAMP;
        time.val.timestamp = (FILESYSTEM(datetime_t)){modified / 1000000000, modified % 1000000000};
    }
    return DESCRIPTOR(set_times_at)(at.folder, lookup, &at.path, &time, &time, &failure) ? 0 : failed(failure);
}

static __wasi_errno_t change(bool operation(Handle, guest_string_t *, Failure *), Place at) {
    Failure failure;
    if (at.error) return at.error;
    return operation(at.folder, &at.path, &failure) ? 0 : failed(failure);
}

__wasi_errno_t __wasi_path_create_directory(__wasi_fd_t folder, const char *path) {
    return change(DESCRIPTOR(create_directory_at), place_to_call(folder, path));
}

__wasi_errno_t __wasi_path_remove_directory(__wasi_fd_t folder, const char *path) {
    return change(DESCRIPTOR(remove_directory_at), place_to_call(folder, path));
}

__wasi_errno_t __wasi_path_unlink_file(__wasi_fd_t folder, const char *path) {
    return change(DESCRIPTOR(unlink_file_at), place_to_call(folder, path));
}

__wasi_errno_t __wasi_path_rename(__wasi_fd_t folder, const char *path, __wasi_fd_t new_folder, const char *new_path) {
    Place from = place_to_call(folder, path), to = place(new_folder, new_path);
    Failure failure;
    if (from.error || to.error) return from.error ? from.error : to.error;
    return DESCRIPTOR(rename_at)(from.folder, &from.path, to.folder, &to.path, &failure) ? 0 : failed(failure);
}

__wasi_errno_t __wasi_path_symlink(const char *target, __wasi_fd_t folder, const char *path) {
    Place from = place(folder, target), to = place(folder, path);
    Failure failure;
    if (from.error || to.error) return from.error ? from.error : to.error;
    return DESCRIPTOR(symlink_at)(to.folder, &from.path, &to.path, &failure) ? 0 : failed(failure);
}

__wasi_errno_t __wasi_path_link(__wasi_fd_t folder, __wasi_lookupflags_t lookup, const char *path,
                                __wasi_fd_t new_folder, const char *new_path) {
    Place from = place(folder, path), to = place(new_folder, new_path);
    Failure failure;
    if (from.error || to.error) return from.error ? from.error : to.error;
    return DESCRIPTOR(link_at)(from.folder, lookup, &from.path, to.folder, &to.path, &failure) ? 0 : failed(failure);
}

/// Copies as much as there is room for.
static void put(uint8_t *buffer, size_t room, __wasi_size_t *used, const void *bytes, size_t length) {
    if (length > room - *used) length = room - *used;
    memcpy(buffer + *used, bytes, length);
    *used += length;
}

__wasi_errno_t __wasi_path_readlink(__wasi_fd_t folder, const char *path, uint8_t *buffer, __wasi_size_t room,
                                    __wasi_size_t *used) {
    Place at = place(folder, path);
    guest_string_t target;
    Failure failure;
    if (at.error) return at.error;
    if (!DESCRIPTOR(readlink_at)(at.folder, &at.path, &target, &failure)) return failed(failure);
    *used = 0;
    put(buffer, room, used, target.ptr, target.len);
    guest_string_free(&target);
    return 0;
}

static __wasi_errno_t list(Descriptor *folder) {
    FILESYSTEM(own_directory_entry_stream_t) stream;
    FILESYSTEM(option_directory_entry_t) next;
    Failure failure;
    forget_entries(folder);
    if (!DESCRIPTOR(read_directory)(folder->handle, &stream, &failure)) return failed(failure);
    FILESYSTEM(borrow_directory_entry_stream_t) borrowed = FILESYSTEM(borrow_directory_entry_stream)(stream);
    size_t capacity = 0;
    bool is_read;
    while ((is_read = FILESYSTEM(method_directory_entry_stream_read_directory_entry)(borrowed, &next, &failure)) &&
           next.is_some) {
        if (folder->entry_count == capacity) {
            capacity = capacity * 2 + 16;
            void *grown = realloc(folder->entries, capacity * sizeof next.val);
            if (!grown) abort();
            folder->entries = grown;
        }
        folder->entries[folder->entry_count++] = next.val;
    }
    FILESYSTEM(directory_entry_stream_drop_own)(stream);
    return is_read ? 0 : failed(failure);
}

__wasi_errno_t __wasi_fd_readdir(__wasi_fd_t number, uint8_t *buffer, __wasi_size_t room, __wasi_dircookie_t first,
                                 __wasi_size_t *used) {
    Descriptor *folder = descriptor_of(number);
    if (!folder) return EBADF;
    if (folder->kind != FOLDER) return ENOTDIR;
    __wasi_errno_t error = first == 0 ? list(folder) : 0;
    *used = 0;
    for (uint64_t index = first; index < folder->entry_count && *used < room; index++) {
        const FILESYSTEM(directory_entry_t) *entry = &folder->entries[index];
        // With no inode number, the C library would look at each entry.
        __wasi_dirent_t header = {index + 1, index + 1, entry->name.len, file_type(entry->type)};
        put(buffer, room, used, &header, sizeof header);
        put(buffer, room, used, entry->name.ptr, entry->name.len);
    }
    return error;
}
