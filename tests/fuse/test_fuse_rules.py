"""A fused function is an operation like any other, and its formula means what NumPy's does."""

import concurrent.futures
import gc
import pickle
import weakref

import numpy as np
import pytest
from support import devices
from support.arrays import DTYPES, LAYOUTS, poisoned, random
from support.fusing import assert_close, assert_kernels, assert_one_kernel, check, vectorized
from support.problems import compiles_more, sample
from support.streaming import assert_same_bits, streamed

import skcuda_c as sk

SIGNATURE = "(n,n),(n)->(n,n),(n)"


@sk.fuse(SIGNATURE)
def whole(a, x):
    y = np.linalg.solve(a, x)
    return a.T + np.outer(y, x), y[::-1]


@sk.fuse(SIGNATURE)
def pieces(a, x):
    y = np.cumsum(np.linalg.solve(a, x) * 2)
    return a.T + np.outer(y, x), y[::-1]


both = pytest.mark.parametrize("function", [whole, pieces], ids=["whole", "pieces"])


def operands(rng, stack=(37,), other=None):
    a = random(rng, (*stack, 3, 3), "complex128") + 4 * np.eye(3)
    return a, random(rng, (*(stack if other is None else other), 3), "complex128")


def expected(function, *args):
    return vectorized(function.signature, function.__wrapped__, *args)


# ---- The call ----


@both
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(rng, function, layout):
    args = operands(rng, (5, 7))
    results = function(*args)
    assert_close(results, expected(function, *args))
    given = [LAYOUTS[layout](x) for x in args]
    out = tuple(LAYOUTS[layout](poisoned(x.shape, x.dtype)) for x in results)
    returned = function(*given, out=out)
    assert all(x is y for x, y in zip(returned, out, strict=True))
    assert_same_bits(out, results)
    assert_same_bits(tuple(given), args)


@both
@pytest.mark.parametrize(
    "stacks", [((4, 1), (5,)), ((), ()), ((1,), (6,)), ((2, 1, 2, 1, 3), (2, 1, 2, 1))], ids=str
)
def test_stacks_broadcast(rng, function, stacks):
    args = operands(rng, *stacks)
    assert_close(function(*args), expected(function, *args))
    assert_close(function(*map(sk.asarray, args)), expected(function, *args))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_shared_operand_in_any_layout(rng, layout):
    a, x = operands(rng, (), (6,))
    assert_close(whole(LAYOUTS[layout](a), x), expected(whole, a, x))


@both
def test_empty_stacks(rng, function):
    (a, x), status = function(*operands(rng, (0, 1), (4,)), status=True)
    assert (a.shape, x.shape, status.shape) == ((0, 4, 3, 3), (0, 4, 3), (0, 4))


def test_empty_axes():
    def formula(a, x):
        return a @ x, a * 2, x.sum() + 1, np.concatenate([x, a.sum(1)]), np.linalg.det(a[:0])

    check("(m,n),(n)", formula, np.ones((4, 2, 0)), np.ones((4, 0)))


@both
def test_out_may_overlap_the_arguments(rng, function):
    a, x = operands(rng, (70,))
    results = function(a, x)
    for place in (sk.asarray, np.array):
        given = place(a.copy()), place(x.copy())
        assert_same_bits(function(*given, out=given), results)
        given = place(a.copy()), place(x.copy())
        assert_same_bits(function(*given, out=(given[0].swapaxes(1, 2), given[1][::-1])), results)
        longer = place(np.concatenate([a, a[:1]]))
        function(longer[:-1], x, out=(longer[1:], place(x.copy())))
        assert_same_bits(longer[1:], results[0])


@pytest.mark.parametrize("n", sample(gpu=[3, 70, 300], standin=[3, 70]))
def test_results_may_swap_places_with_the_arguments(rng, n):
    a, b = rng.normal(size=(2, 3, n, n))
    given = sk.asarray(a.copy()), sk.asarray(b.copy())
    sk.fuse("(n,n),(n,n)")(lambda a, b: (b.T, a + b))(*given, out=given)
    assert_same_bits(given, (b.swapaxes(1, 2), a + b))


