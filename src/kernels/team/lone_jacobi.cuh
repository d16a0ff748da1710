// Eigenvalues and singular values for a lane that is alone, by cyclic Jacobi in its registers. As
// with a team, each value is resolved to a rounding of the largest.
#pragma once
#include "kernels/team/householder.cuh"

constexpr int lone_sweeps = 30; // at most; a finite matrix needs far fewer

// The rotation that makes [[x, conj(coupling)], [coupling, y]] diagonal, for numbers that are near
// 1 at most. x then becomes x - shift, and y becomes y + shift.
template <class T>
struct PlaneRotation {
    using Real = RealOf<T>;
    Real cosine, shift;
    T sine;

    SK_INLINE PlaneRotation(Real x, Real y, T coupling)
    {
        const Real half_gap = (y - x) / 2, overlap = squared(coupling);
        const Real square = fma(half_gap, half_gap, overlap) + least_normal<Real>;
        const Real inverse =
            quick_reciprocal(half_gap + copysign(square * quick_inverse_root(square), half_gap));
        shift = overlap * inverse;
        cosine = inverse_root(fma(shift, inverse, Real{1}));
        sine = scaled(coupling, inverse * cosine);
    }

    SK_INLINE void apply(T &x, T &y) const
    {
        const T old = x;
        x = multiply_add(negate(sine), y, scaled(old, cosine));
        y = multiply_add(conjugate(sine), old, scaled(y, cosine));
    }

    template <int Rows, int Columns>
    SK_INLINE void apply(T (&a)[Rows][Columns], int p, int q) const
    {
        unrolled<Rows>([&](int i) { apply(a[i][p], a[i][q]); });
    }

private:
    static SK_INLINE float quick_reciprocal(float x) { return rough_reciprocal(x); }
    static SK_INLINE double quick_reciprocal(double x) { return reciprocal(x); }
};

// Sorts the values, and calls exchange(is_due, i, i + 1) for whatever goes with them.
template <bool Descending, class Real, int N, class Exchange>
SK_INLINE void sort_alone(Real (&values)[N], Exchange exchange)
{
    for_each_pair<N>([&](int turn, int q) {
        const int i = q - turn - 1;
        const bool is_due = Descending ? values[i] < values[i + 1] : values[i] > values[i + 1];
        exchange_if(is_due, values[i], values[i + 1]);
        exchange(is_due, i, i + 1);
    });
}

// Brings the largest element near 1. `is_finite` says whether they all are.
template <class T, int Rows, int Columns>
SK_INLINE Scale<RealOf<T>> normalize_alone(T (&a)[Rows][Columns], bool &is_finite)
{
    using Real = RealOf<T>;
    int largest = 0;
    unrolled<Rows * Columns>(
        [&](int i) { largest = most(largest, size_word(a[i / Columns][i % Columns])); });
    is_finite = largest < infinite_word<Real>;
    const Scale<Real> scale(from_high_word<Real>(largest));
    unrolled<Rows * Columns>([&](int i) {
        a[i / Columns][i % Columns] = scaled(a[i / Columns][i % Columns], scale.down);
    });
    return scale;
}

template <class T, int N>
SK_INLINE void set_identity(T (&a)[N][N])
{
    unrolled<N * N>([&](int i) { a[i / N][i % N] = convert<T>(i / N == i % N); });
}

