// A tile is the part of a product whose sums one thread, or one warp, keeps in registers.
// ops/matmul/specialised/tiling.c follows the same arrangement to estimate its cost.
#pragma once
#include "kernels/base/shuffles.cuh"
#include "kernels/matmul/planned_panel.cuh"

// Calls add_terms(k, is_ragged) for k = 0, Stride, ... below Terms. Each call makes so many
// Operations. Unrolled terms can be read at once.
template <int Terms, int Stride, int Operations, class AddTerms>
SK_INLINE void for_terms(AddTerms add_terms)
{
    constexpr int most_operations = SK_STACK_UNROLLED_OPERATIONS;
    constexpr int turns = least(power_of_two_from(most_operations / Operations + 1) / 2, 16);
    constexpr int span = most(turns, 1) * Stride, looped = Terms / span * span;
#pragma unroll 1
    for (int first = 0; first < looped; first += span) {
        unrolled<span / Stride>([&](int turn) { add_terms(first + turn * Stride, false); });
    }
    unrolled<ceil_div(Terms - looped, Stride)>(
        [&](int turn) { add_terms(looped + turn * Stride, looped + (turn + 1) * Stride > Terms); });
}

// Deals rows or columns to the tiles in turn, a run at a time, so that neighbouring threads read
// neighbouring banks.
template <int Extent, int Tile, int Run>
struct Deal {
    static constexpr int tiles = ceil_div(Extent, Tile);
    static constexpr int pair = tiles % 2 == 0 ? 2 : 1;

    static SK_INLINE int index(int tile, int i) { return (i / Run * tiles + tile) * Run + i % Run; }
    static SK_INLINE bool has(int tile, int i)
    {
        return index(tiles - 1, i) < Extent || index(tile, i) < Extent;
    }
    // A run past the edge reads the first one instead, and its sums are dropped. A run across the
    // edge ends within the pitch.
    static SK_INLINE int clamped(int tile, int i)
    {
        return (has(tile, i - i % Run) ? index(tile, i - i % Run) : 0) + i % Run;
    }
};

template <class S>
class ThreadTile
{
    using Down = Deal<S::m, S::tile_m, S::run_m>;
    using Across = Deal<S::n, S::tile_n, S::run_n>;
    static constexpr int each = Down::tiles * Across::tiles;

    int matrix, row, column, split;
    Work sums[S::tile_m][S::tile_n];

public:
    using Sum = Work;
    static constexpr int lanes = 1, count = S::products * each * S::splits;

    // Four neighbouring lanes take a square of tiles. Shared memory serves wide reads at twice the
    // rate if lanes ask for them in pairs.
    SK_INLINE void start(unsigned number)
    {
        constexpr int across = Across::tiles / Across::pair;
        split = number % S::splits;
        number /= S::splits;
        const unsigned square = number % each / (Down::pair * Across::pair);
        matrix = number / each;
        row = square / across * Down::pair + number / Across::pair % Down::pair;
        column = square % across * Across::pair + number % Across::pair;
        unrolled<S::tile_m * S::tile_n>([&](int i) { sums[i / S::tile_n][i % S::tile_n] = {}; });
    }

    template <int Terms>
    SK_INLINE void accumulate(typename S::Left left, typename S::Right right)
    {
        constexpr bool is_slow = is_complex<Work> || sizeof(Work) < 4; // narrow ones are unpacked
        constexpr int operations = S::tile_m * S::tile_n * (is_slow ? 4 : 1);
        for_terms<Terms, S::splits, operations>([&](int first, bool is_ragged) {
            const int k = first + split;
            if (is_ragged && k >= Terms) {
                return;
            }
            Work b[S::tile_n];
            unrolled<S::tile_n>(
                [&](int j) { b[j] = right.read(matrix, k, Across::clamped(column, j)); });
            unrolled<S::tile_m>([&](int i) {
                const Work a = left.read(matrix, Down::clamped(row, i), k);
                unrolled<S::tile_n>([&](int j) { sums[i][j] = multiply_add(a, b[j], sums[i][j]); });
            });
        });
    }

