"""Questions about dtypes, and about the namespace itself."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from skcuda_c import _core
from skcuda_c._array.arguments import Array, composed
from skcuda_c._core import Device

__all__ = [
    "__array_namespace_info__",
    "astype",
    "can_cast",
    "finfo",
    "iinfo",
    "isdtype",
    "result_type",
]

Dtype = np.dtype[Any]

VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")

# The standard's names for kinds of dtype, with NumPy's letters.
KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


class FloatInfo(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: Dtype

    @property
    def tiny(self) -> float:
        return self.smallest_normal


def _dtype_of(x: Any) -> Dtype:
    if isinstance(getattr(x, "dtype", None), np.dtype):
        x = x.dtype
    elif hasattr(type(x), "__dlpack__"):  # a tensor, whose dtypes are its own
        x = _core.asarray(x).dtype
    dtype: Dtype = np.dtype(x)
    return dtype


@composed()
def astype(x: Array, dtype: DTypeLike, /, *, copy: bool = True, device: Any = None) -> Array:
    """Convert the elements to another dtype.

    Parameters
    ----------
    $x
    dtype : dtype
        The type of the result's elements.
    copy : bool, optional
        If false, a `DeviceArray` that needs no change is returned itself.
    device : Device or int, optional
        The default is that of `x`.
    $stream

    Returns
    -------
    array
        The converted values.

    Examples
    --------
    >>> sk.astype(np.array([1.5, -1.5]), sk.int8)
    array([ 1, -1], dtype=int8)
    """
    return _core.asarray(x, np.dtype(dtype), device=device, copy=copy or None)


def can_cast(from_: Any, to: DTypeLike, /) -> bool:
    """Tell whether promotion would take one dtype to another.

    Parameters
    ----------
    from_ : dtype or array
        The dtype to start from.
    to : dtype
        The dtype to end in.

    Returns
    -------
    bool
        Whether NumPy counts that cast as safe.

    Examples
    --------
    >>> sk.can_cast(sk.int32, sk.float32)
    False
    """
    return np.can_cast(_dtype_of(from_), to)


def finfo(type: Any, /) -> FloatInfo:
    """Give the limits of a floating-point dtype, or of the parts of a complex one.

    Parameters
    ----------
    type : dtype or array
        What to describe.

    Returns
    -------
    named tuple
        ``bits``, ``eps``, ``max``, ``min``, ``smallest_normal`` (or ``tiny``) and ``dtype``. The
        numbers are Python's, so they do not change the dtype of an array that they are combined
        with.

    Examples
    --------
    >>> sk.finfo(sk.complex64).bits
    32
    """
    info = np.finfo(_dtype_of(type))
    limits = map(float, (info.eps, info.max, info.min, info.smallest_normal))
    return FloatInfo._make([info.bits, *limits, info.dtype])


def iinfo(type: Any, /) -> Any:
    """Give the limits of an integer dtype.

    Parameters
    ----------
    type : dtype or array
        What to describe.

    Returns
    -------
    numpy.iinfo
        It has ``bits``, ``max``, ``min`` and ``dtype``.

    Examples
    --------
    >>> sk.iinfo(sk.int8).max
    127
    """
    return np.iinfo(_dtype_of(type))


def isdtype(dtype: DTypeLike, kind: Any) -> bool:
    """Tell whether a dtype is of some kind.

    Parameters
    ----------
    dtype : dtype
        The dtype to test.
    kind : str, dtype or tuple of them
        "bool", "signed integer", "unsigned integer", "integral", "real floating", "complex
        floating" or "numeric"; or one dtype. For a tuple, any of its items will do.

    Returns
    -------
    bool
        Whether it is.

    Examples
    --------
    >>> sk.isdtype(sk.uint8, ("integral", sk.float32))
    True
    """
    found = np.dtype(dtype)
    kinds = kind if isinstance(kind, tuple) else (kind,)
    for each in kinds:
        if isinstance(each, str) and each not in KINDS:
            raise ValueError(f"kind must be a dtype or one of {list(KINDS)}, not {each!r}")
    return any(
        found.kind in KINDS[each] if isinstance(each, str) else found == each for each in kinds
    )


def result_type(*arrays_and_dtypes: Any) -> Dtype:
    """Find the dtype to which NumPy 2 promotes some operands.

    Parameters
    ----------
    *arrays_and_dtypes : arrays, dtypes or Python numbers
        Of a Python number only the kind counts, and not the precision.

    Returns
    -------
    numpy.dtype
        The promoted dtype.

    Examples
    --------
    >>> sk.result_type(sk.float32, 1j)
    dtype('complex64')
    """
    # NumPy 1 would look at a number's value. So each becomes a zero, and each dtype an array.
    numbers = bool, int, float, complex
    return np.result_type(
        *(type(x)() if type(x) in numbers else np.empty(0, _dtype_of(x)) for x in arrays_and_dtypes)
    )


class NamespaceInfo:
    """The answers of the standard's inspection functions, which are the same on every device."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 32}

    def default_device(self) -> Device:
        return Device()

    def devices(self) -> tuple[Device, ...]:
        return tuple(map(Device, range(max(Device.count(), 1))))

    def default_dtypes(self, *, device: Any = None) -> dict[str, Dtype]:
        Device(device)
        defaults = {
            "real floating": "f8",
            "complex floating": "c16",
            "integral": "i8",
            "indexing": "i8",
        }
        return {kind: np.dtype(name) for kind, name in defaults.items()}

    def dtypes(self, *, device: Any = None, kind: Any = None) -> dict[str, Dtype]:
        """Those of the standard, which has no float16."""
        Device(device)
        every = map(
            np.dtype, ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "c8", "c16"]
        )
        return {each.name: each for each in every if kind is None or isdtype(each, kind)}


def __array_namespace_info__() -> NamespaceInfo:
    """Give the array API standard's inspection functions.

    Returns
    -------
    object
        It has ``capabilities``, ``default_device``, ``devices``, ``default_dtypes`` and ``dtypes``.

    Examples
    --------
    >>> sk.__array_namespace_info__().capabilities()["max dimensions"]
    32
    """
    return NamespaceInfo()
