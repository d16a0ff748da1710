// Householder's reductions to a real tridiagonal or bidiagonal form, by a block, in place in
// memory. The largest element must be near 1.
//
// A reflector is I - weight u u^H. Its u is the line that it has cleared, with a new head, so no
// warp has to wait while another scales it.
#pragma once
#include "kernels/team/grid.cuh"

// The lanes that share a row or a column of so many elements.
template <class T>
__device__ constexpr int line_lanes(int length, bool is_row)
{
    const int to_hold = power_of_two_from(ceil_div(length * int{sizeof(T)}, SK_LANE_BYTES / 2));
    return least(most(is_row && sizeof(T) == 4 ? 4 : 8, to_hold), SK_WARP);
}

// The first Top rows lie apart from the rest, in slower memory. They are the first to be finished.
template <class T, int M, int N, int Top>
struct SplitMatrix {
    using Element = T;
    static constexpr int rows = M, columns = N, pitch = SK_CONDENSING_PITCH(N);
    static_assert(Top == M || Top % line_lanes<T>(M, false) == 0);
    T *upper, *lower;

    SK_INLINE T &operator()(int row, int column) const
    {
        const bool is_upper = Top > 0 && row < Top;
        return (is_upper ? upper : lower)[(is_upper ? row : row - Top) * pitch + column];
    }

    // Gives the elements of a row or a column that lie a constant number of places after `place`,
    // with no arithmetic on the address.
    template <bool IsRow>
    SK_INLINE auto line(int index, int place) const
    {
        if constexpr (IsRow) {
            return [start = &(*this)(index, place)](int after) -> T & { return start[after]; };
        } else {
            const int start = place * pitch + index;
            return [above = upper + start, below = lower + start](int after) -> T & {
                return after < Top ? above[after * pitch] : below[(after - Top) * pitch];
            };
        }
    }
};

// A few lanes share each line. With that pitch, a warp's elements then lie on different banks.
template <class Team, class T, int Length, bool AreRows>
struct LineLanes {
    static constexpr int width = line_lanes<T>(Length, AreRows);
    static constexpr int step = AreRows && sizeof(T) != 8 ? 1 : SK_WARP / width;
    static constexpr int in_warp = SK_WARP / width, at_once = Team::lanes / width;
    using Along = Dealt<Team, Length, width, step>;

    static SK_INLINE int line()
    {
        return Team::rank() % step + Team::rank() / (step * width) * step;
    }
};

template <class T>
struct Reflection {
    T head, weight;
    RealOf<T> beta; // what is left of the line
};

// The u of a reflector for the rows or the columns of A. Its head is at a place from First to Last.
template <class Team, class A, bool AreRows, int First, int Last>
class LineReflector
{
    using T = ElementOf<A>;
    using Real = RealOf<T>;
    static constexpr int length = AreRows ? A::columns : A::rows,
                         lines = A::rows + A::columns - length;
    using Lines = LineLanes<Team, T, length, AreRows>;
    using Along = typename Lines::Along;

    int head;
    T u[Along::slots];

    static SK_INLINE bool is_from(int slot, int place)
    {
        return Along::exists(slot) && (slot * Along::width > Last || Along::index(slot) >= place);
    }

public:
    // From row or column k. A column that serves for the rows is conjugated.
    template <bool IsRow>
    SK_INLINE void read(A a, int k, int head_place)
    {
        head = head_place;
        const auto line = a.template line<AreRows>(k, Along::place());
        Along::template from<First>([&](int i) {
            u[i] = !is_from(i, head + 1) ? T{}
                   : IsRow == AreRows    ? line(i * Along::width)
                                         : conjugate(a(Along::index(i), k));
        });
    }

    // LAPACK's larfg, given the element at the head. A negligible tail is dropped.
    SK_INLINE Reflection<T> choose(T alpha) const
    {
        Real parts[2] = {}; // one sum would wait for each term
        Along::template from<First>(
            [&](int i) { parts[i % 2] = plus_squared(u[i], parts[i % 2]); });
        const Real rest = plus_squared(imaginary_part(alpha), Along::sum(parts[0] + parts[1]));
        const bool is_needed = rest > squared(epsilon<Real> / 16);
        const Real squares = is_needed ? plus_squared(real_part(alpha), rest) : 1;
        const Real norm = copysign(root_in_range(squares), real_part(alpha));
        const T weight = reciprocal(add(scaled(alpha, norm), convert<T>(squares)));
        return {add(alpha, convert<T>(norm)), pick(is_needed, weight, T{}),
                is_needed ? -norm : real_part(alpha)};
    }

