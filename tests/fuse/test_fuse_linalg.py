"""A factorization in a formula has the accuracy and the status of the plain call.

Several calls share each formula, so that they cost one kernel.
"""

import numpy as np
import pytest
from support import devices, problems, scaled
from support.fusing import as_tuple, assert_close, assert_one_kernel, check
from support.problems import arrays_of, describe, draw, fetch, kinds_for, sample
from support.streaming import assert_same_bits

import skcuda_c as sk

GROUPS = {
    "triangles": [
        ("cholesky", {}),
        ("cholesky", {"upper": True}),
        ("cho_solve", {"k": 2}),
        ("cho_solve", {"lower": False}),
        ("solve_triangular", {"lower": True, "k": 3}),
        ("solve_triangular", {"trans": "C", "unit_diagonal": True}),
        ("solve_triangular", {"trans": "T", "lower": True}),
    ],
    "elimination": [("solve", {}), ("solve", {"k": 5}), ("inv", {}), ("det", {}), ("slogdet", {})],
    "qr": [("qr", {}), ("qr", {"mode": "complete"}), ("qr", {"mode": "r"})],
    "eigh": [("eigh", {}), ("eigh", {"UPLO": "U"}), ("eigvalsh", {})],
    "svd": [("svd", {}), ("svd", {"full_matrices": False}), ("svdvals", {})],
    "pivots": [("lu_factor", {}), ("lu_solve", {}), ("lu_solve", {"trans": 2, "k": 2})],
    "fits": [("lstsq", {"k": 2}), ("lstsq", {}), ("pinv", {})],
    "general": [("eig", {}), ("eigvals", {}), ("schur", {})],
    "others": [
        ("pinv", {"hermitian": True}),
        ("qr", {"mode": "raw"}),
        ("svd", {"hermitian": True}),
    ],
}
SQUARE = [("float32", 1), ("complex64", 2), ("float32", 3), ("float64", 3), ("complex128", 4)]
SQUARE += [("float32", 6), ("complex64", 9), ("float64", 13), ("complex128", 22), ("float32", 32)]
OBLONG = [("float64", (5, 3)), ("complex64", (2, 4)), ("float32", (20, 7)), ("complex128", (6, 11))]
CASES = sample(
    gpu=[
        *((group, *case) for group in list(GROUPS)[:-1] for case in SQUARE),
        *((group, *case) for group in ("qr", "svd", "fits") for case in OBLONG),
        *((group, "float64", 45) for group in GROUPS),
        ("others", "complex64", 5),
    ],
    standin=[
        ("triangles", "complex64", 3),
        ("triangles", "float64", 11),
        ("elimination", "float32", 3),
        ("elimination", "complex128", 9),
        ("qr", "complex64", (7, 9)),
        ("eigh", "complex64", 7),
        ("svd", "float32", (4, 3)),
        ("pivots", "complex64", 5),
        ("general", "float32", 5),
        ("fits", "float32", (5, 3)),
        ("fits", "complex128", (5, 8)),
    ],
    cpu=[(group, "complex64", 4) for group in GROUPS],
)


def nested_like(model, items):
    if isinstance(model, tuple):
        return tuple(nested_like(part, items) for part in model)
    return model if isinstance(model, bool) else next(items)


def fuse_calls(calls, stack_axes=1, **more):
    """One function that makes the calls, its operands, and a way to part its results."""
    counts = []

    def formula(*items):
        items, results = (+x for x in items), []  # a lone call would keep its own kernel
        for call in calls:
            made = problems.Problem(call.name, nested_like(call.args, items), call.options)
            results.append(arrays_of(made.run(**more)))
        counts[:] = map(len, results)
        return tuple(x for each in results for x in each)

    def part(results):
        results = iter(as_tuple(results))
        return [tuple(next(results) for _ in range(count)) for count in counts]

    args = [x for call in calls for x in arrays_of(call.args)]
    signature = ",".join(f"({','.join(map(str, x.shape[stack_axes:]))})" for x in args)
    return sk.fuse(signature)(formula), args, part


def draw_group(rng, group, dtype, shape, count, is_hard=True):
    def one(name, options):
        cut = {"rcond": problems.rcond_above_rounding(dtype)} if name in ("pinv", "lstsq") else {}
        kinds = kinds_for(name) if is_hard else ["well-conditioned"]
        return draw(rng, name, dtype, shape, count, kinds, **options, **cut)

    return [one(*each) for each in GROUPS[group]]


@pytest.mark.parametrize(("group", "dtype", "shape"), CASES, ids=describe)
def test_ratios_on_every_kind_of_matrix(rng, group, dtype, shape):
    calls = draw_group(rng, group, dtype, shape, sample(gpu=67, standin=35, cpu=17))
    function, args, part = fuse_calls(calls)
    for call, results in zip(calls, part(function(*args)), strict=True):
        call.assert_ratios(results)
    if group != "others" and np.max(shape) <= 22:
        assert_one_kernel(function, *args)


