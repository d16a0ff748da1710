// Real and complex floating-point numbers, treated alike.
#pragma once
#include "kernels/base/numbers.cuh"

template <class T>
SK_INLINE auto real_part(T x)
{
    if constexpr (is_complex<T>) {
        return x.real;
    } else {
        return x;
    }
}

template <class T>
using RealOf = decltype(real_part(T{}));

template <class T>
SK_INLINE RealOf<T> imaginary_part(T x)
{
    if constexpr (is_complex<T>) {
        return x.imag;
    } else {
        return 0;
    }
}

// Applies a function of a real number to each part.
template <class T, class Function>
SK_INLINE T map_parts(T x, Function function)
{
    if constexpr (is_complex<T>) {
        return {function(x.real), function(x.imag)};
    } else {
        return function(x);
    }
}

template <class T>
SK_INLINE T scaled(T x, RealOf<T> factor)
{
    return map_parts(x, [factor](RealOf<T> part) { return part * factor; });
}

template <class T>
SK_INLINE T conjugate(T x)
{
    return apply_flags(x, SK_CONJUGATED);
}

template <class T>
SK_INLINE bool is_zero(T x)
{
    return real_part(x) == 0 && imaginary_part(x) == 0;
}

// CUDA's hypot can round the largest number up to infinity, though the other side adds nothing.
template <class Real>
SK_INLINE Real hypotenuse(Real x, Real y)
{
    const Real larger = fmax(fabs(x), fabs(y));
    return fmin(fabs(x), fabs(y)) < larger * Real(0x1p-27) ? larger : hypot(x, y);
}

template <class T>
SK_INLINE RealOf<T> magnitude(T x)
{
    if constexpr (is_complex<T>) {
        return hypotenuse(x.real, x.imag);
    } else {
        return fabs(x);
    }
}

// Within a factor of 1.5 of the magnitude.
template <class T>
SK_INLINE RealOf<T> largest_part(T x)
{
    if constexpr (is_complex<T>) {
        return fmax(fabs(x.real), fabs(x.imag));
    } else {
        return fabs(x);
    }
}

// LAPACK's cabs1.
template <class T>
SK_INLINE RealOf<T> sum_of_parts(T x)
{
    if constexpr (is_complex<T>) {
        return fabs(x.real) + fabs(x.imag);
    } else {
        return fabs(x);
    }
}

// The square of the magnitude.
template <class T>
SK_INLINE RealOf<T> squared(T x)
{
    if constexpr (is_complex<T>) {
        return x.real * x.real + x.imag * x.imag;
    } else {
        return x * x;
    }
}

// squared(x) + sum, grouped so that it compiles to fused operations alone.
template <class T>
SK_INLINE RealOf<T> plus_squared(T x, RealOf<T> sum)
{
    if constexpr (is_complex<T>) {
        return (sum + x.real * x.real) + x.imag * x.imag;
    } else {
        return sum + x * x;
    }
}

// By value: a choice between two elements of an array would take it out of the registers.
template <class T>
SK_INLINE T pick(bool takes_first, T first, T second)
{
    if constexpr (is_complex<T>) {
        return {takes_first ? first.real : second.real, takes_first ? first.imag : second.imag};
    } else {
        return takes_first ? first : second;
    }
}

template <class T>
SK_INLINE void exchange_if(bool condition, T &x, T &y)
{
    const T old = x;
    x = pick(condition, y, x);
    y = pick(condition, old, y);
}

template <class Real>
SK_INLINE bool is_finite(Real x)
{
    return x * 0 == 0;
}

template <class Real>
SK_INLINE Real from_float_bits(unsigned bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

template <class Real>
SK_INLINE Real infinity()
{
    return from_float_bits<Real>(0x7f800000U);
}

template <class T>
SK_INLINE T not_a_number()
{
    return map_parts(T{}, [](RealOf<T>) { return from_float_bits<RealOf<T>>(0x7fc00000U); });
}
