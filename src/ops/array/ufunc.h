/* The table of elementwise functions, and NumPy's rules for their dtypes. */
#pragma once

#include "core/view.h"
#include "kernels/array/ufuncs.h"

typedef struct {
    int inputs, kinds, traits;
} sk_ufunc_info;

extern const sk_ufunc_info sk_ufuncs[SK_UFUNC_COUNT];
extern const char *const sk_ufunc_names[SK_UFUNC_COUNT + 1];

/* A Python number is weak: it has the widest dtype of its kind, and only that kind counts. */
typedef struct {
    sk_dtype dtype;
    bool is_weak;
} sk_input_type;

/* The dtypes that the inputs are converted to, and that of the functor's value. */
typedef struct {
    sk_dtype inputs[SK_UFUNC_INPUTS], result;
} sk_loop;

/* The result starts as the dtype that the caller asks for, or as SK_DTYPE_COUNT. */
sk_status sk_find_loop(sk_ufunc ufunc, const sk_input_type *inputs, sk_loop *loop);
