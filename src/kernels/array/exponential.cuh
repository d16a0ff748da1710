// Powers and logarithms without branches. CUDA's own functions branch for the ends of the range,
// which keeps a thread from working on several numbers at once.
#pragma once
#include "kernels/base/exponents.cuh"

// The first has so few bits that its product with an exponent is exact.
constexpr double high_log_of_two = 0x1.62e42feep-1, low_log_of_two = 0x1.a39ef35793c76p-33;

// 1 / First! + x / (First + 1)! + ..., up to Last!
template <int First, int Last>
SK_INLINE double exponential_series(double x, double coefficient = 1)
{
    if constexpr (First == Last) {
        return coefficient;
    } else {
        return fma(exponential_series<First + 1, Last>(x, coefficient / (First + 1)), x,
                   coefficient);
    }
}

SK_INLINE double exponential(double x)
{
    constexpr double rounder = 0x1.8p52; // leaves an integer in the low bits of a sum
    const double bounded = x < -746 ? -746 : x > 710 ? 710 : x;
    const double sum = fma(bounded, 1.4426950408889634, rounder), doublings = sum - rounder;
    const double rest = fma(doublings, -low_log_of_two, fma(doublings, -high_log_of_two, bounded));
    const int exponent = static_cast<short>(bits_of(sum)), half = exponent >> 1;
    return exponential_series<0, 13>(rest) * power_of_two<double>(half) *
           power_of_two<double>(exponent - half);
}

// x is 2^doublings (1 + f), and log(1 + f) is f + tail. With s = f / (2 + f), that is 2 atanh s,
// whose first term is taken as f - f^2 / 2 + s f^2 / 2, so that the rounding of s hardly counts.
class Logarithm
{
    double x, doublings, f, tail;

    SK_INLINE double if_defined(double value) const
    {
        const double special = x == 0 ? -infinity<double>() : x < 0 ? not_a_number<double>() : x;
        return x > 0 && x < infinity<double>() ? value : special;
    }

    // Given the logarithms of 2 and of e in two parts each. It is exact at the powers of the base.
    SK_INLINE double rebased(double high_two, double low_two, double high_e, double low_e) const
    {
        const double whole = doublings * high_two, part = __dmul_rn(f, high_e), sum = whole + part;
        const double rest =
            fma(f, high_e, -part) + fma(tail, high_e, fma(f, low_e, doublings * low_two));
        return if_defined(sum + (whole - sum + part + rest));
    }

public:
    SK_INLINE explicit Logarithm(double x) : x(x), doublings(0), f(0), tail(0)
    {
        constexpr unsigned root_of_half = 0x3fe6a09e; // its high word
        const bool is_subnormal = x < least_normal<double>;
        const auto bits = bits_of(is_subnormal ? x * 0x1p54 : x);
        const int k = static_cast<int>(static_cast<unsigned>(bits >> 32) - root_of_half) >>
                      exponent_place<double>;
        f = from_bits(bits - (static_cast<unsigned long long>(k) << 52)) - 1;
        doublings = is_subnormal ? k - 54 : k;
        const double s = f * reciprocal(2 + f), half_square = f * f / 2;
        double series = 0;
        unrolled<10>([&](int i) { series = fma(series, s * s, 2.0 / (21 - 2 * i)); });
        tail = fma(s, fma(series, s * s, half_square), -half_square);
    }

    SK_INLINE double natural() const
    {
        return if_defined(
            fma(doublings, high_log_of_two, f + fma(doublings, low_log_of_two, tail)));
    }
    SK_INLINE double binary() const
    {
        return rebased(1, 0, 0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56);
    }
    SK_INLINE double decimal() const
    {
        return rebased(0x1.34413509f8000p-2, -0x1.80433b83b532ap-44, 0x1.bcb7b1526e50ep-2,
                       0x1.95355baaafad3p-57);
    }
};

// x^n for a small n that is positive, in twice the precision. CUDA's pow is inexact even for 2^3.
template <class Real>
SK_INLINE Real whole_power(Real x, int n)
{
    Real high = x, low = 0;
    for (int bit = (1 << (31 - __clz(n))) / 2; bit > 0; bit /= 2) {
        const Real square = high * high;
        low = fma(2 * high, low, fma(high, high, -square));
        high = n & bit ? square * x : square;
        low = n & bit ? fma(low, x, fma(square, x, -high)) : low;
    }
    return is_finite(low) && high != 0 ? high + low : high;
}
