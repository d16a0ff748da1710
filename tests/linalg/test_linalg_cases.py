"""Faults that users have met in other GPU libraries, real data, and real workloads."""

import runpy

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose
from support import devices
from support.arrays import BLAS_DTYPES, LAYOUTS, assert_same, random
from support.problems import (
    ROUTES,
    Problem,
    compiles_more,
    draw,
    fetch,
    rcond_above_rounding,
    sample,
)
from support.toolkit import ROOT

import skcuda_c as sk
from skcuda_c import linalg

SWAP = np.array([[0.0, 2], [4, 0]])


@pytest.fixture
def _trimmed_afterwards():
    yield
    sk.memory.trim()


def copies(matrix, count):
    return np.tile(matrix, (count, 1, 1))


def assert_kernel(problem):
    assert problem.explain().route == ("cpu" if devices.kind() == "cpu" else "kernel")


@compiles_more
def test_no_cliff_at_65535_solves():
    i = np.arange(65_537.0)
    b = np.stack([2 * i, 4 + 0 * i], axis=-1)[..., None]
    assert_same(linalg.solve(copies(SWAP, len(i)), b)[..., 0], np.stack([1 + 0 * i, i], axis=-1))


@compiles_more
def test_no_cliff_at_1024_right_hand_sides():
    i = np.arange(1025.0)
    x = linalg.solve(copies(SWAP, 3), np.stack([2 * i, 4 + 0 * i]))
    assert_same(x, copies(np.stack([1 + 0 * i, i]), 3))


@pytest.mark.real_gpu
@pytest.mark.usefixtures("_trimmed_afterwards")
@pytest.mark.parametrize("name", ["solve", "inv", "cholesky", "lu_factor", "cho_solve", "eigvalsh"])
def test_no_cliff_at_65535_matrices_in_pieces(rng, name):
    problem = draw(rng, name, "float32", 65, count=7)
    tiled = problem.map(lambda x: sk.broadcast_to(sk.asarray(x), (9363, *x.shape)).copy())
    result = tiled.run()
    for part in (0, 9361, -1):
        problem.assert_ratios(
            tuple(x[part] for x in (result if type(result) is tuple else [result]))
        )


@pytest.mark.real_gpu
@pytest.mark.usefixtures("_trimmed_afterwards")
@pytest.mark.parametrize("n", [3, 16, 40, 70])
def test_no_cliff_at_2_to_the_31_bytes(n):
    count = 2**31 // (4 * n * n) + 1001
    scales = 2 ** (np.arange(count, dtype="int32") % 7).astype("float32")[:, None, None]
    a = sk.asarray(scales) * sk.eye(n, dtype="float32")
    x = linalg.inv(a)
    assert_same(x[:, -1, -1], 1 / scales[:, 0, 0])
    assert_same(x[-2000:], np.eye(n, dtype="float32") / scales[-2000:])
    del x
    a[-2] = 0
    with pytest.raises(linalg.LinAlgError, match=rf"index {count - 2}\b"):
        linalg.inv(a)


def test_a_singular_matrix_between_two_others():
    a = np.array([np.diag([2.0, 4]), [[1, 2], [2, 4]], [[0, 1], [1, 0]]])
    with pytest.raises(np.linalg.LinAlgError, match=r"index 1\b"):
        linalg.inv(a)
    x, status = linalg.inv(a, status=True)
    assert_same(status, np.array([0, 2, 0], "int32"))
    assert_same(x, np.array([np.diag([0.5, 0.25]), np.full((2, 2), np.nan), a[2]]))


@compiles_more
def test_a_determinant_that_cofactors_lose():
    assert_allclose(linalg.det(np.eye(3, dtype="float32") + 10_000), 30_001, rtol=1e-3)


