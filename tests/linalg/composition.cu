// One kernel that calls the functions of kernels/team/ in turn, on two sizes. The program defines
// T, team_lanes, small_order and large_order first.
#include "kernels/team/bidiagonal.cuh"
#include "kernels/team/bisection.cuh"
#include "kernels/team/cholesky.cuh"
#include "kernels/team/eigh.cuh"
#include "kernels/team/inverse.cuh"
#include "kernels/team/lu.cuh"
#include "kernels/team/product.cuh"
#include "kernels/team/svd.cuh"

using Team = Lanes<team_lanes>;
using Real = RealOf<T>;
constexpr int teams = SK_WARP / team_lanes;

template <class Element, int Rows, int Columns = 1>
using PerTeam = TeamMatrices<Team, teams, Element, Rows, Columns>;

// The block's matrices of an input, as a PivotGuard reads them.
template <int N>
struct Given {
    const T *first;

    SK_INLINE T original(int team, int i, int j) const { return first[(team * N + i) * N + j]; }
    SK_INLINE bool has_matrix() const { return true; }
};

template <int N>
struct Work {
    PerTeam<T, N, N> a, b, c;
    PerTeam<T, N> taus;
    PerTeam<Real, N> values, scratch;
    PerTeam<short, N> shifts, order, pivots;

    // Writes, for each A: X = (A A^H + I)^-1 A, its U and V, A^-2, X's singular values, the
    // square of its norm, and the sum of the infos.
    SK_INLINE void run(Team team, const T *inputs, T *outputs)
    {
        const Given<N> given = {inputs + 1LL * blockIdx.x * teams * N * N};
        const auto input =
            matrix_of<N, N>([&](int i, int j) { return given.original(team.index(), i, j); });
        T *results = outputs + (1LL * blockIdx.x * teams + team.index()) * (4 * N * N + N + 2);
        const auto result = [&](int i) { return Matrix<T, N, N>{results + i * N * N}; };
        const auto x = a[team], gram = b[team], u = c[team];

        assign(team, x, input);
        matmul(team, x, adjoint(x), gram);
        assign(team, gram,
               matrix_of<N, N>([&](int i, int j) { return add(gram(i, j), convert<T>(i == j)); }));
        int info = cholesky(team, gram);
        info += solve_triangular<Triangle::lower>(team, gram, x);
        info += solve_triangular<Triangle::upper>(team, adjoint(gram), x);
        assign(team, result(0), x);
        const auto squares = matrix_of<N, N>([&](int i, int j) { return squared(x(i, j)); });
        const Real norm = reduce(team, squares, Real{0}, [](Real p, Real q) { return p + q; });

        info += !find_singular_values(team, x, values[team], u, scratch[team]);
        find_singular_vectors(team, x, values[team], u, taus[team]);
        assign(team, result(1), u);
        assign(team, result(2), x);

        assign(team, x, input);
        PivotGuard guard(given, shifts, order, b);
        info += settle_inverse(guard, invert(team, x, guard, pivots[team]), pivots[team]);
        matmul(team, x, x, x);
        assign(team, result(3), x);

        assign(team, Matrix<T, N + 2, 1>{results + 4 * N * N}, matrix_of<N + 2>([&](int i, int) {
                   return convert<T>(i < N    ? values[team](i)
                                     : i == N ? norm
                                              : static_cast<Real>(info));
               }));
    }
};

extern "C" __global__ void __launch_bounds__(SK_WARP, 1)
    composition(const T *small_in, T *small_out, const T *large_in, T *large_out)
{
    __shared__ union {
        Work<small_order> small;
        Work<large_order> large;
    } work;
    work.small.run(Team{}, small_in, small_out);
    __syncwarp(); // the teams' shares of the memory change
    work.large.run(Team{}, large_in, large_out);
}
