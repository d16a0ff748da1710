"""Operations that a formula takes as the calls that they stand for, which it can fuse."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from skcuda_c import _core


def call_builtin(name: str, arguments: dict[str, Any], _parameters: str) -> Any:
    return globals()[name](**arguments)


def matmul_chain(operands: Sequence[Any], *, add: Any = None, out: Any = None, **_: Any) -> Any:
    """From the end that is a vector, if one is."""
    if np.ndim(operands[-1]) == 1 and all(np.ndim(x) <= 2 for x in operands):
        product = functools.reduce(lambda b, a: _core.matmul(a, b), reversed(operands))
    else:
        product = functools.reduce(_core.matmul, operands)
    return _core.positive(product, out) if add is None else _core.add(product, add, out)


def matrix_power(a: Any, n: int, *, status: bool = False, **_: Any) -> Any:
    a, n = _core.asarray(a), operator.index(n)
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise np.linalg.LinAlgError(f"matrix_power: a must be square, but has shape {a.shape}")
    info = _core.zeros(a.shape[:-2], np.int32)
    if n < 0:
        a, info = _core.inv(a, status=True) if status else (_core.inv(a), info)
    power = a if n else _core.broadcast_to(_core.eye(a.shape[-1], dtype=a.dtype), a.shape)
    for bit in f"{abs(n):b}"[1:]:
        power = power @ power @ a if bit == "1" else power @ power
    return (power.copy(), info) if status else power.copy()


def _searchsorted(x1: Any, x2: Any, side: str) -> Any:
    """By halving. NaN comes last."""
    if x1.ndim != 1 or side not in ("left", "right"):
        raise ValueError("searchsorted needs a vector, and the side 'left' or 'right'")

    def precedes(a: Any, b: Any) -> Any:
        return (a < b) | ((a == a) & (b != b))

    count = _core.zeros(x2.shape, np.int64)
    for bit in reversed(range(len(x1).bit_length())):
        last = count + (2**bit - 1)
        value = _core._gather(x1, last, 1, 0, "clip")
        is_before = precedes(value, x2) if side == "left" else ~precedes(x2, value)
        count = _core.where(is_before & (last < len(x1)), last + 1, count)
    return count
