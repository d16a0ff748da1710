"""sk.jit: the user's own kernels."""

import os
import subprocess

import numpy as np
import pytest
from support import devices, toolkit
from support.arrays import DLPack, Interface, assert_same

import skcuda_c as sk

AXPY = """
extern "C" __global__ void axpy(float a, const float *x, float *y, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}"""
# The stand-in runs only kernels with launch bounds, named as their file is.
BUMP = 'extern "C" __global__ void __launch_bounds__(32) bump(int *x) { x[threadIdx.x] += 1; }'


@pytest.fixture
def _real_nvrtc():
    if devices.kind() == "standin":
        pytest.skip("needs the real NVRTC")
    if devices.kind() == "cpu":
        toolkit.require()


@pytest.mark.usefixtures("_real_nvrtc")
class TestCompiling:
    def test_cubin_or_ptx_by_the_name(self):
        cubin, ptx = sk.jit.compile(AXPY, (8, 6)), sk.jit.compile("\ufeff" + AXPY, "compute_75")
        assert (cubin.arch, cubin[:4]) == ("sm_86", b"\x7fELF")
        assert (ptx.arch, b".target sm_75" in ptx, b"\0" in ptx) == ("compute_75", True, False)

    def test_options_stay_whole_and_in_order(self, tmp_path):
        (tmp_path / "my dir; é").mkdir()
        (tmp_path / "my dir; é/mine.h").write_text(
            'static_assert(A + B == 3 && __cplusplus < 201703, "");'
        )
        options = ["-I", str(tmp_path / "my dir; é"), "-D", "A=1", "-D", "B=2", "--std=c++14"]
        assert sk.jit.compile('#include "mine.h"\n' + AXPY, "sm_80", options)

    def test_errors_and_warnings_carry_the_log(self):
        with pytest.raises(sk.jit.CompileError, match=r"mine\.cu\(2\).*%s%n") as caught:
            sk.jit.compile("\n#error %s%n", "sm_80", name="mine.cu")
        assert "#error" in caught.value.log
        with pytest.raises(sk.jit.CompileError, match="--no-such"):
            sk.jit.compile(AXPY, "sm_80", ["--no-such"])
        with pytest.raises(sk.jit.CompileError, match=r"NVRTC \d+\.\d cannot compile for sm_20"):
            sk.jit.compile(AXPY, "sm_20")
        with pytest.raises(ValueError, match="no code"):
            sk.jit.compile(AXPY, "sm_80", ["-dlto"])
        assert "unused" in sk.jit.compile("__global__ void k() { int unused; }", "sm_80").log

    def test_ctrl_c_in_the_first_compilation_raises(self, tmp_path):
        """The header is a pipe, so the signal comes as NVRTC opens it, before it refuses it."""
        os.mkfifo(header := tmp_path / "late.h")
        code = f"""
            import contextlib, os, signal, threading
            signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
            def interrupt():
                with open({str(header)!r}, "w"):
                    os.kill(os.getpid(), signal.SIGINT)
            (thread := threading.Thread(target=interrupt, daemon=True)).start()
            try:
                with contextlib.suppress(sk.jit.CompileError):
                    sk.jit.compile('#include "{header}"', "sm_80")
                thread.join()
            except KeyboardInterrupt:
                print("stopped")
            main = threading.get_ident()
            threading.Timer(0.2, signal.pthread_kill, [main, signal.SIGINT]).start()
            try:
                os.read(os.pipe()[0], 1)
            except KeyboardInterrupt:
                print("stopped")
        """
        assert devices.run_python(code).stdout.split() == ["stopped"] * 2


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((AXPY, "gfx900"), ValueError, "AMD"),
        ((AXPY, "sm_99"), ValueError, "unknown architecture"),
        ((AXPY, "sm_80", ["-arch=sm_75"]), ValueError, "arch="),
        ((AXPY, "sm_80", "-G"), TypeError, "list"),
        ((AXPY + "\0", "sm_80"), ValueError, "null"),
        ((AXPY, "sm_80", ["-G\0"]), ValueError, "null"),
    ],
)
def test_refused_before_compiling(arguments, error, message):
    with pytest.raises(error, match=message):
        sk.jit.compile(*arguments)


