// A reduction over any axes. The grouping of the terms depends on the parameters alone, never on
// timing.
#include "kernels/array/locator.cuh"
#include "kernels/array/reductions.cuh"

using T = Types<Options>;
using Term = T::Result;
using State = Reducer<Options::reduction, Term>;
static_assert(sizeof(State) <= SK_PARTIAL_BYTES);

SK_INLINE Term term_of(T::A::Type x)
{
    return convert<Term>(apply_flags(x, Options::a_flags));
}

// Lane 0 gets the state of all its lanes. The whole block must call this. Lane l of an output has
// the slot l * spacing after its lane 0's, and a thread with no output has a lane past the last.
SK_INLINE State merge_lanes(State state, int lane, int lanes, int slot, int spacing)
{
    __shared__ State states[SK_KERNEL_THREADS];
    for (int half = (1 << (32 - __clz(lanes - 1))) / 2; half > 0; half /= 2) {
        if (lane >= half && lane < least(2 * half, lanes)) {
            states[slot] = state;
        }
        __syncthreads();
        if (lane < half && lane + half < lanes) {
            state.merge(states[slot + half * spacing]);
        }
    }
    return state;
}

SK_INLINE void store(const sk_reduce_params &p, Index output, State state)
{
    T::Out::store(address_of(output, p.out, p.carries),
                  convert<T::Out::Type>(state.result(p.count, p.number)));
}

// ---- Few terms: they pass through shared memory, so that global memory is read in its order ----

// No two are in one bank's word.
struct alignas(most(sizeof(T::A::Type), 4)) Slot {
    T::A::Type value;
};

constexpr int tile_elements = SK_TILE_BYTES / sizeof(Slot);

struct TiledTerms {
    const sk_reduce_params &p;
    const Slot *tile;
    int origin, lane;

    template <class Total>
    SK_INLINE Total fold() const
    {
        Total total = Total::start();
#pragma unroll 2
        for (int term = lane; term < static_cast<int>(p.count); term += p.lanes) {
            const int at = origin + term * p.inner;
            total.take(term_of(tile[at + (at >> p.padding_shift)].value), term, p.number);
        }
        return total;
    }
};

SK_INLINE void reduce_tile(const sk_reduce_params &p)
{
    using Mine = Share<Options::width, tile_elements / SK_KERNEL_THREADS / Options::width>;
    __shared__ Slot tile[tile_elements + SK_TILE_BYTES / 128];
    const int terms = static_cast<int>(p.count);
    const Mine share(p.outputs * terms, p.kept.is_dense, p.block_outputs * terms);
    T::A::Type values[Mine::count];
    share.load<T::A>(values, p.kept, p.carries);
    unrolled<Mine::count>([&](int i) {
        const unsigned at = share.place(i);
        tile[at + (at >> p.padding_shift)].value = values[i];
    });
    __syncthreads();

    // With several lanes, there are threads enough for one round.
    const int thread = static_cast<int>(threadIdx.x), lane = thread & (p.lanes - 1);
    const Index first = Index{blockIdx.x} * p.block_outputs;
    const int outputs = p.outputs - first < p.block_outputs ? p.outputs - first : p.block_outputs;
    const int end = p.lanes > 1 ? SK_KERNEL_THREADS : outputs;
#pragma unroll 1
    for (int output = thread >> (__ffs(p.lanes) - 1); output < end; output += SK_KERNEL_THREADS) {
        State state = State::start();
        if (output < outputs) {
            const int item = static_cast<int>(__umulhi(2 * output, p.inner_multiplier));
            state = reduce_terms<Options::reduction, Term>(
                TiledTerms{p, tile, output + item * (terms - 1) * p.inner, lane});
        }
        if (p.lanes > 1) {
            state = merge_lanes(state, lane, p.lanes, thread, 1);
        }
        if (output < outputs && lane == 0) {
            store(p, first + output, state);
        }
    }
}

