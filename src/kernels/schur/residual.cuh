// Balancing can spoil eigenvectors, as Watkins (2006) showed: it shrinks some rows, whose rounding
// errors then grow back with them. Such a matrix is done again without it.
#pragma once
#include "kernels/schur/eigenvectors.cuh"

// Whether the rows were scaled by enough to do harm.
template <class Group, class T>
SK_INLINE bool is_much_balanced(const Similarity<T> &s)
{
    int reach = 0;
    deal<Group>(s.z.n, [&](int i) { reach = most(reach, most(s.exponent(i), -s.exponent(i))); });
    return s.z.n > 1 && Group::largest(static_cast<float>(reach)) > 1;
}

// Of row i in a combination: from 1/2 to 1 in size, and with no pattern that a matrix might share.
template <class Real>
SK_INLINE Real weight_in(int combination, int i)
{
    const unsigned first = (2U * i + combination + 1) * 0x9e3779b9U;
    const unsigned bits = (first ^ first >> 15) * 0x9e3779b9U >> 16;
    return static_cast<Real>(bits | 0x8000) / (bits & 0x8000 ? 65536 : -65536);
}

// Whether each finished eigenpair fits the given matrix, which `a` holds again, and then loses. Two
// combinations of its rows stand for them all, so this takes no product of matrices.
template <class Group, class T>
SK_INLINE bool has_small_residuals(const Similarity<T> &s)
{
    using Real = RealOf<T>;
    using Wide = Complex<Real>;
    const int n = s.a.n;
    const Real down = Scale<Real>(size_of<Group>(s.a)).down;
    Real norm = 0, worst = 0;
    Group::sync();
    deal<Group>(n, [&](int j) {
        T combined[2] = {};
        Real sum = 0;
#pragma unroll 1
        for (int i = 0; i < n; ++i) {
            const T element = scaled(s.a(i, j), down);
            sum += sum_of_parts(element);
            unrolled<2>([&](int c) {
                combined[c] = add(combined[c], scaled(element, weight_in<Real>(c, i)));
            });
        }
        unrolled<2>([&](int c) { s.a(c, j) = combined[c]; });
        norm = fmax(norm, sum);
    });
    Group::sync();
    deal<Group>(2 * n, [&](int index) {
        const int c = index % 2, j = index / 2;
        const PackedVector<T> x(s.z, s.values, j);
        const Wide value = scaled(s.values[j - x.is_pair], down);
        Wide residual = {};
#pragma unroll 1
        for (int i = 0; x.exists && i < n; ++i) {
            const Wide own = scaled(value, weight_in<Real>(c, i));
            residual = multiply_add(subtract(convert<Wide>(s.a(c, i)), own), x[i], residual);
        }
        worst = fmax(worst, largest_part(residual));
    });
    const Real tolerance = 8 * static_cast<Real>(n) * epsilon<Real> * Group::largest(norm);
    return Group::largest(worst) <= tolerance;
}
