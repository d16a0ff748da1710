// Arithmetic and choices that the compiler makes.
#pragma once

// Two of these in a row must not take a negated variable: see opaque_choice in hardware.cuh.
__device__ constexpr int least(int x, int y)
{
    return x < y ? x : y;
}

__device__ constexpr int most(int x, int y)
{
    return x > y ? x : y;
}

__device__ constexpr int ceil_div(int x, int y)
{
    return (x + y - 1) / y;
}

__device__ constexpr int power_of_two_from(int x)
{
    return x <= 1 ? 1 : 2 * power_of_two_from(ceil_div(x, 2));
}

template <class... Choices>
__device__ constexpr bool is_one_of(int x, Choices... choices)
{
    return ((x == choices) || ...);
}

template <bool, class First, class Second>
struct Choice {
    using Type = First;
};
template <class First, class Second>
struct Choice<false, First, Second> {
    using Type = Second;
};
template <bool TakeFirst, class First, class Second>
using Either = typename Choice<TakeFirst, First, Second>::Type;
