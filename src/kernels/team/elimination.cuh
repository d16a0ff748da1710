// What Gaussian elimination and its Gauss-Jordan form share, within a warp: rows in registers.
#pragma once
#include "kernels/base/pivoting.cuh"
#include "kernels/team/grid.cuh"

// A matrix whose rows are dealt to the lanes; a lane has one in each of its slots.
//
// Registers cannot be indexed, so a step that is not unrolled writes its results one place to the
// left. The current column is then always values[slot][0].
template <class Team, class T, int Height, int Width>
struct DealtRows : Dealt<Team, Height, Team::lanes, 1> {
    T values[DealtRows::slots][Width];

    template <class From>
    SK_INLINE explicit DealtRows(From a) : values{}
    {
        unrolled<DealtRows::slots>([&](int slot) {
            const int row = DealtRows::index_or_first(slot);
            unrolled<Width>([&](int j) { values[slot][j] = a(row, j); });
        });
    }
};

template <class T, int M, int N>
constexpr int elimination_lanes = lanes_to_hold<T, M * least(M, N)>;

// How many steps share their code. Over eight stages would take long to compile. Measured on an
// H100.
template <class Team, class T, int Steps>
constexpr int stage_steps = Team::is_alone ? 1 : most(sizeof(RealOf<T>) / 2, ceil_div(Steps, 8));

// Calls step(k, first) for each k, where `first` is the first step of k's stage. Each stage is a
// loop with its own code, in which `first` is a constant, so it can leave out what is already
// finished.
template <int Steps, int Stage, class Step>
SK_INLINE void in_stages(Step step)
{
    unrolled<ceil_div(Steps, Stage)>([&](int stage) {
        const int first = stage * Stage;
#pragma unroll 1
        for (int k = first; k < least(first + Stage, Steps); ++k) {
            step(k, first);
        }
    });
}

// Partial pivoting for a lane that is alone. It exchanges the rows themselves, so with the steps
// unrolled, the compiler knows which are finished.
template <class T, int Height, int Width>
struct ExchangedRows : DealtRows<Lanes<1>, T, Height, Width> {
    using Team = Lanes<1>;
    using Real = RealOf<T>;
    using Base = DealtRows<Team, T, Height, Width>;
    using Base::values;

    int origins[Height];

    template <class From>
    SK_INLINE explicit ExchangedRows(From a) : Base(a), origins{}
    {
        unrolled<Height>([&](int i) { origins[i] = i; });
    }

    // Moves the pivot of step k to row k, and returns the row that it had.
    SK_INLINE int choose_pivot(int k)
    {
        int chosen = k;
        Real largest = sum_of_parts(values[k][k]);
        for_each<Height>(Team{}, k + 1, [&](int i) {
            const Real size = sum_of_parts(values[i][k]);
            chosen = size > largest ? i : chosen;
            largest = size > largest ? size : largest;
        });
        for_each<Height>(Team{}, k + 1, [&](int i) {
            unrolled<Width>([&](int j) { exchange_if(i == chosen, values[k][j], values[i][j]); });
            exchange_if(i == chosen, origins[k], origins[i]);
        });
        return chosen;
    }

    // Of LU, whose multipliers take the place of what they clear. Returns as choose_pivot does.
    SK_INLINE int take_step(int k)
    {
        const int chosen = choose_pivot(k);
        const Divisor<T> divisor = pivot_divisor(values[k][k]);
        for_each<Height>(Team{}, k + 1, [&](int i) {
            values[i][k] = divisor.ratio(values[i][k]);
            eliminate(i, k, values[i][k], k + 1);
        });
        return chosen;
    }

    // Takes `factor` times row k from row i, in the columns from `first` on.
    SK_INLINE void eliminate(int i, int k, T factor, int first)
    {
        for_each<Width>(Team{}, first, [&](int j) {
            values[i][j] = multiply_add(negate(factor), values[k][j], values[i][j]);
        });
    }
};

// Partial pivoting for lanes that work together. Rows exchange their positions, not their values.
template <class Team, class T, int Height, int Width, bool ShowsPivots = false>
struct PivotedRows : DealtRows<Team, T, Height, Width> {
    using Base = DealtRows<Team, T, Height, Width>;
    using Base::slots;
    using Base::values;

    int positions[slots]; // -1 in a slot with no row
    bool is_pivot[slots];
    int owner = 0; // the lane that has the pivot
    T pivot = {};

    template <class From>
    SK_INLINE explicit PivotedRows(From a) : Base(a), positions{}, is_pivot{}
    {
        unrolled<slots>(
            [&](int slot) { positions[slot] = Base::exists(slot) ? Base::index(slot) : -1; });
    }

    // Moves the pivot of step k to position k, and returns the position that it had.
    SK_INLINE int choose_pivot(int k)
    {
        Key best = 0;
        unrolled<slots>([&](int slot) {
            const Key key = Keys::of(values[slot][0], positions[slot]);
            best = Keys::larger(best, positions[slot] >= k ? key : 0);
        });
        if constexpr (is_short && Team::lanes == SK_WARP) {
            best = largest_word_in_warp(best);
        } else {
            best = across_team(Team{}, best, [](Key x, Key y) { return Keys::larger(x, y); });
        }
        const int chosen = Keys::position(best);

        bool is_owner = false;
        unrolled<slots>([&](int slot) {
            is_pivot[slot] = positions[slot] == chosen;
            is_owner |= is_pivot[slot];
            positions[slot] = is_pivot[slot] ? k : positions[slot] == k ? chosen : positions[slot];
        });
        owner = 31 - __clz(static_cast<int>(Team::votes(is_owner)));
        pivot = top(0);
        return chosen;
    }

    // Takes factors[slot] times the pivot's row from the first `live` columns, and moves them left.
    SK_INLINE void eliminate(const T (&factors)[slots], int live)
    {
        unrolled<Width - 1>([&](int j) {
            if (j + 1 < live) {
                const T above = top(j + 1);
                unrolled<slots>([&](int slot) {
                    values[slot][j] =
                        multiply_add(negate(factors[slot]), above, values[slot][j + 1]);
                });
            }
        });
    }

private:
    // A short key has at least 10 bits of a number, which is stable. But lu_factor shows its
    // choices.
    static constexpr bool is_short = !ShowsPivots || (Height <= 32 && sizeof(RealOf<T>) == 4);
    using Key = Either<is_short, unsigned, unsigned long long>;
    using Keys = PivotKeys<Key, power_of_two_from(Height)>;

    // Element j of the pivot's row.
    SK_INLINE T top(int j) const
    {
        T mine = values[0][j];
        unrolled<slots - 1>([&](int i) { mine = pick(is_pivot[i + 1], values[i + 1][j], mine); });
        return from_lane<Team::lanes>(mine, owner);
    }
};
