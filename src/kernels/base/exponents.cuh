// Arithmetic that scales by exact powers of two, so that only a result near the end of the range
// can overflow or underflow.
#pragma once
#include "kernels/base/magnitudes.cuh"

template <class Real>
constexpr Real epsilon = static_cast<Real>(sizeof(Real) == 4 ? 0x1p-23 : 0x1p-52);

template <class Real>
constexpr Real least_normal = static_cast<Real>(sizeof(Real) == 4 ? 0x1p-126 : 0x1p-1022);

template <class Real>
constexpr int exponent_bias = sizeof(Real) == 4 ? 127 : 1023;

// Of the exponent's field, within the high word.
template <class Real>
constexpr int exponent_place = sizeof(Real) == 4 ? 23 : 20;

SK_INLINE unsigned bits_of(float x)
{
    return __float_as_uint(x);
}

SK_INLINE unsigned long long bits_of(double x)
{
    return __double_as_longlong(x);
}

SK_INLINE unsigned high_word(float x)
{
    return bits_of(x);
}

SK_INLINE unsigned high_word(double x)
{
    return __double2hiint(x);
}

SK_INLINE float from_bits(unsigned bits)
{
    return __uint_as_float(bits);
}

SK_INLINE double from_bits(unsigned long long bits)
{
    return __longlong_as_double(static_cast<long long>(bits));
}

template <class Real>
SK_INLINE Real from_high_word(unsigned word)
{
    return from_bits(decltype(bits_of(Real{})){word} << (8 * sizeof(Real) - 32));
}

// The high word of a number's larger part. Such words are in the order of the magnitudes, with
// infinity and then NaN last, and are quicker to compare.
template <class T>
SK_INLINE int size_word(T x)
{
    const auto word = [](RealOf<T> part) { return static_cast<int>(high_word(part) << 1 >> 1); };
    return is_complex<T> ? most(word(real_part(x)), word(imaginary_part(x))) : word(real_part(x));
}

template <class Real>
constexpr int infinite_word = (2 * exponent_bias<Real> + 1) << exponent_place<Real>;

template <class Real>
SK_INLINE int exponent_of_word(int word)
{
    return (word >> exponent_place<Real>)-exponent_bias<Real>;
}

template <class T>
SK_INLINE int exponent_of(T x)
{
    return exponent_of_word<RealOf<T>>(size_word(x));
}

// The result must be a normal number.
template <class Real>
SK_INLINE Real power_of_two(int exponent)
{
    return from_high_word<Real>(static_cast<unsigned>(exponent + exponent_bias<Real>)
                                << exponent_place<Real>);
}

template <class T>
SK_INLINE T times_power_of_two(T x, int exponent)
{
    return map_parts(x, [exponent](RealOf<T> part) { return ldexp(part, exponent); });
}

// The direction of an infinite number: each part is 1 or 0, with its sign.
template <class T>
SK_INLINE T direction_of_infinity(T x)
{
    using Real = RealOf<T>;
    return map_parts(x, [](Real part) { return isinf(part) ? copysign(Real{1}, part) : 0 * part; });
}

// `up` is 2 to the `exponent`, and `down` its inverse. Both are normal numbers. A magnitude times
// `down` is in [1, 2), halved so many times, in the main; at the ends of the range it is in
// [epsilon / 4, 4).
template <class Real>
struct Scale {
    int exponent;
    Real up, down;

    SK_INLINE explicit Scale(Real magnitude, int halvings = 0)
    {
        constexpr int bias = exponent_bias<Real>, shift = exponent_place<Real>;
        const int field = static_cast<int>(high_word(magnitude) & infinite_word<Real>);
        const int biased = most(least(field, (2 * bias - 1 - halvings) << shift), 1 << shift) +
                           (halvings << shift);
        exponent = exponent_of_word<Real>(biased);
        up = from_high_word<Real>(biased);
        down = from_high_word<Real>((2 * bias << shift) - biased);
    }
};

// A Scale ignores the sign, so a real number needs no step to lose it.
template <class T>
SK_INLINE Scale<RealOf<T>> scale_of(T x, int halvings = 0)
{
    return Scale<RealOf<T>>(is_complex<T> ? largest_part(x) : real_part(x), halvings);
}

// The factor that brings a matrix's size into [1/2, 1), or back. It is 0 if there is none.
template <class Real>
SK_INLINE Real normalizing(Real size, bool restoring)
{
    const Scale<Real> scale(2 * size);
    return size == 0 || !is_finite(size) ? 0 : restoring ? scale.up : scale.down;
}

// For a real number that is normal, as its reciprocal is.
template <class Real>
SK_INLINE Real reciprocal_in_range(Real x)
{
    const Real guess = rough_reciprocal(x), error = fma(-x, guess, Real{1});
    return fma(guess, sizeof(Real) == 4 ? error : fma(error, error, error), guess);
}

// For a number whose square is in range, an infinity or a real zero. It refines as a division does,
// but has no branch for the ends of the range, across which the compiler could move no other work.
template <class T>
SK_INLINE T reciprocal(T x)
{
    if constexpr (is_complex<T>) {
        const RealOf<T> factor = reciprocal(squared(x));
        return pick(factor == 0, T{}, scaled(conjugate(x), factor));
    } else {
        const T guess = rough_reciprocal(x), error = fma(-x, guess, T{1});
        const T gain = sizeof(T) == 4 ? error : fma(error, error, error);
        return isnan(error) ? guess : fma(guess, gain, guess); // 0 and infinity need no refining
    }
}

