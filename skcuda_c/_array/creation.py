"""Making arrays from numbers, or from other arrays."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from skcuda_c import _core
from skcuda_c._array.arguments import Array, Function, composed, documented
from skcuda_c._array.dtypes import iinfo
from skcuda_c._core import DeviceArray

__all__ = [
    "arange",
    "empty_like",
    "full_like",
    "linspace",
    "meshgrid",
    "ones_like",
    "tril",
    "triu",
    "zeros_like",
]


def _number(value: Any) -> Any:
    """Python's own, from any library's."""
    return value.item() if hasattr(value, "item") else value


@documented
def arange(
    start: Any,
    stop: Any = None,
    step: Any = 1,
    dtype: DTypeLike | None = None,
    *,
    device: Any = None,
) -> DeviceArray:
    """Make a vector of numbers that are a step apart.

    Parameters
    ----------
    start, stop : real numbers
        The first value, and the one before which they end. A single number is `stop`, from 0.
    step : real number, optional
        The difference between neighbours.
    dtype : dtype, optional
        The default is int64 if all three numbers are integers, and otherwise float64.
    $device

    Returns
    -------
    DeviceArray
        A new vector.

    Examples
    --------
    >>> sk.arange(1, 10, 4).get()
    array([1, 5, 9])
    """
    start, stop, step = map(_number, (0, start, step) if stop is None else (start, stop, step))
    is_whole = all(isinstance(each, int) for each in (start, stop, step))
    if not (is_whole or math.isfinite((stop - start) / step)):
        raise ValueError(f"the numbers from {start} to {stop} in steps of {step} cannot be counted")
    count = -((start - stop) // step) if is_whole else math.ceil((stop - start) / step)
    count = max(count, int(start < stop if step > 0 else start > stop))  # despite an underflow
    dtype = np.dtype((np.int64 if is_whole else np.float64) if dtype is None else dtype)
    ends = start, start + step if count > 1 else start
    first, second = ends if dtype.kind in "fc" else map(int, ends)
    if dtype.kind in "iu" and count > 0:
        limits = iinfo(dtype)
        for value in (first, first + (count - 1) * (second - first)):
            if not limits.min <= value <= limits.max:
                raise OverflowError(f"Python integer {value} out of bounds for {dtype}")
    # As NumPy's does, the step has the rounding of the second value.
    return _core._ramp(count, first, second - first, dtype, device)


@documented
def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    *,
    dtype: DTypeLike | None = None,
    device: Any = None,
) -> DeviceArray:
    """Make a vector of evenly spaced numbers.

    Parameters
    ----------
    start, stop : numbers
        The ends, which may be complex.
    num : int, optional
        How many there are.
    endpoint : bool, optional
        If false, `stop` is the value that would come after the last.
    dtype : dtype, optional
        The default is float64 or complex128. Integers are rounded down.
    $device

    Returns
    -------
    DeviceArray
        A new vector.

    Examples
    --------
    >>> sk.linspace(0, 1, 5).get()
    array([0.  , 0.25, 0.5 , 0.75, 1.  ])
    """
    start, stop, num = _number(start), _number(stop), operator.index(num)
    exact = np.dtype(complex if isinstance(start + stop, complex) else float)
    dtype = exact if dtype is None else np.dtype(dtype)
    step = (stop - start) / max(num - bool(endpoint), 1)
    values = _core._ramp(num, start, step, dtype if dtype.kind in "fc" else exact, device)
    if endpoint and num > 1:
        values[-1] = stop
    return values if dtype.kind in "fc" else _core.floor(values).astype(dtype)


def _like(make: Function, x: Array, dtype: Any, shape: Any, device: Any, *value: Any) -> Array:
    return make(
        x.shape if shape is None else shape,
        *value,
        x.dtype if dtype is None else dtype,
        device=x.device if device is None else device,
    )


LIKE = """Make an array {filled}, with the shape and dtype of another.

    Parameters
    ----------
    $x{value}
    dtype, shape, device : optional
        What to use in place of those of `x`.
    $stream

    Returns
    -------
    array
        A new array in C order.

    Examples
    --------
    >>> sk.{name}_like(np.eye(2, 3){example}).shape
    (2, 3)
    """


def _define_like(name: str, filled: str) -> Function:
    def like(x: Array, /, dtype: Any = None, *, shape: Any = None, device: Any = None) -> Array:
        return _like(getattr(_core, name), x, dtype, shape, device)

    like.__name__ = like.__qualname__ = f"{name}_like"
    like.__doc__ = LIKE.format(name=name, filled=filled, value="", example="")
    return composed()(like)


empty_like = _define_like("empty", "whose values are not set")
zeros_like = _define_like("zeros", "of zeros")
ones_like = _define_like("ones", "of ones")


def full_like(
    x: Array, /, fill_value: Any, dtype: Any = None, *, shape: Any = None, device: Any = None
) -> Array:
    return _like(_core.full, x, dtype, shape, device, fill_value)


full_like.__doc__ = LIKE.format(
    name="full",
    filled="of one value",
    value="\n    fill_value : scalar or array_like\n        The value.",
    example=", 7",
)
full_like = composed()(full_like)


@composed(None)
def meshgrid(*arrays: Array, indexing: str = "xy") -> tuple[Array, ...]:
    """Make the coordinates of each point of a grid.

    Parameters
    ----------
    *arrays : array_like
        The coordinates along each axis.
    indexing : {"xy", "ij"}, optional
        With "ij" the first array runs along the first axis. With "xy" it runs along the second, as
        x does in an image, and the second array along the first.
    $stream

    Returns
    -------
    tuple of arrays
        A new array of the grid's shape for each.

    Examples
    --------
    >>> sk.meshgrid(np.arange(3), np.arange(2))[0]
    array([[0, 1, 2],
           [0, 1, 2]])
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(arrays)))
    axes[:2] = axes[1::-1] if indexing == "xy" else axes[:2]
    shape = [arrays[axis].size for axis in axes]
    lines = (
        x.reshape(x.size, *[1] * (len(axes) - 1 - axis))
        for x, axis in zip(arrays, axes, strict=True)
    )
    return tuple(_core.broadcast_to(line, shape).copy() for line in lines)


