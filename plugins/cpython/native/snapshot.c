// Between runs, the host puts back each page that was written. So a run should write few.

#define Py_BUILD_CORE
#include "interpreter.h"

#include <internal/pycore_object.h>
#include <internal/pycore_obmalloc.h>

static void make_immortal(PyObject *object);

/// What the collector tracks is reached from its own list, so this never goes deep.
static int visit(PyObject *object, void *nothing) {
    if (object && !PyObject_GC_IsTracked(object)) make_immortal(object);
    return 0;
}

/// Using an object changes its count of references, unless it is immortal.
static void make_immortal(PyObject *object) {
    if (_Py_IsImmortal(object)) return;
    _Py_SetImmortalUntracked(object);
    if (PyObject_IS_GC(object)) Py_TYPE(object)->tp_traverse(object, visit, NULL);
    if (PyCode_Check(object)) {
        const PyCodeObject *code = (PyCodeObject *)object;
        visit(code->co_consts, NULL);
        visit(code->co_names, NULL);
        visit(code->co_name, NULL);
        visit(code->co_qualname, NULL);
    }
    PyObject *key;
    for (Py_ssize_t place = 0; PyDict_Check(object) && PyDict_Next(object, &place, &key, NULL);) visit(key, NULL);
}

/// Takes the free places among the objects, so that a run's own lie together.
static void fill_holes(void) {
    for (size_t size = ALIGNMENT; size <= SMALL_REQUEST_THRESHOLD; size += ALIGNMENT) {
        void *block;
        do block = PyObject_Malloc(size);
        while (POOL_ADDR(block)->ref.count > 1);
        PyObject_Free(block);
    }
}

void settle_heap(void) {
    PyGC_Collect();
    PyObject *collector = PyImport_ImportModule("gc");
    PyObject *objects = PyObject_CallMethod(collector, "get_objects", NULL);
    for (Py_ssize_t index = 0; index < PyList_GET_SIZE(objects); index++)
        make_immortal(PyList_GET_ITEM(objects, index));
    Py_DECREF(objects);
    PyObject_CallMethod(collector, "freeze", NULL);
    fill_holes();
}
