// out = a[b]
#include "kernels/array/indices.cuh"

extern "C" __global__ void __launch_bounds__(SK_KERNEL_THREADS, locating_blocks)
    gather(const sk_indexing_params p)
{
    const Mine share(p.count, p.values.is_dense);
    char *addresses[Mine::count];
    T::A::Type values[Mine::count];
    locate_indexed(addresses, share, p);
    unrolled<Mine::count>([&](int i) { values[i] = T::A::load(addresses[i]); });
    apply_flags(values, p.rest.flags);
    share.store<T::Out>(values, p.values, p.carries);
}
