#include "fuse/program.h"

#include "kernels/families.h"

#include <stdlib.h>

enum {
    KERNEL_STEPS = 512,
    HEAVY_PRODUCT = 1 << 19, /* multiply-adds, from which matmul's own kernels are worth a pass */
    HEAVY_SIDE = 16,
    HEAVY_REDUCTION = 1 << 17, /* terms, which are better shared out between blocks */
    SLICE_ELEMENTS = 1 << 12,
    MOST_SLICES = 1 << 10
};

typedef struct {
    sk_fused_program *program;
    sk_specialization kind;
} planner;

/* ---- Kernels ---- */

/* A family must outlive its kernels, which are never freed. So equal sources share one. */
static const sk_family *intern(char *source)
{
    static struct entry {
        struct entry *next;
        sk_family family;
    } * entries;
    for (struct entry *e = entries; source && e; e = e->next) {
        if (strcmp(e->family.preamble, source) == 0) {
            free(source);
            return &e->family;
        }
    }
    struct entry *made = source ? malloc(sizeof *made) : NULL;
    if (!made) {
        free(source);
        return NULL;
    }
    *made = (struct entry){entries, {"fuse/fused", NULL, 0, &sk_kernel_sources, source}};
    entries = made;
    return &made->family;
}

/* There is room for one segment for each step, and for one more. */
static sk_segment *add_segment(sk_fused_program *program, sk_segment_kind kind, int first, int end)
{
    sk_segment *segment = &program->segments[program->segment_count++];
    *segment = (sk_segment){kind, first, .end = end};
    return segment;
}

static sk_status add_kernel(sk_fused_program *program, const sk_schedule *s)
{
    sk_segment *segment = add_segment(program, SK_FUSED_KERNEL, s->first, s->end);
    segment->lanes = s->lanes;
    segment->threads = s->threads;
    segment->shared_bytes = sk_shared_bytes(s);
    segment->careful_bytes = s->careful_bytes;
    segment->slices = 1;
    for (int step = s->first; s->is_spread && step < s->end; ++step) {
        const int64_t slices = sk_shape_size(&sk_work_at(s, step)->nest.out.shape) / SLICE_ELEMENTS;
        segment->slices = (int)sk_max(
            segment->slices, sk_work_at(s, step)->is_inlined ? 1 : sk_min(slices, MOST_SLICES));
    }
    segment->operand_count = s->operand_count;
    for (int i = 0; i < s->operand_count; ++i) {
        segment->operands[i].variable = s->operands[i];
        segment->operands[i].home = s->places[s->operands[i]].home;
    }
    segment->finishes = s->finishes;
    segment->family = intern(sk_emit(s));
    return segment->family ? SK_OK : SK_OUT_OF_HOST_MEMORY();
}

static sk_status try_kernel(const planner *p, int first, int end, bool finishes, bool *fits)
{
    sk_schedule schedule = {&p->program->formula, first, end, .finishes = finishes,
                            .has_tensor_cores = p->kind.device->capability >= 80 &&
                                                !p->kind.device->has_slow_doubles};
    sk_status status = sk_schedule_make(&schedule, p->kind.device->shared_bytes, fits);
    status = status == SK_OK && *fits ? add_kernel(p->program, &schedule) : status;
    sk_schedule_clear(&schedule);
    return status;
}

/* ---- Segments ---- */

/* A loop counts as one step. */
static int next_step(const sk_formula *formula, int step)
{
    return formula->steps[step].task->op == &sk_loop_begin ? formula->steps[step].partner + 1
                                                           : step + 1;
}

/* How much there is to gain by running a step on its own: INT64_MAX if that is the only way or
 * surely the better, and 0 for elementwise work. */