@pytest.mark.parametrize(
    ("group", "dtype", "shape"),
    sample(
        gpu=[(group, "float64", n) for group in GROUPS for n in (3, 10)],
        standin=[("elimination", "float64", 4)],
    ),
)
def test_stacks_within_an_item(rng, group, dtype, shape):
    calls = draw_group(rng, group, dtype, shape, 30)
    function, args, part = fuse_calls(
        [x.map(lambda a: a.reshape(5, 2, 3, *a.shape[1:])) for x in calls]
    )
    for call, results in zip(calls, part(function(*args)), strict=True):
        call.assert_ratios(tuple(x.reshape(30, *x.shape[3:]) for x in results))


FAILING = [(group, "float32", n) for group in GROUPS for n in (3, 12)]


@pytest.mark.parametrize(
    ("group", "dtype", "n"),
    sample(
        gpu=FAILING,
        standin=[
            ("triangles", "complex64", 3),
            ("elimination", "complex128", 9),
            ("eigh", "complex64", 7),
        ],
        cpu=FAILING[::2],
    ),
)
def test_a_bad_item_has_the_plain_status_and_spoils_only_itself(rng, group, dtype, n):
    calls = draw_group(rng, group, dtype, n, 41, is_hard=False)
    function, args, _ = fuse_calls(calls)
    good, status = function(*args, status=True)
    assert not status.any()
    expected = np.zeros(41, "int32")
    for i, call in enumerate(calls):
        call.a[5 * i, n // 2], call.a[5 * i + 1, -1, -1], call.a[5 * i + 2, 0, 0] = (
            0,
            np.nan,
            np.inf,
        )
        call.a[40] = 0
    for call in calls[::-1]:  # the first failure counts
        if call.name not in ("det", "slogdet", "qr"):
            own = call.run(status=True)[1]
            own = own < 0 if call.name == "lu_factor" else own  # singular factors are of use
            expected = np.where(own, own, expected)
    results, status = function(*args, status=True)
    np.testing.assert_array_equal(status, expected, strict=True)
    is_untouched = (np.arange(41) % 5 > 2) & (np.arange(41) < 40)
    assert_same_bits(tuple(x[is_untouched] for x in results), tuple(x[is_untouched] for x in good))
    for x in results:
        assert (np.isnan(x) if x.dtype.kind in "fc" else x == 0)[expected != 0].all()
    if expected.any():
        with pytest.raises(np.linalg.LinAlgError, match=rf"index {expected.nonzero()[0][0]}\b"):
            function(*args)


def test_a_formula_can_look_at_a_status_and_recover(rng):
    @sk.fuse("(n,n)")
    def factor(a):
        lower, status = sk.linalg.cholesky(a, status=True)
        return np.where(status, np.eye(2), lower), lower, status

    a = np.array([[[4.0, 0], [0, 9]], [[1, 0], [0, -1]]])
    lower = np.array([[[2.0, 0], [0, 3]], np.full((2, 2), np.nan)])
    assert_close(factor(a), (np.array([lower[0], np.eye(2)]), lower, np.int32([0, 2])))


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("group", "dtype", "shape"),
    sample(
        gpu=[case for case in CASES if case[0] in ("eigh", "svd") and case[2] not in (1, 45)],
        standin=[
            ("eigh", "complex64", 7),
            ("eigh", "float64", 3),
            ("svd", "float32", (4, 3)),
            ("svd", "float64", 3),
        ],
    ),
    ids=describe,
)
def test_small_values_of_scaled_matrices(rng, group, dtype, shape):
    for kind in scaled.HERMITIAN_KINDS if group == "eigh" else scaled.GENERAL_KINDS:
        drawn = scaled.draw_scaled(rng, kind, dtype, shape, 40)
        calls = [problems.Problem(name, (drawn.a,), options) for name, options in GROUPS[group]]
        function, args, part = fuse_calls(calls)
        for call, results in zip(calls, part(function(*args)), strict=True):
            values = fetch(results)[call.name == "svd"]
            is_right = drawn.are_within(values, scaled.tolerance(dtype, np.max(shape)), 6)
            assert is_right.all(), (kind, call.name, np.flatnonzero(~is_right.all(1)))