def test_out_of_another_dtype_or_on_the_host(rng):
    args = operands(rng)
    out = np.empty((37, 3, 3), "complex64"), sk.empty((37, 3), "complex64")
    whole(*map(sk.asarray, args), out=out)
    assert_same_bits(out, tuple(x.astype("complex64") for x in whole(*args)))


@both
def test_an_items_bits_do_not_depend_on_its_neighbours(rng, function):
    a, x = operands(rng, (300,))
    results = function(a, x)
    for chosen in (np.s_[7], np.s_[5:38], rng.permutation(300)):
        assert_same_bits(function(a[chosen], x[chosen]), tuple(y[chosen] for y in results))


@both
def test_streaming_progress_and_status(rng, function, capsys):
    pytest.importorskip("tqdm")
    a, x = operands(rng, (sample(gpu=200_000, standin=9000, cpu=50),))
    a[-3] = 0
    results, status = function(sk.asarray(a), sk.asarray(x), status=True)
    assert status.get().nonzero()[0].tolist() == [len(a) - 3]
    room = sample(gpu=2**24, standin=2**21)
    chunked = streamed(room, function, a, x, status=True, progress=True)
    assert_same_bits(chunked, (results, status))
    assert f"{function.__name__}: 100%" in capsys.readouterr().err
    with pytest.raises(np.linalg.LinAlgError, match=rf"index {len(a) - 3}\b.*solve"):
        streamed(room, function, a, x)


@both
def test_on_a_stream(rng, function):
    args, stream = operands(rng), sk.Stream()
    given = [sk.asarray(x, stream=stream) for x in args]
    results, _ = function(*given, stream=stream, status=True)
    assert_same_bits(tuple(sk.asnumpy(x, stream=stream) for x in results), function(*args))


def test_a_graph_keeps_the_program_its_numbers_and_its_constants(rng):
    table, x = rng.normal(size=(300, 3)), sk.zeros((5, 3))
    with sk.Graph() as graph:
        result = sk.fuse("(n),()")(lambda x, scale: table @ x * scale)(x, 2.5)
    gc.collect()
    for _ in range(2):
        x[...] = values = rng.normal(size=(5, 3))
        graph.launch()
        assert_close(result, values @ table.T * 2.5)


@both
def test_threads(rng, function):
    fresh = sk.fuse(SIGNATURE)(function.__wrapped__)
    cases = [operands(rng, (count,)) for count in range(1, 25)]
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        for args, results in zip(cases, pool.map(lambda x: fresh(*x), cases), strict=True):
            assert_same_bits(results, function(*args))


def test_other_threads_compute_while_one_traces():
    def formula(x):
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            return x, pool.submit(lambda: float(sk.asarray(np.array([7.0]))[0])).result()

    assert sk.fuse("()")(formula)(np.zeros(2))[1].tolist() == [7, 7]


def test_explain(rng):
    args = operands(rng)
    assert_one_kernel(whole, *args)
    assert_kernels(whole, args, "a thread for each item")
    assert_kernels(pieces, args, "a kernel of", "scan")
    explanation = sk.explain(whole, *args)
    if devices.kind() != "cpu":
        assert 0 < sk.explain(pieces, *args).saved < explanation.saved < 1
        assert "fused_solve" in explanation.source
        assert "bytes are saved" in repr(explanation)
    assert explanation._repr_html_()


def test_nothing_is_kept(rng):
    before, table = devices.settled_memory(), rng.normal(size=(300, 3))
    function = sk.fuse("(n),()")(lambda x, scale: table @ x * scale)
    function(np.ones((5, 3)), 1.0)
    reference = weakref.ref(function)
    del function
    assert devices.settled_memory() == before
    assert reference() is None


# ---- Tracing ----


