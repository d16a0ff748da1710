// A reduction over any axes. The grouping of the terms depends on the parameters alone, never on
// timing.
#include "kernels/array/locator.cuh"
#include "kernels/array/reductions.cuh"
#include "kernels/base/shuffles.cuh"

using T = Types<Options>;
using Term = T::Result;
using State = Reducer<Options::reduction, Term>;
static_assert(sizeof(State) <= SK_PARTIAL_BYTES);

SK_INLINE Term term_of(T::A::Type x)
{
    return convert<Term>(apply_flags(x, Options::a_flags));
}

// The first of each run of `lanes`, a power of two, gets the state of all. The whole warp must call
// this.
SK_INLINE State merge_in_warp(State state, unsigned lanes)
{
#pragma unroll 1
    for (int half = static_cast<int>(lanes / 2); half > 0; half /= 2) {
        state.merge(state_from_partner(state, half));
    }
    return state;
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

// The loads have no conditions of their own, behind which the compiler would move them.
template <int Count>
SK_INLINE void load(T::A::Type (&values)[Count], char *origin, const Index (&indices)[Count],
                    const sk_locator &locator, const sk_carries &carries)
{
    char *addresses[Count];
    unrolled<Count>([&](int i) { addresses[i] = origin; });
    advance(addresses, indices, locator, carries);
    unrolled<Count>([&](int i) { values[i] = T::A::load(addresses[i]); });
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

SK_INLINE unsigned padded(const sk_reduce_params &p, unsigned at)
{
    return at + (at >> p.padding_shift);
}

// A lane's terms. The output's first is at `origin`.
struct TiledTerms {
    const sk_reduce_params &p;
    const Slot *tile;
    unsigned origin, lane, lanes, count;

    template <class Total>
    SK_INLINE Total fold() const
    {
        Total total = Total::start();
        unsigned place = lane, at = origin + lane * p.inner;
#pragma unroll 4
        for (unsigned i = 0; i < count; ++i, place += lanes, at += lanes * p.inner) {
            total.take(term_of(tile[padded(p, at)].value), place, p.number);
        }
        return total;
    }
};

SK_INLINE void fill_tile(const sk_reduce_params &p, Slot *tile)
{
    using Element = T::A::Type;
    constexpr int width = Options::width, vectors = tile_elements / SK_KERNEL_THREADS / width;
    const Share<width, vectors> share(p.outputs * p.count, p.kept.is_dense,
                                      p.block_outputs * static_cast<int>(p.count));
    if (share.is_packed) {
        Element values[vectors * width];
        share.load<T::A>(values, p.kept, p.carries);
        unrolled<vectors>([&](int v) {
            Slot *slots = tile + padded(p, share.place(v * width)); // no padding cuts a vector
            unrolled<width>([&](int i) { slots[i].value = values[v * width + i]; });
        });
        return;
    }

    // A few at a time: their addresses would take the registers of other blocks.
    constexpr int few = least(vectors * width / 2, 8);
    const int length = static_cast<int>(share.length);
#pragma unroll 1
    for (int at = static_cast<int>(threadIdx.x); at < length; at += few * SK_KERNEL_THREADS) {
        Index indices[few];
        Element values[few];
        unrolled<few>([&](int i) {
            indices[i] = share.first + least(at + i * SK_KERNEL_THREADS, length - 1);
        });
        load(values, p.kept.data, indices, p.kept, p.carries);
        unrolled<few>(
            [&](int i) { tile[padded(p, at + i * SK_KERNEL_THREADS)].value = values[i]; });
    }
}

SK_INLINE void reduce_outputs(const sk_reduce_params &p, const Slot *tile, int lane_bits)
{
    const Index first = Index{blockIdx.x} * p.block_outputs;
    const int outputs =
        p.outputs - first < p.block_outputs ? static_cast<int>(p.outputs - first) : p.block_outputs;
    const unsigned terms = p.count, lanes = 1U << lane_bits, lane = threadIdx.x & (lanes - 1);
    const unsigned own_terms = (terms - lane + lanes - 1) >> lane_bits;

    // Warps stay whole, for the merge. Their spare lanes repeat the last output.
    const int end = ceil_div(outputs << lane_bits, SK_WARP) * SK_WARP >> lane_bits;
#pragma unroll 1
    for (int wanted = static_cast<int>(threadIdx.x) >> lane_bits; wanted < end;
         wanted += SK_KERNEL_THREADS >> lane_bits) {
        const unsigned output = least(wanted, outputs - 1);
        const unsigned item = __umulhi(2 * output, p.inner_multiplier);
        const TiledTerms own{p,    tile,  output + item * ((terms - 1) * p.inner),
                             lane, lanes, own_terms};
        const State state = merge_in_warp(reduce_terms<Options::reduction, Term>(own), lanes);
        if (wanted < outputs && lane == 0) {
            store(p, first + output, state);
        }
    }
}

SK_INLINE void reduce_tile(const sk_reduce_params &p)
{
    __shared__ Slot tile[tile_elements + SK_TILE_BYTES / 128];
    fill_tile(p, tile);
    __syncthreads();
    if (p.lanes == 1) { // as a constant, it saves instructions where the terms are few
        reduce_outputs(p, tile, 0);
    } else {
        reduce_outputs(p, tile, __popc(p.lanes - 1));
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
    Index first, end, lanes;

    template <int Batch, class Total>
    SK_INLINE void take_batches(Total &total, Index &next) const
    {
#pragma unroll 1
        for (; next + (Batch - 1) * lanes < end; next += Batch * lanes) {
            Index places[Batch];
            T::A::Type values[Batch];
            unrolled<Batch>([&](int i) { places[i] = next + i * lanes; });
            load(values, origin, places, p.terms, p.carries);
            unrolled<Batch>([&](int i) { total.take(term_of(values[i]), places[i], p.number); });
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
        const Index first = slice * p.slice_terms, lanes = p.lanes, run = run_terms * lanes;
        const Index end = p.count - first < p.slice_terms ? p.count : first + p.slice_terms;
#pragma unroll 1
        for (Index start = first + lane; start < end; start += run) {
            state.merge(reduce_terms<Options::reduction, Term>(
                DirectTerms{p, origin, start, end - start < run ? end : start + run, lanes}));
        }
    }
    if (p.adjacent_lanes % SK_WARP == 0) { // a warp has one output, and goes on as a single lane
        const int warp = lane % SK_WARP == 0 ? lane / SK_WARP : p.lanes;
        state = merge_lanes(merge_in_warp(state, SK_WARP), warp, p.lanes / SK_WARP,
                            warp * p.block_outputs + within, p.block_outputs);
    } else {
        state = merge_lanes(state, lane, p.lanes, lane * p.block_outputs + within, p.block_outputs);
    }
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

// A block has no loads in flight while it computes, so as many should be resident as can keep their
// work in registers.
constexpr bool
    is_heavy = sizeof(Index) > sizeof(int) || is_complex<T::A::Type> ||
               sizeof(Term) > sizeof(double) || Options::a_alignment < sizeof(T::A::Type) ||
               (!Options::is_tiled && batch > 8 && sizeof(State) > 8);
constexpr int light_blocks = !Options::is_tiled ? 4 : sizeof(State) > 16 ? 5 : 6;
constexpr int resident_blocks = Options::reduction == sk_reduction_power_sum ? 2
                                : is_heavy
                                    ? locating_blocks
                                    : least(light_blocks, resident_threads / SK_KERNEL_THREADS);

extern "C" __global__ void __launch_bounds__(SK_KERNEL_THREADS, resident_blocks)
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
