"""Devices, other people's contexts, and the life of the process."""

import pytest
from support import devices
from support.arrays import AB, A, B, DLPack, Interface, assert_same

import skcuda_c as sk


def test_device_attributes():
    device = sk.Device()
    assert device == sk.Device(0) == sk.Device(device) == sk.Stream().device
    assert (device.id, len({device, sk.Device(0)})) == (0, 1)
    assert (device.kind == "cuda") == sk.is_available() == (device.total_memory is not None)
    with pytest.raises(ValueError, match="device"):
        sk.Device(sk.Device.count())


@pytest.mark.standin
def test_operands_choose_the_device():
    with sk.Device(1):
        a = sk.asarray(A)
        stream = sk.Stream()
    here = sk.asarray(B)
    before = devices.current_context()
    for operand in (a, Interface(a), DLPack(a)):
        with sk.Stream():
            product = sk.matmul(operand, B)
        assert product.device.id == 1
        assert_same(product, AB)
    assert devices.current_context() == before
    assert sk.matmul(Interface(a[:0]), a).device.id == 1
    assert sk.asarray(A, stream=stream).device.id == 1
    for action in (sk.matmul, lambda x, y: x + y, lambda x, y: x.__setitem__(..., y)):
        with pytest.raises(ValueError, match=r"on device \d, but .* on device \d"):
            action(a, here)
    for left, right, alpha in [(a[:, :0], here[:0], 1), (a, here, 0)]:  # though neither is read
        with pytest.raises(ValueError, match="a is on device 1, but b is on device 0"):
            sk.matmul(left, right, alpha=alpha)
    with pytest.raises(ValueError, match="stream is on device 1"):
        sk.matmul(here, here, stream=stream)
    assert_same(a, A)


CONTEXT_TOOLS = """
        import ctypes, pytest
        from support.devices import current_context, driver, kind, standin
        def products():
            return [sk.ones((count, n, n)) @ sk.ones((n, n)) for count, n in ((9, 2), (1, 170))]
        def check(results):
            assert all((result.get() == result.shape[-1]).all() for result in results)
            assert kind() != "standin" or standin().standin_misuses() == 0
        sk.Device()
"""


@pytest.mark.gpu
def test_contexts_made_and_destroyed_again_and_again():
    code = """
        kept = []
        for _ in range(3):
            context = ctypes.c_void_p()
            driver("cuCtxCreate_v2", ctypes.byref(context), 0, 0)
            with sk.Stream() as stream:
                kept += products()
            event = sk.Event().record(stream)
            check(kept)
            assert current_context() == context.value
            driver("cuCtxDestroy_v2", context)
            with pytest.raises(sk.CudaError, match="context has been destroyed"):
                sk.matmul(kept[0], kept[0], stream=stream)
            assert event.query() and stream.query()
        check(kept + products())  # the pool's memory outlives contexts
        assert current_context() is None
        del kept, stream, event
        sk.memory.trim()
        assert sk.memory.held() == 0
    """
    assert devices.run_python(CONTEXT_TOOLS + code).stderr == ""


@pytest.mark.gpu
def test_a_producers_default_stream_is_that_of_the_callers_context():
    code = """
        from support.arrays import Interface
        stream, context = sk.Stream(), ctypes.c_void_p()
        driver("cuCtxCreate_v2", ctypes.byref(context), 0, 0)
        x = sk.zeros(4)
        x[...] = 7
        assert (sk.asnumpy(Interface(x), stream=stream) == 7).all()
    """
    devices.run_python(CONTEXT_TOOLS + code)


@pytest.mark.gpu
def test_a_reset_of_the_primary_context():
    code = """
        lost = products()
        check(lost)
        driver("cuDevicePrimaryCtxReset_v2", 0)
        check(products())
        with pytest.raises(sk.CudaError, match="destroyed with its CUDA context"):
            lost[0].get()
        del lost
        check(products())
    """
    assert devices.run_python(CONTEXT_TOOLS + code, SKCUDA_C_POOL=0).stderr == ""


@pytest.mark.gpu
def test_a_forked_child_is_told_to_spawn():
    code = """
        import os, pytest
        x = sk.ones((2, 2))
        if os.fork() == 0:
            with pytest.raises(sk.CudaError, match="spawn"):
                x @ x
            del x
            os._exit(7)
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
        assert (x @ x).sum().item() == 8
    """
    devices.run_python(code)


def test_exit_is_silent_with_work_in_flight():
    code = """
        stream = sk.Stream().__enter__()
        x = sk.ones((170, 170))
        product, capsule, event = x @ x, x.__dlpack__(), sk.Event().record()
    """
    device = "cpu" if devices.kind() == "cpu" else "cuda"
    assert devices.run_python(code, SKCUDA_C_DEVICE=device).stderr == ""


@pytest.mark.gpu
def test_the_cpu_device_refuses_gpu_arrays():
    code = """
        class Foreign:
            __cuda_array_interface__ = dict(shape=(1,), typestr="<f8", data=(8, False), version=3)
        sk.asarray(Foreign())
    """
    stderr = devices.run_python(code, check=False, SKCUDA_C_DEVICE="cpu").stderr
    assert "x is on a GPU, but skcuda_c is using the CPU device" in stderr
