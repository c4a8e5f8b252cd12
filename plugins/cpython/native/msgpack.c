// Python's values as MessagePack, in which the host and the libraries are called.

#include "interpreter.h"

typedef struct {
    guest_list_u8_t bytes;
    size_t capacity;
} Writer;

static void put(Writer *writer, const void *bytes, size_t length) {
    if (writer->bytes.len + length > writer->capacity) {
        writer->capacity = writer->bytes.len * 3 / 2 + length + 256;
        uint8_t *grown = realloc(writer->bytes.ptr, writer->capacity);
        if (!grown) abort();
        writer->bytes.ptr = grown;
    }
    memcpy(writer->bytes.ptr + writer->bytes.len, bytes, length);
    writer->bytes.len += length;
}

/// A marker, and then a big-endian number of `size` bytes.
static void put_marked(Writer *writer, uint8_t marker, uint64_t number, size_t size) {
    uint8_t bytes[9] = {marker};
    for (size_t at = 1; at <= size; at++) bytes[at] = number >> (8 * (size - at));
    put(writer, bytes, 1 + size);
}

static bool put_value(Writer *writer, PyObject *value);

static bool put_items(Writer *writer, PyObject *const *items, Py_ssize_t count) {
    put_marked(writer, 0xDD, count, 4);
    for (Py_ssize_t index = 0; index < count; index++) {
        if (!put_value(writer, items[index])) return false;
    }
    return true;
}

static bool put_map(Writer *writer, PyObject *map) {
    PyObject *key, *value;
    put_marked(writer, 0xDF, PyDict_GET_SIZE(map), 4);
    for (Py_ssize_t place = 0; PyDict_Next(map, &place, &key, &value);) {
        if (!put_value(writer, key) || !put_value(writer, value)) return false;
    }
    return true;
}

static bool put_value(Writer *writer, PyObject *value) {
    if (value == Py_None || PyBool_Check(value)) {
        put_marked(writer, value == Py_None ? 0xC0 : value == Py_True ? 0xC3 : 0xC2, 0, 0);
    } else if (PyUnicode_Check(value)) {
        Py_ssize_t length;
        const char *text = PyUnicode_AsUTF8AndSize(value, &length);
        if (!text) return false;
        put_marked(writer, 0xDB, length, 4);
        put(writer, text, length);
    } else if (PyLong_Check(value)) {
        long long whole = PyLong_AsLongLong(value);
        if (whole == -1 && PyErr_Occurred()) return false;
        put_marked(writer, whole < 0 ? 0xD3 : 0xCF, whole, 8);
    } else if (PyFloat_Check(value)) {
        double real = PyFloat_AS_DOUBLE(value);
        uint64_t bits;
        memcpy(&bits, &real, sizeof bits);
        put_marked(writer, 0xCB, bits, 8);
    } else if (PyBytes_Check(value)) {
        put_marked(writer, 0xC6, PyBytes_GET_SIZE(value), 4);
        put(writer, PyBytes_AS_STRING(value), PyBytes_GET_SIZE(value));
    } else if (PyList_Check(value) || PyTuple_Check(value) || PyDict_Check(value)) {
        if (Py_EnterRecursiveCall(" in an argument")) return false;
        bool is_put = PyDict_Check(value) ? put_map(writer, value)
                                          : put_items(writer, PySequence_Fast_ITEMS(value), Py_SIZE(value));
        Py_LeaveRecursiveCall();
        return is_put;
    } else {
        PyErr_Format(PyExc_TypeError, "the SDK cannot be given a %T here", value);
        return false;
    }
    return true;
}

bool encode(PyObject *name, PyObject *const *values, Py_ssize_t count, guest_list_u8_t *bytes) {
    Writer writer = {0};
    if (name) put_marked(&writer, 0x81, 0, 0);
    if ((!name || put_value(&writer, name)) && put_items(&writer, values, count)) {
        *bytes = writer.bytes;
        return true;
    }
    free(writer.bytes.ptr);
    return false;
}

typedef struct {
    const uint8_t *at, *end;
    PyObject *parse_json;
} Reader;

/// NULL with an exception set, if there are not so many.
static const char *take(Reader *reader, uint64_t length) {
    if (length > (size_t)(reader->end - reader->at)) {
        PyErr_SetString(PyExc_SystemError, "a malformed answer");
        return NULL;
    }
    reader->at += length;
    return (const char *)reader->at - length;
}

/// An answer that is cut short gives 0, and fails at whatever is taken next.
static uint64_t number(Reader *reader, size_t size) {
    uint64_t value = 0;
    while (size-- > 0 && reader->at < reader->end) value = value << 8 | *reader->at++;
    return value;
}

static PyObject *read_value(Reader *reader);

