"""Operations that a formula takes as the calls that they stand for, which it can fuse."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from skcuda_c import _core


def call(name: str, arguments: dict[str, Any]) -> Any:
    return globals()[name](**arguments)


def matmul_chain(operands: Sequence[Any], *, add: Any = None, out: Any = None, **_: Any) -> Any:
    """From the end that is a vector, if one is."""
    if np.ndim(operands[-1]) == 1 and all(np.ndim(x) <= 2 for x in operands):
        product = functools.reduce(lambda b, a: _core.matmul(a, b), reversed(operands))
    else:
        product = functools.reduce(_core.matmul, operands)
    return _core.positive(product, out) if add is None else _core.add(product, add, out)