@pytest.mark.parametrize(
    ("dtype", "n"), ROUTES + sample(gpu=[("float32", 8), ("float32", 32)], standin=[])
)
def test_the_first_of_equal_pivots_is_taken(rng, dtype, n):
    """Elimination is exact on these matrices, and leaves only 0, 1 and -1."""
    rows = rng.permuted(np.tile(np.arange(n), (9, 1)), axis=1)
    a = (np.tri(n)[rows] * rng.choice([-1, 1], (9, n, 1))).astype(dtype)
    problem = Problem("lu_factor", (a,))
    for ours, lapacks in zip(fetch(problem.run()), fetch(problem.expected()), strict=True):
        assert np.array_equal(ours, lapacks)
    assert np.array_equal(linalg.det(a), np.linalg.det(a.real))


@compiles_more
def test_cholesky_of_definite_indefinite_and_nan():
    a = np.array([[[4, 2], [2, 5]], [[1, 2], [2, 1]], np.full((2, 2), np.nan)])
    factors, status = linalg.cholesky(a, status=True)
    assert_allclose(factors[0], [[2, 0], [1, 2]], rtol=1e-15)
    assert np.isnan(factors[1:]).all()
    assert status.tolist() == [0, 2, 1]


@compiles_more
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("count", [40_000, pytest.param(2_200_000, marks=pytest.mark.real_gpu)])
def test_eigh_of_a_long_stack_needs_no_workspace(dtype, count):
    a = sk.asarray(copies([[2, 1], [1, 2]], count), dtype)
    sk.memory.reset_peak()
    w, v = linalg.eigh(a)
    assert sk.memory.peak() - sk.memory.used() <= 4096
    assert_allclose(w.get(), np.tile([1, 3], (count, 1)), rtol=1e-6)
    assert_allclose(abs(v.get()), 0.5**0.5, rtol=1e-6)


def test_eigh_of_matrices_with_nothing_to_rotate():
    problem = Problem("eigh", (np.array([np.eye(3), np.zeros((3, 3)), np.diag([0, 0, 1])]),))
    assert_same(problem.check().eigenvalues, np.array([[1.0, 1, 1], [0, 0, 0], [0, 0, 1]]))


@compiles_more
def test_svd_of_long_stacks_of_tall_matrices(rng):
    small = Problem("svd", (copies([[3.0, 0], [4, 5], [0, 0]], 10_000),))
    tall = Problem("svd", (random(rng, (1000, 60, 3), "float32"),), {"full_matrices": False})
    assert_allclose(small.check().S.get(), np.tile([45**0.5, 5**0.5], (10_000, 1)), rtol=1e-14)
    tall.check()
    assert_kernel(small)
    assert_kernel(tall)


@pytest.mark.real_gpu
@pytest.mark.parametrize("n", [200, 257])
def test_eig_of_permutations_whose_diagonals_stay_zero(rng, n):
    """Unguarded, most of these make CUDA 13.0's Xgeev fault. It gets only lone matrices."""
    for _ in range(16):
        problem = draw(rng, "eig", "complex128", n, count=1, kinds=["sparse"])
        problem.assert_ratios(problem.run())


@pytest.mark.parametrize("dtype", sample(gpu=BLAS_DTYPES, standin=["complex64"]))
def test_eigvals_of_a_large_triangle_are_exactly_its_diagonal(rng, dtype):
    diagonal = np.arange(-30, 40) / 4
    a = (np.triu(rng.standard_normal((70, 70)), 1) + np.diag(diagonal)).astype(dtype)
    assert np.sort(linalg.eigvals(a)).tolist() == diagonal.tolist()


@pytest.mark.parametrize(("dtype", "decades"), [("float32", 10), ("complex128", 40)])
def test_small_eigenvalues_of_a_large_graded_matrix(dtype, decades):
    diagonal = np.logspace(-decades, decades, 70).astype(dtype)
    a = np.diag(diagonal) + np.diag(diagonal[:-1], 1)
    assert_allclose(np.sort(linalg.eigvals(a)), diagonal, rtol=8 * np.finfo(dtype).eps)


