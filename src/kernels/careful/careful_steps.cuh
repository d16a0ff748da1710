// The careful method for one matrix. It is Drmac and Veselic's: A = Q R with pivoting, and then
// one-sided Jacobi on R^H, which the pivoting has left well conditioned but for the scales of its
// columns. Eigenvalues are singular values with their signs. Jacobi on the matrix itself would lose
// those of an indefinite one.
//
// The work is a sequence of steps with a barrier after each, so a launch can stop after any of
// them.
//
// This file and the four that it includes read the Options, and have no guard: a formula includes
// them in a namespace for each set of options. careful_threads.cuh must come before.
#include "kernels/careful/careful_matrix.cuh"

#include "kernels/careful/careful_fit.cuh"
#include "kernels/careful/careful_jacobi.cuh"
#include "kernels/careful/careful_qr.cuh"

using Real = RealOf<Result>;

enum Phase {
    loading,
    scaling,
    triangulating,
    orthogonalizing,
    forming_vectors,
    finding_signs,
    evaluating,
    storing,
    completing_u,
    projecting,
    solving,
    phase_count
};

// The largest element is brought here, which leaves room for sums above and for small values below.
// A fit needs room for their reciprocals too.
constexpr int working_exponent = is_fit ? 480 : 960;

// Items past the columns of a are those of b.
SK_INLINE void load(const ColumnTeam &team, const CarefulMatrix &matrix, int j)
{
    const sk_careful_params &p = matrix.p;
    const bool is_side = routine == SK_LSTSQ && j >= p.columns;
    double size = 0;
    team.each<2>(0, is_side && p.is_wide ? p.columns : p.rows, [&](int i) {
        const Wide x = is_side ? matrix.given_b(i, j - p.columns) : matrix.given_a(i, j);
        size = fmax(size, largest_part(x));
        if (!is_side) {
            matrix.a()[j][i] = x;
        }
    });
    size = team.largest(size);
    if (team.leads() && is_side) {
        matrix.side_shift(j - p.columns) = shift_towards(working_exponent, size);
    } else if (team.leads()) {
        matrix.column(j).value = size;
        matrix.column(j).pivot_column = j;
    }
}

SK_INLINE void set_unit_vector(const ColumnTeam &team, Wide *column, int length, long long j)
{
    team.each(0, length, [&](int i) { column[i] = convert<Wide>(i == j); });
}

SK_INLINE void scale(const ColumnTeam &team, const CarefulMatrix &matrix, int j)
{
    const sk_careful_params &p = matrix.p;
    const int shift = shift_towards(working_exponent, largest_value(team, matrix));
    Wide *column = matrix.a()[j];
    team.update(
        0, p.rows, [&](int i) { return column[i]; },
        [&](int i, Wide x) { column[i] = times_power_of_two(x, shift); });
    set_unit_vector(team, matrix.v()[j], p.columns, -1);
    set_unit_vector(team.only_if(p.u_columns > 0), matrix.u()[j], p.rows, j);
    if (team.leads()) {
        matrix.column(j).size = ldexp(matrix.column(j).value, shift);
    }
    if (team.leads() && j == 0) {
        matrix.state() = {{0, 0}, shift, 0};
    }
}

SK_INLINE bool take_qr_step(const MatrixThreads &threads, const CarefulMatrix &matrix, int step)
{
    const int k = step / 2, rest = matrix.p.columns - k - 1;
    if (step % 2 == 0) {
        find_reflector(threads.team.only_if(threads.index == 0), matrix, k);
    } else {
        threads.deal(rest, [&](const ColumnTeam &team, long long j) {
            apply_reflector(team, matrix, k, k + 1 + static_cast<int>(j));
        });
    }
    return rest > 0;
}

// R^H J = V S, and u holds J. So U is Q J. For eigh, u becomes U S, which is A V.
SK_INLINE void form_vectors(const ColumnTeam &team, const CarefulMatrix &matrix, int j)
{
    const sk_careful_params &p = matrix.p;
    Wide *v = matrix.v()[j], *u = matrix.u()[j];
    const double norm = sqrt(team.sum(0, p.columns, [&](int i) { return squared(v[i]); }));
    const double value = norm * matrix.column(j).scale;
    team.each(0, p.columns,
              [&](int i) { v[i] = map_parts(v[i], [&](double part) { return part / norm; }); });
    if (team.leads()) {
        matrix.column(j).value = value;
    }
    if (p.u_columns > 0) {
        multiply_by_q(team, matrix, u);
    }
    team.only_if(routine == SK_EIGH).each(0, p.rows, [&](int i) { u[i] = scaled(u[i], value); });
}

SK_INLINE void find_eigenvalue(const ColumnTeam &team, const CarefulMatrix &matrix, int j)
{
    const double value = team.sum(0, matrix.p.columns, [&](int i) {
        return real_part(multiply(conjugate(matrix.v()[j][i]), matrix.u()[j][i]));
    });
    if (team.leads()) {
        matrix.column(j).value = value;
    }
}

// A value that only its rounding errors take out of range is the largest number.
SK_INLINE double restore(double value, int shift)
{
    const double restored = ldexp(value, -shift);
    const bool is_on_edge = isinf(restored) && !isinf(ldexp(value * (1 - 0x1p-46), -shift));
    return is_on_edge ? copysign(0x1.fffffffffffffp1023, value) : restored;
}

