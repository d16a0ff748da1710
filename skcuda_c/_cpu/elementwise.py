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


def _complex(real: Any, imag: Any) -> Array:
    """Arithmetic would mix an infinite part into the other."""
    z = np.empty(np.shape(real), complex)
    z.real, z.imag = real, imag
    return z


def _sign(z: Array) -> Any:
    largest = np.maximum(abs(z.real), abs(z.imag))
    x, y = (np.where(np.isinf(part), np.sign(part), part / largest) for part in (z.real, z.imag))
    size = np.where(np.isinf(z.real) & np.isinf(z.imag), np.nan, np.hypot(x, y))
    return np.where(z == 0, 0, _complex(x / size, y / size))


def _expm1(z: Array) -> Any:
    whole = np.exp(z)
    return _complex(np.where(abs(z.real) < 1, np.expm1(z).real + 0.0, whole.real - 1), whole.imag)


def _log1p(z: Array) -> Any:
    x, y = z.real, z.imag
    whole = np.log(_complex(1 + x, y))
    return _complex(
        np.where(abs(z) < 0.5, np.log1p(x * (2 + x) + y * y) / 2, whole.real), whole.imag
    )


def _tanh(z: Array) -> Any:
    value = np.tanh(z)
    return _complex(value.real, np.where(np.isinf(z.real), np.copysign(0, z.imag), value.imag))


def _tan(z: Array) -> Any:
    value = _tanh(_complex(z.imag, z.real))
    return _complex(value.imag, value.real)


# NumPy's lose digits, or have other special values than the standard's. These work in complex128.
COMPLEX_FORMS = {"expm1": _expm1, "log1p": _log1p, "sign": _sign, "tan": _tan, "tanh": _tanh}


def _power(x: Array, y: Array) -> Any:
    """For a repeated 0.5 NumPy takes the square root, which differs at -0 and minus infinity."""
    return np.power(np.where((y == 0.5) & ((x == 0) | np.isinf(x)), abs(x), x), y)


def _integer_reciprocal(x: Array) -> Any:
    """NumPy leaves that of zero to the processor."""
    return np.where(x == 0, x, np.reciprocal(x))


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
    function: Any = OTHERS.get(name) or getattr(np, NUMPY_NAMES.get(name, name))
    count = getattr(function, "nin", 3 if name in ("clip", "ravel_index", "where") else 1)
    loop = [options[f"{letter}_dtype"] for letter in "abc"[:count]]
    inputs = [_input(arrays[i], loop[i], options[f"{'abc'[i]}_number"]) for i in range(count)]
    if name == "copy":
        return partial(np.copyto, out, inputs[0], "unsafe")
    if dtype.kind == "i" and name == "pow" and out.size and inputs[1].min() < 0:
        # NumPy raises this only after it has written the elements before.
        raise ValueError("integers to negative integer powers are not allowed")
    if dtype.kind == "c" and name in COMPLEX_FORMS:
        function, loop = COMPLEX_FORMS[name], [complex]
    elif dtype.kind == "f" and name == "pow" and (inputs[1] == 0.5).any():
        function = _power
    elif dtype.kind in "iu" and name == "reciprocal":
        function = _integer_reciprocal
    elif name not in OTHERS:
        # NumPy compares int64 with uint64 exactly, but finds that loop by no signature.
        types = {"signature": (*loop, dtype)} if loop[0] == loop[-1] else {}
        return partial(function, *inputs, out=out, casting="unsafe", **types)
    with np.errstate(all="ignore"):
        values = function(
            *(x.astype(each, copy=False) for x, each in zip(inputs, loop, strict=True))
        )
        return partial(np.copyto, out, np.asarray(values).astype(dtype, copy=False), "unsafe")
