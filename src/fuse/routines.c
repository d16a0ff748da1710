#include "fuse/routines.h"

#include "kernels/fuse/fused.h"
#include "kernels/team/padding.h"
#include "ops/linalg/routine.h"

/* In bytes of a lane's registers. */
enum {
    LONE_BYTES = 400,
    TEAM_BYTES = 256,
    MOST_BYTES = 512,
    LANE_ROWS = 8,
    LARGEST_ORDER = 1024,
    BLOCK_ELEMENTS = 128 * 128
};

sk_matrices sk_matrices_of(const sk_task *task)
{
    const sk_linalg_options *options = task->options;
    const sk_view *a = task->operands[SK_A];
    return (sk_matrices){
        (int)sk_rows(a),
        (int)sk_columns(a),
        task->inputs > 1 && task->operands[SK_B] ? (int)sk_columns(task->operands[SK_B]) : 0,
        sk_dtypes[options->dtype].size,
        sk_is_complex(options->dtype),
        ((const sk_linalg_routine *)task->op->details)->variant,
        options,
        false};
}

static int longer(const sk_matrices *s)
{
    return (int)sk_max(s->m, s->n);
}

static int shorter(const sk_matrices *s)
{
    return (int)sk_min(s->m, s->n);
}

/* The fewest lanes, from `least` on, that hold a matrix in their registers. 0 if a warp cannot. */
static int lanes_for(const sk_matrices *s, int least)
{
    const int64_t bytes = (int64_t)s->m * s->n * s->size;
    int lanes = 1;
    while (lanes < least ||
           (lanes < SK_WARP && bytes > (lanes == 1 ? LONE_BYTES : lanes * TEAM_BYTES))) {
        lanes *= 2;
    }
    return lanes <= SK_WARP && bytes <= (int64_t)SK_WARP * MOST_BYTES ? lanes : 0;
}

/* The same for a block, which holds so many of the elements, if need be in panels. */
static int block_for(const sk_matrices *s, int64_t elements)
{
    int lanes = 2 * SK_WARP;
    while (lanes < SK_KERNEL_THREADS && elements * s->size > (int64_t)lanes * TEAM_BYTES) {
        lanes *= 2;
    }
    return elements <= BLOCK_ELEMENTS && longer(s) <= SK_KERNEL_THREADS ? lanes : 0;
}

static int room(const sk_matrices *s, int rows, int columns, int lanes)
{
    return rows * SK_SMALL_PITCH(columns, lanes) * s->size;
}

static int no_scratch(const sk_matrices *s, int lanes)
{
    (void)s, (void)lanes;
    return 0;
}

/* ---- Triangles and elimination ---- */

static bool triangle_fits_lane(const sk_matrices *s)
{
    return s->n <= LANE_ROWS && s->n * s->n * s->size <= LONE_BYTES &&
           s->n * s->k * s->size <= TEAM_BYTES;
}

static bool elimination_fits_lane(const sk_matrices *s)
{
    return s->n <= LANE_ROWS && s->n * s->n * s->size <= LONE_BYTES &&
           s->n * s->k * s->size <= MOST_BYTES;
}

static int elimination_lanes(const sk_matrices *s)
{
    return s->n <= SK_WARP ? lanes_for(s, (int)sk_ceil_div(s->n, LANE_ROWS))
                           : block_for(s, (int64_t)s->n * s->n);
}

static int square_lanes(const sk_matrices *s)
{
    return s->m == s->n ? elimination_lanes(s) : 0;
}

static int substitution_lanes(const sk_matrices *s)
{
    return s->n <= SK_WARP ? elimination_lanes(s) : s->n <= LANE_ROWS * SK_WARP ? SK_WARP : 0;
}

static int cholesky_lanes(const sk_matrices *s)
{
    const int64_t elements = (int64_t)s->n * s->n / 2;
    return elements * s->size <= (int64_t)SK_WARP * TEAM_BYTES             ? substitution_lanes(s)
           : elements * s->size <= (int64_t)SK_KERNEL_THREADS * MOST_BYTES ? block_for(s, elements)
                                                                           : 0;
}

static int elimination_scratch(const sk_matrices *s, int lanes)
{
    return (s->lies_in_slab ? 1 : 2) * room(s, s->n, s->n, lanes) +
           (int)sk_round_up(3LL * s->n * (int)sizeof(short), s->size);
}

static int order_scratch(const sk_matrices *s, int lanes)
{
    (void)lanes;
    return s->n * (int)sizeof(int);
}

/* ---- QR, eigenvalues and singular values ---- */

static int q_columns(const sk_matrices *s)
{
    return (int)sk_max(s->n, s->options->full ? s->m : 0);
}

static bool qr_fits_lane(const sk_matrices *s)
{
    return s->m * q_columns(s) * s->size <= TEAM_BYTES;
}

static int qr_lanes(const sk_matrices *s)
{
    const sk_matrices work = {s->m, q_columns(s), .size = s->size};
    const int lanes = lanes_for(&work, 2);
    return lanes ? lanes : block_for(&work, (int64_t)work.m * work.n);
}

static int qr_scratch(const sk_matrices *s, int lanes)
{
    return room(s, s->m, q_columns(s), lanes) + room(s, shorter(s), 1, lanes);
}

static bool jacobi_fits_lane(const sk_matrices *s)
{
    return sk_jacobi_fits_lane(longer(s), shorter(s), s->options->full ? longer(s) : shorter(s),
                               s->options->dtype);
}

static int jacobi_lanes(const sk_matrices *s)
{
    return shorter(s) <= SK_WARP ? lanes_for(s, (int)sk_max(sk_ceil_div(shorter(s), 2), 2)) : 0;
}

