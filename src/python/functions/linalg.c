/* The functions of linalg whose arguments are more than operands and options. The others come from
 * their descriptors alone. */
#include "python/functions/functions.h"

#include "ops/linalg/routine.h"
#include "python/convert.h"

static sk_linalg_options *options_of(const sk_request *request)
{
    return request->task.options;
}

static sk_status refuse(const sk_request *request, PyObject *type, const char *need,
                        PyObject *given)
{
    return SK_FAIL_WITH(type, "%s: %s, not %R", request->task.name, need, given);
}

static sk_status read_transposition(PyObject *object, sk_request *request)
{
    int64_t place = sk_find_word(object, (const char *[]){"N", "T", "C", NULL});
    if (object && PyIndex_Check(object)) {
        place = PyNumber_AsSsize_t(object, NULL);
        SK_TRY(PyErr_Occurred() ? SK_RAISED : SK_OK);
    }
    if (place < SK_AS_IT_IS || place > SK_ADJOINT) {
        return refuse(request, PyExc_ValueError, "trans must be 0, 1, 2, 'N', 'T' or 'C'", object);
    }
    options_of(request)->transposition = (sk_transposition)place;
    return SK_OK;
}

static sk_status read_lower(PyObject *object, sk_request *request)
{
    bool lower = false;
    SK_TRY(object ? sk_take_truth(Py_NewRef(object), &lower) : SK_OK);
    options_of(request)->upper = !lower;
    return SK_OK;
}

/* The items are borrowed from a tuple that the request holds, since a list could change. */
static sk_status unpack(sk_request *request, PyObject *pair, const char *need, PyObject *items[2])
{
    if (!PyTuple_Check(pair) && !PyList_Check(pair)) {
        return refuse(request, PyExc_TypeError, need, (PyObject *)Py_TYPE(pair));
    }
    request->held = PySequence_Tuple(pair);
    SK_TRY(sk_made(request->held));
    if (PyTuple_Size(request->held) != 2) {
        return SK_FAIL(SK_BAD_VALUE, "%s: %s", request->task.name, need);
    }
    items[0] = PyTuple_GetItem(request->held, 0);
    items[1] = PyTuple_GetItem(request->held, 1);
    return SK_OK;
}

static bool is_real_number(PyObject *object)
{
    return PyFloat_Check(object) || PyLong_Check(object) || PyArray_IsScalar(object, Floating) ||
           PyArray_IsScalar(object, Integer) ||
           (PyArray_IsZeroDim(object) && (PyArray_ISFLOAT((PyArrayObject *)object) ||
                                          PyArray_ISINTEGER((PyArrayObject *)object)));
}

static sk_status read_rcond(PyObject *number, sk_request *request)
{
    SK_TRY(sk_check_host_data(number, "the cutoff"));
    options_of(request)->rcond = PyFloat_AsDouble(number);
    return PyErr_Occurred() ? SK_RAISED : SK_OK;
}

static sk_status read_qr(sk_request *request, PyObject *const *given)
{
    enum { REDUCED, COMPLETE, ONLY_R, RAW };
    static const char *const modes[] = {"reduced", "complete", "r", "raw", NULL};
    int mode = REDUCED;
    SK_TRY(sk_read_word(&request->task, "mode", modes, given[1], &mode));
    *options_of(request) = (sk_linalg_options){.vectors = mode == REDUCED || mode == COMPLETE,
                                               .full = mode == COMPLETE,
                                               .raw = mode == RAW};
    request->result_type = mode == RAW ? NULL : request->result_type;
    return SK_OK;
}

/* NumPy tells rtol=None from no rtol. The signature shows the latter as an ellipsis. */
static sk_status read_pinv(sk_request *request, PyObject *const *given)
{
    PyObject *rtol = given[3] == Py_Ellipsis ? NULL : given[3];
    PyObject *cutoff = rtol ? rtol : given[1];
    if (sk_is_given(given[1]) && rtol) {
        return SK_FAIL(SK_BAD_VALUE, "pinv: rcond and rtol cannot both be given");
    }
    if (!sk_is_given(cutoff)) {
        options_of(request)->cutoff = rtol ? SK_CUTOFF_BY_SIZE : SK_DEFAULT_CUTOFF;
        return SK_OK;
    }
    if (is_real_number(cutoff)) {
        return read_rcond(cutoff, request);
    }
    request->task.names[1] = rtol ? "rtol" : "rcond";
    request->objects[1] = cutoff;
    return SK_OK;
}

static sk_status read_lstsq(sk_request *request, PyObject *const *given)
{
    PyObject *rcond = given[2];
    if (!sk_is_given(rcond)) {
        options_of(request)->cutoff = SK_DEFAULT_CUTOFF;
        return SK_OK;
    }
    return is_real_number(rcond)
               ? read_rcond(rcond, request)
               : refuse(request, PyExc_TypeError, "rcond must be a real number on the host",
                        (PyObject *)Py_TYPE(rcond));
}

static sk_status read_lu_solve(sk_request *request, PyObject *const *given)
{
    PyObject *pair[2] = {0};
    SK_TRY(unpack(request, given[0], "lu_and_piv must be the pair (lu, piv)", pair));
    request->objects[SK_A] = pair[0];
    request->objects[SK_EXTRA] = pair[1];
    return read_transposition(given[2], request);
}

static sk_status read_cho_solve(sk_request *request, PyObject *const *given)
{
    PyObject *pair[2] = {0};
    SK_TRY(unpack(request, given[0], "c_and_lower must be the pair (c, lower)", pair));
    request->objects[SK_A] = pair[0];
    return read_lower(pair[1], request);
}

static sk_status read_solve_triangular(sk_request *request, PyObject *const *given)
{
    SK_TRY(read_transposition(given[2], request));
    return read_lower(given[3], request);
}

#define NO_EFFECT "overwrite_b?, check_finite?, *, out, " SK_KEYWORDS

const sk_function sk_linalg_functions[] = {
    {.op = &sk_qr_op, "a, mode?, *, " SK_KEYWORDS, read_qr},
    {.op = &sk_pinv_op, "a, rcond?, hermitian?, *, rtol, " SK_KEYWORDS, read_pinv},
    {.op = &sk_lstsq_op, "a, b, rcond?, *, " SK_KEYWORDS, read_lstsq},
    {.op = &sk_lu_solve_op, "lu_and_piv, b, trans?, " NO_EFFECT, read_lu_solve},
    {.op = &sk_cho_solve_op, "c_and_lower, b, " NO_EFFECT, read_cho_solve},
    {.op = &sk_solve_triangular_op,
     "a, b, trans?, lower?, unit_diagonal?, " NO_EFFECT,
     read_solve_triangular},
    {0},
};