def test_it_is_traced_once_for_each_set_of_core_shapes_dtypes_and_keywords():
    traces = []

    @sk.fuse("(n),()")
    def function(x, scale, **options):
        traces.append((x.shape, x.dtype.name, options))
        return x * scale

    for stack in [(2,), (50,), (3, 4), (), (0,)]:
        for scale in (1.0, 2.5, np.ones(stack)):
            sk.explain(function, np.ones((*stack, 3)), scale)
    assert traces == [((3,), "float64", {})]
    settings = [1, 1.0, True, 0.0, -0.0, "a", None, (1, 2), [1, 2], np.ones(2), np.ones(3), abs]
    for _ in range(2):
        sk.explain(function, np.ones((2, 4)), 1.0)
        sk.explain(function, np.ones((2, 3), "float32"), 1.0)
        for setting in settings:
            sk.explain(function, np.ones((2, 3)), 1.0, setting=setting)
    assert len(traces) == 3 + len(settings)


def test_numbers_by_position_are_data():
    def formula(x, count, scale, turn, is_on):
        return x * scale + count, np.where(is_on, turn, x[count]), count // 2

    x = np.arange(6.0).reshape(2, 3)
    function = check("(n),(),(),(),()", formula, x, 2, 0.5, 1j, False)
    source = sk.explain(function, x, 2, 0.5, 1j, False).source
    for numbers in [(-3, -1.5, 2 + 0j, True), (np.int64(1), np.array(2.0), 1j, np.False_)]:
        assert_close(function(x, *numbers), expected(function, x, *numbers))
        assert sk.explain(function, x, *numbers).source == source


def test_fused_functions_call_each_other(rng):
    inner = sk.fuse("(n),(n)")(lambda x, y, power=1: (x @ y) ** power)

    def formula(a, x):
        return inner(x, x, power=2), inner(a[:, None], a), *whole(a, x)

    a, x = operands(rng)
    right = (x * x).sum(1) ** 2, a @ a.swapaxes(1, 2), *expected(whole, a, x)
    function = sk.fuse("(n,n),(n)")(formula)
    assert_close(function(a, x), right)
    assert_one_kernel(function, a, x)


def test_it_is_named_and_pickled_as_its_formula(rng):
    assert (whole.__name__, whole.__module__, whole.signature) == ("whole", __name__, SIGNATURE)
    assert pickle.loads(pickle.dumps(whole)) is whole
    loaded = pickle.loads(pickle.dumps(sk.fuse("(n)->()")(np.sum)))
    assert_close(loaded(np.ones((2, 3))), np.full(2, 3.0))


def test_a_scripts_function_is_pickled(tmp_path):
    pytest.importorskip("cloudpickle")
    path = tmp_path / "function"
    made = f"""
        import cloudpickle, pathlib, pickle
        @sk.fuse("(n)")
        def twice(x):
            return 2 * x
        @sk.fuse("(n)")
        def outer(x):
            return twice(x) + 1
        assert pickle.loads(pickle.dumps(outer))(np.ones((1, 2))).tolist() == [[3, 3]]
        pathlib.Path({str(path)!r}).write_bytes(cloudpickle.dumps(outer))
    """
    devices.run_python(made, SKCUDA_C_DEVICE="cpu")
    assert pickle.loads(path.read_bytes())(np.ones((1, 2))).tolist() == [[3, 3]]


# ---- What a formula means ----


def test_elements_are_copies_and_slices_are_views(rng):
    def formula(a, counts):
        row, element, total = a[0], a[0, 0], counts.sum()
        old = total
        total /= 2
        element += 1
        a[0, 0], a[1, 1] = a[1, 1], a[0, 0]
        row *= 3
        counts[1] += 1.75
        counts[counts[0]] -= 1
        a[counts[2] % 3] += a[0]
        np.add.at(a, (2, 2), element)
        return a, counts, element, old, total

    check("(n,n),(n)", formula, rng.normal(size=(9, 3, 3)), rng.integers(0, 3, (9, 3)))


