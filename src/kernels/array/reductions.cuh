// A type for each row of reductions.h. It gathers terms of type T in any grouping:
//
//     start()                the state of no terms
//     take(x, place)         adds a term; a state gets its terms in the order of their places
//     merge(other)
//     result(count, number)  for `count` terms; see sk_reduce_params
//
// `take` also gets that number. NaN spreads, as it does in NumPy.
#pragma once
#include "kernels/array/order.cuh"
#include "kernels/array/reductions.h"
#include "kernels/base/exponents.cuh"
#include "kernels/base/shuffles.cuh"

namespace reduction
{

// The reductions that map each term, and combine the values in one way. A Rule has `nothing`,
// `term` and `combine`, and may replace `finish`.
template <class Rule, class Value>
struct Fold {
    Value value;

    static SK_INLINE Rule start() { return {{Rule::nothing()}}; }
    static SK_INLINE Value nothing() { return {}; }
    static SK_INLINE Value combine(Value x, Value y) { return add(x, y); }

    template <class T>
    SK_INLINE void take(T x, long long, double number)
    {
        value = Rule::combine(value, Rule::term(x, number));
    }

    SK_INLINE void merge(Fold other) { value = Rule::combine(value, other.value); }
    SK_INLINE Value result(long long, double) const { return value; }
};

// ---- Sums and products ----

template <class T>
struct sum : Fold<sum<T>, Working<T>> {
    // Only negative zero changes nothing when it is added.
    static SK_INLINE Working<T> nothing()
    {
        return is_inexact<T> ? negate(Working<T>{}) : Working<T>{};
    }
    static SK_INLINE Working<T> term(T x, double) { return convert<Working<T>>(x); }

    SK_INLINE Working<T> result(long long, double first) const
    {
        return add(this->value, convert<Working<T>>(Complex<double>{first, first}));
    }
};

template <class T>
struct mean : Fold<mean<T>, Working<T>> {
    static SK_INLINE Working<T> term(T x, double) { return convert<Working<T>>(x); }

    SK_INLINE auto result(long long count, double) const
    {
        if constexpr (is_inexact<T>) {
            using Real = RealOf<Working<T>>;
            return map_parts(this->value,
                             [=](Real part) { return part / static_cast<Real>(count); });
        } else {
            return convert<double>(convert<T>(this->value)) / static_cast<double>(count);
        }
    }
};

template <class T>
struct IntegerProduct : Fold<IntegerProduct<T>, Working<T>> {
    static SK_INLINE Working<T> nothing() { return 1; }
    static SK_INLINE Working<T> term(T x, double) { return convert<Working<T>>(x); }
    static SK_INLINE Working<T> combine(Working<T> x, Working<T> y) { return multiply(x, y); }
};

// The exponent is kept apart. Otherwise a group of large terms could overflow, where the terms in
// their own order would not.
template <class T>
struct ScaledProduct {
    Working<T> mantissa;
    long long exponent;

    static SK_INLINE ScaledProduct start() { return {convert<Working<T>>(1), 0}; }

    SK_INLINE void take(T x, long long, double)
    {
        const auto scale = scale_of(plain(x));
        merge({scaled(plain(x), scale.down), scale.exponent});
    }

    SK_INLINE void merge(ScaledProduct other)
    {
        const auto product = multiply(mantissa, other.mantissa);
        const auto scale = scale_of(product);
        mantissa = scaled(product, scale.down);
        exponent += other.exponent + scale.exponent;
    }

    SK_INLINE Working<T> result(long long, double) const
    {
        constexpr int far = 1 << 14;
        return times_power_of_two(mantissa, exponent > far    ? far
                                            : exponent < -far ? -far
                                                              : exponent);
    }
};

template <class T>
using prod = Either<is_inexact<T>, ScaledProduct<T>, IntegerProduct<T>>;

// ---- Spreads ----

// Welford's update and Chan's merge. The mean is counted from the first term, so that a large one
// costs no digits.
template <class T, bool TakesRoot>
struct Spread {
    using Real = RealOf<Plain<T>>;

    Plain<T> origin, mean;
    Real squares, weight;

    static SK_INLINE Spread start() { return {}; }

    SK_INLINE void take(T x, long long, double)
    {
        origin = pick(weight == 0, plain(x), origin);
        weight += 1;
        const Real share = reciprocal(weight);
        const Plain<T> deviation = subtract(subtract(plain(x), origin), mean);
        mean = add(mean, scaled(deviation, share));
        squares += squared(deviation) * (1 - share);
    }

