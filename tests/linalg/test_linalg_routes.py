"""Each kernel and vendor routine once. This is the file to run under compute-sanitizer."""

import numpy as np
import pytest
from support.problems import FUNCTIONS, describe, draw, fetch, sample

import skcuda_c as sk
from skcuda_c import linalg

pytestmark = pytest.mark.gpu

KINDS = ["near overflow", "random", "near underflow"]
C, R = "complex64", "float64"

# The routine that explain names, and a call that takes it.
LARGE = [
    ("panels", "solve", C, 33, 9, {"k": 2}),
    ("panels", "inv", C, 70, 9, {}),
    ("panels", "slogdet", C, 33, 9, {}),
    ("panels", "lu_factor", C, (70, 40), 3, {}),
    ("panels", "lu_factor", C, (40, 200), 3, {}),
    ("panels", "lu_factor", C, (1030, 70), 3, {}),  # four rows for each thread, and then two
    ("panels", "lu_factor", C, (540, 40), 3, {}),  # two, and then one
    ("panels", "cholesky", C, 70, 9, {}),
    ("panels", "cholesky", C, 33, 9, {"upper": True}),
    ("Xgetrf", "solve", C, 70, 1, {}),
    ("Xgetrf", "inv", C, 70, 1, {}),
    ("Xgetrf", "det", C, 70, 1, {}),
    ("Xgetrf", "lu_factor", C, (70, 40), 1, {}),
    ("Xgetrf", "lu_factor", C, (4, 2100), 3, {}),
    ("general", "lu_solve", C, 70, 9, {"trans": 2, "k": 2}),
    ("general", "cho_solve", C, 33, 9, {}),
    ("trsmBatched", "lu_solve", C, 33, 9, {"trans": 2, "k": 5}),
    ("trsmBatched", "cho_solve", C, 33, 9, {"k": 5}),
    ("trsm", "solve_triangular", C, 70, 1, {"trans": 2}),
    ("trsm", "cho_solve", C, 70, 1, {}),
    ("trsm", "cho_solve", C, 70, 1, {"lower": False}),
    ("trsm", "lu_solve", C, 70, 1, {"trans": 2}),
    ("trsm", "cho_solve", C, 70, 1, {"k": 3, "lower": False}),
    # Sides of a large matrix that are solved from the left.
    ("trsm", "cho_solve", C, 260, 1, {"k": 5}),
    ("trsm", "lu_solve", C, 260, 1, {"k": 5, "trans": 2}),
    ("Xgetrf", "solve", R, 260, 1, {"k": 40}),
    ("potrfBatched", "cholesky", C, 260, 3, {"upper": True}),
    ("Xpotrf", "cholesky", C, 70, 1, {}),
    ("general", "qr", C, (40, 33), 3, {"mode": "complete"}),
    ("general", "qr", C, (35, 270), 3, {}),
    ("Xgeqrf", "qr", C, (300, 260), 1, {"mode": "complete"}),
    ("Xgeqrf", "qr", C, (260, 300), 1, {"mode": "raw"}),
    ("XsyevBatched", "eigh", C, 33, 9, {}),
    ("syevjBatched", "eigh", R, 33, 9, {}),
    ("Xsyevd", "eigh", C, 130, 3, {}),
    ("gesvdj", "svd", C, (50, 33), 3, {}),
    ("gesvdj", "pinv", C, (33, 50), 3, {}),
    ("gesvdj", "lstsq", C, (4097, 33), 2, {"k": 2}),
    ("gesvdj", "lstsq", C, 33, 1, {"k": 4097}),
    ("Xgesvd", "svdvals", R, (4097, 50), 1, {}),
    ("Xgesvdp", "svdvals", "complex128", (2049, 70), 1, {}),
    ("Xgesvdp", "svdvals", C, (4097, 100), 1, {}),
    ("Xgesvd", "svd", "complex128", (50, 33), 2, {}),
    ("Xgesvdp", "svd", C, (260, 270), 1, {"full_matrices": False}),
    ("bidiagonal", "svdvals", C, (33, 70), 1, {}),
    ("bidiagonal", "lstsq", C, (50, 33), 3, {"k": 2}),
    ("schur", "eig", R, 33, 3, {}),
    ("schur", "eigvals", C, 33, 3, {}),
    ("schur", "schur", R, 33, 3, {}),
    ("Xgeev", "eig", R, 193, 1, {}),
    ("Xgeev", "eigvals", C, 193, 1, {}),
    # Enough matrices to be worth a kernel, though they are over 32 x 32.
    ("specialised", "solve", R, 33, 513, {}),
    ("specialised", "eigh", R, 33, 17, {}),
    # The triangular factor is small, though the matrix is not.
    ("specialised", "svd", R, (1000, 3), 3, {"full_matrices": False}),
    ("specialised", "svd", R, (3, 200), 3, {}),
    ("specialised", "lstsq", R, (1000, 3), 3, {}),
]
SMALL = [
    ("specialised", name, dtype, n, 67, {})
    for name in FUNCTIONS
    for dtype, n in sample(gpu=[(R, 3), (C, 16)], standin=[])
]


