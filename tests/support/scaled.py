"""Well-conditioned matrices whose rows or columns are scaled, and a judge of their small values.

The judge needs no other solver's small values. By Sylvester's law, H - x I has as many negative
eigenvalues as S (H - x I) S for any diagonal S. With the right S that matrix is well scaled, so
LAPACK's double precision counts the eigenvalues of H under x, however small x is.
"""

import dataclasses

import numpy as np

from support.matrices import adjoint, gaussian

HERMITIAN_KINDS = ["definite", "indefinite"]
GENERAL_KINDS = ["columns", "rows"]


def tolerance(dtype, n):
    """The roundings that a fast route may lose, times what the matrix's own condition adds."""
    eps = float(np.finfo(dtype).eps)
    return 1000 * eps if eps > 1e-10 else 10 * max(4096, n * n) * eps


def well_conditioned(rng, count, shape, dtype, kind):
    """Dense ones take turns with ones that are nearly diagonal, but for the order of their rows."""
    (m, n), p = shape, min(shape)
    weights = np.where(np.arange(count) % 2, 0.1 / p**0.5, 100)[:, None, None]
    left, right = (
        np.linalg.qr(np.eye(size, p) + weights * gaussian(rng, (count, size, p), dtype))[0]
        for size in (m, n)
    )
    values = rng.uniform(1, 3, (count, 1, p))
    if kind not in HERMITIAN_KINDS:
        return rng.permutation(left * values @ adjoint(right), axis=1)
    signs = rng.choice([-1, 1], values.shape) if kind == "indefinite" else 1
    return left * (values * signs) @ adjoint(left)


@dataclasses.dataclass
class Scaled:
    a: np.ndarray
    kind: str
    scales: np.ndarray

    def __getitem__(self, chosen):
        return Scaled(self.a[chosen], self.kind, self.scales[chosen])

    def condition(self):
        """Of the worst part that the largest scales pick out. In an indefinite matrix that can be
        far worse than the whole, and rounding the elements moves a value by so many roundings."""
        worst = []
        for a, scales in zip(self.a, self.scales, strict=True):
            order = np.argsort(-scales)
            even = (a / scales / scales[:, None])[np.ix_(order, order)]
            worst.append(max(np.linalg.cond(even[:k, :k]) for k in range(1, len(a) + 1)))
        return np.array(worst)

    def count_under(self, x):
        """How many of each matrix's values are under its own x."""
        a, x = self.a.astype(np.result_type(self.a.dtype, float)), x[:, None]
        if self.kind in HERMITIAN_KINDS:
            sizes = np.maximum(self.scales, np.sqrt(abs(x)))
            identity = np.eye(a.shape[1])
            form = (a - x[..., None] * identity) / sizes[:, None] / sizes[..., None]
            return (np.linalg.eigvalsh(form) < 0).sum(1)
        # The singular values of a are the roots of the eigenvalues of a a^H, but for zeros.
        a = a if self.kind == "rows" else adjoint(a)
        sizes = np.maximum(self.scales, x)
        a = a / sizes[..., None]
        form = a @ adjoint(a) - (x / sizes)[..., None] ** 2 * np.eye(a.shape[1])
        return (np.linalg.eigvalsh(form) < 0).sum(1) - max(a.shape[1] - a.shape[2], 0)

    def are_within(self, values, tolerance, most=None):
        """For each value, in ascending order, whether its relative error is under the tolerance.

        With `most`, only so many are judged, from the first to the last.
        """
        verdicts, values, n = [], np.sort(values.astype(float), 1), values.shape[1]
        for j in np.linspace(0, n - 1, min(most or n, n)).round().astype(int):
            x = values[:, j]
            below, above = (self.count_under(x + side * tolerance * abs(x)) for side in (-1, 1))
            verdicts.append((below <= j) & (j < above))
        return np.stack(verdicts, 1)


def draw_scaled(rng, kind, dtype, shape, count, most_decades=None):
    """Each matrix has its own span of scales, from none to most of the dtype's range."""
    m, n = shape if isinstance(shape, tuple) else (shape, shape)
    if most_decades is None:
        most_decades = np.log10(np.finfo(dtype).max) * (0.4 if kind in HERMITIAN_KINDS else 0.45)
    decades = np.geomspace(0.5, most_decades, count)[:, None]
    scales = 10 ** (decades * rng.uniform(-1, 1, (count, n if kind == "columns" else m)))
    a = well_conditioned(rng, count, (m, n), dtype, kind)
    a = a if kind == "rows" else a * scales[:, None]
    a = (a if kind == "columns" else a * scales[..., None]).astype(dtype)
    return Scaled((a + adjoint(a)) / 2 if kind in HERMITIAN_KINDS else a, kind, scales)
