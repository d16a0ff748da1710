"""Versions, errors, devices, contexts and modules, through the runtime and the driver."""

import contextlib
import ctypes
import re

import numpy as np
import pytest
from support import devices, runtime
from support.arrays import assert_same
from support.runtime import own

import skcuda_c as sk
from skcuda_c import cuda, cudadrv, cudart

pytestmark = pytest.mark.real_gpu


@pytest.fixture(autouse=True)
def stack():
    with runtime.cleanup() as stack:
        yield stack


def test_versions():
    version = ctypes.c_int()
    devices.driver("cuDriverGetVersion", ctypes.byref(version))
    assert cudart.cudaDriverGetVersion() == cudadrv.cuDriverGetVersion() == version.value
    major, minor = sk.loader.load("cudart").version
    assert cudart.cudaRuntimeGetVersion() == 1000 * major + 10 * minor


@pytest.mark.parametrize(
    ("table", "get_name"),
    [
        (cudart.cudaExceptions, cudart.cudaGetErrorName),
        (cudadrv.CUDA_EXCEPTIONS, cudadrv.cuGetErrorName),
    ],
    ids=["runtime", "driver"],
)
def test_each_exception_has_the_name_that_cuda_gives_its_status(table, get_name):
    """An older release lacks some statuses, and the newest have dropped a few."""
    names = {}
    for status in table:
        with contextlib.suppress(cudadrv.CUDA_ERROR_INVALID_VALUE):
            names[status] = get_name(status).decode()
    names = {status: name for status, name in names.items() if name.lower().startswith("cuda")}
    assert {1, 2, 100, 700} <= names.keys()
    assert names == {status: table[status].__name__ for status in names}


def test_error_strings_are_bytes():
    assert cudart.cudaGetErrorString(e=2) == cudadrv.cuGetErrorString(2) == b"out of memory"
    assert cudart.cudaGetErrorString(0) == b"no error"


@pytest.mark.parametrize(
    ("name", "arguments", "error"),
    [
        ("cudaSetDevice", [9999], "cudaErrorInvalidDevice"),
        ("cudaMalloc", [2**40], "cudaErrorMemoryAllocation"),
        ("cudaDeviceGetAttribute", [9999, 0], "cudaErrorInvalidValue"),
        ("cuDeviceGet", [9999], "CUDA_ERROR_INVALID_DEVICE"),
        ("cuMemAlloc", [0], "CUDA_ERROR_INVALID_VALUE"),
        ("cuMemAlloc", [2**40], "CUDA_ERROR_OUT_OF_MEMORY"),
        ("cuModuleLoad", ["no such file.cubin"], "CUDA_ERROR_FILE_NOT_FOUND"),
    ],
)
def test_a_failure_raises_its_class_and_leaves_the_context_usable(name, arguments, error):
    with pytest.raises(getattr(cuda, error), match=f"{name} failed.*{error}"):
        getattr(cuda, name)(*arguments)
    cuda.cudaDeviceSynchronize()
    cuda.cuCtxSynchronize()


def test_the_last_error_is_a_value():
    with pytest.raises(cudart.cudaError) as caught:
        cudart.cudaSetDevice(9999)
    status = caught.value.status
    assert [cudart.cudaPeekAtLastError(), cudart.cudaGetLastError()] == [status, status]
    assert cudart.cudaGetLastError() == 0


@pytest.mark.parametrize(
    ("check", "base", "second"),
    [
        (cudart.cudaCheckStatus, cudart.cudaError, cudart.cudaErrorMemoryAllocation),
        (cudadrv.cuCheckStatus, cudadrv.CUDA_ERROR, cudadrv.CUDA_ERROR_OUT_OF_MEMORY),
    ],
)
def test_checking_a_status(check, base, second):
    assert check(status=0) is None
    for status, expected in ((2, second), (54321, base)):
        with pytest.raises(base) as caught:
            check(status)
        assert caught.type is expected


