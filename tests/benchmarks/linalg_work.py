"""For each function in bench_linalg.py: its operands, its flops, and a check of its result.

The checks must be quick at n = 4096, so they apply both sides of an identity to one random vector.
"""

import dataclasses
import functools
import math
from collections.abc import Callable

import measuring
import numpy as np

import skcuda_c as sk

POOL_BYTES = 1 << 30
LARGEST = 4096
LARGEST_RANDOM_DETERMINANT = 32  # beyond it, that of a random matrix soon overflows


@functools.cache
def pools(dtype):
    """Two flat arrays, from which every a and b is cut. Values repeat, but not in one matrix."""
    rng, period = np.random.default_rng(0), LARGEST**2 + 1
    repeats = math.ceil(POOL_BYTES / (period * np.dtype(dtype).itemsize))
    periods = [measuring.random_values(rng, period, dtype) for _ in range(2)]
    return [sk.broadcast_to(x, (repeats, period)).copy().reshape(-1) for x in periods]


def cut(pool, *shape):
    return pool[: math.prod(shape)].reshape(shape)


def hermitian(a):
    return a + a.mH


def definite(a):
    return hermitian(a) + 2 * a.shape[-1] * sk.eye(a.shape[-1], dtype=a.dtype)


def with_modest_determinant(a):
    n = a.shape[-1]
    return a if n <= LARGEST_RANDOM_DETERMINANT else a / n**0.5 + sk.eye(n, dtype=a.dtype)[::-1]


# Each identity takes a, b, a random vector z and the outputs. It yields differences, each with the
# size of the numbers whose rounding it shows.


def size(x):
    return np.linalg.norm(x.reshape(len(x), -1), axis=1)


def adjoint(x):
    return x.conj().swapaxes(-1, -2)


def solves(a, b, z, x, *_):
    yield a @ x - b, size(a) * size(x)


def solves_lower(a, b, z, x):
    return solves(np.tril(a), b, z, x)


def solves_with_factor(a, b, z, x):
    yield np.tril(a) @ (adjoint(np.tril(a)) @ x) - b, size(a) ** 2 * size(x) / len(z) ** 0.5


def inverts(a, b, z, x):
    yield a @ (x @ z) - z, size(a) * size(x)


def is_determinant(a, b, z, value, logarithm=0):
    exact, n = np.linalg.det(a), len(z)
    condition = np.linalg.cond(a, "fro").real if n <= LARGEST_RANDOM_DETERMINANT else n**0.5
    yield value * np.exp(logarithm) - exact, abs(exact) * condition


def is_cholesky(a, b, z, factor):
    yield factor @ (adjoint(factor) @ z) - a @ z, size(a)


def is_lu(a, b, z, lu, pivots):
    image, each, upper = a @ z, np.arange(len(a)), np.triu(lu) @ z
    for row, other in enumerate(pivots.T):
        image[each, row], image[each, other] = image[each, other], image[each, row]
    yield np.tril(lu, -1) @ upper + upper - image, size(lu)


def is_qr(a, b, z, q, r):
    yield q @ (np.triu(r) @ z) - a @ z, size(a)
    yield adjoint(q) @ (q @ z) - z, len(z) ** 0.5


def is_svd(a, b, z, u, s, vh):
    yield u @ (s[..., None] * (vh @ z)) - a @ z, size(a)
    yield adjoint(u) @ (u @ z) - z, len(z) ** 0.5


def is_eigh(a, b, z, w, v):
    return is_svd(a, b, z, v, w, adjoint(v))


def is_eig(a, b, z, w, v):
    yield a @ (v @ z) - v @ (w[..., None] * z), size(a)
    yield size(v) - len(z) ** 0.5, len(z) ** 0.5


def is_product(a, b, z, *factors):
    yield functools.reduce(np.matmul, factors) @ z - a @ z, size(a)


def is_schur(a, b, z, t, basis):
    return is_product(a, b, z, basis, np.triu(t, -1), adjoint(basis))


def is_root(a, b, z, x):
    yield x @ (x @ z) - a @ z, size(x) ** 2


def is_exponential(a, b, z, x):
    w, v = np.linalg.eig(a)
    exact = v @ (np.exp(w)[..., None] * np.linalg.solve(v, z[None]))
    yield x @ z - exact, size(x) * np.linalg.cond(v) * (1 + size(a))


