#include "ops/linalg/small_shape.h"

#include "ops/panel.h"

/* Measured on an H100 and an H200. Registers count in words of 4 bytes. */
enum {
    LANE_ELEMENTS = 64,        /* of the matrix, in a lane's registers ... */
    LANE_WORDS = 128,          /* ... and their size */
    LANE_ROWS = 8,             /* each costs a comparison or two in every step */
    LU_ELEMENTS = 128,         /* fewer lanes find a pivot sooner, so LU takes more ... */
    INVERSE_ELEMENTS = 112,    /* ... and so does the inverse, whose rows never get shorter */
    ALONE_INVERSE_WORDS = 100, /* more would spill from one lane's unrolled steps */
    SHARED_ELEMENTS = 32,      /* for each lane, where the matrix stays in shared memory */
    WARP_BYTES = 24 << 10,     /* more shared memory would leave a multiprocessor too few warps */
    BLOCK_BYTES = 8 << 10,     /* a block grows until it holds this much, or half in two warps */
    MOST_THREADS = 256,
    STAGE_STEPS = 2,  /* for each word of a real */
    MOST_STAGES = 8,  /* more would take long to compile */
    MOST_WORDS = 184, /* that a lane can hold at all */
    SPARE_WORDS = 56, /* that a lane needs beside the matrix, for each word of a real */
    SAVED_WORDS = 40  /* of those, by a team's elimination in double precision */
};

/* What every GPU allows on a multiprocessor. */
enum { REGISTERS = 65536, RESIDENT_THREADS = 1024, RESIDENT_BLOCKS = 16 };

/* The most shared memory that one has, and what it then keeps for each block. */
enum { RESIDENT_BYTES = 228 << 10, RESERVED_BYTES = 1 << 10 };

/* What a team with the options' number of lanes needs. */
typedef struct {
    int shared_bytes; /* no less than the kernel's Stacks declare */
    int words;        /* of a lane's registers, for matrices */
    int saved_words;  /* of the spare ones */
    bool wants_lanes; /* more would be faster */
} demand;

static int words(const sk_small_options *o, int64_t elements)
{
    return (int)elements * sk_dtypes[o->result_type].size / 4;
}

static int real_size(const sk_small_options *o)
{
    return sk_dtypes[sk_real_dtype(o->result_type)].size;
}

static int vector_bytes(const sk_small_options *o, int length, int size)
{
    return SK_SMALL_SPACING(length, 1, o->lanes) * size;
}

static int matrix_bytes(const sk_small_options *o, int rows, int columns)
{
    return columns ? SK_SMALL_SPACING(rows, columns, o->lanes) * sk_dtypes[o->result_type].size : 0;
}

static bool overflows_lane(const sk_small_options *o, int64_t elements, int most)
{
    return elements > most || words(o, elements) > LANE_WORDS;
}

static demand elimination(const sk_small_options *o, int lane_elements)
{
    const int p = (int)sk_min(o->m, o->n);
    const int64_t rows = sk_ceil_div(o->m, o->lanes);
    const int64_t sides = sk_ceil_div((int64_t)p * (o->k + o->n - p), o->lanes);
    return (demand){.shared_bytes = matrix_bytes(o, o->m, o->n) + matrix_bytes(o, o->m, o->k) +
                                    vector_bytes(o, o->m, 4) + vector_bytes(o, p, 8),
                    .words = words(o, sk_max(rows * p, sk_min(sides, LANE_ELEMENTS)) + 2 * rows),
                    .saved_words = o->lanes > 1 && real_size(o) > 4 ? SAVED_WORDS : 0,
                    .wants_lanes = rows > LANE_ROWS || overflows_lane(o, rows * p, lane_elements)};
}

/* One or two lanes have many rows, which need registers of their own. */
static demand lu(const sk_small_options *o)
{
    demand need = elimination(o, o->lanes <= 2 ? LANE_ELEMENTS : LU_ELEMENTS);
    /* The order of the rows is scratch for the columns first. */
    need.shared_bytes += o->n > o->m ? vector_bytes(o, o->n, 2) : 0;
    return need;
}

static demand cholesky(const sk_small_options *o)
{
    return elimination(o, LANE_ELEMENTS);
}

static demand inversion(const sk_small_options *o)
{
    demand need = elimination(o, INVERSE_ELEMENTS);
    need.wants_lanes |= o->lanes == 1 && words(o, (int64_t)o->n * o->n) > ALONE_INVERSE_WORDS;
    return need;
}

/* The factors stay in shared memory. */
static demand substitution(const sk_small_options *o)
{
    demand need = elimination(o, LANE_ELEMENTS);
    need.words =
        (int)sk_min(2LL * words(o, sk_ceil_div((int64_t)o->n * o->k, o->lanes)), LANE_WORDS);
    need.saved_words = 0;
    return need;
}

