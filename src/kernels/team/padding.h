/* How the matrices of a block's teams lie in shared memory. Shared as interface.h is. */
#pragma once

/* The distances, in elements of shared memory, between two rows and between two matrices. They put
 * the lanes of a warp on different banks, whether a team reads along a row or down a column. Two
 * columns are not padded, which would take half as much again. */
#define SK_SMALL_PITCH(columns, lanes) ((lanes) == 1 || (columns) == 2 ? (columns) : (columns) | 1)
#define SK_SMALL_SPACING(rows, columns, lanes)                                                     \
    SK_SPACING_OF(rows, SK_SMALL_PITCH(columns, lanes), lanes)
#define SK_SPACING_OF(rows, pitch, lanes)                                                          \
    ((lanes) > 32 ? (rows) * (pitch) : ((((rows) * (pitch) + (lanes)-1) / (lanes)) | 1) * (lanes))

/* A Grid within a warp reads a few rows and a few columns at once. An odd number of chunks suits
 * that, and lets whole chunks move to global memory and back. */
#define SK_GRID_PITCH(columns, lanes, size)                                                        \
    ((lanes) >= 8 && (lanes) <= 32 && (columns) * (size) >= 128 && (columns) * (size) % 16 == 0    \
         ? ((columns) * (size) / 16 | 1) * 16 / (size)                                             \
         : SK_SMALL_PITCH(columns, lanes))

/* A warp of condensation.cuh reads eight rows of four columns, or four of eight. */
#define SK_CONDENSING_PITCH(columns) (((columns) + 3) / 8 * 8 + 4)
