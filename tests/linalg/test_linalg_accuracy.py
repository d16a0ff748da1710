"""LAPACK's test ratios on every matrix of a stack that holds every kind."""

import itertools

import numpy as np
import pytest
from support import devices
from support.arrays import BLAS_DTYPES
from support.problems import (
    FUNCTIONS,
    RECTANGULAR,
    ROUTES,
    SOLVERS,
    arrays_of,
    describe,
    draw,
    draw_every_kind,
    fetch,
    sample,
)

import skcuda_c as sk

FACTORIZATIONS = ["solve", "inv", "det", "cholesky", "qr", "eigh", "svd", "eig"]
SIZES = [*range(1, 35), 48, 64, 100, 257, 600]
OBLONG = [(1, 5), (5, 1), (8, 4), (4, 8), (60, 3), (3, 60), (100, 10), (32, 31), (17, 32)]
OBLONG += [(200, 40), (40, 200), (1024, 1), (2, 512), (341, 3)]

# cuSOLVER's least accurate SVD, at the largest size that it is given.
LARGEST_BY_JACOBI = {"float32": 192, "float64": 128, "complex64": 128, "complex128": 96}

SQUARE_OPTIONS = [
    ("cholesky", {"upper": True}),
    ("eigh", {"UPLO": "U"}),
    ("eigvalsh", {"UPLO": "U"}),
    ("svd", {"hermitian": True}),
    ("svd", {"hermitian": True, "compute_uv": False}),
    ("pinv", {"hermitian": True}),
    ("lu_solve", {"trans": 1}),
    ("lu_solve", {"trans": 2}),
    ("cho_solve", {"lower": False}),
    *(
        ("solve_triangular", {"trans": trans, "lower": lower, "unit_diagonal": unit})
        for trans, lower, unit in itertools.product(range(3), [False, True], [False, True])
    ),
]
OBLONG_OPTIONS = [
    ("qr", {"mode": "complete"}),
    ("qr", {"mode": "r"}),
    ("qr", {"mode": "raw"}),
    ("svd", {"full_matrices": False}),
]


