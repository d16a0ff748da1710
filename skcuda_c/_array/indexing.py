"""Indexing by masks and arrays of integers. Each key comes down to one array of flat indices."""

import contextlib
import math
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from skcuda_c import _core
from skcuda_c._array.arguments import Array, along, axis_of, beside, composed, stored
from skcuda_c._array.views import moveaxis
from skcuda_c._core import DeviceArray

__all__ = ["nonzero", "take", "take_along_axis"]

MASK_ROW = 512  # as in kernels/array/array.h
ALL = slice(None)


def flatnonzero(x: DeviceArray) -> DeviceArray:
    """It waits, to learn their number."""
    rows = x.size // MASK_ROW + 1
    mask = _core.empty(rows * MASK_ROW, bool, device=x.device)
    mask[x.size :] = False
    _core._copy(x, mask[: x.size].reshape(x.shape), dtype=bool)
    mask = mask.reshape(rows, MASK_ROW)
    ends = _core.cumulative_sum(_core.sum(mask, 1, np.int32))
    places: DeviceArray = _core._list_nonzero(mask, ends, int(ends[-1]))
    return places


@composed()
def nonzero(x: Array, /) -> tuple[Array, ...]:
    """Find the elements that are not zero. The call waits, to learn how many there are.

    Parameters
    ----------
    $x
    $stream

    Returns
    -------
    tuple of arrays
        For each axis, the int64 indices of those elements, in C order.

    Examples
    --------
    >>> sk.nonzero(np.array([[0, 5], [7, 0]]))
    (array([0, 1]), array([1, 0]))
    """
    if x.ndim == 0:
        raise ValueError("nonzero needs an array of at least one dimension")
    flat, later = flatnonzero(x), []
    for extent in x.shape[:0:-1]:
        later.append(flat % max(extent, 1))
        flat = flat // max(extent, 1)
    return flat, *reversed(later)


def _arranged(x: DeviceArray, axes: list[int], place: int, indices: DeviceArray) -> tuple[Any, Any]:
    """The first arguments of a gather or scatter, if the indices' axes follow `place` others."""
    others = [axis for axis in range(x.ndim) if axis not in axes]
    spread = x.transpose(axes + others)[(*[ALL] * (len(axes) + place), *[None] * indices.ndim)]
    return spread, indices[(..., *[None] * (len(others) - place))]


def _as_indices(indices: DeviceArray) -> DeviceArray:
    """NumPy makes floats of an empty list."""
    return indices.astype(np.int64) if indices.size == 0 or indices.dtype == bool else indices


@composed(2)
def take(
    x: Array, indices: Array, /, axis: int | None = None, out: Array = None, mode: str = "raise"
) -> Array:
    """Pick entries along an axis.

    Parameters
    ----------
    $x
    indices : array_like of ints
        Their places. A negative one counts from the end.
    axis : int, optional
        By default the indices count all the elements, in C order.
    $out
    mode : {"raise", "wrap", "clip"}, optional
        What an index out of range does. To raise ``IndexError`` the call must wait, so a `Graph`
        needs one of the others. "wrap" counts round and round. "clip" takes the nearest end, and
        so the start for any negative index.
    $stream

    Returns
    -------
    array
        The entries, with the axes of `indices` in place of `axis`.

    Examples
    --------
    >>> sk.take(np.array([10, 20, 30]), [2, 0])
    array([30, 10])
    """
    indices = _as_indices(indices)
    if axis is None:
        return stored(_core._gather(x, indices, x.ndim, -1, mode), out)
    axis = axis_of(axis, x.ndim)
    return stored(_core._gather(*_arranged(x, [axis], axis, indices), 1, axis, mode), out)


