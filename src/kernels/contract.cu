// The general kernel: sums of a * b (a product of any shape) or of a alone (`sum`). Shapes and
// strides are parameters, so one compilation serves them all. The order of the additions depends
// on the parameters alone, never on timing.
#include "operands.cuh"

using T = Types<Options>;

SK_INLINE T::Work add_term(const sk_contract_params &p, const char *a, const char *b, T::Work sum)
{
    const T::Work left = T::promote(T::A::load(a), p.flags[SK_A]);
    if constexpr (Options::has_b) {
        return multiply_add(left, T::promote(T::B::load(b), p.flags[SK_B]), sum);
    } else {
        return add(sum, left);
    }
}

// The sum of the terms first, first + lanes, ... that lie before `end`.
SK_INLINE T::Work sum_terms(const sk_contract_params &p, const Offsets &origin, long long first,
                            long long end)
{
    const sk_axis *summed = p.axes + p.kept_rank;
    const char *a = p.data[SK_A] + origin.of[SK_A];
    const char *b = p.data[SK_B] + origin.of[SK_B];
    T::Work sum = {};
    if (p.summed_rank == 1) {
        const long long a_stride = summed->strides[SK_A], b_stride = summed->strides[SK_B];
#pragma unroll 4
        for (long long term = first; term < end; term += p.lanes) {
            sum = add_term(p, a + term * a_stride, b + term * b_stride, sum);
        }
    } else {
        for (long long term = first; term < end; term += p.lanes) {
            const Offsets offsets = locate(term, summed, p.summed_rank);
            sum = add_term(p, a + offsets.of[SK_A], b + offsets.of[SK_B], sum);
        }
    }
    return sum;
}

// Lane 0 of each group gets the group's total. The whole block must call this.
SK_INLINE T::Work sum_lanes(T::Work sum, int lane, int lanes)
{
    __shared__ T::Work sums[SK_KERNEL_THREADS];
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

// Left to aim at more than four blocks on a multiprocessor, the assembler spills on Blackwell.
extern "C" __global__ void __launch_bounds__(SK_KERNEL_THREADS, 4)
    contract(const sk_contract_params p)
{
    const int lane = static_cast<int>(threadIdx.x) % p.lanes;
    const long long slice = blockIdx.x % p.slices;
    const long long output =
        1LL * (blockIdx.x / p.slices) * (SK_KERNEL_THREADS / p.lanes) + threadIdx.x / p.lanes;
    const long long first = slice * p.slice_terms;
    const long long end = first + p.slice_terms < p.terms ? first + p.slice_terms : p.terms;

    Offsets origin = {};
    T::Work sum = {};
    if (output < p.outputs) {
        origin = locate(output, p.axes, p.kept_rank);
        sum = sum_terms(p, origin, first + lane, end);
    }
    sum = sum_lanes(sum, lane, p.lanes);
    if (output < p.outputs && lane == 0) {
        char *target = p.data[SK_OUT] + origin.of[SK_OUT] + slice * p.slice_stride;
        T::store_scaled(target, sum, p.scaling);
    }
}
