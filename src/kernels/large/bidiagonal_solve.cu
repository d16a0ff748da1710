// x = P B^-1 Q^H b, or for the adjoint x = Q B^-T P^H b.
#include "kernels/base/exponents.cuh"
#include "kernels/large/columns.cuh"

// The reflectors that are loaded at once.
constexpr int fetched = sizeof(Column) <= 32 ? 8 : sizeof(Column) <= 64 ? 4 : 2;

enum class Way { adjoint, plain };

// Multiplies by the product of `count` reflectors, of which the first starts in row `head`.
SK_INLINE void reflect_by(const Reflectors &reflectors, int count, int head, Way way,
                          Meeting &meeting, Column &x)
{
    const auto number = [&](int turn) { return way == Way::adjoint ? turn : count - 1 - turn; };
#pragma unroll 1
    for (int first = 0; first < count; first += fetched) {
        Column tails[fetched];
        Factors factors[fetched];
        unrolled<fetched>([&](int c) {
            const int j = number(first + c < count ? first + c : first);
            tails[c] = load(reflectors.tail(j), rows_among(head + j + 1, reflectors.length));
            factors[c] = reflectors.factors[j];
        });
        const auto vector = [&](int c) {
            return reflecting(tails[c], head + number(first + c), factors[c].scale);
        };
        const auto change = [&](int c, Value projection) {
            const Value tau = pick(way == Way::adjoint, conjugate(factors[c].tau), factors[c].tau);
            return pick(first + c < count, negate(multiply(tau, projection)), Value{});
        };
        // Two at a meeting: the second's projection is corrected for what the first adds.
        unrolled<fetched / 2>([&](int pair) {
            const Column v = vector(2 * pair), w = vector(2 * pair + 1);
            meeting.offer_terms({dot(v, x), dot(w, x), dot(w, v), Value{}});
            meeting.meet();
            const Value sum = meeting.sum(lane() % 4);
            const Value along_v = change(2 * pair, from_lane(sum, 0));
            const Value projection = multiply_add(from_lane(sum, 2), along_v, from_lane(sum, 1));
            add_multiple(x, v, along_v);
            add_multiple(x, w, change(2 * pair + 1, projection));
        });
    }
}

// Solves with the first n rows times `factor`, and clears the others. Only the recurrence is left
// to one thread.
SK_INLINE void solve_band_form(const BandRow<Real> *band, int n, bool is_transposed, Real factor,
                               Column &x)
{
    __shared__ Value values[SK_FORM_THREADS];
    __shared__ Real ratios[SK_FORM_THREADS];
    Value known = {};
#pragma unroll 1
    for (int turn = 0; turn < held; ++turn) {
        const int slot = is_transposed ? turn : held - 1 - turn, i = row(slot);
        Value value = {};
        unrolled<held>([&](int r) { value = pick(r == slot && i < n, x.at[r], value); });
        const int neighbour = is_transposed ? i - 1 : i;
        const Real diagonal = i < n ? band[i].diagonal : 1;
        ratios[threadIdx.x] = i < n && neighbour >= 0 ? -band[neighbour].above / diagonal : 0;
        values[threadIdx.x] = map_parts(value, [&](Real part) { return part * factor / diagonal; });
        __syncthreads();
        if (threadIdx.x == 0) {
#pragma unroll 8
            for (int step = 0; step < threads(); ++step) {
                const int place = is_transposed ? step : threads() - 1 - step;
                values[place] = known = add(values[place], scaled(known, ratios[place]));
            }
        }
        __syncthreads();
        unrolled<held>([&](int r) { x.at[r] = pick(r == slot, values[threadIdx.x], x.at[r]); });
    }
}

extern "C" __global__ void __launch_bounds__(SK_FORM_THREADS, 1)
    bidiagonal_solve(const sk_bidiagonal_solve_params params)
{
    const int m = params.form.rows, n = params.form.columns;
    const unsigned block = params.first_block + blockIdx.x;
    const long long matrix = block / params.sides;
    const bool is_wide = params.is_wide != 0;
    Value *vector = static_cast<Value *>(params.vectors) + 1LL * block * m;
    Meeting meeting;
    Column x = load(vector, rows_among(0, is_wide ? n : m));
#pragma unroll 1
    for (int turn = 0; turn < 2; ++turn) {
        const bool is_of_p = is_wide == (turn == 0);
        const Reflectors reflectors(is_of_p ? params.form.p : params.form.q, matrix,
                                    is_of_p ? n : m, n);
        reflect_by(reflectors, n - is_of_p, is_of_p, turn == 0 ? Way::adjoint : Way::plain, meeting,
                   x);
        if (turn == 0) {
            store(x, vector, rows_among(n, m));
            const Real magnitude = static_cast<const Real *>(params.magnitudes)[matrix];
            solve_band_form(static_cast<const BandRow<Real> *>(params.form.band) + matrix * n, n,
                            is_wide, normalizing(magnitude, false), x);
        }
    }
    store(x, vector, rows_among(0, is_wide ? m : n));
}
