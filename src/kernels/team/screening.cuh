// Which matrices the fast routes for eigenvalues and singular values leave to careful.cu. Each is
// judged by its own elements and by the values that were found for it.
#pragma once
#include "kernels/base/exponents.cuh"
#include "kernels/base/groups.cuh"
#include "kernels/careful/careful.h"

// See sk_marks.
template <class Real>
SK_INLINE Real mark()
{
    return -infinity<Real>();
}

// On one matrix, by a fast route.
struct Verdict {
    bool has_failed, is_due; // for the careful method

    SK_INLINE bool is_marked() const { return is_due && !has_failed; }
};

// Singular values up to this count as zero.
template <class Real>
SK_INLINE Real cutoff_for(double rcond, Real largest)
{
    return static_cast<Real>(rcond * largest);
}

// The sizes that is_badly_scaled asks for, of a matrix at hand.
template <class A, int M = A::rows, int N = A::columns>
struct SizesOf {
    static constexpr int lines = M + N, diagonal_length = M == N ? N : 0, diagonals = 2;
    A a;

    // The rows, and then the columns.
    SK_INLINE auto line(int i) const
    {
        const bool is_row = i < M;
        auto size = diagonal(0, 0) * 0;
#pragma unroll 4
        for (int j = 0; j < M + is_row * (N - M); ++j) {
            size = fmax(size, largest_part(a(is_row ? i : j, is_row ? j : i - M)));
        }
        return size;
    }
    // The main one, or the next, which wraps round.
    SK_INLINE auto diagonal(int which, int i) const
    {
        return largest_part(a(i, i + which < N ? i + which : 0));
    }
};

template <class A>
SK_INLINE SizesOf<A> sizes_of(A a)
{
    return {a};
}

// Whether some of the n values are too small to have been resolved, and the scaling of the matrix
// may be why. If it is not, the elements do not determine them any better. A value that has
// overflowed counts too, since it may have done so by a rounding.
template <class Group, class Values, class Sizes>
SK_INLINE bool is_badly_scaled(const sk_screening &screening, int n, Values values, Sizes sizes)
{
    using Real = decltype(sizes.line(0));
    const auto limit = static_cast<Real>(screening.least_ratio);
    const auto spectrum = find_extremes<Group, 4>(n, Real{-1}, values);
    const bool is_wide = spectrum.smallest < limit * spectrum.largest;
    bool is_graded = false;
    if (Group::must_join(is_wide)) {
        // In D A D, the values are spread as the squares of the lines' sizes can be.
        const auto lines =
            find_extremes<Group>(sizes.lines, Real{0}, [&](int i) { return sizes.line(i); });
        // Every line can have a large element, and yet no diagonal have only large ones. One
        // diagonal would often have a small element by chance.
        Real smallest = 0;
        for (int which = 0; which < Sizes::diagonals; ++which) {
            const auto size = [&](int i) { return sizes.diagonal(which, i); };
            smallest = fmax(smallest,
                            find_extremes<Group>(sizes.diagonal_length, Real{-1}, size).smallest);
        }
        const Real by_diagonal =
            fmax(spectrum.smallest / spectrum.largest, smallest / lines.largest);
        is_graded = squared(lines.smallest / lines.largest) < limit ||
                    by_diagonal * static_cast<Real>(n) < limit;
    }
    return (is_wide && is_graded) || isinf(spectrum.largest);
}

// For pinv and lstsq: whether a singular value that counts may be rounding error, or the numbers
// near the ends of the range. `side_size` is that of b's largest element.
template <class Group, class Values, class Real>
SK_INLINE bool defeats_fit(const sk_screening &screening, int n, Values values, Real side_size,
                           bool assumes_full_rank)
{
    constexpr Real tiny = least_normal<Real> / epsilon<Real>, huge = 1 / tiny;
    const Real cutoff = cutoff_for(screening.rcond, values(0));
    const Real weakest = find_extremes<Group, 4>(n, cutoff, values).smallest;
    return (assumes_full_rank && !(values(n - 1) > cutoff)) ||
           weakest <= static_cast<Real>(screening.noise) * values(0) || weakest < tiny ||
           side_size > huge * fmin(weakest, Real{1}) || (side_size != 0 && side_size < tiny);
}
