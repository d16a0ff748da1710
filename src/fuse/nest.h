/* A step as a nest of loops, and its operands as functions of their indices. All pure. */
#pragma once

#include "fuse/formula.h"
#include "kernels/array/array.h"

typedef enum {
    SK_UNFUSED, /* only its own kernels can do it */
    SK_MAP,
    SK_GATHER,
    SK_SCATTER,
    SK_REDUCTION,
    SK_PRODUCT,
    SK_FACTORIZATION, /* its nest is only its stack */
    SK_CONTROL
} sk_nest_kind;

/* The views have the nest's axes, with stride 0 for those that they lack. The indexed operand of a
 * gather, which is its first, or of a scatter, which is `out`, has the indexed axes after those. */
typedef struct {
    sk_nest_kind kind;
    const sk_task *task;
    sk_shape shape;
    uint32_t terms; /* a bit for each axis that is reduced */
    int inputs;
    sk_view views[SK_UFUNC_INPUTS], out; /* a number's is at address 0 */

    sk_reduction reduction;
    sk_dtype term_dtype;
    double number;
} sk_nest;

void sk_nest_of(const sk_task *task, sk_nest *nest);

/* The product of the extents of those axes. */
int64_t sk_nest_count(const sk_nest *nest, uint32_t axes);

/* How a view's indices give those of its variable, whose axes of one entry are left out.
 *
 * If it is affine, index d of the variable is starts[d] plus the sum of steps[d][axis] times the
 * view's indices. Otherwise the same sum in row 0 is the flat index. */
typedef struct {
    sk_shape shape; /* of the variable */
    bool is_affine;
    bool is_part, is_imaginary; /* of a complex element */
    int64_t starts[SK_MAX_DIMS / 2], steps[SK_MAX_DIMS / 2][SK_MAX_DIMS];
} sk_index_map;

sk_shape sk_squeezed(const sk_shape *shape);
void sk_index_map_of(const sk_formula *formula, const sk_view *view, sk_index_map *map);

/* The variable's axes that depend on any of the view's axes in the mask. */
uint32_t sk_mapped_axes(const sk_index_map *map, const sk_view *view, uint32_t mask);
