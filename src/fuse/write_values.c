#include "fuse/writer.h"

#include "ops/axes.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_PIECE = 512 };

void sk_put(sk_writer *w, const char *format, ...)
{
    if (w->text && w->length + LONGEST_PIECE > w->capacity) {
        char *grown = realloc(w->text, w->capacity *= 2);
        free(grown ? NULL : w->text);
        w->text = grown;
    }
    if (w->text) {
        va_list values;
        va_start(values, format);
        w->length += vsnprintf(w->text + w->length, LONGEST_PIECE, format, values);
        va_end(values);
    }
}

/* ---- Variables ---- */

void sk_put_table(sk_writer *w, int variable)
{
    static const char *const words[] = {
        [1] = "char", [2] = "short", [4] = "int", [8] = "long long"};
    const sk_formula *formula = w->schedule->formula;
    const sk_variable *v = &formula->variables[variable];
    const int size = sk_dtypes[sk_real_dtype(v->dtype)].size;
    sk_put(w, "__device__ const unsigned %s table%d[] = {", words[size], variable);
    for (int64_t offset = 0; offset < sk_variable_bytes(v); offset += size) {
        uint64_t bits = 0;
        memcpy(&bits, formula->constants + v->place + offset, size);
        sk_put(w, "%#" PRIx64 ",", bits);
    }
    sk_put(w, "};\n");
}

int64_t sk_stored_size(const sk_writer *w, int variable)
{
    const sk_shape shape = sk_squeezed(&w->schedule->formula->variables[variable].shape);
    const int64_t pitch = w->schedule->places[variable].pitch;
    return shape.ndim == 0 ? 1 : sk_shape_size(&shape) / shape.extents[shape.ndim - 1] * pitch;
}

static void put_storage(sk_writer *w, int variable)
{
    const sk_variable *v = &w->schedule->formula->variables[variable];
    const sk_place *place = &w->schedule->places[variable];
    const char *type = sk_type_of(v->dtype);
    if (place->home == SK_IN_REGISTERS) {
        sk_put(w, "%s p%d[%" PRId64 "];\n", type, variable, sk_stored_size(w, variable));
    } else if (place->home == SK_IN_LAUNCH) {
        sk_put(w, "const %s p%d[] = {item.number<%s>(%d)};\n", type, variable, type,
               place->operand);
    } else if (place->home == SK_IN_GLOBAL) {
        sk_put(w, "auto *const p%d = item.in_global<%s%s, %d>(%d, %d);\n", variable,
               place->stores || !v->is_fixed ? "" : "const ", type, sk_item_alignment(v),
               place->operand, v->is_shared);
    } else if (place->home != SK_IN_SOURCE) {
        sk_put(w, "auto *const p%d = item.in_%s<%s>(%d);\n", variable,
               place->home == SK_IN_SLAB ? "slab" : "common", type, place->offset);
    }
}

/* Whether a constant matrix has one value on the diagonals from `low` to `high` and another off
 * them, as an identity or a triangle of ones has. `places` gets an element of each kind. */
static bool find_band(const sk_formula *formula, const sk_variable *v, const sk_shape *shape,
                      int64_t *low, int64_t *high, int64_t places[2])
{
    const char *data = formula->constants + v->place;
    const int64_t size = sk_dtypes[v->dtype].size;
    const int64_t columns = shape->extents[1];
    const int64_t count = shape->ndim == 2 ? sk_shape_size(shape) : 0;
    *low = INT64_MAX, *high = INT64_MIN;
    places[0] = places[1] = count - columns; /* the bottom left corner is off the band */
    for (int pass = 0; pass < 2; ++pass) {
        for (int64_t i = 0; i < count; ++i) {
            const int64_t diagonal = i % columns - i / columns;
            const bool is_on = pass == 1 && diagonal >= *low && diagonal <= *high;
            if (memcmp(data + i * size, data + places[is_on] * size, size) == 0) {
                continue;
            }
            if (pass == 1) {
                return false;
            }
            places[1] = i;
            *low = sk_min(*low, diagonal), *high = sk_max(*high, diagonal);
        }
    }
    return *low <= *high;
}

