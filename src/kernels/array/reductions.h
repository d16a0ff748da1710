/* The reductions. Each is one row here and one type of its name in reductions.cuh. Shared as
 * interface.h is. */
#pragma once

/* The dtype that the terms are converted to, and that of the result. */
typedef enum {
    SK_TOTAL_DTYPE,   /* integers are widened to 64 bits */
    SK_MEAN_DTYPE,    /* integers become float64 */
    SK_REAL_DTYPE,    /* the same, but the result is real */
    SK_EXTREME_DTYPE, /* as they are, and there must be one */
    SK_PLACE_DTYPE,   /* the same, but the result is the int64 place of one, in C order */
    SK_TRUTH_DTYPE,
    SK_COUNT_DTYPE /* as they are, and the result is int64 */
} sk_reduction_rule;

/* Those with no parameters in Python serve the norms. */
/* clang-format off */
#define SK_REDUCTIONS(ROW)                                                                         \
    ROW(sum,           SK_TOTAL_DTYPE,   "x, axis?, dtype?, out?, keepdims?, *, ")                 \
    ROW(prod,          SK_TOTAL_DTYPE,   "x, axis?, dtype?, out?, keepdims?, *, ")                 \
    ROW(mean,          SK_MEAN_DTYPE,    "x, axis?, dtype?, out?, keepdims?, *, ")                 \
    ROW(var,           SK_REAL_DTYPE,    "x, axis?, dtype?, out?, ddof?, keepdims?, *, correction, ") \
    ROW(std,           SK_REAL_DTYPE,    "x, axis?, dtype?, out?, ddof?, keepdims?, *, correction, ") \
    ROW(max,           SK_EXTREME_DTYPE, "x, axis?, out?, keepdims?, *, ")                         \
    ROW(min,           SK_EXTREME_DTYPE, "x, axis?, out?, keepdims?, *, ")                         \
    ROW(argmax,        SK_PLACE_DTYPE,   "x, axis?, out?, *, keepdims, ")                          \
    ROW(argmin,        SK_PLACE_DTYPE,   "x, axis?, out?, *, keepdims, ")                          \
    ROW(all,           SK_TRUTH_DTYPE,   "x, axis?, out?, keepdims?, *, ")                         \
    ROW(any,           SK_TRUTH_DTYPE,   "x, axis?, out?, keepdims?, *, ")                         \
    ROW(count_nonzero, SK_COUNT_DTYPE,   "x, axis?, *, keepdims, ")                                \
    ROW(magnitude_sum, SK_REAL_DTYPE,    "")                                                       \
    ROW(euclidean,     SK_REAL_DTYPE,    "")                                                       \
    ROW(power_sum,     SK_REAL_DTYPE,    "")                                                       \
    ROW(largest,       SK_REAL_DTYPE,    "")                                                       \
    ROW(smallest,      SK_REAL_DTYPE,    "")

#define SK_REDUCTION_NUMBER(name, rule, parameters) sk_reduction_##name,
typedef enum { SK_REDUCTIONS(SK_REDUCTION_NUMBER) SK_REDUCTION_COUNT } sk_reduction;
/* clang-format on */