// 1 / sqrt(x) for a normal number, likewise with no branch. A float's own rsqrt is off by up to two
// units, which would add up over Jacobi's rotations.
template <class Real>
SK_INLINE Real inverse_root(Real x)
{
    const Real guess = rough_rsqrt(x), error = fma(-x * guess, guess, Real{1});
    const Real gain = sizeof(Real) == 4 ? Real{0.5} : fma(error, Real{0.375}, Real{0.5});
    return fma(guess * error, gain, guess);
}

// Of a normal number. A perfect square has its exact root.
template <class Real>
SK_INLINE Real root_in_range(Real x)
{
    const Real inverse = inverse_root(x), guess = x * inverse;
    return fma(fma(-guess, guess, x), inverse / 2, guess);
}

// A root and its reciprocal, in half the steps of one after the other. A perfect square has its
// exact root.
template <class Real>
struct Root {
    Real value, inverse;

    SK_INLINE explicit Root(Real x) : value(root_in_range(x)), inverse(inverse_root(x))
    {
        inverse = fma(fma(-value, inverse, Real{1}), inverse, inverse);
        if (!(x >= least_normal<Real> / epsilon<Real> && x < infinity<Real>())) {
            value = sqrt(x);
            inverse = reciprocal(value);
        }
    }
};

template <class Real>
SK_INLINE Real quick_inverse_root(Real x)
{
    return sizeof(Real) == 4 ? rough_rsqrt(x) : inverse_root(x);
}

// Many divisions by one number, each at the cost of a few multiplications. The divisor is scaled to
// under 1, so that a dividend that is scaled with it overflows no sooner than the quotient.
template <class T>
struct Divisor {
    RealOf<T> down;
    T value, inverse;

    SK_INLINE explicit Divisor(T divisor)
        : down(scale_of(divisor, is_complex<T> ? 2 : 1).down), value(scaled(divisor, down)),
          inverse(reciprocal(value))
    {
        value = is_zero(inverse) ? T{} : value; // or dividing by infinity would give NaN
    }

    // Within two roundings.
    SK_INLINE T estimate(T x) const { return multiply(scaled(x, down), inverse); }

    // A number over itself is exactly 1, so that equal rows cancel. NaN if it overflows.
    SK_INLINE T ratio(T x) const
    {
        const T guess = estimate(x);
        const T rest = remainder(scaled(x, down), guess);
        const T refined = multiply_add(rest, inverse, guess);
        if constexpr (is_complex<T>) {
            const T y = scaled(x, down);
            const bool is_equal = y.real == value.real && y.imag == value.imag && !is_zero(y);
            return pick(is_equal, convert<T>(1), refined);
        } else {
            return refined;
        }
    }

    SK_INLINE T quotient(T x) const
    {
        const T refined = ratio(x);
        return pick(isnan(real_part(refined)), estimate(x), refined);
    }

private:
    SK_INLINE T remainder(T x, T guess) const
    {
        if constexpr (is_complex<T>) {
            return {fma(guess.imag, value.imag, fma(-guess.real, value.real, x.real)),
                    fma(-guess.imag, value.real, fma(-guess.real, value.imag, x.imag))};
        } else {
            return fma(-guess, value, x);
        }
    }
};

// A product of any number of factors, which neither overflows nor underflows on the way.
template <class T>
struct LongProduct {
    static constexpr int infinite = 1 << 29; // an exponent that no finite factors reach half of

    T mantissa = convert<T>(1);
    int exponent = 0;

    SK_INLINE void include(T factor)
    {
        // A complex product with infinity would have a part that is NaN.
        if (is_complex<T> && isinf(largest_part(factor))) {
            factor = direction_of_infinity(factor);
            exponent = infinite;
        }
        mantissa = normalized(multiply(mantissa, normalized(factor)));
    }

    SK_INLINE void include(const LongProduct &other)
    {
        exponent = least(exponent + other.exponent, infinite);
        include(other.mantissa);
    }

    // Adding zero turns -0 into 0.
    SK_INLINE T value() const
    {
        return map_parts(mantissa, [&](RealOf<T> part) { return ldexp(part, exponent) + 0; });
    }

    SK_INLINE T sign() const
    {
        if constexpr (is_complex<T>) {
            const RealOf<T> size = magnitude(mantissa);
            return size == 0 ? T{} : T{mantissa.real / size, mantissa.imag / size};
        } else {
            return mantissa > 0 ? 1 : mantissa < 0 ? -1 : mantissa + 0;
        }
    }

    SK_INLINE RealOf<T> logarithm() const
    {
        constexpr auto log_of_two = static_cast<RealOf<T>>(0.693147180559945309);
        // With a mantissa about 1, a product near 1 suffers no cancellation.
        const RealOf<T> size = magnitude(mantissa);
        const bool is_high = 2 * size > 3;
        const RealOf<T> doublings = is_complex<T> && exponent > infinite / 2
                                        ? infinity<RealOf<T>>()
                                        : static_cast<RealOf<T>>(exponent + is_high);
        return log(is_high ? size / 2 : size) + doublings * log_of_two;
    }

private:
    SK_INLINE T normalized(T x)
    {
        const auto scale = scale_of(x);
        exponent += scale.exponent;
        return scaled(x, scale.down);
    }
};