@pytest.mark.deviceless
def test_the_cpu_device_has_no_modules():
    with pytest.raises(sk.CudaError, match="arch="):
        sk.jit.compile(AXPY)
    with pytest.raises(sk.CudaError, match="needs a GPU"):
        sk.jit.Module(b".version 8.0")


@pytest.mark.gpu
@pytest.mark.parametrize("export", [Interface, DLPack, lambda x: x])
def test_launches_are_ordered_like_any_call(export):
    bump = sk.jit.Module(BUMP, name="bump.cu").kernel("bump")
    with sk.Stream() as producer:
        devices.stall(producer.ptr)
        x = sk.full(32, 5, "int32")
    stream = sk.Stream()
    bump(1, (32,), export(x), stream=stream)
    bump(0, 32, x)
    del bump
    assert_same(x, np.full(32, 6, "int32"))


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("launch", "error", "message"),
    [
        (lambda k, x: k(1, 32), TypeError, "takes 1 arguments, not 0"),
        (lambda k, x: k(1, 32, x, x), TypeError, "takes 1 arguments, not 2"),
        (lambda k, x: k(1, 32, np.int32(1)), TypeError, "argument 0 has 4 bytes.*has 8"),
        (lambda k, x: k(1, 32, x.get()), TypeError, "host memory"),
        (lambda k, x: k(1, 32, sk.ones((2, 2), "complex64").mH), ValueError, r"copy\(\)"),
        (lambda k, x: k(1, 64, x), ValueError, r"\(64, 1, 1\) threads"),
        (lambda k, x: k((1, 1, 1, 1), 32, x), ValueError, "grid must be"),
        (lambda k, x: k(2**32 + 1, 32, x), ValueError, "grid must be"),
        (lambda k, x: k(1, 32, x, shared_bytes=-1), ValueError, "negative"),
        (lambda k, x: k.module.kernel("other"), ValueError, "no kernel 'other'"),
    ],
)
def test_bad_launches(launch, error, message):
    bump, x = sk.jit.Module(BUMP, name="bump.cu").kernel("bump"), sk.zeros(64, "int32")
    with pytest.raises(error, match=message):
        launch(bump, x)
    bump(1, 32, x)
    assert x.sum().item() == 32


def own_arch():
    return "sm_{}{}".format(*sk.Device().compute_capability)


FORMS = {
    "source": lambda: sk.jit.Module(AXPY),
    "cubin": lambda: sk.jit.Module(sk.jit.compile(AXPY)),
    "ptx": lambda: sk.jit.Module(sk.jit.compile(AXPY, "compute_75")),
    "ptx text": lambda: sk.jit.Module(sk.jit.compile(AXPY, "compute_75").decode()),
    "ptx and target": lambda: sk.jit.Module(sk.jit.compile(AXPY, "compute_75"), target=own_arch()),
}


@pytest.mark.real_gpu
@pytest.mark.parametrize("form", FORMS)
def test_a_kernel_runs_from_every_form(form):
    axpy, x = FORMS[form]().kernel("axpy"), np.arange(1000, dtype="float32")
    y = sk.ones(1000, "float32")
    axpy(4, 256, 2, sk.asarray(x), y, 1000.0)
    axpy(4, 256, np.float32(1), sk.asarray(x), y, np.int32(1000))
    assert_same(y, 3 * x + 1)
    with pytest.raises(TypeError, match=r"argument 3 has 8 bytes.*has 4"):
        axpy(4, 256, 2.0, y, y, np.int64(1000))
    with pytest.raises(ValueError, match="does not fit"):
        axpy(4, 256, 2.0, y, y, 2**32)


