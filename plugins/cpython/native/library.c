// The standard library and the bundled packages, which `pack.py` has made into one file.
//
// Each entry is a kind, a name that a zero ends, a little-endian length of four bytes, and the content.

#include "interpreter.h"

/// The kinds are `m` for a module's code, `p` for a package's, and `f` for a package's other file.
typedef struct {
    char kind;
    const char *name;
    const uint8_t *content;
    uint32_t length;
} Entry;

/// `packed.s` has these.
extern const uint8_t library_start[], library_end[];

/// Reads the entry at `*at`, and moves past it.
static Entry next_entry(const uint8_t **at) {
    Entry entry = {(char)**at, (const char *)*at + 1};
    const char *length = strchr(entry.name, 0) + 1;
    memcpy(&entry.length, length, sizeof entry.length);
    entry.content = (const uint8_t *)length + sizeof entry.length;
    *at = entry.content + entry.length;
    return entry;
}

void install_library(void) {
    size_t count = 0;
    for (const uint8_t *at = library_start; at < library_end; count++) next_entry(&at);
    struct _frozen *modules = calloc(count + 1, sizeof *modules);
    PyImport_FrozenModules = modules;
    for (const uint8_t *at = library_start; at < library_end;) {
        Entry entry = next_entry(&at);
        // The names are copied, so that looking through them touches a few pages and not all of these.
        if (entry.kind != 'f')
            *modules++ = (struct _frozen){strdup(entry.name), entry.content, (int)entry.length, entry.kind == 'p'};
    }
}

PyObject *library_files(PyObject *module, PyObject *nothing) {
    PyObject *files = PyDict_New();
    for (const uint8_t *at = library_start; files && at < library_end;) {
        Entry entry = next_entry(&at);
        if (entry.kind != 'f') continue;
        PyObject *content = PyMemoryView_FromMemory((char *)entry.content, (Py_ssize_t)entry.length, PyBUF_READ);
        if (!content || PyDict_SetItemString(files, entry.name, content) != 0) Py_CLEAR(files);
        Py_XDECREF(content);
    }
    return files;
}
