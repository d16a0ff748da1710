// out = a (operation) b, or a copy of a, for any shape and strides.
#include "operands.cuh"

using T = Types<Options>;

template <class Input>
SK_INLINE typename Input::Type fetch(const sk_elementwise_params &p, int operand,
                                     const Offsets &offsets)
{
    if (p.data[operand] != nullptr) {
        return Input::load(p.data[operand] + offsets.of[operand]);
    }
    const unsigned long long bits[2] = {p.constant[0], p.constant[1]};
    typename Input::Type constant;
    memcpy(&constant, bits, sizeof constant);
    return constant;
}

template <class Work>
SK_INLINE Work combine(Work a, Work b)
{
    if constexpr (Options::operation == SK_ADD) {
        return add(a, b);
    } else if constexpr (Options::operation == SK_SUBTRACT) {
        return add(a, negate(b));
    } else if constexpr (Options::operation == SK_MULTIPLY) {
        return multiply(a, b);
    } else {
        return divide(a, b);
    }
}

SK_INLINE T::Out::Type evaluate(const sk_elementwise_params &p, T::A::Type a, T::B::Type b)
{
    if constexpr (Options::operation == SK_COPY) {
        return convert<T::Out::Type>(apply_flags(a, p.flags[SK_A]));
    } else {
        return T::finish(combine(T::promote(a, p.flags[SK_A]), T::promote(b, p.flags[SK_B])));
    }
}

extern "C" __global__ void __launch_bounds__(SK_KERNEL_THREADS, SK_KERNEL_BLOCKS)
    elementwise(const sk_elementwise_params p)
{
    const long long first = 1LL * blockIdx.x * SK_KERNEL_THREADS * SK_ELEMENTS_PER_THREAD;

    // All the loads come before the first use, so that they are in flight together.
    T::A::Type a[SK_ELEMENTS_PER_THREAD] = {};
    T::B::Type b[SK_ELEMENTS_PER_THREAD] = {};
    char *targets[SK_ELEMENTS_PER_THREAD] = {};
#pragma unroll
    for (int i = 0; i < SK_ELEMENTS_PER_THREAD; ++i) {
        const long long index = first + 1LL * i * SK_KERNEL_THREADS + threadIdx.x;
        if (index < p.count) {
            const Offsets offsets = locate(index, p.axes, p.rank);
            a[i] = fetch<T::A>(p, SK_A, offsets);
            if constexpr (Options::operation != SK_COPY) {
                b[i] = fetch<T::B>(p, SK_B, offsets);
            }
            targets[i] = p.data[SK_OUT] + offsets.of[SK_OUT];
        }
    }
#pragma unroll
    for (int i = 0; i < SK_ELEMENTS_PER_THREAD; ++i) {
        if (targets[i] != nullptr) {
            T::Out::store(targets[i], apply_flags(evaluate(p, a[i], b[i]), p.flags[SK_OUT]));
        }
    }
}
