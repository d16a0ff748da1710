"""LAPACK's test ratios: errors in units of what rounding explains. Under 30 passes.

Each judge has its function's name, and takes a tuple of the outputs and then the function's own
arguments. It returns named ratios, one for each matrix. Comments name LAPACK's test routines.
"""

import numpy as np

from support.matrices import adjoint

THRESHOLD = 30
LARGEST_EXTENDED_PRODUCT = 50**3  # extended precision has no BLAS


def judge(name, outputs, *args, **options):
    """The ratios of a call. NaN, which no comparison would catch, becomes infinity."""
    with np.errstate(all="ignore"):
        ratios = globals()[name](outputs, *args, **options)
    return {what: np.where(np.isnan(ratio), np.inf, ratio) for what, ratio in ratios.items()}


# Arithmetic with more digits and more range than the data's.


def _limits(x):
    return np.finfo(x.dtype if x.dtype.kind in "fc" else float)


def _ulp(x):
    """LAPACK's unit for eigenvalues and singular values. For linear equations it is half this."""
    return float(_limits(x).eps)


def _wide(x):
    return x.astype(np.result_type(x, np.float64 if _limits(x).bits == 32 else np.longdouble))


def _normalized(x):
    """Matrices for NumPy's LAPACK and BLAS, with elements under 1, and what each was divided by."""
    largest = abs(x).max(axis=(-2, -1), keepdims=True)
    scale = np.ldexp(np.longdouble(1), np.frexp(largest)[1])
    return (x / scale).astype(complex if x.dtype.kind == "c" else float), scale


def _product(x, y):
    if x.shape[-2] * x.shape[-1] * y.shape[-1] <= LARGEST_EXTENDED_PRODUCT:
        return x @ y
    (x, x_scale), (y, y_scale) = _normalized(x), _normalized(y)
    return x @ y * x_scale * y_scale


def _norm(x):
    return abs(x).sum(axis=-2).max(axis=-1)


def _lengths(x):
    return np.sqrt((abs(x) ** 2).sum(axis=-2))


def _over(error, unit):
    """An error that is none passes even where the unit is zero."""
    return np.where(error <= 0, 0, error / unit)


def _unless(holds, axes):
    return np.where(holds.all(axis=tuple(range(-axes, 0))), 0, np.inf)


def _error_within_range(actual, expected, magnitude):
    """Forgives underflow, and overflow of a value that may be as large as `magnitude`."""
    limits = _limits(actual)
    error = abs(actual - expected) - limits.smallest_normal
    return np.where((magnitude > limits.max) & ~np.isfinite(actual), 0, error)


# What the arguments stand for.


def _triangle(a, lower):
    return np.tril(a) if lower else np.triu(a)


def _hermitian(a, lower=True):
    strict = np.tril(a, -1) if lower else np.triu(a, 1)
    return strict + adjoint(strict) + np.tril(np.triu(a)).real


def _transposed(a, trans):
    if trans in (0, "N"):
        return a
    return a.swapaxes(-1, -2) if trans in (1, "T") else adjoint(a)


def _columns(x, b):
    return (x[..., None], b[:, None]) if b.ndim == 1 else (x, b)


def _from_lu(lu, pivots):
    (m, n), p = lu.shape[-2:], pivots.shape[-1]
    product = _product(np.tril(lu[..., :p], -1) + np.eye(m, p), np.triu(lu[..., :p, :]))
    stack = np.broadcast_shapes(lu.shape[:-2], pivots.shape[:-1])
    product = np.broadcast_to(product, (*stack, m, n)).reshape(-1, m, n).copy()
    pivots = np.broadcast_to(pivots, (*stack, p)).reshape(-1, p).clip(0, m - 1)
    each = np.arange(len(product))
    for row in reversed(range(p)):
        other = pivots[:, row]
        product[each, row], product[each, other] = product[each, other], product[each, row]
    return product.reshape(*stack, m, n)


def _from_cholesky(factor, lower):
    factor = _triangle(factor, lower)
    return _product(factor, adjoint(factor)) if lower else _product(adjoint(factor), factor)


def _from_reflectors(h, tau):
    m, p = h.shape[-1], tau.shape[-1]
    vectors = np.triu(h[..., :p, :], 1) + np.eye(p, m)
    q = np.eye(m, p)
    for i in reversed(range(p)):
        v = vectors[..., i, :, None]
        q = q - tau[..., i, None, None] * v * (adjoint(v) @ q)
    return q, np.triu(h.swapaxes(-1, -2)[..., :p, :])


