/* Prints the programs for members of every kernel family, as the planners would choose them. A form
 * feed ends each. One that was planned for a GPU starts with its name. */
#include "ops/array/elementwise.h"
#include "ops/array/locator.h"
#include "ops/array/reduce.h"
#include "ops/chain/fused.h"
#include "ops/linalg/large/bidiagonal.h"
#include "ops/linalg/routine.h"
#include "ops/matmul/plan.h"

#include <stdio.h>
#include <string.h>

static void print(const sk_family *family, const void *options)
{
    char recipe[2 * SK_RECIPE_BYTES] = "";
    sk_family_instantiate(family, options, recipe);
    printf("%s\f", recipe);
}

static const sk_device gpus[] = {
    {.capability = 75, .shared_bytes = 64 << 10, .has_slow_doubles = true},
    {.capability = 80, .shared_bytes = 163 << 10},
    {.capability = 90, .shared_bytes = 227 << 10}};

static void print_job(const sk_device *gpu, const sk_stack_job *job)
{
    printf("// sm_%d\n", gpu->capability);
    print(&sk_stack_family, &job->plan);
}

/* x^T @ x, on an H100. */
static sk_status print_covariance(sk_dtype dtype, int samples, int size)
{
    const sk_device *gpu = &gpus[SK_COUNT(gpus) - 1];
    sk_stacks stacks = {.dtype = dtype};
    SK_TRY(sk_view_init(&stacks.views[SK_B], dtype, &(sk_shape){3, {9, samples, size}}));
    SK_TRY(sk_view_init(&stacks.views[SK_OUT], dtype, &(sk_shape){3, {9, size, size}}));
    stacks.views[SK_A] = stacks.views[SK_B];
    sk_view_swap_axes(&stacks.views[SK_A], 1, 2);
    sk_product product;
    sk_stack_job job;
    sk_product_of(&stacks, &product);
    SK_TRY(sk_product_make_job(gpu, &product, NULL, &job) ? SK_OK : SK_BAD_VALUE);
    print_job(gpu, &job);
    return SK_OK;
}

/* a @ b @ a + b */
static sk_status print_chain(const sk_device *gpu, sk_dtype dtype, int size)
{
    sk_view a;
    SK_TRY(sk_view_init(&a, dtype, &(sk_shape){3, {size, size, size}}));
    sk_view b = a;
    const sk_view out = a;
    a.address = 1 << 20;
    b.address = 2 << 20;
    sk_chain_stacks stacks;
    sk_chain_order order;
    sk_stack_job job;
    sk_chain_stacks_of(&(sk_chain){3, (const sk_view *[]){&a, &b, &a}, &b, &out}, &stacks);
    sk_chain_find_order(&stacks, &order);
    SK_TRY(sk_chain_make_job(gpu, &stacks, &order, NULL, &job) ? SK_BAD_VALUE : SK_OK);
    print_job(gpu, &job);
    return SK_OK;
}

/* Layout 0 is packed. In layout 1, a is misaligned and interleaved, and b is shared. */
static sk_status print_all_for(sk_dtype dtype, int size, int layout)
{
    const sk_device *gpu = &gpus[(dtype + layout) % SK_COUNT(gpus)];
    sk_stacks stacks = {.dtype = dtype};
    sk_view *views = stacks.views;
    for (int i = 0; i < SK_OPERANDS; ++i) {
        SK_TRY(sk_view_init(&views[i], dtype, &(sk_shape){3, {size, size, size}}));
    }
    if (layout == 1) {
        sk_view_reverse_axes(&views[SK_A]);
        views[SK_A].address = 1;
        views[SK_B].strides[0] = 0;
        views[SK_OUT].strides[0] *= 2;
    }
    sk_product product;
    sk_stack_job job;
    sk_product_of(&stacks, &product);
    SK_TRY(sk_product_make_job(gpu, &product, NULL, &job) ? SK_OK : SK_BAD_VALUE);
    print_job(gpu, &job);

    const sk_typed_options typed = sk_typed_options_of(product.origins, dtype);
    print(&sk_contract_family, &typed);
    return SK_OK;
}

