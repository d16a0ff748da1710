// Balancing can spoil eigenvectors, as Watkins (2006) showed: it shrinks some rows, whose rounding
// errors then grow back with them. Those vectors are found anew, by inverse iteration on the given
// matrix. The eigenvalues stay, since the small ones owe their digits to the balancing.
#pragma once
#include "kernels/schur/eigenvectors.cuh"
#include "kernels/schur/hessenberg.cuh"

// Whether the rows were scaled by enough to do harm.
template <class Group, class T>
SK_INLINE bool is_much_balanced(const Similarity<T> &s)
{
    float reach = 0;
    deal<Group>(s.z.n,
                [&](int i) { reach = fmax(reach, fabs(static_cast<float>(s.exponent(i)))); });
    return Group::largest(reach) > 1;
}

// A finished eigensystem, whose `a` is the given matrix again. The balancing's integers are free.
template <class T>
struct Mending : Similarity<T> {
    using Real = RealOf<T>;
    using Wide = Complex<Real>;

    SK_INLINE Wide &line(int i) const { return this->spare[i]; }
    SK_INLINE Wide &tau(int k) const { return this->spare[this->a.n + k]; }
    SK_INLINE Real &tolerance() const { return tau(this->a.n - 1).real; } // no column has that tau
    SK_INLINE int &is_spoiled(int j) const { return this->origin(j); }
    SK_INLINE int &has_swapped(int k) const { return this->exponent(k); }

    SK_INLINE PackedVector<T> vector(int j) const { return {this->z, this->values, j}; }
    SK_INLINE Wide value_of(PackedVector<T> x) const
    {
        return scaled(this->values[x.j - x.is_pair], power_of_two<Real>(-this->scale()));
    }
};

// From 1 down to 1/2, with no pattern that a matrix is likely to share.
template <class Real>
SK_INLINE Real uneven(unsigned i)
{
    return 1 - static_cast<Real>(i * i * 2654435761U >> 16) / 131072;
}

// Scales `a`, and returns whether any vector misses it. The rows of a large matrix are folded onto
// its first few, so that this takes no product of its size.
template <class Group, class T>
SK_INLINE bool find_spoiled_vectors(const Mending<T> &m)
{
    using Real = RealOf<T>;
    using Wide = Complex<Real>;
    constexpr int folded = 32;
    const int n = m.a.n;
    const Scale<Real> scale(size_of<Group>(m.a));
    Real norm = 0;
    Group::sync();
    deal<Group>(n, [&](int j) {
        Real sum = 0;
        for_each_turn(
            0, n, [&](int i) { sum += sum_of_parts(m.a(i, j) = scaled(m.a(i, j), scale.down)); });
        norm = fmax(norm, sum);
        m.is_spoiled(j) = false;
    });
    const Real tolerance = 8 * static_cast<Real>(n) * epsilon<Real> * Group::largest(norm);
    if (Group::rank() == 0) {
        m.scale() = scale.exponent;
        m.tolerance() = tolerance;
    }
    bool has_found = false;
    for_each_turn(0, least(n, folded), [&](int row) {
        const auto weight = [&](int i) { return i % folded == row ? uneven<Real>(i / folded) : 0; };
        deal<Group>(n, [&](int j) {
            T sum = {};
            for_each_turn(0, ceil_div(n - row, folded), [&](int fold) {
                sum = add(sum, scaled(m.a(row + fold * folded, j), uneven<Real>(fold)));
            });
            m.line(j) = convert<Wide>(sum);
        });
        Group::sync();
        deal<Group>(n, [&](int j) {
            const PackedVector<T> x = m.vector(j);
            const Wide value = m.value_of(x);
            Wide residual = {};
            for_each_turn(0, x.exists ? n : 0, [&](int i) {
                residual =
                    multiply_add(subtract(m.line(i), scaled(value, weight(i))), x[i], residual);
            });
            has_found |= m.is_spoiled(j) |= largest_part(residual) > tolerance;
        });
        Group::sync();
    });
    return Group::largest(static_cast<float>(has_found)) != 0;
}

template <class Group, class T>
SK_INLINE void reduce_given_column(const Mending<T> &m, int k)
{
    if (k + 1 < m.a.n) {
        const T tau = reduce_column<Group, true>(m.a, {}, k);
        if (Group::rank() == 0) {
            m.tau(k) = convert<Complex<RealOf<T>>>(tau);
        }
        Group::sync();
    }
}

