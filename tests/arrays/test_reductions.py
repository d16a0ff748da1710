"""Reductions on every route, against NumPy and array-api-strict."""

import itertools
import math

import numpy as np
import pytest
from support import devices
from support.arrays import DTYPES, LAYOUTS, assert_same, poisoned, random
from support.problems import compiles_more, sample

import skcuda_c as sk

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

ON_STANDIN = {
    "sum": "float32",
    "prod": "complex64",
    "mean": "float16",
    "var": "float32",
    "std": "complex128",
    "max": "complex64",
    "min": "int8",
    "argmax": "float32",
    "argmin": "uint16",
    "all": "float64",
    "any": "bool",
    "count_nonzero": "complex64",
}
NAMES = list(ON_STANDIN)
CASES = [(name, dtype) for name in NAMES for dtype in DTYPES]
every_case = pytest.mark.parametrize(
    ("name", "dtype"),
    sample(
        list(dict.fromkeys([*ON_STANDIN.items(), *CASES[::3]])),
        list(ON_STANDIN.items()),
        CASES,
        CASES,
    ),
)
TILED, DIRECT, SLICED = "shared memory", "its own terms", "between blocks"
ROUTES = {
    "one lane": ((700, 6), 1, TILED),
    "several lanes": ((37, 200), 1, TILED),
    "lines of 31": ((150, 31), 1, TILED),
    "inner outputs": ((130, 6, 5), 1, TILED),
    "few terms, far apart": ((3, 2500), 0, TILED),
    "long lines": ((5, 3000), 1, DIRECT),
    "columns": ((70, 300), 0, DIRECT),
    "narrow columns": ((2500, 3), 0, DIRECT),
    "terms on both sides": ((700, 3, 5), (0, 2), DIRECT),
    "everything": ((70_001,), None, SLICED),
    "sliced columns": ((270, 260), 0, SLICED),
    "sliced narrow columns": ((23_000, 3), 0, SLICED),
}


def terms(rng, name, shape, dtype):
    """They tie often, and their sums and products are exact."""
    is_complex = np.dtype(dtype).kind == "c"
    if name == "prod":
        return rng.choice([1, -1, 1j, -1j] if is_complex else [1, -1], shape).astype(dtype)
    if name in ("all", "any"):
        return ((rng.random(shape) < 3 / max(*shape, 6)) != (name == "all")).astype(dtype)
    values = rng.integers(-2, 3, shape) + 2 * (np.dtype(dtype).kind == "u")
    return np.asarray(values + 1j * rng.integers(-2, 3, shape) if is_complex else values).astype(
        dtype
    )


def assert_reduces(name, array, x, axis, **options):
    function = getattr(np, name)
    actual = sk.asnumpy(getattr(sk, name)(array, axis=axis, **options))
    expected = np.asarray(function(x, axis=axis, **options))
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if name in ("sum", "mean", "var", "std") and actual.dtype.kind in "fc":
        exact = function(x.astype(np.result_type(x, float)), axis=axis, **options)
        roundings = 1 if name == "sum" else 2 if name == "mean" or x.dtype == "float16" else 32
        if roundings == 32 and (devices.kind() == "cpu" or actual.itemsize == 8):
            roundings += x.size // max(actual.size, 1)  # NumPy adds a column's terms one by one
        tolerance = roundings * float(np.finfo(actual.dtype).eps)
        np.testing.assert_allclose(actual, exact, tolerance, 1e-7 * (x.dtype == "float16"))
    else:
        assert_same(actual, expected)


@pytest.mark.gpu
@pytest.mark.parametrize("route", ROUTES)
def test_the_shapes_reach_their_routes(route):
    shape, axis, reason = ROUTES[route]
    assert reason in str(sk.explain(sk.sum, sk.empty(shape, "float32"), axis))


@every_case
def test_every_route(rng, name, dtype):
    for shape, axis, _ in ROUTES.values():
        if not (name.startswith("arg") and isinstance(axis, tuple)):
            x = terms(rng, name, shape, dtype)
            assert_reduces(name, sk.asarray(x), x, axis)


@pytest.mark.parametrize("seed", devices.seeds(150, 36))
def test_random_axes_and_layouts(seed):
    rng = np.random.default_rng(seed)
    name = NAMES[seed % len(NAMES)]
    # Each alignment is another kernel.
    layouts = [each for each in LAYOUTS if each not in ("misaligned", "hermitian", "conjugated")]
    for _ in range(6):
        shape = [int(rng.choice([1, 2, 3, 5, 8, 17, 70])) for _ in range(rng.integers(5))]
        while math.prod(shape) > 30_000:
            shape.pop()
        x = np.asarray(terms(rng, name, (1, *shape), ON_STANDIN[name])[0])
        axes = [int(i) - x.ndim * int(rng.integers(2)) for i in rng.permutation(x.ndim)]
        axis = tuple(axes[: rng.integers(x.ndim + 1)])
        axis = (axis[0] if axis else None) if name.startswith("arg") else axis
        array = LAYOUTS[rng.choice(layouts)](x)
        assert_reduces(name, array, x, axis, keepdims=bool(rng.integers(2)))