/* Comparing the indices is quicker than loading from the table. */
static bool put_if_band(sk_writer *w, int variable, const sk_shape *shape)
{
    const sk_variable *v = &w->schedule->formula->variables[variable];
    int64_t low = 0;
    int64_t high = 0;
    int64_t places[2];
    if (!find_band(w->schedule->formula, v, shape, &low, &high, places)) {
        return false;
    }
    sk_put(w, ") { return pick(i1 - i0 < %" PRId64 " || i1 - i0 > %" PRId64, low, high);
    for (int i = 0; i < 2; ++i) {
        sk_put(w, ", from_table<%s>(table%d, %" PRId64 ")", sk_type_of(v->dtype), variable,
               places[i]);
    }
    sk_put(w, "); };\n");
    return true;
}

void sk_put_variable(sk_writer *w, int variable)
{
    const sk_variable *v = &w->schedule->formula->variables[variable];
    const sk_place *place = &w->schedule->places[variable];
    const sk_shape shape = sk_squeezed(&v->shape);
    put_storage(w, variable);
    sk_put(w, "const auto v%d = [&](", variable);
    for (int d = 0; d < shape.ndim; ++d) {
        sk_put(w, "%sint i%d", d ? ", " : "", d);
    }
    if (place->home == SK_IN_SOURCE && put_if_band(w, variable, &shape)) {
        return;
    }
    if (place->home == SK_IN_SOURCE) {
        sk_put(w, ") { return from_table<%s>(table%d, ", sk_type_of(v->dtype), variable);
    } else {
        sk_put(w, ") -> auto & { return p%d[", variable);
    }
    int64_t step = sk_stored_size(w, variable);
    for (int d = 0; d < shape.ndim - 1; ++d) {
        sk_put(w, "i%d * %" PRId64 " + ", d, step /= shape.extents[d]);
    }
    sk_put(w, "%s%d%s; };\n", shape.ndim ? "i" : "", (int)sk_max(shape.ndim - 1, 0),
           place->home == SK_IN_SOURCE ? ")" : "]");
}

/* ---- Elements ---- */

static void put_index(sk_writer *w, const sk_view *view, int64_t start, const int64_t *steps)
{
    const char *plus = "";
    for (int axis = 0; axis < view->shape.ndim; ++axis) {
        if (steps[axis] != 0) {
            sk_put(w, "%sa%d", plus, axis);
            plus = " + ";
        }
        if (steps[axis] != 0 && steps[axis] != 1) {
            sk_put(w, " * %" PRId64, steps[axis]);
        }
    }
    if (start != 0 || !*plus) {
        sk_put(w, "%s%" PRId64, plus, start);
    }
}

void sk_put_element(sk_writer *w, const sk_view *view)
{
    sk_index_map map;
    sk_index_map_of(w->schedule->formula, view, &map);
    int64_t inner = sk_shape_size(&map.shape);
    sk_put(w, "v%d(", sk_variable_of(view));
    for (int d = 0; d < map.shape.ndim; ++d) {
        const int row = map.is_affine ? d : 0;
        sk_put(w, "%s%s", d ? ", " : "", map.is_affine ? "" : "unsigned(");
        put_index(w, view, map.starts[row], map.steps[row]);
        if (!map.is_affine) {
            inner /= map.shape.extents[d];
            sk_put(w, ") / %" PRId64 " %% %" PRId64, inner, map.shape.extents[d]);
        }
    }
    sk_put(w, ")%s", !map.is_part ? "" : map.is_imaginary ? ".imag" : ".real");
}

void sk_put_value(sk_writer *w, const sk_view *view, sk_dtype dtype)
{
    if (dtype != view->dtype) {
        sk_put(w, "convert<%s>(", sk_type_of(dtype));
    }
    sk_put(w, "%s", sk_view_is_flagged(view) ? "apply_flags(" : "");
    sk_put_element(w, view);
    if (sk_view_is_flagged(view)) {
        sk_put(w, ", %d)", sk_flags_of(view));
    }
    sk_put(w, "%s", dtype != view->dtype ? ")" : "");
}

