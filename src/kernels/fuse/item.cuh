// What the source of a formula is written in. It first defines these constants:
//
//     team_lanes, block_threads, resident_blocks
//     slab_bytes      of shared memory for each item
//     common_bytes    before the slabs, for the operands that all items share
//     careful_bytes   of workspace for each team, if it has eigenvalues or singular values
#pragma once
#include "kernels/array/locator.cuh"
#include "kernels/array/reductions.cuh"
#include "kernels/array/ufuncs.cuh"
#include "kernels/base/report.cuh"
#include "kernels/fuse/fused.h"
#include "kernels/team/matrix.cuh"

using Team = Lanes<team_lanes>;
constexpr bool is_block = Team::is_block;

// The threads that bring their items into shared memory together, and wait only for each other.
constexpr int movers = most(team_lanes, SK_WARP), moved_items = movers / team_lanes;

SK_INLINE void sync_movers()
{
    is_block ? __syncthreads() : __syncwarp();
}

// How a value of Size elements lies in shared memory: Columns of them together, and then a gap.
template <class T, int Size, int Columns, int Pitch>
struct Staged {
    using Element = T;
    static constexpr int size = Size;
    static constexpr bool has_gaps = Columns != Pitch;

    static SK_INLINE unsigned place(unsigned element)
    {
        return (has_gaps ? element / Columns * Pitch + element % Columns : element) * sizeof(T);
    }
};

template <class T, bool Ahead>
SK_INLINE void fetch(char *shared, const char *global)
{
    if constexpr (sizeof(T) >= 4) {
        copy_async<sizeof(T), true, Ahead>(shared, global);
    } else {
        *reinterpret_cast<T *>(shared) = *reinterpret_cast<const T *>(global);
    }
}

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): offsets within a block are
// small
class Item
{
    const sk_fused_params &p;
    long long first; // of the movers' items
    int present;     // so many of them exist

    static SK_INLINE unsigned mover() { return threadIdx.x % movers; }
    static SK_INLINE unsigned turn() { return mover() / team_lanes; }

    // Calls move(shared, global) for each part of the movers' items.
    template <class Layout, class Move, class MoveChunk>
    SK_INLINE void for_each_part(int offset, const sk_locator &operand, Move move,
                                 MoveChunk move_chunk) const
    {
        constexpr unsigned size = Layout::size, element = sizeof(typename Layout::Element);
        constexpr unsigned bytes = size * element;
        char *slabs = slab - turn() * slab_bytes + offset, *dense = operand.data + first * bytes;
        const auto shared = [&](unsigned i) {
            return slabs + i / size * slab_bytes + Layout::place(i % size);
        };
        const bool is_whole = operand.is_dense && present == moved_items;
        if (is_whole && slab_bytes == bytes && !Layout::has_gaps &&
            moved_items * bytes % SK_CHUNK_BYTES == 0 &&
            reinterpret_cast<unsigned long long>(operand.data) % SK_CHUNK_BYTES == 0) {
#pragma unroll 4
            for (unsigned i = mover() * SK_CHUNK_BYTES; i < moved_items * bytes;
                 i += movers * SK_CHUNK_BYTES) {
                move_chunk(slabs + i, dense + i);
            }
        } else if (is_whole && size >= movers && bytes % 32 == 0) { // the items are whole sectors
#pragma unroll(moved_items > 4 ? 1 : 4)
            for (unsigned i = mover(); i < size; i += movers) {
                unrolled<moved_items>([&](int item) {
                    move(slabs + Layout::place(i) + item * slab_bytes,
                         dense + i * element + item * bytes);
                });
            }
        } else if (is_whole) {
#pragma unroll 4
            for (unsigned turn = 0; turn < ceil_div(moved_items * size, movers); ++turn) {
                const unsigned i = turn * movers + mover();
                if (moved_items * size % movers == 0 || i < moved_items * size) {
                    move(shared(i), dense + i * element);
                }
            }
        } else {
#pragma unroll 1
            for (unsigned i = mover(); i < present * size; i += movers) {
                move(shared(i), address_of(first * size + i, operand, p.carries));
            }
        }
    }

public:
    char *const slab = dynamic_shared_memory() + common_bytes + Team::index() * slab_bytes;
    int lane = Team::rank(), lanes = team_lanes;

