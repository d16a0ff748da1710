"""Transforms on the CPU device: numpy.fft, for work that the extension has checked."""

from typing import Any

import numpy as np

from skcuda_c._cpu import Array

Axes = tuple[int, ...]


def transform(
    a: Array, out: Array, kind: str, inverse: bool, divisor: str, along: Axes, lengths: Axes
) -> None:
    if not a.size:  # NumPy's irfft would read an element
        out[...] = 0
        return
    # NumPy has one direction for each real kind in N dimensions. The other is a conjugation.
    calls_inverse = inverse if kind == "c2c" else kind == "c2r"
    is_backward = (divisor == "points") == calls_inverse
    norm: Any = "ortho" if divisor == "root" else "backward" if is_backward else "forward"
    if along and a.dtype.kind != "c":  # the precision of the GPU path
        a = a.astype(np.promote_types(a.dtype, "f4") if a.dtype.kind == "f" else float, copy=False)
    if kind == "r2c":  # in two steps, because older versions take repeated axes in another order
        a = np.fft.rfftn(a, lengths[-1:], along[-1:], norm)
        a = np.fft.fftn(a, lengths[:-1], along[:-1], norm) if along[:-1] else a
        a = a.conj() if inverse else a
    elif kind == "c2r":
        a = np.fft.irfftn(a if inverse else a.conj(), lengths, along, norm)
    else:
        a = (np.fft.ifftn if inverse else np.fft.fftn)(a, lengths, along, norm)
    np.copyto(out, a, casting="unsafe")


def shift(x: Array, out: Array, along: Axes, back: bool) -> None:
    out[...] = (np.fft.ifftshift if back else np.fft.fftshift)(x, along) if along else x


def frequencies(out: Array, n: int, d: float, is_half: bool, dtype: Any) -> None:
    out[...] = (np.fft.rfftfreq if is_half else np.fft.fftfreq)(n, d)
