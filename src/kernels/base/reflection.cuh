// LAPACK's larfg, for a vector whose squares are in range.
#pragma once
#include "kernels/base/exponents.cuh"

// I - tau v v^H, where v is 1 followed by `scale` times the vector's tail. Its adjoint leaves
// `beta` of the vector.
template <class Value>
struct Reflector {
    Value tau, scale;
    RealOf<Value> beta;
};

// The reflector of a vector that starts with `head`, from the sum of all its squares.
template <class Value>
struct Annihilator {
    RealOf<Value> beta;
    Value gap; // from beta to the head

    SK_INLINE Annihilator(Value head, RealOf<Value> squares)
        : beta(-copysign(sqrt(squares), real_part(head))), gap(add(head, convert<Value>(-beta)))
    {
    }
    SK_INLINE Value scale() const { return reciprocal(gap); }
    SK_INLINE Value tau() const
    {
        return map_parts(gap, [&](RealOf<Value> part) { return -part / beta; });
    }
};

// The same, with no division and no branch, for a sum that is a normal number. Each estimate is
// refined once, so a perfect square has its exact root.
template <class Value>
SK_INLINE Reflector<Value> reflector_in_range(Value head, RealOf<Value> squares)
{
    using Real = RealOf<Value>;
    const Real inverse = copysign(inverse_root(squares), real_part(head));
    const Real length = copysign(root_in_range(squares), real_part(head));
    const Value gap = add(head, convert<Value>(length));
    const auto over_length = [&](Real part) {
        return fma(fma(-part * inverse, length, part), inverse, part * inverse);
    };
    return {map_parts(gap, over_length), reciprocal(gap), -length};
}

// Under `negligible` the squares have lost digits, and such a tail is noise.
template <class Value>
SK_INLINE Reflector<Value> annihilating(Value head, RealOf<Value> tail_squared,
                                        RealOf<Value> negligible)
{
    using Real = RealOf<Value>;
    const Real real = real_part(head);
    const Real rest = tail_squared + imaginary_part(head) * imaginary_part(head);
    if (rest < negligible) {
        return {{}, {}, real};
    }
    return reflector_in_range(head, real * real + rest);
}
