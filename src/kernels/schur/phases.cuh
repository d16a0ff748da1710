// The routines of schur.h, from their phases.
#pragma once
#include "kernels/schur/iteration.cuh"
#include "kernels/schur/mending.cuh"
#include "kernels/schur/reorder.cuh"
#include "kernels/schur/schur.h"
#include "kernels/schur/triangular_root.cuh"
#include "kernels/team/team.cuh"

// A pair stays one, though its imaginary part underflows.
template <class Group, class T>
SK_INLINE void finish_eigenpairs(const Similarity<T> &s)
{
    using Real = RealOf<T>;
    deal<Group>(s.z.n, [&](int j) {
        const PackedVector<T> x(s.z, s.values, j);
        if (x.exists) {
            normalize_vector(x, [&](int i) { return s.exponent(i); });
        }
    });
    deal<Group>(s.a.n, [&](int j) {
        const Real side = s.values[j].imag;
        s.values[j] = scaled(s.values[j], power_of_two<Real>(s.scale()));
        if (!is_complex<T> && side != 0 && s.values[j].imag == 0) {
            s.values[j].imag = copysign(least_normal<Real> * epsilon<Real>, side);
        }
    });
    Group::sync();
}

// Takes the turns from `first` up to `end`. False if the matrix has failed.
template <int Routine, bool Vectors, int Phase, class Group, class T>
SK_INLINE bool take_turns(const Similarity<T> &s, int first, int end, bool is_retry)
{
    const int n = s.a.n;
    bool is_sound = true;
    if constexpr ((SK_SCHUR_PHASES(Routine, Vectors) >> Phase & 1) == 0) {
        return true;
    } else if constexpr (Phase == SK_PREPARE) {
        is_sound = prepare<Group, Routine != SK_REORDER_SCHUR>(s, Routine == SK_EIG && !is_retry);
    } else if constexpr (Phase == SK_HESSENBERG) {
        for_each_turn(first, end, [&](int k) { reduce_column<Group>(s.a, s.z, k); });
    } else if constexpr (Phase == SK_ITERATE) {
        is_sound = iterate<Group>(s, n - 1 - first, n - end);
        if (Routine == SK_EIG && end == n) {
            deal<Group>(n, [&](int i) { s.values[i] = eigenvalue_at(s.a, i); });
            Group::sync();
        }
    } else if constexpr (Phase == SK_SUBSTITUTE) {
        for_each_turn(first, end, [&](int turn) { substitute_row<Group>(s, n - 1 - turn); });
    } else if constexpr (Phase == SK_TRANSFORM) {
        transform_columns<Group>(s, n - end, n - first);
    } else if constexpr (Phase == SK_SWAP) {
        for_each_turn(first, end,
                      [&](int row) { is_sound = is_sound && raise_block<Group>(s, row); });
    } else if constexpr (Phase == SK_TAKE_ROOT) {
        is_sound = take_triangular_root<Group>(s, first, end);
    } else if constexpr (Routine == SK_EIG) {
        finish_eigenpairs<Group>(s);
    } else {
        scale_matrix<Group>(s.a, s.scale());
    }
    return is_sound;
}

// The same for each phase that `is_due`, until one fails.
template <int Routine, bool Vectors, class Group, int Phase = SK_PREPARE, class T, class IsDue>
SK_INLINE bool take_phases(const Similarity<T> &s, IsDue is_due, int first, int end, bool is_retry)
{
    if (is_due(Phase) && !take_turns<Routine, Vectors, Phase, Group>(s, first, end, is_retry)) {
        return false;
    }
    if constexpr (Phase < SK_FINISH) {
        return take_phases<Routine, Vectors, Group, Phase + 1>(s, is_due, first, end, is_retry);
    } else {
        return true;
    }
}

// The whole of a routine, where `a` starts as a copy of `given`. Returns its status. A retry is for
// a matrix whose vectors cannot be mended. It is not balanced, and so is final.
template <int Routine, bool Vectors, class Group, class T, class Given>
SK_INLINE int run_schur(const Similarity<T> &s, Given given)
{
    const auto always = [](int) { return true; };
    const auto reload = [&] {
        Group::sync();
        for_each_element<Group>(s.a.n, [&](int i, int j) { s.a(i, j) = given(i, j); });
        Group::sync();
    };
#pragma unroll 1
    for (bool is_retry = false;; is_retry = true) {
        const bool is_sound = take_phases<Routine, Vectors, Group>(s, always, 0, s.a.n, is_retry);
        bool is_final = true;
        if constexpr (Routine == SK_EIG && Vectors) {
            if (is_sound && is_much_balanced<Group>(s)) {
                const Mending<T> m = {s};
                reload();
                const int n = find_spoiled_vectors<Group>(m) ? s.a.n : 0;
                for_each_turn(0, n, [&](int k) { reduce_given_column<Group>(m, k); });
                for_each_turn(0, n,
                              [&](int j) { is_final = is_final && mend_vector<Group>(m, j); });
            }
        }
        if (is_final) {
            Group::sync();
            return is_sound ? 0 : 1;
        }
        reload();
    }
}

// A part of a warp cannot branch as a whole, so its first lane does the work. The whole warp must
// call this.
template <int Routine, bool Vectors, class Team, class T, class Given>
SK_INLINE int run_schur_in_team(bool has_matrix, const Similarity<T> &s, Given given)
{
    if constexpr (Team::lanes >= SK_WARP) {
        return has_matrix ? run_schur<Routine, Vectors, Team>(s, given) : 0;
    } else {
        const bool works = Team::rank() == 0 && has_matrix;
        const int info = works ? run_schur<Routine, Vectors, Lanes<1>>(s, given) : 0;
        Team::sync();
        return from_lane<Team::lanes>(info, 0);
    }
}
