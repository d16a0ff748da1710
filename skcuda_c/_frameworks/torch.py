"""One custom operator of PyTorch's stands for all our operations."""

import functools
import inspect
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from skcuda_c import _core
from skcuda_c._frameworks.calls import call
from skcuda_c._frameworks.operation import FUSED_KEYWORDS, Operation, operation_named
from skcuda_c._fuse.loops import leaves

Array = Tensor
from_dlpack = torch.from_dlpack


def from_numpy(x: Any) -> Tensor:
    return torch.tensor(np.array(x, x.dtype.newbyteorder("="), order="C"))


def constant(x: Any) -> Any:
    """torch.compile passes symbols for numbers that have changed."""
    return int(x) if type(x) is torch.SymInt else float(x) if type(x) is torch.SymFloat else x


@functools.cache
def numpy_dtype(dtype: torch.dtype) -> np.dtype[Any]:
    return np.dtype(str(dtype).removeprefix("torch."))


def _compute(key: str, operands: list[Tensor]) -> list[Tensor]:
    # A number travels in the launch only if it is NumPy's.
    is_on_gpu = any(x.is_cuda for x in operands)
    arrays = [x.numpy(force=True) if is_on_gpu and x.is_cpu else x.detach() for x in operands]
    with np.errstate(all="ignore"):  # on the CPU device, it would warn of discarded values
        return [x.contiguous() for x in operation_named(key).run(arrays)]


operator = torch.library.custom_op("skcuda_c::call", _compute, mutates_args=())


@operator.register_fake
def _make_results(key: str, operands: list[Tensor]) -> list[Tensor]:
    operation = operation_named(key)
    stack = torch.broadcast_shapes(*operation.stacks(operands))
    model = next((x for x in operands if not x.is_cpu), operands[0])
    return [
        model.new_empty((*stack, *shape), dtype=getattr(torch, dtype.name))
        for shape, dtype in operation.results
    ]


@operator.register_vmap
def _map(_: Any, axes: Any, key: str, operands: list[Tensor]) -> tuple[list[Tensor], list[int]]:
    """The mapped axis becomes the first of the stack."""
    operation = operation_named(key)
    mapped = [axis is not None for axis in axes[1]]
    depths = [len(x) - own for x, own in zip(operation.stacks(operands), mapped, strict=True)]
    lined = [
        x if axis is None else x.movedim(axis, 0)[:, *[None] * (max(depths) - depth)]
        for x, axis, depth in zip(operands, axes[1], depths, strict=True)
    ]
    return operator(key, lined), [0] * len(operation.results)


def _save(ctx: Any, key: str, operands: Sequence[Tensor], results: Sequence[Tensor]) -> None:
    ctx.operation, ctx.devices = operation_named(key), [x.device for x in operands]
    ctx.save_for_backward(*ctx.operation.saved(operands, results))
    ctx.set_materialize_grads(False)


def _gradients(ctx: Any, needed: Sequence[bool], gradients: Sequence[Any]) -> list[Any]:
    """Autograd sums each over the axes along which its operand was broadcast."""
    given = [g is not None and (g.is_floating_point() or g.is_complex()) for g in gradients]
    if not any(given):
        return [None] * len(needed)
    formula = ctx.operation.derivative(tuple(needed), tuple(given), False)
    operands = [*ctx.saved_tensors, *itertools.compress(gradients, given)]
    if _core._are_concrete(*operands):
        with np.errstate(all="ignore"):
            found = iter(leaves(formula(*operands, status=True)))
    else:
        found = iter(leaves(call(formula, operands, {"status": True}, FUSED_KEYWORDS)))
    places = zip(needed, ctx.devices, strict=True)
    return [next(found).to(device) if is_needed else None for is_needed, device in places]


operator.register_autograd(
    lambda ctx, gradients: (None, _gradients(ctx, ctx.needs_input_grad[1], gradients)),
    setup_context=lambda ctx, inputs, output: _save(ctx, inputs[0], inputs[1], output),
)


class _Call(torch.autograd.Function):
    """torch.func.grad does not take the derivative that an operator has."""

    generate_vmap_rule = True

    @staticmethod
    def forward(key: str, *operands: Tensor) -> tuple[Tensor, ...]:
        # The operator costs more than a small kernel, so tensors that can skip it do.
        run = _compute if _core._are_concrete(*operands) else operator
        return tuple(run(key, list(operands)))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        _save(ctx, inputs[0], inputs[1:], output)

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        return None, *_gradients(ctx, ctx.needs_input_grad[1:], gradients)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        raise NotImplementedError("skcuda_c has no forward-mode derivatives; use reverse mode")


# PyTorch asks for it at every call.
_Call.forward.__signature__ = inspect.signature(_Call.forward)  # type: ignore[attr-defined]


def apply(operation: Operation, operands: Sequence[Tensor]) -> Any:
    return _Call.apply(operation.key, *operands)