@pytest.mark.parametrize("layout", sample(list(LAYOUTS), ["conjugated"]))
def test_each_layout_as_input_and_as_out(rng, layout):
    x = terms(rng, "max", (3, 4, 700), "complex64")
    for axis in sample([0, 2], [0]):
        out = LAYOUTS[layout](poisoned(x.max(axis).shape, x.dtype))
        assert sk.max(LAYOUTS[layout](x), axis, out) is out
        assert_same(out, x.max(axis))


def test_repeated_elements_and_many_axes(rng):
    x = terms(rng, "sum", (5, 1, 7), "float32")
    for axis in 0, 1, (0, 1), None:
        wide = np.broadcast_to(x, (5, 900, 7))
        assert_reduces("sum", sk.broadcast_to(sk.asarray(x), wide.shape), wide, axis)
    x = terms(rng, "sum", (2,) * 13, "float32")
    for axis in (1, 6), tuple(range(0, 13, 2)), tuple(range(1, 13)):
        assert_reduces("sum", LAYOUTS["padded"](x), x, axis)


@every_case
def test_the_ends_of_the_range(name, dtype):
    kind = np.dtype(dtype).kind
    if kind in "fc":
        ends = [-np.inf, np.inf, np.nan, 0, 1] + [complex(-1, np.nan)] * (kind == "c")
        ends = ends[2:] if kind == "c" and name in ("prod", "mean") else ends
    else:
        ends = [False, True] if kind == "b" else [np.iinfo(dtype).min, 1, np.iinfo(dtype).max]
    x = np.array(list(itertools.product(ends, repeat=3)), dtype)
    actual, expected = getattr(sk, name)(x, axis=1), getattr(np, name)(x, axis=1)
    if name in ("mean", "var", "std"):
        np.testing.assert_allclose(actual, expected, 8 * np.finfo(expected.dtype).eps, 1)
    else:
        assert_same(actual, expected)


@every_case
def test_empty_axes(name, dtype):
    x = np.ones((3, 0), dtype)
    assert_reduces(name, sk.asarray(x), x, 0)
    for axis in 1, None:
        if name.endswith(("max", "min")):
            with pytest.raises(ValueError, match=f"no {name} along its empty axis 1"):
                getattr(sk, name)(x, axis=axis)
        else:
            assert_reduces(name, sk.asarray(x), x, axis)


@pytest.mark.deviceless
@pytest.mark.parametrize("name", NAMES)
def test_array_api_strict_agrees(rng, name):
    strict = pytest.importorskip("array_api_strict")
    dtypes = ["float32"] if name in ("mean", "var", "std") else ["int8", "uint16", "float32"]
    for dtype, options in itertools.product(dtypes, [{}, {"axis": -1, "keepdims": True}]):
        x = terms(rng, name, (4, 5), dtype)
        options |= {"correction": 1.5} if name in ("var", "std") else {}
        expected = np.asarray(getattr(strict, name)(strict.asarray(x), **options))
        actual = np.asarray(getattr(sk, name)(x, **options))
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        np.testing.assert_allclose(actual, expected, 1e-6)


@pytest.mark.parametrize("route", ROUTES)
def test_the_first_extreme_or_nan_wins(rng, route):
    shape, axis, _ = ROUTES[route]
    axis = None if isinstance(axis, tuple) else axis
    x = rng.integers(0, 5000, shape).astype("float32")
    with_nan = np.where(x % 1000 == 0, np.float32("nan"), x)
    for values in x, with_nan, np.full_like(x, -np.inf):
        for layout in "fortran", "reversed":
            assert_same(sk.argmax(LAYOUTS[layout](values), axis), values.argmax(axis))


@pytest.mark.gpu
@pytest.mark.parametrize("route", ROUTES)
def test_a_large_mean_costs_a_variance_no_digits(rng, route):
    shape, axis, _ = ROUTES[route]
    x = rng.normal(1e5, 1, shape).astype("float32")
    np.testing.assert_allclose(sk.var(x, axis, ddof=1), x.var(axis, float, ddof=1), 4e-6)


