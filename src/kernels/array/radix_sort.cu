// One pass of a radix sort: a stable sort of each line by one byte of its keys. One launch counts
// each tile's digits. After a scan of those counts, another moves the keys.
#include "kernels/array/sorting.cuh"
#include "kernels/base/shuffles.cuh"

static_assert(SK_DIGITS == SK_KERNEL_THREADS, "a thread keeps the books of one digit");
constexpr int warps = SK_KERNEL_THREADS / SK_WARP;

using Bits = Either<sizeof(Key) == 8, unsigned long long, unsigned>;
constexpr Bits sign = Bits{1} << (8 * sizeof(Key) - 1);

// Of an unsigned number that sorts as the key does: both zeros have the same, and so has every NaN.
template <class T>
SK_INLINE unsigned digit_of(T key, int shift)
{
    Bits bits = 0;
    if constexpr (is_inexact<T>) {
        memcpy(&bits, &key, sizeof key);
        bits = holds_nan(plain(key)) ? ~Bits{} : bits & sign ? -bits : bits | sign;
    } else {
        bits = convert<Bits>(key) ^ (is_signed_integer<T> ? sign : 0);
    }
    return (bits >> shift) % SK_DIGITS;
}

SK_INLINE Index &count_of(const sk_sort_params &p, unsigned long long block)
{
    return static_cast<Index *>(p.counts)[block * SK_DIGITS + threadIdx.x];
}

// The slot from which a thread takes its i-th key. A warp has consecutive ones.
SK_INLINE int source(int i)
{
    return static_cast<int>((threadIdx.x / SK_WARP * held + i) * SK_WARP + threadIdx.x % SK_WARP);
}

// A line's last tile is filled up with a key that none follows, so those slots stay the last.
SK_INLINE void load_tile(const sk_sort_params &p, const Stretch &s, Key (&keys)[held])
{
    const Index first = s.line * p.length + s.start;
    load(p, keys, [&](int i) { return first + least(source(i), s.length - 1); });
    if (s.length < tile) {
        const Bits bits = is_signed_integer<Key> ? ~sign : ~Bits{};
        Key last;
        memcpy(&last, &bits, sizeof last);
        unrolled<held>([&](int i) { keys[i] = pick(source(i) < s.length, keys[i], last); });
    }
}

SK_INLINE void count_digits(const sk_sort_params &p, const Key (&keys)[held])
{
    __shared__ unsigned counts[SK_DIGITS];
    counts[threadIdx.x] = 0;
    __syncthreads();
    unrolled<held>([&](int i) { atomicAdd(&counts[digit_of(keys[i], p.shift)], 1U); });
    __syncthreads();
    count_of(p, blockIdx.x) = counts[threadIdx.x];
}

// How many earlier keys of the warp have this digit. `seen` counts those of its earlier calls.
SK_INLINE unsigned rank_in_warp(unsigned digit, unsigned short (&seen)[SK_DIGITS])
{
    const unsigned lane = threadIdx.x % SK_WARP;
    unsigned peers = whole_warp;
    unrolled<8>([&](int bit) { peers &= lanes_that_agree(digit, 1U << bit); });
    const unsigned rank = seen[digit] + __popc(peers & ((1U << lane) - 1));
    __syncwarp();
    if (peers >> lane == 1) {
        seen[digit] = rank + 1;
    }
    __syncwarp();
    return rank;
}

// The sum of the values of all earlier threads. The whole block must call this, and only once.
SK_INLINE unsigned long long sum_before(unsigned long long value)
{
    __shared__ unsigned long long totals[warps];
    const int lane = static_cast<int>(threadIdx.x) % SK_WARP;
    unsigned long long sum = value;
    unrolled<5>([&](int step) {
        const unsigned long long earlier = from_lane(sum, lane - (1 << step));
        sum += lane >= 1 << step ? earlier : 0;
    });
    if (lane == SK_WARP - 1) {
        totals[threadIdx.x / SK_WARP] = sum;
    }
    __syncthreads();
    unrolled<warps - 1>(
        [&](unsigned warp) { sum += warp < threadIdx.x / SK_WARP ? totals[warp] : 0; });
    return sum - value;
}

// The tile is first sorted in shared memory, so that a digit's keys are stored side by side.
SK_INLINE void move_keys(const sk_sort_params &p, const Stretch &s, const Key (&keys)[held])
{
    __shared__ Tile t;
    __shared__ unsigned short seen[warps][SK_DIGITS];
    __shared__ Index shifts[SK_DIGITS]; // from a slot to the index of its key

    const unsigned thread = threadIdx.x, warp = thread / SK_WARP;
    const Index origin = s.line * p.length;
    const Index in_earlier_tiles = s.start > 0 ? count_of(p, blockIdx.x - p.lines) : 0;
    const Index in_line = count_of(p, (p.tiles - 1) * p.lines + s.line);
    unrolled<warps>([&](int w) { seen[w][thread] = 0; });
    __syncthreads();

    unsigned marks[held]; // a digit and a rank share a register
    unrolled<held>([&](int i) {
        const unsigned digit = digit_of(keys[i], p.shift);
        marks[i] = (digit << 16) + rank_in_warp(digit, seen[warp]);
    });
    Index places[held];
    unrolled<held>([&](int i) {
        places[i] = s.start + source(i);
        if (Options::has_places && p.shift > 0 && source(i) < s.length) {
            places[i] = (static_cast<const Index *>(p.places) + origin + s.start)[source(i)];
        }
    });
    __syncthreads();

    // One scan finds where the digit starts, both in the line and in the tile.
    unsigned in_tile = 0;
    unrolled<warps>([&](int w) { in_tile += seen[w][thread]; });
    const unsigned long long starts = sum_before(1ULL * in_line << 16 | in_tile);
    unsigned short next = starts;
    shifts[thread] = origin + (starts >> 16) + in_earlier_tiles - next;
    unrolled<warps>([&](int w) {
        const unsigned short count = seen[w][thread];
        seen[w][thread] = next;
        next += count;
    });
    __syncthreads();

    unrolled<held>([&](int i) {
        t.put(seen[warp][marks[i] >> 16] + static_cast<int>(marks[i] & 0xffff), keys[i], places[i]);
    });
    __syncthreads();
    Index targets[held];
    unrolled<held>(
        [&](int i) { targets[i] = shifts[digit_of(t.keys[slot(i)], p.shift)] + slot(i); });
    store(p, t, s.length, [&](int i) { return targets[i]; });
}

extern "C" __global__ void __launch_bounds__(SK_KERNEL_THREADS, locating_blocks)
    radix_sort(const sk_sort_params p)
{
    const Stretch s(p, blockIdx.x);
    Key keys[held];
    load_tile(p, s, keys);
    if (p.stage == SK_COUNT_DIGITS) {
        count_digits(p, keys);
    } else {
        move_keys(p, s, keys);
    }
}
