"""Finding CUDA. These functions ask the driver, if there is one, what it and the GPUs can use."""

from dataclasses import dataclass

from skcuda_c import _core
from skcuda_c._core import LibraryNotFound

__all__ = ["Installation", "Library", "LibraryNotFound", "installations", "load"]


@dataclass(frozen=True, kw_only=True)
class Library:
    """An open library. `version` is its own (major, minor), which need not be CUDA's."""

    name: str
    path: str
    version: tuple[int, int]


@dataclass(frozen=True, kw_only=True)
class Installation:
    """One release of CUDA in one place. `reason` says why it was chosen, or passed over."""

    source: str
    root: str
    version: tuple[int, int]
    libraries: dict[str, str]
    chosen: bool
    reason: str


def load(name: str) -> Library:
    """Open a library, and what it needs, or raise `LibraryNotFound`.

    The names are driver, cudart, nvrtc, cublas, cublasLt, cufft, cusolver, cusparse and nvJitLink,
    in either case.
    """
    name, path, version = _core._load(name)
    return Library(name=name, path=path, version=version)


def installations() -> list[Installation]:
    """Every installation that is found now. This opens none of their libraries."""
    return [Installation(**found) for found in _core._survey()["installations"]]