    // Adds up the sums of the threads that share the tile. The whole warp must call this.
    SK_INLINE void join_splits()
    {
        unrolled<S::tile_m * S::tile_n>([&](int i) {
            Work &sum = sums[i / S::tile_n][i % S::tile_n];
#pragma unroll
            for (int distance = 1; distance < S::splits; distance *= 2) {
                sum = add(sum, from_partner(sum, distance));
            }
        });
    }

    // Calls visit(matrix, row, column, sum) for each sum that is part of a product.
    template <class Visit>
    SK_INLINE void each_sum(Visit visit)
    {
        unrolled<S::tile_m>([&](int i) {
            unrolled<S::tile_n>([&](int j) {
                if (split == 0 && Down::has(row, i) && Across::has(column, j)) {
                    visit(matrix, Down::index(row, i), Across::index(column, j), sums[i][j]);
                }
            });
        });
    }
};

// The rows or columns of a warp's tile. If the other factor is shared, those of all the block's
// products are Joined as if they were one product's, which leaves fewer fragments part empty.
template <int Extent, int Tile, int Joined>
struct Band {
    static constexpr int whole = Extent * Joined, span = Tile * SK_FRAGMENT_SIDE;
    static constexpr int tiles = ceil_div(whole, span);
    int first;

    SK_INLINE bool has(int fragment, int within) const
    {
        return (tiles - 1) * span + (fragment + 1) * SK_FRAGMENT_SIDE <= whole ||
               first + fragment * SK_FRAGMENT_SIDE + within < whole;
    }
    // Past the edge this is the first line, whose sums there are dropped.
    SK_INLINE int place(int fragment, int within) const
    {
        return has(fragment, within) ? first + fragment * SK_FRAGMENT_SIDE + within : 0;
    }
    static SK_INLINE int matrix(unsigned place) { return Joined == 1 ? 0 : place / Extent; }
    static SK_INLINE int index(int place) { return place - matrix(place) * Extent; }
};

// Sums on tensor cores: in single precision for halves, and otherwise in double. A lane holds one
// term of a fragment of each factor, or a pair of halves, and two neighbouring sums.
template <class S>
class WarpTile
{
    static constexpr bool joins_rows = S::Right::is_shared;
    static constexpr bool joins_columns = S::Left::is_shared && !joins_rows;
    using Down = Band<S::m, S::tile_m, joins_rows ? S::products : 1>;
    using Across = Band<S::n, S::tile_n, joins_columns ? S::products : 1>;
    static constexpr int each = Down::tiles * Across::tiles;
    static_assert(is_complex<Work> || S::tile_m % 2 == 0);
    static constexpr bool in_halves = is_same<Result, Half>;
    static constexpr int held = in_halves ? 2 : 1, depth = held * SK_FRAGMENT_LANES;

public:
    using Sum = Either<in_halves, float, Either<is_complex<Work>, Complex<double>, double>>;
    static constexpr int lanes = 32, count = (joins_rows || joins_columns ? 1 : S::products) * each;

    SK_INLINE void start(unsigned number)
    {
        matrix = number / each;
        rows.first = number % each / Across::tiles * Down::span;
        columns.first = number % Across::tiles * Across::span;
        unrolled<S::tile_m * S::tile_n>([&](int i) {
            sums[i / S::tile_n][i % S::tile_n][0] = sums[i / S::tile_n][i % S::tile_n][1] = {};
        });
    }

    template <int Terms>
    SK_INLINE void accumulate(typename S::Left left, typename S::Right right)
    {
        constexpr int operations = 8 * S::tile_m * S::tile_n * (is_complex<Work> ? 4 : 1);
        for_terms<Terms, depth, operations>([&](int first, bool is_ragged) {
            // Past the end both factors are zero: what lies there may be a NaN.
            const auto has = [=](int k) { return !is_ragged || k < Terms; };
            Fragment a[S::tile_m], b[S::tile_n];
            unrolled<S::tile_m>([&](int i) {
                const int place = rows.place(i, line()), owner = matrix + Down::matrix(place);
                a[i] = gather(first, [&](int k) {
                    return has(k) ? left.template read<Result>(owner, Down::index(place), k)
                                  : Result{};
                });
            });
            unrolled<S::tile_n>([&](int j) {
                const int place = columns.place(j, line()), owner = matrix + Across::matrix(place);
                b[j] = gather(first, [&](int k) {
                    return has(k) ? right.template read<Result>(owner, k, Across::index(place))
                                  : Result{};
                });
            });
            unrolled<S::tile_m>(
                [&](int i) { unrolled<S::tile_n>([&](int j) { add_fragments(a, i, b[j], j); }); });
        });
    }

