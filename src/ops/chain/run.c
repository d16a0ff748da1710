#include "ops/chain/plan.h"

/* The operands give way to their casts and products, whose memory is held here. */
typedef struct {
    sk_stream *stream;
    sk_chain_stacks *stacks;
    sk_chain_stacks *whole; /* of which those are a chunk, or NULL */
    sk_buffer *held[SK_CHAIN_MAX];
} progress;

static void release(progress *p, int operand)
{
    sk_pool_free(p->held[operand], p->stream);
    p->held[operand] = NULL;
}

static void replace(progress *p, int operand, const sk_scratch *scratch)
{
    release(p, operand);
    p->held[operand] = scratch->buffer;
    sk_view_copy(&p->stacks->operands[operand], &scratch->view);
}

static sk_status cast_if_planned(progress *p, const sk_chain_plan *plan, int operand)
{
    const sk_view *view = &p->stacks->operands[operand];
    if (!plan->casts[operand] || view->dtype == p->stacks->dtype) {
        return SK_OK;
    }
    sk_scratch copy = {0};
    const sk_status status = sk_scratch_copy(p->stream, view, p->stacks->dtype, 0, &copy);
    replace(p, operand, &copy);
    return status;
}

static sk_status multiply(progress *p, const sk_chain_plan *plan, int index, const sk_matmul *call)
{
    if (!p->whole) {
        return sk_matmul_run(p->stream, call, NULL);
    }
    sk_view product = {0};
    sk_matmul whole;
    SK_TRY(sk_chain_pretend_step(p->whole, plan, index, &product, &whole));
    SK_TRY(sk_matmul_run(p->stream, call, &whole));
    p->whole->operands[plan->order.steps[index].left] = product;
    return SK_OK;
}

static sk_status run_step(progress *p, const sk_chain_plan *plan, int index)
{
    const sk_chain_stacks *stacks = p->stacks;
    const sk_chain_step *step = &plan->order.steps[index];
    SK_TRY(cast_if_planned(p, plan, step->left));
    SK_TRY(cast_if_planned(p, plan, step->right));
    sk_scratch product = {0};
    const sk_matmul call = sk_chain_step_call(stacks, plan, index, &product.view);
    if (!sk_chain_step_writes_out(plan, index)) {
        const sk_shape shape = sk_chain_product_shape(call.a, call.b);
        SK_TRY(sk_scratch_allocate(p->stream, stacks->dtype, &shape, &product));
    } else if (stacks->has_add && !stacks->add_is_out) {
        SK_TRY(sk_copy(p->stream, &stacks->add, &stacks->out));
    }
    const sk_status status = multiply(p, plan, index, &call);
    release(p, step->right);
    replace(p, step->left, &product);
    return status;
}

static sk_status run_products(sk_stream *stream, sk_chain_stacks *stacks, sk_chain_stacks *whole,
                              const sk_chain_plan *plan)
{
    progress p = {stream, stacks, whole, {0}};
    sk_status status = SK_OK;
    for (int i = 0; i < plan->order.count && status == SK_OK; ++i) {
        status = run_step(&p, plan, i);
    }
    if (status == SK_OK && plan->ending == SK_CHAIN_ASIDE) {
        const sk_view *product = &stacks->operands[0];
        status = stacks->has_add
                     ? sk_combine(stream, sk_ufunc_add, product, &stacks->add, 0, &stacks->out)
                     : sk_copy(stream, product, &stacks->out);
    }
    for (int i = 0; i < stacks->count; ++i) {
        release(&p, i);
    }
    return status;
}

static sk_status run_plan(sk_stream *stream, sk_chain_stacks *stacks, sk_chain_stacks *whole,
                          const sk_chain_plan *plan)
{
    switch (plan->route) {
    case SK_CHAIN_FUSED:
        return sk_stack_run(stream, &plan->job);
    case SK_CHAIN_PRODUCTS:
        return run_products(stream, stacks, whole, plan);
    case SK_CHAIN_NONE:
        break;
    }
    return SK_OK;
}

static sk_status run_chunk(sk_stream *stream, const sk_task *task, sk_chain_stacks *whole,
                           const sk_chain_plan *whole_plan)
{
    sk_chain_stacks stacks;
    sk_chain_plan plan;
    const sk_chain chain = sk_chain_of(task);
    sk_chain_stacks_of(&chain, &stacks);
    sk_chain_follow_plan(stream->context->device, &stacks, whole_plan, &plan);
    return run_plan(stream, &stacks, whole, &plan);
}

sk_status sk_chain_run(sk_stream *stream, const sk_task *task)
{
    sk_chain_stacks stacks;
    sk_chain_plan plan;
    const sk_chain chain = sk_chain_of(task->whole ? task->whole : task);
    sk_chain_stacks_of(&chain, &stacks);
    sk_chain_make_plan(stream->context->device, &stacks, &plan);
    return task->whole ? run_chunk(stream, task, &stacks, &plan)
                       : run_plan(stream, &stacks, NULL, &plan);
}
