// Eigenvalues and singular values in a formula, as linalg.cuh has the others.
#pragma once
#include "kernels/fuse/second_chance.cuh"

// As sk_screening_for finds it.
template <class Real, int N>
constexpr double least_ratio = 1.0 / (sizeof(Real) == 4 ? SK_SINGLE_ROUNDINGS
                                                        : most(SK_DOUBLE_ROUNDINGS, N *N));

// A lone lane's eigenpairs, which are its values and v, or else its SVD.
template <bool Hermitian, class T, int M, int N, int Columns>
struct LoneSpectrum {
    using Real = RealOf<T>;
    T given[M * N], u[M][Columns], v[N][N];
    Real values[N];
    bool has_failed, is_due; // for the careful method

    template <class A>
    SK_INLINE void find(A a, double ratio)
    {
        unrolled<M * N>([&](int i) { given[i] = convert<T>(a(i / N, i % N)); });
        if constexpr (Hermitian) {
            mirror(Lanes<1>{}, Matrix<T, N, N>{given});
            has_failed = !eigh_alone(Matrix<T, N, N>{given}, values, v);
        } else {
            has_failed = !svd_alone(Matrix<T, M, N>{given}, u, values, v);
        }
        Real smallest = infinity<Real>(), largest = 0;
        unrolled<N>([&](int i) {
            smallest = fmin(smallest, fabs(values[i]));
            largest = fmax(largest, fabs(values[i]));
        });
        is_due = !has_failed && (smallest < static_cast<Real>(ratio) * largest || isinf(largest));
        if (is_due) { // so the rest of the test is rare, and reads a copy in a loop
            LoneSpectrum copy = *this;
            look_again(copy, ratio);
            *this = copy;
        }
    }

    template <class U, class Values, class V>
    SK_INLINE void give(U to_u, Values to_values, V to_v)
    {
        assign_if_present(Lanes<1>{}, to_u, Matrix<T, M, Columns>{u[0]});
        assign(Lanes<1>{}, to_values, Matrix<Real, N, 1>{values});
        assign_if_present(Lanes<1>{}, to_v, Matrix<T, N, N>{v[0]});
    }

private:
    static __device__ __noinline__ void look_again(LoneSpectrum &s, double ratio)
    {
        const Matrix<T, M, N> a = {s.given};
        s.is_due = is_badly_scaled<Lanes<1>>({ratio}, N, Matrix<Real, N, 1>{s.values}, sizes_of(a));
        if constexpr (sizeof(Real) == 4) {
            if (s.is_due) {
                LoneSpectrum<Hermitian, Widened<T>, M, N, Columns> wide = {};
                wide.find(a, widened_ratio);
                unrolled<M * Columns>([&](int i) {
                    s.u[i / Columns][i % Columns] = convert<T>(wide.u[i / Columns][i % Columns]);
                });
                unrolled<N * N>(
                    [&](int i) { s.v[i / N][i % N] = convert<T>(wide.v[i / N][i % N]); });
                unrolled<N>([&](int i) { s.values[i] = static_cast<Real>(wide.values[i]); });
                s.is_due = wide.is_due || wide.has_failed;
            }
        }
    }
};

template <class Careful, bool Upper, class Who, class A, class Values, class Vectors>
SK_INLINE int fused_eigh(Who who, A given, Values values, Vectors vectors)
{
    using T = ElementOf<A>;
    using Real = RealOf<T>;
    constexpr int n = A::rows;
    const typename Who::Team team;
    const auto a = transformed<(Upper ? 2 : 0)>(given);
    bool has_failed = false, is_due = false;
    if constexpr (Who::is_alone) {
        LoneSpectrum<true, T, n, n, 1> spectrum = {};
        spectrum.find(a, least_ratio<Real, n>);
        spectrum.give(Matrix<T, n, 0>{}, values, vectors);
        has_failed = spectrum.has_failed;
        is_due = spectrum.is_due;
    } else {
        struct Memory {
            Room<T, n, n> unsorted;
            Room<T, (Vectors::columns > 0 ? 1 : n), (Vectors::columns > 0 ? 1 : n)> copy;
            Room<Real, n> values;
        } &memory = who.template borrow<Memory>();
        const auto work = [&] { // the vectors take the place of the copy, once that has served
            if constexpr (Vectors::columns > 0) {
                return vectors;
            } else {
                return *memory.copy;
            }
        }();
        assign_lower(team, work, a);
        const auto pairs = find_eigenpairs(team, work, *memory.values, *memory.unsorted);
        has_failed = pairs.has_failed;
        is_due = is_badly_scaled<Team>({least_ratio<Real, n>}, n, pairs.values, sizes_of(work));
        team.sync();
        pairs.sort(team, values, vectors);
    }
    using Job = CarefulJob<T, n, n, n>;
    return redo_carefully<Careful, Job>(who, is_due, has_failed, a, Matrix<T, n, 0>{},
                                        [&](Job &job) {
                                            take_over(team, values, Matrix<Real, n, 1>{job.values});
                                            take_over(team, vectors, Matrix<T, n, n>{job.v});
                                        });
}

