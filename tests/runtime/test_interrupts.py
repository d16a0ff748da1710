"""Long calls hear Ctrl-C, and cutting their work into parts changes no bit."""

import contextlib
import functools
import signal
import threading

import numpy as np
import pytest
from support import devices, faults
from support.streaming import assert_same_bits, leaves, room

import skcuda_c as sk
from skcuda_c import linalg

LAUNCHES = "cuLaunchKernel", "cuLaunchCooperativeKernel"


@contextlib.contextmanager
def in_small_parts():
    """Every part is as small as it can be, and signals are handled before each."""
    usual = sk._core._set_pace(1, 0)
    try:
        yield
    finally:
        sk._core._set_pace(*usual)


def ctrl_c():
    raise KeyboardInterrupt


@contextlib.contextmanager
def handling(action):
    before = signal.signal(signal.SIGALRM, lambda *_: action())
    try:
        yield
    finally:
        signal.signal(signal.SIGALRM, before)


@contextlib.contextmanager
def signal_in(function, action=ctrl_c):
    """The stand-in raises a signal in the next call of the function."""
    with in_small_parts(), handling(action):
        devices.standin().standin_signal_in(function.encode(), int(signal.SIGALRM))
        try:
            yield
        finally:
            devices.standin().standin_signal_in(b"", 0)


@contextlib.contextmanager
def ctrl_c_once(condition):
    """A timer's handler raises, the first time that it finds the condition true."""
    pending = [ctrl_c]
    with handling(lambda: pending and condition() and pending.pop()()):
        signal.setitimer(signal.ITIMER_REAL, 1e-3, 1e-3)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)


def counter(*functions):
    """Counts the stand-in's calls from now on."""
    before = sum(map(devices.calls, functions))
    return lambda: sum(map(devices.calls, functions)) - before


def random(*shape, dtype="float64"):
    parts = np.random.default_rng(7).standard_normal((2, *shape)) * 9
    return sk.asarray((parts[0] + 1j * parts[1] if "complex" in dtype else parts[0]).astype(dtype))


def graded(*shape, decades=12):
    """Matrices that need the careful route."""
    return sk.asarray(random(*shape).get() * np.logspace(0, -decades, shape[-1]))


def product(*shape, dtype="float64", shared=False):
    a = random(*shape, dtype=dtype)
    b = a[0] if shared else a
    return lambda: (a @ b).get()


def call(function, *operands, **options):
    return functools.partial(function, *operands, **options)


# Each is a loop of many calls of a function.
LOOPS = {
    "eig": (lambda: call(linalg.eig, random(33, 33)), "cuLaunchKernel"),
    "pinv with a status": (
        lambda: call(linalg.pinv, random(4, 65, 65), status=True),
        "cusolverDnDgesvdj",
    ),
    "pinv of host data": (lambda: call(linalg.pinv, random(4, 65, 65).get()), "cusolverDnDgesvdj"),
    "pinv": (lambda: call(linalg.pinv, random(4, 65, 65)), "cusolverDnDgesvdj"),
    "eigh": (lambda: call(linalg.eigh, random(2, 130, 130)), "cusolverDnXsyevd"),
    "qr": (lambda: call(linalg.qr, random(2, 300, 100)), "cusolverDnXgeqrf"),
    "panels": (lambda: call(linalg.det, random(2, 150, 150)), "cublasGemmStridedBatchedEx"),
    "small kernel": (lambda: call(linalg.inv, random(9_000, 3, 3)), "cuLaunchKernel"),
    "bidiagonal form": (
        lambda: call(linalg.svdvals, random(70, 67)),
        "cuLaunchCooperativeKernel",
    ),
    "integer product": (lambda: product(200, 200, dtype="int32"), "cuLaunchKernel"),
    "stack of products": (lambda: product(60_000, 3, 3), "cuLaunchKernel"),
    "sum in slices": (lambda: random(1 << 20).sum, "cuLaunchKernel"),
    "tridiagonal": (
        lambda: call(sk.sparse.solve_tridiagonal, *[np.ones(60_000 - k) for k in (1, 0, 1, 0)]),
        "cuLaunchKernel",
    ),
}


@pytest.mark.standin
@pytest.mark.parametrize("name", LOOPS)
def test_ctrl_c_ends_a_loop_early_and_leaks_nothing(name):
    make, function = LOOPS[name]
    work = make()
    expected = tuple(leaves(work()))
    before = faults.live()
    calls = counter(function)
    with pytest.raises(KeyboardInterrupt), signal_in(function):
        work()
    assert calls() == 1
    assert sk.memory.used() == before["used"]
    assert_same_bits(work(), expected)
    assert not faults.growth(before)


@pytest.mark.standin
def test_ctrl_c_ends_a_chunk_of_host_data():
    a = random(50, 129, 129).get()
    used = devices.settled_memory()
    calls = counter("cusolverDnXgesvdp")
    with room(8 << 20):
        assert 1 < sk.explain(linalg.pinv, a).chunk_shape[0] < len(a)
        with pytest.raises(KeyboardInterrupt), signal_in("cusolverDnXgesvdp"):
            linalg.pinv(a)
    assert calls() == 1
    assert sk.memory.used() == used


