"""The rules for every array function, as they hold for those that are one kernel."""

from functools import partial

import numpy as np
import pytest
from support import devices, kinds
from support.arrays import LAYOUTS, assert_same, poisoned, random
from support.problems import sample
from support.streaming import assert_same_bits, streamed

import skcuda_c as sk

# Each takes one float32 stack.
CALLS = {
    "maximum": partial(sk.maximum, np.float32(0.25)),
    "sum of few": partial(sk.sum, axis=1),
    "sum of many": partial(sk.sum, axis=(1, 2), keepdims=True),
    "var": partial(sk.var, axis=-1),
    "argmax": partial(sk.argmax, axis=1),
    "cumulative_sum": partial(sk.cumulative_sum, axis=2, include_initial=True),
    "sort": partial(sk.sort, axis=1, descending=True),
    "argsort": sk.argsort,
}
every_call = pytest.mark.parametrize("name", CALLS)


def split(name, x):
    """The function, its arguments and its keywords, for those that take them apart."""
    call = partial(CALLS[name])
    return call.func, (*call.args, x), call.keywords


@pytest.mark.parametrize("seed", devices.seeds(120, 30))
def test_random_broadcasts_and_layouts(seed):
    rng = np.random.default_rng(seed)
    dtype = sample(["int8", "float16", "float32", "complex64", "complex128"], ["int8", "complex64"])
    dtype = dtype[seed % len(dtype)]
    layouts = [layout for name, layout in LAYOUTS.items() if name != "misaligned"]
    for _ in range(8):
        shape = rng.choice([0, 1, 2, 3, 4, 6, 16, 33], rng.integers(5), p=[0.02, *[0.14] * 7])
        shape = shape[1:] if shape.prod() > 30_000 else shape
        shapes = [np.where(rng.random(shape.size) < 0.2, 1, shape) for _ in range(3)]
        inputs = [
            random(rng, tuple(own[rng.integers(2) :]), each)
            for own, each in zip(shapes, ["bool", dtype, dtype], strict=True)
        ]
        condition, x, y, out = (
            layouts[rng.integers(len(layouts))](each)
            for each in (*inputs, poisoned(tuple(shape), dtype))
        )
        assert_same(sk.where(condition, x, y), np.where(*inputs))
        assert sk.add(x, y, out=out) is out
        assert_same(out, np.broadcast_to(np.add(*inputs[1:]), out.shape))


@pytest.mark.parametrize("layout", sample(list(LAYOUTS), ["misaligned"]))
def test_out_of_another_dtype_in_each_layout(rng, layout):
    x, y = random(rng, (5, 6, 7), "complex64"), random(rng, (6, 7), "float32")
    out = LAYOUTS[layout](poisoned(x.shape, "complex128"))
    assert_same(sk.subtract(LAYOUTS[layout](x), LAYOUTS[layout](y), out), (x - y).astype(complex))


def test_many_axes_that_do_not_merge(rng):
    x, y = (random(rng, (2,) * 11, "complex64") for _ in range(2))
    assert_same(LAYOUTS["padded"](x) + LAYOUTS["fortran"](y), x + y)


@pytest.mark.parametrize(
    "statement",
    [
        "xp.add(x, x.T, out=x)",
        "xp.add(x[1:], x[:-1], out=x[1:])",
        "xp.add(x[0], x[:, :1], out=x)",
        "xp.add(x, 1, out=x[::-1, ::-1])",
        "xp.add(x[3, 3, ...], x, out=x)",
        "xp.abs(x[::-1].real, out=x.imag)",
    ],
)
def test_an_overlapping_out_gets_what_a_new_one_would(rng, statement):
    x = random(rng, (70, 70), "complex64")
    array = sk.asarray(x.copy())
    eval(statement, {"xp": np, "x": x})
    eval(statement, {"xp": sk, "x": array})
    assert_same(array, x)


def test_out_may_be_the_conjugate_of_an_input(rng):
    x = random(rng, (40, 40), "complex64")
    array = sk.asarray(x.copy())
    sk.add(array, 1j, out=array.mH.mT)
    assert_same(array, (x + np.complex64(1j)).conj())


def test_a_result_keeps_the_order_on_which_its_inputs_agree(rng):
    x = random(rng, (3, 4, 5), "complex64")
    fortran, last = LAYOUTS["fortran"](x), LAYOUTS["batch last"](x)
    for result, strides in [
        (fortran + fortran, fortran.strides),
        (last + 1, last.strides),
        (last + sk.asarray(x[0, 0]), last.strides),
        (fortran + last, x.strides),
        (fortran.copy(), x.strides),
        (sk.add(np.asfortranarray(x), 1), x.strides),
    ]:
        assert result.strides == strides
    assert_same(sk.add(np.asfortranarray(x), last), x + x)


