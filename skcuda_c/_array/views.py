"""The same elements in another arrangement."""

from typing import Any

import numpy as np

from skcuda_c import _core
from skcuda_c._array.arguments import (
    Array,
    Axes,
    along,
    axes_of,
    axis_of,
    composed,
    documented,
    integers,
)
from skcuda_c._core import DeviceArray

__all__ = [
    "broadcast_arrays",
    "broadcast_shapes",
    "diagonal",
    "expand_dims",
    "flip",
    "imag",
    "matrix_transpose",
    "moveaxis",
    "permute_dims",
    "real",
    "reshape",
    "squeeze",
    "unstack",
]


def broadcast_shapes(*shapes: tuple[int, ...]) -> tuple[int, ...]:
    """Find the shape to which some shapes broadcast.

    Parameters
    ----------
    *shapes : tuples of ints
        The shapes.

    Returns
    -------
    tuple of ints
        Their common shape. It is a ``ValueError`` if they have none.

    Examples
    --------
    >>> sk.broadcast_shapes((5, 1, 3), (4, 1))
    (5, 4, 3)
    """
    return np.broadcast_shapes(*shapes)


@composed(None)
def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    """Broadcast arrays to their common shape.

    Parameters
    ----------
    *arrays : array_like
        Arrays of any library.
    $stream

    Returns
    -------
    tuple of arrays
        A read-only view of each `DeviceArray`, or new arrays of any other library.

    Examples
    --------
    >>> [x.shape for x in sk.broadcast_arrays(sk.ones((2, 1)), sk.ones(3))]
    [(2, 3), (2, 3)]
    """
    shape = broadcast_shapes(*(x.shape for x in arrays))
    return tuple(_core.broadcast_to(x, shape) for x in arrays)


