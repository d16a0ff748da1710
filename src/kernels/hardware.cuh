// All inline PTX lives here, so that the tests can run the kernels on a CPU by replacing one file.
#pragma once

__device__ __forceinline__ float half_to_float(unsigned short bits)
{
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

__device__ __forceinline__ unsigned short float_to_half(float value)
{
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
}

__device__ __forceinline__ unsigned short double_to_half(double value)
{
    unsigned short bits;
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(value));
    return bits;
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
