/* The kernel of a formula, whose source src/fuse/ writes. Shared as interface.h is.
 *
 * A team of lanes works on each item. It has a slab of shared memory, in which every value that is
 * not in registers has a fixed place. */
#pragma once

#include "kernels/array/array.h"
#include "kernels/base/report.h"

enum { SK_FUSED_CARRIES = 16, SK_MOST_FUSED_OPERANDS = 48 };

#ifndef SK_FUSED_OPERANDS
#define SK_FUSED_OPERANDS SK_MOST_FUSED_OPERANDS
#endif

/* The locator of an operand that passes through shared memory walks its elements, item after item.
 * That of any other walks the items, each of which is dense. */
typedef union {
    sk_locator locator;
    sk_scalar number;
} sk_fused_operand;

/* A kernel has only as many operands as it needs, and its carries follow them. */
typedef struct {
    long long count;
    long long first; /* the place of the first item in the report */
    sk_report report;
    int slices; /* blocks that share an item */

    /* For matrices that need the careful method, a warp borrows one of so many workspaces. */
    int workspaces;
    int *locks;
    char *workspace;

    sk_fused_operand operands[SK_FUSED_OPERANDS];
    sk_carries carries;
} sk_fused_params;

/* Enough for a CarefulJob and its workspace, for an m x n matrix with m >= n. */
#define SK_CAREFUL_ITEM_BYTES(m, n, u_columns, sides, lanes, wide_size)                            \
    ((128 + 64 * (n) +                                                                             \
      (wide_size) * ((m) + 1) *                                                                    \
          (4 * ((n) + (sides)) + 2 * (u_columns) + ((u_columns) > (n) ? (lanes) : 0))) /           \
     16 * 16)
