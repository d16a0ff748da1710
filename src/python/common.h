/* What every file of the extension module needs. Include it first, as Python.h asks.
 *
 * Functions here return an sk_status like the layers below, with SK_RAISED for an exception that is
 * already set. They need the GIL unless they say otherwise. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL sk_numpy_api
#ifndef SK_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include "core/process.h"
#include "core/view.h"

_Static_assert(sizeof(npy_intp) == sizeof(int64_t), "CUDA needs a 64-bit host");

/* One for the process, like the CUDA state beneath it and like NumPy's own. */
typedef struct {
    PyObject *numpy;
    PyTypeObject *array_type, *device_type, *stream_type, *event_type, *graph_type, *module_type;
    PyTypeObject *sparse_type, *plan_type, *fused_type;
    PyObject *cuda_error, *library_not_found, *linalg_error, *no_gpu_warning;
    PyObject *tracked_error; /* for an operand that PyTorch or JAX traces or differentiates */
} sk_module_state;

extern sk_module_state sk_py;

/* Sets the exception for a failed status, and returns NULL. */
PyObject *sk_raise(sk_status status);

/* As SK_FAIL, for any type of exception. The arguments are those of PyErr_Format. */
#define SK_FAIL_WITH(...) (PyErr_Format(__VA_ARGS__), SK_RAISED)

static inline PyObject *sk_none_or_raise(sk_status status)
{
    return status == SK_OK ? Py_NewRef(Py_None) : sk_raise(status);
}

/* The status of a Python call that returned `result`. */
static inline sk_status sk_made(const void *result)
{
    return result ? SK_OK : SK_RAISED;
}

/* The same for a result of no further use, which is released. */
static inline sk_status sk_discard(PyObject *result)
{
    Py_XDECREF(result);
    return sk_made(result);
}

/* These release `object`, which may be NULL, and pass on what was computed from it. */
static inline sk_status sk_release_after(PyObject *object, sk_status status)
{
    Py_XDECREF(object);
    return status;
}

static inline PyObject *sk_release_for(PyObject *object, PyObject *result)
{
    Py_XDECREF(object);
    return result;
}

/* The last use of a variable that holds a new reference, which is then released. If it holds the
 * NULL of a call that failed, `use` is not evaluated, and that failure is the outcome. The first is
 * for a use that yields a status, and the second for one that yields a new reference. */
#define SK_CONSUME(object, use) sk_release_after(object, (object) ? (use) : SK_RAISED)
#define SK_DERIVE(object, use) sk_release_for(object, (object) ? (use) : NULL)

static inline sk_status sk_check_signals(void)
{
    return PyErr_CheckSignals() < 0 ? SK_RAISED : SK_OK;
}

/* Runs `action`, which must not touch Python. Exit waits for it, if a daemon thread is in it. */
#define SK_RELEASING_GIL(action)                                                                   \
    do {                                                                                           \
        sk_work_begin();                                                                           \
        PyThreadState *thread = PyEval_SaveThread();                                               \
        (action);                                                                                  \
        sk_work_end();                                                                             \
        PyEval_RestoreThread(thread);                                                              \
    } while (0)

#define SK_WITHOUT_GIL(status, action) SK_RELEASING_GIL((status) = (action))

/* An entry of a method table, for a function of (self, args, kwargs). No table holds a docstring:
 * see docstrings.h. */
#define SK_KEYWORD_METHOD(name, function)                                                          \
    {                                                                                              \
        name, (PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS, NULL          \
    }

#define SK_TYPE_FLAGS (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE)

/* from module import name */
PyObject *sk_import(const char *module, const char *name);

/* module.name(...), where `format` is Py_BuildValue's for the tuple of arguments. */
PyObject *sk_call_python(const char *module, const char *name, const char *format, ...);

/* A borrowed string for a literal, which is made once. A lookup by a new one is far slower. */
PyObject *sk_name(const char *literal);

/* object.name, and object.name(argument), where `argument` may be NULL. The name is a literal. */
PyObject *sk_attribute(PyObject *object, const char *name);
PyObject *sk_call_method(PyObject *object, const char *name, PyObject *argument);

/* The attribute again, but this takes over `object`, which may be the NULL of a call that failed.
 */
PyObject *sk_take_attribute(PyObject *object, const char *name);

PyObject *sk_make_library_not_found(void);

/* The last step of each type's destructor. */
void sk_free_object(PyObject *object);
