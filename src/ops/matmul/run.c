#include "ops/array/elementwise.h"
#include "ops/matmul/contract.h"
#include "ops/matmul/plan.h"

static sk_status run_plan(sk_stream *stream, const sk_stacks *stacks, const sk_matmul_plan *plan)
{
    switch (plan->route) {
    case SK_ROUTE_GENERAL:
        return sk_contract_run(stream, &plan->product,
                               stacks->whole ? &stacks->whole->product : NULL);
    case SK_ROUTE_STACK:
        return sk_stack_run(stream, &plan->stack);
    case SK_ROUTE_GEMM:
        return sk_gemm_run(stream, &plan->product, &plan->gemm);
    case SK_ROUTE_NONE:
        break;
    }
    return SK_OK;
}

/* Puts a copy in the place of one operand. That of `out` needs its values only for a beta. */
static sk_status substitute(sk_stream *stream, sk_stacks *stacks, int operand, sk_scratch *copy)
{
    sk_view *view = &stacks->views[operand];
    SK_TRY(operand == SK_OUT && !stacks->scaling.has_beta
               ? sk_scratch_allocate(stream, stacks->dtype, &view->shape, copy)
               : sk_scratch_copy(stream, view, stacks->dtype, 2, copy));
    *view = copy->view;
    return SK_OK;
}

static sk_status run_with_copies(sk_stream *stream, sk_stacks *stacks, sk_matmul_plan *plan)
{
    const sk_view out = stacks->views[SK_OUT];
    sk_scratch copies[SK_OPERANDS] = {0};
    sk_status status = SK_OK;
    for (int i = sk_next_copy(plan); i >= 0 && status == SK_OK; i = sk_next_copy(plan)) {
        status = substitute(stream, stacks, i, &copies[i]);
        sk_matmul_make_plan(stream->context->device, stacks, plan);
    }
    if (status == SK_OK) {
        status = run_plan(stream, stacks, plan);
    }
    if (status == SK_OK && copies[SK_OUT].buffer) {
        status = sk_copy(stream, &copies[SK_OUT].view, &out);
    }
    for (int i = 0; i < SK_OPERANDS; ++i) {
        sk_scratch_free(stream, &copies[i]);
    }
    return status;
}

sk_status sk_matmul_run(sk_stream *stream, const sk_matmul *call, const sk_matmul *whole)
{
    sk_stacks stacks;
    sk_matmul_plan plan;
    sk_matmul_plan whole_plan;
    sk_stacks_of(call, &stacks);
    if (whole) {
        const char *copies[SK_OPERANDS];
        SK_TRY(sk_matmul_foresee(stream->context->device, whole, &whole_plan, copies));
        stacks.whole = &whole_plan;
    }
    sk_matmul_make_plan(stream->context->device, &stacks, &plan);
    return sk_next_copy(&plan) < 0 ? run_plan(stream, &stacks, &plan)
                                   : run_with_copies(stream, &stacks, &plan);
}
