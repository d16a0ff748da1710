"""The order of work, what a call waits for, and faults planted in CUDA's calls."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import devices
from support.arrays import assert_same
from support.problems import FUNCTIONS, ROUTES, arrays_of, draw, every_function, every_route

import skcuda_c as sk
from skcuda_c import linalg


@pytest.mark.gpu
@every_function
@every_route
def test_a_late_producer_is_waited_for_and_so_is_the_result(rng, name, dtype, n):
    problem = draw(rng, name, dtype, n, count=5)
    source = problem.map(sk.asarray)
    late = problem.map(lambda x: sk.zeros(x.shape, x.dtype))
    producer, ours = sk.Stream(), sk.Stream()
    source.run(stream=ours)  # compiles, and that wait could hide a race
    sk.synchronize()
    with producer:
        devices.stall(producer.ptr, 50)
        for target, values in zip(arrays_of(late.args), arrays_of(source.args), strict=True):
            target[...] = values
    result, status = late.run(stream=ours, status=True)
    late.a[...] = 0
    problem.assert_ratios(result)
    assert not status.get().any()


@pytest.mark.gpu
@every_route
def test_a_late_failure_is_waited_for(dtype, n):
    a = sk.asarray(np.tile(np.eye(n, dtype=dtype), (3, 1, 1)))
    with sk.Stream() as stream:
        a[0, 0, 0] = 2
        linalg.inv(a)
        devices.stall(stream.ptr, 50)
        a[2, 0, 0] = 0
        with pytest.raises(linalg.LinAlgError, match=r"index 2\b"):
            linalg.inv(a)


@every_route
def test_each_thread_hears_only_of_its_own_failures(dtype, n):
    def work(t):
        scales = np.where((np.arange(8) == t) & (t % 2 == 1), 0, 2**t)[:, None, None]
        with sk.Stream():
            a = sk.asarray(scales * np.eye(n), dtype)
            for _ in range(10):
                if t % 2:
                    with pytest.raises(linalg.LinAlgError, match=rf"index {t}\b"):
                        linalg.inv(a)
                else:
                    assert_same(linalg.inv(a), (np.eye(n) / scales).astype(dtype))

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(work, range(8)))


@pytest.mark.standin
@pytest.mark.parametrize("name", FUNCTIONS)
def test_with_status_a_small_call_has_no_workspace_and_no_wait(rng, name):
    has_careful_route = name in ("eigh", "eigvalsh", "svd", "svdvals", "pinv", "lstsq")
    problem = draw(rng, name, "float64", 3, count=5).map(sk.asarray)
    with sk.Stream() as stream:
        problem.run(status=True)
        sk.synchronize()
        sk.memory.reset_peak()
        launches = devices.calls("cuLaunchKernel")
        _, status = result = problem.run(status=True)
        assert devices.calls("cuLaunchKernel") == launches + 1 + has_careful_route
        assert sk.memory.peak() == sk.memory.used(), result
        assert not stream.query()
    assert not status.get().any()


def live():
    sk.memory.trim()
    return [devices.standin().standin_live(x) for x in (b"bytes", b"streams", b"events", b"pinned")]


@pytest.mark.standin
@pytest.mark.parametrize(("dtype", "n"), [ROUTES[0], ROUTES[-1]])
def test_each_failing_call_raises_or_is_survived_and_leaks_nothing(dtype, n):
    a, singular = (np.multiply.outer(x, np.eye(n)).astype(dtype) for x in ([4, 4], [1, 0]))

    def varied_work():
        with sk.Stream():
            (w, _), status = linalg.eigh(sk.asarray(a), status=True)
            assert (w.get() == 4).all()
            assert not status.get().any()
            assert (linalg.solve(a, np.ones((2, n, 1), dtype)) == 0.25).all()
            with pytest.raises(linalg.LinAlgError, match=r"index 1\b"):
                linalg.inv(singular)

    varied_work()
    before, start = live(), devices.calls()
    varied_work()
    count, survived = devices.calls() - start, 0
    for failing in range(1, count):
        devices.standin().standin_fail_call(failing)
        with contextlib.suppress(sk.CudaError, MemoryError):
            varied_work()
            survived += 1
        devices.standin().standin_fail_call(0)
        varied_work()  # no failure may be left over for a later call to find
        assert live() == before, f"call {failing}"
    assert count - survived > 20
