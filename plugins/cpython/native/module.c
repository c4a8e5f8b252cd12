// The module `_native`: the host's functions, for the runtime and the SDK. `_native.pyi` describes them.

#include "interpreter.h"

static PyObject *text_of(guest_string_t *text) {
    PyObject *object = PyUnicode_DecodeUTF8((char *)text->ptr, (Py_ssize_t)text->len, NULL);
    guest_string_free(text);
    return object;
}

static PyObject *call(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    guest_list_u8_t request, answer;
    if (count < 2 || !is_running) return PyErr_Format(PyExc_TypeError, "there is no such call");
    if (!encode(arguments[1], arguments + 2, count - 2, &request)) return NULL;
    turnbox_host_isolate_call(&request, &answer);
    guest_list_u8_free(&request);
    return decode(&answer, arguments[0]);
}

static PyObject *compute(PyObject *module, PyObject *arguments) {
    guest_string_t library, function;
    PyObject *given;
    if (!PyArg_ParseTuple(arguments, "s#s#O!", &library.ptr, &library.len, &function.ptr, &function.len, &PyTuple_Type,
                          &given)) {
        return NULL;
    }
    guest_list_u8_t request, answer;
    guest_tuple2_string_string_t failure;
    if (!encode(NULL, PySequence_Fast_ITEMS(given), PyTuple_GET_SIZE(given), &request)) return NULL;
    bool is_done = turnbox_host_isolate_compute(&library, &function, &request, &answer, &failure);
    guest_list_u8_free(&request);
    if (is_done) return Py_BuildValue("NO", decode(&answer, NULL), Py_None);
    return Py_BuildValue("O(NN)", Py_None, text_of(&failure.f0), text_of(&failure.f1));
}

static PyObject *show(PyObject *module, PyObject *arguments) {
    guest_string_t type, refusal;
    guest_list_u8_t data;
    if (!PyArg_ParseTuple(arguments, "s#y#", &type.ptr, &type.len, &data.ptr, &data.len)) return NULL;
    return turnbox_host_isolate_show(&type, &data, &refusal) ? Py_None : text_of(&refusal);
}

static PyObject *warn(PyObject *module, PyObject *arguments) {
    const char *text;
    if (!PyArg_ParseTuple(arguments, "s", &text)) return NULL;
    guest_string_t warning = string_of(text, strlen(text));
    turnbox_host_isolate_warn(&warning);
    return Py_None;
}

static PyObject *set_mode(PyObject *module, PyObject *arguments) {
    const char *text;
    unsigned mode;
    if (!PyArg_ParseTuple(arguments, "sI", &text, &mode)) return NULL;
    guest_string_t path = string_of(text, strlen(text));
    report_line();
    if (turnbox_host_files_set_mode(&path, mode)) return Py_None;
    errno = note_refusal(ENOENT);
    return PyErr_SetFromErrnoWithFilename(PyExc_OSError, text);
}

static PyObject *refusals(PyObject *module, PyObject *nothing) {
    Py_ssize_t count = 0;
    while (refusal_at(count)) count++;
    PyObject *all = PyTuple_New(count);
    for (Py_ssize_t index = 0; all && index < count; index++) {
        const Refusal *refusal = refusal_at(index);
        PyObject *item = Py_BuildValue("iss", refusal->error_number, refusal->code, refusal->message);
        if (item) {
            PyTuple_SET_ITEM(all, index, item);
        } else {
            Py_CLEAR(all);
        }
    }
    return all;
}

static PyObject *count_open_files(PyObject *module, PyObject *nothing) { return PyLong_FromLong(open_files); }

PyObject *create_native_module(void) {
    static PyMethodDef functions[] = {
        {"call", (PyCFunction)(void (*)(void))call, METH_FASTCALL},
        {"compile_script", compile_script, METH_VARARGS},
        {"compute", compute, METH_VARARGS},
        {"count_open_files", count_open_files, METH_NOARGS},
        {"library_files", library_files, METH_NOARGS},
        {"refusals", refusals, METH_NOARGS},
        {"set_mode", set_mode, METH_VARARGS},
        {"show", show, METH_VARARGS},
        {"take_unraisable", take_unraisable, METH_O},
        {"warn", warn, METH_VARARGS},
        {0},
    };
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", .m_methods = functions};
    return PyModuleDef_Init(&definition);
}
