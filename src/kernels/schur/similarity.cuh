// A matrix on its way to Schur's form, and the transformations that take it there.
#pragma once
#include "kernels/base/groups.cuh"
#include "kernels/base/reflection.cuh"

// The order is a value, so that one kernel serves all large matrices. A small kernel's is constant.
template <class T>
struct Square {
    T *first;
    int n, pitch;

    SK_INLINE T &operator()(int row, int column) const { return first[1LL * row * pitch + column]; }
};

// The given matrix is D z a z^H / D times 2 to the scale, where D balances its rows.
template <class T>
struct Similarity {
    Square<T> a, z;                     // z has order 0 if no vectors are wanted
    Complex<RealOf<T>> *values, *spare; // n of the first, and for eigenvectors 2 n of the second
    T *chosen;                          // not 0 for the rows whose eigenvalues are to come first
    int *integers;

    SK_INLINE int &scale() const { return integers[0]; }
    // These two exist only beside z: D's exponents, and where each row of a was at first.
    SK_INLINE int &exponent(int row) const { return integers[1 + row]; }
    SK_INLINE int &origin(int row) const { return integers[1 + a.n + row]; }
};

// The largest element is scaled to 2 to this. That leaves room for sums, and nearly all of the
// range for the small elements, so nothing is squared before it has been scaled again.
template <class Real>
constexpr int scaled_exponent = exponent_bias<Real> - 24;

// Anything less counts as zero.
template <class Real>
constexpr Real least_significant = least_normal<Real> / epsilon<Real>;

template <class Take>
SK_INLINE void for_each_turn(int first, int end, Take take)
{
#pragma unroll 1
    for (int turn = first; turn < end; ++turn) {
        take(turn);
    }
}

template <class Group, class Visit>
SK_INLINE void for_each_element(int n, Visit visit)
{
    for_each_turn(0, n, [&](int i) { deal<Group>(n, [&](int j) { visit(i, j); }); });
}

// Within a factor of 3 of the largest magnitude. It is infinite if any element is not finite.
template <class Group, class T>
SK_INLINE RealOf<T> size_of(Square<T> a)
{
    int word = 0;
    for_each_element<Group>(a.n, [&](int i, int j) { word = most(word, size_word(a(i, j))); });
    return Group::largest(from_high_word<RealOf<T>>(least(word, infinite_word<RealOf<T>>)));
}

// Whether rows i - 1 and i are a block of the real form, which has a conjugate pair.
template <class T>
SK_INLINE bool ends_pair(Square<T> a, int i)
{
    return !is_complex<T> && i > 0 && i < a.n && !is_zero(a(i, i - 1));
}

// A unitary map has apply<FromRight>(at), which changes the first `length` elements at(0), at(1)
// and so on. This applies it to at(line, 0) and so on, for each line from `first` up to `end`.
template <class Group, bool FromRight, class Map, class At>
SK_INLINE void map_lines(const Map &map, int first, int end, At at)
{
    if constexpr (Group::is_alone && Map::longest > 0) { // two at once hide each other's waits
#pragma unroll 1
        for (int line = first; line < end; line += 2) {
            using T = decltype(negate(at(0, 0)));
            const int lines[2] = {line, least(line + 1, end - 1)};
            T x[2][Map::longest];
            unrolled<2 * Map::longest>([&](int i) {
                x[i % 2][i / 2] = i / 2 < map.length ? at(lines[i % 2], i / 2) : T{};
            });
            unrolled<2>([&](int j) {
                map.template apply<FromRight>([&](int i) -> T & { return x[j][i]; });
            });
            unrolled<2 * Map::longest>([&](int i) {
                if (i / 2 < map.length) {
                    at(lines[i % 2], i / 2) = x[i % 2][i / 2];
                }
            });
        }
    } else {
        deal<Group>(end - first, [&](int line) {
            map.template apply<FromRight>(
                [&](int i) -> decltype(auto) { return at(first + line, i); });
        });
    }
}

// From row or column k on. These two leave the barrier to the caller.
template <class Group, class T, class Map>
SK_INLINE void map_rows(Square<T> a, const Map &map, int k, int first, int end)
{
    map_lines<Group, false>(map, first, end, [&](int j, int i) -> T & { return a(k + i, j); });
}

template <class Group, class T, class Map>
SK_INLINE void map_columns(Square<T> a, const Map &map, int k, int first, int end)
{
    map_lines<Group, true>(map, first, end, [&](int i, int j) -> T & { return a(i, k + j); });
}

// I - tau v v^H, in each lane's registers. Its adjoint leaves only `head` of the vector x.
template <class T, int Longest>
struct ShortReflector {
    static constexpr int longest = Longest;
    T v[Longest], tau, head;
    int length;

    // x is zero from `length` on.
    SK_INLINE ShortReflector(const T (&x)[Longest], int length)
        : v{}, tau{}, head(x[0]), length(length)
    {
        RealOf<T> tail = 0, squares = 0;
        unrolled<Longest - 1>([&](int i) { tail = fmax(tail, largest_part(x[i + 1])); });
        if (tail == 0) {
            return;
        }
        const Scale<RealOf<T>> scale(fmax(tail, largest_part(head)));
        unrolled<Longest>(
            [&](int i) { squares = plus_squared(scaled(x[i], scale.down), squares); });
        const Annihilator<T> found(scaled(head, scale.down), squares);
        const T inverse = found.scale();
        unrolled<Longest>([&](int i) { v[i] = multiply(scaled(x[i], scale.down), inverse); });
        tau = found.tau();
        head = convert<T>(found.beta * scale.up);
    }

    template <bool FromRight, class At>
    SK_INLINE void apply(At at) const
    {
        const auto side = [](T x) { return FromRight ? x : conjugate(x); };
        T x[Longest];
        unrolled<Longest>([&](int i) { x[i] = i < length ? at(i) : T{}; });
        T sum = x[0];
        unrolled<Longest - 1>([&](int i) { sum = multiply_add(side(v[i + 1]), x[i + 1], sum); });
        const T weight = negate(multiply(side(tau), sum));
        at(0) = add(x[0], weight);
        unrolled<Longest - 1>([&](int i) {
            if (i + 1 < length) {
                at(i + 1) = multiply_add(conjugate(side(v[i + 1])), weight, x[i + 1]);
            }
        });
    }
};
