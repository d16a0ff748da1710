"""The ufuncs on the CPU device, for work that has been checked."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from skcuda_c._cpu import Array
from skcuda_c._scipy import require_scipy

# The standard's names that NumPy 1 lacks.
NUMPY_NAMES = {
    **{
        name: f"arc{name[1:]}"
        for name in ("acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh")
    },
    **{f"bitwise_{name}": name for name in ("invert", "left_shift", "right_shift")},
    "pow": "power",
}


def _whole(function: np.ufunc, x: Array) -> Any:
    return function(x) if x.dtype.kind == "f" else x


def _sign(x: Array) -> Any:
    """NumPy 1 has another for complex numbers."""
    if x.dtype.kind != "c" or np.sign(1j) == 1j:
        return np.sign(x)
    return np.where(x == 0, 0, x / abs(x))


def _special(name: str, part: Any, x: Array) -> Any:
    values = getattr(require_scipy("special"), name)(x.astype(np.promote_types(x.dtype, float)))
    return values[part]


def _ravel_index(flat: Array, index: Array, extent: Array) -> Any:
    is_bad = (flat < 0) | (index < -extent) | (index >= extent)
    return np.where(is_bad, 1 - 2**63, flat * extent + np.where(index < 0, index + extent, index))


# Those that are no ufunc of every NumPy.
OTHERS: dict[str, Callable[..., Any]] = {
    **{name: partial(_whole, getattr(np, name)) for name in ("ceil", "floor", "trunc")},
    "clip": lambda x, least, most: np.minimum(np.maximum(x, least), most),
    "cosine_integral": partial(_special, "sici", 1),
    "exp1": partial(_special, "exp1", ()),
    "expi": partial(_special, "expi", ()),
    "ravel_index": _ravel_index,
    "sign": _sign,
    "sine_integral": partial(_special, "sici", 0),
    "where": np.where,
}


def _input(array: Array | None, dtype: np.dtype[Any], number: tuple[complex, int]) -> Array:
    if array is None:
        value = {"c": number[0], "f": number[0].real}.get(dtype.kind, number[1])
        return np.array(value).astype(dtype)
    return array


def apply(*operands: Any, name: str, dtype: np.dtype[Any], **options: Any) -> Any:
    *arrays, out = operands
    function = OTHERS.get(name) or getattr(np, NUMPY_NAMES.get(name, name))
    count = getattr(function, "nin", 3 if name in ("clip", "ravel_index", "where") else 1)
    loop = [options[f"{letter}_dtype"] for letter in "abc"[:count]]
    inputs = [_input(arrays[i], loop[i], options[f"{'abc'[i]}_number"]) for i in range(count)]
    if name == "copy":
        return partial(np.copyto, out, inputs[0], "unsafe")
    if name not in OTHERS:
        return partial(function, *inputs, out, signature=(*loop, dtype), casting="unsafe")
    with np.errstate(all="ignore"):
        values = function(
            *(x.astype(each, copy=False) for x, each in zip(inputs, loop, strict=True))
        )
        return partial(np.copyto, out, np.asarray(values).astype(dtype, copy=False), "unsafe")
