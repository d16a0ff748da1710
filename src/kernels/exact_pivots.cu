// After a larger matrix's LU: a pivot that is only the rounding error of an exact zero becomes
// zero.
#include "dependence.cuh"
#include "guarded.cuh"
#include "operands.cuh"

using T = Types<Options>;
using Value = T::Result;
using Real = RealOf<Value>;

extern "C" __global__ void __launch_bounds__(SK_GUARD_THREADS, 1)
    exact_pivots(const sk_exact_pivots_params p)
{
    const GuardedMatrix<Value> lu = {p.lu};
    const int m = p.lu.rows, n = least(m, p.lu.columns);
    const auto is_in_doubt = [&](int k) {
        return is_doubtful<Real>(size_word(lu(k, k)), lu.column_size(k));
    };
    float doubts = 0;
    deal<WholeBlock>(n, [&](int k) { doubts += is_in_doubt(k) ? 1 : 0; });

    const sk_stack_operands &inputs = p.inputs;
    const char *given = inputs.data[SK_A] + locate(blockIdx.x, inputs.axes, inputs.rank).of[SK_A];
    const auto a = [&](int i, int j) {
        const char *address =
            given + i * inputs.row_strides[SK_A] + j * inputs.column_strides[SK_A];
        return T::promote(T::A::load(address), p.flags[SK_A]);
    };
    const int k = first_dependent_column<WholeBlock>(a, m, n, WholeBlock::largest(doubts) > 0,
                                                     p.residues + 1LL * blockIdx.x * m * n) -
                  1;
    if (threadIdx.x == 0 && k >= 0 && is_in_doubt(k)) {
        lu(k, k) = {};
    }
}
