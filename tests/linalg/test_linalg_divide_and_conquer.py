"""The spectra of stacks of medium matrices, on those that trouble divide and conquer.

LAPACK's ratios allow errors that grow with n. The bounds here do not.
"""

import numpy as np
import pytest
from support.arrays import BLAS_DTYPES, assert_same
from support.matrices import adjoint, gaussian
from support.problems import sample

import skcuda_c as sk
from skcuda_c import linalg

pytestmark = pytest.mark.gpu

F, D, C, Z = BLAS_DTYPES
COUNT = 16  # fewer are not worth the kernel
each_size = pytest.mark.parametrize(
    ("dtype", "n"),
    sample(gpu=[(F, 36), (F, 128), (D, 33), (D, 127), (C, 90), (Z, 128)], standin=[(F, 36)]),
)


def tridiagonal(diagonal, beside):
    return np.diag(diagonal) + np.diag(beside, 1) + np.diag(beside, -1)


def troublesome(rng, dtype, n):
    """No diagonal has a zero, which could send the matrix down the careful route."""
    eps, index, ones = np.finfo(dtype).eps, np.arange(n), np.ones(n - 1)
    thin, wide = gaussian(rng, (n, 5), dtype), gaussian(rng, (n, 3 * n), dtype)
    rotation = np.linalg.qr(gaussian(rng, (n, n), dtype)).Q
    return {
        "Wilkinson's": tridiagonal(1 + abs(index - n // 2), ones),
        **{
            f"glued by {glue:.0e}": tridiagonal(
                1 + abs(index % 11 - 5), np.where(index[1:] % 11, 1, glue)
            )
            for glue in (eps**0.5, 3 * eps, eps / 9)
        },
        "equal halves": tridiagonal(np.full(n, 2), -ones),
        "indefinite": tridiagonal(np.full(n, 0.5), ones),
        "links of many sizes": tridiagonal(np.ones(n), eps ** rng.uniform(0, 1.2, n - 1)),
        "a few roundings apart": tridiagonal(
            1 + eps * rng.integers(0, 9, n), eps * rng.uniform(0, 3, n - 1)
        ),
        "pairs": tridiagonal(np.ones(n), index[1:] % 2 / 2),
        "identity and ones": np.eye(n) + 1,
        "two values": rotation * (-1) ** index @ adjoint(rotation),
        "halving values": rotation * 0.5**index @ adjoint(rotation),
        "low rank": thin @ adjoint(thin),
        "covariance": wide @ adjoint(wide),
        "smooth": np.exp(-(((index[:, None] - index) / 5) ** 2)),
        "subnormal": (rotation + adjoint(rotation)) * np.finfo(dtype).smallest_normal / 4,
    }


def run(function, a, **options):
    assert sk.explain(function, a, **options).routine == "specialised"
    return function(a, **options)


@each_size
@pytest.mark.parametrize("name", ["eigh", "svd"])
def test_errors_stay_at_a_few_roundings(rng, name, dtype, n):
    matrices = troublesome(rng, dtype, n)
    a = np.stack([*matrices.values()]).astype(dtype)
    a = np.tril(a, -1) + adjoint(np.tril(a, -1)) + a.real * np.eye(n, dtype=dtype)
    if name == "eigh":
        values, right = run(linalg.eigh, a)
        left = right
    else:
        a[::2] = np.triu(a[::2])  # which makes some bidiagonal
        left, values, vh = run(linalg.svd, a)
        right = adjoint(vh)
    assert (np.diff(values if name == "eigh" else -values) >= 0).all()
    for kind, x, u, w, v in zip(matrices, a, left, values, right, strict=True):
        u, v, size = u.astype(complex), v.astype(complex), float(abs(w).max())
        residual = x.astype(complex) / size @ v - u * (w.astype(float) / size)
        overlaps = [adjoint(basis) @ basis - np.eye(n) for basis in (u, v)]
        error = max(np.linalg.norm(residual, axis=0).max(), np.abs(overlaps).max())
        assert error < 40 * np.finfo(dtype).eps, kind


@each_size
def test_a_diagonal_matrix_gives_its_own_elements(rng, dtype, n):
    diagonals = rng.uniform(1, 9, (COUNT, n)).astype(np.finfo(dtype).dtype)
    diagonals[::2] = diagonals[::2].round()  # so that some are equal
    diagonals *= rng.choice([-1, 1], diagonals.shape)
    a = diagonals[..., None] * np.eye(n, dtype=dtype)
    values, vectors = run(linalg.eigh, a)
    assert_same(values, np.sort(diagonals))
    order = np.argsort(diagonals, kind="stable")
    assert_same(vectors, np.eye(n, dtype=dtype)[order].swapaxes(1, 2))
    assert_same(run(linalg.svd, a).S, np.sort(abs(diagonals))[:, ::-1])


@each_size
def test_values_alone_are_those_that_come_with_vectors(rng, dtype, n):
    a = gaussian(rng, (COUNT, n, n), dtype).astype(dtype) + 30 * np.eye(n, dtype=dtype)
    close = {"rtol": 4 * np.finfo(dtype).eps}
    np.testing.assert_allclose(run(linalg.eigvalsh, a), linalg.eigh(a).eigenvalues, **close)
    np.testing.assert_allclose(run(linalg.svdvals, a), linalg.svd(a).S, **close)


@each_size
def test_the_very_smallest_numbers(rng, dtype, n):
    """Their vectors have all digits, though their values have few."""
    a = rng.integers(-99, 99, (COUNT, n, n)).astype(dtype) + 999 * np.eye(n, dtype=dtype)
    tiny = a * np.finfo(dtype).smallest_subnormal
    (u, values, _), expected = run(linalg.svd, tiny), linalg.svd(a)
    np.testing.assert_allclose(values / np.finfo(dtype).smallest_subnormal, expected.S, atol=0.6)
    np.testing.assert_allclose(
        abs(u[..., 0]), abs(expected.U[..., 0]), atol=np.finfo(dtype).eps ** 0.5
    )


def test_each_matrix_has_its_own_cutoff_and_fails_alone(rng):
    a = gaussian(rng, (COUNT, 34, 40), C).astype(C)
    values = np.linalg.svd(a, compute_uv=False)
    kept = np.arange(COUNT) + 5
    rconds = np.array([(s[k - 1] + s[k]) / 2 / s[0] for s, k in zip(values, kept, strict=True)])
    expected = np.linalg.pinv(a, rconds)
    a[3, 7, 7] = expected[3] = np.nan
    inverse, status = run(linalg.pinv, a, rcond=rconds, status=True)
    assert np.flatnonzero(status).tolist() == [3]
    np.testing.assert_allclose(inverse, expected, atol=1e-4)


@pytest.mark.real_gpu
def test_the_workspace_shrinks_to_what_a_limit_leaves(rng):
    a = sk.asarray(gaussian(rng, (8000, 37, 37), F).astype(F))
    expected = linalg.eigh(a).eigenvectors.get()
    sk.memory.trim()
    sk.memory.set_limit(sk.memory.held() + 2 * a.nbytes)
    try:
        assert_same(linalg.eigh(a).eigenvectors, expected)
    finally:
        sk.memory.set_limit(None)
