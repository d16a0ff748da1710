// eigh, svd, pinv and lstsq of the matrices that a fast route has marked, in double precision and
// with each value accurate relative to itself.
#include "kernels/careful/careful_threads.cuh"
#include "kernels/team/screening.cuh"

#include "kernels/careful/careful_steps.cuh"

// Bit b of a lane stands for matrix first + 32 b + lane. Every warp of a matrix finds the same.
SK_INLINE unsigned read_marks(const sk_careful_params &p, long long first, int lane)
{
    // An earlier launch may have overwritten the mark of a matrix that it has begun.
    const bool is_begun =
        p.most_steps > 0 && (p.progress->place.phase | p.progress->place.step) != 0;
    Real found[SK_CAREFUL_SPAN / SK_WARP] = {};
    unrolled<SK_CAREFUL_SPAN / SK_WARP>([&](int bit) {
        const int offset = bit * SK_WARP + lane;
        if (offset < p.span && first + offset < p.end) {
            const char *address = p.marks.first + (first + offset) * p.marks.stride;
            found[bit] = p.marks.first == nullptr || is_begun
                             ? mark<Real>()
                             : *reinterpret_cast<const Real *>(address);
        }
    });
    unsigned marks = 0;
    unrolled<SK_CAREFUL_SPAN / SK_WARP>(
        [&](int bit) { marks |= found[bit] == mark<Real>() ? 1U << bit : 0; });
    return marks;
}

extern "C" __global__ void __launch_bounds__(SK_CAREFUL_THREADS, 1)
    careful(const sk_careful_params p)
{
    MatrixThreads threads(p);
    const int lane = static_cast<int>(threadIdx.x % SK_WARP), place = threads.place();
    const long long group = blockIdx.x / p.blocks, groups = gridDim.x / p.blocks;
    char *workspace = p.workspace == nullptr
                          ? dynamic_shared_memory() + place * p.workspace_bytes
                          : p.workspace + (group * p.matrices + place) * p.workspace_bytes;
#pragma unroll 1
    for (long long first = p.first + group * p.span; first < p.end; first += groups * p.span) {
        unsigned marks = read_marks(p, first, lane);
        // Each lane offers its first marked matrix, and the first few offers are taken.
#pragma unroll 1
        for (unsigned offers = 0; (offers = __ballot_sync(whole_warp, marks != 0)) != 0;) {
            const bool is_own = place < __popc(offers);
            unsigned rest = offers;
#pragma unroll 1
            for (int i = 0; is_own && i < place; ++i) {
                rest &= rest - 1;
            }
            const int offered = (__ffs(static_cast<int>(marks)) - 1) * SK_WARP + lane;
            const long long index = first + from_lane(offered, __ffs(static_cast<int>(rest)) - 1);
            marks &= __popc(offers & ((1U << lane) - 1)) < p.matrices ? marks - 1 : marks;
            redo(threads,
                 {p, workspace, index, locate(index, p.inputs.axes, p.inputs.rank), is_own});
        }
    }
}
