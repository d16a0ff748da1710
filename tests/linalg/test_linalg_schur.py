"""Schur's form, and what eig owes to balancing. The ratios of eig are in test_linalg_accuracy."""

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose
from support import ratios
from support.arrays import BLAS_DTYPES
from support.matrices import Family, gaussian
from support.problems import Problem, describe, draw, draw_every_kind, kinds_for, sample
from support.streaming import assert_same_bits

import skcuda_c as sk
from skcuda_c import linalg

# A thread for each matrix, a warp, a block, and cuSOLVER. They share the other tests' kernels.
ROUTES = sample(
    gpu=[(dtype, n) for dtype in BLAS_DTYPES for n in (3, 16, 70, 200)],
    standin=[("float64", 3), ("complex64", 11), ("float32", 65), ("complex64", 200)],
    cpu=[("float64", 3), ("complex64", 7)],
)
every_route = pytest.mark.parametrize(("dtype", "n"), ROUTES)


def eigenvalues_of(t):
    spread = np.sqrt(abs(t.diagonal(-1))) * np.sqrt(abs(t.diagonal(1)))
    return t.diagonal() + 1j * (np.append(spread, 0) - np.append(0, spread))


@pytest.mark.parametrize(
    ("dtype", "n", "output"),
    sample(
        gpu=[
            *((BLAS_DTYPES[n % 4], n, "real") for n in [*range(1, 35), 48, 65, 130, 259]),
            *((dtype, n, "complex") for dtype in BLAS_DTYPES[:2] for n in (1, 2, 5, 20, 70)),
        ],
        standin=[("float32", 4, "real"), ("complex64", 11, "real"), ("float64", 5, "complex")],
        cpu=[("float32", 4, "real"), ("complex128", 7, "real"), ("float64", 5, "complex")],
    ),
)
def test_every_kind_of_matrix(rng, dtype, n, output):
    problem = draw_every_kind(rng, "schur", dtype, n, output=output)
    t, z = problem.run()
    problem.assert_ratios((t, z))
    assert (
        t.dtype == z.dtype == np.result_type(dtype, "complex64" if output == "complex" else dtype)
    )


REGIONS = {
    "lhp": lambda x: x.real < 0,
    "rhp": lambda x: x.real >= 0,
    "iuc": lambda x: abs(x) <= 1,
    "ouc": lambda x: abs(x) > 1,
}
SORTED = [
    ("float64", 6, "real", "lhp"),
    ("complex64", 10, "real", "iuc"),
    ("float32", 5, "complex", "ouc"),
    ("float32", 20, "real", "rhp"),
    ("float64", 70, "real", "iuc"),
    ("float64", 1, "real", "rhp"),
]


