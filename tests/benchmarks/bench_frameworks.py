"""A loss with its gradient in PyTorch and in JAX, through our function and through their own; and
the host's time for a tiny product on PyTorch's and CuPy's arrays, beside theirs.

The losses are over 60,000 random matrices of float32. PyTorch's run eagerly and JAX's under jit. A
figure is the median of interleaved rounds of queued calls. Exits with 1 if a gradient of ours is
wrong. It needs a GPU.
"""

import functools
import sys
import timeit

import measuring
import numpy as np

import skcuda_c as sk
from skcuda_c._bench import timing

COUNT = 60_000
LEADS = {("svd", 3): 5, ("svd", 12): 5, ("eigh", 3): 2}
TINY_SHAPE, TINY_CALLS = (16, 4, 4), 200


def svd(la, a, weights):
    u, s, vh = la.svd(a, full_matrices=False)
    return (u * u * weights).sum() + (vh * vh * weights).sum() + s.sum()


def eigh(la, a, weights):
    w, v = la.eigh(a + a.mT)
    return (v * v * weights).sum() + (w * w).sum()


def in_torch(loss, a, weights):
    import torch

    a, weights = torch.tensor(a).cuda().requires_grad_(), torch.tensor(weights).cuda()

    def step(la):
        return torch.autograd.grad(loss(la, a, weights), a)[0]

    return [functools.partial(step, la) for la in (sk.linalg, torch.linalg)]


def in_jax(loss, a, weights):
    jax = measuring.import_jax()
    arrays = jax.device_put((a, weights))

    def bound(la):
        step = jax.jit(jax.value_and_grad(functools.partial(loss, la)))
        return lambda: step(*arrays)[1]

    return [bound(la) for la in (sk.linalg, jax.numpy.linalg)]


def wait(result):
    return getattr(result, "block_until_ready", sk.synchronize)()


def agree(ours, theirs):
    """Where values nearly repeat, single precision leaves few digits of either."""
    ours, theirs = sk.asnumpy(ours), sk.asnumpy(theirs)
    errors = abs(ours - theirs).max((1, 2)) / abs(theirs).max((1, 2))
    return bool(np.quantile(errors, 0.99) < 1e-2)


def time_losses(name, bind):
    """Returns whether all our gradients are right."""
    rng, are_right = np.random.default_rng(0), []
    for (function, n), target in LEADS.items():
        a, weights = (rng.standard_normal(x, "float32") for x in [(COUNT, n, n), (n, n)])
        calls = dict(zip(("ours", name), bind(globals()[function], a, weights), strict=True))
        are_right.append(agree(*(call() for call in calls.values())))
        contenders = {each: (call, wait) for each, call in calls.items()}
        ours, theirs = measuring.medians(contenders, {"ours": 10, name: 3}, rounds=7).values()
        print(
            f"{name:6}{function:5}{n:3}{1e9 * ours / COUNT:9.2f}{1e9 * theirs / COUNT:9.1f}"
            f"{theirs / ours:7.1f}{'' if theirs / ours >= target else f' ! under {target}'}"
            f"{'' if are_right[-1] else ' WRONG'}"
        )
    return all(are_right)


def time_tiny_product(name, product, target):
    module = __import__(name)
    a, b = (module.asarray(np.ones(TINY_SHAPE, "float32")) for _ in range(2))
    a, b = (x.cuda() if name == "torch" else x for x in (a, b))
    ours = [sk.ones(TINY_SHAPE, "float32") for _ in range(2)]

    def queue(function, *operands):
        seconds = timeit.timeit(functools.partial(function, *operands), number=TINY_CALLS)
        sk.synchronize()
        return seconds / TINY_CALLS

    calls = [(sk.matmul, *ours), (sk.matmul, a, b), (getattr(module, product), a, b)]
    timers = {i: functools.partial(queue, *call) for i, call in enumerate(calls)}
    on_ours, on_theirs, theirs = timing.interleave(timers, 41).values()
    print(
        f"{name:6}{1e6 * on_ours:9.2f}{1e6 * on_theirs:9.2f}{1e6 * theirs:9.2f}"
        f"{'' if on_theirs <= target * theirs else f' ! over {target} of theirs'}"
    )


def main():
    peers = measuring.installed(["torch", "jax", "cupy"])
    print(f"{sk.Device().name}\nus for a tiny product: on our arrays, on theirs, and their own")
    for name, product, target in [("torch", "bmm", 1), ("cupy", "matmul", 0.5)]:
        if name in peers:
            time_tiny_product(name, product, target)
    print("ns for each matrix: with our function, with theirs, and our lead")
    binders = {"torch": in_torch, "jax": in_jax}
    are_right = [time_losses(name, bind) for name, bind in binders.items() if name in peers]
    return not all(are_right)


if __name__ == "__main__":
    sys.exit(main() if sk.is_available() else "this benchmark needs a GPU")
