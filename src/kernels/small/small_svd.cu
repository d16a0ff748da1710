// svd, and what is built on it: pinv and lstsq. A wide matrix arrives as its adjoint.
#include "kernels/small/block.cuh"
#include "kernels/team/bidiagonal.cuh"
#include "kernels/team/bisection.cuh"
#include "kernels/team/lone_svd.cuh"
#include "kernels/team/screening.cuh"
#include "kernels/team/svd.cuh"

constexpr int m = O::m, n = O::n, k = most(O::k, 1), p = least(m, n), longer = most(m, n);
constexpr bool wants_vectors = O::routine != SK_SVD || O::vectors;
constexpr int long_columns = !wants_vectors ? 0 : O::full ? longer : p;
constexpr bool fits_by_bidiagonal = SK_FITS_BY_BIDIAGONAL(O::routine, m, n);

__shared__ PerTeam<T, longer, long_columns> long_vectors;
__shared__ PerTeam<T, longer, p> matrices;
__shared__ PerTeam<Real, p> values, scratch;
__shared__ PerTeam<T, p> taus, right_taus;
__shared__ PerTeam<double, 1> rconds;
__shared__ PerTeam<T, longer, k> sides;
__shared__ PerTeam<Real, k> residuals;
__shared__ PerTeam<T, p, k> coefficients;

// U and V of the matrix as the caller gave it.
SK_INLINE T &left(int matrix, int i, int j)
{
    return O::flipped ? matrices[matrix](i, j) : long_vectors[matrix](i, j);
}

SK_INLINE T &right(int matrix, int i, int j)
{
    return O::flipped ? long_vectors[matrix](i, j) : matrices[matrix](i, j);
}

// Divides each value(i, j) by singular value j, or clears it if that is under the cutoff. Returns
// how many are over it.
template <int Rows, class Value>
SK_INLINE int divide_by_values(double rcond, Value value)
{
    const auto s = values[team];
    const Real cutoff = cutoff_for(rcond, s(0));
    int rank = 0;
    for_each<p>(team, 0, [&](int j) {
        const bool is_kept = s(j) > cutoff;
        const Divisor<Real> divisor(s(j));
        rank += is_kept;
        deal<Team>(Rows, [&](int i) {
            value(i, j) = map_parts(
                value(i, j), [&](Real part) { return is_kept ? divisor.quotient(part) : 0; });
        });
    });
    return rank;
}

template <int Count, class Term>
SK_INLINE T sum_of_products(Term term)
{
    T sum = {};
#pragma unroll 4
    for (int i = 0; i < Count; ++i) {
        sum = term(i, sum);
    }
    return sum;
}

// coefficients = U^H b
SK_INLINE void project_sides()
{
    deal<Team>(p * k, [&](int index) {
        const int j = index / k, side = index % k;
        coefficients[team](j, side) = sum_of_products<m>([&](int i, T sum) {
            return multiply_add(conjugate(left(Team::index(), i, j)), sides[team](i, side), sum);
        });
    });
    Team::sync();
}

// residuals = the sums over the rows from `first` on of the squares of error(row, side)
template <class Error>
SK_INLINE void measure_residuals(int first, Error error)
{
#pragma unroll 1
    for (int side = 0; side < k; ++side) {
        Real squares = 0;
        share_out<(m > n ? m : 0)>(team, first, [&](int i) { squares += squared(error(i, side)); });
        squares = team_sum(team, squares);
        if (Team::rank() == 0) {
            residuals[team](side) = squares;
        }
    }
    Team::sync();
}

// Between the values and whatever overwrites a or b.
SK_INLINE bool needs_care(const sk_screening &screening)
{
    const auto s = values[team];
    bool is_unfit = false;
    if constexpr (O::routine != SK_SVD) {
        Real side_size = O::routine == SK_PINV ? 1 : 0;
        share_out<O::k == 0 ? 0 : m>(team, 0, [&](int i) {
#pragma unroll 4
            for (int side = 0; side < k; ++side) {
                side_size = fmax(side_size, largest_part(sides[team](i, side)));
            }
        });
        is_unfit =
            defeats_fit<Team>(screening, p, s, team_max(team, side_size), fits_by_bidiagonal);
    }
    const bool is_graded = is_badly_scaled<Team>(screening, p, s, sizes_of(matrices[team]));
    Team::sync();
    return is_unfit || is_graded;
}

// Leaves V in a, as find_singular_vectors does.
template <class Work, class A>
SK_INLINE Verdict decompose_alone(A a, const sk_screening &screening)
{
    Work u[longer][most(long_columns, p)], v[p][p];
    RealOf<Work> own[p];
    const bool has_failed = !svd_alone(converted<Work>(a), u, own, v);
    assign(team, values[team], converted<Real>(Matrix<RealOf<Work>, p, 1>{own}));
    const Verdict verdict = {has_failed, needs_care(screening)};
    if constexpr (O::routine == SK_SVD &&
                  SK_TRIES_DOUBLE(longer * most(long_columns, p), sizeof(Work), sizeof own[0])) {
        if (verdict.is_marked()) {
            return decompose_alone<Widened<T>>(a, {widened_ratio});
        }
    }
    if constexpr (wants_vectors) {
        assign(team, long_vectors[team], converted<T>(Matrix<Work, longer, long_columns>{u[0]}));
        assign(team, corner<p, p>(a), converted<T>(Matrix<Work, p, p>{v[0]}));
    }
    return verdict;
}