    template <class Visit>
    SK_INLINE void each_sum(Visit visit)
    {
        unrolled<S::tile_m>([&](int i) {
            unrolled<2 * S::tile_n>([&](int j) {
                const int within = 2 * term() + j % 2;
                const int row = rows.place(i, line()), column = columns.place(j / 2, within);
                if (rows.has(i, line()) && columns.has(j / 2, within)) {
                    visit(matrix + Down::matrix(row) + Across::matrix(column), Down::index(row),
                          Across::index(column), sums[i][j / 2][j % 2]);
                }
            });
        });
    }

private:
    using Fragment = Either<in_halves, unsigned, Sum>; // a lane's part of one

    int matrix;
    Down rows;
    Across columns;
    Sum sums[S::tile_m][S::tile_n][2];

    static SK_INLINE int line() { return threadIdx.x % lanes / SK_FRAGMENT_LANES; }
    static SK_INLINE int term() { return threadIdx.x % SK_FRAGMENT_LANES; }

    template <class Read>
    static SK_INLINE Fragment gather(int first, Read read)
    {
        const int k = first + held * term();
        if constexpr (in_halves) {
            return read(k).bits | static_cast<unsigned>(read(k + 1).bits) << 16;
        } else {
            return convert<Sum>(read(k));
        }
    }

    // An instruction takes two fragments of the left factor, or the two parts of a complex one.
    template <class T>
    SK_INLINE void add_fragments(const T (&a)[S::tile_m], int i, T b, int j)
    {
        auto &upper = sums[i][j];
        if constexpr (is_complex<T>) {
            multiply_complex_fragments(upper[0].real, upper[1].real, upper[0].imag, upper[1].imag,
                                       a[i].real, a[i].imag, b.real, b.imag);
        } else if (i % 2 == 0) {
            auto &lower = sums[i + 1][j];
            multiply_fragments(upper[0], upper[1], lower[0], lower[1], a[i], a[i + 1], b);
        }
    }
};

// A thread's part in one step of the plan. Where tiles are tiny it has several.
template <int Index>
class Tiles
{
    using Tile = Either<plan.steps[Index].on_tensor_cores != 0, WarpTile<Step<Index>>,
                        ThreadTile<Step<Index>>>;
    static constexpr int at_once = plan.threads / Tile::lanes;
    static constexpr int turns = ceil_div(Tile::count, at_once);
    Tile tiles[turns];

    static SK_INLINE unsigned number(int turn)
    {
        return turn * at_once + threadIdx.x / Tile::lanes;
    }
    static SK_INLINE bool has_tile(int turn)
    {
        return (turn + 1) * at_once <= Tile::count || number(turn) < Tile::count;
    }

public:
    using Sum = typename Tile::Sum;

    SK_INLINE Tiles()
    {
        unrolled<turns>([&](int turn) { tiles[turn].start(number(turn)); });
    }

    template <int Terms>
    SK_INLINE void accumulate(int stage = 0)
    {
        unrolled<turns>([&](int turn) {
            if (has_tile(turn)) {
                tiles[turn].template accumulate<Terms>(typename Step<Index>::Left(stage),
                                                       typename Step<Index>::Right(stage));
            }
        });
    }

    SK_INLINE void join_splits()
    {
        if constexpr (Step<Index>::splits > 1) {
            unrolled<turns>([&](int turn) { tiles[turn].join_splits(); });
        }
    }

    template <class Visit>
    SK_INLINE void each_sum(Visit visit)
    {
        unrolled<turns>([&](int turn) {
            if (has_tile(turn)) {
                tiles[turn].each_sum(visit);
            }
        });
    }
};
