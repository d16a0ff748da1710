// pinv and lstsq in a formula, from the SVD, as small_svd.cu has them.
#pragma once
#include "kernels/fuse/spectra.cuh"

// The SVD of a, or of its adjoint if it is wide.
template <class Who, class A>
struct Fit {
    using T = ElementOf<A>;
    using Real = RealOf<T>;
    using Team = typename Who::Team;
    static constexpr bool is_wide = A::rows < A::columns;
    static constexpr int longer = most(A::rows, A::columns), p = least(A::rows, A::columns);

    template <int Sides>
    struct Memory {
        SvdMemory<T, longer, p> svd;
        Room<T, longer, p, Team::lanes> u;
        Room<T, p, p, Team::lanes> v;
        Room<T, p, Sides, Team::lanes> projections;
        Room<Real, p> values;
    };

    static SK_INLINE auto tall(A a) { return transformed<(is_wide ? 2 : 0)>(a); }

    // `side_size` is that of b's largest element. Divides the right vectors by the values that
    // count, clears the others, and gives their number.
    template <class Factors>
    static SK_INLINE Verdict decompose(Who who, A a, Factors &factors, const Cutoff &cutoff,
                                       Real side_size, int &rank)
    {
        const auto s = *factors.values;
        Verdict verdict = quick_svd(who, tall(a), *factors.u, s, *factors.v);
        const Real least_kept = cutoff_for(cutoff.screening.rcond, s(0));
        Real weakest = infinity<Real>();
        for_each<p>(Team{}, 0, [&](int j) {
            const bool is_kept = s(j) > least_kept;
            const Divisor<Real> divisor(s(j));
            rank += is_kept;
            weakest = is_kept ? s(j) : weakest;
            share_out<A::columns>(Team{}, 0, [&](int i) {
                T &x = right(factors)(i, j);
                x = map_parts(x, [&](Real part) { return is_kept ? divisor.quotient(part) : 0; });
            });
        });
        Team::sync();
        const Real extremes[] = {s(0), fmin(weakest, s(0))};
        verdict.is_due |= defeats_fit<Lanes<1>>(
            cutoff.screening, 2, [&](int i) { return i ? extremes[1] : extremes[0]; }, side_size,
            false);
        return verdict;
    }

    template <class Factors>
    static SK_INLINE auto left(Factors &factors)
    {
        if constexpr (is_wide) {
            return *factors.v;
        } else {
            return *factors.u;
        }
    }

    template <class Factors>
    static SK_INLINE auto right(Factors &factors)
    {
        if constexpr (is_wide) {
            return *factors.u;
        } else {
            return *factors.v;
        }
    }
};

template <class Team, class A, class B>
SK_INLINE auto product_of(Team team, A a, B b)
{
    return matrix_of<A::rows, B::columns>([=](int i, int j) {
        ElementOf<A> sum = {};
        for_each<A::columns, 1, 4>(team, 0,
                                   [&](int k) { sum = multiply_add(a(i, k), b(k, j), sum); });
        return sum;
    });
}

template <class Careful, class Who, class A, class X>
SK_INLINE int fused_pinv(Who who, Cutoff cutoff, A a, X x)
{
    using F = Fit<Who, A>;
    using T = ElementOf<A>;
    using Job = CarefulJob<T, F::longer, F::p, F::p>;
    const typename Who::Team team;
    auto &&factors = who.template borrow<typename F::template Memory<1>>();
    int rank = 0;
    const Verdict verdict = F::decompose(who, a, factors, cutoff, 1, rank);
    assign(team, x, product_of(team, F::right(factors), adjoint(F::left(factors))));
    return redo_carefully<Careful, Job>(
        who, verdict.is_due, verdict.has_failed, F::tall(a), Matrix<T, 1, 0>{},
        [&](Job &job) {
            take_over(team, x,
                      transformed<(F::is_wide ? 0 : 2)>(Matrix<T, F::longer, F::p>{job.u}));
        },
        cutoff);
}

template <class Careful, class Who, class A, class B, class X, class Residuals, class Rank,
          class Values>
SK_INLINE int fused_lstsq(Who who, Cutoff cutoff, A a, B b, X x, Residuals residuals, Rank rank,
                          Values values)
{
    using F = Fit<Who, A>;
    using T = ElementOf<A>;
    using Real = RealOf<T>;
    constexpr int m = A::rows, n = A::columns, k = B::columns;
    using Job = CarefulJob<T, F::longer, F::p, F::p, k, F::is_wide>;
    const typename Who::Team team;
    auto &&factors = who.template borrow<typename F::template Memory<k>>();
    Real side_size = 0;
    share_out<m * k>(team, 0,
                     [&](int i) { side_size = fmax(side_size, largest_part(b(i / k, i % k))); });
    rank(0) = 0;
    const Verdict verdict =
        F::decompose(who, a, factors, cutoff, team_max(team, side_size), rank(0));

    const auto projections = *factors.projections;
    assign(team, values, *factors.values);
    assign(team, projections, product_of(team, adjoint(F::left(factors)), b));
    assign(team, x, product_of(team, F::right(factors), projections));
    const auto fitted = product_of(team, F::left(factors), projections);
    for_each<k>(team, 0, [&](int side) {
        Real squares = 0;
        share_out<(m > n ? m : 0)>(
            team, 0, [&](int i) { squares += squared(subtract(b(i, side), fitted(i, side))); });
        squares = team_sum(team, squares);
        if (team.rank() == 0) {
            residuals(side) = m > n && rank(0) == n ? squares : not_a_number<Real>();
        }
    });
    const auto take = [&](Job &job) {
        take_over(team, x, Matrix<T, n, k>{job.x});
        take_over(team, residuals, Matrix<Real, k, 1>{job.residuals});
        take_over(team, values, Matrix<Real, F::p, 1>{job.values});
        rank(0) = job.rank;
    };
    return redo_carefully<Careful, Job>(who, verdict.is_due, verdict.has_failed, F::tall(a), b,
                                        take, cutoff);
}
