// Scales the rows of a larger matrix before its LU, if they are uneven, or scales its factors back.
#include "equilibration.cuh"
#include "guarded.cuh"

using Value = Options::value_type;
using Real = RealOf<Value>;
using Matrix = GuardedMatrix<Value>;

struct Exponents {
    int *first;
    SK_INLINE int &operator()(int i) const { return first[i]; }
};

SK_INLINE bool has_uneven_rows(const Matrix &a)
{
    double smallest = infinite_word<Real>, largest = 0;
    deal<WholeBlock>(a.stack.rows, [&](int i) {
        smallest = fmin(smallest, 1.0 * a.row_size(i));
        largest = fmax(largest, 1.0 * a.row_size(i));
    });
    smallest = -WholeBlock::largest(-smallest);
    return rows_are_uneven<Real>(static_cast<int>(smallest),
                                 static_cast<int>(WholeBlock::largest(largest)));
}

// The vendor's complex division by infinity gives NaN. A row with one on the diagonal is therefore
// divided by it here, which leaves nothing of the rest.
SK_INLINE void divide_by_infinities(const Matrix &a, Exponents shifts)
{
    deal<WholeBlock>(a.stack.rows, [&](int i) {
        if (a.row_size(i) == infinite_word<Real> && isinf(largest_part(a(i, i)))) {
            shifts(i) = SK_VANISHING_SHIFT;
#pragma unroll 1
            for (int j = 0; j < a.stack.columns; ++j) {
                a(i, j) = j == i ? direction_of_infinity(a(i, j)) : scaled(a(i, j), 0);
            }
        }
    });
}

SK_INLINE void scale(const Matrix &a, Exponents shifts, bool shows_factors)
{
    const int m = a.stack.rows, n = a.stack.columns;
    if (has_uneven_rows(a)) {
        find_row_shifts<WholeBlock>(a, m, n, true, shows_factors, shifts,
                                    Exponents{&a.column_size(0)});
        shift_rows<WholeBlock>(a, m, n, shifts);
        deal<WholeBlock>(n, [&](int j) { // the thread has just written this column
            int size = 0;
#pragma unroll 8
            for (int i = 0; i < m; ++i) {
                size = most(size, size_word(a(i, j)));
            }
            a.column_size(j) = size;
        });
        __syncthreads();
    }
    if (is_complex<Value> && !shows_factors) {
        divide_by_infinities(a, shifts);
    }
}

SK_INLINE void scale_back(const Matrix &lu, Exponents shifts, const Options::pivot_type *pivots)
{
    const int m = lu.stack.rows, n = lu.stack.columns;
    double largest = 0;
    deal<WholeBlock>(m, [&](int i) { largest = fmax(largest, fabs(1.0 * shifts(i))); });
    if (WholeBlock::largest(largest) == 0) {
        return;
    }
#pragma unroll 1
    for (int k = 0; threadIdx.x == 0 && k < least(m, n); ++k) {
        const int own = shifts(k), chosen = static_cast<int>(pivots[k]) - 1;
        shifts(k) = shifts(chosen);
        shifts(chosen) = own;
    }
    __syncthreads();
    unscale_factors<WholeBlock>(lu, m, n, shifts);
}

extern "C" __global__ void __launch_bounds__(SK_GUARD_THREADS, 1)
    equilibrate(const sk_equilibrate_params p)
{
    const long long matrix = blockIdx.x;
    const Exponents shifts = {p.shifts + matrix * p.lu.rows};
    if (p.pivots == nullptr) {
        scale({p.lu}, shifts, p.shows_factors != 0);
    } else {
        scale_back({p.lu}, shifts,
                   static_cast<const Options::pivot_type *>(p.pivots) +
                       matrix * least(p.lu.rows, p.lu.columns));
    }
}
