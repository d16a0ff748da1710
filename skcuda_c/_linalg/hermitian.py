"""Hermitian matrices: SciPy's arguments for `eigh`, with the generalized problem, and `pinvh`."""

import operator
from typing import Any, NamedTuple

import numpy as np

import skcuda_c as sk
from skcuda_c import _core
from skcuda_c._array.arguments import HOST_DATA, Array
from skcuda_c._linalg.calls import DIVERGENT, Call, delegating, formula, one_of
from skcuda_c._linalg.items import hermitian, largest


class _Wanted(NamedTuple):
    lower: bool
    vectors: bool
    type: int
    subset: tuple[int, ...] | None


def _eigh(a: Array, b: Array = None, *, wanted: _Wanted) -> Any:
    """With b = L L^H, the problem for a and b is an ordinary one for L^H x, or for x / L."""
    subset = wanted.subset
    if subset is not None and not (len(subset) == 2 and 0 <= subset[0] <= subset[1] < len(a)):
        raise ValueError(
            f"eigh: subset_by_index must be two ascending indices from 0 to {len(a) - 1}, not"
            f" {subset}"
        )
    first, last = subset or (0, len(a) - 1)
    a = hermitian(a, wanted.lower)
    if b is not None:
        factor = _core.cholesky(b if wanted.lower else b.mH)
        if wanted.type == 1:
            half = _core.solve_triangular(factor, a, lower=True)
            a = _core.solve_triangular(factor, half.mH, lower=True)
        else:
            a = factor.mH @ a @ factor
    if not wanted.vectors:
        return _core.eigvalsh(a)[first : last + 1]
    values, vectors = (x[..., first : last + 1] for x in _core.eigh(a))
    if b is None:
        return values, vectors
    if wanted.type == 3:
        return values, factor @ vectors
    return values, _core.solve_triangular(factor, vectors, "C", lower=True)


_ordinary = formula("(n,n)", DIVERGENT)(_eigh)
_generalized = formula("(n,n),(n,n)", f"has a b that is not positive definite, {DIVERGENT}")(_eigh)


def _choose(
    a: Array,
    UPLO: Any,
    b: Array,
    lower: bool | None,
    vectors: bool,
    kind: int,
    by_index: Any,
    by_value: Any,
) -> Call:
    name = "eigh" if vectors else "eigvalsh"
    if b is None and not isinstance(UPLO, str):
        b, UPLO = UPLO, "L"  # SciPy's second argument
    if lower is not None:
        if lower and UPLO in ("U", "u"):
            raise ValueError(f"{name}: UPLO and lower name different triangles")
        UPLO = UPLO if lower else "U"
    if by_value is not None:
        raise ValueError(
            f"{name}: subset_by_value would give the results a shape that depends on the data; use"
            " subset_by_index, or select from all the values"
        )
    if b is None and by_index is None and kind == 1:
        return Call(_core.eigh if vectors else _core.eigvalsh, (a, UPLO), {})
    wanted = _Wanted(
        one_of(name, "UPLO", UPLO, "L", "U", "l", "u") in "Ll",
        vectors,
        one_of(name, "type", kind, 1, 2, 3),
        None if by_index is None else tuple(map(operator.index, by_index)),
    )
    finish = sk.linalg.EighResult._make if vectors else None
    if b is None:
        return Call(_ordinary, (a,), {"wanted": wanted}, finish)
    return Call(_generalized, (a, b), {"wanted": wanted}, finish)


