// One choice of every kernel option, so that clang-tidy can read the kernels.
#include "kernels/array/array.h"
#include "kernels/base/numbers.cuh"
#include "kernels/matmul/stack.h"
#include "kernels/small/routine.h"

#define TYPE(name) using name = Complex<float>;
#define ALIGNMENT(name) static constexpr int name = 8;

struct Options {
    SK_TYPED_OPTIONS(TYPE, ALIGNMENT)
    static constexpr int a_flags = 0, b_flags = SK_CONJUGATED, has_b = 1;
    using c_type = float;
    using a_loop = Complex<float>;
    using b_loop = a_loop;
    using c_loop = a_loop;
    static constexpr int c_alignment = 4, ufunc = sk_ufunc_divide, inputs = 2, width = 2;
    using value_type = Complex<float>;
    using pivot_type = int;
    using index_type = int;
    static constexpr int reduction = sk_reduction_var, is_tiled = 1, held = 4;
    static constexpr int symmetry = 1, adds = 0, has_places = 1;
    static constexpr int m = 3, k = 4, n = 3, matrices = 32;
    static constexpr int a_access = SK_PACKED, a_transposed = 0;
    static constexpr int b_access = SK_STRIDED, b_transposed = 1;
    using extra_type = int;
    static constexpr int extra_alignment = 4, extra_access = SK_PACKED, extra_transposed = 0;
    static constexpr int extra_flags = 0, routine = SK_LSTSQ, has_extra = 1, flipped = 1, upper = 0;
    static constexpr int unit_diagonal = 0, vectors = 1, full = 0, raw = 0, hermitian = 0;
    static constexpr int lanes = 32, blocks = 1, is_held = 1;
    static constexpr int large_bytes = 1024, dynamic_bytes = 256;
};

template <>
struct Dtype<0> {
    using Type = Complex<float>;
};

// A chain of 8 x 8 matrices, with one step on tensor cores and one in splits.
constexpr sk_stack_plan plan = [] {
    sk_stack_plan made = {};
    made.has_alpha = made.has_addend = made.within_runs = made.stages = made.blocks = 1;
    made.step_count = made.matrices = made.parts = 2;
    made.threads = 64;
    made.depth = 8;
    for (int i = 0; i < SK_STACK_PANELS; ++i) {
        made.panels[i] = {0, 8, 8, i % 3, 16, 10, 80, 1280 * i, 1280, 0, 1, i % 2};
    }
    made.steps[0] = {{0, 0, 0}, {1, 1, 0}, {SK_STACK_OPERANDS, 0, 0}, {8, 1, 1}, {8, 1, 1}, 8,
                     1,         1};
    made.steps[1] = {
        made.steps[0].target, {2, 0, 0}, {SK_STACK_OUT, 0, 0}, {8, 2, 1}, {8, 4, 2}, 8, 0, 2};
    return made;
}();
