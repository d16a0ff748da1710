// See schur.h.
#include "kernels/schur/phases.cuh"

using T = Options::value_type;

SK_INLINE void copy(Square<T> from, Square<T> to)
{
    for_each_element<WholeBlock>(from.n, [&](int i, int j) { to(i, j) = from(i, j); });
}

template <class Element>
SK_INLINE Element *part_of(void *stack, long long offset)
{
    return stack == nullptr ? nullptr : static_cast<Element *>(stack) + offset;
}

// Xgeev has had the matrix with a shift, which rounds tiny eigenvalues away. Those in its
// triangular corners are still on its diagonal.
SK_INLINE void recall_isolated_values(const Similarity<T> &s)
{
    using Real = RealOf<T>;
    const int last = s.a.n - 1;
    const int high = find_last<WholeBlock>(s.a.n, [&](int i) {
        return !is_isolated({0, i}, i, [&](int j) { return s.a(i, j); });
    });
    const int low = last - find_last<WholeBlock>(s.a.n, [&](int k) {
                        return !is_isolated({last - k, last}, last - k,
                                            [&](int i) { return s.a(i, last - k); });
                    });
    deal<WholeBlock>(s.a.n, [&](int i) {
        const auto exact = convert<Complex<Real>>(s.a(i, i)), found = s.values[i];
        const bool is_same_value = (is_complex<T> || found.imag == 0) &&
                                   largest_part(subtract(found, exact)) <
                                       epsilon<Real> * power_of_two<Real>(scaled_exponent<Real>);
        s.values[i] = pick((i < low || i > high) && is_same_value, exact, found);
    });
    __syncthreads();
}

SK_INLINE sk_schur_need take_mending_phase(const Mending<T> &m, const sk_schur_params &p)
{
    if (p.phase == SK_JUDGE) {
        return is_much_balanced<WholeBlock>(m) && find_spoiled_vectors<WholeBlock>(m)
                   ? SK_NEEDS_MENDING
                   : SK_NEEDS_NOTHING;
    }
    bool is_mended = true;
    for_each_turn(p.first, p.end, [&](int turn) {
        if (p.phase == SK_REDUCE_GIVEN) {
            reduce_given_column<WholeBlock>(m, turn);
        } else {
            is_mended = is_mended && mend_vector<WholeBlock>(m, turn);
        }
    });
    return is_mended ? SK_NEEDS_MENDING : SK_NEEDS_RETRY;
}

extern "C" __global__ void __launch_bounds__(SK_KERNEL_THREADS, 1) schur(const sk_schur_params p)
{
    const long long matrix = p.first_block + blockIdx.x, row = matrix * p.n;
    const bool is_retry = p.phase < SK_JUDGE && p.needs != nullptr;
    if (p.info[matrix] != 0 || (is_retry && p.needs[matrix] != SK_NEEDS_RETRY) ||
        (p.phase > SK_JUDGE && p.needs[matrix] != SK_NEEDS_MENDING)) {
        return;
    }
    const Square<T> given = {part_of<T>(p.matrices, row * p.n), p.n, p.n};
    const Square<T> held = {reinterpret_cast<T *>(dynamic_shared_memory()), p.n, p.n | 1};
    const Similarity<T> s = {Options::is_held ? held : given,
                             {part_of<T>(p.bases, row * p.n), Options::vectors ? p.n : 0, p.n},
                             part_of<Complex<RealOf<T>>>(p.values, row),
                             part_of<Complex<RealOf<T>>>(p.spare, 2 * row),
                             part_of<T>(p.chosen, row),
                             p.integers + matrix * SK_SCHUR_INTEGERS(p.n, Options::vectors)};
    if constexpr (Options::is_held != 0) {
        copy(given, held);
    }
    __syncthreads();
    if (Options::routine == SK_EIG && p.phase == SK_RECALL) {
        recall_isolated_values(s);
    }
    if (Options::routine == SK_EIG && Options::vectors && p.phase >= SK_JUDGE) {
        const sk_schur_need need = take_mending_phase({s}, p);
        if (threadIdx.x == 0) {
            p.needs[matrix] = need;
        }
    }
    const bool is_sound = take_phases<Options::routine, Options::vectors != 0, WholeBlock>(
        s, [&](int phase) { return phase == p.phase; }, p.first, p.end, is_retry);
    __syncthreads();
    if constexpr (Options::is_held != 0) {
        copy(held, given);
    }
    if (!is_sound && threadIdx.x == 0) {
        p.info[matrix] = 1;
    }
}
