/* Checks the plans of many random products, of sizes that no test could allocate, and those of
 * scans, reductions and the factorizations. It is built with the sanitizers, which catch
 * overflow in the planners. */
#include "ops/matmul/plan.h"

#include "ops/array/locator.h"
#include "ops/array/reduce.h"
#include "ops/array/scan.h"
#include "ops/linalg/large/bidiagonal.h"
#include "ops/linalg/routine.h"
#include "ops/matmul/contract.h"
#include "ops/matmul/specialised/tiling.h"

#include <stdio.h>
#include <stdlib.h>

enum { CASES = 200000, SEARCHES = 600 }; /* a search for a small product's plan is slow */

static int current_case;

static void check(bool holds, const char *claim)
{
    if (!holds) {
        fprintf(stderr, "case %d: %s\n", current_case, claim);
        exit(EXIT_FAILURE);
    }
}

#define CHECK(claim) check(claim, #claim)

static int64_t below(int64_t limit)
{
    static uint64_t state = 1;
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int64_t)(state >> 16) % limit;
}

static int64_t random_extent(void)
{
    static const int64_t limits[] = {1, 4, 32, 32, 128, 200, 1 << 20, INT64_C(1) << 33};
    return 1 + below(limits[below(SK_COUNT(limits))]);
}

/* False if the sizes overflow, as a caller would be told. */
static bool random_view(sk_view *view, sk_dtype dtype, sk_shape shape, uintptr_t address)
{
    const int swapped = (int)below(2LL * shape.ndim);
    *view = (sk_view){.shape = shape};
    if (swapped < shape.ndim) {
        sk_view_swap_axes(view, swapped, shape.ndim - 1);
    }
    shape = view->shape;
    if (sk_view_init(view, dtype, &shape) != SK_OK) {
        return false;
    }
    if (swapped < shape.ndim) {
        sk_view_swap_axes(view, swapped, shape.ndim - 1);
    }
    const int64_t step = below(4) ? 1 : 2 - 3 * below(2);
    for (int i = 0; i < shape.ndim; ++i) {
        view->strides[i] *= step;
    }
    view->address = address + (below(4) ? 0 : below(16));
    view->conjugated = sk_is_complex(dtype) && !below(4);
    return sk_view_check(view) == SK_OK;
}

/* Returns the end of its last stage. */
static int check_panel(const sk_stack_plan *plan, int index)
{
    const sk_panel_plan *panel = &plan->panels[index];
    const int size = sk_dtypes[panel->type].size;
    const int held = panel->access == SK_BROADCAST ? 1 : plan->matrices;
    const int elements = panel->lines * panel->length;
    CHECK(panel->pitch >= panel->length && panel->spacing >= panel->lines * panel->pitch);
    CHECK(panel->bytes >= held * panel->spacing * size && panel->offset % SK_CHUNK_BYTES == 0);
    CHECK(plan->matrices * elements * size % panel->move_bytes == 0);
    if (panel->is_skewed) {
        CHECK(panel->spacing == elements && (panel->access == SK_PACKED || held == 1));
        CHECK(panel->move_bytes >= size && panel->bytes >= held * elements * size + SK_CHUNK_BYTES);
    }
    if (panel->is_seamless) {
        CHECK(panel->pitch == panel->length && elements * size % panel->move_bytes == 0);
        CHECK(plan->steps[0].terms * panel->length * size % panel->move_bytes == 0);
    } else if (panel->access != SK_PACKED || panel->pitch != panel->length) {
        CHECK((panel->length | panel->pitch) * size % panel->move_bytes == 0);
    }
    if (panel->spacing != elements) {
        CHECK((elements | panel->spacing) * size % panel->move_bytes == 0);
    }
    return panel->offset + panel->bytes * (index < SK_STACK_FACTORS ? plan->stages : 1);
}

static bool are_apart(const sk_stack_plan *plan, int first, int second)
{
    return check_panel(plan, first) <= plan->panels[second].offset ||
           check_panel(plan, second) <= plan->panels[first].offset;
}

