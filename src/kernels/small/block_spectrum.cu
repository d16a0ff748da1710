// eigh, svd and pinv for a team that is a block. The matrix is condensed to a real tridiagonal or
// bidiagonal one, whose vectors are found by divide and conquer and then transformed back. A wide
// matrix arrives as its adjoint, and a badly scaled one is left to careful.cu.
#include "kernels/small/block.cuh"
#include "kernels/team/back_transformation.cuh"
#include "kernels/team/divide_and_conquer.cuh"
#include "kernels/team/householder.cuh"
#include "kernels/team/product.cuh"
#include "kernels/team/screening.cuh"

constexpr int m = most(O::m, O::n), n = least(O::m, O::n);
constexpr bool is_eigh = O::routine == SK_EIGH, is_pinv = O::routine == SK_PINV;
constexpr bool wants_vectors = is_pinv || O::vectors;
constexpr int long_columns = O::full ? m : n, pitch = SK_CONDENSING_PITCH(n);
constexpr int u_columns = O::full ? O::m : n, vh_rows = O::full ? O::n : n;
constexpr int registers = least((64 << 10) / (threads * O::blocks), 256);

// Dynamic shared memory has the matrix while it is condensed, and then the real vectors. The
// reflectors wait in the workspace, where also the top rows are condensed if they have no room.
struct Busy {
    static constexpr int end = wants_vectors ? SK_CONDENSING_BYTES(m, n, int{sizeof(T)}) : 0;
};
constexpr int shared_rows = least(O::dynamic_bytes / (pitch * sizeof(T)), m);
constexpr int column_lanes = line_lanes<T>(m, false);
constexpr int top = least(ceil_div(m - shared_rows, column_lanes) * column_lanes, m);

__shared__ BlockMatrix<Real, n, n, Nothing> real_vectors;
__shared__ BlockMatrix<T, 1, m * pitch, Busy> reflectors; // m rows of that pitch
__shared__ Large<m, is_pinv ? n : 0, decltype(reflectors)> long_vectors;
__shared__ Large<n, is_pinv ? n : 0, decltype(long_vectors)> short_vectors;

__shared__ CondensedForm<T, n> form;
__shared__ PerTeam<Real, n> values;
__shared__ union {
    MergeMemory<Real, n> merge;
    ReflectorBatch<T, m> batch;
    Real taus[n];
} scratch;

// The condensed matrix as divide_and_conquer.cuh takes it.
struct Links {
    static SK_INLINE Real leaf(int j)
    {
        const Real own = is_eigh ? form.diagonal[j] - fabs(form.beside[j]) -
                                       (j > 0 ? fabs(form.beside[j - 1]) : 0)
                         : j == n - 1 ? squared(form.diagonal[j])
                                      : 0;
        return own * squared(link_scale);
    }

    static SK_INLINE Real link(int j, bool is_second)
    {
        const Real beside = form.beside[j - 1];
        return link_scale * (is_eigh     ? copysign(sqrt(fabs(beside)), is_second ? beside : 1)
                             : is_second ? beside
                                         : form.diagonal[j - 1]);
    }
};

SK_INLINE auto given_matrix(const Block &block)
{
    const auto a = block.given(0);
    if constexpr (is_eigh || O::hermitian) {
        return hermitian_of(a);
    } else {
        return a;
    }
}

// Fills `form`, `values` and `real_vectors`, and keeps the reflectors. False if it failed.
template <class Given>
SK_INLINE bool solve_condensed(Given given)
{
    const SplitMatrix<T, m, n, top> a = {reflectors[team].first,
                                         reinterpret_cast<T *>(dynamic_shared_memory())};
    int largest = 1; // the least word that has a scale
    const auto measured = [&](int i, int j) {
        const T x = given(i, j);
        largest = most(largest, size_word(x));
        return x;
    };
    assign_ahead(team, a, matrix_of<m, n>(measured));
    largest = across_team(team, largest, [](int x, int y) { return most(x, y); });
    if (largest >= infinite_word<Real>) {
        return false;
    }
    // Subnormal numbers take a second step to come near 1.
    const Scale<Real> scale(from_high_word<Real>(largest));
    const Scale<Real> rest(from_high_word<Real>(largest) * scale.down);
    const auto near_one = [&](int i, int j) {
        return scaled(scaled(a(i, j), scale.down), rest.down);
    };
    assign_ahead(team, a, matrix_of<m, n>(near_one));
    condense<is_eigh>(team, a, form);
    if constexpr (wants_vectors) {
        assign_ahead(team, Matrix<T, m, n, pitch>{a.upper}, a);
    }
    const auto s = values[team];
    const auto z = corner<n, (wants_vectors ? n : 0)>(real_vectors[team]);
    const bool has_succeeded = divide_and_conquer<!is_eigh>(team, Links{}, s, z, scratch.merge);
    share_out<n>(team, 0, [&](int i) {
        s(i) = (is_eigh ? s(i) / link_scale : sqrt(s(i))) / link_scale * rest.up * scale.up;
    });
    team.sync();
    return has_succeeded;
}

// Where a set of vectors goes.
struct Target {
    StridedMatrix<T> matrix;
    bool is_conjugated;
};