    // Only a block's work can be spread over several, and only if it has no barrier.
    SK_INLINE Item(const sk_fused_params &p, bool is_spread) : p(p)
    {
        const unsigned slices = is_spread ? p.slices : 1;
        first = 1LL * (blockIdx.x / slices) * (block_threads / team_lanes) +
                threadIdx.x / movers * moved_items;
        present = p.count - first < moved_items ? static_cast<int>(p.count - first) : moved_items;
        lane += static_cast<int>(blockIdx.x % slices) * team_lanes;
        lanes *= static_cast<int>(slices);
    }

    // A team with no item keeps in step with its warp, on whatever its slab holds.
    SK_INLINE bool is_idle() const
    {
        return present <= 0;
    }
    SK_INLINE bool exists() const
    {
        return static_cast<int>(turn()) < present;
    }
    SK_INLINE const sk_fused_params &params() const
    {
        return p;
    }

    template <class T>
    SK_INLINE T *in_slab(int offset) const
    {
        return reinterpret_cast<T *>(slab + offset);
    }

    template <class T>
    SK_INLINE const T *in_common(int offset) const
    {
        return reinterpret_cast<const T *>(dynamic_shared_memory() + offset);
    }

    template <class T, int Alignment>
    SK_INLINE T *in_global(int operand, bool is_shared) const
    {
        const sk_locator &locator = p.operands[operand].locator;
        const char *address = is_shared
                                  ? locator.data
                                  : address_of(first + (exists() ? turn() : 0), locator, p.carries);
        return static_cast<T *>(__builtin_assume_aligned(address, Alignment));
    }

    template <class T>
    SK_INLINE T number(int operand) const
    {
        return from_scalar<T>(p.operands[operand].number);
    }

    template <class Layout>
    SK_INLINE void load_common(int offset, int operand) const
    {
        using T = typename Layout::Element;
        const sk_locator &locator = p.operands[operand].locator;
        char *shared = dynamic_shared_memory() + offset;
        if (locator.is_dense) {
#pragma unroll 4
            for (unsigned i = threadIdx.x; i < Layout::size; i += block_threads) {
                fetch<T, false>(shared + Layout::place(i), locator.data + i * sizeof(T));
            }
        } else {
            deal<WholeBlock>(Layout::size, [&](int i) {
                fetch<T, false>(shared + Layout::place(i), address_of(i, locator, p.carries));
            });
        }
    }

    template <class Layout>
    SK_INLINE void load(int offset, int operand) const
    {
        if (!is_idle()) {
            for_each_part<Layout>(
                offset, p.operands[operand].locator,
                [](char *shared, char *global) {
                    fetch<typename Layout::Element, true>(shared, global);
                },
                [](char *shared, char *global) { copy_async<SK_CHUNK_BYTES>(shared, global); });
        }
    }

    SK_INLINE void finish_loads() const
    {
        wait_for_copies();
        common_bytes > 0 ? __syncthreads() : sync_movers();
    }

    // After sync_movers.
    template <class Layout>
    SK_INLINE void store(int offset, int operand) const
    {
        using T = typename Layout::Element;
        using Chunk = Vector<unsigned, SK_CHUNK_BYTES / sizeof(unsigned)>;
        for_each_part<Layout>(
            offset, p.operands[operand].locator,
            [](char *shared, char *global) {
                *reinterpret_cast<T *>(global) = *reinterpret_cast<T *>(shared);
            },
            [](char *shared, char *global) {
                *reinterpret_cast<Chunk *>(global) = *reinterpret_cast<Chunk *>(shared);
            });
    }