/* The kernels around the vendor's factorizations, and the norms. */
static void print_linalg_for(sk_dtype dtype)
{
    const int size = sk_dtypes[dtype].size;
    const sk_origin same = {.dtype = dtype, .alignment = size};
    const sk_origin real = {.dtype = sk_real_dtype(dtype), .alignment = 1};
    sk_typed_options arrange = sk_typed_options_of((sk_origin[]){same, same, same}, dtype);
    print(&sk_arrange_family, &arrange);
    arrange = sk_typed_options_of((sk_origin[]){real, same, same}, dtype);
    print(&sk_arrange_family, &arrange);

    sk_large_options large = {dtype, sk_is_complex(dtype) ? SK_INT64 : SK_INT32, 0};
    const sk_family *const families[] = {&sk_permutation_family, &sk_diagonal_family,
                                         &sk_reflect_family,     &sk_truncation_family,
                                         &sk_conclude_family,    &sk_ranking_family};
    for (int i = 0; i < SK_COUNT(families); ++i) {
        print(families[i], &large);
    }
    print(&sk_schur_family, &(sk_schur_options){dtype, SK_EIG, true, dtype % 2 != 0});
    large.held = 1;
    print(&sk_cholesky_panel_family, &large);
    for (; large.held <= 4; large.held *= 2) {
        print(&sk_lu_panel_family, &large);
    }
    for (large.held = 4; large.held <= 8; large.held *= 2) {
        print(&sk_triangle_family, &large);
    }
    print(&sk_multisection_family, &large);
    /* The largest, whose registers are the fullest. */
    large.held = sk_form_held(sk_min(SK_FORM_ROWS, SK_FORM_COLUMN_BYTES / size));
    print(&sk_bidiagonalize_family, &large);
    print(&sk_bidiagonal_solve_family, &large);
    large.held = 43 * 1024 / size;
    print(&sk_reflect_family, &large);
}

/* The passes around cuFFT, and a shift of real numbers. */
static void print_fft_for(sk_dtype dtype)
{
    const sk_origin same = {.dtype = dtype, .alignment = sk_dtypes[dtype].size};
    sk_remap_options remap = {.typed = sk_typed_options_of((sk_origin[]){same, same, same}, dtype)};
    const int last = sk_is_complex(dtype) ? SK_EXTEND_BY_SYMMETRY : SK_NO_SYMMETRY;
    for (remap.symmetry = last; remap.symmetry >= SK_NO_SYMMETRY; --remap.symmetry) {
        print(&sk_remap_family, &remap);
    }
}

static sk_origin origin_for(sk_dtype dtype, int turn)
{
    return (sk_origin){.dtype = dtype, .alignment = turn % 5 ? sk_dtypes[dtype].size : 1};
}

/* The dtypes take turns, among those that the ufunc has. */
static void print_ufunc(sk_ufunc ufunc)
{
    sk_loop loop;
    sk_input_type type = {(sk_dtype)(5 * (int)ufunc % SK_DTYPE_COUNT), false};
    do {
        type.dtype = (type.dtype + 1) % SK_DTYPE_COUNT;
        loop.result = SK_DTYPE_COUNT;
    } while (sk_find_loop(ufunc, (sk_input_type[]){type, type, type}, &loop) != SK_OK);
    const sk_view x = {.address = ufunc % 5 == 0, .dtype = type.dtype};
    const sk_view out = {.dtype = loop.result};
    const sk_elementwise_options options = sk_elementwise_options_for(
        &(sk_elementwise){ufunc, .loop = loop}, (const sk_view *[]){&x, &x, &x}, &out);
    /* CUDA's sine keeps the digits of a huge angle in local memory. */
    const bool has_angles =
        ufunc == sk_ufunc_sin || ufunc == sk_ufunc_cos || ufunc == sk_ufunc_tan ||
        sk_ufuncs[ufunc].traits & SK_LENGTHY ||
        (sk_is_complex(type.dtype) && (ufunc >= sk_ufunc_exp || ufunc == sk_ufunc_pow));
    printf("%s", has_angles ? "// angles\n" : "");
    print(&sk_elementwise_families[ufunc % 8 == 0], &options);
}

