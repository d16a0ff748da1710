// The threads of careful.cu. Their numbers are parameters, so that one kernel serves every shape.
// A block goes in step: a team with nothing to do still takes part in every sum and barrier.
#pragma once
#include "kernels/base/groups.cuh"
#include "kernels/base/operands.cuh"
#include "kernels/base/reflection.cuh"
#include "kernels/base/report.cuh"
#include "kernels/careful/careful.h"

// How many loads a lane has in flight. A formula's matrices are small, and it must compile quickly.
#ifndef SK_CAREFUL_LOADS
#define SK_CAREFUL_LOADS 4
#endif

// The lanes that share a column: part of a warp, or a whole block. Their number alone decides the
// order of each sum.
struct ColumnTeam {
    int lane, lanes;
    bool is_busy;

    SK_INLINE ColumnTeam only_if(bool condition) const
    {
        return {lane, lanes, is_busy && condition};
    }
    SK_INLINE bool leads() const { return is_busy && lane == 0; }

    SK_INLINE void sync() const
    {
        if (lanes > SK_WARP) {
            __syncthreads();
        } else {
            __syncwarp();
        }
    }

    template <int Unroll = 1, class Visit>
    SK_INLINE void each(int begin, int end, Visit visit) const
    {
        constexpr int together = least(Unroll, SK_CAREFUL_LOADS);
#pragma unroll together
        for (int i = is_busy ? begin + lane : end; i < end; i += lanes) {
            visit(i);
        }
    }

    // store(i, load(i)), with a few loads in flight before the stores that might overwrite them.
    template <class Load, class Store>
    SK_INLINE void update(int begin, int end, Load load, Store store) const
    {
        constexpr int together = SK_CAREFUL_LOADS;
#pragma unroll 1
        for (int i = is_busy ? begin + lane : end; i < end; i += together * lanes) {
            decltype(load(0)) loaded[together] = {};
            unrolled<together>([&](int k) {
                if (i + k * lanes < end) {
                    loaded[k] = load(i + k * lanes);
                }
            });
            unrolled<together>([&](int k) {
                if (i + k * lanes < end) {
                    store(i + k * lanes, loaded[k]);
                }
            });
        }
    }

    // All lanes get the same bits.
    template <class Value, class Combine>
    SK_INLINE Value across(Value x, Combine combine) const
    {
#pragma unroll 1
        for (int mask = 1; mask < least(lanes, SK_WARP); mask *= 2) {
            x = combine(x, from_partner(x, mask));
        }
        if (lanes > SK_WARP) {
            Value *of_warps = reinterpret_cast<Value *>(partial_results());
            if (lane % SK_WARP == 0) {
                of_warps[lane / SK_WARP] = x;
            }
            __syncthreads();
            x = of_warps[0];
#pragma unroll 1
            for (int warp = 1; warp * SK_WARP < lanes; ++warp) {
                x = combine(x, of_warps[warp]);
            }
            __syncthreads();
        }
        return x;
    }

    template <class Value>
    SK_INLINE Value total(Value x) const
    {
        return across(x, [](Value a, Value b) { return add(a, b); });
    }

    // Kahan's sum, so that the error does not grow with the length of a column.
    template <class Term>
    SK_INLINE auto sum(int begin, int end, Term term) const
    {
        decltype(term(0)) sum = {}, excess = {};
        each<4>(begin, end, [&](int i) {
            const auto corrected = subtract(term(i), excess), next = add(sum, corrected);
            excess = subtract(subtract(next, sum), corrected);
            sum = next;
        });
        return total(sum);
    }

    SK_INLINE double largest(double x) const
    {
        return across(x, [](double a, double b) { return fmax(a, b); });
    }

    // The first index at which a size is largest; `begin` if there is none.
    template <class Size>
    SK_INLINE int first_largest(int begin, int end, Size size) const
    {
        double best = -1;
        int place = begin;
        each<4>(begin, end, [&](int i) {
            place = size(i) > best ? i : place;
            best = fmax(best, size(i));
        });
        const bool has_it = largest(best) == best;
        return across(has_it ? place : end, [](int a, int b) { return least(a, b); });
    }

private:
    static SK_INLINE Complex<double> *partial_results()
    {
        __shared__ Complex<double> results[SK_CAREFUL_THREADS / SK_WARP];
        return results;
    }
};

// The teams that share a matrix.
class MatrixThreads
{
    const sk_careful_params &p;

    SK_INLINE int rank() const
    {
        return static_cast<int>(blockIdx.x % p.blocks * blockDim.x + threadIdx.x);
    }

public:
    const int index; // of the caller's team
    const ColumnTeam team;

    SK_INLINE explicit MatrixThreads(const sk_careful_params &p)
        : p(p), index(rank() / p.lanes % p.teams), team{rank() % p.lanes, p.lanes, true}
    {
    }

    // Which of the warp's matrices is theirs.
    SK_INLINE int place() const { return rank() / (p.lanes * p.teams); }

    // Calls visit(team, item) for one item of the round. Returns whether there are more rounds.
    template <class Visit>
    SK_INLINE bool take_round(int round, long long count, Visit visit) const
    {
        const long long first = 1LL * round * p.teams;
        const bool exists = first + index < count;
        visit(team.only_if(exists), exists ? first + index : 0);
        return first + p.teams < count;
    }

    template <class Visit>
    SK_INLINE void deal(int count, Visit visit) const
    {
#pragma unroll 1
        for (int round = 0; take_round(round, count, visit); ++round) {
        }
    }

    SK_INLINE void sync() const
    {
        if (p.lanes * p.teams <= SK_WARP) {
            __syncwarp();
        } else {
            sync_blocks(&p.progress->arrivals, p.blocks);
        }
    }
};
