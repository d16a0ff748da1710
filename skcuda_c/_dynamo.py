"""torch.compile cannot look into a C function, so it must be told of ours before it meets one.

That is done when the user's program has imported its tracer, torch._dynamo, whether before or after
us. We never import it.
"""

import importlib.machinery
import sys
import weakref
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

TRACER = "torch._dynamo"

_waiting: "weakref.WeakSet[Callable[..., Any]]" = weakref.WeakSet()


def admit(function: Callable[..., Any]) -> None:
    """Has the tracer record its calls as they are, which then reach _frameworks/calls.py."""
    getattr(sys.modules.get(TRACER), "allow_in_graph", _waiting.add)(function)


def _substitute(function: Callable[..., Any]) -> None:
    """A call with no tensor runs between graphs, since a graph would turn ndarrays into them."""
    tracer, tensor = sys.modules[TRACER], sys.modules["torch"].Tensor
    outside = tracer.disable(function)

    def inside(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    def choose(*args: Any, **kwargs: Any) -> Any:
        for argument in (*args, *kwargs.values()):
            for x in argument if isinstance(argument, (list, tuple)) else [argument]:
                if isinstance(x, tensor):
                    return inside(*args, **kwargs)
        return outside(*args, **kwargs)

    inside.__name__ = inside.__qualname__ = function.__name__
    admit(inside)
    tracer.substitute_in_graph(function, skip_signature_check=True)(choose)


def _admit_all() -> None:
    import contextlib
    import inspect

    import skcuda_c as sk
    from skcuda_c import _array

    homes = _array, sk.linalg, sk.fft
    functions = {sk.matmul_chain, *(getattr(x, name) for x in homes for name in x.__all__)}
    for function in filter(inspect.isroutine, functions):
        parameters = inspect.signature(function).parameters
        if "stream" in parameters and "device" not in parameters:  # it computes on arrays
            _substitute(function)
    for fused in list(_waiting):
        admit(fused)
    # Where a call runs between its graphs, it would trace our Python. That name is not public.
    with contextlib.suppress(AttributeError):
        sys.modules[TRACER].trace_rules.add(_array.__name__)


class _Watcher:
    """A finder that leaves the finding to Python's own."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, _target: ModuleType | None = None, /
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name == TRACER else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_admit(module: ModuleType) -> None:
                execute(module)
                _admit_all()

            spec.loader.exec_module = execute_and_admit  # type: ignore[method-assign]
        return spec


def watch() -> None:
    if TRACER in sys.modules:
        _admit_all()
    else:
        sys.meta_path.insert(0, _Watcher)
