// The eigenvalues and eigenvectors of a real tridiagonal matrix, by Cuppen's divide and conquer
// with the vectors of Gu and Eisenstat. Each lane has one value and its vector, from 1 x 1 up.
//
// The matrix is the diagonal `form.leaf(j)`, plus r r^T for each j > 0, where r has only the
// elements `form.link(j, false)` at j - 1 and `form.link(j, true)` at j. B^T B is so too for a
// bidiagonal B, whose rows are the links. Nothing then cancels, so its singular values and right
// vectors are as accurate as if they had been found from B.
#pragma once
#include "kernels/team/reductions.cuh"
#include "kernels/team/secular.cuh"

// A form is scaled as if its dense matrix had elements up to the square of this. With `negligible`
// below, and up to 128 rows, all that a merge computes is then within 2^120 of 1, and fits a float.
constexpr float link_scale = 0x1p15;

template <class Real, int N>
struct MergeMemory {
    Pole<Real> poles[N];
    SecularRoot<Real> roots[N];
    Real edges[N], values[N];
};

// A lane's part in joining two neighbouring blocks that have been solved.
//
// Nothing is sorted or moved. A pole of no weight keeps its value and its vector. Of poles at one
// place the first takes the root, and the others keep their value with a vector of Helmert's.
template <class Real, int N>
struct Merge {
    static constexpr Real negligible = link_scale * link_scale * epsilon<Real> * epsilon<Real> / 64;
    static constexpr Real nowhere = 0x1p100; // the place of a pole of no weight

    MergeMemory<Real, N> &memory;
    int own, begin = 0, middle = 0, end = 0; // a lane past the last has no blocks
    Real place = nowhere;
    SecularRoot<Real> root = {nowhere, 1};
    Real own_element = 1; // of a vector that has no root

    // At a level, the matrix is cut into 2^level nearly equal parts.
    SK_INLINE Merge(MergeMemory<Real, N> &memory, int own, int level) : memory(memory), own(own)
    {
        if (own < N) {
            const int part = (((own + 1) << level) - 1) / N;
            begin = part * N >> level;
            middle = (2 * part + 1) * N >> (level + 1);
            end = (part + 1) * N >> level;
        }
    }

    template <class Visit>
    SK_INLINE void for_each(Visit visit) const
    {
#pragma unroll 4
        for (int i = begin; i < end; ++i) {
            visit(memory.poles[i], i);
        }
    }

    // Returns the lane's new value, given its old one and its element of z. The poles' weights then
    // hold the z for which the roots are exact, and which so makes the vectors orthogonal.
    template <class Team>
    SK_INLINE Real solve(Team team, Real value, Real z)
    {
        const Real weight = z * z > negligible ? z * z : 0;
        place = weight == 0 ? nowhere : fabs(value) > negligible ? value : 0;
        if (own < N) {
            memory.poles[own] = {place, weight};
        }
        team.sync();
        Real total = 0, here = 0, before = 0;
        Pole<Real> above = {nowhere, 0};
        for_each([&](Pole<Real> pole, int i) {
            total += pole.weight;
            if (pole.place == place) {
                before = i == own ? here : before;
                here += pole.weight;
            } else if (pole.place > place && pole.place <= above.place) {
                above = {pole.place, pole.weight + (pole.place == above.place ? above.weight : 0)};
            }
        });
        if (weight != 0 && before == 0) {
            root = find_secular_root<Real>(*this, {place, here}, above, total);
            value = root.origin + root.offset;
        }
        if (own < N) {
            memory.roots[own] = root;
            memory.values[own] = value;
        }
        team.sync();
        if (weight != 0) {
            z *= root_in_range(exact_weight() * reciprocal_in_range(here));
            own_element = -before * reciprocal_in_range(weight) * z;
            memory.poles[own].weight = z;
        }
        team.sync();
        return value;
    }

