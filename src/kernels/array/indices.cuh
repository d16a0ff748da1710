// What gathers and scatters share: from indices to the addresses of the indexed elements.
#pragma once
#include "kernels/array/locator.cuh"

using T = Types<Options>;
using Mine = Share<Options::width>;

// The place that an index names. It is always in range: a bad index is reported, and taken for 0.
SK_INLINE Index resolve(const sk_indexing_params &p, T::B::Type given)
{
    using Wide = unsigned long long;
    const Wide index = convert<Wide>(given), size = p.size;
    const bool is_negative = is_signed_integer<T::B::Type> && static_cast<long long>(index) < 0;
    if (index < size) {
        return index;
    }
    if (p.mode == SK_CLIP) {
        return is_negative ? 0 : size - 1;
    }
    if (is_negative && index + size < size) {
        return index + size;
    }
    if (p.mode == SK_WRAP) {
        return is_negative ? size - 1 - ~index % size : index % size;
    }
    atomicMax(&p.report->bad_index, index);
    return 0;
}

SK_INLINE void locate_indexed(char *(&addresses)[Mine::count], const Mine &share,
                              const sk_indexing_params &p)
{
    T::B::Type given[Mine::count];
    Index places[Mine::count];
    share.load<T::B>(given, p.indices, p.carries);
    share.locate(addresses, p.rest, p.carries);
    apply_flags(given, p.indices.flags);
    unrolled<Mine::count>([&](int i) { places[i] = resolve(p, given[i]); });
    advance(addresses, places, p.indexed, p.carries);
}
