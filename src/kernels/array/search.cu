// numpy.searchsorted: a thread bisects for each value.
#include "kernels/array/locator.cuh"
#include "kernels/array/order.cuh"

using T = Types<Options>;

extern "C" __global__ void __launch_bounds__(SK_KERNEL_THREADS, locating_blocks)
    search(const sk_search_params p)
{
    const Index index = Index{blockIdx.x} * SK_KERNEL_THREADS + threadIdx.x;
    if (index >= p.count) {
        return;
    }
    const auto value = convert<T::Result>(
        apply_flags(T::B::load(address_of(index, p.values, p.carries)), p.values.flags));
    Index low = 0, high = p.length;
#pragma unroll 1
    while (low < high) {
        const Index middle = low + (high - low) / 2;
        const auto entry = convert<T::Result>(
            apply_flags(T::A::load(address_of(middle, p.sorted, p.carries)), p.sorted.flags));
        const bool is_further = p.is_right ? !precedes(value, entry) : precedes(entry, value);
        low = is_further ? middle + 1 : low;
        high = is_further ? high : middle;
    }
    p.out[index] = static_cast<long long>(low);
}