static PyObject *read_text(Reader *reader, uint64_t length) {
    const char *text = take(reader, length);
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)length, NULL) : NULL;
}

static PyObject *read_list(Reader *reader, uint64_t count) {
    PyObject *list = PyList_New(0);
    while (list && count-- > 0) {
        PyObject *item = read_value(reader);
        if (!item || PyList_Append(list, item) != 0) Py_CLEAR(list);
        Py_XDECREF(item);
    }
    return list;
}

/// With `keys`, only the values are there to read.
static PyObject *read_map(Reader *reader, uint64_t count, PyObject *keys) {
    PyObject *map = PyDict_New();
    for (Py_ssize_t index = 0; map && (uint64_t)index < count; index++) {
        PyObject *key = keys ? Py_NewRef(PyList_GET_ITEM(keys, index)) : read_value(reader);
        PyObject *value = key ? read_value(reader) : NULL;
        if (!value || PyDict_SetItem(map, key, value) != 0) Py_CLEAR(map);
        Py_XDECREF(key);
        Py_XDECREF(value);
    }
    return map;
}

/// A table: an array of keys, and then the values of each row.
static PyObject *read_rows(Reader *reader, uint64_t length) {
    const uint8_t *start = (const uint8_t *)take(reader, length);
    Reader table = {start, reader->at};
    PyObject *keys = start ? read_value(&table) : NULL;
    PyObject *rows = keys && PyList_Size(keys) >= 0 ? PyList_New(0) : NULL;
    while (rows && table.at < table.end && PyList_GET_SIZE(keys) > 0) {
        PyObject *row = read_map(&table, PyList_GET_SIZE(keys), keys);
        if (!row || PyList_Append(rows, row) != 0) Py_CLEAR(rows);
        Py_XDECREF(row);
    }
    Py_XDECREF(keys);
    return rows;
}

static PyObject *read_marked(Reader *reader, uint8_t marker) {
    static const char json_key[] = "\xa4json";
    const size_t key_length = sizeof json_key - 1;
    if (marker == 0x81 && reader->parse_json && (size_t)(reader->end - reader->at) > key_length &&
        memcmp(reader->at, json_key, key_length) == 0) {
        reader->at += key_length;
        return PyObject_CallFunction(reader->parse_json, "N", read_value(reader));
    }
    switch (marker) {
    case 0x80 ... 0x8F:
        return read_map(reader, marker & 0x0F, NULL);
    case 0x90 ... 0x9F:
        return read_list(reader, marker & 0x0F);
    case 0xA0 ... 0xBF:
        return read_text(reader, marker & 0x1F);
    case 0xC0:
        return Py_None;
    case 0xC2 ... 0xC3:
        return PyBool_FromLong(marker & 1);
    case 0xC4 ... 0xC6: {
        uint64_t length = number(reader, 1U << (marker - 0xC4));
        const char *bytes = take(reader, length);
        return bytes ? PyBytes_FromStringAndSize(bytes, (Py_ssize_t)length) : NULL;
    }
    case 0xC9:
        // Its length, and then its type, of which there is one.
        return read_rows(reader, number(reader, 5) >> 8);
    case 0xCB: {
        uint64_t bits = number(reader, 8);
        double real;
        memcpy(&real, &bits, sizeof real);
        return PyFloat_FromDouble(real);
    }
    case 0xCC ... 0xCF:
        return PyLong_FromUnsignedLongLong(number(reader, 1U << (marker - 0xCC)));
    case 0xD0 ... 0xD3: {
        size_t size = 1U << (marker - 0xD0), unused = 64 - 8 * size;
        return PyLong_FromLongLong((int64_t)(number(reader, size) << unused) >> unused);
    }
    case 0xD9 ... 0xDB:
        return read_text(reader, number(reader, 1U << (marker - 0xD9)));
    case 0xDC ... 0xDD:
        return read_list(reader, number(reader, 2U << (marker - 0xDC)));
    case 0xDE ... 0xDF:
        return read_map(reader, number(reader, 2U << (marker - 0xDE)), NULL);
    case 0x00 ... 0x7F:
    case 0xE0 ... 0xFF:
        return PyLong_FromLong((int8_t)marker);
    default:
        return PyErr_Format(PyExc_SystemError, "an answer has the marker %d", marker);
    }
}

static PyObject *read_value(Reader *reader) {
    const char *marker = take(reader, 1);
    if (!marker || Py_EnterRecursiveCall(" in an answer")) return NULL;
    PyObject *value = read_marked(reader, *marker);
    Py_LeaveRecursiveCall();
    return value;
}

PyObject *decode(guest_list_u8_t *bytes, PyObject *parse_json) {
    Reader reader = {bytes->ptr, bytes->ptr + bytes->len, parse_json};
    PyObject *value = read_value(&reader);
    guest_list_u8_free(bytes);
    return value;
}
