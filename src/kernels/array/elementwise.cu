// out = a ufunc of up to three inputs, for any shape and strides.
#include "kernels/array/locator.cuh"
#include "kernels/array/ufuncs.cuh"

using T = Types<Options>;
using Mine = Share<Options::width>;

template <int Place, class Operand, class Loop>
struct Input {
    typename Operand::Type values[Mine::count];

    SK_INLINE Input(const Mine &share, const sk_elementwise_params &p)
    {
        if constexpr (Place >= Options::inputs) {
            return;
        } else if (p.inputs[Place].data != nullptr) {
            share.load<Operand>(values, p.inputs[Place], p.carries);
        } else {
            const auto number = from_scalar<typename Operand::Type>(p.numbers[Place]);
            unrolled<Mine::count>([&](int i) { values[i] = number; });
        }
    }

    SK_INLINE void finish(const sk_elementwise_params &p)
    {
        if constexpr (Place < Options::inputs) {
            apply_flags(values, p.inputs[Place].flags);
        }
    }

    SK_INLINE Loop operator[](int i) const { return convert<Loop>(values[i]); }
};

template <class A, class B, class C>
SK_INLINE T::Result evaluate(const A &a, const B &b, const C &c, int i)
{
    if constexpr (Options::inputs == 1) {
        return apply_ufunc<Options::ufunc, T::Result>(a[i]);
    } else if constexpr (Options::inputs == 2) {
        return apply_ufunc<Options::ufunc, T::Result>(a[i], b[i]);
    } else {
        return apply_ufunc<Options::ufunc, T::Result>(a[i], b[i], c[i]);
    }
}

extern "C" __global__ void __launch_bounds__(SK_KERNEL_THREADS, locating_blocks)
    elementwise(const sk_elementwise_params p)
{
    const Mine share(p.count, p.out.is_dense);
    Input<0, T::A, Options::a_loop> a(share, p);
    Input<1, T::B, Options::b_loop> b(share, p);
    Input<2, Elements<Options::c_type, Options::c_alignment>, Options::c_loop> c(share, p);
    a.finish(p);
    b.finish(p);
    c.finish(p);

    T::Out::Type results[Mine::count];
    unrolled<Mine::count>([&](int i) { results[i] = convert<T::Out::Type>(evaluate(a, b, c, i)); });
    apply_flags(results, p.out.flags);
    share.store<T::Out>(results, p.out, p.carries);
}
