"""New arrays that are made of copies of others' parts."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from skcuda_c import _core
from skcuda_c._array.arguments import (
    Array,
    Axes,
    along,
    axis_of,
    beside,
    composed,
    integers,
    stored,
)
from skcuda_c._array.creation import arange
from skcuda_c._array.indexing import take
from skcuda_c._array.views import expand_dims

__all__ = ["concat", "diff", "repeat", "roll", "stack", "tile"]


@composed(listed=True)
def concat(
    arrays: Sequence[Array], /, axis: int | None = 0, out: Array = None, *, dtype: Any = None
) -> Array:
    """Join arrays along one of their axes.

    Parameters
    ----------
    arrays : sequence of array_like
        They may differ only in the length of that axis.
    axis : int or None, optional
        With None, they are flattened first.
    $out
    dtype : dtype, optional
        The default is the one to which they promote.
    $stream

    Returns
    -------
    array
        The joined array.

    Examples
    --------
    >>> sk.concat([np.ones(2), np.zeros(1)])
    array([1., 1., 0.])
    """
    if not arrays:
        raise ValueError("there must be at least one array to join")
    if axis is None:
        arrays, axis = [x.reshape(-1) for x in arrays], 0
    first = arrays[0]
    axis = axis_of(axis, first.ndim)
    before, after = first.shape[:axis], first.shape[axis + 1 :]
    for x in arrays:
        if (x.ndim, x.shape[:axis], x.shape[axis + 1 :]) != (first.ndim, before, after):
            raise ValueError(f"shapes {first.shape} and {x.shape} do not join along axis {axis}")
    promoted = np.result_type(*{x.dtype for x in arrays})
    if dtype is not None and not np.can_cast(promoted, dtype, "same_kind"):
        raise TypeError(f"arrays of {promoted} cannot be joined as {np.dtype(dtype)}")
    ends = [0, *itertools.accumulate(x.shape[axis] for x in arrays)]
    result = _core.empty(
        (*before, ends[-1], *after), promoted if dtype is None else dtype, device=first.device
    )
    for x, (start, stop) in zip(arrays, itertools.pairwise(ends), strict=True):
        result[along(axis, slice(start, stop))] = x
    return stored(result, out)


@composed(listed=True)
def stack(
    arrays: Sequence[Array], /, axis: int = 0, out: Array = None, *, dtype: Any = None
) -> Array:
    """Join arrays of one shape along a new axis.

    Parameters
    ----------
    arrays : sequence of array_like
        The entries.
    axis : int, optional
        The place of the new axis in the result.
    $out
    dtype : dtype, optional
        The default is the one to which they promote.
    $stream

    Returns
    -------
    array
        The joined array.

    Examples
    --------
    >>> sk.stack([np.ones(2), np.zeros(2)], axis=1)
    array([[1., 0.],
           [1., 0.]])
    """
    if len(shapes := {x.shape for x in arrays}) > 1:
        raise ValueError(f"arrays of shapes {sorted(shapes)} cannot be stacked")
    return concat([expand_dims(x, axis) for x in arrays], axis, out, dtype=dtype)


def join_nested(items: Any) -> Any:
    """For `asarray` of lists that hold DeviceArrays."""
    is_listed = isinstance(items, list | tuple)
    return stack([join_nested(each) for each in items]) if is_listed and items else items


@composed()
def diff(x: Array, /, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Array:
    """Subtract each element from the next along an axis.

    Parameters
    ----------
    $x
    n : int, optional
        How many times to do it.
    axis : int, optional
        The default is the last.
    prepend, append : scalar or array_like, optional
        Values to put before and after `x` first.
    $stream

    Returns
    -------
    array
        The differences. For bools they tell where neighbours differ.

    Examples
    --------
    >>> sk.diff(np.array([1, 4, 9]), prepend=0)
    array([1, 3, 5])
    """
    if n < 0:
        raise ValueError(f"n must not be negative, as {n} is")
    axis = axis_of(axis, x.ndim)
    edge = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    parts = [beside(x, each) for each in (prepend, x, append) if each is not None]
    if len(parts) > 1 and n > 0:
        x = concat([each if each.ndim else _core.broadcast_to(each, edge) for each in parts], axis)
    differ = _core.not_equal if x.dtype == bool else _core.subtract
    for _ in range(min(n, x.shape[axis])):
        x = differ(x[along(axis, slice(1, None))], x[along(axis, slice(-1))])
    return x


@composed()
def repeat(x: Array, repeats: Any, /, axis: int | None = None) -> Array:
    """Repeat each entry along an axis.

    Parameters
    ----------
    $x
    repeats : int or array_like of ints
        How often: one count for all, or one for each entry. With an array, the call waits.
    axis : int, optional
        By default `x` is flattened first.
    $stream

    Returns
    -------
    array
        A new array.

    Examples
    --------
    >>> sk.repeat(np.array([7, 8, 9]), [2, 0, 1])
    array([7, 7, 9])
    """
    x = x.reshape(-1) if axis is None or x.ndim == 0 else x
    axis = axis_of(0 if axis is None else axis, x.ndim)
    before, length, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    if not isinstance(repeats, int | np.integer):
        if _core._tracer() and not isinstance(repeats, _core.DeviceArray):  # the shape is static
            return take(x, np.arange(length).repeat(repeats), axis, mode="clip")
        repeats = beside(x, repeats)
        if repeats.size and repeats.dtype.kind not in "biu":
            raise TypeError(f"repeats must be integers, not {repeats.dtype}")
        if repeats.size != 1:
            if repeats.shape != (length,):
                raise ValueError(
                    f"repeats has shape {repeats.shape}, but the axis has {length} entries"
                )
            if length and repeats.min() < 0:
                raise ValueError("repeats must not be negative")
            ends = _core.cumulative_sum(repeats, dtype=np.int64)
            places = arange(ends[-1] if length else 0, device=x.device)
            return take(x, _core._searchsorted(ends, places, "right"), axis, mode="clip")
        repeats = repeats.item()
    if repeats < 0:
        raise ValueError("repeats must not be negative")
    copies = _core.broadcast_to(x[along(axis + 1, None)], (*before, length, int(repeats), *after))
    return copies.copy().reshape(*before, length * int(repeats), *after)


@composed()
def roll(x: Array, /, shift: Axes, axis: Axes | None = None) -> Array:
    """Move the elements along some axes, and bring those that pass the end round to the start.

    Parameters
    ----------
    $x
    shift : int or tuple of ints
        How far, for all the axes or for each.
    axis : int or tuple of ints, optional
        By default `x` is rolled as if it were flat.
    $stream

    Returns
    -------
    array
        A new array.

    Examples
    --------
    >>> sk.roll(np.arange(4), 1)
    array([3, 0, 1, 2])
    """
    if axis is None:
        return roll(x.reshape(-1), shift, 0).reshape(x.shape)
    shifts, axes = integers(shift), integers(axis)
    (count,) = np.broadcast_shapes(len(shifts), len(axes))
    result = x
    for i in range(count):
        each = axis_of(axes[i % len(axes)], x.ndim)
        cut = -shifts[i % len(shifts)] % max(x.shape[each], 1)
        result = concat(
            [result[along(each, slice(cut, None))], result[along(each, slice(cut))]], each
        )
    return result if count else x.copy()


@composed()
def tile(x: Array, repetitions: Axes, /) -> Array:
    """Repeat a whole array along each axis.

    Parameters
    ----------
    $x
    repetitions : int or tuple of ints
        How often, for the last axes. If there are more of them than axes, axes are added in front.
    $stream

    Returns
    -------
    array
        A new array.

    Examples
    --------
    >>> sk.tile(np.array([1, 2]), 2)
    array([1, 2, 1, 2])
    """
    counts = integers(repetitions)
    counts = [1] * (x.ndim - len(counts)) + counts
    pairs = list(zip(counts, (1,) * (len(counts) - x.ndim) + x.shape, strict=True))
    spread = x.reshape([extent for _, length in pairs for extent in (1, length)])
    copies = _core.broadcast_to(spread, [extent for pair in pairs for extent in pair]).copy()
    return copies.reshape([count * length for count, length in pairs])
