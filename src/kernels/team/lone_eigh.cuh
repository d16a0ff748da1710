// Eigenvalues and eigenvectors for a lane that is alone: Householder's reduction to a real
// tridiagonal matrix, and then the QL iteration.
#pragma once
#include "kernels/base/reflection.cuh"
#include "kernels/team/lone_spectra.cuh"

// The matrix is vectors * tridiagonal * vectors^H. Its largest element is near 1.
template <class T, int N>
struct LoneTridiagonal {
    using Real = RealOf<T>;
    using Alone = Lanes<1>;
    static constexpr int reflectors = is_complex<T> ? N - 1 : most(N - 2, 0);

    Real (&diagonal)[N];
    T (&vectors)[N][N];
    Real beside[N];
    Real negligible;

    // Ruins the lower triangle of a, which is all that it reads.
    SK_INLINE void reduce(T (&a)[N][N])
    {
        Real squares = 0;
        unrolled<N * N>([&](int i) { squares = plus_squared(a[i / N][i % N], squares); });
        negligible = epsilon<Real> * epsilon<Real> / (4 * N) * squares + least_normal<Real>;
        T taus[N] = {};
        unrolled<reflectors>([&](int k) { taus[k] = reflect(a, k); });
        unrolled<N>([&](int i) {
            diagonal[i] = real_part(a[i][i]);
            beside[i] = i < reflectors ? beside[i] : i + 1 < N ? real_part(a[i + 1][i]) : 0;
        });
        set_identity(vectors);
        unrolled<reflectors>([&](int turn) {
            const int k = reflectors - 1 - turn;
            for_each<N>(Alone{}, k + 1, [&](int j) {
                T sum = convert<T>(j == k + 1);
                for_each<N>(Alone{}, j == k + 1 ? N : k + 2, [&](int i) {
                    sum = multiply_add(conjugate(a[i][k]), vectors[i][j], sum);
                });
                const T weight = negate(multiply(taus[k], sum));
                for_each<N>(Alone{}, k + 1, [&](int i) {
                    vectors[i][j] = multiply_add(a[i][k], weight, vectors[i][j]);
                });
            });
        });
    }

    // False if the sweeps ran out.
    SK_INLINE bool diagonalize()
    {
        bool has_converged = true;
        unrolled<most(N - 2, 0)>([&](int top) {
            int sweeps = 0;
#pragma unroll 1
            for (; !has_split(top) && sweeps < lone_sweeps; ++sweeps) {
                sweep(top);
            }
            has_converged &= sweeps < lone_sweeps;
        });
        if constexpr (N > 1) {
            const PlaneRotation<Real> r(diagonal[N - 2], diagonal[N - 1], significant(N - 2));
            diagonal[N - 2] -= r.shift;
            diagonal[N - 1] += r.shift;
            rotate_vectors(N - 2, r.cosine, r.sine);
        }
        return has_converged;
    }

private:
    // Clears column k under its subdiagonal, and leaves the reflector there. Returns its tau.
    SK_INLINE T reflect(T (&a)[N][N], int k)
    {
        Real tail = 0;
        for_each<N>(Alone{}, k + 2, [&](int i) { tail = plus_squared(a[i][k], tail); });
        const Reflector<T> found = annihilating(a[k + 1][k], tail, negligible);
        beside[k] = found.beta;
        T v[N] = {}, w[N] = {};
        for_each<N>(Alone{}, k + 1, [&](int i) {
            v[i] = a[i][k] = i == k + 1 ? convert<T>(1) : multiply(a[i][k], found.scale);
        });
        Real form = 0;
        for_each<N>(Alone{}, k + 1, [&](int i) {
            for_each<N>(Alone{}, k + 1, [&](int j) {
                const T element = i == j  ? convert<T>(real_part(a[i][i]))
                                  : i > j ? a[i][j]
                                          : conjugate(a[j][i]);
                w[i] = j == k + 1 ? element : multiply_add(element, v[j], w[i]);
            });
            form += real_part(multiply(conjugate(v[i]), w[i]));
        });
        const Real half = squared(found.tau) * form / 2;
        for_each<N>(Alone{}, k + 1, [&](int i) {
            w[i] = subtract(scaled(v[i], half), multiply(found.tau, w[i]));
            for_each<N>(Alone{}, k + 1, [&](int j) {
                if (j <= i) {
                    a[i][j] = multiply_add(v[i], conjugate(w[j]),
                                           multiply_add(w[i], conjugate(v[j]), a[i][j]));
                }
            });
        });
        return found.tau;
    }

