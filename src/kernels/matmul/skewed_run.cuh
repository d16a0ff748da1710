// A matrix of odd size seldom starts at a whole chunk, and could so be moved only an element at a
// time. But if its copy in shared memory is as far past a chunk, all but its ends move in chunks.
#pragma once
#include "kernels/base/panel.cuh"

SK_INLINE int skew_of(const char *global)
{
    return static_cast<int>(reinterpret_cast<unsigned long long>(global) % SK_CHUNK_BYTES);
}

template <class Part, bool Stores>
SK_INLINE void move_part(char *shared, char *global)
{
    if constexpr (Stores) {
        *reinterpret_cast<Part *>(global) = *reinterpret_cast<const Part *>(shared);
    } else {
        start_copy<sizeof(Part), sizeof(Part), SK_PACKED>(shared, global);
    }
}

// Loads or stores so many elements, at least a chunk's worth. `room` starts at a whole chunk.
template <class T, int Threads, bool Stores>
SK_INLINE void move_skewed(char *room, char *global, int elements)
{
    constexpr int chunk = SK_CHUNK_BYTES, size = sizeof(T);
    char *const shared = room + skew_of(global);
    const int thread = static_cast<int>(threadIdx.x), end = elements * size;
    const int head = (chunk - skew_of(global)) % chunk, tail = end - (end - head) % chunk;
#pragma unroll 4
    for (int at = head + thread * chunk; at < tail; at += Threads * chunk) {
        move_part<Bits<chunk>, Stores>(shared + at, global + at);
    }
    const int at = thread * size < head ? thread * size : thread * size - head + tail;
    if (at < end) {
        move_part<T, Stores>(shared + at, global + at);
    }
}
