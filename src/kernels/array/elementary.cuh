// The elementary functions of complex numbers, with C's branch cuts and its values for infinities
// and NaN. The inverse ones follow Kahan, "Branch cuts for complex elementary functions" (1987).
#pragma once
#include "kernels/base/exponents.cuh"

using Number = Complex<double>;

constexpr double pi = 3.141592653589793, log_of_two = 0.6931471805599453;
constexpr double log_of_ten = 2.302585092994046;

// ---- Exponentials ----

template <class Real>
SK_INLINE Complex<Real> unit_at(Real angle)
{
    Complex<Real> unit;
    sincos(angle, &unit.imag, &unit.real);
    return unit;
}

// z * e^power, which may be in range where e^power is not. A part that is zero stays so.
template <class Real>
SK_INLINE Complex<Real> times_exp(Complex<Real> z, Real power)
{
    const bool is_halved = power > (sizeof(Real) == 4 ? 80 : 700);
    const Real first = exp(is_halved ? power / 2 : power), second = is_halved ? first : 1;
    return map_parts(z, [=](Real part) { return part == 0 ? part : part * first * second; });
}

template <class Real>
SK_INLINE Complex<Real> exp(Complex<Real> z)
{
    if (isinf(z.real) && !isfinite(z.imag)) {
        return z.real < 0 ? Complex<Real>{} : Complex<Real>{z.real, not_a_number<Real>()};
    }
    return times_exp(unit_at(z.imag), z.real);
}

SK_INLINE Number expm1(Number z)
{
    const Number whole = exp(z);
    const double half = sin(z.imag / 2); // cos y = 1 - 2 half^2
    const double small = expm1(z.real) * (1 - 2 * half * half) - 2 * half * half + 0.0;
    return {fabs(z.real) < 1 ? small : whole.real - 1, whole.imag};
}

// cosh z, or sinh z if it is Odd.
template <bool Odd>
SK_INLINE Number hyperbolic(Number z)
{
    const double x = z.real, nan = not_a_number<double>();
    if (!isfinite(z.imag)) {
        return {isinf(x) ? fabs(x) : Odd && x == 0 ? x : nan, !Odd && x == 0 ? 0 : nan};
    }
    const Number unit = unit_at(z.imag);
    const bool is_far = !(fabs(x) < 20); // where e^-|x| is lost beside e^|x|
    const double even = is_far ? 0.5 : cosh(x), odd = is_far ? copysign(0.5, x) : sinh(x);
    const Number value = {(Odd ? odd : even) * unit.real, (Odd ? even : odd) * unit.imag};
    return is_far ? times_exp(value, fabs(x)) : value;
}

SK_INLINE Number sinh(Number z)
{
    return hyperbolic<true>(z);
}

SK_INLINE Number cosh(Number z)
{
    return hyperbolic<false>(z);
}

SK_INLINE Number tanh(Number z)
{
    const double x = z.real, y = z.imag, t = tan(y), secant2 = 1 + t * t;
    if (isinf(x) || y == 0) {
        return {tanh(x), copysign(0.0, y)};
    }
    if (fabs(x) > 20) {
        return {copysign(1.0, x) + 0 * t, 4 * t / secant2 * exp(-2 * fabs(x))};
    }
    const double s = sinh(x), below = 1 + secant2 * s * s;
    return {x == 0 ? x : secant2 * sqrt(1 + s * s) * s / below, t / below};
}

// ---- Logarithms and powers ----

// An even power of two that keeps the magnitude of z * 2^power from overflow and underflow.
SK_INLINE int safe_power(Number z)
{
    const double size = largest_part(z);
    return size > 0x1p1000 ? -4 : size < 0x1p-1000 ? 108 : 0;
}

SK_INLINE Number log(Number z)
{
    const int power = safe_power(z);
    const double size = magnitude(times_power_of_two(z, power));
    const double angle = atan2(z.imag, z.real);
    if (size > 0.75 && size < 1.5) { // the rounding of the size would swamp its logarithm
        const double x = largest_part(z), y = fmin(fabs(z.real), fabs(z.imag));
        return {log1p(fma(y, y, fma(x, x, -1.0))) / 2, angle};
    }
    return {log(size) - power * log_of_two, angle};
}

SK_INLINE Number log1p(Number z)
{
    const Number whole = log(Number{1 + z.real, z.imag});
    const double excess = fma(z.imag, z.imag, z.real * (2 + z.real));
    return {fabs(z.real) < 0.5 && fabs(z.imag) < 0.5 ? log1p(excess) / 2 : whole.real, whole.imag};
}

SK_INLINE Number log2(Number z)
{
    return map_parts(log(z), [](double part) { return part / log_of_two; });
}

