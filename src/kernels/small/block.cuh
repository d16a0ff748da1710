// A block's small matrices in shared memory, and their way there and back.
#pragma once
#include "kernels/base/panel.cuh"
#include "kernels/base/report.cuh"
#include "kernels/small/small.h"
#include "kernels/team/matrix.cuh"

using O = Options;
using T = O::result_type;
using Real = RealOf<T>;
using Team = Lanes<O::lanes>;

constexpr Team team = {};
constexpr int threads = O::lanes * O::matrices;

template <class Element, int Rows, int Columns = 1>
using PerTeam = TeamMatrices<Team, O::matrices, Element, Rows, Columns>;

__shared__ char *workspace; // the block's own

struct Nothing {
    static constexpr int end = 0;
};

// A block's one matrix lies after those that were declared before it: in dynamic shared memory if
// that reaches so far, and else in the workspace.
template <class Value, int Rows, int Columns, class After>
struct BlockMatrix {
    using Team = ::Team;
    using Element = Value;
    static constexpr int rows = Rows, columns = Columns;
    static constexpr int pitch = SK_SMALL_PITCH(Columns, Team::lanes), spacing = Rows * pitch;
    static constexpr int end =
        After::end + SK_LARGE_BYTES(Rows, Columns, Team::lanes, sizeof(Value));
    static constexpr bool is_shared = end <= O::dynamic_bytes;
    static_assert(end <= O::large_bytes);

    SK_INLINE Matrix<Value, Rows, Columns, pitch> operator[](int) const
    {
        return {reinterpret_cast<Value *>((is_shared ? dynamic_shared_memory() : workspace) +
                                          After::end)};
    }
    SK_INLINE auto operator[](Team) const { return (*this)[0]; }
};

// For what grows as the square of the order.
template <int Rows, int Columns, class After = Nothing>
using Large =
    Either<Team::is_block, BlockMatrix<T, Rows, Columns, After>, PerTeam<T, Rows, Columns>>;

// The same, for an algorithm that works in a Grid.
template <int Rows, int Columns>
using LargeForGrid = Either<Team::is_block, Large<Rows, Columns>,
                            TeamMatrices<Team, O::matrices, T, Rows, Columns,
                                         SK_GRID_PITCH(Columns, Team::lanes, sizeof(T))>>;

// Whether so many columns of each row are whole chunks.
template <int Columns, class Of, int Size = sizeof(typename Of::Element)>
constexpr bool has_whole_chunks = (Columns | Of::pitch | Of::spacing) * Size % SK_CHUNK_BYTES == 0;

constexpr int longest_unrolled_walk = 128;

// A stack in global memory. Only its walks are used, so its panel has no padding.
template <int Rows, int Columns, int Access = SK_PACKED, int Transposed = 0>
using Layout = Panel<Rows, Columns, Access, Transposed, Transposed ? Rows : Columns, Rows * Columns,
                     O::matrices, threads>;

// The top left corners of the teams' matrices, where they are one dense run in global memory.
template <int Rows, int Columns, class Of>
using Corner = Panel<Rows, Columns, SK_PACKED, false, Of::pitch, Of::spacing, O::matrices, threads>;

