/* How one kernel does a run of a formula's steps: the lanes for each item, where each variable
 * lives, and which loops are unrolled. All pure. */
#pragma once

#include "fuse/nest.h"
#include "kernels/fuse/fused.h"

typedef enum {
    SK_UNUSED,
    SK_INLINED,      /* nowhere: its readers compute each element */
    SK_IN_REGISTERS, /* of every lane of the team, so its indices must all be constants */
    SK_IN_SLAB,
    SK_IN_COMMON, /* shared memory that serves all the block's items */
    SK_IN_GLOBAL,
    SK_IN_SOURCE,
    SK_IN_LAUNCH
} sk_home;

typedef struct {
    sk_home home;
    int operand;        /* of the kernel, or SK_NONE */
    bool loads, stores; /* it has values before the kernel, or they are wanted after it */
    int first, last;    /* the steps in which it lives */
    int offset, pitch;  /* in shared memory: its bytes' place, and the elements in its last axis */
    int64_t cost;       /* of an element, if it is inlined */

    int reads;            /* operands that name it */
    int reader, read_as;  /* the last such step, and operand */
    bool is_only_indexed; /* all its uses are gathers and scatters */
    int sink;        /* the one map in whose expression all its uses can end, element on element */
    bool is_dynamic; /* some index is not a constant */
    int shuffled;    /* the last step that reads an element other than the one it writes */
} sk_place;

typedef struct {
    sk_nest nest;
    bool is_inlined;

    /* So many entries of each axis are unrolled. The rest of the axes that are not reduced are
     * dealt to the lanes; if there is no rest, every lane does the same, or has a share of the
     * terms. */
    int64_t tiles[SK_MAX_DIMS];
    bool splits_terms;
    int shared_rows; /* the axis of those rows if across_items.cuh does it, or else SK_NONE */
    bool is_on_tensor_cores; /* by tensor_product.cuh */

    bool is_alone;     /* a factorization that each lane does for itself */
    bool lies_in_slab; /* otherwise, whether its a is a whole variable there */
    int scratch_offset, scratch_bytes;
} sk_work;

typedef struct {
    const sk_formula *formula;
    int first, end; /* of the steps */
    bool finishes;  /* it spoils the results of the items that have failed, and reports them */
    bool has_tensor_cores; /* for double precision */
    sk_work *works;        /* one for each of those steps */
    sk_place *places;

    int lanes, threads, resident_blocks;
    int slab_bytes, common_bytes, careful_bytes;
    bool is_spread; /* any number of blocks can share an item */
    int operand_count, operands[SK_MOST_FUSED_OPERANDS]; /* their variables */
} sk_schedule;

static inline sk_work *sk_work_at(const sk_schedule *schedule, int step)
{
    return &schedule->works[step - schedule->first];
}

static inline int sk_shared_bytes(const sk_schedule *s)
{
    return s->common_bytes + s->threads / s->lanes * s->slab_bytes;
}

/* The axes that are not unrolled whole. */
uint32_t sk_rolled_axes(const sk_work *work);

/* Fills in a schedule whose first five fields are set, for blocks with at most so much shared
 * memory. It must be cleared even if the steps do not fit one kernel. */
sk_status sk_schedule_make(sk_schedule *schedule, int shared_bytes, bool *fits);
void sk_schedule_clear(sk_schedule *schedule);

/* ---- tiling.c ---- */

/* Decides what is inlined, and how the other steps' loops are cut, for the schedule's lanes. No
 * step unrolls into many more instructions than `budget`. Returns about how many there are in all.
 */
int64_t sk_choose_tiles(sk_schedule *schedule, int budget);

/* ---- storage.c ---- */

/* Gives each variable on the chip its home, and finds the bytes of a slab. Returns about how many
 * registers the variables take. */
int sk_assign_storage(sk_schedule *schedule);

/* ---- emit.c ---- */

/* The source that comes before kernels/fuse/fused.cu, to be freed. NULL if memory runs out. */
char *sk_emit(const sk_schedule *schedule);
