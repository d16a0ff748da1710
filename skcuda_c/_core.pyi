"""The extension's types and docstrings. The build copies the docstrings into it, for `help`.

A line that holds only ``$name`` stands for a shared text in ``src/api/docstrings.toml``.
"""

from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import (
    Any,
    ClassVar,
    Literal,
    NoReturn,
    Self,
    SupportsIndex,
    TypeAlias,
    TypeVar,
    final,
    overload,
)

import numpy as np
from numpy.typing import DTypeLike, NDArray
from typing_extensions import disjoint_base

from skcuda_c._array import methods as _methods
from skcuda_c._array.kernels import *  # noqa: F403
from skcuda_c._array.kernels import _binary, _unary
from skcuda_c._array.kernels import where as where
from skcuda_c.linalg import EigResult, SlogdetResult

_Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
_Place: TypeAlias = Device | int | None
_Number: TypeAlias = complex | np.number[Any] | np.bool_
_Version: TypeAlias = tuple[int, int]
_Triangle: TypeAlias = Literal["L", "U", "l", "u"]
_Transposition: TypeAlias = Literal[0, 1, 2, "N", "T", "C"]
_Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None
_Explained: TypeAlias = tuple[
    str, str, str, dict[str, str], str | None, tuple[int, tuple[int, ...] | None]
]
# Any library's array, or what NumPy converts.
_Operand: TypeAlias = Any
# A Stream, another library's stream, or a handle.
_StreamLike: TypeAlias = Any

class CudaError(RuntimeError):
    """A call to CUDA failed, or there is no GPU where one is required.

    The message names the call that failed. The ``out`` of that call may be partly written.

    Examples
    --------
    >>> issubclass(sk.CudaError, RuntimeError)
    True
    """

class LibraryNotFound(OSError, ImportError):  # type: ignore[misc]
    """A CUDA library is missing, or does not load.

    The message gives the cure, each place that was tried, and why it failed. The exception is both
    an ``OSError`` and an ``ImportError``.

    Examples
    --------
    >>> try:
    ...     version = sk.loader.load("cusolver").version
    ... except sk.LibraryNotFound:
    ...     version = None
    """
    @property
    def msg(self) -> str:  # type: ignore[override]
        """The message, as ``ImportError`` has it."""

class NoGpuWarning(RuntimeWarning):
    """There is no GPU, so calls run on the CPU device, through NumPy.

    It is given once. ``SKCUDA_C_DEVICE=cpu`` chooses the CPU device without it.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("ignore", sk.NoGpuWarning)
    ...     x = sk.ones(2)
    """

@final
class Device:
    """A GPU, or the CPU device that stands in where there is none.

    In a ``with`` block, the device is this thread's default device, on which new arrays are made.

    Parameters
    ----------
    id : int or Device, optional
        The number of the GPU. Without it, you get the default device.

    Raises
    ------
    ValueError
        If there is no device with that number.

    Examples
    --------
    >>> with sk.Device(0):
    ...     x = sk.ones(3)
    >>> x.device == sk.Device(0)
    True
    """
    def __new__(cls, id: Device | int | None = None) -> Self: ...
    @property
    def id(self) -> int:
        """The device's ordinal."""
    @property
    def kind(self) -> Literal["cuda", "cpu"]:
        """Either 'cuda' or 'cpu'."""
    @property
    def name(self) -> str:
        """The name of the card."""
    @property
    def compute_capability(self) -> tuple[int, int] | None:
        """The GPU's architecture as ``(major, minor)``, or None for the CPU."""
    @property
    def total_memory(self) -> int | None:
        """The GPU's memory in bytes, or None for the CPU."""
    @staticmethod
    def count() -> int:
        """Count the devices. A process may still fork after this call.

        Returns
        -------
        int
            The number of GPUs, or 1 if calls run on the CPU device.

        Examples
        --------
        >>> sk.Device.count() >= 1
        True
        """
    def synchronize(self) -> None:
        """Wait for all work on this device.

        Examples
        --------
        >>> sk.Device(0).synchronize()
        """
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: object) -> None: ...

_Sparse = TypeVar("_Sparse", bound=_Lines)

@disjoint_base
class _Lines:
    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
    @property
    def data(self) -> DeviceArray:
        """The entries' values, as a read-only DeviceArray."""
    @property
    def _offsets(self) -> DeviceArray: ...
    @property
    def _minors(self) -> DeviceArray: ...
    @property
    def _by_columns(self) -> bool: ...
    def toarray(self) -> DeviceArray:
        """Make the dense form of this array.

        Returns
        -------
        DeviceArray
            The matrix, in C order.

        Examples
        --------
        >>> sk.sparse.csr_array([[0.0, 2.0]]).toarray().get()
        array([[0., 2.]])
        """
    def __matmul__(self, other: _Operand, /) -> Any: ...
    def __rmatmul__(self, other: _Operand, /) -> Any: ...
    @classmethod
    def _from_parts(
        cls,
        data_minors_lines: tuple[_Operand, ...],
        has_offsets: bool,
        by_columns: bool,
        may_flip: bool,
        shape: _Shape | None,
        dtype: DTypeLike | None,
        stream: _StreamLike,
        /,
    ) -> Self: ...
    @classmethod
    def _from_dense(
        cls, x: _Operand, by_columns: bool, dtype: DTypeLike | None, stream: _StreamLike, /
    ) -> Self: ...
    @classmethod
    def _from_flip(cls, a: _Lines, stream: _StreamLike, /) -> Self: ...
    @classmethod
    def _from_sum(cls, a: _Lines, b: _Lines, /) -> Self: ...
    @classmethod
    def _from_product(cls, a: _Lines, b: _Lines, /) -> Self: ...
    def _refuse_capture(self) -> None: ...
    def _with_values(self, values: DeviceArray, /) -> Self: ...
    def _view(self, kind: type[_Sparse], transposes: bool, /) -> _Sparse: ...
    def _majors(self) -> DeviceArray: ...
    def _solve(
        self, b: _Operand, lower: bool, unit_diagonal: bool, stream: _StreamLike, /
    ) -> Any: ...

@final
class Stream:
    """A queue of work for a GPU. Work on different streams may overlap.

    In a ``with`` block, this thread's calls run on the stream. It is non-blocking: CUDA does not
    order it against the legacy default stream. Our calls still wait for earlier work on their
    arrays.

    Parameters
    ----------
    device : Device or int, optional
        The stream's device, if it is not the default device.

    Raises
    ------
    ValueError
        If there is no such device.

    Examples
    --------
    >>> with sk.Stream():
    ...     x = 2 * sk.ones(3)
    >>> x.get()
    array([2., 2., 2.])
    """
    def __new__(cls, device: Device | int | None = None) -> Self: ...
    @property
    def ptr(self) -> int:
        """The CUstream handle."""
    @property
    def device(self) -> Device:
        """The stream's Device."""
    def synchronize(self) -> None:
        """Wait for the work that has been queued on this stream.

        Examples
        --------
        >>> stream = sk.Stream()
        >>> x = sk.asarray([1.0, 2.0], stream=stream)
        >>> stream.synchronize()
        """
    def query(self) -> bool:
        """Tell, without waiting, whether the queued work has ended.

        Returns
        -------
        bool
            True if the stream has nothing left to do.

        Examples
        --------
        >>> stream = sk.Stream()
        >>> stream.synchronize()
        >>> stream.query()
        True
        """
    def wait(self, other: Event | _StreamLike, /) -> None:
        """Make later work on this stream start after other work. The call itself returns at once.

        Parameters
        ----------
        other : Event or stream
            An event to wait for, or any library's stream, whose work so far is waited for.

        Raises
        ------
        TypeError
            If `other` is neither.

        Examples
        --------
        >>> first, second = sk.Stream(), sk.Stream()
        >>> second.wait(sk.Event().record(first))
        """
    def __cuda_stream__(self) -> tuple[int, int]: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: object) -> None: ...

