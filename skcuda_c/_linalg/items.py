"""Small steps on one matrix of a formula."""

from typing import Any

import numpy as np

import skcuda_c as sk
from skcuda_c._array.arguments import Array


def band(n: int) -> Array:
    """How far each element lies above the diagonal. It is computed, so it is no large constant."""
    places = sk.arange(n, dtype=np.int32)
    return places - places[:, None]


def with_diagonal(a: Array, diagonal: Any) -> Array:
    return sk.where(band(len(a)) == 0, diagonal, a)


def plus_identity(a: Array, factor: Any = 1.0) -> Array:
    return with_diagonal(a, a + factor)


def hermitian(a: Array, lower: bool) -> Array:
    """The matrix that one triangle and the real diagonal stand for."""
    a = a if lower else a.mH
    return with_diagonal(sk.where(band(len(a)) < 0, a, a.mH), a.real)


def largest(sizes: Array) -> Array:
    """Of magnitudes, of which there may be none."""
    return sizes.max() if sizes.size else sk.zeros((), sizes.dtype)


def norm(a: Array, p: Any) -> Array:
    """The sums are spelled out, so that they are fused."""
    if p in ("fro", "nuc"):
        return sk.linalg.norm(a, p)
    sums = abs(a).sum(0 if abs(p) == 1 else 1)
    return largest(sums) if p > 0 else sums.min()
