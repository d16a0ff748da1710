/* The kernels as the host sees them: a family and a struct of options for each. */
#pragma once

#include "jit/family.h"
#include "kernels/array/array.h"
#include "kernels/fft/spectra.h"
#include "kernels/large/large.h"
#include "kernels/matmul/stack.h"
#include "kernels/schur/schur.h"
#include "kernels/small/small.h"
#include "kernels/sparse/sparse.h"

#define SK_OPTION_FIELD(name) int name;

typedef struct {
    SK_TYPED_OPTIONS(SK_OPTION_FIELD, SK_OPTION_FIELD)
} sk_typed_options;

/* Each starts with the same fields as sk_typed_options, so that one function can fill them. */
#define SK_OPTIONS_STRUCT(LIST)                                                                    \
    union {                                                                                        \
        sk_typed_options typed;                                                                    \
        struct {                                                                                   \
            LIST(SK_OPTION_FIELD, SK_OPTION_FIELD)                                                 \
        };                                                                                         \
    }

typedef SK_OPTIONS_STRUCT(SK_ELEMENTWISE_OPTIONS) sk_elementwise_options;
typedef SK_OPTIONS_STRUCT(SK_REMAP_OPTIONS) sk_remap_options;
typedef SK_OPTIONS_STRUCT(SK_REDUCE_OPTIONS) sk_reduce_options;
typedef SK_OPTIONS_STRUCT(SK_SCAN_OPTIONS) sk_scan_options;
typedef SK_OPTIONS_STRUCT(SK_INDEXING_OPTIONS) sk_indexing_options;
typedef SK_OPTIONS_STRUCT(SK_CAREFUL_OPTIONS) sk_careful_options;
typedef SK_OPTIONS_STRUCT(SK_SMALL_OPTIONS) sk_small_options;

typedef struct {
    SK_SORT_OPTIONS(SK_OPTION_FIELD, SK_OPTION_FIELD)
} sk_sort_options;

typedef struct {
    SK_LARGE_OPTIONS(SK_OPTION_FIELD, SK_OPTION_FIELD)
} sk_large_options;

typedef struct {
    SK_SCHUR_OPTIONS(SK_OPTION_FIELD, SK_OPTION_FIELD)
} sk_schur_options;

typedef struct {
    SK_SPARSE_OPTIONS(SK_OPTION_FIELD, SK_OPTION_FIELD)
} sk_sparse_options;

/* The narrow form and the wide one: see array/array.h. */
extern const sk_family sk_elementwise_families[2], sk_reduce_families[2], sk_sort_families[2],
    sk_radix_sort_families[2], sk_search_families[2], sk_gather_families[2], sk_scatter_families[2];
extern const sk_family sk_scan_family, sk_ramp_family, sk_nonzero_family;

/* A deep one has more than SK_FEW_AXES. */
extern const sk_family sk_contract_family, sk_deep_contract_family, sk_stack_family, sk_list_family;
extern const sk_family sk_remap_family, sk_deep_remap_family;
extern const sk_family sk_arrange_family, sk_permutation_family, sk_diagonal_family,
    sk_reflect_family, sk_truncation_family, sk_conclude_family;
extern const sk_family sk_lu_panel_family, sk_cholesky_panel_family, sk_triangle_family,
    sk_ranking_family, sk_schur_family;
extern const sk_family sk_equilibrate_family, sk_exact_pivots_family, sk_screen_family,
    sk_careful_family;
extern const sk_family sk_bidiagonalize_family, sk_multisection_family, sk_bidiagonal_solve_family;
extern const sk_family sk_sparse_entries_family, sk_sparse_product_family,
    sk_deep_sparse_product_family, sk_sparse_triangle_family, sk_tridiagonal_family;
extern const sk_sources sk_kernel_sources;

/* The family of kernels/small/`name`.cu, which its routine of linalg holds. */
#define SK_SMALL_FAMILY(name)                                                                      \
    {                                                                                              \
        "small/" name, sk_small_option_list, sizeof(sk_small_options) / sizeof(int),               \
            &sk_kernel_sources, NULL                                                               \
    }
extern const sk_option sk_small_option_list[];
