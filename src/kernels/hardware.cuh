// All inline PTX lives here, so that the tests can run the kernels on a CPU by replacing one file.
#pragma once

__device__ __forceinline__ float half_to_float(unsigned short bits)
{
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

// These two pass through a 32-bit register. Asked to store one byte of a register that holds a
// half, CUDA 13's assembler converts the number to an integer instead of taking its low bits.
__device__ __forceinline__ unsigned short float_to_half(float value)
{
    unsigned pair;
    asm("{ .reg .b16 h; cvt.rn.f16.f32 h, %1; mov.b32 %0, {h, h}; }" : "=r"(pair) : "f"(value));
    return pair;
}

__device__ __forceinline__ unsigned short double_to_half(double value)
{
    unsigned pair;
    asm("{ .reg .b16 h; cvt.rn.f16.f64 h, %1; mov.b32 %0, {h, h}; }" : "=r"(pair) : "d"(value));
    return pair;
}

// Both addresses are multiples of 16. The bytes have arrived after wait_for_copies().
__device__ __forceinline__ void copy16_async(void *shared, const void *global)
{
#if __CUDA_ARCH__ >= 800
    asm volatile("{ .reg .u64 wide; .reg .u32 narrow;"
                 "  cvta.to.shared.u64 wide, %0; cvt.u32.u64 narrow, wide;"
                 "  cp.async.cg.shared.global [narrow], [%1], 16; }" ::"l"(shared),
                 "l"(global)
                 : "memory");
#else
    *static_cast<int4 *>(shared) = *static_cast<const int4 *>(global);
#endif
}

// Waits for this thread's copies; a barrier then shows them to the block.
__device__ __forceinline__ void wait_for_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}
