"""Input on which a careless formula overflows, or takes rounding errors for data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_max_ulp
from support.arrays import BLAS_DTYPES
from support.problems import Problem, compiles_more

from skcuda_c import linalg

pytestmark = compiles_more


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("n", [3, 8])
def test_the_default_cutoff_of_pinv_is_over_the_noise_of_single_precision(rng, dtype, n):
    a = rng.integers(-3, 4, (100, n, 2)) @ rng.integers(-3, 4, (100, 2, n))
    assert_allclose(linalg.pinv(a.astype(dtype)), np.linalg.pinv(a, 1e-10), rtol=1e-3, atol=1e-4)


def test_lstsq_of_a_tiny_matrix_whose_inverse_would_overflow():
    a = np.float32(1e-36) * np.array([[1, 1], [1, 1.001], [1, 1]], "float32")
    assert_allclose(linalg.lstsq(a, a.sum(axis=1))[0], [1, 1], rtol=1e-2)


def test_singular_vectors_outlast_a_value_that_overflows():
    a = np.array([[3e38, 3e38], [3e38, 2e38]], "float32")
    u, s, vh = linalg.svd(a)
    exact = np.linalg.svd(a.astype(float))
    assert_allclose(s, [np.inf, exact.S[1]], rtol=1e-5)
    assert_allclose(abs(u), abs(exact.U), rtol=1e-5)
    assert_allclose(abs(vh), abs(exact.Vh), rtol=1e-5)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("n", [3, 16])
def test_equal_rows_are_exactly_singular(rng, dtype, n):
    a = rng.standard_normal((100, n, n, 2)).view(complex)[..., 0]
    a = (a if dtype == "complex128" else a.real).astype(dtype)
    a[:, -1] = a[:, 0]
    assert linalg.inv(a, status=True)[1].all()
    assert not linalg.det(a).any()


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("n", [2, 10])
def test_the_least_number_is_a_pivot(dtype, n):
    least = np.finfo(dtype).smallest_subnormal
    sign, logarithm = linalg.slogdet(least * np.eye(n, dtype=dtype)[::-1])
    assert sign == -1
    assert_allclose(logarithm, n * np.log(least), rtol=1e-6)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("n", [2, 10])
def test_the_larger_of_two_subnormal_pivots_is_taken(rng, dtype, n):
    """The other would lose the 20 bits by which they differ."""
    limits = np.finfo(dtype)
    a = (4 * np.eye(n)[::-1] + rng.uniform(0, 1, (50, n, n)) / n).astype(dtype)
    a[:, :, 0] = 0
    a[:, 0, 0], a[:, -1, 0] = 3, 2**22
    b = (a @ rng.uniform(1, 2, (50, n, 1)) * 2**-22).astype(dtype) + a[:, :, 1:2]
    expected = np.linalg.solve(a.astype(float), b)[:, 0]
    a[:, :, 0] *= limits.smallest_subnormal
    x = linalg.solve(a, np.ldexp(b, -60))[:, 0]
    assert_allclose(np.ldexp(x, 60 + limits.minexp - limits.nmant), expected, rtol=30 * limits.eps)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_division_is_within_one_rounding_over_the_whole_range(rng, dtype):
    limits = np.finfo(dtype)
    exponents = rng.integers(limits.minexp - limits.nmant, limits.maxexp - 1, (4000, 1, 1))
    a = np.ldexp(rng.uniform(1, 2, exponents.shape), exponents).astype(dtype)
    b = a * rng.uniform(0.5, 1, a.shape).astype(dtype)
    assert_array_max_ulp(linalg.solve(a, b), b / a)
    assert (linalg.solve(a, -a) == -1).all()
    with np.errstate(over="ignore"):
        assert_array_max_ulp(linalg.inv(a), 1 / a)
    assert linalg.inv(np.full((1, 1), np.inf, dtype)) == 0


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("n", [2, 33])
def test_a_logarithm_near_zero_keeps_its_digits(dtype, n):
    a = np.tile(np.eye(n, dtype=dtype), (16, 1, 1))
    a[:, 0, 0] += np.arange(-24, 24, 3) * np.finfo(dtype).eps
    assert_allclose(linalg.slogdet(a)[1], np.log(a[:, 0, 0]), rtol=4 * np.finfo(dtype).eps)


def nearly_decoupled(n, dtype, width):
    """A Gaussian kernel matrix, with a first point so far away that its squares underflow."""
    i = np.arange(n)
    a = np.exp(-((i[:, None] - i) ** 2) / width)
    a[0, 1:] = a[1:, 0] = float(np.finfo(dtype).tiny) ** 0.55 * np.linspace(0.1, 1, n - 1)
    return a


@pytest.mark.real_gpu
@pytest.mark.parametrize("dtype", BLAS_DTYPES)
@pytest.mark.parametrize("n", [40, 100, 150, 200])
@pytest.mark.parametrize("name", ["eigh", "eigvalsh", "svd", "svdvals"])
def test_matrices_that_trouble_cusolver(name, n, dtype):
    odd = np.arange(n) % 2
    kinds = {
        "ones": np.ones((n, n)),
        "two blocks": odd[:, None] == odd,
        "nearly decoupled": nearly_decoupled(n, dtype, 1),
        "and ill-conditioned": nearly_decoupled(n, dtype, 9),
    }
    problem = Problem(name, (np.array([*kinds.values()], dtype),), kinds=[*kinds])
    problem.assert_ratios(problem.run())
