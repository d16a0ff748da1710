/* The elementwise functions. Each is one row here and one functor of its name in ufuncs.cuh. Shared
 * as interface.h is. */
#pragma once

enum { SK_UFUNC_INPUTS = 3 };

/* The kinds of dtype that a function computes in. As in NumPy, it takes the first such dtype that
 * holds every input. */
enum {
    SK_BOOLS = 1,
    SK_INTEGERS = 2,
    SK_HALVES = 4,
    SK_WIDE_FLOATS = 8,
    SK_COMPLEXES = 16,
    SK_FLOATS = SK_HALVES | SK_WIDE_FLOATS,
    SK_BITS = SK_BOOLS | SK_INTEGERS,
    SK_REALS = SK_INTEGERS | SK_FLOATS,
    SK_INEXACT = SK_FLOATS | SK_COMPLEXES,
    SK_NUMBERS = SK_REALS | SK_COMPLEXES,
    SK_ANY_KIND = SK_BOOLS | SK_NUMBERS
};

/* How it departs from that rule, by which the result has that dtype too. */
enum {
    SK_GIVES_BOOL = 1,
    SK_GIVES_REAL = 2,
    SK_REFUSES_BOOL = 4,      /* where others would take int8 */
    SK_WIDENS_INTEGERS = 8,   /* to float64, however small they are */
    SK_TESTS_FIRST = 16,      /* only the truth of the first input counts */
    SK_TESTS_ALL = 32,        /* and of the others */
    SK_EXACT_INTEGERS = 64,   /* signed and unsigned ones stay as they are */
    SK_LENGTHY_COMPLEX = 128, /* its code is too long to repeat for a vector of those */
    SK_LENGTHY = 256,         /* or of any */
    SK_PRIVATE = 512,         /* its name in Python starts with an underscore */
    SK_COMPARES = SK_GIVES_BOOL | SK_EXACT_INTEGERS,
    SK_LOGICAL = SK_TESTS_FIRST | SK_TESTS_ALL,
    SK_SPECIAL = SK_WIDENS_INTEGERS | SK_LENGTHY | SK_PRIVATE
};

