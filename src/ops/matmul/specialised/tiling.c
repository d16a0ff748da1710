#include "ops/matmul/specialised/tiling.h"

#include "ops/matmul/specialised/banks.h"

#include <math.h>

/* A multiprocessor's multiply-adds in a cycle. */
enum {
    SINGLE_RATE = 128,
    DOUBLE_RATE = 64,
    SLOW_DOUBLE_RATE = 2,
    TENSOR_RATE = 128,
    HALF_TENSOR_RATE = 1024
};

enum { MANY_SUM_REGISTERS = 96, OTHER_REGISTERS = 34, FEWEST_OTHER_REGISTERS = 22 };

enum { WORD_BYTES = 4, STARTING_INSTRUCTIONS = 20, SUM_INSTRUCTIONS = 8 };

/* The directions of a product. Each matrix lacks one. */
typedef enum { ROWS, TERMS, COLUMNS, DIRECTIONS } direction;

typedef struct {
    const sk_panel_plan *panel;
    direction across, along; /* its lines */
    int size;
} matrix;

static matrix matrix_of(const sk_stack_plan *plan, sk_panel_use use, direction down,
                        direction right)
{
    const sk_panel_plan *panel = &plan->panels[use.panel];
    return (matrix){panel, use.turned ? right : down, use.turned ? down : right,
                    sk_dtypes[panel->type].size};
}

/* How many of `count` neighbours in a line one instruction can take. */
static int vector_width(const matrix *x, int count)
{
    const int spacing = x->panel->access == SK_BROADCAST ? 0 : x->panel->spacing;
    return sk_common_power_of_two(count | x->panel->pitch | spacing, SK_CHUNK_BYTES / x->size);
}

void sk_choose_runs(const sk_stack_plan *plan, sk_step_plan *step)
{
    const matrix left = matrix_of(plan, step->left, ROWS, TERMS);
    const matrix right = matrix_of(plan, step->right, TERMS, COLUMNS);
    step->rows.run = left.along == ROWS ? vector_width(&left, step->rows.tile) : 1;
    step->columns.run = right.along == COLUMNS ? vector_width(&right, step->columns.tile) : 1;
}

/* The tiles of a product, down and across; or of all the block's products, if they are joined. */
typedef struct {
    int down, across, products;
    bool joins_rows, joins_columns;
} grid;

static grid grid_of(const sk_stack_plan *plan, const sk_step_plan *step)
{
    grid g = {.products = sk_held(&plan->panels[step->target.panel], plan->matrices)};
    const int side = step->on_tensor_cores ? SK_FRAGMENT_SIDE : 1;
    if (step->on_tensor_cores) {
        g.joins_rows = plan->panels[step->right.panel].access == SK_BROADCAST;
        g.joins_columns = plan->panels[step->left.panel].access == SK_BROADCAST && !g.joins_rows;
    }
    const int rows = step->rows.extent * (g.joins_rows ? g.products : 1);
    const int columns = step->columns.extent * (g.joins_columns ? g.products : 1);
    g.down = (rows - 1) / (step->rows.tile * side) + 1;
    g.across = (columns - 1) / (step->columns.tile * side) + 1;
    g.products = g.joins_rows || g.joins_columns ? 1 : g.products;
    return g;
}

int sk_step_lanes(const sk_stack_plan *plan, const sk_step_plan *step)
{
    const grid g = grid_of(plan, step);
    return g.products * g.down * g.across * (step->on_tensor_cores ? SK_WARP : step->splits);
}

static int sum_words(const sk_stack_plan *plan, const sk_step_plan *step)
{
    return (sk_stack_sum_bytes(plan->result_type, step->on_tensor_cores) - 1) / WORD_BYTES + 1;
}

/* For one row or column of a tile. A thread reads neighbouring terms a chunk at a time, and needs
 * as much again to unpack narrow ones. */
static int factor_registers(const sk_step_plan *step, matrix x, int words)
{
    const bool in_chunks =
        x.along == TERMS && !step->on_tensor_cores && step->splits == 1 && x.panel->length > 1;
    const int chunk_words = in_chunks ? vector_width(&x, SK_CHUNK_BYTES) * x.size / WORD_BYTES : 0;
    return (int)sk_max(words, chunk_words) * (x.size < WORD_BYTES ? 2 : 1);
}

/* Factors are read ahead of their use, unless a tile has so many sums that each term takes long.
 * Complex fragments need those registers all the same, to arrange their parts. */
int sk_step_registers(const sk_stack_plan *plan, const sk_step_plan *step)
{
    const int words = sum_words(plan, step);
    const int turns = (sk_step_lanes(plan, step) - 1) / plan->threads + 1;
    const int rows = step->rows.tile;
    const int columns = step->columns.tile;
    const int sums = words * turns * rows * columns * (step->on_tensor_cores ? 2 : 1);
    const bool reads_ahead =
        sums < MANY_SUM_REGISTERS || (step->on_tensor_cores && sk_is_complex(plan->result_type));
    const int each = reads_ahead ? words * 3 / 2 : words;
    return sums + rows * factor_registers(step, matrix_of(plan, step->left, ROWS, TERMS), each) +
           columns * factor_registers(step, matrix_of(plan, step->right, TERMS, COLUMNS), each) +
           (reads_ahead ? OTHER_REGISTERS : FEWEST_OTHER_REGISTERS);
}

/* Where a lane of the first warp makes its first access. */
typedef struct {
    int matrix;
    int index[DIRECTIONS];
} position;

