#include "ops/array/ufunc.h"

#define INFO(name, inputs, kinds, traits) {inputs, kinds, traits},
#define NAME(name, inputs, kinds, traits) #name,

const sk_ufunc_info sk_ufuncs[] = {SK_UFUNCS(INFO)};
const char *const sk_ufunc_names[] = {SK_UFUNCS(NAME) NULL};

static int kind_of(sk_dtype dtype)
{
    return dtype == SK_BOOL        ? SK_BOOLS
           : !sk_is_inexact(dtype) ? SK_INTEGERS
           : dtype == SK_FLOAT16   ? SK_HALVES
           : sk_is_complex(dtype)  ? SK_COMPLEXES
                                   : SK_WIDE_FLOATS;
}

/* NumPy 2's rule: a number takes the arrays' dtype, unless it is of a higher kind. */
static sk_dtype beside(sk_dtype number, sk_dtype arrays)
{
    if (sk_is_inexact(arrays)) {
        return sk_is_complex(number) ? sk_promote(arrays, SK_COMPLEX64) : arrays;
    }
    return kind_of(number) > kind_of(arrays) ? number : arrays;
}

static sk_status refuse(sk_ufunc ufunc, const sk_input_type *inputs, sk_dtype asked)
{
    char types[96] = "";
    for (int i = 0; i < sk_ufuncs[ufunc].inputs; ++i) {
        sk_append(types, sizeof types, "%s%s", i ? " and " : "", sk_dtypes[inputs[i].dtype].name);
    }
    if (asked != SK_DTYPE_COUNT) {
        sk_append(types, sizeof types, " with dtype=%s", sk_dtypes[asked].name);
    }
    return SK_FAIL(SK_BAD_TYPE, "%s is not defined for %s", sk_ufunc_names[ufunc], types);
}

/* SK_DTYPE_COUNT if there is none. */
static sk_dtype first_to_hold(const sk_ufunc_info *info, const sk_dtype *dtypes, int count)
{
    sk_dtype widest = SK_BOOL;
    for (int i = 0; i < count; ++i) {
        widest = dtypes[i] > widest ? dtypes[i] : widest;
    }
    if (widest == SK_BOOL && info->traits & SK_REFUSES_BOOL) {
        return SK_DTYPE_COUNT;
    }
    sk_dtype dtype =
        !sk_is_inexact(widest) && info->traits & SK_WIDENS_INTEGERS ? SK_FLOAT64 : widest;
    for (; dtype < SK_DTYPE_COUNT; ++dtype) {
        bool holds = kind_of(dtype) & info->kinds;
        for (int i = 0; i < count && holds; ++i) {
            holds = dtypes[i] == dtype || sk_promote(dtype, dtypes[i]) == dtype;
        }
        if (holds) {
            break;
        }
    }
    return dtype;
}

static bool can_compute_in(const sk_ufunc_info *info, const sk_input_type *inputs, int count,
                           sk_dtype dtype)
{
    bool can = kind_of(dtype) & info->kinds;
    for (int i = 0; i < count; ++i) {
        can &= sk_can_store(inputs[i].is_weak ? beside(inputs[i].dtype, dtype) : inputs[i].dtype,
                            dtype);
    }
    return can;
}

sk_status sk_find_loop(sk_ufunc ufunc, const sk_input_type *inputs, sk_loop *loop)
{
    const sk_ufunc_info *info = &sk_ufuncs[ufunc];
    const int tested =
        info->traits & SK_TESTS_ALL ? info->inputs : !!(info->traits & SK_TESTS_FIRST);
    const int count = info->inputs - tested;
    const sk_input_type *values = inputs + tested;
    const sk_dtype asked = loop->result;
    *loop = (sk_loop){0};

    sk_dtype arrays = SK_BOOL;
    sk_dtype *dtypes = loop->inputs + tested;
    for (int i = 0; i < count; ++i) {
        if (!values[i].is_weak) {
            arrays = arrays == SK_BOOL ? values[i].dtype : sk_promote(arrays, values[i].dtype);
        }
    }
    for (int i = 0; i < count; ++i) {
        dtypes[i] = values[i].is_weak ? beside(values[i].dtype, arrays) : values[i].dtype;
    }
    const bool is_forced = asked != SK_DTYPE_COUNT && !(info->traits & SK_GIVES_BOOL);
    const bool drops_imaginary = info->traits & SK_GIVES_REAL && sk_is_complex(dtypes[0]);
    const sk_dtype dtype = !is_forced        ? first_to_hold(info, dtypes, count)
                           : drops_imaginary ? sk_promote(dtypes[0], asked)
                                             : asked;
    if (is_forced ? !can_compute_in(info, values, count, dtype) : dtype == SK_DTYPE_COUNT) {
        return refuse(ufunc, inputs, asked);
    }
    const bool is_exact = info->traits & SK_EXACT_INTEGERS && sk_is_inexact(dtype) &&
                          !sk_is_inexact(dtypes[0]) && !sk_is_inexact(dtypes[1]);
    for (int i = 0; i < count; ++i) {
        dtypes[i] = !is_exact ? dtype : dtypes[i] == SK_UINT64 ? SK_UINT64 : SK_INT64;
    }
    loop->result = info->traits & SK_GIVES_BOOL   ? SK_BOOL
                   : info->traits & SK_GIVES_REAL ? sk_real_dtype(dtype)
                                                  : dtype;
    return asked == SK_DTYPE_COUNT || asked == loop->result ? SK_OK : refuse(ufunc, inputs, asked);
}
