// SQLite as it is on Unix. Its own build for WASI has no write-ahead log, and locks by making folders.
//
// One instance is the only user of its files. So a lock against other processes is always granted,
// and the log's index needs no shared memory. SQLite itself keeps the instance's connections apart.

#define _WASI_EMULATED_MMAN
#define _WASI_EMULATED_GETPID
#define _GNU_SOURCE

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { F_RDLCK, F_WRLCK, F_UNLCK, F_GETLK = 12, F_SETLK, F_SETLKW };

static int grant_lock(int file, int command, ...) {
    if (command == F_GETLK) {
        va_list rest;
        va_start(rest, command);
        va_arg(rest, struct flock *)->l_type = F_UNLCK;
        va_end(rest);
    }
    return 0;
}

static void *allocate(void *at, size_t size, int access, int flags, int file, off_t offset) {
    void *memory = calloc(size, 1);
    return memory ? memory : MAP_FAILED;
}

static int release(void *memory, size_t size) {
    free(memory);
    return 0;
}

static int keep_mode(int file, mode_t mode) { return 0; }
static int keep_owner(int file, uid_t user, gid_t group) { return 0; }
static uid_t ordinary_user(void) { return 1; }

/// SQLite takes no notice when closing fails, which here is when the database cannot be saved.
int close_or_raise(int file);

#undef __wasi__
#define fcntl grant_lock
#define mmap allocate
#define munmap release
#define close close_or_raise
#define fchmod keep_mode
#define fchown keep_owner
#define geteuid ordinary_user

#define SQLITE_THREADSAFE 0
#define SQLITE_TEMP_STORE 3
#define SQLITE_MAX_MMAP_SIZE 0
#define SQLITE_DEFAULT_MEMSTATUS 0
#define SQLITE_DISABLE_DIRSYNC
#define SQLITE_OMIT_LOAD_EXTENSION
#define SQLITE_ENABLE_FTS5
#define SQLITE_ENABLE_MATH_FUNCTIONS
#define SQLITE_ENABLE_RTREE
#define HAVE_LOCALTIME_R 1
#define HAVE_MREMAP 0
#define HAVE_PREAD 1
#define HAVE_PWRITE 1

#include "sqlite3.c"