# Ratios that several functions share.


def _residual(a, product, unit):
    return _over(_norm(a - product), _norm(a) * unit)


def _orthogonality(q, unit):
    return _norm(_product(adjoint(q), q) - np.eye(q.shape[-1])) / (q.shape[-2] * unit)


def _solution(a, x, b):  # xGET02, xPOT02, xTRT02
    unit = _ulp(x) / 2
    x, b = _columns(_wide(x), b)
    errors = abs(b - _product(a, x)).sum(axis=-2)
    sizes = _norm(a)[..., None] * abs(x).sum(axis=-2)
    return {"residual": _over(errors, sizes * unit).max(axis=-1)}


def _spectrum(values, exact, size):  # xDRVBD
    error = abs(values - exact).max(axis=-1)
    return _over(error, abs(exact).max(axis=-1) * size * _ulp(values))


def _descending(s):
    return _unless(np.diff(s, append=0) <= 0, 1)


def _determinant(a):
    """The sign and logarithm, and the logarithm of the condition number times the magnitude."""
    n = a.shape[-1]
    x, scale = _normalized(a)
    sign, logarithm = np.linalg.slogdet(x)
    s = np.linalg.svd(x, compute_uv=False)
    s = s + n * _ulp(a) * s[..., :1] + np.finfo(float).smallest_normal
    shift = n * np.log(scale[..., 0, 0])
    return sign, logarithm + shift, np.log(s[..., 0]) + np.log(s[..., :-1]).sum(axis=-1) + shift


def _determinant_unit(a, logarithm, bound):
    """NumPy goes through the logarithm, whose own rounding is therefore allowed for."""
    return _ulp(a) * (a.shape[-1] + abs(bound) * np.exp(logarithm - bound))


def _least_squares(a, x, b, rank, rcond):
    """Against the exact SVD cut at `rank`, which must itself be right to within rounding."""
    unit = max(a.shape[-2:]) * _ulp(x)
    normalized, scale = _normalized(a)
    u, s, vh = np.linalg.svd(normalized, full_matrices=False)
    s = s * scale[..., 0]
    kept = np.arange(s.shape[-1]) < rank[..., None]
    norm = s[..., :1]
    last = np.where(kept, s, np.inf).min(axis=-1, keepdims=True)
    dropped = np.where(kept, 0, s).max(axis=-1, keepdims=True)
    cutoff = np.asarray(rcond)[..., None] * norm
    misplaced = np.maximum(cutoff - last, dropped - cutoff)

    wide_x = _wide(x)
    exact = _product(adjoint(vh), np.where(kept, 1 / s, 0)[..., None] * _product(adjoint(u), b))
    slope = _lengths(_product(adjoint(a), b - _product(a, wide_x))) - dropped * _lengths(b)
    sensitivity = norm * _lengths(b) / last / (last - dropped)
    ratios = {
        "rank": _over(misplaced, norm * _ulp(x)),
        "residual": _over(slope, norm * (norm * _lengths(wide_x) + _lengths(b)) * unit),  # xQRT17
        "error": _over(_lengths(wide_x - exact), sensitivity * unit),
    }
    return {what: ratio.max(axis=-1) for what, ratio in ratios.items()}


def _power_sums(w, a):
    """Sees an eigenvalue that comes twice in place of another, which no residual does."""
    n, norm = a.shape[-1], np.maximum(_norm(a), _norm(adjoint(a)))
    wide_w = _wide(w)
    first = abs(wide_w.sum(axis=-1) - np.trace(a, axis1=-2, axis2=-1))
    second = abs((wide_w**2).sum(axis=-1) - (a * a.swapaxes(-1, -2)).sum(axis=(-2, -1)))
    return np.maximum(_over(first, norm), _over(second, 2 * norm**2)) / (n * _ulp(w))


# The judges.


def solve(outputs, a, b):
    return _solution(_wide(a), *outputs, b)


def lu_solve(outputs, lu_and_piv, b, trans=0):
    lu, pivots = lu_and_piv
    return _solution(_transposed(_from_lu(_wide(lu), pivots), trans), *outputs, b)