    SK_INLINE void merge(Spread other)
    {
        if (weight == 0) {
            *this = other;
        } else if (other.weight != 0) {
            const Plain<T> gap = add(subtract(other.origin, origin), subtract(other.mean, mean));
            const Real share = other.weight * reciprocal(weight + other.weight);
            mean = add(mean, scaled(gap, share));
            squares += other.squares + squared(gap) * (weight * share);
            weight += other.weight;
        }
    }

    // An infinite term leaves no finite mean.
    SK_INLINE Real result(long long count, double correction) const
    {
        const auto freedom = static_cast<Real>(static_cast<double>(count) - correction);
        const Real variance =
            freedom > 0 ? squares / freedom + 0 * sum_of_parts(mean) : not_a_number<Real>();
        return TakesRoot ? sqrt(variance) : variance;
    }
};

// The sums of the distances from the first term, and of their squares.
template <class T>
struct ShiftedSums {
    Plain<T> origin, sum;
    RealOf<Plain<T>> squares;
    int count;

    static SK_INLINE ShiftedSums start() { return {}; }

    SK_INLINE void take(T x, long long, double)
    {
        origin = pick(count++ == 0, plain(x), origin);
        const Plain<T> distance = subtract(plain(x), origin);
        sum = add(sum, distance);
        squares = plus_squared(distance, squares);
    }
};

template <class T>
using var = Spread<T, false>;
template <class T>
using std = Spread<T, true>;

// ---- Extremes ----

// What every other number beats.
template <bool Greatest, class T>
SK_INLINE T weakest()
{
    if constexpr (is_inexact<T>) {
        return map_parts(T{},
                         [](RealOf<T>) { return (Greatest ? -1 : 1) * infinity<RealOf<T>>(); });
    } else {
        const unsigned long long lowest = is_signed_integer<T> ? 1ULL << (8 * sizeof(T) - 1) : 0;
        return static_cast<T>(Greatest ? lowest : ~lowest);
    }
}

template <class T, bool Greatest>
struct Extreme : Fold<Extreme<T, Greatest>, Plain<T>> {
    static SK_INLINE Plain<T> nothing() { return weakest<Greatest, Plain<T>>(); }
    static SK_INLINE Plain<T> term(T x, double) { return plain(x); }
    static SK_INLINE Plain<T> combine(Plain<T> x, Plain<T> y)
    {
        return choose(beats<Greatest>(y, x), y, x);
    }
};

// A tie goes to the earlier term. If none beats the weakest number, they are all equal to it.
template <class T, bool Greatest>
struct PlaceOfExtreme {
    Plain<T> value;
    long long place;

    static SK_INLINE PlaceOfExtreme start() { return {weakest<Greatest, Plain<T>>(), 0}; }

    SK_INLINE void take(T x, long long at, double)
    {
        const bool wins = beats<Greatest>(plain(x), value);
        value = pick(wins, plain(x), value);
        place = wins ? at : place;
    }

    SK_INLINE void merge(PlaceOfExtreme other)
    {
        const bool wins = other.place < place ? !beats<Greatest>(value, other.value)
                                              : beats<Greatest>(other.value, value);
        value = pick(wins, other.value, value);
        place = wins ? other.place : place;
    }

    SK_INLINE long long result(long long, double) const { return place; }
};

template <class T>
using max = Extreme<T, true>;
template <class T>
using min = Extreme<T, false>;
template <class T>
using argmax = PlaceOfExtreme<T, true>;
template <class T>
using argmin = PlaceOfExtreme<T, false>;
template <class T>
using any = max<T>;
template <class T>
using all = min<T>;

template <class T>
struct count_nonzero : Fold<count_nonzero<T>, long long> {
    static SK_INLINE long long term(T x, double) { return convert<bool>(x); }
};

// ---- Norms ----

template <class T>
using Magnitude = RealOf<Plain<T>>;

template <class T>
struct magnitude_sum : Fold<magnitude_sum<T>, Magnitude<T>> {
    static SK_INLINE Magnitude<T> term(T x, double) { return magnitude(plain(x)); }
};

template <class T>
struct power_sum : Fold<power_sum<T>, Magnitude<T>> {
    static SK_INLINE Magnitude<T> term(T x, double power)
    {
        return pow(magnitude(plain(x)), static_cast<Magnitude<T>>(power));
    }

