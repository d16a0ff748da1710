/* The text of a kernel as it is written. Variable 7 is a function v7 of its indices, and the index
 * along axis 2 of a step is a2. Nothing of the user's gets here but numbers, as their bits. */
#pragma once

#include "fuse/schedule.h"

typedef struct {
    const sk_schedule *schedule;
    char *text; /* NULL once memory has run out */
    size_t length, capacity;
} sk_writer;

/* ---- write_values.c ---- */

void sk_put(sk_writer *w, const char *format, ...) SK_PRINTF(2);

static inline const char *sk_type_of(sk_dtype dtype)
{
    return sk_dtypes[dtype].kernel_type;
}

static inline const sk_place *sk_place_of(const sk_writer *w, const sk_view *view)
{
    return &w->schedule->places[sk_variable_of(view)];
}

/* A constant's table, outside the kernel; and any stored variable's function, inside. */
void sk_put_table(sk_writer *w, int variable);
void sk_put_variable(sk_writer *w, int variable);

/* The elements that a stored variable takes, with its gaps. */
int64_t sk_stored_size(const sk_writer *w, int variable);

/* Expressions for the element of a view: as it lies, and as a value of that dtype. */
void sk_put_element(sk_writer *w, const sk_view *view);
void sk_put_value(sk_writer *w, const sk_view *view, sk_dtype dtype);
void sk_put_number(sk_writer *w, sk_scalar number, sk_dtype dtype);

/* A statement. */
void sk_put_store(sk_writer *w, const sk_view *view, const char *value);

/* Opens a block for the lanes that write the view: all that have an element of their own, or else
 * as few as must. */
void sk_open_writers(sk_writer *w, const sk_view *view, bool is_dealt);

/* Opens an unrolled loop of a<axis> from 0, or from b<axis>. */
void sk_open_unrolled(sk_writer *w, int axis, int64_t count, bool has_base);
void sk_close(sk_writer *w, int blocks);

/* Opens a loop over the tiles of a step's axes in the mask, which defines b<axis> for those that
 * are rolled. The lanes take turns if it is dealt. */
void sk_open_tiles(sk_writer *w, const sk_work *work, uint32_t axes, bool is_dealt, int unrolling);

/* Opens loops over the elements of such a tile, and returns their number. */
int sk_open_elements(sk_writer *w, const sk_work *work, uint32_t axes);

/* ---- write_steps.c ---- */

void sk_put_step(sk_writer *w, int step);
