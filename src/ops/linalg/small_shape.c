#include "ops/linalg/small_shape.h"

#include "ops/panel.h"

/* Measured on an H100 and an H200. Registers count in words of 4 bytes. */
enum {
    WARP_BYTES = 24 << 10, /* more shared memory would leave a multiprocessor too few warps ... */
    LONE_WARP_BYTES = 32 << 10, /* ... unless the lanes that work exchange nothing */
    BLOCK_BYTES = 8 << 10,      /* a block grows until it holds this much, or half in two warps */
    MOST_WORDS = SK_MOST_LANE_BYTES / 4,
    SPARE_WORDS = 56, /* that a lane needs beside the matrix, for each word of a real */
    SAVED_WORDS = 40  /* of those, by a team's elimination in double precision */
};

/* What every GPU allows on a multiprocessor. */
enum { REGISTERS = 65536, RESIDENT_THREADS = 1024, RESIDENT_BLOCKS = 16 };

/* Of its shared memory, it keeps this much for each block. */
enum { RESERVED_BYTES = 1 << 10 };

sk_demand sk_elimination_demand(const sk_small_options *o, int lane_elements)
{
    const int p = (int)sk_min(o->m, o->n);
    const int64_t rows = sk_ceil_div(o->m, o->lanes);
    const int64_t sides = sk_ceil_div((int64_t)p * (o->k + o->n - p), o->lanes);
    return (sk_demand){
        .large_bytes = sk_matrix_bytes(o, o->m, o->n) + sk_matrix_bytes(o, o->m, o->k),
        .shared_bytes = sk_vector_bytes(o, o->m, 4) + sk_vector_bytes(o, p, 8),
        .words = sk_words(o, sk_max(rows * p, sk_min(sides, SK_LANE_ELEMENTS)) + 2 * rows),
        .saved_words = o->lanes > 1 && sk_real_size(o) > 4 ? SAVED_WORDS : 0,
        .wants_lanes = rows > SK_LANE_ROWS || sk_overflows_lane(o, rows * p, lane_elements)};
}

sk_demand sk_grid_demand(const sk_small_options *o, int m, int n, int lane_words)
{
    const int rows = sk_rows_in_lane(o->lanes, m, n);
    const int words = sk_words(o, (int64_t)rows * sk_columns_in_lane(o->lanes, m, n));
    return (sk_demand){.large_bytes = sk_grid_bytes(o, m, n),
                       .shared_bytes = sk_matrix_bytes(o, (int)sk_min(m, n), 1),
                       .words = (o->lanes > SK_WARP ? (int)sk_min(words, SK_LANE_WORDS) : words) +
                                sk_words(o, rows),
                       .wants_lanes = words > lane_words};
}

sk_demand sk_jacobi_demand(const sk_small_options *o, int vector_columns)
{
    const int p = (int)sk_min(o->m, o->n);
    const int longer = (int)sk_max(o->m, o->n);
    int slices = 1; /* the lanes that share the rows of each pair of columns */
    while (slices < SK_WARP && slices * p <= o->lanes) {
        slices *= 2;
    }
    const int64_t held = 2LL * sk_slots(longer, slices);
    return (sk_demand){
        .large_bytes = sk_matrix_bytes(o, longer, p) + sk_matrix_bytes(o, longer, vector_columns),
        .shared_bytes = 2 * sk_vector_bytes(o, p, sk_real_size(o)),
        .words = sk_words(o, held + 4),
        .wants_lanes = p > SK_WARP || 2 * o->lanes < p ||
                       (o->lanes == SK_WARP ? sk_words(o, held + 4) > MOST_WORDS
                                            : sk_overflows_lane(o, held, SK_LANE_ELEMENTS))};
}

sk_demand sk_condensing_demand(const sk_small_options *o)
{
    enum {
        FEWEST_WORDS = 40,
        MOST_HELD_WORDS = 112, /* a larger share of the vectors is held a part at a time */
        LANE_BYTES = 300       /* of the matrix, past which more lanes pay, but in float32 */
    };
    const int p = (int)sk_min(o->m, o->n);
    const int longer = (int)sk_max(o->m, o->n);
    const int size = sk_dtypes[o->result_type].size;
    const int share = sk_slots(longer * p, o->lanes);
    const int words = (int)sk_min(sk_max(sk_words(o, share), FEWEST_WORDS), MOST_HELD_WORDS);
    const int busy_bytes = SK_CONDENSING_BYTES(longer, p, size);
    const int kept_bytes = o->routine == SK_PINV ? busy_bytes + sk_matrix_bytes(o, longer, p) +
                                                       sk_matrix_bytes(o, p, p)
                           : o->vectors ? busy_bytes
                                        : 0;
    const int elements = SK_REFLECTOR_BATCH * (longer + 1) + 4 * p;
    return (sk_demand){.large_bytes = busy_bytes + kept_bytes,
                       .shared_bytes = elements * size + 3 * p * sk_real_size(o),
                       .busy_bytes = busy_bytes,
                       .words = words,
                       .saved_words = sk_real_size(o) > 4 ? SPARE_WORDS : 0,
                       .wants_lanes = o->lanes < p || (size > 4 && share * size > LANE_BYTES),
                       .is_better_split = longer > 2 * p}; /* a QR first shortens the columns */
}

