"""Reductions, scans, sorts and indexing on the CPU device, for work that has been checked."""

import math
from typing import Any

import numpy as np

from skcuda_c._cpu import Array

Dtype = np.dtype[Any]
Axes = tuple[int, ...]


def _terms(x: Array, dtype: Dtype) -> tuple[Array, Any]:
    """They are rounded to the dtype, and float16 is then worked on in float32."""
    is_rounded = dtype == np.float16 or (x.dtype.kind == "c" and dtype.kind in "fiu")
    return x.astype(dtype) if is_rounded else x, np.float32 if dtype == np.float16 else dtype


def _in_lines(x: Array, along: Axes) -> Array:
    """Those axes become one, which comes last."""
    kept = [axis for axis in range(x.ndim) if axis not in along]
    count = math.prod(x.shape[axis] for axis in along)
    return x.transpose(*kept, *sorted(along)).reshape(*(x.shape[axis] for axis in kept), count)


@np.errstate(all="ignore")
def reduce(
    x: Array, out: Array, name: str, along: Axes, dtype: Dtype, correction: float, **_: Any
) -> None:
    count = math.prod(x.shape[axis] for axis in along)
    x, working = _terms(x, dtype)
    if name in ("sum", "prod"):
        values = getattr(x, name)(along, working)
    elif name == "mean":
        values = np.array(x.sum(along, working), np.result_type(working, float))
        for part in (values.real, values.imag) if dtype.kind == "c" else (values,):
            part /= count  # a complex division would mix an infinite part into the other
    elif name in ("var", "std"):
        is_defined = count > correction
        values = (
            getattr(x.astype(working, copy=False), name)(along, ddof=correction)
            if is_defined
            else np.nan
        )
    elif name in ("argmax", "argmin"):
        values = getattr(_in_lines(x, along), name)(-1)
    else:
        values = getattr(np, name)(x, along)
    np.copyto(out, np.reshape(values, out.shape) if np.ndim(values) else values, "unsafe")


@np.errstate(all="ignore")
def scan(
    x: Array, out: Array, name: str, along: Axes, dtype: Dtype, include_initial: bool, **_: Any
) -> None:
    x, working = _terms(x, dtype)
    lines = np.moveaxis(out, along[0], 0)
    lines[: int(include_initial)] = name == "prod"
    lines[int(include_initial) :] = getattr(np, f"cum{name}")(
        np.moveaxis(x, along[0], 0), 0, working
    )


def sort(
    x: Array,
    out: Array,
    along: Axes,
    descending: bool,
    gives_places: bool,
    flattens: bool,
    **_: Any,
) -> None:
    x, axis = (x.ravel(), 0) if flattens else (x, along[0])
    if descending:
        x, out = np.flip(x, axis), np.flip(out, axis)
    values = (np.argsort if gives_places else np.sort)(x, axis, "stable")
    out[...] = x.shape[axis] - 1 - values if gives_places and descending else values


def search(x1: Array, x2: Array, out: Array, side: Any) -> None:
    dtype = np.promote_types(x1.dtype, x2.dtype)
    out[...] = np.searchsorted(x1.astype(dtype, copy=False), x2.astype(dtype, copy=False), side)


def list_nonzero(mask: Array, _: Array, out: Array, count: int) -> None:
    out[...] = np.flatnonzero(mask)


@np.errstate(all="ignore")
def ramp(out: Array, count: int, start: Any, step: Any, dtype: Dtype) -> None:
    if dtype.kind in "fc":
        out.real = start[0].real + np.arange(count) * step[0].real
        if dtype.kind == "c":
            out.imag = start[0].imag + np.arange(count) * step[0].imag
    else:
        out[...] = start[1] + np.arange(count) * step[1]


def _key(x: Array, indices: Array, axes: int, axis: int, mode: str) -> tuple[Array, ...]:
    """An array for each axis of x. NumPy would wrap a huge unsigned index into range."""
    size = math.prod(x.shape[:axes])
    for index in (int(indices.min()), int(indices.max())) if mode == "raise" else ():
        if not -size <= index < size:
            named = f"axis {axis} with " if axis >= 0 else ""
            raise IndexError(f"index {index} is out of bounds for {named}size {size}")
    wide = indices.astype(f"{indices.dtype.kind}8")
    extent = wide.dtype.type(size)
    flat = np.clip(wide, 0, extent - wide.dtype.type(1)) if mode == "clip" else wide % extent
    # NumPy 2.4 unravels a large array wrongly if its last axis has one entry.
    places = np.unravel_index(flat.astype(np.intp).ravel(), x.shape[:axes] or 1)
    return *(each.reshape(flat.shape) for each in places), *np.indices(x.shape[axes:], sparse=True)


def gather(x: Array, indices: Array, out: Array, axes: int, axis: int, mode: str, **_: Any) -> None:
    if out.size:
        out[...] = (x if axes else x[None])[_key(x, indices, axes, axis, mode)]


def scatter(
    values: Array, indices: Array, x: Array, axes: int, axis: int, mode: str, adds: bool
) -> None:
    if values.size == 0:
        return
    key, target = _key(x, indices, axes, axis, mode), x if axes else x[None]
    if adds:
        with np.errstate(all="ignore"):
            np.add.at(target, key, values.astype(x.dtype))
    else:
        target[key] = values.astype(x.dtype)


def norm(x: Array, out: Array, order: str, number: float, along: Any, **_: Any) -> None:
    if x.size == 0 and not number < 0:
        out[...] = 0  # NumPy 1 has no maximum of nothing
        return
    x, along = (_in_lines(x, along), (-1,)) if order == "default" else (x, along)
    is_spectral = order == "nuc" or (abs(number) == 2 and len(along) == 2)
    spoiled = ~np.isfinite(x).all(along, keepdims=True) if is_spectral else np.False_
    kind: Any = {"number": number, "nuc": "nuc"}.get(order)
    with np.errstate(all="ignore"):
        values = np.linalg.norm(np.where(spoiled, 0, x) if spoiled.any() else x, kind, along, True)
    out[...] = np.where(spoiled, np.nan, values).reshape(out.shape)
