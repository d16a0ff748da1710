// Householder's reduction to a real bidiagonal matrix. The blocks of a matrix take its columns in
// turn, and each step passes over them once: it ends the last reflection from the right, does one
// from the left, and sums what the next from the right needs. Every block finds each reflector for
// itself. A launch can stop after any step, and the next goes on with the same bits.
#include "kernels/base/reflection.cuh"
#include "kernels/large/grid_reduce.cuh"

// The grid's reduction scales these squares down, and they must keep their digits.
constexpr Real negligible = sizeof(Real) == sizeof(float) ? 0x1p-80 : 0x1p-940;

// A number for each column of a tile. Every warp has its own copy, and so needs no barrier.
struct alignas(SK_CHUNK_BYTES) TileRow {
    Value at[width];

    // Lane c gives that of column c.
    SK_INLINE void set(Value x)
    {
        __syncwarp();
        if (lane() < width) {
            at[lane()] = x;
        }
        __syncwarp();
    }
};

SK_INLINE TileRow &last_row()
{
    __shared__ TileRow rows[most_warps];
    return rows[warp()];
}

SK_INLINE TileRow &changes()
{
    __shared__ TileRow rows[most_warps];
    return rows[warp()];
}

constexpr RowSet every_row = {~0U};

// Spares the registers of a column. Each thread reads only what it wrote.
SK_INLINE Value *set_aside()
{
    __shared__ Value column[held * SK_FORM_THREADS];
    return column;
}

class BlockBidiagonalization
{
public:
    SK_INLINE BlockBidiagonalization(const sk_bidiagonalize_params &params, long long matrix,
                                     int member)
        : params(params), m(params.form.rows), n(params.form.columns), blocks(params.blocks),
          member(member), tiles(((n - 1 - member) / blocks + width) / width),
          q(params.form.q, matrix, m, n), p(params.form.p, matrix, n, n),
          band(static_cast<BandRow<Real> *>(params.form.band) + matrix * n),
          grid_reduce(params, matrix, member)
    {
    }

    // Step -1 only hands out the first column.
    SK_INLINE void run()
    {
        if (params.first_step >= 0) {
            finished = (params.first_step - member + blocks - 1) / blocks;
            next = load(carried(0), every_row);
            pending = load(carried(1), every_row);
        }
#pragma unroll 1
        for (int k = params.first_step; k < params.end_step; ++k) {
            const Reflector<Value> left = k < 0 ? Reflector<Value>{} : reflect_column(k);
            if (k + 1 == n) {
                return;
            }
            Column sums = {};
            pass_over_columns(k, left, sums);
            if (blocks > 1) {
                grid_reduce.exchange(k + 1, k < 0 ? 0 : k, sums, next);
            } else {
                next = load(set_aside(), every_row);
            }
            if (k >= 0) {
                reflect_row(k, sums);
            }
        }
        store(next, carried(0), every_row);
        store(pending, carried(1), every_row);
    }

private:
    const sk_bidiagonalize_params &params;
    int m, n, blocks, member, tiles;
    Reflectors q, p;
    BandRow<Real> *band;
    GridReduce grid_reduce;
    Meeting meeting;

    int finished = 0;    // of this block's columns
    Column next = {};    // the column that the next step reflects
    Column pending = {}; // each column still has to gain this, times its element of the last row
    Column tile[width] = {};

    SK_INLINE Value *carried(int line) const
    {
        return static_cast<Value *>(params.carried) +
               (1LL * blockIdx.x * SK_CARRIED_LINES + line) * held * SK_FORM_THREADS;
    }

    SK_INLINE int column_at(int place) const
    {
        return place * blocks + member;
    }

    SK_INLINE Reflector<Value> reflect_column(int k)
    {
        Real squares = 0;
        unrolled<held>(
            [&](int r) { squares = row(r) > k ? plus_squared(next.at[r], squares) : squares; });
        meeting.offer_terms({convert<Value>(squares)});
        meeting.offer_element(0, next, k);
        meeting.meet();
        const auto left = annihilating(meeting.element(0), real_part(meeting.sum(0)), negligible);
        if (column_at(finished) == k) {
            ++finished;
            store(next, q.tail(k), rows_among(k + 1, m));
            if (threadIdx.x == 0) {
                q.factors[k] = {left.tau, left.scale};
                band[k].diagonal = left.beta;
                if (k + 1 == n) {
                    band[k].above = 0;
                }
            }
        }
        return left;
    }

