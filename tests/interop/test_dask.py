"""Our functions on the chunks of Dask arrays, and the example on a cluster of real processes."""

import os
import runpy
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import devices
from support.toolkit import ROOT

import skcuda_c as sk

da = pytest.importorskip("dask.array")
tokenize = pytest.importorskip("dask.base").tokenize
Client = pytest.importorskip("distributed").Client

EXAMPLE = ROOT / "docs/examples/dask_solve.py"


@pytest.fixture
def stack(rng):
    return rng.random((6, 2, 2)) + 2 * np.eye(2)


@pytest.mark.parametrize("upload", [np.asarray, sk.asarray])
def test_map_blocks_on_threads(stack, upload):
    """Dask infers a dtype from a matrix of zeros, so what refuses that one must be told."""
    a = da.from_array(stack, (2, 2, 2)).map_blocks(upload)
    for lazy, expected in [
        (da.map_blocks(sk.matmul, a, a), stack @ stack),
        (da.map_blocks(sk.linalg.solve, a, a + 1, dtype=float), np.linalg.solve(stack, stack + 1)),
        (a.map_blocks(np.linalg.inv, dtype=float), np.linalg.inv(stack)),
        (a.map_blocks(sk.fft.fft), np.fft.fft(stack)),
    ]:
        assert lazy.dtype == expected.dtype
        assert type(lazy.blocks[1].compute(scheduler="threads")) is type(upload(stack))
        actual = lazy.map_blocks(sk.asnumpy).compute(scheduler="threads")
        np.testing.assert_allclose(actual, expected, atol=1e-13)


def test_a_result_with_fewer_axes(stack):
    lazy = da.from_array(stack, (4, 2, 2)).map_blocks(sk.linalg.det, drop_axis=(1, 2))
    np.testing.assert_allclose(lazy.compute(scheduler="threads"), np.linalg.det(stack))


def test_several_results(stack):
    a = da.from_array(stack, (4, 2, 2))
    sign, logarithm = da.compute(*da.apply_gufunc(sk.linalg.slogdet, "(i,j)->(),()", a))
    np.testing.assert_allclose(sign * np.exp(logarithm), np.linalg.det(stack))


@pytest.mark.parametrize("upload", [np.asarray, sk.asarray])
def test_the_empty_arrays_from_which_dask_infers_a_kind(upload):
    meta = upload(np.empty((0, 0, 0), "float32"))
    for name in ("inv", "pinv", "cholesky", "det", "eigvalsh", "svdvals"):
        result = getattr(sk.linalg, name)(meta)
        assert (type(result), result.dtype, result.size) == (type(meta), meta.dtype, 0)
    for function in (sk.matmul, sk.linalg.solve, sk.linalg.solve_triangular):
        assert function(meta, meta).shape == meta.shape


def test_chunks_of_a_device_array(stack):
    lazy = da.from_array(sk.asarray(stack), (2, 2, 2))
    np.testing.assert_array_equal(lazy.map_blocks(sk.asnumpy).compute(scheduler="threads"), stack)
    np.testing.assert_array_equal(lazy.compute(scheduler="threads").get(), stack)


def test_tokens_follow_functions_and_values():
    def tokens():
        x = sk.asarray([[1j, 2], [3, 4]])
        things = [sk.matmul, sk.fft.fft, sk.fft.ifft, x, x.mT, x.mH, x.reshape(4)]
        return [tokenize(each, ensure_deterministic=True) for each in things]

    assert tokens() == tokens()
    assert len(set(tokens())) == 7


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(EXAMPLE)


@pytest.fixture(scope="module")
def cluster(example):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STANDIN_DEVICES", "2")
        with example["start_cluster"](2) as started:
            yield started


def test_cluster_runs_the_example_on_a_gpu_for_each_worker(example, cluster, capsys):
    example["main"](["--count", "99", "--scheduler", cluster.scheduler_address])
    report = capsys.readouterr().out
    assert report.count("worker tcp://127.0.0.1:") == 2
    assert "99 systems; largest difference from NumPy" in report
    if devices.kind() == "standin":
        with Client(cluster) as client:
            used = client.run(lambda: [sk.memory.peak(device) > 0 for device in (0, 1)])
        assert sorted(used.values()) == [[False, True], [True, False]]


def test_cluster_carries_device_arrays_and_errors(cluster, stack):
    with Client(cluster) as client:
        first, second = ([name] for name in cluster.workers)
        there = client.submit(sk.asarray, stack, workers=first)
        product = client.submit(sk.matmul, there, sk.asarray(stack).mT, workers=second).result()
        assert type(product) is sk.DeviceArray
        np.testing.assert_allclose(product.get(), stack @ stack.swapaxes(1, 2))
        with pytest.raises(np.linalg.LinAlgError, match="index 0 is singular"):
            client.submit(sk.linalg.inv, 0 * stack).result()


def test_cluster_survives_a_worker_killed_midway(example, cluster, tmp_path):
    solve_block, log, grave = example["solve_block"], tmp_path / "log", tmp_path / "grave"

    def solve_or_die(a, b):
        """The first worker to solve a third block dies, with all that it holds."""
        x, process = solve_block(a, b), str(os.getpid())
        with log.open("a") as file:
            file.write(f"{process}\n")
        if log.read_text().split().count(process) == 3:
            try:
                grave.symlink_to(process)
            except FileExistsError:
                return x
            os.kill(os.getpid(), signal.SIGKILL)
        return x

    with Client(cluster) as client:
        before = set(client.run(os.getpid).values())
        assert example["solve_and_check"](96, solve_or_die) < 1e-14
        client.wait_for_workers(2, timeout=120)
        after = set(client.run(os.getpid).values())
    assert before - after == {int(os.readlink(grave))}
    assert len(log.read_text().split()) > example["BLOCKS"]


@pytest.mark.real_gpu
def test_cluster_of_the_example_as_a_user_starts_it(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(sk.__file__).parents[1]), prepend=os.pathsep)
    report = subprocess.check_output([sys.executable, EXAMPLE], text=True, timeout=300)
    assert report.count("<Device cuda:") == 2
    assert "1,000,000 systems" in report
