// pinv and lstsq, from the SVD of careful.cu.

// Sets the weight of singular value j: its reciprocal, or 0 if it does not count.
//
// Rounding the elements can change the value by their precision times |u|^T |A| |v|. That is far
// less than a rounding of the largest value if the matrix is only badly scaled. In a large dense
// matrix it is more, but there the roundings do not all add up.
SK_INLINE void weigh(const ColumnTeam &team, const CarefulMatrix &matrix, int j)
{
    const sk_careful_params &p = matrix.p;
    const double largest = largest_value(team, matrix);
    const double value = matrix.column(j).value;
    const bool is_over_cutoff = value > matrix.rcond() * largest;
    const bool is_in_doubt = is_over_cutoff && value <= p.rounding * SK_MOST_EXPOSURE * largest;
    double exposure = 0;
    team.only_if(is_in_doubt).each(0, p.rows, [&](int i) {
        double sum = 0;
#pragma unroll 2
        for (int k = 0; k < p.columns; ++k) {
            const Wide x = times_power_of_two(matrix.given_a(i, k), matrix.state().shift);
            sum += sum_of_parts(x) * sum_of_parts(matrix.v()[j][k]);
        }
        exposure += sum * sum_of_parts(matrix.u()[j][i]);
    });
    exposure = team.total(exposure);
    if (team.leads()) {
        matrix.column(j).size = is_over_cutoff && value > p.rounding * exposure ? 1 / value : 0;
    }
}

SK_INLINE int find_rank(const ColumnTeam &team, const CarefulMatrix &matrix)
{
    int rank = 0;
    team.each(0, matrix.p.columns, [&](int j) { rank += matrix.column(j).size != 0; });
    return team.total(rank);
}

SK_INLINE Wide scaled_side(const CarefulMatrix &matrix, int i, long long side)
{
    return times_power_of_two(matrix.given_b(i, side), matrix.side_shift(side));
}

// Of a side onto the problem's left singular vector j.
SK_INLINE void project(const ColumnTeam &team, const CarefulMatrix &matrix, int j, long long side)
{
    const Vectors left = matrix.p.is_wide ? matrix.v() : matrix.u();
    const Wide projection = team.sum(0, left.length, [&](int i) {
        return multiply(conjugate(left[j][i]), scaled_side(matrix, i, side));
    });
    if (team.leads()) {
        matrix.projections()[side][j] = projection;
    }
}

// Row i of the vectors, times a column of coefficients.
template <class Coefficient>
SK_INLINE Wide combine(const CarefulMatrix &matrix, Vectors vectors, int i, Coefficient coefficient)
{
    Wide sum = {};
#pragma unroll 4
    for (int j = 0; j < matrix.p.columns; ++j) {
        sum = multiply_add(vectors[j][i], coefficient(j), sum);
    }
    return sum;
}

// Column k of U S^+ V^H.
SK_INLINE void store_inverse(const ColumnTeam &team, const CarefulMatrix &matrix, int k)
{
    team.each(0, matrix.p.rows, [&](int i) {
        const Wide x = combine(matrix, matrix.u(), i, [&](int j) {
            return scaled(conjugate(matrix.v()[j][k]), matrix.column(j).size);
        });
        matrix.put<Result>(matrix.p.solution, i, k, times_power_of_two(x, matrix.state().shift));
    });
}

SK_INLINE void store_fit(const ColumnTeam &team, const CarefulMatrix &matrix, long long side)
{
    const sk_careful_params &p = matrix.p;
    const Wide *projections = matrix.projections()[side];
    const int side_shift = matrix.side_shift(side);
    const Vectors right = p.is_wide ? matrix.u() : matrix.v();
    team.each(0, right.length, [&](int i) {
        const Wide x = combine(
            matrix, right, i, [&](int j) { return scaled(projections[j], matrix.column(j).size); });
        matrix.put<Result>(p.solution, i, side,
                           times_power_of_two(x, matrix.state().shift - side_shift));
    });

    const int rank = find_rank(team, matrix);
    const bool has_residual = !p.is_wide && p.rows > p.columns && rank == p.columns;
    double squares = 0;
    team.only_if(has_residual).each(0, p.rows, [&](int i) {
        const Wide fitted = combine(matrix, matrix.u(), i, [&](int j) { return projections[j]; });
        squares += squared(subtract(scaled_side(matrix, i, side), fitted));
    });
    squares = ldexp(team.total(squares), -2 * side_shift);
    if (team.leads()) {
        matrix.put<RealOf<Result>>(p.residuals, side, 0,
                                   has_residual ? squares : not_a_number<double>());
    }
}
