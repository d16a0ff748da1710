"""expm, sqrtm and logm, beside SciPy's, against values from mpmath."""

import math
import warnings

import mpmath
import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose
from support.arrays import BLAS_DTYPES
from support.fusing import assert_one_kernel
from support.matrices import Family, adjoint, gaussian
from support.problems import sample
from support.streaming import assert_same_bits

import skcuda_c as sk
from skcuda_c import linalg

NAMES = ["expm", "sqrtm", "logm"]
# A thread for each matrix, and several lanes. Each case is a kernel to compile.
SMALL = sample(
    gpu=[(name, dtype, n) for name in NAMES for dtype in BLAS_DTYPES for n in (1, 2, 4, 7)],
    standin=[("expm", "float64", 4), ("sqrtm", "complex64", 4), ("logm", "float32", 4)],
    cpu=[(name, dtype, 4) for name in NAMES for dtype in ("float32", "complex128")],
)
# A warp, a block, and several kernels.
LARGER = sample(
    gpu=[
        (name, dtype, n)
        for name in NAMES
        for dtype, n in zip(BLAS_DTYPES, (32, 200, 50, 16), strict=True)
    ],
    standin=[("expm", "float32", 12), ("sqrtm", "float64", 10)],
    cpu=[(name, "float64", 20) for name in NAMES],
)


def decay(f):
    """A chain whose rates differ widely. It is a lower triangle."""
    rates = f.rng.permutation(np.geomspace(0.1, f.eps**-0.7, f.shape[0]))
    return np.diag(rates[:-1], -1) - np.diag(rates)


def far_from_normal(f, size):
    return np.diag(f.rng.uniform(0.5, 2, f.shape[0])) + size * np.triu(f.gaussian(f.shape), 1)


def unbalanced(f):
    scales = np.geomspace(1, f.eps**0.5, f.shape[0])
    return scales[:, None] * (f.gaussian(f.shape) + 3 * np.eye(*f.shape)) / scales


ANY = {
    "random": lambda f: f.gaussian(f.shape),
    "near the identity": lambda f: np.eye(*f.shape) + 1e-3 * f.gaussian(f.shape),
    "tiny": lambda f: f.gaussian(f.shape) * f.eps**2,
    "jordan": lambda f: f.jordan(2),
    "defective": lambda f: f.rotated(f.jordan(2)),
    "triangle": lambda f: far_from_normal(f, 1e4),
    "not normal": lambda f: f.rotated(far_from_normal(f, 5)),
    "unbalanced": unbalanced,
}
KINDS = {
    "expm": {
        **ANY,
        "large": lambda f: 10 * f.gaussian(f.shape),
        "fast rotation": lambda f: 300 * ((x := f.gaussian(f.shape)) - adjoint(x)),
        "generator": lambda f: (x := 50 * f.rng.random(f.shape)) - np.diag(x.sum(1)),
        "decay": decay,
    },
    "sqrtm": {
        **ANY,
        "huge": lambda f: f.gaussian(f.shape) / f.safe_minimum**0.3,
        "covariance": lambda f: (x := f.conditioned(100)) @ adjoint(x),
    },
}
KINDS["logm"] = KINDS["sqrtm"]


def exact(name, a):
    """Through the eigenvalues, which a change far under the precision makes distinct."""
    with mpmath.workdps(40 + 25 * len(a)):
        x = mpmath.matrix(a.tolist())
        if name == "expm":
            return np.array(mpmath.expm(x).tolist(), complex)
        x += mpmath.diag(range(len(a))) * mpmath.mnorm(x) * 1e-25
        values, vectors = mpmath.eig(x)
        function = mpmath.sqrt if name == "sqrtm" else mpmath.log
        images = [function(w.real if abs(w.imag) < 1e-40 * abs(w) else w) for w in values]
        return np.array((vectors * mpmath.diag(images) * vectors**-1).tolist(), complex)


def errors(results, expected):
    return abs(results - expected).max((-2, -1)) / abs(expected).max((-2, -1)).clip(1e-37)


def scipys(name, a):
    with warnings.catch_warnings(action="ignore"):
        results = np.array([getattr(scipy.linalg, name)(x) for x in a])
    return results.astype(np.result_type(a.dtype, np.complex64))


@pytest.mark.parametrize(("name", "dtype", "n"), SMALL)
def test_as_accurate_as_scipy(rng, name, dtype, n):
    """The error on one matrix is a matter of luck, so each kind is judged by its median."""
    family, count = Family(rng, (n, n), dtype, "general"), sample(gpu=7, standin=3, cpu=3)
    a = np.array([draw(family) for draw in KINDS[name].values() for _ in range(count)], dtype)
    expected = np.array([exact(name, x) for x in a])
    result = getattr(linalg, name)(a)
    assert result.dtype == (dtype if name == "expm" else np.result_type(dtype, np.complex64))
    ours, theirs = errors(result, expected), errors(scipys(name, a), expected)
    theirs = np.fmax(theirs, 2 * n * family.eps)  # SciPy gives NaN for some triangles
    ratios = np.median((ours / theirs).reshape(-1, count), 1)
    assert {kind: x for kind, x in zip(KINDS[name], ratios, strict=True) if not x < 5} == {}
    assert (ours < 100 * theirs.reshape(-1, count).max(1).repeat(count)).all()
    assert_one_kernel(getattr(linalg, name), a)


