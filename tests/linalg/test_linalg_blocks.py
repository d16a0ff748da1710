"""The kernels in which a whole block works on one matrix, which only long stacks get."""

import itertools

import numpy as np
import pytest
from support import devices
from support.arrays import BLAS_DTYPES
from support.problems import describe, draw, fetch, kinds_for, rcond_above_rounding, sample
from support.streaming import assert_same_bits

import skcuda_c as sk
from skcuda_c import linalg

pytestmark = pytest.mark.gpu

F, D, C, Z = BLAS_DTYPES
FACTORIZATIONS = ["solve", "cholesky", "qr", "eigh", "svd"]
SQUARES = [
    (name, dtype, n, {})
    for name, dtype in itertools.product(FACTORIZATIONS, BLAS_DTYPES)
    for n in (33, 47, 64, 65, 90, 113, 128)
]
OTHERS = [
    ("cholesky", C, 70, {"upper": True}),
    ("cholesky", Z, 125, {"upper": True}),  # with no copy in shared memory
    ("inv", F, 70, {}),
    ("inv", Z, 101, {}),  # the result lies in the workspace
    ("solve", D, 81, {"k": 3}),
    ("solve", C, 50, {"k": 70}),
    ("det", C, 50, {}),
    ("slogdet", Z, 125, {}),
    ("lu_factor", D, (130, 50), {}),
    ("lu_factor", F, (50, 130), {}),
    ("lu_factor", Z, 100, {}),
    ("qr", D, (400, 40), {}),
    ("qr", Z, (110, 128), {"mode": "raw"}),
    ("qr", C, (40, 300), {"mode": "r"}),
    ("qr", D, (70, 20), {"mode": "complete"}),
    ("eigvalsh", D, 70, {"UPLO": "U"}),
    ("svdvals", F, (50, 77), {}),
    ("svd", D, (90, 50), {}),
    ("svd", Z, (170, 90), {"full_matrices": False}),  # the top rows lie in the workspace
    ("svd", F, (21, 40), {}),  # only the full V is too large for a small kernel
    ("svd", C, (60, 100), {"full_matrices": False}),
    ("svd", F, (300, 40), {"full_matrices": False}),  # QR first
    ("svd", F, 80, {"hermitian": True}),
    ("pinv", D, (50, 90), {}),
    ("pinv", Z, 97, {}),
    ("lstsq", F, (300, 40), {"k": 2}),
]
CASES = sample(
    everything=SQUARES + OTHERS,
    gpu=[*(case for i, case in enumerate(SQUARES) if case[2] == 128 or i % 3 == 0), *OTHERS],
    standin=[
        ("cholesky", Z, 37, {}),
        ("solve", Z, 35, {}),
        ("qr", Z, (37, 34), {}),
        ("svd", Z, (40, 33), {}),
        ("eigh", Z, 120, {"UPLO": "U"}),
    ],
)


def check(rng, name, dtype, shape, **options):
    """The stack repeats one matrix of each kind, whose results must then repeat too."""
    kinds = kinds_for(name)
    if name in ("pinv", "lstsq"):
        options["rcond"] = rcond_above_rounding(dtype)
    problem = draw(rng, name, dtype, shape, len(kinds), kinds, **options)
    copies = sample(
        gpu=1 + 600 // len(kinds), standin=1 if name in ("eigh", "svd") else 1 + 512 // len(kinds)
    )
    stack = problem.map(lambda x: sk.broadcast_to(sk.asarray(x), (copies, *x.shape)).copy())
    assert stack.explain().routine == "specialised"
    results = fetch(stack.run(status=True)[0])
    problem.assert_ratios(tuple(x[0] for x in results))
    for x in results:
        assert_same_bits(x, np.broadcast_to(x[0], x.shape))


@pytest.mark.parametrize(("name", "dtype", "shape", "options"), CASES, ids=describe)
def test_every_kind_of_matrix(rng, name, dtype, shape, options):
    check(rng, name, dtype, shape, **options)


@pytest.mark.parametrize(
    ("name", "dtype", "n"),
    sample(
        gpu=[(name, Z, n) for name in [*FACTORIZATIONS, "inv"] for n in (47, 128) if name != "qr"],
        standin=[("cholesky", Z, 37), ("solve", Z, 35)],
    ),
)
def test_a_bad_matrix_of_any_layout_fails_alone(rng, name, dtype, n):
    problem = draw(rng, name, dtype, n, 2).map(lambda x: np.tile(x, (260, 1, 1)))
    expected = [x[:2] for x in fetch(problem.run())]
    problem.a[300, 20] = np.nan if name in ("eigh", "svd") else 0
    turned = sample(gpu=lambda x: sk.asarray(x.T.copy()).T, standin=sk.asarray)
    result, status = problem.map(turned).run(status=True)
    assert np.flatnonzero(status.get()).tolist() == [300]
    for ours, good in zip(fetch(result), expected, strict=True):
        assert np.isnan(ours[300]).all()
        assert_same_bits(ours[298:300], good)


def test_exact_singularity_and_rows_of_many_sizes(rng):
    n = sample(gpu=100, standin=35)
    a = (rng.integers(-9, 10, (4, n, n - 1)) @ rng.integers(-3, 4, (4, n - 1, n))).astype(Z)
    a[2:] = np.eye(n) + rng.standard_normal((2, n, n)) / n
    scales = np.ldexp(1.0, rng.integers(-500, 500, (n, 1)))
    x, b = np.ones((n, 1)), a.sum(-1, keepdims=True)
    stack = [np.broadcast_to(scales * each, (130, *each.shape)) for each in (a, b)]
    solution, status = linalg.solve(*stack, status=True)
    assert ((status != 0) == [True, True, False, False]).all()
    assert abs(solution[:, 2:] - x).max() < 1e-13


def test_plans_for_a_geforce():
    """It has room for less in shared memory, and must keep single precision single."""
    code = """
        from linalg.test_linalg_blocks import check, draw, sample

        rng = np.random.default_rng(0)
        for name in sample(gpu=["solve", "cholesky", "qr", "eigh", "svd"], standin=[]):
            check(rng, name, "float64", 120)
        problem = draw(rng, "cholesky", "complex128", 128, 1).map(lambda x: x.repeat(128, 0))
        problem.assert_ratios(problem.run())
        print(problem.explain().routine)
        for dtype in "float32", "float64":
            problem = draw(rng, "svd", dtype, 200, 1, ["ill-conditioned"])
            problem.assert_ratios(problem.run())
            print(problem.explain().routine)
    """
    result = devices.run_python(code, SKCUDA_C_PLAN_FOR="geforce")
    assert result.stdout.split() == ["specialised", "Xgesvd", "Xgesvdp"], result.stderr