SK_INLINE void store_vector(const ColumnTeam &team, const CarefulMatrix &matrix, const Wide *vector,
                            int length, const sk_careful_target &target, long long place)
{
    team.only_if(target.data != nullptr).each(0, length, [&](int i) {
        matrix.put<Result>(target, i, place, vector[i]);
    });
}

SK_INLINE void store(const ColumnTeam &team, const CarefulMatrix &matrix, int j)
{
    const sk_careful_params &p = matrix.p;
    const double value = matrix.column(j).value;
    int place = 0;
    team.each(0, p.columns, [&](int k) {
        const double other = matrix.column(k).value;
        place += other == value ? k < j : (other < value) == (routine == SK_EIGH);
    });
    place = least(team.total(place), p.columns - 1); // NaN has no place
    if constexpr (!is_fit) {
        store_vector(team, matrix, matrix.u()[j], p.rows, p.u, place);
        store_vector(team, matrix, matrix.v()[j], p.columns, p.v, place);
    }
    const int rank = routine == SK_LSTSQ ? find_rank(team.only_if(j == 0), matrix) : 0;
    if (team.leads()) {
        matrix.put<Real>(p.values, place, 0, restore(value, matrix.state().shift));
    }
    if (team.leads() && j == 0) {
        matrix.put<int>(p.ranks, 0, 0, rank);
        if (matrix.state().has_failed && matrix.is_own) {
            report_matrix(p.report, matrix.index, 1);
        }
    }
}

// The columns of U past those of the singular values. `spare` is the team's own.
SK_INLINE void complete_u(const ColumnTeam &team, const CarefulMatrix &matrix, long long j,
                          Wide *spare)
{
    set_unit_vector(team, spare, matrix.p.rows, j);
    multiply_by_q(team, matrix, spare);
    store_vector(team, matrix, spare, matrix.p.rows, matrix.p.u, j);
}

// Of a phase that is dealt out in rounds.
SK_INLINE long long count_items(const sk_careful_params &p, int phase)
{
    switch (phase) {
    case loading:
        return p.columns + p.sides;
    case evaluating:
        return routine == SK_SVD ? 0 : p.columns;
    case completing_u:
        return most(p.u_columns - p.columns, 0);
    case projecting:
        return 1LL * p.columns * p.sides;
    case solving:
        return routine == SK_PINV ? p.columns : p.sides;
    default:
        return p.columns;
    }
}

// Returns whether the phase has more steps.
SK_INLINE bool take_step(const MatrixThreads &threads, const CarefulMatrix &matrix,
                         sk_careful_place at)
{
    const sk_careful_params &p = matrix.p;
    if (at.phase == triangulating) {
        return take_qr_step(threads, matrix, at.step);
    }
    if (at.phase == orthogonalizing || at.phase == finding_signs) {
        const bool finds_signs = routine == SK_EIGH && at.phase == finding_signs;
        return p.columns > 1 && (finds_signs || at.phase == orthogonalizing) &&
               take_jacobi_step(threads, matrix, at.step, finds_signs);
    }
    const long long count = count_items(p, at.phase);
    return count > 0 &&
           threads.take_round(at.step, count, [&](const ColumnTeam &team, long long item) {
               const int j = static_cast<int>(item);
               if (at.phase == loading) {
                   load(team, matrix, j);
               } else if (at.phase == scaling) {
                   scale(team, matrix, j);
               } else if (at.phase == forming_vectors) {
                   form_vectors(team, matrix, j);
               } else if (at.phase == evaluating && routine == SK_EIGH) {
                   find_eigenvalue(team, matrix, j);
               } else if (at.phase == evaluating && is_fit) {
                   weigh(team, matrix, j);
               } else if (at.phase == storing) {
                   store(team, matrix, j);
               } else if (at.phase == completing_u && routine == SK_SVD) {
                   complete_u(team, matrix, p.columns + item, matrix.u()[threads.index]);
               } else if (at.phase == projecting && routine == SK_LSTSQ) {
                   project(team, matrix, static_cast<int>(item % p.columns), item / p.columns);
               } else if (routine == SK_PINV) {
                   store_inverse(team, matrix, j);
               } else if (routine == SK_LSTSQ) {
                   store_fit(team, matrix, item);
               }
           });
}

SK_INLINE void redo(const MatrixThreads &threads, const CarefulMatrix &matrix)
{
    const sk_careful_params &p = matrix.p;
    sk_careful_place at = p.most_steps > 0 ? p.progress->place : sk_careful_place{};
#pragma unroll 1
    for (int steps = 0; at.phase != SK_CAREFUL_END && at.phase < phase_count &&
                        (p.most_steps == 0 || steps < p.most_steps);) {
        // In a round of the other phases, a team may pass over the whole matrix.
        const bool is_short =
            at.phase == triangulating || at.phase == orthogonalizing || at.phase == finding_signs;
        steps += p.most_steps == 0 ? 0 : is_short ? 1 : p.columns;
        at = take_step(threads, matrix, at) ? sk_careful_place{at.phase, at.step + 1}
                                            : sk_careful_place{at.phase + 1, 0};
        threads.sync();
    }
    if (p.most_steps > 0 && blockIdx.x == 0 && threadIdx.x == 0) {
        p.progress->place = {at.phase < phase_count ? at.phase : SK_CAREFUL_END, at.step};
    }
}
