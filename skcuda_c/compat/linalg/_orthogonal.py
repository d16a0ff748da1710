"""The singular value and QR decompositions, and principal components."""

from typing import Any

import numpy as np

import skcuda_c as sk
from skcuda_c._core import DeviceArray
from skcuda_c.compat._arrays import Array, Call, order_of
from skcuda_c.compat.linalg._rules import (
    choose,
    is_cula,
    own_errors,
    require_matrix,
    require_square,
)


def svd(a_gpu: Array, jobu: str = "A", jobvt: str = "A", lib: str = "cusolver") -> Any:
    """``(u, s, vh)`` in C order, with ``a = u @ diag(s) @ vh`` and ``s`` descending.

    Each job is 'A' for a square factor, 'S' for ``min(m, n)`` vectors, 'O' to store the factor in
    a square ``a_gpu``, or 'N' to leave it out of the result. Two 'N' give ``s`` alone.
    """
    is_cula(lib)
    jobu, jobvt = choose("jobu", jobu, *"ASON"), choose("jobvt", jobvt, *"ASON")
    if jobu == jobvt == "O":
        raise ValueError("jobu and jobvt cannot both be 'O'")
    with Call(a_gpu) as call, own_errors():
        (a,) = call.views
        (require_square if "O" in (jobu, jobvt) else require_matrix)(a)
        if jobu == jobvt == "N":
            return call.deliver(sk.linalg.svdvals(a))

        def returned(factor: DeviceArray, job: str) -> list[Array]:
            if job == "O":
                call.writable(a_gpu)[...] = factor
                return [a_gpu]
            return [] if job == "N" else [call.deliver(factor)]

        m, n = a.shape
        u, s, vh = sk.linalg.svd(a, full_matrices=(jobu if m > n else jobvt) == "A")
        return *returned(u, jobu), call.deliver(s), *returned(vh, jobvt)


def qr(
    a_gpu: Array, mode: str = "reduced", handle: int | None = None, lib: str = "cusolver"
) -> Any:
    """``(q, r)`` with LAPACK's signs; for the mode 'economic' only ``q``, and for 'r' only ``r``.

    ``q`` is ``a_gpu`` itself, overwritten, unless that is wide. New arrays are in Fortran order.
    """
    is_cula(lib)
    mode = choose("mode", mode, "reduced", "economic", "r")
    with Call(a_gpu, handle=handle) as call:
        (a,) = call.views
        require_matrix(a)
        if mode == "r":
            return call.deliver(sk.linalg.qr(a, "r"), "F")
        q, r = sk.linalg.qr(a)
        if q.shape == a.shape:
            call.writable(a_gpu)[...] = q
            q_gpu = a_gpu
        else:
            q_gpu = call.deliver(q, "F")
        return q_gpu if mode == "economic" else (q_gpu, call.deliver(r, "F"))


class PCA:
    """Finds the first ``n_components`` principal components, or all of them for None.

    They come from the SVD, to full precision, so ``epsilon`` and ``max_iter`` have no effect.
    """

    def __init__(
        self,
        n_components: int | None = None,
        handle: int | None = None,
        epsilon: float = 1e-7,
        max_iter: int = 10000,
    ) -> None:
        self.set_n_components(n_components)
        self.h = handle
        self.epsilon = epsilon
        self.max_iter = max_iter

    def set_n_components(self, n_components: int | None) -> None:
        """Set how many components later fits give: at least 1, or None for all."""
        if n_components is not None and n_components < 1:
            raise ValueError(f"n_components must be None or at least 1, not {n_components}")
        self.n_components = n_components

    def get_n_components(self) -> int | None:
        """The number asked for. A fit gives no more than there are samples or variables."""
        return self.n_components

    def fit_transform(self, X_gpu: Array, transposed_input: bool = False) -> Array:
        """The samples' scores by descending variance, in the memory order of ``X_gpu``.

        A float32 or float64 array of (samples, variables) gives (samples, components). With
        ``transposed_input``, one of (variables, samples) gives (components, samples).
        """
        with Call(X_gpu, handle=self.h) as call, own_errors():
            (given,) = call.views
            if given.ndim != 2:
                raise ValueError(f"X_gpu must be a matrix, but its shape is {given.shape}")
            if given.dtype not in (np.float32, np.float64):
                raise TypeError(f"X_gpu must be float32 or float64, not {given.dtype}")
            x = given.T if transposed_input else given
            u, s, vh = sk.linalg.svd(x - x.sum(0) / len(x), full_matrices=False)
            kept = slice(self.n_components)
            # An iteration that starts from variable j finds component j with a positive loading.
            signs = np.copysign(1, vh.diagonal()[kept].get(), dtype=x.dtype)
            scores = u[:, kept] * (s[kept] * signs)
            return call.deliver(scores.T if transposed_input else scores, order_of(given))
