"""The exponential, the square root and the logarithm of a matrix."""

import math
from typing import Any

import numpy as np

import skcuda_c as sk
from skcuda_c import _core
from skcuda_c._array.arguments import Array
from skcuda_c._linalg.calls import Call, delegating, fail_if, formula
from skcuda_c._linalg.items import band, norm, plus_identity, with_diagonal
from skcuda_c._linalg.schur import complex_schur

TAYLOR_DEGREES = {32: 9, 64: 12}  # for each number of bits

# The degree of Pade's approximant, and the norm up to which it is good to a rounding. See Al-Mohy
# and Higham, "Improved inverse scaling and squaring algorithms for the matrix logarithm" (2012).
LOGARITHM = {32: (4, 0.25), 64: (7, 0.25)}


def _taylor_expm1(a: Array, degree: int, reach: float) -> tuple[Array, Array]:
    """Of a matrix whose norm is at most four times the reach, times a factor that it also returns.

    It is Horner's rule in the cube, after Paterson and Stockmeyer (1973). The error has only high
    powers, so the norm of the cube says whether the matrix must be halved again.
    """
    square = a @ a
    cube = square @ a
    size, most = norm(cube, 1), reach**3
    factor = sk.where(size > 8 * most, 0.25, sk.where(size > most, 0.5, sk.ones_like(size)))
    terms = [factor]
    while len(terms) < degree:
        terms.append(terms[-1] * (factor * (1 / (len(terms) + 1))))
    x = terms.pop() * cube
    while len(terms) > 2:
        x = plus_identity(x + terms.pop() * square + terms.pop() * a, terms.pop()) @ cube
    return x + terms[1] * square + terms[0] * a, factor


def _square(rest: Array, diagonal: Array, excess: Array) -> tuple[Array, Array, Array]:
    """Of the matrix with that diagonal, and the rest around it. An element near 1 has its digits in
    its excess over 1. So none are lost, however far the largest elements made us scale."""
    product = rest @ rest
    rest = with_diagonal(product + (diagonal[:, None] + diagonal) * rest, 0)
    excess = excess * (1 + diagonal) + product.diagonal()
    diagonal = diagonal * diagonal + product.diagonal()
    is_near = abs(excess) < 0.5
    return rest, sk.where(is_near, 1 + excess, diagonal), sk.where(is_near, excess, diagonal - 1)


def _fail_if_lost(a: Array, size: Array, scale: Array) -> None:
    """An element that underflows when it is scaled may count, through its product with a large one.
    That takes a huge norm, so other items skip the test."""
    limits = np.finfo(a.dtype)
    eps, tiny = float(limits.eps), float(limits.tiny)

    def test(_: Array) -> Array:
        fail_if(((abs(a) * scale < tiny) & (abs(a) * size > eps)).any())
        return sk.zeros((), bool)

    sk.while_loop(lambda is_due: is_due, test, size > (eps / tiny) ** 0.5, 1)


@formula("(n,n)", "is not finite, or has elements too far apart in size for its dtype")
def _expm(a: Array) -> Array:
    limits, above, size = np.finfo(a.dtype), band(len(a)), norm(a, 1)
    fail_if(~sk.isfinite(size))
    if len(a) < 2:
        return sk.exp(a)
    is_upper, is_lower = (((a == 0) | side).all() for side in (above >= 0, above <= 0))
    of_triangle = sk.exp(a.diagonal())

    degree, steps = TAYLOR_DEGREES[limits.bits], limits.maxexp + 2
    reach = (float(limits.eps) / 2 * math.factorial(degree + 1)) ** (1 / degree)
    scale = sk.while_loop(
        lambda x: size * x > 4 * reach, lambda x: x / 2, sk.ones_like(size), steps
    )
    _fail_if_lost(a, size, scale)
    x, factor = _taylor_expm1(a * scale, degree, reach)
    _, rest, diagonal, _ = sk.while_loop(
        lambda state: state[0] < 1,
        lambda state: (2 * state[0], *_square(*state[1:])),
        (scale * factor, with_diagonal(x, 0), 1 + x.diagonal(), x.diagonal()),
        steps,
    )
    rest = sk.where(sk.where(above < 0, is_upper, is_lower), 0, rest)  # whatever has overflowed
    return with_diagonal(rest, sk.where(is_upper | is_lower, of_triangle, diagonal))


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
        If the norm of a matrix is not finite. In single precision, also if it is over about 1e15
        and some element is near its inverse; in double precision, the same from about 1e146.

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