@composed()
def diagonal(x: Array, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """Take a diagonal between two axes. For a stack, `linalg.diagonal` takes the last two.

    Parameters
    ----------
    $x
    offset : int, optional
        0 is the main diagonal, and 1 is the one above it.
    axis1, axis2 : int, optional
        The rows and the columns. They give way to one axis at the end.
    $stream

    Returns
    -------
    $view

    Examples
    --------
    >>> sk.diagonal(np.arange(6).reshape(2, 3), 1)
    array([1, 5])
    """
    return moveaxis(x, (axis1, axis2), (-2, -1))._diagonals(offset)


@composed()
def expand_dims(x: Array, /, axis: Axes = 0) -> Array:
    """Add axes of length 1.

    Parameters
    ----------
    $x
    axis : int or tuple of ints, optional
        Their places in the result.
    $stream

    Returns
    -------
    $view

    Examples
    --------
    >>> sk.expand_dims(sk.ones(3), (0, -1)).shape
    (1, 3, 1)
    """
    ndim = x.ndim + len(integers(axis))
    added = axes_of(axis, ndim)
    return x[tuple(None if each in added else slice(None) for each in range(ndim))]


@composed()
def flip(x: Array, /, axis: Axes | None = None) -> Array:
    """Reverse the order of the elements along some axes.

    Parameters
    ----------
    $x
    axis : int or tuple of ints, optional
        The default is all of them.
    $stream

    Returns
    -------
    $view

    Examples
    --------
    >>> sk.flip(np.arange(3))
    array([2, 1, 0])
    """
    flipped = axes_of(axis, x.ndim)
    return x[tuple(slice(None, None, -1 if each in flipped else 1) for each in range(x.ndim))]


@composed()
def imag(x: Array, /) -> Array:
    """Take the imaginary part of each element.

    Parameters
    ----------
    $x
    $stream

    Returns
    -------
    $view

    Examples
    --------
    >>> sk.imag(np.array([1 + 2j]))
    array([2.])
    """
    return x.imag


@composed()
def real(x: Array, /) -> Array:
    """Take the real part of each element.

    Parameters
    ----------
    $x
    $stream

    Returns
    -------
    $view

    Examples
    --------
    >>> sk.real(np.array([1 + 2j]))
    array([1.])
    """
    return x.real


@composed()
def matrix_transpose(x: Array, /) -> Array:
    """Transpose each matrix of a stack.

    Parameters
    ----------
    $x
    $stream

    Returns
    -------
    $view

    Examples
    --------
    >>> sk.matrix_transpose(sk.ones((5, 2, 3))).shape
    (5, 3, 2)
    """
    return x.mT


@composed()
def moveaxis(x: Array, source: Axes, destination: Axes, /) -> Array:
    """Move some axes to other places, and leave the rest in their order.

    Parameters
    ----------
    $x
    source, destination : int or tuple of ints
        Where those axes are, and where they go.
    $stream

    Returns
    -------
    $view

    Examples
    --------
    >>> sk.moveaxis(sk.ones((3, 4, 100)), -1, 0).shape
    (100, 3, 4)
    """
    sources, destinations = axes_of(source, x.ndim), axes_of(destination, x.ndim)
    if len(sources) != len(destinations):
        raise ValueError(f"source has {len(sources)} axes, but destination has {len(destinations)}")
    order = [axis for axis in range(x.ndim) if axis not in sources]
    for place, axis in sorted(zip(destinations, sources, strict=True)):
        order.insert(place, axis)
    return x.transpose(order)


@composed()
def permute_dims(x: Array, /, axes: Axes | None = None) -> Array:
    """Put the axes in another order.

    Parameters
    ----------
    $x
    axes : tuple of ints, optional
        For each axis of the result, the axis that it is now. By default the order is reversed.
    $stream

    Returns
    -------
    $view

    Examples
    --------
    >>> sk.permute_dims(sk.ones((2, 3, 4)), (2, 0, 1)).shape
    (4, 2, 3)
    """
    return x.transpose(axes)


@composed()
def _reshape(x: DeviceArray, shape: Any, copy: bool | None) -> DeviceArray:
    result = (x.copy() if copy else x).reshape(shape)
    if copy is False and x.size and result.ptr != x.ptr:
        raise ValueError(f"an array with strides {x.strides} needs a copy for that shape")
    return result


@documented
def reshape(x: Array, /, shape: Axes, *, copy: bool | None = None, stream: Any = None) -> Array:
    """Give the same elements, in C order, another shape.

    Parameters
    ----------
    $x
    shape : int or tuple of ints
        The new lengths. One may be -1, and is then worked out from the others.
    copy : bool, optional
        True makes a copy, and with False it is a ``ValueError`` if one is needed.
    $stream

    Returns
    -------
    array
        By default a view of a `DeviceArray` if its strides allow one, and otherwise a new array.

    Examples
    --------
    >>> sk.reshape(sk.arange(12), (-1, 2, 2)).shape
    (3, 2, 2)
    """
    if copy is False and not isinstance(x, DeviceArray):
        raise ValueError("copy=False needs a DeviceArray; asarray gives a view of any GPU array")
    return _reshape(x, shape, copy, stream=stream)


@composed()
def squeeze(x: Array, /, axis: Axes | None = None) -> Array:
    """Remove axes of length 1.

    Parameters
    ----------
    $x
    axis : int or tuple of ints, optional
        The default is all that have that length.
    $stream

    Returns
    -------
    $view

    Examples
    --------
    >>> sk.squeeze(sk.ones((1, 3, 1)), 0).shape
    (3, 1)
    """
    named = axes_of(axis, x.ndim)
    removed = [each for each in named if x.shape[each] == 1]
    if axis is not None and removed != named:
        raise ValueError(f"axis {axis} of shape {x.shape} does not have length 1")
    return x[tuple(0 if each in removed else slice(None) for each in range(x.ndim))]


@composed()
def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    """Split an array into its entries along an axis.

    Parameters
    ----------
    $x
    axis : int, optional
        The axis that the parts lack.
    $stream

    Returns
    -------
    tuple of arrays
        Views of a `DeviceArray`, or new arrays of any other library.

    Examples
    --------
    >>> sk.unstack(np.eye(2))
    (array([1., 0.]), array([0., 1.]))
    """
    axis = axis_of(axis, x.ndim)
    return tuple(x[along(axis, i)] for i in range(x.shape[axis]))
