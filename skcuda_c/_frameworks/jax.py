"""One foreign function of XLA's stands for all our operations. src/python/interop/xla.c has it."""

import atexit
import contextlib
import itertools
import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.custom_derivatives import SymbolicZero

from skcuda_c import _core
from skcuda_c._array.arguments import LEGACY_STREAM
from skcuda_c._frameworks.calls import call
from skcuda_c._frameworks.operation import FUSED_KEYWORDS, Operation, operation_named
from skcuda_c._fuse.loops import leaves

TARGET = "skcuda_c"

Array = jax.Array
from_dlpack = jax.numpy.from_dlpack
numpy_dtype = np.dtype

for _platform, _handler in _core._xla_handlers().items():
    jax.ffi.register_ffi_target(TARGET, _handler, _platform)
atexit.register(_core._close_xla_handlers)


def from_numpy(x: Any) -> jax.Array:
    return jax.numpy.array(np.asarray(x, x.dtype.newbyteorder("=")))


def constant(x: Any) -> Any:
    return x


def execute(key: str, operands: list[Any], results: list[Any], stream: int) -> None:
    """XLA calls this as the program runs. The arrays are ndarrays on the CPU, else ours."""
    operation = operation_named(key)
    stacks = operation.stacks(operands)
    if any(math.prod(stack) != 1 for stack in stacks):  # a shared operand has no stack
        operands = [
            x.reshape(x.shape[len(stack) :]) if math.prod(stack) == 1 else x
            for x, stack in zip(operands, stacks, strict=True)
        ]
    with contextlib.ExitStack() as blocks:
        blocks.enter_context(np.errstate(all="ignore"))
        if isinstance(results[0], _core.DeviceArray):
            blocks.enter_context(_core._pick_stream(results[0].device, stream, LEGACY_STREAM))
        operation.run_into(operands, results)


def _run(operation: Operation, operands: Sequence[jax.Array]) -> list[jax.Array]:
    stack = np.broadcast_shapes(*operation.stacks(operands))
    layouts = [
        jax.ShapeDtypeStruct((*stack, *shape), jax.dtypes.canonicalize_dtype(dtype))
        for shape, dtype in operation.results
    ]
    function = jax.ffi.ffi_call(TARGET, layouts, vmap_method="expand_dims")
    return list(function(*operands, key=operation.key))


def apply(operation: Operation, operands: Sequence[jax.Array]) -> Any:
    # vmap puts its axis before each operand's, so their stacks need equally many.
    depths = list(map(len, operation.stacks(operands)))
    lined = [x[(None,) * (max(depths) - n)] for x, n in zip(operands, depths, strict=True)]
    stacks = operation.stacks(lined)

    def forward(*primals: Any) -> Any:
        values = [x.value for x in primals]
        results: Any = function(*values)
        needed = [() if x.perturbed else None for x in primals]  # only a structure stays static
        return results, (operation.saved(values, results), needed)

    def backward(residuals: Any, cotangents: Sequence[Any]) -> Any:
        saved, needed = residuals[0], [x is not None for x in residuals[1]]
        given = [type(g) is not SymbolicZero and g.dtype.kind in "fc" for g in cotangents]
        if not any(given):
            return (None,) * len(needed)
        # JAX's cotangent is the conjugate of the gradient.
        formula = operation.derivative(tuple(needed), tuple(given), True)
        inputs = [*map(jax.numpy.asarray, [*saved, *itertools.compress(cotangents, given)])]
        found = iter(leaves(call(formula, inputs, {}, FUSED_KEYWORDS)))
        return tuple(
            next(found).sum([axis for axis, n in enumerate(stack) if n == 1], keepdims=True)
            if is_needed
            else None
            for is_needed, stack in zip(needed, stacks, strict=True)
        )

    function = jax.custom_vjp(lambda *values: _run(operation, values))
    function.defvjp(forward, backward, symbolic_zeros=True)
    return function(*lined)