@pytest.mark.real_gpu
@pytest.mark.parametrize(("dtype", "decades"), [("complex64", 6), ("complex128", 20)])
def test_eig_of_permutations_with_weights_of_many_sizes(rng, dtype, decades):
    weights = 10 ** rng.uniform(-decades, 0, (8, 200, 1)) * np.exp(
        1j * rng.uniform(0, 6, (8, 200, 1))
    )
    a = (weights * [rng.permutation(np.eye(200)) for _ in range(8)]).astype(dtype)
    values = np.array([linalg.eigvals(matrix) for matrix in a])
    assert_allclose(values.sum(1), np.trace(a, 0, 1, 2), atol=1000 * np.finfo(dtype).eps)


@pytest.mark.real_gpu
@pytest.mark.parametrize("diagonal", [0, 1e-30])
def test_eig_of_permutations_beside_a_tiny_element(rng, diagonal):
    """A shift that is small enough for that element makes Xgeev fault."""
    a = np.tile(diagonal * np.eye(201, dtype=complex), (16, 1, 1))
    a[:, 200, 200] = 1e-30
    for matrix in a:
        matrix[:200, :200] += np.exp(1j * rng.uniform(0, 6, 200)) * rng.permutation(np.eye(200))
        assert_allclose(np.sort(abs(linalg.eigvals(matrix)))[1:], 1, rtol=1e-11)


@pytest.mark.gpu
def test_a_large_host_workspace_is_pinned_for_the_call_alone(rng):
    n = sample(gpu=1100, standin=193)
    diagonal = np.arange(1.0, n + 1)
    a = sk.asarray(np.triu(rng.standard_normal((n, n)), 1) + np.diag(diagonal))
    assert_allclose(np.sort(linalg.eigvals(a).get()), diagonal)
    if devices.kind() == "standin":
        pinned = devices.standin().standin_live(b"pinned")
        unpinnings = devices.calls("cuMemHostUnregister")
        linalg.eigvals(a)
        assert devices.calls("cuMemHostUnregister") == unpinnings + 1
        assert devices.standin().standin_live(b"pinned") == pinned


def test_svd_ends_on_nan():
    (u, s, vh), status = linalg.svd(np.array([[[3, 4]], [[np.nan, 2]], [[0, 0]]]), status=True)
    assert_allclose(s, [[5], [np.nan], [0]], rtol=1e-15)
    assert (status != 0).tolist() == [False, True, False]
    Problem("svd", (np.array([[[3.0, 4]], [[0, 0]]]),)).assert_ratios((u[::2], s[::2], vh[::2]))


def covariances_of_a_photograph(dtype):
    """Of the colours of each 3 x 3 patch. A tenth of them are rank-deficient."""
    image = pytest.importorskip("skimage.data").astronaut() / 255
    patches = sliding_window_view(image, (3, 3), axis=(0, 1)).reshape(-1, 3, 9)
    patches = patches[:: sample(gpu=1, standin=101, cpu=101)]
    centred = patches - patches.mean(axis=-1, keepdims=True)
    return (centred @ centred.swapaxes(1, 2) / 8).astype(dtype)


REAL_DATA_DTYPES = sample(gpu=["float32"], standin=["float64"], everything=["float32", "float64"])


def assert_ratios_on_real_data(name, a):
    options = {"rcond": rcond_above_rounding(a.dtype)} if name in ("pinv", "lstsq") else {}
    b = [np.ones((*a.shape[:-1], 1), a.dtype)] if name == "lstsq" else []
    problem = Problem(name, (a, *b), options)
    result, status = problem.run(status=True)
    problem.assert_ratios(result)
    assert name == "lu_factor" or not status.any()


@pytest.mark.parametrize("dtype", REAL_DATA_DTYPES)
@pytest.mark.parametrize("name", ["eigh", "eigvalsh", "svd", "qr", "lu_factor", "det", "pinv"])
def test_covariances_of_a_photograph(name, dtype):
    assert_ratios_on_real_data(name, covariances_of_a_photograph(dtype))


