// eigh, from the lower triangle. A badly scaled matrix is left to careful.cu.
#include "kernels/small/block.cuh"
#include "kernels/team/eigh.cuh"
#include "kernels/team/lone_eigh.cuh"
#include "kernels/team/screening.cuh"

constexpr int n = O::n, vector_columns = O::vectors ? n : 0;

__shared__ PerTeam<T, n, n> vectors, matrices;
__shared__ PerTeam<Real, n> unsorted, sorted;

// Each of the two fills `sorted`, and overwrites a with the vectors.
template <class Work, class A>
SK_INLINE Verdict decompose_alone(A a, const sk_screening &screening)
{
    RealOf<Work> values[n];
    Work own[n][n];
    const bool has_failed = !eigh_alone(converted<Work>(a), values, own);
    assign(team, sorted[team], converted<Real>(Matrix<RealOf<Work>, n, 1>{values}));
    const Verdict verdict = {
        has_failed, is_badly_scaled<Team>(screening, n, sorted[team], sizes_of(hermitian_of(a)))};
    if constexpr (SK_TRIES_DOUBLE(n * n, sizeof(Work), sizeof values[0])) {
        if (verdict.is_marked()) {
            return decompose_alone<Widened<T>>(a, {widened_ratio});
        }
    }
    assign_if_present(team, corner<n, vector_columns>(a), converted<T>(Matrix<Work, n, n>{own[0]}));
    return verdict;
}

template <class A>
SK_INLINE Verdict decompose(A a, const sk_screening &screening)
{
    if constexpr (Team::is_alone) {
        return decompose_alone<T>(a, screening);
    } else {
        const auto pairs = find_eigenpairs(team, a, unsorted[team], vectors[team]);
        const bool is_due = is_badly_scaled<Team>(screening, n, pairs.values, sizes_of(a));
        Team::sync();
        pairs.sort(team, sorted[team], corner<n, vector_columns>(a));
        return {pairs.has_failed, is_due};
    }
}

extern "C" __global__ void __launch_bounds__(threads, O::blocks)
    small_eigh(const sk_small_params params)
{
    const Block block(params);
    block.load(matrices);
    const Verdict verdict = decompose(matrices[team], params.screening);
    block.report(verdict.has_failed);
    spoil_if(verdict.has_failed, sorted, matrices);
    if (verdict.is_marked() && Team::rank() == 0) {
        sorted[team](0) = mark<Real>();
    }
    __syncthreads();
    block.store<n>(0, sorted);
    if constexpr (O::vectors != 0) {
        block.store<n, n>(1, matrices);
    }
}