SK_INLINE Number log10(Number z)
{
    return map_parts(log(z), [](double part) { return part / log_of_ten; });
}

SK_INLINE Number sqrt(Number z)
{
    if (isinf(z.imag)) {
        return {infinity<double>(), z.imag};
    }
    if (is_zero(z)) {
        return {0, z.imag};
    }
    const int power = safe_power(z);
    const double x = ldexp(fabs(z.real), power), y = ldexp(z.imag, power);
    const double greater = ldexp(sqrt((x + hypot(x, y)) / 2), -power / 2);
    const double lesser = fabs(z.imag) / (2 * greater);
    return z.real < 0 ? Number{lesser, copysign(greater, z.imag)}
                      : Number{greater, copysign(lesser, z.imag)};
}

// The first factor is not multiplied by one, which would make NaN of a complex infinity.
template <class T, class Unsigned>
SK_INLINE T integer_power(T x, Unsigned exponent)
{
    T power = convert<T>(1);
#pragma unroll 1
    for (bool is_first = true; exponent != 0; exponent /= 2, x = multiply(x, x)) {
        if (exponent % 2 != 0) {
            power = is_first ? x : multiply(power, x);
            is_first = false;
        }
    }
    return power;
}

// As in NumPy, small whole exponents are multiplied out.
SK_INLINE Number pow(Number z, Number w)
{
    if (is_zero(z) && !is_zero(w)) {
        return w.real > 0 ? Number{} : not_a_number<Number>();
    }
    if (w.imag == 0 && fabs(w.real) < 100 && w.real == rint(w.real)) {
        const Number power = integer_power(z, static_cast<unsigned>(fabs(w.real)));
        return w.real < 0 ? divide(Number{1, 0}, power) : power;
    }
    return exp(multiply(w, log(z)));
}

// ---- Inverse hyperbolic functions ----

// Past this, z^2 + 1 is z^2. It also holds for NaN.
SK_INLINE bool is_far(Number z)
{
    return !(fabs(z.real) < 0x1p30 && fabs(z.imag) < 0x1p30);
}

SK_INLINE Number log_of_twice(Number z)
{
    const Number once = log(z);
    return {once.real + log_of_two, once.imag};
}

SK_INLINE Number asinh(Number z)
{
    if (is_far(z)) {
        const Number w = log_of_twice({fabs(z.real), z.imag});
        return {copysign(w.real, z.real), z.imag == 0 ? z.imag : w.imag};
    }
    const Number s = sqrt(Number{1 + z.imag, -z.real}), t = sqrt(Number{1 - z.imag, z.real});
    return {asinh(s.real * t.imag - s.imag * t.real),
            atan2(z.imag, s.real * t.real - s.imag * t.imag)};
}

SK_INLINE Number acosh(Number z)
{
    if (is_far(z)) {
        const Number w = log_of_twice(z);
        return {w.real, z.real == 0 && isnan(z.imag) ? pi / 2 : w.imag};
    }
    const Number s = sqrt(Number{z.real - 1, z.imag}), t = sqrt(Number{z.real + 1, z.imag});
    return {asinh(s.real * t.real + s.imag * t.imag), 2 * atan2(s.imag, t.real)};
}

SK_INLINE Number atanh(Number z)
{
    const double x = fabs(z.real), y = z.imag;
    if (is_far(z)) { // it is 1 / z, and a quarter turn
        const double size = hypot(x / 2, y / 2);
        const bool is_known = isinf(size) || !isnan(x);
        return {copysign(isinf(size) || x == 0 ? 0 : x / 4 / size / size, z.real),
                is_known && !isnan(y)
                    ? copysign(pi / 2, y) - (isinf(size) ? 0 : y / 4 / size / size)
                    : not_a_number<double>()};
    }
    const double real = x == 1 && fabs(y) < 0x1p-30
                            ? (log_of_two - log(fabs(y))) / 2
                            : log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
    return {copysign(real, z.real), atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2};
}

// ---- Circular functions ----

// An odd function with its argument and its value mirrored in the diagonal is -i f(i z).
SK_INLINE Number mirrored(Number z)
{
    return {z.imag, z.real};
}

#define SK_CIRCULAR(name)                                                                          \
    SK_INLINE Number name(Number z)                                                                \
    {                                                                                              \
        return mirrored(name##h(mirrored(z)));                                                     \
    }

SK_CIRCULAR(sin)
SK_CIRCULAR(tan)
SK_CIRCULAR(asin)
SK_CIRCULAR(atan)

SK_INLINE Number cos(Number z)
{
    return cosh(Number{-z.imag, z.real});
}

SK_INLINE Number acos(Number z)
{
    const Number w = acosh(z);
    return {fabs(w.imag), -copysign(w.real, z.imag)};
}