@delegating
def eigh(
    a: Array,
    UPLO: Any = "L",
    *,
    b: Array = None,
    lower: bool | None = None,
    eigvals_only: bool = False,
    type: int = 1,
    subset_by_index: Any = None,
    subset_by_value: None = None,
    driver: str | None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Call:
    """Compute the eigenvalues and eigenvectors of symmetric or Hermitian matrices.

    It takes NumPy's arguments and SciPy's. With `b` it solves ``a @ v = w * b @ v``.

    Parameters
    ----------
    a : (..., n, n) array_like
        The matrices. Only one triangle and the real part of the diagonal are read.
    UPLO : {"L", "U"}, optional
        Which triangle that is. An array in this place is taken for `b`, as in SciPy.
    b : (..., n, n) array_like, optional
        Positive definite matrices, of which the same triangle is read.
    lower : bool, optional
        SciPy's way to name the triangle.
    eigvals_only : bool, optional
        Give only the eigenvalues, as `eigvalsh` does.
    type : {1, 2, 3}, optional
        With 2 the problem is ``a @ b @ v = w * v``, and with 3 it is ``b @ a @ v = w * v``.
    subset_by_index : pair of ints, optional
        The first and the last eigenvalue to give. All are computed.
    subset_by_value : None
        Anything else is refused, since each matrix would have its own number of results.
    driver, overwrite_a, overwrite_b, check_finite : optional
        They have no effect.
    $linalg_options

    Returns
    -------
    eigenvalues : (..., n) array
        Real numbers, in ascending order.
    eigenvectors : (..., n, n) array
        Orthonormal columns, one for each value. With `b`, it is ``v.conj().T @ b @ v`` that is the
        identity, or for type 3 the same with the inverse of `b`. Their signs or phases may differ
        from NumPy's.

    Raises
    ------
    LinAlgError
        If a matrix has an element that is not finite, the iteration does not converge for it, or
        its `b` is not positive definite. The status of such a matrix is not 0.

    See Also
    --------
    eigvalsh, eig

    Examples
    --------
    >>> a = np.array([[2.0, 1.0], [1.0, 2.0]])
    >>> w, v = sk.linalg.eigh(a)
    >>> w.round(6), np.allclose(a @ v, v * w)
    (array([1., 3.]), True)
    >>> sk.linalg.eigh(a, b=2 * np.eye(2)).eigenvalues.round(6)
    array([0.5, 1.5])
    """
    return _choose(a, UPLO, b, lower, not eigvals_only, type, subset_by_index, subset_by_value)


@delegating
def eigvalsh(
    a: Array,
    UPLO: Any = "L",
    *,
    b: Array = None,
    lower: bool | None = None,
    type: int = 1,
    subset_by_index: Any = None,
    subset_by_value: None = None,
    driver: str | None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Call:
    """Compute only the eigenvalues of symmetric or Hermitian matrices.

    Parameters
    ----------
    a, UPLO, b, lower, type, subset_by_index, subset_by_value
        As for `eigh`.
    driver, overwrite_a, overwrite_b, check_finite : optional
        They have no effect.
    $linalg_options

    Returns
    -------
    (..., n) array
        Real numbers, in ascending order.

    Raises
    ------
    LinAlgError
        As `eigh` does.

    Examples
    --------
    >>> sk.linalg.eigvalsh([[2.0, 1.0], [1.0, 2.0]]).round(6)
    array([1., 3.])
    """
    return _choose(a, UPLO, b, lower, False, type, subset_by_index, subset_by_value)


@formula("(n,n),(),()", DIVERGENT)
def _pinvh(a: Array, atol: Array, rtol: Array, *, lower: bool, by_size: bool, rank: bool) -> Any:
    values, vectors = _core.eigh(a, "L" if lower else "U")
    share = len(a) * float(np.finfo(a.dtype).eps) if by_size else rtol.astype(values.dtype)
    is_kept = abs(values) > atol.astype(values.dtype) + share * largest(abs(values))
    inverse = (vectors * (is_kept / sk.where(is_kept, values, 1))) @ vectors.mH
    return (inverse, is_kept.sum(dtype=np.int32)) if rank else inverse


@delegating
def pinvh(
    a: Array,
    atol: Any = None,
    rtol: Any = None,
    lower: bool = True,
    return_rank: bool = False,
    check_finite: bool = True,
) -> Call:
    """Compute the pseudo-inverse of symmetric or Hermitian matrices.

    Parameters
    ----------
    a : (..., n, n) array_like
        The matrices. Only one triangle and the real part of the diagonal are read.
    atol, rtol : float or (...) array_like, optional
        An eigenvalue counts as 0 if its magnitude is at most `atol` plus `rtol` times the largest.
        The defaults are SciPy's: 0, and n times the machine epsilon.
    lower : bool, optional
        Whether the triangle is the lower one.
    return_rank : bool, optional
        Also give the number of eigenvalues that were kept.
    check_finite : bool, optional
        It has no effect.
    $linalg_options

    Returns
    -------
    inverse : (..., n, n) array
        The pseudo-inverses.
    rank : (...) array of int32
        Only with `return_rank`.

    Raises
    ------
    LinAlgError
        If a matrix has an element that is not finite, or the iteration does not converge for it.

    Examples
    --------
    >>> sk.linalg.pinvh(np.ones((2, 2))).round(6)
    array([[0.25, 0.25],
           [0.25, 0.25]])
    """
    cutoffs = [0.0 if x is None else x for x in (atol, rtol)]
    if any(np.less(x, 0).any() for x in cutoffs if isinstance(x, HOST_DATA)):
        raise ValueError("pinvh: atol and rtol must not be negative")
    options = {"lower": bool(lower), "by_size": rtol is None, "rank": bool(return_rank)}
    return Call(_pinvh, (a, *cutoffs), options)
