// careful.cu's method for one matrix of each team in a warp. A formula includes this in a namespace
// that has the Options, once for each routine and dtype.
#include "kernels/careful/careful_steps.cuh"

struct Careful {
    // The memory starts with A, U, V and the values. Returns whether it failed. It is rare and
    // long, so it is not inlined.
    static __device__ __noinline__ bool redo_item(char *memory, int m, int n, int u_columns,
                                                  int teams)
    {
        constexpr long long size = sizeof(Result);
        sk_careful_params p = {};
        p.rows = m;
        p.columns = n;
        p.u_columns = u_columns;
        p.is_hermitian = routine == SK_EIGH;
        p.lanes = p.blocks = 1;
        p.teams = teams;
        p.inputs.data[SK_A] = memory;
        p.inputs.row_strides[SK_A] = n * size;
        p.inputs.column_strides[SK_A] = size;
        p.u = {memory + size * m * n, 0, u_columns * size, size, 0};
        p.v = {p.u.data + size * m * u_columns, 0, n * size, size, 0};
        p.values = {p.v.data + size * n * n, 0, sizeof(Real), 0, 0};
        sk_lay_out_careful(&p, sizeof(Wide));

        const long long used = p.values.data + n * sizeof(Real) - memory;
        const CarefulMatrix matrix = {p, memory + (used + 15) / 16 * 16, 0, {}, true};
        redo(MatrixThreads(p), matrix);
        return matrix.state().has_failed;
    }
};
