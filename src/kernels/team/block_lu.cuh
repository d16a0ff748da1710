// LU with partial pivoting for a team that is a block. One warp factorizes a few columns in its
// registers, and then all subtract their product from the rest, which stays in memory.
//
// As in lu.cuh, each row stays where it was, and row i of the factors is at order(i).
#pragma once
#include "kernels/team/elimination.cuh"

template <class Team, class A, class Order, bool ShowsPivots>
struct BlockLu {
    using T = ElementOf<A>;
    using Warp = Lanes<SK_WARP>;
    static constexpr int m = A::rows, p = least(m, A::columns), width = SK_LU_WIDTH;
    A a;
    Order order;

    // Of the square part of a wide matrix.
    template <class Note>
    SK_INLINE void factorize(Note note_pivot) const
    {
        short *const exchanges = WholeBlock::mailbox<short, p>();
        share_out<m>(Team{}, 0, [&](int i) { order(i) = static_cast<short>(i); });
        Team::sync();
        for_each<p, width>(Team{}, 0, [&](int first) {
            // Blocks start at different warps, so that this work does not all fall to one
            // scheduler.
            if (Team::rank() / SK_WARP == blockIdx.x % (Team::lanes / SK_WARP)) {
                factorize_panel<m>(first, exchanges);
            }
            Team::sync();
            if (first + width < p) {
                solve_for_rows(first);
                subtract_product(first);
            }
        });
        for_each<p>(Team{}, 0, [&](int k) { note_pivot(k, exchanges[k], a(order(k), k)); });
    }

private:
    // At most Height rows are left.
    template <int Height>
    SK_INLINE void factorize_panel(int first, short *exchanges) const
    {
        constexpr int half = ceil_div(Height, SK_WARP) / 2 * SK_WARP;
        if constexpr (half > 0 && m - half < p) {
            if (m - first <= half) {
                return factorize_panel<half>(first, exchanges);
            }
        }
        using Rows = PivotedRows<Warp, T, Height, width, ShowsPivots>;
        const auto origin = [&](int row) { return order(least(first + row, m - 1)); };
        Rows rows([&](int row, int j) { return a(origin(row), least(first + j, p - 1)); });
        int origins[Rows::slots];
        unrolled<Rows::slots>([&](int slot) {
            origins[slot] = origin(Rows::index(slot));
            rows.positions[slot] = first + Rows::index(slot) < m ? Rows::index(slot) : -1;
        });
        Warp::sync();
        in_stages<width, width / 2>([&](int k, int start) {
            if (p % width == 0 || first + k < p) {
                const int chosen = rows.choose_pivot(k);
                if (Warp::rank() == 0) {
                    exchanges[first + k] = static_cast<short>(first + chosen);
                }
                const Divisor<T> divisor = pivot_divisor(rows.pivot);
                T factors[Rows::slots];
                unrolled<Rows::slots>([&](int slot) {
                    const T value = rows.values[slot][0];
                    const bool is_finished = rows.positions[slot] <= k;
                    factors[slot] = pick(is_finished, T{}, divisor.ratio(value));
                    T &target = a(origins[slot], first + k);
                    const T result = pick(is_finished, value, factors[slot]);
                    if (rows.positions[slot] >= 0) {
                        target = result;
                    }
                });
                rows.eliminate(factors, width - start);
            }
        });
        unrolled<Rows::slots>([&](int slot) {
            if (rows.positions[slot] >= 0) {
                order(first + rows.positions[slot]) = static_cast<short>(origins[slot]);
            }
        });
    }

    // For those of U, beside the panel.
    SK_INLINE void solve_for_rows(int first) const
    {
        share_out<p>(Team{}, first + width, [&](int j) {
            T x[width];
            unrolled<width>([&](int i) {
                const int row = order(first + i);
                x[i] = a(row, j);
                unrolled<width>([&](int k) {
                    x[i] = k < i ? multiply_add(negate(a(row, first + k)), x[k], x[i]) : x[i];
                });
            });
            unrolled<width>([&](int i) { a(order(first + i), j) = x[i]; });
        });
        Team::sync();
    }

    // A lane takes a few rows and columns at a time. Those past the end repeat its last.
    SK_INLINE void subtract_product(int first) const
    {
        constexpr int rows = sizeof(T) > 8 ? 2 : 4, columns = sizeof(T) > 8 ? 1 : 2;
        const int next = first + width;
        for_each<p, columns * SK_WARP>(Team{}, next + Warp::rank(), [&](int left) {
            const auto column = [&](int j) {
                return left + j * SK_WARP < p ? left + j * SK_WARP : left;
            };
            T above[width][columns];
            unrolled<width * columns>([&](int i) {
                above[i / columns][i % columns] =
                    negate(a(order(first + i / columns), column(i % columns)));
            });
            for_each<m, Team::lanes / SK_WARP * rows>(
                Team{}, next + Team::rank() / SK_WARP * rows, [&](int top) {
                    T sums[rows][columns];
                    int origins[rows];
                    unrolled<rows>([&](int i) {
                        origins[i] = order(least(top + i, m - 1));
                        unrolled<columns>([&](int j) { sums[i][j] = a(origins[i], column(j)); });
                        unrolled<width>([&](int k) {
                            const T factor = a(origins[i], first + k);
                            unrolled<columns>([&](int j) {
                                sums[i][j] = multiply_add(factor, above[k][j], sums[i][j]);
                            });
                        });
                    });
                    unrolled<rows * columns>([&](int i) {
                        a(origins[i / columns], column(i % columns)) =
                            sums[i / columns][i % columns];
                    });
                });
        });
        Team::sync();
    }
};
