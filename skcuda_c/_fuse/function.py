"""The functions that `fuse` makes. Their calls are in src/python/fuse/fused.c."""

import functools
import math
import sys
from collections.abc import Callable, Hashable
from typing import Any, TypeAlias

import numpy as np

from skcuda_c import _core, _dynamo
from skcuda_c._fuse.loops import copy, map_leaves, scan
from skcuda_c._fuse.signature import Shape, Signature
from skcuda_c._fuse.tracer import Tracer

Cores: TypeAlias = tuple[tuple[Shape, np.dtype[Any]], ...]

MOST_OPERANDS = 32
PLAIN = {bool, int, str, type(None)}


def frozen(name: str, value: Any) -> tuple[Any, ...]:
    """Values that are equal, such as 1 and 1.0, or 0.0 and -0.0, can still make other formulas."""
    if type(value) in PLAIN:
        return type(value), value
    if isinstance(value, np.ndarray | np.generic) and value.dtype != object:
        return type(value), value.dtype, value.shape, value.tobytes()
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, tuple | list):
        return type(value), *(frozen(name, each) for each in value)
    if not isinstance(value, Hashable) or hasattr(value, "__dlpack__"):
        raise TypeError(
            f"the keyword argument {name} is static, so it must be hashable or a NumPy array; pass"
            " data by position, and give it a place in the signature"
        )
    return type(value), repr(value) if isinstance(value, float | complex) else value


def _results(answer: Any) -> list[Any]:
    results = list(answer) if isinstance(answer, tuple) else [answer]
    if not results or any(x is None or isinstance(x, dict | tuple | str) for x in results):
        raise TypeError(f"a formula must return an array or a tuple of arrays, not {answer!r}")
    return [copy(x) for x in results]


class Fused(_core._Fused):
    """A function that `fuse` has made."""

    __name__: str
    __qualname__: str
    __wrapped__: Callable[..., Any]

    def __init__(self, function: Callable[..., Any], signature: Signature) -> None:
        if not callable(function):
            raise TypeError(f"fuse takes a function, not {function!r}")
        if len(signature.arguments) >= MOST_OPERANDS:
            raise ValueError(f"a formula has at most {MOST_OPERANDS} arguments and results in all")
        functools.update_wrapper(self, function, updated=())
        named = getattr(function, "func", function)
        self.__name__ = getattr(named, "__name__", type(named).__name__)
        self.signature = signature.text
        self._signature = signature
        self._ranks = bytes(map(len, signature.arguments))
        self._fuses = True
        self._formulas: dict[Hashable, object] = {}
        self._programs: dict[Hashable, object] = {}
        _dynamo.admit(self)

    def __repr__(self) -> str:
        return f"<fused function {self.__name__} {self.signature}>"

    def __reduce__(self) -> Any:
        name = getattr(self, "__qualname__", "")
        if getattr(sys.modules.get(self.__module__), name, None) is self:
            if self.__module__ != "__main__":
                return name
            # Dask's pickler sends a script's function by value. Python's needs to find it by name.
            self.__wrapped__.__qualname__ = f"{name}.__wrapped__"
        return Fused, (self.__wrapped__, self._signature)

    def _key(self, statics: dict[str, Any]) -> Hashable:
        return tuple((name, frozen(name, statics[name])) for name in sorted(statics))

    def _formula(self, cores: Cores, statics: dict[str, Any] | None) -> object:
        key = cores, self._key(statics or {})
        if key not in self._formulas:
            self._signature.match(self.__name__, [shape for shape, _ in cores])
            self._formulas[key] = _core._trace(_Recording(self, cores, statics or {}))
        return self._formulas[key]

    def _apply(self, items: list[Any], statics: dict[str, Any]) -> list[Any]:
        """It gets copies, which it may change."""
        results = _results(self.__wrapped__(*map(copy, items), **statics))
        self._signature.match(self.__name__, [x.shape for x in items], [x.shape for x in results])
        return results

    def _tracked(self, /, *args: Any, **kwargs: Any) -> Any:
        from skcuda_c._frameworks import calls, operation

        return calls.call(self, args, kwargs, operation.FUSED_KEYWORDS)

    def _inline(self, /, *args: Any, status: bool = False, **statics: Any) -> Any:
        if own := statics.keys() & {"out", "stream", "progress"}:
            raise TypeError(f"within a formula, {self.__name__} does not take {', '.join(own)}")
        if len(args) != len(self._ranks):
            raise TypeError(f"{self!r} takes {len(self._ranks)} arguments by position")
        arrays = [_core.asarray(x) for x in args]
        cuts = [max(x.ndim - rank, 0) for x, rank in zip(arrays, self._ranks, strict=True)]
        cores = [x.shape[cut:] for x, cut in zip(arrays, cuts, strict=True)]
        stack = np.broadcast_shapes(*(x.shape[:cut] for x, cut in zip(arrays, cuts, strict=True)))
        self._signature.match(self.__name__, cores)

        def apply(items: list[Any]) -> Any:
            work = functools.partial(self._apply, items, statics)
            return _core._tracer().apart(work) if status else (work(), None)

        if stack:
            lined = [
                _core.broadcast_to(x, stack + core).reshape(math.prod(stack), *core)
                for x, core in zip(arrays, cores, strict=True)
            ]
            _, ys = scan(lambda _, items: (None, apply(items)), None, lined)
            results, info = map_leaves(lambda y: y.reshape(stack + y.shape[1:]), ys)
        else:
            results, info = apply(arrays)
        answer = tuple(results) if len(results) > 1 else results[0]
        return (answer, info) if status else answer


class _Recording(Tracer):
    def __init__(self, function: Fused, cores: Cores, statics: dict[str, Any]) -> None:
        super().__init__([dtype for _, dtype in cores])
        self.function, self.cores, self.statics = function, cores, statics

    def __call__(self) -> tuple[list[Any], Any, str, str]:
        items = [_core._add_variable(shape, dtype, True) for shape, dtype in self.cores]
        results = self.function._apply(items, self.statics)
        status = None if self.status is None else copy(self.status)
        return results, status, self.function.__name__, f"failed: {', or '.join(self.faults)}"


def fuse(signature: str) -> Callable[[Callable[..., Any]], Fused]:
    """Make a formula for one item run over whole stacks, as one kernel.

    The formula is written with NumPy's functions or ours. The fused function means what
    ``numpy.vectorize(formula, signature=signature)`` does, to rounding. See :doc:`/guide/fuse`.

    Parameters
    ----------
    signature : str
        The axes of one item of each argument, such as ``"(m,n),(n),()"``. Any axes before them are
        the stack's, and broadcast. Equal names have equal lengths, and a number is a fixed length.
        The axes of the results may follow ``->``, and are then checked.

    Returns
    -------
    callable
        A decorator. The function that it makes takes arrays of any library by position, and gives
        that library's. It also takes ``out``, ``stream``, ``status`` and ``progress``. Any other
        keyword goes to the formula as it is, and each new value of one compiles a new kernel.

    Examples
    --------
    >>> @sk.fuse("(n,n)->(n,n)")
    ... def root(c):
    ...     values, vectors = np.linalg.eigh(c)
    ...     return (vectors * np.sqrt(values)) @ vectors.T
    >>> root(np.array([[[5.0, 4.0], [4.0, 5.0]]])).round(6)
    array([[[2., 1.],
            [1., 2.]]])
    """
    parsed = Signature(signature)
    return lambda function: Fused(function, parsed)
