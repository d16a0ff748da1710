"""The checks, errors and memory orders that this package's functions share."""

import contextlib
from collections.abc import Iterator

import numpy as np

from skcuda_c._core import DeviceArray
from skcuda_c.compat._arrays import Array, Call, order_of

FLOATING = tuple(map(np.dtype, ("float32", "float64", "complex64", "complex128")))


class LinAlgError(Exception):
    """A matrix could not be factorized. Unlike NumPy's, this is no kind of ValueError."""


@contextlib.contextmanager
def own_errors() -> Iterator[None]:
    try:
        yield
    except np.linalg.LinAlgError as error:
        # The rest of the message is about stacks and `status`, which callers here have not got.
        raise LinAlgError(str(error).partition(" (")[0]) from None


def choose(name: str, value: object, *choices: str) -> str:
    """The choice that `value` spells, in either case."""
    for choice in choices:
        if isinstance(value, str) and value.lower() == choice.lower():
            return choice
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def is_cula(lib: str) -> bool:
    return choose("lib", lib, "cusolver", "cula") == "cula"


def require_floating(**arrays: DeviceArray) -> None:
    for name, x in arrays.items():
        if x.dtype not in FLOATING:
            raise ValueError(
                f"{name} must be float32, float64, complex64 or complex128, not {x.dtype}"
            )


def require_one_dtype(**arrays: DeviceArray) -> None:
    require_floating(**arrays)
    if len({x.dtype for x in arrays.values()}) > 1:
        found = ", ".join(f"{name} is {x.dtype}" for name, x in arrays.items())
        raise ValueError(f"the dtypes must be the same, but {found}")


def require_matrix(x: DeviceArray, name: str = "a_gpu") -> None:
    require_floating(**{name: x})
    if x.ndim != 2:
        raise ValueError(f"{name} must be a matrix, but its shape is {x.shape}")


def require_square(x: DeviceArray) -> None:
    require_matrix(x)
    if x.shape[0] != x.shape[1]:
        raise ValueError(f"a_gpu must be square, but its shape is {x.shape}")


def as_vector(x: DeviceArray, name: str) -> DeviceArray:
    """A single row or column counts as one."""
    require_floating(**{name: x})
    if x.size and x.size != max(x.shape, default=1):
        raise ValueError(f"{name} must be a vector, but its shape is {x.shape}")
    return x.reshape(x.size)


def as_diagonal(d: DeviceArray, a: DeviceArray, axis: int) -> DeviceArray:
    """A vector that is as long as an axis of `a`, and of no wider a dtype."""
    require_floating(d_gpu=d)
    if not np.can_cast(d.dtype, a.dtype):
        raise ValueError(f"d_gpu is {d.dtype}, which a {a.dtype} result cannot hold")
    d = as_vector(d, "d_gpu")
    if d.size != a.shape[axis]:
        raise ValueError(f"d_gpu has {d.size} elements, but a_gpu has the shape {a.shape}")
    return d


def destination(call: Call, array: Array, overwrite: bool) -> DeviceArray:
    """Where a result goes that is laid out as the operand `array`: there, or in a new array."""
    x = call.view(array)
    return call.writable(array) if overwrite else call.new(x.shape, x.dtype, order_of(x))


def as_lapack_reads(a: DeviceArray) -> DeviceArray:
    """The matrix that a column-major routine finds in the memory of a square one."""
    return a if order_of(a) == "F" else a.T
