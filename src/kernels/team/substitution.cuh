// Triangular systems of order N with K right-hand sides, solved in registers.
#pragma once
#include "kernels/team/grid.cuh"
#include "kernels/team/reductions.cuh"

enum class Triangle { lower, upper };
enum class Diagonal { stored, unit };

struct Unchanged {
    SK_INLINE int operator()(int row) const { return row; }
};

// With these, a lane has at most eight rows.
template <int N>
constexpr int substitution_lanes = least(SK_WARP, power_of_two_from(ceil_div(N, 8)));

// The team is a grid: `row_lanes` neighbours share the rows of the same few sides. A lane with many
// rows and many sides does the most arithmetic for each value that it fetches.
template <class Team, class T, int N, int K>
struct Sides {
    static_assert(Team::lanes >= substitution_lanes<N>, "too few lanes for substitution");
    static constexpr int most_bytes = 256; // in a lane's registers
    static constexpr int side_lanes =
        most(least(Team::lanes / substitution_lanes<N>, power_of_two_from(K + 1) / 2),
             Team::lanes / SK_WARP);
    static constexpr int row_lanes = Team::lanes / side_lanes;
    using Down = Dealt<Team, N, row_lanes, 1>;
    static constexpr int slots = Down::slots;
    static constexpr int passes =
        ceil_div(K, side_lanes *most(1, most_bytes / (slots * static_cast<int>(sizeof(T)))));
    static constexpr int held = ceil_div(K, side_lanes *passes);
    static constexpr int unrolled_steps = K == 1 ? 4 : 1; // one side has little to hide a wait

    T values[slots][held];

    template <class Visit>
    SK_INLINE void for_each_value(int pass, Visit visit)
    {
        unrolled<slots * held>([&](int i) {
            const int side = (pass * held + i % held) * side_lanes + Team::rank() / row_lanes;
            if (Down::exists(i / held) && (passes * held * side_lanes == K || side < K)) {
                visit(values[i / held][i % held], Down::index_or_first(i / held), side);
            }
        });
    }

    // For each pass: reads from(row, side), calls solve(sides), and writes to to(row, side).
    template <class From, class Solve, class To>
    static SK_INLINE void transform(From from, Solve solve, To to)
    {
#pragma unroll 1
        for (int pass = 0; pass < passes; ++pass) {
            Sides sides = {};
            sides.for_each_value(pass, [&](T &value, int i, int j) { value = from(i, j); });
            if (side_lanes <= K || Team::rank() / SK_WARP < K) { // a block may have warps to spare
                solve(sides);
            }
            Team::sync(); // the results may overwrite what another lane has read
            sides.for_each_value(pass, [&](T &value, int i, int j) { to(i, j) = value; });
        }
        Team::sync();
    }

    // factor(order(row), column) is used only in the given triangle, but may be called anywhere.
    template <Triangle Part, Diagonal Kind, class Factor, class Order = Unchanged>
    SK_INLINE void substitute(Factor factor, Order order = {})
    {
        int lines[slots];
        unrolled<slots>([&](int slot) { lines[slot] = order(Down::index_or_first(slot)); });
        constexpr bool forward = Part == Triangle::lower;
        unrolled<slots>([&](int turn) {
            const int slot = forward ? turn : slots - 1 - turn;
            const int owners = least(row_lanes, N - slot * row_lanes);
            const Divisor<T> diagonal(
                Kind == Diagonal::unit ? T{} : factor(lines[slot], Down::index_or_first(slot)));
#pragma unroll unrolled_steps
            for (int step = 0; step < owners; ++step) {
                const int owner = forward ? step : owners - 1 - step;
                T known[held];
                unrolled<held>([&](int i) {
                    const T x = values[slot][i];
                    known[i] = from_lane<row_lanes>(
                        Kind == Diagonal::unit ? x : diagonal.quotient(x), owner);
                    values[slot][i] = pick(Down::place() == owner, known[i], x);
                });
                unrolled<slots>([&](int other) {
                    const int ahead = other == slot ? Down::place() - owner : other - slot;
                    if (forward ? ahead > 0 : ahead < 0) {
                        const T weight = negate(factor(lines[other], slot * row_lanes + owner));
                        unrolled<held>([&](int i) {
                            values[other][i] = multiply_add(weight, known[i], values[other][i]);
                        });
                    }
                });
            }
        });
    }
};

template <class Team, class B>
using SidesOf = Sides<Team, ElementOf<B>, B::rows, B::columns>;

// Each of the three overwrites b with the solution. This one returns LAPACK's info.
template <Triangle Part, Diagonal Kind = Diagonal::stored, class Team, class A, class B>
SK_INLINE int solve_triangular(Team team, A a, B b)
{
    static_assert(is_matrix<A, ElementOf<B>, B::rows, B::rows>);
    using X = SidesOf<Team, B>;
    X::transform(
        b, [&](X &x) { x.template substitute<Part, Kind>(a); }, b);
    return Kind == Diagonal::unit ? 0 : first_zero_pivot(team, a);
}

template <class Team, class A, class B>
SK_INLINE void cho_solve(Team, A lower, B b)
{
    static_assert(is_matrix<A, ElementOf<B>, B::rows, B::rows>);
    using X = SidesOf<Team, B>;
    const auto solve = [&](X &x) {
        x.template substitute<Triangle::lower, Diagonal::stored>(lower);
        x.template substitute<Triangle::upper, Diagonal::stored>(adjoint(lower));
    };
    X::transform(b, solve, b);
}

// Follows each row back through the exchanges. False if one of them is out of range.
template <class Team, class Exchanges, class Order>
SK_INLINE bool find_order(Team team, Exchanges exchanges, Order order)
{
    constexpr int n = Exchanges::rows;
    bool is_bad = false;
    share_out<n>(team, 0, [&](int i) { is_bad |= exchanges(i) < 0 || exchanges(i) >= n; });
    is_bad = Team::votes(is_bad) != 0;
    share_out<n>(team, 0, [&](int position) {
        int row = position;
#pragma unroll 8
        for (int step = n - 1; step >= 0; --step) {
            const int other = static_cast<int>(exchanges(step));
            row = row == step ? other : row == other ? step : row;
        }
        order(position) = is_bad ? position : row;
    });
    Team::sync();
    return !is_bad;
}

// Row i of the factors came from row order(i). If they are Transposed, the unit diagonal is the
// upper one's, and the exchanges come last.
template <bool Transposed = false, class Team, class A, class Order, class B>
SK_INLINE void lu_solve(Team, A lu, Order order, B b)
{
    static_assert(is_matrix<A, ElementOf<B>, B::rows, B::rows>);
    using X = SidesOf<Team, B>;
    const auto solve = [&](X &x) {
        x.template substitute<Triangle::lower, Transposed ? Diagonal::stored : Diagonal::unit>(lu);
        x.template substitute<Triangle::upper, Transposed ? Diagonal::unit : Diagonal::stored>(lu);
    };
    if constexpr (Transposed) {
        X::transform(b, solve, reordered(b, order));
    } else {
        X::transform(reordered(b, order), solve, b);
    }
}