@pytest.mark.parametrize(("name", "dtype", "n"), LARGER)
def test_larger_matrices(rng, name, dtype, n):
    a = gaussian(rng, (3, n, n), dtype) / n**0.5 * [[[0.1]], [[1]], [[4]]] + 2 * np.eye(n)
    a = a.astype(dtype)
    expected = scipys(name, a.astype(np.result_type(dtype, float)))
    assert errors(getattr(linalg, name)(a), expected).max() < 30 * n * np.finfo(dtype).eps


def test_each_element_of_a_triangles_exponential_is_accurate():
    a = np.zeros((3, 4, 4))
    a[0] = np.diag([-1e12, 1, 700, -700])
    a[1] = np.diag([1e8, 1e8, 1e8], 1)
    a[2, :2, :2] = [[-1e15, 0], [1e15, -2]]
    expected = np.zeros_like(a)
    expected[0] = np.diag(np.exp(a[0].diagonal()))
    expected[1] = sum(np.linalg.matrix_power(a[1], k) / math.factorial(k) for k in range(4))
    expected[2] = np.diag([0, np.exp(-2), 1, 1])
    expected[2, 1, 0] = np.exp(-2) / (1 - 2e-15)
    assert_allclose(linalg.expm(a), expected, rtol=1e-13)


def test_an_exponential_that_overflows_keeps_a_diagonal_matrix_diagonal():
    assert_allclose(linalg.expm(np.diag([1e3, 0, 0, 0])), np.diag([np.inf, 1, 1, 1]))


@pytest.mark.parametrize(("name", "dtype"), [("sqrtm", "float64"), ("logm", "float32")])
def test_a_real_matrix_has_a_real_result_unless_an_eigenvalue_is_negative(rng, name, dtype):
    n = 10 if name == "sqrtm" else 4
    family = Family(rng, (n, n), dtype, "general")
    blocks = [np.diag([3, 3]), [[-1, 2], [-2, -1]], np.diag([-4, 1]), np.diag([-4, -5])]
    forms = [scipy.linalg.block_diag(x, np.eye(n - 2)) for x in blocks]
    a = np.array([family.rotated(x) for x in forms], dtype)
    result = getattr(linalg, name)(a)
    assert result.imag.any((1, 2)).tolist() == [False, False, True, True]
    assert errors(result, scipys(name, a.astype(float))).max() < 100 * family.eps


def test_a_negative_eigenvalue_that_rounding_has_made_a_complex_pair(rng):
    a = np.tile(np.diag([-3.0, -3, *range(1, 9)]), (20, 1, 1))
    a[:, 0, 1], a[:, 1, 0] = rng.uniform(1, 9, (2, 20)) * [[1e-17], [-1e-17]]
    root = linalg.sqrtm(a)
    assert errors(root @ root, a).max() < 1e-14


def test_singular_matrices_that_have_roots(rng):
    x = gaussian(rng, (4, 2), "complex64")
    projector = x @ np.linalg.solve((y := gaussian(rng, (2, 4), "complex64")) @ x, y)
    a = np.array([np.zeros((4, 4)), np.ones((4, 4)), x @ adjoint(x), projector], "complex64")
    root = linalg.sqrtm(a)
    assert errors(root @ root, a).max() < 1e-5
    assert_allclose(root[1], 0.5, atol=1e-3)


@pytest.mark.parametrize(("name", "dtype", "n"), [case for case in SMALL if case[2] == 4])
def test_a_bad_matrix_fails_alone(rng, name, dtype, n):
    function = getattr(linalg, name)
    a = (gaussian(rng, (70, n, n), dtype) + 5 * np.eye(n)).astype(dtype)
    good = function(a)
    a[1, 2, 0], a[33, 0, 0] = np.nan, np.inf
    if name != "expm":
        a[2] = np.eye(n, k=1) if name == "sqrtm" else np.arange(n * n).reshape(n, n) % n + 1
    bad = [1, 33] if name == "expm" else [1, 2, 33]
    result, status = function(a, status=True)
    assert np.flatnonzero(status).tolist() == bad
    assert np.isnan(result[bad]).all()
    assert_same_bits(result[status == 0], good[status == 0])
    with pytest.raises(
        linalg.LinAlgError, match=rf"{name}: .* index 1 .*not finite.*{len(bad)} of"
    ):
        function(a)


def test_within_a_formula_with_a_status_of_its_own(rng):
    @sk.fuse("(k,n,n)")
    def flows(generators):
        x, status = linalg.expm(generators, status=True)
        return np.where(status[:, None, None] == 0, x, 0).sum(0), status

    a = rng.standard_normal((5, 3, 2, 2))
    expected = scipy.linalg.expm(a)
    a[1, 2], expected[1, 2] = np.nan, 0
    total, status = flows(a)
    assert_allclose(total, expected.sum(1), 1e-13, 1e-13)
    assert np.argwhere(status).tolist() == [[1, 2]]


def test_an_exponential_fails_if_scaling_would_lose_an_element_that_counts():
    a = np.tile(np.eye(4), (3, 1, 1))
    a[:, 0, 1], a[:, 1, 0] = [1e140, 1e200, 1e200], [1e-140, 1e-200, 1e-300]
    result, status = linalg.expm(a, status=True)
    assert (status != 0).tolist() == [False, True, False]
    assert_allclose(result[::2, 0, 0], [math.e * math.cosh(1), math.e], 1e-14)
