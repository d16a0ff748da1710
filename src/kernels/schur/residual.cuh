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
    return Group::largest(static_cast<float>(reach)) > 1;
}

// Whether each finished eigenpair fits the given matrix, which `a` holds again, and then loses. One
// uneven combination of the rows stands for them all, so this takes no product of matrices.
template <class Group, class T>
SK_INLINE bool has_small_residuals(const Similarity<T> &s)
{
    using Real = RealOf<T>;
    using Wide = Complex<Real>;
    const int n = s.a.n;
    const auto weight = [](int i) { return 1 - static_cast<Real>((i * 40503U) & 65535) / 131072; };
    const Real down = Scale<Real>(size_of<Group>(s.a)).down;
    Real norm = 0, worst = 0;
    Group::sync();
    deal<Group>(n, [&](int j) {
        T combined = {};
        Real sum = 0;
#pragma unroll 1
        for (int i = 0; i < n; ++i) {
            const T element = scaled(s.a(i, j), down);
            combined = add(combined, scaled(element, weight(i)));
            sum += sum_of_parts(element);
        }
        s.a(0, j) = combined;
        norm = fmax(norm, sum);
    });
    Group::sync();
    deal<Group>(n, [&](int j) {
        const PackedVector<T> x(s.z, s.values, j);
        const Wide value = scaled(s.values[j - x.is_pair], down);
        Wide residual = {};
#pragma unroll 1
        for (int i = 0; x.exists && i < n; ++i) {
            const Wide factor = subtract(convert<Wide>(s.a(0, i)), scaled(value, weight(i)));
            residual = multiply_add(factor, x[i], residual);
        }
        worst = fmax(worst, largest_part(residual));
    });
    const Real tolerance = 8 * static_cast<Real>(n) * epsilon<Real> * Group::largest(norm);
    return Group::largest(worst) <= tolerance;
}