def cho_solve(outputs, c_and_lower, b):
    factor, lower = c_and_lower
    return _solution(_from_cholesky(_wide(factor), lower), *outputs, b)


def solve_triangular(outputs, a, b, trans=0, lower=False, unit_diagonal=False):
    a = _triangle(_wide(a), lower)
    if unit_diagonal:
        a = np.where(np.eye(a.shape[-1], dtype=bool), 1, a)
    return _solution(_transposed(a, trans), *outputs, b)


def inv(outputs, a):  # xGET03. A stable method makes one of the two residuals small, not both.
    n, unit = a.shape[-1], _ulp(a) / 2
    a, x = _wide(a), _wide(outputs[0])
    error = np.minimum(_norm(_product(x, a) - np.eye(n)), _norm(_product(a, x) - np.eye(n)))
    return {"residual": error / (n * _norm(a) * _norm(x) * unit)}


def det(outputs, a):
    sign, logarithm, bound = _determinant(a)
    reach = np.log(np.finfo(np.longdouble).max) / 2
    exact, magnitude = (np.exp(np.clip(x, -reach, reach)) for x in (logarithm, bound))
    error = _error_within_range(outputs[0], sign * exact, magnitude)
    return {"error": _over(error, magnitude * _determinant_unit(a, logarithm, bound))}


def slogdet(outputs, a):
    our_sign, our_logarithm = outputs
    sign, logarithm, bound = _determinant(a)
    error = abs(our_sign * np.exp(our_logarithm - bound) - sign * np.exp(logarithm - bound))
    return {
        "error": error / _determinant_unit(a, logarithm, bound),
        "sign": abs(abs(_wide(our_sign)) - np.isfinite(our_logarithm)) / (a.shape[-1] * _ulp(a)),
    }


def lu_factor(outputs, a):  # xGET01
    (lu, pivots), (m, n) = outputs, a.shape[-2:]
    # A complex pivot is the largest by |real| + |imag|.
    largest_multiplier = 1.001 * (2**0.5 if a.dtype.kind == "c" else 1)
    return {
        "residual": _residual(_wide(a), _from_lu(_wide(lu), pivots), n * _ulp(a) / 2),
        "pivots": _unless((np.arange(min(m, n)) <= pivots) & (pivots < m), 1),
        "multipliers": _unless(abs(np.tril(lu, -1)) <= largest_multiplier, 2),
    }


def cholesky(outputs, a, upper=False):  # xPOT01
    (factor,), unit = outputs, a.shape[-1] * _ulp(a) / 2
    diagonal = factor.diagonal(axis1=-2, axis2=-1)
    product = _from_cholesky(_wide(factor), not upper)
    return {
        "residual": _residual(_hermitian(_wide(a), not upper), product, unit),
        "triangle": _unless(factor == _triangle(factor, not upper), 2),
        "diagonal": _unless((diagonal.real > 0) & (diagonal.imag == 0), 1),
    }


def qr(outputs, a, mode="reduced"):  # xQRT01
    m, unit = a.shape[-2], _ulp(a) / 2
    a, factors = _wide(a), [_wide(x) for x in outputs]
    *q, r = _from_reflectors(*factors) if mode == "raw" else factors
    ratios = {
        "triangle": _unless(r == np.triu(r), 2),
        "diagonal": _unless(r.diagonal(axis1=-2, axis2=-1).imag == 0, 1),
    }
    if mode == "r":
        gram = _product(adjoint(a), a)
        return {"residual": _residual(gram, _product(adjoint(r), r), 2 * m * unit), **ratios}
    residual = _residual(a, _product(*q, r), m * unit)
    return {"residual": residual, "orthogonality": _orthogonality(*q, unit), **ratios}


def eigh(outputs, a, UPLO="L"):  # xHET21
    (w, v), n = map(_wide, outputs), a.shape[-1]
    product = _product(v * w[..., None, :], adjoint(v))
    return {
        "residual": _residual(_hermitian(_wide(a), UPLO in "Ll"), product, n * _ulp(a)),
        "orthogonality": _orthogonality(v, _ulp(a)),
        "order": _unless(np.diff(w) >= 0, 1),
    }


def eigvalsh(outputs, a, UPLO="L"):
    (w,), (x, scale) = outputs, _normalized(_hermitian(a, UPLO in "Ll"))
    return {
        "values": _spectrum(w, np.linalg.eigvalsh(x) * scale[..., 0], a.shape[-1]),
        "order": _unless(np.diff(w) >= 0, 1),
    }


