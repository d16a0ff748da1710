"""Exchange with real CuPy, PyTorch, JAX and PyCUDA arrays."""

import importlib.util

import numpy as np
import pytest
from support import devices
from support.arrays import AB, DTYPES, A, B, assert_product, assert_same, many, random

import skcuda_c as sk

pytestmark = pytest.mark.real_gpu


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def jax():
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)
    return jax


@pytest.fixture(params=["cupy", "torch", "jax"])
def peer(request):
    """A library's upload, download and from_dlpack."""
    library = request.getfixturevalue(request.param)
    if request.param == "cupy":
        return library.asarray, library.asnumpy, library.from_dlpack
    if request.param == "torch":
        return lambda x: library.tensor(x).cuda(), lambda x: x.cpu().numpy(), library.from_dlpack
    return library.device_put, np.asarray, library.dlpack.from_dlpack


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_both_ways(rng, peer, dtype):
    upload, download, from_dlpack = peer
    a, b = random(rng, (2, 5, 3, 3), dtype)
    theirs = upload(a)
    product = sk.matmul(theirs, upload(b))
    assert type(product) is type(theirs)
    assert_product(download(product), a, b)
    assert_same(sk.from_dlpack(theirs), a)
    assert sk.asarray(theirs).ptr == sk.from_dlpack(theirs).ptr
    assert_same(download(from_dlpack(sk.asarray(a).mT)), a.swapaxes(1, 2))


@pytest.mark.parametrize(
    ("a_shape", "b_shape"),
    [
        ((3,), (3,)),
        ((0, 2, 2), (2, 2)),
        ((2, 0), (0, 2)),
        ((many(4, 4, 4), 4, 4), (4, 4)),
        ((200, 200), (200, 200)),
    ],
)
def test_every_route(rng, peer, a_shape, b_shape):
    upload, download, _ = peer
    a, b = random(rng, a_shape, "float32"), random(rng, b_shape, "float32")
    assert_product(download(sk.matmul(upload(a), upload(b))), a, b)


def test_the_first_device_operand_decides(cupy, torch):
    array, tensor = cupy.asarray(A), torch.tensor(B).cuda()
    assert type(sk.matmul(array, tensor)) is cupy.ndarray
    assert type(sk.matmul(A, tensor)) is type(sk.matmul(tensor, array)) is torch.Tensor
    assert type(sk.matmul(torch.tensor(A), array)) is cupy.ndarray
    assert type(sk.matmul(sk.asarray(A), array)) is sk.DeviceArray
    assert sk.matmul(array, B, out=tensor) is tensor
    assert_same(tensor, AB)


def test_results_come_from_the_peers_allocators(cupy, torch):
    array, tensor = cupy.ones((1000, 4, 4)), torch.ones(1000, 4, 4, device="cuda")
    before = cupy.get_default_memory_pool().used_bytes(), torch.cuda.memory_allocated()
    sk.memory.reset_peak()
    products = sk.matmul(array, array), sk.matmul(tensor, tensor)
    assert cupy.get_default_memory_pool().used_bytes() - before[0] >= products[0].nbytes
    assert torch.cuda.memory_allocated() - before[1] >= products[1].nbytes
    assert sk.memory.peak() == sk.memory.used()


def test_too_large_a_result_is_a_memory_error(cupy, torch):
    tensor = torch.ones(1, 1, device="cuda").expand(2**21, 1)
    for column in (tensor, cupy.broadcast_to(cupy.ones(1), (2**21, 1))):
        with pytest.raises(MemoryError):
            sk.matmul(column, column.T)


def test_consumers_of_the_cuda_array_interface(cupy, torch):
    x = sk.asarray(A).T
    assert cupy.asarray(x).data.ptr == torch.as_tensor(x, device="cuda").data_ptr() == x.ptr
    assert_same(cupy.asarray(x).get(), A.T)


@pytest.mark.parametrize(("count", "size"), [(5, 3), (many(4, 4, 4), 4), (3, 150)])
@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_pytorch_flags(rng, torch, count, size, device):
    t = torch.tensor(random(rng, (count, size, size), "complex128"), device=device)
    negated = t.conj().imag
    assert t.mH.is_conj()
    assert negated.is_neg()
    torch.testing.assert_close(sk.matmul(t.mH, t), t.mH @ t)
    torch.testing.assert_close(sk.matmul(t.conj(), t), t.conj() @ t)
    torch.testing.assert_close(sk.matmul(negated, t.real), negated @ t.real)
    assert_same(sk.asarray(negated) + 0, -t.imag.cpu().numpy())
    out = torch.ones_like(t).mul(1j).conj()
    torch.testing.assert_close(sk.matmul(t, t, out, alpha=2j, beta=1j), 2j * (t @ t) + 1)


