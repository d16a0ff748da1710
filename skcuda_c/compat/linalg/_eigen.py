"""Eigenvalues and eigenvectors, in the forms that LAPACK's routines give them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import skcuda_c as sk
from skcuda_c._core import DeviceArray
from skcuda_c.compat._arrays import Array, Call, order_of, scalar
from skcuda_c.compat.linalg._rules import (
    as_lapack_reads,
    choose,
    is_cula,
    own_errors,
    require_square,
)

_LAPACK_THRESHOLD = 30  # the most roundings, for each row, that its tests allow a residual


class _Spectrum(NamedTuple):
    values: DeviceArray
    right: Any = None
    left: Any = None


def _is_hermitian(a: DeviceArray, cula: bool) -> bool:
    """Row by row, so that large entries cannot hide an asymmetry among small ones.

    True also of NaN, which the Hermitian solver can report on any CUDA.
    """
    if not a.size:
        return True
    # The largest magnitudes, since a sum of squares leaves the range long before the entries do.
    asymmetries, sizes = (abs(x).max(1).get() for x in (a - a.mH, a))
    epsilon = float(np.finfo(a.dtype).eps)
    # cuSOLVER's callers meant a Hermitian matrix, whatever rounding has done to it since. That
    # includes rows that hold nothing but the rounding errors of larger ones.
    noise = _LAPACK_THRESHOLD * epsilon * sizes.max()
    allowed = epsilon * sizes if cula else epsilon**0.5 * sizes + noise
    return not (asymmetries > allowed).any() or bool(np.isnan(asymmetries).any())


def _hermitian_spectrum(a: DeviceArray, with_vectors: bool) -> _Spectrum:
    if not with_vectors:
        return _Spectrum(sk.linalg.eigvalsh(a))
    values, vectors = sk.linalg.eigh(a)
    return _Spectrum(values, vectors, vectors)


def _left_null_vector(a: DeviceArray, value: complex) -> DeviceArray:
    shift = value if value.imag else value.real  # so that a real problem has a real answer
    u: DeviceArray = sk.linalg.svd(a - shift * sk.eye(len(a), dtype=a.dtype)).U
    return u[:, -1]


def _left_vectors(a: DeviceArray, values: NDArray[Any], right: DeviceArray) -> DeviceArray:
    """cuSOLVER computes none. The rows of the inverse pair up even where eigenvalues repeat."""
    left: DeviceArray = sk.linalg.inv(right, status=True)[0].mH.copy()
    with np.errstate(all="ignore"):  # the CPU device would warn of what is mended below
        left /= sk.linalg.norm(left, axis=0)
        residuals = sk.linalg.norm(a.mH @ left - left * values.conj(), axis=0).get()
        residuals /= sk.linalg.norm(left, axis=0).get()  # an overflow leaves a column of zeros
    bound = _LAPACK_THRESHOLD * len(a) * np.finfo(a.dtype).eps * scalar(sk.linalg.norm(a))
    # A matrix that is nearly defective has no basis that is fit to invert.
    is_poor = ~(residuals <= bound)
    for j, value in enumerate(values.tolist()):
        if a.dtype.kind == "f" and value.imag < 0:
            if is_poor[j - 1]:
                left[:, j] = left[:, j - 1].conj()
        elif is_poor[j]:
            left[:, j] = _left_null_vector(a, value)
    return left


def _packed(vectors: DeviceArray, values: NDArray[Any]) -> DeviceArray:
    """A conjugate pair's two columns become the real and imaginary parts of the first."""
    turns = np.where(values.imag < 0, 1j, 1).astype(vectors.dtype)
    return (vectors * turns).real


def _general_spectrum(a: DeviceArray, with_right: bool, with_left: bool, sort: bool) -> _Spectrum:
    if with_right or with_left:
        found, right = sk.linalg.eig(a)
    else:
        found, right = sk.linalg.eigvals(a), None
    values = found.get()
    vectors = [right, _left_vectors(a, values, right) if with_left else None]
    if a.dtype.kind == "f":
        vectors = [x if x is None else _packed(x, values) for x in vectors]
    if sort:
        order = np.argsort(values.real, kind="stable")  # which keeps conjugate pairs together
        values, vectors = values[order], [x if x is None else x[:, order] for x in vectors]
    return _Spectrum(sk.asarray(values), *vectors)


def eig(
    a_gpu: Array, jobvl: str = "N", jobvr: str = "V", imag: str = "F", lib: str = "cusolver"
) -> Any:
    """``(vr, w, vl)``, without the vectors whose job is 'N'. Two 'N' give ``w`` alone.

    The memory of ``a_gpu`` is read by columns, so in C order the vectors are those of ``a.T``.

    With ``lib='cusolver'``, the vectors have the memory order of ``a_gpu``, and in C order are
    rows. ``w`` ascends, and is real for a Hermitian matrix. With ``lib='cula'`` the vectors are
    the columns of arrays in Fortran order, and ``w`` has the dtype of ``a_gpu``.

    A real matrix that is not symmetric gives only the real parts of ``w``, unless ``imag='T'``.
    The two vectors of a conjugate pair are the real and imaginary parts of the first.
    """
    cula = is_cula(lib)
    with_left = choose("jobvl", jobvl, "N", "V") == "V"
    with_right = choose("jobvr", jobvr, "N", "V") == "V"
    with_imag = choose("imag", imag, "F", "T") == "T"
    with Call(a_gpu) as call, own_errors():
        (given,) = call.views
        require_square(given)
        a = as_lapack_reads(given)
        dtype = np.result_type(a.dtype, np.complex64) if with_imag else a.dtype
        if _is_hermitian(a, cula):
            values, right, left = _hermitian_spectrum(a, with_right or with_left)
            dtype = dtype if cula else values.dtype
        else:
            values, right, left = _general_spectrum(a, with_right, with_left, sort=not cula)
        if dtype.kind != "c":
            values = values.real
        in_rows = not cula and order_of(given) == "C"

        def returned(vectors: DeviceArray) -> Array:
            return call.deliver(vectors.T, "C") if in_rows else call.deliver(vectors, "F")

        results = [call.deliver(values, dtype=dtype)]
        if with_left:
            results.append(returned(left))
        if with_right:
            results.insert(0, returned(right))
        return tuple(results) if len(results) > 1 else results[0]
