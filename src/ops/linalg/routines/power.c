/* Integer powers of square matrices. The exponent is the options' `number`. */
#include "ops/linalg/routine.h"

#include "ops/array/elementwise.h"

extern const sk_op sk_inv_op;

/* ---- Small matrices ---- */

/* That of the inverse, and a second matrix. A product keeps its sums beside its factors. */
static sk_demand demand(const sk_small_options *o)
{
    sk_demand need = sk_elimination_demand(o, SK_LANE_ELEMENTS / 2);
    need.shared_bytes += sk_matrix_bytes(o, o->n, o->n);
    need.words += sk_words(o, sk_min(o->n, 2 * sk_ceil_div((int64_t)o->n * o->n, o->lanes)));
    return need;
}

static const sk_small_kernel kernel = {SK_SMALL_FAMILY("small_power"), demand, NULL};

static sk_transposition specialise(const sk_problem *problem, sk_small_options *options)
{
    options->routine = problem->options.number < 0 ? SK_INV : 0;
    return SK_AS_IT_IS;
}

/* ---- Larger matrices ---- */

static void plan_power(const sk_problem *problem, sk_linalg_plan *plan)
{
    static const sk_method by_products = {.route = "products", .name = "matmul"};
    const sk_linalg_routine *inverse = sk_inv_op.details;
    plan->solve = &by_products;
    if (problem->options.number < 0) {
        inverse->plan(problem, plan);
        plan->copies += 2;
    }
}

static const char *why_copied(const sk_problem *problem)
{
    return problem->options.number < 0 ? "the factorization would overwrite it" : NULL;
}

/* power = power @ factor, into whichever of the two buffers does not hold it. */
static sk_status multiply(sk_piece *piece, const sk_view **power, const sk_view *factor,
                          const sk_view buffers[2])
{
    const sk_view *left = *power;
    *power = &buffers[left == &buffers[0]];
    SK_TRY(sk_piece_pace(piece, piece->problem.count));
    return sk_multiply_into(piece, 1, left, factor, 0, *power);
}

static sk_status run_power(sk_piece *piece)
{
    const sk_problem *problem = &piece->problem;
    const sk_linalg_routine *inverse = sk_inv_op.details;
    const int64_t n = problem->n;
    const int64_t number = problem->options.number;
    const uint64_t exponent = number < 0 ? -(uint64_t)number : (uint64_t)number;
    const sk_view output = sk_piece_output(piece, 0, n, n);
    sk_view base = *problem->a;
    if (number < 0) {
        SK_TRY(inverse->run(piece));
        SK_TRY(sk_load(piece, &output, SK_WHOLE, SK_BY_ROWS, &base));
    } else if (number == 0) { /* sk_arrange takes no integers */
        SK_TRY(sk_piece_matrices(piece, SK_FLOAT32, n, n, SK_BY_ROWS, &base));
        SK_TRY(sk_arrange(piece, NULL, &base, NULL));
    }
    if (exponent <= 1) {
        return sk_copy(piece->stream, &base, &output);
    }
    int products = 0;
    for (uint64_t rest = exponent; rest > 1; rest /= 2) {
        products += 1 + (int)(rest % 2);
    }
    sk_view buffers[2] = {output, output}; /* the last product lands in the output */
    SK_TRY(sk_piece_matrices(piece, problem->dtype, n, n, SK_BY_ROWS, &buffers[products % 2]));
    const sk_view *power = &base;
    for (int bit = 62; bit >= 0; --bit) {
        if (exponent >> bit > 1) {
            SK_TRY(multiply(piece, &power, power, buffers));
            SK_TRY(exponent >> bit & 1 ? multiply(piece, &power, &base, buffers) : SK_OK);
        }
    }
    return SK_OK;
}

/* ---- Descriptor ---- */

/* Products alone cannot fail, and keep integers exact. */
static sk_status check(sk_task *task, sk_view *layouts)
{
    sk_linalg_options *options = task->options;
    SK_TRY(sk_linalg_check(task, layouts));
    if (options->number < 0) {
        return SK_OK;
    }
    task->fault = NULL;
    options->dtype = task->operands[SK_A]->dtype;
    return sk_view_init(layouts, options->dtype, &task->operands[SK_A]->shape);
}

static const sk_linalg_routine routine = {.iterates = true,
                                          .kernel = &kernel,
                                          .specialise = specialise,
                                          .plan = plan_power,
                                          .run = run_power,
                                          .why_copied = why_copied};

const sk_op sk_matrix_power_op = {
    SK_LINALG_OP("matrix_power", routine, "numpy", "matrix_power"),
    .inputs = 1,
    .outputs = 1,
    .operands = {"a"},
    .parameters = "a, n, *, " SK_KEYWORDS,
    .signature = "(n,n)->(n,n)",
    .options = (const sk_field[]){SK_FIELD_AS("n", number, INTEGER, NULL), SK_COMMON_OPTIONS},
    .has_traced_form = true,
    .check = check,
    .fault = SK_SINGULAR,
};