def dtype_in_turn(turn):
    """Out of step with the powers of two."""
    return ["float32", "complex128", "float64", "complex64"][(turn + turn // 4) % 4]


def in_every_dtype(cases):
    return [(name, dtype, *rest) for name, _, *rest in cases for dtype in BLAS_DTYPES]


def squares(every=1):
    """The factorizations take each size to 34. Otherwise, the functions take turns."""
    for (i, name), (j, n) in itertools.product(enumerate(FUNCTIONS), enumerate(SIZES)):
        if n == 32 or (n <= 34 and name in FACTORIZATIONS) or (i + j) % every == 0:
            yield name, dtype_in_turn(i + j // (1 if name in FACTORIZATIONS else every)), n, {}


def oblongs(every=1):
    calls = [*((name, {}) for name in RECTANGULAR), *OBLONG_OPTIONS]
    for (i, (name, options)), (j, shape) in itertools.product(enumerate(calls), enumerate(OBLONG)):
        if (i + j) % every == 0:
            yield name, dtype_in_turn(i + j // every), shape, options


def with_options(*sizes):
    """The options take turns at the sizes. Only in complex numbers is a transpose no adjoint."""
    for (name, options), n in zip(SQUARE_OPTIONS + OBLONG_OPTIONS, itertools.cycle(sizes)):
        yield name, "complex64", n, options


def right_hand_sides(every=1):
    for (i, name), (j, n) in itertools.product(enumerate(SOLVERS), enumerate([4, 13, 32, 40])):
        shape = (2 * n, n) if name == "lstsq" and n != 32 else n
        for turn, k in enumerate([3, n, 1025], i + j):
            if turn % every == 0:
                yield name, dtype_in_turn(i + 2 * j), shape, {"k": k}


EACH_ROUTE = [(name, dtype, n, {}) for name in FUNCTIONS for dtype, n in ROUTES]
CASES = sample(
    everything=in_every_dtype(
        [
            *squares(),
            *oblongs(),
            *(case for n in (3, 13, 40) for case in with_options(n)),
            *right_hand_sides(),
        ]
    ),
    gpu=[
        *EACH_ROUTE,
        *(case for case in squares(every=9) if case[2] < 600),
        *oblongs(every=3),
        *(("svd", dtype, n, {}) for dtype, n in LARGEST_BY_JACOBI.items()),
        *with_options(3, 13),
        *with_options(40),
        *right_hand_sides(every=3),
    ],
    standin=[
        *EACH_ROUTE,
        *with_options(33),
        ("solve", "float32", 32, {"k": 32}),
        ("eigh", "float32", 17, {"UPLO": "U"}),
        ("qr", "complex128", (8, 4), {"mode": "complete"}),
        ("svd", "float32", (3, 60), {"full_matrices": False}),
        ("lstsq", "complex128", (8, 4), {"k": 3}),
        ("lu_solve", "complex128", 3, {"trans": 2}),
    ],
    cpu=[
        *EACH_ROUTE,
        *(case for case in oblongs() if case[2] in [(8, 4), (4, 8)]),
        *with_options(3),
        *(case for case in right_hand_sides() if case[3] == {"k": 3} and case[2] != 40),
    ],
)


@pytest.mark.parametrize(("name", "dtype", "shape", "options"), CASES, ids=describe)
def test_every_kind_of_matrix(rng, name, dtype, shape, options):
    problem = draw_every_kind(rng, name, dtype, shape, **options)
    stacks = [problem]
    if len(problem.a) > 15 and min(problem.a.shape[1:]) > 32:  # fewer matrices take another route
        stacks += [problem.part(np.s_[:9]), problem.part(np.s_[9:17])]
    for stack in stacks:
        result, status = stack.map(sk.asarray).run(status=True)
        stack.assert_ratios(result)
        assert name == "lu_factor" or not status.get().any()
    if len(stacks) > 1 and devices.kind() == "gpu":  # and many take a third
        many = problem.map(lambda x: sk.broadcast_to(sk.asarray(x), (21, *x.shape)).copy())
        problem.assert_ratios(tuple(x[-1] for x in arrays_of(many.run(status=True)[0])))

    # The same kernel, on input so tame that NumPy's signs and pivots are the only right ones.
    if max(problem.a.shape[1:]) <= 200:
        tame = draw(rng, name, dtype, shape, count=2, **options)
        tame.assert_like_numpy(tame.run())


@pytest.mark.deviceless
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize(
    ("name", "options"), [*((name, {}) for name in FUNCTIONS), *OBLONG_OPTIONS], ids=describe
)
@pytest.mark.parametrize("kind", ["well-conditioned", "near overflow", "near underflow"])
def test_the_ratios_see_one_wrong_element_in_any_output(rng, name, options, dtype, kind):
    if name == "det" and kind != "well-conditioned":
        shape = 1  # or the determinant is out of range
    else:
        shape = (5, 4) if name == "lstsq" and kind == "well-conditioned" else 4
    problem = draw(rng, name, dtype, shape, count=3, kinds=[kind], **options)
    right = fetch(problem.expected())
    assert not [*problem.complaints(right)]
    error = {"float32": 1e-2, "complex128": 1e-10}[dtype]
    for i in range(len(right)):
        wrong = tuple(x.copy() for x in right)
        values = wrong[i].reshape(3, -1)[1]
        if values.dtype.kind == "i":
            values[0] = (values[0] + 1) % 4
        else:
            largest = abs(values).argmax()
            values[largest] = values[largest] * (1 + error) if values[0] == values[0] else 0
        with pytest.raises(pytest.fail.Exception, match=rf"{name} {dtype} .* on {kind} \(1 of 3\)"):
            problem.assert_ratios(wrong)