static int jacobi_scratch(const sk_matrices *s, int lanes)
{
    const bool has_copy = !s->options->vectors;
    return (1 + has_copy) * room(s, longer(s), shorter(s), lanes) +
           room(s, 2 * shorter(s) + 1, 1, lanes);
}

static bool fit_fits_lane(const sk_matrices *s)
{
    return jacobi_fits_lane(s) && longer(s) * s->k * s->size <= TEAM_BYTES;
}

static int fit_scratch(const sk_matrices *s, int lanes)
{
    return 2 * room(s, longer(s), shorter(s), lanes) + room(s, shorter(s), shorter(s), lanes) +
           room(s, shorter(s), (int)sk_max(s->k, 1), lanes) + room(s, 3 * shorter(s) + 2, 1, lanes);
}

/* ---- Schur's form ---- */

static int schur_scratch(const sk_matrices *s, int lanes)
{
    const int order = s->options->vectors ? s->n : 1;
    const int wide = s->size * (s->is_complex ? 1 : 2);
    const int matrices = room(s, s->n, s->n, lanes) + room(s, order, order, lanes);
    const int vectors =
        (int)sk_max(s->n, SK_SCHUR_WIDE(s->routine, s->n, s->options->vectors)) * wide +
        SK_SCHUR_INTEGERS(s->n, s->options->vectors) * (int)sizeof(int);
    return (int)(sk_round_up(matrices, wide) + sk_round_up(vectors, wide));
}

/* Any team under a warp leaves the work to one lane. */
static int schur_lanes(const sk_matrices *s)
{
    enum { LARGEST_LONE = 8, LARGEST = 64 };
    return s->n <= LARGEST_LONE ? 1 : s->n <= LARGEST ? SK_WARP : 0;
}

int sk_careful_bytes(const sk_matrices *s, int lanes)
{
    const int u_columns = s->options->full ? longer(s) : shorter(s);
    return SK_CAREFUL_ITEM_BYTES(longer(s), shorter(s), u_columns, s->k,
                                 (int)sk_min(lanes, SK_WARP), s->is_complex ? 16 : 8);
}

/* clang-format off */
#define TRIANGLE    "linalg", triangle_fits_lane, substitution_lanes, no_scratch, .takes_block = true
#define ELIMINATION "linalg", elimination_fits_lane, elimination_lanes, elimination_scratch
#define JACOBI      "spectra", jacobi_fits_lane, jacobi_lanes, jacobi_scratch
#define FIT         "fits", fit_fits_lane, jacobi_lanes, fit_scratch
#define SCHUR       "schur", NULL, schur_lanes, schur_scratch, .takes_block = true, .function = "schur"
#define ONCE        .reads_once = true

static const sk_fused_routine routines[] = {
    {"cholesky",         "u",   "m",    "linalg", triangle_fits_lane, cholesky_lanes, no_scratch, .takes_block = true, ONCE},
    {"solve_triangular", "udt", "x",    TRIANGLE},
    {"cho_solve",        "u",   "x",    TRIANGLE},
    {"solve",            "",    "x",    ELIMINATION, ONCE},
    {"inv",              "",    "m",    ELIMINATION, ONCE},
    {"det",              "",    "s",    ELIMINATION, ONCE},
    {"slogdet",          "",    "ss",   ELIMINATION, ONCE},
    {"lu_factor",        "",    "mv",   "linalg", NULL, square_lanes, elimination_scratch, ONCE},
    {"lu_solve",         "t",   "x",    "linalg", NULL, substitution_lanes, order_scratch, .takes_block = true},
    {"qr",               "",    "mm",   "linalg", qr_fits_lane, qr_lanes, qr_scratch, ONCE},
    {"eigh",             "u",   "vm",   JACOBI, .careful = "SK_EIGH"},
    {"eigvalsh",         "u",   "vm",   JACOBI, .careful = "SK_EIGH", .function = "eigh"},
    {"svd",              "",    "mvm",  JACOBI, .careful = "SK_SVD"},
    {"svdvals",          "",    "mvm",  JACOBI, .careful = "SK_SVD", .function = "svd"},
    {"pinv",             "c",   "m",    FIT, .careful = "SK_PINV"},
    {"lstsq",            "c",   "xvsv", FIT, .careful = "SK_LSTSQ"},
    {"eig",              "r",   "vm",   SCHUR},
    {"eigvals",          "r",   "vm",   SCHUR, ONCE},
    {"schur",            "r",   "mm",   SCHUR, ONCE},
    {"_reorder_schur",   "r",   "mm",   SCHUR, ONCE},
    {"_triangular_root", "r",   "mm",   SCHUR, ONCE},
};
/* clang-format on */

const sk_fused_routine *sk_fused_routine_of(const sk_task *task)
{
    for (const sk_fused_routine *routine = routines; routine < routines + SK_COUNT(routines);
         ++routine) {
        if (task->op->run == sk_linalg_run && strcmp(routine->name, task->op->name) == 0) {
            const sk_matrices s = sk_matrices_of(task);
            const bool is_small = sk_max(sk_rows(task->operands[SK_A]),
                                         sk_columns(task->operands[SK_A])) <= LARGEST_ORDER &&
                                  s.k <= LARGEST_ORDER;
            const bool has_cutoffs = strcmp(routine->name, "pinv") == 0 && task->operands[SK_B];
            return is_small && !has_cutoffs && !s.options->raw && !s.options->hermitian &&
                           routine->lanes(&s)
                       ? routine
                       : NULL;
        }
    }
    return NULL;
}
