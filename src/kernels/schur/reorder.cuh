// Moves chosen eigenvalues to the top of Schur's form, by swapping neighbouring blocks after Bai
// and Demmel (1993).
#pragma once
#include "kernels/schur/eigenvectors.cuh"

// The eigenvector of the block of q rows that follows p rows from k, within those rows. Its real
// and imaginary parts span the block's subspace.
template <class T>
SK_INLINE void find_lower_vector(Square<T> t, int k, int p, int q, Complex<RealOf<T>> (&x)[4])
{
    using Wide = Complex<RealOf<T>>;
    const Wide value = eigenvalue_at(t, k + p);
    const Wide parts = q == 2 ? own_vector(t, k + p, value.imag) : Wide{1, 0};
    const Wide own[2] = {{parts.real, 0}, {0, parts.imag}};
    Wide side[2] = {};
    unrolled<4>([&](int index) {
        const int i = index / 2, j = index % 2;
        if (i < p && j < q) {
            side[i] = multiply_add(convert<Wide>(negate(t(k + i, k + p + j))), own[j], side[i]);
        }
    });
    const BlockSolution<T> found(t, k, p, value, side);
    const Wide first = scaled(own[0], found.shrink), second = scaled(own[1], found.shrink);
    x[0] = found.y[0];
    x[1] = pick(p == 2, found.y[1], first);
    x[2] = pick(p == 2, first, second);
    x[3] = pick(p == 2, second, Wide{});
}

// Of the p and then q rows from k. False if their eigenvalues are too close to be swapped stably.
template <class Group, class T>
SK_INLINE bool swap_blocks(const Similarity<T> &s, int k, int p, int q)
{
    using Real = RealOf<T>;
    const Square<T> t = s.a;
    const int length = p + q;
    const T upper = t(k, k), lower = t(k + p, k + p);
    const Square<T> both = {&t(k, k), length, t.pitch};
    const Real tolerance = fmax(32 * epsilon<Real> * size_of<Group>(both), least_significant<Real>);

    Complex<Real> vector[4];
    find_lower_vector(t, k, p, q, vector);
    T x[4], next[4];
    unrolled<4>([&](int i) {
        x[i] = convert<T>(vector[i]);
        next[i] = convert<T>(vector[i].imag);
    });
#pragma unroll 1
    for (int column = 0; column < q; ++column) { // the QR factorization of that basis
        const ShortReflector<T, 4> reflector(x, length - column);
        Group::sync();
        map_rows<Group>(t, reflector, k + column, k, t.n);
        Group::sync();
        map_columns<Group>(t, reflector, k + column, 0, k + length);
        map_columns<Group>(s.z, reflector, k + column, 0, s.z.n);
        reflector.template apply<false>([&](int i) -> T & { return next[i]; });
        unrolled<3>([&](int i) { x[i] = next[i + 1]; });
        x[3] = {};
    }
    Group::sync();

    Real left_over = 0;
    deal<Group>(p * q, [&](int index) {
        T &element = both(q + index / q, index % q);
        left_over = fmax(left_over, largest_part(element));
        element = {};
    });
    if (Group::rank() == 0) { // a lone eigenvalue keeps its bits
        t(k, k) = q == 1 ? lower : t(k, k);
        t(k + q, k + q) = p == 1 ? upper : t(k + q, k + q);
    }
    deal<Group>(length, [&](int i) { s.chosen[k + i] = convert<T>(i < q); });
    Group::sync();
    if constexpr (!is_complex<T>) {
#pragma unroll 1
        for (int block = 0; block < 2; ++block) {
            if ((block == 0 ? q : p) == 2) {
                standardize_pair<Group>(s, k + block * q);
            }
        }
    }
    return Group::largest(left_over) <= tolerance;
}

// If the block that starts at that row is chosen, it joins the chosen ones above it, which are at
// the top. A pair may part into real values on the way.
template <class Group, class T>
SK_INLINE bool raise_block(const Similarity<T> &s, int row)
{
    const int last = row + ends_pair(s.a, row + 1);
#pragma unroll 1
    for (int k = most(row, 1); k <= last;) {
        if (is_zero(s.chosen[k]) || !is_zero(s.chosen[k - 1]) || ends_pair(s.a, k)) {
            ++k;
            continue;
        }
        const int p = 1 + ends_pair(s.a, k - 1);
        if (!swap_blocks<Group>(s, k - p, p, 1 + ends_pair(s.a, k + 1))) {
            return false;
        }
        k = most(k - p, 1);
    }
    return true;
}