def test_refusals(torch, jax):
    x = np.ones((2, 2), "float32")
    tensor = torch.tensor(x).cuda()
    with pytest.raises(ValueError, match=r"requires a gradient.*detach"):
        sk.asarray(tensor.clone().requires_grad_())
    with pytest.raises(TypeError, match="bfloat16"):
        sk.matmul(tensor.bfloat16(), x)
    with pytest.raises(TypeError, match="dense"):
        sk.matmul(tensor.to_sparse(), x)
    with pytest.raises(TypeError, match="out is a JAX array"):
        sk.matmul(x, x, jax.device_put(x))
    with pytest.raises(ValueError, match="read-only"):
        sk.asarray(jax.device_put(x))[0] = 0


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("device", ["cuda", "cpu"])
@pytest.mark.parametrize("call", [sk.asarray, sk.linalg.inv, lambda t: sk.matmul(t, t)])
def test_what_pytorch_would_lose_track_of_is_refused(torch, device, call):
    from torch.autograd import forward_ad
    from torch.fx.experimental.proxy_tensor import make_fx

    tensor = torch.eye(2, device=device)
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(tensor, tensor)
        with pytest.raises(ValueError, match=r"has a tangent.*detach"):
            call(dual)
        assert_same(call(dual.detach()), np.eye(2, dtype="float32"))
    with pytest.raises(RuntimeError, match="being traced"):
        torch.jit.trace(lambda t: call(t), tensor)
    with pytest.raises(ValueError, match="being traced"):
        make_fx(lambda t: call(sk.asarray(t)))(tensor)
    assert_same(call(tensor), np.eye(2, dtype="float32"))


def test_autograd_notices_that_out_has_changed(torch):
    weight, saved = torch.ones(2, 2, device="cuda").requires_grad_(), torch.ones(2, 2).cuda()
    loss = (weight * saved).sum()
    sk.matmul(weight.detach(), weight.detach(), saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_jax_arrays_on_the_host(jax):
    cpu = jax.devices("cpu")[0]
    product = sk.matmul(jax.device_put(A, cpu), B)
    assert product.devices() == {cpu}
    assert_same(np.asarray(product), AB)


def test_a_late_jax_producer(jax):
    @jax.jit
    def slowly(x):
        return jax.lax.fori_loop(0, 30, lambda _, y: y @ x, x)

    identity = jax.numpy.eye(2048)
    for scale in (1, 2):  # the second time, nothing compiles
        product = sk.matmul(slowly(identity)[:2, :2] * scale, B.astype("float64"))
        assert_same(np.asarray(product), scale * B.astype("float64"))


@pytest.fixture(params=["cupy", "torch"])
def streamed(request):
    """A library, its upload, a non-blocking stream of its own, the handle, and a block for it."""
    library = request.getfixturevalue(request.param)
    if request.param == "cupy":
        stream = library.cuda.Stream(non_blocking=True)
        return library, library.asarray, stream, stream.ptr, lambda: stream
    stream = library.cuda.Stream()
    return (
        library,
        lambda x: library.tensor(x).cuda(),
        stream,
        stream.cuda_stream,
        lambda: library.cuda.stream(stream),
    )


@pytest.mark.parametrize("wrap", [lambda x: x, sk.asarray, sk.from_dlpack])
@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_late_producer_is_waited_for(streamed, wrap, elsewhere):
    _, upload, stream, handle, block = streamed
    for _ in range(2):
        a, b, x, out = (upload(values) for values in (A, B, 0 * A, 0 * A))
        sk.synchronize()
        with block():
            devices.stall(handle)
            x += a
            sk.matmul(wrap(x), b, out, stream=sk.Stream() if elsewhere else None)
            doubled = out + out
        stream.synchronize()
        assert_same(doubled, 2 * AB)


def test_a_consumer_waits_for_our_late_work(streamed):
    library, _, stream, _, block = streamed
    for _ in range(2):
        a, b, out, ours = sk.asarray(A), sk.asarray(B), sk.zeros((2, 2), "int64"), sk.Stream()
        devices.stall(ours.ptr)
        sk.matmul(a, b, out, stream=ours)
        with block():
            doubled = library.from_dlpack(out) * 2
        stream.synchronize()
        assert_same(doubled, 2 * AB)


def test_their_streams_as_arguments(streamed):
    _, _, stream, handle, _ = streamed
    a = sk.asarray(A)
    assert_same(a @ a, A @ A)
    devices.stall(handle)
    product = sk.matmul(a, a, stream=stream)
    assert_same(product, A @ A)


@pytest.mark.skipif(not importlib.util.find_spec("pycuda"), reason="needs PyCUDA")
@pytest.mark.parametrize("module", ["autoinit", "autoprimaryctx"])
def test_pycuda(module):
    code = f"""
        import pycuda.{module}, pycuda.driver as cuda, pycuda.gpuarray as gpuarray
        context, stream = cuda.Context.get_current(), cuda.Stream()
        for size in (2, 200):
            x = gpuarray.to_gpu(np.ones((size, size)))
            product = sk.matmul(x, x, stream=stream)
            stream.synchronize()
            assert type(product) is gpuarray.GPUArray and (product.get() == size).all()
            assert ((sk.asarray(x) @ x).get() == size).all()
        assert cuda.Context.get_current() == context
    """
    assert devices.run_python(code).stderr == ""