// From the lower triangle, in ascending order. False if it failed. Whatever is not used of the
// vectors is not computed.
template <class A, class Real, class T, int N>
SK_INLINE bool eigh_alone(A given, Real (&values)[N], T (&vectors)[N][N])
{
    T a[N][N] = {};
    for_each_pair<N>([&](int p, int q) { a[q][p] = given(q, p); });
    unrolled<N>([&](int i) { a[i][i] = convert<T>(real_part(given(i, i))); });
    bool is_finite = false;
    const Scale<Real> scale = normalize_alone(a, is_finite);
    unrolled<N>([&](int i) { values[i] = real_part(a[i][i]); });
    set_identity(vectors);

    // The largest element is at least a rounding of 1, even if the matrix was subnormal.
    Real threshold = 0;
    unrolled<N * N>([&](int i) { threshold = plus_squared(a[i / N][i % N], threshold); });
    threshold *= epsilon<Real> * epsilon<Real> / (4 * N);
    int sweep = 0;
#pragma unroll 1
    for (; sweep < lone_sweeps; ++sweep) {
        Real rest = 0;
        for_each_pair<N>([&](int p, int q) { rest = plus_squared(a[q][p], rest); });
        if (!(rest > threshold)) {
            break;
        }
        for_each_pair<N>([&](int p, int q) {
            const PlaneRotation<T> r(values[p], values[q], a[q][p]);
            values[p] -= r.shift;
            values[q] += r.shift;
            a[q][p] = T{};
            unrolled<N>([&](int i) {
                if (i != p && i != q) { // row i of the whole matrix
                    T x = i > p ? a[i][p] : conjugate(a[p][i]),
                      y = i > q ? a[i][q] : conjugate(a[q][i]);
                    r.apply(x, y);
                    a[most(i, p)][least(i, p)] = i > p ? x : conjugate(x);
                    a[most(i, q)][least(i, q)] = i > q ? y : conjugate(y);
                }
            });
            r.apply(vectors, p, q);
        });
    }
    sort_alone<false>(values, [&](bool is_due, int p, int q) {
        unrolled<N>([&](int i) { exchange_if(is_due, vectors[i][p], vectors[i][q]); });
    });
    unrolled<N>([&](int i) { values[i] *= scale.up; });
    return is_finite && sweep < lone_sweeps;
}

// Of a matrix that is not wide, in descending order. False if it failed. The rotations turn A into
// W = U S, whose columns may be zero or mere noise, so U is the Q of its QR.
template <class A, class Real, class T, int M, int N, int Columns>
SK_INLINE bool svd_alone(A given, T (&u)[M][Columns], Real (&values)[N], T (&v)[N][N])
{
    T w[M][N];
    unrolled<M * N>([&](int i) { w[i / N][i % N] = given(i / N, i % N); });
    bool is_finite = false;
    const Scale<Real> scale = normalize_alone(w, is_finite);
    set_identity(v);
    const auto product = [&](int p, int q) {
        T sum = {};
        unrolled<M>([&](int i) { sum = multiply_add(conjugate(w[i][q]), w[i][p], sum); });
        return sum;
    };

    constexpr Real eps = epsilon<Real>;
    // Rounding alone leaves about this squared cosine between two columns.
    constexpr Real tolerance = M * eps * eps, negligible = eps * eps * eps * eps;
    constexpr Real floor = least_normal<Real> / eps; // under which a rotation's squares underflow
    bool has_changed = N > 1;
#pragma unroll 1
    for (int sweep = 0; sweep < lone_sweeps && has_changed; ++sweep) {
        has_changed = false;
        for_each_pair<N>([&](int p, int q) {
            const Real x = real_part(product(p, p)), y = real_part(product(q, q));
            const T coupling = product(p, q);
            const Real overlap = squared(coupling), both = x * y;
            const bool is_due =
                overlap > fma(tolerance, both, fma(negligible * (x + y), x + y, floor));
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
    unrolled<N>([&](int j) { values[j] = sqrt(values[j]) * scale.up; });

    T taus[N];
    const Matrix<T, M, Columns> q = {u[0]};
    unrolled<M * N>([&](int i) { u[i / N][i % N] = w[i / N][i % N]; });
    householder_qr(Lanes<1>{}, corner<M, N>(q), Matrix<T, N, 1>{taus});
    form_q<Signs::positive_diagonal>(Lanes<1>{}, q, Matrix<T, N, 1>{taus});
    return is_finite && !has_changed;
}
