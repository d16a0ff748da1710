"""Stacks of matrices on any CUDA GPU, with NumPy's rules. Importing touches no CUDA library."""

from skcuda_c import memory
from skcuda_c._core import (
    CudaError,
    Device,
    DeviceArray,
    Event,
    LibraryNotFound,
    NoGpuWarning,
    Stream,
    asarray,
    asnumpy,
    broadcast_to,
    empty,
    eye,
    from_dlpack,
    full,
    is_available,
    matmul,
    ones,
    synchronize,
    zeros,
)
from skcuda_c._explain import Explanation, explain

__version__ = "0.1.0"

__all__ = [
    "CudaError",
    "Device",
    "DeviceArray",
    "Event",
    "Explanation",
    "LibraryNotFound",
    "NoGpuWarning",
    "Stream",
    "asarray",
    "asnumpy",
    "broadcast_to",
    "empty",
    "explain",
    "eye",
    "from_dlpack",
    "full",
    "is_available",
    "matmul",
    "memory",
    "ones",
    "synchronize",
    "zeros",
]
