// A matrix in the registers of a team whose lanes form a grid. Rows and columns are dealt round it,
// so that a lane's share is nearly square, and every lane has some of each corner.
#pragma once
#include "kernels/team/matrix.cuh"

// The rows or the columns of a matrix, dealt to Width lanes that are Step apart. They can pass
// values to each other only if they are in one warp.
template <class Team, int Count, int Width, int Step>
struct Dealt {
    static constexpr int width = Width, slots = ceil_div(Count, Width);

    static SK_INLINE int place() { return Team::rank() / Step % Width; }
    static SK_INLINE int index(int slot) { return slot * Width + place(); }
    static SK_INLINE bool exists(int slot)
    {
        return (slot + 1) * Width <= Count || index(slot) < Count;
    }
    // A slot with nothing in it works on the first, and drops the result.
    static SK_INLINE int index_or_first(int slot) { return exists(slot) ? index(slot) : 0; }
    static SK_INLINE int index_or_last(int slot) { return exists(slot) ? index(slot) : Count - 1; }

    // For an index from First to Last: at(slot), for the slot in which some lane holds it.
    template <int First, int Last, class At>
    static SK_INLINE auto select(int index, At at)
    {
        auto x = at(First / Width);
        unrolled<least(Last, Count - 1) / Width - First / Width>([&](int i) {
            const int slot = First / Width + 1 + i;
            x = pick(index >= slot * Width, at(slot), x);
        });
        return x;
    }

    // The same, from that lane.
    template <int First, int Last, class At>
    static SK_INLINE auto fetch(int index, At at)
    {
        const auto x = select<First, Last>(index, at);
        const int owner = Team::rank() + (index % Width - place()) * Step;
        return Width == 1 ? x : from_lane<Step * Width>(x, owner);
    }

    template <class Value, class Combine>
    static SK_INLINE Value combine(Value x, Combine with)
    {
        return across_team<Step>(Lanes<Step * Width>{}, x, with);
    }

    template <class Value>
    static SK_INLINE Value sum(Value x)
    {
        return team_sum<Step>(Lanes<Step * Width>{}, x);
    }

    // Visits the slots that hold an index from First on.
    template <int First, class Visit>
    static SK_INLINE void from(Visit visit)
    {
        unrolled<slots - First / Width>([&](int i) { visit(First / Width + i); });
    }
};

// It holds the columns from Left up to Right. The slots before those are never touched, and so take
// no registers.
template <class Owner, class T, int M, int N, int Left = 0, int Right = N>
struct Grid {
    using Team = Owner;
    using Element = T;
    using Down = Dealt<Team, M, Team::lanes / sk_lanes_across(Team::lanes, M, N), 1>;
    using Across = Dealt<Team, Right, Team::lanes / Down::width, Down::width>;
    static constexpr int right = Right;

    // Registers cannot be indexed. But for so many steps, the diagonal stays in one slot.
    static constexpr int stage = least(Down::width, Across::width);

    T values[Down::slots][Across::slots];

    static SK_INLINE bool warp_has_column(int column)
    {
        return !Team::is_block ||
               column % Across::width * Down::width / SK_WARP == Team::rank() / SK_WARP;
    }

    // Calls visit(value, row, column) for the lane's share.
    template <class Visit>
    SK_INLINE void for_each_value(Visit visit)
    {
        unrolled<Down::slots>([&](int i) {
            Across::template from<Left>([&](int j) {
                if (Down::exists(i) && Across::exists(j)) {
                    visit(values[i][j], Down::index(i), Across::index(j));
                }
            });
        });
    }
};

template <class T>
__device__ constexpr int panel_width(int lanes, int m, int n)
{
    const int slots = most(SK_LANE_BYTES / (sk_rows_in_lane(lanes, m, n) * sizeof(T)), 1);
    return lanes > SK_WARP ? slots * sk_lanes_across(lanes, m, n) : n;
}

// A team within a warp gets only matrices that it can hold. A block takes a larger one in panels.
template <class Team, class T, int M, int N, int Left>
using GridPanel = Grid<Team, T, M, N, Left, least(Left + panel_width<T>(Team::lanes, M, N), N)>;
