"""DeviceArray's methods that are not in C. Most are the functions of their names."""

import sys
from types import ModuleType
from typing import Any

import numpy as np

from skcuda_c import _core
from skcuda_c._array.arguments import Array, axis_of, documented
from skcuda_c._array.dtypes import VERSIONS
from skcuda_c._array.indexing import nonzero, take
from skcuda_c._array.joining import repeat
from skcuda_c._array.linalg import trace_between as trace
from skcuda_c._array.rounding import clip, round
from skcuda_c._array.views import diagonal, squeeze
from skcuda_c._core import (
    DeviceArray,
    all,
    any,
    argmax,
    argmin,
    argsort,
    max,
    mean,
    min,
    prod,
    std,
    sum,
    var,
)

__all__ = [
    "all",
    "any",
    "argmax",
    "argmin",
    "argsort",
    "clip",
    "diagonal",
    "max",
    "mean",
    "min",
    "nonzero",
    "prod",
    "repeat",
    "round",
    "squeeze",
    "std",
    "sum",
    "take",
    "trace",
    "var",
]

conjugate = DeviceArray.conj


def __array_namespace__(self: DeviceArray, /, *, api_version: str | None = None) -> ModuleType:
    if api_version not in (None, *VERSIONS):
        raise ValueError(f"api_version must be one of {VERSIONS}, not {api_version!r}")
    return sys.modules["skcuda_c"]


def no_imaginary_part(x: DeviceArray) -> DeviceArray:
    return _core.broadcast_to(_core.zeros((), x.dtype, device=x.device), x.shape)


def cumsum(self: Array, /, axis: int | None = None, dtype: Any = None, out: Array = None) -> Array:
    """As `cumulative_sum`, but by default over all the elements.

    Parameters
    ----------
    axis, dtype, out : optional
        With no axis, the array is flattened first.

    Returns
    -------
    DeviceArray
        The running sums.

    Examples
    --------
    >>> sk.ones((2, 2)).cumsum().get()
    array([1., 2., 3., 4.])
    """
    return _core.cumulative_sum(
        ravel(self) if axis is None else self, axis=axis, dtype=dtype, out=out
    )


def cumprod(self: Array, /, axis: int | None = None, dtype: Any = None, out: Array = None) -> Array:
    """As `cumulative_prod`, but by default over all the elements.

    Parameters
    ----------
    axis, dtype, out : optional
        With no axis, the array is flattened first.

    Returns
    -------
    DeviceArray
        The running products.

    Examples
    --------
    >>> sk.full(3, 2).cumprod().get()
    array([2, 4, 8])
    """
    return _core.cumulative_prod(
        ravel(self) if axis is None else self, axis=axis, dtype=dtype, out=out
    )


def dot(self: Array, b: Array, /, out: Array = None) -> Array:
    """NumPy's ``dot``, where it is the same as `matmul`.

    Parameters
    ----------
    b : array_like
        The right factor. It is a ``TypeError`` if it is a scalar, or a stack beside a matrix.
    out : array, optional
        Where to store the result.

    Returns
    -------
    DeviceArray
        The product.

    Examples
    --------
    >>> sk.ones(3).dot(sk.ones(3)).item()
    3.0
    """
    if 0 in (np.ndim(self), np.ndim(b)) or (np.ndim(self) > 1 and np.ndim(b) > 2):
        raise TypeError(
            "numpy.dot of a DeviceArray takes no scalars, and no stack on the right of a matrix;"
            " use * or @"
        )
    return _core.matmul(self, b, out)


def fill(self: DeviceArray, value: Any, /) -> None:
    """Set every element.

    Parameters
    ----------
    value : scalar
        The value.

    Examples
    --------
    >>> sk.empty(2).fill(7)
    """
    self[...] = value


def flatten(self: DeviceArray, /) -> DeviceArray:
    """Copy the elements into a vector, in C order.

    Returns
    -------
    DeviceArray
        A new vector.

    Examples
    --------
    >>> sk.eye(2).flatten().get()
    array([1., 0., 0., 1.])
    """
    return self.copy().reshape(-1)


def ravel(self: DeviceArray, /) -> DeviceArray:
    """Give the elements as a vector, in C order.

    Returns
    -------
    DeviceArray
        A view if the strides allow one, and otherwise a copy.

    Examples
    --------
    >>> sk.eye(2).ravel().shape
    (4,)
    """
    return self.reshape(-1)


def sort(self: DeviceArray, /, axis: int = -1) -> None:
    """Sort the array in place.

    Parameters
    ----------
    axis : int, optional
        The axis along which the elements ascend.

    Examples
    --------
    >>> x = sk.asarray([2, 1])
    >>> x.sort()
    >>> x.get()
    array([1, 2])
    """
    self[...] = _core.sort(self, axis_of(axis, self.ndim))


def swapaxes(self: DeviceArray, axis1: int, axis2: int, /) -> DeviceArray:
    """Exchange two axes.

    Parameters
    ----------
    axis1, axis2 : int
        The axes.

    Returns
    -------
    DeviceArray
        A view.

    Examples
    --------
    >>> sk.empty((2, 3, 4)).swapaxes(0, 2).shape
    (4, 3, 2)
    """
    order = list(range(self.ndim))
    first, second = axis_of(axis1, self.ndim), axis_of(axis2, self.ndim)
    order[first], order[second] = second, first
    return self.transpose(order)


@documented
def to_device(self: DeviceArray, device: Any, /, *, stream: Any = None) -> DeviceArray:
    """Move the array to a device. From one GPU to another, the values pass through the host.

    Parameters
    ----------
    device : Device or int
        Where it goes.
    $stream

    Returns
    -------
    DeviceArray
        The array itself if it is there already, and otherwise a copy.

    Examples
    --------
    >>> x = sk.ones(2)
    >>> x.to_device(x.device) is x
    True
    """
    return _core.asarray(self, device=device, stream=stream)


def tolist(self: DeviceArray, /) -> Any:
    """Download the elements as Python's numbers.

    Returns
    -------
    list
        Nested lists, or a number if the array has no dimensions.

    Examples
    --------
    >>> sk.arange(3).tolist()
    [0, 1, 2]
    """
    return self.get().tolist()