static int64_t weigh(const sk_task *task)
{
    sk_nest nest;
    sk_nest_of(task, &nest);
    const int64_t size = sk_shape_size(&nest.shape);
    switch (nest.kind) {
    case SK_UNFUSED:
        return INT64_MAX;
    case SK_PRODUCT:
        return size >= HEAVY_PRODUCT && sk_min(sk_rows(task->operands[SK_A]),
                                               sk_columns(task->operands[SK_B])) >= HEAVY_SIDE
                   ? INT64_MAX
                   : size;
    case SK_REDUCTION:
        return sk_nest_count(&nest, nest.terms) >= HEAVY_REDUCTION ? INT64_MAX : size;
    case SK_FACTORIZATION:
        return sk_shape_size(&task->operands[SK_A]->shape) * sk_columns(task->operands[SK_A]);
    default:
        return nest.kind == SK_CONTROL;
    }
}

/* The heaviest step, or the loop around it. Among equals it is the nearest to the middle. */
static int find_cut(const sk_formula *formula, int first, int end, int64_t *heaviest)
{
    int cut = first;
    *heaviest = -1;
    for (int outer = first; outer < end; outer = next_step(formula, outer)) {
        for (int step = outer; step < next_step(formula, outer); ++step) {
            const int64_t weight = weigh(formula->steps[step].task);
            cut = weight > *heaviest || (weight == *heaviest && 2 * outer <= first + end) ? outer
                                                                                          : cut;
            *heaviest = sk_max(*heaviest, weight);
        }
    }
    return cut;
}

static sk_status divide(const planner *p, int first, int end);

static sk_status add_alone(const planner *p, int step)
{
    sk_fused_program *program = p->program;
    const int end = next_step(&program->formula, step);
    sk_segment *segment =
        add_segment(program, end > step + 1 ? SK_HOST_LOOP : SK_PLAIN_STEP, step, end);
    SK_TRY(divide(p, step + 1, end - 1));
    segment->body = (int)(program->segments + program->segment_count - segment) - 1;
    return SK_OK;
}

static bool is_scatter(const sk_task *task)
{
    sk_nest nest;
    sk_nest_of(task, &nest);
    return nest.kind == SK_SCATTER;
}

static sk_status divide(const planner *p, int first, int end)
{
    const sk_formula *formula = &p->program->formula;
    if (first >= end) {
        return SK_OK;
    }
    int64_t weight = 0;
    const int cut = find_cut(formula, first, end, &weight);
    const bool finishes = end == formula->step_count && formula->status != SK_NONE;
    /* A step by itself has a kernel already. But a plain scatter waits, to settle repeated indices.
     */
    const bool is_wanted = end == first + 1 && is_scatter(formula->steps[first].task)
                               ? true
                               : p->kind.fuses && (end > first + 1 || finishes);
    bool fits = false;
    if (p->kind.device && is_wanted && weight < INT64_MAX && end - first <= KERNEL_STEPS) {
        SK_TRY(try_kernel(p, first, end, finishes, &fits));
        SK_TRY(fits || !finishes ? SK_OK : try_kernel(p, first, end, false, &fits));
    }
    const int after = next_step(formula, cut);
    if (fits || (cut == first && after == end)) {
        return fits ? SK_OK : add_alone(p, first);
    }
    const bool is_halved = weight == 0 || (weight < INT64_MAX && end - first > KERNEL_STEPS);
    const int middle = !is_halved ? after : cut > first ? cut : after;
    SK_TRY(divide(p, first, cut));
    SK_TRY(middle > cut ? divide(p, cut, middle) : SK_OK);
    return divide(p, middle, end);
}

/* ---- Memory ---- */

static void give_cell(sk_fused_program *program, int variable, sk_need need)
{
    const sk_variable *v = &program->formula.variables[variable];
    if (v->role == SK_ARGUMENT || v->role == SK_RESULT) {
        program->needs[v->place] =
            (sk_need)sk_max(program->needs[v->place],
                            sk_min(need, v->role == SK_RESULT ? SK_LIKE_NEW : SK_DENSE_ITEMS));
    } else if (program->cells[variable] == SK_NONE) {
        program->cells[variable] = program->cell_count++;
        program->item_bytes += v->is_shared ? 0 : sk_variable_bytes(v);
        program->reads_constants |= v->role == SK_CONSTANT;
    }
}

