// e^x and its inverse in double precision, to within an ulp. CUDA's branch for the ends of the
// range, so that a thread with few neighbours cannot work on several at once.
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
    const auto power = [](int n) {
        return from_high_word<double>((n + exponent_bias<double> & 0x7ff)
                                      << exponent_place<double>);
    };
    return exponential_series<0, 13>(rest) * power(half) * power(exponent - half);
}

// With x = 2^k (1 + f) and s = f / (2 + f), log(1 + f) = 2 atanh s. Its first term is taken as
// f - f^2 / 2 + s f^2 / 2, so that the rounding of s hardly counts.
SK_INLINE double logarithm(double x)
{
    constexpr unsigned root_of_half = 0x3fe6a09e; // its high word
    const bool is_subnormal = x < least_normal<double>;
    const auto bits = bits_of(is_subnormal ? x * 0x1p54 : x);
    const int k = static_cast<int>(static_cast<unsigned>(bits >> 32) - root_of_half) >>
                  exponent_place<double>;
    const double f = from_bits(bits - (static_cast<unsigned long long>(k) << 52)) - 1;
    const double doublings = is_subnormal ? k - 54 : k;
    const double s = f * reciprocal(2 + f), half_square = f * f / 2;
    double series = 0;
    unrolled<10>([&](int i) { series = fma(series, s * s, 2.0 / (21 - 2 * i)); });
    const double small = fma(s, fma(series, s * s, half_square), doublings * low_log_of_two);
    const double value = fma(doublings, high_log_of_two, f - (half_square - small));
    const double special = x == 0 ? -infinity<double>() : x < 0 ? not_a_number<double>() : x;
    return x > 0 && x < infinity<double>() ? value : special;
}
