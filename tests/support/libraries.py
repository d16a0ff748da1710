"""Libraries that have a current stream, behind one interface.

A GPU has the real ones. The stand-in has an imitation of CuPy, made of calls to the driver.
"""

import contextlib
import functools
import sys
import types

import numpy as np
import pytest

import skcuda_c as sk
from skcuda_c import cuda
from support import devices


class CuPy:
    def __init__(self, blocking):
        self.module = pytest.importorskip("cupy")
        self.stream = self.module.cuda.Stream(non_blocking=not blocking)
        self.handle = self.stream.ptr
        self.array, self.read, self.share = (
            self.module.asarray,
            self.module.asnumpy,
            self.module.from_dlpack,
        )

    def on_its_stream(self):
        return self.stream

    def assign(self, target, source):
        target[...] = source

    @contextlib.contextmanager
    def capture(self):
        with self.stream:
            self.stream.begin_capture()
            try:
                yield
            finally:
                self.graph = self.stream.end_capture()

    def replay(self):
        self.graph.launch(self.stream)
        self.stream.synchronize()


class PyTorch(CuPy):
    capture_error_mode = "global"

    def __init__(self, blocking):
        self.module = pytest.importorskip("torch")
        self.stream = self.module.cuda.Stream()
        self.handle, self.share = self.stream.cuda_stream, self.module.from_dlpack

    def array(self, values):
        return self.module.tensor(values).cuda()

    def read(self, tensor):
        return tensor.cpu().numpy()

    def on_its_stream(self):
        return self.module.cuda.stream(self.stream)

    def capture(self):
        self.graph = self.module.cuda.CUDAGraph()
        return self.module.cuda.graph(self.graph, capture_error_mode=self.capture_error_mode)

    def replay(self):
        self.graph.replay()
        self.module.cuda.synchronize()


class _Device(contextlib.nullcontext):
    id = 0


class _Array:
    """Takes its memory from an arena, since a capture forbids the driver's allocator."""

    device = _Device()
    arena = None

    def __init__(self, shape, dtype, address=None):
        self.shape, self.dtype = shape, np.dtype(dtype)
        self.nbytes = int(np.prod(shape)) * self.dtype.itemsize
        self.ptr = address or _Array.arena
        _Array.arena += 0 if address else -(-self.nbytes // 512) * 512
        self.data = types.SimpleNamespace(ptr=self.ptr)
        self.strides = np.empty(shape, dtype).strides

    def __dlpack__(self):
        raise AssertionError("a known library's array is read directly")


@functools.cache
def _imitation_module():
    """Made once, since the extension looks a library up only once."""
    current = types.SimpleNamespace(ptr=0)
    return types.SimpleNamespace(
        ndarray=_Array, cuda=types.SimpleNamespace(get_current_stream=lambda _: current)
    )


class Imitation:
    """Its captures are strict, as PyTorch's are."""

    def __init__(self, blocking, stack):
        stack.enter_context(devices.primary_context())
        sys.modules["cupy"] = _imitation_module()
        stack.callback(sys.modules.pop, "cupy")
        self.current, self.stack = _imitation_module().cuda.get_current_stream(0), stack
        _Array.arena = cuda.cuMemAlloc(16 << 20)
        stack.callback(cuda.cuMemFree, _Array.arena)
        self.handle = cuda.cuStreamCreate(0 if blocking else cuda.CU_STREAM_NON_BLOCKING)
        stack.callback(cuda.cuStreamDestroy, self.handle)

    def array(self, values):
        made = _Array(values.shape, values.dtype)
        cuda.cuMemcpyHtoD(made.ptr, np.ascontiguousarray(values), made.nbytes)
        return made

    def read(self, array):
        values = np.empty(array.shape, array.dtype)
        cuda.cuMemcpyDtoHAsync(values, array.ptr, array.nbytes, self.current.ptr)
        cuda.cuStreamSynchronize(self.current.ptr)
        return values

    def share(self, x):
        capsule = x.__dlpack__(stream=self.current.ptr or 1)
        made = _Array(x.shape, x.dtype, x.ptr)
        made.capsule = capsule
        return made

    @contextlib.contextmanager
    def on_its_stream(self):
        self.current.ptr = self.handle
        try:
            yield
        finally:
            self.current.ptr = 0

    def assign(self, target, source):
        cuda.cuMemcpyDtoDAsync(target.ptr, source.ptr, target.nbytes, self.current.ptr)

    @contextlib.contextmanager
    def capture(self):
        cuda.cuStreamBeginCapture(self.handle, cuda.CU_STREAM_CAPTURE_MODE_GLOBAL)
        try:
            with self.on_its_stream():
                yield
        finally:
            self.graph = cuda.cuStreamEndCapture(self.handle)
            self.stack.callback(cuda.cuGraphDestroy, self.graph)

    def replay(self):
        executable = cuda.cuGraphInstantiateWithFlags(self.graph, 0)
        cuda.cuGraphLaunch(executable, self.handle)
        cuda.cuStreamSynchronize(self.handle)
        cuda.cuGraphExecDestroy(executable)


NAMES = ["cupy", "cupy, blocking", "torch"]


@contextlib.contextmanager
def opened(name):
    blocking = "blocking" in name
    with contextlib.ExitStack() as stack:
        if devices.kind() == "gpu":
            yield (PyTorch if name == "torch" else CuPy)(blocking)
        elif name == "torch":
            pytest.skip("needs a real GPU")
        else:
            yield Imitation(blocking, stack)
        sk.synchronize()
