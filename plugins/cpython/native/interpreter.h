// What the files that use Python's API have of each other.

#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "native.h"

// msgpack.c

/// `values` as an array; with a `name`, as a map of that to the array. False with an exception set.
bool encode(PyObject *name, PyObject *const *values, Py_ssize_t count, guest_list_u8_t *bytes);
/// Frees the bytes. With `parse_json`, a map `{json: text}` stands for what that gives of the text.
PyObject *decode(guest_list_u8_t *bytes, PyObject *parse_json);

// script.c

/// The module `_turnbox`, which is written in Python.
extern PyObject *runtime;

PyObject *compile_script(PyObject *module, PyObject *arguments);
PyObject *take_unraisable(PyObject *module, PyObject *arguments);

// library.c

/// Has Python import from the library that is built in.
void install_library(void);
PyObject *library_files(PyObject *module, PyObject *nothing);

// snapshot.c

/// Makes the heap as it now is cheap to start from.
void settle_heap(void);

// module.c

PyObject *create_native_module(void);
