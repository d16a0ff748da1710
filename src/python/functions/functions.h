/* The functions that need a reader of their own, and the @ operators. */
#pragma once

#include "python/call/function.h"

#include "kernels/array/ufuncs.h"

extern const sk_function sk_product_functions[], sk_fft_functions[], sk_linalg_functions[],
    sk_norm_functions[], sk_ufunc_functions[], sk_array_functions[];
extern PyMethodDef sk_fft_cache_functions[];

PyObject *sk_array_matmul(PyObject *a, PyObject *b);
PyObject *sk_array_matmul_in_place(PyObject *a, PyObject *b);

/* A request for a ufunc whose new result is a DeviceArray. `dtype` is SK_DTYPE_COUNT unless one is
 * asked for, as it must be for a copy. The caller gives it its objects and their names, and then
 * has them read. */
void sk_start_ufunc(sk_request *request, sk_ufunc ufunc, sk_dtype dtype, PyObject *stream);
sk_status sk_read_ufunc_inputs(sk_request *request);

/* One of Python's own numbers, as a kernel takes it for that dtype. */
sk_status sk_to_scalar(PyObject *number, sk_dtype dtype, sk_scalar *scalar);