@composed(2)
def take_along_axis(x: Array, indices: Array, /, axis: int | None = -1) -> Array:
    """Pick elements from each line along an axis, by that line's own indices.

    Parameters
    ----------
    $x
    indices : array_like of ints
        It has as many axes as `x`, and they broadcast but for `axis`. `argsort` gives such an
        array. The call waits, to raise ``IndexError`` for one that is out of range.
    axis : int or None, optional
        With None, `x` is flattened first.
    $stream

    Returns
    -------
    array
        An element for each index.

    Examples
    --------
    >>> sk.take_along_axis(np.array([[1, 2], [3, 4]]), np.array([[1], [0]]))
    array([[2],
           [3]])
    """
    x, axis = (x.reshape(-1), 0) if axis is None else (x, axis_of(axis, x.ndim))
    if indices.dtype.kind not in "iu":
        raise IndexError(f"indices must be integers, not {indices.dtype}")
    if indices.ndim != x.ndim:
        raise ValueError(f"x has {x.ndim} dimensions, but indices has {indices.ndim}")
    return _core._gather(moveaxis(x, axis, 0)[along(axis + 1, None)], indices, 1, axis, "raise")


class _Pick(NamedTuple):
    """A mask or an array of integers in a key."""

    array: DeviceArray | np.ndarray[Any, Any]
    first: int  # of its axes, in the view that the rest of the key leaves
    named: int  # that axis in the indexed array

    @property
    def is_mask(self) -> bool:
        return bool(self.array.dtype == bool)

    @property
    def axes(self) -> range:
        return range(self.first, self.first + (self.array.ndim if self.is_mask else 1))


def _read(x: DeviceArray, item: Any) -> Any:
    """An int, a DeviceArray, an ndarray, or what it was."""
    if item is None or item is Ellipsis or isinstance(item, slice):
        return item
    if (
        hasattr(item, "__index__")
        and not hasattr(item, "__len__")
        and not isinstance(item, bool | np.bool_)
    ):
        return operator.index(item)
    is_listed = isinstance(item, list | tuple | range)
    is_readable = not isinstance(item, np.ndarray) and (
        hasattr(item, "__dlpack__") or hasattr(item, "__cuda_array_interface__")
    )
    array: Any = beside(x, item) if is_readable or _holds_arrays(item) else np.asarray(item)
    if array.dtype.kind not in "biu" and not (is_listed and array.size == 0):
        raise IndexError(
            "indices must be integers, slices, ..., None, or arrays of integers or bools, not"
            f" {array.dtype}"
        )
    return array if array.dtype.kind in "biu" else array.astype(np.int64)


def _holds_arrays(item: Any) -> bool:
    return isinstance(item, list | tuple) and any(
        isinstance(each, DeviceArray) or (type(each) is not int and _holds_arrays(each))
        for each in item
    )


def _width(item: Any) -> int:
    """How many axes of the array an item of a key stands for."""
    if isinstance(item, DeviceArray | np.ndarray) and item.dtype == bool:
        return item.ndim
    return item is not None and item is not Ellipsis


