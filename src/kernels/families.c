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

static const sk_option elementwise[] = {SK_ELEMENTWISE_OPTIONS(TYPE, INT)};
static const sk_option remap[] = {SK_REMAP_OPTIONS(TYPE, INT)};
static const sk_option contract[] = {SK_CONTRACT_OPTIONS(TYPE, INT)};
static const sk_option gather[] = {SK_GATHER_OPTIONS(TYPE, INT)};
static const sk_option sparse[] = {SK_SPARSE_OPTIONS(TYPE, INT)};
static const sk_option small[] = {SK_SMALL_OPTIONS(TYPE, INT)};
static const sk_option careful[] = {SK_CAREFUL_OPTIONS(TYPE, INT)};
static const sk_option typed[] = {SK_TYPED_OPTIONS(TYPE, INT)};
static const sk_option large[] = {SK_LARGE_OPTIONS(TYPE, INT)};

const sk_family sk_elementwise_family = FAMILY_AFTER(FEW_AXES, "elementwise", elementwise);
const sk_family sk_deep_elementwise_family = FAMILY("elementwise", elementwise);
const sk_family sk_contract_family = FAMILY_AFTER(FEW_AXES, "contract", contract);
const sk_family sk_deep_contract_family = FAMILY("contract", contract);
const sk_family sk_stack_family = {"matmul_stack", NULL, sizeof(sk_stack_plan) / sizeof(int),
                                   &sk_kernel_sources,
                                   "#include \"stack.h\"\nconstexpr sk_stack_plan plan"};
const sk_family sk_list_family = {"list_matrices", NULL, 0, &sk_kernel_sources, NULL};

const sk_family sk_scan_family = FAMILY("scan", elementwise);
const sk_family sk_gather_family = FAMILY("gather", gather);

const sk_family sk_remap_family = FAMILY_AFTER(FEW_AXES, "remap", remap);
const sk_family sk_deep_remap_family = FAMILY("remap", remap);
const sk_family sk_frequencies_family = {"frequencies", NULL, 0, &sk_kernel_sources, NULL};

const sk_family sk_small_lu_family = FAMILY("small_lu", small);
const sk_family sk_small_inverse_family = FAMILY("small_inverse", small);
const sk_family sk_small_cholesky_family = FAMILY("small_cholesky", small);
const sk_family sk_small_substitute_family = FAMILY("small_substitute", small);
const sk_family sk_small_qr_family = FAMILY("small_qr", small);
const sk_family sk_small_eigh_family = FAMILY("small_eigh", small);
const sk_family sk_small_svd_family = FAMILY("small_svd", small);

const sk_family sk_sparse_entries_family = FAMILY("sparse_entries", sparse);
const sk_family sk_sparse_product_family = FAMILY_AFTER(FEW_AXES, "sparse_product", sparse);
const sk_family sk_deep_sparse_product_family = FAMILY("sparse_product", sparse);
const sk_family sk_sparse_triangle_family = FAMILY("sparse_triangle", sparse);
const sk_family sk_tridiagonal_family = FAMILY("tridiagonal", sparse);

const sk_family sk_arrange_family = FAMILY("arrange", typed);
const sk_family sk_permutation_family = FAMILY("permutation", large);
const sk_family sk_diagonal_family = FAMILY("diagonal", large);
const sk_family sk_reflect_family = FAMILY("reflect", large);
const sk_family sk_lu_panel_family = FAMILY("lu_panel", large);
const sk_family sk_cholesky_panel_family = FAMILY("cholesky_panel", large);
const sk_family sk_triangle_family = FAMILY("triangle", large);
const sk_family sk_bidiagonalize_family = FAMILY("bidiagonalize", large);
const sk_family sk_multisection_family = FAMILY("multisection", large);
const sk_family sk_bidiagonal_solve_family = FAMILY("bidiagonal_solve", large);
const sk_family sk_ranking_family = FAMILY("ranking", large);
const sk_family sk_truncation_family = FAMILY("truncation", large);
const sk_family sk_equilibrate_family = FAMILY("equilibrate", large);
const sk_family sk_exact_pivots_family = FAMILY("exact_pivots", typed);
const sk_family sk_screen_family = FAMILY("screen", large);
const sk_family sk_careful_family = FAMILY("careful", careful);
const sk_family sk_unit_columns_family = FAMILY("unit_columns", large);
const sk_family sk_conclude_family = FAMILY("conclude", large);
