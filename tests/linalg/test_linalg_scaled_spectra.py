"""Each eigenvalue and singular value of a badly scaled matrix is accurate relative to itself."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import devices
from support.arrays import BLAS_DTYPES, assert_same
from support.matrices import KINDS, adjoint, gaussian
from support.problems import (
    ROUTES,
    Problem,
    compiles_more,
    describe,
    draw,
    every_route,
    fetch,
    sample,
)
from support.scaled import GENERAL_KINDS, HERMITIAN_KINDS, draw_scaled, tolerance

import skcuda_c as sk
from skcuda_c import linalg

SMALLER = [(dtype, n, 64) for dtype in BLAS_DTYPES for n in (2, 3, 8, 20)]
SMALLER += [(dtype, n, 16) for dtype in BLAS_DTYPES for n in (48, 90)]
LARGER = [(dtype, n, 6) for dtype in BLAS_DTYPES for n in (48, 130)]
LONG = [("float32", 260, 3), ("complex128", 260, 3)]  # one block would take too long
SQUARES = sample(
    gpu=SMALLER + LARGER + LONG,
    standin=[(dtype, n, 300 // n) for dtype, n in ROUTES],
    cpu=[*(case for case in SMALLER if case[1] in (3, 20)), ("float64", 48, 8)],
)
OBLONG = sample(
    gpu=[
        *(("float32", shape) for shape in [(8, 4), (3, 60), (400, 5), (70, 140)]),
        *(("complex128", shape) for shape in [(4, 8), (60, 3), (5, 400), (140, 70)]),
    ],
    standin=[("float32", (3, 60)), ("complex64", (35, 33))],
    cpu=[("float32", (3, 60)), ("complex128", (8, 4))],
)


def check_values(name, scaled):
    problem = Problem(name, (scaled.a,))
    result = fetch(problem.map(sk.asarray).run())
    problem.assert_ratios(result)
    values = result[name == "svd"]
    allowed = tolerance(scaled.a.dtype, values.shape[1])
    if scaled.kind == "indefinite" and values.shape[1] <= 64:
        allowed = np.maximum(allowed, 20 * np.finfo(float).eps * scaled.condition())
    right = scaled.are_within(values, allowed, most=21)
    assert right.all(), f"matrices {np.flatnonzero(~right.all(1))}"


@pytest.mark.parametrize("seed", devices.seeds(2, on_standin=1))
@pytest.mark.parametrize(("dtype", "n", "count"), SQUARES)
@pytest.mark.parametrize("kind", HERMITIAN_KINDS + GENERAL_KINDS)
def test_random_scales(seed, kind, dtype, n, count):
    scaled = draw_scaled(np.random.default_rng(seed), kind, dtype, n, count)
    names = ["eigh", "eigvalsh"] if kind in HERMITIAN_KINDS else ["svd", "svdvals"]
    check_values(names[(seed + (kind in ("indefinite", "rows"))) % 2], scaled)


@pytest.mark.parametrize(("dtype", "shape"), OBLONG, ids=describe)
@pytest.mark.parametrize("kind", GENERAL_KINDS)
def test_random_scales_of_oblong_matrices(rng, kind, dtype, shape):
    check_values("svd", draw_scaled(rng, kind, dtype, shape, 6))


@pytest.mark.parametrize("kind", HERMITIAN_KINDS + GENERAL_KINDS)
def test_the_judge_agrees_with_many_digits(rng, kind):
    scaled = draw_scaled(rng, kind, "float64", 3, 4)
    with mpmath.workdps(400):
        solve = mpmath.eigsy if kind in HERMITIAN_KINDS else mpmath.svd_r
        options = {"eigvals_only": True} if kind in HERMITIAN_KINDS else {"compute_uv": False}
        exact = np.array([[*map(float, solve(mpmath.matrix(a), **options))] for a in scaled.a])
    assert scaled.are_within(exact, 1e-12).all()
    assert not scaled.are_within(exact * (1 + 1e-11), 1e-12).any()
    ours = linalg.eigvalsh(scaled.a) if kind in HERMITIAN_KINDS else linalg.svdvals(scaled.a)
    assert_allclose(ours, exact, rtol=1e-12)


@compiles_more
@pytest.mark.parametrize(
    ("name", "dtype", "large", "block", "expected"),
    [
        ("eigvalsh", "float32", 1e8, [[1, 0.9], [0.9, 1]], [0.1, 1.9, 1e8]),
        ("eigvalsh", "float64", 1e16, [[1, 0.9], [0.9, 1]], [0.1, 1.9, 1e16]),
        ("eigvalsh", "float32", 1e8, [[1, 2], [2, 1]], [-1, 3, 1e8]),
        ("eigvalsh", "float64", 1e300, [[0, 1e-90], [1e-90, 0]], [-1e-90, 1e-90, 1e300]),
        ("svdvals", "float32", 1e12, [[2, 1], [1, 2]], [1e12, 3, 1]),
        (
            "svdvals",
            "float64",
            1e200,
            [[2e-200, 1e-200], [1e-200, 2e-200]],
            [1e200, 3e-200, 1e-200],
        ),
    ],
)
def test_a_block_beside_a_large_element(name, dtype, large, block, expected):
    a = np.diag([large, 0, 0]).astype(dtype)
    a[1:, 1:] = block
    assert_allclose(getattr(linalg, name)(a), expected, rtol=10 * np.finfo(dtype).eps)


@compiles_more
def test_covariances_in_mixed_units(rng):
    samples = rng.standard_normal((200, 50, 3)) @ rng.standard_normal((200, 3, 3)) * [1e4, 1, 0.1]
    a = (samples.swapaxes(1, 2) @ samples / 50).astype("float32")
    (values, vectors), expected = linalg.eigh(a), np.linalg.eigh(a)
    assert_allclose(values, expected.eigenvalues, rtol=1e-5)
    assert_allclose(abs(vectors), abs(expected.eigenvectors), atol=1e-5)


@compiles_more
@pytest.mark.parametrize("n", [20, 48, 200])
def test_a_chain_beside_a_large_element(n):
    a = np.eye(n) + 0.4 * (np.eye(n, k=1) + np.eye(n, k=-1))
    a[0] = a[:, 0] = 0
    a[0, 0] = 1e8
    expected = [*(1 - 0.8 * np.cos(np.arange(1, n) * np.pi / n)), 1e8]
    values = linalg.eigvalsh(np.tile(a.astype("float32"), (16, 1, 1)))
    assert_allclose(values, np.tile(expected, (16, 1)), rtol=1e-6)


@every_route
def test_a_saddle_point_whose_rows_all_look_alike(dtype, n):
    tiny = float(np.finfo(dtype).eps)
    a = np.diag(np.arange(n) * tiny).astype(dtype)
    a[0, 1:] = a[1:, 0] = 1
    # The others are the eigenvalues of the diagonal, within the plane that row 0 is normal to.
    plane = np.linalg.qr(np.ones((n - 1, 1)), "complete").Q[:, 1:]
    expected = np.linalg.eigvalsh(plane.T * np.arange(1, n) @ plane) * tiny
    assert_allclose(linalg.eigvalsh(a)[1:-1], expected, rtol=1e-5)


@pytest.mark.parametrize(("dtype", "n"), [(dtype, max(n, 4)) for dtype, n in ROUTES])
def test_a_zero_diagonal_hides_no_scale(rng, dtype, n):
    lower = np.tril(gaussian(rng, (3, n, n), dtype), -1)
    scales = np.ones((3, n))
    scales[:, n // 2] = 1 / np.finfo(dtype).eps
    a = (lower + adjoint(lower)) * scales[:, None] * scales[..., None]
    a = a.astype(dtype)
    # The others are the eigenvalues within the plane that the large row is normal to.
    rest = np.delete(a.astype(complex), n // 2, 1)
    plane = np.linalg.qr(rest[..., n // 2, None], "complete").Q[..., 1:]
    expected = np.linalg.eigvalsh(adjoint(plane) @ np.delete(rest, n // 2, 2) @ plane)
    assert_allclose(linalg.eigvalsh(a)[:, 1:-1], expected, atol=1e-4)
    assert_allclose(linalg.svdvals(a)[:, :1:-1], np.sort(abs(expected)), atol=1e-4)


@every_route
def test_the_largest_number_off_the_diagonal(dtype, n):
    largest = np.finfo(dtype).max
    a = np.zeros((n - 1, n, n), dtype)
    a[:, 1:, 0] = largest * np.eye(n - 1)
    expected = np.broadcast_to([-1, *[0] * (n - 2), 1], (n - 1, n))
    assert_allclose(linalg.eigh(a[:4])[0] / largest, expected[:4], atol=30 * np.finfo(dtype).eps)


def shrink_last(problem):
    """Sends every matrix but a zero one down the careful route, with its kind nearly intact."""
    factor = 2.0 ** -(np.finfo(problem.a.dtype).nmant // 2)
    problem.a[:, -1] *= factor
    problem.a[:, :, -1] *= factor
    return problem


CALLS = [("eigh", {"UPLO": "U"}), ("svd", {}), ("pinv", {}), ("lstsq", {"k": 2})]
SHAPES = sample(
    gpu=[
        *ROUTES,
        ("float64", 100),
        ("float32", (9, 5)),
        ("complex128", (5, 9)),
        ("float64", (2100, 3)),
    ],
    standin=ROUTES,
    cpu=[*ROUTES, ("complex128", (5, 9))],
)


@pytest.mark.parametrize(("dtype", "shape"), SHAPES, ids=describe)
@pytest.mark.parametrize(("name", "options"), CALLS, ids=describe)
def test_the_careful_route_passes_the_ratios_on_every_kind(rng, name, options, dtype, shape):
    if isinstance(shape, tuple) and name == "eigh":
        name, options = "svdvals", {}
    if devices.kind() == "standin":
        options = {}  # each is another kernel to compile
    kinds = [kind for kind in KINDS if kind != "near underflow"]
    kinds = kinds[:3] if np.max(shape) > 2000 else kinds
    problem = shrink_last(draw(rng, name, dtype, shape, len(kinds), kinds, **options))
    if name in ("pinv", "lstsq"):
        problem.options["rcond"] = 4 * float(np.finfo(dtype).eps)
    problem.assert_ratios(problem.run())


@compiles_more
def test_jacobi_ends_where_only_rounding_is_left(rng):
    """In the null space of an indefinite matrix, and in sums whose errors all go one way."""
    problem = shrink_last(draw(rng, "eigh", "float64", 100, 1, ["rank-deficient"]))
    problem.assert_ratios(problem.run())
    assert_allclose(linalg.pinv(np.full((300, 300), 1.3)), 1 / (1.3 * 300**2), rtol=1e-12)


@compiles_more
def test_jacobi_ends_on_values_that_underflow(rng):
    a = rng.standard_normal((8, 45, 45)) * np.geomspace(1e-290, 1e-314, 8)[:, None, None]
    a[:, :, 0] = 0
    a[:, 0, 0] = 1e300
    assert_allclose(linalg.eigvalsh(a), [[0] * 44 + [1e300]] * 8, atol=1e-280)


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["svdvals", "lstsq"])
def test_blocks_can_share_a_careful_matrix(rng, name):
    """Too long for one block."""
    problem = draw(rng, name, "complex64" if name == "lstsq" else "float64", (40000, 4), 2)
    problem.a[1] *= [1e-9, 1, 1e9, 1e-18]
    result = fetch(problem.run())
    expected = np.linalg.svd(
        np.linalg.qr(problem.a.astype(complex)[:, :, [2, 1, 0, 3]], "r"), compute_uv=False
    )
    assert_allclose(result[-1], expected, rtol=tolerance(problem.a.dtype, 4))


@every_route
@pytest.mark.parametrize("name", ["eigh", "svd", "pinv", "lstsq"])
def test_bits_do_not_depend_on_neighbours(rng, name, dtype, n):
    count = 70 if n < 32 else 4
    problem = draw(rng, name, dtype, n, count, ["random", "graded", "rank-deficient"])
    mixed = fetch(problem.run())
    for index in range(3):
        alike = problem.map(lambda x, index=index: np.repeat(x[index][None], count, 0))
        for ours, expected in zip(fetch(alike.run()), mixed, strict=True):
            assert_same(ours[-1], expected[index])


def test_marked_matrices_are_found_anywhere_in_any_layout(rng):
    count = sample(gpu=1_000_003, standin=20_011, cpu=1009)
    a = np.tile(np.diag([3.0, 2, 1]), (count, 1, 1))
    marked = np.unique([0, count - 1, *range(250, 330), *rng.integers(count, size=50)])
    a[marked] = [[1e20, 0, 0], [0, 1, 2], [0, 2, 1]]
    a[marked, 0, 0] *= 1 + marked
    expected = np.tile([1.0, 2, 3], (count, 1))
    expected[marked] = np.stack(np.broadcast_arrays(-1, 3, a[marked, 0, 0]), 1)
    assert_allclose(linalg.eigvalsh(a), expected, rtol=1e-14)
    batch_last = sk.asarray(np.moveaxis(a, 0, 2).copy()).transpose(2, 0, 1)[::-1]
    assert_allclose(linalg.eigvalsh(batch_last).get(), expected[::-1], rtol=1e-14)


@pytest.mark.parametrize(
    ("dtype", "n"), sample(gpu=[*ROUTES, ("float32", 260)], standin=ROUTES, cpu=ROUTES[:1])
)
def test_a_graph_chooses_the_route_at_each_launch(rng, dtype, n):
    scaled = draw_scaled(rng, "rows", dtype, n, 2)
    a = sk.asarray(scaled.a[:1])
    linalg.svdvals(a)
    with sk.Graph() as graph:
        values, _ = linalg.svdvals(a, status=True)
    found = []
    for matrix in scaled.a:
        a[...] = matrix
        graph.launch()
        found.append(values.get()[0])
    assert scaled.are_within(np.array(found), tolerance(dtype, n), most=21).all()
