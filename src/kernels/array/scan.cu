// Running sums or products along one axis. Only neighbouring stretches of a line are combined, in
// an order that depends on the parameters alone. There is no identity, which would lose the sign of
// a zero, or make NaN of a complex infinity.
#include "kernels/array/array.h"
#include "kernels/base/operands.cuh"

using T = Types<Options>;
using Work = T::Work;

SK_INLINE Work combine(Work earlier, Work later)
{
    return Options::reduction == sk_reduction_sum ? add(earlier, later) : multiply(earlier, later);
}

// The totals of earlier slices are of the working type already.
template <class Loaded>
SK_INLINE Work term_of(Loaded x)
{
    return convert<Work>(convert<Either<is_same<Loaded, Work>, Work, T::Result>>(x));
}

// A thread's consecutive items. The total also keeps neighbouring threads in different banks.
struct Share {
    Work items[SK_SCAN_ITEMS];
    Work total;
};

// A thread's view of its line.
struct Line {
    Share *shares; // lane 0's
    int spacing;   // from lane to lane
    int lane, lanes;
    Work carry; // of all that came before the tile
    bool has_carry;

    SK_INLINE Share &share(int of_lane) const { return shares[1LL * of_lane * spacing]; }

    // Of the i-th item that the thread loads or stores. Neighbouring lanes have neighbouring ones.
    SK_INLINE int position(int i) const { return lane + i * lanes; }

    SK_INLINE Work &item(unsigned at) const
    {
        return share(static_cast<int>(at / SK_SCAN_ITEMS)).items[at % SK_SCAN_ITEMS];
    }
};

// Scans the tile in shared memory, between barriers of the caller's.
SK_INLINE void scan_tile(const Line &line)
{
    Share &own = line.share(line.lane);
    Work items[SK_SCAN_ITEMS] = {own.items[0]};
    unrolled<SK_SCAN_ITEMS - 1>([&](int i) { items[i + 1] = combine(items[i], own.items[i + 1]); });

    // Each lane gathers the totals of all before it, from twice as far each time.
    Work total = items[SK_SCAN_ITEMS - 1];
    own.total = total;
    __syncthreads();
#pragma unroll 1
    for (int distance = 1; distance < line.lanes; distance *= 2) {
        if (line.lane >= distance) {
            total = combine(line.share(line.lane - distance).total, total);
        }
        __syncthreads();
        own.total = total;
        __syncthreads();
    }
    Work before = line.carry;
    if (line.lane > 0) {
        const Work in_tile = line.share(line.lane - 1).total;
        before = line.has_carry ? combine(before, in_tile) : in_tile;
    }
    const bool is_first = line.lane == 0 && !line.has_carry;
    unrolled<SK_SCAN_ITEMS>(
        [&](int i) { own.items[i] = is_first ? items[i] : combine(before, items[i]); });
}

// A lane's positions in a line, one after the other.
struct Cursor {
    char *data;
    long long offset, step;

    SK_INLINE char *next()
    {
        offset += step;
        return data + (offset - step);
    }
};

SK_INLINE Cursor walk(const Line &line, char *data, long long first, long long stride)
{
    return {data, (first + line.lane) * stride, line.lanes * stride};
}

// Carries the line on over `length` positions. The whole block must call this.
template <class Source>
SK_INLINE void sweep(Line &line, long long length, Cursor source, int flags, Cursor target)
{
    const int width = line.lanes * SK_SCAN_ITEMS;
#pragma unroll 1
    for (; length > 0; length -= width) {
        const int count = length < width ? static_cast<int>(length) : width;

        // All the loads come before the first use, so that they are in flight together.
        typename Source::Type loaded[SK_SCAN_ITEMS] = {};
        unrolled<SK_SCAN_ITEMS>([&](int i) {
            const char *address = source.next();
            if (line.position(i) < count) {
                loaded[i] = Source::load(address);
            }
        });
        __syncthreads(); // the tile before has been read
        unrolled<SK_SCAN_ITEMS>(
            [&](int i) { line.item(line.position(i)) = term_of(apply_flags(loaded[i], flags)); });
        __syncthreads();
        scan_tile(line);
        __syncthreads();
        if (target.data != nullptr) {
            unrolled<SK_SCAN_ITEMS>([&](int i) {
                char *address = target.next();
                const auto value = T::finish(line.item(line.position(i)));
                if (line.position(i) < count) {
                    T::Out::store(address, value);
                }
            });
        }
        line.carry = line.item(count - 1);
        line.has_carry = true;
    }
}

// The widest items need the registers of a third block.
constexpr int resident_blocks = sizeof(Work) > 8 ? 2 : SK_KERNEL_BLOCKS;

extern "C" __global__ void __launch_bounds__(SK_KERNEL_THREADS, resident_blocks)
    scan(const sk_scan_params p)
{
    __shared__ Share shares[SK_KERNEL_THREADS];
    const int thread = static_cast<int>(threadIdx.x);
    const int lines = SK_KERNEL_THREADS / p.lanes;
    const int spacing = p.lanes_adjacent ? 1 : lines;
    const int lane = thread / spacing % p.lanes;
    Line line = {shares + (thread - lane * spacing), spacing, lane, p.lanes, {}, false};

    // A thread past the last line reads that line too, and writes nothing.
    const long long slice = blockIdx.x % p.slices;
    const long long wanted = 1LL * (blockIdx.x / p.slices) * lines +
                             (p.lanes_adjacent ? thread / p.lanes : thread % lines);
    const bool has_line = wanted < p.lines;
    const long long index = has_line ? wanted : p.lines - 1;
    Work *totals = static_cast<Work *>(p.totals);
    if (slice > 0) {
        const long long stride = p.lines * static_cast<long long>(sizeof(Work));
        sweep<Elements<Work, sizeof(Work)>>(
            line, slice, walk(line, reinterpret_cast<char *>(totals + index), 0, stride), 0, {});
    }

    const long long first = slice * p.slice_length, left = p.along.extent - first;
    const Offsets origin = locate(index, p.axes, p.rank);
    char *out = has_line ? p.data[SK_OUT] + origin.of[SK_OUT] : nullptr;
    sweep<T::A>(line, left < p.slice_length ? left : p.slice_length,
                walk(line, p.data[SK_A] + origin.of[SK_A], first, p.along.strides[SK_A]), p.flags,
                walk(line, out, first, p.along.strides[SK_OUT]));
}