// The factors of a matrix that fails are NaN.
template <class A>
SK_INLINE Verdict decompose(A a, const sk_screening &screening)
{
    if constexpr (O::hermitian != 0) {
        mirror(team, a);
    }
    Verdict verdict = {};
    if constexpr (Team::is_alone) {
        verdict = decompose_alone<T>(a, screening);
    } else {
        const auto w = long_vectors[team];
        verdict = {!find_singular_values(team, a, values[team], w, scratch[team]),
                   needs_care(screening)};
        if constexpr (wants_vectors) {
            find_singular_vectors(team, a, values[team], w, taus[team]);
        }
    }
    if constexpr (wants_vectors) {
        spoil_if(verdict.has_failed, matrices, long_vectors);
    }
    spoil_if(verdict.has_failed, values);
    return verdict;
}

// Overwrites b with x, and returns the rank.
SK_INLINE int fit_by_vectors(double rcond)
{
    const auto b = sides[team];
    const auto c = coefficients[team];
    project_sides();
    measure_residuals(0, [&](int i, int side) {
        const auto term = [&](int j, T sum) {
            return multiply_add(left(Team::index(), i, j), c(j, side), sum);
        };
        return subtract(b(i, side), sum_of_products<p>(term));
    });
    const int rank = divide_by_values<k>(rcond, c.transposed());
    Team::sync();
    deal<Team>(n * k, [&](int index) {
        const int i = index / k, side = index % k;
        b(i, side) = sum_of_products<p>([&](int j, T sum) {
            return multiply_add(right(Team::index(), i, j), c(j, side), sum);
        });
    });
    Team::sync();
    return rank;
}

// Overwrites b with x, as if the rank were full. A template, so that other shapes do not compile
// it.
template <class A>
SK_INLINE Verdict fit_by_bidiagonal(A a, const sk_screening &screening)
{
    const auto form = bidiagonalize(team, a, long_vectors[team], taus[team], right_taus[team]);
    bool is_bad = false;
    share_out<n>(team, 0, [&](int i) { is_bad |= !is_finite(form.diagonal(i) + form.above(i)); });
    bisect_singular_values(team, form, values[team], scratch[team]);
    const Verdict verdict = {Team::votes(is_bad) != 0, needs_care(screening)};
    form.solve(team, sides[team]);
    measure_residuals(n, sides[team]);
    spoil_if(verdict.has_failed, sides, values);
    return verdict;
}

// The whole block must call this, when the teams have no more use for their values.
SK_INLINE void conclude(const Block &block, Verdict verdict)
{
    block.report(verdict.has_failed);
    if (verdict.is_marked() && Team::rank() == 0) {
        values[team](0) = mark<Real>();
    }
    __syncthreads();
}

SK_INLINE void run_svd(const Block &block, const sk_screening &screening)
{
    conclude(block, decompose(matrices[team], screening));
    block.store<p>(1, values);
    if constexpr (wants_vectors) {
        // Beside a team's sweeps, more would only take long to compile.
        constexpr int unrolling = Team::is_alone ? longest_unrolled_walk : 16;
        block.emit<m, O::full ? m : p, unrolling>(
            0, [](int matrix, int i, int j) { return left(matrix, i, j); });
        block.emit<O::full ? n : p, n, unrolling>(
            2, [](int matrix, int i, int j) { return conjugate(right(matrix, j, i)); });
    }
}

SK_INLINE void run_pinv(const Block &block, const sk_screening &screening)
{
    const Verdict verdict = decompose(matrices[team], screening);
    divide_by_values<n>(O::has_extra ? rconds[team](0) : screening.rcond,
                        [](int i, int j) -> T & { return right(Team::index(), i, j); });
    block.report(verdict.has_failed);
    __syncthreads();
    block.emit<n, m, 1>(0, [](int matrix, int i, int j) {
        return sum_of_products<p>([&](int l, T sum) {
            return multiply_add(right(matrix, i, l), conjugate(left(matrix, j, l)), sum);
        });
    });
    __syncthreads();
    if (verdict.is_marked() && Team::rank() == 0 && block.has_matrix()) {
        *block.result(0, n * m) = convert<T>(mark<Real>());
    }
}

SK_INLINE void run_lstsq(const Block &block, const sk_screening &screening)
{
    Verdict verdict = {};
    int rank = 0;
    if constexpr (fits_by_bidiagonal) {
        verdict = fit_by_bidiagonal(matrices[team], screening);
        rank = verdict.has_failed ? 0 : n;
    } else {
        verdict = decompose(matrices[team], screening);
        rank = fit_by_vectors(screening.rcond);
    }
    spoil_if(m <= n || rank < n, residuals);
    conclude(block, verdict);
    block.store<n, k>(0, sides);
    block.store<k>(1, residuals);
    block.store_scalar(2, rank);
    block.store<p>(3, values);
}

extern "C" __global__ void __launch_bounds__(threads, O::blocks)
    small_svd(const sk_small_params params)
{
    const Block block(params);
    block.load(matrices, sides, rconds);
    if constexpr (O::routine == SK_SVD) {
        run_svd(block, params.screening);
    } else if constexpr (O::routine == SK_PINV) {
        run_pinv(block, params.screening);
    } else {
        run_lstsq(block, params.screening);
    }
}
