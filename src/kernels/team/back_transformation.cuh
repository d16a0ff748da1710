// Multiplies a matrix by the Q or the P that condensation.cuh has left as reflectors. The matrix is
// in registers, some columns at a time. The reflectors may be in global memory, and pass through
// shared memory in batches.
//
// The code is long. So all that differs between Q and P is a value, and one copy can serve both.
#pragma once
#include "kernels/team/condensation.cuh"

template <class T>
struct StridedMatrix {
    T *first;
    int row_step, column_step;

    SK_INLINE T &operator()(int row, int column) const
    {
        return first[row * row_step + column * column_step];
    }
};

// Reflector k has its head in row k + shift, and the rest under that in column k of `tails`.
template <class T, int N>
struct Reflectors {
    StridedMatrix<T> tails;
    const Reflections<T, N> *record;
    int rows, shift;

    SK_INLINE int count() const { return N - shift; }

    // Zero past the last row, or the last reflector.
    SK_INLINE T element(int row, int k) const
    {
        const T tail = row > k + shift && row < rows && k < count() ? tails(row, k) : T{};
        return row == k + shift && k < count() ? record->heads[k] : tail;
    }
};

template <class T, int M>
struct ReflectorBatch {
    T rows[SK_REFLECTOR_BATCH][M | 1];
};

// Some columns of a matrix of at most M x Columns, in a lane that has so many Registers.
template <class Team, class T, int M, int Columns, int Registers>
class HeldColumns
{
    using Lines = LineLanes<Team, T, M, false>;
    using Along = typename Lines::Along;

    // A lane holds its part of so many, beside that of a reflector.
    static constexpr int spare_registers = 40, all = ceil_div(Columns, Lines::at_once);
    static constexpr int room =
        (Registers - spare_registers) * 4 / int{Along::slots * sizeof(T)} - 1;
    static constexpr int held = ceil_div(all, ceil_div(all, most(room, 1)));

    T values[Along::slots][held] = {};

public:
    static constexpr int width = held * Lines::at_once;

    // Calls visit(value, row, column) for the lane's share, with columns that count from 0.
    template <class Visit>
    SK_INLINE void for_each_value(Visit visit)
    {
        unrolled<Along::slots * held>([&](int slot) {
            const int i = slot / held, j = slot % held;
            visit(values[i][j], Along::index(i), j * Lines::at_once + Lines::line());
        });
    }

    // The reflector is zero but from the row `head` up to `end`.
    SK_INLINE void reflect(const T *reflector, T weight, int head, int end)
    {
        T u[Along::slots], sums[held] = {};
        for_each_slot(head, end, [&](int i) {
            u[i] = Along::exists(i) ? reflector[Along::index(i)] : T{};
            unrolled<held>(
                [&](int j) { sums[j] = multiply_add(conjugate(u[i]), values[i][j], sums[j]); });
        });
        unrolled<held>([&](int j) { sums[j] = negate(multiply(weight, Along::sum(sums[j]))); });
        for_each_slot(head, end, [&](int i) {
            unrolled<held>(
                [&](int j) { values[i][j] = multiply_add(u[i], sums[j], values[i][j]); });
        });
    }

private:
    // Passes over each quarter of the slots that has none of those rows.
    template <class Visit>
    static SK_INLINE void for_each_slot(int head, int end, Visit visit)
    {
        constexpr int quarter = ceil_div(Along::slots, 4), rows = quarter * Along::width;
        unrolled<ceil_div(Along::slots, quarter)>([&](int part) {
            if (head < (part + 1) * rows && part * rows < end) {
                unrolled<quarter>([&](int i) {
                    if (part * quarter + i < Along::slots) {
                        visit(part * quarter + i);
                    }
                });
            }
        });
    }
};

// Calls store(row, column, value) for each element of the product with `from`, of which it takes so
// many columns, and as many rows as the reflectors have. It reads `from` past its ends too.
template <int Registers, class Team, class T, int N, class From, class Store>
SK_INLINE void transform_back(Team team, const Reflectors<T, N> &reflectors, From from, int columns,
                              ReflectorBatch<T, From::rows> &near, Store store)
{
    constexpr int m = From::rows, batch = SK_REFLECTOR_BATCH;
    using Panel = HeldColumns<Team, T, m, From::columns, Registers>;
    const auto staged = matrix_of<m, batch>([&](int i, int j) -> T & { return near.rows[j][i]; });
#pragma unroll 1
    for (int left = 0; left < columns; left += Panel::width) {
        Panel panel;
        panel.for_each_value(
            [&](T &value, int i, int j) { value = convert<T>(from(i, left + j)); });
#pragma unroll 1
        for (int base = (reflectors.count() - 1) / batch * batch; base >= 0; base -= batch) {
            assign_ahead(team, staged, matrix_of<m, batch>([&](int i, int j) {
                             return reflectors.element(i, base + j);
                         }));
#pragma unroll 1
            for (int k = least(base + batch, reflectors.count()) - 1; k >= base; --k) {
                panel.reflect(near.rows[k - base], conjugate(reflectors.record->weights[k]),
                              k + reflectors.shift, reflectors.rows);
            }
            team.sync();
        }
        panel.for_each_value([&](T value, int i, int j) {
            if (i < reflectors.rows && left + j < columns) {
                store(i, left + j, value);
            }
        });
    }
    team.sync();
}