// The real vectors, as the corner of an identity matrix, times Q or else P.
SK_INLINE void store_transformed(bool is_by_q, Target target)
{
    const auto z = real_vectors[team];
    const auto from = matrix_of<m, long_columns>(
        [&](int i, int j) { return i < n && j < n ? z(i, j) : Real(i == j); });
    T *const tails = reflectors[team].first;
    const auto by = is_by_q ? Reflectors<T, n>{{tails, pitch, 1}, &form.of_columns, m, is_eigh}
                            : Reflectors<T, n>{{tails, 1, pitch}, &form.of_rows, n, 1};
    transform_back<registers>(team, by, from, is_by_q ? long_columns : n, scratch.batch,
                              [&](int i, int j, T x) {
                                  target.matrix(i, j) = pick(target.is_conjugated, conjugate(x), x);
                              });
}

// B Z is U S, whose columns may be zero or mere noise. The Q of its QR is U at any rank.
SK_INLINE void turn_right_vectors_to_left()
{
    const auto z = real_vectors[team];
    share_out<n>(team, 0, [&](int j) {
        for_each<n, 1, 4>(team, 0, [&](int i) {
            z(i, j) = form.diagonal[i] * z(i, j) + form.beside[i] * z(least(i + 1, n - 1), j);
        });
    });
    team.sync();
    orthonormalize<n>(team, z, Matrix<Real, n, 1>{scratch.taus});
}

SK_INLINE void store_singular_vectors(Target u, Target v)
{
    v.is_conjugated = !v.is_conjugated; // since P Z is the conjugate of V
    for_each<2>(team, 0, [&](int turn) {
        store_transformed(turn == 1, turn == 1 ? u : v);
        if (turn == 0) {
            turn_right_vectors_to_left();
        }
    });
}

SK_INLINE void store_svd(const Block &block)
{
    const Target u = {{block.result(0, O::m * u_columns), u_columns, 1}, false};
    const Target v = {{block.result(2, vh_rows * O::n), 1, O::n}, true};
    store_singular_vectors(O::flipped ? v : u, O::flipped ? u : v);
}

// A band of rows at a time, since all at once would be long code. The last band overlaps the one
// before. Each is found as its transpose, so that neighbouring lanes write along a row.
template <class A, class B>
SK_INLINE void store_product(A a, B b, T *result)
{
    constexpr int rows = A::rows, columns = B::columns;
    constexpr int bands = ceil_div(int{sizeof(T)} * rows * columns, threads * SK_LANE_BYTES / 2);
    constexpr int band = ceil_div(rows, bands);
    for_each<rows, band>(team, 0, [&](int next) {
        const int first = least(next, rows - band);
        matmul(team, matrix_of<columns, n>([&](int j, int k) { return b(k, j); }),
               matrix_of<n, band>([&](int k, int i) { return a(first + i, k); }),
               Matrix<T, band, columns>{result + 1LL * first * columns}.transposed());
    });
}

SK_INLINE void store_pinv(const Block &block, double rcond)
{
    const auto s = values[team];
    const auto u = long_vectors[team];
    const auto v = short_vectors[team];
    store_singular_vectors({{u.first, long_vectors.pitch, 1}, true},
                           {{v.first, short_vectors.pitch, 1}, false});
    share_out<n>(team, 0, [&](int j) {
        const bool is_kept = s(j) > cutoff_for(rcond, s(0));
        const Divisor<Real> divisor(s(j));
        for_each<n, 1, 4>(team, 0, [&](int i) {
            v(i, j) =
                map_parts(v(i, j), [&](Real part) { return is_kept ? divisor.quotient(part) : 0; });
        });
    });
    team.sync();
    T *const inverse = block.result(0, m * n);
    if constexpr (O::flipped != 0) {
        store_product(adjoint(u.transposed()), adjoint(v), inverse);
    } else {
        store_product(v, u.transposed(), inverse);
    }
}

SK_INLINE void spoil_vectors(const Block &block)
{
    if constexpr (is_eigh || is_pinv) {
        block.spoil(is_eigh ? 1 : 0, m * n);
    } else {
        block.spoil(0, O::m * u_columns);
        block.spoil(2, vh_rows * O::n);
    }
}

extern "C" __global__ void __launch_bounds__(threads, O::blocks)
    block_spectrum(const sk_small_params params)
{
    const Block block(params);
    const auto given = given_matrix(block);
    const auto s = values[team];
    const sk_screening &screening = params.screening;
    const bool has_failed = !solve_condensed(given);
    block.report(has_failed);
    spoil_if(has_failed, values);
    const bool is_marked =
        !has_failed && (is_badly_scaled<Team>(screening, n, s, sizes_of(given)) ||
                        (is_pinv && defeats_fit<Team>(screening, n, s, Real{1}, false)));
    if constexpr (!is_pinv) {
        block.emit<n, 1>(is_eigh ? 0 : 1, [&](int, int i, int) {
            return is_marked && i == 0 ? mark<Real>() : s(i);
        });
    } else if (is_marked && team.rank() == 0) {
        *block.result(0, m * n) = convert<T>(mark<Real>());
    }
    if (!wants_vectors || is_marked) {
        return;
    }
    if (has_failed) {
        spoil_vectors(block);
    } else if constexpr (is_eigh) {
        store_transformed(true, {{block.result(1, n * n), n, 1}, false});
    } else if constexpr (is_pinv) {
        store_pinv(block, O::has_extra ? block.extra_number() : screening.rcond);
    } else {
        store_svd(block);
    }
}
