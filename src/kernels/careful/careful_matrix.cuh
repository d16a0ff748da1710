// One matrix of careful.cu: its inputs, its workspace in double precision, and its results.

using T = Types<Options>;
using Result = T::Result;
using Wide = Either<is_complex<Result>, Complex<double>, double>;

constexpr int routine = Options::routine;
constexpr bool is_fit = routine == SK_PINV || routine == SK_LSTSQ;

struct Vectors {
    Wide *first;
    int length;

    SK_INLINE Wide *operator[](long long j) const { return first + j * SK_CAREFUL_PITCH(length); }
};

struct CarefulMatrix {
    const sk_careful_params &p;
    char *workspace;
    long long index;
    Offsets offsets;
    bool is_own; // else these threads only keep in step with their warp, and write no result

    SK_INLINE sk_careful_state &state() const
    {
        return *reinterpret_cast<sk_careful_state *>(workspace);
    }
    SK_INLINE sk_careful_column &column(int j) const
    {
        return reinterpret_cast<sk_careful_column *>(&state() + 1)[j];
    }
    SK_INLINE Wide &tau(int k) const { return *reinterpret_cast<Wide *>(column(k).tau); }
    SK_INLINE int &side_shift(long long side) const
    {
        return reinterpret_cast<int *>(&column(p.columns))[side];
    }

    SK_INLINE Vectors a() const { return vectors(p.a_offset, p.rows); } // and then its reflectors
    SK_INLINE Vectors u() const { return vectors(p.u_offset, p.rows); }
    SK_INLINE Vectors v() const { return vectors(p.v_offset, p.columns); }
    SK_INLINE Vectors projections() const { return vectors(p.projections_offset, p.columns); }

    SK_INLINE Wide given_a(int i, int j) const
    {
        const bool is_mirrored = p.is_hermitian && j > i;
        const Wide x = load<T::A>(SK_A, is_mirrored ? j : i, is_mirrored ? i : j);
        return pick(p.is_hermitian && j == i, convert<Wide>(real_part(x)),
                    pick(is_mirrored, conjugate(x), x));
    }
    SK_INLINE Wide given_b(int i, long long side) const { return load<T::B>(SK_B, i, side); }
    SK_INLINE double rcond() const
    {
        return p.inputs.data[SK_OUT] == nullptr ? p.rcond : real_part(load<T::Out>(SK_OUT, 0, 0));
    }

    template <class Element, class Value>
    SK_INLINE void put(const sk_careful_target &target, long long i, long long j, Value x) const
    {
        if (state().has_failed) {
            x = is_inexact<Value> ? convert<Value>(not_a_number<Wide>()) : Value{};
        }
        if (is_own && target.data != nullptr) {
            char *address = target.data + index * target.stride + i * target.row_stride +
                            j * target.column_stride;
            *reinterpret_cast<Element *>(address) = convert<Element>(apply_flags(x, target.flags));
        }
    }

private:
    SK_INLINE Vectors vectors(long long offset, int length) const
    {
        return {reinterpret_cast<Wide *>(workspace + offset), length};
    }

    template <class Stored>
    SK_INLINE Wide load(int operand, long long i, long long j) const
    {
        const char *address = address_in(p.inputs, offsets, operand, i, j);
        return convert<Wide>(apply_flags(Stored::load(address), p.flags[operand]));
    }
};

SK_INLINE double largest_value(const ColumnTeam &team, const CarefulMatrix &matrix)
{
    double largest = 0;
    team.each(0, matrix.p.columns, [&](int k) { largest = fmax(largest, matrix.column(k).value); });
    return team.largest(largest);
}

// The power of two that brings a size near 2^exponent.
SK_INLINE int shift_towards(int exponent, double size)
{
    int own = 0;
    frexp(size, &own);
    return is_finite(size) ? exponent - own : 0;
}
