#include "ops/matmul/plan.h"

/* Measured on an H100. */
enum {
    /* The general kernel does this many multiply-adds in a few launches' time. */
    LITTLE_WORK = 1 << 22,
    OUTPUT_COST = 8, /* of finding and writing an output, in multiply-adds */
    NARROW = 16      /* cuBLAS's tiles are mostly empty when k and n are no larger */
};

/* cuBLAS multiplies double precision on tensor cores, and wins from smaller sizes on. */
static int64_t stack_limit(sk_dtype dtype)
{
    return dtype == SK_FLOAT64 || dtype == SK_COMPLEX128 ? 24 : SK_STACK_MAX_EXTENT;
}

/* The rows of a tall matrix, times a small one, are a stack of products of one row each. */
static void split_if_tall(sk_product *product, sk_axis *tall, const sk_axis *other)
{
    if (tall->extent > stack_limit(product->dtype) && product->k.extent <= NARROW &&
        other->extent <= NARROW) {
        sk_axes_add(&product->batch, *tall);
        sk_axes_simplify(&product->batch, SK_OUT);
        tall->extent = 1;
    }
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
    split_if_tall(product, &product->m, &product->n);
    split_if_tall(product, &product->n, &product->m);
    if (sk_max(k, sk_max(product->m.extent, product->n.extent)) <= stack_limit(product->dtype)) {
        plan->route = SK_ROUTE_STACK;
        plan->reason = "small matrices are bound by memory, so they get a kernel for their shape";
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
