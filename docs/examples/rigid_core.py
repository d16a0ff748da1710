"""Learns which atoms of a molecule are rigid, through the rotations that align it.

Run it with "torch" or "jax" as its argument.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import skcuda_c as sk

ATOMS, RIGID, STEPS, RATE = 12, 5, 60, 4.0


def simulate(count: int) -> list[np.ndarray]:
    """A shape, turned copies of it in which all but the first atoms wobble, and their turns."""
    rng = np.random.default_rng(0)
    shape = rng.standard_normal((ATOMS, 3))
    turns = np.linalg.qr(rng.standard_normal((count, 3, 3)))[0]
    turns *= np.linalg.det(turns)[:, None, None]
    wobble = np.where(np.arange(ATOMS) < RIGID, 0.02, 0.6)[:, None]
    copies = (shape + wobble * rng.standard_normal((count, ATOMS, 3))) @ turns
    return [x.astype("float32") for x in (shape, copies, turns)]


def loss(roots: Any, shape: Any, copies: Any, turns: Any) -> Any:
    """How far Kabsch's rotations are from the true ones. An atom's weight is its root squared."""
    u, _, vh = sk.linalg.svd(sk.matmul(shape.mT * roots**2, copies))
    flip = (sk.linalg.det(u) * sk.linalg.det(vh) - 1)[:, None, None]  # 0, or -2 for a reflection
    found = sk.matmul(u, vh) + flip * u[:, :, 2:] * vh[:, 2:]
    return ((found - turns) ** 2).sum((1, 2)).mean()


def with_torch(data: list[np.ndarray]) -> tuple[Any, Callable[[Any], Any]]:
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    tensors = [torch.tensor(x, device=device) for x in data]

    def gradient(roots: Any) -> Any:
        roots = roots.detach().requires_grad_()
        loss(roots, *tensors).backward()
        return roots.grad

    return torch.ones(ATOMS, device=device), gradient


def with_jax(data: list[np.ndarray]) -> tuple[Any, Callable[[Any], Any]]:
    import jax

    arrays = [jax.numpy.asarray(x) for x in data]
    gradient = jax.jit(jax.grad(loss))
    return jax.numpy.ones(ATOMS, "float32"), lambda roots: gradient(roots, *arrays)


def main(framework: str, count: int = 10_000) -> np.ndarray:
    roots, gradient = {"torch": with_torch, "jax": with_jax}[framework](simulate(count))
    for _ in range(STEPS):
        roots = roots - RATE * gradient(roots)
    weights = sk.asnumpy(roots**2 / (roots**2).max())
    print("The atoms' weights:", weights.round(2))
    return weights


if __name__ == "__main__":
    main(sys.argv[1])
