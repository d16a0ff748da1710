#include "ops/matmul/plan.h"

/* Measured on an H100. */
enum {
    /* The general kernel does this many multiply-adds in a few launches' time. */
    LITTLE_WORK = 1 << 22,
    OUTPUT_COST = 8, /* of finding and writing an output, in multiply-adds */

    /* A tall or wide matrix, times one no larger than this, leaves cuBLAS's tiles mostly empty. */
    TALL_TIMES = 16,
    WIDE_TIMES = 8
};

/* Past this many multiply-adds for each element moved, cuBLAS wins by its tensor cores. */
static const int tensor_core_intensity[SK_DTYPE_COUNT] = {
    [SK_FLOAT16] = 8, [SK_FLOAT64] = 12, [SK_COMPLEX128] = 12};

/* The rows of a tall matrix, times a small one, are a stack of products of one row each. Likewise
 * the columns of a wide one. */
static void split_if_long(sk_product *product, sk_axis *axis, const sk_axis *other)
{
    const bool across_lines = sk_abs(axis->strides[SK_OUT]) > sk_abs(other->strides[SK_OUT]);
    int64_t limit = across_lines ? TALL_TIMES : WIDE_TIMES;
    if (product->dtype == SK_FLOAT16) {
        limit /= 2;
    } else if (!sk_is_inexact(product->dtype)) {
        limit = SK_STACK_MAX_EXTENT;
    }
    if (axis->extent > SK_STACK_MAX_EXTENT && sk_max(product->k.extent, other->extent) <= limit) {
        sk_axes_add(&product->batch, *axis);
        sk_axes_simplify(&product->batch, SK_OUT);
        axis->extent = 1;
    }
}

static bool suits_stack_kernel(const sk_product *product)
{
    const int64_t m = product->m.extent;
    const int64_t k = product->k.extent;
    const int64_t n = product->n.extent;
    if (sk_max(k, sk_max(m, n)) > SK_STACK_MAX_EXTENT) {
        return false;
    }
    /* cuBLAS gains from a shared matrix only on the right, where the stack is one tall product. */
    const int64_t moved = m * k + (sk_product_is_shared(product, SK_B) ? 0 : k * n) + m * n;
    const int limit = tensor_core_intensity[product->dtype];
    return limit == 0 || m * k * n <= limit * moved;
}

static void choose_route(sk_matmul_plan *plan)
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
    split_if_long(product, &product->m, &product->n);
    split_if_long(product, &product->n, &product->m);
    if (suits_stack_kernel(product)) {
        plan->route = SK_ROUTE_STACK;
        plan->reason = "small matrices are bound by memory, so they get a kernel for their shape";
    } else if (product->m.extent == 1 && product->n.extent == 1) {
        plan->route = SK_ROUTE_GENERAL;
        plan->reason = "dot products are plain sums";
    } else if (sk_gemm_is_possible(product)) {
        plan->route = SK_ROUTE_GEMM;
        plan->reason = "the matrices are large enough for cuBLAS";
    } else {
        plan->route = SK_ROUTE_GENERAL;
        plan->reason = sk_is_inexact(product->dtype) ? "a dimension is too long for cuBLAS"
                                                     : "cuBLAS has no exact product of this dtype";
    }
}

void sk_matmul_make_plan(const sk_stacks *stacks, sk_matmul_plan *plan)
{
    sk_product_of(stacks, &plan->product);
    choose_route(plan);
    const sk_view *out = &stacks->views[SK_OUT];
    plan->copies[SK_OUT] = NULL;
    for (int i = SK_A; i <= SK_B; ++i) {
        const sk_view *input = &stacks->views[i];
        plan->copies[i] = NULL;
        if (input->address && out->address && sk_views_may_overlap(input, out)) {
            plan->copies[SK_OUT] = "it overlaps an input";
        }
    }
    if (plan->route == SK_ROUTE_STACK) {
        sk_stack_make_plan(&plan->product, &plan->stack);
    } else if (plan->route == SK_ROUTE_GEMM) {
        sk_gemm_make_plan(&plan->product, &plan->gemm, plan->copies);
    }
}
