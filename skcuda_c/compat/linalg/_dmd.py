"""The dynamic mode decomposition, and the steps that its randomized forms share."""

import operator

import numpy as np

import skcuda_c as sk
from skcuda_c._core import DeviceArray
from skcuda_c.compat._arrays import Array, Call
from skcuda_c.compat.linalg._elements import powers
from skcuda_c.compat.linalg._rules import choose, own_errors, require_matrix

Triplets = tuple[DeviceArray, DeviceArray, DeviceArray]  # the leading part of an SVD: u, s and vh


def checked_rank(k: int | None, shape: tuple[int, ...]) -> int:
    """None is the most that a matrix of this shape can have. So is too large a k for its rows."""
    rows, columns = shape
    rank = columns if k is None else operator.index(k)
    if not 1 <= rank <= columns:
        raise ValueError(f"k must be from 1 to {columns}, not {rank}")
    return min(rank, rows)


def leading_triplets(x: DeviceArray, k: int) -> Triplets:
    u, s, vh = sk.linalg.svd(x, full_matrices=False)
    return u[:, :k], s[:k], vh[:k]


def snapshots_rank(a: DeviceArray, k: int | None) -> int:
    require_matrix(a)
    if a.shape[0] < 1 or a.shape[1] < 2:
        raise ValueError(f"a_gpu needs two columns and a row, but its shape is {a.shape}")
    return checked_rank(k, a[:, :-1].shape)


def is_exact(modes: str) -> bool:
    return choose("modes", modes, "exact", "standard") == "exact"


def decompose(
    call: Call,
    seen: DeviceArray,
    triplets: Triplets,
    exact: bool,
    with_amplitudes: bool,
    with_vandermonde: bool,
) -> tuple[Array, ...]:
    """Of the call's operand. `seen` is that or a sketch of it, and `triplets` of seen[:, :-1]."""
    (a,) = call.views
    u, s, vh = triplets
    weights = vh.mH / s
    advanced = seen[:, 1:] @ weights
    values, vectors = sk.linalg.eig(u.mH @ advanced)
    if seen is a:
        basis = advanced if exact else u
    else:
        basis = (a[:, 1:] if exact else a[:, :-1]) @ weights

    on_host = values.get()
    if a.dtype.kind == "f" and not on_host.imag.any():
        values, vectors = values.real, vectors.real
        on_host = on_host.real if (on_host.real >= 0).all() else on_host
    with np.errstate(divide="ignore"):
        rates = sk.asarray(np.log(on_host))

    modes = call.new(basis.shape, vectors.dtype, "F")
    sk.matmul(basis, vectors, modes)
    results = [call.deliver(modes)]
    if with_amplitudes:
        results.append(call.deliver(sk.linalg.lstsq(modes, a[:, 0])[0]))
    if with_vandermonde:
        results.append(powers(call, values, a.shape[1] - 1))
    return *results, call.deliver(rates)


def dmd(
    a_gpu: Array,
    k: int | None = None,
    modes: str = "exact",
    return_amplitudes: bool = False,
    return_vandermonde: bool = False,
    handle: int | None = None,
) -> tuple[Array, ...]:
    """``(f, b, v, omega)``, with ``b`` and ``v`` only on request: ``a[:, :-1] ≈ f @ diag(b) @ v``.

    The columns of ``a_gpu`` are snapshots at equal steps. Each of the ``k`` modes in ``f`` starts
    at its amplitude in ``b``, and a step multiplies it by ``exp(omega)``; ``v`` has those powers.
    'standard' modes lie in the span of the earlier snapshots, and 'exact' ones of the later.
    Matrices are in Fortran order. Real data give complex results if any mode oscillates.
    """
    exact = is_exact(modes)
    with Call(a_gpu, handle=handle) as call, own_errors():
        (a,) = call.views
        rank = snapshots_rank(a, k)
        triplets = leading_triplets(a[:, :-1], rank)
        return decompose(call, a, triplets, exact, return_amplitudes, return_vandermonde)