def test_results_that_need_no_work(rng):
    def formula(x, unused, shared):
        twice = x * 2
        return x, x, twice, twice, twice[::-1], shared, np.exp(shared), 1.5, np.eye(2), [x[0], 1]

    check("(n),(),(m)", formula, rng.normal(size=(9, 3)), np.ones(9), rng.normal(size=70))


def test_every_dtype_passes_through(rng):
    def formula(*items):
        return tuple(np.where(items[0], x[::-1], x + x) for x in items)

    args = [random(rng, (131, 3), dtype) for dtype in DTYPES]
    check(",".join(["(n)"] * len(args)), formula, *args, tolerance=0)


def test_functions_that_make_arrays(rng):
    def formula(x, xp):
        made = xp.zeros((2, 3))
        made[0] = x
        made[1, ::2] = xp.arange(2)
        filled = np.full_like(x, 2) + np.ones_like(x) * xp.linspace(0, 1, 3) @ xp.eye(3, k=1)
        return made, filled, xp.asarray([[x[0], 0], [1, x[2]]]), np.repeat(x, 2), np.tile(x, (2, 1))

    x = rng.normal(size=(5, 3))
    assert_close(sk.fuse("(n)")(formula)(x, xp=sk), vectorized("(n)", formula, x, xp=np))


def test_searches_and_repeats(rng):
    def formula(knots, x):
        sides = [
            np.searchsorted(knots[:n], x, side) for n in (0, 4, 5) for side in ("left", "right")
        ]
        return *sides, np.searchsorted(knots, 1), np.repeat(x, [2, 0, 1])

    knots, x = (rng.choice([0, 1, 2, 3, np.nan], (50, n)) for n in (5, 3))
    args = np.sort(knots), x
    assert_one_kernel(check("(k),(n)", formula, *args), *args)


@pytest.mark.parametrize("n", sample(gpu=[3, 12, 70], standin=[12]))
def test_scatters_with_repeated_indices(rng, n):
    def formula(a, places):
        a[places] += 1
        a[:, places] = a[:, places[::-1]] * 2  # the last of equal places wins
        np.add.at(a, (places[:, None], places), a[0, :6].sum())
        np.subtract.at(a[0], places, 1)
        return a

    check("(n,n),(k)", formula, rng.normal(size=(9, n, n)), rng.integers(-3, 3, (9, 6)))


def test_narrow_indices_and_long_reductions(rng):
    def formula(x, signed, unsigned):
        wrapped = np.take(x[:3], signed, mode="wrap"), np.take(x[:3], signed, mode="clip")
        extremes = x.max(), x.argmax(), x.argmin(), np.linalg.norm(x, np.inf)
        return x[signed], x[unsigned], *wrapped, *extremes, x.var(ddof=1), signed @ signed

    x = np.where(rng.random((9, 700)) < 0.001, np.nan, rng.integers(0, 3, (9, 700)))
    check("(n),(k),(k)", formula, x, random(rng, (9, 4), "int8"), random(rng, (9, 4), "uint8"))


def test_functions_take_out_in_a_formula(rng):
    def formula(a):
        b = a * 0
        np.matmul(a, a, out=b)
        a @= b
        np.sum(a, 0, out=a[0])
        z = a + 0j
        z.real = b
        z.imag += a
        return z, np.take(b, [1, 0, 2], 0, out=a)

    check("(n,n)", formula, rng.normal(size=(5, 3, 3)))


@pytest.mark.parametrize(
    "shape", sample(gpu=[(64, 64), (37, 61), (7, 64), (100, 9)], standin=[(37, 61)]), ids=str
)
def test_a_shared_matrix_times_vectors_keeps_the_items_apart(rng, shape):
    x, matrix = rng.normal(size=(45, shape[1])), rng.normal(size=shape)
    function = check("(n),(m,n)", lambda x, a: np.tanh(a @ x) @ a, x, matrix)
    results = function(x, matrix)
    x[3], x[40, 0] = np.nan, np.inf
    assert_same_bits(function(x, matrix)[4:40], results[4:40])
    assert_same_bits(function(x[5:16], matrix), results[5:16])


