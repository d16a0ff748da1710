#include "ops/matmul/stacked.h"

#include "ops/matmul/specialised/estimate.h"
#include "ops/matmul/specialised/search.h"

/* A block's sums must leave registers for a second block, which computes while it stores. */
enum { MOST_SUM_BYTES = 64 << 10 };

enum { GAIN_FOR_A_TERM = 768 }; /* where halve_for_longer_runs breaks even, on an H100 */

static void add_axis(sk_stack_work *work, const sk_axis *axis)
{
    const long long *strides = axis->strides;
    work->axes[work->rank++] = (sk_stack_axis){
        axis->extent,
        {strides[SK_A], strides[SK_B], [SK_STACK_ADDEND] = strides[SK_OUT], strides[SK_OUT]}};
}

/* The halves of an odd side share a line, to which they write the same bits; so they must not read
 * it. */
static bool can_halve(const sk_product *part, const sk_axis *side)
{
    return side->extent > 1 && (side->extent % 2 == 0 || !part->scaling.has_beta);
}

static void halve(sk_stack_work *work, sk_axis *side)
{
    const int64_t step = side->extent / 2;
    const long long *strides = side->strides;
    side->extent -= step;
    add_axis(work,
             &(sk_axis){2, {step * strides[SK_A], step * strides[SK_B], step * strides[SK_OUT]}});
}

static bool is_large(const sk_product *part, int sum_bytes)
{
    return part->m.extent * part->n.extent * sum_bytes > MOST_SUM_BYTES;
}

/* The halves are neighbours in the stack, so the factor that both read is still in the cache. */
static void halve_if_large(sk_stack_work *work, sk_product *part, sk_axis *side, int sum_bytes)
{
    if (is_large(part, sum_bytes) && can_halve(part, side)) {
        halve(work, side);
    }
}

static void set_operands(sk_stack_work *work, const sk_product *part)
{
    for (int i = 0; i < SK_OPERANDS; ++i) {
        work->operands[i == SK_OUT ? SK_STACK_OUT : i] =
            (sk_stack_operand){part->origins[i], sk_product_matrix(part, i)};
    }
    if (part->scaling.has_beta) {
        work->operands[SK_STACK_ADDEND] = work->operands[SK_STACK_OUT];
    }
}

/* A block holds twice as many halves as whole products, so it cuts half as many sectors. That gain
 * grows as the square of a product's sums; the cost is the smaller factor, which is read twice. */
static void halve_for_longer_runs(sk_stack_work *work, sk_product *part)
{
    while (work->rank < SK_STACK_AXES && work->axes[0].extent >= SK_STACK_MOST_MATRICES) {
        sk_axis *side = part->m.extent >= part->n.extent ? &part->m : &part->n;
        const int64_t gain = part->m.extent * part->n.extent * side->extent;
        if (gain <= GAIN_FOR_A_TERM * part->k.extent || !can_halve(part, side)) {
            break;
        }
        halve(work, side);
        ++work->halvings;
    }
}

/* With a `sum_bytes` of 0, no product is too large for a block. */
static bool make_job(const sk_device *device, const sk_product *product, int sum_bytes,
                     const sk_stack_plan *whole, sk_stack_job *job)
{
    sk_stack_work work = {.step_count = 1,
                          .steps = {{0, 1}},
                          .dtype = product->dtype,
                          .scaling = product->scaling,
                          .whole = whole};
    sk_product part = *product;
    halve_if_large(&work, &part, &part.m, sum_bytes);
    halve_if_large(&work, &part, &part.n, sum_bytes);
    if (work.rank + part.batch.rank > SK_STACK_AXES) {
        return false;
    }
    for (int i = 0; i < part.batch.rank; ++i) {
        add_axis(&work, &part.batch.of[i]);
    }
    set_operands(&work, &part);
    if (sk_stack_cuts_sectors(&work)) {
        halve_for_longer_runs(&work, &part);
        set_operands(&work, &part);
    }
    return sk_stack_make_job(device, &work, job);
}

static double cycles_of(const sk_device *device, const sk_stack_job *job)
{
    return sk_stack_estimate(device, &job->plan, false, true) * (double)job->params.count;
}

bool sk_product_make_job(const sk_device *device, const sk_product *product,
                         const sk_stack_plan *whole, sk_stack_job *job)
{
    const int sum_bytes =
        sk_stack_sum_bytes(product->dtype, sk_stack_has_tensor_cores(device, product->dtype));
    if (sk_max(product->m.extent, product->n.extent) > SK_STACK_LONGEST_SIDE ||
        product->k.extent > SK_STACK_MOST_TERMS ||
        !make_job(device, product, sum_bytes, whole, job)) {
        return false;
    }
    /* Halves of odd sides can leave more of their tiles empty than a second block makes up for. A
     * chunk keeps to halves, which can always round as the whole does. */
    sk_stack_job uncut;
    if (!whole && is_large(product, sum_bytes) && make_job(device, product, 0, NULL, &uncut) &&
        cycles_of(device, &uncut) < cycles_of(device, job)) {
        *job = uncut;
    }
    return true;
}
