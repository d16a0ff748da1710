"""sort and argsort, against NumPy and array-api-strict."""

import numpy as np
import pytest
from support.arrays import DTYPES, LAYOUTS, assert_same, random
from support.problems import sample
from support.streaming import assert_same_bits

import skcuda_c as sk

every_dtype = pytest.mark.parametrize("dtype", sample(DTYPES, ["int8", "float32", "complex128"]))


def keys(rng, shape, dtype):
    """Half of them tie, and the signs of zeros and of NaN tell those apart."""
    x = random(rng, shape, dtype)
    for part in (x.real, x.imag) if x.dtype.kind == "c" else (x,):
        if x.dtype.kind in "fc":
            common = [0.0, -0.0, 1, np.inf, -np.inf, np.nan, -np.nan]
        else:
            common = [0, 1] if dtype == "bool" else [np.iinfo(dtype).min, 1, np.iinfo(dtype).max]
        np.copyto(
            part, rng.choice(np.array(common, part.dtype), shape), where=rng.random(shape) < 0.5
        )
    return x


def with_one_nan(x):
    parts = np.stack([x.real, x.imag])
    return np.where(np.isnan(parts), np.nan, parts)


def assert_sorts(array, x, axis, descending=False, nan_has_signs=True):
    if descending:
        order = x.shape[axis] - 1 - np.flip(np.flip(x, axis).argsort(axis, "stable"), axis)
    else:
        order = x.argsort(axis, "stable")
    assert_same(sk.argsort(array, axis=axis, descending=descending), order)
    expected = np.take_along_axis(x.ravel() if axis is None else x, order, axis or 0)
    actual = sk.sort(array, axis=axis, descending=descending)
    if not nan_has_signs:
        actual, expected = with_one_nan(sk.asnumpy(actual)), with_one_nan(expected)
    assert_same_bits(actual, expected)


# A thread holds 9 keys, or 7 of complex128, and a tile has 256 threads.
@every_dtype
@pytest.mark.parametrize(
    "length", [1, 2, 7, 8, 9, 10, 19, 100, 1153, 1792, 1793, 2303, 2304, 2305, 4609, 11_600]
)
def test_lengths_around_threads_tiles_and_merges(rng, dtype, length):
    x = keys(rng, (max(2, 2600 // length), length), dtype)
    assert_sorts(sk.asarray(x), x, -1)
    assert_sorts(sk.asarray(x), x, -1, descending=True)


@pytest.mark.parametrize("length", sample([1_000_003], [40_000]))
def test_long_lines_in_any_first_order(rng, length):
    rising = np.arange(length, dtype="float32")
    for x in rising, rising[::-1], 0 * rising, rising % 2304, keys(rng, length, "float32"):
        assert_sorts(sk.asarray(x), x, 0)


def radix_length(dtype):
    """The least that takes the radix sort."""
    return (2304 << 3 * np.dtype(dtype).itemsize // 2) + 1


REALS = [dtype for dtype in DTYPES if np.dtype(dtype).kind != "c"]


@pytest.mark.parametrize("dtype", sample(REALS, ["bool", "int8", "float16", "float32"], ["int8"]))
def test_the_radix_sort_keeps_the_order_and_the_bits(rng, dtype):
    x = keys(rng, radix_length(dtype), dtype)
    assert_sorts(sk.asarray(x), x, 0)


@pytest.mark.parametrize("length", [radix_length("int16"), 5 * 4096])
def test_the_radix_sort_takes_any_layout(rng, length):
    x = keys(rng, (2, length), "int16")
    assert_sorts(sk.asarray(x.T.copy()).T, x, 1, descending=True)
    assert_sorts(LAYOUTS["padded"](x), x, None)


@pytest.mark.gpu
def test_long_lines_take_the_radix_sort_if_they_are_adjacent():
    x = sk.empty((2, radix_length("float32")), "float32")
    cases = (x, 1), (x[:, 1:], 1), (x.T, 0), (x.astype("complex64"), 1)
    routines = [sk.explain(sk.sort, *case).routine for case in cases]
    assert routines == ["radix sort"] + 3 * ["merge sort"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_and_axis(rng, layout):
    for shape in (3, 40, 5), (1900, 2):
        x = keys(rng, shape, "complex128")
        # A GPU's negation leaves the sign of NaN unspecified.
        has_signs = layout not in {"conjugated", "hermitian"}
        for axis in *range(x.ndim), None:
            assert_sorts(LAYOUTS[layout](x), x, axis, axis == 0, nan_has_signs=has_signs)


def test_repeated_elements_many_axes_and_none(rng):
    x = keys(rng, (30, 1), "float32")
    for axis in 0, 1:
        assert_sorts(sk.broadcast_to(sk.asarray(x), (30, 20)), np.broadcast_to(x, (30, 20)), axis)
        assert_sorts(sk.empty((0, 3), "float32"), np.empty((0, 3), "float32"), axis)
    x = keys(rng, (2,) * 12, "float32")
    for axis in 4, None:
        assert_sorts(LAYOUTS["padded"](x), x, axis)
    assert_same(sk.sort(np.array(2, "float32"), None), np.float32([2]))


@pytest.mark.parametrize("name", ["sort", "argsort"])
@pytest.mark.parametrize("descending", [False, True])
def test_array_api_strict_agrees(rng, name, descending):
    strict = pytest.importorskip("array_api_strict")
    x, options = keys(rng, (50, 3), "float32"), {"axis": 0, "descending": descending}
    expected = getattr(strict, name)(strict.asarray(x), **options)
    assert_same(getattr(sk, name)(x, stable=True, **options), np.asarray(expected))


@pytest.mark.parametrize(("axis", "error"), [(2, np.exceptions.AxisError), ((0,), TypeError)])
def test_bad_axes(axis, error):
    with pytest.raises(error, match="axis"):
        sk.sort(sk.zeros((2, 3)), axis)


@pytest.mark.real_gpu
def test_past_two_to_the_31_elements():
    x = sk.zeros(2**31 + 5, "int8")
    x[3], x[-2], x[-1] = 5, -7, 4
    ordered = sk.sort(x)
    assert_same(ordered[:2], np.int8([-7, 0]))
    assert_same(ordered[-3:], np.int8([0, 4, 5]))
    assert sk.count_nonzero(ordered).item() == 3