def test_chains(rng):
    def formula(a, x):
        return sk.matmul_chain([a, a, x]), sk.matmul_chain([x, a, a], add=x), sk.matmul_chain([a])

    a, x = rng.normal(size=(5, 3, 3)), rng.normal(size=(5, 3))
    right = np.einsum("sij,sj->si", a @ a, x), np.einsum("si,sij->sj", x, a @ a) + x, a
    assert_close(sk.fuse("(n,n),(n)")(formula)(a, x), right)


def test_a_failure_that_depends_on_no_item_fails_them_all():
    x = np.ones((3, 2))
    shared = sk.fuse("(n),(n,n)")(lambda x, a: np.linalg.inv(a) @ x)
    number = sk.fuse("(n),()")(lambda x, place: x[place])
    for call, code in [(shared(x, x[:2] * 0, status=True), 1), (number(x, 2, status=True), -1)]:
        assert np.isnan(call[0]).all()
        assert call[1].tolist() == [code] * 3


def test_a_variable_in_global_memory_is_changed_after_another_kernel(rng):
    def formula(a):
        a = a * 2
        sums = np.cumsum(a[0])
        a[1] = sums
        return a.sum(0)

    check("(m,n)", formula, rng.normal(size=(3, 60, 50)))


@compiles_more
def test_steps_that_keep_their_own_kernels(rng):
    def formula(a, x):
        ordered = np.sort(x)
        return (
            np.sort(a, None),
            np.argsort(a, 0),
            np.cumprod(a, 1),
            np.linalg.norm(a, "nuc"),
            np.linalg.matrix_rank(a).astype(int),
            np.fft.irfft(np.fft.rfft(a) * 2, axis=-1),
            np.fft.fft2(a),
            ordered,
        )

    check("(m,n),(n)", formula, rng.normal(size=(5, 3, 4)), rng.normal(size=(5, 4)))


@pytest.mark.parametrize("n", sample(gpu=[40, 130, 400], standin=[130], cpu=[130]))
def test_it_never_refuses_for_size(rng, n):
    def formula(a, x, places):
        b = np.tanh(a) / n + np.eye(n)
        b[places] += x
        return b @ b.T - a.mean(), (b * x).sum(0)[places]

    args = rng.normal(size=(2, n, n)), rng.normal(size=(2, n)), np.array([[0, 5], [-1, 7]])
    check("(n,n),(n),(k)", formula, *args)


@compiles_more
def test_more_steps_than_one_kernel_takes(rng):
    def formula(x):
        for i in range(270):
            x = x[::-1] * 0.5 + i
        return x

    check("(n)", formula, rng.normal(size=(5, 2)))


@pytest.mark.real_gpu
def test_temporaries_stay_bounded_and_a_late_failure_is_placed():
    @sk.fuse("(n),()")
    def function(x, place):
        return np.cumsum(np.outer(x, x), 1).sum(0)[place]

    count = 2**19  # whose temporaries would take 8 GiB
    x, places = sk.ones((count, 32)), sk.zeros(count, "int32")
    places[-2] = 32
    before = devices.settled_memory()
    sk.memory.trim()
    sk.memory.reset_peak()
    results, status = function(x, places, status=True)
    assert sk.memory.peak() - before < 2**30
    assert status.get().nonzero()[0].tolist() == [count - 2]
    assert (np.delete(results.get(), -2) == 32).all()


@pytest.mark.parametrize("dtype", sample(gpu=["int8", "int16", "int32"], standin=["int16"]))
def test_the_extremes_of_negated_integers(rng, dtype):
    """Some versions of ptxas lose such a sign, on an H100 and later."""

    def formula(a, b, c):
        inner = np.where(a > -b, a, -b)
        greatest, least = np.maximum(c, np.maximum(a, -b)), np.minimum(c, np.minimum(a, -b))
        return greatest, least, np.where(c > inner, c, inner), (-a).max(), (-1 * b).min()

    check("(n),(n),(n)", formula, *rng.integers(-99, 99, (3, 50, 5)).astype(dtype))
