// The guest's two functions, and the ways in which C calls the runtime back.

#define Py_BUILD_CORE
#include "interpreter.h"

#include <internal/pycore_ast.h>
#include <internal/pycore_compile.h>
#include <internal/pycore_parser.h>
#include <internal/pycore_pyarena.h>
#include <locale.h>
#include <unistd.h>

/// The flag that `python.patch` gives the compiler.
enum { IS_SCRIPT = 1 << 30 };

bool is_running;
PyObject *runtime;

static bool reports_lines;
/// An error number that the script has yet to hear of, and its text.
static int unheard;
static char *unheard_text;

static bool start_interpreter(void) {
    PyPreConfig early;
    PyPreConfig_InitIsolatedConfig(&early);
    early.utf8_mode = 1;
    PyConfig config;
    PyConfig_InitIsolatedConfig(&config);
    config.site_import = config.write_bytecode = config.pathconfig_warnings = 0;
    config.module_search_paths_set = config.use_hash_seed = 1;
    config.hash_seed = 1;
    install_library();
    return setlocale(LC_CTYPE, "C.UTF-8") && chdir("/workspace") == 0 &&
           PyImport_AppendInittab("_native", create_native_module) == 0 &&
           !PyStatus_Exception(Py_PreInitialize(&early)) && !PyStatus_Exception(Py_InitializeFromConfig(&config)) &&
           // Its modules then have a `__file__`, which some of them use.
           PySys_SetObject("_stdlib_dir", PyUnicode_FromString("/usr/lib/python3.13")) == 0;
}

/// The text of the exception that is set.
static void describe_exception(guest_string_t *text) {
    PyObject *exception = PyErr_GetRaisedException(), *traceback = PyImport_ImportModule("traceback");
    PyObject *lines = traceback ? PyObject_CallMethod(traceback, "format_exception", "O", exception) : NULL;
    PyErr_Clear();
    PyObject *shown = PyObject_ASCII(lines ? lines : exception);
    guest_string_dup(text, shown ? PyUnicode_AsUTF8(shown) : "an exception");
}

bool exports_guest_prepare(guest_list_tuple2_string_string_t *modules, guest_string_t *error) {
    if (!start_interpreter()) {
        guest_string_dup(error, "the interpreter did not start");
        return false;
    }
    runtime = PyImport_ImportModule("_turnbox");
    if (!runtime || !PyObject_CallMethod(runtime, "prepare", NULL)) {
        describe_exception(error);
        return false;
    }
    // Only the build that counts branches is given any: the scripts that it is trained on.
    for (size_t index = 0; index < modules->len; index++) {
        const guest_string_t *source = &modules->ptr[index].f1;
        PyObject *exec = PyDict_GetItemString(PyEval_GetBuiltins(), "exec");
        if (!PyObject_CallFunction(exec, "s#{}", source->ptr, source->len)) {
            describe_exception(error);
            return false;
        }
    }
    settle_heap();
    return true;
}

bool exports_guest_run(guest_string_t *source, guest_string_t *input, uint32_t result_bytes, bool wants_lines,
                       guest_string_t *result, guest_failure_t *failure) {
    is_running = true;
    reports_lines = wants_lines;
    // An empty string has no address of its own.
    PyObject *ended = PyObject_CallMethod(runtime, "run", "s#z#IO", source->len ? (char *)source->ptr : "", source->len,
                                          input ? input->ptr : NULL, input ? input->len : 0, result_bytes,
                                          wants_lines ? Py_True : Py_False);
    end_output();
    if (ended && PyBytes_Check(ended)) {
        guest_string_dup_n(result, PyBytes_AS_STRING(ended), PyBytes_GET_SIZE(ended));
        return true;
    }
    const char *code = "script_error", *message = NULL, *stack = NULL;
    *failure = (guest_failure_t){0};
    guest_position_t *at = &failure->position.val;
    if (ended && PyArg_ParseTuple(ended, "ssIIz", &code, &message, &at->line, &at->column, &stack)) {
        guest_string_dup(&failure->message, message);
    } else {
        describe_exception(&failure->message);
    }
    guest_string_dup(&failure->code, code);
    failure->position.is_some = at->line > 0;
    failure->stack.is_some = stack != NULL;
    if (stack) guest_string_dup(&failure->stack.val, stack);
    return false;
}

