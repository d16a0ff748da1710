// The 2 x 2 blocks on the diagonal.
#pragma once
#include "kernels/schur/similarity.cuh"

// The principal one, of a finite number. On the negative axis it is the upper, whatever the sign of
// the zero.
template <class Real>
SK_INLINE Complex<Real> principal_root(Complex<Real> x)
{
    if (is_zero(x)) {
        return {};
    }
    const int half = scale_of(x).exponent / 2;
    const Complex<Real> y = scaled(x, power_of_two<Real>(-2 * half));
    const Real major = sqrt((sqrt(squared(y)) + fabs(y.real)) / 2) * power_of_two<Real>(half);
    const Real minor = x.imag / (2 * major);
    return x.real >= 0 ? Complex<Real>{major, minor}
                       : Complex<Real>{fabs(minor), x.imag < 0 ? -major : major};
}

// The eigenvalues of [[a, b], [c, d]] are d + far and d + near, unless the block is real and they
// are not. Then they are the mean of a and d, plus or minus i times `spread`.
template <class T>
struct PairSpectrum {
    using Real = RealOf<T>;
    T far = {}, near = {};
    Real spread = 0;

    SK_INLINE PairSpectrum(T a, T b, T c, T d)
    {
        const T half_gap = scaled(subtract(a, d), Real(0.5));
        const Scale<Real> of_b = scale_of(b), of_c = scale_of(c);
        const int own = scale_of(half_gap).exponent, both = of_b.exponent + of_c.exponent;
        const int exponent = is_zero(b) || is_zero(c) ? own : most(own, both / 2);
        const T gap = scaled(half_gap, power_of_two<Real>(-exponent));
        const T product = multiply(scaled(b, of_b.down), scaled(c, of_c.down));
        const T discriminant =
            multiply_add(gap, gap, times_power_of_two(product, both - 2 * exponent));
        T root;
        if constexpr (is_complex<T>) {
            root = principal_root(discriminant);
            root = pick(real_part(multiply(conjugate(gap), root)) < 0, negate(root), root);
        } else if (discriminant < 0) {
            spread = fmax(sqrt(-discriminant) * power_of_two<Real>(exponent), least_normal<Real>);
            return;
        } else {
            root = copysign(sqrt(discriminant), gap);
        }
        far = scaled(add(gap, root), power_of_two<Real>(exponent));
        near = is_zero(far)
                   ? T{}
                   : negate(times_power_of_two(divide(product, add(gap, root)), both - exponent));
    }
};

// Of the block that starts at row k.
template <class T>
SK_INLINE PairSpectrum<T> spectrum_of_pair(Square<T> a, int k)
{
    return {a(k, k), a(k, k + 1), a(k + 1, k), a(k + 1, k + 1)};
}

template <class Real>
struct PairRotation {
    static constexpr int longest = 2, length = 2;
    Real cosine, sine;

    // Its first column lies along (x, y).
    static SK_INLINE PairRotation along(Real x, Real y)
    {
        const Real down = Scale<Real>(fmax(fabs(x), fabs(y))).down;
        const Real length = sqrt(squared(x * down) + squared(y * down));
        return {x * down / length, y * down / length};
    }

    template <bool, class At>
    SK_INLINE void apply(At at) const
    {
        const Real x = at(0), y = at(1);
        at(0) = cosine * x + sine * y;
        at(1) = cosine * y - sine * x;
    }
};

// Gives the real block that starts at row k LAPACK's standard form. That is triangular, or else has
// equal elements on the diagonal and opposite signs off it.
template <class Group, class Real>
SK_INLINE void standardize_pair(const Similarity<Real> &s, int k)
{
    const Square<Real> t = s.a;
    Real a = t(k, k), b = t(k, k + 1), c = t(k + 1, k), d = t(k + 1, k + 1);
    const PairSpectrum<Real> spectrum(a, b, c, d);
    if (c == 0 || (spectrum.spread != 0 && a == d)) {
        return;
    }
    Real x = spectrum.far, y = c;
    if (spectrum.spread == 0) {
        a -= spectrum.near;
        d += spectrum.near;
        b -= c;
        c = 0;
    } else { // b - c and the determinant are kept, which gives the smaller with no cancellation
        const bool b_leads = fabs(b) >= fabs(c);
        const Real sign = copysign(Real{1}, b_leads ? b : c), radius = hypotenuse(b + c, a - d);
        x = radius + fabs(b + c);
        y = sign * (d - a);
        const Real larger = (radius + fabs(b - c)) / 2;
        const Real smaller = fmax(spectrum.spread / larger * spectrum.spread, least_normal<Real>);
        a = d = (a + d) / 2;
        b = sign * (b_leads ? larger : -smaller);
        c = sign * (b_leads ? -smaller : larger);
    }
    Group::sync();
    if (s.z.n > 0) {
        const auto rotation = PairRotation<Real>::along(x, y);
        map_rows<Group>(t, rotation, k, k + 2, t.n);
        map_columns<Group>(t, rotation, k, 0, k);
        map_columns<Group>(s.z, rotation, k, 0, s.z.n);
    }
    if (Group::rank() == 0) {
        t(k, k) = a;
        t(k, k + 1) = b;
        t(k + 1, k) = c;
        t(k + 1, k + 1) = d;
    }
    Group::sync();
}

// Of Schur's form. The first of a conjugate pair is the one above the real axis.
template <class T>
SK_INLINE Complex<RealOf<T>> eigenvalue_at(Square<T> t, int i)
{
    const bool is_second = ends_pair(t, i);
    if (!is_second && !ends_pair(t, i + 1)) {
        return convert<Complex<RealOf<T>>>(t(i, i));
    }
    const auto spread = spectrum_of_pair(t, i - is_second).spread;
    return {real_part(t(i, i)), is_second ? -spread : spread};
}