    // Whether a loop goes on. It does for as long as any item of the movers is in it.
    SK_INLINE bool goes_on(Bool is_active) const
    {
        const bool mine = convert<bool>(is_active) && exists();
        return is_block ? mine : __any_sync(whole_warp, mine);
    }

    template <class T>
    SK_INLINE void spoil(T *first, int count) const
    {
#pragma unroll 1
        for (int i = lane; i < count && exists(); i += lanes) {
            if constexpr (is_inexact<T>) {
                first[i] = convert<T>(not_a_number<Number>());
            } else {
                first[i] = T{};
            }
        }
    }

    SK_INLINE void report(int status) const
    {
        if (exists() && lane == 0) {
            report_matrix(p.report, p.first + first + turn(), status);
        }
    }
};
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)

// A lambda that is called would keep all that it captures in memory.
#define SK_ALWAYS_INLINE __attribute__((always_inline))

// A number of the formula's, from the bits of an integer or of two doubles.
template <class T>
SK_INLINE T literal(unsigned long long first, unsigned long long second)
{
    return from_scalar<T>({from_bits(first), from_bits(second), static_cast<long long>(first)});
}

// An element of a table of the formula's constants, which are written as their bits.
template <class T, class Word>
SK_INLINE T from_table(const Word *table, int index)
{
    if constexpr (is_complex<T>) {
        return {from_bits(table[2LL * index]), from_bits(table[2LL * index + 1])};
    } else if constexpr (is_same<T, float> || is_same<T, double>) {
        return from_bits(table[index]);
    } else if constexpr (is_same<T, Half> || is_same<T, Bool>) {
        return {table[index]};
    } else {
        return static_cast<T>(table[index]);
    }
}

// The place that an index names, which is always in range.
template <int Mode, int Size, class Given>
SK_INLINE int place_of(Given given)
{
    const bool is_negative = is_less(given, Given{});
    const auto index = convert<Working<Given>>(given);
    if constexpr (Mode == SK_WRAP) {
        return is_negative ? Size - 1 - ~index % Size : index % Size;
    } else {
        const auto place = !is_negative ? index : Mode == SK_CLIP ? 0 : index + Size;
        return place < Size ? place : Size - 1;
    }
}

// Every lane gets the state of all, with the same bits.
template <class State>
SK_INLINE State merge_team(State state)
{
#pragma unroll
    for (int mask = 1; mask < least(team_lanes, SK_WARP); mask *= 2) {
        const State other = state_from_partner(state, mask);
        const bool is_later =
            sizeof state > 4 && (threadIdx.x & mask) != 0; // a word merges either way
        State earlier = is_later ? other : state;
        earlier.merge(is_later ? state : other);
        state = earlier;
    }
    if constexpr (is_block) {
        __shared__ State of_warps[ceil_div(team_lanes, SK_WARP)];
        if (threadIdx.x % SK_WARP == 0) {
            of_warps[threadIdx.x / SK_WARP] = state;
        }
        __syncthreads();
        state = of_warps[0];
        unrolled<team_lanes / SK_WARP - 1>([&](int warp) { state.merge(of_warps[warp + 1]); });
        __syncthreads();
    }
    return state;
}

// The state of an element of a product, beside those of reductions.cuh.
template <class T>
struct Dot : reduction::Fold<Dot<T>, Working<T>> {
    SK_INLINE void take(T x, T y)
    {
        this->value = multiply_add(convert<Working<T>>(x), convert<Working<T>>(y), this->value);
    }
};

// The states of a tile's elements.
template <class State, int Count>
struct Totals {
    State of[Count];

    SK_INLINE Totals()
    {
        unrolled<Count>([&](int i) { of[i] = State::start(); });
    }

    SK_INLINE void merge()
    {
        unrolled<Count>([&](int i) { of[i] = merge_team(of[i]); });
    }
};
