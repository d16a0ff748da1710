// The SVD for a lane that is alone, by one-sided cyclic Jacobi.
#pragma once
#include "kernels/team/householder.cuh"
#include "kernels/team/lone_spectra.cuh"

// Of a matrix that is not wide, in descending order. False if it failed. The rotations turn A into
// W = U S, whose columns may be zero or mere noise, so U is the Q of its QR.
template <class A, class Real, class T, int M, int N, int Columns>
SK_INLINE bool svd_alone(A given, T (&u)[M][Columns], Real (&values)[N], T (&v)[N][N])
{
    T w[M][N];
    unrolled<M * N>([&](int i) { w[i / N][i % N] = given(i / N, i % N); });
    bool is_finite = false;
    const Scale<Real> scale = normalize_alone(w, is_finite);
    constexpr Real lift = 0x1p20; // as in ColumnPairs
    unrolled<M * N>([&](int i) { w[i / N][i % N] = scaled(w[i / N][i % N], lift); });
    set_identity(v);
    const auto product = [&](int p, int q) {
        T sum = {};
        unrolled<M>([&](int i) { sum = multiply_add(conjugate(w[i][q]), w[i][p], sum); });
        return sum;
    };

    constexpr Real eps = epsilon<Real>;
    // Rounding alone leaves about this squared cosine between two columns.
    constexpr Real tolerance = M * eps * eps, negligible = eps * eps * eps * eps;
    constexpr Real least_overlap =
        least_normal<Real> / (eps * eps); // a rotation could not clear less
    bool has_changed = N > 1;
#pragma unroll 1
    for (int sweep = 0; sweep < lone_sweeps && has_changed; ++sweep) {
        has_changed = false;
        for_each_pair<N>([&](int p, int q) {
            const Real x = real_part(product(p, p)), y = real_part(product(q, q));
            const T coupling = product(p, q);
            const Real overlap = squared(coupling), both = x * y;
            const bool is_due =
                overlap > fma(tolerance, both, fma(negligible * (x + y), x + y, least_overlap));
            const PlaneRotation<T> r(x, y, pick(is_due, coupling, T{}));
            r.apply(w, p, q);
            r.apply(v, p, q);
            // A small rotation leaves the other pairs within a rounding of orthogonal.
            has_changed |= is_due && (overlap > eps / N * both || squared(r.sine) > eps / N);
        });
    }
    unrolled<N>([&](int j) { values[j] = real_part(product(j, j)); });
    sort_alone<true>(values, [&](bool is_due, int p, int q) {
        unrolled<M>([&](int i) { exchange_if(is_due, w[i][p], w[i][q]); });
        unrolled<N>([&](int i) { exchange_if(is_due, v[i][p], v[i][q]); });
    });
    unrolled<N>([&](int j) { values[j] = sqrt(values[j]) * (1 / lift) * scale.up; });

    T taus[N];
    const Matrix<T, M, Columns> q = {u[0]};
    unrolled<M * N>([&](int i) { u[i / N][i % N] = w[i / N][i % N]; });
    householder_qr(Lanes<1>{}, corner<M, N>(q), Matrix<T, N, 1>{taus});
    form_q<Signs::positive_diagonal>(Lanes<1>{}, q, Matrix<T, N, 1>{taus});
    return is_finite && !has_changed;
}
