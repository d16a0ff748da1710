// The routines of schur/schur.h in a formula, as linalg.cuh has the others.
#pragma once
#include "kernels/fuse/linalg.cuh"
#include "kernels/schur/phases.cuh"

// `first` is Schur's form, or for SK_EIG the values. `chosen` has no columns if it is absent.
template <int Routine, class Who, class A, class Chosen, class First, class Second>
SK_INLINE int fused_schur(Who who, A a, Chosen chosen, First first, Second second)
{
    using T = ElementOf<A>;
    using Wide = Complex<RealOf<T>>;
    constexpr int n = A::rows, pitch = SK_SMALL_PITCH(n, team_lanes);
    constexpr bool has_vectors = Second::columns > 0;
    struct Memory {
        Room<T, n, n> a;
        Room<T, (has_vectors ? n : 1), (has_vectors ? n : 1)> z;
        Either<Routine == SK_EIG, Wide, T> vector[most(n, SK_SCHUR_WIDE(Routine, n, has_vectors))];
        int integers[SK_SCHUR_INTEGERS(n, has_vectors)];
    } &memory = who.template borrow<Memory>();
    const Similarity<T> s = {{memory.a.values, n, pitch},
                             {memory.z.values, has_vectors ? n : 0, pitch},
                             reinterpret_cast<Wide *>(memory.vector),
                             reinterpret_cast<Wide *>(memory.vector) + n,
                             reinterpret_cast<T *>(memory.vector),
                             memory.integers};
    assign(Team{}, *memory.a, a);
    if constexpr (Chosen::columns > 0) {
        assign(Team{}, Matrix<T, n, 1>{s.chosen}, chosen);
    }
    const int info = run_schur_in_team<Routine, has_vectors, Team>(who.item.exists(), s, a);
    if constexpr (Routine == SK_EIG) {
        assign(Team{}, first, Matrix<Wide, n, 1>{s.values});
    } else {
        assign(Team{}, first, *memory.a);
    }
    if constexpr (has_vectors && Routine == SK_EIG) {
        const bool has_values = info == 0 && who.item.exists(); // else they could point anywhere
        assign(Team{}, second, matrix_of<n, n>([&](int i, int j) {
                   return has_values ? unpacked(s.z, s.values, i, j) : Wide{};
               }));
    } else if constexpr (has_vectors) {
        assign(Team{}, second, *memory.z);
    }
    return info;
}

template <int Routine, class Who, class A, class First, class Second>
SK_INLINE int fused_schur(Who who, A a, First first, Second second)
{
    return fused_schur<Routine>(who, a, Matrix<ElementOf<A>, A::rows, 0>{}, first, second);
}
