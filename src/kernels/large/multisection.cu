// Each singular value of a bidiagonal matrix is closed in on by a few lanes, which count the values
// under evenly spaced bounds. They search the bits of a number, so small values keep their digits
// until they near the noise below.
#include "kernels/base/sturm.cuh"
#include "kernels/large/bidiagonal_form.h"

using Real = RealOf<Options::value_type>;

// For a search in numbers of type Work.
template <class Work>
struct Range {
    static constexpr bool is_single = sizeof(Work) == sizeof(float);
    // Every element gains this noise, so that the pivots' fraction stays in range for a step, or
    // for two in double precision.
    static constexpr Work noise = is_single ? 0x1p-40 : 0x1p-108;
    // The search spans 2^6 or 2^7 exponents from here, and what is less counts as zero.
    static constexpr Work least_value = 16 * noise;
    static constexpr int span_bits = is_single ? 23 + 6 : 52 + 7;
};

template <class Work>
SK_INLINE int count_under(const BandRow<Real> *__restrict__ band, int length, Work bound)
{
    constexpr Work noise = Range<Work>::noise;
    Pivots<Work> pivots;
    // A value that equals the bound must not count, or those of the identity would miss 1.
    pivots.start(from_bits(bits_of(bound * bound) - 1));
    unsigned sign = 0, count = 0;
    const auto advance = [&](BandRow<Real> row, bool rescales) {
        const unsigned last = sign;
        const Work diagonal = row.diagonal, above = row.above;
        sign = pivots.advance(fma(diagonal, diagonal, noise * noise),
                              fma(above, above, noise * noise));
        count += sign ^ last;
        if (rescales || Range<Work>::is_single) {
            pivots.rescale();
        }
    };
    // Several at a turn, so that their loads are not waited for one by one.
    constexpr int together = 16;
    int i = 0;
#pragma unroll 1
    for (; i + together <= length; i += together) {
        unrolled<together>([&](int j) { advance(band[i + j], j % 2 == 1); });
    }
#pragma unroll 1
    for (; i < length; ++i) {
        advance(band[i], true);
    }
    return static_cast<int>(count);
}

// For the value that has so many `smaller` ones. All values try the same bounds while they share a
// bracket, so they come out in order.
template <class Work>
SK_INLINE Work search(const sk_multisection_params &p, const BandRow<Real> *band, int smaller)
{
    using Bits = decltype(bits_of(Work{}));
    const unsigned lane = threadIdx.x % p.lanes;
    const unsigned team = ~0U >> (SK_WARP - p.lanes) << (threadIdx.x % SK_WARP - lane);
    const Bits least_bits = bits_of(Range<Work>::least_value);
    Bits lower = least_bits;
#pragma unroll 1
    for (Bits bracket = Bits{1} << Range<Work>::span_bits; bracket > 1;) {
        const Bits part = bracket >> (p.lanes == 1 ? 1 : __ffs(p.lanes) - 1);
        const Bits step = part > 1 ? part : 1, offset = (lane + 1) * step;
        const bool is_over =
            count_under(band, p.length, from_bits(lower + (offset & (bracket - 1)))) <= smaller;
        lower += __popc(__ballot_sync(~0U, is_over && offset < bracket) & team) * step;
        bracket = step;
    }
    return lower == least_bits ? 0 : from_bits(lower);
}

extern "C" __global__ void __launch_bounds__(SK_KERNEL_THREADS, 2)
    multisection(const sk_multisection_params p)
{
    const long long place =
        (1LL * (p.first_block + blockIdx.x) * blockDim.x + threadIdx.x) / p.lanes;
    const bool has_value = place < p.count * p.length;
    const BandRow<Real> *band =
        static_cast<const BandRow<Real> *>(p.band) + (has_value ? place / p.length * p.length : 0);
    const int smaller = p.length - 1 - static_cast<int>(place % p.length);
    Real value = search<Real>(p, band, smaller);
    if constexpr (Range<Real>::is_single) { // the few near its noise need the range of a double
        constexpr Real clear = 0x1p-26;
        if (__any_sync(~0U, value < clear)) {
            const auto closer = static_cast<Real>(search<double>(p, band, smaller));
            value = value < clear ? fmin(closer, clear) : value;
        }
    }
    if (has_value && threadIdx.x % p.lanes == 0) {
        static_cast<Real *>(p.values)[place] = value;
    }
}
