"""SciPy's forms of the LU and Cholesky factors, and what follows from the SVD."""

import math
from typing import Any

import numpy as np

import skcuda_c as sk
from skcuda_c import _core
from skcuda_c._array.arguments import Array
from skcuda_c._linalg.calls import DIVERGENT, Call, delegating, formula, one_of
from skcuda_c._linalg.items import norm


@delegating
def cho_factor(
    a: Array, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> Call:
    """Compute Cholesky's factor of each matrix, in the form that `cho_solve` takes.

    Parameters
    ----------
    a : (..., n, n) array_like
        Positive definite matrices.
    lower : bool, optional
        Whether to read the lower triangle and give the lower factor, instead of the upper ones.
    overwrite_a, check_finite : bool, optional
        They have no effect.
    $linalg_options

    Returns
    -------
    c : (..., n, n) array
        The factors, which are zero in the other triangle.
    lower : bool
        As it was given.

    Raises
    ------
    LinAlgError
        If a matrix is not positive definite. Its status is as for `cholesky`.

    Examples
    --------
    >>> factor = sk.linalg.cho_factor(np.array([[4.0, 2.0], [2.0, 2.0]]))
    >>> sk.linalg.cho_solve(factor, np.array([6.0, 4.0])).round(6)
    array([1., 1.])
    """
    return Call(_core.cholesky, (a,), {"upper": not lower}, lambda c: (c, bool(lower)))


@formula("(m,n)", "has rows too far apart in size for L to hold a multiplier")
def _lu(a: Array, *, permute_l: bool, p_indices: bool) -> tuple[Array, ...]:
    factors, pivots = _core.lu_factor(a)
    rows, steps = (sk.arange(len(x), dtype=np.int32) for x in (a, pivots))

    def exchange(places: Array, pair: Any) -> Any:
        i, j = pair
        return sk.where(places == i, j, sk.where(places == j, i, places)), None

    # In this order, the three results take the places of the matrices that are done with.
    lower = sk.where(steps < rows[:, None], factors[:, : len(steps)], steps == rows[:, None])
    upper = sk.triu(factors[: len(steps)])
    places, _ = sk.scan(exchange, rows, (steps, pivots))
    if permute_l:
        return sk.take(lower, places, 0, mode="clip"), upper
    return places if p_indices else (places[:, None] == rows).astype(a.real.dtype), lower, upper


@delegating
def lu(
    a: Array,
    permute_l: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    p_indices: bool = False,
) -> Call:
    """Factorize each matrix as ``P @ L @ U``, and give the factors apart.

    Parameters
    ----------
    a : (..., m, n) array_like
        A matrix, or a stack of them. Let k be the lesser of m and n.
    permute_l : bool, optional
        Give ``P @ L`` and U.
    overwrite_a, check_finite : bool, optional
        They have no effect.
    p_indices : bool, optional
        Give P as int32 indices of shape (..., m), such that a matrix is ``L[p] @ U``.
    $linalg_options

    Returns
    -------
    P : (..., m, m) array
        The permutation. It is left out with `permute_l`.
    L : (..., m, k) array
        Lower triangular, with ones on its diagonal.
    U : (..., k, n) array
        Upper triangular. A singular matrix has a zero on this diagonal, and does not fail.

    Raises
    ------
    LinAlgError
        If the rows of a matrix are so far apart in size that L cannot hold a multiplier.

    Examples
    --------
    >>> p, lower, upper = sk.linalg.lu(np.array([[1.0, 2.0], [2.0, 2.0]]), p_indices=True)
    >>> lower[p] @ upper
    array([[1., 2.],
           [2., 2.]])
    """
    return Call(_lu, (a,), {"permute_l": bool(permute_l), "p_indices": bool(p_indices)})


@formula("(m,n)", DIVERGENT)
def _polar(a: Array, *, side: str) -> tuple[Array, Array]:
    u, s, vh = _core.svd(a, full_matrices=False)
    axes = vh.mH if side == "right" else u
    return u @ vh, (axes * s) @ axes.mH


@delegating
def polar(a: Array, side: str = "right") -> Call:
    """Factorize each matrix into a rotation or reflection, and a stretch.

    Parameters
    ----------
    a : (..., m, n) array_like
        A matrix, or a stack of them.
    side : {"right", "left"}, optional
        Whether a matrix is ``u @ p`` or ``p @ u``.
    $linalg_options

    Returns
    -------
    u : (..., m, n) array
        It has orthonormal columns, or orthonormal rows if it is wide.
    p : (..., n, n) or (..., m, m) array
        It is Hermitian and positive semidefinite.

    Raises
    ------
    LinAlgError
        If a matrix has an element that is not finite, or the iteration does not converge for it.

    Examples
    --------
    >>> u, p = sk.linalg.polar(np.array([[0.0, -3.0], [2.0, 0.0]]))
    >>> p.diagonal().round(6)
    array([2., 3.])
    """
    return Call(_polar, (a,), {"side": one_of("polar", "side", side, "right", "left")})


@formula("(m,n),(m,n)", DIVERGENT)
def _orthogonal_procrustes(a: Array, b: Array) -> tuple[Array, Array]:
    u, s, vh = _core.svd(a.mH @ b)
    return u @ vh, s.sum()


@delegating
def orthogonal_procrustes(A: Array, B: Array, check_finite: bool = True) -> Call:
    """Find the rotation or reflection R that brings ``A @ R`` nearest to B.

    Parameters
    ----------
    A, B : (..., m, n) array_like
        Two sets of m points, or stacks of them.
    check_finite : bool, optional
        It has no effect.
    $linalg_options

    Returns
    -------
    R : (..., n, n) array
        It is orthogonal or unitary, and minimizes the Frobenius norm of ``A @ R - B``.
    scale : (...) array
        The sum of the singular values of ``A.conj().T @ B``.

    Raises
    ------
    LinAlgError
        If that product has an element that is not finite, or the iteration does not converge.

    Examples
    --------
    >>> a = np.array([[1.0, 0.0], [0.0, 2.0]])
    >>> r, scale = sk.linalg.orthogonal_procrustes(a, a[:, ::-1])
    >>> np.allclose(a @ r, a[:, ::-1]), float(scale.round(6))
    (True, 5.0)
    """
    return Call(_orthogonal_procrustes, (A, B), {})


@formula("(m,n)", DIVERGENT)
def _cond(a: Array, *, p: Any) -> Array:
    if a.size == 0:
        raise np.linalg.LinAlgError("cond is not defined on empty matrices")
    if p in (None, 2, -2):
        s = _core.svdvals(a)
        ratio = s[-1] / s[0] if p == -2 else s[0] / s[-1]
    else:
        inverse, _ = _core.inv(a, status=True)
        ratio = norm(a, p) * norm(inverse, p)
    return sk.where(sk.isnan(ratio) & ~sk.isnan(a).any(), math.inf, ratio)


@delegating
def cond(x: Array, p: Any = None) -> Call:
    """Compute the condition number of each matrix: its norm times the norm of its inverse.

    Parameters
    ----------
    x : (..., m, n) array_like
        A matrix, or a stack of them. They must be square, unless `p` is None, 2 or -2.
    p : {None, 1, -1, 2, -2, inf, -inf, "fro", "nuc"}, optional
        Which norm, as for `norm`. None means 2.
    $linalg_options

    Returns
    -------
    (...) array
        Real numbers. That of a singular matrix is very large or infinite.

    Raises
    ------
    LinAlgError
        If the norm needs the singular values of a matrix that is not finite.

    Examples
    --------
    >>> sk.linalg.cond(np.array([[[4.0, 0.0], [0.0, 2.0]], [[1.0, 1.0], [1.0, 1.0]]]), 1)
    array([ 2., inf])
    """
    orders = None, 1, -1, 2, -2, math.inf, -math.inf, "fro", "nuc"
    return Call(_cond, (x,), {"p": one_of("cond", "p", p, *orders)})
