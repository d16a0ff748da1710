/* Between the generic task of an operation, and the problem that linalg's routes take. */
#include "ops/linalg/routine.h"

const sk_field sk_linalg_option_list[] = {SK_COMMON_OPTIONS};

sk_status sk_linalg_promote(const char *function, const char *name, sk_dtype input, sk_dtype *dtype)
{
    if (input == SK_FLOAT16) {
        return SK_FAIL(SK_BAD_TYPE, "%s: %s has dtype float16, which is unsupported in linalg",
                       function, name);
    }
    *dtype = sk_promote(*dtype, sk_is_inexact(input) ? input : SK_FLOAT64);
    return SK_OK;
}

sk_status sk_linalg_check(sk_task *task, sk_view *layouts)
{
    const sk_linalg_routine *routine = task->op->details;
    sk_linalg_options *options = task->options;
    SK_TRY(sk_check_signature(task, layouts));
    SK_TRY(sk_check_ndim(task->stack.ndim + 2));
    options->dtype = SK_FLOAT32;
    for (int i = 0; i < task->inputs; ++i) {
        sk_view *input = task->operands[i];
        while (input && input->shape.ndim < task->stack.ndim + 2) {
            sk_view_insert_axis(input, input->shape.ndim);
        }
        if (input && i < task->inputs - routine->has_extra) {
            SK_TRY(sk_linalg_promote(task->name, task->names[i], input->dtype, &options->dtype));
        }
    }
    return SK_OK;
}

void sk_problem_of(const sk_task *task, sk_problem *problem)
{
    const sk_linalg_routine *routine = task->op->details;
    problem->routine = routine;
    problem->can_fail = task->fault != NULL;
    problem->options = *(const sk_linalg_options *)task->options;
    problem->dtype = problem->options.dtype;
    sk_shape_copy(&problem->batch, &task->stack);
    problem->count = sk_shape_size(&task->stack);
    problem->a = task->operands[SK_A];
    problem->b = task->inputs - routine->has_extra > 1 ? task->operands[SK_B] : NULL;
    problem->extra = routine->has_extra ? task->operands[task->inputs - 1] : NULL;
    problem->m = sk_rows(problem->a);
    problem->n = sk_columns(problem->a);
    problem->k = problem->b ? sk_columns(problem->b) : 0;
    for (int i = 0; i < SK_LINALG_OUTPUTS; ++i) {
        problem->outputs[i] = i < task->op->outputs ? task->operands[task->inputs + i] : NULL;
    }
    problem->screening = sk_screening_for(problem, problem->dtype);
    problem->report = task->report;
}

sk_status sk_problem_run(sk_stream *stream, const sk_problem *problem, const sk_problem *whole)
{
    if (problem->count == 0) {
        return SK_OK;
    }
    sk_linalg_plan plan;
    SK_TRY(sk_linalg_confirm_plan(stream->context->device, whole, &plan));
    if (plan.piece_matrices) {
        return sk_large_run(stream, problem, &plan);
    }
    SK_TRY(sk_small_run(stream, problem));
    return sk_is_screened(problem) ? sk_careful_run(stream, problem, false) : SK_OK;
}

sk_status sk_problem_explain(const sk_device *device, const sk_problem *problem,
                             sk_explanation *explanation)
{
    sk_linalg_plan plan;
    SK_TRY(sk_linalg_confirm_plan(device, problem, &plan));
    const sk_method *method = sk_main_method(&plan);
    *explanation = (sk_explanation){method->route, method->name, .reason = plan.reason};
    if (!plan.piece_matrices || method == &sk_by_filling) {
        return SK_OK;
    }
    explanation->copies[SK_A] = problem->routine->why_copied
                                    ? problem->routine->why_copied(problem)
                                    : "the factorization would overwrite it";
    explanation->copies[SK_B] = problem->k > 0 ? "the solver would overwrite it" : NULL;
    if (problem->extra) {
        explanation->copies[problem->b ? 2 : 1] = "it is read as dense 64-bit numbers";
    }
    return SK_OK;
}

sk_status sk_linalg_run(sk_stream *stream, const sk_task *task)
{
    sk_problem problem;
    sk_problem whole;
    sk_problem_of(task, &problem);
    if (task->whole) {
        sk_problem_of(task->whole, &whole);
    }
    return sk_problem_run(stream, &problem, task->whole ? &whole : &problem);
}

sk_status sk_linalg_explain(const sk_device *device, const sk_task *task,
                            sk_explanation *explanation)
{
    sk_problem problem;
    sk_problem_of(task, &problem);
    return sk_problem_explain(device, &problem, explanation);
}

int64_t sk_linalg_piece(const sk_task *task)
{
    sk_problem problem;
    sk_linalg_plan plan;
    sk_problem_of(task, &problem);
    sk_linalg_make_plan(&problem, &plan);
    return plan.piece_matrices;
}

double sk_linalg_item_work(const sk_task *task)
{
    sk_problem problem;
    sk_problem_of(task, &problem);
    return sk_matrix_work(&problem);
}

void sk_linalg_prepare_for_cpu(sk_task *task)
{
    sk_linalg_options *options = task->options;
    sk_problem wide;
    sk_problem_of(task, &wide);
    wide.dtype = SK_FLOAT64;   /* as NumPy computes it */
    wide.options.rounding = 0; /* which _cpu/spectra.py applies to every matrix */
    const sk_screening screening = sk_screening_for(&wide, options->dtype);
    options->least_ratio = screening.least_ratio;
    options->noise = screening.noise;
}
