/* NumPy's dispatch, most methods, pickling and printing. They are tables and formats, so they lead
 * to Python modules, which are imported on first use. */
#include "python/array/array.h"

#include "python/convert.h"
#include "python/functions/functions.h"
#include "python/interop/operand.h"

/* ---- NumPy ---- */

static PyObject *dispatch(const char *name, PyObject *args, PyObject *kwargs)
{
    PyObject *function = sk_import("skcuda_c._dispatch", name);
    return SK_DERIVE(function, PyObject_Call(function, args, kwargs));
}

PyObject *sk_array_function(PyObject *Py_UNUSED(self), PyObject *args)
{
    return dispatch("array_function", args, NULL);
}

/* `host * x` arrives as (x, ufunc, "__call__", host, x), and Python would cost more than the call.
 * Gives our function, borrowed, or NULL for all that is not as plain. */
static PyObject *find_function(PyObject *args)
{
    PyObject *method = PyTuple_Size(args) > 3 ? PyTuple_GetItem(args, 2) : Py_None;
    bool is_plain =
        PyUnicode_Check(method) && PyUnicode_CompareWithASCIIString(method, "__call__") == 0;
    for (Py_ssize_t i = 3; is_plain && i < PyTuple_Size(args); ++i) {
        PyObject *input = PyTuple_GetItem(args, i);
        is_plain = sk_is_array(input) || PyArray_CheckExact(input) || PyArray_IsAnyScalar(input);
    }
    PyObject *functions = is_plain ? sk_import_once("_dispatch", "UFUNCS") : NULL;
    return functions ? PyDict_GetItem(functions, PyTuple_GetItem(args, 1)) : NULL;
}

static PyObject *array_ufunc(PyObject *Py_UNUSED(none), PyObject *args, PyObject *kwargs)
{
    PyObject *function = kwargs && PyDict_Size(kwargs) ? NULL : find_function(args);
    if (!function) {
        return PyErr_Occurred() ? NULL : dispatch("array_ufunc", args, kwargs);
    }
    PyObject *inputs = PyTuple_GetSlice(args, 3, PyTuple_Size(args));
    return SK_DERIVE(inputs, PyObject_Call(function, inputs, NULL));
}

/* NumPy looks for __array_ufunc__ on the type, and finds the function. The operators of CuPy, Dask
 * and masked arrays look on the array, and find None, which makes them defer to ours. Otherwise
 * CuPy would take the array for its own, and fail on a conjugated view. */
static PyObject *get_ufunc_hook(PyObject *Py_UNUSED(self), PyObject *array,
                                PyObject *Py_UNUSED(type))
{
    static PyMethodDef hook = SK_KEYWORD_METHOD("__array_ufunc__", array_ufunc);
    return array ? Py_NewRef(Py_None) : PyCFunction_New(&hook, NULL);
}

/* ---- Methods that are functions of _array/methods.py ---- */

static const char *const method_names[] = {"__array_namespace__",
                                           "all",
                                           "any",
                                           "argmax",
                                           "argmin",
                                           "argsort",
                                           "clip",
                                           "conjugate",
                                           "cumprod",
                                           "cumsum",
                                           "diagonal",
                                           "dot",
                                           "fill",
                                           "flatten",
                                           "max",
                                           "mean",
                                           "min",
                                           "nonzero",
                                           "prod",
                                           "ravel",
                                           "repeat",
                                           "round",
                                           "sort",
                                           "squeeze",
                                           "std",
                                           "sum",
                                           "swapaxes",
                                           "take",
                                           "to_device",
                                           "tolist",
                                           "trace",
                                           "var"};

typedef struct {
    PyObject_HEAD
    const char *name;
} descriptor;

static PyObject *get_method(PyObject *self, PyObject *array, PyObject *Py_UNUSED(type))
{
    static PyObject *bind;
    bind = bind ? bind : sk_import("types", "MethodType");
    PyObject *function = bind ? sk_import_once("_array.methods", ((descriptor *)self)->name) : NULL;
    return function && array ? PyObject_CallFunctionObjArgs(bind, function, array, NULL)
                             : Py_XNewRef(function);
}

