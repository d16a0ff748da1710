#include "ops/matmul/plan.h"

/* Measured on an H100 and an H200. */
enum {
    /* The general kernel does this many multiply-adds in a few launches' time. */
    LITTLE_WORK = 1 << 22,
    OUTPUT_COST = 8, /* of finding and writing an output, in multiply-adds */

    /* A tall or wide matrix, times one no larger than this, leaves cuBLAS's tiles mostly empty. */
    TALL_TIMES = 16,
    WIDE_TIMES = 8,
    INTEGER_TIMES = 32, /* where there is only the general kernel to beat */

    /* Up to so many multiply-adds for each element, a product is bound by memory on any GPU. */
    LOW_INTENSITY = 11,
    HALF_INTENSITY = 8, /* in float16, where only cuBLAS uses the tensor cores */

    /* Above that, our kernel needs enough matrices to fill the GPU. And cuBLAS wins past so many
     * real multiply-adds for each byte, if the result nearly fills its tiles. In float64 it draws
     * level there on an H100, and wins on an H200. */
    BUSY_MATRICES = 256,
    MOST_WORK_PER_BYTE = 12,
    MOST_FLOAT64_WORK_PER_BYTE = 5,
    MOST_FLOAT16_WORK_PER_BYTE = 16,
    GEMM_TILE = 64,

    /* A result of no more rows and columns together leaves most of cuBLAS's smallest tile empty. */
    FEW_LINES = 48,

    FEW_SUMS = 2,   /* each way; cuBLAS has no tile for so small a result */
    FEW_OUTPUTS = 4 /* in a row or a column */
};

static bool is_small(const sk_product *product)
{
    return sk_max(product->k.extent, sk_max(product->m.extent, product->n.extent)) <=
           SK_STACK_LONGEST_SIDE;
}

/* For a product with a long side. cuBLAS takes a stack with a shared right factor as one tall
 * product. */
static bool has_many_small_results(const sk_product *product)
{
    const int64_t m = product->m.extent;
    const int64_t n = product->n.extent;
    return m * n > FEW_SUMS && m + n <= FEW_LINES &&
           sk_axes_count(&product->batch) >= BUSY_MATRICES && !sk_product_is_shared(product, SK_B);
}

static int most_work_per_byte(sk_dtype dtype)
{
    return dtype == SK_FLOAT16   ? MOST_FLOAT16_WORK_PER_BYTE
           : dtype == SK_FLOAT64 ? MOST_FLOAT64_WORK_PER_BYTE
                                 : MOST_WORK_PER_BYTE;
}

static bool fills_gemm_tiles(int64_t rows, int64_t columns)
{
    return 5 * rows * columns >= 4 * sk_round_up(rows, GEMM_TILE) * sk_round_up(columns, GEMM_TILE);
}

/* For a small product. */
static bool is_faster_in_cublas(const sk_device *device, const sk_product *product)
{
    const int64_t m = product->m.extent;
    const int64_t k = product->k.extent;
    const int64_t n = product->n.extent;
    const bool is_tall = sk_product_is_shared(product, SK_B);
    const int64_t elements = m * k + k * n + m * n;
    const int64_t moved = elements - (is_tall ? k * n : 0);
    if (product->dtype == SK_FLOAT16 && !sk_stack_has_tensor_cores(device, SK_FLOAT16)) {
        return m * k * n > HALF_INTENSITY * moved;
    }
    if (!sk_is_inexact(product->dtype) || m * k * n <= LOW_INTENSITY * elements) {
        return false;
    }
    const bool is_single = sk_real_dtype(product->dtype) == SK_FLOAT32;
    const int64_t work = m * k * n * (sk_is_complex(product->dtype) ? 4 : 1);
    return (product->allow_tf32 && is_single) || sk_axes_count(&product->batch) < BUSY_MATRICES ||
           (work > most_work_per_byte(product->dtype) * moved * sk_dtypes[product->dtype].size &&
            fills_gemm_tiles(is_tall ? GEMM_TILE : m, n));
}

static void split(sk_product *product, sk_axis *axis)
{
    sk_axes_add(&product->batch, *axis);
    sk_axes_simplify(&product->batch, SK_OUT);
    axis->extent = 1;
}

/* The rows of a tall matrix, times a small one, are a stack of products of one row each. Likewise
 * the columns of a wide one. Unless the small one is shared, each of them loads it again. */
static bool split_if_long(sk_product *product, sk_axis *axis, const sk_axis *other, int small)
{
    const bool across_lines = sk_abs(axis->strides[SK_OUT]) > sk_abs(other->strides[SK_OUT]);
    int64_t limit = across_lines ? TALL_TIMES : WIDE_TIMES;
    if (!sk_product_is_shared(product, small)) {
        limit = FEW_OUTPUTS;
    } else if (product->dtype == SK_FLOAT16 || product->dtype == SK_FLOAT64) {
        limit /= 2;
    } else if (!sk_is_inexact(product->dtype)) {
        limit = INTEGER_TIMES;
    }
    const bool splits = !is_small(product) && sk_max(product->k.extent, other->extent) <= limit;
    if (splits) {
        split(product, axis);
    }
    return splits;
}

/* Whether a copy of this input for cuBLAS would cost more than the product, or undo a broadcast. */
static bool is_better_read_in_place(const sk_product *product, int operand)
{
    const sk_matrix x = sk_product_matrix(product, operand);
    return (operand == SK_A ? product->n : product->m).extent <= FEW_OUTPUTS ||
           (x.rows > 1 && x.row_stride == 0) || (x.columns > 1 && x.column_stride == 0);
}

