// A matrix that the plain call would leave to careful.cu is done again by the same code, which a
// class `Careful` from careful_item.cuh holds.
#pragma once
#define SK_CAREFUL_LOADS 1
#include "kernels/careful/careful_threads.cuh"
#include "kernels/fuse/linalg.cuh"

// For careful_item.cuh.
template <class T, int Routine>
struct CarefulOptions {
    using a_type = T;
    using b_type = T;
    using out_type = T;
    using result_type = T;
    static constexpr int a_alignment = sizeof(T), b_alignment = sizeof(T),
                         out_alignment = sizeof(T), routine = Routine;
};

// A warp waits for a workspace that no other has. Those that hold one are running, so it gets it.
class Workspace
{
    int *lock;

public:
    char *own; // the part for the caller's team

    SK_INLINE explicit Workspace(const sk_fused_params &p)
    {
        constexpr int lanes = least(team_lanes, SK_WARP);
        const unsigned slot =
            (blockIdx.x * (block_threads / SK_WARP) + threadIdx.x / SK_WARP) % p.workspaces;
        lock = p.locks + slot;
        own = p.workspace +
              (1ULL * slot * (SK_WARP / lanes) + threadIdx.x % SK_WARP / lanes) * careful_bytes;
        while (threadIdx.x % SK_WARP == 0 && atomicCAS(lock, 0, 1) != 0) {
            let_other_blocks_run();
        }
        __syncwarp();
    }

    SK_INLINE void release() const
    {
        __threadfence();
        __syncwarp();
        if (threadIdx.x % SK_WARP == 0) {
            atomicCAS(lock, 1, 0);
        }
    }
};

// The matrix a is U S V^H, and is not wide. That of a fit may be the adjoint of one that is. pinv
// leaves the adjoint of a's pseudo-inverse in u, and eigh its vectors in v.
template <class T, int M, int N, int UColumns, int Sides = 0, bool IsWide = false>
struct alignas(SK_CHUNK_BYTES) CarefulJob {
    static constexpr int m = M, n = N, u_columns = UColumns, sides = Sides, is_wide = IsWide;
    T a[M * N], u[M * UColumns], v[N * N], b[most(M * Sides, 1)], x[most(M * Sides, 1)];
    RealOf<T> values[N], residuals[most(Sides, 1)];
    int rank;
};

// For the teams that have results to take, since others do not synchronize with them.
template <class Team, class To, class From>
SK_INLINE void take_over(Team team, To to, From from)
{
    constexpr int n = most(To::columns, 1);
    share_out<To::rows * To::columns>(team, 0,
                                      [&](int i) { to(i / n, i % n) = from(i / n, i % n); });
}

// What a fit's cutoff is made of.
struct Cutoff {
    sk_screening screening;
    double rounding;
};

// Calls take(job) if the matrix is due and has not failed. Returns the new info.
template <class Careful, class Job, class Who, class A, class B, class Take>
SK_INLINE int redo_carefully(Who who, bool is_due, int info, A a, B b, Take take,
                             Cutoff cutoff = {})
{
    using T = ElementOf<A>;
    constexpr int lanes = least(team_lanes, SK_WARP);
    static_assert(SK_CAREFUL_ITEM_BYTES(Job::m, Job::n, Job::u_columns, Job::sides, lanes,
                                        is_complex<T> ? 16 : 8) <= careful_bytes);
    is_due = is_due && info == 0 && who.item.exists();
    if (!__any_sync(whole_warp, is_due)) {
        return info;
    }
    const Workspace workspace(who.item.params());
    Job &job = *reinterpret_cast<Job *>(workspace.own);
    if (!Who::is_alone || Lanes<lanes>::rank() == 0) {
        take_over(typename Who::Team{}, Matrix<T, Job::m, Job::n>{job.a},
                  [&](int i, int j) { return pick(is_due, a(i, j), T{}); });
        take_over(typename Who::Team{}, Matrix<T, B::rows, B::columns>{job.b},
                  [&](int i, int j) { return pick(is_due, b(i, j), T{}); });
    }
    __syncwarp();
    const bool has_failed = Careful::redo_item(job, cutoff.screening.rcond, cutoff.rounding);
    __syncwarp();
    if (is_due) {
        take(job);
    }
    workspace.release();
    return is_due && has_failed ? 1 : info;
}
