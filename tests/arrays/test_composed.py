"""The functions that are views, or are composed of others, against NumPy and array-api-strict."""

import contextlib
import re

import numpy as np
import pytest
from support import kinds
from support.arrays import DTYPES, LAYOUTS, assert_same, random
from support.problems import sample

import skcuda_c as sk

pytestmark = [
    pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="needs NumPy 2.1"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]

# x and y are stacks of one shape, v is a vector, s has no axes, and i holds the integers 0 to 2.
STANDARD = """
    xp.zeros_like(x); xp.ones_like(s, dtype=xp.int64); xp.full_like(x, True); xp.tril(x)
    xp.empty_like(x)[:0, ...]; xp.triu(x, k=1); xp.tril(x, k=-9); xp.meshgrid(v, v[:2], v[:1])
    xp.meshgrid(v, v[:2], indexing='ij'); xp.meshgrid(v); xp.astype(x, xp.complex128)
    xp.broadcast_arrays(x, s, y[:, :1, :]); xp.expand_dims(x, axis=-2); xp.expand_dims(s, axis=0)
    xp.expand_dims(x, axis=(4, 0)); xp.flip(x); xp.flip(x, axis=(0, -1)); xp.flip(s); xp.real(x)
    xp.imag(x); xp.matrix_transpose(x); xp.moveaxis(x, (0, -1), (1, 0)); xp.reshape(s, (1, 1))
    xp.permute_dims(x, (2, 0, -2)); xp.reshape(x, (-1,)); xp.squeeze(x[None, ...], axis=-4)
    xp.unstack(x, axis=-1); xp.unstack(v); xp.concat([x, y[:1, ...]]); xp.concat((x, y), axis=-1)
    xp.concat([x, s, v], axis=None); xp.stack([x, y], axis=-1); xp.stack((s, s)); xp.diff(x)
    xp.diff(x, axis=0, n=2, prepend=y, append=y); xp.diff(v, n=9); xp.diff(v, n=0, append=v)
    xp.repeat(x, 2); xp.repeat(x, 0, axis=1); xp.repeat(s, 3); xp.roll(x, -7); xp.roll(s, 1)
    xp.roll(x, (1, 5), axis=(-1, 0)); xp.roll(x, 1, axis=(1, 1)); xp.tile(x, (2, 1))
    xp.tile(v, (2, 0, 3)); xp.tile(s, ()); xp.isin(x, v); xp.isin(v, x)
    xp.isin(s, v); xp.isin(v, 1); xp.isin(1, v); xp.searchsorted(xp.sort(v), x)
    xp.searchsorted(xp.sort(v), s, side='right'); xp.searchsorted(xp.sort(v), 1); xp.clip(x, min=y)
    xp.clip(x, max=s); xp.clip(x, min=1, max=2); xp.clip(s); xp.round(x); xp.round(s)
    xp.linalg.diagonal(x, offset=-1); xp.linalg.diagonal(x, offset=9); xp.linalg.trace(x)
    xp.linalg.trace(x, offset=1, dtype=xp.complex128); xp.linalg.outer(v, v[1:])
    xp.linalg.cross(xp.stack([x, y, x], axis=-2), xp.stack([v[:1], v[1:2], v[2:3]]), axis=-2)
    xp.vecdot(x, y); xp.linalg.vecdot(x, y[:1, ...], axis=-2); xp.tensordot(v, x, axes=0)
    xp.tensordot(x, y, axes=3); xp.linalg.tensordot(x, y, axes=((0, -1), (0, 2)))
    xp.linalg.vector_norm(x); xp.linalg.vector_norm(x, axis=(2, 0), keepdims=True, ord=1)
    xp.linalg.vector_norm(s); xp.linalg.vector_norm(x, axis=-2, ord=0)
    xp.linalg.matrix_norm(x, keepdims=True)
"""
STANDARD_WAITING = """
    xp.nonzero(x); xp.nonzero(v); xp.take(v, i); xp.take(x, i - 1, axis=-2); xp.repeat(v[:3], i)
    xp.take_along_axis(x, i[None, :, None] - 1, axis=1); xp.repeat(x, i[1:2], axis=-1)
    xp.unique_all(x); xp.unique_all(s); xp.unique_counts(x); xp.unique_inverse(x)
    xp.sort(xp.unique_values(x)); xp.searchsorted(v, x, sorter=xp.argsort(v))
"""
WIDER = """
    xp.zeros_like(x, shape=(2, 0)); xp.full_like(x, s); xp.tril(v); xp.meshgrid(x, s)
    xp.diagonal(x, 1, -1, 0); xp.trace(x); xp.squeeze(x[:1]); xp.permute_dims(x); xp.tile(x, 2)
    xp.concat([v, i]); xp.stack([v, v], 1, dtype='c16'); xp.diff(x, 1, 1, 0, s); xp.round(x, 1)
    xp.round(x, -1); xp.clip(x, -1000, 1000); xp.roll(x, (1, 2)); xp.isin(i, v, invert=True)
    xp.take(x, 5 * i - 4, mode='wrap'); xp.take(x, 5 * i - 4, 1, mode='clip')
    xp.take(v, 1, mode='clip'); xp.repeat(s, 2, 0)
"""
WIDER_WAITING = """
    xp.take(x, [[1], [0]], 0); xp.take(v, []); xp.take(s, [0, -1]); xp.repeat(v[:2], [0, 2])
    xp.take_along_axis(x, i, None); xp.isin(x, [1, 2]); xp.take(v, [True, False])
    xp.where(x); xp.where(v > 0)
"""
METHODS = """
    x.conjugate(); x.cumsum(); x.cumprod(1); x.flatten(); x.ravel(); x.swapaxes(0, -1); x.real
    x.imag; x.diagonal(); x.trace(1); x.squeeze(); x.repeat(2, 1); x.clip(1, 2); x.round(1)
    x.take([0], 1); x.nonzero(); v.dot(v); x.argsort(stable=True); x.max(1); x.any()
"""
CREATION = """
    xp.arange(5); xp.arange(0); xp.arange(3, -8, -4); xp.arange(2, 1); xp.arange(0.5, 2, 0.3)
    xp.arange(1, step=0.25); xp.arange(2**62, 2**62 + 9, 4); xp.arange(4, dtype=xp.float32)
    xp.arange(250, 256, dtype=xp.uint8); xp.arange(5, 0, -2, dtype=xp.uint8); xp.arange(0, 1, 2**70)
    xp.arange(2**64 - 3, 2**64, dtype=xp.uint64); xp.linspace(0, 1, 7); xp.linspace(2, 3, 1)
    xp.linspace(2, 3, 0); xp.linspace(1, -1j, 4, endpoint=False); xp.eye(2, 3, k=-1)
    xp.linspace(-3, 4, 5, dtype=xp.int64); xp.linspace(0, 1, num=3, dtype=xp.float32)
    xp.arange(0, 1, np.inf); xp.arange(0, -1e-300, -1e300); xp.arange(1, 0, np.inf)
    xp.full((2,), True); xp.full((), 1j); xp.eye(0); xp.eye(2, k=5, dtype=xp.bool)
    xp.arange(start=1, stop=4); xp.linspace(start=0, stop=1, num=3)
"""
BAD = """
    xp.arange(0, 1, 0); xp.arange(np.nan); xp.arange(np.inf); xp.linspace(0, 1, -1)
    xp.linspace(0, 1, 2.0); xp.meshgrid(v, indexing='z'); xp.concat([]); xp.concat([x, v])
    xp.concat([s, s]); xp.concat([x, y], axis=3); xp.concat([v], dtype=int); xp.stack([x, v])
    xp.stack([]); xp.stack([v], axis=2); xp.concat([v, v], out=v); xp.diff(s); xp.diff(v, n=-1)
    xp.diff(x, prepend=v); xp.expand_dims(v, 2); xp.expand_dims(v, (0, 0)); xp.flip(x, (0, -3))
    xp.moveaxis(x, (0, 1), 0); xp.permute_dims(x, (0, 1)); xp.reshape(v, (3,)); xp.squeeze(x, 0)
    xp.squeeze(x, 5); xp.unstack(s); xp.repeat(v, -1); xp.repeat(v, i); xp.repeat(v[:3], -i)
    xp.repeat(v, v); xp.roll(x, (1, 2), (0, 1, 2)); xp.roll(v, 1, 1); xp.tile(v, -1)
    xp.broadcast_arrays(v, i); xp.nonzero(s); xp.take(v, i + 9); xp.take(v, v); xp.take(v[:0], i)
    xp.take(v, i, mode='x'); xp.take(v, i + 9, out=v[:3]); xp.take(v, i, out=v)
    xp.take_along_axis(x, i); xp.take_along_axis(v, v, 0); xp.take_along_axis(v, i - 9, 0)
    xp.searchsorted(x, v); xp.searchsorted(v, v, side='x'); xp.searchsorted(v, v, sorter=i)
    xp.clip(v, i, 2); xp.round(v, 0.5); xp.diagonal(v); xp.diagonal(x, 0, 1, 1)
    xp.linalg.diagonal(v); xp.linalg.trace(v); xp.linalg.outer(x, v); xp.linalg.cross(v, v)
    xp.vecdot(v, v[:1]); xp.vecdot(s, s); xp.tensordot(x, v, axes=1); xp.matrix_transpose(v)
    xp.linalg.matrix_norm(v); xp.linalg.vector_norm(x, axis=(0, 0)); xp.astype(v, 'no')
    xp.where(v, v); xp.where(s)
"""


