// A stable merge sort of each line. A thread sorts a few keys in its registers, and runs are then
// merged in pairs: each thread finds where its part of the merged run starts, and merges that part
// (Green, McColl and Bader's merge path).
#include "kernels/array/sorting.cuh"

// A thread's consecutive keys, and their places in the line.
struct Part {
    Key keys[held];
    Index places[held];

    SK_INLINE void write(Tile &t, int first, int count) const
    {
        unrolled<held>([&](int i) {
            if (i < count) {
                t.put(first + i, keys[i], places[i]);
            }
        });
    }

    // Only neighbours are exchanged, which keeps equal keys in their order.
    SK_INLINE void sort(int count)
    {
        unrolled<held * held>([&](int step) {
            const int i = step % held, next = least(i + 1, held - 1);
            if (i % 2 == step / held % 2 && next > i) {
                const bool swaps = both(next < count, precedes(keys[next], keys[i]));
                const Key key = keys[i];
                const Index place = places[i];
                keys[i] = pick(swaps, keys[next], key);
                keys[next] = pick(swaps, key, keys[next]);
                places[i] = swaps ? places[next] : place;
                places[next] = swaps ? place : places[next];
            }
        });
    }
};

// How many of the first `taken` keys of two merged runs come from the first.
template <class Count>
SK_INLINE Count split(const Key *a, Count a_count, const Key *b, Count b_count, Count taken)
{
    Count low = taken > b_count ? taken - b_count : 0, high = taken < a_count ? taken : a_count;
#pragma unroll 1
    while (low < high) {
        const Count middle = (low + high) / 2;
        const bool is_later = precedes(b[taken - 1 - middle], a[middle]);
        low = is_later ? low : middle + 1;
        high = is_later ? middle : high;
    }
    return low;
}

// Of the runs from `begin` to `middle` and from there to `end`, the part that follows `taken` keys.
SK_INLINE Part merge(const Tile &t, int begin, int middle, int end, int taken)
{
    int a = begin + split(t.keys + begin, middle - begin, t.keys + middle, end - middle, taken);
    int b = middle + taken - (a - begin);
    Key a_key = t.keys[a], b_key = t.keys[b];
    Part part;
    unrolled<held>([&](int i) {
        const bool takes_b = both(b < end, either(a >= middle, precedes(b_key, a_key)));
        const int from = takes_b ? b : a;
        part.keys[i] = pick(takes_b, b_key, a_key);
        part.places[i] = Options::has_places ? t.places[least(from, end - 1)] : 0;
        const Key next = t.keys[least(from + 1, end)];
        a += !takes_b;
        b += takes_b;
        a_key = pick(takes_b, a_key, next);
        b_key = pick(takes_b, next, b_key);
    });
    return part;
}

SK_INLINE void sort_tile(const sk_sort_params &p, Tile &t)
{
    const int thread = static_cast<int>(threadIdx.x), block_lines = SK_KERNEL_THREADS / p.lanes;
    const Stretch s(p, Index{blockIdx.x} * block_lines);
    const int lines =
        p.lines - s.line < block_lines ? static_cast<int>(p.lines - s.line) : block_lines;
    const Index first = s.line * p.length + s.start;

    Part part;
    load(p, part.keys, [&](int i) { return first + least(slot(i), lines * s.length - 1); });
    unrolled<held>([&](int i) { t.keys[slot(i)] = part.keys[i]; });
    __syncthreads();

    const int line = thread / p.lanes, origin = line * s.length, own = thread % p.lanes * held;
    const int count = line < lines ? least(s.length - own, held) : 0;
    unrolled<held>([&](int i) {
        part.keys[i] = i < count ? t.keys[origin + own + i] : Key{};
        part.places[i] = s.start + own + i;
    });
    part.sort(count);
#pragma unroll 1
    for (int lanes = 1;; lanes *= 2) {
        part.write(t, origin + own, count);
        __syncthreads();
        const int run = lanes * held;
        if (run >= s.length) {
            break;
        }
        if (count > 0) {
            const int begin = (own / held & -(2 * lanes)) * held;
            part = merge(t, origin + begin, origin + least(begin + run, s.length),
                         origin + least(begin + 2 * run, s.length), own - begin);
        }
        __syncthreads();
    }
    store(p, t, lines * s.length, [&](int i) { return first + slot(i); });
}

// The two runs that a tile of the merge draws on. The keys are dense by now.
struct Pair {
    Index first; // in the walk over the lines
    Index a_count, b_count, taken;

    SK_INLINE Pair(const sk_sort_params &p, const Stretch &s)
    {
        taken = s.start % (2 * static_cast<Index>(p.run));
        first = s.line * p.length + s.start - taken;
        const long long left = p.length - static_cast<long long>(s.start - taken);
        a_count = left < p.run ? left : p.run;
        b_count = left - a_count < p.run ? left - a_count : p.run;
    }
};

// A thread for each tile, so that no block of the merge waits for a search in global memory.
SK_INLINE void split_runs(const sk_sort_params &p)
{
    const Index block = Index{blockIdx.x} * SK_KERNEL_THREADS + threadIdx.x;
    if (block < p.lines * p.tiles) {
        const Pair pair(p, Stretch(p, block));
        const Key *a = reinterpret_cast<const Key *>(p.keys.data) + pair.first;
        p.splits[block] = static_cast<long long>(
            split(a, pair.a_count, a + pair.a_count, pair.b_count, pair.taken));
    }
}

SK_INLINE void merge_runs(const sk_sort_params &p, Tile &t)
{
    const int thread = static_cast<int>(threadIdx.x);
    const Stretch s(p, blockIdx.x);
    const Pair pair(p, s);
    const bool ends_pair = pair.taken + s.length == pair.a_count + pair.b_count;
    const Index a_begin = p.splits[blockIdx.x];
    const int from_a =
        static_cast<int>((ends_pair ? pair.a_count : p.splits[blockIdx.x + p.lines]) - a_begin);
    const Index b_shift = pair.a_count + (pair.taken - a_begin) - from_a;

    Part part;
    unrolled<held>([&](int i) {
        const int at = least(slot(i), s.length - 1);
        const Index source = pair.first + at + (at < from_a ? a_begin : b_shift);
        part.keys[i] = reinterpret_cast<const Key *>(p.keys.data)[source];
        part.places[i] = Options::has_places ? static_cast<const Index *>(p.places)[source] : 0;
    });
    unrolled<held>([&](int i) { t.put(slot(i), part.keys[i], part.places[i]); });
    __syncthreads();
    const int own = least(thread * held, s.length);
    part = merge(t, 0, from_a, s.length, own);
    __syncthreads();
    part.write(t, own, s.length - own);
    __syncthreads();
    store(p, t, s.length, [&](int i) { return pair.first + pair.taken + slot(i); });
}

extern "C" __global__ void __launch_bounds__(SK_KERNEL_THREADS, locating_blocks)
    sort(const sk_sort_params p)
{
    __shared__ Tile t;
    if (p.stage == SK_SORT_TILES) {
        sort_tile(p, t);
    } else if (p.stage == SK_SPLIT_RUNS) {
        split_runs(p);
    } else {
        merge_runs(p, t);
    }
}