static bool fills_block(int threads, int bytes)
{
    return threads >= SK_KERNEL_THREADS ||
           bytes >= (threads > SK_WARP ? BLOCK_BYTES / 2 : BLOCK_BYTES);
}

/* Warps that start together share the fetches of their code. */
static bool has_room_for_company(int threads, int bytes)
{
    return threads < 4 * SK_WARP && 2 * bytes < SK_MOST_SHARED_BYTES - BLOCK_BYTES;
}

static int bytes_of(sk_demand need)
{
    return need.large_bytes + need.shared_bytes;
}

/* Beside the stacks: the offsets of strided inputs, and the rounding of each array. */
static int other_bytes(const sk_small_options *o)
{
    enum { MAILBOX_BYTES = 3 << 10 }; /* see groups.cuh */
    return SK_OPERANDS * o->matrices * (int)sizeof(long long) + 12 * SK_CHUNK_BYTES +
           (o->lanes > SK_WARP ? MAILBOX_BYTES : 0);
}

static sk_demand choose_lanes(const sk_small_kernel *kernel, sk_small_options *o, int least,
                              int most)
{
    for (o->lanes = least;; o->lanes *= 2) {
        const sk_demand need = kernel->demand(o);
        const bool is_light =
            o->lanes >= SK_WARP || bytes_of(need) * (SK_WARP / o->lanes) <=
                                       (need.has_idle_lanes ? LONE_WARP_BYTES : WARP_BYTES);
        if (o->lanes == most || (!need.wants_lanes && is_light)) {
            return need;
        }
    }
}

static int count_resident_blocks(const sk_small_options *o, sk_demand need, int shared_bytes)
{
    const int registers = need.words + SPARE_WORDS * sk_real_size(o) / 4 - need.saved_words;
    const int64_t threads = sk_min(REGISTERS / registers, RESIDENT_THREADS);
    const int64_t blocks =
        sk_min(threads / o->matrices / o->lanes,
               (shared_bytes + RESERVED_BYTES) / (o->matrices * bytes_of(need) + RESERVED_BYTES));
    return (int)sk_max(sk_min(blocks, RESIDENT_BLOCKS), 1);
}

/* False if a block cannot hold one matrix: in its shared memory or, unless it is small, in its
 * registers. */
static bool shape_in_warp(const sk_small_kernel *kernel, sk_small_options *o, bool is_small,
                          int shared_bytes)
{
    const sk_demand need = choose_lanes(kernel, o, 1, SK_WARP);
    if (!is_small && (need.words > MOST_WORDS || (need.wants_lanes && kernel->block_family))) {
        return false;
    }
    o->matrices = SK_WARP / o->lanes;
    while (!fills_block(o->matrices * o->lanes, o->matrices * bytes_of(need)) ||
           (need.has_long_code &&
            has_room_for_company(o->matrices * o->lanes, o->matrices * bytes_of(need)))) {
        o->matrices *= 2;
    }
    o->blocks = is_small ? count_resident_blocks(o, need, shared_bytes) : 1;
    return o->matrices * bytes_of(need) + other_bytes(o) <= SK_MOST_SHARED_BYTES;
}

static bool shape_in_block(const sk_small_kernel *kernel, sk_small_options *o, int shared_bytes)
{
    sk_demand need = choose_lanes(kernel, o, 2 * SK_WARP, SK_KERNEL_THREADS);
    o->matrices = 1;
    const int room = shared_bytes - need.shared_bytes - other_bytes(o);
    o->large_bytes = need.is_large_optional && need.large_bytes > room ? 0 : need.large_bytes;
    sk_demand on_chip = need;
    on_chip.large_bytes = need.busy_bytes ? need.busy_bytes : o->large_bytes;
    o->blocks = count_resident_blocks(o, on_chip, shared_bytes);
    o->dynamic_bytes = (int)sk_min(on_chip.large_bytes, room);
    return !need.is_better_split && need.shared_bytes + other_bytes(o) <= SK_MOST_SHARED_BYTES;
}

sk_fit sk_small_shape(const sk_small_kernel *kernel, sk_small_options *o, sk_fit size,
                      int shared_bytes)
{
    enum { LONGEST_COLUMN = 4096 }; /* in bytes; it lies in the registers of one warp */
    if (size != SK_FITS_BLOCK && shape_in_warp(kernel, o, size == SK_FITS_SMALL, shared_bytes)) {
        return size;
    }
    return size != SK_FITS_SMALL && kernel->block_family &&
                   (int64_t)o->m * sk_dtypes[o->result_type].size <= LONGEST_COLUMN &&
                   shape_in_block(kernel, o, shared_bytes)
               ? SK_FITS_BLOCK
               : SK_FITS_NO_KERNEL;
}
