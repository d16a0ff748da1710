/* Factorizations and solvers for stacks of matrices. Each is an sk_op in a file of routines/, and
 * these are the functions that those descriptors share. */
#pragma once

#include "ops/linalg/problem.h"
#include "ops/op.h"

/* Those that python/functions/linalg/ reads arguments for, or that others are built on. */
extern const sk_op sk_lu_solve_op, sk_cho_solve_op, sk_solve_triangular_op, sk_qr_op, sk_svdvals_op,
    sk_pinv_op, sk_lstsq_op;

/* ---- task.c ---- */

/* NumPy's rule: integers count as float64, and float16 is refused. Widens `dtype` to hold `input`.
 */
sk_status sk_linalg_promote(const char *function, const char *name, sk_dtype input,
                            sk_dtype *dtype);

/* Checks the task's signature, gives each input two axes after the stack's, and completes the
 * options. A routine's own check changes the task, and then calls this. */
sk_status sk_linalg_check(sk_task *task, sk_view *layouts);

/* Of a task that has passed that check. */
void sk_problem_of(const sk_task *task, sk_problem *problem);

/* As in sk_op. */
sk_status sk_linalg_run(sk_stream *stream, const sk_task *task);
sk_status sk_linalg_explain(const sk_device *device, const sk_task *task,
                            sk_explanation *explanation);
int64_t sk_linalg_piece(const sk_task *task);
double sk_linalg_item_work(const sk_task *task);
void sk_linalg_prepare_for_cpu(sk_task *task);

/* Runs a problem by the route of `whole`: itself, or that of which it is a chunk. The stream's
 * context is current. */
sk_status sk_problem_run(sk_stream *stream, const sk_problem *problem, const sk_problem *whole);

sk_status sk_problem_explain(const sk_device *device, const sk_problem *problem,
                             sk_explanation *explanation);

/* ---- routines/svd.c ---- */

/* The singular values of matrices that sk_linalg_promote takes, as a problem. They are its output
 * 1, which points into `layouts` and has no address yet. */
sk_status sk_pose_svdvals(sk_view *matrices, sk_problem *problem,
                          sk_view layouts[SK_LINALG_OUTPUTS]);
