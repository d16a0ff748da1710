// A team is the consecutive lanes that work on one matrix: part of a warp, a warp, or a whole
// block. The algorithms in this folder take a team and matrices (matrix.cuh), and keep to these
// rules:
//
// - The whole warp makes each call. A team with no matrix works on whatever its memory holds.
// - They own no shared memory, but for the little through which the warps of a block talk.
// - Whoever writes shared memory synchronizes the team before returning; only an algorithm's own
//   steps leave that to it. One that just reads ends by combining what its lanes have read. So a
//   call can follow another with nothing between.
// - `name_lanes` is the fewest lanes that an algorithm takes, and `name_scratch` the length of each
//   vector that it borrows. It asserts both.
#pragma once
#include "kernels/base/groups.cuh"
#include "kernels/team/dealing.h"

// Combines the values of the lanes that are a multiple of Step apart. All get the same bits.
template <int Step = 1, class Team, class Value, class Combine>
SK_INLINE Value across_team(Team, Value x, Combine combine)
{
    if constexpr (Team::is_block) {
        static_assert(Step == 1);
        return WholeBlock::across(x, combine);
    } else {
#pragma unroll
        for (int mask = Step; mask < Team::lanes; mask *= 2) {
            x = combine(x, from_partner(x, mask));
        }
        return x;
    }
}

template <int Step = 1, class Team, class Value>
SK_INLINE Value team_sum(Team team, Value x)
{
    return across_team<Step>(team, x, [](Value a, Value b) { return add(a, b); });
}

template <int Step = 1, class Team, class Real>
SK_INLINE Real team_max(Team team, Real x)
{
    return across_team<Step>(team, x, [](Real a, Real b) { return fmax(a, b); });
}

// A team is also a group, for the algorithms that a block can run too: see groups.cuh.
template <int Width>
struct Lanes {
    static_assert(Width <= SK_KERNEL_THREADS && Width == power_of_two_from(Width));
    static constexpr int lanes = Width;
    static constexpr bool is_alone = Width == 1, is_block = Width > SK_WARP;

    static SK_INLINE int index() { return is_block ? 0 : static_cast<int>(threadIdx.x / Width); }
    static SK_INLINE int rank() { return static_cast<int>(threadIdx.x % Width); }
    static SK_INLINE int size() { return Width; }
    static SK_INLINE void sync()
    {
        if constexpr (is_block) {
            __syncthreads();
        } else if constexpr (!is_alone) {
            __syncwarp();
        }
    }
    static SK_INLINE bool must_join(bool is_needed)
    {
        return is_alone || is_block ? is_needed : __any_sync(whole_warp, is_needed);
    }
    // Passes over NaN.
    template <class Real>
    static SK_INLINE Real largest(Real x)
    {
        return team_max(Lanes{}, x);
    }
    template <class Real>
    static SK_INLINE Real sum(Real x)
    {
        return team_sum(Lanes{}, x);
    }
    // A bit for each lane, or just one for all of a block.
    static SK_INLINE unsigned votes(bool vote)
    {
        if constexpr (is_alone) {
            return vote;
        } else if constexpr (is_block) {
            return WholeBlock::across(unsigned{vote}, [](unsigned x, unsigned y) { return x | y; });
        } else {
            return __ballot_sync(whole_warp, vote) >> (threadIdx.x % 32 / Width * Width) &
                   whole_warp >> (32 - Width);
        }
    }
};

// The fewest lanes that keep so many elements in their registers, or else a whole warp.
template <class T, int Count>
constexpr int lanes_to_hold = least(SK_WARP,
                                    power_of_two_from(ceil_div(Count * sizeof(T), SK_LANE_BYTES)));

// Visits every Step-th index from `begin` up to End. A lane that is alone may hold its matrix in
// registers, so its loops are unrolled.
template <int End, int Step = 1, int Unroll = 1, class Team, class Visit>
SK_INLINE void for_each(Team, int begin, Visit visit)
{
    if constexpr (Team::is_alone) {
        unrolled<End>([&](int i) {
            if (i >= begin) {
                visit(i);
            }
        });
    } else {
#pragma unroll Unroll
        for (int i = begin; i < End; i += Step) {
            visit(i);
        }
    }
}

// Deals the indices from `begin` up to End to the lanes.
template <int End, class Team, class Visit>
SK_INLINE void share_out(Team team, int begin, Visit visit)
{
    for_each<End, Team::lanes>(team, begin + team.rank(), visit);
}

// Visits each (p, q) with p < q < N, unrolled, in the order of the rows.
template <int N, class Visit>
SK_INLINE void for_each_pair(Visit visit)
{
    unrolled<N * N>([&](int i) {
        if (i / N < i % N) {
            visit(i / N, i % N);
        }
    });
}
