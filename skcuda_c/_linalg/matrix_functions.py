"""The exponential, the square root and the logarithm of a matrix."""

import math
from typing import Any

import numpy as np

import skcuda_c as sk
from skcuda_c import _core
from skcuda_c._array.arguments import Array
from skcuda_c._linalg.calls import Call, delegating, fail_if, formula
from skcuda_c._linalg.items import band, largest, norm, plus_identity, with_diagonal
from skcuda_c._linalg.schur import complex_schur

# For each number of bits: the degree of Pade's approximant, and the norm up to which it is good to
# a rounding. See Al-Mohy and Higham, "A new scaling and squaring algorithm for the matrix
# exponential" (2009) and "Improved inverse scaling and squaring algorithms" (2012).
EXPONENTIAL = {32: (7, 3.9), 64: (13, 4.25)}
LOGARITHM = {32: (4, 0.25), 64: (7, 0.25)}


def _halving(a: Array, degree: int, reach: float) -> Array:
    """The power of two that brings a within reach of the approximant.

    Its error has only high powers of a, whose norms can be far under the powers of a's norm. Those
    of abs(a) bound them, and bound the rounding errors too.
    """
    sizes = abs(a)
    sums = [sizes.sum(0)]
    powers = (1, 6, 8) if degree < 12 else (1, 8, 10)
    while len(sums) < powers[-1]:
        sums.append(sums[-1] @ sizes)
    norms = [largest(sums[power - 1]) for power in powers]
    fail_if(~sk.isfinite(norms[0]))

    def is_too_large(state: Any) -> Array:
        first, low, high = (x <= reach**power for x, power in zip(state[1], powers, strict=True))
        return ~(first | (low & high))

    def halve(state: Any) -> Any:
        return state[0] / 2, [x / 2**power for x, power in zip(state[1], powers, strict=True)]

    state = sk.ones((), sizes.dtype), norms
    return sk.while_loop(is_too_large, halve, state, np.finfo(a.dtype).maxexp)[0]


def _pade_exponential(a: Array, degree: int) -> Array:
    terms = [math.comb(degree, k) / math.perm(2 * degree, k) for k in range(degree + 1)]
    powers = [a @ a]
    powers += [powers[0] @ powers[0]]
    powers += [powers[1] @ powers[0]]

    def combination(factors: list[float]) -> Array:
        return sum(
            (c * x for c, x in zip(factors[1:], powers[1:], strict=False)), factors[0] * powers[0]
        )

    def even_polynomial(factors: list[float]) -> Array:
        low = plus_identity(combination(factors[1:4]), factors[0])
        return low + powers[2] @ combination(factors[4:]) if factors[4:] else low

    even, odd = even_polynomial(terms[::2]), a @ even_polynomial(terms[1::2])
    return plus_identity(2 * _core.solve(even - odd, odd))


@formula("(n,n)", "is not finite")
def _expm(a: Array) -> Array:
    limits, above = np.finfo(a.dtype), band(len(a))
    is_upper, is_lower = (((a == 0) | side).all() for side in (above >= 0, above <= 0))
    a = sk.where(is_lower, a.T, a)
    diagonal = a.diagonal().copy()  # so that the rest of a need not be kept
    degree, reach = EXPONENTIAL[limits.bits]
    scale = _halving(a, degree, reach)
    x = _pade_exponential(a * scale, degree)

    # Squaring would lose a triangle's small eigenvalues, so its diagonal is set anew each time.
    def square_triangle(state: Any) -> Any:
        x, scale = state
        x = sk.where((above > 0) & ~(is_upper & is_lower), x, 0)
        x = with_diagonal(x, sk.exp(diagonal * scale))
        return sk.where(scale < 1, x @ x, x), 2 * scale

    is_triangle, steps = is_upper | is_lower, limits.maxexp + 1
    state = sk.while_loop(lambda s: is_triangle & (s[1] <= 1), square_triangle, (x, scale), steps)
    x, _ = sk.while_loop(lambda s: s[1] < 1, lambda s: (s[0] @ s[0], 2 * s[1]), state, steps)
    return sk.where(is_lower, x.T, x)