template <class Stored, int Rows, int Columns, int Access, int Transposed, int Flags>
struct Input : Layout<Rows, Columns, Access, Transposed> {
    // Half of a triangular or Hermitian matrix is not used. Where lines are long, it is worth
    // leaving out.
    template <bool IsTriangular = false, class Target>
    static SK_INLINE void fetch(Target &to, const Source &source)
    {
        using Element = typename Target::Element;
        constexpr bool is_verbatim =
            is_same<Stored, Elements<Element, sizeof(Element)>> && !Flags && Target::is_shared;
        constexpr bool skips = IsTriangular && Columns * sizeof(Element) >= 128;
        constexpr bool is_packed = is_verbatim && Access == SK_PACKED && !Transposed;
        if constexpr (is_packed && skips && has_whole_chunks<Columns, Target>) {
            constexpr int width = SK_CHUNK_BYTES / sizeof(Element);
            Layout<Rows, Columns / width>::template walk_elements<Bits<SK_CHUNK_BYTES>,
                                                                  longest_unrolled_walk>(
                source, [&](int matrix, int row, int chunk, const char *address) {
                    copy_async_if<SK_CHUNK_BYTES>(O::upper ? chunk >= row / width
                                                           : chunk * width <= row,
                                                  &to[matrix](row, chunk * width), address);
                });
        } else if constexpr (is_packed && !skips) {
            constexpr bool is_one_run =
                Target::pitch == Columns && Target::spacing == Rows * Columns &&
                sizeof(Element) * O::matrices * Rows * Columns % SK_CHUNK_BYTES == 0;
            Corner<Rows, Columns, Target>::template load<(
                is_one_run || has_whole_chunks<Columns, Target> ? SK_CHUNK_BYTES
                                                                : sizeof(Element))>(to[0].first,
                                                                                    source);
        } else {
            Input::template walk_elements<typename Stored::Type, (is_verbatim && Access == SK_PACKED
                                                                      ? longest_unrolled_walk
                                                                      : 8)>(
                source, [&](int matrix, int row, int column, const char *address) {
                    const bool is_wanted = !skips || (O::upper ? column >= row : column <= row);
                    Element &target = to[matrix](row, column);
                    if constexpr (is_verbatim && skips) {
                        copy_async_if<sizeof(Element)>(is_wanted, &target, address);
                    } else if constexpr (is_verbatim) {
                        copy_async<sizeof(Element), Access == SK_INTERLEAVED>(&target, address);
                    } else if (is_wanted) {
                        target = convert<Element>(apply_flags(Stored::load(address), Flags));
                    }
                });
        }
    }
};

#define SK_INPUT(name, rows, columns)                                                              \
    Input<Elements<O::name##_type, O::name##_alignment>, rows, columns, O::name##_access,          \
          O::name##_transposed, O::name##_flags>

// The block's share of a call. The whole block must make and use it together.
class Block
{
    using A = SK_INPUT(a, (O::flipped ? O::n : O::m), (O::flipped ? O::m : O::n));
    using B = SK_INPUT(b, O::m, most(O::k, 1));
    using Extra = SK_INPUT(extra, (O::routine == SK_LU_SOLVE ? O::n : 1), 1);

    const sk_small_params &params;
    Source sources[SK_OPERANDS];

public:
    SK_INLINE explicit Block(const sk_small_params &params) : params(params), sources{}
    {
        find_sources<A, B, Extra>(params.inputs, sources,
                                  1LL * blockIdx.x * O::matrices + params.first,
                                  params.inputs.count);
        if constexpr (O::large_bytes > O::dynamic_bytes) {
            if (threadIdx.x == 0) {
                workspace = params.workspace + 1LL * blockIdx.x * O::large_bytes;
            }
            __syncthreads();
        }
    }

    // Fills the matrices of those inputs that the call has.
    template <class ForA, class... Others>
    SK_INLINE void load(ForA &a, Others &...others) const
    {
        A::fetch<is_one_of(O::routine, SK_CHOLESKY, SK_SOLVE_TRIANGULAR, SK_CHO_SOLVE)>(
            a, sources[SK_A]);
        fetch_others(others...);
        wait_for_copies();
        __syncthreads();
    }

    // Writes value(matrix, row, column) to an output. What it reads needs a barrier first.
    template <int Rows, int Columns, int Unroll = longest_unrolled_walk, class Value>
    SK_INLINE void emit(int output, Value value) const
    {
        using Element = decltype(value(0, 0, 0));
        Layout<Rows, Columns>::template walk_elements<Element, Unroll>(
            target(output), [&](int matrix, int row, int column, char *address) {
                *reinterpret_cast<Element *>(address) = value(matrix, row, column);
            });
    }

