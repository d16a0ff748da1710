// Multiplies a matrix by the Q or the P that condensation.cuh has left as reflectors. The matrix is
// in registers, some columns at a time. The reflectors may be in global memory, and pass through
// shared memory in batches.
#pragma once
#include "kernels/team/condensation.cuh"

template <class T, int M>
struct ReflectorBatch {
    T rows[SK_REFLECTOR_BATCH][M | 1];
};

// Reflector k has its head in row k + Shift, and the rest in column k of `reflectors`.
template <int Shift, int Registers, int Columns, class Team, class Reflectors>
struct BackTransformation {
    using T = ElementOf<Reflectors>;
    static constexpr int m = Reflectors::rows, steps = Reflectors::columns - Shift;
    static constexpr int batch = SK_REFLECTOR_BATCH, stage = condensing_stage<steps>;
    using Lines = LineLanes<Team, T, m, false>;
    using Along = typename Lines::Along;

    // A lane holds its part of so many columns, beside that of a reflector.
    static constexpr int spare_registers = 32, all = ceil_div(Columns, Lines::at_once);
    static constexpr int room =
        (Registers - spare_registers) * 4 / int{Along::slots * sizeof(T)} - 1;
    static constexpr int held = ceil_div(all, ceil_div(all, most(room, 1)));

    T values[Along::slots][held];

    // Calls visit(value, row, column) for the lane's share of the columns from `left` on.
    template <class Visit>
    SK_INLINE void for_each_value(int left, Visit visit)
    {
        unrolled<Along::slots * held>([&](int slot) {
            const int i = slot / held, column = left + slot % held * Lines::at_once + Lines::line();
            if (Along::exists(i) && column < Columns) {
                visit(values[i][slot % held], Along::index(i), column);
            }
        });
    }

    template <int First = (steps - 1) / stage *stage, class Record>
    SK_INLINE void run(Reflectors reflectors, const Record &record, ReflectorBatch<T, m> &near)
    {
        constexpr int end = least(First + stage, steps);
#pragma unroll 1
        for (int base = (end - 1) / batch * batch; base >= First; base -= batch) {
            const auto target = [&](int i, int j) -> T & { return near.rows[j][First + i]; };
            const auto source = [&](int i, int j) {
                const int k = least(base + j, end - 1), row = First + i;
                const T tail = reflectors(row, k), head = record.heads[k];
                return pick(row > k + Shift, tail, pick(row == k + Shift, head, T{}));
            };
            assign_ahead(Team{}, matrix_of<m - First, batch>(target),
                         matrix_of<m - First, batch>(source));
#pragma unroll 1
            for (int k = least(base + batch, end) - 1; k >= base; --k) {
                reflect<First>(near.rows[k - base], conjugate(record.weights[k]));
            }
            Team::sync();
        }
        if constexpr (First > 0) {
            run<First - stage>(reflectors, record, near);
        }
    }

private:
    template <int First>
    SK_INLINE void reflect(const T *reflector, T weight)
    {
        T u[Along::slots];
        Along::template from<First>([&](int i) {
            const bool is_due =
                Along::exists(i) && (i * Along::width >= First || Along::index(i) >= First);
            u[i] = is_due ? reflector[Along::index(i)] : T{};
        });
        unrolled<held>([&](int j) {
            T sum = {};
            Along::template from<First>(
                [&](int i) { sum = multiply_add(conjugate(u[i]), values[i][j], sum); });
            const T factor = negate(multiply(weight, Along::sum(sum)));
            Along::template from<First>(
                [&](int i) { values[i][j] = multiply_add(u[i], factor, values[i][j]); });
        });
    }
};

// Calls store(row, column, value) for each element of the product. A lane has so many Registers.
template <int Shift, int Registers, class Team, class Reflectors, class From, class T, int M, int N,
          class Store>
SK_INLINE void transform_back(Team, Reflectors reflectors, const Reflections<T, N> &record,
                              From from, ReflectorBatch<T, M> &near, Store store)
{
    static_assert(Reflectors::rows == M && From::rows == M);
    using Panel = BackTransformation<Shift, Registers, From::columns, Team, Reflectors>;
#pragma unroll 1
    for (int left = 0; left < From::columns; left += Panel::held * Panel::Lines::at_once) {
        Panel panel = {};
        panel.for_each_value(left, [&](T &value, int i, int j) { value = convert<T>(from(i, j)); });
        panel.run(reflectors, record, near);
        panel.for_each_value(left, [&](T value, int i, int j) { store(i, j, value); });
    }
    Team::sync();
}
