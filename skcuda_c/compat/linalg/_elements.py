"""Functions that move, keep or add up a matrix's elements."""

import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

import skcuda_c as sk
from skcuda_c._core import DeviceArray
from skcuda_c.compat._arrays import Array, Call, scalar
from skcuda_c.compat.linalg._rules import (
    as_diagonal,
    as_vector,
    destination,
    require_floating,
    require_matrix,
    require_square,
)


def transpose(a_gpu: Array, handle: int | None = None) -> Array:
    """The transpose, as a new matrix in C order."""
    with Call(a_gpu, handle=handle) as call:
        (a,) = call.views
        require_matrix(a)
        return call.deliver(a.T)


def hermitian(a_gpu: Array, handle: int | None = None) -> Array:
    """The conjugate transpose, as a new matrix in C order."""
    with Call(a_gpu, handle=handle) as call:
        (a,) = call.views
        require_matrix(a)
        return call.deliver(a.mH)


def conj(x_gpu: Array, overwrite: bool = False) -> Array:
    """The complex conjugate of an array of any shape; with ``overwrite``, in ``x_gpu``."""
    with Call(x_gpu) as call:
        (x,) = call.views
        require_floating(x_gpu=x)
        result = destination(call, x_gpu, overwrite)
        return call.deliver(sk.conj(x, result))


def _diagonal_matrix(call: Call, n: int, dtype: DTypeLike, values: DeviceArray | int) -> Array:
    result = call.new((n, n), dtype)
    result[...] = 0
    result.diagonal()[...] = values
    return call.deliver(result)


def diag(v_gpu: Array) -> Array:
    """The diagonal of a matrix, or the square matrix that has a vector as its diagonal."""
    with Call(v_gpu) as call:
        (v,) = call.views
        if v.ndim == 1:
            require_floating(v_gpu=v)
            return _diagonal_matrix(call, v.size, v.dtype, v)
        require_matrix(v, "v_gpu")
        return call.deliver(v.diagonal())


def eye(N: int, dtype: DTypeLike = np.float32) -> Array:
    """The identity matrix of order ``N``."""
    with Call() as call:
        return _diagonal_matrix(call, operator.index(N), dtype, 1)


def add_diag(
    d_gpu: Array, a_gpu: Array, overwrite: bool = False, handle: int | None = None
) -> Array:
    """The square ``a_gpu`` with ``d_gpu`` added to its diagonal; with ``overwrite``, in place."""
    with Call(a_gpu, d_gpu, handle=handle) as call:
        a, d = call.views
        require_square(a)
        d = as_diagonal(d, a, 0)
        result = destination(call, a_gpu, overwrite)
        if not overwrite:
            result[...] = a
        entries = result.diagonal()
        entries += d
        return call.deliver(result)


def _triangle(a_gpu: Array, lower: bool, k: int, overwrite: bool, handle: int | None) -> Array:
    with Call(a_gpu, handle=handle) as call:
        (a,) = call.views
        require_matrix(a)
        result = destination(call, a_gpu, overwrite)
        result[...] = (sk.tril if lower else sk.triu)(a, k)
        return call.deliver(result)


def tril(a_gpu: Array, overwrite: bool = False, handle: int | None = None) -> Array:
    """The matrix with zeros above its diagonal; with ``overwrite``, in place."""
    return _triangle(a_gpu, True, 0, overwrite, handle)


def triu(a_gpu: Array, k: int = 0, overwrite: bool = False, handle: int | None = None) -> Array:
    """The matrix with zeros below its ``k``-th diagonal; with ``overwrite``, in place."""
    # triu(a, True), written by analogy with tril, has always kept the main diagonal.
    return _triangle(a_gpu, False, 0 if isinstance(k, bool) else k, overwrite, handle)


def norm(x_gpu: Array, handle: int | None = None) -> Any:
    """The Euclidean length of all the elements, as a real host scalar."""
    with Call(x_gpu, handle=handle) as call:
        (x,) = call.views
        require_floating(x_gpu=x)
        return scalar(sk.linalg.norm(x))


def trace(x_gpu: Array, handle: int | None = None) -> Any:
    """The sum of a matrix's diagonal, as a host scalar."""
    with Call(x_gpu, handle=handle) as call:
        (x,) = call.views
        require_matrix(x, "x_gpu")
        return scalar(x.trace())


def powers(call: Call, x: DeviceArray, count: int) -> Array:
    result = call.new((x.size, count), x.dtype, "F")
    result[:, :1] = 1
    sk.broadcast_to(x[:, None], result[:, 1:].shape).cumprod(1, out=result[:, 1:])
    return call.deliver(result)


def vander(a_gpu: Array, n: int | None = None, handle: int | None = None) -> Array:
    """The matrix in Fortran order whose column j is ``a ** j``: square, or of ``n`` columns."""
    with Call(a_gpu, handle=handle) as call:
        a = as_vector(call.views[0], "a_gpu")
        return powers(call, a, a.size if n is None else operator.index(n))