def check(problem):
    result, status = problem.map(sk.asarray).run(status=True)
    problem.assert_ratios(result)
    assert not status.get().any()


@pytest.mark.parametrize(
    ("routine", "name", "dtype", "shape", "count", "options"), LARGE + SMALL, ids=describe
)
def test_each_routine(rng, routine, name, dtype, shape, count, options):
    problem = draw(rng, name, dtype, shape, count, KINDS if count > 1 else ["random"], **options)
    check(problem)
    assert problem.explain().routine == routine


BADLY_SCALED = [
    *((name, C, n, 9) for name in ("inv", "lu_factor", "eigh", "lstsq") for n in (11, 45)),
    *((name, R, 3, 67) for name in ("solve", "svd", "pinv")),
    ("svd", R, (2100, 3), 2),  # a block for each column
    ("svd", R, 260, 1),  # several blocks for each matrix
    ("eigh", C, 260, 1),  # again in double precision
]


@pytest.mark.parametrize(
    ("name", "dtype", "shape", "count"),
    sample(gpu=BADLY_SCALED, standin=BADLY_SCALED[:2]),
    ids=describe,
)
def test_each_route_of_badly_scaled_matrices(rng, name, dtype, shape, count):
    problem = draw(rng, name, dtype, shape, count, ["random"])
    problem.a[::2, -1] *= 1e-4
    problem.a[::2, :, -1] *= 1e-4
    check(problem)


@pytest.mark.parametrize("n", [3, 11, 45])
def test_the_exact_test_for_singularity(rng, n):
    a = rng.integers(-9, 10, (9, n, n - 1)) @ rng.integers(-3, 4, (9, n - 1, n))
    assert np.count_nonzero(linalg.det(a.astype(C)) == 0) > 6


@pytest.mark.parametrize(
    ("dtype", "n", "count", "routine"),
    [
        ("float64", 300, 2, "Xpotrf"),
        ("float64", 300, 3, "potrfBatched"),
        ("complex64", 300, 2, "potrfBatched"),
        ("float64", 2048, 6, "Xpotrf"),
        ("float64", 2048, 8, "potrfBatched"),
        ("complex128", 3072, 100, "Xpotrf"),  # a piece holds too few
    ],
)
def test_cholesky_is_batched_once_that_beats_a_call_for_each(dtype, n, count, routine):
    a = np.broadcast_to(np.ones((), dtype), (count, n, n))
    assert sk.explain(linalg.cholesky, a).routine == routine


@pytest.mark.parametrize("n", [33, 260])
def test_a_singular_matrix_has_an_accurate_svd(rng, n):
    """The fast routines may give up on it, or perturb it."""
    check(draw(rng, "svd", C, n, 2, ["zero column", "rank-deficient"]))


@pytest.mark.parametrize(("name", "value"), [("inv", 0), ("cholesky", -1), ("cholesky", np.nan)])
def test_one_matrix_alone_fails_as_it_would_in_a_stack(name, value):
    a = np.eye(70, dtype=C)
    a[40, 40] = value
    result, status = fetch(getattr(linalg, name)(a, status=True))
    assert status == 41
    assert np.isnan(result).all()
