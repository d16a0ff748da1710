"""How a public function comes down to one call of a formula or an operation."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from skcuda_c import _core
from skcuda_c._array.arguments import Array, Function, documented
from skcuda_c._fuse.function import Fused, fuse

DIVERGENT = "is not finite, or did not converge"
KEYWORDS = {"stream": None, "status": False, "progress": False}


class Call(NamedTuple):
    function: Function
    operands: tuple[Array, ...]
    options: dict[str, Any]
    finish: Callable[[Any], Any] | None = None  # gives the results their public form


def delegating(choose: Callable[..., Call]) -> Function:
    """For a function that only chooses a call. It then makes that call, and takes the KEYWORDS."""

    @functools.wraps(documented(choose))
    def call(
        *args: Any, stream: Any = None, status: bool = False, progress: bool = False, **kwargs: Any
    ) -> Any:
        function, operands, options, finish = choose(*args, **kwargs)
        if not _core._tracer():  # else the formula's own call has these
            options |= {"stream": stream, "progress": progress}
        # On the CPU device, NumPy would warn of steps that a formula then discards.
        with np.errstate(all="ignore") if isinstance(function, Fused) else contextlib.nullcontext():
            answer = function(*operands, **options, status=status)
        if finish is None:
            return answer
        return (finish(answer[0]), answer[1]) if status else finish(answer)

    signature = inspect.signature(choose)
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, default in KEYWORDS.items()
    ]
    call.__signature__ = signature.replace(  # type: ignore[attr-defined]
        parameters=[*signature.parameters.values(), *keywords], return_annotation=Array
    )
    call._choose = choose  # type: ignore[attr-defined]
    return call


def formula(signature: str, fault: str) -> Callable[[Function], Function]:
    """Fuses a function whose matrices come in the working dtype. Whichever step fails, the error
    says that the matrix has that `fault`."""

    def decorate(function: Function) -> Function:
        name = function.__name__.lstrip("_")

        def body(*items: Array, **options: Any) -> Any:
            dtype = np.result_type(*(_working_dtype(name, x) for x in items if x.ndim == 2))
            faults = _core._tracer().faults
            known = len(faults)
            results = function(*(x.astype(dtype) if x.ndim == 2 else x for x in items), **options)
            worded = f"the matrix in {name} {fault}"
            faults[known:] = [] if worded in faults else [worded]
            return results

        body.__name__ = name
        return fuse(signature)(body)

    return decorate


def _working_dtype(name: str, x: Array) -> Any:
    if x.dtype == np.float16:
        raise TypeError(f"{name}: an operand has dtype float16, which is unsupported in linalg")
    return x.dtype if x.dtype.kind in "fc" else np.float64


def fail_if(condition: Array) -> None:
    """Within a `formula`, which words the fault."""
    _core._tracer().fail(condition.astype(np.int32), "")


def one_of(function: str, name: str, value: Any, *choices: Any) -> Any:
    if not isinstance(value, str | int | float | np.generic | None) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{function}: {name} must be one of {listed}, not {value!r}")
    return value
