// The general kernel: a product of any shape. Shapes and strides are parameters, so one compilation
// serves them all. The order of the additions depends on the parameters alone, never on timing.
#include "kernels/base/operands.cuh"

using T = Types<Options>;
using Sum = T::Work;

// Long sums are made of runs this long: the error of one running sum grows with its length.
constexpr int run_terms = 64;

// A shift, since the time of a tiny call shows every division.
SK_INLINE int per_lane(const sk_contract_params &p, int count)
{
    return count >> (__ffs(p.lanes) - 1);
}

// The sum of `count` terms: first, first + lanes, and so on.
SK_INLINE Sum sum_run(const sk_contract_params &p, const Offsets &origin, long long first,
                      int count)
{
    const long long a_stride = p.summed.strides[SK_A], b_stride = p.summed.strides[SK_B];
    const char *a = p.data[SK_A] + origin.of[SK_A] + first * a_stride;
    const char *b = p.data[SK_B] + origin.of[SK_B] + first * b_stride;
    Sum sum = {};
#pragma unroll 4
    for (int i = 0; i < count; ++i, a += p.lanes * a_stride, b += p.lanes * b_stride) {
        sum = multiply_add(T::promote(T::A::load(a), p.flags[SK_A]),
                           T::promote(T::B::load(b), p.flags[SK_B]), sum);
    }
    return sum;
}

// A lane's terms before `end`.
SK_INLINE Sum sum_terms(const sk_contract_params &p, const Offsets &origin, long long first,
                        long long end)
{
    const int run = run_terms * p.lanes;
    Sum sum = {};
#pragma unroll 1
    for (; first < end; first += run) {
        const int length = end - first < run ? static_cast<int>(end - first) : run;
        sum = add(sum, sum_run(p, origin, first, per_lane(p, length + p.lanes - 1)));
    }
    return sum;
}

// Lane 0 of each group gets the group's total. The whole block must call this.
SK_INLINE Sum sum_lanes(Sum sum, int lane, int lanes)
{
    __shared__ Sum sums[SK_KERNEL_THREADS];
    for (int distance = lanes / 2; distance > 0; distance /= 2) {
        if (lane >= distance && lane < 2 * distance) {
            sums[threadIdx.x] = sum;
        }
        __syncthreads();
        if (lane < distance) {
            sum = add(sum, sums[threadIdx.x + distance]);
        }
    }
    return sum;
}

// Whether every other slice of this group has written its sums. The whole block must call this.
SK_INLINE bool arrives_last(const sk_contract_params &p, unsigned group)
{
    __shared__ bool is_last;
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence(); // through the barriers, the fences order the whole block's accesses
        is_last = atomicAdd(p.arrivals + group, 1) == p.slices - 1;
        if (is_last) {
            p.arrivals[group] = 0;
            __threadfence();
        }
    }
    __syncthreads();
    return is_last;
}

// A lane's share of an output's partial sums, in an order that does not depend on who came last.
SK_INLINE Sum sum_slices(const sk_contract_params &p, const Sum *partials, int lane)
{
    const int run = run_terms * p.lanes;
    Sum sum = {};
#pragma unroll 1
    for (int first = lane; first < p.slices; first += run) {
        const int end = first + run < p.slices ? first + run : p.slices;
        Sum part = {};
#pragma unroll 4
        for (int slice = first; slice < end; slice += p.lanes) {
            part = add(part, partials[slice * p.outputs]);
        }
        sum = add(sum, part);
    }
    return sum;
}

extern "C" __global__ void __launch_bounds__(SK_KERNEL_THREADS, SK_KERNEL_BLOCKS)
    contract(const sk_contract_params p)
{
    const int thread = static_cast<int>(threadIdx.x);
    const int lane = thread & (p.lanes - 1);
    const unsigned block = p.first_block + blockIdx.x;
    const unsigned group = p.slices == 1 ? block : block / p.slices;
    const long long slice = block - group * p.slices;
    const long long output = 1LL * group * per_lane(p, SK_KERNEL_THREADS) + per_lane(p, thread);
    const bool has_output = output < p.outputs;
    const long long first = slice * p.slice_terms;
    const long long end =
        first + p.slice_terms < p.summed.extent ? first + p.slice_terms : p.summed.extent;

    Offsets origin = {};
    Sum sum = {};
    if (has_output) {
        origin = locate(output, p.axes, p.rank);
        sum = sum_terms(p, origin, first + lane, end);
    }
    sum = sum_lanes(sum, lane, p.lanes);
    if (p.slices > 1) {
        Sum *partials = static_cast<Sum *>(p.partials) + (has_output ? output : 0);
        if (has_output && lane == 0) {
            partials[slice * p.outputs] = sum;
        }
        if (!arrives_last(p, group)) {
            return;
        }
        const int enough = 1 << (32 - __clz(p.slices - 1)); // lanes for one slice each
        sum = sum_lanes(sum_slices(p, partials, lane), lane, enough < p.lanes ? enough : p.lanes);
    }
    if (has_output && lane == 0) {
        T::store_scaled(p.data[SK_OUT] + origin.of[SK_OUT], sum, p.scaling);
    }
}
