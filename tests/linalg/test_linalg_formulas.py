"""The functions of linalg that are formulas over the others, beside NumPy's and SciPy's."""

import pickle
from typing import Any, NamedTuple

import numpy as np
import pytest
import scipy.linalg
from numpy.testing import assert_allclose
from support.arrays import LAYOUTS
from support.fusing import as_tuple, assert_one_kernel
from support.matrices import Family, adjoint
from support.problems import compiles_more, fetch, sample
from support.streaming import assert_same_bits, streamed

import skcuda_c as sk
from skcuda_c import linalg


class Case(NamedTuple):
    name: str
    operands: str  # a letter for each: general, tall, wide or definite
    options: dict[str, Any]

    def draw(self, rng, dtype, n, count):
        def one(letter):
            shape = {"t": (n + 2, n), "w": (n, n + 2)}.get(letter, (n, n))
            family = Family(rng, shape, dtype, "definite" if letter == "d" else "general")
            return family.stack(["well-conditioned"] * count)

        return [one(letter) for letter in self.operands]

    def run(self, *operands, **more):
        return getattr(linalg, self.name)(*operands, **self.options, **more)

    def expected(self, *operands):
        function = getattr(scipy.linalg, self.name, None) or getattr(np.linalg, self.name)
        rows = [as_tuple(function(*each, **self.options)) for each in zip(*operands, strict=True)]
        return [np.array(x) for x in zip(*rows, strict=True)]

    def __str__(self):
        return f"{self.name}({self.operands},{','.join(map(str, self.options.values()))})"


# The first of each function comes first.
CASES = [
    Case("lu", "g", {}),
    Case("eigh", "dd", {}),
    Case("polar", "g", {}),
    Case("pinvh", "d", {"return_rank": True, "rtol": 0.6}),
    Case("cond", "g", {"p": 1}),
    Case("orthogonal_procrustes", "tt", {}),
    Case("expm", "g", {}),
    Case("sqrtm", "d", {}),
    Case("logm", "d", {}),
    Case("eigvalsh", "dd", {"type": 2, "subset_by_index": [0, 0]}),
    Case("lu", "w", {"permute_l": True}),
    Case("lu", "t", {"p_indices": True}),
    Case("eigh", "dd", {"type": 2, "lower": False}),
    Case("eigh", "dd", {"type": 3}),
    Case("eigh", "d", {"subset_by_index": (0, 0)}),
    Case("eigh", "dd", {"eigvals_only": True}),
    Case("polar", "t", {"side": "left"}),
    Case("polar", "w", {}),
    Case("pinvh", "d", {"atol": 0.6, "lower": False}),
    Case("pinvh", "d", {}),
    *(Case("cond", "g", {"p": p}) for p in (-1, np.inf, -np.inf, "fro", "nuc")),
    *(Case("cond", "t", {"p": p}) for p in (None, -2)),
]
EACH = sample(gpu=CASES[:9], standin=CASES[:2])
every_function = pytest.mark.parametrize("case", EACH, ids=str)
SIZES = [("complex128", 3), ("float32", 12), ("complex64", 32), ("float64", 70), ("float64", 1)]


@pytest.mark.parametrize(
    ("case", "dtype", "n"),
    sample(
        gpu=[
            *((case, *size) for case in CASES[:6] for size in SIZES),
            *((case, *SIZES[i % 4]) for i, case in enumerate(CASES[6:])),
        ],
        standin=[(case, *SIZES[0]) for case in CASES[:5]],
        cpu=[(case, *size) for case in CASES for size in SIZES[:2]],
    ),
    ids=str,
)
@pytest.mark.filterwarnings("ignore:logm result may be inaccurate")
def test_the_values_are_scipys(rng, case, dtype, n):
    operands = case.draw(rng, dtype, n, 5)
    results, expected = fetch(case.run(*operands)), case.expected(*operands)
    tolerance = 100 * n * np.finfo(dtype).eps
    for place, (ours, theirs) in enumerate(zip(results, expected, strict=True)):
        assert ours.shape == theirs.shape
        if (case.name, place) == ("eigh", 1):  # each vector has its own phase
            products = (ours.conj() * theirs).sum(-2, keepdims=True)
            ours, tolerance = ours * products / abs(products), tolerance**0.7
        if case.name not in ("sqrtm", "logm") and theirs.dtype.kind != "i":
            assert ours.dtype == theirs.dtype
        assert_allclose(ours, theirs, tolerance, tolerance)


@every_function
def test_layouts_kinds_streams_and_graphs(rng, case):
    operands = case.draw(rng, *SIZES[0], 6)
    expected = case.run(*operands)
    assert {type(x) for x in as_tuple(expected)} == {np.ndarray}
    placed = [LAYOUTS["batch last"](x) for x in operands]
    assert_same_bits(case.run(*placed, stream=sk.Stream()), expected)
    assert_same_bits(tuple(placed), tuple(operands))
    with sk.Graph() as graph:
        results, status = case.run(*placed, status=True)
    graph.launch()
    assert {type(x) for x in as_tuple(results)} == {sk.DeviceArray}
    assert_same_bits((results, status), (expected, np.zeros(6, "int32")))
    function = getattr(linalg, case.name)
    assert pickle.loads(pickle.dumps(function)) is function
    many = [np.tile(x, (300, 1, 1)) for x in operands]
    chunked = streamed(1 << 17, function, *many, **case.options)
    assert_same_bits(tuple(x[-6:] for x in as_tuple(chunked)), as_tuple(expected))


@every_function
def test_within_a_formula(rng, case):
    operands = case.draw(rng, *SIZES[0], 5)
    signature = ",".join("(m,n)" for _ in operands)
    function = sk.fuse(signature)(lambda *items: tuple(as_tuple(case.run(*items))))
    assert_same_bits(function(*operands), tuple(as_tuple(case.run(*operands))))
    assert_one_kernel(function, *operands)