    // No shift could resolve less than a rounding of the diagonal.
    SK_INLINE bool has_split(int i) const
    {
        return !(fabs(significant(i)) > epsilon<Real> * fabs(diagonal[i]));
    }

    SK_INLINE Real significant(int i) const
    {
        return squared(beside[i]) > negligible ? beside[i] : 0;
    }

    SK_INLINE void rotate_vectors(int j, Real cosine, Real sine)
    {
        unrolled<N>([&](int i) {
            const T x = vectors[i][j], y = vectors[i][j + 1];
            vectors[i][j] = subtract(scaled(x, cosine), scaled(y, sine));
            vectors[i][j + 1] = add(scaled(y, cosine), scaled(x, sine));
        });
    }

    // With Wilkinson's shift, which is explicit. So the sweep passes over a split in the matrix,
    // and its rows do not depend on the data.
    SK_INLINE void sweep(int top)
    {
        const Real shift = diagonal[top] -
                           PlaneRotation<Real>(diagonal[top], diagonal[top + 1], beside[top]).shift;
        Real pivot = diagonal[N - 1] - shift, cosine = 1, sine = 0;
        for_each<N - 1>(Alone{}, top, [&](int turn) {
            const int i = N - 2 - turn + top;
            const Real coupling = significant(i), own = diagonal[i] - shift;
            const Real lead = coupling == 0 ? 1 : pivot;
            const Real inverse = inverse_root(fma(lead, lead, coupling * coupling));
            const Real c = coupling == 0 ? 1 : lead * inverse, s = coupling * inverse;
            const Real turned = cosine * coupling;
            beside[i + 1] = sine * fma(c, pivot, s * coupling);
            diagonal[i + 1] = fma(s, fma(c, turned, s * own), cosine * pivot) + shift;
            pivot = fma(c, own, -s * turned);
            rotate_vectors(i, cosine = c, sine = s);
        });
        beside[top] = sine * pivot;
        diagonal[top] = fma(cosine, pivot, shift);
    }
};

// The iteration's values are off by several roundings of the largest. Rayleigh's quotients of the
// given matrix, times `factor`, are off by far less if it is graded.
template <class A, class Real, class T, int N>
SK_INLINE void take_quotients(A given, Real factor, Real (&values)[N], const T (&vectors)[N][N])
{
    Real lengths[N] = {};
    forget_loads(); // or the given matrix would keep its registers all along
    unrolled<N>([&](int j) { values[j] = 0; });
    unrolled<N>([&](int i) {
        T row[N];
        unrolled<N>([&](int k) {
            row[k] = k < i ? scaled(scaled(given(i, k), factor), 2)
                           : convert<T>(real_part(given(i, i)) * factor);
        });
        unrolled<N>([&](int j) {
            T sum = scaled(vectors[i][j], real_part(row[i]));
            unrolled<N>(
                [&](int k) { sum = k < i ? multiply_add(row[k], vectors[k][j], sum) : sum; });
            values[j] += real_part(multiply(conjugate(vectors[i][j]), sum));
            lengths[j] = plus_squared(vectors[i][j], lengths[j]);
        });
    });
    unrolled<N>([&](int j) { values[j] = fma(values[j], 1 - lengths[j], values[j]); });
}

// From the lower triangle, in ascending order. False if it failed.
template <class A, class Real, class T, int N>
SK_INLINE bool eigh_alone(A given, Real (&values)[N], T (&vectors)[N][N])
{
    T a[N][N] = {};
    for_each_pair<N>([&](int p, int q) { a[q][p] = given(q, p); });
    unrolled<N>([&](int i) { a[i][i] = convert<T>(real_part(given(i, i))); });
    bool is_finite = false;
    const Scale<Real> scale = normalize_alone(a, is_finite);
    LoneTridiagonal<T, N> tridiagonal = {values, vectors};
    tridiagonal.reduce(a);
    const bool has_converged = tridiagonal.diagonalize();
    if constexpr (N > 2) {
        take_quotients(given, scale.down, values, vectors);
    }
    sort_alone<false>(values, [&](bool is_due, int p, int q) {
        unrolled<N>([&](int i) { exchange_if(is_due, vectors[i][p], vectors[i][q]); });
    });
    unrolled<N>([&](int i) { values[i] *= scale.up; });
    return is_finite && has_converged;
}
