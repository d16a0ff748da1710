#include "fuse/formula.h"

#include "ops/array/elementwise.h"
#include "ops/array/ops.h"
#include "ops/linalg/norm.h"
#include "ops/matmul/matmul.h"

/* The option that lists the axes along which it works, or NULL. */
static sk_shape *find_axes(const sk_task *task)
{
    for (const sk_field *field = task->op->options; field && field->name; ++field) {
        if (strcmp(field->name, "along") == 0) {
            return (sk_shape *)((char *)task->options + field->offset);
        }
    }
    return NULL;
}

static void align_product(sk_task *task)
{
    sk_view *a = task->operands[SK_A];
    sk_view *b = task->operands[SK_B];
    sk_view *out = task->operands[SK_OUT];
    if (b->shape.ndim == 1) {
        sk_view_insert_axis(b, 1);
        sk_view_insert_axis(out, out->shape.ndim);
    }
    if (a->shape.ndim == 1) {
        sk_view_insert_axis(a, 0);
        sk_view_insert_axis(out, out->shape.ndim - 1);
    }
    sk_view_broadcast_stack(a, out);
    sk_view_broadcast_stack(b, out);
}

static void keep_axes(const sk_shape *axes, const sk_view *x, sk_view *out)
{
    const uint64_t mask = sk_axes_mask(axes);
    for (int i = 0; out->shape.ndim < x->shape.ndim; ++i) {
        if (mask >> i & 1) {
            sk_view_insert_axis(out, i);
        }
    }
}

/* `picked` has the shape of the elements that the indices pick. */
static void align_indexing(const sk_indexing *options, sk_view *x, sk_view *indices,
                           const sk_view *picked)
{
    while (x->shape.ndim - options->axes < picked->shape.ndim) {
        sk_view_insert_axis(x, options->axes);
    }
    while (indices->shape.ndim < picked->shape.ndim) {
        sk_view_insert_axis(indices, 0);
    }
}

sk_status sk_align_operands(sk_task *task)
{
    const sk_op *op = task->op;
    sk_view *const *operands = task->operands;
    if (op == &sk_elementwise_op) {
        for (int i = 0; i < task->inputs; ++i) {
            if (operands[i]) {
                sk_view_broadcast(operands[i], &operands[task->inputs]->shape);
            }
        }
    } else if (op == &sk_matmul_op) {
        const sk_matmul_options *options = task->options;
        const sk_scalar alpha = options->alpha.value;
        const sk_scalar beta = options->beta.value;
        if (alpha.real != 1 || alpha.imag != 0 || beta.real != 0 || beta.imag != 0) {
            return SK_FAIL(SK_BAD_TYPE, "in a formula, write alpha and beta with * and +");
        }
        align_product(task);
    } else if (op == &sk_reduce_op || op == &sk_sort_op || op == &sk_scan_op) {
        sk_axis_options *options = task->options;
        keep_axes(&options->along, operands[0], operands[1]);
        options->keepdims = true;
    } else if (op == &sk_norm_op) {
        sk_norm *norm = task->options;
        keep_axes(&norm->axes, operands[0], operands[1]);
        norm->keeps_axes = norm->has_axes = true;
    } else if (op == &sk_gather_op || op == &sk_scatter_op) {
        const int indexed = op == &sk_gather_op ? 0 : 2;
        align_indexing(task->options, operands[indexed], operands[1], operands[2 - indexed]);
    } else if (task->inputs > 0 && !task->signature && !find_axes(task)) {
        return SK_FAIL(SK_BAD_TYPE,
                       "%s cannot be part of a formula; call it before or after the fused function",
                       task->name);
    }
    return SK_OK;
}

int sk_place_of_stack(const sk_task *task, int operand)
{
    const bool is_indexed = (task->op == &sk_gather_op && operand == 0) ||
                            (task->op == &sk_scatter_op && operand == task->inputs);
    return is_indexed ? ((const sk_indexing *)task->options)->axes : 0;
}

void sk_put_on_stack(sk_task *task, const sk_shape *stack)
{
    sk_shape *axes = find_axes(task);
    for (int i = 0; axes && i < axes->ndim; ++i) {
        axes->extents[i] += stack->ndim;
    }
    const sk_shape own = task->stack;
    task->stack = *stack;
    for (int i = 0; i < own.ndim; ++i) {
        task->stack.extents[task->stack.ndim++] = own.extents[i];
    }
    if (task->op == &sk_gather_op ||
        task->op == &sk_scatter_op) { /* other steps check the indices */
        sk_indexing *options = task->options;
        options->mode = options->mode == SK_RAISE ? SK_WRAP : options->mode;
    }
}
