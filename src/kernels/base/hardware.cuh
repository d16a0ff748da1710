// All inline PTX lives here, so that the tests can run the kernels on a CPU by replacing one file.
#pragma once

// A multiprocessor holds at least so many. Launch bounds that ask for too many are ignored.
#if __CUDA_ARCH__ == 750
constexpr int resident_threads = 1024;
#else
constexpr int resident_threads = 1536;
#endif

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

// These two are good to 23 bits and to 19. They take subnormal numbers and results for zero.
__device__ __forceinline__ float rough_reciprocal(float x)
{
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

__device__ __forceinline__ double rough_reciprocal(double x)
{
    asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(x));
    return x;
}

// The lanes of the warp whose value has that bit as the caller's has it.
__device__ __forceinline__ unsigned lanes_that_agree(unsigned value, unsigned bit)
{
    asm volatile("{ .reg .pred set; setp.ne.u32 set, %1, 0; vote.sync.ballot.b32 %0, set, ~0;"
                 " @!set not.b32 %0, %0; }"
                 : "=r"(value)
                 : "r"(value & bit));
    return value;
}

__device__ __forceinline__ unsigned largest_word_in_warp(unsigned word)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(~0U, word);
#else
#pragma unroll
    for (int mask = 1; mask < 32; mask *= 2) {
        const unsigned other = __shfl_xor_sync(~0U, word, mask);
        word = other > word ? other : word;
    }
    return word;
#endif
}

// A choice that no compiler can take for a maximum or a minimum. From CUDA 12.8 on, ptxas merges
// two of those into VIMNMX3, and then loses the sign of an operand: max(c, max(a, -b)) takes b.
__device__ __forceinline__ int opaque_choice(bool takes_first, int first, int second)
{
#if __CUDA_ARCH__ >= 900
    asm("lop3.b32 %0, %1, %0, %2, 0xca;" : "+r"(first) : "r"(takes_first ? -1 : 0), "r"(second));
    return first;
#else
    return takes_first ? first : second;
#endif
}

// For a normal number. It is good to 22 bits.
__device__ __forceinline__ float rough_rsqrt(float x)
{
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

// To 20 bits.
__device__ __forceinline__ double rough_rsqrt(double x)
{
    asm("rsqrt.approx.ftz.f64 %0, %0;" : "+d"(x));
    return x;
}

// Bytes is 4, 8 or 16, and divides both addresses. They have arrived after wait_for_copies().
//
// Copies of 16 bytes pass the L1 cache by, which is slow if a warp's are Scattered in shared
// memory. Where all that follows is wanted too, the L2 cache can fetch Ahead.
template <int Bytes, bool Scattered = false, bool Ahead = false>
__device__ __forceinline__ void copy_async(void *shared, const void *global)
{
#if __CUDA_ARCH__ >= 800
#define SK_COPY_ASYNC(level, ahead)                                                                \
    asm volatile("cp.async" level ".shared.global" ahead " [%0], [%1], %2;" ::"r"(target),         \
                 "l"(global), "n"(Bytes)                                                           \
                 : "memory")
    const auto target = static_cast<unsigned>(__cvta_generic_to_shared(shared));
    constexpr bool passes_by = Bytes == 16 && !Scattered;
    if constexpr (passes_by && Ahead) {
        SK_COPY_ASYNC(".cg", ".L2::256B");
    } else if constexpr (passes_by) {
        SK_COPY_ASYNC(".cg", "");
    } else if constexpr (Ahead) {
        SK_COPY_ASYNC(".ca", ".L2::256B");
    } else {
        SK_COPY_ASYNC(".ca", "");
    }
#else
    struct alignas(Bytes) Words {
        unsigned words[Bytes / 4];
    };
    *static_cast<Words *>(shared) = *static_cast<const Words *>(global);
#endif
}

// The same for one element. One that is not wanted is not read, and may become zero. That
// takes no branch.
template <int Bytes>
__device__ __forceinline__ void copy_async_if(bool is_wanted, void *shared, const void *global)
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(
                     static_cast<unsigned>(__cvta_generic_to_shared(shared))),
                 "l"(global), "n"(Bytes), "r"(is_wanted ? Bytes : 0)
                 : "memory");
#else
    if (is_wanted) {
        copy_async<Bytes>(shared, global);
    }
#endif
}

// Waits for this thread's copies; a barrier then shows them to the block.
__device__ __forceinline__ void wait_for_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// This thread's copies since the last such call become a group.
__device__ __forceinline__ void close_copy_group()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for all of this thread's groups but the last `Left`.
template <int Left>
__device__ __forceinline__ void wait_for_copy_groups()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(Left) : "memory");
#endif
}