static void check_stack(const sk_device *device, const sk_product *product, const sk_stack_job *job)
{
    const sk_stack_plan *plan = &job->plan;
    const sk_step_plan *step = &plan->steps[0];
    CHECK(plan->threads % SK_WARP == 0 && plan->threads * plan->blocks <= 1024);
    CHECK(plan->blocks > 0 && plan->matrices > 0);
    CHECK(!step->on_tensor_cores || (device->capability >= 80 && step->splits == 1));
    CHECK(!step->on_tensor_cores || !device->has_slow_doubles || product->dtype == SK_FLOAT16);
    CHECK(step->splits > 0 && SK_WARP % step->splits == 0);
    const int at_once = step->on_tensor_cores ? sk_fragment_depth(plan) : step->splits;
    CHECK(plan->depth == step->terms || (plan->stages > 1 && plan->depth % at_once == 0));
    CHECK((double)job->params.count * step->rows.extent * step->columns.extent >=
          (double)sk_axes_count(&product->batch) * (double)(product->m.extent * product->n.extent));

    const int inputs[] = {SK_A, SK_B, SK_STACK_ADDEND};
    int tables = 1;
    for (int i = 0; i < SK_STACK_OPERANDS; ++i) {
        const sk_panel_plan *panel = &plan->panels[i];
        CHECK(!panel->lines || check_panel(plan, i) <= plan->shared_bytes);
        CHECK(!panel->lines || (uintptr_t)job->params.data[i] % panel->move_bytes == 0);
        tables += panel->access >= SK_STRIDED ? plan->matrices : 0;
    }
    CHECK(plan->shared_bytes + 8 * tables <= device->shared_bytes);
    for (int i = 0; i < 2 + plan->has_addend; ++i) {
        CHECK(!sk_is_kept(plan, &plan->panels[inputs[i]]) ||
              are_apart(plan, inputs[i], SK_STACK_OUT));
        for (int j = 0; j < i; ++j) {
            CHECK(are_apart(plan, inputs[i], inputs[j]));
        }
    }
}

static void check_gemm(const sk_product *product, const sk_gemm_plan *plan)
{
    CHECK(sk_gemm_is_possible(product));
    for (int i = 0; i < SK_OPERANDS; ++i) {
        const sk_matrix x = sk_product_matrix(product, i);
        const bool turned = plan->operations[i] != CUBLAS_OP_N;
        const int64_t size = sk_dtypes[product->dtype].size;
        CHECK(plan->leading[i] >= (turned ? x.columns : x.rows));
        CHECK(x.rows == 1 || x.row_stride == (turned ? plan->leading[i] : 1) * size);
        CHECK(x.columns == 1 || x.column_stride == (turned ? 1 : plan->leading[i]) * size);
        CHECK((plan->operations[i] == CUBLAS_OP_C) == (product->origins[i].flags != 0));
    }
    CHECK(plan->operations[SK_OUT] == CUBLAS_OP_N);
}

static void check_general(const sk_product *product, int64_t outputs)
{
    sk_contract_plan plan;
    sk_contract_make_plan(product, NULL, &plan);
    const sk_contract_params *p = &plan.params;
    CHECK(p->lanes > 0 && SK_KERNEL_THREADS % p->lanes == 0);
    CHECK(p->slices * p->slice_terms >= product->k.extent);
    CHECK(plan.blocks / p->slices * (SK_KERNEL_THREADS / p->lanes) >= outputs);
}

/* SK_ROUTE_NONE if a copy would be too big. */
static sk_route check_plan(const sk_matmul *call)
{
    static const int gpus[][3] = {{52, 48, true}, {75, 64, true}, {80, 163},
                                  {86, 99, true}, {90, 99, true}, {90, 227}};
    const int *gpu = gpus[below(SK_COUNT(gpus))];
    const sk_device device = {
        .capability = gpu[0], .shared_bytes = gpu[1] << 10, .has_slow_doubles = gpu[2]};
    sk_stacks stacks;
    sk_matmul_plan plan;
    bool copied[SK_OPERANDS] = {0};
    sk_stacks_of(call, &stacks);
    sk_matmul_make_plan(&device, &stacks, &plan);
    for (int i = sk_next_copy(&plan); i >= 0; i = sk_next_copy(&plan)) {
        CHECK(!copied[i]);
        copied[i] = true;
        if (sk_stacks_pretend_copy(&stacks, i) != SK_OK) {
            return SK_ROUTE_NONE;
        }
        sk_matmul_make_plan(&device, &stacks, &plan);
    }
    const sk_product *product = &plan.product;
    int64_t outputs = sk_axes_count(&product->batch) * product->m.extent * product->n.extent;
    if (plan.route == SK_ROUTE_STACK) {
        check_stack(&device, product, &plan.stack);
    } else if (plan.route == SK_ROUTE_GEMM) {
        check_gemm(product, &plan.gemm);
        outputs *= plan.gemm.strided.extent;
    } else {
        check_general(product, outputs);
    }
    CHECK(outputs == sk_shape_size(&call->out->shape));
    return plan.route;
}