// ---- Many terms: each thread reads its own ----

constexpr int batch = least(64 / sizeof(T::A::Type), 16);

// Long sums are made of runs this long: the error of one running sum grows with its length.
constexpr int run_terms = 64;

// A lane's terms from `first` on, and before `end`.
struct DirectTerms {
    const sk_reduce_params &p;
    char *origin;
    Index first, end;

    // A term's load has no condition of its own, behind which the compiler would move it.
    template <int Batch, class Total>
    SK_INLINE void take_batches(Total &total, Index &next) const
    {
#pragma unroll 1
        for (; next + (Batch - 1) * p.lanes < end; next += Batch * p.lanes) {
            Index places[Batch];
            char *addresses[Batch];
            T::A::Type values[Batch];
            unrolled<Batch>([&](int i) {
                places[i] = next + i * p.lanes;
                addresses[i] = origin;
            });
            advance(addresses, places, p.terms, p.carries);
            unrolled<Batch>([&](int i) { values[i] = T::A::load(addresses[i]); });
            unrolled<Batch>(
                [&](int i) { total.take(term_of(values[i]), next + i * p.lanes, p.number); });
        }
    }

    template <class Total>
    SK_INLINE Total fold() const
    {
        Total total = Total::start();
        Index next = first;
        take_batches<batch>(total, next);
        if constexpr (batch > 4) {
            take_batches<4>(total, next);
        }
        take_batches<1>(total, next);
        return total;
    }
};

SK_INLINE void reduce_directly(const sk_reduce_params &p)
{
    const unsigned block = p.first_block + blockIdx.x, slice = block / p.groups;
    const int row = static_cast<int>(threadIdx.x) / p.adjacent_lanes,
              within = row % p.block_outputs;
    const int lane =
        static_cast<int>(threadIdx.x) + (row / p.block_outputs - row) * p.adjacent_lanes;
    const Index output = Index{block % p.groups} * p.block_outputs + within;
    const bool has_output = output < p.outputs && lane < p.lanes;

    State state = State::start();
    if (has_output) {
        char *origin = address_of(output, p.kept, p.carries);
        const Index first = slice * p.slice_terms, run = run_terms * p.lanes;
        const Index end = p.count - first < p.slice_terms ? p.count : first + p.slice_terms;
#pragma unroll 1
        for (Index start = first + lane; start < end; start += run) {
            state.merge(reduce_terms<Options::reduction, Term>(
                DirectTerms{p, origin, start, end - start < run ? end : start + run}));
        }
    }
    state = merge_lanes(state, lane, p.lanes, lane * p.block_outputs + within, p.block_outputs);
    if (has_output && lane == 0 && p.slices > 1) {
        static_cast<State *>(p.partials)[1LL * output * p.slices + slice] = state;
    } else if (has_output && lane == 0) {
        store(p, output, state);
    }
}

// Here the lanes are neighbours, and a power of two.
SK_INLINE void merge_slices(const sk_reduce_params &p)
{
    const int thread = static_cast<int>(threadIdx.x), lane = thread % p.lanes;
    const Index output = Index{blockIdx.x} * p.block_outputs + thread / p.lanes;
    State state = State::start();
    const State *partials = static_cast<const State *>(p.partials) + 1LL * output * p.slices;
    const int slices = output < p.outputs ? p.slices : 0;
#pragma unroll 4
    for (int slice = lane; slice < slices; slice += p.lanes) {
        state.merge(partials[slice]);
    }
    state = merge_lanes(state, lane, p.lanes, thread, 1);
    if (output < p.outputs && lane == 0) {
        store(p, output, state);
    }
}

extern "C" __global__ void __launch_bounds__(SK_KERNEL_THREADS, locating_blocks)
    reduce(const sk_reduce_params p)
{
    if (Options::is_tiled) {
        reduce_tile(p);
    } else if (p.merges) {
        merge_slices(p);
    } else {
        reduce_directly(p);
    }
}
