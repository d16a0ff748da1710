// out[i] = start + (first + i) * step
#include "kernels/array/array.h"
#include "kernels/base/magnitudes.cuh"

using T = Options::out_type;

extern "C" __global__ void __launch_bounds__(SK_KERNEL_THREADS) ramp(const sk_ramp_params p)
{
    const long long i = 1LL * blockIdx.x * SK_KERNEL_THREADS + threadIdx.x;
    if (i >= p.count) {
        return;
    }
    // The product is rounded, as NumPy's is. Fused with the sum, it would step past an exact zero.
    const auto steps = static_cast<double>(p.first + i);
    const sk_scalar value = {
        p.start.real + __dmul_rn(steps, p.step.real), p.start.imag + __dmul_rn(steps, p.step.imag),
        static_cast<long long>(p.start.integer + 1ULL * (p.first + i) * p.step.integer)};
    static_cast<T *>(p.out)[i] = from_scalar<T>(value);
}