def svd(outputs, a, full_matrices=True, compute_uv=True, hermitian=False):  # xBDT01, xUNT01
    a = _hermitian(a) if hermitian else a
    if not compute_uv:
        return svdvals(outputs, a)
    (u, s, vh), p = map(_wide, outputs), min(a.shape[-2:])
    product = _product(u[..., :p] * s[..., None, :], vh[..., :p, :])
    return {
        "residual": _residual(_wide(a), product, max(a.shape[-2:]) * _ulp(a)),
        "orthogonality of u": _orthogonality(u, _ulp(a)),
        "orthogonality of v": _orthogonality(adjoint(vh), _ulp(a)),
        "order": _descending(s),
    }


def svdvals(outputs, a):
    (s,), (x, scale) = outputs, _normalized(a)
    exact = np.linalg.svd(x, compute_uv=False) * scale[..., 0]
    return {"values": _spectrum(s, exact, max(a.shape[-2:])), "order": _descending(s)}


def pinv(outputs, a, rcond=1e-15, hermitian=False):
    (x,), a = outputs, _wide(_hermitian(a) if hermitian else a)
    rank = np.rint((a * x.swapaxes(-1, -2)).sum(axis=(-2, -1)).real)  # the trace of a projection
    return _least_squares(a, x, np.eye(a.shape[-2]), rank, rcond)


def lstsq(outputs, a, b, rcond=None):
    (x, residuals, rank, s), (m, n) = outputs, a.shape[-2:]
    unit = max(m, n) * _ulp(x)
    a, (x, b) = _wide(a), _columns(x, _wide(b))
    ratios = _least_squares(a, x, b, rank, min(m, n) * 2.0**-52 if rcond is None else rcond)
    squares = _lengths(b - _product(a, _wide(x))) ** 2
    size = _lengths(b) * (_lengths(b) + _wide(s)[..., :1] * _lengths(_wide(x)))
    error = _over(_error_within_range(residuals, squares, size), size * unit)
    has_residuals = ((rank == n) & (m > n))[..., None]
    ratios["residuals"] = np.where(
        has_residuals, error, np.where(np.isnan(residuals), 0, np.inf)
    ).max(axis=-1)
    return ratios | svdvals((s,), a)


def eig(outputs, a):  # xGET22
    (w, v), n, unit = map(_wide, outputs), a.shape[-1], _ulp(a)
    a = _wide(a)
    error = _norm(_product(a, v) - v * w[..., None, :])
    return {
        "residual": _over(error, n * _norm(a) * _norm(v) * unit),
        "length": abs(_lengths(v) - 1).max(axis=-1) / unit,
        "power sums": _power_sums(outputs[0], a),
    }


def schur(outputs, a, output="real", sort=None):  # xHST01, and xGEES's tests of the form
    (t, z), n = map(_wide, outputs[:2]), a.shape[-1]
    below, above = (t.diagonal(offset, -2, -1) for offset in (-1, 1))
    is_pair = below != 0
    is_standard = (np.diff(t.diagonal(0, -2, -1)) == 0) & (below * above < 0) & np.isrealobj(t)
    return {
        "residual": _residual(_wide(a), _product(_product(z, t), adjoint(z)), n * _ulp(a)),
        "orthogonality": _orthogonality(z, _ulp(a)),
        "zeros": _unless(np.tril(t, -2) == 0, 2)
        + _unless(~(is_pair[..., 1:] & is_pair[..., :-1]), 1),
        "blocks": _unless(~is_pair | is_standard, 1),
    }


def eigvals(outputs, a):
    """Each value must belong to a nearby matrix. That costs an SVD, so large ones are sampled."""
    (w,), (x, scale), n = outputs, _normalized(a), a.shape[-1]
    shifts = np.nan_to_num((w / scale[..., 0]).astype(complex))[..., :: 1 + n**4 // 2**21]
    shifted = x[..., None, :, :] - shifts[..., None, None] * np.eye(n)
    distance = np.linalg.svd(shifted, compute_uv=False)[..., -1].max(axis=-1)
    return {
        "distance": _over(distance, n * _norm(x) * _ulp(a)),
        "power sums": _power_sums(w, _wide(a)),
    }