@pytest.mark.parametrize("dtype", REAL_DATA_DTYPES)
def test_cholesky_fails_only_on_the_photographs_singular_covariances(dtype):
    a = covariances_of_a_photograph(dtype)
    factors, status = linalg.cholesky(a, status=True)
    w = np.linalg.eigvalsh(a.astype(float))
    assert status.any()
    assert not status[w[:, 0] > 30 * np.finfo(dtype).eps * w[:, -1] + 1e-30].any()
    assert np.isnan(factors[status != 0]).all()
    Problem("cholesky", (a[status == 0],)).assert_ratios(factors[status == 0])


@compiles_more
@pytest.mark.parametrize("dtype", REAL_DATA_DTYPES)
@pytest.mark.parametrize("name", ["svd", "qr", "lu_factor", "slogdet", "pinv", "lstsq"])
def test_handwritten_digits(name, dtype):
    """In float64 they are not contiguous, and nearly all are singular."""
    images = pytest.importorskip("sklearn.datasets").load_digits().images
    assert_ratios_on_real_data(name, images.astype(dtype, copy=False))


@compiles_more
def test_geometry_inverts_matrices_whose_batch_axes_come_last(rng):
    a = draw(rng, "inv", "float32", 3, count=31 * 31).a.reshape(31, 31, 3, 3)
    Problem("inv", (a,)).check(LAYOUTS["batch last"])


@compiles_more
def test_diffusion_tensors_are_fitted_and_then_diagonalized(rng):
    fit = draw(rng, "solve", "float32", 7, count=1001)
    (coefficients,) = fetch(fit.check())
    tensors = 1e-3 * coefficients[:, [[0, 1, 2], [1, 3, 4], [2, 4, 5]], 0]
    Problem("eigh", (tensors,)).check()


@compiles_more
def test_a_mimo_equalizer_solves_for_an_adjoint_view(rng):
    h = sk.asarray(random(rng, (1001, 8, 4), "complex64"))
    gram = h.mH @ h + sk.eye(4, dtype="complex64")
    Problem("solve", (gram.get(), h.mH.get())).assert_ratios(linalg.solve(gram, h.mH))


@compiles_more
def test_the_example_draws_the_manuals_picture(tmp_path, monkeypatch):
    imread = pytest.importorskip("skimage.io").imread
    monkeypatch.setattr("sys.argv", ["colour_axes.py", str(tmp_path / "drawn.jpg")])
    runpy.run_path(ROOT / "docs/examples/colour_axes.py", run_name="__main__")
    drawn, shown = imread(tmp_path / "drawn.jpg"), imread(ROOT / "docs/examples/colour_axes.jpg")
    assert abs(drawn.astype(int) - shown).mean() < 2  # of 255; JPEG encoders differ


@pytest.mark.parametrize(("dtype", "n"), ROUTES[:2])
def test_cholesky_fails_on_exact_squares_of_vectors(dtype, n):
    v = np.array([[i, j] for i in range(1, 30) for j in range(1, 8)])
    a = np.tile(np.eye(n, dtype=dtype), (len(v), 1, 1))
    a[:, :2, :2] = v[:, None] * v[..., None]
    assert (linalg.cholesky(a, status=True)[1] == 2).all()


def test_an_eigenvalue_that_is_coupled_to_nothing_is_exact():
    a = np.tile([[2, 1.3, 0], [1.3, 3, 0], [0, 0, 0]], (3, 1, 1))
    a[:, 2, 2] = [0.1, 0.01, 1e-3]
    assert linalg.eigh(a).eigenvalues[:, 0].tolist() == [0.1, 0.01, 1e-3]


def test_a_bidiagonal_matrix_has_its_tiny_singular_value():
    a = np.eye(70) + 2 * np.eye(70, k=1)
    assert_allclose(linalg.svdvals(a.astype("float32")), np.linalg.svdvals(a), 1e-5)
