// Forward substitution, with a block for each matrix and right-hand side. It goes down a band of 32
// rows at a time: the block takes off what is known, and one warp solves the triangle that is left.
#include "kernels/base/exponents.cuh"
#include "kernels/base/operands.cuh"
#include "kernels/base/shuffles.cuh"
#include "kernels/large/large.h"

using Value = Options::value_type;

constexpr int band = SK_TRIANGLE_BAND;
constexpr int parts = Options::held; // threads that share a row

__shared__ Value corner[band][band + 1];
__shared__ Value sums[parts][band + 1];

struct System {
    const sk_triangle_params &p;
    const char *matrix;
    char *side;

    SK_INLINE Value a(int row, int column) const
    {
        const char *address = matrix + row * p.row_stride + column * p.column_stride;
        return apply_flags(*reinterpret_cast<const Value *>(address), p.flags);
    }
    SK_INLINE Value &x(int row) const
    {
        return *reinterpret_cast<Value *>(side + row * p.x_stride);
    }
};

SK_INLINE void gather_band(const System &system, int first, int rows)
{
    const int thread = static_cast<int>(threadIdx.x);
    const int row = system.p.runs_down ? thread % band : thread / parts;
    const int part = system.p.runs_down ? thread / band : thread % parts;
    if (row >= rows) {
        return;
    }
    unrolled<band / parts>([&](int i) {
        const int column = i * parts + part;
        corner[row][column] = column <= row ? system.a(first + row, first + column) : Value{};
    });
    Value sum = {};
#pragma unroll(parts / 4) // eight loads in flight
    for (int start = part; start < first; start += band) {
        unrolled<band / parts>([&](int i) {
            const int column = start + i * parts;
            sum = multiply_add(system.a(first + row, column), system.x(column), sum);
        });
    }
    sums[part][row] = sum;
}

SK_INLINE void solve_band(const System &system, int first, int rows)
{
    const int lane = static_cast<int>(threadIdx.x), row = lane < rows ? lane : 0;
    const bool is_unit = system.p.unit_diagonal != 0;
    const Divisor<Value> diagonal(is_unit ? convert<Value>(1) : corner[row][row]);
    Value sum = {};
    unrolled<parts>([&](int part) { sum = add(sum, sums[part][row]); });
    Value x = subtract(system.x(first + row), sum);
#pragma unroll 4
    for (int k = 0; k < rows; ++k) {
        // A complex quotient would triple the chain of operations that each step waits for.
        const Value divided = is_complex<Value> ? diagonal.estimate(x) : diagonal.quotient(x);
        const Value known = from_lane(pick(is_unit, x, divided), k);
        x = row > k ? multiply_add(negate(corner[row][k]), known, x) : pick(row == k, known, x);
    }
    __syncwarp();
    if (lane < rows) {
        system.x(first + row) = x;
    }
}

// CUDA 11 needs a few more registers for it.
extern "C" __global__ void __launch_bounds__(band *parts,
                                             (__CUDACC_VER_MAJOR__ < 12 ? 20 : 24) / parts)
    triangle(const sk_triangle_params p)
{
    const Offsets offsets = locate(blockIdx.x / p.sides, p.axes, p.rank);
    const System system = {p, p.matrices + offsets.of[SK_A],
                           p.x + offsets.of[SK_OUT] + blockIdx.x % p.sides * sizeof(Value)};
#pragma unroll 1
    for (int first = 0; first < p.n; first += band) {
        const int rows = p.n - first < band ? p.n - first : band;
        gather_band(system, first, rows);
        __syncthreads();
        if (threadIdx.x < band) {
            solve_band(system, first, rows);
        }
        __syncthreads();
    }
}
