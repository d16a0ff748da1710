// The routines of schur/schur.h.
#include "kernels/schur/phases.cuh"
#include "kernels/small/block.cuh"

constexpr int n = O::n, basis_order = O::vectors ? n : 0;

__shared__ PerTeam<T, n, n> matrices;
__shared__ PerTeam<T, most(basis_order, 1), most(basis_order, 1)> bases;
__shared__ PerTeam<Complex<Real>, SK_SCHUR_WIDE(O::routine, n, O::vectors)> values;
__shared__ PerTeam<T, (O::k > 0 ? n : 1)> chosen;
__shared__ PerTeam<int, SK_SCHUR_INTEGERS(n, O::vectors)> integers;

SK_INLINE Similarity<T> similarity_of(int i)
{
    return {{matrices[i].first, n, matrices.pitch},
            {bases[i].first, basis_order, bases.pitch},
            values[i].first,
            values[i].first + n,
            chosen[i].first,
            integers[i].first};
}

extern "C" __global__ void __launch_bounds__(threads, O::blocks)
    small_schur(const sk_small_params params)
{
    const Block block(params);
    block.load(matrices, chosen);
    const auto given = [&](int i, int j) { return block.original(team.index(), i, j); };
    const int info = run_schur_in_team<O::routine, O::vectors != 0, Team>(
        block.has_matrix(), similarity_of(team.index()), given);
    block.report(info);
    spoil_if(info != 0, matrices, bases, values);
    __syncthreads();
    if constexpr (O::routine == SK_EIG) {
        block.store<n>(0, values);
    } else {
        block.store<n, n>(0, matrices);
    }
    if constexpr (O::routine == SK_EIG && O::vectors != 0) {
        block.emit<n, n, 8>(1, [](int matrix, int i, int j) {
            const Similarity<T> s = similarity_of(matrix);
            return unpacked(s.z, s.values, i, j);
        });
    } else if constexpr (O::vectors != 0) {
        block.store<n, n>(1, bases);
    }
}