/* The array type is immutable, so the descriptors go in its dict. */
static bool add_descriptors(const char *kind, descrgetfunc get, const char *const *names, int count)
{
    PyType_Spec spec = {kind, sizeof(descriptor), 0,
                        SK_TYPE_FLAGS | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                        (PyType_Slot[]){{Py_tp_descr_get, get}, {0}}};
    PyObject *type = PyType_FromSpec(&spec);
    PyObject *dict = type ? PyObject_GenericGetDict((PyObject *)sk_py.array_type, NULL) : NULL;
    bool done = dict;
    for (int i = 0; done && i < count; ++i) {
        descriptor *each = (descriptor *)PyType_GenericAlloc((PyTypeObject *)type, 0);
        if (each) {
            each->name = names[i];
        }
        done = each && PyDict_SetItemString(dict, names[i], (PyObject *)each) == 0;
        Py_XDECREF((PyObject *)each);
    }
    Py_XDECREF(dict);
    Py_XDECREF(type);
    PyType_Modified(sk_py.array_type);
    return done;
}

bool sk_array_add_descriptors(void)
{
    static const char *const hook = "__array_ufunc__";
    return add_descriptors("skcuda_c._core._UfuncHook", get_ufunc_hook, &hook, 1) &&
           add_descriptors("skcuda_c._core._Method", get_method, method_names,
                           SK_COUNT(method_names));
}

/* ---- pickle ---- */

PyObject *sk_array_reduce(PyObject *self, PyObject *protocol)
{
    return sk_call_python("skcuda_c._pickling", "reduce_array", protocol ? "(OO)" : "(O)", self,
                          protocol);
}

/* ---- text ---- */

PyObject *sk_array_headline(PyObject *self, PyObject *Py_UNUSED(unused))
{
    const sk_array *array = (sk_array *)self;
    char device[32] = "cpu";
    if (array->device) {
        snprintf(device, sizeof device, "cuda:%d", array->device->ordinal);
    }
    return PyUnicode_FromFormat("DeviceArray %s %s on %s%s", sk_dtypes[array->view.dtype].name,
                                sk_shape_format(&array->view.shape).text, device,
                                array->view.conjugated ? ", conjugated" : "");
}

static PyObject *show(PyObject *self, const char *form)
{
    PyObject *text = sk_call_python("skcuda_c._output.display", form, "(O)", self);
    if (text || !PyErr_ExceptionMatches(PyExc_Exception)) {
        return text;
    }
    PyErr_Clear(); /* nothing can be imported while Python exits */
    return sk_array_headline(self, NULL);
}

PyObject *sk_array_repr(PyObject *self)
{
    return show(self, "array_repr");
}

PyObject *sk_array_html(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return show(self, "array_html");
}

static sk_status append_axis(sk_view *view, int64_t extent, int64_t stride)
{
    if (extent == 1) {
        return SK_OK;
    }
    if (view->shape.ndim == SK_MAX_DIMS) {
        return SK_FAIL(SK_BAD_VALUE, "the edges have more than %d axes", SK_MAX_DIMS);
    }
    view->strides[view->shape.ndim] = stride;
    view->shape.extents[view->shape.ndim++] = extent;
    return SK_OK;
}

/* A long axis becomes two: which end, and where in that end. */
static sk_status keep_edges(const sk_view *whole, int64_t width, sk_view *edges)
{
    *edges = *whole;
    edges->shape.ndim = 0;
    for (int i = 0; i < whole->shape.ndim; ++i) {
        const int64_t extent = whole->shape.extents[i];
        const bool is_long = extent - width > width;
        SK_TRY(is_long ? append_axis(edges, 2, (extent - width) * whole->strides[i]) : SK_OK);
        SK_TRY(append_axis(edges, is_long ? width : extent, whole->strides[i]));
    }
    return SK_OK;
}

PyObject *sk_array_edges(PyObject *self, PyObject *argument)
{
    int64_t width = 0;
    sk_view edges;
    sk_status status = sk_to_integer(argument, "width", &width);
    status = status == SK_OK ? keep_edges(sk_view_of(self), sk_max(width, 1), &edges) : status;
    return status == SK_OK ? sk_array_view(self, &edges) : sk_raise(status);
}
