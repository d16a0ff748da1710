#include "kernels/families.h"

#include "core/integers.h"

#define TYPE(name) {#name, true},
#define INT(name) {#name, false},
#define FAMILY_AFTER(preamble, name, options)                                                      \
    {                                                                                              \
        name, options, SK_COUNT(options), &sk_kernel_sources, preamble                             \
    }
#define FAMILY(name, options) FAMILY_AFTER(NULL, name, options)
#define FEW_AXES "#define SK_LISTED_AXES SK_FEW_AXES\n"
#define NARROW_AND_WIDE(name, options)                                                             \
    {                                                                                              \
        FAMILY_AFTER("#define SK_LISTED_CARRIES SK_FEW_CARRIES\n", name, options),                 \
            FAMILY(name, options)                                                                  \
    }

static const sk_option elementwise[] = {SK_ELEMENTWISE_OPTIONS(TYPE, INT)};
static const sk_option reduce[] = {SK_REDUCE_OPTIONS(TYPE, INT)};
static const sk_option scan[] = {SK_SCAN_OPTIONS(TYPE, INT)};
static const sk_option sort[] = {SK_SORT_OPTIONS(TYPE, INT)};
static const sk_option indexing[] = {SK_INDEXING_OPTIONS(TYPE, INT)};
static const sk_option remap[] = {SK_REMAP_OPTIONS(TYPE, INT)};
static const sk_option sparse[] = {SK_SPARSE_OPTIONS(TYPE, INT)};
const sk_option sk_small_option_list[] = {SK_SMALL_OPTIONS(TYPE, INT)};
static const sk_option careful[] = {SK_CAREFUL_OPTIONS(TYPE, INT)};
static const sk_option schur[] = {SK_SCHUR_OPTIONS(TYPE, INT)};
static const sk_option typed[] = {SK_TYPED_OPTIONS(TYPE, INT)};
static const sk_option large[] = {SK_LARGE_OPTIONS(TYPE, INT)};

const sk_family sk_elementwise_families[] = NARROW_AND_WIDE("array/elementwise", elementwise);
const sk_family sk_reduce_families[] = NARROW_AND_WIDE("array/reduce", reduce);
const sk_family sk_sort_families[] = NARROW_AND_WIDE("array/sort", sort);
const sk_family sk_radix_sort_families[] = NARROW_AND_WIDE("array/radix_sort", sort);
const sk_family sk_search_families[] = NARROW_AND_WIDE("array/search", typed);
const sk_family sk_gather_families[] = NARROW_AND_WIDE("array/gather", indexing);
const sk_family sk_scatter_families[] = NARROW_AND_WIDE("array/scatter", indexing);
const sk_family sk_scan_family = FAMILY("array/scan", scan);
const sk_family sk_ramp_family = FAMILY("array/ramp", typed);
const sk_family sk_nonzero_family = {"array/nonzero", NULL, 0, &sk_kernel_sources, NULL};

const sk_family sk_contract_family = FAMILY_AFTER(FEW_AXES, "matmul/contract", typed);
const sk_family sk_deep_contract_family = FAMILY("matmul/contract", typed);
const sk_family sk_stack_family = {
    "matmul/matmul_stack", NULL, sizeof(sk_stack_plan) / sizeof(int), &sk_kernel_sources,
    "#include \"kernels/matmul/stack.h\"\nconstexpr sk_stack_plan plan"};
const sk_family sk_list_family = {"matmul/list_matrices", NULL, 0, &sk_kernel_sources, NULL};

const sk_family sk_remap_family = FAMILY_AFTER(FEW_AXES, "fft/remap", remap);
const sk_family sk_deep_remap_family = FAMILY("fft/remap", remap);

const sk_family sk_sparse_entries_family = FAMILY("sparse/sparse_entries", sparse);
const sk_family sk_sparse_product_family = FAMILY_AFTER(FEW_AXES, "sparse/sparse_product", sparse);
const sk_family sk_deep_sparse_product_family = FAMILY("sparse/sparse_product", sparse);
const sk_family sk_sparse_triangle_family = FAMILY("sparse/sparse_triangle", sparse);
const sk_family sk_tridiagonal_family = FAMILY("sparse/tridiagonal", sparse);

const sk_family sk_arrange_family = FAMILY("large/arrange", typed);
const sk_family sk_permutation_family = FAMILY("large/permutation", large);
const sk_family sk_diagonal_family = FAMILY("large/diagonal", large);
const sk_family sk_reflect_family = FAMILY("large/reflect", large);
const sk_family sk_lu_panel_family = FAMILY("large/lu_panel", large);
const sk_family sk_cholesky_panel_family = FAMILY("large/cholesky_panel", large);
const sk_family sk_triangle_family = FAMILY("large/triangle", large);
const sk_family sk_bidiagonalize_family = FAMILY("large/bidiagonalize", large);
const sk_family sk_multisection_family = FAMILY("large/multisection", large);
const sk_family sk_bidiagonal_solve_family = FAMILY("large/bidiagonal_solve", large);
const sk_family sk_ranking_family = FAMILY("large/ranking", large);
const sk_family sk_truncation_family = FAMILY("large/truncation", large);
const sk_family sk_equilibrate_family = FAMILY("large/equilibrate", large);
const sk_family sk_exact_pivots_family = FAMILY("large/exact_pivots", typed);
const sk_family sk_screen_family = FAMILY("large/screen", large);
const sk_family sk_careful_family = FAMILY("careful/careful", careful);
const sk_family sk_conclude_family = FAMILY("large/conclude", large);
const sk_family sk_schur_family = FAMILY("schur/schur", schur);
