"""The one place that knows the kinds of array. A function of this package reads::

    with Call(a_gpu, b_gpu, handle=handle) as call:
        a, b = call.views
        return call.deliver(a + b, order_of(a))

Nothing here compiles with nvcc, so a ``GPUArray`` is only ever allocated, never computed with.
"""

import importlib
import operator
import sys
from types import EllipsisType
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

import skcuda_c as sk
from skcuda_c import _core
from skcuda_c._core import DeviceArray
from skcuda_c.compat import _session
from skcuda_c.compat._session import Allocator

# A GPUArray, a DeviceArray, or an array of CuPy, PyTorch or NumPy.
Array: TypeAlias = Any
Order: TypeAlias = Literal["C", "F"]

_LEGACY_STREAM = 1


class _Loan(NamedTuple):
    array: Array
    view: Any  # None for host data, until it is uploaded
    kind: str
    stream: int  # CuPy's or PyTorch's current one, else 0


def _borrow(array: Array, writes: bool = False) -> _Loan:
    view, kind, stream = _core._lend(array, writes)
    return _Loan(array, view, "numpy" if view is None else kind, stream)


def is_contiguous(x: DeviceArray, order: Order | None = None) -> bool:
    """In that order, or by default in either. As in NumPy, a vector is contiguous in both."""
    order = order or order_of(x)
    axes = list(zip(x.shape, x.strides, strict=True))
    expected = x.itemsize
    for extent, stride in axes if order == "F" else reversed(axes):
        if extent > 1 and stride != expected:
            return x.size == 0
        expected *= extent
    return True


def order_of(x: DeviceArray) -> Order:
    """That of x, or of the array that it is a slice of."""
    steps = [abs(stride) for extent, stride in zip(x.shape, x.strides, strict=True) if extent > 1]
    if len(steps) < 2:  # a single row or column still has the strides that it was made with
        steps = list(map(abs, x.strides))
    return "F" if steps and 0 < steps[0] < steps[-1] else "C"


def as_stored(x: DeviceArray) -> DeviceArray:
    """A view whose C order is the order in memory."""
    return x.T if order_of(x) == "F" else x


def inexact_dtype(x: DeviceArray) -> np.dtype[Any]:
    return x.dtype if x.dtype.kind in "fc" else np.dtype(np.float64)


def scalar(x: DeviceArray) -> Any:
    """The only element of x, as a NumPy scalar. It waits for the device."""
    return x.get().reshape(())[()]


def is_gpuarray(x: object) -> bool:
    module = sys.modules.get("pycuda.gpuarray")
    return module is not None and isinstance(x, module.GPUArray)


def _default_kind() -> str:
    """PyCUDA can allocate only in a context that it has made current itself."""
    driver = sys.modules.get("pycuda.driver")
    return "pycuda" if driver and driver.Context.get_current() and sk.is_available() else "ours"


def _stream_of(handle: Any) -> int | None:
    handle = handle or _session.existing_handle("cublas")
    return sk.cublas.cublasGetStream(handle) if handle and sk.is_available() else None


class Call:
    """A block whose work runs on one stream, and whose results are of the operands' kind.

    The stream is ``stream``, else that of ``handle``, else the one that the operands imply. Pass
    ``handle``, even as None for the shared one, only where scikit-cuda called cuBLAS. The first
    operand on a device decides the kind. With no operands it is ``GPUArray`` if PyCUDA is in use.

    ``views`` has a DeviceArray for each operand, and None for None. They must not outlive the
    block: we keep no hold on the caller's arrays, whose memory is free again at ``del``.
    """

    views: list[DeviceArray]

    def __init__(
        self, *operands: Array, stream: Any = None, handle: int | EllipsisType | None = ...
    ) -> None:
        self._operands = operands
        self._loans = {id(x): _borrow(x) for x in operands if x is not None}
        self._results: dict[int, _Loan] = {}
        on_device = [loan for loan in self._loans.values() if loan.view is not None]
        self._model = on_device[0] if on_device else None
        self._kind = on_device[0].kind if on_device else "numpy" if self._loans else _default_kind()
        if stream is None and handle is not ...:
            stream = _stream_of(handle)
        if stream is None and "pycuda" in [self._kind, *(loan.kind for loan in on_device)]:
            stream = _LEGACY_STREAM  # not an enclosing Stream, for which PyCUDA would not wait
        current = (loan.stream for loan in on_device if loan.stream)
        device = on_device[0].view.device if on_device else None
        self.stream = _core._pick_stream(device, stream, next(current, 0) or _LEGACY_STREAM)

    def __enter__(self) -> Self:
        with self.stream:
            views: list[Any] = [None if x is None else self.view(x) for x in self._operands]
        self.views = views
        self.stream.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stream.__exit__()

    def view(self, x: Array) -> DeviceArray:
        """Of an operand or any other array. Host data is uploaded, and is read-only."""
        loan = self._loans.get(id(x)) or _borrow(x)
        if loan.view is None:
            uploaded = sk.asarray(x)
            loan = loan._replace(view=sk.broadcast_to(uploaded, uploaded.shape))
        self._loans[id(x)] = loan
        view: DeviceArray = loan.view
        return view

    def writable(self, x: Array) -> DeviceArray:
        """The view through which to change one of the caller's arrays."""
        loan = self._loans.get(id(x))
        if loan is None or loan.kind in ("numpy", "jax"):
            loan = _borrow(x, writes=True)  # which may refuse it
            self._loans.setdefault(id(x), loan)
        view = self.view(x)
        self._results[id(view)] = loan
        return view

    def new(
        self, shape: Any, dtype: DTypeLike, order: Order = "C", allocator: Allocator | None = None
    ) -> DeviceArray:
        """The view of a new array of the caller's kind, to be filled and then delivered."""
        if order not in ("C", "F"):
            raise ValueError(f"order must be 'C' or 'F', not {order!r}")
        extents = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
        loan = _borrow(self._allocate(extents, dtype, order, allocator))
        self._results[id(loan.view)] = loan
        view: DeviceArray = loan.view
        return view

    def deliver(self, x: DeviceArray, order: Order = "C", dtype: DTypeLike | None = None) -> Array:
        """For the caller: the array behind a view from ``new`` or ``writable``, else a copy."""
        if id(x) not in self._results:
            source, x = x, self.new(x.shape, x.dtype if dtype is None else dtype, order)
            x[...] = source
        if self._kind == "numpy":
            return x.get() if order_of(x) == "C" else x.T.get().T
        return self._results[id(x)].array

    def _allocate(
        self, shape: tuple[int, ...], dtype: DTypeLike, order: Order, allocator: Allocator | None
    ) -> Array:
        model: Array = self._model.array if self._model else None
        if self._kind == "pycuda":
            if any(extent < 0 for extent in shape):
                raise ValueError(f"the shape {shape} has a negative extent")
            allocator = allocator or _session.allocator() or getattr(model, "allocator", None)
            return importlib.import_module("pycuda.gpuarray").GPUArray(
                shape, dtype, allocator or sys.modules["pycuda.driver"].mem_alloc, order=order
            )
        stored = shape if order == "C" else shape[::-1]
        if self._kind in ("cupy", "torch"):
            array = _core._new_like(model, stored, dtype)
        else:
            array = sk.empty(stored, dtype)
        if order == "C" or len(shape) < 2:
            return array
        return array.permute(*reversed(range(len(shape)))) if self._kind == "torch" else array.T
