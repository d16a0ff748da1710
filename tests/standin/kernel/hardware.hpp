// Takes the place of a program's hardware.cuh, which is inline PTX.
#pragma once

#include "half.h"
#include "prelude.hpp"

constexpr int resident_threads = 1536;

// As rough as a GPU's, which in double precision has only the upper words.
template <class Real>
Real rough_reciprocal(Real x)
{
    const auto cut = [](Real y) -> Real {
        if constexpr (sizeof y == sizeof(float)) {
            return fabs(y) < 0x1p-126 ? 0 * y : y;
        } else {
            return fabs(y) < 0x1p-1022
                       ? 0 * y
                       : __longlong_as_double(__double_as_longlong(y) & -(1LL << 32));
        }
    };
    return cut(1 / cut(x));
}

inline unsigned lanes_that_agree(unsigned value, unsigned bit)
{
    const unsigned votes = __ballot_sync(~0U, (value & bit) != 0);
    return value & bit ? votes : ~votes;
}

template <class Real>
Real rough_rsqrt(Real x)
{
    return rough_reciprocal(sqrt(x));
}

template <int Bytes, bool Scattered = false, bool Ahead = false>
void copy_async(void *shared, const void *global)
{
    if ((reinterpret_cast<size_t>(shared) | reinterpret_cast<size_t>(global)) % Bytes != 0) {
        __builtin_trap();
    }
    standin_kernel.machine.start_copy(shared, global, Bytes);
}

template <int Bytes>
void copy_async_if(bool is_wanted, void *shared, const void *global)
{
    if (is_wanted) {
        copy_async<Bytes>(shared, global);
    }
}

inline unsigned largest_word_in_warp(unsigned word)
{
    return __reduce_max_sync(~0U, word);
}

inline int opaque_choice(bool takes_first, int first, int second)
{
    return takes_first ? first : second;
}

inline void forget_loads() {}

inline void wait_for_copies()
{
    standin_kernel.machine.finish_copies(-1);
}

inline void close_copy_group()
{
    standin_kernel.machine.close_group();
}

template <int Left>
void wait_for_copy_groups()
{
    standin_kernel.machine.finish_copies(Left);
}

inline void let_other_blocks_run()
{
    standin_kernel.machine.pause();
}

inline char *dynamic_shared_memory()
{
    return standin_kernel.machine.dynamic_shared;
}

// Each exchange shows a lane all the others' values, until the next one.
__attribute__((noinline)) inline void multiply_fragments(double &upper0, double &upper1,
                                                         double &lower0, double &lower1,
                                                         double a_upper, double a_lower, double b)
{
    const auto exchange = [](double value) {
        return reinterpret_cast<const double *>(
            standin_kernel.machine.exchange(STANDIN_SHUFFLE, ~0U, __double_as_longlong(value)));
    };
    const int row = standin_lane() / 4 * 4, column = standin_lane() % 4 * 8;
    double upper[4], lower[4];
    memcpy(upper, exchange(a_upper) + row, sizeof upper);
    memcpy(lower, exchange(a_lower) + row, sizeof lower);
    const double *columns = exchange(b) + column;
    for (int k = 0; k < 4; ++k) {
        upper0 += upper[k] * columns[k];
        upper1 += upper[k] * columns[k + 4];
        lower0 += lower[k] * columns[k];
        lower1 += lower[k] * columns[k + 4];
    }
}

inline void multiply_complex_fragments(double &real0, double &real1, double &imag0, double &imag1,
                                       double a_real, double a_imag, double b_real, double b_imag)
{
    multiply_fragments(real0, real1, imag0, imag1, a_real, a_imag, b_real);
    multiply_fragments(real0, real1, imag0, imag1, -a_imag, a_real, b_imag);
}

__attribute__((noinline)) inline void multiply_fragments(float &upper0, float &upper1,
                                                         float &lower0, float &lower1,
                                                         unsigned a_upper, unsigned a_lower,
                                                         unsigned b)
{
    const auto exchange = [](unsigned long long value) {
        return standin_kernel.machine.exchange(STANDIN_SHUFFLE, ~0U, value);
    };
    const int row = standin_lane() / 4 * 4, column = standin_lane() % 4 * 8;
    unsigned long long rows[4];
    memcpy(rows, exchange(1ULL * a_lower << 32 | a_upper) + row, sizeof rows);
    const unsigned long long *columns = exchange(b) + column;
    for (int k = 0; k < 8; ++k) {
        const auto term = [k](unsigned long long pair) {
            return half_to_float(static_cast<unsigned short>(pair >> k % 2 * 16));
        };
        const float upper = term(rows[k / 2]), lower = term(rows[k / 2] >> 32);
        const float b0 = term(columns[k / 2]), b1 = term(columns[k / 2 + 4]);
        upper0 += upper * b0;
        upper1 += upper * b1;
        lower0 += lower * b0;
        lower1 += lower * b1;
    }
}
