"""Stacks of matrices on an NVIDIA GPU, with NumPy's rules. Importing touches no CUDA library."""

import importlib as _importlib
import importlib.util as _util
import typing as _typing

if _util.find_spec("skcuda_c._core") is None:
    raise ImportError(
        f"{__path__[0]} is a source folder with no built extension, and it hides any installed"
        " skcuda_c. Work from another folder, or build it in place with `pip install -e .`"
    )

from skcuda_c._core import (
    CudaError,
    Device,
    DeviceArray,
    Event,
    Graph,
    LibraryNotFound,
    NoGpuWarning,
    Stream,
    asarray,
    asnumpy,
    broadcast_to,
    empty,
    empty_pinned,
    eye,
    from_dlpack,
    full,
    is_available,
    matmul,
    matmul_chain,
    ones,
    synchronize,
    zeros,
)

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
    from skcuda_c._bindings.errors import FlagError
    from skcuda_c._cli.doctor import doctor
    from skcuda_c._explain import Explanation, explain
else:
    # All else is imported on first use, to keep `import skcuda_c` quick.
    _MODULES = "arch compat cublas cublasxt cuda cudadrv cudart cufft cusolver cusparse fft jit linalg loader memory sparse".split()
    _HOMES = {
        "Explanation": "_explain",
        "FlagError": "_bindings.errors",
        "doctor": "_cli.doctor",
        "explain": "_explain",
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
