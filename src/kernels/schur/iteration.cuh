// The implicit QR iteration on a Hessenberg matrix. A real one takes two shifts at once, as Francis
// did, and so stays real.
#pragma once
#include "kernels/schur/balance.cuh"
#include "kernels/schur/pairs.cuh"

// Whether a(k, k - 1) can become zero. The second test, of Ahues and Tisseur (1997), keeps the
// small eigenvalues of a graded matrix.
template <class T, class Real>
SK_INLINE bool is_negligible(Square<T> a, int k, Real floor)
{
    const Real below = sum_of_parts(a(k, k - 1)), own = sum_of_parts(a(k, k));
    if (below <= floor) {
        return true;
    }
    Real beside = sum_of_parts(a(k - 1, k - 1)) + own;
    if (beside == 0) {
        beside = (k > 1 ? sum_of_parts(a(k - 1, k - 2)) : 0) +
                 (k + 1 < a.n ? sum_of_parts(a(k + 1, k)) : 0);
    }
    if (below > epsilon<Real> * beside) {
        return false;
    }
    const Real above = sum_of_parts(a(k - 1, k));
    const Real gap = sum_of_parts(subtract(a(k - 1, k - 1), a(k, k)));
    const Real down = Scale<Real>(fmax(fmax(below, above), fmax(own, gap))).down;
    const auto product = [&](Real x, Real y) { return fmax(x, y) * down * fmin(x, y); };
    return product(below, above) <= fmax(floor, epsilon<Real> * product(own, gap));
}

// The first row of the unreduced window that ends at `high`, which it cuts off from what is above.
template <class Group, class T, class Real>
SK_INLINE int deflate(Square<T> a, int high, Real floor)
{
    const int low =
        1 + find_last<Group>(high, [&](int k) { return is_negligible(a, k + 1, floor); });
    Group::sync();
    if (low > 0 && Group::rank() == 0) {
        a(low, low - 1) = {};
    }
    Group::sync();
    return low;
}

// A rounding of the window's band: to neglect that much is stable, if not always accurate.
template <class Group, class T>
SK_INLINE RealOf<T> rounding_of(Square<T> a, Window w)
{
    RealOf<T> largest = 0;
    deal<Group>(w.size() - 1, [&](int i) {
        const int k = w.low + 1 + i;
        largest = fmax(fmax(largest, largest_part(a(k, k))),
                       fmax(largest_part(a(k, k - 1)), largest_part(a(k - 1, k))));
    });
    return fmax(epsilon<RealOf<T>> * Group::largest(largest), least_significant<RealOf<T>>);
}

// Wilkinson's. It makes no progress on some matrices, such as a cyclic permutation, so every tenth
// is an exceptional one, from each end of the window in turn. Halfway between those it is nudged,
// in case it lies just between two close eigenvalues.
template <class T>
SK_INLINE Complex<RealOf<T>> choose_shift(Square<T> a, Window w, int sweeps)
{
    using Real = RealOf<T>;
    using Shift = Complex<Real>;
    const Shift aside = {Real(0.75), Real(0.66)};
    if (sweeps % 10 == 0) {
        const bool is_top = sweeps % 20 != 0;
        const int outer = is_top ? w.low + 1 : w.high, inner = is_top ? outer + 1 : outer - 1;
        const Real size = sum_of_parts(a(outer, outer - 1)) +
                          (w.size() > 2 ? sum_of_parts(a(inner, inner - 1)) : 0);
        return add(convert<Shift>(a(outer - is_top, outer - is_top)), scaled(aside, size));
    }
    const PairSpectrum<T> spectrum = spectrum_of_pair(a, w.high - 1);
    const T last = a(w.high, w.high);
    const Shift shift =
        spectrum.spread == 0
            ? convert<Shift>(add(last, spectrum.near))
            : Shift{real_part(add(a(w.high - 1, w.high - 1), last)) / 2, spectrum.spread};
    const Real nudge =
        sweeps % 10 == 5 && w.size() > 2 ? sum_of_parts(a(w.high - 1, w.high - 2)) : 0;
    return add(shift, scaled(aside, nudge / 2));
}

// A multiple of the window's first column of a - shift, or for a real matrix of that times its
// conjugate.
template <class T, int Length>
SK_INLINE void start_bulge(Square<T> a, int k, Complex<RealOf<T>> shift, T (&x)[Length])
{
    if constexpr (is_complex<T>) {
        x[0] = subtract(a(k, k), shift);
        x[1] = a(k + 1, k);
    } else {
        const T gap = a(k, k) - shift.real;
        const T down = Scale<T>(fabs(gap) + fabs(shift.imag) + fabs(a(k + 1, k))).down;
        const T below = a(k + 1, k) * down;
        x[0] = below * a(k, k + 1) + gap * down * gap + shift.imag * down * shift.imag;
        x[1] = below * (gap + (a(k + 1, k + 1) - shift.real));
        x[2] = below * a(k + 2, k + 1);
    }
}

// Chases a bulge down the window. What lies outside it matters only if there are vectors.
template <class Group, class T>
SK_INLINE void sweep(const Similarity<T> &s, Window w, Complex<RealOf<T>> shift)
{
    constexpr int bulge = is_complex<T> ? 2 : 3;
    const Square<T> a = s.a;
    const int first = s.z.n > 0 ? 0 : w.low, end = s.z.n > 0 ? a.n : w.high + 1;
    T x[bulge];
    start_bulge(a, w.low, shift, x);
    Group::sync();
#pragma unroll 1
    for (int k = w.low; k < w.high; ++k) {
        const int length = bulge == 2 || k + 1 == w.high ? 2 : bulge;
        if (k > w.low) {
            unrolled<bulge>([&](int i) { x[i] = i < length ? a(k + i, k - 1) : T{}; });
        }
        const ShortReflector<T, bulge> reflector(x, length);
        map_rows<Group>(a, reflector, k, k, end);
        Group::sync();
        map_columns<Group>(a, reflector, k, first, least(k + bulge, w.high) + 1);
        map_columns<Group>(s.z, reflector, k, 0, s.z.n);
        if (k > w.low) {
            deal<Group>(length,
                        [&](int i) { a(k + i, k - 1) = pick(i == 0, reflector.head, T{}); });
        }
        Group::sync();
    }
}

// Brings the rows from `high` up to `last` into Schur's form; those under them have it. False if
// that takes too many sweeps. It is one loop, so that lone lanes need not keep to the same row.
template <class Group, class T>
SK_INLINE bool iterate(const Similarity<T> &s, int high, int last)
{
    using Real = RealOf<T>;
    constexpr int widest_block = is_complex<T> ? 1 : 2, patience = 30;
    Window w = {0, high - ends_pair(s.a, high + 1)};
    Real floor = least_significant<Real>;
#pragma unroll 1
    for (int sweeps = 1;; ++sweeps) {
#pragma unroll 1
        for (; w.high >= last; w.high = w.low - 1) {
            w.low = deflate<Group>(s.a, w.high, floor);
            if (w.size() > widest_block) {
                break;
            }
            if constexpr (!is_complex<T>) {
                if (w.size() == 2) {
                    standardize_pair<Group>(s, w.low);
                }
            }
            sweeps = 1;
            floor = least_significant<Real>;
        }
        if (w.high < last || sweeps > patience * most(s.a.n, 10)) {
            return w.high < last;
        }
        // A bulge can underflow on its way, and never reach an element that is nearly negligible.
        floor = sweeps > patience ? rounding_of<Group>(s.a, w) : floor;
        sweep<Group>(s, w, choose_shift(s.a, w, sweeps));
    }
}