/* Returns the bytes that the step moves for each item. */
static int64_t note_step(sk_fused_program *program, int step, bool is_plain)
{
    const sk_task *task = program->formula.steps[step].task;
    int64_t bytes = 0;
    for (int i = 0; i <= task->count; ++i) {
        const sk_view *view = sk_touched(task, i);
        if (view && is_plain) {
            give_cell(program, sk_variable_of(view), SK_LIKE_NEW);
        }
        if (view) {
            program->deepest = (int)sk_max(program->deepest, view->shape.ndim);
            bytes += program->formula.variables[sk_variable_of(view)].is_shared
                         ? 0
                         : sk_view_distinct_bytes(view);
        }
    }
    return bytes;
}

static void find_cells(sk_fused_program *program)
{
    const sk_formula *formula = &program->formula;
    program->cell_count = formula->arguments + formula->results;
    for (int i = 0; i < formula->variable_count; ++i) {
        const sk_variable *v = &formula->variables[i];
        program->cells[i] =
            v->role == SK_ARGUMENT || v->role == SK_RESULT ? (int)v->place : SK_NONE;
    }
    for (int step = 0; step < formula->step_count; ++step) {
        program->plain_traffic += note_step(program, step, step < formula->shared_steps);
    }
    for (const sk_segment *s = program->segments; s < program->segments + program->segment_count;
         ++s) {
        program->traffic += s->kind == SK_FUSED_KERNEL ? 0 : note_step(program, s->first, true);
        for (int i = 0; i < s->operand_count; ++i) {
            const sk_variable *v = &formula->variables[s->operands[i].variable];
            give_cell(program, s->operands[i].variable,
                      s->operands[i].home == SK_IN_GLOBAL ? SK_DENSE_ITEMS : SK_ANY_STRIDES);
            program->traffic += v->is_shared ? 0 : sk_variable_bytes(v);
        }
    }
}

sk_status sk_fused_program_make(const sk_formula *traced, sk_specialization kind,
                                sk_host_runner *run, sk_fused_program *program)
{
    sk_formula *formula = &program->formula;
    SK_TRY(sk_formula_copy(traced, formula));
    for (int i = 0; i < formula->arguments; ++i) {
        formula->variables[formula->operands[i]].is_number = kind.numbers >> i & 1;
        formula->variables[formula->operands[i]].is_shared = (kind.shared | kind.numbers) >> i & 1;
    }
    SK_TRY(sk_formula_simplify(formula, run));
    program->segments = calloc(formula->step_count + 1, sizeof(sk_segment));
    program->cells = malloc((formula->variable_count + 1) * sizeof(int));
    if (!program->segments || !program->cells) {
        return SK_OUT_OF_HOST_MEMORY();
    }
    const planner p = {program, kind};
    SK_TRY(divide(&p, formula->shared_steps, formula->step_count));
    const bool is_finished =
        program->segment_count > 0 && program->segments[program->segment_count - 1].finishes;
    bool fits = true;
    if (kind.device && formula->status != SK_NONE && !is_finished) {
        SK_TRY(try_kernel(&p, formula->step_count, formula->step_count, true, &fits));
    }
    SK_TRY(fits
               ? SK_OK
               : SK_FAIL(SK_BAD_VALUE, "%s: the results of one item are too large", formula->name));
    find_cells(program);
    if (formula->status != SK_NONE && !kind.device) {
        give_cell(program, formula->status, SK_ANY_STRIDES);
    }
    return SK_OK;
}

void sk_fused_program_clear(sk_fused_program *program)
{
    sk_formula_clear(&program->formula);
    free(program->segments);
    free(program->cells);
}