@pytest.mark.parametrize(
    ("dtype", "n", "output", "sort"), sample(gpu=SORTED, standin=SORTED[:2]), ids=describe
)
def test_the_chosen_eigenvalues_come_first(rng, dtype, n, output, sort):
    a = (gaussian(rng, (200 // n, n, n), dtype) * 1.3 / n**0.5).astype(dtype)
    problem = Problem("schur", (a,), {"output": output, "sort": sort})
    result = problem.run()
    problem.assert_ratios(result)
    assert result[2].tolist() == REGIONS[sort](np.linalg.eigvals(a)).sum(-1).tolist()
    for t, _, count in zip(*result, strict=True):
        assert REGIONS[sort](eigenvalues_of(t)).tolist() == [i < count for i in range(n)]


@pytest.mark.parametrize("arity", sample(gpu=[1, 2], standin=[]))
def test_a_function_chooses_as_in_scipy_and_is_not_remembered(rng, arity):
    a, limit = rng.standard_normal((9, 5, 5)), 0.0
    sort = (lambda x: abs(x) > limit) if arity == 1 else (lambda x, y: x + y > limit)
    for limit in 0.5, 1.5:  # noqa: B007
        expected = [scipy.linalg.schur(x, sort=sort)[2] for x in a]
        assert linalg.schur(a, sort=sort)[2].tolist() == expected


@every_route
def test_balancing_keeps_the_eigenpairs_of_a_matrix_in_mixed_units(rng, dtype, n):
    family = Family(rng, (n, n), dtype, "general")
    even = family.rotated(np.diag(np.linspace(1, 2, n))).astype(dtype)
    reach = np.finfo(dtype).maxexp // 3
    scales = np.ldexp(1.0, rng.integers(-reach, reach, n))[:, None]
    values, vectors = linalg.eig((scales * even / scales.T).astype(dtype))
    assert_allclose(np.sort(values), np.linspace(1, 2, n), 10 * n * family.eps)
    vectors = vectors / scales
    vectors /= abs(vectors).max(0)
    assert_allclose(even @ vectors, vectors * values, atol=100 * n * family.eps)


@pytest.mark.gpu
@every_route
def test_a_permuted_triangle_has_exactly_its_diagonal(rng, dtype, n):
    family = Family(rng, (n, n), dtype, "general")
    diagonal = np.geomspace(family.safe_minimum**0.8, family.safe_minimum**-0.8, n).astype(dtype)
    a = family.permuted(np.triu(family.gaussian((n, n)), 1) + np.diag(diagonal)).astype(dtype)
    for values in linalg.eigvals(a), linalg.eig(a).eigenvalues:
        assert np.sort(values).tolist() == diagonal.tolist()


@pytest.mark.gpu
@pytest.mark.parametrize(("dtype", "n"), [("float64", 3), ("float32", 4)])
def test_elements_from_the_whole_range(rng, dtype, n):
    reach = np.finfo(dtype).maxexp - 8
    shape = (3000, n, n)
    a = np.ldexp(rng.integers(-1, 2, shape).astype(dtype), rng.integers(-reach, reach, shape))
    problem = Problem("eig" if n == 3 else "schur", (a,))
    problem.assert_ratios(problem.run())


@pytest.mark.gpu
def test_weakly_coupled_oscillators_converge():
    a = np.tile(np.kron(np.eye(2), [[0, 1], [-1, 0]]), (2000, 1, 1)).astype("float32")
    a[:, 1, 2] = a[:, 3, 0] = np.geomspace(1e-7, 1e-3, len(a))
    Problem("schur", (a,)).assert_ratios(linalg.schur(a))


def spoiled_by_lapack(a):
    """The one on which its vectors miss the ratio by most."""
    found = (np.array(x) for x in zip(*map(scipy.linalg.eig, a), strict=True))
    residuals = ratios.judge("eig", tuple(found), a)["residual"]
    assert residuals.max() > 20
    return a[residuals.argmax()]


@every_route
def test_vectors_that_balancing_would_spoil(rng, dtype, n):
    a = draw(rng, "eig", dtype, 3, 3000, ["nearly reducible"]).a
    if n > 3:
        a = scipy.linalg.block_diag(spoiled_by_lapack(a[:300]), np.eye(n - 3))[None].astype(dtype)
    problem = Problem("eig", (a,))
    problem.assert_ratios(problem.run())


def test_mended_vectors_leave_the_small_eigenvalues_their_digits(rng):
    a = draw(rng, "eig", "float64", 3, 6000, ["companion of many sizes"]).a
    spoiled_by_lapack(a)
    values, vectors = linalg.eig(a)
    Problem("eig", (a,)).assert_ratios((values, vectors))
    assert_allclose(np.sort(values), np.sort(linalg.eigvals(a)), 1e-9)


@pytest.mark.parametrize(("dtype", "n"), [route for route in ROUTES if 6 <= route[1] <= 70])
def test_mended_vectors_of_equal_eigenvalues_are_independent(rng, dtype, n):
    small = spoiled_by_lapack(draw(rng, "eig", dtype, 3, 300, ["nearly reducible"]).a)
    a = scipy.linalg.block_diag(np.kron(small, np.eye(2)), np.eye(n - 6))[None].astype(dtype)
    values, vectors = linalg.eig(a)
    Problem("eig", (a,)).assert_ratios((values, vectors))
    largest = np.argsort(abs(values[0] - values[0, abs(values[0]).argmax()]))[:2]
    assert np.linalg.cond(vectors[0][:, largest]) < 1e3


@pytest.mark.gpu
def test_small_eigenvalues_of_graded_matrices():
    a = np.array(
        [
            [[1, 1e-10, 0], [1e-10, 3e-20, 0], [0, 0, 1]],
            [[3e-20, 1e-10, 0], [1e-10, 1, 0], [0, 0, 1]],
        ]
    )
    assert_allclose(np.sort(linalg.eigvals(a))[:, 0], 2e-20, 1e-14)


@pytest.mark.parametrize(("dtype", "n"), [route for route in ROUTES if "float" in route[0]])
def test_a_real_matrix_has_exact_pairs_and_real_vectors_for_real_values(rng, dtype, n):
    values, vectors = linalg.eig(rng.standard_normal((1 + 60 // n, n, n)).astype(dtype))
    for w, v in zip(values, vectors, strict=True):
        first = np.flatnonzero(w.imag > 0)
        assert (w.imag < 0).sum() == len(first)
        assert (w[first + 1] == w[first].conj()).all()
        assert (v[:, first + 1] == v[:, first].conj()).all()
        assert not v[:, w.imag == 0].imag.any()
    assert values.imag.any()


@pytest.mark.gpu
@pytest.mark.parametrize(("dtype", "n"), ROUTES[:3])
def test_a_matrix_has_the_same_bits_wherever_it_lies(rng, dtype, n):
    """The stand-in runs every other block backwards, so this shows a missing barrier there."""
    kinds = ["badly balanced", "reducible", "defective"]
    a = draw(rng, "eig", dtype, n, 3, kinds).a
    for result in linalg.eig(np.tile(a, (2 + 200 // n**2 * 8, 1, 1))):
        copies = result.reshape(-1, 3, *result.shape[1:])
        assert_same_bits(copies, np.broadcast_to(copies[0], copies.shape))


@pytest.mark.gpu
def test_cusolver_on_every_kind_of_matrix(rng):
    """Its own vectors of a large matrix of ones miss length 1. On those that have only values
    near the unit circle, LAPACK's power sums miss at this size."""
    kinds = sample(
        gpu=[x for x in kinds_for("eig") if x not in ("swaps", "oscillators")],
        standin=["ones", "reducible", "near underflow"],
    )
    for kind in kinds:
        problem = draw(rng, "eig", "float32", sample(gpu=257, standin=193), 1, [kind])
        problem.assert_ratios(problem.run())


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("n", "count", "routine"),
    [
        (32, 1, "specialised"),
        (33, 1, "schur"),
        (192, 1, "schur"),
        (193, 1, "Xgeev"),
        (384, 4, "schur"),
    ],
)
def test_only_few_large_matrices_go_to_cusolver(n, count, routine):
    a = np.broadcast_to(1.0, (count, n, n))
    assert sk.explain(linalg.eig, a).routine == routine