@pytest.mark.parametrize(
    ("dtype", "shape"),
    sample(gpu=OBLONG + SQUARE[2:7], standin=[("float32", (5, 3)), ("complex128", (5, 8))]),
    ids=describe,
)
def test_fits_of_scaled_and_deficient_matrices_are_the_plain_ones(rng, dtype, shape):
    a, b = draw(rng, "lstsq", dtype, shape, 40, ["well-conditioned"], k=2).args
    is_tall = a.shape[1] >= a.shape[2]
    lines = a.swapaxes(1, 2) if is_tall else a
    lines[:30] *= 2.0 ** rng.integers(-18, 18, (30, lines.shape[1], 1))
    lines[30:35, 0], lines[35:, 0] = 0, lines[35:, 1]

    def formula(a, b):
        x, _, rank, _ = sk.linalg.lstsq(a, b)
        return x, sk.linalg.pinv(a), rank

    *fused, rank = sk.fuse("(m,n),(m,k)")(formula)(a, b)
    *plain, plain_rank = formula(a, b)
    np.testing.assert_array_equal(rank, plain_rank)
    for ours, expected, axis in zip(fused, plain, [2 if is_tall else 1] * 2, strict=True):
        sizes = (
            abs(expected).max(axis, keepdims=True)
            + abs(expected).max((1, 2), keepdims=True) * 2.0**-40
        )
        assert (abs(ours - expected) <= np.finfo(dtype).eps ** 0.5 * sizes)[:30].all()
        assert_close(ours[30:], expected[30:], np.finfo(dtype).eps ** 0.5)


@pytest.mark.parametrize(
    ("dtype", "n"), sample(gpu=SQUARE[1:], standin=[("float32", 3), ("complex128", 9)])
)
def test_scaled_rows_and_columns_cost_elimination_no_more_than_the_plain_call(rng, dtype, n):
    calls = draw_group(rng, "elimination", dtype, n, 40, is_hard=False)
    limit = np.finfo(dtype).maxexp // 5
    for call in calls:
        call.a[...] *= 2.0 ** rng.integers(-limit, limit, (40, n, 1))
        call.a[...] *= 2.0 ** rng.integers(-limit, limit, (40, 1, n))
    function, args, part = fuse_calls(calls)
    for call, results in zip(calls, part(function(*args)), strict=True):
        if call.name in ("det", "slogdet"):
            for ours, plain in zip(results, fetch(call.run()), strict=True):
                np.testing.assert_allclose(ours, plain, np.finfo(dtype).eps ** 0.4, 1e-30)
        else:
            call.assert_ratios(results)


def test_integers_vectors_and_shared_matrices(rng):
    def formula(a, b, shared):
        a = a + 9 * np.eye(3, dtype=int)
        return (
            np.linalg.solve(a, b),
            np.linalg.solve(shared, b),
            np.linalg.solve(np.stack([a, a.T]), b),
            np.linalg.solve(a, np.stack([a.T, shared])),
            np.linalg.det(a[::-1, ::-1] > 0),
            np.linalg.matrix_power(a, 3),
            np.linalg.matrix_power(a, -2),
            np.block([[np.diag(b), a], [a.T, np.kron(np.ones((3, 1)), b)]]),
            np.linalg.multi_dot([a, shared, b]),
        )

    a, b = rng.integers(-2, 3, (9, 3, 3)), rng.normal(size=(9, 3))
    check("(n,n),(n),(n,n)", formula, a, b, rng.normal(size=(3, 3)) + 4 * np.eye(3))


@pytest.mark.parametrize(
    ("name", "dtype", "shape"),
    sample(
        gpu=[
            *(
                (name, "float32", 70)
                for name in ("solve", "inv", "slogdet", "lu_factor", "lu_solve")
            ),
            *((name, "complex128", 35) for name in ("solve", "cholesky", "qr")),
            ("cholesky", "float64", 150),
            ("cho_solve", "float32", 200),
            ("qr", "float32", (200, 30)),
        ],
        standin=[("inv", "float32", 35), ("qr", "complex128", (37, 33))],
        cpu=[],
    ),
    ids=describe,
)
def test_a_block_factorizes_a_larger_matrix(rng, name, dtype, shape):
    call = problems.draw_every_kind(rng, name, dtype, shape)
    function, args, part = fuse_calls([call, draw(rng, "det", dtype, 2, len(call.a))])
    call.assert_ratios(part(function(*args, status=True)[0])[0])
    assert_one_kernel(function, *args)


@pytest.mark.parametrize(
    ("m", "k", "n"),
    sample(gpu=[(32, 32, 32), (16, 64, 24), (21, 39, 45), (9, 130, 70)], standin=[(21, 39, 45)]),
)
def test_products_on_tensor_cores_keep_infinities_where_they_are(rng, m, k, n):
    a, b = rng.standard_normal((9, m, k)), rng.standard_normal((9, n, k))
    a[1, -1, -1] = b[2, -1, -1] = np.inf
    function = check("(m,k),(n,k)", lambda a, b: (2 * a) @ b.T + 1, a, b, tolerance=1e-14)
    if devices.kind() != "cpu":
        assert "multiply_on_tensor_cores" in sk.explain(function, a, b).source


def test_calls_whose_first_output_is_left_out(rng):
    def formula(a):
        return np.linalg.svdvals(2 * a) + 1, abs(np.linalg.qr(2 * a, "r"))

    check("(m,n)", formula, rng.standard_normal((5, 12, 12)))