// Overwrites x with the solution of (H - value) y = x, times the power of two that it returns. As
// in Henry (1994), the columns are eliminated from the last on, so only one of them need be stored.
template <class Group, class T>
SK_INLINE RealOf<T> solve_shifted(const Mending<T> &m, PackedVector<T> x)
{
    using Real = RealOf<T>;
    using Wide = Complex<Real>;
    const int n = m.a.n;
    const Wide value = m.value_of(x);
    const auto shifted = [&](int i, int j) {
        return subtract(convert<Wide>(m.a(i, j)), pick(i == j, value, Wide{}));
    };
    Real shrunk = 1;
    deal<Group>(n, [&](int i) { m.line(i) = shifted(i, n - 1); });
    Group::sync();
#pragma unroll 1
    for (int k = n - 1; k >= 0; --k) {
        Wide pivot = m.line(k), other = k > 0 ? shifted(k, k - 1) : Wide{};
        const bool swaps = sum_of_parts(other) > sum_of_parts(pivot);
        exchange_if(swaps, pivot, other);
        const Divisor<Wide> divisor(floored(pivot, value));
        const Wide multiplier = negate(divisor.estimate(other)), y = divisor.estimate(x[k]);
        const Real shrink = Scale<Real>(fmax(largest_part(y), Real{1})).down;
        shrunk *= shrink;
        Group::sync();
        deal<Group>(n, [&](int i) {
            Wide element = i == k ? y : x[i];
            if (i < k) {
                Wide of_pivot = m.line(i), of_other = shifted(i, k - 1);
                exchange_if(swaps, of_pivot, of_other);
                m.line(i) = multiply_add(multiplier, of_pivot, of_other);
                element = multiply_add(negate(y), of_pivot, element);
            } else if (i == k) {
                m.line(k) = multiplier;
                m.has_swapped(k) = swaps;
            }
            x.set(i, scaled(element, shrink));
        });
        Group::sync();
    }
    for_each_turn(1, Group::rank() == 0 ? n : 0, [&](int k) { // undoes the steps on the columns
        Wide earlier = x[k - 1], later = multiply_add(m.line(k), earlier, x[k]);
        exchange_if(m.has_swapped(k), earlier, later);
        x.set(k - 1, earlier);
        x.set(k, later);
    });
    Group::sync();
    return shrunk;
}

// From the basis of Hessenberg's form to the given one.
template <class Group, class T>
SK_INLINE void reflect_back(const Mending<T> &m, PackedVector<T> x)
{
    using Wide = Complex<RealOf<T>>;
#pragma unroll 1
    for (int k = m.a.n - 3; k >= 0; --k) {
        const int length = m.a.n - 1 - k;
        const auto v = [&](int i) {
            return i == 0 ? Wide{1, 0} : convert<Wide>(m.a(k + 1 + i, k));
        };
        Wide sum = {};
        deal<Group>(length, [&](int i) { sum = multiply_add(conjugate(v(i)), x[k + 1 + i], sum); });
        const Wide weight = multiply(m.tau(k), {-Group::sum(sum.real), -Group::sum(sum.imag)});
        deal<Group>(length,
                    [&](int i) { x.set(k + 1 + i, multiply_add(v(i), weight, x[k + 1 + i])); });
        Group::sync();
    }
}

// Each vector has starts of its own, so that equal eigenvalues get different ones. False if none of
// them grows enough: the balancing has then spoiled the eigenvalue too.
template <class Group, class T>
SK_INLINE bool mend_vector(const Mending<T> &m, int j)
{
    using Real = RealOf<T>;
    constexpr int attempts = 4;
    const int n = m.a.n;
    const PackedVector<T> x = m.vector(j);
#pragma unroll 1
    for (int attempt = 1; m.is_spoiled(j) && attempt <= attempts; ++attempt) {
        deal<Group>(n, [&](int i) {
            x.set(i, {4 * uneven<Real>((j + 1) * 7919U + (i + 1) * attempt * 389U) - 3, 0});
        });
        const Real residual = solve_shifted<Group>(m, x) * sqrt(static_cast<Real>(n));
        Real squares = 0;
        deal<Group>(n, [&](int i) { squares = plus_squared(x[i], squares); });
        const Real length = sqrt(Group::sum(squares));
        Group::sync();
        if (is_finite(length) && residual < m.tolerance() * length) {
            reflect_back<Group>(m, x);
            if (Group::rank() == 0) {
                normalize_vector(x, [](int) { return 0; });
            }
            Group::sync();
            return true;
        }
    }
    return !m.is_spoiled(j);
}
