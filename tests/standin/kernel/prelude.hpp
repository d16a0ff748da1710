// CUDA's built-ins for the host compiler. No system header is included, as under NVRTC.
#pragma once

#include "image.h"
#include "intrinsics.hpp"
#include "warp.hpp"

#define __device__
#define __global__
#define __forceinline__ inline
#define __noinline__
// Blocks run one at a time, so one static copy serves them all.
#define __shared__ static
// Other threads write through these pointers during a barrier, which the host compiler may deny.
#define __restrict__

// Splits `extern "C" void __launch_bounds__(n) entry(...)` into two declarations, the first of
// which carries n in its type.
#define __launch_bounds__(n, ...)                                                                  \
    standin_bounds(char(*)[n]);                                                                    \
    extern "C" void

#define threadIdx (standin_kernel.machine.thread)
#define blockIdx (standin_kernel.machine.block)
#define blockDim (standin_kernel.machine.block_size)
#define gridDim (standin_kernel.machine.grid_size)

inline void __syncthreads()
{
    standin_kernel.machine.barrier();
}

// The __shared__ variables are the only zero-initialized data, so these linker symbols enclose
// them. AddressSanitizer keeps data of its own there, which must be left alone. So under it the
// blocks of a cooperative launch share these variables, and go wrong.
extern "C" __attribute__((visibility("hidden"))) char __bss_start[], _end[];
#ifdef __SANITIZE_ADDRESS__
#define STANDIN_SHARED_MEMORY _end, _end
#else
#define STANDIN_SHARED_MEMORY __bss_start, _end
#endif

template <typename Argument>
Argument standin_argument_of(void (*)(Argument));

// The stand-in NVRTC appends this to the program.
#define STANDIN_ENTRY(entry)                                                                       \
    using StandinParams = decltype(standin_argument_of(entry));                                    \
    static_assert(sizeof(StandinParams) <= 4096, "the kernel's parameters exceed 4 KiB");          \
    struct standin_entry standin_kernel = {                                                        \
        #entry,                                                                                    \
        sizeof(StandinParams),                                                                     \
        sizeof(*standin_argument_of(standin_bounds)),                                              \
        STANDIN_SHARED_MEMORY,                                                                     \
        [](const void *params) { entry(*static_cast<const StandinParams *>(params)); },            \
        {}};
