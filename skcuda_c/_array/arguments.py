"""What the functions that are composed in Python share: their operands, axes and docstrings."""

import contextlib
import functools
import inspect
import operator
from collections.abc import Callable, Iterable, Sequence
from string import Template
from typing import Any, SupportsIndex, TypeAlias, TypeVar

import numpy as np

from skcuda_c import _core
from skcuda_c._core import Device, DeviceArray

Array: TypeAlias = Any  # of any library
Axes: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Function: TypeAlias = Callable[..., Any]
F = TypeVar("F", bound=Function)

HOST_DATA = (np.ndarray, np.generic, int, float, complex, list, tuple)
LEGACY_STREAM = 1

TEXTS = {
    "x": "x : array_like\n    An array of any library.",
    "pair": "x1, x2 : array_like\n    Arrays of any library.",
    "out": "out : array, optional\n    Where to store the result. It must have the result's shape.",
    "device": "device : Device or int, optional\n    The default is the current device.",
    "stream": "stream : Stream, optional\n    The stream to queue the work on.",
    "square": "a : (..., n, n) array_like\n    A square matrix, or a stack of them.",
    "linalg_options": """stream : Stream, optional
    The stream to queue the work on.
status : bool, optional
    Return ``(result, status)``, and raise no error for a matrix that fails. ``status`` has one
    int32 for each matrix, which is 0 for success.
progress : bool, optional
    Show a bar while host data is streamed.""",
    "view": "array\n    A view of a `DeviceArray`, or a new array of any other library.",
}


def documented(function: F) -> F:
    """A line of the docstring that holds only ``$name`` stands for that text."""
    function.__doc__ = Template(inspect.cleandoc(function.__doc__ or "")).substitute(TEXTS)
    return function


def _home(arrays: Sequence[Array]) -> tuple[Array, Device | None]:
    """The operand that decides the result's kind, or None for NumPy; and the operands' device."""
    others = []
    for each in arrays:
        view, kind, _ = (
            (None, "numpy", 0) if isinstance(each, HOST_DATA) else _core._lend(each, False)
        )
        if view is not None:
            return None if kind == "numpy" else each, view.device
        others += [each] if kind != "numpy" else []
    return next(iter(others), None), None


def _deliver(result: Any, model: Array) -> Any:
    if isinstance(result, tuple):
        items = [_deliver(each, model) for each in result]
        return getattr(type(result), "_make", tuple)(items)
    if isinstance(model, DeviceArray) or _core._tracer():
        return result
    return result.get()[()] if model is None else _core._copy_like(model, result)


def _operand(value: Any, device: Device | None, dtype: Any = None) -> DeviceArray:
    """A number is not uploaded, so a Graph can hold it."""
    if isinstance(value, int | float | complex | np.generic):
        return _core.full((), value, dtype, device=device)
    return _core.asarray(value, dtype, device=device if isinstance(value, HOST_DATA) else None)


def composed(
    count: int | None = 1, listed: bool = False, weak: bool = False
) -> Callable[[Function], Function]:
    """For a function of DeviceArrays, which are its first `count` arguments or else all of them.

    If they are `listed`, its first argument is a sequence of them. It then takes any library's
    arrays, gives that library's, and takes ``stream``. In a `weak` pair, a Python number takes the
    precision of a floating-point array.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        names = list(signature.parameters)

        def on_any_arrays(arrays: list[Array], args: Any, stream: Any, kwargs: Any) -> Any:
            model, device = _home(arrays)
            with contextlib.ExitStack() as blocks:
                if stream is not None:
                    blocks.enter_context(_core._pick_stream(device, stream, LEGACY_STREAM))
                ours = [_operand(x, device) for x in arrays]
                for i, x in enumerate(arrays if weak else []):
                    other = ours[i - 1].dtype
                    if type(x) in (int, float, complex) and other.kind in "fc":
                        ours[i] = _operand(x, device, np.result_type(np.empty(0, other), type(x)()))
                leading = [ours] if listed else ours
                result = function(*leading, *args[len(leading) :], **kwargs)
                return result if out_of(args, kwargs) is not None else _deliver(result, model)

        def out_of(args: Any, kwargs: Any) -> Array:
            return (dict(zip(names, args, strict=False)) | kwargs).get("out")

        @functools.wraps(documented(function))
        def call(*args: Any, stream: Any = None, **kwargs: Any) -> Any:
            arrays = list(args[0] if listed and args else args[:count])
            if stream is None and all(type(each) is DeviceArray for each in arrays):
                return (
                    function(arrays, *args[1:], **kwargs) if listed else function(*args, **kwargs)
                )
            try:
                return on_any_arrays(arrays, args, stream, kwargs)
            except _core._TrackedError:
                if _core._tracer():
                    raise
            from skcuda_c._frameworks import calls

            calls.refuse(function, out=out_of(args, kwargs), stream=stream)
            return calls.call(call, args, kwargs)

        stream = inspect.Parameter("stream", inspect.Parameter.KEYWORD_ONLY, default=None)
        call.__signature__ = signature.replace(parameters=[*signature.parameters.values(), stream])  # type: ignore[attr-defined]
        return call

    return decorate


def stored(result: DeviceArray, out: Array) -> Array:
    """The result, or `out` with its values."""
    if out is None:
        return result
    if tuple(getattr(out, "shape", result.shape)) != result.shape:
        raise ValueError(f"out has shape {tuple(out.shape)}, but the result has {result.shape}")
    return _core._copy(result, out, dtype=result.dtype)


def beside(x: DeviceArray, value: Any, dtype: Any = None) -> DeviceArray:
    """A further operand on the device of x."""
    return _operand(value, x.device, dtype)


def axis_of(axis: SupportsIndex, ndim: int) -> int:
    """Counted from the start."""
    axis = operator.index(axis)
    if not -ndim <= axis < ndim:
        raise np.exceptions.AxisError(axis, ndim)
    return axis % ndim


def integers(values: Axes) -> list[int]:
    is_listed = isinstance(values, Iterable) and getattr(values, "ndim", 1) > 0
    return list(map(operator.index, values if is_listed else [values]))  # type: ignore[arg-type]


def axes_of(axes: Axes | None, ndim: int) -> list[int]:
    """Distinct axes, where None means all."""
    found = list(range(ndim)) if axes is None else [axis_of(each, ndim) for each in integers(axes)]
    if len(set(found)) < len(found):
        raise ValueError(f"an axis is repeated in {axes}")
    return found


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """The key that has this index for that axis."""
    return *[slice(None)] * axis, index