def launch_graph(a, stream):
    with sk.Graph() as graph:
        result = a @ a
    graph.launch(stream=stream)
    return graph, result


WAITS = {
    "get": lambda a, stream: (a @ a).get(),
    "get from another stream": lambda a, stream: sk.matmul(a, a, stream=stream).get(),
    "the device": lambda a, stream: (a @ a, sk.synchronize()),
    "a stream": lambda a, stream: (sk.matmul(a, a, stream=stream), stream.synchronize()),
    "a graph": lambda a, stream: (launch_graph(a, stream), stream.synchronize()),
    "a check": lambda a, stream: (a @ a, linalg.inv(sk.ones((1, 1)))),
}


@pytest.mark.standin
@pytest.mark.parametrize("name", WAITS)
def test_a_wait_for_long_work_hears_ctrl_c(name):
    a, stream = random(200, 200, dtype="int32"), sk.Stream()
    linalg.inv(sk.ones((1, 1)))
    waits = counter("cuStreamSynchronize", "cuCtxSynchronize", "cuMemcpyDtoHAsync")
    with pytest.raises(KeyboardInterrupt), signal_in("cuStreamQuery"):
        WAITS[name](a, stream)
    assert waits() == 0


@pytest.mark.standin
def test_abandoned_work_does_not_fail_a_later_call():
    singular, good = sk.zeros((9_000, 3, 3)), random(3, 3)
    expected = linalg.inv(good)
    with pytest.raises(KeyboardInterrupt), signal_in("cuLaunchKernel"):
        linalg.inv(singular)
    assert_same_bits(linalg.inv(good, stream=sk.Stream()), expected)
    with pytest.raises(linalg.LinAlgError, match="2 of 2"):
        linalg.inv(singular[:2], stream=sk.Stream())
    sk.synchronize()
    assert_same_bits(linalg.inv(good), expected)


@pytest.mark.standin
def test_a_call_that_returns_at_once_does_not_start_to_wait():
    a = random(20_000, 3, 3)
    linalg.inv(a)
    waits, launches = counter("cuStreamQuery", "cuStreamSynchronize"), counter(*LAUNCHES)
    with in_small_parts():
        linalg.inv(a, status=True)
    assert launches() > 1
    assert waits() == 0


@pytest.mark.standin
def test_a_short_call_does_not_poll():
    a = random(16, 3, 3)
    sk.synchronize()
    polls = counter("cuStreamQuery")
    linalg.inv(a).get()
    assert polls() == 0


@pytest.mark.standin
def test_a_handler_may_call_us_and_change_the_context():
    a = random(4, 65, 65)
    expected, inner = linalg.svd(a), []
    calls = counter("cusolverDnDgesvdj")

    def meddle():
        inner.extend([calls(), linalg.svd(a[:2])])
        with pytest.raises(linalg.LinAlgError):
            linalg.inv(np.zeros((2, 2)))
        devices.driver("cuCtxSetCurrent", None)

    with signal_in("cusolverDnDgesvdj", meddle):
        assert_same_bits(linalg.svd(a), expected)
    assert inner[0] == 1
    assert_same_bits(inner[1], tuple(x[:2] for x in expected))


@pytest.mark.standin
def test_only_the_main_thread_listens():
    a, results = random(20_000, 3, 3), []
    expected = linalg.inv(a)
    polls = counter("cuStreamQuery")
    with in_small_parts():
        thread = threading.Thread(target=lambda: results.append(linalg.inv(a)))
        thread.start()
        thread.join()
    assert polls() == 0
    assert_same_bits(results[0], expected)


@pytest.mark.standin
@pytest.mark.parametrize("function", ["cuMemcpyHtoDAsync", "cuMemcpyDtoHAsync"])
def test_ctrl_c_ends_a_large_copy(function):
    a = np.ones(128 << 20, "uint8")
    used = devices.settled_memory()
    copies = counter(function)
    with pytest.raises(KeyboardInterrupt), signal_in(function):
        sk.asarray(a).get()
    assert copies() <= 8  # of 16 blocks
    assert sk.memory.used() == used


def replayed(function, a):
    function(a)
    with sk.Graph() as graph:
        result = function(a, status=True)
    graph.launch()
    return result


def graded_and_plain(*shape):
    return sk.asarray(np.stack([graded(*shape).get(), random(*shape).get()] * 2))


CUTS = {
    "small kernel": lambda: call(linalg.inv, random(9_000, 3, 3), status=True),
    "careful route": lambda: call(linalg.svd, graded(3_000, 3, 3)),
    "long careful route": lambda: call(linalg.svdvals, graded(33_000, 2)),
    "long careful route in a graph": lambda: call(
        replayed, linalg.svdvals, graded_and_plain(33_000, 2)
    ),
    "uneven rows": lambda: call(linalg.slogdet, graded(40, 70, 70).mT),
    "uneven rows, scaled back": lambda: call(linalg.lu_factor, graded(40, 70, 70, decades=280).mT),
    "eigenvectors": lambda: call(linalg.eig, random(2, 33, 33)),
    "general QR": lambda: call(linalg.qr, random(40, 35, 33)),
    "blocks that share a matrix": lambda: call(linalg.svdvals, random(70, 67, dtype="complex64")),
    "one block for each matrix": lambda: call(linalg.svdvals, random(3, 66, 65)),
    "many sides": lambda: call(linalg.lstsq, random(40, 35), random(40, 70)),
    "integer product": lambda: product(200, 200, dtype="int32"),
    "stack of products": lambda: product(60_000, 3, 3),
    "shared factor": lambda: product(3_000, 12, 12, shared=True),
    "sum in slices": lambda: random(2, 1 << 18).sum,
}


