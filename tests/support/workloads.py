"""A small piece of work for each family of calls. Each checks its results, and keeps nothing."""

import contextlib
import functools

import numpy as np
import pytest

import skcuda_c as sk
from skcuda_c import cublas, cudadrv, linalg, sparse
from support import devices
from support.arrays import DLPack, Interface, assert_routine, many

WORKLOADS = {}

SMALL = np.array([[[4.0, 2.0], [2.0, 5.0]]] * 3)
LARGE = 4 * np.eye(70)
SIGNAL = np.arange(24.0).reshape(3, 8)
BUMP = 'extern "C" __global__ void __launch_bounds__(32) bump(int *x) { x[threadIdx.x] += 1; }'
HOST_OPERANDS = [SMALL, LARGE, SIGNAL]


def in_context(name):
    return devices.primary_context() if name == "bindings" else contextlib.nullcontext()


def workload(function):
    WORKLOADS[function.__name__] = function
    return function


def check(result, expected):
    if isinstance(result, sk.DeviceArray):
        assert result.device == sk.Device()
    assert abs(sk.asnumpy(result) - expected).max() < 1e-9


@workload
def arithmetic():
    x = sk.asarray(SIGNAL)
    with sk.Stream():
        y = x * x
    y[0] = x[1]
    check(y.sum(axis=0), SIGNAL[1] + (SIGNAL[1:] ** 2).sum(axis=0))


@workload
def numerics():
    x = sk.ones(17_000, "float64")  # enough for two slices
    sk.cumulative_sum(x, out=x[::-1])
    x[[1, 1]] = 0.0
    check(x[[0, 1, -1]], [17_000, 0, 1])


@workload
def sorts_and_masks():
    x = sk.arange(2400, 0, -1)  # enough for a merge
    check(sk.argsort(x)[x < 3], [1, 0])


@workload
def events():
    first, second = sk.Stream(), sk.Stream()
    start, end = sk.Event().record(first), sk.Event()
    x = sk.asarray(SMALL, stream=first)
    second.wait(end.record(first))
    assert start.elapsed_ms(end) >= 0
    check(sk.asnumpy(x, stream=second), SMALL)


@workload
def small_products():
    check(sk.matmul(SMALL, SMALL[:, ::-1]), SMALL @ SMALL[:, ::-1])
    x = sk.asarray(SMALL)
    check(sk.matmul(x, x, out=x), SMALL @ SMALL)


@workload
def specialised_products():
    a = sk.asarray(np.ones((many(32, 32, 32), 32, 32)))
    assert_routine("specialised", a, a)
    check(a @ a, 32)


@workload
def cublas_products():
    check(sk.matmul(np.ones((2, 1, 100, 100)), sk.asarray(np.ones((2, 100, 100)))[:, ::-1]), 100)


@workload
def chains():
    check(
        sk.matmul_chain([SMALL, sk.asarray(SMALL), SMALL], add=SMALL), SMALL @ SMALL @ SMALL + SMALL
    )


@workload
def small_linalg():
    check(linalg.solve(SMALL, SMALL), np.eye(2))
    with pytest.raises(linalg.LinAlgError, match=r"index 0\b"):
        linalg.solve(0 * SMALL, SMALL)
    check(linalg.norm(sk.asarray(SMALL), axis=(1, 2)), 7)


@workload
def large_solves():
    check(linalg.solve(LARGE, sk.asarray(LARGE)), np.eye(70))


@workload
def large_spectra():
    check(linalg.eigvalsh(sk.asarray(LARGE)), 4)
    check(linalg.svdvals(LARGE), 4)


@workload
def fused_kernels():
    scaled = sk.fuse("(n,n),()")(lambda a, scale: (linalg.eigvalsh(a).sum() * scale, a[0, 0]))
    x = sk.asarray(SMALL)
    check(scaled(x, 2.0, out=(x[:, 0, 0], x[:, 0, 1]))[0], 18)


@sk.fuse("(n,n),(n,n)")
def _in_pieces(a, shared):
    rows = sk.while_loop(lambda x: x[0, 1] < 9, lambda x: x.cumsum(1), a, 5)
    return (rows @ linalg.inv(shared)).sum() * sk.asarray(LARGE).sum(0)[a.argmax()]


@workload
def fused_pieces():
    check(_in_pieces(SMALL, np.eye(2)), 100)


@workload
def transforms():
    check(sk.fft.irfft(sk.fft.rfft(sk.asarray(SIGNAL))), SIGNAL)


@workload
def sparse_arrays():
    a = sparse.coo_array(([1.0, 2.0, 3.0], ([1, 0, 1], [0, 0, 1])))
    check((a @ a + a).toarray(), [[6, 0], [6, 12]])


@workload
def sparse_solves():
    a = sparse.csc_array(SMALL[0])
    check(sparse.spsolve_triangular(a, np.array([4.0, 7.0])), 1)
    check(sparse.solve_tridiagonal([2.0], [4.0, 5.0], [2.0], [6.0, 7.0]), 1)


@workload
def cusparse_products():
    check(sparse.csr_array(np.ones((8, 8))) @ sk.ones((8, 520)), 8)


@workload
def graphs():
    x = sk.asarray(SIGNAL)
    with sk.Graph() as graph:
        spectrum = sk.fft.rfft(x * x)
    graph.launch(sk.Stream())
    check(spectrum, np.fft.rfft(SIGNAL**2))


@functools.cache
def compile_bump():
    return sk.jit.compile(BUMP, name="bump.cu")


@workload
def own_kernels():
    x = sk.asarray(np.zeros(32, "int32"))
    sk.jit.Module(compile_bump()).kernel("bump")(1, 32, x)
    check(x, 1)


@workload
def exchange():
    stream, x = sk.Stream(), sk.asarray(SMALL)
    check(sk.matmul(Interface(x), DLPack(x), stream=stream.ptr), SMALL @ SMALL)
    check(sk.from_dlpack(DLPack(x)), SMALL)
    stream.synchronize()


@workload
def bindings():
    """This one needs a current context; see in_context."""
    x, stream, handle = sk.asarray(SMALL), sk.Stream(), cublas.cublasCreate()
    try:
        cublas.cublasSetStream(handle, stream)
        cudadrv.cuMemsetD8Async(x, 0, x.nbytes, stream)
        check(x, 0)
    finally:
        cublas.cublasDestroy(handle)
