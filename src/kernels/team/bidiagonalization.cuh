// Householder's reduction of an M x N matrix to bidiagonal form, M >= N, in a team's registers.
#pragma once
#include "kernels/base/reflection.cuh"
#include "kernels/team/grid.cuh"

// It reflects columns and rows in turn, in a grid that favours neither.
template <class Team, class T, int M, int N>
class Bidiagonalization : Grid<Team, T, M, N>
{
    using Real = RealOf<T>;
    using Base = Grid<Team, T, M, N>;
    using Down = typename Base::Down;
    using Across = typename Base::Across;
    using Base::for_each_value;
    using Base::values;

    // So many steps share their code. More stages would skip more, but take long to compile.
    static constexpr int stage = most(4, ceil_div(N, 4));

public:
    Scale<Real> scale; // the values are the matrix's, times scale.down

    template <class From>
    SK_INLINE explicit Bidiagonalization(From a) : Base{}, scale(0)
    {
        Real largest = 0;
        for_each_value([&](T &value, int row, int column) {
            value = a(row, column);
            largest = fmax(largest, largest_part(value));
        });
        scale = Scale<Real>(team_max(Team{}, largest));
        for_each_value([&](T &value, int, int) { value = scaled(value, scale.down); });
    }

    // Writes what LAPACK's gebrd would, but for the conjugation of the right reflectors.
    template <int First = 0, class Target, class Taus>
    SK_INLINE void run(Target w, Taus left_taus, Taus right_taus)
    {
        const auto as_it_is = [&](int i, int j) -> T & { return values[i][j]; };
        const auto turned = [&](int j, int i) -> T & { return values[i][j]; };
#pragma unroll 1
        for (int k = First; k < least(First + stage, N); ++k) {
            eliminate<Down, Across, First>(as_it_is, k, k, w, left_taus);
            if (k + 1 < N) {
                eliminate<Across, Down, First>(turned, k + 1, k, w.transposed(), right_taus);
            }
        }
        if constexpr (First + stage < N) {
            run<First + stage>(w, left_taus, right_taus);
        }
    }

private:
    // Clears column k under row `head`, and writes the reflector to w. Finished rows are left
    // alone, and the stage's finished columns are reflected to no purpose.
    template <class Along, class Beside, int First, class Slots, class Target, class Taus>
    static SK_INLINE void eliminate(Slots a, int head, int k, Target w, Taus taus)
    {
        const auto is_under_head = [&](int i) {
            return i * Along::width > First + stage || Along::index(i) > head;
        };
        const auto is_head = [&](int i) {
            return i * Along::width <= First + stage && Along::index(i) == head;
        };
        T v[Along::slots];
        Along::template from<First>([&](int i) {
            v[i] =
                Beside::template fetch<First, First + stage - 1>(k, [&](int j) { return a(i, j); });
        });
        const T alpha =
            Along::template fetch<First, First + stage>(head, [&](int i) { return v[i]; });
        Real squares = 0;
        Along::template from<First>([&](int i) {
            v[i] = pick(is_under_head(i), v[i], T{});
            squares = plus_squared(v[i], squares);
        });
        squares = plus_squared(alpha, Along::sum(squares));

        // The matrix is scaled, so a column whose squares may have underflowed is far too short to
        // matter.
        const bool is_negligible = squares < squared(squared(epsilon<Real>));
        const Annihilator<T> found(alpha, is_negligible ? 1 : squares);
        const T inverse = found.scale();
        const T tau = pick(is_negligible, T{}, found.tau());
        Along::template from<First>([&](int i) {
            v[i] = pick(is_head(i), convert<T>(1), multiply(v[i], inverse));
            if (Beside::place() == 0 && Along::exists(i) && is_under_head(i)) {
                w(Along::index(i), k) = v[i];
            }
        });
        if (Team::rank() == 0) {
            w(head, k) = convert<T>(is_negligible ? 0 : found.beta);
            taus(k) = tau;
        }

        Beside::template from<First>([&](int j) {
            T sum = {};
            Along::template from<First>(
                [&](int i) { sum = multiply_add(conjugate(v[i]), a(i, j), sum); });
            const T weight = negate(multiply(conjugate(tau), Along::sum(sum)));
            Along::template from<First>(
                [&](int i) { a(i, j) = multiply_add(v[i], weight, a(i, j)); });
        });
    }
};
