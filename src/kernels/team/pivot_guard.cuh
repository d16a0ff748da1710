// Keeps a small elimination right on matrices that are badly scaled or exactly singular. Others pay
// only for an addition or two for each element.
#pragma once
#include "kernels/team/dependence.cuh"
#include "kernels/team/equilibration.cuh"
#include "kernels/team/reductions.cuh"

template <int M, int N>
constexpr int order_scratch = most(M, N);

// For one elimination of an m x n matrix, whose pivots it takes as their size_word. In `originals`,
// original(team, row, column) is an element of any matrix of the warp as it was given, and
// has_matrix() says whether the caller's team has one. It borrows three TeamMatrices: m shorts for
// the shifts; order_scratch shorts, in which the elimination later orders its rows; and m x n
// elements for the residues, which only `settle` overwrites.
template <class Originals, class Shifts, class Orders, class Residues>
class PivotGuard
{
    using Team = typename Residues::Team;
    using Real = RealOf<ElementOf<Residues>>;
    static constexpr int m = Shifts::rows, lanes = Team::lanes;
    const Originals &originals;
    Shifts &all_shifts;
    Orders &orders;
    Residues &residues;
    int largest_row = 0; // its size_word, which no element's is over

public:
    bool has_scaled = false; // some matrix of the warp; the shifts mean nothing otherwise

    SK_INLINE PivotGuard(const Originals &originals, Shifts &shifts, Orders &orders,
                         Residues &residues)
        : originals(originals), all_shifts(shifts), orders(orders), residues(residues)
    {
    }

    SK_INLINE auto shifts() const { return all_shifts[Team{}]; }
    SK_INLINE auto order() const { return orders[Team{}]; }

    // Scales the rows of a and of its sides, if they are uneven.
    template <bool ShowsFactors = false, class A, class B>
    SK_INLINE void equilibrate(A a, B b)
    {
        constexpr int n = A::columns;
        static_assert(is_matrix<Shifts, short, A::rows> &&
                      is_scratch<Orders, short, order_scratch<m, n>>);
        static_assert(Residues::spacing >= m * least(m, n), "too little room for the residues");
        int smallest_row = infinite_word<Real>;
        unrolled<ceil_div(m, lanes)>([&](int slot) {
            const int i = slot * lanes + Team::rank() < m ? slot * lanes + Team::rank() : 0;
            Real sum = 0;
            for_each<n, 1, 32>(Team{}, 0, [&](int j) { sum += sum_of_parts(a(i, j)); });
            smallest_row = least(smallest_row, size_word(sum));
            largest_row = most(largest_row, size_word(sum));
        });
        smallest_row = across_team(Team{}, smallest_row, [](int x, int y) { return least(x, y); });
        largest_row = across_team(Team{}, largest_row, [](int x, int y) { return most(x, y); });
        bool is_uneven = rows_are_uneven<Real>(smallest_row, largest_row);
        if constexpr (heeds_columns<Real>(m, ShowsFactors)) {
            is_uneven |= has_small_column(a);
        }
        is_uneven &= originals.has_matrix();
        has_scaled = Team::must_join(is_uneven);
        if (has_scaled) {
            find_row_shifts<Team>(a, m, n, is_uneven, ShowsFactors, shifts(), order());
            shift_rows<Team>(a, m, n, shifts());
            shift_rows<Team>(b, m, B::columns, shifts());
            largest_row = infinite_word<Real>;
            Team::sync();
        }
        if constexpr (Team::is_alone) {
            __syncwarp(); // or the lane would keep all that it has read in registers
        }
    }

    SK_INLINE bool doubts(int k, int pivot) const
    {
        return is_doubtful<Real>(pivot, largest_row) && is_doubtful<Real>(pivot, column_size(k));
    }

    // LAPACK's info, given that of the elimination and a vector of its pivots.
    template <class Sizes>
    SK_INLINE int settle(int info, Sizes pivots) const
    {
        constexpr int p = Sizes::rows;
        int smallest = infinite_word<Real>;
        share_out<p>(Team{}, 0, [&](int k) { smallest = least(smallest, pivots(k)); });
        bool has_doubt = false;
        if (info == 0 && originals.has_matrix() && is_doubtful<Real>(smallest, largest_row)) {
            deal<Team>(p, [&](int k) { has_doubt |= doubts(k, pivots(k)); });
        }
        // Alone, a team would test a larger matrix for so long that the whole launch ended later.
        using Testers = Lanes<(m * p > 16 ? most(lanes, SK_WARP) : lanes)>;
        unsigned open = Testers::votes(Team::votes(has_doubt) != 0 && Team::rank() == 0);
#pragma unroll 1
        for (; Testers::must_join(open != 0); open &= open - 1) {
            const int owner = most(__ffs(static_cast<int>(open)) - 1, 0);
            const int matrix = (static_cast<int>(threadIdx.x) - Testers::rank() + owner) / lanes;
            const int dependent = first_dependent_column<Testers>(
                [&](int i, int j) { return originals.original(matrix, i, j); }, m, p, open != 0,
                reinterpret_cast<unsigned *>(residues[matrix].first));
            info = open != 0 && matrix == Team::index() ? dependent : info;
            Testers::sync();
        }
        return info;
    }

private:
    // As it was before the elimination.
    SK_INLINE int column_size(int k) const
    {
        int size = 0;
#pragma unroll 1
        for (int i = 0; i < m; ++i) {
            const int shift = has_scaled ? shifts()(i) : 0;
            const auto x = originals.original(Team::index(), i, k);
            size = most(size, size_word(times_power_of_two(x, shift)));
        }
        return size;
    }

    // A column's first few elements, from the diagonal on, nearly always show that it is not small.
    template <class A>
    SK_INLINE bool has_small_column(A a) const
    {
        constexpr int first_few = 3;
        bool is_found = false;
        share_out<A::columns>(Team{}, 0, [&](int j) {
            Real sum = 0;
            const auto take = [&](int i) {
                sum += sum_of_parts(a(j + i < m ? j + i : j + i - m, j));
            };
            const auto is_small = [&] {
                return column_is_small<Real>(size_word(sum), largest_row);
            };
            unrolled<(Team::is_alone ? m : first_few)>(take);
#pragma unroll 1
            for (int i = first_few; !Team::is_alone && i < m && is_small(); ++i) {
                take(i);
            }
            is_found |= is_small();
        });
        return Team::votes(is_found) != 0;
    }
};