def listed(*tables):
    return re.split(r"\s*[;\n]\s*", "".join(tables).strip())


def operands(rng, dtype="float64", shape=(2, 3, 4)):
    """They have repeats and zeros."""
    pool = np.append(random(rng, 5, dtype), np.arange(3).astype(dtype))
    shapes = {"x": shape, "y": shape, "v": 5, "s": ()}
    found = {name: np.asarray(rng.choice(pool, each)) for name, each in shapes.items()}
    return found | {"i": rng.permutation(3)}


def run(call, xp, given, put=np.copy):
    return eval(call, {"xp": xp, "np": np}, {name: put(x) for name, x in given.items()})


def assert_close(actual, expected, get=sk.DeviceArray.get):
    if isinstance(expected, tuple | list):
        assert isinstance(actual, tuple)
        assert getattr(actual, "_fields", ()) == getattr(expected, "_fields", ())
        for pair in zip(actual, expected, strict=True):
            assert_close(*pair, get)
        return
    actual = get(actual)
    expected = np.from_dlpack(expected) if hasattr(expected, "_array") else np.asarray(expected)
    if expected.dtype.kind in "fc":
        tolerance = 30 * np.finfo(expected.dtype).eps
        np.testing.assert_allclose(actual, expected, tolerance, tolerance, strict=True)
    else:
        assert_same(actual, expected)


