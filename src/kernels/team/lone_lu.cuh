// LU for a lane that is alone and has no shared memory. It takes the same care as a PivotGuard, but
// does the rare parts in calls of their own, on copies.
#pragma once
#include "kernels/team/dependence.cuh"
#include "kernels/team/elimination.cuh"
#include "kernels/team/equilibration.cuh"
#include "kernels/team/reductions.cuh"

template <class T, int N>
class LoneLu
{
    using Real = RealOf<T>;
    using Team = Lanes<1>;

    struct Copy {
        T elements[N * N];
        short shifts[N];
        int pivots[N]; // their size_word

        SK_INLINE Matrix<T, N, N> matrix() { return {elements}; }
    };

    // Two factors can make any shift up to this. A branch for each side would be slow to compile.
    static constexpr int most_shift = 2 * (exponent_bias<Real> - 1);

    static SK_INLINE T shifted(T x, int shift)
    {
        return scaled(scaled(x, power_of_two<Real>(shift / 2)),
                      power_of_two<Real>(shift - shift / 2));
    }

    static __device__ __noinline__ void even_out(Copy &copy)
    {
        short columns[N];
        const Matrix<short, N, 1> shifts = {copy.shifts};
        find_row_shifts<Team>(copy.matrix(), N, N, true, false, shifts,
                              Matrix<short, N, 1>{columns});
        deal<Team>(
            N, [&](int i) { shifts(i) = most(-most_shift, least(int{shifts(i)}, most_shift)); });
        shift_rows<Team>(copy.matrix(), N, N, shifts);
    }

    static __device__ __noinline__ int settle(Copy &copy)
    {
        bool has_doubt = false;
        deal<Team>(N, [&](int k) {
            int size = 0;
            deal<Team>(N, [&](int i) {
                size =
                    most(size, size_word(times_power_of_two(copy.matrix()(i, k), copy.shifts[i])));
            });
            has_doubt |= is_doubtful<Real>(copy.pivots[k], size);
        });
        unsigned residues[N * N];
        return first_dependent_column<Team>(copy.matrix(), N, N, has_doubt, residues);
    }

    ExchangedRows<T, N, N> rows;
    int exchanges[N], shifts[N];
    bool is_uneven;

    // Returns the size_word of the largest row.
    SK_INLINE int judge_scales()
    {
        int smallest_row = infinite_word<Real>, smallest_column = smallest_row, largest_row = 0;
        unrolled<N>([&](int i) {
            Real row = 0, column = 0;
            unrolled<N>([&](int j) {
                row += sum_of_parts(rows.values[i][j]);
                column += sum_of_parts(rows.values[j][i]);
            });
            smallest_row = least(smallest_row, size_word(row));
            largest_row = most(largest_row, size_word(row));
            smallest_column = least(smallest_column, size_word(column));
        });
        is_uneven =
            rows_are_uneven<Real>(smallest_row, largest_row) ||
            (heeds_columns<Real>(N, false) && column_is_small<Real>(smallest_column, largest_row));
        return is_uneven ? infinite_word<Real> : largest_row;
    }

    SK_INLINE void substitute(T (&x)[N]) const
    {
        for_each_pair<N>([&](int k, int i) { exchange_if(exchanges[k] == i, x[k], x[i]); });
        for_each_pair<N>(
            [&](int k, int i) { x[i] = multiply_add(negate(rows.values[i][k]), x[k], x[i]); });
        unrolled<N>([&](int step) {
            const int i = N - 1 - step;
            for_each<N>(Team{}, i + 1,
                        [&](int j) { x[i] = multiply_add(negate(rows.values[i][j]), x[j], x[i]); });
            const Divisor<T> divisor(
                rows.values[i][i]); // a complex quotient would cost as much as the rest
            x[i] = is_complex<T> ? divisor.estimate(x[i]) : divisor.quotient(x[i]);
        });
    }

public:
    int info; // LAPACK's

    template <class A>
    SK_INLINE explicit LoneLu(A a) : rows(a), exchanges{}, shifts{}, is_uneven(false), info(0)
    {
        const auto given = rows;
        const auto copy_given = [&](Copy &copy) {
            unrolled<N * N>([&](int i) { copy.elements[i] = given.values[i / N][i % N]; });
        };
        const int largest_row = judge_scales();
        if (is_uneven) {
            Copy copy;
            copy_given(copy);
            even_out(copy);
            unrolled<N * N>([&](int i) { rows.values[i / N][i % N] = copy.elements[i]; });
            unrolled<N>([&](int i) { shifts[i] = copy.shifts[i]; });
        }
        int smallest = infinite_word<Real>;
        unrolled<N>([&](int k) {
            exchanges[k] = rows.take_step(k);
            smallest = least(smallest, size_word(rows.values[k][k]));
        });
        info = first_zero_pivot(Team{},
                                matrix_of<N, N>([&](int i, int j) { return rows.values[i][j]; }));
        if (info == 0 && is_doubtful<Real>(smallest, largest_row)) {
            Copy copy;
            copy_given(copy);
            unrolled<N>([&](int i) {
                copy.shifts[i] = static_cast<short>(shifts[i]);
                copy.pivots[i] = size_word(rows.values[i][i]);
            });
            info = settle(copy);
        }
    }

    template <class B, class X>
    SK_INLINE void solve(B b, X x) const
    {
        unrolled<B::columns>([&](int j) {
            T side[N];
            unrolled<N>([&](int i) { side[i] = shifted(b(i, j), shifts[i]); });
            substitute(side);
            unrolled<N>([&](int i) { x(i, j) = side[i]; });
        });
    }

    // The inverse of a is that of D a, times D.
    template <class X>
    SK_INLINE void invert(X x) const
    {
        unrolled<N>([&](int j) {
            T side[N] = {};
            side[j] = convert<T>(1);
            substitute(side);
            unrolled<N>([&](int i) { x(i, j) = side[i]; });
        });
        if (is_uneven) {
            assign(Team{}, x, matrix_of<N, N>([&](int i, int j) {
                       return times_power_of_two(x(i, j), shifts[j]);
                   }));
        }
    }

    SK_INLINE LongProduct<T> determinant() const
    {
        LongProduct<T> product;
        unrolled<N>([&](int k) {
            product.include(pick(exchanges[k] == k, rows.values[k][k], negate(rows.values[k][k])));
            product.exponent -= shifts[k];
        });
        return info == 0 ? product : LongProduct<T>{T{}, 0};
    }
};