    // To the lines after the k-th. Spare lanes work on that one, and drop the result.
    SK_INLINE void apply(const Reflection<T> &reflection, A a, int k)
    {
        Along::template from<First>([&](int i) {
            u[i] = pick(i * Along::width <= Last && Along::index(i) == head, reflection.head, u[i]);
        });
#pragma unroll 1
        for (int j = lines - 1 - Lines::line(); j + Lines::line() % Lines::in_warp > k;
             j -= Lines::at_once) {
            const auto line = a.template line<AreRows>(most(j, k), Along::place());
            T held[Along::slots], parts[2] = {};
            Along::template from<First>([&](int i) {
                held[i] = Along::exists(i) ? line(i * Along::width) : T{};
                parts[i % 2] = multiply_add(conjugate(u[i]), held[i], parts[i % 2]);
            });
            const T factor =
                negate(multiply(reflection.weight, Along::sum(add(parts[0], parts[1]))));
            if (j > k) {
                Along::template from<First>([&](int i) {
                    const T reflected = multiply_add(u[i], factor, held[i]);
                    if (is_from(i, head)) {
                        line(i * Along::width) = reflected;
                    }
                });
            }
        }
        Team::sync();
    }
};

template <class T, int N>
struct Reflections {
    T heads[N], weights[N];
};

// The real matrix, and the reflections that have cleared the columns and the rows.
template <class T, int N>
struct CondensedForm {
    RealOf<T> diagonal[N], beside[N];
    Reflections<T, N> of_columns, of_rows;
};

// Clears row or column k after the place `head`.
template <bool IsRow, int First, int Last, class Team, class A, class T, int N>
SK_INLINE Reflection<T> clear_line(Team team, A a, int k, int head, Reflections<T, N> &record,
                                   RealOf<T> *betas)
{
    LineReflector<Team, A, IsRow, First, Last> reflector;
    reflector.template read<IsRow>(a, k, head);
    const Reflection<T> reflection = reflector.choose(IsRow ? a(k, head) : a(head, k));
    if (team.rank() == 0) {
        record.heads[k] = reflection.head;
        record.weights[k] = reflection.weight;
        betas[k] = reflection.beta;
    }
    reflector.apply(reflection, a, k);
    return reflection;
}

// A Hermitian matrix, which must have both triangles, becomes Q T Q^H. Any other becomes Q B P^T.
// Q's reflectors are left in the columns, and P's in the rows.
template <bool Hermitian, int First = 0, class Team, class A, class T, int N>
SK_INLINE void condense(Team team, A a, CondensedForm<T, N> &form)
{
    static_assert(is_matrix<A, T, (Hermitian ? N : A::rows), N> && A::rows >= N);
    // The steps share their code in stages, each of which leaves out what is finished. Four would
    // take long to compile where there is most code.
    constexpr int stages = Hermitian || N <= 64 ? 4 : 2, rows = 8;
    constexpr int last = least(First + rows * ceil_div(N, stages * rows), N);
#pragma unroll 1
    for (int k = First; k < least(last, N - Hermitian); ++k) {
        const auto r = clear_line<false, First, last>(team, a, k, k + Hermitian, form.of_columns,
                                                      Hermitian ? form.beside : form.diagonal);
        if constexpr (Hermitian) {
            LineReflector<Team, A, true, First, last> mirrored;
            mirrored.template read<false>(a, k, k + 1);
            mirrored.apply({conjugate(r.head), conjugate(r.weight)}, a, k);
        } else if (k + 1 < N) {
            clear_line<true, First, last>(team, a, k, k + 1, form.of_rows, form.beside);
        }
    }
    if constexpr (last < N) {
        condense<Hermitian, last>(team, a, form);
    } else {
        if constexpr (Hermitian) {
            share_out<N>(team, 0, [&](int i) { form.diagonal[i] = real_part(a(i, i)); });
        }
        if (team.rank() == 0) {
            form.beside[N - 1] = 0;
        }
        team.sync();
    }
}
