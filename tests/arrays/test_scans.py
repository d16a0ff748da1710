"""cumulative_sum and cumulative_prod, against NumPy and array-api-strict."""

import numpy as np
import pytest
from support.arrays import DTYPES, LAYOUTS, assert_same, poisoned, random
from support.problems import sample

import skcuda_c as sk

ON_STANDIN = [("sum", "float32"), ("prod", "complex64"), ("sum", "int8")]
CASES = [(name, dtype) for dtype in DTYPES for name in ("sum", "prod")]
every_case = pytest.mark.parametrize(
    ("name", "dtype"),
    sample(list(dict.fromkeys(ON_STANDIN + CASES[::3])), ON_STANDIN, CASES, CASES),
)


def terms(rng, name, shape, dtype):
    """Their sums or products are exact."""
    kind = np.dtype(dtype).kind
    if kind in "biu":
        return random(rng, shape, dtype) | (name == "prod" and kind != "b")
    return rng.choice([1, -1, 1j, -1j] if kind == "c" else [1, -1], shape).astype(dtype)


@every_case
def test_any_layout_as_input_and_as_out(rng, name, dtype):
    x, scan = terms(rng, name, (3, 70, 4), dtype), getattr(sk, f"cumulative_{name}")
    for key, layout in LAYOUTS.items():
        if key == "misaligned" and (name, dtype) != ON_STANDIN[0]:  # it is another kernel
            continue
        for axis in 0, 1, -1:
            expected = getattr(np, f"cum{name}")(x, axis)
            assert_same(scan(layout(x), axis=axis), expected)
        out = layout(poisoned(x.shape, expected.dtype))
        assert scan(sk.asarray(x), axis=-1, out=out) is out
        assert_same(out, expected)


@every_case
def test_initial_values_and_empty_axes_are_the_standards(rng, name, dtype):
    strict = pytest.importorskip("array_api_strict")
    if not hasattr(np, "cumulative_sum") or dtype in ("bool", "float16"):
        pytest.skip("array-api-strict has no such scan")
    for shape, axis in ((5,), None), ((3, 4), 0), ((3, 4), -1), ((2, 0), 1), ((2, 0), 0):
        x = terms(rng, name, shape, dtype)
        for options in {"axis": axis}, {"axis": axis, "include_initial": True}:
            expected = getattr(strict, f"cumulative_{name}")(strict.asarray(x), **options)
            assert_same(getattr(sk, f"cumulative_{name}")(x, **options), np.asarray(expected))


@pytest.mark.parametrize("shape", [(1,), (2048,), (2049,), (30_001,), (7000, 3), (700, 33)])
def test_long_scans_in_place(rng, shape):
    x = terms(rng, "sum", shape, "float32")
    for layout in "c", "fortran":
        array = LAYOUTS[layout](x)
        assert_same(sk.cumulative_sum(array, axis=0, out=array), x.cumsum(0))
    array = sk.asarray(x.copy())
    assert_same(sk.cumulative_sum(array, axis=0, out=array[::-1]), x.cumsum(0))
    array = sk.asarray(np.concatenate([x, x[:1]]))
    sk.cumulative_sum(array[:-1], axis=0, out=array, include_initial=True)
    assert_same(array, np.concatenate([0 * x[:1], x.cumsum(0)]))


def test_many_axes(rng):
    x = terms(rng, "sum", (2,) * 12, "float32")
    for axis in 0, 5, 11:
        assert_same(sk.cumulative_sum(LAYOUTS["padded"](x), axis=axis), x.cumsum(axis))


def test_a_scan_adds_nothing_of_its_own():
    assert np.signbit(sk.cumulative_sum(np.full(20_000, -0.0, "float32"))).all()
    assert_same(sk.cumulative_prod(np.complex64([np.inf])), np.complex64([np.inf]))
    x = np.tile(np.complex64([2.0**100, 2.0**-100]), 10_000)
    assert_same(sk.cumulative_prod(x), x.cumprod())


def test_nan_spoils_only_what_follows():
    x = np.ones(30_000, "float32")
    x[[9000, 20_000]] = np.inf, np.nan
    assert_same(sk.cumulative_sum(x), x.cumsum())


@pytest.mark.parametrize(
    ("given", "asked"),
    sample(
        [("int8", "int8"), ("float32", "int16"), ("int8", "bool"), ("int8", "complex64")],
        [("float32", "int8")],
    ),
)
def test_the_dtype_that_is_asked_for(given, asked):
    x = np.tile([0, 100.5, -100, 77], 6000).astype(given)
    assert_same(sk.cumulative_sum(x, dtype=asked), x.cumsum(dtype=asked))


@pytest.mark.gpu
def test_long_sums_are_accurate_and_repeat(rng):
    x = rng.random(sample(gpu=30_000_000, standin=100_000), "float32")
    scanned = sk.cumulative_sum(x)
    assert abs(scanned / x.cumsum(dtype="float64") - 1).max() < 8 * np.finfo("float32").eps
    assert_same(sk.cumulative_sum(x), scanned)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, ValueError, "needs an axis"),
        ({"axis": 2}, np.exceptions.AxisError, "axis 2"),
        ({"axis": (0,)}, TypeError, "axis"),
        ({"axis": 0, "out": np.empty((2, 3), "float32")}, TypeError, "cannot hold"),
        ({"axis": 0, "out": np.empty((2, 3), "F"), "include_initial": True}, ValueError, "shape"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        sk.cumulative_sum(np.zeros((2, 3), "complex64"), **options)


@pytest.mark.real_gpu
def test_past_two_to_the_31_elements():
    x = sk.zeros(2**31 + 5, "int8")
    x[3], x[-2] = 1, 2
    totals = sk.cumulative_sum(x, dtype="int8")
    assert_same(totals[2:4], np.int8([0, 1]))
    assert_same(totals[-3:], np.int8([1, 3, 3]))
