// A functor for each row of ufuncs.h, with NumPy's values. Each takes the Plain forms of its loop's
// types. Integers wrap around, and give 0 when divided by 0.
#pragma once
#include "kernels/array/exponential.cuh"
#include "kernels/array/integrals.cuh"
#include "kernels/array/order.cuh"
#include "kernels/array/ufuncs.h"

namespace ufunc
{

// clang-format off
#define SK_UNARY(name, value) template <class T> SK_INLINE auto name(T x) { return value; }
#define SK_BINARY(name, value) \
    template <class T, class U> SK_INLINE auto name(T x, U y) { return value; }
#define SK_ROUNDING(name) \
    template <class T> SK_INLINE T name(T x) { if constexpr (is_inexact<T>) return ::name(x); else return x; }
// clang-format on

// ---- Arithmetic ----

SK_UNARY(copy, x)
SK_UNARY(positive, x)
SK_UNARY(negative, negate(x))
SK_UNARY(conj, conjugate(x))
SK_BINARY(add, ::add(convert<Working<T>>(x), convert<Working<T>>(y)))
SK_BINARY(subtract, ::subtract(convert<Working<T>>(x), convert<Working<T>>(y)))
SK_BINARY(multiply, ::multiply(convert<Working<T>>(x), convert<Working<T>>(y)))
SK_BINARY(divide, ::divide(x, y))
SK_UNARY(square, multiply(x, x))

template <class T>
SK_INLINE T reciprocal(T x)
{
    if constexpr (is_inexact<T>) {
        return divide(convert<T>(1), x);
    } else {
        return x == 0 ? 0 : 1 / x;
    }
}

// The least integer overflows if it is divided by -1.
template <class T>
SK_INLINE bool is_minus_one(T x)
{
    return is_signed_integer<T> && x == static_cast<T>(-1);
}

template <class T>
SK_INLINE T fmod(T x, T y)
{
    if constexpr (is_inexact<T>) {
        return ::fmod(x, y);
    } else {
        return y == 0 || is_minus_one(y) ? 0 : x % y;
    }
}

// Whether a quotient that is truncated, and leaves `rest`, is one more than its floor.
template <class T>
SK_INLINE bool is_rounded_up(T rest, T y)
{
    return rest != 0 && is_less(rest, T{}) != is_less(y, T{});
}

template <class T>
SK_INLINE T remainder(T x, T y)
{
    const T rest = fmod(x, y);
    if constexpr (is_inexact<T>) {
        return rest == 0 ? ::copysign(rest, y) : is_rounded_up(rest, y) ? rest + y : rest;
    } else {
        return is_rounded_up(rest, y) ? rest + y : rest;
    }
}

template <class T>
SK_INLINE T floor_divide(T x, T y)
{
    const T rest = fmod(x, y);
    if constexpr (is_inexact<T>) { // floor(x / y) would be too large where the quotient rounds up
        const T nearly = (x - rest) / y - is_rounded_up(rest, y), below = ::floor(nearly);
        const T whole = nearly - below > T{0.5} ? below + 1 : below;
        return y == 0 ? x / y : whole == 0 ? ::copysign(whole, x / y) : whole;
    } else {
        return y == 0 ? 0 : is_minus_one(y) ? negate(x) : x / y - is_rounded_up(rest, y);
    }
}

template <class T>
SK_INLINE T pow(T x, T y)
{
    if constexpr (is_complex<T>) {
        return convert<T>(::pow(convert<Number>(x), convert<Number>(y)));
    } else if constexpr (is_inexact<T>) { // the commonest are quicker so, and more accurate
        const bool is_whole = fabs(y) >= 1 && fabs(y) <= 64 && y == ::trunc(y);
        const T power = y == 2 ? x * x : is_whole ? whole_power(x, static_cast<int>(fabs(y))) : 0;
        const bool is_invertible = y == -1 || (fabs(power) >= least_normal<T> && is_finite(power));
        return is_whole && y > 0           ? power
               : is_whole && is_invertible ? 1 / power
               : y == T{0.5} && x > 0      ? ::sqrt(x)
                                           : ::pow(x, y);
    } else {
        return static_cast<T>(integer_power(convert<Working<T>>(x), convert<Working<T>>(y)));
    }
}

// ---- Signs and rounding ----

template <class T>
SK_INLINE auto abs(T x)
{
    if constexpr (is_inexact<T>) {
        return magnitude(x);
    } else {
        return is_less(x, T{}) ? negate(x) : x;
    }
}

template <class T>
SK_INLINE T sign(T x)
{
    if constexpr (is_complex<T>) {
        if (isinf(x.real) || isinf(x.imag)) {
            const T unit = map_parts(
                x, [](RealOf<T> part) -> RealOf<T> { return isinf(part) ? sign(part) : 0; });
            return isfinite(x.real) || isfinite(x.imag) ? unit : not_a_number<T>();
        }
        const T inside = scaled(x, scale_of(x).down);
        const RealOf<T> size = magnitude(inside);
        return size == 0 ? T{} : T{inside.real / size, inside.imag / size};
    } else {
        return holds_nan(x) ? x : static_cast<T>(is_less(T{}, x) - is_less(x, T{}));
    }
}

SK_BINARY(copysign, ::copysign(x, y))
SK_UNARY(signbit, static_cast<int>(high_word(x)) < 0)
SK_ROUNDING(ceil)
SK_ROUNDING(floor)
SK_ROUNDING(trunc)
SK_UNARY(rint, map_parts(x, [](RealOf<T> part) { return ::rint(part); }))
SK_BINARY(nextafter, ::nextafter(x, y))

// A GPU loses the sign of a NaN when it converts a half.
SK_INLINE bool signbit(Half x)
{
    return x.bits >> 15;
}

SK_INLINE Half copysign(Half x, Half y)
{
    return {static_cast<unsigned short>((x.bits & 0x7fff) | (y.bits & 0x8000))};
}

SK_INLINE Half nextafter(Half x, Half y)
{
    const float from = plain(x), to = plain(y);
    const int bits =
        from == 0 ? (y.bits & 0x8000) | 1 : x.bits + ((from < to) == (from > 0) ? 1 : -1);
    return holds_nan(from)               ? x
           : holds_nan(to) || from == to ? y
                                         : Half{static_cast<unsigned short>(bits)};
}

// ---- Comparisons and choices ----

SK_BINARY(equal, is_equal(x, y))
SK_BINARY(not_equal, !is_equal(x, y))
SK_BINARY(less, is_less(x, y))
SK_BINARY(less_equal, is_less(x, y) || is_equal(x, y))
SK_BINARY(greater, less(y, x))
SK_BINARY(greater_equal, less_equal(y, x))
SK_BINARY(maximum, choose(beats<true>(y, x), y, x))
SK_BINARY(minimum, choose(beats<false>(y, x), y, x))
SK_UNARY(isnan, holds_nan(x))

template <class T>
SK_INLINE bool isinf(T x)
{
    if constexpr (is_inexact<T>) {
        return ::isinf(real_part(x)) || ::isinf(imaginary_part(x));
    } else {
        return false;
    }
}

SK_UNARY(isfinite, !isnan(x) && !isinf(x))

template <class T>
SK_INLINE T clip(T x, T least, T most)
{
    return minimum(maximum(x, least), most);
}

template <class T>
SK_INLINE T where(bool condition, T x, T y)
{
    return choose(condition, x, y);
}

// ---- Bits ----

SK_BINARY(logical_and, both(x, y))
SK_BINARY(logical_or, either(x, y))
SK_BINARY(logical_xor, x != y)
SK_UNARY(logical_not, !x)
SK_BINARY(bitwise_and, x &y)
SK_BINARY(bitwise_or, x | y)
SK_BINARY(bitwise_xor, x ^ y)
SK_UNARY(bitwise_invert, x ^ static_cast<T>(~0ULL))

// C leaves a shift by the width or more undefined. NumPy shifts everything out.
SK_BINARY(bitwise_left_shift, Working<T>(y) < 8 * sizeof x ? Working<T>(x) << y : 0)
SK_BINARY(bitwise_right_shift, Working<T>(y) < 8 * sizeof x ? x >> y : -is_less(x, T{}))

// ---- Elementary and special functions ----

// Complex numbers go through double precision, which has room for their squares.
// clang-format off
#define SK_ELEMENTARY(name) SK_UNARY(name, ::name(convert<Either<is_complex<T>, Number, T>>(x)))
#define SK_INTEGRAL(name) SK_UNARY(name, ::name(convert<Either<is_complex<T>, Number, double>>(x)))
// clang-format on

SK_UNARY(exp, ::exp(x))
SK_ELEMENTARY(sqrt)
SK_ELEMENTARY(expm1)
SK_ELEMENTARY(log)
SK_ELEMENTARY(log1p)
SK_ELEMENTARY(log2)
SK_ELEMENTARY(log10)
SK_ELEMENTARY(sin)
SK_ELEMENTARY(cos)
SK_ELEMENTARY(tan)
SK_ELEMENTARY(asin)
SK_ELEMENTARY(acos)
SK_ELEMENTARY(atan)
SK_ELEMENTARY(sinh)
SK_ELEMENTARY(cosh)
SK_ELEMENTARY(tanh)
SK_ELEMENTARY(asinh)
SK_ELEMENTARY(acosh)
SK_ELEMENTARY(atanh)
SK_INLINE double exp(double x)
{
    return exponential(x);
}

SK_INLINE double log(double x)
{
    return Logarithm(x).natural();
}

SK_INLINE double log2(double x)
{
    return Logarithm(x).binary();
}

SK_INLINE double log10(double x)
{
    return Logarithm(x).decimal();
}

SK_BINARY(atan2, ::atan2(x, y))
SK_BINARY(hypot, hypotenuse(x, y))
SK_BINARY(logaddexp, x == y ? x + T(log_of_two) : maximum(x, y) + log1p(exp(-abs(x - y))))
SK_INTEGRAL(exp1)
SK_INTEGRAL(expi)
SK_INTEGRAL(sine_integral)
SK_INTEGRAL(cosine_integral)

// Adds an axis to a flat index. Once an index is out of range, so is every result.
template <class T>
SK_INLINE long long ravel_index(T flat, T index, T extent)
{
    const bool is_bad = flat < 0 || index < -extent || index >= extent;
    return is_bad ? -0x7fffffffffffffffLL : flat * extent + (index < 0 ? index + extent : index);
}

} // namespace ufunc

template <int Ufunc, class... T>
SK_INLINE auto call_functor(T... x)
{
#define SK_CALL(name, inputs, kinds, traits)                                                       \
    if constexpr (Ufunc == sk_ufunc_##name) {                                                      \
        return ufunc::name(x...);                                                                  \
    }
    SK_UFUNCS(SK_CALL)
}

// Takes the types of the ufunc's loop.
template <int Ufunc, class Result, class... T>
SK_INLINE Result apply_ufunc(T... x)
{
    // These need a half's bits.
    if constexpr (is_one_of(Ufunc, sk_ufunc_copy, sk_ufunc_copysign, sk_ufunc_signbit,
                            sk_ufunc_nextafter)) {
        return convert<Result>(call_functor<Ufunc>(x...));
    } else {
        return convert<Result>(call_functor<Ufunc>(plain(x)...));
    }
}
