// What lone_eigh.cuh and lone_svd.cuh share. They serve a lane that is alone, in its registers. As
// with a team, each value is resolved to a rounding of the largest.
#pragma once
#include "kernels/team/matrix.cuh"

constexpr int lone_sweeps = 30; // at most; a finite matrix needs far fewer

// The same methods in double precision settle most badly scaled matrices of single precision, and
// are many times quicker than the careful one. This is their sk_screening's least_ratio.
constexpr double widened_ratio = 0x1p-26;

template <class T>
using Widened = Either<is_complex<T>, Complex<double>, double>;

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
