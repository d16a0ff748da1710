// Some algorithms serve both a team with a small matrix (Team, in team.cuh) and a block with a
// large one. They take such a group as a type, and all of its threads must call them together.
#pragma once
#include "kernels/base/shuffles.cuh"

struct WholeBlock {
    static constexpr bool is_alone = false;

    static SK_INLINE int rank() { return static_cast<int>(threadIdx.x); }
    static SK_INLINE int size() { return static_cast<int>(blockDim.x); }
    static SK_INLINE void sync() { __syncthreads(); }

    // Whether to enter a branch that synchronizes. Teams must follow the others of their warp.
    static SK_INLINE bool must_join(bool is_needed) { return is_needed; }

    // For the few values that warps pass to each other. All users of one type and size share it.
    template <class Value, int Count>
    static SK_INLINE Value *mailbox()
    {
        __shared__ Value values[Count];
        return values;
    }

    // Passes over NaN.
    template <class Real>
    static SK_INLINE Real largest(Real x)
    {
        return across(x, [](Real a, Real b) { return fmax(a, b); });
    }

    template <class Real>
    static SK_INLINE Real sum(Real x)
    {
        return across(x, [](Real a, Real b) { return a + b; });
    }

    template <class Real, class Combine>
    static SK_INLINE Real across(Real x, Combine combine)
    {
        Real *const of_warps = mailbox<Real, SK_WARP>();
#pragma unroll
        for (int mask = 1; mask < SK_WARP; mask *= 2) {
            x = combine(x, from_partner(x, mask));
        }
        if (rank() % SK_WARP == 0) {
            of_warps[rank() / SK_WARP] = x;
        }
        sync();
        x = of_warps[0];
#pragma unroll 1
        for (int warp = 1; warp * SK_WARP < size(); ++warp) {
            x = combine(x, of_warps[warp]);
        }
        sync();
        return x;
    }
};

// A barrier for the blocks of a cooperative launch. `arrivals` starts as a multiple of their
// number.
SK_INLINE void sync_blocks(unsigned *arrivals, unsigned blocks)
{
    __syncthreads();
    if (blocks == 1) {
        return;
    }
    if (threadIdx.x == 0) {
        __threadfence();
        const unsigned all = (atomicAdd(arrivals, 1U) / blocks + 1) * blocks;
        while (static_cast<int>(*static_cast<volatile unsigned *>(arrivals) - all) < 0) {
            let_other_blocks_run();
        }
        __threadfence();
    }
    __syncthreads();
}

// Deals the indices under `count` to the group's threads.
template <class Group, int Unroll = 1, class Visit>
SK_INLINE void deal(int count, Visit visit)
{
#pragma unroll Unroll
    for (int i = Group::rank(); i < count; i += Group::size()) {
        visit(i);
    }
}

template <class Real>
struct Extremes {
    Real smallest, largest;
};

// Of the magnitudes of value(0) up to value(count). The smallest is of those over `floor`.
template <class Group, int Unroll = 1, class Real, class Value>
SK_INLINE Extremes<Real> find_extremes(int count, Real floor, Value value)
{
    Real smallest = infinity<Real>(), largest = 0;
    deal<Group, Unroll>(count, [&](int i) {
        const Real size = fabs(value(i));
        smallest = size > floor ? fmin(smallest, size) : smallest;
        largest = fmax(largest, size);
    });
    smallest = -Group::largest(-smallest);
    return {smallest, Group::largest(largest)};
}
