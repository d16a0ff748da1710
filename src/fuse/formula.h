/* A formula is the list of tasks that a function made while it was traced on one item.
 *
 * Their operands are ordinary views, of variables that have no memory. Each variable is dense and
 * in C order, at an address that only names it. So slices, transposes and assignments need no steps
 * of their own, and each operation's check has inferred its shapes and dtypes. */
#pragma once

#include "ops/op.h"

enum { SK_MOST_STEPS = 4096, SK_VARIABLE_BITS = 40, SK_NONE = -1 };

typedef enum { SK_TEMPORARY, SK_ARGUMENT, SK_RESULT, SK_CONSTANT } sk_variable_role;

typedef struct {
    sk_variable_role role;
    sk_dtype dtype;
    sk_shape shape;
    int64_t place;   /* among the call's operands, or in the bytes of the constants */
    bool is_shared;  /* by all the items */
    bool is_number;  /* an argument that travels in the launch */
    int born;        /* the number of steps when it was made */
    bool is_carried; /* from one turn of a loop to the next */
    bool is_gone;    /* with the loop in which it was made */

    /* From sk_formula_survey. Those that are steps may be SK_NONE. */
    int writes, first_write, last_write, first_read, last_read;
    bool is_fixed; /* it gets all its values at once, and they never change */
} sk_variable;

typedef struct {
    sk_task *task; /* its status, if it has one, is a variable too */
    int loop;      /* the step that begins the loop around it, or SK_NONE */
    int partner;   /* for the two ends of a loop, the other */
} sk_step;

/* The first has an int64_t for its most turns. Its one input may be a bool, and the loop then ends
 * early once that is false for every item. */
extern const sk_op sk_loop_begin, sk_loop_end;

/* Starts all zero but for `open_loop` and `status`. */
typedef struct {
    sk_variable *variables;
    sk_step *steps;
    char *constants;
    int variable_count, step_count;
    int64_t constant_bytes;
    int open_loop;

    int arguments, results;
    int operands[SK_MAX_OPERANDS]; /* their variables */
    sk_shape cores[SK_MAX_OPERANDS];
    int status;                /* an int32 that is not 0 for an item that has failed, or SK_NONE */
    char name[64], fault[512]; /* for messages */
    int shared_steps;          /* the first so many depend on no item, and run once */
} sk_formula;

static inline int sk_variable_of(const sk_view *view)
{
    return (int)(view->address >> SK_VARIABLE_BITS) - 1;
}

static inline int64_t sk_offset_of(const sk_view *view)
{
    return (int64_t)(view->address & ((UINT64_C(1) << SK_VARIABLE_BITS) - 1));
}

static inline int64_t sk_variable_bytes(const sk_variable *variable)
{
    return sk_shape_size(&variable->shape) * sk_dtypes[variable->dtype].size;
}

/* Of each item in memory. A lane can then move several of its elements at once. */
static inline int sk_item_alignment(const sk_variable *variable)
{
    const int size = sk_dtypes[variable->dtype].size;
    return variable->is_shared
               ? size
               : (int)sk_max(sk_common_power_of_two(sk_variable_bytes(variable), SK_CHUNK_BYTES),
                             size);
}

/* A task's operands and then its status, any of which may be NULL. Those from `inputs` on are
 * written. */
static inline sk_view *sk_touched(const sk_task *task, int i)
{
    return i < task->count ? task->operands[i] : task->status;
}

/* ---- record.c ---- */

/* Gives a view of all of a new variable. */
sk_status sk_formula_add(sk_formula *formula, sk_variable_role role, sk_dtype dtype,
                         const sk_shape *shape, sk_view *view);
sk_view sk_formula_view(const sk_formula *formula, int variable);

/* Room for a constant's bytes. It lasts until the next is added. */
sk_status sk_formula_reserve(sk_formula *formula, int64_t bytes, int64_t *place);

/* The same for dense values on the host. Equal ones share a variable. */
sk_status sk_formula_add_constant(sk_formula *formula, const sk_view *values, sk_view *view);

/* For a task that has passed its check. Its outputs become variables of their own where that is
 * needed. */
sk_status sk_formula_record(sk_formula *formula, const sk_task *task);

sk_status sk_formula_begin_loop(sk_formula *formula, int64_t most_turns, const sk_view *condition);

/* A loop that is not kept is as if it had never begun. */
sk_status sk_formula_end_loop(sk_formula *formula, bool is_kept);

/* Copies a value into the next result. */
sk_status sk_formula_add_result(sk_formula *formula, const sk_view *value);

/* The copy must be cleared even on failure. */
sk_status sk_formula_copy(const sk_formula *formula, sk_formula *copy);
void sk_formula_clear(sk_formula *formula);

/* ---- stacking.c: a step for one item, and the same over a stack ---- */

/* Gives a task's operands one rank, so that a stack can be put before them. Fails for an operation
 * that cannot be part of a formula. */
sk_status sk_align_operands(sk_task *task);

/* Where the stack's axes go in an operand; and the change to the rest of the task once they have.
 */
int sk_place_of_stack(const sk_task *task, int operand);
void sk_put_on_stack(sk_task *task, const sk_shape *stack);

/* ---- simplify.c ---- */

/* Finds where each variable is used, and how the loops nest. */
void sk_formula_survey(sk_formula *formula);

/* Removes needless copies and dead and repeated work, evaluates what is constant, and moves to the
 * front what is worth doing once for all the items. */
sk_status sk_formula_simplify(sk_formula *formula, sk_host_runner *run);

/* Whether the view is all of its variable, in order. */
bool sk_is_whole(const sk_formula *formula, const sk_view *view);

/* Roughly the instructions for each element or term of a task. */
int sk_unit_cost(const sk_task *task);
