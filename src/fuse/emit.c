#include "fuse/writer.h"

#include "fuse/routines.h"

#include <inttypes.h>
#include <stdlib.h>

static void put_constants(sk_writer *w)
{
    const sk_schedule *s = w->schedule;
    sk_put(w,
           "#define SK_LISTED_CARRIES %d\n#define SK_FUSED_OPERANDS %d\n#define "
           "SK_LISTED_STACK_AXES 1\n",
           SK_FUSED_CARRIES, (int)sk_max(s->operand_count, 1));
    sk_put(w, "constexpr int team_lanes = %d, block_threads = %d, resident_blocks = %d;\n",
           s->lanes, s->threads, s->resident_blocks);
    sk_put(w, "constexpr int slab_bytes = %d, common_bytes = %d, careful_bytes = %d;\n",
           s->slab_bytes, s->common_bytes, s->careful_bytes);
    sk_put(w, "#include \"kernels/fuse/item.cuh\"\n");
}

/* Whether the text so far has this in it. */
static bool has_written(const sk_writer *w, const char *piece)
{
    return w->text && strstr(w->text, piece);
}

static void put_include(sk_writer *w, const char *header)
{
    char line[64] = "";
    sk_append(line, sizeof line, "#include \"kernels/fuse/%s.cuh\"\n", header);
    sk_put(w, "%s", has_written(w, line) ? "" : line);
}

static void put_needs(sk_writer *w, const sk_task *task)
{
    const sk_fused_routine *routine = sk_fused_routine_of(task);
    const sk_dtype dtype = ((const sk_linalg_options *)task->options)->dtype;
    char piece[96] = "";
    put_include(w, routine->header);
    sk_append(piece, sizeof piece, "namespace %s_%s {\n", sk_function_of(routine),
              sk_dtypes[dtype].name);
    if (routine->careful && !has_written(w, piece)) {
        sk_put(w,
               "%susing Options = CarefulOptions<%s, %s>;\n#include "
               "\"kernels/fuse/careful_item.cuh\"\n}\n",
               piece, sk_type_of(dtype), routine->careful);
    }
}

static void put_move(sk_writer *w, const char *move, int variable)
{
    const sk_variable *v = &w->schedule->formula->variables[variable];
    const sk_place *place = &w->schedule->places[variable];
    const sk_shape shape = sk_squeezed(&v->shape);
    sk_put(w, "item.%s<Staged<%s, %" PRId64 ", %" PRId64 ", %d>>(%d, %d);\n", move,
           sk_type_of(v->dtype), sk_shape_size(&shape),
           shape.ndim ? shape.extents[shape.ndim - 1] : 1, place->pitch, place->offset,
           place->operand);
}

static void put_start(sk_writer *w)
{
    const sk_schedule *s = w->schedule;
    sk_put(w, "SK_INLINE void formula(const sk_fused_params &p) {\nconst Item item(p, %d);\n",
           s->is_spread);
    for (int i = 0; i < s->operand_count; ++i) {
        const sk_place *place = &s->places[s->operands[i]];
        if (place->loads && (place->home == SK_IN_SLAB || place->home == SK_IN_COMMON)) {
            put_move(w, place->home == SK_IN_SLAB ? "load" : "load_common", s->operands[i]);
        }
    }
    sk_put(w, "item.finish_loads();\nif (item.is_idle()) return;\n");
    for (int i = 0; i < s->formula->variable_count; ++i) {
        if (s->places[i].home > SK_INLINED) {
            sk_put_variable(w, i);
        }
    }
}

static void put_finish(sk_writer *w)
{
    const sk_schedule *s = w->schedule;
    const sk_view status = sk_formula_view(s->formula, s->formula->status);
    sk_put(w, "const int status = ");
    sk_put_element(w, &status);
    sk_put(w, ";\nitem.report(status);\nif (status != 0) {\n");
    for (int i = 0; i < s->operand_count; ++i) {
        if (s->formula->variables[s->operands[i]].role == SK_RESULT &&
            s->places[s->operands[i]].stores) {
            sk_put(w, "item.spoil(p%d, %" PRId64 ");\n", s->operands[i],
                   sk_stored_size(w, s->operands[i]));
        }
    }
    sk_close(w, 1);
}

char *sk_emit(const sk_schedule *s)
{
    sk_writer w = {s, malloc(4096), .capacity = 4096};
    put_constants(&w);
    for (int step = s->first; step < s->end; ++step) {
        if (sk_work_at(s, step)->shared_rows != SK_NONE) {
            put_include(&w, "across_items");
        } else if (sk_work_at(s, step)->is_on_tensor_cores) {
            put_include(&w, "tensor_product");
        } else if (sk_work_at(s, step)->nest.kind == SK_FACTORIZATION) {
            put_needs(&w, sk_work_at(s, step)->nest.task);
        }
    }
    for (int i = 0; i < s->formula->variable_count; ++i) {
        if (s->places[i].home == SK_IN_SOURCE) {
            sk_put_table(&w, i);
        }
    }
    put_start(&w);
    for (int step = s->first; step < s->end; ++step) {
        sk_put_step(&w, step);
    }
    if (s->finishes) {
        put_finish(&w);
    }
    sk_put(&w, "sync_movers();\n");
    for (int i = 0; i < s->operand_count; ++i) {
        if (s->places[s->operands[i]].stores && s->places[s->operands[i]].home == SK_IN_SLAB) {
            put_move(&w, "store", s->operands[i]);
        }
    }
    sk_close(&w, 1);
    return w.text;
}
