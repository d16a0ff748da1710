// Householder's QR with the largest element as each pivot, whose errors are small beside every row
// and every column (Powell and Reid). Columns stay where they are. Row k of R, conjugated and
// divided by its scale, becomes v[k].

SK_INLINE double largest_in(const ColumnTeam &team, const Wide *column, int begin, int end)
{
    double size = 0;
    team.each<4>(begin, end, [&](int i) { size = fmax(size, largest_part(column[i])); });
    return team.largest(size);
}

SK_INLINE void exchange_rows(const ColumnTeam &team, Wide *column, int i, int j)
{
    team.sync();
    if (team.leads()) {
        const Wide old = column[i];
        column[i] = column[j];
        column[j] = old;
    }
    team.sync();
}

// Multiplies a column by I - tau w w^H, where w is 1 in row k and then the reflector of step k.
SK_INLINE void reflect(const ColumnTeam &team, const CarefulMatrix &matrix, int k, Wide tau,
                       Wide *column)
{
    const Wide *reflector = matrix.a()[matrix.column(k).pivot_column];
    const auto w = [&](int i) { return pick(i == k, convert<Wide>(1), reflector[i]); };
    const int m = matrix.p.rows;
    const Wide projection =
        team.sum(k, m, [&](int i) { return multiply(conjugate(w(i)), column[i]); });
    const Wide weight = negate(multiply(tau, projection));
    team.update(
        k, m, [&](int i) { return multiply_add(w(i), weight, column[i]); },
        [&](int i, Wide x) { column[i] = x; });
}

// One team's work.
SK_INLINE void find_reflector(const ColumnTeam &team, const CarefulMatrix &matrix, int k)
{
    const int m = matrix.p.rows;
    sk_careful_column &step = matrix.column(k);
    const int place =
        team.first_largest(k, matrix.p.columns, [&](int j) { return matrix.column(j).size; });
    const int chosen = team.is_busy ? matrix.column(place).pivot_column : 0;
    Wide *column = matrix.a()[chosen];
    const int row = team.first_largest(k, m, [&](int i) { return largest_part(column[i]); });
    exchange_rows(team, column, k, row);

    const Wide head = team.is_busy ? column[k] : Wide{};
    const Scale<double> scale = scale_of(head);
    // An element whose square underflows must still be cleared, for the sake of its own row.
    const double tail = team.sum(k + 1, m, [&](int i) {
        const double square = squared(scaled(column[i], scale.down));
        return is_zero(column[i]) ? 0 : fmax(square, least_normal<double>);
    });
    const auto found = annihilating(scaled(head, scale.down), tail, least_normal<double>);
    team.update(
        k + 1, m, [&](int i) { return multiply(scaled(column[i], scale.down), found.scale); },
        [&](int i, Wide x) { column[i] = x; });
    if (team.leads()) {
        matrix.column(place).pivot_column = step.pivot_column;
        step.pivot_column = chosen;
        step.pivot_row = row;
        matrix.tau(k) = found.tau;
        // Rows of zeros get independent directions, so that V is complete at any rank.
        step.scale = is_zero(head) ? 0 : scale.up;
        matrix.v()[k][chosen] = convert<Wide>(is_zero(head) ? 1 : found.beta);
    }
}

// To the column that comes j-th among the pivots.
SK_INLINE void apply_reflector(const ColumnTeam &team, const CarefulMatrix &matrix, int k, int j)
{
    const int origin = matrix.column(j).pivot_column;
    Wide *column = matrix.a()[origin];
    exchange_rows(team, column, k, matrix.column(k).pivot_row);
    reflect(team, matrix, k, conjugate(matrix.tau(k)), column);
    team.sync();
    const double size = largest_in(team, column, k + 1, matrix.p.rows);
    if (team.leads()) {
        matrix.column(j).size = size;
        matrix.v()[k][origin] = scaled(conjugate(column[k]), scale_of(matrix.column(k).scale).down);
    }
}

SK_INLINE void multiply_by_q(const ColumnTeam &team, const CarefulMatrix &matrix, Wide *column)
{
    team.sync();
#pragma unroll 1
    for (int k = matrix.p.columns - 1; k >= 0; --k) {
        reflect(team, matrix, k, matrix.tau(k), column);
        exchange_rows(team, column, k, matrix.column(k).pivot_row);
    }
}
