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

// Whether each finished eigenpair fits the given matrix, which `a` holds again, and then loses. The
// rows of a large one are folded onto its first few, so that this takes no product of its size.
template <class Group, class T>
SK_INLINE bool has_small_residuals(const Similarity<T> &s)
{
    using Real = RealOf<T>;
    using Wide = Complex<Real>;
    constexpr int folded = 32;
    const int n = s.a.n;
    // From 1 down to 1/2, and uneven, so that equal errors do not cancel.
    const auto weight = [](int i) {
        return 1 - static_cast<Real>(i / folded * 40503U % 65536) / 131072;
    };
    const Real down = Scale<Real>(size_of<Group>(s.a)).down;
    Real norm = 0, worst = 0;
    Group::sync();
    deal<Group>(n, [&](int j) {
        Real sum = 0;
#pragma unroll 1
        for (int i = 0; i < n; ++i) {
            const T element = scaled(s.a(i, j), down);
            sum += sum_of_parts(element);
            T &total = s.a(i % folded, j);
            total = i < folded ? element : add(total, scaled(element, weight(i)));
        }
        norm = fmax(norm, sum);
    });
    Group::sync();
    deal<Group>(n * least(n, folded), [&](int index) {
        const int row = index / n, j = index % n;
        const PackedVector<T> x(s.z, s.values, j);
        const Wide value = negate(scaled(s.values[j - x.is_pair], down));
        Wide residual = {};
#pragma unroll 1
        for (int i = 0; x.exists && i < n; ++i) {
            const Wide own = scaled(value, i % folded == row ? weight(i) : 0);
            residual = multiply_add(add(convert<Wide>(s.a(row, i)), own), x[i], residual);
        }
        worst = fmax(worst, largest_part(residual));
    });
    const Real tolerance = 8 * static_cast<Real>(n) * epsilon<Real> * Group::largest(norm);
    return Group::largest(worst) <= tolerance;
}