static void print_reduction(sk_reduction reduction)
{
    const int turn = (int)reduction;
    const sk_origin x = origin_for((sk_dtype)(SK_COMPLEX128 - turn % 9), turn + 1);
    const sk_dtype term = sk_term_dtype(reduction, x.dtype);
    const sk_origin origins[] = {x, x, origin_for(sk_reduced_dtype(reduction, term), 1)};
    sk_reduce_options options = {.typed = sk_typed_options_of(origins, term)};
    options.reduction = turn;
    options.is_tiled = turn % 2;
    options.width = sk_vector_width(sk_dtypes[x.dtype].size);
    print(&sk_reduce_families[turn % 3 == 0], &options);
}

static void print_radix_sorts(void)
{
    print(&sk_radix_sort_families[0], &(sk_sort_options){SK_FLOAT32, 4, true, 11});
    print(&sk_radix_sort_families[0], &(sk_sort_options){SK_FLOAT64, 8, false, 13});
    print(&sk_radix_sort_families[0], &(sk_sort_options){SK_INT64, 1, true, 9});
    print(&sk_radix_sort_families[1], &(sk_sort_options){SK_INT8, 1, true, 11});
}

/* The other kernels of the array functions, whose options take turns. */
static void print_arrays_for(sk_dtype dtype, int turn)
{
    const sk_origin x = origin_for(dtype, turn);
    const sk_origin dense = origin_for(dtype, 1);
    const sk_typed_options typed = sk_typed_options_of((sk_origin[]){x, x, dense}, dtype);
    print(&sk_search_families[turn % 2], &typed);
    print(&sk_ramp_family, &typed);

    sk_scan_options scan = {.typed = typed};
    scan.reduction = turn % 2 ? sk_reduction_prod : sk_reduction_sum;
    print(&sk_scan_family, &scan);

    const int size = sk_dtypes[dtype].size;
    print(&sk_sort_families[turn == 2],
          &(sk_sort_options){dtype, x.alignment, turn > 0, size > 8 ? 7 : 9});

    const sk_origin index = origin_for(SK_INT64 - turn, turn);
    sk_indexing_options indexing = {.typed =
                                        sk_typed_options_of((sk_origin[]){x, index, dense}, dtype)};
    indexing.adds = turn % 2;
    indexing.width = sk_vector_width((int)sk_max(size, 4));
    print(&sk_gather_families[turn % 2], &indexing);
    print(&sk_scatter_families[turn == 2], &indexing);
}

/* The index types take turns. */
static void print_sparse_for(sk_dtype dtype)
{
    const sk_sparse_options options = {dtype, dtype % 2 ? SK_INT64 : SK_INT32};
    const sk_family *const families[] = {&sk_sparse_entries_family, &sk_sparse_product_family,
                                         &sk_sparse_triangle_family, &sk_tridiagonal_family};
    for (int i = 0; i < SK_COUNT(families); ++i) {
        print(families[i], &options);
    }
}

/* The kernels for badly scaled and singular matrices. */
static void print_guards_for(sk_dtype dtype)
{
    const sk_origin same = {.dtype = dtype, .alignment = sk_dtypes[dtype].size};
    sk_careful_options careful = {.typed =
                                      sk_typed_options_of((sk_origin[]){same, same, same}, dtype)};
    for (careful.routine = SK_EIGH; careful.routine <= SK_LSTSQ; ++careful.routine) {
        print(&sk_careful_family, &careful);
    }
    print(&sk_exact_pivots_family, &careful.typed);
    const sk_large_options large = {dtype, sk_is_complex(dtype) ? SK_INT64 : SK_INT32, 0};
    print(&sk_equilibrate_family, &large);
    print(&sk_screen_family, &large);
}

