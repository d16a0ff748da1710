"""By default, pinv and lstsq keep every true singular value and drop those that are rounding."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.arrays import BLAS_DTYPES
from support.matrices import gaussian
from support.problems import ROUTES, compiles_more, describe, every_route, sample
from support.scaled import draw_scaled

import skcuda_c as sk
from skcuda_c import linalg

TALL = [(dtype, shape) for dtype in ("float32", "complex128") for shape in [(60, 3), (5000, 8)]]
SHAPES = sample(
    gpu=[
        *((dtype, (n, n)) for dtype in BLAS_DTYPES for n in (3, 8, 20, 48, 150)),
        *TALL,
        ("float32", (300, 300)),
        ("float64", (200_000, 3)),
        ("float32", (200_000, 3)),
    ],
    standin=[(dtype, (n, n)) for dtype, n in ROUTES],
    cpu=[
        *((dtype, (n, n)) for dtype in BLAS_DTYPES for n in (3, 20)),
        *TALL,
        ("float64", (200_000, 3)),
    ],
)
every_shape = pytest.mark.parametrize(("dtype", "shape"), SHAPES, ids=describe)


def count_for(shape):
    return int(np.clip(sample(gpu=30_000, standin=2000) // np.prod(shape), 3, 300))


@compiles_more
def test_a_line_through_three_years():
    a = np.array([[1, 2000], [1, 2001], [1, 2002]], "float32")
    b = np.array([1, 2, 3], "float32")
    x, _, rank, _ = linalg.lstsq(a, b)
    assert rank == 2
    assert_allclose(x, [-1999, 1], rtol=1e-6)
    assert_allclose(linalg.pinv(a), np.linalg.pinv(a), rtol=1e-6, atol=1e-6)


@compiles_more
def test_a_line_through_many_points():
    t = np.arange(10_000, dtype="float32")
    x, _, rank, _ = linalg.lstsq(np.stack([t**0, t], 1), 2020 + 2020 * t)
    assert rank == 2
    assert_allclose(x, [2020, 2020], rtol=1e-6)


@compiles_more
@pytest.mark.parametrize(("dtype", "small"), [("float32", 2.0**-16), ("float64", 2.0**-40)])
def test_the_cutoff_does_not_grow_with_the_rows(dtype, small):
    signs = (-1.0) ** np.arange(100_000)
    a = np.stack([1 + small * signs, 1 - small * signs], 1).astype(dtype)
    x, _, rank, _ = linalg.lstsq(a, a[:, 0])
    assert rank == 2
    assert_allclose(x, [1, 0], atol=1e-2)
    assert_allclose(linalg.pinv(a).astype(float) @ signs * small, [0.5, -0.5], rtol=1e-2)


@every_shape
def test_scaled_columns_are_all_fitted(rng, dtype, shape):
    count = count_for(shape)
    scaled = draw_scaled(rng, "columns", dtype, shape, count, most_decades=6)
    scales, eps = scaled.scales[..., None], np.finfo(dtype).eps
    even = scaled.a / scaled.scales[:, None]
    b = gaussian(rng, (count, shape[0], 1), dtype).astype(dtype)
    inverse = np.linalg.pinv(even)
    x, _, rank, _ = linalg.lstsq(scaled.a, b)
    assert (rank == shape[1]).all()
    assert_allclose(x * scales, inverse @ b, atol=10_000 * eps)
    assert_allclose(linalg.pinv(scaled.a) * scales, inverse, atol=2000 * eps)


def of_lower_rank(rng, dtype, shape, count):
    """Products that are rounded, and ones that are exact; and their ranks."""
    m, n = shape
    for rank in sorted({1, n // 2, n - 1}):
        left, right = gaussian(rng, (count, m, rank), dtype), gaussian(rng, (count, rank, n), dtype)
        yield (left @ right).astype(dtype), rank
    yield np.ones((count, m, n), dtype) * rng.uniform(1, 2, (count, 1, 1)).astype(dtype), 1
    groups = np.eye(n - 1)[np.arange(m) % (n - 1)]  # dummy variables, and their sum
    yield np.tile(np.hstack([np.ones((m, 1)), groups]).astype(dtype), (count, 1, 1)), n - 1


@every_shape
def test_rounding_errors_are_not_inverted(rng, dtype, shape):
    count = count_for(shape)
    b = gaussian(rng, (count, shape[0], 1), dtype).astype(dtype)
    for a, rank in of_lower_rank(rng, dtype, shape, count):
        u, s, vh = np.linalg.svd(a.astype(complex), full_matrices=False)
        clear = s[:, rank - 1] > 1e-3 * s[:, 0]
        inverse = (u[..., :rank] / s[:, None, :rank] @ vh[:, :rank]).conj().swapaxes(1, 2)
        size = 1 / s[:, rank - 1, None, None]
        x, _, ranks, _ = linalg.lstsq(a, b)
        assert (ranks[clear] == rank).all()
        assert (abs(x - inverse @ b) < 1e-2 * size)[clear].all()
        assert (abs(linalg.pinv(a) - inverse) < 1e-3 * size)[clear].all()


@compiles_more
@pytest.mark.parametrize(("a", "b", "x"), [(3e38, 3e37, 0.1), (1, 3e38, 3e38)])
def test_a_rotation_near_overflow(a, b, x):
    matrix = np.array([[a, a], [a, -a]], "float32")
    found, _, rank, _ = linalg.lstsq(matrix, np.array([b, b], "float32"))
    assert rank == 2
    assert_allclose(found / x, [1, 0], atol=1e-6)


@every_route
def test_each_operand_may_be_near_an_end_of_the_range(rng, dtype, n):
    limits = np.finfo(dtype)
    top, bottom = limits.maxexp - 4, limits.minexp - limits.nmant
    exponents = np.array(
        [(top, top), (top, 99), (3, top), (bottom, bottom), (-9, bottom), (bottom, -99)]
    )
    parts = rng.integers(-3, 4, (2, n, n)) + 12 * np.eye(n) * rng.choice([-1, 1], (2, n, 1))
    parts = np.clip(parts, -15, 15)
    a = parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]
    b = rng.integers(-15, 16, (n, 1))
    of_a, of_b = 2.0 ** exponents.T[..., None, None]
    x, _, rank, _ = linalg.lstsq((a * of_a).astype(dtype), (b * of_b).astype(dtype))
    assert (rank == n).all()
    expected = np.linalg.solve(a, b)
    factors = 2.0 ** (exponents[:, 1] - exponents[:, 0])[:, None, None]
    slack = np.maximum(1000 * limits.eps * abs(expected).max() * factors, limits.smallest_subnormal)
    assert (abs(x - expected * factors) <= slack).all()
    inverse = linalg.pinv((a * of_a[:1]).astype(dtype))
    assert_allclose(inverse * of_a[0], [np.linalg.inv(a)], atol=1000 * limits.eps)


@every_route
def test_a_given_cutoff_is_kept_to(dtype, n):
    a = np.diag(2.0 ** np.array([0, *[-20] * (n - 2), -40])).astype(dtype)
    for rcond, rank in [(1e-3, 1), (1e-9, n - 1), (1e-14, n)]:
        assert linalg.lstsq(a, a[:, :1], rcond)[2] == rank
        assert np.count_nonzero(abs(linalg.pinv(a, rcond)) > 0.5) == rank


@compiles_more
def test_each_careful_matrix_has_its_own_cutoff():
    a = np.diag(np.float32([1, 2**-20, 2**-40]))
    inverses = linalg.pinv(a, np.array([1e-3, 1e-9, 1e-14]))
    assert np.count_nonzero(abs(inverses) > 0.5, axis=(1, 2)).tolist() == [1, 2, 3]


@every_route
def test_lstsq_of_any_rank_can_be_replayed(dtype, n):
    a, b = sk.zeros((n, n), dtype), sk.ones((n, 1), dtype)
    linalg.lstsq(a, b)
    with sk.Graph() as graph:
        (x, _, rank, _), _ = linalg.lstsq(a, b, status=True)
    for matrix, expected in [(np.eye(n), (n, 1)), (np.ones((n, n)), (1, 1 / n))]:
        a[...] = matrix.astype(dtype)
        graph.launch()
        assert rank.item() == expected[0]
        assert_allclose(x.get(), expected[1], rtol=1e-5)
