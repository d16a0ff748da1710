// out[b] = a, where the last of equal indices wins whatever the timing; or out[b] += a.
#include "kernels/array/indices.cuh"
#include "kernels/base/exponents.cuh"

using Slot = unsigned long long;
using Given = T::B::Type;

SK_INLINE Index place_at(const sk_indexing_params &p, Slot position)
{
    const Given given = T::B::load(p.indices.data + position * sizeof(Given));
    return resolve(p, apply_flags(given, p.indices.flags));
}

// The slot for the index at a position. If it Claims, a free one becomes that. A slot is never
// freed, and only ever holds positions of one index.
template <bool Claims>
SK_INLINE Slot *find_slot(const sk_indexing_params &p, Slot position)
{
    constexpr Slot golden_ratio = 0x9e3779b97f4a7c15; // its multiples are evenly spread
    const Slot count = p.slot_count, place = place_at(p, position);
    Slot slot = p.slot_count == p.size ? place : __umul64hi(place * golden_ratio, count);
    for (;; slot = slot + 1 < count ? slot + 1 : 0) {
        const Slot holder =
            Claims ? atomicCAS(p.slots + slot, Slot{0}, position + 1) : p.slots[slot];
        if (holder == 0) {
            return nullptr;
        }
        if (holder == position + 1 || place_at(p, holder - 1) == place) {
            return p.slots + slot;
        }
    }
}

SK_INLINE void survey(const sk_indexing_params &p, Slot position)
{
    if constexpr (Options::adds) {
        place_at(p, position);
    } else if (Slot *taken = find_slot<true>(p, position)) {
        atomicMax(taken, position + 1);
        p.report->has_repeats = 1;
    }
}

// The hardware's sum of floats takes subnormal numbers for zero, which matters only to a tiny term.
template <class Value>
SK_INLINE void add_atomically(Value *target, Value x)
{
    if constexpr (is_complex<Value>) {
        add_atomically(&target->real, x.real);
        add_atomically(&target->imag, x.imag);
    } else if constexpr (is_same<Value, float>) {
        if (!(fabs(x) < 0x1p-100F)) {
            atomicAdd(target, x);
            return;
        }
        auto *word = reinterpret_cast<unsigned *>(target);
        for (unsigned seen = *word, old = ~seen; seen != old;) {
            old = seen;
            const unsigned sum = bits_of(from_bits(old) + x);
            seen = sum == old ? old : atomicCAS(word, old, sum);
        }
    } else {
        atomicAdd(target, x);
    }
}

template <class Value>
SK_INLINE void place(char *address, Value x, int flags)
{
    const auto value = apply_flags(convert<T::Out::Type>(x), flags);
    if constexpr (Options::adds) { // `out` is aligned, and as wide as its working type
        using Sum = Working<Either<is_same<Value, Value>, T::Out::Type, Value>>;
        add_atomically(reinterpret_cast<Sum *>(address), convert<Sum>(value));
    } else {
        T::Out::store(address, value);
    }
}

extern "C" __global__ void __launch_bounds__(SK_KERNEL_THREADS, locating_blocks)
    scatter(const sk_indexing_params p)
{
    if (p.surveys) {
        const long long position = 1LL * blockIdx.x * SK_KERNEL_THREADS + threadIdx.x;
        if (position < p.count) {
            survey(p, position);
        }
        return;
    }
    const Mine share(p.count, false);
    char *addresses[Mine::count];
    T::A::Type values[Mine::count];
    share.load<T::A>(values, p.values, p.carries);
    locate_indexed(addresses, share, p);
    apply_flags(values, p.values.flags);
    unsigned losers = 0;
    if (p.slots != nullptr) {
#pragma unroll 1
        for (int i = 0; i < Mine::count && share.has(i); ++i) {
            const char *index = address_of(share.first + share.place(i), p.indices, p.carries);
            const Slot position = (index - p.indices.data) / sizeof(Given);
            losers |= (*find_slot<false>(p, position) != position + 1) << i;
        }
    }
    unrolled<Mine::count>([&](int i) {
        if (share.has(i) && (losers >> i & 1) == 0) {
            place(addresses[i], values[i], p.rest.flags);
        }
    });
}
