// The square root of a complex upper triangle, in place, after Bjorck and Hammarling (1983).
#pragma once
#include "kernels/schur/pairs.cuh"

// Takes the diagonals from `first` up to `end`. Between two zero eigenvalues a root needs a zero,
// for which the rounding of Schur's form may pass. False if there is no root.
template <class Group, class T>
SK_INLINE bool take_triangular_root(const Similarity<T> &s, int first, int end)
{
    using Real = RealOf<T>;
    const Square<T> u = s.a;
    if (first == 0) {
        const Real size = size_of<Group>(u);
        if (isinf(size)) {
            return false;
        }
        Group::sync();
        if (Group::rank() == 0) {
            s.scale() = exponent_of(size);
        }
        deal<Group>(u.n, [&](int i) { u(i, i) = principal_root(u(i, i)); });
        Group::sync();
    }
    const Real noise = ldexp(4 * static_cast<Real>(u.n) * epsilon<Real>, s.scale());
    bool has_failed = false;
#pragma unroll 1
    for (int distance = most(first, 1); distance < end; ++distance) {
        deal<Group>(u.n - distance, [&](int i) {
            const int j = i + distance;
            T rest = u(i, j);
#pragma unroll 1
            for (int k = i + 1; k < j; ++k) {
                rest = multiply_add(negate(u(i, k)), u(k, j), rest);
            }
            const T sum = add(u(i, i), u(j, j));
            u(i, j) = is_zero(sum) ? T{} : divide(rest, sum);
            has_failed |= is_zero(sum) ? !(largest_part(rest) <= noise)
                                       : size_word(u(i, j)) >= infinite_word<Real>;
        });
        Group::sync();
    }
    return Group::largest(static_cast<float>(has_failed)) == 0;
}