/* Every problem of at most 1024 elements has a kernel, but for the largest of lstsq. */
static void check_small_shape(const sk_op *op)
{
    enum { ELEMENTS = 1024 };
    const sk_linalg_routine *routine = op->run == sk_linalg_run ? op->details : NULL;
    if (!routine || !routine->kernel) {
        return;
    }
    const bool is_oblong = op->signature[1] != op->signature[3];
    const bool has_b = op->inputs - routine->has_extra > 1;
    const int shorter = 1 + (int)below(32);
    const int longer = is_oblong ? shorter + (int)below(ELEMENTS / shorter - shorter + 1) : shorter;
    const bool is_tall = below(2);
    sk_small_options o = {.routine = (int)routine->variant,
                          .result_type = SK_FLOAT32 + (int)below(4),
                          .m = is_tall ? longer : shorter,
                          .n = is_tall ? shorter : longer,
                          .k = has_b ? 1 + (int)below(ELEMENTS / longer) : 0};
    if (!sk_small_shape(routine->kernel, &o, SK_FITS_SMALL, 48 << 10)) {
        CHECK(op == &sk_lstsq_op && o.result_type == SK_COMPLEX128);
        return;
    }
    CHECK(SK_WARP % o.lanes == 0 && o.matrices * o.lanes % SK_WARP == 0);
    CHECK(o.blocks > 0 && o.blocks * o.matrices * o.lanes <= 1024);
    /* Jacobi's method needs a lane for each pair of columns, unless one lane has them all. */
    CHECK(!routine->careful || o.lanes == 1 || 2 * o.lanes >= shorter);
}

/* However a stack of large matrices is cut, each piece has blocks for most of a GPU. */
static void check_bidiagonal_form(void)
{
    const int64_t n = 1024 + below(1025);
    const sk_shape batch = {1, {1 + below(2000)}};
    sk_view a;
    CHECK(sk_view_init(&a, SK_FLOAT32 + below(4), &(sk_shape){3, {batch.extents[0], n, n}}) ==
          SK_OK);
    const sk_problem problem = {.routine = sk_svdvals_op.details,
                                .dtype = a.dtype,
                                .batch = batch,
                                .count = batch.extents[0],
                                .m = n,
                                .n = n,
                                .a = &a};
    sk_linalg_plan plan;
    sk_linalg_make_plan(&problem, &plan);
    const int64_t blocks = plan.piece_matrices * plan.blocks;
    CHECK(plan.factor == &sk_by_bidiagonal_form);
    CHECK(2 * blocks > SK_FORM_BLOCKS && (plan.blocks == 1 || blocks <= SK_FORM_BLOCKS));
}

static void check_scan(const sk_view *x)
{
    const int axis = (int)below(x->shape.ndim);
    const int64_t length = x->shape.extents[axis];
    sk_scan_plan plan;
    sk_scan_make_plan(&(sk_scan){sk_reduction_sum, x, axis, x}, &plan);
    const sk_scan_params *p = &plan.params;
    CHECK(p->lanes > 0 && SK_KERNEL_THREADS % p->lanes == 0);
    CHECK(p->lines * length == sk_shape_size(&x->shape));
    CHECK((p->slices - 1) * p->slice_length < length && length <= p->slices * p->slice_length);
    const int64_t blocks = sk_ceil_div(p->lines, SK_KERNEL_THREADS / p->lanes) * p->slices;
    CHECK(p->lines * length < 100000000 || blocks >= 256); /* no GPU is left idle */
}

static void check_reduction(const sk_view *x)
{
    const uint64_t mask = below(8);
    const sk_shape shape = sk_reduced_shape(&x->shape, mask, false);
    sk_view out;
    sk_reduce_plan plan;
    CHECK(sk_view_init(&out, x->dtype, &shape) == SK_OK);
    const sk_reduce work = sk_reduce_of(sk_reduction_max, x, mask, &out);
    sk_reduce_make_plan(&work, NULL, &plan);
    const sk_reduce_params *p = &plan.params;
    CHECK(p->outputs * p->count == sk_shape_size(&x->shape));
    CHECK(plan.blocks / p->slices * p->block_outputs >= p->outputs);
    CHECK(p->lanes * p->block_outputs <= SK_KERNEL_THREADS ||
          (plan.options.is_tiled && p->lanes == 1));
    CHECK(!plan.options.is_tiled || p->lanes <= SK_WARP);
    CHECK(plan.options.is_tiled
              ? p->block_outputs * p->count * sk_max(sk_itemsize(x), 4) <= SK_TILE_BYTES
              : p->slices * p->slice_terms >= p->count);
}

