/* The eighteen transforms, which are six families over one axis, two or any number; the shifts; and
 * the frequencies. */
#include "python/functions/functions.h"

#include "ops/fft/fft.h"
#include "python/convert.h"

enum { LENGTHS = 1, AXES, NORM }; /* places among a transform's arguments */

static sk_status import_and_read_norm(sk_request *request, PyObject *norm)
{
    sk_fft *work = request->task.options;
    SK_TRY(sk_request_import(request));
    static const char *const names[] = {"backward", "ortho", "forward", NULL};
    int place = 0;
    SK_TRY(sk_read_word(&request->task, "norm", names, sk_is_given(norm) ? norm : NULL, &place));
    work->scaling = work->inverse ? SK_BY_POINTS - place : SK_BY_ONE + place;
    return SK_OK;
}

static sk_status read_one_axis(sk_request *request, PyObject *const *given)
{
    SK_TRY(import_and_read_norm(request, given[NORM]));
    sk_fft *work = request->task.options;
    const sk_shape *input = &request->task.operands[0]->shape;
    work->axes.ndim = 1;
    work->axes.extents[0] = -1;
    SK_TRY(given[AXES] ? sk_to_integer(given[AXES], "axis", work->axes.extents) : SK_OK);
    SK_TRY(sk_resolve_axes(&work->axes, input->ndim));
    sk_fft_default_lengths(work, input);
    return sk_is_given(given[LENGTHS]) ? sk_to_integer(given[LENGTHS], "n", work->lengths.extents)
                                       : SK_OK;
}

/* As in NumPy, None keeps the default length, and -1 stands for the input's. */
static sk_status read_length(PyObject *item, int i, const sk_shape *input, sk_fft *work)
{
    int64_t *length = &work->lengths.extents[i];
    SK_TRY(item == Py_None ? SK_OK : sk_to_integer(item, "s", length));
    *length = *length == -1 ? input->extents[work->axes.extents[i]] : *length;
    return SK_OK;
}

/* Without axes, the last are meant: two, or as many as the tuple s has lengths, or all. */
static sk_status read_listed_axes(const sk_task *task, bool is_2d, PyObject *s,
                                  PyObject *given_axes)
{
    sk_fft *work = task->options;
    const sk_shape *input = &task->operands[0]->shape;
    sk_shape *axes = &work->axes;
    const int ndim = input->ndim;
    const Py_ssize_t count = s ? PyTuple_Size(s) : ndim;
    SK_TRY(sk_check_ndim(count));
    axes->ndim = is_2d && !given_axes ? 2 : (int)count;
    for (int i = 0; i < axes->ndim; ++i) {
        axes->extents[i] = i - axes->ndim;
    }
    SK_TRY(sk_is_given(given_axes) ? sk_to_integers(given_axes, "axes", axes) : SK_OK);
    SK_TRY(sk_resolve_axes(axes, ndim));
    if (s && count != axes->ndim) {
        return SK_FAIL_WITH(PyExc_ValueError,
                            "%s: s is %R and axes is %s, which have different lengths", task->name,
                            s, sk_shape_format(axes).text);
    }
    sk_fft_default_lengths(work, input);
    for (int i = 0; s && i < count; ++i) {
        SK_TRY(read_length(PyTuple_GetItem(s, i), i, input, work));
    }
    return SK_OK;
}

/* SciPy takes a number for a sequence of one. */
static sk_status read_axes(sk_request *request, PyObject *const *given, bool is_2d)
{
    SK_TRY(import_and_read_norm(request, given[NORM]));
    PyObject *s = given[LENGTHS];
    if (!sk_is_given(s)) {
        return read_listed_axes(&request->task, is_2d, NULL, given[AXES]);
    }
    const bool is_sequence = PySequence_Check(s) && !PyArray_IsZeroDim(s);
    const Py_ssize_t count = is_sequence ? PySequence_Size(s) : 1;
    SK_TRY(count < 0 ? SK_RAISED : sk_check_ndim(count)); /* before a long one is copied */
    request->held = is_sequence ? PySequence_Tuple(s) : PyTuple_Pack(1, s);
    SK_TRY(sk_made(request->held));
    return read_listed_axes(&request->task, is_2d, request->held, given[AXES]);
}

static sk_status read_two_axes(sk_request *request, PyObject *const *given)
{
    return read_axes(request, given, true);
}

static sk_status read_any_axes(sk_request *request, PyObject *const *given)
{
    return read_axes(request, given, false);
}

static sk_status read_shift(sk_request *request, PyObject *const *given)
{
    SK_TRY(sk_request_import(request));
    sk_fft_shift *shift = request->task.options;
    return sk_list_axes(given[1], "axes", request->task.operands[0]->shape.ndim, &shift->along);
}

/* clang-format off */
#define TRANSFORM(name, axes, reader, ...)                                                         \
    {name, &sk_fft_op, "a, " axes ", norm?, out?, *, stream, progress", reader,                    \
     .defaults = &(const sk_fft){__VA_ARGS__}}
#define FAMILY(name, ...)                                                                          \
    TRANSFORM(name, "n?, axis?", read_one_axis, __VA_ARGS__),                                      \
    TRANSFORM(name "2", "s?, axes?", read_two_axes, __VA_ARGS__),                                  \
    TRANSFORM(name "n", "s?, axes?", read_any_axes, __VA_ARGS__)

const sk_function sk_fft_functions[] = {
    FAMILY("fft", .kind = SK_COMPLEX_TO_COMPLEX),
    FAMILY("ifft", .kind = SK_COMPLEX_TO_COMPLEX, .inverse = true),
    FAMILY("rfft", .kind = SK_REAL_TO_COMPLEX),
    FAMILY("irfft", .kind = SK_COMPLEX_TO_REAL, .inverse = true),
    FAMILY("hfft", .kind = SK_COMPLEX_TO_REAL),
    FAMILY("ihfft", .kind = SK_REAL_TO_COMPLEX, .inverse = true),
    {"fftshift", &sk_fft_shift_op, "x, axes?, *, stream", .read = read_shift},
    {"ifftshift", &sk_fft_shift_op, "x, axes?, *, stream", read_shift,
     .defaults = &(const sk_fft_shift){.back = true}},
    {"fftfreq", &sk_fft_frequencies_op, "n, d?, *, dtype, device, stream",
     .defaults = &(const sk_fft_frequencies){.d = 1, .dtype = SK_FLOAT64}},
    {"rfftfreq", &sk_fft_frequencies_op, "n, d?, *, dtype, device, stream",
     .defaults = &(const sk_fft_frequencies){.d = 1, .dtype = SK_FLOAT64, .is_half = true}},
    {0},
};
/* clang-format on */
