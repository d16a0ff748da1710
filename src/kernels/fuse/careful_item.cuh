// careful.cu's method for one matrix of each team in a warp. A formula includes this in a namespace
// that has the Options, once for each routine and dtype.
#include "kernels/careful/careful_steps.cuh"

struct Careful {
    // Takes a CarefulJob, which its workspace follows. Returns whether it failed. It is rare and
    // long, so it is not inlined.
    template <class Job>
    static __device__ __noinline__ bool redo_item(Job &job, double rcond, double rounding)
    {
        constexpr long long size = sizeof(Result);
        const auto bytes = [](void *first) { return static_cast<char *>(first); };
        sk_careful_params p = {Job::m,         Job::n,       Job::sides,
                               Job::u_columns, Job::is_wide, routine == SK_EIGH};
        p.rcond = rcond;
        p.rounding = rounding;
        p.lanes = p.blocks = 1;
        p.teams = least(team_lanes, SK_WARP);
        p.inputs = {{bytes(job.a), bytes(job.b)}, {Job::n * size, Job::sides * size}, {size, size}};
        p.u = {bytes(job.u), 0, Job::u_columns * size, size};
        p.v = {bytes(job.v), 0, Job::n * size, size};
        p.solution =
            routine == SK_PINV ? p.u : sk_careful_target{bytes(job.x), 0, Job::sides * size, size};
        p.values = {bytes(job.values), 0, sizeof(Real)};
        p.residuals = {bytes(job.residuals), 0, sizeof(Real)};
        p.ranks = {bytes(&job.rank)};
        sk_lay_out_careful(&p, sizeof(Wide));

        const CarefulMatrix matrix = {p, bytes(&job + 1), 0, {}, true};
        redo(MatrixThreads(p), matrix);
        return matrix.state().has_failed;
    }
};
