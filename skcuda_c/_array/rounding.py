"""The elementwise functions whose arguments are more than operands."""

import functools
import operator
from typing import Any

import numpy as np

from skcuda_c import _core
from skcuda_c._array.arguments import Array, composed, documented, stored
from skcuda_c._array.dtypes import iinfo, result_type
from skcuda_c._array.indexing import nonzero

__all__ = ["clip", "round"]


@documented
def clip(
    x: Array,
    /,
    min: Any = None,
    max: Any = None,
    out: Array = None,
    *,
    stream: Any = None,
    progress: bool = False,
) -> Array:
    """Limit each element to an interval.

    Parameters
    ----------
    $x
    min, max : scalar or array_like, optional
        The ends, which broadcast with `x`. One that is None sets no limit.
    $out
    $stream
    progress : bool, optional
        Show a bar while host data is streamed.

    Returns
    -------
    array
        ``minimum(maximum(x, min), max)``, so NaN wherever any of the three is.

    Examples
    --------
    >>> sk.clip(np.arange(5), 1, 3)
    array([1, 1, 2, 3, 3])
    """
    dtype = result_type(x) if hasattr(x, "dtype") else np.dtype(float)
    if dtype.kind in "iu":  # a limit that the dtype cannot reach is none
        min = None if type(min) is int and min <= iinfo(dtype).min else min
        max = None if type(max) is int and max >= iinfo(dtype).max else max
    options: Any = {"out": out, "stream": stream, "progress": progress or None}
    if max is None:
        return _core.maximum(x, x if min is None else min, **options)
    return _core.minimum(x, max, **options) if min is None else _core._clip(x, min, max, **options)


@composed()
def round(x: Array, /, decimals: int = 0, out: Array = None) -> Array:
    """Round each element to the nearest whole number, and a half to the even one.

    Parameters
    ----------
    $x
    decimals : int, optional
        Round to so many decimal places instead, as NumPy does: by scaling with a power of ten.
    $out
    $stream

    Returns
    -------
    array
        The rounded values, in the dtype of `x`.

    Examples
    --------
    >>> sk.round(np.array([0.5, 1.5, 2.6]))
    array([0., 2., 3.])
    """
    decimals = operator.index(decimals)
    if x.dtype.kind in "biu" and decimals >= 0:
        return stored(x.copy(), out)
    if decimals == 0:
        return _core._rint(x, out)
    if x.dtype.kind == "c":  # a complex product would mix an infinite part into the other
        result = _core.empty(x.shape, x.dtype, device=x.device)
        result.real, result.imag = round(x.real, decimals), round(x.imag, decimals)
        return stored(result, out)
    scale = 10.0 ** abs(decimals)
    rounded = _core._rint(x * scale) / scale if decimals > 0 else _core._rint(x / scale) * scale
    return stored(rounded.astype(x.dtype, copy=False), out)


@functools.wraps(_core.where, ["__doc__"])
def where(condition: Array, x1: Any = None, x2: Any = None, /, *out: Any, **options: Any) -> Any:
    if (x1 is None) != (x2 is None):
        raise ValueError("either both or neither of x1 and x2 must be given")
    if x1 is None:
        return nonzero(condition, *out, **options)
    return _core.where(condition, x1, x2, *out, **options)