@final
class Event:
    """A point in a stream, to wait for or to time.

    An event stays with the CUDA context in which it is first recorded. On the CPU device it reads
    the wall clock.

    Parameters
    ----------
    timing : bool, optional
        Whether the event records a time, as `elapsed_ms` needs.

    Examples
    --------
    >>> start = sk.Event().record()
    >>> x = sk.ones(1000)
    >>> milliseconds = start.elapsed_ms(sk.Event().record())
    """
    def __new__(cls, *, timing: bool = True) -> Self: ...
    def record(self, stream: _StreamLike = None) -> Self:
        """Mark the work that has been queued on a stream so far.

        Parameters
        ----------
        $stream

        Returns
        -------
        Event
            This event.

        Examples
        --------
        >>> event = sk.Event()
        >>> event.record() is event
        True
        """
    def synchronize(self) -> None:
        """Wait for the marked work. If the event was never recorded, there is none.

        Examples
        --------
        >>> sk.Event().record().synchronize()
        """
    def query(self) -> bool:
        """Tell, without waiting, whether the marked work has ended.

        Returns
        -------
        bool
            True if it has ended, or if the event was never recorded.

        Examples
        --------
        >>> event = sk.Event().record()
        >>> event.synchronize()
        >>> event.query()
        True
        """
    def elapsed_ms(self, end: Event, /) -> float:
        """Wait for this event and a later one, and measure the time between them.

        Parameters
        ----------
        end : Event
            The later event.

        Returns
        -------
        float
            The time in milliseconds.

        Raises
        ------
        ValueError
            If either event has not been recorded or has ``timing=False``, or their contexts differ.

        Examples
        --------
        >>> start, end = sk.Event().record(), sk.Event().record()
        >>> start.elapsed_ms(end) >= 0
        True
        """

@final
class Graph:
    """Calls that are captured once, and then launched together any number of times.

    In a ``with`` block, this thread's calls are captured and do not run. A graph captures once, on
    the default device, and ends with its CUDA context. An exception in the block leaves it empty.

    Raises
    ------
    RuntimeError
        From a call in the block that could not be repeated, such as a download.
        :ref:`guide/graphs:What a graph cannot hold` lists them.

    Examples
    --------
    >>> x = sk.ones(2)
    >>> with sk.Graph() as double:
    ...     x += x
    >>> x.get()
    array([1., 1.])
    >>> double.launch()
    >>> x.get()
    array([2., 2.])
    """
    def __new__(cls) -> Self: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: object) -> None: ...
    def launch(self, stream: _StreamLike = None) -> None:
        """Queue the captured calls, on the arrays that they were given and those that they made.

        Parameters
        ----------
        $stream

        Raises
        ------
        RuntimeError
            If no ``with`` block of this graph has ended without an error.

        Examples
        --------
        >>> x = sk.ones(2)
        >>> with sk.Graph() as double:
        ...     x += x
        >>> for _ in range(3):
        ...     double.launch()
        >>> x.get()
        array([8., 8.])
        """

