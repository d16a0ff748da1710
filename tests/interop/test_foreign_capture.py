"""While another library captures a graph, we join it rightly, or keep out of its way."""

import contextlib
import gc
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import devices, libraries
from support.arrays import Interface, assert_same

import skcuda_c as sk
from skcuda_c.compat import fft as old_fft

pytestmark = pytest.mark.gpu

SMALL = np.array([[2.0, 1.0], [1.0, 3.0]])
REFUSED = "captur"


@pytest.fixture(params=libraries.NAMES)
def library(request):
    with libraries.opened(request.param) as opened:
        yield opened


@contextlib.contextmanager
def surviving_capture(library):
    """Checks that the library's own work, before and after the block, is replayed."""
    source, middle, target = (library.array(values) for values in (SMALL, 0 * SMALL, 0 * SMALL))
    library.assign(library.array(SMALL), source)  # loads its kernel
    gc.collect()  # of other tests' graphs, whose end would spoil a strict capture
    with library.capture():
        library.assign(middle, source)
        yield
        library.assign(target, middle)
    assert not library.read(target).any()
    library.replay()
    assert_same(library.read(target), SMALL)


CALLS = {
    "product": (2, lambda x: sk.matmul(x, x), lambda x: x @ x),
    "cublas": (200, lambda x: sk.matmul(x, x), lambda x: x @ x),
    "chain": (200, lambda x: sk.matmul_chain([x, x, x]), lambda x: x @ x @ x),
    "inverse": (2, lambda x: sk.linalg.inv(x, status=True)[0], np.linalg.inv),
    "norm": (200, lambda x: sk.linalg.norm(x, axis=0), lambda x: np.linalg.norm(x, axis=0)),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_call_on_its_arrays_is_replayed(rng, library, name):
    size, call, expect = CALLS[name]
    values = [rng.random((size, size)) + np.eye(size) for _ in range(3)]
    x, *later = map(library.array, values)
    sk.synchronize()
    used = devices.settled_memory()
    with surviving_capture(library):
        result = call(x)
    for array, host in zip(later, values[1:], strict=True):
        library.assign(x, array)
        np.testing.assert_allclose(library.read(call(x)), expect(host), rtol=1e-10)
        sk.memory.trim()
        library.replay()
        np.testing.assert_allclose(library.read(result), expect(host), rtol=1e-10)
    assert sk.memory.used() == used


def test_a_captured_kernel_outlives_its_module(library):
    source = 'extern "C" __global__ void __launch_bounds__(1) seven(double *x) { *x = 7; }'
    x, kernel = library.array(SMALL), sk.jit.Module(source, name="seven.cu").kernel("seven")
    with surviving_capture(library):
        kernel(1, 1, x)
    del kernel
    library.assign(x, library.array(SMALL))
    sk.synchronize()
    library.replay()
    assert library.read(x)[0, 0] == 7


REFUSALS = {
    "host operand": lambda x, ours: sk.matmul(x, SMALL),
    "our operand": lambda x, ours: sk.matmul(x, ours),
    "view": lambda x, ours: sk.asarray(x) + 1,
    "download": lambda x, ours: sk.asnumpy(x),
    "check for failures": lambda x, ours: sk.linalg.inv(x),
    "cusolver": lambda x, ours: sk.linalg.eigvals(x, status=True),
    "transform": lambda x, ours: sk.fft.fft(x),
    "another stream": lambda x, ours: sk.matmul(x, x, stream=sk.Stream()),
    "synchronize": lambda x, ours: sk.synchronize(),
    "trim": lambda x, ours: sk.memory.trim(),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_what_cannot_be_replayed_is_refused(library, name):
    x, ours = library.array(np.eye(200) if name == "cusolver" else SMALL), sk.asarray(SMALL)
    with surviving_capture(library), pytest.raises(RuntimeError, match=REFUSED):
        REFUSALS[name](x, ours)
    REFUSALS[name](x, ours)


def test_an_export_to_the_captured_stream_is_refused(library):
    ours = sk.asarray(SMALL)
    for _ in range(2):  # the second time, it has been shared before
        with surviving_capture(library), pytest.raises(RuntimeError, match=REFUSED):
            library.share(ours)
        assert_same(library.read(library.share(ours)), SMALL)


def test_a_view_made_during_the_capture_works_after_it(library):
    x = library.array(SMALL)
    with surviving_capture(library):
        view = sk.asarray(x)
    assert_same(view + 0, SMALL)


def used_view(library):
    view = sk.asarray(library.array(SMALL))
    view += 1
    with sk.Stream():
        view += 1
    return view


def launched_graph(_):
    x = sk.ones(1 << 18)
    with sk.Graph() as graph:
        x += x
    graph.launch()
    return graph


def used_plan(_):
    plan = old_fft.Plan(8, np.complex64, np.complex64)
    old_fft.fft(sk.ones(8, np.complex64), sk.empty(8, np.complex64), plan)
    return plan


def used_module(_):
    source = 'extern "C" __global__ void __launch_bounds__(1) nothing(int) {}'
    kernel = sk.jit.Module(source, name="nothing.cu").kernel("nothing")
    kernel(1, 1, np.int32(0))
    return kernel


def cycle(_):
    owner = Interface(sk.ones(2))
    owner.view = sk.asarray(owner)
    owner.view += 1
    return owner


DROPPED = {
    "view": used_view,
    "large array": lambda _: sk.ones(1 << 18),
    "many arrays": lambda _: [sk.ones(2) for _ in range(100)],
    "graph": launched_graph,
    "plan": used_plan,
    "module": used_module,
    "cycle": cycle,
    "pinned": lambda _: sk.empty_pinned(100),
    "sparse": lambda _: sk.sparse.csr_array(SMALL),
    "event": lambda _: sk.Event().record(),
}


def live_on_the_standin():
    if devices.kind() != "standin":
        return None
    sk.synchronize()
    gc.collect()
    sk.memory.trim()
    return [devices.standin().standin_live(what) for what in (b"bytes", b"plans", b"modules")]


@pytest.mark.parametrize("name", DROPPED)
def test_dropping_something_of_ours(library, name):
    if "jax" in sys.modules:  # its thread polls the GPU every 5 s, and this capture is long
        library.capture_error_mode = "thread_local"
    DROPPED[name](library)
    before = live_on_the_standin()
    dropped = [DROPPED[name](library)]
    with surviving_capture(library):
        dropped.clear()
        gc.collect()
        assert sk.memory.held() >= sk.memory.used()
    assert live_on_the_standin() == before


@pytest.mark.parametrize("in_thread", [False, True])
def test_our_own_work_beside_the_capture_runs_or_is_refused(request, library, in_thread):
    x, results = sk.asarray(SMALL), []

    def work():
        results.append((x @ x + sk.ones((1 << 17, 2, 2)))[0].get())
        results.append(sk.linalg.inv(x).get())

    is_blocked = "blocking" in request.node.callspec.params["library"]
    outcome = pytest.raises(RuntimeError, match=REFUSED) if is_blocked else contextlib.nullcontext()
    with ThreadPoolExecutor(1) as thread, surviving_capture(library), outcome:
        thread.submit(work).result() if in_thread else work()
    work()
    np.testing.assert_allclose(results[:2], [SMALL @ SMALL + 1, np.linalg.inv(SMALL)])