@pytest.mark.gpu
@pytest.mark.parametrize("route", ROUTES)
def test_a_variance_survives_a_far_first_term_and_large_squares(rng, route):
    shape, axis, _ = ROUTES[route]
    x = rng.normal(size=shape).astype("float32")
    x[0] += 1000
    x[..., 0] += 1000
    np.testing.assert_allclose(sk.var(x, axis), x.var(axis, float), 4e-6)
    x = np.float32([0] + 20 * [1e19])  # the squared distances from the first overflow
    np.testing.assert_allclose(sk.var(x), x.var(dtype=float), 4e-6)


def test_a_variance_needs_degrees_of_freedom():
    x = np.float32([1, 2, 4])
    assert np.isnan([sk.var(x, correction=3), sk.var(x, ddof=4), sk.var(x[:1], ddof=1)]).all()
    np.testing.assert_allclose(sk.var(x, correction=2.5), 28 / 3, 1e-6)
    assert sk.var(x[:0], correction=-1) == 0


@pytest.mark.parametrize("count", [3, 100, 2000, 35_000])
def test_a_product_overflows_only_if_its_terms_do_in_order(count):
    x = np.tile(np.complex64([2.0**100, 2.0**-100]), count)
    assert sk.prod(x) == 1
    assert sk.prod(x[1::2]) == 0


@pytest.mark.gpu
def test_long_sums_are_accurate_and_repeat(rng):
    x = rng.random(sample(gpu=30_000_000, standin=100_000), "float32")
    total = sk.sum(x)
    assert abs(total / x.sum(dtype=float) - 1) < 4 * np.finfo("float32").eps
    assert sk.sum(x) == total


@compiles_more
def test_the_parts_of_a_complex_mean_are_apart():
    assert sk.mean(np.array([complex(np.inf, 1), 3j])) == complex(np.inf, 2)


ASKED = [("sum", "int8", "int8"), ("mean", "int8", "float32"), ("prod", "int8", "int64")]
MORE_ASKED = [
    (name, given, asked)
    for name in ("sum", "prod", "mean", "var")
    for given in ("bool", "int16", "float32", "complex64")
    for asked in ("bool", "int8", "uint64", "float16", "float64", "complex128")
    if name != "var" or asked == "float64"
]


@pytest.mark.filterwarnings("ignore:.*imaginary part")
@pytest.mark.parametrize(
    ("name", "given", "asked"), sample(ASKED + MORE_ASKED[::4], ASKED, MORE_ASKED, MORE_ASKED)
)
def test_the_dtype_that_is_asked_for(name, given, asked):
    x = np.array([[100, 101.5, 3], [0, 1, 2.5]]).astype(given)
    actual, expected = getattr(sk, name)(x, 1, asked), getattr(np, name)(x, 1, asked)
    assert actual.dtype == expected.dtype
    np.testing.assert_allclose(actual, expected, 1e-3)


def test_out_may_be_of_another_dtype_or_part_of_the_input(rng):
    out = sk.empty(2, "int32")
    assert sk.argmax(sk.asarray(np.float32([[1, 3, 3], [2, 0, 5]])), 1, out) is out
    assert_same(out, np.int32([1, 2]))
    out = np.empty(())
    assert sk.sum(np.float32([2**24, 1]), out=out) == 2**24 + 1
    x = random(rng, (3000, 4), "complex64")
    array = sk.asarray(x.copy())
    assert_same(sk.max(array, 1, array[::-1, 0]), x.max(1))


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("xp.sum(x, 2)", np.exceptions.AxisError),
        ("xp.argmax(x, -3)", np.exceptions.AxisError),
        ("xp.sum(x, (0, -2))", ValueError),
        ("xp.sum(x, 0.0)", TypeError),
        ("xp.argmin(x, (0, 1))", TypeError),
        ("xp.max(x, 0, x)", ValueError),
        ("xp.max(x, 0, x[0], keepdims=True)", ValueError),
        ("xp.max(x, 0, xp.broadcast_to(x[0, 0], (3,)))", ValueError),
        ("xp.max(x, dtype=float)", TypeError),
        ("xp.var(x, ddof='1')", TypeError),
    ],
)
def test_errors_are_numpys(call, error):
    for xp in np, sk:
        with pytest.raises(error):
            eval(call, {"xp": xp, "x": xp.zeros((2, 3), "float32")})


@pytest.mark.real_gpu
def test_past_two_to_the_31_elements():
    size = 2**31 + 6
    x = sk.ones(size, "int8")
    x[size - 2] = 2
    assert (sk.argmax(x).item(), sk.sum(x).item()) == (size - 2, size + 1)
    assert_same(sk.max(x.reshape(-1, 2), 1)[-2:], np.int8([1, 2]))
    assert_same(sk.sum(x.reshape(-1, 2), 0), np.int64([size // 2 + 1, size // 2]))
