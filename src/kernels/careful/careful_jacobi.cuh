// Jacobi's rotations of the columns of v and u together. Each pair is judged by its own two values.

// The 2 x 2 Hermitian matrix that a rotation is to make diagonal, but for the scales of its rows
// and columns. Those are at most 1, and may underflow.
struct Pair {
    double first, second;
    Wide coupling;
    double first_scale, second_scale;
    double threshold; // for the coupling's square
};

SK_INLINE double tolerance_for(int length)
{
    return (1 + sqrt(1.0 * length) / 2) * epsilon<double>;
}

// The columns of R^H, each of which is v[j] times its scale, are to become orthogonal.
SK_INLINE Pair measure_overlap(const ColumnTeam &team, const CarefulMatrix &matrix, int i, int j)
{
    const Vectors v = matrix.v();
    double first = 0, second = 0, terms = 0;
    Wide coupling = {};
    team.each<4>(0, v.length, [&](int row) {
        first = plus_squared(v[i][row], first);
        second = plus_squared(v[j][row], second);
        coupling = multiply_add(conjugate(v[i][row]), v[j][row], coupling);
        terms += sum_of_parts(v[i][row]) * sum_of_parts(v[j][row]);
    });
    first = team.total(first);
    second = team.total(second);
    const double x = matrix.column(i).scale, y = matrix.column(j).scale;
    const double ratio = x == 0 || y == 0 ? 0 : fmin(x, y) * scale_of(fmax(x, y)).down;
    // A fit divides V by the values, so the small elements of V need their own digits too.
    const double reference =
        is_fit ? fmax(squared(team.total(terms)), squared(ratio + epsilon<double>) * first * second)
               : first * second;
    return {first,
            second,
            team.total(coupling),
            x >= y ? 1 : ratio,
            x >= y ? ratio : 1,
            squared(tolerance_for(v.length)) * reference};
}

// V^H A V is to become diagonal, where u holds A V. That only has to part the eigenvectors of
// opposite eigenvalues, which the SVD may have mixed if they are near in size. Where the values are
// all rounding, the form is not Hermitian, and its two triangles tell by how much.
SK_INLINE Pair measure_form(const ColumnTeam &team, const CarefulMatrix &matrix, int i, int j)
{
    const Vectors v = matrix.v(), u = matrix.u();
    const double down = scale_of(matrix.column(i).value).down;
    const double x = matrix.column(i).value * down, y = matrix.column(j).value * down;
    double first = 0, second = 0;
    Wide upper = {}, lower = {};
    const bool has_digits = matrix.column(i).value > least_normal<double> / epsilon<double>;
    team.only_if(has_digits && fmax(x, y) < 2 * fmin(x, y)).each<2>(0, v.length, [&](int row) {
        const Wide p = conjugate(v[i][row]), q = v[j][row];
        const Wide ap = u[i][row], aq = u[j][row];
        first += real_part(multiply(p, ap));
        second += real_part(multiply(conjugate(q), aq));
        upper = multiply_add(p, aq, upper);
        lower = multiply_add(conjugate(ap), q, lower);
    });
    first = team.total(first) * down;
    second = team.total(second) * down;
    upper = scaled(team.total(upper), down);
    lower = scaled(team.total(lower), down);
    const double threshold =
        fmax(squared(4 * tolerance_for(v.length)) * x * y, squared(subtract(upper, lower)));
    return {first, second, scaled(add(upper, lower), 0.5), 1, 1, threshold};
}

// x becomes cosine x - into_x y, and y becomes cosine y + into_y x.
SK_INLINE void rotate(const ColumnTeam &team, Wide *x, Wide *y, int length, double cosine,
                      Wide into_x, Wide into_y)
{
    struct Row {
        Wide x, y;
    };
    team.update(
        0, length,
        [&](int i) {
            return Row{x[i], y[i]};
        },
        [&](int i, Row old) {
            x[i] = multiply_add(negate(into_x), old.y, scaled(old.x, cosine));
            y[i] = multiply_add(into_y, old.x, scaled(old.y, cosine));
        });
}

SK_INLINE void diagonalize(const ColumnTeam &team, const CarefulMatrix &matrix, int i, int j,
                           const Pair &pair)
{
    const double x_square = squared(pair.first_scale), y_square = squared(pair.second_scale);
    const double both = pair.first_scale * pair.second_scale;
    const double half_gap = (y_square * pair.second - x_square * pair.first) / 2;
    const double radius = sqrt(plus_squared(scaled(pair.coupling, both), squared(half_gap)));
    const Wide tangent = scaled(pair.coupling, 1 / (half_gap + copysign(radius, half_gap)));
    const double cosine = rsqrt(plus_squared(scaled(tangent, both), 1.0));
    const Wide sine = scaled(tangent, cosine);
#pragma unroll 1
    for (int turn = 0; turn < (matrix.p.u_columns > 0 ? 2 : 1); ++turn) {
        const Vectors vectors = turn == 0 ? matrix.v() : matrix.u();
        rotate(team, vectors[i], vectors[j], matrix.p.columns, cosine,
               scaled(conjugate(sine), turn == 0 ? y_square : both),
               scaled(sine, turn == 0 ? x_square : both));
    }
}

// One step of the round-robin ordering. Returns false, having done nothing, once every matrix of
// the warp is done. A matrix is done after a sweep whose couplings could all be errors of their
// sums.
SK_INLINE bool take_jacobi_step(const MatrixThreads &threads, const CarefulMatrix &matrix, int step,
                                bool finds_signs)
{
    constexpr int most_sweeps = 100;
    const int n = matrix.p.columns, ring = (n - 1) | 1;
    const int sweep = step / ring, turn = step % ring;
    const int stamp = (finds_signs ? 2 * most_sweeps : 0) + sweep + 1;
    sk_careful_state &state = matrix.state();
    const bool is_open = sweep == 0 || state.last_changes[(stamp - 1) % 2] == stamp - 1;
    if (turn == 0) {
        if (sweep == most_sweeps && is_open && threads.index == 0 && threads.team.leads()) {
            state.has_failed = 1;
        }
        if (!__any_sync(whole_warp, is_open) || sweep == most_sweeps) {
            return false;
        }
    }
    threads.deal(n / 2, [&](const ColumnTeam &team, long long pair) {
        // If n is odd, the column at the turn sits the step out. Else it meets the last.
        const int distance = static_cast<int>(pair) + n % 2;
        const int one = (turn + distance) % ring;
        const int other = distance == 0 ? ring : (turn + ring - distance) % ring;
        const int i = least(one, other), j = most(one, other);
        const Pair measured =
            finds_signs ? measure_form(team, matrix, i, j) : measure_overlap(team, matrix, i, j);
        const double square = is_open && team.is_busy ? squared(measured.coupling) : 0;
        if (square > measured.threshold) {
            diagonalize(team, matrix, i, j, measured);
        }
        if (square > (n + 1) * measured.threshold && team.leads()) {
            atomicMax(&state.last_changes[stamp % 2], stamp);
        }
    });
    return true;
}