@delegating
def expm(A: Array) -> Call:
    """Compute the exponential of each matrix.

    Parameters
    ----------
    A : (..., n, n) array_like
        A square matrix, or a stack of them.
    $linalg_options

    Returns
    -------
    (..., n, n) array
        An element that is too large for the dtype is infinite or NaN.

    Raises
    ------
    LinAlgError
        If the norm of a matrix is not finite.

    Notes
    -----
    Each matrix is halved as often as it needs, and the result is then squared as often.

    Examples
    --------
    >>> sk.linalg.expm(np.array([[0.0, 2.0], [0.0, 0.0]])).round(6)
    array([[1., 2.],
           [0., 1.]])
    """
    return Call(_expm, (A,), {})


def _triangularize(a: Array) -> tuple[Array, Array]:
    """What a Hermitian matrix has beside its real eigenvalues is only rounding. That would pick a
    side of the negative axis, or grow between two eigenvalues that are nearly 0."""
    t, z = complex_schur(a)
    is_hermitian = (a == a.mH).all()
    values = t.diagonal()
    values = sk.where(is_hermitian | (values.imag == 0), values.real, values)  # and no -0
    return with_diagonal(sk.where(is_hermitian, 0, t), values), z


def _transform_back(a: Array, t: Array, z: Array, f: Array) -> Array:
    """z f z^H. For a real matrix that is real too, unless an eigenvalue is negative."""
    x, values = z @ f @ z.mH, t.diagonal()
    if a.dtype.kind == "c":
        return x
    return sk.where(((values.imag == 0) & (values.real < 0)).any(), x, x.real)


@formula("(n,n)", "is not finite, did not converge, or has no square root")
def _sqrtm(a: Array) -> Array:
    t, z = _triangularize(a)
    return _transform_back(a, t, z, _core._triangular_root(t))


@delegating
def sqrtm(A: Array) -> Call:
    """Compute the principal square root of each matrix.

    Parameters
    ----------
    A : (..., n, n) array_like
        A square matrix, or a stack of them.
    $linalg_options

    Returns
    -------
    (..., n, n) array
        Always complex, even where SciPy's would be real. The imaginary part is exactly 0 for a real
        matrix that has no negative eigenvalue.

    Raises
    ------
    LinAlgError
        If a matrix has an element that is not finite, the iteration does not converge for it, or it
        is singular and has no such root, as ``[[0, 1], [0, 0]]`` has none.

    Examples
    --------
    >>> sk.linalg.sqrtm(np.array([[4.0, 5.0], [0.0, 9.0]])).real.round(6)
    array([[2., 1.],
           [0., 3.]])
    """
    return Call(_sqrtm, (A,), {})


@formula("(n,n)", "is singular, is not finite, or did not converge")
def _logm(a: Array) -> Array:
    limits = np.finfo(a.dtype)
    degree, reach = LOGARITHM[limits.bits]
    t, z = _triangularize(a)
    # Rounding seldom leaves a singular matrix with an eigenvalue that is exactly 0.
    fail_if((t.diagonal() == 0).any() | (_core.slogdet(a).sign == 0))
    root, scale = sk.while_loop(
        lambda state: norm(plus_identity(state[0], -1), 1) > reach,
        lambda state: (_core._triangular_root(state[0]), 2 * state[1]),
        (t, sk.ones((), limits.dtype)),
        limits.maxexp - 1,
    )
    x = plus_identity(root, -1)

    # Pade's approximant of log(1 + x) is Gauss's rule for the integral of x / (1 + u x).
    def add_node(total: Array, pair: Array) -> Any:
        return total + pair[1] * _core.solve_triangular(plus_identity(pair[0] * x), x), None

    nodes, weights = np.polynomial.legendre.leggauss(degree)
    rule = np.transpose([(nodes + 1) / 2, weights / 2]).astype(limits.dtype)
    total, _ = sk.scan(add_node, sk.zeros_like(x), rule)
    return _transform_back(a, t, z, with_diagonal(total * scale, sk.log(t.diagonal())))


@delegating
def logm(A: Array) -> Call:
    """Compute the principal logarithm of each matrix, which is the inverse of `expm`.

    Parameters
    ----------
    A : (..., n, n) array_like
        A square matrix, or a stack of them.
    $linalg_options

    Returns
    -------
    (..., n, n) array
        Always complex, even where SciPy's would be real. The imaginary part is exactly 0 for a real
        matrix that has no negative eigenvalue.

    Raises
    ------
    LinAlgError
        If a matrix is singular, has an element that is not finite, or the iteration does not
        converge for it.

    Examples
    --------
    >>> sk.linalg.logm(np.array([[1.0, 2.0], [0.0, 1.0]])).real.round(6)
    array([[0., 2.],
           [0., 0.]])
    """
    return Call(_logm, (A,), {})
