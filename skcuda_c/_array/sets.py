"""Searches in sorted arrays, and distinct values."""

from typing import Any, NamedTuple

import numpy as np

from skcuda_c import _core
from skcuda_c._array.arguments import Array, Function, beside, composed
from skcuda_c._array.indexing import flatnonzero, take
from skcuda_c._array.joining import diff
from skcuda_c._core import DeviceArray

__all__ = ["isin", "searchsorted", "unique_all", "unique_counts", "unique_inverse", "unique_values"]


@composed(2, weak=True)
def searchsorted(x1: Array, x2: Array, /, side: str = "left", sorter: Array = None) -> Array:
    """Find where values would go in a sorted vector.

    Parameters
    ----------
    x1 : array_like
        A vector in ascending order.
    x2 : scalar or array_like
        The values.
    side : {"left", "right"}, optional
        Whether a value goes before those that equal it, or after them.
    sorter : array_like of ints, optional
        The indices that sort `x1`, if it is not sorted itself.
    $stream

    Returns
    -------
    array
        An int64 index for each value.

    Examples
    --------
    >>> sk.searchsorted(np.array([1, 3, 5]), np.array([3, 6]))
    array([1, 3])
    """
    if sorter is not None:
        sorter = beside(x1, sorter)
        if sorter.shape != x1.shape:
            raise ValueError(f"sorter has shape {sorter.shape}, but x1 has shape {x1.shape}")
        x1 = take(x1, sorter, 0)
    return _core._searchsorted(x1, x2, side)


@composed(2, weak=True)
def isin(x1: Array, x2: Array, /, *, invert: bool = False) -> Array:
    """Tell whether each element is among some values.

    Parameters
    ----------
    x1 : scalar or array_like
        The elements.
    x2 : scalar or array_like
        The values, in any shape.
    invert : bool, optional
        Tell instead whether it is not among them.
    $stream

    Returns
    -------
    array
        Bools in the shape of `x1`.

    Examples
    --------
    >>> sk.isin(np.array([1, 2, 3]), [3, 1])
    array([ True, False,  True])
    """
    if x2.size == 0:
        return _core.full(x1.shape, bool(invert), device=x1.device)
    # int64 and uint64 would be searched as floats, which cannot tell large ones apart.
    is_mixed = {x1.dtype.kind, x2.dtype.kind} == {"i", "u"} and np.result_type(
        x1.dtype, x2.dtype
    ).kind == "f"
    keys = [x.astype(np.int64, copy=False) if is_mixed else x for x in (x1, x2)]
    values = _core.sort(keys[1], None)
    found = take(values, _core._searchsorted(values, keys[0], "left"), mode="clip") == keys[0]
    found = found & (keys[0] >= 0) if is_mixed else found
    return ~found if invert else found


def unique(x: DeviceArray, fields: tuple[str, ...], equal_nan: bool = False) -> list[DeviceArray]:
    """Those of values, indices, inverse_indices and counts that are named."""
    needs_order = "indices" in fields or "inverse_indices" in fields
    order = _core.argsort(x, None) if needs_order else None
    ordered = take(x, order, mode="clip") if needs_order else _core.sort(x, None)
    is_first = _core.ones(x.size, bool, device=x.device)
    _core.not_equal(ordered[1:], ordered[:-1], is_first[1:])
    if equal_nan:
        is_first[1:] &= ~_core.isnan(ordered[:-1])
    starts = flatnonzero(is_first)

    def invert() -> DeviceArray:
        inverse = _core.empty(x.size, np.int64, device=x.device)
        _core._scatter(inverse[:, None], order, _core.cumulative_sum(is_first) - 1, 1, 0, "clip")
        return inverse.reshape(x.shape)

    makers: dict[str, Function] = {
        "values": lambda: take(ordered, starts, mode="clip"),
        "indices": lambda: take(order, starts, mode="clip"),
        "inverse_indices": invert,
        "counts": lambda: diff(starts, append=x.size),
    }
    return [makers[field]() for field in fields]


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


FIELDS = {
    "values": "The distinct values, in ascending order. Each NaN counts as distinct.",
    "indices": "Where each first occurs in the flattened `x`.",
    "inverse_indices": "For each element of `x`, its place among the values.",
    "counts": "How often each occurs.",
}

UNIQUE = """Find the distinct values of an array{more}. The call waits, to count them.

    Parameters
    ----------
    $x
    $stream

    Returns
    -------
{fields}

    Examples
    --------
    >>> sk.{name}(np.array([7, 3, 7])){example}
    """


def _define_unique(name: str, result: Any, more: str, example: str) -> Function:
    fields = result._fields if result else ("values",)

    def function(x: Array, /) -> Any:
        found = unique(x, fields)
        return result(*found) if result else found[0]

    described = "\n".join(f"    {field} : array\n        {FIELDS[field]}" for field in fields)
    function.__name__ = function.__qualname__ = name
    function.__doc__ = UNIQUE.format(name=name, more=more, fields=described, example=example)
    return composed()(function)


unique_values = _define_unique("unique_values", None, "", "\n    array([3, 7])")
unique_counts = _define_unique(
    "unique_counts", UniqueCountsResult, ", with their counts", ".counts\n    array([1, 2])"
)
unique_inverse = _define_unique(
    "unique_inverse",
    UniqueInverseResult,
    ", and which is where",
    ".inverse_indices\n    array([1, 0, 1])",
)
unique_all = _define_unique(
    "unique_all", UniqueAllResult, ", with their places and counts", ".indices\n    array([1, 0])"
)