// What the thread has read from memory is read again after this.
__device__ __forceinline__ void forget_loads()
{
    asm volatile("" ::: "memory");
}

// For a loop that waits on another block. A GPU runs them all at once, but a CPU takes turns.
__device__ __forceinline__ void let_other_blocks_run() {}

__device__ __forceinline__ char *dynamic_shared_memory()
{
    extern __shared__ __align__(128) char bytes[];
    return bytes;
}

// The warp adds the product of a 16 x 4 and a 4 x 8 matrix to its sums, on tensor cores. Lane
// 4 * i + k gives term k of rows i and i + 8 and of column i, and has those rows' sums in columns
// 2 * k and 2 * k + 1.
__device__ __forceinline__ void multiply_fragments(double &upper0, double &upper1, double &lower0,
                                                   double &lower1, double a_upper, double a_lower,
                                                   double b)
{
#if __CUDA_ARCH__ >= 900
    asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64"
                 " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+d"(upper0), "+d"(upper1), "+d"(lower0), "+d"(lower1)
                 : "d"(a_upper), "d"(a_lower), "d"(b));
#elif __CUDA_ARCH__ >= 800
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%4}, {%6}, {%0, %1};"
                 "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2, %3}, {%5}, {%6}, {%2, %3};"
                 : "+d"(upper0), "+d"(upper1), "+d"(lower0), "+d"(lower1)
                 : "d"(a_upper), "d"(a_lower), "d"(b));
#else // a plan follows the GPU, but SKCUDA_C_JIT_TARGET can name an older one
    const int row = threadIdx.x % 32 / 4 * 4, column = threadIdx.x % 4 * 8;
#pragma unroll 1
    for (int k = 0; k < 4; ++k) {
        const double upper = __shfl_sync(~0U, a_upper, row + k);
        const double lower = __shfl_sync(~0U, a_lower, row + k);
        const double b0 = __shfl_sync(~0U, b, column + k), b1 = __shfl_sync(~0U, b, column + 4 + k);
        upper0 += upper * b0;
        upper1 += upper * b1;
        lower0 += lower * b0;
        lower1 += lower * b1;
    }
#endif
}

// The same for a complex 8 x 4 and 4 x 8 matrix, whose parts take the places of the upper and lower
// rows. The sign is changed as a bit, because a negation would interrupt the tensor cores.
__device__ __forceinline__ void multiply_complex_fragments(double &real0, double &real1,
                                                           double &imag0, double &imag1,
                                                           double a_real, double a_imag,
                                                           double b_real, double b_imag)
{
    double negated;
    asm("{ .reg .b32 low, high; mov.b64 {low, high}, %1; xor.b32 high, high, 0x80000000;"
        " mov.b64 %0, {low, high}; }"
        : "=d"(negated)
        : "d"(a_imag));
#if __CUDA_ARCH__ >= 900
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64"
                 " {%0, %1, %2, %3}, {%4, %5, %6, %4}, {%7, %8}, {%0, %1, %2, %3};"
                 : "+d"(real0), "+d"(real1), "+d"(imag0), "+d"(imag1)
                 : "d"(a_real), "d"(a_imag), "d"(negated), "d"(b_real), "d"(b_imag));
#else
    multiply_fragments(real0, real1, imag0, imag1, a_real, a_imag, b_real);
    multiply_fragments(real0, real1, imag0, imag1, negated, a_real, b_imag);
#endif
}

// The same for a 16 x 8 and an 8 x 8 matrix of halves, with sums in single precision. A lane gives
// terms 2 * k and 2 * k + 1, in the low and the high half of a word.
__device__ __forceinline__ void multiply_fragments(float &upper0, float &upper1, float &lower0,
                                                   float &lower1, unsigned a_upper,
                                                   unsigned a_lower, unsigned b)
{
#if __CUDA_ARCH__ >= 750
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
                 " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : "+f"(upper0), "+f"(upper1), "+f"(lower0), "+f"(lower1)
                 : "r"(a_upper), "r"(a_lower), "r"(b));
#else // as above
    const int row = threadIdx.x % 32 / 4 * 4, column = threadIdx.x % 4 * 8;
#pragma unroll 1
    for (int k = 0; k < 8; ++k) {
        const auto term = [k](unsigned pair, int first_lane) {
            return half_to_float(__shfl_sync(~0U, pair, first_lane + k / 2) >> k % 2 * 16);
        };
        const float upper = term(a_upper, row), lower = term(a_lower, row);
        const float b0 = term(b, column), b1 = term(b, column + 4);
        upper0 += upper * b0;
        upper1 += upper * b1;
        lower0 += lower * b0;
        lower1 += lower * b1;
    }
#endif
}
