/* The options and parameters of the array functions' kernels. Shapes and strides are parameters, so
 * one compilation serves them all. Shared as interface.h is. */
#pragma once

#include "kernels/array/reductions.h"
#include "kernels/array/ufuncs.h"
#include "kernels/base/interface.h"

/* ---- locator.cuh: from the index of an element to its address ----
 *
 * The element that comes i-th in a walk over some axes lies at
 *
 *     data + unit * (i * step + the sum, over the carries, of (i / divisor) * jump).
 *
 * There is a carry for each axis that does not continue the one before it. Its divisor is the
 * product of the extents before it, and i / divisor is the high half of i * multiplier, shifted. */

typedef struct {
    unsigned long long multiplier, jump;
    int shift;
} sk_carry;

/* Each kernel has a narrow form, with 32-bit indices and a short list of carries, and a wide one.
 */
enum { SK_FEW_CARRIES = 8, SK_MOST_CARRIES = 4 * 31 };
#ifndef SK_LISTED_CARRIES
#define SK_LISTED_CARRIES SK_MOST_CARRIES
#endif

/* All of a kernel's. They end its parameters. */
typedef struct {
    int count;
    int is_far; /* some offset does not fit in 32 bits */
    sk_carry of[SK_LISTED_CARRIES];
} sk_carries;

typedef struct {
    char *data;
    unsigned long long step; /* steps and jumps wrap around */
    int unit;                /* of bytes */
    int first, end;          /* of its carries */
    int flags;
    int is_dense; /* the elements are adjacent, and vectors of them are aligned */
} sk_locator;

enum { SK_VECTORS = 2 }; /* that a thread has in flight from each operand */

/* ---- elementwise.cu: out = a ufunc of up to three inputs ---- */

/* An input is converted to its loop type. A vector has `width` elements. */
/* clang-format off */
#define SK_ELEMENTWISE_OPTIONS(TYPE, INT)                       \
    SK_TYPED_OPTIONS(TYPE, INT) SK_OPERAND_OPTIONS(TYPE, INT, c) \
    TYPE(a_loop) TYPE(b_loop) TYPE(c_loop) INT(ufunc) INT(inputs) INT(width)
/* clang-format on */

typedef struct {
    sk_locator inputs[SK_UFUNC_INPUTS], out;
    sk_scalar numbers[SK_UFUNC_INPUTS]; /* each stands for an input that has no data */
    long long count;
    sk_carries carries;
} sk_elementwise_params;

/* ---- reduce.cu: out = a reduction of a, whose terms are converted to the result type ---- */

enum { SK_TILE_BYTES = 16 << 10, SK_PARTIAL_BYTES = 48 };

/* clang-format off */
#define SK_REDUCE_OPTIONS(TYPE, INT) \
    SK_TYPED_OPTIONS(TYPE, INT) INT(a_flags) INT(reduction) INT(is_tiled) INT(width)
/* clang-format on */

typedef struct {
    sk_locator kept, terms, out; /* the first two are of a, and `terms` has no data */
    long long outputs, count;    /* there are `count` terms in each */
    double number;               /* a sum's start, a variance's correction, or a norm's power */
    int lanes;                   /* threads that share an output */
    int block_outputs;

    /* Tiled: `kept` walks all the elements, as items that each hold the terms of `inner` outputs,
     * side by side. A block brings some items into shared memory. */
    int inner;
    unsigned inner_multiplier; /* 2^31 / inner, rounded up */
    int padding_shift;         /* a slot is left free after each 2^padding_shift */

    /* Direct: so many lanes are neighbours in a block, and the outputs come between the others. */
    int adjacent_lanes;
    int slices;                   /* blocks that share an output */
    unsigned groups, first_block; /* a group is the outputs of one block */
    long long slice_terms;
    void *partials; /* by output and then slice, if there are several */
    int merges;     /* this is the launch that merges them */

    sk_carries carries;
} sk_reduce_params;