template <class T, int M, int N>
struct SvdMemory {
    Room<T, M, N> copy;
    Room<T, N> taus;
    Room<RealOf<T>, N> unsorted;
};

// Of a matrix that is not wide. A team's scratch memory starts with an SvdMemory.
template <class Who, class A, class U, class Values, class V>
SK_INLINE Verdict quick_svd(Who who, A a, U u, Values values, V v)
{
    using T = ElementOf<A>;
    using Real = RealOf<T>;
    constexpr int m = A::rows, n = A::columns, u_columns = most(U::columns, n);
    const typename Who::Team team;
    bool has_failed = false, is_due = false;
    if constexpr (Who::is_alone) {
        LoneSpectrum<false, T, m, n, u_columns> spectrum = {};
        spectrum.find(a, least_ratio<Real, n>);
        spectrum.give(u, values, v);
        has_failed = spectrum.has_failed;
        is_due = spectrum.is_due;
    } else {
        auto &memory = who.template borrow<SvdMemory<T, m, n>>();
        const auto work = *memory.copy;
        const Matrix<Real, n, 1> sorted = {values.first};
        assign(team, work, a);
        has_failed = !find_singular_values(team, work, sorted, u, *memory.unsorted);
        is_due = is_badly_scaled<Team>({least_ratio<Real, n>}, n, sorted, sizes_of(work));
        team.sync();
        if constexpr (U::columns > 0) {
            find_singular_vectors(team, work, sorted, u, *memory.taus);
            assign(team, v, corner<n, n>(work));
        }
    }
    return {has_failed, is_due};
}

template <class Careful, class Who, class A, class U, class Values, class V>
SK_INLINE int tall_svd(Who who, A a, U u, Values values, V v)
{
    using T = ElementOf<A>;
    constexpr int m = A::rows, n = A::columns, u_columns = most(U::columns, n);
    using Job = CarefulJob<T, m, n, u_columns>;
    const typename Who::Team team;
    const Verdict verdict = quick_svd(who, a, u, values, v);
    return redo_carefully<Careful, Job>(
        who, verdict.is_due, verdict.has_failed, a, Matrix<T, m, 0>{}, [&](Job &job) {
            take_over(team, u, Matrix<T, m, u_columns>{job.u});
            take_over(team, values, Matrix<RealOf<T>, n, 1>{job.values});
            take_over(team, v, Matrix<T, n, n>{job.v});
        });
}

// The transpose of U S V^H is conj(V) S U^T, so a wide matrix's factors only change places.
template <class Careful, class Who, class A, class U, class Values, class Vh>
SK_INLINE int fused_svd(Who who, A a, U u, Values values, Vh vh)
{
    using T = ElementOf<A>;
    const typename Who::Team team;
    constexpr bool has_vectors = U::columns > 0;
    constexpr int longer = most(A::rows, A::columns), p = Values::rows;
    const auto finish = [&](int info) {
        team.sync();
        if constexpr (has_vectors && is_complex<T> && A::rows >= A::columns) {
            assign(team, vh, matrix_of<p, p>([&](int i, int j) { return conjugate(vh(i, j)); }));
        } else if constexpr (has_vectors && is_complex<T>) {
            assign(team, u, matrix_of<p, p>([&](int i, int j) { return conjugate(u(i, j)); }));
        }
        return info;
    };
    if constexpr (!has_vectors) {
        return tall_svd<Careful>(who, transformed<(A::rows < A::columns)>(a),
                                 Matrix<T, longer, 0>{}, values, Matrix<T, p, 0>{});
    } else if constexpr (A::rows >= A::columns) {
        return finish(tall_svd<Careful>(who, a, u, values, vh.transposed()));
    } else {
        return finish(tall_svd<Careful>(who, transposed(a), vh.transposed(), values, u));
    }
}