    // Of the lane's new vector, in the basis of the old ones. It is not normalized.
    SK_INLINE Real element(int i) const
    {
        const Pole<Real> pole = memory.poles[i];
        const Real of_root = pole.weight * root.nearness(pole.place);
        const Real of_helmert = i == own                         ? own_element
                                : i < own && pole.place == place ? pole.weight
                                                                 : 0;
        return root.origin != nowhere ? of_root : of_helmert;
    }

    // Multiplies the old vectors by each lane's new one, a few rows at a time. The rows of either
    // block need only that block's columns.
    template <class Team, class Vectors>
    SK_INLINE void update(Team team, Vectors vectors, int level, const Divisor<Real> &norm,
                          int column) const
    {
        constexpr int half = ceil_div(N, 2), held = ceil_div(half, ceil_div(half, 16));
        const int turns = 2 * ceil_div(((N - 1) >> (level + 1)) + 1, held);
#pragma unroll 1
        for (int turn = 0; turn < turns; ++turn) {
            const int from = turn % 2 ? middle : begin, to = turn % 2 ? end : middle;
            const int first = from + turn / 2 * held, top = least(first, N - held);
            Real sums[held] = {};
#pragma unroll 1
            for (int i = first < to ? from : to; i < to; ++i) {
                const Real factor = element(i);
                unrolled<held>([&](int r) { sums[r] += vectors(top + r, i) * factor; });
            }
            team.sync();
            unrolled<held>([&](int r) {
                if (top + r >= first && top + r < to) {
                    vectors(top + r, column) = norm.ratio(sums[r]);
                }
            });
            team.sync();
        }
    }

private:
    // Loewner's formula.
    SK_INLINE Real exact_weight() const
    {
        Real product = 1;
#pragma unroll 4
        for (int i = begin; i < end; ++i) {
            const SecularRoot<Real> other = memory.roots[i];
            const Real gap = place - memory.poles[i].place;
            const Real factor =
                other.distance_to(place) * (gap == 0 ? -1 : reciprocal_in_range(gap));
            product *= other.origin == nowhere ? 1 : factor;
        }
        return product;
    }
};

// Writes the sorted values, and the vectors unless they have no columns. False if it failed.
template <bool Descending, class Team, class Form, class Values, class Vectors, class Real, int N>
SK_INLINE bool divide_and_conquer(Team team, Form form, Values values, Vectors vectors,
                                  MergeMemory<Real, N> &memory)
{
    static_assert(Team::lanes >= N && N > 1 && N <= 128 && is_matrix<Values, Real, N>);
    const int own = team.rank();
    Real value = own < N ? form.leaf(own) : 0;
    Real first = 1, last = 1; // elements of the lane's vector
    int column = own;
    if (Vectors::columns > 0 && own < N) {
        vectors(own, own) = 1;
    }
#pragma unroll 1
    for (int level = 31 - __clz(N - 1); level >= 0; --level) {
        Merge<Real, N> merge(memory, own, level);
        const bool is_second = own >= merge.middle, has_link = merge.end - merge.begin > 1;
        if (own < N) {
            memory.edges[own] = is_second ? last : first;
        }
        const Real link = has_link ? form.link(merge.middle, is_second) : 0;
        value = merge.solve(team, value, link * (is_second ? first : last));
        Real squares = 0, edges[2] = {};
        merge.for_each([&](Pole<Real>, int i) {
            const Real element = merge.element(i), term = memory.edges[i] * element;
            squares += element * element;
            edges[0] += i < merge.middle ? term : 0;
            edges[1] += i < merge.middle ? 0 : term;
        });
        const Divisor<Real> norm(root_in_range(own < N ? squares : 1));
        first = has_link ? norm.ratio(edges[0]) : 1;
        last = has_link ? norm.ratio(edges[1]) : 1;
        if (level == 0 && own < N) {
            column = rank_of<Descending>(team, Matrix<Real, N, 1>{memory.values}, own);
        }
        team.sync();
        if constexpr (Vectors::columns > 0) {
            merge.update(team, vectors, level, norm, column);
        }
    }
    const bool has_failed = team.votes(own < N && !is_finite(value + first)) != 0;
    if (own < N) {
        values(has_failed ? own : column) = value;
    }
    team.sync();
    return !has_failed;
}
