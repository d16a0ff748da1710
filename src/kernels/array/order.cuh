// NumPy's order of numbers: complex ones go by their real parts first, and NaN sorts last.
#pragma once
#include "kernels/base/magnitudes.cuh"

// The type that a value is compared and computed in, where integers keep their width and sign.
template <class T>
using Plain = Either<is_same<T, Half>, float, Either<is_same<T, Bool>, bool, T>>;

template <class T>
SK_INLINE Plain<T> plain(T x)
{
    return convert<Plain<T>>(x);
}

// && and || can become branches, and a branch keeps the next term's load from starting early.
SK_INLINE bool both(bool x, bool y)
{
    return x & y;
}

SK_INLINE bool either(bool x, bool y)
{
    return x | y;
}

template <class T>
SK_INLINE bool holds_nan(T x)
{
    if constexpr (is_inexact<T>) {
        return either(isnan(real_part(x)), isnan(imaginary_part(x)));
    } else {
        return false;
    }
}

// A signed and an unsigned integer are compared by their values.
template <class A, class B>
SK_INLINE bool is_equal(A x, B y)
{
    if constexpr (is_complex<A>) {
        return both(x.real == y.real, x.imag == y.imag);
    } else if constexpr (is_same<A, B>) {
        return x == y;
    } else {
        return both(Working<A>(x) == Working<B>(y), static_cast<long long>(x) >= 0);
    }
}

// False if either holds NaN.
template <class A, class B>
SK_INLINE bool is_less(A x, B y)
{
    if constexpr (is_complex<A>) {
        return either(both(x.real < y.real, !either(isnan(x.imag), isnan(y.imag))),
                      both(x.real == y.real, x.imag < y.imag));
    } else if constexpr (is_same<A, B>) {
        return x < y;
    } else if constexpr (is_signed_integer<A>) {
        return either(x < 0, static_cast<B>(x) < y);
    } else {
        return both(y > 0, x < static_cast<A>(y));
    }
}

// Whether x takes the place of y as the greatest, or the least. The first NaN wins.
template <bool Greatest, class T>
SK_INLINE bool beats(T x, T y)
{
    if constexpr (is_inexact<T> && !is_complex<T>) {
        return both(!(Greatest ? x <= y : x >= y), !isnan(y));
    } else {
        return either(both(holds_nan(x), !holds_nan(y)), Greatest ? is_less(y, x) : is_less(x, y));
    }
}

// For users' numbers, which may have been negated: see opaque_choice.
template <class T>
SK_INLINE T choose(bool takes_first, T first, T second)
{
    if constexpr (is_signed_integer<T> && sizeof(T) <= sizeof(int)) {
        return static_cast<T>(opaque_choice(takes_first, first, second));
    } else {
        return pick(takes_first, first, second);
    }
}

// Whether x sorts before y. The complex order is R + Rj, R + NaN j, NaN + Rj, NaN + NaN j.
template <class T>
SK_INLINE bool precedes(T x, T y)
{
    if constexpr (is_complex<T>) {
        const int x_class = 2 * isnan(x.real) + isnan(x.imag);
        const int y_class = 2 * isnan(y.real) + isnan(y.imag);
        return x_class != y_class ? x_class < y_class
                                  : x.real < y.real || (!(x.real > y.real) && x.imag < y.imag);
    } else {
        return both(!(plain(x) >= plain(y)), !holds_nan(plain(x)));
    }
}