@final
class DeviceArray:
    """An array in a device's memory, described as NumPy describes one.

    Make one with `asarray`, or with `empty` and its relatives. It holds bool, the integers of 8 to
    64 bits, float16, float32, float64, complex64 or complex128, in at most 32 dimensions.

    Notes
    -----
    Indexing by integers, slices, ``...`` and ``None`` gives a view, and a full index gives a view
    with no dimensions. Masks and arrays of integers give a copy, as in NumPy.

    The operators, their in-place forms and assignment broadcast and promote as in NumPy 2,
    whichever NumPy is installed. The other operand may be a number or any library's array. A
    destination may overlap its sources.

    Methods such as `mean` and `take` are the functions of those names, with the array as `x`.

    Values reach the host only through `get`, `item`, conversions such as ``float(x)``, printing and
    pickling. ``np.asarray(x)`` raises ``TypeError``.

    Examples
    --------
    >>> x = sk.asarray([[1.0, 2.0], [3.0, 4.0]])
    >>> x[0] = 0
    >>> (x.T + 1).get()
    array([[1., 4.],
           [1., 5.]])
    """

    __array_ufunc__: ClassVar[Any]
    __hash__: ClassVar[None]  # type: ignore[assignment]
    @property
    def shape(self) -> tuple[int, ...]:
        """The extent of each axis."""
    @property
    def strides(self) -> tuple[int, ...]:
        """The step along each axis, in bytes."""
    @property
    def dtype(self) -> np.dtype[Any]:
        """The NumPy dtype of the elements."""
    @property
    def ndim(self) -> int:
        """The number of axes."""
    @property
    def size(self) -> int:
        """The number of elements."""
    @property
    def itemsize(self) -> int:
        """The bytes in an element."""
    @property
    def nbytes(self) -> int:
        """The bytes in all the elements: `size` times `itemsize`."""
    @property
    def ptr(self) -> int:
        """The address of the first element. Reading it orders no work."""
    @property
    def device(self) -> Device:
        """The Device that holds the elements."""
    @property
    def T(self) -> DeviceArray:
        """A view with the axes reversed."""
    @property
    def mT(self) -> DeviceArray:
        """A view with each matrix transposed."""
    @property
    def mH(self) -> DeviceArray:
        """A view with each matrix transposed and conjugated. To export it, take its `copy`."""
    @property
    def real(self) -> DeviceArray:
        """A view of the real parts."""
    @real.setter
    def real(self, value: _Operand) -> None: ...
    @property
    def imag(self) -> DeviceArray:
        """A view of the imaginary parts, or read-only zeros if the array is real."""
    @imag.setter
    def imag(self, value: _Operand) -> None: ...
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...
    def get(self) -> NDArray[Any]:
        """Wait for the work on this array, and download it.

        Returns
        -------
        numpy.ndarray
            A new array, in C order.

        Raises
        ------
        RuntimeError
            In the block of a `Graph`, where the values do not exist yet.

        Examples
        --------
        >>> sk.ones(2).get()
        array([1., 1.])
        """
    def item(self) -> Any:
        """Download the only element.

        Returns
        -------
        bool, int, float or complex
            The element, as a Python number.

        Raises
        ------
        ValueError
            If the array does not have exactly one element.

        Examples
        --------
        >>> sk.asarray([1.0, 2.0])[1].item()
        2.0
        """
    def copy(self) -> DeviceArray:
        """Copy the array on its device.

        Returns
        -------
        DeviceArray
            A new, writable array in C order.

        Examples
        --------
        >>> sk.ones((2, 3)).T.copy().strides
        (16, 8)
        """
    def conj(self) -> DeviceArray:
        """Take the complex conjugate of each element.

        Returns
        -------
        DeviceArray
            A new array in C order. For a view, use `mH`.

        Examples
        --------
        >>> sk.asarray([1 + 2j]).conj().get()
        array([1.-2.j])
        """
    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> DeviceArray:
        """Convert the elements to another dtype.

        Parameters
        ----------
        dtype : dtype
            The type of the result's elements.
        copy : bool, optional
            If false, an array that already has that dtype is returned itself.

        Returns
        -------
        DeviceArray
            A new array in C order, unless `copy` spares it.

        Raises
        ------
        TypeError
            If the dtype is not one that a `DeviceArray` can hold.

        Examples
        --------
        >>> sk.ones(2).astype("float32").get()
        array([1., 1.], dtype=float32)
        """
    def transpose(self, *axes: _Shape | None) -> DeviceArray:
        """Put the axes in another order.

        Parameters
        ----------
        *axes : ints, or one sequence of ints
            For each axis of the result, the axis that it is now. By default the order is reversed.

        Returns
        -------
        DeviceArray
            A view of the same memory.

        Raises
        ------
        ValueError
            If `axes` does not name each axis once.

        Examples
        --------
        >>> sk.empty((2, 3, 4)).transpose(2, 0, 1).shape
        (4, 2, 3)
        """
    def reshape(self, *shape: _Shape) -> DeviceArray:
        """Give the same elements, in C order, another shape.

        Parameters
        ----------
        *shape : ints, or one sequence of ints
            The new lengths. One may be -1, and is then worked out from the others.

        Returns
        -------
        DeviceArray
            A view where NumPy would give one, and otherwise a copy.

        Raises
        ------
        ValueError
            If the new shape has a different number of elements.

        Examples
        --------
        >>> sk.empty(12).reshape(-1, 2, 2).shape
        (3, 2, 2)
        """
    __array_namespace__ = _methods.__array_namespace__
    all = _methods.all
    any = _methods.any
    argmax = _methods.argmax
    argmin = _methods.argmin
    argsort = _methods.argsort
    clip = _methods.clip
    conjugate = conj
    cumprod = _methods.cumprod
    cumsum = _methods.cumsum
    diagonal: Callable[..., Any]
    dot = _methods.dot
    fill = _methods.fill
    flatten = _methods.flatten
    max = _methods.max
    mean = _methods.mean
    min = _methods.min
    nonzero: Callable[..., Any]
    prod = _methods.prod
    ravel = _methods.ravel
    repeat: Callable[..., Any]
    round: Callable[..., Any]
    sort = _methods.sort
    squeeze: Callable[..., Any]
    std = _methods.std
    sum = _methods.sum
    swapaxes = _methods.swapaxes
    take: Callable[..., Any]
    to_device = _methods.to_device
    tolist = _methods.tolist
    trace: Callable[..., Any]
    var = _methods.var
    def _diagonals(self, offset: SupportsIndex, /) -> DeviceArray: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[DeviceArray]: ...
    def __getitem__(self, key: Any, /) -> DeviceArray: ...
    def __setitem__(self, key: Any, value: _Operand, /) -> None: ...
    def __pos__(self) -> DeviceArray: ...
    __neg__ = __abs__ = __invert__ = __pos__
    def __add__(self, other: _Operand, /) -> DeviceArray: ...
    __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __matmul__ = __add__
    __and__ = __or__ = __xor__ = __lshift__ = __rshift__ = __add__
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __add__
    __rand__ = __ror__ = __rxor__ = __rlshift__ = __rrshift__ = __add__
    __lt__ = __le__ = __gt__ = __ge__ = __add__
    def __eq__(self, other: _Operand, /) -> DeviceArray: ...  # type: ignore[override]
    def __ne__(self, other: _Operand, /) -> DeviceArray: ...  # type: ignore[override]
    def __rmatmul__(self, other: _Operand, /) -> Any: ...
    def __iadd__(self, other: _Operand, /) -> Self: ...
    __isub__ = __imul__ = __itruediv__ = __ifloordiv__ = __imod__ = __imatmul__ = __iadd__
    __iand__ = __ior__ = __ixor__ = __ilshift__ = __irshift__ = __iadd__
    def __pow__(self, other: _Operand, modulus: None = None, /) -> DeviceArray: ...
    def __rpow__(self, other: _Operand, modulus: None = None, /) -> DeviceArray: ...
    def __ipow__(self, other: _Operand, /) -> Self: ...  # type: ignore[misc]
    def __index__(self) -> int: ...
    def __bool__(self) -> bool: ...
    def __int__(self) -> int: ...
    def __float__(self) -> float: ...
    def __complex__(self) -> complex: ...
    def __copy__(self) -> DeviceArray: ...
    def __deepcopy__(self, memo: object, /) -> DeviceArray: ...
    def __reduce_ex__(self, protocol: SupportsIndex, /) -> tuple[Any, ...]: ...
    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any, /) -> Any: ...
    def _repr_html_(self) -> str: ...
    def _headline(self) -> str: ...
    def _edges(self, width: int, /) -> DeviceArray: ...
    def __array__(self, *args: object, **kwargs: object) -> NoReturn: ...
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Export as a DLPack capsule."""
    def __dlpack_device__(self) -> tuple[int, int]: ...

@final
class _Module:
    def __new__(cls, image: bytes, jit_target: int, /) -> Self: ...
    def log(self) -> str: ...
    def require(self, kernel: str, /) -> None: ...
    def launch(
        self,
        kernel: str,
        declared: tuple[tuple[tuple[str, int], ...] | None, Callable[[str, int], str]],
        grid: _Shape,
        block: _Shape,
        arguments: tuple[Any, ...],
        shared_bytes: int,
        stream: _StreamLike,
        /,
    ) -> None: ...

_Result = TypeVar("_Result")
_Side: TypeAlias = tuple[np.dtype[Any], Sequence[int], Sequence[int]]

@final
class _Plan:
    """A cuFFT plan of ``compat``, with the context that it was made in."""
    def __new__(cls, input: _Side, out: _Side, is_dense: bool, stream: _StreamLike, /) -> Self: ...
    def call(self, function: Callable[[], _Result], /) -> _Result:
        """Call a function while the plan's context is current."""
    def adopt(self, number: int, /) -> None:
        """Take over a new handle, and destroy it in the end."""
    def note_planned(self, needs_work_area: bool, /) -> None:
        """Run through the handle from now on."""
    def run(self, x_gpu: _Operand, y_gpu: _Operand, inverse: bool, scale: bool, /) -> None:
        """Queue the transform."""

def empty(shape: _Shape, dtype: DTypeLike | None = None, *, device: _Place = None) -> DeviceArray:
    """Make an array, without setting its values.

    Parameters
    ----------
    $shape
    $dtype
    $device

    Returns
    -------
    DeviceArray
        A new array in C order.

    $creation_errors

    Examples
    --------
    >>> sk.empty((100, 3, 3), "float32").nbytes
    3600
    """