    // Writes the top left corner of each matrix, or of its transpose.
    template <int Rows, int Columns = 1, bool Transposed = false, class From>
    SK_INLINE void store(int output, From &from) const
    {
        if constexpr (Transposed) {
            emit<Rows, Columns>(
                output, [&](int matrix, int row, int column) { return from[matrix](column, row); });
        } else {
            Corner<Rows, Columns, From>::template store<(
                has_whole_chunks<Columns, From> ? SK_CHUNK_BYTES : sizeof(typename From::Element))>(
                from[0].first, target(output));
        }
    }

    template <class Element>
    SK_INLINE void store_scalar(int output, Element value) const
    {
        if (speaks_for_matrix()) {
            reinterpret_cast<Element *>(params.outputs[output])[index()] = value;
        }
    }

    // One of the block's matrices of a, as it lies in global memory.
    SK_INLINE auto given(int matrix) const
    {
        const sk_stack_operands &inputs = params.inputs;
        constexpr int rows = O::flipped ? O::n : O::m, columns = O::m + O::n - rows;
        const char *first = address_in(
            inputs, locate(sources[SK_A].first + matrix, inputs.axes, inputs.rank), SK_A, 0, 0);
        return matrix_of<rows, columns>([&inputs, first](int row, int column) {
            constexpr int size = sizeof(O::a_type);
            const long long offset =
                O::a_access != SK_PACKED
                    ? row * inputs.row_strides[SK_A] + column * inputs.column_strides[SK_A]
                : O::a_transposed ? (column * rows + row) * size
                                  : (row * columns + column) * size;
            return convert<T>(
                apply_flags(Elements<O::a_type, O::a_alignment>::load(first + offset), O::a_flags));
        });
    }

    SK_INLINE T original(int matrix, int row, int column) const
    {
        return given(matrix)(row, column);
    }

    // The team's element of `extra`, where that has one for each matrix.
    SK_INLINE double extra_number() const
    {
        const sk_stack_operands &inputs = params.inputs;
        const char *address =
            address_in(inputs, locate(index(), inputs.axes, inputs.rank), SK_EXTRA, 0, 0);
        return convert<double>(apply_flags(
            Elements<O::extra_type, O::extra_alignment>::load(address), O::extra_flags));
    }

    // The team's part of an output in global memory, which has so many elements for each matrix.
    SK_INLINE T *result(int output, int elements) const
    {
        return reinterpret_cast<T *>(params.outputs[output]) + index() * elements;
    }

    // Fills that with NaN.
    template <class Inexact = T>
    SK_INLINE void spoil(int output, int elements) const
    {
        deal<Team>(elements, [&](int i) { result(output, elements)[i] = not_a_number<Inexact>(); });
    }

    SK_INLINE bool has_matrix() const { return Team::index() < sources[SK_A].count; }

    SK_INLINE void report(int info) const
    {
        if (speaks_for_matrix()) {
            report_matrix(params.report, index(), info);
        }
    }

private:
    SK_INLINE void fetch_others() const {}
    template <class ForB, class... ForExtra>
    SK_INLINE void fetch_others(ForB &b, ForExtra &...extra) const
    {
        if constexpr (O::k > 0) {
            B::fetch(b, sources[SK_B]);
        }
        if constexpr (O::has_extra != 0) {
            (Extra::fetch(extra, sources[SK_EXTRA]), ...);
        }
    }
    SK_INLINE Source target(int output) const
    {
        return {params.outputs[output], 0, 0, sources[SK_A].first, sources[SK_A].count, nullptr};
    }
    SK_INLINE bool speaks_for_matrix() const { return Team::rank() == 0 && has_matrix(); }
    SK_INLINE long long index() const { return sources[SK_A].first + Team::index(); }
};

template <class Results>
SK_INLINE void spoil(Results &results)
{
#pragma unroll 1
    for (int i = Team::rank(); i < Results::spacing; i += Team::lanes) {
        results[team].first[i] = not_a_number<ElementOf<Results>>();
    }
}

// Turns the results of a failed matrix into NaN. The whole warp must call this.
template <class... Results>
SK_INLINE void spoil_if(bool failed, Results &...results)
{
    if (failed) {
        (spoil(results), ...);
    }
    Team::sync();
}