@every_call
@pytest.mark.parametrize("kind", [kind for kind in kinds.available() if kind != "pycuda"])
def test_results_are_of_the_callers_kind(rng, name, kind):
    x, kind = random(rng, (4, 5, 6), "float32"), kinds.Kind(kind)
    on_host = CALLS[name](x)
    assert type(on_host) is np.ndarray
    assert_same(kind.get(CALLS[name](kind.put(x))), on_host)


@every_call
@pytest.mark.parametrize("shape", [(2100, 6, 6), (41, 3, 700), (13, 1, 33_000)])
def test_chunks_give_the_same_bits(rng, name, shape):
    x = random(rng, shape, "float32")
    function, arguments, keywords = split(name, x)
    room = x.nbytes * 3 // 4 * (4 if name == "argsort" else 1)
    assert_same_bits(streamed(room, function, *arguments, **keywords), CALLS[name](sk.asarray(x)))


@every_call
@pytest.mark.parametrize("layout", ["fortran", "reversed", "every other"])
def test_chunks_of_any_layout(rng, name, layout):
    x = rng.integers(-9, 9, (2100, 8, 4)).astype("float32")
    host = {
        "fortran": np.asfortranarray(x),
        "reversed": np.flip(np.flip(x).copy()),
        "every other": x.repeat(2, 0)[::2],
    }
    function, arguments, keywords = split(name, host[layout])
    actual = streamed(x.nbytes // 2, function, *arguments, **keywords)
    np.testing.assert_allclose(actual, CALLS[name](x), 1e-5)


@every_call
def test_progress_and_explain(rng, name):
    x = random(rng, (4, 5, 6), "float32")
    assert_same(CALLS[name](x, progress=True), CALLS[name](x))
    function, arguments, keywords = split(name, sk.asarray(x))
    routine = sk.explain(function, *arguments, **keywords).routine
    assert ("numpy" in routine.lower()) == (devices.kind() == "cpu")


@every_call
@pytest.mark.parametrize("shape", [(4, 5, 6), (2, 1, 33_000)])
def test_a_graph_repeats_the_call(rng, name, shape):
    array = sk.zeros(shape, "float32")
    with sk.Graph() as graph:
        result = CALLS[name](array)
    for _ in range(2):
        array[...] = random(rng, shape, "float32")
        graph.launch()
        assert_same_bits(result, CALLS[name](array))


def test_negative_powers_of_integers_are_refused_before_any_write():
    x = sk.asarray(np.int64([2, 3]))
    for exponent in -1, sk.asarray(np.int64([2, -1])):
        with pytest.raises(ValueError, match="negative integer powers"):
            x **= exponent
    assert_same(x, np.int64([2, 3]))
    with pytest.raises(RuntimeError, match="negative exponents"), sk.Graph():
        x**x


@pytest.mark.parametrize(
    ("call", "error"),
    [
        ("xp.add(x, x.T)", ValueError),
        ("xp.add(x, x, out=x[0])", ValueError),
        ("xp.add(x, x, out=xp.broadcast_to(x[0], (2, 3)))", ValueError),
        ("xp.add(x, 1j, out=x)", TypeError),
        ("xp.add(x, x, dtype='int32')", TypeError),
        ("xp.add(x, 'a')", TypeError),
        ("xp.add(x, None)", TypeError),
        ("xp.add(x)", TypeError),
        ("xp.sqrt(x, [0, 0, 0])", TypeError),
        ("xp.floor(xp.zeros(2, 'complex64'))", TypeError),
        ("x & x", TypeError),
        ("pow(x, 2, 3)", TypeError),
    ],
)
def test_errors_are_numpys(call, error):
    for xp in np, sk:
        with pytest.raises(error):
            eval(call, {"xp": xp, "x": xp.zeros((2, 3), "float32")})


@pytest.mark.real_gpu
def test_past_two_to_the_31_elements():
    x = sk.ones((2**30 + 3, 2), "int8")
    x[-1] = np.int8([5, 6])
    assert_same((x + x)[-2:], np.int8([[2, 2], [10, 12]]))
    sums = x[::-1] + sk.asarray(np.int8([1, 2]))
    assert_same(sums[:: 2**30 + 2], np.int8([[6, 8], [2, 3]]))
    assert sk.sum(sums).item() == 5 * (2**30 + 3) + 9