/* clang-format off */
#define SK_UFUNCS(ROW)                                                                             \
    /*  name             inputs  kinds                      traits */                              \
    ROW(copy,                1, SK_ANY_KIND,                SK_PRIVATE)                            \
    ROW(where,               3, SK_ANY_KIND,                SK_TESTS_FIRST)                        \
    ROW(add,                 2, SK_ANY_KIND,                0)                                     \
    ROW(subtract,            2, SK_NUMBERS,                 SK_REFUSES_BOOL)                       \
    ROW(multiply,            2, SK_ANY_KIND,                0)                                     \
    ROW(divide,              2, SK_INEXACT,                 SK_WIDENS_INTEGERS)                    \
    ROW(floor_divide,        2, SK_REALS,                   0)                                     \
    ROW(remainder,           2, SK_REALS,                   0)                                     \
    ROW(fmod,                2, SK_REALS,                   SK_PRIVATE)                            \
    ROW(pow,                 2, SK_NUMBERS,                 SK_LENGTHY_COMPLEX)                    \
    ROW(negative,            1, SK_NUMBERS,                 SK_REFUSES_BOOL)                       \
    ROW(positive,            1, SK_NUMBERS,                 SK_REFUSES_BOOL)                       \
    ROW(square,              1, SK_NUMBERS,                 0)                                     \
    ROW(reciprocal,          1, SK_NUMBERS,                 0)                                     \
    ROW(conj,                1, SK_NUMBERS,                 0)                                     \
    ROW(abs,                 1, SK_ANY_KIND,                SK_GIVES_REAL)                         \
    ROW(sign,                1, SK_NUMBERS,                 SK_REFUSES_BOOL)                       \
    ROW(copysign,            2, SK_FLOATS,                  0)                                     \
    ROW(nextafter,           2, SK_FLOATS,                  0)                                     \
    ROW(ceil,                1, SK_BOOLS | SK_REALS,        0)                                     \
    ROW(floor,               1, SK_BOOLS | SK_REALS,        0)                                     \
    ROW(trunc,               1, SK_BOOLS | SK_REALS,        0)                                     \
    ROW(rint,                1, SK_INEXACT,                 SK_PRIVATE)                            \
    ROW(maximum,             2, SK_ANY_KIND,                0)                                     \
    ROW(minimum,             2, SK_ANY_KIND,                0)                                     \
    ROW(clip,                3, SK_ANY_KIND,                SK_PRIVATE)                            \
    ROW(equal,               2, SK_ANY_KIND,                SK_COMPARES)                           \
    ROW(not_equal,           2, SK_ANY_KIND,                SK_COMPARES)                           \
    ROW(less,                2, SK_ANY_KIND,                SK_COMPARES)                           \
    ROW(less_equal,          2, SK_ANY_KIND,                SK_COMPARES)                           \
    ROW(greater,             2, SK_ANY_KIND,                SK_COMPARES)                           \
    ROW(greater_equal,       2, SK_ANY_KIND,                SK_COMPARES)                           \
    ROW(isfinite,            1, SK_ANY_KIND,                SK_GIVES_BOOL)                         \
    ROW(isinf,               1, SK_ANY_KIND,                SK_GIVES_BOOL)                         \
    ROW(isnan,               1, SK_ANY_KIND,                SK_GIVES_BOOL)                         \
    ROW(signbit,             1, SK_FLOATS,                  SK_GIVES_BOOL)                         \
    ROW(logical_and,         2, SK_BOOLS,                   SK_LOGICAL)                            \
    ROW(logical_or,          2, SK_BOOLS,                   SK_LOGICAL)                            \
    ROW(logical_xor,         2, SK_BOOLS,                   SK_LOGICAL)                            \
    ROW(logical_not,         1, SK_BOOLS,                   SK_LOGICAL)                            \
    ROW(bitwise_and,         2, SK_BITS,                    0)                                     \
    ROW(bitwise_or,          2, SK_BITS,                    0)                                     \
    ROW(bitwise_xor,         2, SK_BITS,                    0)                                     \
    ROW(bitwise_invert,      1, SK_BITS,                    0)                                     \
    ROW(bitwise_left_shift,  2, SK_INTEGERS,                0)                                     \
    ROW(bitwise_right_shift, 2, SK_INTEGERS,                0)                                     \
    ROW(sqrt,                1, SK_INEXACT,                 SK_LENGTHY_COMPLEX)                    \
    ROW(hypot,               2, SK_FLOATS,                  0)                                     \
    ROW(exp,                 1, SK_INEXACT,                 0)                                     \
    ROW(expm1,               1, SK_INEXACT,                 SK_LENGTHY_COMPLEX)                    \
    ROW(log,                 1, SK_INEXACT,                 SK_LENGTHY_COMPLEX)                    \
    ROW(log1p,               1, SK_INEXACT,                 SK_LENGTHY_COMPLEX)                    \
    ROW(log2,                1, SK_INEXACT,                 SK_LENGTHY_COMPLEX)                    \
    ROW(log10,               1, SK_INEXACT,                 SK_LENGTHY_COMPLEX)                    \
    ROW(logaddexp,           2, SK_FLOATS,                  0)                                     \
    ROW(sin,                 1, SK_INEXACT,                 SK_LENGTHY_COMPLEX)                    \
    ROW(cos,                 1, SK_INEXACT,                 SK_LENGTHY_COMPLEX)                    \
    ROW(tan,                 1, SK_INEXACT,                 SK_LENGTHY_COMPLEX)                    \
    ROW(asin,                1, SK_INEXACT,                 SK_LENGTHY_COMPLEX)                    \
    ROW(acos,                1, SK_INEXACT,                 SK_LENGTHY_COMPLEX)                    \
    ROW(atan,                1, SK_INEXACT,                 SK_LENGTHY_COMPLEX)                    \
    ROW(atan2,               2, SK_FLOATS,                  0)                                     \
    ROW(sinh,                1, SK_INEXACT,                 SK_LENGTHY_COMPLEX)                    \
    ROW(cosh,                1, SK_INEXACT,                 SK_LENGTHY_COMPLEX)                    \
    ROW(tanh,                1, SK_INEXACT,                 SK_LENGTHY_COMPLEX)                    \
    ROW(asinh,               1, SK_INEXACT,                 SK_LENGTHY_COMPLEX)                    \
    ROW(acosh,               1, SK_INEXACT,                 SK_LENGTHY_COMPLEX)                    \
    ROW(atanh,               1, SK_INEXACT,                 SK_LENGTHY_COMPLEX)                    \
    ROW(exp1,                1, SK_WIDE_FLOATS | SK_COMPLEXES, SK_SPECIAL)                         \
    ROW(expi,                1, SK_WIDE_FLOATS | SK_COMPLEXES, SK_SPECIAL)                         \
    ROW(sine_integral,       1, SK_WIDE_FLOATS,             SK_SPECIAL)                            \
    ROW(cosine_integral,     1, SK_WIDE_FLOATS,             SK_SPECIAL)                            \
    ROW(ravel_index,         3, SK_INTEGERS,                SK_PRIVATE)

#define SK_UFUNC_NUMBER(name, inputs, kinds, traits) sk_ufunc_##name,
typedef enum { SK_UFUNCS(SK_UFUNC_NUMBER) SK_UFUNC_COUNT } sk_ufunc;
/* clang-format on */
