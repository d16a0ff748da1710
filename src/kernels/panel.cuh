// A panel is a block's share of a stack, held in shared memory. A thread cannot move a small matrix
// efficiently by itself, so the whole block moves the panel, in the order of global memory.
#pragma once
#include "operands.cuh"

template <class T>
struct alignas(SK_CHUNK_BYTES) Chunk {
    static constexpr int size = SK_CHUNK_BYTES / sizeof(T);
    T values[size];
};

// Where a block's matrices lie in global memory.
struct Source {
    char *data;
    long long row_stride, column_stride;
    long long first;          // the index of the block's first matrix in the stack
    int count;                // how many the block has
    const long long *offsets; // of each of them, unless the stack is packed or broadcast
};

// The options are those of SK_PANEL_OPTIONS. The planner pads only at multiples of a chunk.
template <int Rows, int Columns, int Access, int Transposed, int Pitch, int Spacing, int Matrices,
          int Threads>
struct Panel {
    static constexpr int size = Rows * Columns;
    static constexpr int length = Transposed ? Rows : Columns;
    static constexpr int lines = size / length;
    static constexpr int held = Access == SK_BROADCAST ? 1 : Matrices;
    static constexpr int capacity = held * Spacing;
    static constexpr int offsets_needed =
        Access == SK_STRIDED || Access == SK_INTERLEAVED ? Matrices : 0;

    static SK_INLINE unsigned at(unsigned matrix, unsigned row, unsigned column)
    {
        return (held == 1 ? 0 : matrix * Spacing) +
               (Transposed ? column * Pitch + row : row * Pitch + column);
    }

    // The place of the element that would come `element`-th if there were no padding.
    static SK_INLINE unsigned padded(unsigned element)
    {
        return element + element / length * (Pitch - length) +
               element / size * (Spacing - lines * Pitch);
    }

    // Shares the panel among the threads as calls of visit_chunk(place, address), for whole chunks
    // of a packed stack, and visit_element(place, address) for all else.
    template <class T, class VisitChunk, class VisitElement>
    static SK_INLINE void walk(const Source &source, VisitChunk visit_chunk,
                               VisitElement visit_element)
    {
        if constexpr (Access == SK_PACKED) {
            constexpr unsigned width = Chunk<T>::size;
            char *run = source.data + source.first * size * sizeof(T);
            const unsigned elements = source.count * size;
#pragma unroll
            for (unsigned start = 0; start < held * size; start += Threads * width) {
                const unsigned element = start + threadIdx.x * width;
                if (element + width <= elements) {
                    visit_chunk(padded(element), run + element * sizeof(T));
                }
            }
            const unsigned leftover = elements / width * width + threadIdx.x;
            if (size % width != 0 && leftover < elements) {
                visit_element(padded(leftover), run + leftover * sizeof(T));
            }
        } else {
#pragma unroll 8
            for (unsigned start = 0; start < held * size; start += Threads) {
                const unsigned element = start + threadIdx.x;
                const unsigned matrix = Access == SK_INTERLEAVED ? element % held : element / size;
                const unsigned within = Access == SK_INTERLEAVED ? element / held : element % size;
                const unsigned row = Transposed ? within % length : within / length;
                const unsigned column = Transposed ? within / length : within % length;
                if (element < held * size && matrix < static_cast<unsigned>(source.count)) {
                    const long long offset = offsets_needed ? source.offsets[matrix] : 0;
                    visit_element(at(matrix, row, column), source.data + offset +
                                                               row * source.row_stride +
                                                               column * source.column_stride);
                }
            }
        }
    }

    // The panel is complete after wait_for_copies() and a barrier.
    template <class Input>
    static SK_INLINE void load(typename Input::Type *panel, const Source &source)
    {
        walk<typename Input::Type>(
            source, [=](unsigned place, char *address) { copy16_async(panel + place, address); },
            [=](unsigned place, char *address) { panel[place] = Input::load(address); });
    }

    template <class T>
    static SK_INLINE void store(const typename T::Work *panel, const Source &target,
                                const sk_scaling &scaling)
    {
        using Stored = Chunk<typename T::Out::Type>;
        const auto store_chunk = [&](unsigned place, char *address) {
            Stored chunk = scaling.has_beta ? *reinterpret_cast<Stored *>(address) : Stored{};
#pragma unroll
            for (int i = 0; i < Stored::size; ++i) {
                chunk.values[i] = T::finish(panel[place + i], scaling, chunk.values[i]);
            }
            *reinterpret_cast<Stored *>(address) = chunk;
        };
        walk<typename T::Out::Type>(target, store_chunk, [&](unsigned place, char *address) {
            T::store_scaled(address, panel[place], scaling);
        });
    }
};