def _triangle(x: DeviceArray, k: int, compare: Function) -> Array:
    if x.ndim == 0:
        raise ValueError(f"x, of shape {x.shape}, holds no matrix")
    rows, columns = (x.shape * 2)[-2:]  # as in NumPy, a vector stands for each row of a square
    k = max(-rows, min(operator.index(k), columns))
    is_kept = compare(
        arange(columns, device=x.device), arange(k, k + rows, device=x.device)[:, None]
    )
    return _core.where(is_kept, x, False)


@composed()
def tril(x: Array, /, k: int = 0) -> Array:
    """Clear the elements above a diagonal of each matrix.

    Parameters
    ----------
    $x
    k : int, optional
        The last diagonal to keep. 0 is the main one, and 1 is the one above it.
    $stream

    Returns
    -------
    array
        The lower triangles.

    Examples
    --------
    >>> sk.tril(np.ones((2, 2)))
    array([[1., 0.],
           [1., 1.]])
    """
    return _triangle(x, k, _core.less_equal)


@composed()
def triu(x: Array, /, k: int = 0) -> Array:
    """Clear the elements below a diagonal of each matrix.

    Parameters
    ----------
    $x
    k : int, optional
        The first diagonal to keep. 0 is the main one, and 1 is the one above it.
    $stream

    Returns
    -------
    array
        The upper triangles.

    Examples
    --------
    >>> sk.triu(np.ones((2, 2)), 1)
    array([[0., 1.],
           [0., 0.]])
    """
    return _triangle(x, k, _core.greater_equal)