    SK_INLINE void pass_over_columns(int k, const Reflector<Value> &left, Column &sums)
    {
        const Column v = reflecting(next, k, left.scale);
        const int first = finished / width;
        const bool is_last_left = first + 1 == tiles; // then it stays in registers
#pragma unroll 1
        for (int t = first; t < tiles; ++t) {
            if (k == params.first_step || !is_last_left) {
                load_tile(k, t);
            }
            reflect_tile(k, t, v, left.tau, sums);
            if (t == first && column_at(finished) == k + 1) {
                hand_on_next(k);
            }
            if (k < 0) {
                break;
            }
            if (k + 1 == params.end_step || !is_last_left) {
                unrolled<width>([&](int c) {
                    const int j = column_at(t * width + c);
                    store(tile[c], q.tail(j), rows_among(k + 1, m).if_so(j > k + 1 && j < n));
                });
            }
        }
    }

    SK_INLINE void load_tile(int k, int t)
    {
        unrolled<width>([&](int c) {
            const int j = column_at(t * width + c);
            tile[c] = load(q.tail(j), rows_among(k, m).if_so(j > k && j < n));
        });
        const int j = column_at(t * width + lane() % width);
        last_row().set(k > 0 && j > k && j < n ? conjugate(p.tail(k - 1)[j]) : Value{});
    }

    // `sums` gains each column after k + 1, times the conjugate of its element in row k.
    SK_INLINE void reflect_tile(int k, int t, const Column &v, Value tau, Column &sums)
    {
        Value dots[width];
        unrolled<width>([&](int c) {
            add_multiple(tile[c], pending, last_row().at[c]);
            dots[c] = dot(v, tile[c]);
            meeting.offer_element(c, tile[c], k);
        });
        meeting.offer_terms(dots);
        meeting.meet();

        const int own = lane() % width, j = column_at(t * width + own);
        const bool is_live = k >= 0 && j > k && j < n, is_in_tail = is_live && j > k + 1;
        const Value change =
            pick(is_live, negate(multiply(conjugate(tau), meeting.sum(own))), Value{});
        const Value element = pick(is_in_tail, add(meeting.element(own), change), Value{});
        changes().set(change);
        last_row().set(element);
        if (is_in_tail && threadIdx.x < width) {
            p.tail(k)[j] = conjugate(element);
        }
        unrolled<width>([&](int c) {
            add_multiple(tile[c], v, changes().at[c]);
            add_multiple(sums, tile[c], conjugate(last_row().at[c]));
        });
    }

    SK_INLINE void hand_on_next(int k) const
    {
        Column column = {};
        unrolled<width * held>([&](int i) {
            const int c = i / held, r = i % held;
            column.at[r] = pick(c == finished % width, tile[c].at[r], column.at[r]);
        });
        if (blocks > 1) {
            grid_reduce.send_column(k + 1, k, column);
        } else {
            store(column, set_aside(), every_row);
        }
    }

    // In row k, `sums` holds the squares of that row's own tail.
    SK_INLINE void reflect_row(int k, const Column &sums)
    {
        meeting.offer_element(0, next, k);
        meeting.offer_element(1, sums, k);
        meeting.meet();
        const auto right =
            annihilating(conjugate(meeting.element(0)), real_part(meeting.element(1)), negligible);
        unrolled<held>([&](int r) {
            const Value change =
                negate(multiply(right.tau, multiply_add(right.scale, sums.at[r], next.at[r])));
            next.at[r] = add(next.at[r], change);
            pending.at[r] = pick(row(r) > k, multiply(change, conjugate(right.scale)), Value{});
        });
        if (member == 0 && threadIdx.x == 0) {
            p.factors[k] = {right.tau, right.scale};
            band[k].above = right.beta;
        }
    }
};

extern "C" __global__ void __launch_bounds__(SK_FORM_THREADS, 1)
    bidiagonalize(const sk_bidiagonalize_params params)
{
    BlockBidiagonalization(params, blockIdx.x / params.blocks,
                           static_cast<int>(blockIdx.x % params.blocks))
        .run();
}
