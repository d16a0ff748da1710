// What the two sorts share: a block's tile of keys, and its way in and out of global memory.
#pragma once
#include "kernels/array/locator.cuh"
#include "kernels/array/order.cuh"

using Keys = Elements<Options::a_type, Options::a_alignment>;
using Key = Keys::Type;
constexpr int held = Options::held, tile = held * SK_KERNEL_THREADS;

struct Tile {
    Key keys[tile + 1]; // a merge looks one past its end
    Index places[Options::has_places ? tile : 1];

    SK_INLINE void put(int at, Key key, Index place)
    {
        keys[at] = key;
        if constexpr (Options::has_places) {
            places[at] = place;
        }
    }
};

// Neighbouring blocks have the same tile of neighbouring lines, which may share their sectors.
struct Stretch {
    Index line, start; // in that line
    int length;

    SK_INLINE Stretch(const sk_sort_params &p, Index block)
        : line(block % static_cast<Index>(p.lines)),
          start(block / static_cast<Index>(p.lines) * tile),
          length(p.length - start < tile ? static_cast<int>(p.length - start) : tile)
    {
    }
};

// The slot of a thread's i-th key, where the block takes the tile in order.
SK_INLINE int slot(int i)
{
    return static_cast<int>(threadIdx.x) + i * SK_KERNEL_THREADS;
}

// `index(i)` is that of the thread's i-th key, in the walk over the lines.
template <class Indices>
SK_INLINE void locate(char *(&addresses)[held], const sk_locator &locator,
                      const sk_carries &carries, Indices index)
{
    Index indices[held];
    unrolled<held>([&](int i) {
        indices[i] = index(i);
        addresses[i] = locator.data;
    });
    advance(addresses, indices, locator, carries);
}

template <class Indices>
SK_INLINE void load(const sk_sort_params &p, Key (&keys)[held], Indices index)
{
    char *addresses[held];
    locate(addresses, p.keys, p.carries, index);
    unrolled<held>([&](int i) { keys[i] = Keys::load(addresses[i]); });
    apply_flags(keys, p.keys.flags);
}

// Stores the first `count` slots of the tile.
template <class Indices>
SK_INLINE void store(const sk_sort_params &p, const Tile &t, int count, Indices index)
{
    char *addresses[held];
    if (p.sorted_keys.data != nullptr) {
        locate(addresses, p.sorted_keys, p.carries, index);
        unrolled<held>([&](int i) {
            if (slot(i) < count) {
                *reinterpret_cast<Key *>(addresses[i]) = t.keys[slot(i)];
            }
        });
    }
    if constexpr (Options::has_places) {
        locate(addresses, p.sorted_places, p.carries, index);
        unrolled<held>([&](int i) {
            if (slot(i) < count) {
                const Index place = t.places[slot(i)];
                if (p.is_last) {
                    *reinterpret_cast<long long *>(addresses[i]) =
                        static_cast<long long>(p.is_reversed ? p.length - 1 - place : place);
                } else {
                    *reinterpret_cast<Index *>(addresses[i]) = place;
                }
            }
        });
    }
}