void sk_put_number(sk_writer *w, sk_scalar number, sk_dtype dtype)
{
    uint64_t bits[2] = {(uint64_t)number.integer};
    if (sk_is_inexact(dtype)) {
        memcpy(bits, (double[]){number.real, number.imag}, sizeof bits);
    }
    sk_put(w, "literal<%s>(%#" PRIx64 ", %#" PRIx64 ")", sk_type_of(dtype), bits[0], bits[1]);
}

void sk_put_store(sk_writer *w, const sk_view *view, const char *value)
{
    sk_put_element(w, view);
    if (sk_view_is_flagged(view)) {
        sk_put(w, " = apply_flags(convert<%s>(%s), %d);\n", sk_type_of(view->dtype), value,
               sk_flags_of(view));
    } else {
        sk_put(w, " = convert<%s>(%s);\n", sk_type_of(view->dtype), value);
    }
}

/* ---- Blocks ---- */

void sk_open_writers(sk_writer *w, const sk_view *view, bool is_dealt)
{
    const sk_home home = sk_place_of(w, view)->home;
    const bool takes_one = home != SK_IN_REGISTERS && !is_dealt && w->schedule->lanes > 1;
    sk_put(w, "%s%s{\n", takes_one ? "if (item.lane == 0) " : "",
           home == SK_IN_GLOBAL ? "if (item.exists()) " : "");
}

void sk_open_unrolled(sk_writer *w, int axis, int64_t count, bool has_base)
{
    const char name = has_base ? 'u' : 'a';
    sk_put(w, "#pragma unroll\nfor (int %c%d = 0; %c%d < %" PRId64 "; ++%c%d) {\n", name, axis,
           name, axis, count, name, axis);
    if (has_base) {
        sk_put(w, "const int a%d = b%d + u%d;\n", axis, axis, axis);
    }
}

void sk_close(sk_writer *w, int blocks)
{
    for (int i = 0; i < blocks; ++i) {
        sk_put(w, "}\n");
    }
}

/* A last tile that would stick out is moved back. Its own elements start at o<axis>. */
void sk_open_tiles(sk_writer *w, const sk_work *work, uint32_t axes, bool is_dealt, int unrolling)
{
    const sk_shape *shape = &work->nest.shape;
    axes &= sk_rolled_axes(work);
    int64_t count = 1;
    for (int i = 0; i < shape->ndim; ++i) {
        count *= axes >> i & 1 ? sk_ceil_div(shape->extents[i], work->tiles[i]) : 1;
    }
    if (!axes) {
        sk_put(w, "{\n");
        return;
    }
    sk_put(w, "#pragma unroll %d\nfor (unsigned t = %s; t < %" PRId64 "; t += %s) {\n", unrolling,
           is_dealt ? "item.lane" : "0", count, is_dealt ? "item.lanes" : "1");
    for (int i = 0; i < shape->ndim; ++i) {
        const int64_t tile = work->tiles[i];
        const int64_t tiles = sk_ceil_div(shape->extents[i], tile);
        if (!(axes >> i & 1)) {
            continue;
        }
        const bool is_ragged = shape->extents[i] % tile != 0;
        sk_put(w, "const int %c%d = t / %" PRId64, is_ragged ? 'o' : 'b', i, count /= tiles);
        if (axes & ((UINT32_C(1) << i) - 1)) {
            sk_put(w, " %% %" PRId64, tiles);
        }
        sk_put(w, " * %" PRId64 ";\n", tile);
        if (is_ragged) {
            sk_put(w, "const int b%d = least(o%d, %" PRId64 ");\n", i, i, shape->extents[i] - tile);
        }
    }
}

int sk_open_elements(sk_writer *w, const sk_work *work, uint32_t axes)
{
    int blocks = 0;
    for (int i = 0; i < work->nest.shape.ndim; ++i) {
        if (axes >> i & 1 && work->nest.shape.extents[i] > 1) {
            sk_open_unrolled(w, i, work->tiles[i], sk_rolled_axes(work) >> i & 1);
            ++blocks;
        }
    }
    return blocks;
}
