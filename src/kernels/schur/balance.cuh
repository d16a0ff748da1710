// What comes before the reduction, as in LAPACK's gebal. None of it rounds.
#pragma once
#include "kernels/schur/similarity.cuh"

// The rows and columns from low to high, both included.
struct Window {
    int low, high;

    SK_INLINE int size() const { return high + 1 - low; }
};

// The greatest i under `count` that passes the test, or -1.
template <class Group, class Test>
SK_INLINE int find_last(int count, Test passes)
{
    int i = count - 1 - Group::rank();
#pragma unroll 1
    while (i >= 0 && !passes(i)) {
        i -= Group::size();
    }
    return static_cast<int>(Group::largest(static_cast<float>(most(i, -1))));
}

// Whether at(j) is zero for each other j than i in the window. The nearest are the least likely to.
template <class At>
SK_INLINE bool is_isolated(Window window, int i, At at)
{
#pragma unroll 1
    for (int d = 1; i - d >= window.low || i + d <= window.high; ++d) {
        if ((i - d >= window.low && !is_zero(at(i - d))) ||
            (i + d <= window.high && !is_zero(at(i + d)))) {
            return false;
        }
    }
    return true;
}

template <class Group, class T>
SK_INLINE void exchange_lines(const Similarity<T> &s, int i, int j)
{
    if (i == j) {
        return;
    }
    Group::sync();
    deal<Group>(s.a.n, [&](int k) { exchange_if(true, s.a(i, k), s.a(j, k)); });
    Group::sync();
    deal<Group>(s.a.n, [&](int k) { exchange_if(true, s.a(k, i), s.a(k, j)); });
    if (s.z.n > 0 && Group::rank() == 0) {
        exchange_if(true, s.origin(i), s.origin(j));
    }
    Group::sync();
}

// Permutes the matrix so that it is triangular outside the window. Those eigenvalues are exact.
template <class Group, class T>
SK_INLINE Window isolate_eigenvalues(const Similarity<T> &s)
{
    Window w = {0, s.a.n - 1};
#pragma unroll 1
    while (w.low < w.high) {
        // The columns from the last to the first, and then the rows from the first to the last.
        const int size = w.size();
        const auto line = [&](int k) { return k < size ? w.high - k : w.low + k - size; };
        const int found = find_last<Group>(2 * size, [&](int k) {
            const int i = line(k);
            return is_isolated(w, i, [&](int j) { return k < size ? s.a(j, i) : s.a(i, j); });
        });
        if (found < 0) {
            break;
        }
        exchange_lines<Group>(s, line(found), found < size ? w.low : w.high);
        w = found < size ? Window{w.low + 1, w.high} : Window{w.low, w.high - 1};
    }
    return w;
}

// The power of two by which column i should grow and row i shrink. The sums include the diagonal,
// after James, Langou and Lowery (2014): to balance further would spoil the eigenvectors.
template <class Group, class T>
SK_INLINE int balancing_power(Square<T> a, Window w, int i)
{
    using Real = RealOf<T>;
    constexpr int top = exponent_bias<Real> - 1, place = exponent_place<Real>;
    Real column = 0, row = 0;
    deal<Group>(w.size(), [&](int k) {
        column += sum_of_parts(a(w.low + k, i));
        row += sum_of_parts(a(i, w.low + k));
    });
    column = fmin(Group::sum(column), power_of_two<Real>(top));
    row = fmin(Group::sum(row), power_of_two<Real>(top));

    // A size_word is nearly a logarithm.
    const int nearest = (size_word(row) / 2 - size_word(column) / 2 + (1 << (place - 1))) >> place;
    const int power = most(-top, least(nearest, top));
    const Real balanced = column * power_of_two<Real>(power) + row * power_of_two<Real>(-power);
    if (column == 0 || row == 0 || !(balanced < Real(0.95) * (column + row))) {
        return 0;
    }
    Real largest = 0; // of the line that grows, part of which is outside the window
    deal<Group>(
        a.n, [&](int k) { largest = fmax(largest, largest_part(power > 0 ? a(k, i) : a(i, k))); });
    const int room = most(top - exponent_of(Group::largest(largest)), 0);
    return most(-room, least(power, room));
}

// Evens out each row with its column. Returns whether that changed anything.
template <class Group, class T>
SK_INLINE bool balance_lines(const Similarity<T> &s, Window w)
{
    using Real = RealOf<T>;
    constexpr int most_passes = 1024;
    int settled = 0, visits = 0;
#pragma unroll 1
    for (int i = w.low; settled < w.size() && visits < most_passes * w.size(); ++visits) {
        const int power = balancing_power<Group>(s.a, w, i);
        settled = power == 0 ? settled + 1 : 0;
        if (power != 0) {
            Group::sync();
            deal<Group>(s.a.n, [&](int k) {
                if (k != i) {
                    s.a(k, i) = scaled(s.a(k, i), power_of_two<Real>(power));
                    s.a(i, k) = scaled(s.a(i, k), power_of_two<Real>(-power));
                } else if (s.z.n > 0) {
                    s.exponent(s.origin(i)) += power;
                }
            });
            Group::sync();
        }
        i = i < w.high ? i + 1 : w.low;
    }
    return visits > w.size();
}

template <class Group, class T>
SK_INLINE void scale_matrix(Square<T> a, int exponent)
{
    const auto factor = power_of_two<RealOf<T>>(exponent);
    Group::sync();
    for_each_element<Group>(a.n, [&](int i, int j) { a(i, j) = scaled(a(i, j), factor); });
    Group::sync();
}

// Sets z and the integers. False, with nothing changed, if the matrix is not finite.
template <class Group, bool Permutes, class T>
SK_INLINE bool prepare(const Similarity<T> &s, bool balances)
{
    using Real = RealOf<T>;
    Real size = size_of<Group>(s.a);
    if (isinf(size)) {
        return false;
    }
    deal<Group>(s.z.n, [&](int i) {
        s.exponent(i) = 0;
        s.origin(i) = i;
    });
    Group::sync();
    if constexpr (Permutes) {
        const Window window = isolate_eigenvalues<Group>(s);
        if (balances && balance_lines<Group>(s, window)) {
            size = size_of<Group>(s.a);
        }
    }
    for_each_element<Group>(s.z.n, [&](int i, int j) { s.z(i, j) = convert<T>(s.origin(j) == i); });
    const int scale = most(exponent_of(size) - scaled_exponent<Real>, 1 - exponent_bias<Real>);
    if (Group::rank() == 0) {
        s.scale() = scale;
    }
    scale_matrix<Group>(s.a, -scale);
    return true;
}