    SK_INLINE Magnitude<T> result(long long, double power) const
    {
        return pow(this->value, static_cast<Magnitude<T>>(1 / power));
    }
};

template <class T, bool Greatest>
struct ExtremeMagnitude : Fold<ExtremeMagnitude<T, Greatest>, Magnitude<T>> {
    using Real = Magnitude<T>;
    static SK_INLINE Real nothing() { return Greatest ? 0 : infinity<Real>(); }
    static SK_INLINE Real term(T x, double) { return magnitude(plain(x)); }
    static SK_INLINE Real combine(Real x, Real y) { return beats<Greatest>(y, x) ? y : x; }
};

template <class T>
using largest = ExtremeMagnitude<T, true>;
template <class T>
using smallest = ExtremeMagnitude<T, false>;

template <class T>
struct PlainSquares : Fold<PlainSquares<T>, Magnitude<T>> {
    static SK_INLINE Magnitude<T> term(T x, double) { return squared(plain(x)); }
};

// Blue's method: the squares of very small and very large terms are summed apart, scaled.
template <class T>
struct euclidean {
    using Real = Magnitude<T>;

    Real middle, small, large;

    static constexpr bool is_single = sizeof(Real) == sizeof(float);
    static constexpr double small_limit = is_single ? 0x1p-63 : 0x1p-511;
    static constexpr double large_limit = is_single ? 0x1p40 : 0x1p486;
    static constexpr double small_scale = is_single ? 0x1p86 : 0x1p563;
    static constexpr double large_scale = is_single ? 0x1p-88 : 0x1p-538;

    static SK_INLINE euclidean start() { return {}; }

    // Whether a plain sum of squares has lost nothing to underflow, and has room to grow.
    static SK_INLINE bool can_trust(Real squares)
    {
        return squares >= Real(0x1p64 * small_limit * small_limit) &&
               squares <= Real(large_limit * large_limit);
    }

    SK_INLINE void add_square(Real x)
    {
        if (fabs(x) > Real(large_limit)) {
            x *= Real(large_scale);
            large += x * x;
        } else if (fabs(x) < Real(small_limit)) {
            x *= Real(small_scale);
            small += x * x;
        } else {
            middle += x * x;
        }
    }

    SK_INLINE void take(T x, long long, double)
    {
        add_square(real_part(plain(x)));
        if constexpr (is_complex<T>) {
            add_square(x.imag);
        }
    }

    SK_INLINE void merge(euclidean other)
    {
        *this = {middle + other.middle, small + other.small, large + other.large};
    }

    SK_INLINE Real result(long long, double) const
    {
        if (small == 0 && large == 0) {
            return sqrt(middle);
        }
        const Real rest = hypot(sqrt(middle), sqrt(small) * Real(1 / small_scale));
        // hypot lets infinity win over NaN.
        return rest >= 0 ? hypotenuse(sqrt(large) * Real(1 / large_scale), rest) : rest;
    }
};

} // namespace reduction

template <int Reduction, class T>
SK_INLINE auto start_reduction()
{
#define SK_START(name, rule, parameters)                                                           \
    if constexpr (Reduction == sk_reduction_##name) {                                              \
        return reduction::name<T>::start();                                                        \
    }
    SK_REDUCTIONS(SK_START)
}

template <int Reduction, class T>
using Reducer = decltype(start_reduction<Reduction, T>());

// The whole warp must call this.
template <class State>
SK_INLINE State state_from_partner(State state, int mask)
{
    constexpr int count = ceil_div(sizeof(State), sizeof(unsigned));
    unsigned words[count] = {};
    memcpy(words, &state, sizeof state);
    unrolled<count>([&](int i) { words[i] = __shfl_xor_sync(whole_warp, words[i], mask); });
    memcpy(&state, words, sizeof state);
    return state;
}

// The state of some terms, which have a method `fold<State>()`. Plain sums are several times
// quicker than scaled squares or Welford's update, and nearly always as good.
template <int Reduction, class T, class Terms>
SK_INLINE Reducer<Reduction, T> reduce_terms(const Terms &terms)
{
    if constexpr (Reduction == sk_reduction_euclidean) {
        const auto squares = terms.template fold<reduction::PlainSquares<T>>().value;
        if (reduction::euclidean<T>::can_trust(squares)) {
            return {squares, 0, 0};
        }
    } else if constexpr (is_one_of(Reduction, sk_reduction_var, sk_reduction_std)) {
        const auto sums = terms.template fold<reduction::ShiftedSums<T>>();
        const auto weight = static_cast<RealOf<Plain<T>>>(sums.count), share = reciprocal(weight);
        const auto squares = sums.squares - squared(sums.sum) * share;
        // At most three bits have cancelled, and nothing has overflowed.
        if (squares - sums.squares / 8 >= 0) {
            return {sums.origin, scaled(sums.sum, share), squares, weight};
        }
    }
    return terms.template fold<Reducer<Reduction, T>>();
}
