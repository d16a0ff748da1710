// The exponential, sine and cosine integrals, all from E1, in double precision. Values at zero,
// infinity and NaN are SciPy's. On the cut, the sign of the imaginary zero picks the side.
#pragma once
#include "kernels/array/elementary.cuh"

constexpr double euler_gamma = 0.5772156649015329;

// The series loses a factor of e^(|z| + Re z) to cancellation, and the fraction's depth is
// inversely proportional to the same exponent. So they meet on a parabola around the cut.
constexpr double series_limit = 1;

// From here on the fraction is so short that its poles, which lie on the cut, are all far away.
constexpr double far_away = 50;
constexpr int least_depth = 12;

// The sum of z^k / (k k!) from k = 1, for |z| < far_away.
SK_INLINE Number power_series(Number z)
{
    const double size = magnitude(z); // the terms peak there, with its root for a width
    Number sum = {0, 0};
#pragma unroll 1
    for (int k = static_cast<int>(14 + size + 9 * sqrt(size)); k > 0; --k) {
        const Number next = multiply(z, Number{sum.real + 1.0 / k, sum.imag});
        sum = {next.real / k, next.imag / k};
    }
    return sum;
}

// e^z E1(z) = 1 / (z + 1 - 1 / (z + 3 - 4 / (z + 5 - ...))), evaluated from its tail.
SK_INLINE Number continued_fraction(Number z, int depth)
{
    Number tail = {0, 0};
#pragma unroll 1
    for (int k = depth - 1; k >= 0; --k) {
        const Number below = {z.real + (2 * k + 1 - tail.real), z.imag - tail.imag};
        tail = divide(Number{k > 0 ? 1.0 * k * k : 1, 0}, below);
    }
    return tail;
}

SK_INLINE Number exp1(Number z)
{
    if (!isfinite(z.real) || !isfinite(z.imag)) {
        return not_a_number<Number>();
    }
    if (is_zero(z)) {
        return {infinity<double>(), 0};
    }
    const double size = magnitude(z), exponent = size + z.real;
    if (size < far_away && exponent <= series_limit) {
        const Number log_z = log(z);
        return negate(add(Number{euler_gamma + log_z.real, log_z.imag}, power_series(negate(z))));
    }
    const int depth = least_depth + (size < far_away ? static_cast<int>(220 / exponent) : 0);
    Number value = times_exp(multiply(unit_at(-z.imag), continued_fraction(z, depth)), -z.real);
    if (exponent <= series_limit) { // a fraction that ends has no jump at the cut
        value.imag -= copysign(pi, z.imag);
    }
    return value;
}

// It is real on the whole real axis.
SK_INLINE Number expi(Number z)
{
    const Number value = negate(exp1(negate(z)));
    const bool jumps = z.imag != 0 || z.real > 0;
    return {value.real, jumps ? value.imag + copysign(pi, z.imag) : value.imag};
}

// Ci(|x|) + i Si(|x|)
SK_INLINE Number circular_integrals(double x)
{
    if (isinf(x)) {
        return {x > 0 ? 0 : not_a_number<double>(), pi / 2};
    }
    const Number z = {0, fabs(x)};
    if (z.imag <= series_limit) { // adding pi / 2 to E1 would cancel the digits of a small Si
        const Number sum = power_series(z);
        return {euler_gamma + log(z.imag) + sum.real, sum.imag};
    }
    const Number value = exp1(z);
    return {-value.real, value.imag + pi / 2};
}

SK_INLINE double exp1(double x)
{
    return x < 0 ? not_a_number<double>() : isinf(x) ? 0 : exp1(Number{x, 0}).real;
}

SK_INLINE double expi(double x)
{
    return isinf(x) ? (x > 0 ? x : -0.0) : expi(Number{x, 0}).real;
}

SK_INLINE double sine_integral(double x)
{
    return copysign(circular_integrals(x).imag, x);
}

SK_INLINE double cosine_integral(double x)
{
    return circular_integrals(x).real;
}
