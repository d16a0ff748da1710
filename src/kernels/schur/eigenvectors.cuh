// Eigenvectors from Schur's form. A real matrix's are held as in LAPACK: the first vector of a
// conjugate pair has its real part in the first column, and its imaginary part in the second.
#pragma once
#include "kernels/schur/pairs.cuh"

// A pivot that is only rounding of the eigenvalue is replaced by a rounding, so that a defective
// matrix gives nearly parallel vectors.
template <class Real>
SK_INLINE Complex<Real> floored(Complex<Real> pivot, Complex<Real> value)
{
    const Real floor = fmax(epsilon<Real> * sum_of_parts(value), least_significant<Real>);
    return pick(sum_of_parts(pivot) < floor, Complex<Real>{floor, 0}, pivot);
}

// Solves (block - value) y = shrink * side, for the one or two rows of t from k on. `shrink` is a
// power of two that keeps y under about 32.
template <class T>
struct BlockSolution {
    using Real = RealOf<T>;
    using Wide = Complex<Real>;
    Wide y[2];
    Real shrink;

    SK_INLINE BlockSolution(Square<T> t, int k, int rows, Wide value, const Wide (&side)[2])
        : y{side[0], side[1]}, shrink(1)
    {
        Wide a = subtract(convert<Wide>(t(k, k)), value);
        if (is_complex<T> || rows == 1) {
            a = floored(a, value);
            make_room(exponent_of(y[0]) - exponent_of(a));
            y[0] = divide(y[0], a);
            return;
        }
        // Complete pivoting. The diagonal of a standard block is constant.
        Wide b = convert<Wide>(t(k, k + 1)), c = convert<Wide>(t(k + 1, k)), d = a;
        const bool takes_c = fabs(c.real) > fmax(fabs(b.real), sum_of_parts(a));
        const bool takes_b = !takes_c && fabs(b.real) > sum_of_parts(a);
        exchange_if(takes_c, a, c);
        exchange_if(takes_c, b, d);
        exchange_if(takes_c, y[0], y[1]);
        exchange_if(takes_b, a, b);
        exchange_if(takes_b, c, d);
        a = floored(a, value);
        const Wide multiplier = negate(divide(c, a));
        d = floored(multiply_add(multiplier, b, d), value);
        y[1] = multiply_add(multiplier, y[0], y[1]);
        make_room(most(exponent_of(y[0]) - exponent_of(a), exponent_of(y[1]) - exponent_of(d)));
        y[1] = divide(y[1], d);
        y[0] = subtract(divide(y[0], a), multiply(divide(b, a), y[1]));
        exchange_if(takes_b, y[0], y[1]);
    }

private:
    SK_INLINE void make_room(int exponent)
    {
        if (exponent > 2) {
            shrink = ldexp(Real{1}, -exponent);
            unrolled<2>([&](int i) { y[i] = times_power_of_two(y[i], -exponent); });
        }
    }
};

// The eigenvector of a standard block at row k, for the value above the axis, is (real, i imag).
template <class T, class Real>
SK_INLINE Complex<Real> own_vector(Square<T> t, int k, Real spread)
{
    const Real b = real_part(t(k, k + 1)), c = real_part(t(k + 1, k));
    return fabs(b) >= fabs(c) ? Complex<Real>{1, spread / b} : Complex<Real>{-spread / c, 1};
}

// The vector that ends in column j. The first column of a pair ends none.
template <class T>
struct PackedVector {
    using Wide = Complex<RealOf<T>>;
    Square<T> x;
    int j;
    bool exists, is_pair;

    SK_INLINE PackedVector(Square<T> x, const Wide *values, int j)
        : x(x), j(j), exists(is_complex<T> || !(values[j].imag > 0)),
          is_pair(!is_complex<T> && j > 0 && values[j].imag < 0)
    {
    }
    SK_INLINE Wide operator[](int i) const
    {
        return is_pair ? Wide{real_part(x(i, j - 1)), real_part(x(i, j))} : convert<Wide>(x(i, j));
    }
    SK_INLINE void set(int i, Wide element) const
    {
        x(i, j - is_pair) = convert<T>(element);
        if (is_pair) {
            x(i, j) = convert<T>(element.imag);
        }
    }
};