/* ---- scan.cu: running sums or products of a ---- */

enum { SK_SCAN_ITEMS = 8 }; /* of a tile, for each thread */

#define SK_SCAN_OPTIONS(TYPE, INT) SK_TYPED_OPTIONS(TYPE, INT) INT(reduction)

/* A block scans one slice of each of its lines, a tile at a time. */
typedef struct {
    char *data[SK_OPERANDS];
    void *totals; /* of the working type, by slice and then line; the last slice has none */
    long long lines;
    long long slice_length;
    int slices;
    int lanes;          /* threads that share a line: a power of two */
    int lanes_adjacent; /* else neighbouring threads have neighbouring lines */
    int flags;          /* of a */
    int rank;
    sk_axis along;
    sk_axis axes[SK_KERNEL_MAX_AXES]; /* from line to line */
} sk_scan_params;

/* ---- sort.cu and radix_sort.cu: a stable sort of each line ---- */

#define SK_SORT_OPTIONS(TYPE, INT) SK_OPERAND_OPTIONS(TYPE, INT, a) INT(has_places) INT(held)

/* A merge sort sorts tiles first. Lines longer than one then take turns of its other two stages.
 * A radix sort takes the last two for each byte of the keys. */
typedef enum {
    SK_SORT_TILES,
    SK_SPLIT_RUNS,
    SK_MERGE_RUNS,
    SK_COUNT_DIGITS,
    SK_MOVE_KEYS
} sk_sort_stage;

enum { SK_DIGITS = 256 };

typedef struct {
    /* Each walks a line and then the next. Either output may have no data. */
    sk_locator keys, sorted_keys, sorted_places;
    const void *places; /* those of `keys`, once they have moved */
    long long *splits;  /* for each tile of a merge: the keys of the first run that precede it */
    void *counts;       /* by tile, line and digit; once scanned, each includes the earlier tiles */
    long long lines, length;
    long long tiles; /* in a line */
    long long run;   /* the length of those that are merged */
    int stage;
    int shift;       /* of the digit, in bits */
    int lanes;       /* threads that share a line, or a tile of one */
    int is_last;     /* the places are written as int64 */
    int is_reversed; /* and counted from the end */
    sk_carries carries;
} sk_sort_params;

/* ---- search.cu: out = the place of b in the sorted vector a, compared in the result type ---- */

typedef struct {
    sk_locator sorted, values;
    long long *out;
    long long length, count;
    int is_right;
    sk_carries carries;
} sk_search_params;

/* ---- gather.cu and scatter.cu: the elements of a at the indices b ---- */

typedef enum { SK_RAISE, SK_WRAP, SK_CLIP } sk_index_mode;

/* It starts all zero. */
typedef struct {
    unsigned long long bad_index; /* 0 is never one */
    int has_repeats;
} sk_index_report;

#define SK_INDEXING_OPTIONS(TYPE, INT) SK_TYPED_OPTIONS(TYPE, INT) INT(adds) INT(width)

typedef struct {
    /* The indexed element is at the sum of `rest` and of `indexed` at the index. */
    sk_locator values, indices, rest, indexed;
    long long count, size;
    int mode;
    int surveys; /* a scatter's first launch, over the distinct positions of the indices */
    sk_index_report *report;

    /* Where repeated indices must be settled: a hash table with the last position of each index,
     * counted from 1. The indices are then dense. */
    unsigned long long *slots;
    long long slot_count;

    sk_carries carries;
} sk_indexing_params;

/* ---- nonzero.cu: the flat indices of a mask's true elements ---- */

enum { SK_MASK_ROW = 512 };

typedef struct {
    const unsigned char *mask; /* dense rows of SK_MASK_ROW */
    const long long *ends;     /* the true elements up to the end of each row */
    long long *out;
    long long rows;
} sk_nonzero_params;

/* ---- ramp.cu ---- */

typedef struct {
    void *out;
    sk_scalar start, step;
    long long first, count;
} sk_ramp_params;
