// The secular equation, 1 + sum weight / (place - x) = 0, whose roots are the eigenvalues of a
// diagonal matrix plus z z^T. Its poles have the diagonal as places, and z's squares as weights.
#pragma once
#include "kernels/base/exponents.cuh"

template <class Real>
struct alignas(2 * sizeof(Real)) Pole {
    Real place, weight;
};

// It is kept as an offset from the nearest pole, so that its distance to every pole has all digits.
template <class Real>
struct alignas(2 * sizeof(Real)) SecularRoot {
    Real origin, offset;

    SK_INLINE Real distance_to(Real place) const { return (place - origin) - offset; }

    // From -1, for the origin, to 1. Sums of these cannot overflow, however close the poles are.
    SK_INLINE Real nearness(Real place) const
    {
        return offset * reciprocal_in_range(distance_to(place));
    }
};

// The equation times the offset, near an estimate of a root.
template <class Real>
struct SecularSums {
    Real value, size;         // the sum of the terms, and of their magnitudes
    Real slope = 0, bend = 0; // the weights times the nearness squared, and cubed

    template <class Poles>
    SK_INLINE SecularSums(Poles poles, SecularRoot<Real> x) : value(x.offset), size(fabs(x.offset))
    {
        poles.for_each([&](Pole<Real> pole, int) {
            const Real t = x.nearness(pole.place), term = pole.weight * t, square = term * t;
            value += term;
            size += fabs(term);
            slope += square;
            bend += square * t;
        });
    }

    // Dividing the offset by 1 + this solves a model with two poles: the origin as it is, and one
    // that matches all the others to second order. Its error is under slope * |step|^3.
    SK_INLINE Real step(Real origin_weight) const
    {
        const Real others = fmax(slope - origin_weight, epsilon<Real> * slope);
        const Real q =
            fmin(fmax((slope + bend) * reciprocal_in_range(others), epsilon<Real>), Real{2});
        const Real a = origin_weight * q, b = slope - value * q;
        const Real square = fmax(b * b + 4 * a * value, least_normal<Real>);
        const Real sum = fabs(b) + root_in_range(square);
        return (b > 0 ? 2 * value : sum) * reciprocal_in_range(b > 0 ? sum : 2 * a);
    }
};

// The root that follows the pole `below`. Each of the two neighbours has the weight of all the
// poles at its place, and `above` has none if there is no such pole. NaN if the steps ran out.
template <class Real, class Poles>
SK_INLINE SecularRoot<Real> find_secular_root(Poles poles, Pole<Real> below, Pole<Real> above,
                                              Real total_weight)
{
    constexpr int most_steps = 200, trusted_steps = 8; // the usual number is three
    constexpr Real eps = epsilon<Real>;
    const bool is_last = above.weight == 0;
    SecularRoot<Real> x = {below.place, is_last ? total_weight : (above.place - below.place) / 2};
    Real weight = below.weight, shortest = 0, longest = x.offset; // bounds on the offset's length
#pragma unroll 1
    for (int turn = 0; turn < most_steps; ++turn) {
        SecularSums<Real> sums(poles, x);
        if (fabs(sums.value) <= eps * sums.size) {
            return x;
        }
        if (turn == 0) {
            if (!is_last && sums.value < 0) { // the same point, seen from above
                x = {above.place, -x.offset};
                weight = above.weight;
                sums.value = -sums.value;
                sums.bend = -sums.bend;
            }
            shortest = longest * reciprocal_in_range(longest + total_weight) * weight / 2;
        }
        (sums.value > 0 ? longest : shortest) = fabs(x.offset);
        const Real step = sums.step(weight);
        Real length = fabs(x.offset) * reciprocal(1 + step);
        const bool is_final = fabs(step * step * step) <= eps / 4;
        const bool is_trusted = turn < trusted_steps || turn % 2 == 0;
        if (!is_final && !(is_trusted && length > shortest && length < longest)) {
            length = root_in_range(longest) * root_in_range(shortest);
        }
        x.offset = copysign(length, x.offset);
        if (is_final || longest - shortest <= 4 * eps * longest) {
            return x;
        }
    }
    return {x.origin, not_a_number<Real>()};
}
