/* DeviceArray's operators, other than @. Their results are ours, whatever the other operand is. */
#include "python/array/operators.h"

#include "python/functions/functions.h"
#include "python/fuse/trace.h"
#include "python/streaming/batched.h"

/* `b` and `out` may be NULL. */
static PyObject *apply(sk_ufunc ufunc, PyObject *a, PyObject *b, PyObject *out)
{
    sk_request request;
    sk_start_ufunc(&request, ufunc, SK_DTYPE_COUNT, NULL);
    sk_call_allow_chunks(&request.call, request.task.name, NULL);
    request.objects[0] = a;
    request.objects[1] = b;
    request.objects[SK_UFUNC_INPUTS] = out;
    request.task.names[0] = request.task.names[SK_UFUNC_INPUTS] = "the left operand";
    request.task.names[1] = "the right operand";
    return sk_request_finish(&request, sk_read_ufunc_inputs(&request));
}

static PyObject *apply_binary(sk_ufunc ufunc, PyObject *a, PyObject *b, const char *method,
                              const char *reflected)
{
    return sk_takes_operator(a, b, method, reflected) ? apply(ufunc, a, b, NULL) : sk_decline();
}

/* As in NumPy, the other operand gets no turn: Python would bind the name to its result. */
static PyObject *apply_in_place(sk_ufunc ufunc, PyObject *a, PyObject *b)
{
    /* In a formula's x[i] += y, x[i] is read-only, and Python then assigns the result to it. */
    const bool is_new = sk_is_traced_scalar(a) || (sk_is_traced(a) && sk_view_of(a)->readonly);
    return sk_is_array_like(b) ? apply(ufunc, a, b, is_new ? NULL : a) : sk_decline();
}

/* NOLINTBEGIN(bugprone-macro-parentheses): these are no expressions */
#define DEFINE_BINARY(slot, ufunc, method)                                                         \
    PyObject *sk_array_##slot(PyObject *a, PyObject *b)                                            \
    {                                                                                              \
        return apply_binary(sk_ufunc_##ufunc, a, b, "__" method "__", "__r" method "__");          \
    }                                                                                              \
    PyObject *sk_array_inplace_##slot(PyObject *a, PyObject *b)                                    \
    {                                                                                              \
        return apply_in_place(sk_ufunc_##ufunc, a, b);                                             \
    }

#define DEFINE_UNARY(slot, ufunc)                                                                  \
    PyObject *sk_array_##slot(PyObject *a)                                                         \
    {                                                                                              \
        return apply(sk_ufunc_##ufunc, a, NULL, NULL);                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

SK_BINARY_OPERATORS(DEFINE_BINARY)
SK_UNARY_OPERATORS(DEFINE_UNARY)

PyObject *sk_array_power(PyObject *a, PyObject *b, PyObject *modulus)
{
    return modulus == Py_None ? apply_binary(sk_ufunc_pow, a, b, "__pow__", "__rpow__")
                              : sk_decline();
}

PyObject *sk_array_inplace_power(PyObject *a, PyObject *b, PyObject *Py_UNUSED(modulus))
{
    return apply_in_place(sk_ufunc_pow, a, b);
}

PyObject *sk_array_compare(PyObject *self, PyObject *other, int operation)
{
    static const struct {
        sk_ufunc ufunc;
        const char *reflected;
    } comparisons[] = {
        [Py_LT] = {sk_ufunc_less, "__gt__"},    [Py_LE] = {sk_ufunc_less_equal, "__ge__"},
        [Py_EQ] = {sk_ufunc_equal, "__eq__"},   [Py_NE] = {sk_ufunc_not_equal, "__ne__"},
        [Py_GT] = {sk_ufunc_greater, "__lt__"}, [Py_GE] = {sk_ufunc_greater_equal, "__le__"}};
    const char *reflected = comparisons[operation].reflected;
    return apply_binary(comparisons[operation].ufunc, self, other, reflected, reflected);
}
