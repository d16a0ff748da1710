"""What is timed. A case is views of an arena, so making one allocates and uploads nothing."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import skcuda_c as sk
from skcuda_c._bench.arena import Arena, Stack
from skcuda_c._bench.floor import product_flops, touched_bytes
from skcuda_c._bench.layouts import Draw
from skcuda_c._bench.timing import Contender

BETA = 0.5  # under 1, so that repeated calls stay bounded
SAMPLES = 16  # matrices from each end, at the least
# Rounding errors of random signs mostly cancel. This is tight enough to catch TF32.
ROUNDINGS = 8


@dataclasses.dataclass
class Case:
    """`call()` sets `out` to `formula(matmul, *inputs)`, which any array library can evaluate.

    An `out` that is read is among the inputs too.
    """

    kind: str  # "square", "hard", "drawn" or "chain"
    name: str
    inputs: list[sk.DeviceArray]
    out: sk.DeviceArray
    call: "functools.partial[Any]"
    formula: Callable[..., Any]
    flops: int

    @property
    def compulsory_bytes(self) -> int:
        return sum(map(touched_bytes, [*self.inputs, self.out]))

    def explain(self) -> sk.Explanation:
        return sk.explain(self.call.func, *self.call.args, **self.call.keywords)

    def is_right(self, contender: Contender | None = None) -> bool:
        """Runs our call, or a peer's, and compares a sample of the result with NumPy's."""
        call, wait = contender or Contender(self.call)
        if not any(x is self.out for x in self.inputs):
            for part in self._parts(self.out):
                part[...] = 1  # or an earlier call's result could pass for this one's
        inputs = [self._sample(x) for x in self.inputs]
        wait(result := call())
        error = abs(self._sample(sk.asarray(result)) - self.formula(np.matmul, *inputs))
        size = self.formula(np.matmul, *map(abs, inputs))
        return bool((error <= ROUNDINGS * np.finfo(self.out.dtype).eps * size).all())

    def _parts(self, x: sk.DeviceArray) -> list[sk.DeviceArray]:
        """Matrices from all over the stack, counting from the first and from the last."""
        step = max(1, len(x) // SAMPLES)
        return [x[::step], x[::-step]]

    def _sample(self, x: sk.DeviceArray) -> NDArray[Any]:
        stack = sk.broadcast_to(x, (*self.out.shape[:-2], *x.shape[-2:]))
        parts = [part.get() for part in self._parts(stack)]
        return np.concatenate(parts, dtype=np.result_type(x.dtype, np.float64))


def _product(kind: str, name: str, *operands: sk.DeviceArray) -> Case:
    a, b, out = operands
    call = functools.partial(sk.matmul, a, b, out)
    return Case(
        kind, name, [a, b], out, call, lambda matmul, a, b: matmul(a, b), product_flops(a, b)
    )


def square(arena: Arena, n: int) -> Case:
    stack = Stack((n, n))
    return _product("square", f"{n} x {n}", *arena.cut([stack, stack], stack))


def hard(arena: Arena, m: int, k: int, n: int) -> Case:
    stacks = arena.cut([Stack((m, k)), Stack((k, n))], Stack((m, n)))
    return _product("hard", f"{m} x {k} x {n}", *stacks)


def drawn(arena: Arena, draw: Draw) -> Case:
    a, b, out = arena.cut(draw.stacks[:2], draw.stacks[2])
    name = f"{draw.layout} {a.shape[-2]} x {a.shape[-1]} x {b.shape[-1]}"
    case = _product("drawn", name, a, b, out)
    if draw.layout == "beta":
        case.inputs.append(out)
        case.call = functools.partial(case.call, beta=BETA)
        case.formula = lambda matmul, a, b, out: matmul(a, b) + BETA * out
    return case


def kalman(arena: Arena, n: int) -> Case:
    """The covariances of a bank of filters, each with its own model and noise."""
    stack = Stack((n, n))
    f, p, q, out = arena.cut([stack] * 3, stack)
    return Case(
        "chain",
        f"F P F^T + Q, {n} x {n}",
        [f, p, q],
        out,
        functools.partial(sk.matmul_chain, [f, p, f.mT], add=q, out=out),
        lambda matmul, f, p, q: matmul(matmul(f, p), f.swapaxes(-1, -2)) + q,
        product_flops(f, p, f.mT),
    )


def galerkin(arena: Arena, basis: int = 56, quantities: int = 9) -> Case:
    """A discontinuous Galerkin update: one stiffness matrix, and each element's state and flux."""
    state = Stack((basis, quantities))
    stacks = [Stack((basis, basis), is_shared=True), state, Stack((quantities, quantities))]
    *factors, out = arena.cut(stacks, state)
    return Case(
        "chain",
        f"Galerkin, {basis} x {quantities}",
        [*factors, out],
        out,
        functools.partial(sk.matmul_chain, factors, add=out, out=out),
        lambda matmul, stiffness, state, flux, out: matmul(matmul(stiffness, state), flux) + out,
        product_flops(*factors),
    )