static demand householder(const sk_small_options *o)
{
    const int width = o->full ? (int)sk_max(o->m, o->n) : o->n;
    const int elements = o->m * width;
    const bool is_alone = o->lanes == 1;
    return (demand){.shared_bytes =
                        matrix_bytes(o, o->m, width) + matrix_bytes(o, (int)sk_min(o->m, o->n), 1),
                    .words = words(o, is_alone ? elements + width : 8),
                    .wants_lanes = is_alone ? overflows_lane(o, elements, LANE_ELEMENTS)
                                            : elements > SHARED_ELEMENTS * o->lanes};
}

static demand jacobi(const sk_small_options *o)
{
    const int p = (int)sk_min(o->m, o->n);
    const int longer = (int)sk_max(o->m, o->n);
    int pair_lanes = 1;
    while (2 * pair_lanes < p) {
        pair_lanes *= 2;
    }
    const int64_t elements = 2 * sk_ceil_div(longer, sk_max(o->lanes / pair_lanes, 1));
    const int vectors = 2 * vector_bytes(o, p, real_size(o)) + matrix_bytes(o, p, 1) +
                        (o->has_extra ? vector_bytes(o, 1, 8) : 0) +
                        (o->k ? matrix_bytes(o, p, 1) + vector_bytes(o, o->k, real_size(o)) : 0);
    return (demand){
        .shared_bytes = matrix_bytes(o, longer, p) + matrix_bytes(o, longer, o->full ? longer : p) +
                        matrix_bytes(o, longer, o->k) + matrix_bytes(o, p, o->k) + vectors,
        .words = words(o, elements + 4),
        .wants_lanes = o->lanes < pair_lanes || overflows_lane(o, elements, LANE_ELEMENTS) ||
                       (o->lanes == 1 && longer > LANE_ROWS)};
}

static const struct {
    const sk_family *family;
    demand (*demand)(const sk_small_options *);
} kernels[SK_ROUTINE_COUNT] = {
    [SK_SOLVE] = {&sk_small_lu_family, lu},
    [SK_INV] = {&sk_small_inverse_family, inversion},
    [SK_DET] = {&sk_small_lu_family, lu},
    [SK_SLOGDET] = {&sk_small_lu_family, lu},
    [SK_CHOLESKY] = {&sk_small_cholesky_family, cholesky},
    [SK_LU_FACTOR] = {&sk_small_lu_family, lu},
    [SK_LU_SOLVE] = {&sk_small_substitute_family, substitution},
    [SK_CHO_SOLVE] = {&sk_small_substitute_family, substitution},
    [SK_SOLVE_TRIANGULAR] = {&sk_small_substitute_family, substitution},
    [SK_QR] = {&sk_small_qr_family, householder},
    [SK_EIGH] = {&sk_small_eigh_family, jacobi},
    [SK_SVD] = {&sk_small_svd_family, jacobi},
    [SK_PINV] = {&sk_small_svd_family, jacobi},
    [SK_LSTSQ] = {&sk_small_svd_family, jacobi},
};

static bool fills_block(int threads, int bytes)
{
    return threads >= MOST_THREADS || bytes >= (threads > SK_WARP ? BLOCK_BYTES / 2 : BLOCK_BYTES);
}

const sk_family *sk_small_shape(sk_small_options *o, bool is_small)
{
    if (!kernels[o->routine].family) {
        return NULL;
    }
    demand need;
    for (o->lanes = 1;; o->lanes *= 2) {
        need = kernels[o->routine].demand(o);
        if (o->lanes == SK_WARP ||
            (!need.wants_lanes && need.shared_bytes * (SK_WARP / o->lanes) <= WARP_BYTES)) {
            break;
        }
    }
    if (!is_small && need.words > MOST_WORDS) {
        return NULL;
    }
    const int steps = STAGE_STEPS * real_size(o) / 4;
    o->stage = o->lanes == 1 ? 1 : (int)sk_max(steps, sk_ceil_div(sk_min(o->m, o->n), MOST_STAGES));

    o->matrices = SK_WARP / o->lanes;
    while (!fills_block(o->matrices * o->lanes, o->matrices * need.shared_bytes)) {
        o->matrices *= 2;
    }
    const int threads = o->matrices * o->lanes;
    const int registers = need.words + SPARE_WORDS * real_size(o) / 4 - need.saved_words;
    const int resident = (int)sk_min(REGISTERS / registers, RESIDENT_THREADS);
    const int64_t blocks = sk_min(
        resident / threads, RESIDENT_BYTES / (o->matrices * need.shared_bytes + RESERVED_BYTES));
    o->blocks = is_small ? (int)sk_max(sk_min(blocks, RESIDENT_BLOCKS), 1) : 1;

    /* Beside the stacks: the offsets of strided inputs, and the rounding of each array. */
    const int others = SK_OPERANDS * o->matrices * (int)sizeof(long long) + 12 * SK_CHUNK_BYTES;
    return o->matrices * need.shared_bytes + others <= SK_MOST_SHARED_BYTES
               ? kernels[o->routine].family
               : NULL;
}
