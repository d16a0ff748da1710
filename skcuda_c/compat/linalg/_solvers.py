"""Inverses, determinants and Cholesky's factorization."""

from typing import Any

import numpy as np

import skcuda_c as sk
from skcuda_c._core import DeviceArray
from skcuda_c.compat._arrays import Array, Call, scalar
from skcuda_c.compat.linalg._rules import (
    LinAlgError,
    as_lapack_reads,
    choose,
    destination,
    is_cula,
    own_errors,
    require_matrix,
    require_one_dtype,
    require_square,
)


def _check_pivots(ipiv: DeviceArray | None, n: int) -> None:
    if ipiv is not None and (ipiv.dtype != np.int32 or ipiv.size < n):
        raise ValueError(
            f"ipiv_gpu must be int32 with at least {n} elements, not {ipiv.dtype} {ipiv.shape}"
        )


def inv(
    a_gpu: Array, overwrite: bool = False, ipiv_gpu: Array = None, lib: str = "cusolver"
) -> Array:
    """The inverse; with ``overwrite``, in ``a_gpu``. A singular matrix raises `LinAlgError`.

    ``ipiv_gpu`` is checked, but not needed.
    """
    is_cula(lib)
    with Call(a_gpu, ipiv_gpu) as call, own_errors():
        a, ipiv = call.views
        require_square(a)
        _check_pivots(ipiv, len(a))
        result = destination(call, a_gpu, overwrite)
        result[...] = sk.linalg.inv(a)
        return call.deliver(result)


def pinv(a_gpu: Array, rcond: float = 1e-15, lib: str = "cusolver") -> Array:
    """The pseudoinverse. Singular values up to ``rcond`` times the largest count as zero."""
    is_cula(lib)
    with Call(a_gpu) as call, own_errors():
        (a,) = call.views
        require_matrix(a)
        return call.deliver(sk.linalg.pinv(a, rcond))


def det(
    a_gpu: Array,
    overwrite: bool = False,
    workspace_gpu: Array = None,
    ipiv_gpu: Array = None,
    handle: int | None = None,
    lib: str = "cusolver",
) -> Any:
    """The determinant, as a host scalar. ``a_gpu`` is never changed, and no workspace is needed.

    A singular matrix gives 0, but with ``lib='cula'`` raises `LinAlgError`.
    """
    refuses_singular = is_cula(lib)
    with Call(a_gpu, ipiv_gpu, handle=handle) as call:
        a, ipiv = call.views
        require_square(a)
        _check_pivots(ipiv, len(a))
        value = scalar(sk.linalg.det(a))
        # A product of small pivots can be 0 too.
        if refuses_singular and value == 0 and scalar(sk.linalg.slogdet(a).sign) == 0:
            raise LinAlgError("det: the matrix is singular")
        return value


def _is_lower(uplo: str | int) -> bool:
    """cuBLAS's fill modes, 0 and 1, stand for the letters."""
    letters: dict[str | int, str] = {0: "L", 1: "U"}
    return choose("uplo", letters.get(uplo, uplo), "L", "U") == "L"


def _factorize(call: Call, a_gpu: Array, lower: bool) -> tuple[DeviceArray, DeviceArray]:
    """The writable matrix that `lower` speaks of, and its factor."""
    a = call.writable(a_gpu)
    require_square(a)
    a = as_lapack_reads(a)
    with own_errors():
        return a, sk.linalg.cholesky(a, upper=not lower)


def _replace_triangle(a: DeviceArray, factor: DeviceArray, lower: bool) -> None:
    sk.add(sk.triu(a, 1) if lower else sk.tril(a, -1), factor, a)


def cho_factor(a_gpu: Array, uplo: str = "L", lib: str = "cusolver") -> None:
    """Replace one triangle of a positive definite matrix by its Cholesky factor.

    The other is neither read nor changed. ``uplo`` speaks of column-major memory, so in C order
    'L' is the upper triangle, which becomes the U of ``a = U.conj().T @ U``.
    """
    is_cula(lib)
    lower = _is_lower(uplo)
    with Call(a_gpu) as call:
        _replace_triangle(*_factorize(call, a_gpu, lower), lower)


def cholesky(a_gpu: Array, uplo: str = "L", lib: str = "cusolver") -> None:
    """As `cho_factor`, but the other triangle becomes zero."""
    is_cula(lib)
    with Call(a_gpu) as call:
        a, factor = _factorize(call, a_gpu, _is_lower(uplo))
        a[...] = factor


def cho_solve(a_gpu: Array, b_gpu: Array, uplo: str = "L", lib: str = "cusolver") -> None:
    """Apply `cho_factor` to ``a_gpu``, and replace ``b_gpu`` by the x of ``a @ x = b``.

    The memory of ``a_gpu`` is read by columns. So in C order the system is that of ``a.T``, which
    differs only for a complex matrix.
    """
    is_cula(lib)
    lower = _is_lower(uplo)
    with Call(a_gpu, b_gpu) as call:
        a, b = call.views[0], call.writable(b_gpu)
        require_one_dtype(a_gpu=a, b_gpu=b)
        if b.ndim not in (1, 2) or b.shape[:1] != a.shape[:1]:
            raise ValueError(f"b_gpu has the shape {b.shape}, which does not suit {a.shape}")
        a, factor = _factorize(call, a_gpu, lower)
        b[...] = sk.linalg.cho_solve((factor, lower), b)
        _replace_triangle(a, factor, lower)
