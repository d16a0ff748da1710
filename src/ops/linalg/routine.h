/* A function of skcuda_c.linalg is one sk_op, in a file of routines/. It starts with SK_LINALG_OP,
 * whose sk_linalg_routine says how each route does its work. Nothing else
 * lists them. routines/cholesky.c is a short example.
 *
 * The inputs are a, then perhaps b, and then perhaps the problem's `extra`. */
#pragma once

#include "ops/linalg/careful.h"
#include "ops/linalg/large/steps.h"
#include "ops/linalg/linalg.h"
#include "ops/linalg/small.h"

/* The CPU form is `form` in skcuda_c/_cpu/linalg.py, and is modelled on that function of `library`.
 */
#define SK_LINALG_OP(function, routine, library, form)                                             \
    .name = (function), .details = &(routine), .module = "linalg",                                 \
    .option_bytes = sizeof(sk_linalg_options), .promote = sk_linalg_promote, .run = sk_linalg_run, \
    .explain = sk_linalg_explain, .piece = sk_linalg_piece, .cpu_form = "linalg." form,            \
    .cpu_routine = library ".linalg." form, .prepare_for_cpu = sk_linalg_prepare_for_cpu,          \
    .item_work = sk_linalg_item_work, .takes_out_as_new = true

/* The same, for one with no options and no check of its own. */
#define SK_PLAIN_LINALG_OP(...)                                                                    \
    SK_LINALG_OP(__VA_ARGS__), .options = sk_linalg_option_list, .check = sk_linalg_check

/* They end each function's parameters. */
#define SK_KEYWORDS "stream, status, progress"

/* clang-format off */
/* They end each list of options, after any SK_FIELD_AS that gives a field a parameter's name. */
#define SK_COMMON_OPTIONS                                                                          \
    SK_FIELD(sk_linalg_options, upper, FLAG), SK_FIELD(sk_linalg_options, unit_diagonal, FLAG),    \
    SK_FIELD(sk_linalg_options, transposition, INT), SK_FIELD(sk_linalg_options, vectors, FLAG),   \
    SK_FIELD(sk_linalg_options, full, FLAG), SK_FIELD(sk_linalg_options, raw, FLAG),               \
    SK_FIELD(sk_linalg_options, hermitian, FLAG), SK_FIELD_AS("cutoff", rcond, REAL, NULL),        \
    SK_FIELD(sk_linalg_options, rounding, REAL), SK_FIELD(sk_linalg_options, dtype, DTYPE),        \
    SK_FIELD(sk_linalg_options, least_ratio, REAL), SK_FIELD(sk_linalg_options, noise, REAL), {0}
#define SK_FIELD_AS(parameter, field, kind, choices)                                               \
    {(parameter), SK_FIELD_##kind, offsetof(sk_linalg_options, field), (choices)}
/* clang-format on */

extern const sk_field sk_linalg_option_list[]; /* those alone */

#define SK_SINGULAR "is singular"
#define SK_DIVERGENT "is not finite, or did not converge"

struct sk_linalg_routine {
    bool has_extra;             /* it is then the last input */
    bool failures_have_results; /* which must not become NaN */

    /* Its kernel's Options::routine, where that serves several routines. */
    sk_routine variant;

    /* It takes some sweeps over a matrix, where a direct method takes one: that sets its cost. */
    bool iterates;

    /* ---- Small matrices ---- */

    const sk_small_kernel *kernel; /* NULL if it has none */

    /* Returns the transposition of a that spares the kernel a case, and sets the kernel's options
     * that follow from the problem's. A kernel of one routine may take any number as its
     * Options::routine. May be NULL. */
    sk_transposition (*specialise)(const sk_problem *problem, sk_small_options *options);

    /* ---- Larger matrices ---- */

    /* Chooses the steps for matrices that are not empty. Pure. */
    void (*plan)(const sk_problem *problem, sk_linalg_plan *plan);

    /* Each fills a piece's outputs and its info. Without the second, the outputs for empty matrices
     * are identities. */
    sk_status (*run)(sk_piece *piece);
    sk_status (*run_empty)(sk_piece *piece);

    /* Why `run` copies a, or NULL. Without this it always does, to factorize the copy. Pure. */
    const char *(*why_copied)(const sk_problem *problem);

    /* ---- Badly scaled matrices ---- */

    const sk_careful_form *careful; /* NULL if its results are not screened */
};

/* What the files of routines/ share. */
extern const sk_small_kernel sk_substitution_kernel, sk_svd_kernel, sk_lstsq_kernel;
extern const sk_family sk_block_spectrum_family;
sk_transposition sk_specialise_svd(const sk_problem *problem, sk_small_options *options);

/* The lower triangle of the adjoint is a Hermitian matrix's too. */
static inline sk_transposition sk_specialise_hermitian(const sk_problem *problem,
                                                       sk_small_options *options)
{
    (void)options;
    return problem->options.upper ? SK_ADJOINT : SK_AS_IT_IS;
}