def test_choosing_a_device():
    assert cuda.cuInit() is None
    assert cuda.cudaGetDeviceCount() == cuda.cuDeviceGetCount() == sk.Device.count()
    assert cuda.cudaSetDevice(dev=0) is None
    assert cuda.cudaGetDevice() == cuda.cuCtxGetDevice() == cuda.cuDeviceGet(0) == 0


def test_the_name_and_the_bus_of_a_device():
    assert cuda.cuDeviceGetName(256, 0) == sk.Device(0).name.encode()
    bus = cuda.cudaDeviceGetPCIBusId(32, 0)
    assert re.fullmatch(rb"\w+:\w\w:\w\w\.\w", bus)
    assert cuda.cuDeviceGetPCIBusId(32, 0) == bus
    assert cuda.cudaDeviceGetByPCIBusId(bus) == cuda.cuDeviceGetByPCIBusId(bus.decode()) == 0
    assert cuda.cudaDeviceCanAccessPeer(0, 0) == cuda.cuDeviceCanAccessPeer(0, 0) == 0


@pytest.mark.parametrize("name", ["cudaDeviceGetAttribute", "cuDeviceGetAttribute"])
def test_attributes_of_a_device(name):
    major, minor = sk.Device(0).compute_capability
    expected = {
        "warp_size": 32,
        "max_threads_per_block": 1024,
        "compute_capability_major": major,
        "compute_capability_minor": minor,
    }
    separator = "" if name.startswith("cuda") else "_"
    get = getattr(cuda, name)
    assert {each: get(each.replace("_", separator), 0) for each in expected} == expected


def test_the_runtime_and_the_driver_see_the_same_settings():
    assert cuda.cudaDeviceGetLimit("StackSize") == cuda.cuCtxGetLimit("stack_size") > 0
    assert cuda.cudaDeviceGetCacheConfig() == cuda.cuCtxGetCacheConfig()
    flags, is_active = cuda.cuDevicePrimaryCtxGetState(0)
    assert is_active == 1
    assert (cuda.cudaGetDeviceFlags() ^ flags) & cuda.CU_CTX_SCHED_MASK == 0


def test_the_primary_context(stack):
    context = cuda.cuDevicePrimaryCtxRetain(0)
    stack.callback(cuda.cuDevicePrimaryCtxRelease, 0)
    assert context == cuda.cuCtxGetCurrent() == devices.current_context()
    assert cuda.cuCtxGetApiVersion(context) >= 3020


def test_a_context_of_ones_own(stack):
    primary = cuda.cuCtxGetCurrent()
    context = own(stack, cuda.cuCtxCreate(cuda.CU_CTX_SCHED_YIELD, 0), cuda.cuCtxDestroy)
    assert devices.current_context() == context != primary
    assert cuda.cuCtxGetFlags() & cuda.CU_CTX_SCHED_MASK == cuda.CU_CTX_SCHED_YIELD
    assert cuda.cuCtxGetId(context) != cuda.cuCtxGetId(primary)
    memory = own(stack, cuda.cudaMalloc(16), cuda.cudaFree)
    assert cuda.cuPointerGetAttribute(cuda.CU_POINTER_ATTRIBUTE_CONTEXT, memory) == context
    assert cuda.cuCtxPopCurrent() == context
    assert cuda.cuCtxGetCurrent() == primary
    cuda.cuCtxPushCurrent(primary)
    cuda.cuCtxSetCurrent(context)
    assert devices.current_context() == context


SOURCE = """
__device__ int offset;

extern "C" __global__ void scale(int *x, int factor) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    x[i] = i * factor + offset;
}
"""


@pytest.fixture(scope="module")
def images():
    major, minor = sk.Device(0).compute_capability
    return {kind: sk.jit.compile(SOURCE, f"{kind}_{major}{minor}") for kind in ("sm", "compute")}


