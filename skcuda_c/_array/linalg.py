"""The functions of linear algebra that are composed of others."""

import math
import operator
from typing import Any

import numpy as np

from skcuda_c import _core
from skcuda_c._array import views
from skcuda_c._array.arguments import Array, Axes, axes_of, beside, composed, documented, stored
from skcuda_c._array.views import moveaxis


@composed(2)
def cross(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """Take the cross products of vectors of length 3.

    Parameters
    ----------
    $pair
    axis : int, optional
        The axis of the vectors. The others broadcast.
    $stream

    Returns
    -------
    array
        The products, along that axis.

    Examples
    --------
    >>> sk.linalg.cross(np.array([1, 0, 0]), np.array([0, 1, 0]))
    array([0, 0, 1])
    """
    a, b = moveaxis(x1, axis, -1), moveaxis(x2, axis, -1)
    if (a.shape[-1], b.shape[-1]) != (3, 3):
        raise ValueError(f"cross takes vectors of length 3, not {a.shape[-1]} and {b.shape[-1]}")
    shape, dtype = np.broadcast_shapes(a.shape, b.shape), np.result_type(a.dtype, b.dtype)
    result = _core.empty(shape, dtype, device=a.device)
    for i, j, k in (0, 1, 2), (1, 2, 0), (2, 0, 1):
        _core.subtract(a[..., j] * b[..., k], a[..., k] * b[..., j], result[..., i])
    return moveaxis(result, -1, axis)


@composed()
def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    """Take a diagonal of each matrix.

    Parameters
    ----------
    $x
    offset : int, optional
        0 is the main diagonal, and 1 is the one above it.
    $stream

    Returns
    -------
    $view

    Examples
    --------
    >>> sk.linalg.diagonal(sk.ones((100, 3, 3))).shape
    (100, 3)
    """
    return x._diagonals(offset)


@documented
def matrix_norm(
    x: Array,
    /,
    *,
    keepdims: bool = False,
    ord: Any = "fro",
    stream: Any = None,
    progress: bool = False,
) -> Array:
    """Take the norm of each matrix.

    Parameters
    ----------
    $x
    keepdims : bool, optional
        Keep the last two axes, with length 1.
    ord : {"fro", "nuc", 1, -1, 2, -2, inf, -inf}, optional
        Which norm, as for `norm`.
    $stream
    progress : bool, optional
        Show a bar while host data is streamed.

    Returns
    -------
    array
        The real norms.

    Examples
    --------
    >>> sk.linalg.matrix_norm(np.ones((3, 2, 2)))
    array([2., 2., 2.])
    """
    return _core.norm(x, ord, (-2, -1), keepdims, stream=stream, progress=progress)


@composed()
def matrix_rank(
    x: Array, /, tol: Any = None, hermitian: bool = False, *, rtol: Any = None
) -> Array:
    """Count the singular values of each matrix that are above a tolerance.

    Parameters
    ----------
    $x
    tol : float or array_like, optional
        The tolerance, for all the matrices or for each.
    hermitian : bool, optional
        Take the matrices to be Hermitian.
    rtol : float or array_like, optional
        The same as a share of the largest value. The default is the longer side of a matrix times
        the machine epsilon.
    $stream

    Returns
    -------
    array
        The ranks, as int64.

    Examples
    --------
    >>> sk.linalg.matrix_rank(np.ones((2, 3, 3)))
    array([1, 1])
    """
    if tol is not None and rtol is not None:
        raise ValueError("tol and rtol cannot both be given")
    if x.ndim < 2:
        return x.any().astype(np.int64)
    values = _core.svd(x, compute_uv=False, hermitian=hermitian)
    if rtol is None:
        rtol = max(x.shape[-2:]) * np.finfo(values.dtype).eps
    limit = (
        beside(x, rtol)[..., None] * values[..., :1] if tol is None else beside(x, tol)[..., None]
    )
    return _core.count_nonzero(values > limit, -1)


@documented
def multi_dot(arrays: Any, *, out: Array = None, stream: Any = None) -> Array:
    """Multiply some matrices, in the cheapest order. For stacks, use `skcuda_c.matmul_chain`.

    Parameters
    ----------
    arrays : sequence of array_like
        Two or more matrices. The first and the last may be vectors.
    $out
    $stream

    Returns
    -------
    array
        The product.

    Examples
    --------
    >>> sk.linalg.multi_dot([np.ones(2), np.ones((2, 3)), np.ones((3, 2))])
    array([6., 6.])
    """
    arrays = list(arrays)
    if any(np.ndim(each) > 2 for each in arrays):
        raise np.linalg.LinAlgError("multi_dot takes no stacks; skcuda_c.matmul_chain does")
    return _core.matmul_chain(arrays, out=out, stream=stream)


@composed(2)
def outer(x1: Array, x2: Array, /) -> Array:
    """Multiply each element of one vector by each of another.

    Parameters
    ----------
    x1, x2 : array_like
        Two vectors. For stacks of them, write ``a[..., :, None] * b[..., None, :]``.
    $stream

    Returns
    -------
    array
        A matrix with a row for each element of `x1`.

    Examples
    --------
    >>> sk.linalg.outer(np.array([1, 2]), np.array([1, 10]))
    array([[ 1, 10],
           [ 2, 20]])
    """
    if (x1.ndim, x2.ndim) != (1, 1):
        raise ValueError(f"outer takes two vectors, not shapes {x1.shape} and {x2.shape}")
    return x1[:, None] * x2


@composed(2)
def tensordot(x1: Array, x2: Array, /, axes: Any = 2) -> Array:
    """Multiply two arrays, and sum over some pairs of their axes.

    Parameters
    ----------
    $pair
    axes : int or pair of sequences of ints, optional
        So many of the last axes of `x1` and the first of `x2`, or the axes of each.
    $stream

    Returns
    -------
    array
        It has the other axes of `x1`, and then those of `x2`.

    Examples
    --------
    >>> sk.tensordot(sk.ones((2, 3, 4)), sk.ones((4, 5)), 1).shape
    (2, 3, 5)
    """
    if not np.iterable(axes):
        if operator.index(axes) < 0:
            raise ValueError(f"axes must not be negative, as {axes} is")
        axes = range(-axes, 0), range(axes)
    left, right = (axes_of(each, x.ndim) for each, x in zip(axes, (x1, x2), strict=True))
    summed = [x1.shape[axis] for axis in left]
    if summed != [x2.shape[axis] for axis in right]:
        raise ValueError(
            f"axes {left} of shape {x1.shape} do not match {right} of shape {x2.shape}"
        )
    a, b = moveaxis(x1, left, range(-len(left), 0)), moveaxis(x2, right, range(len(right)))
    rows, columns, terms = a.shape[: a.ndim - len(left)], b.shape[len(right) :], math.prod(summed)
    product = a.reshape(math.prod(rows), terms) @ b.reshape(terms, math.prod(columns))
    return product.reshape(rows + columns)


@composed()
def tensorinv(a: Array, /, ind: int = 2) -> Array:
    """Invert an array, taken as a matrix whose rows are its first axes.

    Parameters
    ----------
    a : array_like
        Its first `ind` axes must have as many elements together as the others.
    ind : int, optional
        The number of axes that make the rows.
    $stream

    Returns
    -------
    array
        It has the other axes first. ``tensordot(result, a, ind)`` is an identity.

    Examples
    --------
    >>> sk.linalg.tensorinv(np.eye(6).reshape(2, 3, 6)).shape
    (6, 2, 3)
    """
    if operator.index(ind) <= 0:
        raise ValueError(f"tensorinv: ind must be positive, but is {ind}")
    rows, columns = a.shape[:ind], a.shape[ind:]
    return _core.inv(a.reshape(math.prod(rows), math.prod(columns))).reshape(columns + rows)


@composed(2)
def tensorsolve(a: Array, b: Array, /, axes: Axes | None = None) -> Array:
    """Find the x for which ``tensordot(a, x, x.ndim)`` is b.

    Parameters
    ----------
    a : array_like
        It has the axes of b and then those of x, which must have as many elements as b.
    b : array_like
        The right-hand side.
    axes : sequence of ints, optional
        Axes of `a` that are first moved to its end.
    $stream

    Returns
    -------
    array
        The solution.

    Examples
    --------
    >>> sk.linalg.tensorsolve(2 * np.eye(4).reshape(4, 2, 2), np.arange(4))
    array([[0. , 0.5],
           [1. , 1.5]])
    """
    moved = [] if axes is None else axes_of(axes, a.ndim)
    a = moveaxis(a, moved, range(-len(moved), 0))
    shape = a.shape[b.ndim :]
    if math.prod(shape) != b.size or a.size != b.size**2:
        raise np.linalg.LinAlgError(
            f"tensorsolve: a has shape {a.shape}, which is not square for b of shape {b.shape}"
        )
    return _core.solve(a.reshape(b.size, b.size), b.reshape(b.size)).reshape(shape)


@composed()
def trace(x: Array, /, *, offset: int = 0, dtype: Any = None) -> Array:
    """Add up a diagonal of each matrix.

    Parameters
    ----------
    $x
    offset : int, optional
        0 is the main diagonal, and 1 is the one above it.
    dtype : dtype, optional
        As for `skcuda_c.sum`.
    $stream

    Returns
    -------
    array
        The sums.

    Examples
    --------
    >>> sk.linalg.trace(np.ones((2, 3, 3)))
    array([3., 3.])
    """
    return x._diagonals(offset).sum(-1, dtype)


@composed()
def trace_between(
    x: Array,
    /,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """Add up a diagonal between two axes. For a stack, `linalg.trace` takes the last two.

    Parameters
    ----------
    $x
    offset, axis1, axis2 : int, optional
        As for `diagonal`.
    dtype : dtype, optional
        As for `sum`.
    $out
    $stream

    Returns
    -------
    array
        The sums.

    Examples
    --------
    >>> sk.eye(3).trace().item()
    3.0
    """
    return views.diagonal(x, offset, axis1, axis2).sum(-1, dtype, out)


@composed(2)
def vecdot(x1: Array, x2: Array, /, out: Array = None, *, axis: int = -1) -> Array:
    """Take the dot products of vectors, the first of which is conjugated.

    Parameters
    ----------
    $pair
    $out
    axis : int, optional
        The axis of the vectors. The others broadcast.
    $stream

    Returns
    -------
    array
        The products.

    Examples
    --------
    >>> sk.vecdot(np.ones((2, 3)), np.arange(3))
    array([3., 3.])
    """
    a, b = (moveaxis(x, axis, -1)[..., None] for x in (x1, x2))
    return stored((a.mH @ b)[..., 0, 0], out)


@composed()
def vector_norm(
    x: Array, /, *, axis: Axes | None = None, keepdims: bool = False, ord: Any = 2
) -> Array:
    """Take the norms of vectors.

    Parameters
    ----------
    $x
    axis : int or tuple of ints, optional
        The axes that together make a vector. The default is all of them.
    keepdims : bool, optional
        Keep those axes, with length 1.
    ord : number, optional
        Which norm, as for `norm`.
    $stream

    Returns
    -------
    array
        The real norms.

    Examples
    --------
    >>> sk.linalg.vector_norm(np.array([[3.0, 4.0]]), axis=-1)
    array([5.])
    """
    axes = axes_of(axis, x.ndim)
    moved = moveaxis(x, axes, range(-len(axes), 0))
    kept = moved.shape[: x.ndim - len(axes)]
    norms = _core.norm(moved.reshape(*kept, math.prod(moved.shape[len(kept) :])), ord, -1)
    ones = [1 if i in axes else extent for i, extent in enumerate(x.shape)]
    return norms.reshape(ones) if keepdims else norms
