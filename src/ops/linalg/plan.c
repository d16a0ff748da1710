#include "ops/linalg/plan.h"

#include "ops/linalg/routine.h"

#include <limits.h>

const sk_method sk_by_filling = {.route = "none", .name = "none"};
const sk_method sk_by_small_kernel = {.route = "kernel", .name = "specialised"};

enum {
    /* A kernel past the small sizes can take two seconds to compile, which only so many matrices
     * are worth, or so many elements. They are fewer for a routine that iterates, where cuSOLVER
     * would take a millisecond over each. */
    MEDIUM_MATRICES = 512,
    MEDIUM_ELEMENTS = 1 << 21,
    MEDIUM_SPECTRA = 16,

    /* A piece has at most PIECE_MATRICES, which no vendor's grid or int overflows on, and workspace
     * of about PIECE_MIB. That may grow to LARGEST_PIECE_MIB, to give a batched routine
     * BUSY_MATRICES. */
    PIECE_MATRICES = 32768,
    PIECE_MIB = 256,
    LARGEST_PIECE_MIB = 2048,
    BUSY_MATRICES = 256
};

double sk_matrix_work(const sk_problem *problem)
{
    enum { OVERHEAD = 8 }; /* of a column, and of a pass over the matrix */
    const int64_t longer = sk_max(problem->m, problem->n);
    const int64_t p = sk_min(problem->m, problem->n);
    const double passes = (double)(problem->options.full ? longer : p) + (double)problem->k;
    return ((double)longer + OVERHEAD) * (double)p * (passes + OVERHEAD) *
           (problem->routine->iterates ? 32 : 2) * (sk_is_complex(problem->dtype) ? 4 : 1);
}

const sk_method *sk_main_method(const sk_linalg_plan *plan)
{
    return plan->factor ? plan->factor : plan->qr ? plan->qr : plan->solve;
}

int64_t sk_choose_piece(const sk_problem *problem, const sk_linalg_plan *plan)
{
    const double longer = (double)sk_max(problem->m, problem->n);
    const double elements = plan->copies * (double)problem->m * (double)problem->n +
                            (problem->options.full ? longer * longer : 0) +
                            2 * longer * (double)problem->k + 1;
    const double per_mib = 0x1p20 / (elements * sk_dtypes[problem->dtype].size);
    const int64_t busy = sk_main_method(plan)->is_looped
                             ? 1
                             : sk_min(BUSY_MATRICES, (int64_t)(LARGEST_PIECE_MIB * per_mib));
    const int64_t most = sk_min(sk_max((int64_t)(PIECE_MIB * per_mib), busy), PIECE_MATRICES);
    /* Even pieces, so that the last is not left with too few. */
    return sk_ceil_div(problem->count, sk_ceil_div(problem->count, sk_max(most, 1)));
}

const sk_method *sk_judge(const sk_contest *between, const sk_problem *problem)
{
    const int64_t n = sk_max(problem->m, problem->n);
    const bool is_batched = problem->count > 1 && n <= between->largest &&
                            sk_ceil_div(n * n, between->order * between->order) <= problem->count;
    return is_batched ? between->batched : between->looped;
}

bool sk_suits_small_kernel(const sk_problem *problem)
{
    const sk_fit fit = sk_small_fit(problem);
    const int fewest = problem->routine->iterates ? MEDIUM_SPECTRA : MEDIUM_MATRICES;
    return fit == SK_FITS_SMALL ||
           (fit != SK_FITS_NO_KERNEL &&
            problem->count >= sk_min(fewest, MEDIUM_ELEMENTS / (problem->m * problem->n)));
}

static const char *reason_for_steps(const sk_problem *problem, const sk_linalg_plan *plan)
{
    if (sk_main_method(plan)->is_looped) {
        return "no batched routine suits, so each matrix gets the whole GPU";
    }
    if (problem->b && problem->k == 0) {
        return "b has no columns, which no small kernel takes";
    }
    return sk_small_fit(problem) > SK_FITS_SMALL
               ? "the matrices are too few to be worth a kernel for their shape"
               : "the problem is too large for one small kernel";
}

void sk_linalg_make_plan(const sk_problem *problem, sk_linalg_plan *plan)
{
    if (problem->count == 0) {
        *plan = (sk_linalg_plan){.factor = &sk_by_filling, .reason = "the result is empty"};
        return;
    }
    *plan = (sk_linalg_plan){.copies = 2};
    if (problem->m == 0 || problem->n == 0) {
        plan->factor = &sk_by_filling;
        plan->reason = "the matrices are empty";
    } else if ((!problem->b || problem->k > 0) && sk_suits_small_kernel(problem)) {
        plan->factor = &sk_by_small_kernel;
        plan->reason = "small matrices get a kernel for their shape";
        return;
    } else {
        problem->routine->plan(problem, plan);
    }
    plan->piece_matrices =
        plan->piece_matrices ? plan->piece_matrices : sk_choose_piece(problem, plan);
    plan->reason = plan->reason ? plan->reason : reason_for_steps(problem, plan);
}

sk_status sk_linalg_confirm_plan(const sk_device *device, const sk_problem *problem,
                                 sk_linalg_plan *plan)
{
    sk_linalg_make_plan(problem, plan);
    if (plan->piece_matrices && sk_max(sk_max(problem->m, problem->n), problem->k) > INT_MAX) {
        return SK_FAIL(SK_BAD_VALUE, "linalg takes matrices of at most %d rows and columns",
                       INT_MAX);
    }
    const sk_method *hoped = sk_main_method(plan);
    SK_TRY(hoped->confirm ? hoped->confirm(device, problem, plan) : SK_OK);
    if (sk_main_method(plan) != hoped) {
        plan->piece_matrices = sk_choose_piece(problem, plan);
        plan->reason = reason_for_steps(problem, plan);
    }
    return SK_OK;
}