def empty_pinned(shape: _Shape, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """Make a NumPy array in pinned memory, which a GPU copies directly.

    Pinning is slow and takes the memory away from the system, so make such an array once and reuse
    it.

    Parameters
    ----------
    $shape
    $dtype

    Returns
    -------
    numpy.ndarray
        A new array whose values are not set. On the CPU device it is an ordinary array.

    $creation_errors

    Notes
    -----
    When its CUDA context is destroyed, the array becomes ordinary memory. A forked child shares the
    array with its parent, and does not get a copy.

    Examples
    --------
    >>> out = sk.empty_pinned((2, 2))
    >>> sk.matmul(np.eye(2), np.eye(2), out=out) is out
    True
    """

def zeros(shape: _Shape, dtype: DTypeLike | None = None, *, device: _Place = None) -> DeviceArray:
    """Make an array of zeros.

    Parameters
    ----------
    $shape
    $dtype
    $device

    Returns
    -------
    DeviceArray
        A new array in C order.

    $creation_errors

    Examples
    --------
    >>> sk.zeros(3).get()
    array([0., 0., 0.])
    """

def ones(shape: _Shape, dtype: DTypeLike | None = None, *, device: _Place = None) -> DeviceArray:
    """Make an array of ones.

    Parameters
    ----------
    $shape
    $dtype
    $device

    Returns
    -------
    DeviceArray
        A new array in C order.

    $creation_errors

    Examples
    --------
    >>> sk.ones((1, 2)).get()
    array([[1., 1.]])
    """

def full(
    shape: _Shape, fill_value: _Operand, dtype: DTypeLike | None = None, *, device: _Place = None
) -> DeviceArray:
    """Make an array, filled with a value.

    Parameters
    ----------
    $shape
    fill_value : scalar or array_like
        The value, or values that broadcast to `shape`.
    dtype : dtype, optional
        The type of the elements. The default is that of `fill_value`.
    $device

    Returns
    -------
    DeviceArray
        A new array in C order.

    $creation_errors

    Examples
    --------
    >>> sk.full(2, 0.5).get()
    array([0.5, 0.5])
    """

def eye(
    N: SupportsIndex,
    M: SupportsIndex | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *,
    device: _Place = None,
) -> DeviceArray:
    """Make a matrix, with ones on a diagonal and zeros elsewhere.

    Parameters
    ----------
    N : int
        The number of rows.
    M : int, optional
        The number of columns. The default is `N`.
    k : int, optional
        The diagonal: 0 is the main one, and positive numbers are above it.
    $dtype
    $device

    Returns
    -------
    DeviceArray
        A new matrix in C order.

    $creation_errors

    Examples
    --------
    >>> sk.eye(2, 3, k=1).get()
    array([[0., 1., 0.],
           [0., 0., 1.]])
    """

def asarray(
    x: _Operand,
    dtype: DTypeLike | None = None,
    *,
    device: _Place = None,
    copy: bool | None = None,
    stream: _StreamLike = None,
) -> DeviceArray:
    """Upload host data, or wrap another library's device array.

    Parameters
    ----------
    x : array_like
        Any library's array, or anything that ``numpy.asarray`` converts.
    dtype : dtype, optional
        The type of the result's elements. The default is that of `x`.
    $placement
    $stream

    Returns
    -------
    DeviceArray
        If `x` is on a device and the dtype does not change, the result shares its memory.

    Raises
    ------
    TypeError
        If the dtype is not one that a `DeviceArray` can hold, or `x` has masked elements or a unit.
    MemoryError
        If the device has too little memory.

    See Also
    --------
    asnumpy, from_dlpack

    Examples
    --------
    >>> x = sk.asarray([[1, 2], [3, 4]], "float32")
    >>> x.shape, x.dtype
    ((2, 2), dtype('float32'))
    """

def asnumpy(x: _Operand, *, stream: _StreamLike = None) -> NDArray[Any]:
    """Download any library's device array.

    Parameters
    ----------
    x : array_like
        The array. Host data is converted as by ``numpy.asarray``.
    $stream

    Returns
    -------
    numpy.ndarray
        The values of `x`. A NumPy array is returned as it is.

    Raises
    ------
    RuntimeError
        For a download in the block of a `Graph`.

    Examples
    --------
    >>> sk.asnumpy(sk.ones(2))
    array([1., 1.])
    """

def from_dlpack(x: Any, /, *, device: _Place = None, copy: bool | None = None) -> DeviceArray:
    """Wrap another library's array through the DLPack protocol.

    Parameters
    ----------
    x : array
        An object with a ``__dlpack__`` method.
    $placement

    Returns
    -------
    DeviceArray
        A view of `x` if that is on a device. Host data is uploaded.

    Raises
    ------
    TypeError
        If `x` has no such method.

    Examples
    --------
    >>> sk.from_dlpack(np.arange(3.0)).get()
    array([0., 1., 2.])
    """

def broadcast_to(array: _Operand, shape: _Shape) -> DeviceArray:
    """Repeat an array to fill a shape, without copying its elements.

    Parameters
    ----------
    array : array_like
        The array to repeat. Host data is uploaded once.
    $shape

    Returns
    -------
    DeviceArray
        A read-only view.

    Raises
    ------
    ValueError
        If the array does not broadcast to `shape`.

    Examples
    --------
    >>> sk.broadcast_to(sk.eye(2), (1000, 2, 2)).strides
    (0, 16, 8)
    """

@overload
def matmul(
    a: DeviceArray,
    b: _Operand,
    out: DeviceArray | None = None,
    *,
    alpha: _Number = 1,
    beta: _Number = 0,
    precision: Literal["full", "tf32"] = "full",
    stream: _StreamLike = None,
    progress: bool = False,
) -> DeviceArray:
    """Multiply matrices, or stacks of them: ``alpha * (a @ b) + beta * out``.

    The rules are those of ``numpy.matmul``: stacks broadcast, a 1-D operand is a vector, and dtypes
    promote. Any layout gives the same answer, with slices, negative strides or the stack's axes
    last.

    Parameters
    ----------
    a : (..., m, k) or (k,) array_like
        The left factors.
    b : (..., k, n) or (k,) array_like
        The right factors.
    out : array, optional
        Where to write the result. It may overlap an input. The result is cast to its dtype, which
        must be of the same kind or a higher one.
    alpha, beta : number, optional
        The scales, as numbers on the host. They must be real for a real product, and whole for an
        integer one. As in BLAS, ``alpha=0`` reads neither factor, and ``beta=0`` does not read
        `out`. With any other `beta`, `out` is an input too, and takes part in the promotion of
        dtypes.
    precision : {'full', 'tf32'}, optional
        'tf32' allows cuBLAS to round float32 and complex64 inputs to 10 bits of mantissa, for
        speed.
    $stream
    $progress

    Returns
    -------
    (..., m, n) array
        `out`, or a new array of the operands' library. The axis that a vector lacks is left out.

    Raises
    ------
    ValueError
        If the shapes do not match, or `beta` is given without `out`. Nothing has then been written.
    TypeError
        If `out` cannot hold the result's dtype, or a scale is of the wrong kind.

    See Also
    --------
    matmul_chain : Several products in one pass over memory.

    Notes
    -----
    float16 is accumulated in float32, and single precision may be accumulated in double. Integer
    products are exact, and wrap around as NumPy's do.

    Examples
    --------
    >>> a = np.array([[1.0, 2.0], [3.0, 4.0]])
    >>> sk.matmul(a, a)
    array([[ 7., 10.],
           [15., 22.]])
    >>> sk.matmul(a, a, out=np.ones((2, 2)), alpha=2, beta=1)
    array([[15., 21.],
           [31., 45.]])
    """

@overload
def matmul(
    a: _Operand,
    b: _Operand,
    out: _Operand = None,
    *,
    alpha: _Number = 1,
    beta: _Number = 0,
    precision: Literal["full", "tf32"] = "full",
    stream: _StreamLike = None,
    progress: bool = False,
) -> Any: ...
def matmul_chain(
    operands: list[_Operand] | tuple[_Operand, ...],
    *,
    add: _Operand = None,
    out: _Operand = None,
    stream: _StreamLike = None,
    progress: bool = False,
) -> Any:
    """Multiply several stacks in the cheapest order, and add a term.

    The result is ``operands[0] @ operands[1] @ ... + add``.

    Parameters
    ----------
    operands : list or tuple of array_like
        From 1 to 32 stacks of matrices, whose stack axes broadcast together. A 1-D first operand is
        a row, and a 1-D last one is a column.
    add : array_like, optional
        A term to add. Its stack broadcasts with the others, and its matrices broadcast to those of
        the product. If it is `out`, the product accumulates in place.
    out : array, optional
        Where to write the result, as in `matmul`. It may overlap any input.
    $stream
    $progress

    Returns
    -------
    array
        `out`, or a new array of the operands' library, in the dtype that NumPy gives the formula.

    Raises
    ------
    ValueError
        If the shapes do not match, or there are too few or too many operands.
    TypeError
        If `operands` is not a list or a tuple, or `out` cannot hold the result's dtype.

    Notes
    -----
    The order is the one that costs least in arithmetic and memory traffic. A product of matrices
    that the whole stack shares is done once. Every product is computed in the dtype of the result,
    so one of int8 does not wrap around if a later operand is float64.

    Examples
    --------
    >>> f = np.array([[1.0, 1.0], [0.0, 1.0]])
    >>> sk.matmul_chain([f, np.ones((2, 2)), f.T], add=np.eye(2))
    array([[5., 2.],
           [2., 2.]])
    """

def solve(
    a: _Operand,
    b: _Operand,
    *,
    out: _Operand = None,
    stream: _StreamLike = None,
    status: bool = False,
    progress: bool = False,
) -> Any:
    """Solve the linear systems ``a @ x = b``, by elimination with partial pivoting.

    Parameters
    ----------
    $square
    $sides
    $out
    $linalg_options

    $solution

    Raises
    ------
    $singular
    $mismatch

    See Also
    --------
    lu_factor : Factorize once, for right-hand sides that come later.
    lstsq : For matrices that are oblong or singular.

    Examples
    --------
    >>> sk.linalg.solve([[2.0, 1.0], [1.0, 3.0]], [4.0, 7.0]).round(6)
    array([1., 2.])
    """

def inv(
    a: _Operand,
    *,
    out: _Operand = None,
    stream: _StreamLike = None,
    status: bool = False,
    progress: bool = False,
) -> Any:
    """Invert each matrix.

    Parameters
    ----------
    $square
    $out
    $linalg_options

    Returns
    -------
    (..., n, n) array
        The inverses.

    Raises
    ------
    $singular

    See Also
    --------
    solve, pinv

    Examples
    --------
    >>> sk.linalg.inv([[2.0, 1.0], [1.0, 1.0]]).round(6)
    array([[ 1., -1.],
           [-1.,  2.]])
    >>> inverses, status = sk.linalg.inv([np.eye(2), np.ones((2, 2))], status=True)
    >>> status
    array([0, 2], dtype=int32)
    """

def matrix_power(
    a: _Operand,
    n: SupportsIndex,
    *,
    stream: _StreamLike = None,
    status: bool = False,
    progress: bool = False,
) -> Any:
    """Raise each matrix to an integer power, by repeated squaring.

    Parameters
    ----------
    $square
    n : int
        The exponent, which must fit 64 bits. A negative one gives a power of the inverse.
    $linalg_options

    Returns
    -------
    (..., n, n) array
        The powers. Unless the exponent is negative, they have the dtype of `a`, so integers stay
        exact until they wrap, as in NumPy.

    Raises
    ------
    LinAlgError
        If `a` is not square, or if the exponent is negative and a matrix is singular.
    TypeError
        If `a` has dtype float16, or `n` is not an integer.

    Examples
    --------
    >>> sk.linalg.matrix_power([[1, 1], [1, 0]], 10)
    array([[89, 55],
           [55, 34]])
    >>> sk.linalg.matrix_power([[2.0, 0.0], [0.0, 4.0]], -2).diagonal()
    array([0.25  , 0.0625])
    """

def det(
    a: _Operand, *, stream: _StreamLike = None, status: bool = False, progress: bool = False
) -> Any:
    """Compute the determinant of each matrix.

    Parameters
    ----------
    $square
    $linalg_options

    Returns
    -------
    (...) array
        The determinants.

    Raises
    ------
    $not_square

    See Also
    --------
    slogdet : For determinants that would overflow or underflow.

    Examples
    --------
    >>> sk.linalg.det([[[1.0, 2.0], [3.0, 4.0]], [[2.0, 0.0], [0.0, 3.0]]]).round(6)
    array([-2.,  6.])
    """

@overload
def slogdet(
    a: _Operand,
    *,
    stream: _StreamLike = None,
    status: Literal[False] = False,
    progress: bool = False,
) -> SlogdetResult:
    """Compute the sign of each determinant, and the logarithm of its magnitude.

    Parameters
    ----------
    $square
    $linalg_options

    Returns
    -------
    sign : (...) array
        1 or -1, or for a complex matrix a number of magnitude 1. It is 0 for a singular matrix.
    logabsdet : (...) array
        The natural logarithm of the magnitude. It is ``-inf`` for a singular matrix.

    Raises
    ------
    $not_square

    Examples
    --------
    >>> sign, logabsdet = sk.linalg.slogdet([[1e200, 0.0], [0.0, -1e200]])
    >>> float(sign), round(float(logabsdet), 2)
    (-1.0, 921.03)
    """

@overload
def slogdet(
    a: _Operand, *, stream: _StreamLike = None, status: Literal[True], progress: bool = False
) -> tuple[SlogdetResult, Any]: ...
def cholesky(
    a: _Operand,
    *,
    upper: bool = False,
    stream: _StreamLike = None,
    status: bool = False,
    progress: bool = False,
) -> Any:
    """Factorize Hermitian positive definite matrices as ``L @ L.mH``.

    Parameters
    ----------
    $square
    upper : bool, optional
        Return the upper triangular U with ``a = U.mH @ U`` instead. Only the triangle of `a` that
        matches the factor is read.
    $linalg_options

    Returns
    -------
    (..., n, n) array
        The triangular factors, with zeros in the other triangle.

    Raises
    ------
    LinAlgError
        If `a` is not square, or a matrix is not positive definite. The status of such a matrix is
        the order of its first leading minor that is not positive.

    See Also
    --------
    cho_solve

    Examples
    --------
    >>> sk.linalg.cholesky([[4.0, 2.0], [2.0, 10.0]]).round(6)
    array([[2., 0.],
           [1., 3.]])
    """

def qr(
    a: _Operand,
    mode: Literal["reduced", "complete", "r", "raw"] = "reduced",
    *,
    stream: _StreamLike = None,
    status: bool = False,
    progress: bool = False,
) -> Any:
    """Factorize each matrix as ``Q @ R``, with orthonormal columns in Q and an upper triangular R.

    Parameters
    ----------
    $oblong
    mode : {'reduced', 'complete', 'r', 'raw'}, optional
        'reduced' and 'complete' choose the shapes below. 'r' returns only the reduced R. 'raw'
        returns LAPACK's Householder reflectors and their scales, of shapes (..., n, m) and (...,
        k).
    $linalg_options

    Returns
    -------
    Q : (..., m, k) array
        The orthonormal columns. In mode 'complete' there are m of them.
    R : (..., k, n) array
        The triangular factors. In mode 'complete' they have m rows.

    Raises
    ------
    ValueError
        If `mode` is unknown. No matrix fails: a NaN in it gives NaN in its result.

    Examples
    --------
    >>> q, r = sk.linalg.qr([[3.0, 1.0], [4.0, 2.0]])
    >>> r.round(6)
    array([[-5. , -2.2],
           [ 0. ,  0.4]])
    """

def svd(
    a: _Operand,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    stream: _StreamLike = None,
    status: bool = False,
    progress: bool = False,
) -> Any:
    """Compute the singular value decomposition of each matrix: ``U @ diag(S) @ Vh``.

    Parameters
    ----------
    $oblong
    full_matrices : bool, optional
        If true, U and Vh are square. If false, they have only the k vectors that belong to S.
    compute_uv : bool, optional
        If false, return S alone.
    hermitian : bool, optional
        Promise that the matrices are Hermitian, and so square.
    $linalg_options

    Returns
    -------
    U : (..., m, m) or (..., m, k) array
        The left singular vectors, as columns. Their signs or phases may differ from NumPy's.
    S : (..., k) array
        The singular values, in descending order.
    Vh : (..., n, n) or (..., k, n) array
        The conjugates of the right singular vectors, as rows.

    Raises
    ------
    $no_convergence

    Examples
    --------
    >>> a = np.array([[0.0, 2.0], [3.0, 0.0]])
    >>> u, s, vh = sk.linalg.svd(a)
    >>> s.round(6), np.allclose(u * s @ vh, a)
    (array([3., 2.]), True)
    """

def svdvals(
    x: _Operand, *, stream: _StreamLike = None, status: bool = False, progress: bool = False
) -> Any:
    """Compute only the singular values of each matrix.

    Parameters
    ----------
    x : (..., m, n) array_like
        A matrix, or a stack of them.
    $linalg_options

    Returns
    -------
    (..., min(m, n)) array
        The singular values, in descending order.

    Raises
    ------
    $no_convergence

    Examples
    --------
    >>> sk.linalg.svdvals([[0.0, 2.0], [3.0, 0.0]]).round(6)
    array([3., 2.])
    """

def pinv(
    a: _Operand,
    rcond: _Operand = None,
    hermitian: bool = False,
    *,
    rtol: _Operand = ...,
    stream: _StreamLike = None,
    status: bool = False,
    progress: bool = False,
) -> Any:
    """Compute the Moore-Penrose pseudo-inverse of each matrix.

    Parameters
    ----------
    $oblong
    rcond : float or array_like, optional
        Singular values up to `rcond` times the largest count as zero. An array broadcasts over the
        stack. See the notes for the default.
    hermitian : bool, optional
        Promise that the matrices are Hermitian, and so square.
    rtol : float, array_like or None, optional
        The same as `rcond`, except that None means max(m, n) times the epsilon of the dtype.
    $linalg_options

    Returns
    -------
    (..., n, m) array
        The pseudo-inverses.

    Raises
    ------
    $no_convergence
    ValueError
        If both `rcond` and `rtol` are given.

    Notes
    -----
    By default a singular value counts as zero if it is under 1e-15 times the largest, in any dtype,
    or if a few roundings of each element could explain it. See :ref:`guide/linalg:The rank of a
    matrix`.

    Examples
    --------
    >>> sk.linalg.pinv(np.ones((2, 2))).round(6)
    array([[0.25, 0.25],
           [0.25, 0.25]])
    """

def lstsq(
    a: _Operand,
    b: _Operand,
    rcond: float | None = None,
    *,
    stream: _StreamLike = None,
    status: bool = False,
    progress: bool = False,
) -> Any:
    """Find the shortest x that minimizes the norm of ``b - a @ x``.

    Unlike NumPy's function, this one takes stacks.

    Parameters
    ----------
    a : (..., m, n) array_like
        A matrix of any rank, or a stack of them.
    b : (m,) or (..., m, k) array_like
        The right-hand sides, as columns. Only a 1-D `b` is a vector.
    rcond : float, optional
        Singular values up to `rcond` times the largest count as zero. See the notes for the
        default.
    $linalg_options

    Returns
    -------
    x : (..., n) or (..., n, k) array
        The solutions.
    residuals : (..., 1) or (..., k) array
        The sum of the squared residuals of each column. It is NaN where NumPy gives none, which is
        if the rank is under n, or m is at most n.
    rank : (...) array of int32
        The rank of each matrix.
    s : (..., min(m, n)) array
        The singular values, in descending order.

    Raises
    ------
    $no_convergence
    $mismatch

    Notes
    -----
    By default a singular value counts as zero if it is under min(m, n) times 2.2e-16 times the
    largest, in any dtype, or if a few roundings of each element could explain it. See
    :ref:`guide/linalg:The rank of a matrix`.

    Examples
    --------
    Fit a straight line to three points:

    >>> x, _, rank, _ = sk.linalg.lstsq([[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]], [1.0, 3.0, 5.0])
    >>> x.round(6), int(rank)
    (array([1., 2.]), 2)
    """

@overload
def eig(
    a: _Operand,
    *,
    stream: _StreamLike = None,
    status: Literal[False] = False,
    progress: bool = False,
) -> EigResult:
    """Compute the eigenvalues and right eigenvectors of general square matrices.

    Parameters
    ----------
    $square
    $linalg_options

    Returns
    -------
    eigenvalues : (..., n) array
        Always complex, even where NumPy's would be real.
    eigenvectors : (..., n, n) array
        Complex columns of length 1, one for each value. Their phases may differ from NumPy's.

    $eigen_errors

    See Also
    --------
    eigh : For symmetric or Hermitian matrices, whose vectors it keeps orthogonal.
    schur

    $eig_notes

    Examples
    --------
    >>> a = np.array([[0.0, -1.0], [1.0, 0.0]])
    >>> w, v = sk.linalg.eig(a)
    >>> np.allclose(a @ v, v * w)
    True
    """

@overload
def eig(
    a: _Operand, *, stream: _StreamLike = None, status: Literal[True], progress: bool = False
) -> tuple[EigResult, Any]: ...
def eigvals(
    a: _Operand, *, stream: _StreamLike = None, status: bool = False, progress: bool = False
) -> Any:
    """Compute only the eigenvalues of general square matrices.

    Parameters
    ----------
    $square
    $linalg_options

    Returns
    -------
    (..., n) array
        Always complex, even where NumPy's would be real.

    $eigen_errors

    $eig_notes

    Examples
    --------
    >>> np.sort(sk.linalg.eigvals([[0.0, -1.0], [1.0, 0.0]]).imag).round(6)
    array([-1.,  1.])
    """

def lu_factor(
    a: _Operand,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    stream: _StreamLike = None,
    status: bool = False,
    progress: bool = False,
) -> Any:
    """Factorize each matrix as ``P @ L @ U``, in the form of ``scipy.linalg.lu_factor``.

    Parameters
    ----------
    $oblong
    overwrite_a, check_finite : bool, optional
        Accepted as in SciPy, and ignored. The input is never changed.
    $linalg_options

    Returns
    -------
    lu : (..., m, n) array
        U on and above the diagonal, and L below it. The ones on L's diagonal are not stored.
    piv : (..., k) array of int32
        The interchanges: row i was swapped with row ``piv[i]``, counted from 0.

    Raises
    ------
    LinAlgError
        If the rows of a square matrix differ so much in size that the dtype cannot hold a
        multiplier of L. Its status is -1, and that multiplier is NaN. `solve` can take such a
        matrix.

    Warns
    -----
    RuntimeWarning
        If a matrix is singular, because its factors are still valid. Its status is the position of
        its first zero pivot, counted from 1.

    Examples
    --------
    >>> lu, piv = sk.linalg.lu_factor([[1.0, 3.0], [2.0, 4.0]])
    >>> lu.round(6).tolist(), piv.tolist()
    ([[2.0, 4.0], [0.5, 1.0]], [1, 1])
    """

def lu_solve(
    lu_and_piv: Sequence[_Operand],
    b: _Operand,
    trans: _Transposition = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    out: _Operand = None,
    stream: _StreamLike = None,
    status: bool = False,
    progress: bool = False,
) -> Any:
    """Solve linear systems with the factors from `lu_factor`.

    Parameters
    ----------
    lu_and_piv : pair of array_like
        The result of `lu_factor` for square matrices.
    $sides
    $trans
    $scipy_flags
    $out
    $linalg_options

    $solution

    Raises
    ------
    LinAlgError
        If the factors are not square, or a pivot index is out of range, for which the status is 1.
    $mismatch

    Examples
    --------
    >>> factors = sk.linalg.lu_factor([[2.0, 1.0], [1.0, 3.0]])
    >>> sk.linalg.lu_solve(factors, [4.0, 7.0]).round(6)
    array([1., 2.])
    """

def cho_solve(
    c_and_lower: tuple[_Operand, bool],
    b: _Operand,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    out: _Operand = None,
    stream: _StreamLike = None,
    status: bool = False,
    progress: bool = False,
) -> Any:
    """Solve linear systems with the factors from `cholesky`.

    Parameters
    ----------
    c_and_lower : (array_like, bool)
        The triangular factors, of shape (..., n, n), and whether they are lower triangular.
    $sides
    $scipy_flags
    $out
    $linalg_options

    $solution

    Raises
    ------
    LinAlgError
        If the factors are not square. No square matrix fails: a NaN in it gives NaN in its result.
    $mismatch

    Examples
    --------
    >>> factor = sk.linalg.cholesky([[2.0, 1.0], [1.0, 3.0]])
    >>> sk.linalg.cho_solve((factor, True), [4.0, 7.0]).round(6)
    array([1., 2.])
    """

def solve_triangular(
    a: _Operand,
    b: _Operand,
    trans: _Transposition = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    out: _Operand = None,
    stream: _StreamLike = None,
    status: bool = False,
    progress: bool = False,
) -> Any:
    """Solve ``a @ x = b`` for triangular matrices, by substitution.

    Parameters
    ----------
    $square
    $sides
    $trans
    lower : bool, optional
        Read the lower triangle of `a`. By default the upper one is read.
    unit_diagonal : bool, optional
        Take the diagonal to be all ones, whatever it holds.
    $scipy_flags
    $out
    $linalg_options

    $solution

    Raises
    ------
    LinAlgError
        If `a` is not square, or a matrix has a zero on its diagonal. The status of such a matrix is
        the position of the first zero, counted from 1.
    $mismatch

    Examples
    --------
    >>> sk.linalg.solve_triangular([[2.0, 1.0], [0.0, 4.0]], [4.0, 8.0]).round(6)
    array([1., 2.])
    """

def norm(
    x: _Operand,
    ord: float | Literal["fro", "nuc"] | None = None,
    axis: _Shape | None = None,
    keepdims: bool = False,
    *,
    stream: _StreamLike = None,
    progress: bool = False,
) -> Any:
    """Compute norms of vectors or matrices, by the rules of ``numpy.linalg.norm``.

    Parameters
    ----------
    x : array_like
        The input. Unlike the other functions here, this one takes float16.
    ord : number, 'fro' or 'nuc', optional
        For vectors, any p of the p-norm, with ``inf`` and ``-inf`` for the largest and smallest
        magnitude, and 0 for the count of nonzeros. For matrices, 'fro', 'nuc', or plus or minus 1,
        2 or ``inf``. The default is the square root of the sum of the squared magnitudes.
    axis : int or pair of ints, optional
        The axis of the vectors, or the two axes of the matrices. The default is the whole array,
        which must have one or two dimensions if `ord` is given.
    keepdims : bool, optional
        Keep those axes in the result, with length 1.
    $stream
    $progress

    Returns
    -------
    array
        The norms, which are real. A NaN in the input gives NaN, and is no error.

    Raises
    ------
    ValueError
        If `ord` does not suit the number of axes, or an axis is out of range.

    Examples
    --------
    >>> sk.linalg.norm([[3.0, 4.0], [5.0, 12.0]], axis=-1).round(6)
    array([ 5., 13.])
    """

def solve_tridiagonal(
    dl: _Operand,
    d: _Operand,
    du: _Operand,
    b: _Operand,
    *,
    out: _Operand = None,
    stream: _StreamLike = None,
    status: bool = False,
    progress: bool = False,
) -> Any:
    """Solve a stack of tridiagonal systems, with partial pivoting.

    The stacks of the four operands broadcast, so one matrix can serve many right-hand sides.

    Parameters
    ----------
    dl : (..., n - 1) array_like
        The diagonal below the main one.
    d : (..., n) array_like
        The main diagonal.
    du : (..., n - 1) array_like
        The diagonal above the main one.
    b : (..., n) array_like
        The right-hand sides.
    $out
    $linalg_options

    Returns
    -------
    (..., n) array
        The solutions.

    Raises
    ------
    numpy.linalg.LinAlgError
        If a system is singular. Its status is not 0, and its solution is NaN.
    $mismatch

    Notes
    -----
    Each system gets one thread, so this suits thousands of systems, and not one with a million
    unknowns.

    Examples
    --------
    >>> sk.sparse.solve_tridiagonal([1.0], [2.0, 3.0], [1.0], [4.0, 7.0]).round(6)
    array([1., 2.])
    """

_copy = _rint = _exp1 = _expi = _sine_integral = _cosine_integral = _unary
_fmod = _binary
_clip = _ravel_index = where

# The operations under the functions of those names in _linalg/, which have the docstrings.
def eigh(a: _Operand, UPLO: _Triangle = "L", **keywords: Any) -> Any: ...
def eigvalsh(a: _Operand, UPLO: _Triangle = "L", **keywords: Any) -> Any: ...
def schur(a: _Operand, **keywords: Any) -> Any: ...
def _reorder_schur(t: _Operand, chosen: _Operand, **keywords: Any) -> Any: ...
def _triangular_root(t: _Operand, **keywords: Any) -> Any: ...
def _gather(x: _Operand, indices: _Operand, axes: int, axis: int, mode: str, /) -> Any: ...
def _scatter(
    x: _Operand,
    indices: _Operand,
    values: _Operand,
    axes: int,
    axis: int,
    mode: str,
    adds: bool = False,
    /,
) -> Any: ...
def _searchsorted(x1: _Operand, x2: _Operand, side: str, /) -> Any: ...
def _list_nonzero(mask: DeviceArray, ends: DeviceArray, count: int, /) -> DeviceArray: ...
def _ramp(
    count: int, start: complex, step: complex, dtype: DTypeLike, device: _Place, /
) -> DeviceArray: ...
def _copy_like(model: _Operand, x: DeviceArray, /) -> Any:
    """A copy of x that is of the model's kind."""

def is_available() -> bool:
    """Tell whether calls run on a GPU. This gives no warning, and leaves forking possible.

    Returns
    -------
    bool
        False if calls run on the CPU device.

    Raises
    ------
    CudaError
        If a driver is present but fails.

    Examples
    --------
    >>> sk.is_available() == (sk.Device().kind == "cuda")
    True
    """

def synchronize() -> None:
    """Wait for all work on the default device.

    Results never need this, because a download waits by itself. Use it before you read a clock.

    Raises
    ------
    CudaError
        If queued work has failed.

    Examples
    --------
    >>> x = 2 * sk.ones(3)
    >>> sk.synchronize()
    """

def _device_of_handle(handle: int, /) -> int | None: ...
def _explain(function: object, /, *args: Any, **kwargs: Any) -> _Explained | None: ...
def _trace(tracer: Callable[[], object], /) -> object: ...
def _tracer() -> Any: ...
def _add_variable(shape: tuple[int, ...], dtype: Any, is_argument: bool, /) -> DeviceArray: ...
def _begin_loop(most_turns: int, condition: DeviceArray | None, /) -> None: ...
def _end_loop(is_kept: bool, /) -> None: ...

class _Fused:
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any: ...
    def _explain(self, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]: ...

class _TrackedError(ValueError):
    """An operand is one that PyTorch or JAX traces, maps or differentiates."""

def _are_concrete(*tensors: Any) -> bool:
    """Whether PyTorch neither traces nor transforms any of them. They may require gradients."""

def _xla_handlers() -> dict[str, object]: ...
def _close_xla_handlers() -> None: ...
def _operations_of(module: str, /) -> list[str]: ...
def _lend(x: _Operand, writes: bool, /) -> tuple[DeviceArray | None, str, int]:
    """A view of x (None for host data), its kind, and the current stream of CuPy or PyTorch for
    their arrays, else 0. A peer's x goes when the view does.
    """

def _new_like(model: _Operand, shape: _Shape, dtype: DTypeLike, /) -> Any:
    """A new C-ordered array of CuPy's or PyTorch's."""

def _pick_stream(device: Device | None, named: _StreamLike, implied: int, /) -> Stream:
    """A Stream for `named`, else that of the enclosing block, else one for `implied`.
    It must not be used after the caller's library may have destroyed that stream.
    """

def _set_pace(work: float, milliseconds: int, /) -> tuple[float, int]:
    """For tests: a multiprocessor's work in a launch, and the time between two checks for
    signals. Returns the old pair.
    """

def _context_key() -> int:
    """A number for the context in use, which no other will have. 0 on the CPU device."""

def _measure_memory(device: Device | int | None, reset_peak: bool, /) -> tuple[int, int, int]: ...
def fftshift(x: _Operand, axes: _Shape | None = None, *, stream: _StreamLike = None) -> Any:
    """Move the term of frequency zero to the centre of a spectrum.

    $fft_shift

    Examples
    --------
    >>> sk.fft.fftshift([0.0, 1.0, 2.0, -2.0, -1.0])
    array([-2., -1.,  0.,  1.,  2.])
    """

def ifftshift(x: _Operand, axes: _Shape | None = None, *, stream: _StreamLike = None) -> Any:
    """Undo `fftshift`. The two differ only for odd lengths.

    $fft_shift

    Examples
    --------
    >>> sk.fft.ifftshift([-2.0, -1.0, 0.0, 1.0, 2.0])
    array([ 0.,  1.,  2., -2., -1.])
    """

def fftfreq(
    n: SupportsIndex,
    d: float = 1.0,
    *,
    dtype: DTypeLike | None = None,
    device: _Place = None,
    stream: _StreamLike = None,
) -> DeviceArray:
    """List the frequency of each of the n terms that `fft` gives.

    $fft_frequencies

    Examples
    --------
    >>> sk.fft.fftfreq(4, d=0.25).get()
    array([ 0.,  1., -2., -1.])
    """

def rfftfreq(
    n: SupportsIndex,
    d: float = 1.0,
    *,
    dtype: DTypeLike | None = None,
    device: _Place = None,
    stream: _StreamLike = None,
) -> DeviceArray:
    """List the frequency of each of the ``n // 2 + 1`` terms that `rfft` gives.

    $fft_frequencies

    Examples
    --------
    >>> sk.fft.rfftfreq(4, d=0.25).get()
    array([0., 1., 2.])
    """

def _measure_plans() -> tuple[int, int, int, int]: ...
def _limit_plans(plans: int, bytes: int, /) -> None: ...
def _clear_plans() -> None: ...
def fft(
    a: _Operand,
    n: SupportsIndex | None = None,
    axis: SupportsIndex = -1,
    norm: _Norm = None,
    out: _Operand = None,
    *,
    stream: _StreamLike = None,
    progress: bool = False,
) -> Any:
    """Compute the discrete Fourier transform, along one axis.

    $fft_one_axis

    $fft_complex_result

    Examples
    --------
    >>> np.allclose(sk.fft.fft([0.0, 1.0, 0.0, 0.0]), [1, -1j, -1, 1j])
    True
    """

def fft2(
    a: _Operand,
    s: _Shape | Sequence[SupportsIndex | None] | None = None,
    axes: _Shape | None = (-2, -1),
    norm: _Norm = None,
    out: _Operand = None,
    *,
    stream: _StreamLike = None,
    progress: bool = False,
) -> Any:
    """Compute the discrete Fourier transform, over two axes.

    $fft_several_axes

    $fft_complex_result

    Examples
    --------
    >>> np.allclose(sk.fft.fft2([[1.0, 2.0], [3.0, 4.0]]), [[10, -2], [-4, 0]])
    True
    """

def fftn(
    a: _Operand,
    s: _Shape | Sequence[SupportsIndex | None] | None = None,
    axes: _Shape | None = None,
    norm: _Norm = None,
    out: _Operand = None,
    *,
    stream: _StreamLike = None,
    progress: bool = False,
) -> Any:
    """Compute the discrete Fourier transform, over any axes.

    $fft_several_axes

    $fft_complex_result

    Examples
    --------
    >>> sk.fft.fftn(np.ones((2, 2, 4)), s=(4, 4), axes=(0, 1)).shape
    (4, 4, 4)
    """

ifft = fft
"""Compute the inverse discrete Fourier transform, along one axis.

$fft_one_axis

$fft_complex_result

Examples
--------
>>> np.allclose(sk.fft.ifft([1, -1j, -1, 1j]), [0, 1, 0, 0])
True
"""

rfft = fft
"""Compute half of the spectrum of a real signal, along one axis.

$fft_one_axis

$fft_half_result

Examples
--------
>>> np.allclose(sk.fft.rfft([0.0, 1.0, 0.0, 0.0]), [1, -1j, -1])
True
"""

irfft = fft
"""Compute the real signal that has a given half spectrum, along one axis.

$fft_one_axis

$fft_real_result

Examples
--------
>>> sk.fft.irfft(sk.fft.rfft([1.0, 2.0, 3.0]), n=3).round(6)
array([1., 2., 3.])
"""

hfft = fft
"""Compute the real spectrum of a Hermitian signal from half of it, along one axis.

$fft_one_axis

$fft_real_result

Examples
--------
>>> sk.fft.hfft([3.0, 1j, 0.0]).round(6)
array([3., 5., 3., 1.])
"""

ihfft = fft
"""Compute half of the Hermitian signal that has a given real spectrum, along one axis.

$fft_one_axis

$fft_half_result

Examples
--------
>>> np.allclose(sk.fft.ihfft([3.0, 5.0, 3.0, 1.0]), [3, 1j, 0])
True
"""

ifft2 = fft2
"""Compute the inverse discrete Fourier transform, over two axes.

$fft_several_axes

$fft_complex_result

Examples
--------
>>> np.allclose(sk.fft.ifft2([[10, -2], [-4, 0j]]), [[1, 2], [3, 4]])
True
"""

rfft2 = fft2
"""Compute half of the spectrum of a real signal, over two axes.

$fft_several_axes

$fft_half_result

Examples
--------
>>> sk.fft.rfft2(np.ones((2, 4))).shape
(2, 3)
"""

irfft2 = fft2
"""Compute the real signal that has a given half spectrum, over two axes.

$fft_several_axes

$fft_real_result

Examples
--------
>>> x = np.arange(8.0).reshape(2, 4)
>>> np.allclose(sk.fft.irfft2(sk.fft.rfft2(x)), x)
True
"""

hfft2 = fft2
"""Compute the real spectrum of a Hermitian signal from half of it, over two axes.

$fft_several_axes

$fft_real_result

Examples
--------
>>> x = np.arange(8.0).reshape(2, 4)
>>> np.allclose(sk.fft.hfft2(sk.fft.ihfft2(x)), x)
True
"""

ihfft2 = fft2
"""Compute half of the Hermitian signal that has a given real spectrum, over two axes.

$fft_several_axes

$fft_half_result

Examples
--------
>>> sk.fft.ihfft2(np.ones((2, 4))).shape
(2, 3)
"""

ifftn = fftn
"""Compute the inverse discrete Fourier transform, over any axes.

$fft_several_axes

$fft_complex_result

Examples
--------
>>> x = np.arange(16.0).reshape(2, 2, 4)
>>> np.allclose(sk.fft.ifftn(sk.fft.fftn(x)), x)
True
"""

rfftn = fftn
"""Compute half of the spectrum of a real signal, over any axes.

$fft_several_axes

$fft_half_result

Examples
--------
>>> sk.fft.rfftn(np.ones((2, 2, 4))).shape
(2, 2, 3)
"""

irfftn = fftn
"""Compute the real signal that has a given half spectrum, over any axes.

$fft_several_axes

$fft_real_result

Examples
--------
>>> x = np.arange(16.0).reshape(2, 2, 4)
>>> np.allclose(sk.fft.irfftn(sk.fft.rfftn(x)), x)
True
"""

hfftn = fftn
"""Compute the real spectrum of a Hermitian signal from half of it, over any axes.

$fft_several_axes

$fft_real_result

Examples
--------
>>> x = np.arange(16.0).reshape(2, 2, 4)
>>> np.allclose(sk.fft.hfftn(sk.fft.ihfftn(x)), x)
True
"""

ihfftn = fftn
"""Compute half of the Hermitian signal that has a given real spectrum, over any axes.

$fft_several_axes

$fft_half_result

Examples
--------
>>> sk.fft.ihfftn(np.ones((2, 2, 4))).shape
(2, 2, 3)
"""

def _bind(module: ModuleType, objects: tuple[object, ...], /) -> None: ...
def _set_memory_limit(bytes: int | None, device: Device | int | None, /) -> None: ...
def _memory_limit(device: Device | int | None, /) -> int | None: ...
def _trim_memory(device: Device | int | None, /) -> None: ...
def _load(name: str, /) -> tuple[str, str, _Version]: ...
def _find(name: str, /) -> None: ...
def _survey() -> dict[str, Any]: ...
def _survey_other_host(top: str, **host: Any) -> dict[str, Any]: ...
def _probe(library: str, ordinal: int, /) -> None: ...
def _list_gpus() -> list[dict[str, Any]]: ...
def _parse_version(text: str, /) -> _Version: ...
def _describe_arch(name: str, /) -> tuple[str, _Version | None, _Version | None, int]: ...
def _list_archs() -> list[str]: ...
def _choose_target(gpu: str, nvrtc: _Version, driver: _Version, /) -> str: ...
def _find_kernel_cache() -> str | None: ...
def _target_for_gpu(ordinal: int, /) -> str: ...
def _compile(
    name: str, source: str, arch: str, options: list[bytes], /
) -> tuple[bytes | None, str, bytes, bytes | None]: ...
