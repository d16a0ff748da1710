"""Matrices of the kinds that trouble factorizations, after LAPACK's xLATB4 and xLATMS."""

import numpy as np


def adjoint(x):
    return x.conj().swapaxes(-1, -2)


def gaussian(rng, shape, dtype):
    real, imag = rng.standard_normal((2, *shape))
    return real + 1j * imag if np.dtype(dtype).kind == "c" else real


class Family:
    """Draws m x n matrices in double precision, to be rounded to `dtype`.

    `symmetry` is "general", "hermitian" or "definite".
    """

    def __init__(self, rng, shape, dtype, symmetry):
        self.rng, self.shape, self.dtype, self.symmetry = rng, shape, np.dtype(dtype), symmetry
        self.indices = np.arange(min(shape))
        self.eps = float(np.finfo(dtype).eps)
        self.safe_minimum = float(np.finfo(dtype).smallest_normal) / self.eps / 4

    def stack(self, kinds):
        stack = np.stack([KINDS[kind](self) for kind in kinds]).astype(self.dtype)
        return stack if self.symmetry == "general" else (stack + adjoint(stack)) / 2

    def gaussian(self, shape):
        return gaussian(self.rng, shape, self.dtype)

    def signed(self, values):
        signs = self.rng.choice([-1, 1], len(values))
        return values if self.symmetry == "definite" else signs * values

    def with_spectrum(self, values, normal=False):
        """With these singular values. They are a normal matrix's eigenvalues too, but for signs."""
        m, n = self.shape
        left = right = np.linalg.qr(self.gaussian((m, len(values))))[0]
        if m != n or (self.symmetry == "general" and not normal):
            right = np.linalg.qr(self.gaussian((n, len(values))))[0]
        return left * self.signed(values) @ adjoint(right)

    def conditioned(self, condition):
        return self.with_spectrum(np.geomspace(1, 1 / condition, len(self.indices)))

    def definite_if_wanted(self, x):
        return x @ adjoint(x) + np.eye(len(x)) if self.symmetry == "definite" else x

    def graded(self):
        rows, columns = (np.geomspace(self.eps, 1, size) for size in self.shape)
        if self.symmetry == "general":
            columns = columns[::-1]
        return rows[:, None] * self.conditioned(2) * columns

    def sparse(self):
        """Diagonal, with its rows out of order if symmetry allows."""
        x = np.zeros(self.shape)
        x[self.indices, self.indices] = self.signed(self.rng.permutation(self.indices) + 1)
        return self.rng.permutation(x) if self.symmetry == "general" else x

    def with_zero_column(self):
        x, column = self.conditioned(2), self.rng.integers(self.shape[1])
        x[:, column] = 0
        if self.symmetry != "general":
            x[column] = 0
        return x


FULL_RANK = {
    "random": lambda f: f.definite_if_wanted(f.gaussian(f.shape)),
    "well-conditioned": lambda f: f.conditioned(2),
    "ill-conditioned": lambda f: f.conditioned((0.1 / f.eps) ** 0.5),
    "nearly singular": lambda f: f.conditioned(0.1 / f.eps),
    "graded": Family.graded,
    "repeated": lambda f: f.with_spectrum(1.0 + f.indices // 3 % 2, normal=True),
    "clustered": lambda f: f.with_spectrum(1 + 4 * f.eps * f.indices, normal=True),
    "sparse": Family.sparse,
    "triangular": lambda f: f.definite_if_wanted(np.triu(np.ones(f.shape))),
    # Where fourth powers leave the range, and then where squares do.
    "large": lambda f: f.conditioned(2) / f.safe_minimum**0.5,
    "small": lambda f: f.conditioned(2) * f.safe_minimum**0.5,
    "near overflow": lambda f: f.conditioned(2) / f.safe_minimum,
    "near underflow": lambda f: f.conditioned(2) * f.safe_minimum,
}
KINDS = {
    **FULL_RANK,
    "rank-deficient": lambda f: f.with_spectrum(f.indices % 2 * f.rng.uniform(1, 2)),
    "ones": lambda f: np.ones(f.shape),
    "zero column": Family.with_zero_column,
    "zero": lambda f: np.zeros(f.shape),
}
