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
        stack = np.stack([GENERAL[kind](self) for kind in kinds]).astype(self.dtype)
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

    # The rest are square, and trouble the QR iteration.

    def rotated(self, x):
        q = np.linalg.qr(self.gaussian(self.shape))[0]
        return q @ x @ adjoint(q)

    def jordan(self, value):
        return value * np.eye(*self.shape) + np.eye(*self.shape, 1)

    def cyclic(self):
        return np.roll(np.eye(*self.shape), 1, 0)

    def hadamard(self):
        """Sylvester's, or a corner of it."""
        common = self.indices[:, None] & self.indices
        return (-1.0) ** sum(common >> bit & 1 for bit in range(16))

    def companion(self, coefficients):
        return np.vstack([coefficients, np.eye(*self.shape)[:-1]])

    def swaps(self):
        """Exchanges that are weakly coupled, on which Francis's own shifts stall."""
        return np.eye(*self.shape)[np.minimum(self.indices ^ 1, len(self.indices) - 1)] + (
            self.eps**0.6 * self.cyclic()
        )

    def oscillators(self):
        """Equal ones that are weakly coupled, so that a shift falls between their eigenvalues."""
        turns = np.diag(self.indices[1:] % 2, 1)
        return (
            turns
            - turns.T
            + self.eps ** self.rng.uniform(0.7, 1) * self.cyclic().T * (self.indices % 2 == 0)
        )

    def unbalanced(self, x):
        scales = self.rng.permutation(np.geomspace(1, self.safe_minimum**0.5, len(x)))
        return scales[:, None] * x / scales

    def permuted(self, x):
        order = self.rng.permutation(len(x))
        return x[order][:, order]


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
GENERAL = {
    **KINDS,
    "jordan": lambda f: f.jordan(2),
    "nilpotent": lambda f: f.jordan(0).T,
    "defective": lambda f: f.rotated(f.jordan(2)),
    "defective pairs": lambda f: f.rotated(
        np.kron(f.jordan(0), np.eye(2))[: f.shape[0], : f.shape[0]]
        + np.diag(f.indices[1:] % 2, 1)
        - np.diag(f.indices[1:] % 2, -1)
    ),
    "cyclic": Family.cyclic,
    "swaps": Family.swaps,
    "skew": lambda f: (x := f.gaussian(f.shape)) - adjoint(x),
    "hadamard": Family.hadamard,
    "companion": lambda f: f.companion(f.gaussian(f.shape[:1])),
    "companion of many sizes": lambda f: f.companion(
        f.gaussian(f.shape[:1]) * f.eps ** f.rng.uniform(-1, 1, f.shape[0])
    ),
    "badly balanced": lambda f: f.unbalanced(f.gaussian(f.shape)),
    "nearly reducible": lambda f: (
        GENERAL["few elements"](f) + f.gaussian(f.shape) * f.eps ** f.rng.uniform(0.8, 3, f.shape)
    ),
    "oscillators": Family.oscillators,
    "reducible": lambda f: f.permuted(
        np.triu(f.gaussian(f.shape)) + np.diag(f.indices[1:] % 3 == 1, -1)
    ),
    "few elements": lambda f: (
        f.rng.integers(-1, 2, f.shape) * (f.rng.random(f.shape) < 3 / f.shape[0])
    ),
}