static void plan_gemm(sk_matmul_plan *plan)
{
    const sk_product original = plan->product;
    const char *const overlap = plan->copies[SK_OUT];
    sk_gemm_make_plan(&plan->product, &plan->gemm, plan->copies);
    for (int i = SK_A; i <= SK_B; ++i) {
        if (plan->copies[i] && is_better_read_in_place(&original, i)) {
            plan->route = SK_ROUTE_GENERAL;
            plan->reason = "cuBLAS would need a copy that is not worth making";
            plan->product = original;
            plan->copies[SK_A] = plan->copies[SK_B] = NULL;
            plan->copies[SK_OUT] = overlap;
        }
    }
}

static void choose_route(const sk_device *device, sk_matmul_plan *plan)
{
    sk_product *product = &plan->product;
    const int64_t k = product->k.extent;
    const int64_t outputs = sk_axes_count(&product->batch) * product->m.extent * product->n.extent;
    if (outputs == 0) {
        plan->route = SK_ROUTE_NONE;
        plan->reason = "the result is empty";
        return;
    }
    if (k == 0 || outputs <= LITTLE_WORK / (k + OUTPUT_COST)) {
        plan->route = SK_ROUTE_GENERAL;
        plan->reason = "too little work to be worth a kernel of its own";
        return;
    }
    plan->splits_rows = split_if_long(product, &product->m, &product->n, SK_B);
    plan->splits_columns = split_if_long(product, &product->n, &product->m, SK_A);
    const bool suits_stack =
        is_small(product) ? !is_faster_in_cublas(device, product) : has_many_small_results(product);
    if (suits_stack && sk_product_make_job(device, product, NULL, &plan->stack)) {
        plan->route = SK_ROUTE_STACK;
        plan->reason = "small matrices are bound by memory, so they get a kernel for their shape";
    } else if (sk_max(product->m.extent, product->n.extent) <= FEW_SUMS) {
        plan->route = SK_ROUTE_GENERAL;
        plan->reason = "each product is a few long sums";
    } else if (sk_gemm_is_possible(product)) {
        plan->route = SK_ROUTE_GEMM;
        plan->reason = "the matrices are large enough for cuBLAS";
    } else {
        plan->route = SK_ROUTE_GENERAL;
        plan->reason = sk_is_inexact(product->dtype) ? "a dimension is too long for cuBLAS"
                                                     : "cuBLAS has no exact product of this dtype";
    }
}

/* The specialised kernel takes so long a side only as a stack, so its plan suits every chunk. */
int sk_matmul_long_axis(const sk_matmul *call)
{
    const sk_shape *shape = &call->out->shape;
    if (shape->ndim == 0 || shape->ndim > sk_matmul_core_ndim(call)) {
        return -1;
    }
    const int axis = shape->extents[shape->ndim - 1] > shape->extents[0];
    return shape->extents[axis] > SK_STACK_LONGEST_SIDE ? axis : -1;
}

/* A chunk that the specialised kernel cannot take, though it took the whole, has too many axes. */
static void follow_route(const sk_device *device, const sk_matmul_plan *whole, sk_matmul_plan *plan)
{
    sk_product *product = &plan->product;
    plan->route = whole->route;
    plan->reason = whole->reason;
    if (whole->route != SK_ROUTE_STACK && whole->route != SK_ROUTE_GEMM) {
        return;
    }
    if (whole->splits_rows) {
        split(product, &product->m);
    }
    if (whole->splits_columns) {
        split(product, &product->n);
    }
    if (whole->route == SK_ROUTE_STACK &&
        !sk_product_make_job(device, product, &whole->stack.plan, &plan->stack)) {
        plan->route = SK_ROUTE_GENERAL;
    }
}

void sk_matmul_make_plan(const sk_device *device, const sk_stacks *stacks, sk_matmul_plan *plan)
{
    sk_product_of(stacks, &plan->product);
    if (stacks->whole) {
        follow_route(device, stacks->whole, plan);
    } else {
        choose_route(device, plan);
    }
    const sk_view *out = &stacks->views[SK_OUT];
    plan->copies[SK_OUT] = NULL;
    for (int i = SK_A; i <= SK_B; ++i) {
        const sk_view *input = &stacks->views[i];
        plan->copies[i] = NULL;
        if (!stacks->out_is_new && input->address && out->address &&
            sk_views_may_overlap(input, out)) {
            plan->copies[SK_OUT] = "it overlaps an input";
        }
    }
    if (plan->route == SK_ROUTE_GEMM && stacks->whole) {
        sk_gemm_make_plan(&plan->product, &plan->gemm, plan->copies);
    } else if (plan->route == SK_ROUTE_GEMM) {
        plan_gemm(plan);
    }
}

sk_status sk_matmul_foresee(const sk_device *device, const sk_matmul *call, sk_matmul_plan *plan,
                            const char *copies[SK_OPERANDS])
{
    sk_stacks stacks;
    sk_stacks_of(call, &stacks);
    sk_matmul_make_plan(device, &stacks, plan);
    for (int i = sk_next_copy(plan); i >= 0; i = sk_next_copy(plan)) {
        copies[i] = plan->copies[i];
        SK_TRY(sk_stacks_pretend_copy(&stacks, i));
        sk_matmul_make_plan(device, &stacks, plan);
    }
    return SK_OK;
}