static sk_status print_small(const sk_op *op, sk_dtype dtype, int n)
{
    sk_view a;
    sk_view b;
    SK_TRY(sk_view_init(&a, dtype, &(sk_shape){3, {5, n, n}}));
    SK_TRY(sk_view_init(&b, dtype, &(sk_shape){3, {5, n, 1}}));
    const sk_linalg_routine *routine = op->details;
    const bool has_b = op->inputs - routine->has_extra > 1;
    const sk_problem problem = {.routine = routine,
                                .dtype = dtype,
                                .count = 5,
                                .m = n,
                                .n = n,
                                .k = has_b,
                                .options.vectors = op->result_type != NULL,
                                .a = &a,
                                .b = has_b ? &b : NULL};
    sk_small_options options;
    sk_small_params params;
    if (n == 32) { /* the more blocks an H100 holds, the fewer registers each may have */
        printf("// sm_90\n");
        print(sk_small_make_plan(&problem, 227 << 10, &options, &params), &options);
    }
    print(sk_small_make_plan(&problem, 99 << 10, &options, &params), &options);
    return SK_OK;
}

/* Unless its kernel has been printed: a lane alone and a team, each at its largest size, and a
 * block if that has another kernel. The dtypes take turns. */
static sk_status print_function(const sk_op *op)
{
    static const sk_small_kernel *printed[256];
    const sk_small_kernel *kernel = ((const sk_linalg_routine *)op->details)->kernel;
    int i = 0;
    while (printed[i] && printed[i] != kernel) {
        ++i;
    }
    if (printed[i] == kernel) {
        return SK_OK;
    }
    printed[i] = kernel;
    SK_TRY(print_small(op, SK_FLOAT32 + i % 4, 32));
    if (kernel->block_family && kernel->block_family != &kernel->family) {
        SK_TRY(print_small(op, SK_FLOAT32 + i % 4, 90));
    }
    return print_small(op, SK_FLOAT32 + (i + 1) % 4, 8);
}

/* The function of linalg with that name, or all. */
static sk_status print_functions(const char *name)
{
    for (const sk_op *const *op = sk_ops; *op; ++op) {
        const bool is_wanted = (*op)->run == sk_linalg_run && (!name || !strcmp((*op)->name, name));
        SK_TRY(is_wanted ? print_function(*op) : SK_OK);
    }
    return SK_OK;
}

int main(void)
{
    print(&sk_list_family, "");
    for (sk_dtype dtype = 0; dtype < SK_DTYPE_COUNT; ++dtype) {
        SK_TRY(print_all_for(dtype, dtype % 2 ? 31 : dtype < SK_FLOAT32 ? 32 : 80, 0));
        SK_TRY(print_all_for(dtype, 2 + (int)dtype, 1));
    }
    for (sk_dtype dtype = SK_FLOAT32; dtype < SK_DTYPE_COUNT; ++dtype) {
        SK_TRY(print_chain(&gpus[dtype % SK_COUNT(gpus)], dtype, 20 - (int)dtype));
        print_linalg_for(dtype);
        print_fft_for(dtype);
        print_sparse_for(dtype);
    }
    for (sk_ufunc ufunc = 0; ufunc < SK_UFUNC_COUNT; ++ufunc) {
        print_ufunc(ufunc);
    }
    for (sk_reduction reduction = 0; reduction < SK_REDUCTION_COUNT; ++reduction) {
        print_reduction(reduction);
    }
    print_radix_sorts();
    print_arrays_for(SK_INT8, 0);
    print_arrays_for(SK_FLOAT32, 1);
    print_arrays_for(SK_COMPLEX128, 2);
    print(&sk_nonzero_family, "");
    /* Tests choose a program's architecture by its place, so any other function comes last. */
    const char *const first[] = {"solve", "inv", "cholesky", "cho_solve", "qr", "eigh", "svd"};
    for (int i = 0; i < SK_COUNT(first); ++i) {
        SK_TRY(print_functions(first[i]));
    }
    for (sk_dtype dtype = SK_FLOAT32; dtype < SK_DTYPE_COUNT; ++dtype) {
        print_guards_for(dtype);
    }
    SK_TRY(print_functions(NULL));
    SK_TRY(print_covariance(SK_FLOAT16, 47, 47));
    SK_TRY(print_covariance(SK_FLOAT16, 101, 101)); /* skewed */
    return print_covariance(SK_FLOAT32, 5001, 6);
}