def load_file(image, folder):
    (folder / "module").write_bytes(image)
    return cuda.cuModuleLoad(str(folder / "module"))


LOADERS = {
    "file": load_file,
    "data": lambda image, _: cuda.cuModuleLoadData(image),
    "no options": lambda image, _: cuda.cuModuleLoadDataEx(image, 0, None, None),
    "options": lambda image, _: cuda.cuModuleLoadDataEx(
        image, 1, [cuda.CU_JIT_OPTIMIZATION_LEVEL], np.array([2], "uint64")
    ),
}


@pytest.mark.parametrize("kind", ["sm", "compute"])
@pytest.mark.parametrize("loader", LOADERS)
def test_loading_a_module_and_launching_its_kernel(stack, images, tmp_path, kind, loader):
    module = own(stack, LOADERS[loader](images[kind], tmp_path), cuda.cuModuleUnload)
    offset, size = cuda.cuModuleGetGlobal(module, "offset")
    assert size == 4
    cuda.cuMemcpyHtoD(offset, np.array([7], "int32"), size)
    x = sk.zeros(96, "int32")
    arguments = ctypes.c_void_p(x.ptr), ctypes.c_int(5)
    addresses = list(map(ctypes.addressof, arguments))
    kernel = cuda.cuModuleGetFunction(module, "scale")
    cuda.cuLaunchKernel(kernel, 3, 1, 1, 32, 1, 1, 0, None, addresses, None)
    cuda.cuCtxSynchronize()
    assert_same(x, 5 * np.arange(96, dtype="int32") + 7)


def test_a_cooperative_launch_needs_room_for_all_its_blocks(stack, images):
    module = own(stack, cuda.cuModuleLoadData(images["sm"]), cuda.cuModuleUnload)
    cuda.cuMemsetD32(cuda.cuModuleGetGlobal(module, "offset")[0], 0, 1)
    kernel = cuda.cuModuleGetFunction(module, "scale")
    x = sk.zeros(96, "int32")
    arguments = ctypes.c_void_p(x.ptr), ctypes.c_int(5)
    addresses = list(map(ctypes.addressof, arguments))
    with pytest.raises(cuda.CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE):
        cuda.cuLaunchCooperativeKernel(kernel, 2**20, 1, 1, 32, 1, 1, 0, None, addresses)
    cuda.cuLaunchCooperativeKernel(kernel, 3, 1, 1, 32, 1, 1, 0, None, addresses)
    cuda.cuCtxSynchronize()
    assert_same(x, 5 * np.arange(96, dtype="int32"))


def test_the_properties_of_a_kernel(stack, images):
    module = own(stack, cuda.cuModuleLoadData(images["sm"]), cuda.cuModuleUnload)
    kernel = cuda.cuModuleGetFunction(module, b"scale")
    assert (cuda.cuFuncGetModule(kernel), cuda.cuFuncGetName(kernel)) == (module, b"scale")
    assert [cuda.cuFuncGetParamInfo(kernel, i) for i in range(2)] == [(0, 8), (8, 4)]
    cuda.cuFuncSetAttribute(kernel, "max_dynamic_shared_size_bytes", 2048)
    assert cuda.cuFuncGetAttribute("max_dynamic_shared_size_bytes", kernel) == 2048
    with pytest.raises(cuda.CUDA_ERROR_NOT_FOUND):
        cuda.cuModuleGetFunction(module, "absent")


def test_the_log_of_bad_ptx(images):
    log = np.zeros(1024, "uint8")
    options = [cuda.CU_JIT_ERROR_LOG_BUFFER, cuda.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES]
    values = np.array([log.ctypes.data, log.size], "uint64")
    with pytest.raises(cuda.CUDA_ERROR_INVALID_PTX):
        cuda.cuModuleLoadDataEx(images["compute"].replace(b"ret;", b"stray;"), 2, options, values)
    assert b"stray" in log.tobytes()