// Replaces the block row that ends at row i with that row of every eigenvector of the triangle, as
// the rows under it have been. The last columns come first, since they read all that is before
// them.
template <class Group, class T>
SK_INLINE void substitute_row(const Similarity<T> &s, int i)
{
    using Wide = Complex<RealOf<T>>;
    const Square<T> t = s.a;
    const PackedVector<T> own(t, s.values, i);
    if (!own.exists) {
        return;
    }
    const int rows = 1 + own.is_pair, top = i + 1 - rows;
#pragma unroll 1
    for (int last = t.n - 1; last > i; last -= Group::size()) {
        const PackedVector<T> x(t, s.values, most(last - Group::rank(), i));
        const bool is_due = x.j > i && x.exists;
        Wide side[2] = {};
#pragma unroll 1
        for (int k = i + 1; is_due && k <= x.j; ++k) {
            const Wide known = negate(x[k]);
            unrolled<(is_complex<T> ? 1 : 2)>([&](int r) {
                if constexpr (is_complex<T>) {
                    side[r] = multiply_add(t(top, k), known, side[r]);
                } else if (r < rows) {
                    side[r] = add(side[r], scaled(known, t(top + r, k)));
                }
            });
        }
        const BlockSolution<T> found(t, top, rows, s.values[x.j - x.is_pair], side);
        Group::sync();
        if (is_due) {
            x.set(top, found.y[0]);
            if (rows == 2) {
                x.set(i, found.y[1]);
            }
#pragma unroll 1
            for (int k = i + 1; found.shrink != 1 && k <= x.j; ++k) {
                x.set(k, scaled(x[k], found.shrink));
            }
        }
    }
    Group::sync();
    if (Group::rank() == 0) {
        const Wide parts = own.is_pair ? own_vector(t, top, s.values[top].imag) : Wide{1, 0};
        own.set(i, {0, parts.imag});
        own.set(top, {parts.real, 0});
    }
    Group::sync();
}

// Makes those columns of z the product of z and the triangle, as the later ones have been made.
template <class Group, class T>
SK_INLINE void transform_columns(const Similarity<T> &s, int first, int end)
{
    deal<Group>(s.z.n, [&](int i) {
#pragma unroll 1
        for (int j = end - 1; j >= first; --j) {
            T sum = {};
#pragma unroll 2
            for (int k = 0; k <= j; ++k) {
                sum = multiply_add(s.z(i, k), s.a(k, j), sum);
            }
            s.z(i, j) = sum;
        }
    });
    Group::sync();
}

// Scales element i by 2 to exponent(i), and then gives the vector length 1 and a largest element
// that is real.
template <class T, class Exponent>
SK_INLINE void normalize_vector(PackedVector<T> x, Exponent exponent)
{
    using Real = RealOf<T>;
    using Wide = Complex<Real>;
    int top = -(1 << 30), leader = 0;
#pragma unroll 1
    for (int i = 0; i < x.x.n; ++i) {
        top = is_zero(x[i]) ? top : most(top, exponent_of(x[i]) + exponent(i));
    }
    // Kahan's sum: the roundings of many equal terms would all go one way.
    Real sum = 0, excess = 0, largest = 0;
#pragma unroll 1
    for (int i = 0; i < x.x.n; ++i) {
        x.set(i, times_power_of_two(x[i], exponent(i) - top));
        const Real square = squared(x[i]), term = square - excess, next = sum + term;
        excess = (next - sum) - term;
        sum = next;
        leader = square > largest ? i : leader;
        largest = fmax(largest, square);
    }
    const Real length = sqrt(sum), size = sqrt(largest);
    const Wide phase = map_parts(conjugate(x[leader]), [&](Real part) { return part / size; });
    const bool turns = is_complex<T> || x.is_pair;
    const Wide factor = scaled(pick(turns, phase, Wide{1, 0}), 1 / length);
#pragma unroll 1
    for (int i = 0; i < x.x.n; ++i) {
        x.set(i,
              i == leader ? Wide{(turns ? size : x[i].real) / length, 0} : multiply(x[i], factor));
    }
}

// Element i of eigenvector j, as the caller gets it. It is NaN in both parts if its value is.
template <class T>
SK_INLINE Complex<RealOf<T>> unpacked(Square<T> z, const Complex<RealOf<T>> *values, int i, int j)
{
    if constexpr (is_complex<T>) {
        return z(i, j);
    } else {
        const T side = values[j].imag;
        return side > 0   ? Complex<T>{z(i, j), z(i, j + 1)}
               : side < 0 ? Complex<T>{z(i, j - 1), -z(i, j)}
                          : Complex<T>{z(i, j), side};
    }
}
