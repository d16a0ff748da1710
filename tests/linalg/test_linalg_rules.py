"""NumPy's and SciPy's rules: layouts, shapes, dtypes, kinds of result, options and refusals."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.arrays import BLAS_DTYPES, LAYOUTS, assert_same
from support.matrices import adjoint
from support.problems import (
    FUNCTIONS,
    RECTANGULAR,
    ROUTES,
    SOLVERS,
    Problem,
    arrays_of,
    compiles_more,
    describe,
    draw,
    every_function,
    every_route,
    fetch,
    sample,
)

import skcuda_c as sk
from skcuda_c import linalg

FROM_SCIPY = ["lu_factor", "lu_solve", "cho_solve", "solve_triangular"]


def assert_same_results(result, expected):
    for ours, theirs in zip(fetch(result), fetch(expected), strict=True):
        assert_same(ours, theirs)


def layouts_in_turn(*sizes):
    """Each layout may be a kernel to compile."""
    others = [layout for layout in LAYOUTS if layout != "c"]
    return zip(FUNCTIONS, itertools.cycle(sizes), itertools.cycle(others))


@pytest.mark.parametrize(
    ("name", "n", "layout"),
    sample(
        everything=[*itertools.product(FUNCTIONS, [3, 16, 40, 65], LAYOUTS)],
        gpu=[
            *zip(itertools.repeat("solve"), itertools.cycle([3, 16]), LAYOUTS),
            *layouts_in_turn(16, 3, 3),
            *layouts_in_turn(65),
            *itertools.product(["lu_solve", "cho_solve", "solve_triangular"], [65], LAYOUTS),
        ],
        standin=[
            ("solve", 3, "batch last"),
            ("solve", 11, "hermitian"),
            ("qr", 3, "misaligned"),
            *layouts_in_turn(45),
            *itertools.product(["cho_solve"], [34], LAYOUTS),
        ],
        cpu=[*itertools.product(FUNCTIONS, [3], ["batch last", "reversed", "conjugated"])],
    ),
)
def test_any_layout_gives_numpys_answer_and_is_left_unchanged(rng, name, n, layout):
    problem = draw(rng, name, "complex64", n, count=15 if n <= 32 else 6, k=2)
    problem = problem.map(lambda x: x.reshape(3, -1, *x.shape[1:]))
    placed = problem.map(LAYOUTS[layout])
    result = placed.run()
    problem.assert_like_numpy(result)
    problem.assert_ratios(result)
    assert_same_results(placed.args, problem.args)


@every_function
@every_route
def test_same_call_same_bits_in_the_callers_kind(rng, name, dtype, n):
    problem = draw(rng, name, dtype, n, count=5, kinds=["random"])
    untouched, placed = problem.map(np.copy), problem.map(sk.asarray)
    first = problem.run()
    assert_same_results(problem.args, untouched.args)
    assert {type(x) for x in arrays_of(first)} == {np.ndarray}
    assert {type(x) for x in arrays_of(problem.run(status=True))} == {np.ndarray}
    assert {type(x) for x in arrays_of(placed.run(status=True))} == {sk.DeviceArray}
    assert_same_results(placed.run(), first)


@every_function
def test_one_matrix_without_a_stack(rng, name):
    problem = draw(rng, name, "float64", 3, count=1).map(lambda x: x[0])
    result = problem.check(np.asarray)
    assert [type(x) for x in arrays_of(result)][:2] == [
        np.ndarray if np.ndim(x) else np.float64 for x in arrays_of(problem.expected())
    ][:2]
    assert np.shape(problem.run(status=True)[1]) == ()


@pytest.mark.real_gpu
@pytest.mark.parametrize("library", ["cupy", "torch", "jax"])
def test_results_come_in_a_peers_kind(rng, library):
    peer = pytest.importorskip(library)
    upload = {
        "cupy": lambda x: peer.asarray(x),
        "torch": lambda x: peer.tensor(x).cuda(),
        "jax": lambda x: peer.device_put(x),
    }[library]
    kind = type(upload(np.ones(1, "float32")))
    for name, n in itertools.product(FUNCTIONS, [16, 65]):
        problem = draw(rng, name, "complex64", n, count=3)
        result, status = problem.map(upload).run(status=True)
        assert {type(x) for x in arrays_of((result, status))} == {kind}, name
        problem.assert_like_numpy(result)
        assert_same(status, np.zeros(3, "int32"))
    assert type(linalg.norm(upload(problem.a))) is kind
    assert type(linalg.solve(problem.a, upload(problem.a))) is kind


@pytest.mark.real_gpu
@pytest.mark.parametrize("n", [3, 65])
def test_pytorch_flags(rng, n):
    torch = pytest.importorskip("torch")
    a = draw(rng, "inv", "complex128", n).a
    tensor = torch.tensor(a).cuda()
    Problem("inv", (adjoint(a),)).assert_ratios(linalg.inv(tensor.mH))
    Problem("qr", (-a.imag,)).assert_ratios(linalg.qr(tensor.conj().imag))


STACKS = [((), (5,)), ((5,), ()), ((2, 1), (3,)), ((4,), None), ((), None)]


@pytest.mark.parametrize(
    ("name", "stacks", "route"),
    sample(
        everything=[*itertools.product(SOLVERS, STACKS, ROUTES)],
        gpu=[
            *itertools.product(["solve"], STACKS, ROUTES[:1]),
            *zip(SOLVERS, STACKS, itertools.repeat(ROUTES[1])),
            *itertools.product(SOLVERS, STACKS, ROUTES[-1:]),
        ],
        standin=[*zip(SOLVERS, STACKS, itertools.repeat(ROUTES[-1]))],
        cpu=[*itertools.product(SOLVERS, STACKS, ROUTES[:1])],
    ),
    ids=describe,
)
def test_broadcasting(rng, name, stacks, route):
    """A stack of None stands for a vector."""
    (a_stack, b_stack), (dtype, n) = stacks, route

    def drawn(stack):
        problem = draw(rng, name, dtype, n, count=np.prod(stack, dtype=int))
        return problem.map(lambda x: x.reshape(stack + x.shape[1:])).args

    b = drawn(())[1][:, 0] if b_stack is None else drawn(b_stack)[1]
    problem = Problem(name, (drawn(a_stack)[0], b))
    problem.check()
    assert problem.run(status=True)[1].shape == np.broadcast_shapes(a_stack, b_stack or ())


@compiles_more
@every_route
@pytest.mark.parametrize("name", ["inv", "eigh"])
def test_a_stack_with_zero_strides(rng, name, dtype, n):
    a = draw(rng, name, dtype, n, count=2).a
    result = getattr(linalg, name)(sk.broadcast_to(sk.asarray(a), (3, *a.shape)))
    Problem(name, (np.broadcast_to(a, (3, *a.shape)),)).assert_ratios(result)


def test_only_a_one_dimensional_b_is_a_vector():
    with pytest.raises(ValueError, match=r"\(5, 3\)"):
        linalg.solve(np.tile(np.eye(3), (5, 1, 1)), np.ones((5, 3)))


@compiles_more
@pytest.mark.parametrize(
    ("name", "dtype", "n"),
    [
        *zip(
            FUNCTIONS,
            itertools.cycle(["int32", "bool", "uint8", "int64", "int8"]),
            itertools.cycle([3, 65]),
        )
    ],
)
def test_integers_are_promoted_to_float64(rng, name, dtype, n):
    a = (np.diag(np.arange(n) + 2) + np.eye(n, k=1) * (name in SOLVERS)).astype(dtype)
    first = {"lu_solve": (a, np.arange(n)), "cho_solve": (a, False)}.get(name, a)
    args = (first, a[:, -2:]) if name in SOLVERS else (first,)
    promoted = Problem(name, args).map(lambda x: x.astype(float) if x.ndim == 2 else x)
    promoted.assert_like_numpy(Problem(name, args).run())


@compiles_more
@pytest.mark.parametrize("n", [3, 65])
@pytest.mark.parametrize(
    ("left", "right"), [("float32", "float64"), ("float64", "complex64"), ("complex64", "int8")]
)
def test_mixed_operands_are_promoted_as_in_numpy(rng, n, left, right):
    a = draw(rng, "solve", left, n).a
    b = rng.integers(-9, 9, (len(a), n, 1)).astype(right)
    Problem("solve", (a, b)).check()


@compiles_more
def test_lists_are_arrays():
    assert_same(linalg.solve([[0, 2], [4, 0]], [6, 4]), np.array([1.0, 3]))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_an_empty_stack(rng, name):
    for dtype, n in ROUTES:
        problem = draw(rng, name, dtype, n, count=1)
        result, status = problem.map(lambda x: x[:0]).run(status=True)
        assert_same_results(result, tuple(x[:0] for x in fetch(problem.expected())))
        assert_same(status, np.zeros(0, "int32"))


@pytest.mark.parametrize(
    ("name", "shape", "options"),
    [
        *((name, (0, 0), {}) for name in FUNCTIONS),
        *((name, shape, {}) for name in RECTANGULAR for shape in [(3, 0), (0, 3)]),
        *(("qr", (3, 0), {"mode": mode}) for mode in ["complete", "r", "raw"]),
        ("svd", (0, 3), {"full_matrices": False}),
    ],
    ids=describe,
)
def test_empty_matrices(name, shape, options):
    a, b = np.zeros((2, *shape)), np.ones((2, shape[0], 2))
    first = {"lu_solve": (a, np.zeros((2, 0), "int32")), "cho_solve": (a, True)}.get(name, a)
    problem = Problem(name, (first, b) if name in SOLVERS else (first,), options)
    result, status = problem.run(status=True)
    for ours, theirs in zip(fetch(result), fetch(problem.expected()), strict=True):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        assert_allclose(ours, theirs, rtol=1e-15)  # a residual is rounded
    assert_same(status, np.zeros(2, "int32"))


@compiles_more
@pytest.mark.parametrize("name", SOLVERS)
def test_no_right_hand_sides(rng, name):
    result = draw(rng, name, "float64", 3, count=2, k=0).run()
    assert_same(arrays_of(result)[0], np.zeros((2, 3, 0)))


@every_route
@pytest.mark.parametrize(
    ("name", "options", "unread"),
    [
        ("cholesky", {}, "upper"),
        ("eigh", {}, "upper"),
        ("eigvalsh", {}, "upper"),
        ("cho_solve", {}, "upper"),
        ("solve_triangular", {}, "lower"),
        *(
            pytest.param(*case, marks=compiles_more)
            for case in [
                ("cholesky", {"upper": True}, "lower"),
                ("eigh", {"UPLO": "U"}, "lower"),
                ("eigvalsh", {"UPLO": "u"}, "lower"),
                ("cho_solve", {"lower": False}, "lower"),
                ("solve_triangular", {"lower": True, "unit_diagonal": True}, "upper and diagonal"),
                ("svd", {"hermitian": True}, "upper"),
                ("pinv", {"hermitian": True}, "upper"),
            ]
        ),
    ],
    ids=describe,
)
def test_the_other_triangle_is_not_read(rng, name, options, unread, dtype, n):
    problem = draw(rng, name, dtype, n, count=5, **options)
    expected = problem.run()
    below = np.tri(n, k=-1, dtype=bool)
    masks = {"lower": below, "upper": below.T, "upper and diagonal": ~below}
    problem.a[:, masks[unread]] = np.nan
    assert_same_results(problem.run(), expected)


@pytest.mark.parametrize("name", ["cholesky", "eigh", "eigvalsh"])
@pytest.mark.parametrize(("dtype", "n"), [route for route in ROUTES if "complex" in route[0]])
def test_a_hermitian_diagonal_is_taken_as_real(rng, name, dtype, n):
    problem = draw(rng, name, dtype, n, count=5)
    problem.a[...] += 0.5j * np.eye(n)
    problem.check()


@pytest.mark.parametrize("name", ["lu_solve", "solve_triangular"])
def test_trans_may_be_a_letter(rng, name):
    problem = draw(rng, name, "complex64", 40, count=2)
    for number, letter in enumerate("NTC" if name == "solve_triangular" else ""):
        assert_same(problem.run(trans=letter), problem.run(trans=number))
    for wrong in (3, "X"):
        with pytest.raises((ValueError, TypeError), match="trans"):
            problem.run(trans=wrong)


@every_route
@pytest.mark.parametrize("name", FROM_SCIPY)
def test_scipys_hints_have_no_effect(rng, name, dtype, n):
    problem = draw(rng, name, dtype, n, count=5)
    placed = problem.map(lambda x: sk.asarray(x.copy()))
    overwrite = {"overwrite_a" if name == "lu_factor" else "overwrite_b": True}
    assert_same_results(placed.run(check_finite=False, **overwrite), placed.run())
    assert_same_results(placed.args, problem.args)


@every_route
def test_our_factors_serve_our_solvers(rng, dtype, n):
    problem = draw(rng, "solve", dtype, n)
    a, b = problem.map(sk.asarray).args
    problem.assert_ratios(linalg.lu_solve(linalg.lu_factor(a), b))
    definite = draw(rng, "cholesky", dtype, n).a
    x = linalg.cho_solve((linalg.cholesky(sk.asarray(definite)), True), b)
    Problem("solve", (definite, problem.args[1])).assert_ratios(x)


@pytest.mark.parametrize(("dtype", "n"), [("float64", 3), ROUTES[-1]])
@pytest.mark.parametrize(
    ("options", "cutoff"),
    [
        ({}, 1e-15),
        ({"rcond": 0.3}, 0.3),
        ({"rcond": 0}, 0),
        ({"rtol": 0.3}, 0.3),
        ({"rtol": None}, None),
        *(
            pytest.param({name: cutoffs}, cutoffs, marks=compiles_more)
            for name, cutoffs in [
                ("rcond", np.array([0.3, 1e-3, 0])),
                ("rtol", np.array([[0.3], [1e-3]], "float32")),
            ]
        ),
    ],
)
def test_the_cutoff_of_pinv(n, dtype, options, cutoff):
    """Diagonal, so that values below rounding error are exact."""
    values = np.ones((2, 3, n))
    values[..., 1:3] = [[[0.1, 1e-8]], [[8e-16, 1e-17]]]
    if cutoff is None:
        cutoff = n * np.finfo(dtype).eps
    cutoff = np.asarray(cutoff)
    inverses = np.where(values > cutoff[..., None], 1 / values, 0)
    a, x = ((each[..., None] * np.eye(n)).astype(dtype) for each in (values, inverses))
    result = linalg.pinv(a, **options)
    assert (result.shape, result.dtype) == (x.shape, x.dtype)
    assert_allclose(result, x, 1e-5, 1e-5)


@pytest.mark.parametrize("n", sample(gpu=[3, 65], standin=[3], cpu=[3]))
@pytest.mark.parametrize(("rcond", "dropped"), [(None, 1), (0.3, 2), (1e-20, 0), (-1, 0)])
def test_the_cutoff_of_lstsq(n, rcond, dropped):
    """The default is min(m, n) times epsilon, and a negative one is LAPACK's epsilon."""
    a = np.diag([*np.ones(n - 2), 0.1, 4e-16])
    problem = Problem("lstsq", (a[None], a[None].sum(axis=-1, keepdims=True)), {"rcond": rcond})
    result = problem.run()
    assert result[2] == n - dropped
    problem.assert_like_numpy(result)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_eig_is_complex_whether_or_not_its_values_are(dtype):
    problem = Problem("eig", (np.array([[[0, -2], [2, 0]], [[1, 2], [0, 3]]], dtype),))
    w = problem.check(np.asarray).eigenvalues
    assert_allclose([sorted(w[0].imag), sorted(w[1].real)], [[-2, 2], [1, 3]], rtol=1e-6)
    assert linalg.eigvals(problem.a[1]).dtype == "complex64"