@pytest.mark.parametrize("call", listed(STANDARD, STANDARD_WAITING, WIDER, WIDER_WAITING, METHODS))
def test_against_numpy(call, rng):
    dtypes = sample(gpu=["bool", "uint8", "float32", "complex128"], standin=["float64"], cpu=DTYPES)
    shapes = [(2, 3, 4), (3, 2, 0), (1, 5, 1), (0, 2, 3), (2, 7, 9)]
    layouts = sample(gpu=list(LAYOUTS), standin=["c", "reversed", "batch last"])
    compared = 0
    for dtype in dtypes:
        for shape in shapes:
            given, layout = operands(rng, dtype, shape), rng.choice(layouts)
            try:
                expected = run(call, np, given)
            except (TypeError, ValueError, IndexError):
                continue
            if not (dtype == "bool" and "round" in call):  # NumPy gives float16
                assert_close(run(call, sk, given, LAYOUTS[layout]), expected)
                compared += 1
    assert compared


@pytest.mark.parametrize("call", listed(STANDARD, STANDARD_WAITING))
def test_against_the_standard(call, rng):
    strict = pytest.importorskip("array_api_strict")
    for dtype in sample(gpu=["uint8", "float32", "complex128"], standin=["float64"]):
        given = operands(rng, dtype)
        try:
            expected = run(call, strict, given, strict.asarray)
        except TypeError:  # the standard leaves that dtype out
            continue
        assert_close(run(call, sk, given, sk.asarray), expected)


@pytest.mark.parametrize("call", listed(STANDARD, STANDARD_WAITING, WIDER, WIDER_WAITING))
def test_numpys_functions_reach_ours(call, rng):
    given = operands(rng)
    assert_close(run(call, np, given, sk.asarray), run(call, np, given))


@pytest.mark.parametrize("call", listed(CREATION))
def test_creation(call):
    expected = run(call, np, {})
    expected = expected.astype(int) if expected.dtype == object else expected
    assert_close(run(call, sk, {}), expected)


@pytest.mark.parametrize("call", listed(BAD))
def test_bad_input_raises_numpys_error_and_writes_nothing(call, rng):
    given = operands(rng)
    errors = (np.exceptions.AxisError, IndexError, ValueError, TypeError, ZeroDivisionError)
    with pytest.raises(errors) as theirs:
        run(call, np, given)
    ours = {name: sk.asarray(x) for name, x in given.items()}
    with pytest.raises(next(each for each in errors if theirs.errisinstance(each))):
        run(call, sk, ours, sk.asarray)
    for name, x in ours.items():
        assert_same(x, given[name])


def test_python_numbers_take_the_precision_of_the_array():
    x = sk.asarray([0.1, 0.7], "float32")
    assert sk.isin(x, 0.1).tolist() == [True, False]
    assert sk.isin(0.7, x).item()
    assert (sk.searchsorted(x, 0.7).item(), sk.searchsorted(x, 0.1, side="right").item()) == (1, 1)


def test_where_is_explained_as_its_kernel_is():
    x = sk.ones(3)
    assert sk.explain(sk.where, x > 0, x, 0).route == sk.explain(sk.add, x, x).route