/* As both forms of a kernel would compute it, beside plain divisions. */
static void check_locator(const sk_view *x)
{
    sk_shape order = {0};
    sk_carries carries = {0};
    sk_order_as_c(x, UINT64_MAX, &order);
    const sk_locator locator = sk_locator_of(x, &order, 1, &carries);
    const int64_t size = sk_shape_size(&x->shape);
    const uint64_t index = below(2) ? size - 1 : below(size);
    uint64_t wide = index * locator.step;
    uint64_t narrow = wide;
    for (const sk_carry *carry = carries.of; carry < carries.of + carries.count; ++carry) {
        wide +=
            (uint64_t)((__uint128_t)index * carry->multiplier >> 64 >> carry->shift) * carry->jump;
        narrow += (index * ((carry->multiplier >> 32) + 1) >> 32 >> carry->shift) * carry->jump;
    }
    int64_t offset = 0;
    for (int64_t axis = x->shape.ndim - 1, rest = (int64_t)index; axis >= 0; --axis) {
        offset += rest % x->shape.extents[axis] * x->strides[axis];
        rest /= x->shape.extents[axis];
    }
    CHECK(wide * locator.unit == (uint64_t)offset);
    CHECK(((int32_t)narrow == (int64_t)wide || sk_is_wide(&carries, size)));
}

static void check_numerics(void)
{
    sk_view x;
    const sk_shape shape = {1 + (int)below(3), {random_extent(), random_extent(), random_extent()}};
    if (random_view(&x, (sk_dtype)below(SK_DTYPE_COUNT), shape, UINT64_C(2) << 60)) {
        check_scan(&x);
        check_reduction(&x);
        check_locator(&x);
    }
}

int main(void)
{
    const sk_op *const *op = sk_ops;
    for (current_case = 0; current_case < CASES; ++current_case) {
        check_small_shape(*op);
        op = op[1] ? op + 1 : sk_ops;
        check_bidiagonal_form();
        check_numerics();
    }
    int seen[SK_ROUTE_GEMM + 1] = {0};
    for (current_case = 0; current_case < CASES; ++current_case) {
        const int64_t fewest_terms =
            seen[SK_ROUTE_STACK] < SEARCHES ? below(4) / 3 * below(2000) : SK_STACK_MOST_TERMS;
        const int64_t e[] = {random_extent(), random_extent(), random_extent(),
                             fewest_terms + random_extent(), random_extent()};
        const sk_shape a_shape = {4, {below(3) ? e[0] : 1, below(3) ? e[1] : 1, e[2], e[3]}};
        const sk_shape b_shape = {4, {below(3) ? e[0] : 1, below(3) ? e[1] : 1, e[3], e[4]}};
        const sk_dtype dtype = (sk_dtype)below(SK_DTYPE_COUNT);
        sk_view a;
        sk_view b;
        sk_view result;
        sk_view out;
        sk_matmul call = {.a = &a, .b = &b, .alpha = {{1, 0, 1}, true}, .beta.is_integer = true};
        if (random_view(&a, dtype, a_shape, UINT64_C(2) << 60) &&
            random_view(&b, below(4) ? dtype : below(SK_DTYPE_COUNT), b_shape, UINT64_C(5) << 60) &&
            sk_matmul_check(&call, &result) == SK_OK &&
            random_view(&out, below(4) ? result.dtype : SK_COMPLEX128, result.shape,
                        UINT64_C(8) << 60)) {
            call.out = &out;
            call.beta.value.real = below(4) ? 0 : 1;
            CHECK(sk_matmul_check(&call, &result) == SK_OK);
            ++seen[check_plan(&call)];
        }
    }
    CHECK(seen[SK_ROUTE_STACK] == SEARCHES);
    CHECK(seen[SK_ROUTE_GENERAL] > CASES / 20 && seen[SK_ROUTE_GEMM] > CASES / 20);
    return EXIT_SUCCESS;
}