/// Has the expression that ends `body` be returned, also from a branch of a last `if`, `try` or `with`.
static void return_last(asdl_stmt_seq *body) {
    if (asdl_seq_LEN(body) == 0) return;
    stmt_ty last = asdl_seq_GET(body, asdl_seq_LEN(body) - 1);
    if (last->kind == Expr_kind) {
        last->kind = Return_kind;
        last->v.Return.value = last->v.Expr.value;
    } else if (last->kind == If_kind) {
        return_last(last->v.If.body);
        return_last(last->v.If.orelse);
    } else if (last->kind == With_kind) {
        return_last(last->v.With.body);
    } else if (last->kind == Try_kind) {
        return_last(asdl_seq_LEN(last->v.Try.orelse) ? last->v.Try.orelse : last->v.Try.body);
        for (Py_ssize_t index = 0; index < asdl_seq_LEN(last->v.Try.handlers); index++) {
            return_last(asdl_seq_GET(last->v.Try.handlers, index)->v.ExceptHandler.body);
        }
    }
}

PyObject *compile_script(PyObject *module, PyObject *arguments) {
    const char *source;
    PyObject *name;
    if (!PyArg_ParseTuple(arguments, "sU", &source, &name)) return NULL;
    PyCompilerFlags flags = {IS_SCRIPT | PyCF_ALLOW_TOP_LEVEL_AWAIT | PyCF_IGNORE_COOKIE | PyCF_SOURCE_IS_UTF8,
                             PY_MINOR_VERSION};
    PyArena *arena = _PyArena_New();
    if (!arena) return NULL;
    mod_ty tree = _PyParser_ASTFromString(source, name, Py_file_input, &flags, arena);
    if (tree) return_last(tree->v.Module.body);
    PyObject *code = tree ? (PyObject *)_PyAST_Compile(tree, name, &flags, -1, arena) : NULL;
    _PyArena_Free(arena);
    return code;
}

/// Calls a function of the runtime from within the C library, where Python has let go of its lock.
static PyObject *call_back(const char *function, const char *format, long long number) {
    PyGILState_STATE lock = PyGILState_Ensure();
    PyObject *exception = PyErr_GetRaisedException();
    int error_number = errno;
    PyObject *result = PyObject_CallMethod(runtime, function, format, number);
    errno = error_number;
    PyErr_SetRaisedException(exception);
    PyGILState_Release(lock);
    return result;
}

void report_line(void) {
    // An error that is waiting would be raised in there, and lost.
    if (reports_lines && !unheard) call_back("report_line", NULL, 0);
}

void zone_at(int64_t time, int *offset, int *is_summer, const char **name) {
    // The runtime keeps each zone's tuple, so it can be read without the lock.
    PyObject *zone = is_running ? call_back("zone_at", "L", time) : NULL;
    *offset = zone ? PyLong_AsInt(PyTuple_GET_ITEM(zone, 0)) : 0;
    *is_summer = zone && PyTuple_GET_ITEM(zone, 1) == Py_True;
    *name = zone ? PyBytes_AS_STRING(PyTuple_GET_ITEM(zone, 2)) : "UTC";
}

static int raise_unheard(void *nothing) {
    PyObject *error = PyObject_CallFunction(PyExc_OSError, "is", unheard, unheard_text);
    unheard = 0;
    if (error) PyErr_SetRaisedException(error);
    return -1;
}

void raise_later(int error_number) {
    if (!unheard) Py_AddPendingCall(raise_unheard, NULL);
    unheard = error_number;
    free(unheard_text);
    unheard_text = strdup(strerror(error_number));
}

PyObject *take_unraisable(PyObject *module, PyObject *unraisable) {
    PyObject *exception = PyObject_GetAttrString(unraisable, "exc_value");
    if (!exception) return NULL;
    PyObject *number =
        PyErr_GivenExceptionMatches(exception, PyExc_OSError) ? ((PyOSErrorObject *)exception)->myerrno : NULL;
    int error_number = number && PyLong_Check(number) ? PyLong_AsInt(number) : 0;
    const Refusal *latest = refusal_at(0);
    Py_DECREF(exception);
    if (!latest || latest->error_number != error_number || error_number == ENOENT) {
        return PyObject_CallOneArg(PySys_GetObject("__unraisablehook__"), unraisable);
    }
    raise_later(error_number);
    return Py_None;
}
