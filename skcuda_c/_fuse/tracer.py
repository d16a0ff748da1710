"""What a formula does about failures, said in ordinary calls.

Each item has a status, which is that of its first failure.
"""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from skcuda_c import _core
from skcuda_c._core import DeviceArray

BAD_INDEX = -1  # which kernels/base/report.h counts apart
OUT_OF_STEPS = -2


def _spoil(results: Sequence[Any], status: Any) -> None:
    for x in results:
        failed = status[(..., *[None] * (x.ndim - status.ndim))]
        _core.where(failed, {"f": math.nan, "c": complex("nan+nanj")}.get(x.dtype.kind, 0), x, x)


class Tracer:
    """The extension calls these methods while it records."""

    def __init__(self, dtypes: Sequence[np.dtype[Any]]) -> None:
        self.status: DeviceArray | None = None
        self.active: DeviceArray | None = None  # whether the item is still in the loops around
        self.faults: list[str] = []
        precisions = [np.finfo(each).dtype for each in dtypes if each.kind in "fc"]
        self.precision = np.result_type(np.float32, *precisions or [np.dtype(float)])

    def fail(self, status: Any, fault: str) -> None:
        """`status` is an array of int32, and not 0 wherever something has failed."""
        if status.size == 0:
            return
        if status.size > 1:
            status = status.reshape(-1)
            status = _core._gather(status, _core.argmax(status != 0), 1, 0, "clip")
        status = status.reshape(())
        if self.active is not None:
            status = _core.where(self.active, status, 0)
        if self.status is not None:
            status = _core.where(self.status == 0, status, self.status)
        self.status = status
        self.faults += [] if fault in self.faults else [fault]

    def conclude(
        self, answer: tuple[Any, Any], name: str, fault: str, is_hidden: int, only_warns: int
    ) -> Any:
        """Takes the results and the status of a factorization, and gives what its caller gets."""
        results, status = answer
        if is_hidden:
            status = (status < 0).astype(np.int32) if only_warns else status
            self.fail(status, f"the matrix in {name} {fault}")
            return results
        if not only_warns:
            _spoil(results if isinstance(results, tuple) else [results], status)
        return answer

    def apart(self, work: Callable[[], list[Any]]) -> tuple[list[Any], Any]:
        """Gives the results of the work with their own status, which does not fail the item."""
        outer = self.status, self.faults
        self.status, self.faults = None, []
        try:
            results = work()
            status = _core.zeros((), np.int32) if self.status is None else self.status.copy()
        finally:
            self.status, self.faults = outer
        _spoil(results, status)
        return results, status

    def check_indices(self, x: Any, indices: Any, axes: int) -> None:
        size = math.prod(x.shape[:axes])
        if indices.dtype.kind in "iu":  # the call refuses any others
            is_bad = _core.any((indices < -size) | (indices >= size))
            self.fail(is_bad.astype(np.int32) * BAD_INDEX, "an index is out of bounds")

    @contextlib.contextmanager
    def only_where(self, active: DeviceArray | None) -> Iterator[None]:
        outer = self.active
        self.active = outer if active is None else active
        try:
            yield
        finally:
            self.active = outer
