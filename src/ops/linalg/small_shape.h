/* How the work of a small kernel is divided among lanes and blocks. Pure. */
#pragma once

#include "core/dtype.h"
#include "core/integers.h"
#include "kernels/families.h"
#include "kernels/team/dealing.h"

/* Measured on an H100 and an H200. Registers count in words of 4 bytes. */
enum {
    SK_LANE_ELEMENTS = 64,             /* of the matrix, in a lane's registers ... */
    SK_LANE_WORDS = SK_LANE_BYTES / 4, /* ... and their size */
    SK_LANE_ROWS = 8                   /* each costs a comparison or two in every step */
};

/* What a team with the options' number of lanes needs. */
typedef struct {
    int large_bytes;     /* no less than the kernel declares as Large ... */
    int shared_bytes;    /* ... and as anything else */
    int busy_bytes;      /* of the large ones, if those after them always lie in the workspace */
    int words;           /* of a lane's registers, for matrices */
    int saved_words;     /* of the spare ones */
    bool has_idle_lanes; /* only the first works */
    bool has_long_code;
    bool is_large_optional; /* a block does without, if shared memory has no room */
    bool wants_lanes;       /* more would be faster */
    bool is_better_split;   /* into several kernels, than given to a block */
} sk_demand;

typedef struct {
    sk_family family;
    sk_demand (*demand)(const sk_small_options *options);
    const sk_family *block_family; /* for a team that is a block, or NULL if it takes none */
} sk_small_kernel;

/* The largest operands that a kernel gets: any shape of 32 x 32 elements, of 64 x 64 where that
 * fits a warp, or of 128 x 128 for a block. */
typedef enum { SK_FITS_NO_KERNEL, SK_FITS_SMALL, SK_FITS_MEDIUM, SK_FITS_BLOCK } sk_fit;

/* Given the options that describe a problem of that size, sets lanes, matrices, blocks and the
 * bytes of its matrices. A block may have `shared_bytes`. Returns what it has made of the problem.
 */
sk_fit sk_small_shape(const sk_small_kernel *kernel, sk_small_options *options, sk_fit size,
                      int shared_bytes);

/* ---- For stating a demand ---- */

/* Of the methods that several kernels share. A lane should hold at most `lane_elements`. */
sk_demand sk_elimination_demand(const sk_small_options *o, int lane_elements);
sk_demand sk_jacobi_demand(const sk_small_options *o, int vector_columns);
sk_demand sk_condensing_demand(const sk_small_options *o);

/* Of an m x n matrix in a Grid, with one column beside it. A block holds a panel at most. */
sk_demand sk_grid_demand(const sk_small_options *o, int m, int n, int lane_words);

static inline int sk_words(const sk_small_options *o, int64_t elements)
{
    return (int)(elements * sk_ceil_div(sk_dtypes[o->result_type].size, 4));
}

static inline int sk_real_size(const sk_small_options *o)
{
    return sk_dtypes[sk_real_dtype(o->result_type)].size;
}

static inline int sk_vector_bytes(const sk_small_options *o, int length, int size)
{
    return SK_SMALL_SPACING(length, 1, o->lanes) * size;
}

static inline int sk_matrix_bytes(const sk_small_options *o, int rows, int columns)
{
    const int size = sk_dtypes[o->result_type].size;
    return o->lanes > SK_WARP || !columns ? SK_LARGE_BYTES(rows, columns, o->lanes, size)
                                          : SK_SMALL_SPACING(rows, columns, o->lanes) * size;
}

/* Of a LargeForGrid. */
static inline int sk_grid_bytes(const sk_small_options *o, int rows, int columns)
{
    const int size = sk_dtypes[o->result_type].size;
    return o->lanes > SK_WARP
               ? sk_matrix_bytes(o, rows, columns)
               : SK_SPACING_OF(rows, SK_GRID_PITCH(columns, o->lanes, size), o->lanes) * size;
}

/* Of lone_svd.cuh. The vectors take as many registers again, and a sweep's code grows as the cube
 * of the order. */
static inline bool sk_jacobi_fits_lane(int longer, int shorter, int columns, sk_dtype dtype)
{
    const int size = sk_dtypes[dtype].size;
    return shorter <= (sk_is_complex(dtype) ? 4 : 6) &&
           (int64_t)longer * columns * size <= (size == 4 ? 144 : 200);
}

/* That a lone lane takes for eigenvalues or singular values, if it takes `words` at first. */
static inline int sk_widened_words(const sk_small_options *o, int elements, int words)
{
    enum { SPARE_WORDS = 16 };
    return SK_TRIES_DOUBLE(elements, sk_dtypes[o->result_type].size, sk_real_size(o))
               ? 2 * words + SPARE_WORDS
               : words;
}

static inline bool sk_overflows_lane(const sk_small_options *o, int64_t elements, int most)
{
    return elements > most || sk_words(o, elements) > SK_LANE_WORDS;
}
