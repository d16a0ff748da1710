"""Random data on the device, made once, from which every case cuts its operands."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import skcuda_c as sk

TRAFFIC = 1536 << 20  # bytes for a case: far more than any cache holds
ALIGNMENT = 256  # as an allocator gives
PERIOD = 262_139  # elements; a prime, so that no two nearby matrices of a stack are equal


def random_values(rng: np.random.Generator, count: int, dtype: str) -> sk.DeviceArray:
    real: np.dtype[Any] = np.finfo(dtype).dtype
    parts = rng.random(count * np.dtype(dtype).itemsize // real.itemsize, np.result_type(real, "f"))
    return sk.asarray((parts - 0.5).astype(real).view(dtype))


class Stack(NamedTuple):
    """An operand: the shape that is stored for each step of the batch, and the view taken of it."""

    shape: tuple[int, ...]
    view: Callable[[sk.DeviceArray], sk.DeviceArray] = lambda stored: stored
    offset: int = 0  # elements past an aligned address
    is_shared: bool = False


class Arena:
    """Two buffers of one dtype, each of over `traffic` bytes. All cases write to the same one."""

    def __init__(self, dtype: str, traffic: int = TRAFFIC) -> None:
        self.dtype = np.dtype(dtype)
        self.traffic = traffic
        repeats = traffic // (PERIOD * self.dtype.itemsize) + 2
        periods = random_values(np.random.default_rng(0), 2 * PERIOD, dtype).reshape(2, PERIOD)
        self.inputs, self.outputs = (
            sk.broadcast_to(period, (repeats, PERIOD)).copy().reshape(-1) for period in periods
        )

    def cut(self, inputs: Sequence[Stack], out: Stack) -> list[sk.DeviceArray]:
        """Views of the inputs and then of `out`, with as long a batch as the traffic holds."""
        each = sum(math.prod(stack.shape) for stack in (*inputs, out) if not stack.is_shared)
        count = max(1, self.traffic // (each * self.dtype.itemsize))
        return [*self._cut(self.inputs, inputs, count), *self._cut(self.outputs, [out], count)]

    def _cut(
        self, buffer: sk.DeviceArray, stacks: Sequence[Stack], count: int
    ) -> list[sk.DeviceArray]:
        views, end = [], 0
        for stack in stacks:
            shape = stack.shape if stack.is_shared else (count, *stack.shape)
            start = end + -end % (ALIGNMENT // self.dtype.itemsize) + stack.offset
            end = start + math.prod(shape)
            views.append(stack.view(buffer[start:end].reshape(shape)))
        return views