def is_logarithm(a, b, z, x):
    return is_exponential(x, b, z, a)


def keeps_norm(a, b, z, values):
    yield size(values) - size(a), size(a)


def keeps_trace(a, b, z, w):
    yield w.sum(axis=-1) - np.trace(a, axis1=1, axis2=2), size(a)


@dataclasses.dataclass
class Work:
    identity: Callable
    cubes: float  # real flops over n^3, from Golub and Van Loan
    squares: float = 0  # and over n^2 for each right-hand side; 0 if it takes none
    shaped: Callable = lambda a: a  # makes a random matrix fit for the function


WORK = {
    "solve": Work(solves, 2 / 3, 2),
    "inv": Work(inverts, 2),
    "det": Work(is_determinant, 2 / 3, shaped=with_modest_determinant),
    "slogdet": Work(is_determinant, 2 / 3, shaped=with_modest_determinant),
    "cholesky": Work(is_cholesky, 1 / 3, shaped=definite),
    "qr": Work(is_qr, 8 / 3),
    "eigh": Work(is_eigh, 9, shaped=hermitian),
    "eigvalsh": Work(keeps_norm, 4 / 3, shaped=hermitian),
    "svd": Work(is_svd, 21),
    "svdvals": Work(keeps_norm, 8 / 3),
    "pinv": Work(inverts, 23),
    "lstsq": Work(solves, 12, 4),
    "eig": Work(is_eig, 25),
    "eigvals": Work(keeps_trace, 10),
    "schur": Work(is_schur, 25),
    "expm": Work(is_exponential, 15),
    "sqrtm": Work(is_root, 28),
    "logm": Work(is_logarithm, 35),
    "polar": Work(is_product, 25),
    "pinvh": Work(inverts, 11, shaped=definite),
    "lu": Work(is_product, 2 / 3),
    "norm": Work(keeps_norm, 0),
    "lu_factor": Work(is_lu, 2 / 3),
    "lu_solve": Work(solves, 0, 2),
    "cho_solve": Work(solves_with_factor, 0, 2, definite),
    "solve_triangular": Work(solves_lower, 0, 1, definite),
}


def download(x, picked):
    x = sk.asarray(x)[picked].get()
    return x if x.dtype.kind == "i" else x.astype(np.result_type(x, float), copy=False)


class Stack:
    """The operands of one case. A contender may take only the first few of its matrices."""

    def __init__(self, function, dtype, n, k, count):
        self.function, self.dtype, self.n, self.k = function, np.dtype(dtype), n, k
        self.work, self.samples = WORK[function], {}
        self.a = self.work.shaped(cut(pools(dtype)[0], count, n, n))
        self.b = cut(pools(dtype)[1], count, n, k)
        self.operands = [*sk.linalg.lu_factor(self.a)] if function == "lu_solve" else [self.a]
        self.operands += [self.b] if self.work.squares else []

    def flops_per_matrix(self):
        real = self.work.cubes * self.n**3 + self.work.squares * self.n**2 * self.k
        return real * (4 if self.dtype.kind == "c" else 1)

    def is_right(self, outputs):
        """Checks matrices from all over the stack, the last one too, to 30 sqrt(n) roundings."""
        count = len(outputs[0])
        picked = np.s_[count - 1 :: -math.ceil(count / min(200, 2**14 / self.n**2))]
        if count not in self.samples:
            self.samples[count] = [download(x, picked) for x in (self.a, self.b)]
        (a, b), outputs = self.samples[count], [download(x, picked) for x in outputs]
        z = np.random.default_rng(0).choice([-1.0, 1.0], (self.n, 1))
        # cuSOLVER's Jacobi SVD needs LAPACK's full allowance, which grows as n.
        by_jacobi = self.function in ("svd", "svdvals", "pinv", "lstsq") and 32 < self.n <= 192
        tolerance = 30 * (self.n if by_jacobi else self.n**0.5) * np.finfo(self.dtype).eps
        return all(
            (size(difference) / scale <= tolerance).all()
            for difference, scale in self.work.identity(a, b, z, *outputs)
        )