class _Key:
    """A view from the integers and slices of a key, and the arrays that pick from it."""

    def __init__(self, x: DeviceArray, key: Any) -> None:
        items = [_read(x, item) for item in (key if isinstance(key, tuple) else [key])]
        basic: list[Any] = []
        self.picks: list[_Pick] = []
        spare = x.ndim - sum(map(_width, items))
        made = named = 0
        starts = {}  # the view's axis at each item that NumPy counts as an array
        for position, item in enumerate(items):
            if isinstance(item, DeviceArray | np.ndarray | int):
                starts[position] = made
            if isinstance(item, DeviceArray | np.ndarray):
                is_new_axis = item.dtype == bool and item.ndim == 0
                self.picks.append(_Pick(item[None] if is_new_axis else item, made, named))
                basic += [None] if is_new_axis else [ALL] * _width(item)
                made += len(self.picks[-1].axes)
            else:
                basic.append(item)
                made += spare if item is Ellipsis else not isinstance(item, int)
            named += spare if item is Ellipsis else _width(item)
        self.view = x[(*basic,) if any(each is ... for each in basic) else (*basic, ...)]
        for pick in self.picks:
            if pick.is_mask and pick.array.shape != self._extents(pick):
                raise IndexError(
                    f"a mask of shape {pick.array.shape} does not match the axes from {pick.named}"
                    f" on, of shape {x.shape}"
                )
        # The arrays' axes take their place if they stand together, and otherwise come first.
        is_together = not starts or max(starts) - min(starts) < len(starts)
        self.place = min(starts.values(), default=0) if is_together else 0
        self.axes = [axis for pick in self.picks for axis in pick.axes]
        # A mask names each element once, and is in range.
        self.is_one_mask = len(self.picks) == 1 and self.picks[0].is_mask

    def _extents(self, pick: _Pick) -> tuple[int, ...]:
        return self.view.shape[pick.axes.start : pick.axes.stop]

    def _indices(self, pick: _Pick) -> DeviceArray:
        """What is on the host is looked at there, which a formula needs."""
        array = pick.array
        if isinstance(array, DeviceArray):
            return flatnonzero(array) if pick.is_mask else array
        if _core._tracer():
            self._check_range(pick)
        places = np.flatnonzero(array) if pick.is_mask else array
        return beside(self.view, places[()])

    def _check_range(self, pick: _Pick) -> None:
        size = self.view.shape[pick.first]
        is_checked = not pick.is_mask and pick.array.size > 0
        for index in (int(pick.array.min()), int(pick.array.max())) if is_checked else ():
            if not -size <= index < size:
                message = f"index {index} is out of bounds for axis {pick.named} with size {size}"
                raise IndexError(message) from None

    def operands(self) -> tuple[Any, Any]:
        arrays = [self._indices(pick) for pick in self.picks]
        flat: Any = arrays[0]
        if len(arrays) > 1:
            shapes = [each.shape for each in arrays]
            try:
                np.broadcast_shapes(*shapes)
            except ValueError:
                raise IndexError(f"indices of shapes {shapes} do not broadcast together") from None
            flat = 0
            for pick, array in zip(self.picks, arrays, strict=True):
                flat = _core._ravel_index(
                    flat, array, math.prod(self._extents(pick)), dtype=np.int64
                )
        return _arranged(self.view, self.axes, self.place, flat)

    @property
    def options(self) -> tuple[Any, Any, Any]:
        return len(self.axes), self.picks[0].named, "clip" if self.is_one_mask else "raise"

    @contextlib.contextmanager
    def naming_bad_index(self) -> Iterator[None]:
        """A flat index no longer tells which of several arrays was out of range."""
        try:
            yield
        except IndexError:
            for pick in self.picks if len(self.picks) > 1 and not _core._tracer() else []:
                self._check_range(pick)
            raise


def select(x: DeviceArray, given: Any) -> Any:
    """x[given]"""
    key = _Key(x, given)
    with key.naming_bad_index():
        picked = _core._gather(*key.operands(), *key.options)
    # NumPy's x[i] is a view, so in a formula x[i][j] = y must not quietly change a copy.
    is_view = _core._tracer() and picked.ndim and all(pick.array.ndim == 0 for pick in key.picks)
    return _core.broadcast_to(picked, picked.shape) if is_view else picked


def assign(x: DeviceArray, given: Any, value: Any) -> None:
    """x[given] = value"""
    key, values = _Key(x, given), beside(x, value, x.dtype)
    if key.is_one_mask and values.ndim == 0:  # which needs no wait
        mask = key.picks[0].array[(..., *[None] * (key.view.ndim - key.axes[-1] - 1))]
        _core.where(mask, values, key.view, key.view)
        return
    with key.naming_bad_index():
        _core._scatter(*key.operands(), values, *key.options)


def add_at(x: DeviceArray, given: Any, value: Any) -> None:
    """numpy.add.at. The terms of one element are added in no fixed order."""
    is_weak = type(value) is int and x.dtype.kind in "iu"
    key, values = _Key(x, given), beside(x, value, x.dtype if is_weak else None)
    if not key.picks:
        _core.add(key.view, values, key.view)
        return
    with key.naming_bad_index():
        _core._scatter(*key.operands(), values, *key.options, True)
