// CUDA's mathematics, bit operations and atomics: the built-ins that involve no other thread.
#pragma once

using size_t = decltype(sizeof 0);

extern "C" void *memcpy(void *, const void *, size_t) noexcept;

// Declares C's two forms of a function, and adds the overload for float.
#define STANDIN_MATH(name, doubles, floats, arguments)                                             \
    extern "C" double name doubles noexcept;                                                       \
    extern "C" float name##f floats noexcept;                                                      \
    inline float name floats                                                                       \
    {                                                                                              \
        return name##f arguments;                                                                  \
    }
#define STANDIN_UNARY(name) STANDIN_MATH(name, (double x), (float x), (x))
#define STANDIN_BINARY(name) STANDIN_MATH(name, (double x, double y), (float x, float y), (x, y))

STANDIN_UNARY(fabs)
STANDIN_UNARY(sqrt)
STANDIN_UNARY(log)
STANDIN_UNARY(log2)
STANDIN_UNARY(exp2)
STANDIN_UNARY(rint)
STANDIN_UNARY(log1p)
STANDIN_UNARY(exp)
STANDIN_UNARY(sin)
STANDIN_UNARY(cos)
STANDIN_UNARY(tan)
STANDIN_UNARY(asin)
STANDIN_UNARY(acos)
STANDIN_UNARY(atan)
STANDIN_UNARY(sinh)
STANDIN_UNARY(cosh)
STANDIN_UNARY(tanh)
STANDIN_UNARY(asinh)
STANDIN_UNARY(acosh)
STANDIN_UNARY(atanh)
STANDIN_UNARY(expm1)
STANDIN_UNARY(log10)
STANDIN_UNARY(ceil)
STANDIN_UNARY(floor)
STANDIN_UNARY(trunc)
STANDIN_BINARY(nextafter)
STANDIN_BINARY(atan2)
STANDIN_BINARY(fmax)
STANDIN_BINARY(fmin)
STANDIN_BINARY(copysign)
STANDIN_BINARY(fmod)
STANDIN_BINARY(pow)
STANDIN_BINARY(hypot)
STANDIN_MATH(fma, (double x, double y, double z), (float x, float y, float z), (x, y, z))
STANDIN_MATH(ldexp, (double x, int power), (float x, int power), (x, power))
STANDIN_MATH(frexp, (double x, int *power), (float x, int *power), (x, power))

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define STANDIN_REAL_FUNCTIONS(Real)                                                               \
    inline Real rsqrt(Real x)                                                                      \
    {                                                                                              \
        return 1 / sqrt(x);                                                                        \
    }                                                                                              \
    inline void sincos(Real x, Real *sine, Real *cosine)                                           \
    {                                                                                              \
        *sine = sin(x);                                                                            \
        *cosine = cos(x);                                                                          \
    }                                                                                              \
    inline Real atomicAdd(Real *address, Real value)                                               \
    {                                                                                              \
        const Real old = *address;                                                                 \
        *address += value;                                                                         \
        return old;                                                                                \
    }                                                                                              \
    inline bool isnan(Real x)                                                                      \
    {                                                                                              \
        return __builtin_isnan(x);                                                                 \
    }                                                                                              \
    inline bool isinf(Real x)                                                                      \
    {                                                                                              \
        return __builtin_isinf(x);                                                                 \
    }                                                                                              \
    inline bool isfinite(Real x)                                                                   \
    {                                                                                              \
        return __builtin_isfinite(x);                                                              \
    }

// NOLINTEND(bugprone-macro-parentheses)
STANDIN_REAL_FUNCTIONS(float)
STANDIN_REAL_FUNCTIONS(double)

inline float rsqrtf(float x)
{
    return rsqrt(x);
}

inline double __dmul_rn(double x, double y)
{
    return x * y;
}

inline unsigned __umulhi(unsigned x, unsigned y)
{
    return static_cast<unsigned>(static_cast<unsigned long long>(x) * y >> 32);
}

inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y)
{
    return static_cast<unsigned long long>(static_cast<__uint128_t>(x) * y >> 64);
}

inline int __ffs(int x)
{
    return __builtin_ffs(x);
}

inline int __popc(unsigned x)
{
    return __builtin_popcount(x);
}

inline int __clz(int x)
{
    return x == 0 ? 32 : __builtin_clz(x);
}

inline unsigned __float_as_uint(float x)
{
    return __builtin_bit_cast(unsigned, x);
}

inline float __uint_as_float(unsigned x)
{
    return __builtin_bit_cast(float, x);
}

inline long long __double_as_longlong(double x)
{
    return __builtin_bit_cast(long long, x);
}

inline double __longlong_as_double(long long x)
{
    return __builtin_bit_cast(double, x);
}

inline int __double2hiint(double x)
{
    return static_cast<int>(__double_as_longlong(x) >> 32);
}

// Blocks run one after another.
inline void __threadfence() {}

// Threads change places only where they wait, so plain code is atomic. The sum wraps, as on a GPU.
#define STANDIN_ATOMICS(Integer)                                                                   \
    inline Integer atomicAdd(Integer address[], Integer value)                                     \
    {                                                                                              \
        return __atomic_fetch_add(address, value, __ATOMIC_RELAXED);                               \
    }                                                                                              \
    inline Integer atomicMin(Integer address[], Integer value)                                     \
    {                                                                                              \
        const Integer old = *address;                                                              \
        *address = value < old ? value : old;                                                      \
        return old;                                                                                \
    }                                                                                              \
    inline Integer atomicMax(Integer address[], Integer value)                                     \
    {                                                                                              \
        const Integer old = *address;                                                              \
        *address = value > old ? value : old;                                                      \
        return old;                                                                                \
    }

STANDIN_ATOMICS(int)
STANDIN_ATOMICS(unsigned)
STANDIN_ATOMICS(unsigned long long)

template <class Unsigned>
Unsigned atomicCAS(Unsigned *address, Unsigned expected, Unsigned value)
{
    const Unsigned old = *address;
    *address = old == expected ? value : old;
    return old;
}
