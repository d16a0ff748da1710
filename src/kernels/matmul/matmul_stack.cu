// Many products of one small shape, or chains of them, at the speed of memory. A block brings
// consecutive matrices of each input into shared memory. Each step multiplies two panels, with its
// sums in registers, and writes a third over those that are done with. The last one is stored.
//
// The block at the end of a stack also multiplies whatever its shared memory holds past the end.
#include "kernels/matmul/tiles.cuh"

using Sources = Source[SK_STACK_OPERANDS];

constexpr int first_terms = plan.steps[0].terms, depth = plan.depth, stages = plan.stages;
constexpr int slices = ceil_div(first_terms, depth),
              last_depth = first_terms - (slices - 1) * depth;

template <int... Operand>
SK_INLINE void find_share(const sk_stack_params &p, unsigned share, Sources &sources)
{
    constexpr int matrices = plan.matrices;
    long long first = 1LL * share * matrices, end = p.count;
    if constexpr (plan.within_runs != 0) {
        // The parts of a product run side by side, and find each other's factors in the cache.
        share = share % plan.parts * (p.shares / plan.parts) + share / plan.parts;
        const long long run = p.axes[0].extent;
        const auto shares = static_cast<unsigned>((run + matrices - 1) / matrices);
        first = share / shares * run + 1LL * (share % shares) * matrices;
        end = (share / shares + 1) * run;
    }
    find_sources<PlannedPanel<Operand>...>(p, sources, first, end);
    if constexpr (plan.within_runs != 0) {
        const auto start = locate(first, p.axes, p.rank);
        ((sources[Operand].data += PlannedPanel<Operand>::is_broadcast ? start.of[Operand] : 0),
         ...);
    }
    (PlannedPanel<Operand>::note_skew(sources[Operand]), ...);
}

// `AcrossLines` says whether the terms of this factor are its lines.
template <int Index, bool AcrossLines, int Depth>
SK_INLINE void fetch_slice(const Sources &sources, int slice)
{
    using Slice = PlannedPanel<Index, AcrossLines ? Depth : plan.panels[Index].lines,
                               AcrossLines ? plan.panels[Index].length : Depth>;
    Source source = sources[Index];
    source.data += (AcrossLines ? source.row_stride : source.column_stride) * slice * depth;
    Slice::fetch(source, slice % stages);
}

template <int Depth>
SK_INLINE void fetch_slices(const Sources &sources, int slice)
{
    fetch_slice<plan.steps[0].left.panel, plan.steps[0].left.turned != 0, Depth>(sources, slice);
    fetch_slice<plan.steps[0].right.panel, plan.steps[0].right.turned == 0, Depth>(sources, slice);
}

// While one slice is multiplied, the next `Stages - 1` are on their way.
template <int Stages>
SK_INLINE void multiply_in_slices(const Sources &sources, Tiles<0> &tiles)
{
    constexpr int full_slices = first_terms / depth;
#pragma unroll 1
    for (int slice = 1 - Stages; slice < slices; ++slice) {
        if (slice >= 0) {
            wait_for_copy_groups<Stages - 2>();
            __syncthreads(); // which also frees the stage of the slice before
        }
        const int ahead = slice + Stages - 1;
        // NOLINTBEGIN(bugprone-branch-clone): the last slice may be full too
        if (ahead < full_slices) {
            fetch_slices<depth>(sources, ahead);
        } else if (ahead < slices) {
            fetch_slices<last_depth>(sources, ahead);
        }
        close_copy_group();
        if (slice >= full_slices) {
            tiles.accumulate<last_depth>(slice % Stages);
        } else if (slice >= 0) {
            tiles.accumulate<depth>(slice % Stages);
        }
        // NOLINTEND(bugprone-branch-clone)
    }
}

template <int Index>
SK_INLINE void scale_and_add(const sk_stack_params &p, Tiles<Index> &tiles)
{
    using Sum = typename Tiles<Index>::Sum;
    const Sum alpha = convert<Sum>(from_scalar<Work>(p.alpha));
    const Sum beta = convert<Sum>(from_scalar<Work>(p.beta));
    tiles.each_sum([&](int matrix, int row, int column, Sum &sum) {
        if constexpr (plan.has_alpha != 0) {
            sum = multiply(alpha, sum);
        }
        if constexpr (plan.has_addend != 0) {
            constexpr bool has_beta = plan.has_beta;
            const Sum addend = convert<Sum>(SK_USE(plan.addend)().read(matrix, row, column));
            sum = has_beta ? multiply_add(beta, addend, sum) : add(sum, addend);
        }
    });
}

// Runs the steps from `Index` on.
template <int Index>
SK_INLINE void run_steps(const sk_stack_params &p, const Sources &sources)
{
    constexpr bool is_last = Index + 1 == plan.step_count;
    Tiles<Index> tiles;
    if constexpr (slices > 1) {
        multiply_in_slices<stages + Index>(sources, tiles);
    } else {
        tiles.template accumulate<plan.steps[Index].terms>();
    }
    tiles.join_splits();
    if constexpr (is_last) {
        scale_and_add(p, tiles);
    }
    __syncthreads();
    const typename Step<Index>::Target target;
    tiles.each_sum([&](int matrix, int row, int column, typename Tiles<Index>::Sum sum) {
        target.write(matrix, row, column, convert<Work>(sum));
    });
    __syncthreads();
    if constexpr (!is_last) {
        run_steps<Index + 1>(p, sources);
    }
}

template <int... Operand>
SK_INLINE void fetch_whole(const Sources &sources, bool with_shared)
{
    ((with_shared || !PlannedPanel<Operand>::is_broadcast
          ? PlannedPanel<Operand>::fetch(sources[Operand])
          : void()),
     ...);
}

SK_INLINE void run_share(const sk_stack_params &p, unsigned share, bool with_shared)
{
    Sources sources;
    find_share<0, 1, 2, 3, SK_STACK_ADDEND, SK_STACK_OUT>(p, share, sources);
    fetch_whole<SK_STACK_ADDEND>(sources, with_shared);
    if constexpr (slices == 1) {
        fetch_whole<0, 1, 2, 3>(sources, with_shared);
        wait_for_copies();
        __syncthreads();
    }
    run_steps<0>(p, sources);
    PlannedPanel<SK_STACK_OUT>::deliver(sources[SK_STACK_OUT]);
}

extern "C" __global__ void __launch_bounds__(plan.threads, plan.blocks)
    matmul_stack(const sk_stack_params p)
{
    const unsigned first = p.first_share + blockIdx.x;
    if constexpr (plan.keeps_shared != 0) {
#pragma unroll 1
        for (unsigned share = first; share < p.end_share; share += p.blocks) {
            run_share(p, share, share == first);
            __syncthreads();
        }
    } else {
        run_share(p, first, true);
    }
}