@pytest.mark.parametrize("name", FUNCTIONS)
def test_refused_operands(rng, name):
    problem = draw(rng, name, "float64", 3, count=2)

    def with_matrices(change):
        return problem.map(lambda x: change(x) if x is problem.a else x)

    with pytest.raises(TypeError, match="float16"):
        with_matrices(lambda a: a.astype("float16")).run()
    with pytest.raises(linalg.LinAlgError, match=r"\(3,\)"):
        with_matrices(lambda a: a[0, 0]).run()
    if name not in RECTANGULAR:
        with pytest.raises(linalg.LinAlgError, match=r"\(2, 3, 2\)"):
            with_matrices(lambda a: a[..., :2]).run()
    for shape in [(2, 4, 1), (5, 3, 1), (4,), ()] if name in SOLVERS else []:
        with pytest.raises(ValueError, match=r"\bb\b") as caught:
            Problem(name, (problem.args[0], np.ones(shape))).run()
        assert caught.type is ValueError
        assert "b[..., None]" not in str(caught.value)


@pytest.mark.parametrize("name", SOLVERS)
def test_a_stack_of_vectors_is_told_to_become_columns(rng, name):
    first, b = draw(rng, name, "float64", 3, count=5).args
    with pytest.raises(ValueError, match=r"b\[\.\.\., None\]") as caught:
        Problem(name, (first, b[..., 0])).run()
    assert caught.type is ValueError


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: linalg.qr(a, "thin"), ValueError, "mode"),
        (lambda a: linalg.eigh(a, "X"), ValueError, "UPLO"),
        (lambda a: linalg.pinv(a, 0.1, rtol=0.1), ValueError, "rtol"),
        (lambda a: linalg.pinv(a, np.ones(5)), ValueError, "rcond"),
        (lambda a: linalg.svd(a[:, :2], hermitian=True), linalg.LinAlgError, "square"),
        (lambda a: linalg.lu_solve((a, np.zeros((2, 2), int)), a), ValueError, "piv"),
        (lambda a: linalg.lu_solve((a, np.zeros((2, 3))), a), TypeError, "piv"),
        (lambda a: linalg.cholesky(a, True), TypeError, "argument"),
        (lambda a: linalg.inv(a, True), TypeError, "argument"),
        (lambda a: linalg.norm(a, status=True), TypeError, "status"),
    ],
)
def test_refused_options(call, error, message):
    with pytest.raises(error, match=message) as caught:
        call(np.ones((2, 3, 3)))
    assert caught.type is error


