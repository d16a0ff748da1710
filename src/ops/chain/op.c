/* matmul_chain as an operation. */
#include "ops/chain/order.h"

/* Only the CPU form reads these. */
typedef struct {
    sk_dtype dtype;
    sk_shape lefts, rights; /* of each sk_chain_step */
} options;

static uint32_t item_axes(const sk_task *task, const sk_view *view)
{
    const sk_chain chain = sk_chain_of(task);
    return sk_last_axes(view,
                        view == chain.out || view == chain.add ? sk_chain_core_ndim(&chain) : 2);
}

static void prepare_for_cpu(sk_task *task)
{
    const sk_chain chain = sk_chain_of(task);
    sk_chain_stacks stacks;
    sk_chain_order order = {0};
    if (sk_shape_size(&chain.out->shape) > 0) {
        sk_chain_stacks_of(&chain, &stacks);
        sk_chain_find_order(&stacks, &order);
    }
    options *chosen = task->options;
    chosen->dtype = sk_chain_dtype(&chain);
    chosen->lefts.ndim = chosen->rights.ndim = order.count;
    for (int i = 0; i < order.count; ++i) {
        chosen->lefts.extents[i] = order.steps[i].left;
        chosen->rights.extents[i] = order.steps[i].right;
    }
}

const sk_op sk_chain_op = {
    .name = "matmul_chain",
    .inputs = 1,
    .outputs = 1,
    .operands = {"add", "out"},
    .option_bytes = sizeof(options),
    .options = (const sk_field[]){SK_FIELD(options, dtype, DTYPE),
                                  SK_FIELD(options, lefts, INTEGERS),
                                  SK_FIELD(options, rights, INTEGERS),
                                  {0}},
    .check = sk_chain_check,
    .run = sk_chain_run,
    .explain = sk_chain_explain,
    .item_axes = item_axes,
    .has_traced_form = true,
    .takes_any_result = true,
    .cpu_form = "products.chain",
    .prepare_for_cpu = prepare_for_cpu,
};