@pytest.mark.real_gpu
def test_fatbins(tmp_path):
    toolkit.require()
    (tmp_path / "axpy.cu").write_text(AXPY)
    nvcc = [toolkit.home() / "bin/nvcc", "--fatbin", f"-arch={own_arch()}", "axpy.cu"]
    subprocess.run(nvcc, cwd=tmp_path, check=True)
    fatbin = (tmp_path / "axpy.fatbin").read_bytes()
    assert sk.jit.Module(fatbin).kernel("axpy").name == "axpy"
    with pytest.raises(ValueError, match="cut short"):
        sk.jit.Module(fatbin[:-100])


@pytest.mark.real_gpu
def test_the_drivers_logs_and_refusals(rng):
    unique = AXPY.replace("axpy", f"k{np.random.default_rng().integers(2**60)}")  # past its cache
    ptx = sk.jit.compile(unique, "compute_75").decode()
    assert "registers" in sk.jit.Module(ptx).log
    with pytest.raises(sk.CudaError, match="nonsense"):
        sk.jit.Module(ptx.replace("ret;", "nonsense;"))
    with pytest.raises(ValueError, match="cut short"):
        sk.jit.Module(sk.jit.compile(AXPY)[:-100])
    for junk in (b"", rng.bytes(100)):
        with pytest.raises(sk.CudaError, match="cuModuleLoadDataEx"):
            sk.jit.Module(junk)


@pytest.mark.real_gpu
@pytest.mark.parametrize("shared_bytes", [48 << 10, 60_000])
def test_records_null_pointers_and_shared_memory(shared_bytes):
    source = """
        struct Pair { int last; float value; };
        extern "C" __global__ void k(Pair pair, float *out, void *nothing, bool yes)
        {
            __shared__ volatile float fixed[64];
            extern __shared__ volatile float room[];
            room[pair.last] = pair.value;
            fixed[threadIdx.y] = yes && !nothing;
            out[blockIdx.z * 3 + threadIdx.y] = room[pair.last] * fixed[threadIdx.y];
        }"""
    pair, out = np.array((shared_bytes // 4 - 1, 2.5), "i4, f4")[()], sk.zeros(6, "float32")
    kernel = sk.jit.Module(source).kernel("k")
    kernel((1, 1, 2), (1, 3), pair, out, None, True, shared_bytes=shared_bytes)
    assert_same(out, np.full(6, 2.5, "float32"))


@pytest.mark.real_gpu
def test_the_peers_arrays():
    cupy, torch = pytest.importorskip("cupy"), pytest.importorskip("torch")
    x, y = cupy.ones(8, "float32"), torch.ones(8, device="cuda")
    sk.jit.Module(AXPY).kernel("axpy")(1, 8, 2.0, x, y, 8)
    assert y.tolist() == [3] * 8


@pytest.mark.real_gpu
def test_a_kernel_that_traps_is_reported_by_every_wait():
    code = """
        import pytest
        stream = sk.Stream()
        kernel = sk.jit.Module('extern "C" __global__ void k() { __trap(); }').kernel("k")
        kernel(1, 1, stream=stream)
        for wait in [stream.synchronize] * 2 + [sk.synchronize, lambda: sk.ones(1).get()]:
            with pytest.raises(sk.CudaError, match="failed with status"):
                wait()
    """
    devices.run_python(code)


@pytest.mark.real_gpu
def test_our_kernels_can_be_forced_through_ptx(tmp_path):
    code = "x = sk.ones((99999, 3, 3)); assert ((x @ x).get() == 3).all()"
    devices.run_python(code, SKCUDA_C_JIT_TARGET="compute_75", SKCUDA_C_CACHE_DIR=tmp_path)
    assert [b".target sm_75" in entry.read_bytes() for entry in tmp_path.iterdir()] == [True] * 2
