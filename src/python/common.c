#include "python/common.h"

sk_module_state sk_py;

PyObject *sk_raise(sk_status status)
{
    PyObject *const types[] = {
        [SK_BAD_VALUE] = PyExc_ValueError,         [SK_BAD_TYPE] = PyExc_TypeError,
        [SK_BAD_INDEX] = PyExc_IndexError,         [SK_NO_MEMORY] = PyExc_MemoryError,
        [SK_NO_LIBRARY] = sk_py.library_not_found, [SK_NO_DEVICE] = sk_py.cuda_error,
        [SK_CUDA_FAILED] = sk_py.cuda_error,       [SK_BAD_MATRIX] = sk_py.linalg_error,
        [SK_BAD_STATE] = PyExc_RuntimeError,
    };
    if (status != SK_RAISED) {
        PyObject *text = PyUnicode_DecodeFSDefault(sk_message()); /* it may hold paths */
        if (text) {
            PyErr_SetObject(types[status], text);
            Py_DECREF(text);
        }
    }
    return NULL;
}

PyObject *sk_name(const char *literal)
{
    enum { SLOTS = 509 }; /* several times as many as the module has names */
    static struct {
        const char *literal;
        PyObject *name;
    } known[SLOTS];
    size_t i = (uintptr_t)literal % SLOTS;
    while (known[i].name && known[i].literal != literal) {
        i = (i + 1) % SLOTS;
    }
    if (!known[i].name) {
        known[i].literal = literal;
        known[i].name = PyUnicode_InternFromString(literal);
    }
    return known[i].name;
}

PyObject *sk_attribute(PyObject *object, const char *name)
{
    PyObject *key = sk_name(name);
    return key ? PyObject_GetAttr(object, key) : NULL;
}

PyObject *sk_call_method(PyObject *object, const char *name, PyObject *argument)
{
    return PyObject_CallMethodObjArgs(object, sk_name(name), argument, NULL);
}

PyObject *sk_take_attribute(PyObject *object, const char *name)
{
    return SK_DERIVE(object, sk_attribute(object, name));
}

PyObject *sk_import(const char *module, const char *name)
{
    PyObject *home = PyImport_ImportModule(module);
    return SK_DERIVE(home, PyObject_GetAttrString(home, name));
}

PyObject *sk_call_python(const char *module, const char *name, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    PyObject *args = Py_VaBuildValue(format, values);
    va_end(values);
    PyObject *function = args ? sk_import(module, name) : NULL;
    return sk_release_for(args, SK_DERIVE(function, PyObject_CallObject(function, args)));
}

void sk_free_object(PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    const freefunc release = (freefunc)PyType_GetSlot(type, Py_tp_free);
    release(object);
    Py_DECREF(type);
}
