"""Where a call goes when one of its operands is tracked: its arguments become an operation and
operands, for that framework to apply."""

import functools
import importlib
import re
import sys
from collections.abc import Collection
from typing import Any

import numpy as np

from skcuda_c import _core
from skcuda_c._array.arguments import Array, Function
from skcuda_c._frameworks.derivatives import MATRIX_OPERANDS
from skcuda_c._frameworks.operation import FUSED_KEYWORDS, Place, Untraceable, operation_for
from skcuda_c._fuse.function import Fused
from skcuda_c._fuse.loops import Tree, leaves, map_leaves

ARRAY_CLASSES = {"torch": "Tensor", "jax": "Array"}


def _framework_of(arguments: Tree) -> Any:
    found = leaves(arguments)
    names = [
        name
        for name, array in ARRAY_CLASSES.items()
        if any(isinstance(x, getattr(sys.modules.get(name), array, ())) for x in found)
    ]
    if len(names) > 1:
        raise TypeError("a call that PyTorch or JAX keeps track of cannot mix their arrays")
    if not names:
        raise ValueError(
            "a formula uses an array from outside that PyTorch or JAX keeps track of; pass it as an"
            " argument"
        )
    return _module(names[0])


@functools.cache
def _module(name: str) -> Any:
    return importlib.import_module(f"{__package__}.{name}")


def _adopted(framework: Any, x: Any) -> Array:
    if isinstance(x, framework.Array):
        return x
    is_by_dlpack = hasattr(x, "__dlpack__") and not isinstance(x, np.ndarray)
    return framework.from_dlpack(x) if is_by_dlpack else framework.from_numpy(_core.asnumpy(x))


def refuse(function: Function, **keywords: Any) -> None:
    if given := [name for name, value in keywords.items() if value is not None]:
        raise Untraceable(
            f"{function.__name__}: a call that PyTorch or JAX keeps track of takes no {given[0]}"
        )


def call(
    function: Function, args: Tree, kwargs: dict[str, Any], keywords: Collection[str] = ()
) -> Any:
    """`keywords` are those of FUSED_KEYWORDS that the function takes."""
    return _call_in(_framework_of((args, kwargs)), function, args, kwargs, keywords)


def _call_in(
    framework: Any,
    function: Function,
    args: Tree,
    kwargs: dict[str, Any],
    keywords: Collection[str],
) -> Any:
    refuse(function, out=kwargs.get("out"), stream=kwargs.get("stream"))
    kwargs = {name: x for name, x in kwargs.items() if name not in ("out", "stream", "progress")}
    operands = []

    def set_aside(x: Any) -> Any:
        if not isinstance(x, framework.Array) and not hasattr(x, "__dlpack__"):
            return framework.constant(x)
        operands.append(_adopted(framework, x))
        return Place.OPERAND

    if isinstance(function, Fused):
        operands = [_adopted(framework, framework.constant(x)) for x in args]
        arguments = [Place.OPERAND] * len(args), map_leaves(framework.constant, kwargs)
        ranks = list(function._ranks)
    else:
        arguments = map_leaves(set_aside, (args, kwargs))
        ranks = [2] * MATRIX_OPERANDS.get(function, 0)
    broadcasts = bool(ranks)
    ranks += [0 if broadcasts else x.ndim for x in operands[len(ranks) :]]
    cores = tuple(
        (tuple(map(int, x.shape[max(x.ndim - rank, 0) :])), framework.numpy_dtype(x.dtype))
        for x, rank in zip(operands, ranks, strict=False)
    )
    operation = operation_for(function, arguments, cores, keywords, broadcasts)
    results = iter(framework.apply(operation, operands))
    return map_leaves(lambda _: next(results), operation.structure)


@functools.cache
def _fused_keywords(parameters: str) -> list[str]:
    return [each for each in re.findall(r"\w+", parameters) if each in FUSED_KEYWORDS]


def call_builtin(name: str, arguments: dict[str, Any], parameters: str) -> Any:
    function, keywords = getattr(_core, name), _fused_keywords(parameters)
    if function not in MATRIX_OPERANDS:
        return call(function, (), arguments, keywords)

    # A list may be a stack too.
    framework = _framework_of(arguments)
    adopt = functools.partial(_adopted, framework)
    for key, x in arguments.items():
        if key == "c_and_lower":
            arguments[key] = adopt(x[0]), *x[1:]
        elif key in ("a", "b", "x") or (key in ("rcond", "rtol") and isinstance(x, list | tuple)):
            arguments[key] = adopt(x)

    # A stack of vectors would pass for a matrix, so a vector becomes a matrix now.
    if is_row := name == "matmul" and arguments["a"].ndim == 1:
        arguments["a"] = arguments["a"][None]
    if is_column := "b" in arguments and arguments["b"].ndim == 1:
        arguments["b"] = arguments["b"][:, None]
    alpha = arguments.pop("alpha", None)  # which no formula takes
    answer = _call_in(framework, function, (), arguments, keywords)
    if alpha is not None:
        nothing = np.empty(0, framework.numpy_dtype(answer.dtype))
        _core._explain(function, nothing, nothing, alpha=alpha)  # which checks it
        answer = answer * np.array(alpha).astype(nothing.dtype).item()
    if not is_row and not is_column:
        return answer
    place = ..., 0 if is_row else slice(None), 0 if is_column else slice(None)
    return (answer[0][place], answer[1]) if isinstance(answer, tuple) else answer[place]