@compiles_more
@every_function
def test_dtypes_and_shapes_at_the_edges(rng, case):
    operands = [np.eye(*x.shape[1:], dtype="int8") for x in case.draw(rng, float, 2, 1)]
    assert_same_bits(case.run(*operands), case.run(*(x.astype(float) for x in operands)))
    assert {len(x) for x in as_tuple(case.run(*(x[None][:0] for x in operands)))} == {0}
    with pytest.raises(TypeError, match="float16"):
        case.run(*(x.astype("float16") for x in operands))
    with pytest.raises(ValueError, match=rf"{case.name}.*\(2,\)"):
        case.run(*(x[0] for x in operands))
    if case.name != "cond":
        results = as_tuple(case.run(*(np.zeros((3, 0, 0)) for _ in operands)))
        assert results[0].shape[:2] == (3, 0)


def test_an_indefinite_b_fails_alone_and_the_other_triangles_are_not_read(rng):
    a, b = CASES[1].draw(rng, *SIZES[0], 5)
    good = linalg.eigh(a, b=b)
    a[:, 0, 2] = b[:, 1, 2] = np.nan
    b[3, 1, 1] = -1
    result, status = linalg.eigh(a, b=b, status=True)
    assert status.tolist() == [0, 0, 0, 2, 0]
    assert np.isnan(result.eigenvalues[3]).all()
    assert_same_bits(tuple(x[status == 0] for x in result), tuple(x[status == 0] for x in good))
    with pytest.raises(linalg.LinAlgError, match=r"index 3 .* b that is not positive definite"):
        linalg.eigh(a, b)


@compiles_more
def test_one_b_serves_a_stack(rng):
    a, b = CASES[1].draw(rng, "float64", 3, 5)
    values, vectors = linalg.eigh(a, b=b[0])
    assert_allclose(a @ vectors, b[0] @ vectors * values[:, None], atol=1e-13)
    assert_allclose(adjoint(vectors) @ b[0] @ vectors - np.eye(3), 0, atol=1e-13)


@pytest.mark.parametrize("lower", [False, True])
def test_cho_factor_serves_cho_solve(rng, lower):
    a, b = Case("", "dg", {}).draw(rng, "complex64", 40, 2)
    (factor, flag), status = linalg.cho_factor(
        np.tril(a) if lower else np.triu(a), lower, status=True
    )
    assert (flag, status.tolist()) == (lower, [0, 0])
    assert_allclose(a @ linalg.cho_solve((factor, flag), b), b, atol=1e-5)


def test_singular_matrices():
    a = np.array([np.ones((3, 3)), np.zeros((3, 3)), np.full((3, 3), np.nan)], complex)
    assert_allclose(linalg.cond(a, 1), [np.inf, np.inf, np.nan])
    p, lower, upper = linalg.lu(a[:1])
    assert (p @ lower @ upper == 1).all()


@compiles_more
def test_the_default_cutoff_of_pinvh_and_one_for_each_matrix():
    a = np.diag([2, -1e-3, 1e-17])
    assert_allclose(linalg.pinvh(a), np.diag([0.5, -1e3, 0]))
    assert linalg.pinvh(a, rtol=np.array([0, 1e-9, 0.1]), return_rank=True)[1].tolist() == [3, 2, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: linalg.schur(a, "upper"), "output"),
        (lambda a: linalg.schur(a, sort="left"), "sort"),
        (lambda a: linalg.polar(a, "top"), "side"),
        (lambda a: linalg.cond(a, 3), "p must"),
        (lambda a: linalg.cond(a[:0]), "empty"),
        (lambda a: linalg.cond(a[:2], 1), "square"),
        (lambda a: linalg.expm(a[:2]), r"expm.*\(2, 3\)"),
        (lambda a: linalg.pinvh(a, -1), "negative"),
        (lambda a: linalg.eigh(a, b=a, type=4), "type"),
        (lambda a: linalg.eigh(a, "X", b=a), "UPLO"),
        (lambda a: linalg.eigh(a, "U", lower=True), "different triangles"),
        (lambda a: linalg.eigh(a, b=a[:2, :2]), r"\(2, 2\)"),
        (lambda a: linalg.eigh(a, subset_by_index=(1, 3)), "from 0 to 2"),
        (lambda a: linalg.eigh(a, subset_by_index=[1]), "two ascending"),
        (lambda a: linalg.eigh(a, np.str_("X")), "UPLO"),
        (lambda a: linalg.eigh(a, subset_by_value=(0, 1)), "subset_by_index"),
        (lambda a: linalg.tensorinv(a, 0), "ind"),
        (lambda a: linalg.tensorsolve(a, a), "not square"),
        (lambda a: linalg.multi_dot([a, a[None]]), "matmul_chain"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.eye(3))


def test_every_name_of_numpys_linalg():
    assert set(np.linalg.__all__) - {"test"} <= set(linalg.__all__)


@compiles_more
def test_numpys_functions_of_tensors_reach_ours(rng):
    a, b = rng.standard_normal((2, 6, 3)), rng.standard_normal(6)
    calls = [
        lambda a, b: np.linalg.tensorsolve(a, b, axes=(0, 2)),
        lambda a, _: np.linalg.tensorinv(a.reshape(6, 3, 2), ind=1),
        lambda a, b: np.linalg.multi_dot([b, a[0], a[1].T]),
        lambda a, _: np.linalg.cond(x=a, p=2),
    ]
    for call in calls:
        assert_allclose(call(sk.asarray(a), sk.asarray(b)).get(), call(a, b), 1e-11)