def test_special_values_in_sets():
    host = np.array([np.nan, -0.0, np.inf, 0.0, np.nan, -np.inf, 1.0, 1.0])
    for call in ["xp.unique_all(x)", "xp.isin(x, x)", "xp.searchsorted(xp.sort(x), x)"]:
        assert_close(run(call, sk, {"x": host}, sk.asarray), run(call, np, {"x": host}))
    assert_close(np.unique(sk.asarray(host), True, True, True), np.unique(host, True, True, True))
    signed, unsigned = sk.asarray([-1, 2**62, 2**62 + 1]), sk.asarray([2**64 - 1, 2**62], "u8")
    assert sk.isin(signed, unsigned).tolist() == [False, True, False]


def test_matrix_rank():
    x = np.array([np.diag([1, 1e-3, 0]), np.eye(3), np.zeros((3, 3))])
    for options in "", "rtol=0.01", "tol=2", "rtol=x[:, 0, 0] / 9", "hermitian=True":
        for each in x, x[:0]:
            call = f"xp.linalg.matrix_rank(x, {options})"
            assert_close(run(call, sk, {"x": each}, sk.asarray), run(call, np, {"x": each}))


# Each has one call of one function, whose operands need no operator or index of their own library.
SIMPLE = listed("""
    xp.zeros_like(x); xp.tril(x); xp.meshgrid(v, v); xp.astype(x, 'float32'); xp.flip(x)
    xp.broadcast_arrays(x, y); xp.reshape(x, (-1,)); xp.unstack(x); xp.concat([x, y]); xp.round(x)
    xp.stack((x, y)); xp.diff(x, append=y); xp.repeat(v, 2); xp.roll(x, 1); xp.tile(v, 2)
    xp.isin(x, v); xp.clip(x, 0, y); xp.vecdot(v, v); xp.linalg.trace(x); xp.nonzero(x)
    xp.take(v, i); xp.take(v, [1, 0]); xp.unique_all(x); xp.linalg.vector_norm(x)
""")


@pytest.mark.parametrize("name", ["numpy", *kinds.available()])
def test_results_are_of_the_callers_kind(name, rng):
    given = operands(rng)
    with contextlib.ExitStack() as blocks:
        if name == "pycuda":
            context = blocks.enter_context(kinds.pycuda_context("autoprimaryctx"))
            blocks.enter_context(kinds.made_current(context))
        kind = None if name == "numpy" else kinds.Kind(name)
        put, get = (kind.put, kind.get) if kind else (np.copy, np.asarray)
        for call in SIMPLE:
            assert_close(run(call, sk, given, put), run(call, np, given), get)


def test_out(rng):
    given = operands(rng)
    calls = ["concat([v, i]", "stack([v, v]", "take(x, i", "round(x, 1", "round(x", "trace(x"]
    for call in [*calls, "clip(x, 0, 1", "vecdot(x, y"]:
        expected = run(f"xp.{call})", np, given)
        for put in sk.asarray, np.copy:
            out = put(np.full_like(expected, np.nan))
            ours = {name: put(x) for name, x in given.items()}
            assert run(f"xp.{call}, out=out)", sk, ours | {"out": out}, lambda x: x) is out
            assert_close(out, expected, sk.asnumpy)


def test_on_a_stream(rng):
    given, stream = operands(rng), sk.Stream()
    for call in SIMPLE:
        with sk.Stream():
            ours = {name: sk.asarray(x).copy() for name, x in given.items()}
        found = run(call[:-1] + ", stream=stream)", sk, ours | {"stream": stream}, lambda x: x)
        assert_close(found, run(call, np, given))


@pytest.mark.parametrize("call", listed(STANDARD, WIDER))
def test_a_graph_holds_what_needs_no_wait(call, rng):
    ours, given = {name: sk.asarray(x) for name, x in operands(rng).items()}, operands(rng)
    with sk.Graph() as graph:
        found = run(call, sk, ours, lambda x: x)
    for name, x in given.items():
        ours[name][...] = x
    graph.launch()
    assert_close(found, run(call, np, given))


@pytest.mark.parametrize("call", listed(STANDARD_WAITING))
def test_a_graph_refuses_a_wait(call, rng):
    ours = {name: sk.asarray(x) for name, x in operands(rng).items()}
    with sk.Graph(), pytest.raises(RuntimeError, match=r"(?i)graph"):
        run(call, sk, ours, lambda x: x)


@pytest.mark.standin
def test_on_a_second_device(rng):
    def get(x):
        assert x.device == sk.Device(1)
        return x.get()

    given = operands(rng)
    for call in listed(STANDARD, STANDARD_WAITING, WIDER, WIDER_WAITING, METHODS):
        found = run(call, sk, given, lambda x: sk.asarray(x, device=1))
        assert_close(found, run(call, np, given), get)
