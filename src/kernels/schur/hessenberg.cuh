// Householder's reduction to Hessenberg's form, a column at a time.
#pragma once
#include "kernels/schur/similarity.cuh"

// I - tau v v^H, where v lies under a(k, k).
template <class T>
struct LongReflector {
    static constexpr int longest = 0; // it has no bound
    Square<T> a;
    int k;
    T tau;

    template <bool FromRight, class At>
    SK_INLINE void apply(At at) const
    {
        const auto side = [](T x) { return FromRight ? x : conjugate(x); };
        const int length = a.n - 1 - k;
        T sum = at(0);
#pragma unroll 2
        for (int i = 1; i < length; ++i) {
            sum = multiply_add(side(a(k + 1 + i, k)), at(i), sum);
        }
        const T weight = negate(multiply(side(tau), sum));
        at(0) = add(at(0), weight);
#pragma unroll 2
        for (int i = 1; i < length; ++i) {
            at(i) = multiply_add(conjugate(side(a(k + 1 + i, k))), weight, at(i));
        }
    }
};

// Clears column k under its subdiagonal, or leaves the reflector there. Returns its tau. The zeros
// that isolate eigenvalues stay exact.
template <class Group, bool KeepsReflector = false, class T>
SK_INLINE T reduce_column(Square<T> a, Square<T> z, int k)
{
    using Real = RealOf<T>;
    const int length = a.n - 2 - k;
    const auto tail = [&](int i) -> T & { return a(k + 2 + i, k); };
    Real largest = 0, squares = 0;
    deal<Group>(length, [&](int i) { largest = fmax(largest, largest_part(tail(i))); });
    largest = Group::largest(largest);
    if (largest == 0) {
        return {};
    }
    const Scale<Real> scale(fmax(largest, largest_part(a(k + 1, k))));
    const T head = scaled(a(k + 1, k), scale.down);
    deal<Group>(length,
                [&](int i) { squares = plus_squared(scaled(tail(i), scale.down), squares); });
    const Annihilator<T> found(head, squared(head) + Group::sum(squares));
    const T inverse = found.scale();
    deal<Group>(length, [&](int i) { tail(i) = multiply(scaled(tail(i), scale.down), inverse); });
    Group::sync();

    const LongReflector<T> reflector = {a, k, found.tau()};
    map_rows<Group>(a, reflector, k + 1, k + 1, a.n);
    Group::sync();
    map_columns<Group>(a, reflector, k + 1, 0, a.n);
    map_columns<Group>(z, reflector, k + 1, 0, z.n);
    Group::sync();
    deal<Group>(KeepsReflector ? 1 : length + 1,
                [&](int i) { a(k + 1 + i, k) = convert<T>(i == 0 ? found.beta * scale.up : 0); });
    Group::sync();
    return reflector.tau;
}