@pytest.mark.gpu
@pytest.mark.parametrize("name", CUTS)
def test_more_launches_give_the_same_bits(name):
    work = CUTS[name]()
    is_counted = devices.kind() == "standin"
    launches = counter(*LAUNCHES * is_counted)
    expected = work()
    usual = launches()
    with in_small_parts():
        assert_same_bits(work(), expected)
    assert launches() > 2 * usual or not is_counted


@pytest.mark.real_gpu
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("shape", [(1, 2000, 700), (5, 1000, 300), (140, 400, 70)])
def test_a_reduction_can_stop_after_any_step(dtype, shape):
    a, b = random(*shape, dtype=dtype), random(*shape[:2], 600, dtype=dtype)
    expected = linalg.lstsq(a, b)
    with in_small_parts():
        assert_same_bits(linalg.lstsq(a, b), expected)


@pytest.mark.real_gpu
def test_ctrl_c_ends_a_call_of_many_seconds():
    a, function = random(3000, 130, 130), linalg.pinv
    expected = function(a[:2])
    used = devices.settled_memory()
    # Only a handler that runs during the call finds its workspace beside the results.
    busy = used + 1500 * sum(x.nbytes for x in leaves(expected)) + (64 << 20)
    with pytest.raises(KeyboardInterrupt), ctrl_c_once(lambda: sk.memory.used() > busy):
        function(a)
    assert sk.memory.used() == used
    np.testing.assert_allclose(leaves(function(a[:2]))[0], leaves(expected)[0])


def with_bad_matrices():
    a = random(5, 7, 3, 3).get()
    a[2, 3] = a[4, 0] = 0
    return a


ON_CPU = {
    "solve": lambda: call(linalg.solve, with_bad_matrices(), np.ones(3), status=True),
    "lstsq": lambda: call(linalg.lstsq, random(2, 3, 5, 4), random(3, 5, 2)),
    "spectral norm": lambda: call(linalg.norm, random(4, 5, 3, 2), 2, (2, 0)),
    "product": lambda: call(sk.matmul, random(2, 1, 4, 5), random(3, 5, 2), alpha=2),
    "vectors": lambda: call(sk.matmul, random(5, dtype="int8"), random(3, 5, 2, dtype="int8")),
    "integer product": lambda: product(6, 6, dtype="int16"),
    "chain": lambda: call(sk.matmul_chain, [random(3, 4, 5), random(5, 2), random(2, 1, 2, 3)]),
    "transform": lambda: call(sk.fft.rfftn, random(4, 3, 6, 2), s=(8, 4), axes=(0, 2)),
}


@pytest.mark.deviceless
@pytest.mark.parametrize("name", ON_CPU)
def test_parts_on_the_cpu_device_give_the_same_bits(name):
    work = ON_CPU[name]()
    expected = work()
    with in_small_parts():
        assert_same_bits(work(), expected)


@pytest.mark.deviceless
def test_failures_are_counted_over_all_parts():
    with in_small_parts(), pytest.raises(linalg.LinAlgError, match=r"\(2, 3\).*2 of 35"):
        linalg.inv(with_bad_matrices())


@pytest.mark.deviceless
@pytest.mark.parametrize("shift", [0, 1])
def test_parts_do_not_overwrite_their_inputs(shift):
    x = random(6, 4, 4, dtype="int64").get()
    a, out = x[:5], x[shift:][:5]
    expected = 3 * (a @ a) + out
    with in_small_parts():
        assert_same_bits(sk.matmul(a, a, out, alpha=3, beta=1), expected)


@pytest.mark.deviceless
@pytest.mark.parametrize("is_product", [True, False])
def test_ctrl_c_ends_a_stack_on_the_cpu_device(is_product):
    a = np.ones((50_000, 2, 2), "complex128")
    out = np.zeros_like(a)
    with in_small_parts(), pytest.raises(KeyboardInterrupt), ctrl_c_once(lambda: out[0, 0, 0]):
        sk.matmul(a, a, out) if is_product else sk.fft.fft2(a, out=out)
    assert not out[len(out) // 2 :].any()


@pytest.mark.deviceless
def test_numpy_gets_a_long_stack_in_parts(monkeypatch):
    counts = []
    monkeypatch.setattr(np.linalg, "eig", lambda a: (counts.append(len(a)), ctrl_c()))
    with pytest.raises(KeyboardInterrupt):
        linalg.eig(np.broadcast_to(np.eye(100), (300, 100, 100)))
    assert counts[0] < 10
