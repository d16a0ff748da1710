#include "ops/matmul/contract.h"

#include "device/pool.h"
#include "jit/launch.h"

enum {
    BUSY_THREADS = 1 << 18, /* about as many as the largest GPUs hold at once */
    TERMS_PER_LANE = 16,    /* fewer do not pay for the exchange between lanes */
    TERMS_TO_SLICE = 256,   /* for each lane; fewer do not pay for the exchange between blocks */
    TERMS_PER_SLICE = 32,   /* for each lane */
    TERM_WORK = 4           /* see device/pace.h; a product's terms come mostly from the caches */
};

_Static_assert(BUSY_THREADS / SK_KERNEL_THREADS <= (int)SK_POOL_COUNTERS, "one for each group");

/* Lanes read consecutive terms, and the other threads of a warp consecutive outputs. */
static int choose_lanes(const sk_product *product, int64_t outputs, int64_t terms)
{
    bool terms_adjacent = true;
    for (int i = SK_A; i <= SK_B; ++i) {
        terms_adjacent &=
            sk_abs(product->k.strides[i]) <= sk_dtypes[product->origins[i].dtype].size;
    }
    int lanes = 1;
    while (lanes < SK_KERNEL_THREADS && terms / lanes >= 2LL * TERMS_PER_LANE &&
           (terms_adjacent || outputs < SK_KERNEL_THREADS / lanes)) {
        lanes *= 2;
    }
    return lanes;
}

void sk_contract_make_plan(const sk_product *product, const sk_contract_params *whole,
                           sk_contract_plan *plan)
{
    plan->options = sk_typed_options_of(product->origins, product->dtype);

    sk_axes kept;
    kept.rank = sk_axes_export(&product->batch, kept.of);
    sk_axes_add(&kept, product->m);
    sk_axes_add(&kept, product->n);
    sk_axes_simplify(&kept, SK_OUT);

    sk_contract_params *p = &plan->params;
    for (int i = 0; i < SK_OPERANDS; ++i) {
        p->data[i] = product->origins[i].data;
        p->flags[i] = product->origins[i].flags;
    }
    p->scaling = product->scaling;
    p->partials = NULL;
    p->arrivals = NULL;
    p->rank = sk_axes_export(&kept, p->axes);
    p->outputs = sk_axes_count(&kept);
    p->summed = product->k;
    const int64_t terms = product->k.extent;
    p->lanes = whole ? whole->lanes : choose_lanes(product, p->outputs, terms);

    const int64_t groups = sk_ceil_div(p->outputs, SK_KERNEL_THREADS / p->lanes);
    const int64_t slices =
        sk_min(BUSY_THREADS / SK_KERNEL_THREADS / groups, terms / p->lanes / TERMS_PER_SLICE);
    p->slices = slices > 1 && terms / p->lanes >= TERMS_TO_SLICE ? (int)slices : 1;
    p->slices = whole ? whole->slices : p->slices;
    p->slice_terms = sk_ceil_div(terms, p->slices);
    plan->blocks = groups * p->slices;
}

static sk_status launch(sk_stream *stream, sk_contract_plan *plan)
{
    sk_contract_params *p = &plan->params;
    const bool is_deep = p->rank > SK_FEW_AXES;
    const double block_work = (double)p->slice_terms * SK_KERNEL_THREADS * TERM_WORK / p->lanes;
    return sk_launch_in_ranges(stream, is_deep ? &sk_deep_contract_family : &sk_contract_family,
                               &plan->options, (sk_grid){plan->blocks, SK_KERNEL_THREADS, 0}, p,
                               &p->first_block, block_work);
}

/* Few outputs of many terms: each block sums a slice, and the last to finish sums the slices. */
static sk_status launch_sliced(sk_stream *stream, sk_contract_plan *plan)
{
    sk_contract_params *p = &plan->params;
    const size_t size = sk_dtypes[sk_dtypes[plan->options.result_type].working].size;
    sk_buffer *partials = NULL;
    sk_buffer *arrivals = NULL;
    SK_TRY(sk_pool_allocate(stream, size * p->slices * p->outputs, &partials));
    sk_status status = sk_pool_allocate_counters(stream, &arrivals);
    if (status == SK_OK) {
        p->partials = (void *)partials->address;
        p->arrivals = (int *)arrivals->address;
        status = launch(stream, plan);
        arrivals->holds_counters &= status == SK_OK; /* work that was cut short leaves counts */
        sk_pool_free(arrivals, stream);
    }
    sk_pool_free(partials, stream);
    return status;
}

sk_status sk_contract_run(sk_stream *stream, const sk_product *product, const sk_product *whole)
{
    sk_contract_plan plan;
    sk_contract_plan whole_plan;
    if (whole) {
        sk_contract_make_plan(whole, NULL, &whole_plan);
    }
    sk_contract_make_plan(product, whole ? &whole_plan.params : NULL, &plan);
    return plan.params.slices == 1 ? launch(stream, &plan) : launch_sliced(stream, &plan);
}
