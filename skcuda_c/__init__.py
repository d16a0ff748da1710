"""Stacks of matrices on an NVIDIA GPU, with NumPy's rules. Importing touches no CUDA library."""

import importlib as _importlib
import importlib.util as _util
import typing as _typing

if _util.find_spec("skcuda_c._core") is None:
    raise ImportError(
        f"{__path__[0]} is a source folder with no built extension, and it hides any installed"
        " skcuda_c. Work from another folder, or build it in place with `pip install -e .`"
    )

from skcuda_c import _dynamo
from skcuda_c._core import CudaError as CudaError
from skcuda_c._core import Device as Device
from skcuda_c._core import DeviceArray as DeviceArray
from skcuda_c._core import Event as Event
from skcuda_c._core import Graph as Graph
from skcuda_c._core import LibraryNotFound as LibraryNotFound
from skcuda_c._core import NoGpuWarning as NoGpuWarning
from skcuda_c._core import Stream as Stream
from skcuda_c._core import asarray as asarray
from skcuda_c._core import asnumpy as asnumpy
from skcuda_c._core import broadcast_to as broadcast_to
from skcuda_c._core import empty as empty
from skcuda_c._core import empty_pinned as empty_pinned
from skcuda_c._core import eye as eye
from skcuda_c._core import from_dlpack as from_dlpack
from skcuda_c._core import full as full
from skcuda_c._core import is_available as is_available
from skcuda_c._core import matmul as matmul
from skcuda_c._core import matmul_chain as matmul_chain
from skcuda_c._core import ones as ones
from skcuda_c._core import synchronize as synchronize
from skcuda_c._core import zeros as zeros

if _typing.TYPE_CHECKING:
    from skcuda_c import (
        arch,
        compat,
        cublas,
        cublasxt,
        cuda,
        cudadrv,
        cudart,
        cufft,
        cusolver,
        cusparse,
        fft,
        jit,
        linalg,
        loader,
        memory,
        sparse,
    )
    from skcuda_c._array import *  # noqa: F403
    from skcuda_c._array.dtypes import __array_namespace_info__ as __array_namespace_info__
    from skcuda_c._bindings.errors import FlagError as FlagError
    from skcuda_c._cli.doctor import doctor as doctor
    from skcuda_c._explain import Explanation as Explanation
    from skcuda_c._explain import explain as explain
    from skcuda_c._fuse.function import fuse as fuse
    from skcuda_c._fuse.loops import scan as scan
    from skcuda_c._fuse.loops import while_loop as while_loop
else:
    # All else is imported on first use, to keep `import skcuda_c` quick.
    _MODULES = ["arch", "compat", "fft", "jit", "linalg", "loader", "memory", "sparse"]
    _MODULES += ["cublas", "cublasxt", "cuda", "cudadrv", "cudart", "cufft", "cusolver", "cusparse"]
    _HOMES = {
        "Explanation": "_explain",
        "FlagError": "_bindings.errors",
        "doctor": "_cli.doctor",
        "explain": "_explain",
        "fuse": "_fuse.function",
        "scan": "_fuse.loops",
        "while_loop": "_fuse.loops",
    }
    _IMPORTED = [name for name in globals() if not name.startswith("_")]

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return _importlib.import_module(f"{__name__}.{name}")
        if name.startswith("_") and name not in ("__all__", "__array_namespace_info__"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = _importlib.import_module(f"{__name__}.{_HOMES.get(name, '_array')}")
        if name == "__all__":
            return sorted([*_IMPORTED, *_MODULES, *_HOMES, *home.__all__])
        if name not in _HOMES and name not in home.__all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(home, name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__getattr__("__all__")})


__version__ = "0.1.0"
__array_api_version__ = "2025.12"

_dynamo.watch()