static position thread_position(const sk_step_plan *step, const grid *g, int lane)
{
    const int down = 2 - g->down % 2;
    const int across = 2 - g->across % 2;
    const int tile = lane / step->splits;
    const int square = tile % (g->down * g->across) / (down * across);
    const int row = square / (g->across / across) * down + tile / across % down;
    const int column = square % (g->across / across) * across + tile % across;
    return (position){tile / (g->down * g->across),
                      {row * step->rows.run, lane % step->splits, column * step->columns.run}};
}

static position fragment_position(const sk_step_plan *step, const grid *g, direction lacked,
                                  int held, int lane)
{
    const int line = lane / SK_FRAGMENT_LANES;
    const int term = lane % SK_FRAGMENT_LANES;
    position p = {0, {line, held * term, lacked == TERMS ? 2 * term : line}};
    const direction joined = g->joins_rows ? ROWS : COLUMNS;
    if ((g->joins_rows || g->joins_columns) && joined != lacked) {
        const int extent = g->joins_rows ? step->rows.extent : step->columns.extent;
        p.matrix = p.index[joined] / extent;
        p.index[joined] %= extent;
    }
    return p;
}

typedef struct {
    const sk_step_plan *step;
    grid grid;
    int held; /* the terms that a lane takes at once */
    bool sees_conflicts;
    sk_warp_work work;
} tally;

static int wavefronts(const tally *t, const matrix *x, int bytes)
{
    const direction lacked = ROWS + TERMS + COLUMNS - x->across - x->along;
    if (!t->sees_conflicts) {
        const int sharers = lacked == ROWS ? t->grid.down : t->grid.across;
        const bool in_pairs = !t->step->on_tensor_cores && t->step->splits == 1 &&
                              lacked != TERMS && sharers % 2 == 0;
        return sk_fewest_wavefronts(bytes, in_pairs);
    }
    int addresses[SK_WARP];
    for (int lane = 0; lane < SK_WARP; ++lane) {
        const position p = t->step->on_tensor_cores
                               ? fragment_position(t->step, &t->grid, lacked, t->held, lane)
                               : thread_position(t->step, &t->grid, lane);
        const int start = x->panel->access == SK_BROADCAST ? 0 : p.matrix * x->panel->spacing;
        addresses[lane] =
            (start + p.index[x->across] * x->panel->pitch + p.index[x->along]) * x->size;
    }
    return sk_wavefronts(addresses, bytes);
}

/* Counts a lane's accesses to `count` elements of a matrix. */
static void access(tally *t, matrix x, int count)
{
    const sk_step_plan *step = t->step;
    const int thread_neighbours[] = {step->rows.run, step->splits > 1, step->columns.run};
    const int fragment_neighbours[] = {1, t->held, x.across == ROWS ? 2 : 1};
    const int width = vector_width(
        &x, (step->on_tensor_cores ? fragment_neighbours : thread_neighbours)[x.along]);
    t->work.instructions += (double)count / width;
    t->work.wavefronts += (double)count / width * wavefronts(t, &x, width * x.size);
}

static int rate_of(const sk_device *device, sk_dtype dtype, bool on_tensor_cores)
{
    if (on_tensor_cores) {
        return dtype == SK_FLOAT16 ? HALF_TENSOR_RATE : TENSOR_RATE;
    }
    const sk_dtype part = sk_real_dtype(dtype);
    if (part == SK_FLOAT64 && device->has_slow_doubles) {
        return SLOW_DOUBLE_RATE;
    }
    return sk_dtypes[part].size == sizeof(double) ? DOUBLE_RATE : SINGLE_RATE;
}

sk_warp_work sk_step_work(const sk_device *device, const sk_stack_plan *plan,
                          const sk_step_plan *step, bool sees_conflicts)
{
    const int rows = step->rows.tile;
    const int columns = step->columns.tile;
    const int parts = sk_is_complex(plan->result_type) ? 2 : 1;
    const int depth = step->on_tensor_cores ? sk_fragment_depth(plan) : step->splits;
    const int held = step->on_tensor_cores ? depth / SK_FRAGMENT_LANES : 1;
    const int rounds = (step->terms - 1) / depth + 1;
    const int sums = rows * columns * (step->on_tensor_cores ? 2 : 1);
    const double operations = (double)rounds * rows * columns * parts * parts;
    const int width = step->on_tensor_cores ? SK_FRAGMENT_SIDE * SK_FRAGMENT_SIDE * depth : SK_WARP;

    tally t = {step,
               grid_of(plan, step),
               held,
               sees_conflicts,
               {.instructions = STARTING_INSTRUCTIONS + operations,
                .arithmetic = operations * width /
                              rate_of(device, plan->result_type, step->on_tensor_cores)}};
    if (step->on_tensor_cores && sk_real_dtype(plan->result_type) != SK_FLOAT64) {
        t.work.instructions += parts * (rounds * (rows + columns) + sums); /* to convert or pack */
    }
    for (int distance = 1; distance < step->splits; distance *= 2) {
        t.work.instructions += sums * (sum_words(plan, step) + parts);
        t.work.wavefronts += sums * sum_words(plan, step); /* shuffles pass through the banks */
    }
    access(&t, matrix_of(plan, step->left, ROWS, TERMS), rounds * held * rows);
    access(&t, matrix_of(plan, step->right, TERMS, COLUMNS), rounds * held * columns);
    access(&t, matrix_of(plan, step->target, ROWS, COLUMNS), sums);
    if (plan->has_addend && step->target.panel == SK_STACK_OUT) {
        access(&t, matrix_of(plan, plan->addend, ROWS, COLUMNS), sums);
    }
    const double unrolled = fmin(t.work.instructions, SK_STACK_UNROLLED_OPERATIONS);
    t.work.code = unrolled + SUM_INSTRUCTIONS * parts * sums;
    return t.work;
}