def test_linalgerror_is_numpys():
    assert linalg.LinAlgError is np.linalg.LinAlgError


@pytest.mark.gpu
@pytest.mark.parametrize("name", FUNCTIONS)
def test_our_kernels_take_every_size_to_32(rng, name):
    """With n right-hand sides, but for lstsq, whose block has no room for so many in complex128."""
    for dtype, n in itertools.product(BLAS_DTYPES, range(1, 33)):
        k = 1 if (name, dtype) == ("lstsq", "complex128") else n
        problem = draw(rng, name, dtype, n, count=1, k=k).map(sk.asarray)
        for count in (1, 100_000):
            stack = problem.map(lambda x, count=count: sk.broadcast_to(x, (count, *x.shape[1:])))
            explanation = stack.explain()
            assert (explanation.route, explanation.copies) == ("kernel", {}), (dtype, n)


@pytest.mark.gpu
@pytest.mark.parametrize("name", RECTANGULAR)
@pytest.mark.parametrize("shape", [(60, 3), (3, 60), (100, 10), (32, 31)], ids=describe)
def test_our_kernels_take_small_oblong_matrices(rng, name, shape):
    options = {"full_matrices": False} if name == "svd" else {}
    assert draw(rng, name, "float64", shape, count=2, **options).explain().route == "kernel"


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("name", "shapes", "options", "routine", "reason", "copies"),
    [
        ("svd", [(100, 3)], {}, "specialised", "QR first", "a"),
        ("svd", [(500, 100, 3)], {}, "specialised", "QR first", "a"),
        ("svd", [(100, 3)], {"full_matrices": False}, "specialised", "for their shape", ""),
        ("svd", [(500, 100, 3)], {"full_matrices": False}, "specialised", "for their shape", ""),
        ("lstsq", [(3, 3), (3, 2000)], {}, "specialised", "products do the rest", "ab"),
        ("inv", [(9, 40, 40)], {}, "panels", "too few", "a"),
        ("inv", [(9, 130, 130)], {}, "panels", "too large", "a"),
        ("solve", [(9, 3, 3), (3, 0)], {}, "panels", "no columns", "a"),
        ("solve_triangular", [(200, 200), (200, 2)], {}, "trsm", "whole GPU", "b"),
    ],
)
def test_explain_gives_the_true_reason(name, shapes, options, routine, reason, copies):
    found = sk.explain(getattr(linalg, name), *(sk.zeros(shape) for shape in shapes), **options)
    assert (found.routine, "".join(found.copies)) == (routine, copies)
    assert reason in found.reason


def test_explain_checks_but_does_not_compute():
    singular = np.zeros((3, 3))
    assert sk.explain(linalg.inv, singular).route in ("kernel", "cpu")
    with pytest.raises(linalg.LinAlgError, match="square"):
        sk.explain(linalg.inv, singular[:2])
