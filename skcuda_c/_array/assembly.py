"""NumPy's functions that put matrices together, which formulas need and the standard lacks.

They are reached only through NumPy, so some operand is a DeviceArray.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skcuda_c import _core
from skcuda_c._array.arguments import Array, composed
from skcuda_c._array.joining import concat
from skcuda_c._array.linalg import tensordot

__all__ = ["block", "column_stack", "diag", "hstack", "inner", "kron", "vdot", "vstack"]


def _with_axes(x: Array, ndim: int) -> Array:
    return np.reshape(x, (1,) * (ndim - np.ndim(x)) + np.shape(x))


def vstack(tup: Sequence[Array], *, dtype: Any = None) -> Array:
    return concat([_with_axes(x, 2) for x in tup], dtype=dtype)


def hstack(tup: Sequence[Array], *, dtype: Any = None) -> Array:
    return concat([_with_axes(x, 1) for x in tup], int(np.ndim(tup[0]) > 1), dtype=dtype)


def column_stack(tup: Sequence[Array]) -> Array:
    return concat([np.reshape(x, (-1, 1)) if np.ndim(x) < 2 else x for x in tup], 1)


def block(arrays: Any) -> Array:
    def measure(part: Any) -> tuple[int, int]:
        """The depth of its lists, and the most axes of any array in them."""
        if not isinstance(part, list):
            return 0, np.ndim(part)
        depths, ranks = zip(*map(measure, part), strict=True) if part else ((), ())
        if len(set(depths)) != 1:
            raise ValueError("block needs lists that are not empty, and are all equally deep")
        return depths[0] + 1, max(ranks)

    def join(part: Any, depth: int) -> Array:
        if depth == 0:
            return _with_axes(part, ndim)
        return concat([join(each, depth - 1) for each in part], -depth)

    depth, rank = measure(arrays)
    ndim = max(depth, rank)
    return join(arrays, depth) if depth else arrays.copy()


def diag(v: Array, k: int = 0) -> Array:
    if v.ndim not in (1, 2):
        raise ValueError(f"diag takes a vector or a matrix, not shape {v.shape}")
    if v.ndim == 2:
        return v.diagonal(k)
    matrix = _core.zeros((len(v) + abs(k),) * 2, v.dtype, device=v.device)
    matrix._diagonals(k)[...] = v
    return matrix


@composed(2)
def kron(a: Array, b: Array, /) -> Array:
    a, b = _with_axes(a, b.ndim), _with_axes(b, a.ndim)
    product = a[(slice(None), None) * a.ndim] * b[(None, slice(None)) * b.ndim]
    return product.reshape([m * n for m, n in zip(a.shape, b.shape, strict=True)])


def inner(a: Array, b: Array, /) -> Array:
    return (
        tensordot(a, b, axes=((-1,), (-1,))) if np.ndim(a) and np.ndim(b) else _core.multiply(a, b)
    )


def vdot(a: Array, b: Array, /) -> Array:
    return _core.matmul(np.conj(np.ravel(a)), np.ravel(b))
