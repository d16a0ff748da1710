// The device's side of an sk_locator, and a thread's share of the elements that one walks.
#pragma once
#include "kernels/array/array.h"
#include "kernels/base/operands.cuh"

using Index = Either<SK_LISTED_CARRIES == SK_FEW_CARRIES, unsigned, unsigned long long>;

// For the launch bounds. Wide indices need more registers.
constexpr int locating_blocks = SK_KERNEL_BLOCKS / (sizeof(Index) / sizeof(unsigned));

SK_INLINE Index quotient(Index index, const sk_carry &carry)
{
    if constexpr (sizeof(Index) == sizeof(unsigned)) {
        return __umulhi(index, static_cast<unsigned>(carry.multiplier >> 32) + 1) >> carry.shift;
    } else {
        return __umul64hi(index, carry.multiplier) >> carry.shift;
    }
}

// Moves each address on to the element with that index. A carry is fetched once for all.
template <int Count>
SK_INLINE void advance(char *(&addresses)[Count], const Index (&indices)[Count],
                       const sk_locator &locator, const sk_carries &carries)
{
    using Offset = Either<sizeof(Index) == sizeof(int), int, long long>;
    Index offsets[Count];
    unrolled<Count>([&](int i) { offsets[i] = indices[i] * static_cast<Index>(locator.step); });
#pragma unroll 1
    for (int k = locator.first; k < locator.end; ++k) {
        const sk_carry carry = carries.of[k];
        unrolled<Count>([&](int i) {
            offsets[i] += quotient(indices[i], carry) * static_cast<Index>(carry.jump);
        });
    }
    unrolled<Count>(
        [&](int i) { addresses[i] += 1LL * static_cast<Offset>(offsets[i]) * locator.unit; });
}

SK_INLINE char *address_of(Index index, const sk_locator &locator, const sk_carries &carries)
{
    char *address[] = {locator.data};
    advance(address, {index}, locator, carries);
    return address[0];
}

template <class T, int Width>
struct alignas(Width * sizeof(T)) Vector {
    T of[Width];
};

// A thread's part of the `length` indices from `first` on, which its block has. They are Vectors
// runs of Width if they may be packed, and otherwise a block apart. Past the end the last ones
// repeat, so that no load needs a branch.
template <int Width, int Vectors = SK_VECTORS>
struct Share {
    static constexpr int count = Width * Vectors, capacity = count * SK_KERNEL_THREADS;

    Index first;
    unsigned length;
    bool is_packed;

    // The block has up to `most` of `total`.
    SK_INLINE Share(long long total, bool may_pack, unsigned most = capacity)
        : first(Index{blockIdx.x} * most), length(total - first < most ? total - first : most),
          is_packed(may_pack && (most | length) % Width == 0)
    {
    }

    SK_INLINE unsigned place(int i) const
    {
        const unsigned start = i / Width * Width * SK_KERNEL_THREADS, within = i % Width;
        return threadIdx.x * (is_packed ? Width : 1) +
               within * (is_packed ? 1 : SK_KERNEL_THREADS) + start;
    }

    SK_INLINE bool has(int i) const { return place(i) < length; }

    SK_INLINE void locate(char *(&addresses)[count], const sk_locator &locator,
                          const sk_carries &carries) const
    {
        Index indices[count];
        unrolled<count>([&](int i) {
            indices[i] = first + (place(i) < length - 1 ? place(i) : length - 1);
            addresses[i] = locator.data;
        });
        advance(addresses, indices, locator, carries);
    }

    template <class T>
    SK_INLINE Vector<T, Width> *vector(int v, const sk_locator &locator) const
    {
        const unsigned at = place(v * Width) < length - Width ? place(v * Width) : length - Width;
        return reinterpret_cast<Vector<T, Width> *>(locator.data + (first + at) * sizeof(T));
    }

    // The flags are left to the caller, who first starts all its other loads.
    template <class Operand>
    SK_INLINE void load(typename Operand::Type (&values)[count], const sk_locator &locator,
                        const sk_carries &carries) const
    {
        if (is_packed && locator.is_dense) {
            unrolled<Vectors>([&](int v) {
                const auto loaded = *vector<typename Operand::Type>(v, locator);
                unrolled<Width>([&](int i) { values[v * Width + i] = loaded.of[i]; });
            });
        } else {
            char *addresses[count];
            locate(addresses, locator, carries);
            unrolled<count>([&](int i) { values[i] = Operand::load(addresses[i]); });
        }
    }

    // It may be packed only if the operand is dense.
    template <class Operand>
    SK_INLINE void store(const typename Operand::Type (&values)[count], const sk_locator &locator,
                         const sk_carries &carries) const
    {
        if (is_packed) {
            unrolled<Vectors>([&](int v) {
                Vector<typename Operand::Type, Width> stored;
                unrolled<Width>([&](int i) { stored.of[i] = values[v * Width + i]; });
                if (has(v * Width)) {
                    *vector<typename Operand::Type>(v, locator) = stored;
                }
            });
        } else {
            char *addresses[count];
            locate(addresses, locator, carries);
            unrolled<count>([&](int i) {
                if (has(i)) {
                    Operand::store(addresses[i], values[i]);
                }
            });
        }
    }
};

template <class T, int Count>
SK_INLINE void apply_flags(T (&values)[Count], int flags)
{
    if (flags != 0) {
        unrolled<Count>([&](int i) { values[i] = apply_flags(values[i], flags); });
    }
}
