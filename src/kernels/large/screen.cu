// A block judges one larger matrix, as a team does a small one.
#include "kernels/large/large.h"
#include "kernels/team/screening.cuh"

using Real = RealOf<Options::value_type>;

// What arrange.cu has measured.
struct Sizes {
    static constexpr int diagonals = 1;
    int lines, diagonal_length, rows;
    const int *of_rows, *of_columns, *of_diagonal;

    SK_INLINE int word(int i) const { return i < rows ? of_rows[i] : of_columns[i - rows]; }
    SK_INLINE Real line(int i) const { return from_high_word<Real>(word(i)); }
    SK_INLINE Real diagonal(int, int i) const { return from_high_word<Real>(of_diagonal[i]); }
};

extern "C" __global__ void __launch_bounds__(SK_KERNEL_THREADS, SK_KERNEL_BLOCKS)
    screen(const sk_screen_params p)
{
    const long long matrix = blockIdx.x;
    const int m = p.rows, n = p.columns;
    const Sizes sizes = {m + n,
                         m == n ? n : 0,
                         m,
                         p.sizes.rows + matrix * m,
                         p.sizes.columns + matrix * n,
                         p.sizes.diagonal + matrix * n};
    const auto values = [&](int i) { return static_cast<const Real *>(p.values)[matrix * n + i]; };
    const auto largest = [](int count, const int *words) {
        const auto size = [&](int i) {
            return from_high_word<Real>(least(words[i], infinite_word<Real>));
        };
        return find_extremes<WholeBlock>(count, Real{0}, size).largest;
    };
    bool is_left = is_badly_scaled<WholeBlock>(p.screening, n, values, sizes);
    if (p.screening.noise != 0) {
        const Real side_size = p.sides == 0 ? 1 : largest(p.sides, p.side_sizes + matrix * p.sides);
        is_left |= defeats_fit<WholeBlock>(p.screening, n, values, side_size, p.assumes_full_rank);
    }
    const bool is_finite_matrix = is_finite(largest(n, sizes.of_columns));
    if (threadIdx.x != 0) {
        return;
    }
    // The vendor may not have converged, and a complex element's magnitude can overflow.
    Real &magnitude = static_cast<Real *>(p.magnitudes)[matrix];
    is_left = is_finite_matrix && (is_left || p.info[matrix] != 0 || !is_finite(magnitude));
    p.verdicts[matrix] = is_left;
    if (is_left) {
        *reinterpret_cast<Real *>(p.marks.first + matrix * p.marks.stride) = mark<Real>();
        p.info[matrix] = 0;
        magnitude = 1;
    }
}
