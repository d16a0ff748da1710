/* A program as an operation, whose numbers of operands are its formula's. */
#include "fuse/program.h"

#include "ops/checks.h"

static const sk_fused_program *program_of(const sk_task *task)
{
    return ((const sk_fused_options *)task->options)->program;
}

static sk_status put_stack_first(const sk_task *task, const sk_shape *core, sk_shape *shape)
{
    SK_TRY(sk_check_ndim(task->stack.ndim + sk_max(core->ndim, program_of(task)->deepest + 1)));
    sk_shape_copy(shape, &task->stack);
    for (int i = 0; i < core->ndim; ++i) {
        shape->extents[shape->ndim++] = core->extents[i];
    }
    return SK_OK;
}

static sk_status check(sk_task *task, sk_view *layouts)
{
    const sk_formula *formula = &program_of(task)->formula;
    for (int i = 0; i < formula->arguments; ++i) {
        if (task->operands[i] &&
            !sk_join_stack(&task->stack, &task->operands[i]->shape, formula->cores[i].ndim)) {
            return SK_FAIL(SK_BAD_VALUE,
                           "%s: the stack of %s, of shape %s, cannot be broadcast with the stack "
                           "%s of those before it",
                           task->name, task->names[i],
                           sk_shape_format(&task->operands[i]->shape).text,
                           sk_shape_format(&task->stack).text);
        }
    }
    for (int i = 0; i < formula->arguments + formula->results; ++i) {
        const sk_variable *v = &formula->variables[formula->operands[i]];
        sk_shape shape;
        SK_TRY(put_stack_first(task, &formula->cores[i], &shape));
        if (i >= formula->arguments) {
            sk_view *layout = &layouts[i - formula->arguments];
            SK_TRY(sk_view_init(layout, v->dtype, &shape));
            SK_TRY(task->has_out ? sk_check_out_as_new(task, task->operands[i + 1], layout)
                                 : SK_OK);
        } else if (!v->is_shared && !sk_shape_equal(&shape, &task->operands[i]->shape)) {
            sk_view_broadcast(task->operands[i], &shape);
            SK_TRY(sk_view_check(task->operands[i]));
        }
    }
    return SK_OK;
}

static sk_status run(sk_stream *stream, const sk_task *task)
{
    return sk_interpret(stream, NULL, task);
}

static sk_status run_on_host(sk_host_runner *run_step, const sk_task *task)
{
    return sk_interpret(NULL, run_step, task);
}

static sk_status explain(const sk_device *device, const sk_task *task, sk_explanation *explanation)
{
    (void)device;
    const sk_fused_program *program = program_of(task);
    const bool is_whole = program->segment_count == 1 && program->segments->kind != SK_HOST_LOOP;
    *explanation = (sk_explanation){
        "kernel", "fused",
        .reason = is_whole ? "each item is done in one pass"
                           : "some steps are too large to fuse, or have no fused form"};
    return SK_OK;
}

static uint32_t item_axes(const sk_task *task, const sk_view *view)
{
    const sk_formula *formula = &program_of(task)->formula;
    int i = 0;
    while (task->operands[i] != view) {
        ++i;
    }
    return sk_last_axes(
        view, i == formula->arguments ? 1 : formula->cores[i - (i > formula->arguments)].ndim);
}

static sk_status blame(const sk_failures *failures, const char **fault)
{
    *fault = failures->lost == failures->count ? "has an index that is out of bounds" : *fault;
    return failures->lost == failures->count ? SK_BAD_INDEX : SK_BAD_MATRIX;
}

const sk_op sk_fused_op = {
    .name = "fused",
    .item = "item",
    .option_bytes = sizeof(sk_fused_options),
    .check = check,
    .run = run,
    .explain = explain,
    .blame = blame,
    .item_axes = item_axes,
    .takes_any_result = true,
    .cpu_routine = "NumPy's functions, a step at a time,",
    .run_on_host = run_on_host,
};
