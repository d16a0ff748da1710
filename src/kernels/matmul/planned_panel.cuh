// The panels of matmul_stack.cu's plan, as types.
#pragma once
#include "kernels/matmul/skewed_run.cuh"
#include "kernels/matmul/stack.h"

using Result = Dtype<plan.result_type>::Type;
using Work = Working<Result>;

// How far past a chunk the block's share of each skewed panel starts.
__shared__ unsigned char skews[SK_STACK_PANELS];

// The plan's panel number `Index`. A slice at the end of a product may be smaller.
template <int Index, int Lines = plan.panels[Index].lines, int Length = plan.panels[Index].length>
struct PlannedPanel
    : Panel<Lines, Length, plan.panels[Index].access, false, plan.panels[Index].pitch,
            plan.panels[Index].spacing, plan.matrices, plan.threads> {
    using Element = typename Dtype<plan.panels[Index].type>::Type;
    static constexpr int move_bytes = plan.panels[Index].move_bytes;
    static constexpr int offset = plan.panels[Index].offset, bytes = plan.panels[Index].bytes;

    static constexpr bool is_skewed = plan.panels[Index].is_skewed;

    // For a skewed panel, `note_skew` and a barrier must come first.
    static SK_INLINE Element *values(int stage = 0)
    {
        // The mask tells the compiler which neighbours it may still read at once.
        const int skew = is_skewed ? skews[Index] & (SK_CHUNK_BYTES - move_bytes) : 0;
        return reinterpret_cast<Element *>(dynamic_shared_memory() +
                                           (offset + stage * bytes + skew));
    }

    static SK_INLINE void note_skew(const Source &source)
    {
        if constexpr (is_skewed) {
            if (threadIdx.x == 0) {
                skews[Index] = skew_of(run_of(source));
            }
        }
    }

    static SK_INLINE void fetch(const Source &source, int stage = 0)
    {
        if constexpr (is_skewed) {
            move<false>(source);
        } else if constexpr (plan.panels[Index].is_seamless != 0) {
            using Run = Panel<1, Lines * Length, SK_STRIDED, false, Lines * Length,
                              plan.panels[Index].spacing, plan.matrices, plan.threads>;
            Run::template load<move_bytes>(values(stage), source);
        } else if constexpr (Lines > 0) {
            PlannedPanel::template load<move_bytes>(values(stage), source);
        }
    }

    static SK_INLINE void deliver(const Source &target)
    {
        if constexpr (is_skewed) {
            move<true>(target);
        } else {
            PlannedPanel::template store<move_bytes>(values(), target);
        }
    }

private:
    static SK_INLINE char *run_of(const Source &source)
    {
        constexpr int access = plan.panels[Index].access;
        return source.data + (access == SK_PACKED
                                  ? source.first * Lines * Length * int{sizeof(Element)}
                              : access == SK_STRIDED ? source.offsets[0]
                                                     : 0);
    }

    template <bool Stores>
    static SK_INLINE void move(const Source &source)
    {
        move_skewed<Element, plan.threads, Stores>(dynamic_shared_memory() + offset, run_of(source),
                                                   least(source.count, PlannedPanel::held) * Lines *
                                                       Length);
    }
};

// An sk_panel_use.
template <int Index, bool Turned, int Flags>
struct Use {
    using Whole = PlannedPanel<Index>;
    static constexpr bool is_shared = Whole::is_broadcast;
    typename Whole::Element *values;

    SK_INLINE explicit Use(int stage = 0) : values(Whole::values(stage)) {}

    template <class T = Work>
    SK_INLINE T read(int matrix, int row, int column) const
    {
        return convert<T>(apply_flags(at(matrix, row, column), Flags));
    }

    // As in NumPy, a value is rounded to Result before it is cast to the type of `out`.
    SK_INLINE void write(int matrix, int row, int column, Work x) const
    {
        at(matrix, row, column) = convert<typename Whole::Element>(convert<Result>(x));
    }

private:
    SK_INLINE auto &at(int matrix, int row, int column) const
    {
        return values[Turned ? Whole::at(matrix, column, row) : Whole::at(matrix, row, column)];
    }
};

#define SK_USE(use) Use<(use).panel, (use).turned != 0, (use).flags>

template <int Index>
struct Step {
    using Left = SK_USE(plan.steps[Index].left);
    using Right = SK_USE(plan.steps[Index].right);
    using Target = SK_USE(plan.steps[Index].target);
    static constexpr int m = plan.steps[Index].rows.extent, n = plan.steps[Index].columns.extent;
    static constexpr int tile_m = plan.steps[Index].rows.tile, run_m = plan.steps[Index].rows.run;
    static constexpr int tile_n = plan.steps[Index].columns.tile;
    static constexpr int run_n = plan.steps[Index].columns.run;
    static constexpr int products = Target::Whole::held, splits = plan.steps[Index].splits;
};
